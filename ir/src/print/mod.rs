//! The printer of LLVM's text.
//!
//! Each body is printed on its own, with a gap wherever it refers to something that the module numbers or
//! declares. The parts are then joined in order and the gaps filled, so the text does not depend on threads.

mod names;
#[cfg(feature = "printer")]
mod text;
mod types;

#[cfg(feature = "printer")]
pub use text::{constant, function, instruction, module};
pub use types::ty;
