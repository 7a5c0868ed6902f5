//! One measurement of a corpus: where and at which commit it was made, and its figures.

use crate::estimate::Estimate;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::SystemTime;

#[derive(Clone, Default)]
pub struct Record {
    /// Its place in the history, or 0 outside one.
    pub number: i64,
    /// In seconds since 1970.
    pub time: i64,
    pub label: Option<String>,
    pub machine: Machine,
    pub commit: Option<Commit>,
    pub figures: BTreeMap<Key, Figure>,
    /// Why these could not be built or ran wrongly. They have no figures.
    pub failures: BTreeMap<Subject, String>,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize)]
pub struct Machine {
    pub name: String,
    pub processor: String,
    pub cores: u32,
}

#[derive(Clone, Serialize)]
pub struct Commit {
    pub hash: String,
    pub time: i64,
    pub summary: String,
    /// Whether tracked files differed from it.
    pub modified: bool,
}

/// One program, as one compiler builds it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subject {
    pub program: String,
    pub compiler: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub metric: Metric,
    #[serde(flatten)]
    pub subject: Subject,
}

/// The names are stored in histories, corpora and baselines, so they never change, and a new one needs new versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    CompileTime,
    CompileInstructions,
    CompileMemory,
    Allocations,
    AllocatedBytes,
    CodeSize,
    RunTime,
    RunInstructions,
    RunMemory,
    #[value(hide = true)]
    BenchmarkTime,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Seconds,
    Bytes,
    Count,
}

#[derive(Clone)]
pub struct Figure {
    pub method: Method,
    /// Never empty.
    pub samples: Vec<f64>,
    /// The samples of a part of a time are shares of the whole. Those of a pass in code size are the instructions that
    /// it added. All others are in the figure's unit.
    pub parts: BTreeMap<Part, Vec<f64>>,
}

/// Only figures that were got in the same way can be compared closely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Direct,
    /// Timed while taking turns on a core with the reference of this number, and scaled by that one's first time.
    Paced(i64),
    Valgrind,
    Hardware,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Part {
    pub kind: PartKind,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartKind {
    Pass,
    Function,
}

impl Record {
    pub fn begin(machine: Machine, commit: Option<Commit>) -> Self {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64;
        Self { time, machine, commit, ..Self::default() }
    }

    /// Its number, label and commit.
    pub fn title(&self) -> String {
        let words = [(self.number != 0).then(|| format!("@{}", self.number)), self.label.clone(), self.short_commit()];
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }

    /// With a `+` if there were changes on top of it.
    pub fn short_commit(&self) -> Option<String> {
        self.commit.as_ref().map(|commit| format!("{:.9}{}", commit.hash, if commit.modified { "+" } else { "" }))
    }
}

impl Machine {
    pub fn this(name: Option<String>) -> Result<Self> {
        let host = crate::read_text(Path::new("/proc/sys/kernel/hostname"))?;
        let cores = crate::read_text(Path::new("/proc/cpuinfo"))?;
        let models = Vec::from_iter(cores.lines().filter_map(|line| line.strip_prefix("model name")?.split_once(':')));
        let (_, processor) = models.first().context("/proc/cpuinfo names no processor")?;
        Ok(Self {
            name: name.unwrap_or(host.trim().into()),
            processor: processor.trim().into(),
            cores: models.len() as u32,
        })
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({}, {} cores)", self.name, self.processor, self.cores)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} by {}", self.program, self.compiler)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} of {}", self.metric, self.subject)
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl fmt::Display for PartKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl Metric {
    pub fn unit(self) -> Unit {
        match self {
            Self::CompileTime | Self::RunTime | Self::BenchmarkTime => Unit::Seconds,
            Self::CompileMemory | Self::RunMemory | Self::AllocatedBytes | Self::CodeSize => Unit::Bytes,
            Self::CompileInstructions | Self::RunInstructions | Self::Allocations => Unit::Count,
        }
    }

    pub fn is_time(self) -> bool {
        self.unit() == Unit::Seconds
    }

    pub fn is_memory(self) -> bool {
        matches!(self, Self::CompileMemory | Self::RunMemory)
    }

    /// Whether it comes out the same on any machine, however busy.
    pub fn is_repeatable(self) -> bool {
        !self.is_time() && !self.is_memory()
    }
}

impl Unit {
    /// With three or four digits that count.
    pub fn show(self, value: f64) -> String {
        let scales: &[(f64, &str)] = match self {
            Self::Seconds => &[(1e-9, " ns"), (1e-6, " µs"), (1e-3, " ms"), (1.0, " s")],
            Self::Bytes => &[(1.0, " B"), (1e3, " kB"), (1e6, " MB"), (1e9, " GB")],
            Self::Count => &[(1.0, ""), (1e3, " k"), (1e6, " M"), (1e9, " G")],
        };
        let (scale, suffix) = scales.iter().rfind(|(scale, _)| value.abs() >= *scale).unwrap_or(&scales[0]);
        let is_whole = self != Self::Seconds && *scale == 1.0;
        let decimals = if is_whole {
            0
        } else if value.abs() < 10.0 * scale {
            2
        } else {
            1
        };
        format!("{:.decimals$}{suffix}", value / scale)
    }
}

impl Figure {
    pub fn new(method: Method, samples: Vec<f64>) -> Self {
        Self { method, samples, parts: BTreeMap::new() }
    }

    /// Of the logarithm, in which a change is the same share of a large value as of a small one.
    pub fn estimate(&self) -> Estimate {
        Estimate::of_logarithms(&self.samples)
    }

    pub fn value(&self) -> f64 {
        if let [only] = self.samples[..] { only } else { self.estimate().mean.exp() }
    }
}
