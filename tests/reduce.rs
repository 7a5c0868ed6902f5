//! `pilaster reduce` and `pilaster bisect`.

use crate::sandbox::Sandbox;

const MODULE: &str = r#"
@table = global [2 x i32] [i32 1, i32 2]
declare i32 @other(i32)
declare i32 @personality(...)

define i32 @unrelated(i32 %x) nounwind {
  %y = mul nsw i32 %x, 3
  ret i32 %y
}

define i32 @f(i32 %n) noinline personality ptr @personality {
entry:
  %start = invoke i32 @other(i32 %n) to label %loop unwind label %pad
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %latch ]
  %entry.value = load i32, ptr @table, !range !0
  switch i32 %i, label %latch [ i32 1, label %rare  i32 2, label %latch ]
rare:
  %quotient = sdiv exact i32 %entry.value, %n
  store i32 %quotient, ptr @table
  br label %latch
latch:
  %next = call i32 @unrelated(i32 %i)
  %done = icmp eq i32 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %next
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

!0 = !{i32 0, i32 9}
"#;

#[test]
fn reduction_keeps_only_what_the_test_needs() {
    // A different status is a different failure, which must not be followed.
    let sandbox = Sandbox::with(&[("a.ll", MODULE), ("test", "grep -q sdiv \"$1\" && exit 3; exit 4")]);
    let arguments = ["reduce", "a.ll", "--test", "sh test"];
    assert!(crate::pilaster(&sandbox.path("")).args(arguments).output().unwrap().status.success());
    sandbox.output("verify reduced.ll");
    let reduced = sandbox.read("reduced.ll");
    let instructions = Vec::from_iter(reduced.lines().filter(|line| line.starts_with("  ")));
    assert_eq!(instructions, ["  %quotient = sdiv i32 0, %n", "  ret i32 0"], "{reduced}");
    assert!(
        !["@table", "@unrelated", "@other", "!0", "noinline"].iter().any(|gone| reduced.contains(gone)),
        "{reduced}"
    );
}

#[test]
fn a_test_that_passes_or_cannot_start_is_an_error() {
    let sandbox = Sandbox::with(&[("a.ll", MODULE)]);
    assert!(sandbox.errors(1, "reduce a.ll --test true").contains("nothing to reduce"));
    assert!(sandbox.errors(1, "reduce a.ll --test ./absent").contains("cannot start the test"));
    assert!(!sandbox.path("reduced.ll").exists());
}

/// The promise of `nsw` is false, so the program behaves differently once a pass relies on it.
#[test]
fn bisection_names_the_pass_and_the_function() {
    let module = "
        @input = global i32 2147483647
        define i32 @innocent(i32 %x) noinline { %dead = add i32 %x, 1 ret i32 %x }
        define i32 @guilty(i32 %x) noinline {
          %next = add nsw i32 %x, 1
          %grew = icmp sgt i32 %next, %x
          %status = zext i1 %grew to i32
          ret i32 %status
        }
        define i32 @main() {
          %x = load volatile i32, ptr @input
          %y = call i32 @innocent(i32 %x)
          %status = call i32 @guilty(i32 %y)
          ret i32 %status
        }";
    let sandbox = Sandbox::with(&[("bad.ll", module), ("good.ll", &module.replace(" nsw", ""))]);
    let verdict = sandbox.output("bisect bad.ll");
    assert!(verdict.contains("turns the program bad: `") && verdict.contains("` on @guilty\n"), "{verdict}");
    assert!(sandbox.errors(1, "bisect good.ll").contains("nothing to find"));
    assert!(sandbox.errors(1, "bisect good.ll --test false").contains("fails at -O0 too"));
}
