//! The `pilaster-fuzz` program.

use clap::{Parser, Subcommand};
use pilaster_fuzz::{Compiler, Finding, Generator, Report, Verdict, Way};
use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

/// A reduction can make a loop endless. Generated programs take a small part of this.
const CHECK_STEPS: u64 = 5_000_000;

#[derive(Parser)]
#[command(about, after_help = "The exit status is 1 if something is found, and 2 if the search itself fails.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// The program to test
    #[arg(long, value_name = "PATH", global = true, default_value = "target/release/pilaster")]
    pilaster: PathBuf,

    /// The optimization levels to run, `passes` and `llvm`
    #[arg(
        long,
        value_name = "A,B",
        global = true,
        value_enum,
        value_delimiter = ',',
        default_value = "0,1,2,3,s,llvm"
    )]
    ways: Vec<Way>,
}

#[derive(Subcommand)]
enum Command {
    /// Generate programs, and keep those that go wrong
    Hunt {
        #[arg(value_enum)]
        generator: Generator,
        /// The first seed
        #[arg(long, value_name = "N", default_value_t = 1)]
        seed: u32,
        /// How many programs to try
        #[arg(long, value_name = "N", default_value_t = 1000)]
        count: u32,
        /// Stop after this many findings
        #[arg(long, value_name = "N", default_value_t = 5)]
        max_findings: u32,
        /// Where to keep findings
        #[arg(long, value_name = "DIR", default_value = "target/findings")]
        keep: PathBuf,
    },
    /// Fail if a module runs cleanly in the interpreter but differently in another way: a test for `pilaster reduce`
    Check {
        #[arg(value_name = "IN")]
        module: PathBuf,
    },
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(is_clean) => ExitCode::from(u8::from(!is_clean)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(Arguments { command, pilaster, ways }: Arguments) -> io::Result<bool> {
    let compiler = Compiler(pilaster);
    match command {
        Command::Hunt { generator, seed, count, mut max_findings, keep } => {
            let mut found = |Finding { directory, description }| {
                println!("{}\n{description}\n", directory.join("program.ll").display());
                max_findings = max_findings.saturating_sub(1);
                if max_findings == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let seeds = u64::from(seed)..u64::from(seed) + u64::from(count);
            let Report { agreed, skipped, llvm_alone, findings } =
                pilaster_fuzz::hunt(&compiler, generator, seeds, &ways, &keep, &mut found)?;
            println!("{agreed} agreed, {skipped} skipped, {llvm_alone} differed only with LLVM, {findings} went wrong");
            Ok(findings == 0)
        }
        Command::Check { module } => {
            let verdict = compiler.check(&module, &ways, CHECK_STEPS)?;
            match &verdict {
                Verdict::Agree => println!("all agree"),
                Verdict::Unusable(reason) => println!("nothing to compare with: the interpreter {reason}"),
                Verdict::Differ(differences) => differences.iter().for_each(|(way, how)| println!("{way} {how}")),
            }
            Ok(!matches!(verdict, Verdict::Differ(_)))
        }
    }
}
