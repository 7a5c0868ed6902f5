//! What the passes over the whole module do together, and on several threads.

use crate::sandbox::Sandbox;
use std::fmt::Write;

/// Functions that call others at random: directly, and through a constant table that only inlining sees through.
/// Their first argument bounds the depth of the recursion.
fn tangle(count: u64) -> String {
    let pick = |from: u64, salt: u64| (from + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15 + 2 * salt).rotate_left(17) % count;
    let entries = Vec::from_iter((0..count / 2).map(|index| format!("ptr @f{index}"))).join(", ");
    let mut text = format!(
        "@table = internal constant [{} x ptr] [{entries}]
        @format = private constant [4 x i8] c\"%x\\0A\\00\"
        declare i32 @printf(ptr, ...)
        define internal i32 @dispatch(i64 %which, i32 %depth, i32 %x) {{
          %entry = getelementptr ptr, ptr @table, i64 %which
          %f = load ptr, ptr %entry
          %r = call i32 %f(i32 %depth, i32 %x)
          ret i32 %r
        }}\n",
        count / 2
    );
    let mut main = String::from("define i32 @main(i32 %x0) {\n");
    for index in 0..count {
        let (direct, listed, next) = (pick(index, 1), pick(index, 2) / 2, index + 1);
        let calls = match index % 3 {
            0 => "%a = mul i32 %x, %x\n%b = lshr i32 %a, 3".to_owned(),
            _ => format!(
                "%a = call i32 @f{direct}(i32 %less, i32 %x)\n%b = call i32 @dispatch(i64 {listed}, i32 %less, i32 %a)"
            ),
        };
        writeln!(
            text,
            "define internal i32 @f{index}(i32 %depth, i32 %x) {{
              %less = add i32 %depth, -1
              %stop = icmp slt i32 %less, 0
              br i1 %stop, label %done, label %more
            more:
              {calls}
              %r = add i32 %b, {index}
              ret i32 %r
            done:
              ret i32 %x
            }}"
        )
        .unwrap();
        if index % 8 == 1 {
            writeln!(main, "%x{} = call i32 @f{index}(i32 5, i32 %x{})", next / 8 + 1, next / 8).unwrap();
        }
    }
    format!("{text}{main}call i32 (ptr, ...) @printf(ptr @format, i32 %x{})\nret i32 0\n}}\n", count / 8)
}

#[test]
fn a_tangled_call_graph_gives_one_result_at_any_thread_count() {
    let sandbox = Sandbox::with(&[("a.ll", &tangle(240))]);
    let alone = sandbox.output("opt -O2 -j1 --verify-each a.ll");
    assert!(!alone.contains("@dispatch"));
    for threads in [2, 3, 8] {
        assert!(sandbox.output(&format!("opt -O2 -j{threads} a.ll")) == alone, "{threads} threads");
    }
    assert_eq!(sandbox.output("run -O2 a.ll"), sandbox.output("run --interpret a.ll"));
}

#[test]
fn calls_that_inlining_makes_direct_and_the_small_half_of_a_cycle_are_inlined() {
    let sandbox = Sandbox::with(&[("a.ll", include_str!("files/interprocedural/inline_rounds.ll"))]);
    let text = sandbox.output("opt -O2 a.ll");
    assert!(["@apply", "@double", "@square", "@table", "@step"].iter().all(|name| !text.contains(name)), "{text}");
    assert!(text.contains("i32 36"), "{text}");
}

#[test]
fn sweeps_of_a_huge_function_give_one_result_at_any_thread_count() {
    const STEPS: usize = 34_000;
    let mut text = String::from("define i1 @f(double %x0) {\n");
    for step in 0..STEPS {
        writeln!(text, "%x{} = fmul double %x{step}, %x0\n%dead{step} = fneg double %x{step}", step + 1).unwrap();
    }
    writeln!(text, "%r = fcmp olt double %x{STEPS}, %x0\nret i1 %r\n}}").unwrap();
    let sandbox = Sandbox::with(&[("a.ll", &text)]);
    let [alone, shared] = [1, 3].map(|threads| sandbox.output(&format!("opt -j{threads} --passes fast-math,dce a.ll")));
    assert!(alone == shared);
    assert!(!alone.contains("fneg") && alone.matches("fmul").count() == STEPS && alone.contains("fmul nsz"));
}

/// Rust's vector intrinsics are such callees. Large functions are otherwise spared a second round of inlining.
#[test]
fn inlines_what_a_wrapper_without_the_features_could_not() {
    let calls = "call void @wrapper(ptr %data)\n".repeat(500);
    let module = format!(
        r#"define internal void @twice(ptr %data) "target-features"="+avx" {{
          %x = load <8 x float>, ptr %data
          %y = fadd <8 x float> %x, %x
          store <8 x float> %y, ptr %data
          ret void
        }}
        define internal void @wrapper(ptr %data) alwaysinline {{
          call void @twice(ptr %data)
          call void @twice(ptr %data)
          ret void
        }}
        define internal void @kernel(ptr %data) "target-features"="+avx" {{
          {calls}
          ret void
        }}
        define void @entry(ptr %data) {{
          call void @kernel(ptr %data)
          ret void
        }}"#
    );
    let optimized = Sandbox::with(&[("in.ll", &module)]).output("opt -O2 in.ll");
    assert!(optimized.contains("call void @kernel") && !optimized.contains("@twice"), "{optimized}");
}
