//! Each fault and each limit has its message.

use super::{reprint, syntax};

#[track_caller]
fn assert_refused(input: impl AsRef<[u8]>, message: &str) {
    let error = reprint(input.as_ref()).expect_err(message);
    assert!(error.message().contains(message), "expected `{message}`, found `{error}`");
}

#[test]
fn invalid_bodies() {
    let fork = "br i1 %c, label %a, label %b a: %x = zext i1 %c to i8 br label %b b:";
    for (body, message) in [
        ("ret i8 %x", "`%x` is not defined"),
        ("%x = add i8 %c, 1 ret i8 %x", "`%c` has type `i1`, but `i8` is expected"),
        ("%x = add i8 %x, 1 ret i8 %x", "does not dominate"),
        ("%x = freeze i1 %c", "has no terminator"),
        ("%c = freeze i8 0 ret i8 0", "defined twice"),
        ("ret i1 %c", "does not have the function's result type"),
        ("br label %0", "nothing may branch to the entry block"),
        ("%x = trunc i1 %c to i8 ret i8 %x", "cannot convert"),
        ("%x = load atomic i8, ptr null release, align 1 ret i8 %x", "cannot have this ordering"),
        ("%x = getelementptr { i8 }, ptr null, i32 0, i32 1 ret i8 0", "no field with this index"),
        ("%x = call i8 @llvm.ctpop.i8(i16 1) ret i8 %x", "do not match its signature"),
        ("%x = call i8 @llvm.ctlz.i8(i8 1, i1 %c) ret i8 %x", "must be a constant"),
        ("%x = call i8 asm \"\", \"=r,r\"() ret i8 %x", "more input constraints than arguments"),
        ("%x = call i8 asm \"\", \"r,=r\"(i8 0) ret i8 %x", "output constraints must come first"),
        ("%x = call i32 @llvm.pilaster.vector.signs(<3 x i7> poison) ret i8 0", "is not defined"),
        ("%x = musttail call i8 @f(i1 %c) ret i8 0", "a `ret` of its result must follow"),
        ("%x = call i8 @f(i1 nonnull %c) ret i8 %x", "needs pointers"),
        ("switch i1 %c, label %a [i1 0, label %a i1 0, label %a] a: ret i8 0", "duplicate case"),
        ("br label %a a: %x = landingpad i8 cleanup ret i8 0", "has no personality"),
        (&format!("{fork} ret i8 %x"), "does not dominate"),
        (&format!("{fork} %y = phi i8 [%x, %a] ret i8 %y"), "one entry for each edge"),
        (&format!("{fork} %y = phi i8 [%x, %a], [%x, %0] ret i8 %y"), "does not dominate"),
    ] {
        assert_refused(format!("define i8 @f(i1 %c) {{ {body} }}"), message);
    }
}

#[test]
fn characters_from_pasting_are_named() {
    assert_refused("@a = global i8 0\n@b\u{a0}=\u{a0}global i8 0", "a no-break space");
    assert_refused("define void @f() {\n\u{200b}ret void\n}", "a zero-width space");
    assert_refused("source_filename = \u{201c}a.c\u{201d}", "a curly quotation mark");
    assert_refused("\x1b[32m@a = global i8 0\x1b[0m", "colour code");
    let innocent = reprint("@\"\u{a0}\" = global i8 x ; \u{a0}".as_bytes()).unwrap_err();
    assert!(!innocent.message().contains("no-break"), "{innocent}");
}

#[test]
fn invalid_modules() {
    for (module, message) in [
        ("@a = global i8 0 @a = global i8 0", "defined twice"),
        ("%a = type { %a }", "contains itself"),
        ("@a = alias i8, ptr @b @b = alias i8, ptr @a", "cycle"),
        ("@a = common global i8 1", "initialized to zero"),
        ("declare internal void @f()", "cannot have `internal` linkage"),
        ("declare i8 @f(ptr sret(i8))", "must return `void`"),
        ("declare void @f(ptr sret(i8), ptr sret(i8))", "only one parameter"),
        ("declare void @f(ptr nest, ptr nest)", "only one parameter"),
        ("define i8 @r() { ret i8 0 } @i = ifunc void (), ptr @r", "must return a pointer"),
        ("@a = global float 0.1", "cannot hold this value exactly"),
        ("@a = global i64 mul (i64 ptrtoint (ptr @a to i64), i64 2)", "cannot hold a constant `mul`"),
        ("!a = !{!0}", "`!0` is not defined"),
        ("int main(void) {}", "looks like C"),
        ("\x7fELF", "an ELF file"),
    ] {
        assert_refused(module, message);
    }
}

#[test]
fn limits() {
    let nested = |open: &str, inner: &str, close: &str| [&open.repeat(50_000), inner, &close.repeat(50_000)].concat();
    assert_refused(format!("@a = external global {}", nested("[1 x ", "i8", "]")), "types nest more than 256 deep");
    let chain = String::from_iter((0..300).map(|depth| format!("%{depth} = type {{ %{} }}\n", depth + 1)));
    assert_refused(chain + "%300 = type {}", "types nest more than 256 deep");
    assert_refused(format!("@a = global i8 {}", nested("add (i8 1, i8 ", "1", ")")), "constants nest more than 256");
    assert_refused(format!("!0 = {}", nested("!{", "", "}")), "nested more than 64 deep");
    assert_refused("@a = external global i8388609", "1 to 8388608 bits");
    assert_refused("@a = global <65537 x i8> splat (i8 1)", "more than 65536 lanes");
    assert_refused(format!("@a = global i8388608 {}", "9".repeat(100_001)), "more than 100000 digits");
}

#[test]
fn other_versions_are_named() {
    let range = "and Pilaster reads that of LLVM 14 to 22";
    assert_refused("declare void @f() novel\n!0 = !{!\"clang version 25.1.0\"}", &format!("clang 25, {range}"));
    // The producer comes first in the file, in six bits a letter. Some one bit turns `22` into another version.
    let bitcode = syntax("attributes", "bc");
    let messages = Vec::from_iter((0..32 * 8).filter_map(|bit| {
        let mut changed = bitcode.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        Some(reprint(&changed).err()?.to_string())
    }));
    for version in ["LLVM23.", "LLVM02."] {
        assert!(messages.iter().any(|message| message.contains(version) && message.ends_with(range)), "{version}");
    }
}
