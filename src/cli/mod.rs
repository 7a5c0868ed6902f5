//! The command line: one file for each subcommand, and the input, output and diagnostics that they share.

mod archive;
mod batch;
mod bisect;
mod cache;
mod cargo;
mod cc;
mod compile;
mod compiler;
mod diagnostic;
mod heap;
mod help;
mod input;
mod interrupt;
mod links;
mod llvm_tools;
mod opt;
mod output;
mod process;
mod reduce;
mod run;
mod stats;
mod threads;
mod trial;
mod verify;

use clap::{Parser, Subcommand, value_parser};
use diagnostic::Diagnostic;
use llvm_tools::Tool;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

/// Beyond any machine's cores, so that a mistyped `-j` is an error rather than a flood of threads.
const MAX_THREADS: i64 = 1024;

const AFTER_HELP: &str = "\
Inputs are LLVM bitcode or text, told apart by content. `-` is standard input or output.
The exit status is 1 for bad input or a failed write, 2 for bad usage and 101 for an internal error.";

const CC_HELP: &str = "\
The arguments are clang's. `pilaster install-links` gives this command a name of one word, for a build's CC or CXX.
PILASTER_CLANG names the front end; the default is the newest clang on PATH.
PILASTER_CACHE names a directory in which to cache objects, and PILASTER_CACHE_SIZE its limit.";

const CARGO_HELP: &str = "\
The arguments are Cargo's, as in `pilaster cargo build --release`. Artifacts go to pilaster/ in the target directory.
PILASTER_CACHE names the directory in which objects are cached, and PILASTER_CACHE_SIZE its limit.";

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
#[command(defer = true)]
enum Command {
    /// Compile a module to an x86-64 ELF object
    Compile(compile::Arguments),
    /// Run passes on a module and print it as LLVM text
    Opt(opt::Arguments),
    /// Run a module's `main`, compiled into memory or interpreted
    Run(run::Arguments),
    /// Shrink a module for as long as a test keeps failing
    Reduce(reduce::Arguments),
    /// Find the pass and the function that turn a good program bad
    Bisect(bisect::Arguments),
    /// Show what each pass does to each function, or what changed between two modules
    Stats(stats::Arguments),
    /// Check that modules are well formed
    Verify(verify::Arguments),
    /// Be the C compiler of a build, with clang as the front end
    #[command(after_help = CC_HELP)]
    Cc(Foreign),
    /// Be the C++ compiler of a build
    #[command(name = "c++", after_help = CC_HELP)]
    CPlusPlus(Foreign),
    /// Run Cargo, and generate the code for it
    #[command(after_help = CARGO_HELP)]
    Cargo(Foreign),
    /// Take the flags of LLVM's llc
    Llc(Foreign),
    /// Take the flags of LLVM's lli
    Lli(Foreign),
    /// Create pilaster-cc and pilaster-c++, as links to this program
    InstallLinks(links::Arguments),
    /// Write the manual pages to a directory
    InstallManual(help::Manual),
    /// Print the script that makes a shell complete commands and options
    Completions(help::Completions),
}

// Only for the help: `dispatch` passes these arguments on before clap sees them.
#[derive(clap::Args)]
#[command(mut_args = hide_if_global)]
struct Foreign {
    /// The other tool's arguments
    #[arg(value_name = "ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    _arguments: Vec<OsString>,
}

fn hide_if_global(argument: clap::Arg) -> clap::Arg {
    if argument.is_global_set() { argument.hide(true) } else { argument }
}

pub fn main() -> ExitCode {
    threads::find_job_server();
    heap::keep_freed_memory();
    diagnostic::report_panics_as_internal_errors(|| {
        dispatch(std::env::args_os().collect()).unwrap_or_else(|diagnostic| {
            diagnostic.report();
            diagnostic.exit_code()
        })
    })
}

/// Where we stand in for another tool, by our name or by the first word, the arguments follow that tool's rules.
fn dispatch(words: Vec<OsString>) -> Result<ExitCode, Diagnostic> {
    let Some((program, rest)) = words.split_first() else { return run(Arguments::parse()) };
    let program = Path::new(program);
    if program.parent().is_some_and(|directory| directory.ends_with(cargo::linker::DIRECTORY_NAME)) {
        return cargo::linker::run(rest);
    }
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let is_borrowed = matches!(&*name, "pilaster-cc" | "pilaster-c++" | "cc" | "c++" | cargo::rustc::LINK_NAME);
    let (name, rest) = match rest.split_first() {
        _ if is_borrowed || Tool::named(&name).is_some() => (name, rest),
        Some((first, rest)) if first != "opt" => (first.to_string_lossy(), rest),
        _ => return run(Arguments::parse_from(words)),
    };
    match (&*name, Tool::named(&name)) {
        ("cc" | "pilaster-cc", _) => cc::run(cc::Language::C, rest),
        ("c++" | "pilaster-c++", _) => cc::run(cc::Language::CPlusPlus, rest),
        ("cargo", _) => cargo::run(rest),
        (cargo::rustc::LINK_NAME, _) => cargo::rustc::run(program, rest),
        (_, Some(tool)) => {
            let ours = llvm_tools::translate(tool, process::expand_response_files(rest)?)?;
            run(Arguments::parse_from(["pilaster".into()].into_iter().chain(ours)))
        }
        _ => run(Arguments::parse_from(&words)),
    }
}

fn run(arguments: Arguments) -> Result<ExitCode, Diagnostic> {
    let slots = threads::start(if matches!(arguments.command, Command::Stats(_)) { Some(1) } else { arguments.jobs })?;
    match arguments.command {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Run(arguments) => {
            // The program ends the process, and nothing would return them then.
            drop(slots);
            run::run(&arguments)
        }
        Command::InstallLinks(arguments) => links::run(&arguments),
        Command::InstallManual(arguments) => help::install_manual(&arguments),
        Command::Completions(arguments) => help::print_completions(&arguments),
        Command::Cc(_) | Command::CPlusPlus(_) | Command::Cargo(_) | Command::Llc(_) | Command::Lli(_) => {
            Err(Diagnostic::usage("this subcommand takes another tool's flags, so it must be the first argument"))
        }
        Command::Reduce(arguments) => reduce::run(&arguments),
        Command::Bisect(arguments) => bisect::run(&arguments),
        Command::Stats(arguments) => stats::run(&arguments),
        Command::Verify(arguments) => Ok(verify::run(&arguments)),
    }
}

/// An environment variable, unless it is empty.
fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}
