//! `pilaster-perf compare`: two records, figure by figure.

mod change;
mod show;
#[cfg(test)]
mod tests;

pub use change::{Change, Difference, RISK, Verdict};
pub use show::{causes_in_words, percent};

use crate::history::History;
use crate::record::{Key, Method, Metric, Record, Subject};
use anyhow::{Context, Result, bail, ensure};
use change::Interval;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

/// Fewer characters are too likely to be meant as something else.
const MIN_HASH_PREFIX: usize = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// The old record: @N, a label or a commit [default: the one before the new]
    #[arg(value_name = "A")]
    old: Option<String>,

    /// The new record [default: the latest]
    #[arg(value_name = "B")]
    new: Option<String>,

    /// What to print; Markdown suits a pull request
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Also list the figures that did not change
    #[arg(long)]
    all: bool,

    /// Compare times and memory even if the records are from different machines
    #[arg(long)]
    across_machines: bool,

    #[command(flatten)]
    rules: Rules,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, Serialize, Deserialize, clap::Args)]
#[command(about = None)]
pub struct Rules {
    /// The smallest change that counts
    #[arg(long, value_name = "PERCENT", default_value_t = 2.0, value_parser = parse_percent)]
    pub threshold: f64,

    /// How far the machine's speed wanders; it widens the interval of times that share no reference
    #[arg(long, value_name = "PERCENT", default_value_t = 30.0, value_parser = parse_percent)]
    pub drift: f64,
}

pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse::<f64>().ok();
    number.filter(|number| number.is_finite() && *number >= 0.0).ok_or("expected a percentage, such as 2.5")
}

pub struct Comparison<'a> {
    old: &'a Record,
    new: &'a Record,
    rules: Rules,
    /// Regressions first, and among equals the largest.
    pub changes: Vec<Change>,
    means: Vec<Mean>,
    notes: Vec<String>,
}

/// The geometric mean of one compiler's changes over several programs.
#[derive(Serialize)]
struct Mean {
    metric: Metric,
    compiler: String,
    programs: usize,
    #[serde(flatten)]
    interval: Interval,
}

pub fn run(arguments: &Arguments, history: &History, repository: &Path) -> Result<ExitCode> {
    let records = history.records()?;
    let new = match &arguments.new {
        Some(name) => *find(&records, name, repository)?.last().context("no record")?,
        None => records.last().context("the history has no record yet")?,
    };
    let mut candidates = match &arguments.old {
        Some(name) => find(&records, name, repository)?,
        None => records.iter().filter(|record| record.number < new.number).collect(),
    };
    candidates.retain(|record| record.number != new.number);
    let old = candidates.into_iter().max_by_key(|record| record.machine == new.machine);
    let old = old.with_context(|| format!("both sides are the record {}; record another", new.title()))?;
    let (old, new) = (history.complete(old)?, history.complete(new)?);
    let comparison = Comparison::new(&old, &new, arguments.rules, arguments.across_machines)?;
    crate::print(&match arguments.format {
        Format::Text => comparison.text(arguments.all),
        Format::Json => comparison.json(),
        Format::Markdown => comparison.markdown(arguments.all),
    })?;
    Ok(crate::passed(comparison.passes()))
}

pub fn record_number(name: &str) -> Option<i64> {
    name.strip_prefix('@')?.parse().ok()
}

