//! Statistics as text.

use super::changes::{Changes, FunctionChange};
use super::{COUNTS, counts};
use pilaster::internal::Statistics;
use std::time::Duration;

pub fn statistics(statistics: &Statistics, top: usize) -> String {
    let time: Duration = statistics.passes.iter().map(|pass| pass.time).sum();
    let mut text = line(["before", "after", "change", "ms", "share"], "pass");
    for pass in &statistics.passes {
        let [before, after] = [pass.before, pass.after].map(|count| count.to_string());
        let share = format!("{:.1}%", 100.0 * pass.time.div_duration_f64(time.max(Duration::from_nanos(1))));
        let change = signed(pass.after as i64 - pass.before as i64);
        text += &line([before, after, change, milliseconds(pass.time), share], &pass.name);
    }
    text += &function_headings();
    let row = |counts: [u64; COUNTS.len()], time, name: &str| {
        line(counts.iter().map(u64::to_string).chain([milliseconds(time)]), name)
    };
    for function in statistics.functions.iter().take(top) {
        text += &row(counts(function), function.time, &function.name);
    }
    let totals = COUNTS.map(|(_, count)| statistics.functions.iter().map(count).sum());
    text + &rest(statistics.functions.len(), top) + &row(totals, time, "total")
}

pub fn changes(changes: &Changes, top: usize) -> String {
    let time = |[old, new]: [Duration; 2]| format!("{:+.3}", (new.as_secs_f64() - old.as_secs_f64()) * 1e3);
    let mut text = line(["added, old", "added, new", "change", "ms"], "pass");
    for pass in &changes.passes {
        let [old, new] = pass.added;
        text += &line([signed(old), signed(new), signed(new - old), time(pass.time)], &pass.name);
    }
    text += &function_headings();
    let row = |function: &FunctionChange| {
        let counts = function.counts.iter().map(|&[old, new]| signed(new as i64 - old as i64));
        line(counts.chain([time(function.time)]), &function.name)
    };
    text.extend(changes.functions.iter().take(top).map(row));
    text + &rest(changes.functions.len(), top) + &row(&changes.total)
}

fn function_headings() -> String {
    format!("\n{}", line(COUNTS.iter().map(|(key, _)| key.replace('_', " ")).chain(["ms".into()]), "function"))
}

fn rest(functions: usize, top: usize) -> String {
    if functions > top { line([""; COUNTS.len() + 1], &format!("and {} more", functions - top)) } else { String::new() }
}

/// The name comes last, as it may have any length and any characters.
fn line(cells: impl IntoIterator<Item = impl AsRef<str>>, name: &str) -> String {
    let cells = String::from_iter(cells.into_iter().map(|cell| format!("{:>11} ", cell.as_ref())));
    format!("{cells} {}\n", name.escape_debug())
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64() * 1e3)
}

fn signed(change: i64) -> String {
    if change == 0 { "0".into() } else { format!("{change:+}") }
}
