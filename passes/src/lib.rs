//! Transformations of Pilaster's IR, and the pipelines that order them.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
