//! The one error type, which needs no module to be understood.

use pilaster_ir as ir;
use pilaster_ir::read::{self, ReadOptions};
use std::fmt;

/// What every fallible call of this crate returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Input that is invalid or cannot be compiled, or a misuse of the API.
///
/// It displays as `LINE:COLUMN: in @GLOBAL: MESSAGE`, without the parts that are unknown.
#[derive(Clone)]
#[non_exhaustive]
pub struct Error(Box<Parts>);

#[derive(Clone)]
struct Parts {
    message: String,
    global: Option<String>,
    position: Option<(usize, usize)>,
}

impl Error {
    /// An error of your own, for a pass to return.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Parts { message: message.to_string(), global: None, position: None }))
    }

    /// The cause, without its place. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name of the function or variable that the error is in, without the `@`.
    pub fn global(&self) -> Option<&str> {
        self.0.global.as_deref()
    }

    /// The line of the error, from 1, if it was found while text was read.
    pub fn line(&self) -> Option<usize> {
        self.0.position.map(|(line, _)| line)
    }

    /// The byte within [`line`](Self::line), from 1.
    pub fn column(&self) -> Option<usize> {
        self.0.position.map(|(_, column)| column)
    }

    /// Names the global, unless an inner layer has.
    #[cold]
    pub(crate) fn within(mut self, module: &ir::Module, global: ir::Global) -> Self {
        // A pass may have added the global to another copy of the module.
        let name = module.globals.get(global).map(|data| module.name(data.name)).filter(|name| !name.is_empty());
        self.0.global = self.0.global.take().or(name.map(|name| String::from_utf8_lossy(name).into_owned()));
        self
    }

    #[cold]
    pub(crate) fn prefixed(mut self, prefix: impl fmt::Display) -> Self {
        self.0.message = format!("{prefix}: {}", self.0.message);
        self
    }

    #[cold]
    pub(crate) fn in_module(error: &ir::Error, module: &ir::Module) -> Self {
        error.place().global.into_iter().fold(Self::new(error), |error, global| error.within(module, global))
    }

    /// The work has consumed the module's tables. Reading them again costs only the calls that fail.
    #[cold]
    pub(crate) fn in_input(error: &ir::Error, input: &[u8], options: ReadOptions) -> Self {
        let (mut placed, ir::Place { mut offset, global, inst }) = (Self::new(error), error.place());
        if let Some(global) = global
            && let Ok(lazy) = read::open(input, options)
            && lazy.module.globals.keys().contains(global)
        {
            offset = offset.or_else(|| lazy.source.offset(&lazy.module, global, inst));
            placed = Self::in_module(error, &lazy.module);
        }
        placed.0.position = offset.and_then(|offset| input.get(..offset)).map(|before| {
            let mut lines = before.split(|&byte| byte == b'\n');
            (lines.clone().count(), lines.next_back().map_or(0, <[u8]>::len) + 1)
        });
        placed
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((line, column)) = self.0.position {
            write!(out, "{line}:{column}: ")?;
        }
        if let Some(global) = self.global() {
            write!(out, "in @{global}: ")?;
        }
        out.write_str(self.message())
    }
}

/// The same as `Display`, since this is what `unwrap` and a failing `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}
