//! Many modules in one process, each to an output of its own.
//!
//! Every thread takes the largest module that is left, so no more modules are in memory than there are threads. A
//! thread that finds none left helps with the functions of those still in work.

pub mod sources;

use super::compile::{MessageFormat, check_distinct, print_record};
use super::compiler::{Compiled, Compiler};
use super::diagnostic::{Diagnostic, print_to_stderr};
use super::output;
use indicatif::{ProgressBar, ProgressStyle};
use pilaster::internal::Timings;
use pilaster_ir::parallel;
use sources::{Found, Source};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

struct Batch<'a> {
    compiler: &'a Compiler,
    directory: &'a Path,
    format: MessageFormat,
    sources: Vec<Source>,
    /// Positions in `sources`, largest module first.
    order: Vec<u32>,
    next: AtomicUsize,
    progress: ProgressBar,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    failures: Vec<(u32, Diagnostic)>,
    timings: Timings,
}

pub fn run(
    compiler: &Compiler,
    inputs: &[PathBuf],
    directory: &Path,
    format: MessageFormat,
) -> Result<ExitCode, Diagnostic> {
    std::fs::create_dir_all(directory).map_err(Diagnostic::cannot("create", directory))?;
    let Found { mut sources, failures: unreadable } = sources::find(inputs, Some(directory));
    keep_outputs_apart(&mut sources);
    let mut order = Vec::from_iter(0..sources.len() as u32);
    order.sort_by_key(|&index| Reverse(sources[index as usize].size));

    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} modules").expect("the template is valid");
    let progress = match format {
        MessageFormat::Human => ProgressBar::new(sources.len() as u64).with_style(style),
        MessageFormat::Json => ProgressBar::hidden(),
    };
    let batch =
        Batch { compiler, directory, format, sources, order, next: 0.into(), progress, tally: Mutex::default() };
    parallel::map(vec![(); parallel::threads()], || (), |(), ()| batch.work());
    batch.progress.finish_and_clear();

    let Tally { mut failures, timings } = batch.tally.into_inner().unwrap_or_else(PoisonError::into_inner);
    if compiler.options.time_passes {
        print_to_stderr(timings);
    }
    if format == MessageFormat::Json {
        unreadable.iter().for_each(|(path, failure)| print_record(path, None, Err(failure)));
    }
    failures.sort_by_key(|&(index, _)| index);
    let (failed, total) = (unreadable.len() + failures.len(), unreadable.len() + batch.sources.len());
    unreadable
        .iter()
        .map(|failure| &failure.1)
        .chain(failures.iter().map(|failure| &failure.1))
        .for_each(Diagnostic::report);
    if failed > 0 { Err(Diagnostic::new(format!("{failed} of {total} inputs failed"))) } else { Ok(ExitCode::SUCCESS) }
}

/// The first source with a name keeps it. Later ones get `-2`, `-3` and so on, skipping names that are taken.
fn keep_outputs_apart(sources: &mut [Source]) {
    let mut taken = HashSet::with_capacity(sources.len());
    let repeats = Vec::from_iter((0..sources.len()).filter(|&index| !taken.insert(&*sources[index].stem)));
    let mut last_numbers = HashMap::new();
    let rename = |&index: &usize| {
        let stem = &*sources[index].stem;
        let number = last_numbers.entry(stem).or_insert(1);
        loop {
            *number += 1;
            let mut name = stem.as_os_str().to_owned();
            name.push(format!("-{number}"));
            if !taken.contains(Path::new(&name)) {
                return PathBuf::from(name).into_boxed_path();
            }
        }
    };
    let names = Vec::from_iter(repeats.iter().map(rename));
    repeats.into_iter().zip(names).for_each(|(index, name)| sources[index].stem = name);
}

impl Batch<'_> {
    fn work(&self) {
        while let Some(&index) = self.order.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            let source = &self.sources[index as usize];
            let path = self.directory.join(&source.stem).with_added_extension(self.compiler.options.emit.extension());
            let result = catch_unwind(AssertUnwindSafe(|| self.compile(source, &path))).unwrap_or_else(|_| {
                Err(Diagnostic::new("the compiler failed internally").in_file(&source.path.display().to_string()))
            });
            if self.format == MessageFormat::Json {
                print_record(&source.path, source.member(), result.as_ref().map(|compiled| (&*path, compiled)));
            }
            self.progress.inc(1);
            let mut tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
            match result {
                Ok(compiled) => compiled.timings.iter().for_each(|(stage, time)| tally.timings.add(stage, time)),
                Err(failure) => tally.failures.push((index, failure)),
            }
        }
    }

    fn compile(&self, source: &Source, path: &Path) -> Result<Compiled, Diagnostic> {
        check_distinct(&source.path, path)?;
        let mut compiled = self.compiler.compile(&[source.load()?])?;
        if let Some(parent) = path.parent().filter(|_| source.stem.components().count() > 1) {
            std::fs::create_dir_all(parent).map_err(Diagnostic::cannot("create", parent))?;
        }
        compiled.timings.measure("write output", || output::write(path, &compiled.bytes))?;
        Ok(compiled)
    }
}
