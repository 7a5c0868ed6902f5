//! The bitcode reader.

pub mod stream;
