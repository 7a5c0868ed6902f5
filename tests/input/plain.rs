//! Which rows the bitcode reader vouches for, so that no later check sees them.

use super::reprint;
use crate::run_with_input;
use pilaster_ir::read::{self, ReadOptions};
use pilaster_ir::{Function, Inst};
use std::process::Command;

const DECLARATIONS: &str = "
declare i32 @pair(i32, ptr)
declare i32 @variadic(i32, ...)
declare i32 @forced(i32, ptr) alwaysinline
declare i32 @llvm.unknown(i32, ptr)
declare i32 @llvm.bswap.i32(i32)
declare i128 @wide()
declare double @floating()
";

/// Bitcode, valid or not, for a function that starts with `row`.
fn bitcode(row: &str) -> Vec<u8> {
    let text = format!("define i32 @f(i32 %x, ptr %p) {{\n%r = {row}\nret i32 %x\n}}\n{DECLARATIONS}");
    run_with_input(Command::new("llvm-as-22").args(["--disable-verify", "-o", "-"]), text.as_bytes())
}

#[test]
#[ignore = "needs LLVM"]
fn only_ordinary_calls_are_plain() {
    let cases = [
        ("call i32 @pair(i32 %x, ptr %p)", true),
        ("tail call noundef i32 @pair(i32 signext 7, ptr nonnull @f)", true),
        ("call i32 %p()", true),
        ("call i32 @pair(i32 %x, ptr %p) alwaysinline", false),
        ("call i32 @forced(i32 %x, ptr %p)", false),
        ("call i32 @pair(i32 %x, ptr %p) [\"deopt\"(i32 1)]", false),
        ("call i32 @pair(i32 %x, ptr getelementptr (i8, ptr @f, i64 1))", false),
        ("musttail call i32 @pair(i32 %x, ptr %p)", false),
        ("call i32 (i32, ...) @variadic(i32 %x)", false),
        ("call i32 @llvm.unknown(i32 %x, ptr %p)", false),
        ("call i32 @llvm.bswap.i32(i32 %x)", false),
        ("call i32 asm \"\", \"=r\"()", false),
        ("call i128 @wide()", false),
        ("call nnan double @floating()", false),
    ];
    for (row, is_plain) in cases {
        let input = bitcode(row);
        let program = read::open(&input, ReadOptions::CODE_ONLY).unwrap();
        let mut decoder = program.source.decoder(&program.module);
        decoder.decode(program.module.find_global(b"f").unwrap(), &mut Function::default()).unwrap();
        assert_eq!(!decoder.doubtful_rows().unwrap().contains(&Inst::at(0)), is_plain, "{row}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn invalid_calls_are_refused() {
    let cases = [
        ("call i32 @pair(i32 nonnull %x, ptr %p)", "needs pointers"),
        ("call i32 @pair(i32 %r, ptr %p)", "does not dominate"),
        ("musttail call i32 @pair(i32 %x, ptr %p)", "must follow it"),
    ];
    for (row, message) in cases {
        let error = reprint(&bitcode(row)).expect_err(row);
        assert!(error.message().contains(message), "{row}: {error}");
    }
}
