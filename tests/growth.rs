//! Compiling and freeing, again and again, must not make the process larger.

use pilaster::{Build, CompileOptions, Initializer, Jit, Level, Module, Opcode, Result, Type};

/// What the allocator's own caches may come to. A leak of four bytes in each round is more.
const SLACK_BYTES: usize = 384 << 10;

/// The bytes that are mapped, and those of them that are in memory and belong to no file.
fn size() -> [usize; 2] {
    let status = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages = Vec::from_iter(status.split_whitespace().map(|field| field.parse::<usize>().unwrap()));
    [pages[0], pages[1] - pages[2]].map(|pages| pages * 4096)
}

/// Each round has a name and constants of its own, and a call, which needs an unwind table.
fn round(jit: &Jit, number: i64, has_variable: bool) -> Result<()> {
    let (mut module, name) = (Module::new(), format!("round{number}"));
    let (function, absolute) =
        (module.declare(&name, Type::I64, &[])?, module.declare("labs", Type::I64, &[Type::I64])?);
    if has_variable {
        let variable = module.declare_variable("variable", Type::F64)?;
        module.define_variable(variable, Initializer::Float(number as f64))?;
    }
    let mut body = module.define(function)?;
    // Unlike an integer, this goes into the module's tables.
    body.float(Type::F64, number as f64)?;
    let negated = body.int(Type::I64, -number)?;
    let (result, one) = (body.call(absolute, &[negated])?, body.int(Type::I64, 1)?);
    let result = body.binary(Opcode::Add, result, one)?;
    body.ret(result)?;
    body.finish()?;
    // SAFETY: the module has no constructors, and `code` outlives the call.
    unsafe {
        let code = jit.load(module)?;
        assert_eq!(code.function::<unsafe extern "C" fn() -> i64>(&name)?(), number + 1);
    }
    Ok(())
}

#[test]
fn a_hundred_thousand_rounds_do_not_grow_the_process() {
    let [quick, thorough] = [Level::O0, Level::O2].map(|level| Jit::new(&CompileOptions::at(level)));
    // Some go through the optimizer, and some through an object.
    let run = |numbers: std::ops::Range<i64>| {
        for number in numbers {
            round(if number % 100 == 0 { &thorough } else { &quick }, number, number % 99 == 0).unwrap();
        }
        size()
    };
    let (before, after) = (run(0..5_000), run(5_000..105_000));
    assert!((0..2).all(|index| after[index] <= before[index] + SLACK_BYTES), "from {before:?} to {after:?} bytes");
}
