//! LLVM 22's IR, stored as columns.
//!
//! A [`Module`] holds the tables that all functions share, and a [`Function`] holds one body. They are
//! separate values so that many threads can each change a body while all of them read the module.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod analysis;
mod attribute;
mod build;
mod constant;
mod detail;
mod entity;
mod error;
pub mod eval;
#[deny(missing_docs)]
mod flags;
mod function;
mod global;
mod intern;
#[cfg(feature = "interpreter")]
pub mod interpret;
mod intrinsic;
pub mod merge;
pub mod metadata;
mod module;
mod opcode;
pub mod parallel;
pub mod print;
pub mod read;
mod signature;
#[cfg(not(feature = "speed"))]
mod small_vec;
mod sort;
#[cfg(any(feature = "text", feature = "printer"))]
mod spelling;
pub mod ssa;
mod types;
mod vectors;
pub mod verify;

pub use attribute::*;
pub use build::*;
pub use constant::*;
pub use detail::*;
pub use entity::*;
pub use error::*;
pub use flags::*;
pub use function::*;
pub use global::*;
pub use intern::*;
pub use intrinsic::*;
pub use module::*;
pub use opcode::*;
pub use signature::*;
#[cfg(not(feature = "speed"))]
pub use small_vec::SmallVec;
#[cfg(feature = "speed")]
pub use smallvec::SmallVec;
pub use sort::Arrange;
pub use types::*;
pub use vectors::Vectors;
