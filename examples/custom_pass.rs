//! Passes of one's own in a pipeline, with a column that they share: `cargo run --example custom_pass`.
//!
//! The first numbers the instructions. The second turns multiplications into shifts and drops dead code. The third
//! reports where each instruction that is left came from. Then the built-in passes run, and the result is called.

use pilaster::{Build, Column, CompileOptions, Editor, Flags, Jit, Level, Module, Opcode, Pipeline, Position, Result};

const SOURCE: &str = "
    define i64 @scale(i64 %x, i64 %y) {
      %unused = sub i64 %x, %y
      %large = mul nuw i64 %x, 8
      %odd = mul i64 %y, 3
      %sum = add i64 %large, %odd
      ret i64 %sum
    }";

fn number(editor: &mut Editor<'_>, numbers: Column<usize>) -> Result<()> {
    for (number, inst) in editor.instructions().into_iter().enumerate() {
        *editor.cell_mut(numbers, inst)? = Some(number);
    }
    Ok(())
}

/// `x * 2^n` becomes `x << n`, and inherits the number.
fn use_shifts(editor: &mut Editor<'_>, numbers: Column<usize>) -> Result<()> {
    for inst in editor.instructions().into_iter().rev() {
        let view = editor.get(inst)?;
        let Some(result) = view.result() else { continue };
        if editor.use_count(result)? == 0 && view.is_dead_if_unused() {
            editor.erase(inst)?;
        } else if let (Opcode::Mul, Some(x), Some(factor)) = (view.opcode(), view.operand(0), view.operand(1))
            && let Some(factor @ 1..) = editor.as_int(factor)?
            && factor.count_ones() == 1
        {
            let (ty, flags) = (view.ty(), view.flags() & Flags::NUW);
            let count = editor.int(ty, factor.ilog2().into())?;
            let shifted =
                editor.set_position(Position::Before(inst))?.with_flags(flags).binary(Opcode::Shl, x, count)?;
            // If `x` is a constant, the shift has been folded.
            if let Some(shift) = editor.definition(shifted)? {
                *editor.cell_mut(numbers, shift)? = editor.cell_mut(numbers, inst)?.take();
                editor.take_name(shifted, result)?;
            }
            editor.replace_all_uses(result, shifted)?;
            editor.erase(inst)?;
        }
    }
    Ok(())
}

fn run() -> Result<Vec<String>> {
    let (mut module, mut options, mut report) = (Module::parse(SOURCE)?, CompileOptions::at(Level::O2), Vec::new());
    let numbers = module.add_column();
    Pipeline::new()
        .custom("number", |editor| number(editor, numbers))
        .custom("use-shifts", |editor| use_shifts(editor, numbers))
        .custom("report", |editor| {
            for inst in editor.instructions() {
                let name = editor.get(inst)?.opcode().name();
                report.extend(editor.cell(numbers, inst)?.map(|number| format!("{name} was instruction {number}")));
            }
            Ok(())
        })
        .level(Level::O2)
        .run(&mut module, &options)?;

    options.skip_optimizer = true;
    // SAFETY: the module has no constructors.
    let code = unsafe { Jit::new(&options).load(module) }?;
    let scale: unsafe extern "C" fn(i64, i64) -> i64 = code.function("scale")?;
    // SAFETY: `code` is alive, and the function only computes.
    report.push(format!("scale(5, 1) = {}", unsafe { scale(5, 1) }));
    Ok(report)
}

fn main() -> Result<()> {
    run().map(|report| println!("{}", report.join("\n")))
}

#[test]
fn the_numbers_follow_their_instructions() {
    let origins = ["shl was instruction 1", "mul was instruction 2", "add was instruction 3", "ret was instruction 4"];
    assert_eq!(run().unwrap(), [&origins[..], &["scale(5, 1) = 43"]].concat());
}
