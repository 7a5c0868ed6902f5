//! `-MJ`: a command's entries for a compilation database.
//!
//! Clang cannot write them for us. It would describe the step that makes IR, and each of its runs starts the file anew.

use super::arguments::{CommandLine, File, Goal};
use super::clang::Clang;
use crate::cli::diagnostic::Diagnostic;
use crate::cli::output;
use std::ffi::OsString;
use std::path::Path;

/// As clang does, it ends each entry with a comma, so that the files of a build can be joined into one list.
pub fn write(path: &Path, line: &CommandLine, clang: &Clang) -> Result<(), Diagnostic> {
    let directory = std::env::current_dir().map_err(Diagnostic::cannot("find", ".".as_ref()))?;
    let clang = clang.command()?;
    let entry = |file: &File| {
        let output = if line.goal == Goal::Executable { line.default_output_of(file) } else { line.output_of(file) };
        let start = [clang.get_program()].into_iter().chain(clang.get_args()).map(OsString::from);
        let end = [if line.goal == Goal::Assembly { "-S" } else { "-c" }.into(), "-o".into(), output.clone().into()];
        let words = start.chain(line.flags.iter().cloned()).chain(file.arguments()).chain(end);
        let entry = serde_json::json!({
            "directory": directory.to_string_lossy(),
            "file": file.path.to_string_lossy(),
            "output": output.to_string_lossy(),
            "arguments": Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned())),
        });
        format!("{entry},\n")
    };
    output::write(path, String::from_iter(line.files.iter().filter(|file| file.is_source()).map(entry)).as_bytes())
}
