//! Statistics as JSON, which users keep and compare with later releases.

use super::COUNTS;
use super::changes::{Changes, FunctionChange};
use pilaster::internal::{FunctionStatistics, PassStatistics, StackUse, Statistics};
use serde_json::{Value, json};
use std::time::Duration;

const VERSION: u64 = 1;

/// Beyond any true count, and small enough that no sum over a file overflows.
const MAX_COUNT: u64 = 1 << 36;

pub fn write(statistics: &Statistics, brief: bool) -> Value {
    let functions = statistics.functions.iter().map(|function| {
        let mut object = json!({ "name": function.name, "seconds": function.time.as_secs_f64() });
        COUNTS.iter().for_each(|(key, count)| object[key] = count(function).into());
        if !brief {
            object["passes"] = write_passes(&function.passes);
        }
        object
    });
    let mut object = json!({ "version": VERSION, "passes": write_passes(&statistics.passes) });
    object["functions"] = functions.collect();
    object
}

fn write_passes(passes: &[PassStatistics]) -> Value {
    let write = |PassStatistics { name, before, after, time }: &PassStatistics| {
        let seconds = time.as_secs_f64();
        json!({ "name": name, "before": before, "after": after, "seconds": seconds })
    };
    passes.iter().map(write).collect()
}

pub fn write_changes(changes: &Changes) -> Value {
    let seconds = |time: [Duration; 2]| time.map(|time| time.as_secs_f64());
    let function = |change: &FunctionChange| {
        let mut object = json!({ "name": change.name, "seconds": seconds(change.time) });
        COUNTS.iter().zip(change.counts).for_each(|((key, _), pair)| object[key] = pair.into());
        object
    };
    let passes = changes.passes.iter();
    let passes = passes.map(|pass| json!({ "name": pass.name, "added": pass.added, "seconds": seconds(pass.time) }));
    json!({
        "version": VERSION,
        "total": function(&changes.total),
        "passes": Value::from_iter(passes),
        "functions": Value::from_iter(changes.functions.iter().map(function)),
    })
}

pub fn read(bytes: &[u8]) -> Result<Statistics, String> {
    let file: Value = serde_json::from_slice(bytes).map_err(|error| format!("invalid JSON: {error}"))?;
    let version = count(&file, "version")?;
    if version != VERSION {
        return Err(format!("these statistics have version {version}, and this Pilaster reads version {VERSION}"));
    }
    Ok(Statistics { passes: list(&file, "passes", read_pass)?, functions: list(&file, "functions", read_function)? })
}

fn read_pass(pass: &Value) -> Result<PassStatistics, String> {
    let (before, after) = (count(pass, "before")?, count(pass, "after")?);
    Ok(PassStatistics { name: name(pass)?, before, after, time: time(pass)? })
}

fn read_function(function: &Value) -> Result<FunctionStatistics, String> {
    let count = |key| count(function, key);
    Ok(FunctionStatistics {
        name: name(function)?,
        before: count("before")?,
        after: count("after")?,
        code_bytes: count("code_bytes")?,
        stack: StackUse { frame_bytes: count("frame_bytes")?, spills: count("spills")?, reloads: count("reloads")? },
        time: time(function)?,
        passes: if function["passes"].is_null() { Vec::new() } else { list(function, "passes", read_pass)? },
    })
}

fn field<'a, T>(object: &'a Value, key: &str, convert: impl FnOnce(&'a Value) -> Option<T>) -> Result<T, String> {
    convert(&object[key]).ok_or_else(|| format!("not what `pilaster stats --json` prints: `{key}` is missing or wrong"))
}

fn list<T>(object: &Value, key: &str, read: fn(&Value) -> Result<T, String>) -> Result<Vec<T>, String> {
    field(object, key, Value::as_array)?.iter().map(read).collect()
}

fn count(object: &Value, key: &str) -> Result<u64, String> {
    field(object, key, |value| value.as_u64().filter(|&count| count <= MAX_COUNT))
}

fn name(object: &Value) -> Result<String, String> {
    field(object, "name", Value::as_str).map(String::from)
}

fn time(object: &Value) -> Result<Duration, String> {
    let seconds = |value: &Value| value.as_f64().filter(|seconds| (0.0..=MAX_COUNT as f64).contains(seconds));
    field(object, "seconds", seconds).map(Duration::from_secs_f64)
}
