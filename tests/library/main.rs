//! Tests of the library, through what it promises and nothing else.

mod building;
mod loading;
mod misuse;
mod model;
mod placement;
mod promises;
mod questions;
mod rewriting;

use pilaster::{Build, Builder, Code, CompileOptions, Editor, Inst, Jit, Level, Module, Result, Type, Value};

const LEVELS: [Level; 2] = [Level::O0, Level::O2];

/// What `define ... !dbg !3` needs, with the location `!4` and the variables `!10` to `!15`, named `a` to `f`.
fn debug_information() -> String {
    let variable = |(number, name)| format!("!{number} = !DILocalVariable(name: \"{name}\", scope: !3)\n");
    String::from_iter((10..).zip('a'..='f').map(variable))
        + r#"
        !llvm.dbg.cu = !{!1}
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !"Debug Info Version", i32 3}
        !1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
        !2 = !DIFile(filename: "a.c", directory: "/")
        !3 = distinct !DISubprogram(name: "f", unit: !1, spFlags: DISPFlagDefinition)
        !4 = !DILocation(line: 7, column: 9, scope: !3)"#
}

/// Edits `@f` of the module `source`, and returns the module's text.
fn edit(source: &str, work: impl FnOnce(&mut Editor<'_>) -> Result<()>) -> String {
    let mut module = Module::parse(source).unwrap();
    module.edit(module.global("f").unwrap(), work).unwrap();
    module.to_string()
}

/// The lines of the first body in a module's text, joined by `; `.
fn body_of(text: &str) -> String {
    let lines = text.lines().skip_while(|line| !line.starts_with("define")).skip(1).take_while(|&line| line != "}");
    let lines = lines.map(|line| line.split(';').next().unwrap().trim()).filter(|line| !line.is_empty());
    Vec::from_iter(lines).join("; ")
}

/// The first `N` instructions.
fn first<const N: usize>(editor: &Editor<'_>) -> [Inst; N] {
    *editor.instructions().first_chunk().unwrap()
}

fn result(editor: &Editor<'_>, inst: Inst) -> Value {
    editor.get(inst).unwrap().result().unwrap()
}

#[track_caller]
fn fails<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.map(drop).expect_err(cause).to_string();
    assert!(message.contains(cause), "`{message}` lacks `{cause}`");
}

/// Adds `i64 @f(i64)` to `module`, which returns what `fill` does.
fn define(mut module: Module, fill: impl FnOnce(&mut Builder<'_>, Value) -> Result<Value>) -> Result<Module> {
    let function = module.declare("f", Type::I64, &[Type::I64])?;
    let mut body = module.define(function)?;
    let argument = body.argument(0)?;
    let value = fill(&mut body, argument)?;
    body.ret(value)?;
    body.finish().map(|()| module)
}

fn load(module: Module, level: Level) -> Result<Code> {
    // SAFETY: the tests' constructors are harmless.
    unsafe { Jit::new(&CompileOptions::at(level)).load(module) }
}

fn call(code: &Code, argument: i64) -> i64 {
    // SAFETY: the tests' functions touch only their own memory.
    unsafe { code.function::<unsafe extern "C" fn(i64) -> i64>("f").unwrap()(argument) }
}
