//! A measured command, with copies of the files that make it what it is, so that it can be run again years later.

use crate::process::{self, Running};
use crate::template;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;
use tempfile::TempDir;

/// All that a job inherits. Anything else could change it and its reference alike, and so go unnoticed.
const INHERITED_VARIABLES: [&str; 3] = ["PATH", "HOME", "TMPDIR"];

/// How much of a wrong line is quoted.
const MAX_CHARACTERS_QUOTED: usize = 100;

#[derive(Clone, Default)]
pub struct Job {
    /// `{job}` in them is the directory of the files.
    pub words: Vec<String>,
    pub files: BTreeMap<String, Rc<[u8]>>,
    /// Otherwise it runs among its files, so that needing one of which it has no copy is an error.
    pub runs_in_corpus: bool,
    /// Its standard output, if that is checked.
    pub expected: Option<Vec<u8>>,
}

/// Where and for how long jobs run.
pub struct Bench<'a> {
    pub corpus_directory: &'a Path,
    pub timeout: Duration,
}

/// A job whose files have been written.
pub struct Staged<'a> {
    job: &'a Job,
    bench: &'a Bench<'a>,
    directory: TempDir,
}

pub fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
}

pub fn scratch_directory() -> Result<TempDir> {
    let parent = std::path::absolute(std::env::temp_dir())?;
    tempfile::Builder::new().prefix("pilaster-perf-").tempdir_in(parent).context("cannot make a temporary directory")
}

impl Job {
    /// Takes a copy of a file, and returns the word that names the copy.
    pub fn keep(&mut self, name: &str, path: &Path) -> Result<String> {
        let bytes: Rc<[u8]> = crate::read(path)?.into();
        let earlier = self.files.insert(name.into(), bytes.clone());
        ensure!(earlier.is_none_or(|earlier| earlier == bytes), "the command has two different files named {name}");
        Ok(format!("{{job}}/{name}"))
    }

    /// A digest of the files that the words name on the machine: by an absolute path, or as a program on `PATH`.
    pub fn installed(&self) -> Result<String> {
        let named = self.words.iter().filter(|word| word.starts_with('/') || !word.contains('/'));
        let files = named.filter_map(|word| process::find_program(word, Path::new("/")));
        let digests: Result<String> = files.map(|path| Ok(digest(&crate::read(&path)?))).collect();
        Ok(digest(digests?.as_bytes()))
    }
}

impl Bench<'_> {
    pub fn stage<'a>(&'a self, job: &'a Job) -> Result<Staged<'a>> {
        let directory = scratch_directory()?;
        for (name, bytes) in &job.files {
            let path = directory.path().join(Path::new(name).file_name().context("a job's file has no name")?);
            let file = File::options().write(true).create_new(true).mode(0o700).open(&path);
            file.and_then(|mut file| file.write_all(bytes))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Staged { job, bench: self, directory })
    }
}

impl Staged<'_> {
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Starts the job as the last arguments of `wrapper`, which may be empty and may make it `slowdown` times slower.
    pub fn start(&self, wrapper: &[String], slowdown: u32) -> Result<Running> {
        let own = self.directory.path();
        // The same words in every run keep instruction counts the same.
        let (directory, files) =
            if self.job.runs_in_corpus { (self.bench.corpus_directory, own) } else { (own, Path::new(".")) };
        let files = [files.display().to_string()];
        let words = wrapper.iter().chain(&self.job.words).map(|word| template::fill(word, &[("job", &files)]));
        let mut command = process::command(&Vec::from_iter(words), directory)?;
        command.env_clear().envs(INHERITED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.stdout(File::create(self.path("stdout"))?).stderr(File::create(self.path("stderr"))?);
        Running::start(&mut command, self.bench.timeout.saturating_mul(slowdown))
    }

    /// The processor seconds of a run that has ended, if it went right.
    pub fn finish(&self, running: &mut Running) -> Result<f64> {
        let (status, seconds) = running.reap();
        let name = self.job.words.first().map_or("", |word| word.trim_start_matches("{job}/"));
        process::check_status(name, status, &fs::read(self.path("stderr"))?)?;
        if let Some(expected) = &self.job.expected {
            check_output(&self.output()?, expected)?;
        }
        Ok(seconds)
    }

    pub fn run_under(&self, wrapper: &[String], slowdown: u32) -> Result<f64> {
        let mut running = [self.start(wrapper, slowdown)?];
        Running::first_to_end(&running)?;
        self.finish(&mut running[0])
    }

    pub fn run(&self) -> Result<f64> {
        self.run_under(&[], 1)
    }

    /// Runs it, and returns its peak resident bytes.
    pub fn run_for_peak(&self) -> Result<f64> {
        let ourselves = std::env::current_exe()?.display().to_string();
        self.run_under(&[&ourselves, "peak", "{job}/peak", "--"].map(String::from), 1)?;
        Ok(crate::read_text(&self.path("peak"))?.parse()?)
    }

    /// What the last run printed.
    pub fn output(&self) -> Result<Vec<u8>> {
        crate::read(&self.path("stdout"))
    }
}

/// The expectation may have been saved with a byte-order mark or with CRLF. The output is taken as it is.
fn check_output(output: &[u8], expected: &[u8]) -> Result<()> {
    if output == expected {
        return Ok(());
    }
    let expected = String::from_utf8_lossy(expected).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if output == expected.as_bytes() {
        return Ok(());
    }
    let output = String::from_utf8_lossy(output);
    let [found, wanted] = [&*output, &*expected].map(|text| text.split_inclusive('\n'));
    let same = found.clone().zip(wanted.clone()).take_while(|(found, wanted)| found == wanted).count();
    let quote = |line: &str| format!("{:?}", format!("{line:.MAX_CHARACTERS_QUOTED$}"));
    let [found, wanted] = [found, wanted].map(|mut lines| lines.nth(same).map_or("missing".into(), quote));
    bail!("wrong output: line {} is {found} and should be {wanted}", same + 1)
}
