//! Records what the compiler was doing when a bug made it panic.

use pilaster_ir::{Global, Module};
use std::panic::{self, AssertUnwindSafe};

/// The payload of a panic in a pass or in code generation, for a caller that catches it.
#[derive(Debug)]
#[non_exhaustive]
pub struct InternalError {
    /// The name of the pass, or `None` for code generation.
    pub pass: Option<&'static str>,
    /// The function or the variable, or `None` for the whole module.
    pub global: Option<String>,
}

impl std::fmt::Display for InternalError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.pass {
            Some(pass) => write!(out, "in the pass `{pass}`")?,
            None => out.write_str("in code generation")?,
        }
        self.global.as_ref().map_or(Ok(()), |name| write!(out, ", on @{name}"))
    }
}

/// Runs `work`. If it panics, the panic goes on with an [`InternalError`]; the hook has already seen its message.
pub(crate) fn attribute<T>(
    pass: Option<&'static str>,
    global: Option<(&Module, Global)>,
    work: impl FnOnce() -> T,
) -> T {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let global = global.map(|(module, global)| String::from_utf8_lossy(module.global_name(global)).into_owned());
        panic::resume_unwind(if payload.is::<InternalError>() {
            payload
        } else {
            Box::new(InternalError { pass, global })
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use pilaster_ir::read::{self, ReadOptions};

    #[test]
    fn a_panic_names_the_innermost_pass_and_function() {
        let module = read::open(b"declare void @f()", ReadOptions::CODE_ONLY).unwrap().module;
        let function = module.find_global(b"f").map(|global| (&module, global));
        let work = || attribute(Some("outer"), None, || attribute(Some("dce"), function, || panic!("a bug")));
        let payload = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_err();
        assert_eq!(payload.downcast_ref::<InternalError>().unwrap().to_string(), "in the pass `dce`, on @f");
    }
}
