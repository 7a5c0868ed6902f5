//! A small language with a JIT: `cargo run --example language [FILE]`.
//!
//! Every value is a 64-bit integer. There are functions, `let`, assignment, `if`, `else`, `while` and `return`, and the
//! host gives the program `print`.

mod compiler;
mod lexer;

use pilaster::{CompileOptions, Jit, Level, Result};
use std::cell::RefCell;

const SAMPLE: &str = include_str!("sample.txt");

thread_local!(static PRINTED: RefCell<Vec<i64>> = const { RefCell::new(Vec::new()) });

extern "C" fn print(number: i64) -> i64 {
    PRINTED.with_borrow_mut(|printed| printed.push(number));
    number
}

/// Runs the program's `main`, and returns what it has printed.
fn run(source: &str, level: Level) -> Result<Vec<i64>> {
    let mut jit = Jit::new(&CompileOptions::at(level));
    jit.define("print", print as *const _);
    // SAFETY: a module that was built has no constructors.
    let code = unsafe { jit.load(compiler::compile(source)?) }?;
    let main: unsafe extern "C" fn() -> i64 = code.function("main")?;
    // SAFETY: `code` is alive, and running the user's program is what this one is for.
    unsafe { main() };
    Ok(PRINTED.take())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = std::env::args_os().nth(1).map_or(Ok(SAMPLE.into()), std::fs::read_to_string)?;
    run(&source, Level::O2)?.iter().for_each(|number| println!("{number}"));
    Ok(())
}

#[test]
fn the_sample_prints_the_same_at_every_level() {
    for level in [Level::O0, Level::O1, Level::O2, Level::O3, Level::Os] {
        assert_eq!(run(SAMPLE, level).unwrap(), [55, 6765, 21, 3628800], "{level:?}");
    }
}

#[test]
fn mistakes_are_named() {
    for (source, cause) in [
        ("fn main() { return x; }", "no variable is named `x`"),
        ("fn main() { if 1 { let x = 2; } return x; }", "in @main: the variable `x` may be read before it is set"),
        ("fn main() { return nowhere(1); }", "undefined symbol `nowhere`"),
        ("fn f(a) { } fn main() { f(1, 2); }", "@f is declared as `i64 (i64)`, not as `i64 (i64, i64)`"),
        ("fn main(a) { }", "`main` is `fn(i64) -> i64`, not `fn() -> i64`"),
        ("fn main() { 1 + ; }", "expected a name, but found `;`"),
    ] {
        assert_eq!(run(source, Level::O0).unwrap_err().to_string(), cause);
    }
}
