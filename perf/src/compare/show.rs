//! A comparison as text, Markdown or JSON.

use super::change::{Cause, Interval};
use super::{Change, Comparison, RISK, Verdict};
use crate::record::Record;
use crate::table::{Cell, Table, code_span, visible};
use serde_json::json;

const JSON_VERSION: u32 = 1;

pub fn percent(ratio: f64) -> String {
    format!("{:+.1}%", (ratio - 1.0) * 100.0)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn causes_in_words(causes: &[Cause]) -> String {
    Vec::from_iter(causes.iter().map(|cause| format!("{} {} {}", cause.part.kind, cause.part.name, amount(cause))))
        .join("; ")
}

fn amount(cause: &Cause) -> String {
    let noun = if cause.unit == crate::record::Unit::Count { " instructions" } else { "" };
    format!("{}{}{noun}", if cause.change > 0.0 { "+" } else { "" }, cause.unit.show(cause.change))
}

fn interval_cells(Interval { ratio, low, high, verdict }: Interval) -> [Cell; 3] {
    let bounds = if low == high { "exact".into() } else { format!("{} to {}", percent(low), percent(high)) };
    [Cell::Number(percent(ratio)), Cell::Number(bounds), Cell::words(format!("{verdict:?}").to_lowercase())]
}

fn key_cells(change: &Change) -> [Cell; 3] {
    [Cell::words(change.key.metric), Cell::name(&change.key.subject.program), Cell::name(&change.key.subject.compiler)]
}

impl Comparison<'_> {
    fn tables(&self, all: bool) -> [Table; 3] {
        let mut failures = Table::new(&["failure", "program", "compiler", "cause"]);
        for (subject, message, is_new) in self.failures() {
            let age = Cell::words(if is_new { "new" } else { "as before" });
            failures.rows.push(vec![
                age,
                Cell::name(&subject.program),
                Cell::name(&subject.compiler),
                Cell::name(message),
            ]);
        }
        let mut changes = Table::new(&["metric", "program", "compiler", "old", "new", "change", "interval", "verdict"]);
        let mut causes = Table::new(&["metric", "program", "compiler", "of which", "in", "named"]);
        // Memory is so often within its wide bounds that saying so would bury the rest.
        let is_shown = |metric: crate::record::Metric, verdict: Verdict| {
            all || verdict.is_step() || (verdict == Verdict::Unclear && !metric.is_memory())
        };
        for change in self.changes.iter().filter(|change| is_shown(change.key.metric, change.interval.verdict)) {
            let values = [change.old, change.new].map(|value| Cell::Number(change.unit.show(value)));
            changes
                .rows
                .push(key_cells(change).into_iter().chain(values).chain(interval_cells(change.interval)).collect());
            for cause in &change.causes {
                let cells = [Cell::Number(amount(cause)), Cell::words(cause.part.kind), Cell::name(&cause.part.name)];
                causes.rows.push(key_cells(change).into_iter().chain(cells).collect());
            }
        }
        for mean in self.means.iter().filter(|mean| is_shown(mean.metric, mean.interval.verdict)) {
            let key = [
                Cell::words(mean.metric),
                Cell::words(format!("mean of {}", mean.programs)),
                Cell::name(&mean.compiler),
            ];
            changes
                .rows
                .push(key.into_iter().chain(["", ""].map(Cell::words)).chain(interval_cells(mean.interval)).collect());
        }
        [failures, changes, causes]
    }

    fn summary(&self) -> String {
        format!(
            "{}, {} and {} in {}; the threshold is {}%",
            counted(self.count(Verdict::Regression), "regression"),
            counted(self.count(Verdict::Improvement), "improvement"),
            counted(self.failures().filter(|&(_, _, is_new)| is_new).count(), "new failure"),
            counted(self.changes.len(), "figure"),
            self.rules.threshold,
        )
    }

    pub fn text(&self, all: bool) -> String {
        let heading = format!("old: {}\nnew: {}\n", visible(&self.old.title()), visible(&self.new.title()));
        let notes = String::from_iter(self.notes.iter().map(|note| format!("note: {}\n", visible(note))));
        let tables = self.tables(all).map(|table| table.text());
        paragraphs([heading].into_iter().chain(tables).chain([format!("{notes}{}\n", self.summary())]))
    }

    pub fn markdown(&self, all: bool) -> String {
        let [old, new] = [self.old, self.new].map(|record| code_span(&record.title()));
        let heading = format!("### Performance of {new} against {old}\n\n{}.\n", self.summary());
        let notes = String::from_iter(self.notes.iter().map(|note| format!("- {}\n", code_span(note))));
        paragraphs([heading].into_iter().chain(self.tables(all).map(|table| table.markdown())).chain([notes]))
    }

    pub fn json(&self) -> String {
        let record = |record: &Record| json!({ "number": record.number, "label": record.label, "commit": record.commit, "machine": record.machine });
        let failures = self.failures().map(|(subject, message, is_new)| {
            json!({ "program": subject.program, "compiler": subject.compiler, "message": message, "new": is_new })
        });
        let comparison = json!({
            "version": JSON_VERSION,
            "old": record(self.old),
            "new": record(self.new),
            "threshold": self.rules.threshold,
            "confidence": 1.0 - RISK,
            "passes": self.passes(),
            "changes": self.changes,
            "means": self.means,
            "failures": Vec::from_iter(failures),
            "notes": self.notes,
        });
        format!("{comparison:#}\n")
    }
}

fn paragraphs(texts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(texts.filter(|text| !text.is_empty())).join("\n")
}
