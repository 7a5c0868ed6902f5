//! How a figure changed, how sure that is, and which of its parts are responsible.

use super::Rules;
use crate::estimate::Estimate;
use crate::record::{Figure, Key, Method, Metric, Part, PartKind, Unit};
use serde::Serialize;
use std::collections::BTreeSet;

/// The chance that any interval of a comparison misses the truth. The noisy figures share it equally.
pub const RISK: f64 = 0.05;

/// The standard deviation of what a duet gets wrong in all of its rounds alike, as a share of the time.
const PACING_ERROR: f64 = 0.003;

/// How far one reading of the processor's counters may be off, as a share.
const COUNTER_SLACK: f64 = 0.002;

/// How far one reading of peak memory may be off: pages are mapped in bunches and counted lazily.
const MEMORY_SLACK: f64 = 0.03;
const MEMORY_SLACK_BYTES: f64 = 1e6;

/// A part is named if it accounts for this share of a change in time, or in a count, and is among so many of its kind.
const MIN_SHARE_OF_TIME: f64 = 0.1;
const MIN_SHARE_OF_COUNT: f64 = 0.025;
const MAX_CAUSES: usize = 5;

#[derive(Clone, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub key: Key,
    pub unit: Unit,
    pub old: f64,
    pub new: f64,
    #[serde(flatten)]
    pub interval: Interval,
    pub causes: Vec<Cause>,
}

/// New over old, and the bounds of that.
#[derive(Clone, Copy, Serialize)]
pub struct Interval {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Regression,
    Improvement,
    /// Past the threshold, but within the noise.
    Unclear,
    Unchanged,
}

#[derive(Clone, Serialize)]
pub struct Cause {
    #[serde(flatten)]
    pub part: Part,
    pub unit: Unit,
    pub change: f64,
}

/// The logarithm of new over old.
#[derive(Clone, Copy, Default)]
pub struct Difference {
    pub estimate: Estimate,
    /// The most that it may be off in ways that no sample shows.
    pub slack: f64,
}

impl Difference {
    pub fn between(metric: Metric, old: &Figure, new: &Figure, rules: &Rules) -> Self {
        // Counts are whole, so growth from none is measured as from one.
        let estimate = |figure: &Figure| match metric.is_time() {
            true => figure.estimate(),
            false => Estimate::of_logarithms(&[figure.value().max(1.0)]),
        };
        let estimate = estimate(new) - estimate(old);
        match old.method {
            Method::Paced(_) if old.method == new.method => {
                Self { estimate: estimate + Estimate::error(PACING_ERROR) + Estimate::error(PACING_ERROR), slack: 0.0 }
            }
            _ if metric.is_time() => Self { estimate, slack: (rules.drift / 100.0).ln_1p() },
            _ if metric.is_memory() => {
                Self { estimate, slack: MEMORY_SLACK.max(MEMORY_SLACK_BYTES / old.value().max(1.0)).ln_1p() }
            }
            Method::Hardware => Self { estimate, slack: COUNTER_SLACK },
            _ => Self { estimate, slack: 0.0 },
        }
    }

    pub fn mean(all: &[Self]) -> Self {
        let weight = 1.0 / all.len() as f64;
        let add = |sum: Self, one: &Self| Self {
            estimate: sum.estimate + one.estimate * weight,
            slack: sum.slack + one.slack * weight,
        };
        all.iter().fold(Self::default(), add)
    }

    pub fn interval(self, risk: f64, rules: &Rules) -> Interval {
        let (mean, margin) = (self.estimate.mean, self.estimate.margin(risk) + self.slack);
        let verdict = match (mean.exp_m1().abs() * 100.0 > rules.threshold, mean.abs() > margin) {
            (false, _) => Verdict::Unchanged,
            (true, false) => Verdict::Unclear,
            (true, true) if mean > 0.0 => Verdict::Regression,
            (true, true) => Verdict::Improvement,
        };
        Interval { ratio: mean.exp(), low: (mean - margin).exp(), high: (mean + margin).exp(), verdict }
    }
}

impl Verdict {
    pub fn is_step(self) -> bool {
        matches!(self, Self::Regression | Self::Improvement)
    }
}

impl Change {
    pub fn between(key: &Key, old: &Figure, new: &Figure, risk: f64, rules: &Rules) -> Self {
        let interval = Difference::between(key.metric, old, new, rules).interval(risk, rules);
        let causes = if interval.verdict.is_step() { causes(key.metric, old, new) } else { Vec::new() };
        Self { key: key.clone(), unit: key.metric.unit(), old: old.value(), new: new.value(), interval, causes }
    }
}

/// The passes and then the functions that moved most in the direction of the whole.
fn causes(metric: Metric, old: &Figure, new: &Figure) -> Vec<Cause> {
    if old.parts.is_empty() || new.parts.is_empty() {
        return Vec::new();
    }
    let (old_value, new_value) = (old.value(), new.value());
    let direction = (new_value - old_value).signum();
    let min_share = if metric.is_time() { MIN_SHARE_OF_TIME } else { MIN_SHARE_OF_COUNT };
    let cause = |part: &Part| {
        let [before, after] = [old, new].map(|figure| Estimate::of(figure.parts.get(part).map_or(&[], Vec::as_slice)));
        let counts_instructions = metric == Metric::CodeSize && part.kind == PartKind::Pass;
        let (unit, moved) = (if counts_instructions { Unit::Count } else { metric.unit() }, after - before);
        let change = if metric.is_time() { after.mean * new_value - before.mean * old_value } else { moved.mean };
        let least = if counts_instructions { 0.0 } else { (new_value - old_value).abs() * min_share };
        // A part of a time must have gained in share, or every large one would be blamed for a cause outside them all.
        let is_cause = change * direction > least && moved.mean * direction > moved.margin(RISK);
        is_cause.then(|| Cause { part: part.clone(), unit, change })
    };
    let parts = BTreeSet::from_iter(old.parts.keys().chain(new.parts.keys()));
    let mut all = Vec::from_iter(parts.into_iter().filter_map(cause));
    all.sort_by(|a, b| b.change.abs().total_cmp(&a.change.abs()));
    let largest = |kind| all.iter().filter(move |cause| cause.part.kind == kind).take(MAX_CAUSES).cloned();
    largest(PartKind::Pass).chain(largest(PartKind::Function)).collect()
}