/// The records that `name` stands for, oldest first. A commit with changes on top is the last resort.
fn find<'a>(records: &'a [Record], name: &str, repository: &Path) -> Result<Vec<&'a Record>> {
    let hash = crate::git::resolve(repository, name).unwrap_or(name.into());
    let is_at = |record: &Record, modified| {
        let commit = record.commit.as_ref().filter(|commit| commit.modified == modified);
        hash.len() >= MIN_HASH_PREFIX && commit.is_some_and(|commit| commit.hash.starts_with(&hash))
    };
    let meanings: [&dyn Fn(&Record) -> bool; 4] = [
        &|record| record_number(name) == Some(record.number),
        &|record| record.label.as_deref() == Some(name),
        &|record| is_at(record, false),
        &|record| is_at(record, true),
    ];
    for meaning in meanings {
        let found = Vec::from_iter(records.iter().filter(|record| meaning(record)));
        if !found.is_empty() {
            return Ok(found);
        }
    }
    bail!("no record has the number, label or commit `{name}`; `pilaster-perf list` shows them")
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Record, new: &'a Record, rules: Rules, across_machines: bool) -> Result<Self> {
        let mut comparison = Self { old, new, rules, changes: Vec::new(), means: Vec::new(), notes: Vec::new() };
        let keys = comparison.comparable_keys(across_machines);
        let notes = String::from_iter(comparison.notes.iter().map(|note| format!("\n  {note}")));
        let has_failures = !old.failures.is_empty() || !new.failures.is_empty();
        ensure!(!keys.is_empty() || has_failures, "the records have no figure that can be compared{notes}");

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &key in &keys {
            let difference = Difference::between(key.metric, &old.figures[key], &new.figures[key], &rules);
            groups.entry((key.metric, &key.subject.compiler)).or_default().push(difference);
        }
        let noisy = |group: &Vec<Difference>| {
            let count = group.iter().filter(|difference| !difference.estimate.is_exact()).count();
            count + usize::from(count > 0 && group.len() > 1)
        };
        let risk = RISK / groups.values().map(noisy).sum::<usize>().max(1) as f64;
        for ((metric, compiler), group) in groups.into_iter().filter(|(_, group)| group.len() > 1) {
            let interval = Difference::mean(&group).interval(risk, &rules);
            comparison.means.push(Mean { metric, compiler: compiler.clone(), programs: group.len(), interval });
        }
        let change = |key| Change::between(key, &old.figures[key], &new.figures[key], risk, &rules);
        comparison.changes.extend(keys.into_iter().map(change));
        let size = |change: &Change| change.interval.ratio.ln().abs();
        comparison
            .changes
            .sort_by(|a, b| a.interval.verdict.cmp(&b.interval.verdict).then(size(b).total_cmp(&size(a))));
        Ok(comparison)
    }

    /// Whatever is left out, or is less sure than it looks, gets a note.
    fn comparable_keys(&mut self, across_machines: bool) -> Vec<&'a Key> {
        let (old, new) = (self.old, self.new);
        let is_elsewhere = old.machine != new.machine;
        if is_elsewhere {
            let effect = match across_machines {
                true => "times and memory compare the machines as well as the commits",
                false => "times and memory are left out, unless --across-machines is given",
            };
            self.notes.push(format!("different machines, {} and {}: {effect}", old.machine, new.machine));
        }
        let (mut keys, mut uncounted, mut unpaced) = (Vec::new(), 0, 0);
        for (key, figure) in &new.figures {
            let Some(before) = old.figures.get(key) else { continue };
            if !key.metric.is_time() && before.method != figure.method {
                uncounted += 1;
            } else if key.metric.is_repeatable() || !is_elsewhere || across_machines {
                unpaced += usize::from(
                    key.metric.is_time() && (before.method != figure.method || figure.method == Method::Direct),
                );
                keys.push(key);
            }
        }
        let only =
            |one: &Record, other: &Record| one.figures.keys().filter(|key| !other.figures.contains_key(key)).count();
        let counts = [
            (uncounted, "counted by hardware in one record and by valgrind in the other, and left out".into()),
            (unpaced, format!("timed without a shared reference, so {}% is allowed for drift", self.rules.drift)),
            (only(old, new), "only in the old record".into()),
            (only(new, old), "only in the new record".into()),
        ];
        let notes = counts.into_iter().filter(|&(count, _)| count > 0);
        self.notes.extend(notes.map(|(count, what)| format!("{} {what}", show::counted(count, "figure"))));
        let mended = old.failures.keys().filter(|&failed| new.figures.keys().any(|key| key.subject == *failed));
        self.notes.extend(mended.map(|subject| format!("{subject} no longer fails")));
        keys
    }

    /// Each failure of the new record, and whether the old one was without it.
    fn failures(&self) -> impl Iterator<Item = (&Subject, &String, bool)> {
        self.new.failures.iter().map(|(subject, message)| (subject, message, !self.old.failures.contains_key(subject)))
    }

    fn count(&self, verdict: Verdict) -> usize {
        let intervals =
            self.changes.iter().map(|change| change.interval).chain(self.means.iter().map(|mean| mean.interval));
        intervals.filter(|interval| interval.verdict == verdict).count()
    }

    pub fn passes(&self) -> bool {
        self.count(Verdict::Regression) == 0 && !self.failures().any(|(_, _, is_new)| is_new)
    }
}
