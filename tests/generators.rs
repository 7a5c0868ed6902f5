//! A short seeded run of each generator.

use crate::sandbox::Sandbox;
use pilaster_fuzz::{Compiler, Finding, Generator, Way, hunt};
use std::ops::{ControlFlow, Range};
use std::path::Path;

/// The description of each finding.
fn findings(compiler: &Path, generator: Generator, seeds: Range<u64>, ways: &[Way]) -> Vec<String> {
    let (keep, mut found) = (tempfile::tempdir().unwrap(), Vec::new());
    let mut note = |Finding { directory, description }| {
        found.push(format!("{}: {description}", directory.display()));
        ControlFlow::Continue(())
    };
    let report = hunt(&Compiler(compiler.into()), generator, seeds, ways, keep.path(), &mut note).unwrap();
    assert!(report.agreed + report.findings > report.skipped, "{report:?}");
    // LLVM has faults of its own, but few.
    assert!(report.llvm_alone * 16 <= report.agreed, "{report:?}");
    found
}

fn assert_agreement(generator: Generator, seeds: Range<u64>, ways: &[Way]) {
    let found = findings(env!("CARGO_BIN_EXE_pilaster").as_ref(), generator, seeds, ways);
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn compiled_programs_agree_with_the_interpreter() {
    assert_agreement(Generator::Ir, 1..17, &[Way::O0, Way::O2]);
    assert_agreement(Generator::Ir, 17..25, &[Way::O1, Way::O3, Way::Os]);
}

#[test]
fn random_pipelines_agree_with_the_interpreter() {
    assert_agreement(Generator::Ir, 1..13, &[Way::Passes]);
}

#[test]
fn array_loops_agree_with_the_interpreter() {
    assert_agreement(Generator::Loops, 1..33, &[Way::O2, Way::O3, Way::Passes]);
}

#[test]
fn a_wrong_compiler_is_caught_and_narrowed_to_its_seed() {
    let script = "#!/bin/sh\ncase \"$*\" in *--interpret*) exit;; esac\nfor last; do :; done\ngrep -q '^@p3\\.' \"$last\" && echo wrong\nexit 0\n";
    let sandbox = Sandbox::with(&[("script", script)]);
    // A file that this process has written may still be open in another test's child, and could not be run.
    sandbox.script("install script wrong");
    let found = findings(&sandbox.path("wrong"), Generator::Ir, 1..6, &[Way::O0]);
    assert!(found.len() == 1 && found[0].contains("/ir-3-") && found[0].contains("-O0 printed `wrong`"), "{found:?}");
}

#[test]
#[ignore = "needs LLVM"]
fn the_interpreter_agrees_with_llvm() {
    assert_agreement(Generator::Ir, 1..65, &[Way::O0, Way::Llvm]);
}

#[test]
#[ignore = "needs LLVM"]
fn csmith_programs_agree() {
    assert_agreement(Generator::Csmith, 1..9, &[Way::O0, Way::O2, Way::Llvm]);
}

#[test]
#[ignore = "needs LLVM"]
fn calls_cross_to_gcc_and_clang() {
    assert_agreement(Generator::Abi, 1..65, &[Way::O0, Way::O2]);
}
