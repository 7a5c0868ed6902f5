//! How two compilations differ.

use super::{COUNTS, counts};
use pilaster::internal::Statistics;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

/// Each pair holds the old value and the new.
pub struct Changes {
    /// Ordered by the change in what they add or remove, and then in their time.
    pub passes: Vec<PassChange>,
    /// Those in which a count changed, ordered by the change in code bytes, and then in the other counts.
    pub functions: Vec<FunctionChange>,
    pub total: FunctionChange,
}

#[derive(Default)]
pub struct PassChange {
    pub name: String,
    /// The instructions that it added, less those that it removed.
    pub added: [i64; 2],
    pub time: [Duration; 2],
}

#[derive(Default)]
pub struct FunctionChange {
    pub name: String,
    pub counts: [[u64; 2]; COUNTS.len()],
    pub time: [Duration; 2],
}

impl Changes {
    pub fn between(old: &Statistics, new: &Statistics) -> Self {
        let mut passes = BTreeMap::<&str, PassChange>::new();
        let mut functions = BTreeMap::<&str, FunctionChange>::new();
        let mut total = FunctionChange { name: "total".into(), ..FunctionChange::default() };
        for (side, statistics) in [old, new].into_iter().enumerate() {
            for pass in &statistics.passes {
                let change = passes.entry(&pass.name).or_default();
                change.name.clone_from(&pass.name);
                change.added[side] += pass.after as i64 - pass.before as i64;
                change.time[side] += pass.time;
                total.time[side] += pass.time;
            }
            for function in &statistics.functions {
                let change = functions.entry(&function.name).or_default();
                change.name.clone_from(&function.name);
                change.time[side] += function.time;
                for (index, count) in counts(function).into_iter().enumerate() {
                    change.counts[index][side] += count;
                    total.counts[index][side] += count;
                }
            }
        }
        let mut passes = Vec::from_iter(passes.into_values());
        passes
            .sort_by_key(|pass| Reverse((pass.added[0].abs_diff(pass.added[1]), pass.time[0].abs_diff(pass.time[1]))));
        let mut functions = Vec::from_iter(functions.into_values());
        functions.retain(|function| function.counts.iter().any(|[old, new]| old != new));
        functions.sort_by_key(|function| Reverse(function.counts.map(|[old, new]| old.abs_diff(new))));
        Self { passes, functions, total }
    }
}
