//! What rustc runs in place of the linker.

use crate::cli::diagnostic::Diagnostic;
use crate::cli::input::Input;
use crate::cli::{output, process, threads, variable};
use pilaster_ir::{parallel, read};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitCode};

/// A link to us in a directory of this name is a linker.
pub const DIRECTORY_NAME: &str = "pilaster-linker";

pub const REAL_LINKER: &str = "PILASTER_RUSTC_LINKER";
pub const LEVEL: &str = "PILASTER_RUSTC_LEVEL";

pub fn run(original: &[OsString]) -> Result<ExitCode, Diagnostic> {
    let (Some(linker), Some(level)) = (variable(REAL_LINKER), variable(LEVEL)) else {
        return Err(Diagnostic::new("only `pilaster cargo` runs this"));
    };
    let mut arguments = process::expand_response_files(original)?;
    // These tell an LLVM inside the linker how to compile bitcode, and a linker without one refuses them.
    arguments
        .retain(|word| !word.as_bytes().strip_prefix(b"-Wl,").unwrap_or(word.as_bytes()).starts_with(b"-plugin-opt="));

    let (compiler, slots) = (super::compiler(&level.to_string_lossy())?, threads::start(None)?);
    let convert = |(): &mut (), path: &Path| {
        let input = Input::load(path)?;
        if read::is_bitcode(input.bytes()) { output::write(path, &compiler.compile(&[input])?.bytes) } else { Ok(()) }
    };
    let objects =
        arguments.iter().map(Path::new).filter(|path| path.extension() == Some("o".as_ref()) && path.is_file());
    parallel::map(objects.collect(), || (), convert).into_iter().collect::<Result<(), Diagnostic>>()?;
    drop(slots);
    process::run_like(original, &mut Command::new(linker), &arguments)
}
