//! What must hold of every pass: it changes generated programs but not what they print, and LLVM accepts its output.

use crate::sandbox::Sandbox;
use crate::{RAW_FORM, source_path};
use rayon::prelude::*;

/// The interpreter runs neither coroutines nor funclets, so no generated program has any.
const UNREACHED: [&str; 2] = ["coroutines", "win-eh-prepare"];
/// What a pass may need to have run before it finds anything.
const PREPARATIONS: [&str; 4] = [
    "inferattrs",
    "sroa,instcombine",
    "sroa,instcombine,simplifycfg,loop-rotate,instcombine",
    "sroa,instcombine,simplifycfg,loop-rotate,licm,indvars,instcombine",
];
const VERIFY: &str = "opt-22 -passes=verify -disable-output";

fn names(sandbox: &Sandbox) -> Vec<String> {
    sandbox.output("opt --list-passes").lines().filter_map(|line| line.split(' ').next()).map(String::from).collect()
}

#[test]
fn the_manual_lists_every_pass() {
    let manual = include_str!("../docs/passes.md");
    for name in names(&Sandbox::with(&[])) {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn a_pass_can_be_left_out_and_timed_also_within_a_group() {
    let sandbox = Sandbox::with(&[("a.ll", &pilaster_fuzz::loop_programs(1..7))]);
    let has =
        |skipped: &str, text: &str| sandbox.output(&format!("opt -O2 a.ll --skip-passes {skipped}")).contains(text);
    assert!(has("dse", "alloca") != has("sroa", "alloca"));
    assert!(has("slp-vectorizer", "shufflevector") && !has("slp-vectorizer,loop-vectorize", "shufflevector"));
    assert!(sandbox.script("pilaster opt -O2 --time-passes a.ll -o b.ll 2>&1").contains("  licm\n"));
    assert!(sandbox.errors(1, "opt -O2 a.ll --skip-passes lcim").contains("no pass is named `lcim`"));
    assert!(sandbox.errors(1, "opt -O2 a.ll --skip-passes coroutines").contains("cannot be left out"));
}

#[test]
#[ignore = "needs LLVM"]
fn each_pass_changes_generated_programs_and_keeps_their_meaning() {
    let programs = [
        ("ir.ll", &pilaster_fuzz::ir_programs(1..25)[..]),
        ("loops.ll", &pilaster_fuzz::loop_programs(1..49)),
        // Only the passes whose shapes are rare get this far.
        ("rare.ll", &pilaster_fuzz::loop_programs(49..193)),
    ];
    let (sandbox, mut subjects) = (Sandbox::with(&programs), Vec::new());
    for (program, _) in programs {
        let expected = sandbox.output(&format!("run --interpret {program}"));
        for (index, passes) in PREPARATIONS.iter().enumerate() {
            let (file, text) =
                (format!("{index}{program}"), sandbox.output(&format!("opt --passes {passes} {program}")));
            sandbox.write(&file, text);
            subjects.push((sandbox.output(&format!("opt {file}")), file, expected.clone()));
        }
    }
    let is_idle = |(number, name): &(usize, String)| {
        !subjects.iter().any(|(before, file, expected)| {
            let after = sandbox.output(&format!("opt --verify-each --passes {name} {file}"));
            if after != *before {
                sandbox.write(&format!("after{number}.ll"), &after);
                let printed = sandbox.script(&format!("{VERIFY} after{number}.ll; pilaster run after{number}.ll"));
                assert_eq!(printed, *expected, "{name} on {file}");
            }
            after != *before
        })
    };
    let idle: Vec<_> = names(&sandbox).into_par_iter().enumerate().filter(is_idle).map(|(_, name)| name).collect();
    assert_eq!(idle, UNREACHED);
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_accepts_each_pass_on_real_programs() {
    let sandbox = Sandbox::with(&[]);
    let [c, cpp, rust] =
        ["../../perf/corpus/loops.c", "sample.cpp", "sample.rs"].map(|name| source_path(name).display().to_string());
    sandbox.script(&format!(
        "clang-22 {RAW_FORM} -c -emit-llvm '{c}' -o c.bc; clang++-22 {RAW_FORM} -c -emit-llvm '{cpp}' -o cpp.bc
        rustc -O -C no-prepopulate-passes -C codegen-units=1 --emit llvm-bc '{rust}' -o rust.bc"
    ));
    let all = names(&sandbox);
    // Each pass comes both before and after each other.
    for passes in [all.join(","), Vec::from_iter(all.into_iter().rev()).join(",")] {
        for file in ["c.bc", "cpp.bc", "rust.bc"] {
            let optimize = format!("pilaster opt --verify-each --passes '{},{passes}' {file}", PREPARATIONS[2]);
            sandbox.script(&format!("{optimize} -o a.ll; {VERIFY} a.ll"));
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_accepts_the_output_of_the_file_tests() {
    let files = source_path("../files").display().to_string();
    let script = format!(
        "for file in $(grep -rl '^; pilaster opt -' '{files}/scalar' '{files}/transforms' '{files}/interprocedural'); do
            {VERIFY} \"${{file%.ll}}.stdout\"; echo
        done"
    );
    assert!(Sandbox::with(&[]).script(&script).len() > 20);
}

#[test]
#[ignore = "needs LLVM"]
fn funclets_from_clang_are_prepared_for_llvm() {
    let source = "struct Guard { ~Guard(); }; int step(int);
        int f(int x) {
          Guard outer;
          try { x = step(x); Guard inner; x += step(x); x *= step(x); }
          catch (int error) { try { x = step(x + error); x -= step(x); } catch (...) { step(x); throw; } }
          catch (...) { return x; }
          return step(x);
        }";
    let sandbox = Sandbox::with(&[("a.cpp", source)]);
    sandbox.script("clang++-22 --target=x86_64-pc-windows-msvc -O2 -S -emit-llvm a.cpp");
    let has_phi_in_pad = |text: &str| {
        let is_pad = |block: &&str| block.contains("catchswitch") || block.contains("cleanuppad");
        text.split("\n\n").filter(is_pad).any(|block| block.contains(" = phi "))
    };
    sandbox.script("pilaster opt --verify-each --passes win-eh-prepare a.ll -o b.ll");
    assert!(has_phi_in_pad(&sandbox.read("a.ll")) && !has_phi_in_pad(&sandbox.read("b.ll")));
    sandbox.script(&format!("{VERIFY} b.ll; llc-22 -filetype=obj -disable-demotion -disable-cleanups b.ll"));
}
