//! Programs in C, C++, Rust and Zig, through their real front ends. Our code must print what LLVM's does.

use crate::sandbox::Sandbox;
use crate::source_path;
use rayon::prelude::*;

const C_PROGRAMS: [&str; 5] = ["builtins.c", "floats.c", "symbols.c", "vectors.c", "classes.cpp"];

fn source(name: &str) -> String {
    format!("'{}'", source_path("languages").join(name).display())
}

/// Runs `front_end`, which writes the module `ir`, and compares our builds of it with that of `llc`. `link` makes
/// `./program` of `program.o`.
fn compare(front_end: &str, link: &str) {
    let sandbox = Sandbox::with(&[]);
    let run = |compile: &str| sandbox.script(&format!("{compile} -o program.o; {link}; ./program 2>&1"));
    sandbox.script(front_end);
    let expected = run("llc-22 -O0 -filetype=obj -relocation-model=pic $(ls reference || echo ir)");
    assert!(expected.lines().count() > 5, "{front_end}: {expected}");
    for level in ["-O0", "-O2"] {
        let printed = run(&format!("pilaster compile {level} ir"));
        printed
            .lines()
            .zip(expected.lines())
            .for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{level}: {front_end}"));
        assert_eq!(printed, expected, "{level}: {front_end}");
    }
}

/// Some floating-point types need LLVM's own runtime library.
fn link_with_clang(flags: &str) -> String {
    format!("clang++-22 -w -fuse-ld=lld -rtlib=compiler-rt -unwindlib=libgcc program.o {flags} -lm -latomic -o program")
}

fn compare_clang(programs: &[&str], flag_sets: &[&str]) {
    let cases = Vec::from_iter(programs.iter().flat_map(|program| flag_sets.iter().map(move |flags| (program, flags))));
    cases.par_iter().for_each(|(program, flags)| {
        compare(&format!("clang-22 -w -c -emit-llvm {flags} {} -o ir", source(program)), &link_with_clang(flags));
    });
}

#[test]
#[ignore = "needs LLVM"]
fn c_and_cpp_under_ordinary_flags() {
    compare_clang(
        &C_PROGRAMS,
        &[
            "-O0 -fenable-matrix",
            "-O2 -g -Xclang -disable-llvm-passes -fPIC -fno-plt -fexceptions",
            "-O2 -fstack-protector-all -fstack-clash-protection -fcf-protection -fzero-call-used-regs=all",
            "-O2 -ffast-math -fno-pic -no-pie -fcommon -mno-red-zone",
            "-O3 -march=x86-64-v3 -mcmodel=medium",
        ],
    );
}

#[test]
#[ignore = "needs LLVM"]
fn what_llvm_has_instrumented() {
    compare_clang(
        &["classes.cpp"],
        &["-O1 -fsanitize=undefined -fno-sanitize=vptr", "-O1 -fprofile-instr-generate", "-O1 -finstrument-functions"],
    );
}

/// Only LLVM's code needs the processor to have AVX-512, and ours to pass 512-bit vectors.
fn widest_processor() -> &'static str {
    if is_x86_feature_detected!("avx512vl") { "x86-64-v4" } else { "x86-64-v3" }
}

#[test]
#[ignore = "needs LLVM"]
fn the_widest_vectors() {
    compare_clang(&["vectors.c"], &[&format!("-O3 -march={} -mprefer-vector-width=512", widest_processor())]);
}

#[test]
#[ignore = "needs LLVM"]
fn calls_to_and_from_llvm_code() {
    ["x86-64", "x86-64-v3", widest_processor()].par_iter().for_each(|processor| {
        let clang = format!("clang-22 -w -c -O1 -march={processor} {}", source("calls.c"));
        compare(&format!("{clang} -emit-llvm -o ir; {clang} -DOTHER_SIDE -o other.o"), &link_with_clang("other.o"));
    });
}

#[test]
#[ignore = "needs clang 14 to 22"]
fn older_clangs() {
    let cases = Vec::from_iter([14, 15, 16, 19].into_iter().flat_map(|version| C_PROGRAMS.map(|name| (version, name))));
    cases.par_iter().enumerate().for_each(|(index, (version, program))| {
        let forms = if index % 2 == 0 { ["-S", "-c"] } else { ["-c", "-S"] };
        for (form, flags) in forms.into_iter().zip(["-O0 -g", "-O2 -march=haswell"]) {
            // LLVM 22 reads old bitcode, but not all old text.
            let clang = format!("clang-{version} -w -emit-llvm {flags} {}", source(program));
            compare(&format!("{clang} {form} -o ir; {clang} -c -o reference"), &link_with_clang(""));
        }
    });
}

#[test]
#[ignore = "needs LLVM"]
fn rust() {
    let forms = ["-g", "-O", "-O -Cno-prepopulate-passes", "-O -Ctarget-cpu=x86-64-v3"];
    forms.par_iter().for_each(|flags| {
        // The standard library's allocator and start-up come from a Rust program that only calls ours.
        let front_end = format!(
            "rustc --edition 2024 --crate-type lib -Ccodegen-units=1 {flags} --emit llvm-bc=ir {}",
            source("library.rs")
        );
        let caller = "unsafe extern \"C\" { safe fn run(); } fn main() { run() }";
        compare(&front_end, &format!("echo '{caller}' | rustc - -Clink-dead-code -Clink-arg=program.o -o program"));
    });
}

#[test]
#[ignore = "needs LLVM and Zig"]
fn zig() {
    for mode in ["Debug", "ReleaseFast"] {
        let zig = "python3 -m ziglang build-exe -mcpu baseline -fllvm";
        let front_end = format!("{zig} -O {mode} -fno-emit-bin -femit-llvm-bc=ir {}", source("library.zig"));
        compare(&front_end, &format!("{zig} program.o --name program"));
    }
}
