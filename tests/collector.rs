//! The moving collector in `examples/collector`, which crashes or miscounts if a stack map misses a pointer.

use crate::sandbox::Sandbox;

/// The cells are those of the long list and one more; the head of the short list is garbage by then.
const PRINTED: &str = "sum 5050, picked 2, 101 cells in use\n";

fn rewritten() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("program.ll", include_str!("../examples/collector/program.ll")),
        ("collector.c", include_str!("../examples/collector/collector.c")),
    ]);
    sandbox.script(
        "pilaster opt --verify-each --passes rewrite-statepoints-for-gc program.ll -o safe.ll; cc -O1 -c collector.c",
    );
    sandbox
}

#[test]
fn live_pointers_are_relocated_at_every_level() {
    let sandbox = rewritten();
    for (flags, output) in [("-O0", "a.o"), ("-O1", "a.o"), ("-O2", "a.o"), ("-Os --emit asm", "a.s")] {
        let script = format!("pilaster compile {flags} safe.ll -o {output}; cc {output} collector.o; ./a.out");
        assert_eq!(sandbox.script(&script), PRINTED, "{flags}");
    }
}

#[test]
fn what_cannot_be_relocated_is_refused() {
    let declarations = "declare void @collect(ptr)\ndeclare i32 @variadic(...)\n";
    for (parameter, rows, cause) in [
        ("", "%slot = alloca ptr addrspace(1)\ncall void @collect(ptr %slot)", "a stack slot"),
        ("<2 x ptr addrspace(1)> %pair", "call void @collect(ptr null)", "a vector or an aggregate"),
        ("", "call i32 (...) @variadic()", "gc-leaf-function"),
    ] {
        let text = format!("{declarations}define void @f({parameter}) gc \"coreclr\" {{\n{rows}\nret void\n}}\n");
        let errors = Sandbox::with(&[("a.ll", &text)]).errors(1, "opt --passes rewrite-statepoints-for-gc a.ll");
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn either_half_works_with_the_other_of_llvm() {
    let sandbox = rewritten();
    let llvm_last = "llc-22 -filetype=obj safe.ll -o a.o; cc -no-pie a.o collector.o; ./a.out";
    assert_eq!(sandbox.script(llvm_last), PRINTED);
    let llvm_first = "opt-22 -passes=rewrite-statepoints-for-gc program.ll -o a.bc; pilaster compile -O2 a.bc -o a.o";
    assert_eq!(sandbox.script(&format!("{llvm_first}; cc a.o collector.o; ./a.out")), PRINTED);
    assert!(sandbox.script("llvm-readobj-22 --stackmap a.o").contains("Record ID: 2882400000"));
}
