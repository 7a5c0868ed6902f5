//! Imports what the benchmark library criterion measured last.

use crate::record::{Figure, Key, Method, Metric, Record, Subject};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::path::Path;

#[derive(Deserialize)]
struct Benchmark {
    full_id: String,
}

#[derive(Deserialize)]
struct Batches {
    #[serde(rename = "iters")]
    iterations: Vec<f64>,
    #[serde(rename = "times")]
    nanoseconds: Vec<f64>,
}

pub fn import(directory: &Path, record: &mut Record) -> Result<()> {
    let pattern = format!("{}/**/new/benchmark.json", glob::Pattern::escape(&directory.to_string_lossy()));
    let paths = glob::glob(&pattern)?.collect::<Result<Vec<_>, _>>()?;
    ensure!(!paths.is_empty(), "{} holds no results of criterion", directory.display());
    for path in paths {
        let (benchmark, batches): (Benchmark, Batches) = (read(&path)?, read(&path.with_file_name("sample.json"))?);
        let batches = batches.nanoseconds.iter().zip(&batches.iterations);
        let samples = Vec::from_iter(batches.map(|(nanoseconds, iterations)| nanoseconds / iterations * 1e-9));
        let is_sound = !samples.is_empty() && samples.iter().all(|seconds| seconds.is_finite() && *seconds > 0.0);
        ensure!(is_sound, "the benchmark `{}` has no usable samples", benchmark.full_id);
        let subject = Subject { program: benchmark.full_id, compiler: "criterion".into() };
        record.figures.insert(Key { metric: Metric::BenchmarkTime, subject }, Figure::new(Method::Direct, samples));
    }
    Ok(())
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&crate::read(path)?).with_context(|| format!("cannot read {}", path.display()))
}
