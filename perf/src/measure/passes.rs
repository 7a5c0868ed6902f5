//! Where a compilation's time goes, from `pilaster stats`.
//!
//! Only shares are kept: noise slows all of a run alike, so they are steady even where the times are not.

use super::job::Staged;
use super::symbols;
use crate::record::{Part, PartKind};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const VERSION: u64 = 1;

/// Enough for an interval, and enough for a narrow one.
const MIN_RUNS: usize = 3;
const MAX_RUNS: usize = 10;

#[derive(Deserialize)]
pub struct Statistics {
    version: u64,
    passes: Vec<Entry>,
    functions: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    before: f64,
    after: f64,
    seconds: f64,
}

impl Statistics {
    pub fn gather(job: &Staged<'_>) -> Result<Self> {
        job.run()?;
        let statistics: Self =
            serde_json::from_slice(&job.output()?).context("`stats` did not print statistics as JSON")?;
        let version = statistics.version;
        ensure!(
            version <= VERSION,
            "`stats` printed version {version}, and this pilaster-perf reads version {VERSION}"
        );
        Ok(statistics)
    }

    /// The instructions that each pass added, less those that it removed.
    pub fn growth(&self) -> impl Iterator<Item = (Part, Vec<f64>)> {
        self.passes.iter().map(|entry| (pass(&entry.name), vec![entry.after - entry.before]))
    }

    /// Samples of each pass's and function's share of the time, from this run and as many more as `budget` allows.
    pub fn shares(self, job: &Staged<'_>, budget: Duration) -> Result<BTreeMap<Part, Vec<f64>>> {
        let (start, mut runs) = (Instant::now(), vec![self]);
        while runs.len() < MIN_RUNS || (runs.len() < MAX_RUNS && start.elapsed() < budget) {
            runs.push(Self::gather(job)?);
        }
        let (mut shares, mut functions) = (BTreeMap::new(), BTreeMap::new());
        for (index, run) in runs.iter().enumerate() {
            let total = run.passes.iter().map(|entry| entry.seconds).sum::<f64>().max(f64::MIN_POSITIVE);
            let of_passes = run.passes.iter().map(|entry| (pass(&entry.name), entry.seconds));
            let of_functions = run.functions.iter().map(|entry| {
                (functions.entry(&entry.name).or_insert_with(|| symbols::function(&entry.name)).clone(), entry.seconds)
            });
            for (part, seconds) in of_passes.chain(of_functions) {
                shares.entry(part).or_insert_with(|| vec![0.0; runs.len()])[index] += seconds / total;
            }
        }
        shares.retain(|part, samples| {
            part.kind == PartKind::Pass || samples.iter().all(|&share| share >= symbols::MIN_SHARE)
        });
        // More digits would only store noise.
        shares.values_mut().flatten().for_each(|share| *share = (*share * 1e6).round() / 1e6);
        Ok(shares)
    }
}

fn pass(name: &str) -> Part {
    Part { kind: PartKind::Pass, name: name.into() }
}
