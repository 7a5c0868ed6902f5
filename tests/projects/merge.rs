//! `pilaster compile --merge`.

use super::module;
use crate::sandbox::Sandbox;

const FIRST: &str = r#"
$once = comdat any
%pair = type { i32, i32 }
@once = linkonce_odr global i32 0, comdat
@own = internal global %pair { i32 1, i32 2 }
@pooled = common global i8 0
@format = private constant [19 x i8] c"%d %d %d %d %d %d\0A\00"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @count, ptr @once }]
@original = alias i32 (), ptr @replaced
declare i32 @printf(ptr, ...)
declare i32 @theirs()
define internal void @count() comdat($once) {
  atomicrmw add ptr @once, i32 1 monotonic
  ret void
}
define weak i32 @replaced() { ret i32 3 }
define i32 @main() {
  %once = load i32, ptr @once
  %own = load i32, ptr getelementptr (%pair, ptr @own, i64 0, i32 1)
  %theirs = call i32 @theirs()
  %replaced = call i32 @replaced()
  %original = call i32 @original()
  %pooled = load i32, ptr @pooled
  call i32 (ptr, ...) @printf(ptr @format, i32 %once, i32 %own, i32 %theirs, i32 %replaced, i32 %original, i32 %pooled)
  ret i32 0
}"#;

const SECOND: &str = r#"
$once = comdat any
%pair = type { i64, i32 }
@pooled = common global i32 0
@own = internal global %pair { i64 4, i32 5 }
@once = linkonce_odr global i32 0, comdat
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @count, ptr @once }, { i32, ptr, ptr } { i32 65535, ptr @fill, ptr null }]
define internal void @count() comdat($once) {
  atomicrmw add ptr @once, i32 1 monotonic
  ret void
}
define internal void @fill() {
  store i32 70000, ptr @pooled
  ret void
}
define i32 @replaced() { ret i32 6 }
define i32 @theirs() alwaysinline {
  %own = load i32, ptr getelementptr (%pair, ptr @own, i64 0, i32 1)
  ret i32 %own
}"#;

#[test]
fn resolves_names_as_a_linker_does() {
    let sandbox = Sandbox::with(&[("a.ll", FIRST), ("b.ll", SECOND)]);
    for build in [
        "pilaster compile a.ll b.ll --out-dir .; cc a.o b.o",
        "pilaster compile --merge a.ll b.ll -o c.o; cc c.o",
        "pilaster compile --merge b.ll a.ll -O2 --verify-each -o c.o; cc c.o",
        "pilaster compile --merge a.ll b.ll --emit llvm-ir -o c.ll; pilaster compile c.ll; cc c.o",
    ] {
        assert_eq!(sandbox.script(&format!("{build}; ./a.out")), "1 2 5 6 3 70000\n", "{build}");
    }
    assert!(!sandbox.read("c.ll").contains("call i32 @theirs"), "inlining crosses modules");
}

#[test]
fn names_the_files_at_fault() {
    let foreign = "target triple = \"aarch64-linux-gnu\"";
    let native = format!("target triple = \"x86_64-linux-gnu\"\n{}", module(1));
    let sandbox = Sandbox::with(&[("a.ll", &native), ("b.ll", &module(1)), ("bad.ll", "\njunk"), ("arm.ll", foreign)]);
    for (inputs, message) in [
        ("a.ll b.ll", "@number1 is defined in both a.ll and b.ll"),
        ("a.ll bad.ll", "bad.ll:2"),
        ("a.ll arm.ll", "aarch64"),
    ] {
        let errors = sandbox.errors(1, &format!("compile --merge {inputs} -o c.o"));
        assert!(errors.contains(message), "{errors}");
    }
}

#[test]
fn a_declaration_is_constant_only_if_all_say_so() {
    let declarations = |second| format!("@both = external constant i8\n@one = external {second} i8");
    let sandbox = Sandbox::with(&[("a.ll", &declarations("constant")), ("b.ll", &declarations("global"))]);
    for inputs in ["a.ll b.ll", "b.ll a.ll"] {
        let merged = sandbox.script(&format!("pilaster compile --merge {inputs} --emit llvm-ir -o -"));
        assert!(merged.contains(&declarations("global")), "{merged}");
    }
}

#[test]
fn module_flags_combine_by_their_behaviours() {
    let module = |flags: &[&str]| {
        let numbers = Vec::from_iter((0..flags.len()).map(|number| format!("!{number}")));
        let nodes =
            String::from_iter(numbers.iter().zip(flags).map(|(number, flag)| format!("{number} = !{{{flag}}}\n")));
        format!("!llvm.module.flags = !{{{}}}\n{nodes}", numbers.join(", "))
    };
    let first = module(&[
        r#"i32 3, !"same", !{!"same", i32 1}"#,
        r#"i32 1, !"same", i32 1"#,
        r#"i32 2, !"most", i32 5"#,
        r#"i32 8, !"least", i32 5"#,
        r#"i32 8, !"lonely", i32 1"#,
        r#"i32 5, !"all", !{!"a", !"b"}"#,
        r#"i32 6, !"unique", !{!"c", !"d"}"#,
        r#"i32 4, !"forced", i32 1"#,
    ]);
    let second = module(&[
        r#"i32 7, !"most", i32 6"#,
        r#"i32 8, !"least", i32 4"#,
        r#"i32 5, !"all", !{!"b"}"#,
        r#"i32 6, !"unique", !{!"d", !"e"}"#,
        r#"i32 1, !"forced", i32 2"#,
    ]);
    let sandbox =
        Sandbox::with(&[("a.ll", &first), ("b.ll", &second), ("c.ll", &module(&[r#"i32 4, !"forced", i32 3"#]))]);
    let merged = sandbox.script("pilaster compile --merge -O1 a.ll b.ll --emit llvm-ir -o -");
    for expected in [
        r#"i32 3, !"same""#,
        r#"i32 1, !"same", i32 1"#,
        r#"i32 7, !"most", i32 6"#,
        r#"i32 8, !"least", i32 4"#,
        r#"!{!"a", !"b", !"b"}"#,
        r#"!{!"c", !"d", !"e"}"#,
        r#"i32 4, !"forced", i32 1"#,
    ] {
        assert!(merged.contains(expected), "no {expected} in {merged}");
    }
    assert!(!merged.contains("lonely"), "{merged}");
    assert!(sandbox.errors(1, "compile --merge a.ll c.ll -o c.o").contains("disagree on the flag `forced`"));
}

#[test]
fn each_input_keeps_its_own_metadata() {
    let module = |name: &str, value: u32| {
        let load = "%x = load i32, ptr %p, !range !0, !noundef !1";
        format!(
            "define i32 @{name}(ptr %p) {{ {load} ret i32 %x }}\n!0 = !{{i32 {value}, i32 {}}}\n!1 = !{{}}",
            value + 1
        )
    };
    let sandbox = Sandbox::with(&[("a.ll", &module("a", 11)), ("b.ll", &module("b", 22)), ("c.ll", &module("c", 33))]);
    let merged = sandbox.script("pilaster compile --merge -O2 a.ll b.ll c.ll --emit llvm-ir -o -");
    let results = Vec::from_iter(merged.lines().filter_map(|line| line.strip_prefix("  ret i32 ")));
    assert_eq!(results, ["11", "22", "33"], "{merged}");
}
