//! A fast compiler from LLVM IR to x86-64, with no LLVM inside.
//!
//! Work is spread over the rayon pool that the calling thread belongs to. Outside any pool, all of it
//! happens on the calling thread.

mod compile;
mod internal_error;
#[cfg(feature = "interpreter")]
mod interpret;
#[cfg(feature = "jit")]
pub mod jit;
#[cfg(any(feature = "interpreter", feature = "jit"))]
mod libraries;
mod optimize;
mod options;
mod reduce;
mod statistics;
mod timings;

pub use compile::{compile, compile_opened, compile_program};
pub use internal_error::InternalError;
#[cfg(feature = "interpreter")]
pub use interpret::interpret;
#[cfg(any(feature = "interpreter", feature = "jit"))]
pub use libraries::Libraries;

pub use optimize::{Step, Steps, optimize, passes, run_passes};
pub use options::{CompileOptions, Emit, Level, PassOptions};
pub use pilaster_ir as ir;
pub use pilaster_x86::object::split_files;
pub use pilaster_x86::{RelocationModel, StackUse};
pub use reduce::reduce;
pub use statistics::{Clock, FunctionStatistics, PassStatistics, Statistics, statistics};
pub use timings::Timings;
