//! `pilaster stats`: what each pass did to each function, or how that differs between two modules.

mod changes;
mod json;
mod tables;

use super::diagnostic::Diagnostic;
use super::input::{Input, without_byte_order_mark};
use super::output;
use pilaster::internal::{FunctionStatistics, Statistics};
use pilaster::{CompileOptions, Level};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Arguments {
    /// A module, or what an earlier --json printed; `-` for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Another such file: show what changed from IN to it, largest first
    #[arg(value_name = "NEW")]
    new: Option<PathBuf>,

    /// The optimization level, as in -O2 or -Os
    #[arg(short = 'O', value_enum, default_value_t)]
    level: Level,

    /// Print everything as JSON
    #[arg(long)]
    json: bool,

    /// Leave each function's own passes out of the JSON
    #[arg(long, requires = "json")]
    brief: bool,

    /// Show only this function, and each pass that ran on it
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// The most functions to list
    #[arg(long, value_name = "N", default_value_t = 20, conflicts_with = "json")]
    top: usize,
}

/// A count that every function has: its key in JSON, which with spaces is its heading, and its value.
type Count = (&'static str, fn(&FunctionStatistics) -> u64);

/// In the order in which they decide what is largest.
const COUNTS: [Count; 6] = [
    ("code_bytes", |function| function.code_bytes),
    ("before", |function| function.before),
    ("after", |function| function.after),
    ("frame_bytes", |function| function.stack.frame_bytes),
    ("spills", |function| function.stack.spills),
    ("reloads", |function| function.stack.reloads),
];

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let old = arguments.gather(&arguments.input)?;
    let new = arguments.new.as_deref().map(|path| arguments.gather(path)).transpose()?;
    if let Some(name) = &arguments.function
        && new.iter().chain([&old]).all(|statistics| statistics.functions.is_empty())
    {
        return Err(Diagnostic::new(format!("no function named `{name}` was compiled")));
    }
    let text = match new.map(|new| changes::Changes::between(&old, &new)) {
        None if arguments.json => format!("{}\n", json::write(&old, arguments.brief)),
        None => tables::statistics(&old, arguments.top),
        Some(changes) if arguments.json => format!("{}\n", json::write_changes(&changes)),
        Some(changes) => tables::changes(&changes, arguments.top),
    };
    output::write(Path::new("-"), text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    fn gather(&self, path: &Path) -> Result<Statistics, Diagnostic> {
        let input = Input::load(path)?;
        let bytes = without_byte_order_mark(input.bytes());
        let mut statistics = if bytes.trim_ascii_start().starts_with(b"{") {
            json::read(bytes).map_err(|message| Diagnostic::new(message).in_file(input.name()))?
        } else {
            let options = CompileOptions::at(self.level);
            let start = processor_time();
            let clock = Box::new(move || processor_time() - start);
            input.process(options.read_options(), |lazy| pilaster::internal::statistics(lazy, &options, clock))?
        };
        if let Some(name) = &self.function {
            statistics.functions.retain(|function| function.name == *name);
            statistics.passes = statistics.functions.first().map(|only| only.passes.clone()).unwrap_or_default();
        }
        statistics.functions.sort_by_key(|function| std::cmp::Reverse(counts(function)));
        Ok(statistics)
    }
}

fn counts(function: &FunctionStatistics) -> [u64; COUNTS.len()] {
    COUNTS.map(|(_, count)| count(function))
}

/// The time for which this thread has run, which leaves out the turns of other processes.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`, and gets a pointer to one.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
