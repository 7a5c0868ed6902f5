//! What we read and print means to LLVM what the input meant.

use super::{SYNTAX, reprint, syntax, syntax_path};
use crate::{run_with_input, source_path};
use rayon::prelude::*;
use std::collections::HashMap;
use std::process::Command;

/// What LLVM prints for `module`, without what depends on the order of declarations and of uses.
fn as_llvm_prints(module: &[u8], passes: &str) -> Vec<String> {
    let text = run_with_input(Command::new("opt-22").args(["-S", "-passes", passes]), module);
    let text = String::from_utf8(text).unwrap();
    let groups: HashMap<_, _> =
        text.lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = ")).collect();
    let is_kept = |line: &&str| {
        let is_intrinsic = line.starts_with("declare") && line.contains("@llvm.");
        !is_intrinsic
            && !line.is_empty()
            && ![";", "attributes ", "source_filename"].iter().any(|key| line.starts_with(key))
    };
    let expand = |line: &str| {
        let words = line.split("; preds").next().unwrap().split([' ', ',']).filter(|word| !word.is_empty());
        Vec::from_iter(words.map(|word| *groups.get(word).unwrap_or(&word))).join(" ")
    };
    text.lines().filter(is_kept).map(expand).collect()
}

fn assert_round_trip(what: &str, module: &[u8]) {
    let printed = reprint(module).unwrap_or_else(|error| panic!("{what}: {error}"));
    // We give a name to each block whose address is taken.
    let passes = if printed.contains("blockaddress") { "strip-nondebug" } else { "verify" };
    let [expected, actual] = [module, printed.as_bytes()].map(|module| as_llvm_prints(module, passes));
    expected.iter().zip(&actual).for_each(|(expected, actual)| assert_eq!(actual, expected, "{what}"));
    assert_eq!(actual.len(), expected.len(), "{what}");
}

/// The module that a compiler, given as words, makes of a file in `tests/sources`.
fn module_from(command: &str, source: &str) -> Vec<u8> {
    let mut words = command.split(' ');
    run_with_input(Command::new(words.next().unwrap()).args(words).arg(source_path(source)).args(["-o", "-"]), b"")
}

#[test]
#[ignore = "needs LLVM"]
fn every_construct_survives() {
    for name in SYNTAX {
        let bitcode = run_with_input(Command::new("llvm-as-22").arg(syntax_path(name, "ll")).args(["-o", "-"]), b"");
        assert_round_trip(name, &syntax(name, "ll"));
        assert_round_trip(name, &bitcode);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn what_front_ends_write_survives() {
    let cases = [
        ("clang-14 -g -c -emit-llvm", "sample.c"),
        ("clang-16 -g -c -emit-llvm", "sample.cpp"),
        ("clang-22 -g -S -emit-llvm", "sample.c"),
        ("clang-22 -g -c -emit-llvm", "sample.cpp"),
        ("clang-22 -O2 -c -emit-llvm", "sample.c"),
        ("clang-22 -O2 -S -emit-llvm", "sample.cpp"),
        ("clang-22 -O1 -c -emit-llvm --target=x86_64-pc-windows-msvc", "sample.cpp"),
        ("clang-22 -g -S -emit-llvm --target=aarch64-apple-macos", "sample.cpp"),
        ("rustc --edition 2024 -g --emit llvm-bc", "sample.rs"),
    ];
    cases.par_iter().for_each(|(command, source)| assert_round_trip(command, &module_from(command, source)));
}

/// LLVM 22 does not read all older text, so this compares what the programs print.
#[test]
#[ignore = "needs LLVM"]
fn older_versions_are_upgraded() {
    let run = |module: &[u8]| {
        let directory = tempfile::tempdir().unwrap();
        let program = directory.path().join("program");
        run_with_input(Command::new("clang++-22").args(["-w", "-xir", "-", "-o"]).arg(&program), module);
        run_with_input(&mut Command::new(program), b"")
    };
    for source in ["sample.c", "sample.cpp"] {
        let expected = run(&module_from("clang-22 -c -emit-llvm", source));
        [14, 15, 16, 19].par_iter().for_each(|version| {
            for flags in ["-S -O0", "-S -O2", "-c -O2"] {
                let command = format!("clang-{version} {flags} -g -emit-llvm");
                let printed =
                    reprint(&module_from(&command, source)).unwrap_or_else(|error| panic!("{command}: {error}"));
                assert_eq!(run(printed.as_bytes()), expected, "{command} {source}");
            }
        });
    }
}
