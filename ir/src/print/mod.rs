//! The printer of LLVM's text.

mod names;
mod types;

pub use types::ty;
