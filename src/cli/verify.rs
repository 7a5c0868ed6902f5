//! `pilaster verify`: reads all of each module, and reports the first fault in each.

use super::input::Input;
use pilaster::internal::read_all;
use pilaster_ir::read::ReadOptions;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The modules, as bitcode or text; `-` for standard input
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> ExitCode {
    let mut status = ExitCode::SUCCESS;
    for (index, path) in arguments.inputs.iter().enumerate() {
        match Input::load(path).and_then(|input| input.process(ReadOptions::EVERYTHING, read_all)) {
            // The process is about to end, which frees the tables faster than dropping them would.
            Ok(program) if index + 1 == arguments.inputs.len() => std::mem::forget(program),
            Ok(_) => {}
            Err(diagnostic) => {
                diagnostic.report();
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}
