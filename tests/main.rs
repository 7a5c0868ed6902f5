//! Tests of the `pilaster` program, linked into one binary.

mod cli;
mod files;
mod generators;
mod input;
mod interpreter;
mod jit;
mod objects;
mod operations;
mod projects;
mod reduce;
mod sandbox;
mod vectors;

use std::path::Path;
use std::process::{Command, Stdio};

/// The program under test, to be run in `directory`.
fn pilaster(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pilaster"));
    command.current_dir(directory).stdin(Stdio::null());
    command
}

/// A program in `tests/sources`.
fn source_path(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sources").join(name)
}

/// The standard output of a command that must succeed.
fn run_with_input(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let output = command.stdin(file.reopen().unwrap()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}
