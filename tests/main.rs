//! Tests of the `pilaster` program, linked into one binary.

mod cli;
mod files;

use std::path::Path;
use std::process::{Command, Stdio};

/// The program under test, to be run in `directory`.
fn pilaster(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pilaster"));
    command.current_dir(directory).stdin(Stdio::null());
    command
}
