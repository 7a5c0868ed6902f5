//! What went wrong, and where in the input.

use crate::{Global, Inst};
use alloc::boxed::Box;
use alloc::string::String;
use core::fmt;

pub type Result<T> = core::result::Result<T, Error>;

/// Bad input, or input that cannot be compiled. One word wide, so that `Result`s are cheap to pass.
#[derive(Clone, Debug)]
pub struct Error(Box<(String, Place)>);

/// Whatever is known of an error's position. Inner layers set the precise parts and outer ones the rest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// A byte offset, for text input.
    pub offset: Option<usize>,
    pub global: Option<Global>,
    /// A row of `global`'s body as it was read.
    pub inst: Option<Inst>,
}

/// Formats an [`Error`].
#[macro_export]
macro_rules! error {
    ($($format:tt)*) => { $crate::Error::new(format_args!($($format)*)) };
}

/// Returns a formatted [`Error`].
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error!($($format)*)) };
}

/// Returns a formatted [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {
        if !$condition {
            $crate::bail!($($format)*)
        }
    };
}

/// Refuses `what` unless the calling crate has the Cargo feature. The linker then drops the code that follows.
#[macro_export]
macro_rules! ensure_feature {
    ($feature:literal, $what:literal) => {
        $crate::ensure!(cfg!(feature = $feature), concat!($what, " needs a build with the `", $feature, "` feature"))
    };
}

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(message: fmt::Arguments<'_>) -> Self {
        Self(Box::new((alloc::fmt::format(message), Place::default())))
    }

    pub fn message(&self) -> &str {
        &self.0.0
    }

    pub fn place(&self) -> Place {
        self.0.1
    }

    /// Adds a likely cause to the message.
    #[cold]
    pub fn because(mut self, cause: Error) -> Self {
        self.0.0.extend(["; ", cause.message()]);
        self
    }

    #[cold]
    pub fn at_offset(mut self, offset: usize) -> Self {
        self.0.1.offset.get_or_insert(offset);
        self
    }

    #[cold]
    pub fn in_global(mut self, global: Global) -> Self {
        self.0.1.global.get_or_insert(global);
        self
    }

    #[cold]
    pub fn at_inst(mut self, inst: Inst) -> Self {
        self.0.1.inst.get_or_insert(inst);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.message())
    }
}

impl core::error::Error for Error {}
