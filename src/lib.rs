//! A fast compiler from LLVM IR to x86-64, with no LLVM inside.
//!
//! Work is spread over the rayon pool that the calling thread belongs to. Outside any pool, all of it
//! happens on the calling thread.

mod api;
mod compile;
mod internal_error;
#[cfg(feature = "interpreter")]
mod interpret;
#[cfg(feature = "jit")]
mod jit;
#[cfg(any(feature = "interpreter", feature = "jit"))]
mod libraries;
mod optimize;
mod options;
mod reduce;
mod statistics;
mod timings;

pub use api::*;
pub use options::{CompileOptions, Emit, Level, PassOptions};
pub use pilaster_x86::RelocationModel;

use internal::*;

/// What the `pilaster` program, the tests and the benchmarks need besides. No part of it is promised.
#[doc(hidden)]
pub mod internal {
    pub use crate::compile::{compile_opened, compile_program};
    pub use crate::internal_error::InternalError;
    #[cfg(feature = "interpreter")]
    pub use crate::interpret::interpret;
    #[cfg(feature = "jit")]
    pub use crate::jit::{Image, prepare};
    #[cfg(any(feature = "interpreter", feature = "jit"))]
    pub use crate::libraries::Libraries;
    pub use crate::optimize::{Step, Steps, optimize, passes, run_passes};
    pub use crate::reduce::reduce;
    pub use crate::statistics::{Clock, FunctionStatistics, PassStatistics, Statistics, statistics};
    pub use crate::timings::Timings;
    pub use pilaster_x86::StackUse;
    #[cfg(feature = "dwarf")]
    pub use pilaster_x86::object::split_files;
}
