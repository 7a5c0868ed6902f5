//! What the crate promises: checked handles and entry points over the tables of `pilaster_ir`.

mod error;
#[cfg(feature = "jit")]
mod jit;

pub use error::{Error, Result};
#[cfg(feature = "jit")]
pub use jit::{Code, Jit};

use crate::{CompileOptions, Timings};

/// Compiles a module in bitcode or text to an ELF object, or to what [`CompileOptions::emit`] asks for.
///
/// At [`Level::O0`](crate::Level::O0) only one function for each thread is in memory at a time.
pub fn compile(input: &[u8], options: &CompileOptions) -> Result<Vec<u8>> {
    pilaster_ir::read::open(input, options.read_options())
        .and_then(|lazy| crate::compile_opened(lazy, options, &mut Timings::default()))
        .map_err(|error| Error::in_input(&error, input, options.read_options()))
}
