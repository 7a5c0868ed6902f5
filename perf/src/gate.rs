//! `pilaster-perf gate`: the figures that are the same on any machine, against a file that is checked in.

use crate::compare::{Comparison, Rules, Verdict, parse_percent};
use crate::corpus::{self, Corpus};
use crate::history::History;
use crate::measure::{self, Counter, Options};
use crate::record::{Figure, Key, Method, Metric, Record, Subject};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const VERSION: i64 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the baseline anew
    #[arg(long)]
    refresh: bool,

    /// The figures to hold [default: the corpus's name with .baseline.toml]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// The growth that fails
    #[arg(long, value_name = "PERCENT", default_value_t = 2.0, value_parser = parse_percent)]
    threshold: f64,

    /// What {pilaster} stands for, in place of what the corpus says
    #[arg(long, value_name = "PATH", value_parser = |path: &str| std::path::absolute(path))]
    pilaster: Option<PathBuf>,

    /// Do not run the corpus's `build` command
    #[arg(long)]
    no_build: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Baseline {
    version: i64,
    /// By program, and then by compiler.
    figures: BTreeMap<String, BTreeMap<String, BTreeMap<Metric, u64>>>,
}

pub fn run(arguments: &Arguments, corpus_path: &Path) -> Result<ExitCode> {
    let corpus = Corpus::load(corpus_path)?;
    let path = arguments.baseline.clone().unwrap_or_else(|| corpus_path.with_extension("baseline.toml"));
    let old = (!arguments.refresh).then(|| Baseline::load(&path)).transpose()?;
    let options = Options {
        metrics: Metric::value_variants().iter().copied().filter(|metric| metric.is_repeatable()).collect(),
        // Hardware counts differ between processors.
        count: Counter::Valgrind,
        timeout: measure::DEFAULT_TIMEOUT_SECONDS,
        pilaster: arguments.pilaster.clone(),
        no_build: arguments.no_build,
        ..Options::default()
    };
    let mut record = Record::default();
    measure::corpus(&corpus, &options, &History::in_memory()?, &mut record)?;
    let new = Baseline::of(&record);
    let Some(old) = old else {
        if record.failures.is_empty() {
            crate::replace(
                &path,
                &format!("# Written by `pilaster-perf gate --refresh`.\n{}", toml::to_string(&new)?),
            )?;
            crate::print(&format!("wrote {}\n", path.display()))?;
        }
        return Ok(crate::passed(record.failures.is_empty()));
    };

    let (old, new) =
        (old.record(&path.display().to_string()), Record { failures: record.failures, ..new.record("this build") });
    let comparison = Comparison::new(&old, &new, Rules { threshold: arguments.threshold, drift: 0.0 }, false)?;
    crate::print(&comparison.text(false))?;
    // A figure that only one side has is a figure that nothing guards.
    let passes = comparison.passes() && old.figures.keys().eq(new.figures.keys());
    let has_improved = comparison.changes.iter().any(|change| change.interval.verdict == Verdict::Improvement);
    if new.failures.is_empty() && (!passes || has_improved) {
        crate::print("If this is intended, run the same command with --refresh, and commit the baseline.\n")?;
    }
    Ok(crate::passed(passes))
}

impl Baseline {
    fn load(path: &Path) -> Result<Self> {
        ensure!(path.exists(), "there is no baseline {}; --refresh writes one", path.display());
        let text = crate::read_text(path)?;
        corpus::parse_versioned(&text, "baseline", VERSION).with_context(|| format!("in {}", path.display()))
    }

    fn of(record: &Record) -> Self {
        let mut baseline = Self { version: VERSION, figures: BTreeMap::new() };
        for (Key { metric, subject }, figure) in &record.figures {
            let compilers = baseline.figures.entry(subject.program.clone()).or_default();
            compilers.entry(subject.compiler.clone()).or_default().insert(*metric, figure.value() as u64);
        }
        baseline
    }

    fn record(&self, label: &str) -> Record {
        let mut record = Record { label: Some(label.into()), ..Record::default() };
        for (program, compilers) in &self.figures {
            for (compiler, figures) in compilers {
                let subject = Subject { program: program.clone(), compiler: compiler.clone() };
                record.figures.extend(figures.iter().map(|(&metric, &value)| {
                    (Key { metric, subject: subject.clone() }, Figure::new(Method::Direct, vec![value as f64]))
                }));
            }
        }
        record
    }
}
