//! Transformations of Pilaster's IR, and the pipelines that order them.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod constant_intrinsics;
mod dce;
mod essentials;
mod hints;
mod inline;
mod pass;
mod pipeline;
mod schedule;
pub mod unreachable;

pub use essentials::Essentials;
pub use pass::{Goal, Observer, Pass, Settings};
pub use pipeline::{PASSES, optimize, run_passes};
