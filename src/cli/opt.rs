//! `pilaster opt`: a module in, passes, LLVM text out.

use super::diagnostic::Diagnostic;
use super::input::Input;
use super::{output, verify};
use pilaster::Level;
use pilaster::ir::read::ReadOptions;
use pilaster::ir::{self, Program};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The module, as bitcode or text; `-` for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Run the passes of an optimization level, as in -O2 or -Os
    #[arg(short = 'O', value_enum, conflicts_with = "passes")]
    level: Option<Level>,

    /// Run these passes, in this order [default: none]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    passes: Vec<String>,

    /// Where to write; `-` for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let text = Input::load(&arguments.input)?.process(ReadOptions::EVERYTHING, |program| {
        // The process is about to end, which frees the tables faster than dropping them would.
        let mut program = ManuallyDrop::new(verify::read_all(program)?);
        run_passes(&mut program, arguments)?;
        Ok(ir::print::module(&program.module, &program.bodies))
    })?;
    output::write(&arguments.output, &text)?;
    Ok(ExitCode::SUCCESS)
}

fn run_passes(_: &mut Program, arguments: &Arguments) -> ir::Result<()> {
    ir::ensure!(arguments.level.is_none() && arguments.passes.is_empty(), "this build has no passes");
    Ok(())
}
