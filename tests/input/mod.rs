//! The readers, the verifier and the printer.

mod damaged;
mod llvm;
mod plain;
mod refusals;

use pilaster_ir::read::{self, ReadOptions};
use pilaster_ir::{self as ir, print, verify};
use std::fs;
use std::path::{Path, PathBuf};

/// The files of `tests/files/syntax` that LLVM 22 reads too. Each has its bitcode beside it.
const SYNTAX: [&str; 4] = ["attributes", "debug", "globals", "instructions"];

fn syntax_path(name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/syntax").join(name).with_extension(extension)
}

fn syntax(name: &str, extension: &str) -> Vec<u8> {
    fs::read(syntax_path(name, extension)).unwrap()
}

fn reprint_with(input: &[u8], options: ReadOptions) -> ir::Result<String> {
    let program = read::open(input, options)?;
    verify::module(&program.module)?;
    Ok(String::from_utf8(print::module(&program.module, &program.decode_all()?)).unwrap())
}

fn reprint(input: &[u8]) -> ir::Result<String> {
    reprint_with(input, ReadOptions::EVERYTHING)
}

#[test]
fn printed_text_reads_back_the_same() {
    for name in SYNTAX {
        for extension in ["ll", "bc"] {
            let printed = reprint(&syntax(name, extension)).unwrap();
            assert_eq!(reprint(printed.as_bytes()).unwrap(), printed);
        }
    }
}

#[test]
fn bitcode_and_text_hold_the_same_code() {
    for name in SYNTAX {
        // LLVM names the source file, adds attributes to intrinsics and orders string attributes.
        let [text, bitcode] = ["ll", "bc"].map(|extension| {
            let printed = reprint_with(&syntax(name, extension), ReadOptions::CODE_ONLY).unwrap();
            Vec::from_iter(printed.lines().filter(|line| line.starts_with([' ', '@', 'd'])).map(str::to_owned))
        });
        assert_eq!(text, bitcode);
    }
}

#[test]
fn text_as_editors_save_it_reads_the_same() {
    let text = String::from_utf8(syntax("instructions", "ll")).unwrap();
    let expected = reprint(text.as_bytes()).unwrap();
    for variant in [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.trim_end().to_owned()] {
        assert_eq!(reprint(variant.as_bytes()).unwrap(), expected);
    }
}

#[test]
fn threads_do_not_change_the_printed_text() {
    let function = |n| format!("define void @f{n}() \"key\"=\"{n}\" {{\n  ret void, !note !{{i32 {n}}}\n}}\n");
    let text = String::from_iter((0..200).map(function));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    assert_eq!(pool.install(|| reprint(text.as_bytes())).unwrap(), reprint(text.as_bytes()).unwrap());
}

#[test]
fn one_instruction_is_named_as_in_its_function() {
    let text = b"define i8 @f(i8, i8 %b) {\n  %2 = add nuw i8 %0, %b\n  ret i8 %2\n}";
    let program = read::open(text, ReadOptions::EVERYTHING).unwrap();
    let (bodies, global) = (program.decode_all().unwrap(), ir::Global::at(0));
    let body = bodies[global].as_ref().unwrap();
    assert_eq!(print::instruction(&program.module, body, ir::Inst::at(0)), "%2 = add nuw i8 %0, %b");
    assert!(print::function(&program.module, global, body).ends_with("%0, %b\n  ret i8 %2\n}"));
}
