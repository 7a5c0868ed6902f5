//! 512-bit vectors in calls to and from clang's code, and in assembly.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "needs LLVM"]
fn wide_vectors_are_passed_as_clang_passes_them() {
    let sandbox = Sandbox::with(&[("a.c", include_str!("../sources/wide_vectors.c"))]);
    // Without AVX-512 the programs are only built.
    let run = if is_x86_feature_detected!("avx512bw") { "./a.out" } else { "" };
    let output = |caller: &str, callee: &str| {
        let flags = "-march=x86-64-v4 -c a.c";
        sandbox.script(&format!("{caller} {flags}; {callee} {flags} -DCALLEE -o b.o; cc a.o b.o; {run}"))
    };
    let expected = output("clang-22", "clang-22");
    for ours in ["pilaster cc -O0", "pilaster cc -O2"] {
        assert_eq!(output(ours, "clang-22"), expected, "calling from {ours}");
        assert_eq!(output("clang-22", ours), expected, "calling into {ours}");
    }
}
