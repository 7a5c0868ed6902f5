//! Instructions and allocations, as `perf` and valgrind count them.

use super::job::Staged;
use super::symbols;
use crate::process;
use crate::record::{Figure, Method};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::fs;
use std::process::Command;

/// An upper bound, for the time limit.
const VALGRIND_SLOWDOWN: u32 = 100;

/// Leaves out the kernel, whose work depends on what else the machine does.
const EVENT: &str = "instructions:u";

/// Instructions between two samples of `perf record`. It is prime, so that it does not keep step with a loop.
const SAMPLING_PERIOD: &str = "200003";

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Counter {
    /// The processor's counters if `perf stat` can read them, or else valgrind
    #[default]
    Auto,
    /// The processor's counters
    Hardware,
    /// Slower, but exact and the same on every machine
    Valgrind,
    /// Count neither instructions nor allocations
    Off,
}

impl Counter {
    pub fn resolve(self) -> Result<Self> {
        let has_counters = || {
            let probe = Command::new("perf").args(["stat", "-x,", "-e", EVENT, "true"]).output();
            probe.is_ok_and(|output| total(&String::from_utf8_lossy(&output.stderr)).is_some())
        };
        Ok(match self {
            Self::Auto | Self::Hardware if has_counters() => Self::Hardware,
            Self::Hardware => bail!("`perf stat -e {EVENT}` counts nothing here; give --count valgrind"),
            Self::Auto => Self::Valgrind,
            chosen => chosen,
        })
    }

    /// With the functions that ran them.
    pub fn instructions(self, job: &Staged<'_>) -> Result<Figure> {
        if self == Self::Hardware { by_hardware(job) } else { by_valgrind(job) }
    }
}

fn by_hardware(job: &Staged<'_>) -> Result<Figure> {
    job.run_under(&["perf", "stat", "-x,", "-e", EVENT, "-o", "{job}/counts", "--"].map(String::from), 1)?;
    let count = total(&crate::read_text(&job.path("counts"))?).context("perf cannot count instructions here")?;
    let record = ["perf", "record", "-qN", "-e", EVENT, "-c", SAMPLING_PERIOD, "-o", "{job}/samples", "--"];
    job.run_under(&record.map(String::from), 2)?;
    let mut report = Command::new("perf");
    report.args(["report", "--stdio", "--no-demangle", "-q", "-F", "period,sym", "-i"]).arg(job.path("samples"));
    // A command too short to be sampled has no report.
    let report = process::output(&mut report).unwrap_or_default();
    let functions = report.lines().filter_map(|line| {
        let (period, name) = line.split_once("[.]")?;
        Some((name.trim(), period.trim().parse().ok()?)).filter(|(name, _)| !name.starts_with("0x"))
    });
    Ok(Figure { parts: symbols::notable(functions, count), ..Figure::new(Method::Hardware, vec![count]) })
}

/// The sum in the table of `perf stat`, which has a row for each kind of core.
fn total(table: &str) -> Option<f64> {
    let rows = table.lines().filter(|row| row.contains("instructions"));
    rows.filter_map(|row| row.split(',').next()?.parse::<f64>().ok()).reduce(|a, b| a + b).filter(|&sum| sum > 0.0)
}

fn by_valgrind(job: &Staged<'_>) -> Result<Figure> {
    let profiles = valgrind(job, "cachegrind", "--cache-sim=no")?;
    let (mut functions, mut function) = (Vec::new(), "");
    for line in profiles.iter().flat_map(|profile| profile.lines()) {
        if let Some(name) = line.strip_prefix("fn=") {
            function = name;
        } else if line.starts_with(|first: char| first.is_ascii_digit()) {
            functions
                .push((function, line.split(' ').nth(1).context("cachegrind wrote a line without a count")?.parse()?));
        }
    }
    let count = functions.iter().map(|(_, count)| count).sum();
    let named = functions.into_iter().filter(|&(name, _)| name != "???");
    Ok(Figure { parts: symbols::notable(named, count), ..Figure::new(Method::Valgrind, vec![count]) })
}

/// The number of blocks that the job allocates, and their bytes, by valgrind's DHAT.
pub fn allocations(job: &Staged<'_>) -> Result<[Figure; 2]> {
    #[derive(Deserialize)]
    struct Profile {
        #[serde(rename = "pps")]
        places: Vec<Place>,
    }
    #[derive(Deserialize)]
    struct Place {
        #[serde(rename = "tbk")]
        blocks: f64,
        #[serde(rename = "tb")]
        bytes: f64,
    }
    let mut totals = [0.0; 2];
    for profile in valgrind(job, "dhat", "--num-callers=1")? {
        for place in serde_json::from_str::<Profile>(&profile).context("cannot read DHAT's profile")?.places {
            totals = [totals[0] + place.blocks, totals[1] + place.bytes];
        }
    }
    Ok(totals.map(|total| Figure::new(Method::Valgrind, vec![total])))
}

/// The profile of each process.
fn valgrind(job: &Staged<'_>, tool: &str, option: &str) -> Result<Vec<String>> {
    let directory = job.path(tool);
    fs::create_dir(&directory)?;
    let output = format!("--{tool}-out-file={}/%p", directory.display().to_string().replace('%', "%%"));
    let fixed = ["--trace-children=yes", "--demangle=no", "--read-inline-info=no", "--vgdb=no", "-q", "--"];
    let choice = format!("--tool={tool}");
    let words = [&["valgrind", &choice, &output, option][..], &fixed].concat();
    job.run_under(&Vec::from_iter(words.into_iter().map(String::from)), VALGRIND_SLOWDOWN).context("under valgrind")?;
    fs::read_dir(directory)?.map(|entry| Ok(String::from_utf8_lossy(&crate::read(&entry?.path())?).into())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_what_perf_counted_on_each_kind_of_core() {
        assert_eq!(super::total("<not supported>,,instructions:u,0,100.00,,\n"), None);
        assert_eq!(super::total("# started on Sat\n\n120,,instructions:u,8,100.00,,\n"), Some(120.0));
        let hybrid = "<not counted>,,cpu_atom/instructions/u,0,0.00,,\n7,,cpu_core/instructions/u,8,100.00,,\n";
        assert_eq!(super::total(hybrid), Some(7.0));
    }
}
