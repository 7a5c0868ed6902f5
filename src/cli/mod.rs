//! The command line: one file for each subcommand, and the input, output and diagnostics that they share.

mod compile;
mod diagnostic;
mod input;
mod opt;
mod output;
mod run;
mod verify;

use clap::{Parser, Subcommand, value_parser};
use diagnostic::Diagnostic;
use std::process::ExitCode;

/// Beyond any machine's cores, so that a mistyped `-j` is an error rather than a flood of threads.
const MAX_THREADS: i64 = 1024;

/// The usual size of the main thread's stack, so that what compiles with `-j1` compiles with any count.
const WORKER_STACK_BYTES: usize = 8 << 20;

const AFTER_HELP: &str = "\
Inputs are LLVM bitcode or text, told apart by content. `-` is standard input or output.
The exit status is 1 for bad input or a failed write, 2 for bad usage and 101 for an internal error.";

#[derive(Parser)]
#[command(version, about, after_help = AFTER_HELP, args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Threads to use; the output is the same for any number [default: all cores]
    #[arg(short, long, value_name = "N", global = true, display_order = 100)]
    #[arg(value_parser = value_parser!(u16).range(1..=MAX_THREADS))]
    jobs: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Compile a module to an x86-64 ELF object
    Compile(compile::Arguments),
    /// Run passes on a module and print it as LLVM text
    Opt(opt::Arguments),
    /// Run a module's `main`, compiled into memory or interpreted
    Run(run::Arguments),
    /// Check that modules are well formed
    Verify(verify::Arguments),
}

pub fn main() -> ExitCode {
    diagnostic::report_panics_as_internal_errors();
    run(Arguments::parse()).unwrap_or_else(|diagnostic| {
        diagnostic.report();
        ExitCode::FAILURE
    })
}

fn run(arguments: Arguments) -> Result<ExitCode, Diagnostic> {
    start_threads(arguments.jobs)?;
    match arguments.command {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Verify(arguments) => Ok(verify::run(&arguments)),
    }
}

/// Makes this thread one of a pool of `jobs`. One job needs no pool: the library then works in order.
fn start_threads(jobs: Option<u16>) -> Result<(), Diagnostic> {
    let count = jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from);
    if count == 1 {
        return Ok(());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(WORKER_STACK_BYTES).use_current_thread();
    pool.build_global().map_err(|error| Diagnostic::new(format!("cannot start {count} threads: {error}")))
}

fn is_standard_stream(path: &std::path::Path) -> bool {
    path.as_os_str() == "-"
}
