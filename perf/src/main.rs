//! `pilaster-perf`: which commit made a program slower or larger, and where.
//!
//! A `corpus` says what to build and run. `measure` turns it into a `record` of figures, and `history` keeps those.
//! `compare`, `bisect`, `gate` and `report` all judge two figures by one function, `compare::Change::between`.

mod bisect;
mod compare;
mod corpus;
mod estimate;
mod gate;
mod git;
mod history;
mod init;
mod measure;
mod process;
mod record;
mod report;
mod table;
mod template;

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use corpus::Corpus;
use history::History;
use record::{Machine, Record};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const ERROR_STATUS: u8 = 2;

/// What a shell reports after Ctrl-C. It also makes `git bisect run` give up.
const INTERRUPTED_STATUS: u8 = 130;

const AFTER_HELP: &str = "\
The exit status is 1 for a regression or a program that fails, and 2 for any other error.";

#[derive(Parser)]
#[command(version, about, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// The programs and compilers to measure
    #[arg(long, value_name = "FILE", global = true, default_value = "pilaster-perf.toml", display_order = 100)]
    corpus: PathBuf,

    /// Where records are kept [default: the corpus's name with .sqlite]
    #[arg(long, value_name = "FILE", global = true, display_order = 100)]
    history: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Write a corpus for a program of yours
    Init(init::Arguments),
    /// Measure the corpus and add the figures to the history
    Record(RecordArguments),
    /// List the records
    List,
    /// Show what changed between two records, and what is responsible
    Compare(compare::Arguments),
    /// Find the commit that brought a regression
    Bisect(bisect::Arguments),
    /// Write the history as one HTML page
    Report(report::Arguments),
    /// Hold the repeatable figures against a baseline that is checked in
    Gate(gate::Arguments),
    /// Write the manual pages to a directory
    InstallManual {
        /// Where to put the pages [default: ../share/man/man1 from this program, where man looks]
        #[arg(value_name = "DIR")]
        directory: Option<PathBuf>,
    },
    /// Print the script that makes a shell complete commands and options
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    BisectStep { plan: PathBuf },
    #[command(hide = true)]
    Peak {
        report: PathBuf,
        #[arg(last = true, required = true)]
        words: Vec<String>,
    },
}

#[derive(clap::Args)]
struct RecordArguments {
    /// A name by which `compare` finds this record
    #[arg(long, value_name = "NAME")]
    label: Option<String>,

    /// This machine's name; give like machines of a pool the same one [default: the host name]
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,

    /// Also import criterion's latest results from this directory, such as target/criterion
    #[arg(long, value_name = "DIR")]
    criterion: Option<PathBuf>,

    /// Only import, and measure nothing
    #[arg(long, requires = "criterion")]
    import_only: bool,

    #[command(flatten)]
    options: measure::Options,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    process::catch_interruptions();
    match run(arguments) {
        _ if process::check_interruption().is_err() => ExitCode::from(INTERRUPTED_STATUS),
        Ok(status) => status,
        Err(error) => {
            say(format!("error: {error:#}"));
            ExitCode::from(ERROR_STATUS)
        }
    }
}

fn run(Arguments { command, corpus, history }: Arguments) -> Result<ExitCode> {
    let history = history.unwrap_or_else(|| corpus.with_extension("sqlite"));
    match command {
        Command::Init(arguments) => init::run(&arguments, &corpus),
        Command::Record(arguments) => record(arguments, &corpus, &history),
        Command::List => print(&report::records(&History::open(&history)?.records()?).text()).map(|()| passed(true)),
        Command::Compare(arguments) => compare::run(&arguments, &History::open(&history)?, directory_of(&corpus)),
        Command::Bisect(arguments) => bisect::run(arguments, &corpus),
        Command::Report(arguments) => report::run(&arguments, &History::open(&history)?),
        Command::Gate(arguments) => gate::run(&arguments, &corpus),
        Command::InstallManual { directory } => install_manual(directory),
        Command::Completions { shell } => print_completions(shell),
        Command::BisectStep { plan } => Ok(bisect::step(&plan)),
        Command::Peak { report, words } => process::report_peak(&report, &words),
    }
}

fn record(arguments: RecordArguments, corpus_path: &Path, history: &Path) -> Result<ExitCode> {
    let is_number = |label: &String| compare::record_number(label).is_some();
    ensure!(!arguments.label.as_ref().is_some_and(is_number), "a label may not look like a record's number");
    let corpus = (!arguments.import_only).then(|| Corpus::load(corpus_path)).transpose()?;
    let mut record = Record::begin(Machine::this(arguments.machine)?, git::head(directory_of(corpus_path))?);
    record.label = arguments.label;
    if let Some(directory) = &arguments.criterion {
        measure::criterion::import(directory, &mut record)?;
    }
    let history = History::create(history)?;
    if let Some(corpus) = &corpus {
        measure::corpus(corpus, &arguments.options, &history, &mut record)?;
    }
    history.add(&mut record)?;
    let (figures, failures) = (record.figures.len(), record.failures.len());
    print(&format!(
        "{}\nrecorded {}: {figures} figures, {failures} failed\n",
        report::peers_text(&record),
        record.title()
    ))?;
    Ok(passed(failures == 0))
}

fn install_manual(directory: Option<PathBuf>) -> Result<ExitCode> {
    let directory = &match directory {
        Some(directory) => directory,
        None => std::env::current_exe()?.with_file_name("../share/man/man1"),
    };
    std::fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), directory))
        .with_context(|| format!("cannot write to {}", directory.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "pilaster-perf", &mut script);
    print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
}

fn passed(has_passed: bool) -> ExitCode {
    if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Writes to standard output. A reader that has gone, such as `head`, has all that it wants.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write to standard output"),
        _ => Ok(()),
    }
}

/// Writes a line to standard error. If that is closed, there is nowhere left to say so.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file whole or not at all.
fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut file = tempfile::Builder::new().prefix(".pilaster-").make_in(directory_of(path), create)?;
        file.write_all(text.as_bytes())?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
