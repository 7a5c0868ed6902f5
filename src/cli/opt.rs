//! `pilaster opt`: a module in, passes, LLVM text out.

use super::diagnostic::{Diagnostic, print_to_stderr};
use super::input::Input;
use super::output;
use pilaster::internal::{Timings, read_all};
use pilaster::{Level, PassOptions};
use pilaster_ir::read::ReadOptions;
use pilaster_ir::{self as ir, Program};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The module, as bitcode or text; `-` for standard input
    #[arg(value_name = "IN", required_unless_present = "list_passes")]
    input: Option<PathBuf>,

    /// Run the passes of an optimization level, as in -O2 or -Os
    #[arg(short = 'O', value_enum, conflicts_with = "passes")]
    level: Option<Level>,

    /// Run these passes, in this order [default: none]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    passes: Vec<String>,

    /// Where to write; `-` for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    /// List the passes instead
    #[arg(long, conflicts_with = "input")]
    list_passes: bool,

    /// Leave out debug information
    #[arg(long)]
    strip_debug: bool,

    /// Print the time of each pass on standard error
    #[arg(long)]
    time_passes: bool,

    #[command(flatten)]
    options: PassOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let Some(input) = &arguments.input else {
        let lines = pilaster::internal::passes().map(|(name, summary)| format!("{name:26} {summary}\n"));
        output::write(&arguments.output, String::from_iter(lines).as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    };
    let options = ReadOptions { debug_info: !arguments.strip_debug, ..ReadOptions::EVERYTHING };
    let text = Input::load(input)?.process(options, |program| {
        // The process is about to end, which frees the tables faster than dropping them would.
        let mut program = ManuallyDrop::new(read_all(program)?);
        run_passes(&mut program, arguments)?;
        Ok(ir::print::module(&program.module, &program.bodies))
    })?;
    output::write(&arguments.output, &text)?;
    Ok(ExitCode::SUCCESS)
}

fn run_passes(program: &mut Program, arguments: &Arguments) -> ir::Result<()> {
    let mut timings = arguments.time_passes.then(Timings::default);
    match arguments.level {
        Some(level) => pilaster::internal::optimize(program, level, &arguments.options, timings.as_mut())?,
        None => pilaster::internal::run_passes(program, &arguments.passes, &arguments.options, timings.as_mut())?,
    }
    timings.into_iter().for_each(print_to_stderr);
    Ok(())
}
