//! The loop passes and the vectorizers: where each must fire and where it must not, and that the code still does the same.

mod cases;

use crate::sandbox::Sandbox;
use cases::{CASES, Case};
use std::fmt::Write;

/// A loop of `%n` trips, or of those that `; bound N` names. `%s` is what `%t` was in the trip before.
const LOOP: &str = "entry:; br label %loop; loop:
    %i = phi i64 [0, %entry], [%next, %latch]; %s = phi i64 [1, %entry], [%t, %latch]
    %pa = getelementptr inbounds i32, ptr %a, i64 %i; %pb = getelementptr inbounds i32, ptr %b, i64 %i
    BODY; br label %latch; latch:
    %next = add nuw nsw i64 %i, 1; %more = icmp ult i64 %next, BOUND; br i1 %more, label %loop, label %exit
    exit:; ret i64 %t";

/// Calls each of `cases` with several lengths and distances between its arrays, and prints a hash after each.
const DRIVER: &str = r#"
#include <stdio.h>
extern long (*const cases[])(void *, void *, long);
int main(void) {
  static unsigned memory[1024];
  static const int lengths[] = {1, 2, 7, 16, 37, 64}, distances[] = {400, 0, 1, -1, 3, -9};
  for (int index = 0; cases[index]; index++) {
    unsigned long hash = 0;
    for (int trial = 0; trial < 36; trial++) {
      for (unsigned at = 0; at < 1024; at++) memory[at] = at * at * 2654435761u & 0xbfffbfff;
      hash = hash * 31 + cases[index](memory + 128, memory + 128 + distances[trial / 6], lengths[trial % 6]);
      for (int at = 0; at < 1024; at++) hash = hash * 31 + memory[at];
    }
    printf("%d %lx\n", index, hash);
  }
}
"#;

fn module(cases: &[Case]) -> String {
    let mut text = String::from("target triple = \"x86_64-unknown-linux-gnu\"\ndeclare double @sqrt(double)\n");
    for (index, (_, rows)) in cases.iter().enumerate() {
        let (rows, bound) = rows.rsplit_once("; bound ").unwrap_or((rows, "%n"));
        let body = match rows {
            _ if rows.starts_with("entry:") => rows.to_owned(),
            _ if rows.contains("%t =") => LOOP.replace("BODY", rows).replace("BOUND", bound),
            _ => LOOP.replace("BODY", rows).replace("BOUND", bound).replace("%t,", "%s,").replace("i64 %t", "i64 0"),
        };
        // A sum that nothing adds to would be in the way of most passes.
        let body = body.replace("%s = phi i64 [1, %entry], [%s, %latch]", "").replace("; ", "\n");
        writeln!(text, "define i64 @case{index}(ptr %a, ptr %b, i64 %n) {{\n{body}\n}}").unwrap();
    }
    let table = String::from_iter((0..cases.len()).map(|index| format!("ptr @case{index}, ")));
    text + &format!("@cases = constant [{} x ptr] [{table}ptr null]\n", cases.len() + 1)
}

fn functions(module: &str) -> Vec<&str> {
    module.split("\ndefine ").skip(1).map(|function| function.split_once("\n}").unwrap().0).collect()
}

#[test]
fn each_pass_fires_where_it_should_and_keeps_the_meaning() {
    let sandbox = Sandbox::with(&[("driver.c", DRIVER)]);
    sandbox.script("cc -O1 -c driver.c");
    for (pass, cases) in CASES {
        sandbox.write("before.ll", module(cases));
        let before = sandbox.output("opt before.ll");
        let after = sandbox.output(&format!("opt before.ll --verify-each --passes {pass}"));
        sandbox.write("after.ll", &after);
        for (((sign, _), before), after) in cases.iter().zip(functions(&before)).zip(functions(&after)) {
            let holds = match sign.split_at_checked(1) {
                Some(("+", text)) => after.matches(text).count() > before.matches(text).count(),
                Some((_, text)) => after.matches(text).count() < before.matches(text).count(),
                None => after == before,
            };
            assert!(holds, "{pass}: expected `{sign}` of\n{before}\nbut got\n{after}");
        }
        let run = |file| sandbox.script(&format!("pilaster compile {file} -o a.o; cc driver.o a.o -lm; ./a.out"));
        let expected = run("-O0 before.ll");
        assert_eq!(expected.lines().count(), cases.len());
        for variant in ["-O0 after.ll", "-O2 --cpu native before.ll"] {
            assert_eq!(run(variant), expected, "{pass}: {variant}");
        }
    }
}

#[test]
fn the_processor_decides_the_width_of_vectors() {
    let sandbox = Sandbox::with(&[("a.ll", &module(&[("", cases::INCREMENT)]))]);
    let has_lanes = |flags: &str, lanes: u32| {
        sandbox.output(&format!("compile -O2 a.ll --emit llvm-ir -o - {flags}")).contains(&format!("<{lanes} x i32>"))
    };
    assert!(has_lanes("", 4) && !has_lanes("", 8));
    assert!(has_lanes("--cpu x86-64-v3", 8) && has_lanes("--features +avx2", 8));
    assert_eq!(has_lanes("--cpu native", 8), is_x86_feature_detected!("avx2"));
    assert!(!has_lanes("--cpu native --features -avx2", 8) && !has_lanes("--features -sse2", 4));
    sandbox.write("a.ll", sandbox.read("a.ll").replacen(" {\n", " \"use-soft-float\"=\"true\" {\n", 1));
    assert!(!has_lanes("", 4));
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_accepts_what_the_passes_make() {
    let sandbox = Sandbox::with(&[("generated.ll", &pilaster_fuzz::loop_programs(1..65))]);
    for (pass, cases) in CASES {
        sandbox.write("a.ll", module(cases));
        sandbox
            .script(&format!("pilaster opt a.ll --passes {pass} -o b.ll; opt-22 -passes=verify -disable-output b.ll"));
    }
    sandbox.script("pilaster opt -O3 generated.ll -o b.ll; opt-22 -passes=verify -disable-output b.ll");
}

#[test]
#[ignore = "needs LLVM"]
fn loops_keep_their_lines_and_variables() {
    let (sandbox, source) = (Sandbox::with(&[]), crate::source_path("../../perf/corpus/loops.c"));
    sandbox.script(&format!("clang-22 -g {} -c -emit-llvm '{}' -o a.bc", crate::RAW_FORM, source.display()));
    // Faulty debug information is only a warning to LLVM.
    assert_eq!(sandbox.script("pilaster opt -O3 a.bc -o a.ll; opt-22 -passes=verify -disable-output a.ll 2>&1"), "");
    let text = sandbox.read("a.ll");
    let stores = Vec::from_iter(text.lines().filter(|line| line.trim_start().starts_with("store <")));
    assert!(stores.len() > 20 && stores.iter().all(|store| store.contains("!dbg")));
    let blur = functions(&text).into_iter().find(|function| function.contains("@blur(")).unwrap();
    assert!(blur.matches("#dbg_value(i32 %").count() >= 9, "each copy of an unrolled body describes the sum");
}
