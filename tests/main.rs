//! Tests of the `pilaster` program, linked into one binary.

mod assembly;
mod attributes;
mod cli;
mod collector;
mod copies;
mod coroutines;
mod debug;
mod files;
mod generators;
mod input;
mod interpreter;
mod interprocedural;
mod jit;
mod languages;
mod loops;
mod objects;
mod operations;
mod passes;
mod projects;
mod reduce;
mod rewrites;
mod sandbox;
mod selection;
mod stats;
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

/// The flags for IR that is meant for optimizing, but that LLVM's passes have not seen.
const RAW_FORM: &str = "-O2 -Xclang -disable-llvm-passes";
const ALL_FORMS: &[&str] = &["-O0", RAW_FORM, "-O2"];

/// Checks that a program in `tests/sources` prints what it prints when `clang`, a command, compiles it: from IR in
/// each form, at our levels, and by way of our assembly text.
fn runs_as_with_clang(clang: &str, source: &str, forms: &[&str]) {
    let sandbox = sandbox::Sandbox::with(&[]);
    let clang = format!("{clang} '{}'", source_path(source).display());
    // Older versions miscompile some of these programs.
    let (name, numbered) = clang.split_once('-').unwrap();
    let expected = sandbox.script(&format!("{name}-22{} -O1; ./a.out", &numbered[2..]));
    assert!(!expected.is_empty());
    for form in forms {
        sandbox.script(&format!("{clang} {form} -c -emit-llvm -o a.bc"));
        for (flags, output) in [("-O0", "a.o"), ("-O2", "a.o"), ("-Os", "a.o"), ("-O1 --emit asm", "a.s")] {
            let printed = sandbox.script(&format!("pilaster compile a.bc {flags}; c++ {output}; ./a.out"));
            assert_eq!(printed, expected, "{form}, then {flags}");
        }
    }
}
