//! `pilaster reduce`: the smallest module that still fails a test.

use super::diagnostic::{Diagnostic, print_to_stderr};
use super::input::Input;
use super::trial::{TimeLimit, Trials};
use super::{is_standard_stream, output, process};
use pilaster::internal::read_all;
use pilaster_ir::read::ReadOptions;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The module, as bitcode or text; `-` for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// A shell command that fails for IN. It gets each candidate in place of `{}`, or as its last argument, and
    /// must go on exiting with the same status
    #[arg(long, value_name = "CMD")]
    test: String,

    /// Where to write the smallest module so far; `-` for standard output, at the end
    #[arg(short, long, value_name = "OUT", default_value = "reduced.ll")]
    output: PathBuf,

    #[command(flatten)]
    limit: TimeLimit,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let input = Input::load(&arguments.input)?;
    input.process(ReadOptions::EVERYTHING, read_all)?;
    let scratch = process::scratch_directory()?;
    let (mut trials, candidate) = (Trials::new(&arguments.limit), scratch.path().join("candidate.ll"));
    let (mut failure, mut tests) = (None, 0);
    let is_file = !is_standard_stream(&arguments.output);
    let reduced = pilaster::internal::reduce(input.bytes(), |text| {
        output::write(&candidate, text)?;
        let status = trials.test(&arguments.test, &candidate)?.status;
        let still_fails = !status.success() && status == *failure.get_or_insert(status);
        tests += 1;
        if still_fails && is_file {
            output::write(&arguments.output, text)?;
        }
        Ok::<_, Diagnostic>(still_fails)
    })?;
    let text = reduced
        .ok_or_else(|| Diagnostic::new("the test passes for the input's text, so there is nothing to reduce"))?;
    if !is_file {
        output::write(&arguments.output, &text)?;
    }
    let lines = text.iter().filter(|&&byte| byte == b'\n').count();
    print_to_stderr(format_args!("reduced to {lines} lines in {tests} tests\n"));
    Ok(ExitCode::SUCCESS)
}
