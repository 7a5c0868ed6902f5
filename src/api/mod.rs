//! What the crate promises: checked handles and entry points over the tables of `pilaster_ir`.

/// Returns a formatted [`Error`].
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::Error::new(format_args!($($format)*))) };
}

/// Returns a formatted [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {
        if !$condition {
            bail!($($format)*)
        }
    };
}

mod build;
mod builder;
mod column;
mod editor;
mod error;
mod globals;
mod handles;
#[cfg(feature = "jit")]
mod jit;
mod module;
mod pipeline;
#[cfg(feature = "jit")]
mod signature;
mod sink;
mod types;
mod variables;

pub use build::{Access, Build};
pub use builder::Builder;
pub use column::Column;
pub use editor::{DebugRecord, Editor, Element, Instruction, Location, Position, Spot};
pub use error::{Error, Result};
pub use globals::{Attribute, Initializer, Linkage, Slot};
pub use handles::{Block, Global, Inst, Metadata, Tracker, Value, Variable};
#[cfg(feature = "jit")]
pub use jit::{Code, Jit};
pub use module::Module;
#[doc(inline)]
pub use pilaster_ir::{Flags, FloatPredicate, Ignore, IntPredicate, Opcode, Ordering, RmwOperation};
pub use pipeline::Pipeline;
#[cfg(feature = "jit")]
pub use signature::FunctionPointer;
pub use types::{Type, Types};

use crate::{CompileOptions, Timings};

/// Lets types whose fields say nothing to a user be part of one that derives `Debug`.
macro_rules! opaque_debug {
    ($($name:ident $(<$parameter:tt>)? $(for $generic:ident)?),*) => {$(
        impl$(<$generic>)? std::fmt::Debug for $name$(<$parameter>)? {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque_debug!(Builder<'_>, Column<T> for T, Editor<'_>, Instruction<'_>, Pipeline<'_>, Types<'_>);
#[cfg(feature = "jit")]
opaque_debug!(Code, Jit);

/// Compiles a module in bitcode or text to an ELF object, or to what [`CompileOptions::emit`] asks for.
///
/// At [`Level::O0`](crate::Level::O0) only one function for each thread is in memory at a time.
pub fn compile(input: &[u8], options: &CompileOptions) -> Result<Vec<u8>> {
    pilaster_ir::read::open(input, options.read_options())
        .and_then(|lazy| crate::compile_opened(lazy, options, &mut Timings::default()))
        .map_err(|error| Error::in_input(&error, input, options.read_options()))
}
