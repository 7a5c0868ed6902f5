//! A fast compiler from LLVM IR to x86-64, with no LLVM inside.
//!
//! | to | use |
//! |---|---|
//! | turn bitcode or text into an object | [`compile()`] |
//! | read or build a module, and optimize or compile it | [`Module`], [`Builder`] and [`Build`] |
//! | call compiled code | `Jit` and `Code`, in the Cargo feature `jit` |
//! | write a pass | [`Pipeline`], [`Editor`], [`Instruction`] and [`Column`] |
//!
//! ```
//! use pilaster::{Build, CompileOptions, Level, Module, Opcode, Type};
//!
//! let mut module = Module::new();
//! let square = module.declare("square", Type::I64, &[Type::I64])?;
//! let mut body = module.define(square)?;
//! let x = body.argument(0)?;
//! let product = body.binary(Opcode::Mul, x, x)?;
//! body.ret(product)?;
//! body.finish()?;
//!
//! let object = module.compile(&CompileOptions::at(Level::O2))?;
//! assert!(object.starts_with(b"\x7fELF"));
//! # Ok::<(), pilaster::Error>(())
//! ```
//!
//! Invalid input and misuse give an [`Error`] that names the cause. A panic is a bug in Pilaster.
//!
//! Work is spread over the rayon pool that the calling thread belongs to. Outside any pool, all of it
//! happens on the calling thread.
//!
//! Semantic versioning covers what these pages show, and nothing else: no hidden item, and nothing in the crates
//! `pilaster-ir`, `pilaster-passes` and `pilaster-x86`. `docs/embedding.md` is the guide.

#![deny(missing_docs)]

mod api;
mod compile;
mod internal_error;
#[cfg(feature = "interpreter")]
mod interpret;
#[cfg(feature = "jit")]
mod jit;
#[cfg(any(feature = "interpreter", feature = "jit"))]
mod libraries;
#[allow(missing_docs, reason = "only `internal` exports it")]
mod optimize;
mod options;
mod reduce;
#[allow(missing_docs, reason = "only `internal` exports it")]
mod statistics;
#[allow(missing_docs, reason = "only `internal` exports it")]
mod timings;

pub use api::*;
pub use options::{CompileOptions, Emit, Level, PassOptions};
pub use pilaster_x86::RelocationModel;

use internal::*;

#[cfg(all(doctest, feature = "full", feature = "jit"))]
#[doc = include_str!("../docs/embedding.md")]
struct Guide;

/// What the `pilaster` program, the tests and the benchmarks need besides. No part of it is promised.
#[doc(hidden)]
pub mod internal {
    pub use crate::compile::{compile_opened, compile_program, read_all};
    pub use crate::internal_error::InternalError;
    #[cfg(feature = "interpreter")]
    pub use crate::interpret::interpret;
    #[cfg(feature = "jit")]
    pub use crate::jit::{Image, prepare};
    #[cfg(any(feature = "interpreter", feature = "jit"))]
    pub use crate::libraries::Libraries;
    pub use crate::optimize::{optimize, passes, run_passes};
    pub use crate::reduce::reduce;
    pub use crate::statistics::{Clock, FunctionStatistics, PassStatistics, Statistics, statistics};
    pub use crate::timings::Timings;
    pub use pilaster_x86::StackUse;
    #[cfg(feature = "dwarf")]
    pub use pilaster_x86::object::split_files;
}
