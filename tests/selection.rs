//! The instructions that the back end must choose, and those that it must not.

use crate::sandbox::Sandbox;

/// The machine rows of `@f` at -O2.
fn rows(signature: &str, body: &str) -> String {
    let module = format!("define {signature} {{ {} }}", body.replace(';', "\n"));
    Sandbox::with(&[("a.ll", &module)]).errors(0, "compile -O2 --print-machine a.ll")
}

#[test]
fn only_a_plain_update_of_memory_is_one_instruction() {
    let update = "%a = load KIND i32, ptr %p; %b = add i32 %a, %x; store KIND i32 %b, ptr %p; ret void";
    let [plain, volatile] = ["", "volatile"].map(|kind| rows("void @f(ptr %p, i32 %x)", &update.replace("KIND", kind)));
    assert!(plain.contains("AddTo") && !plain.contains("Store"), "{plain}");
    assert!(volatile.contains("Store") && !volatile.contains("AddTo"), "{volatile}");
}

#[test]
fn unused_words_of_a_wide_sum_get_no_code() {
    let low = rows("i64 @f(i256 %a, i256 %b)", "%s = add i256 %a, %b; %t = trunc i256 %s to i64; ret i64 %t");
    let whole = rows("i128 @f(i128 %a, i128 %b)", "%s = add i128 %a, %b; ret i128 %s");
    assert!(!low.contains("Adc") && whole.contains("Adc"), "{low}{whole}");
}

#[test]
fn a_select_of_bytes_does_not_branch() {
    let rows = rows("i8 @f(i1 %c, i8 %a, i8 %b)", "%r = select i1 %c, i8 %a, i8 %b; ret i8 %r");
    assert!(rows.contains("Cmov") && !rows.contains("Jump"), "{rows}");
}

#[test]
fn a_wide_exchange_is_inline_only_with_cx16() {
    let body = "%r = cmpxchg ptr %p, i128 %a, i128 %b seq_cst seq_cst; ret void";
    let [with, without] = ["+cx16", "-cx16"]
        .map(|feature| rows(&format!("void @f(ptr %p, i128 %a, i128 %b) \"target-features\"=\"{feature}\""), body));
    assert!(with.contains("Cmpxchg16") && !with.contains("Call"), "{with}");
    assert!(without.contains("Call") && !without.contains("Cmpxchg16"), "{without}");
}

/// `llc` cannot compile these intrinsics, so they are no file test.
#[test]
fn matrices_are_loaded_multiplied_and_stored() {
    let module = "
        define void @square(ptr %from, ptr %to) {
            %wide = call <6 x i32> @llvm.matrix.column.major.load.v6i32.i64(ptr %from, i64 3, i1 false, i32 2, i32 3)
            %tall = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %wide, i32 2, i32 3)
            %r = call <4 x i32> @llvm.matrix.multiply.v4i32.v6i32.v6i32(<6 x i32> %wide, <6 x i32> %tall, i32 2, i32 3, i32 2)
            call void @llvm.matrix.column.major.store.v4i32.i64(<4 x i32> %r, ptr %to, i64 3, i1 false, i32 2, i32 2)
            ret void
        }";
    let main = r#"
        int printf(const char *, ...), from[] = {1, 4, -1, 2, 5, -1, 3, 6}, to[5];
        void square(int *, int *);
        int main() { square(from, to); printf("%d %d %d %d %d", to[0], to[1], to[2], to[3], to[4]); }"#;
    let sandbox = Sandbox::with(&[("a.ll", module), ("main.c", main)]);
    for level in ["-O0", "-O2"] {
        assert_eq!(sandbox.script(&format!("pilaster compile {level} a.ll; cc main.c a.o; ./a.out")), "14 32 0 32 77");
    }
}
