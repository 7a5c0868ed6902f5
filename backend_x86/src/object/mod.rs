//! The object file.

mod piece;

pub use piece::*;
