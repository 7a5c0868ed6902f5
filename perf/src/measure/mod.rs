//! Builds, checks and measures each program of a corpus with each compiler.
//!
//! Every run of a program has its output checked, timed and counted ones too. One fault, and the program has a failure
//! in the record and no figure at all for that compiler.

mod count;
pub mod criterion;
mod front_end;
mod job;
mod passes;
mod symbols;
mod timing;

pub use count::Counter;
pub use job::{Job, digest, scratch_directory};

use crate::corpus::{Compiler, Corpus, Form, Program};
use crate::history::History;
use crate::process;
use crate::record::{Figure, Key, Method, Metric, Record, Subject};
use crate::template::Template;
use anyhow::{Context, Result, anyhow, ensure};
use front_end::FrontEnd;
use job::{Bench, Staged};
use passes::Statistics;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use timing::{Peer, Timer};

const OBJECT: &str = "output.o";

pub const DEFAULT_TIMEOUT_SECONDS: u32 = 600;

#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
#[command(about = None, next_help_heading = "Measuring")]
pub struct Options {
    /// Only these programs
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub programs: Vec<String>,

    /// Only these compilers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub compilers: Vec<String>,

    /// Only these metrics
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_enum)]
    pub metrics: Vec<Metric>,

    /// What counts instructions
    #[arg(long, value_name = "HOW", value_enum, default_value_t)]
    pub count: Counter,

    /// How long to go on sampling a time that is not yet known to 0.6%
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub seconds: u32,

    /// The seconds after which a command counts as hung
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TIMEOUT_SECONDS)]
    pub timeout: u32,

    /// What {pilaster} stands for, in place of what the corpus says
    #[arg(long, value_name = "PATH", value_parser = |path: &str| std::path::absolute(path))]
    pub pilaster: Option<PathBuf>,

    /// Do not run the corpus's `build` command
    #[arg(long)]
    pub no_build: bool,
}

struct Session<'a> {
    corpus: &'a Corpus,
    options: &'a Options,
    counter: Counter,
    timer: Timer<'a>,
}

/// One program with one compiler.
struct Trial<'a> {
    session: &'a Session<'a>,
    program: &'a Program,
    compiler: &'a Compiler,
    figures: BTreeMap<Key, Figure>,
}

/// Adds the figures and failures to `record`. The history gains only references.
pub fn corpus(corpus: &Corpus, options: &Options, history: &History, record: &mut Record) -> Result<()> {
    let programs = choose("program", &corpus.programs, |program| &program.name, &options.programs)?;
    let compilers = choose("compiler", &corpus.compilers, |compiler| &compiler.name, &options.compilers)?;
    if let Some(build) = corpus.build.as_ref().filter(|_| !options.no_build) {
        crate::say("building");
        process::output(&mut process::command(&build.expand(&[]), &corpus.directory)?).context("`build`")?;
    }
    let bench = Bench { corpus_directory: &corpus.directory, timeout: Duration::from_secs(options.timeout.into()) };
    let (machine, budget) = (record.machine.clone(), Duration::from_secs(options.seconds.into()));
    let timer = Timer { bench: &bench, history, machine: &machine, budget };
    let session = Session { corpus, options, counter: options.count.resolve()?, timer };
    let trials = |program| {
        let compilers = compilers.iter().filter(move |compiler| compiler.builds(program));
        compilers.map(|&compiler| (&session, compiler)).map(move |(session, compiler)| Trial {
            session,
            program,
            compiler,
            figures: BTreeMap::new(),
        })
    };
    // A tool that is missing is no failure of the program.
    programs.iter().copied().flat_map(trials).try_for_each(|trial| trial.check_tools())?;
    for &program in &programs {
        let (mut front_end, mut peers) = (FrontEnd::new(corpus, program), BTreeMap::new());
        for mut trial in trials(program) {
            crate::say(format!("measuring {}", trial.subject()));
            let front_end = front_end.as_mut().map_err(|error| anyhow!("{error:#}"));
            let outcome = front_end.and_then(|front_end| trial.measure(front_end, &mut peers));
            process::check_interruption()?;
            match outcome {
                Ok(()) => record.figures.append(&mut trial.figures),
                Err(error) => {
                    crate::say(format!("failed: {error:#}"));
                    record.failures.insert(trial.subject(), format!("{error:#}"));
                }
            }
        }
    }
    ensure!(!record.figures.is_empty() || !record.failures.is_empty(), "these options leave nothing to measure");
    Ok(())
}

/// What the corpus's first program prints when its last compiler builds it.
pub fn observe(corpus: &Corpus) -> Result<Vec<u8>> {
    let (program, compiler) = corpus.programs.first().zip(corpus.compilers.last()).context("the corpus is empty")?;
    let timeout = Duration::from_secs(DEFAULT_TIMEOUT_SECONDS.into());
    let (bench, mut front_end) =
        (Bench { corpus_directory: &corpus.directory, timeout }, FrontEnd::new(corpus, program)?);
    let job = compile_job(&compiler.command, compiler.input, &mut front_end, None, &corpus.directory)?;
    let compiled = bench.stage(&job)?;
    compiled.run()?;
    let job = run_job(program, &front_end.link(&compiled.path(OBJECT))?)?;
    let staged = bench.stage(&job)?;
    staged.run()?;
    staged.output()
}

fn choose<'a, T>(kind: &str, all: &'a [T], name: fn(&T) -> &String, wanted: &[String]) -> Result<Vec<&'a T>> {
    for wanted in wanted {
        ensure!(all.iter().any(|one| name(one) == wanted), "the corpus has no {kind} named `{wanted}`");
    }
    Ok(all.iter().filter(|one| wanted.is_empty() || wanted.contains(name(one))).collect())
}

fn compile_job(
    command: &Template,
    form: Form,
    front_end: &mut FrontEnd<'_>,
    pilaster: Option<&Path>,
    directory: &Path,
) -> Result<Job> {
    let mut job = Job { runs_in_corpus: form == Form::Source, ..Job::default() };
    let input = if job.runs_in_corpus {
        front_end.sources.clone()
    } else {
        let module = front_end.module(form)?;
        let is_text = front_end::has_extension(&module.to_string_lossy(), &["ll"]);
        vec![job.keep(if is_text { "input.ll" } else { "input.bc" }, &module)?]
    };
    let pilaster = Vec::from_iter(pilaster.map(|path| job.keep("pilaster", path)).transpose()?);
    let output = [format!("{{job}}/{OBJECT}")];
    let words =
        command.expand(&[("in", &input), ("out", &output), ("pilaster", &pilaster), ("flags", &front_end.flags)]);
    for (index, word) in words.into_iter().enumerate() {
        let (path, is_bare) = (directory.join(&word), !word.contains('/'));
        let is_relative = if is_bare { index > 0 } else { !word.starts_with('/') };
        let name = path.file_name().filter(|_| is_relative && !job.runs_in_corpus && path.is_file());
        let copy = name.map(|name| job.keep(&name.to_string_lossy(), &path)).transpose()?;
        // A bare word finds the copy as it is, and may not be meant as a file at all.
        job.words.push(copy.filter(|_| !is_bare).unwrap_or(word));
    }
    Ok(job)
}

fn run_job(program: &Program, executable: &Path) -> Result<Job> {
    let mut job = Job { runs_in_corpus: true, ..Job::default() };
    let path = [job.keep("program", executable)?];
    job.words = program.run.as_ref().map_or(path.to_vec(), |run| run.expand(&[("program", &path)]));
    Ok(job)
}

impl Trial<'_> {
    fn subject(&self) -> Subject {
        Subject { program: self.program.name.clone(), compiler: self.compiler.name.clone() }
    }

    fn wants(&self, metric: Metric) -> bool {
        let Session { options, counter, .. } = self.session;
        let is_counted = metric.is_repeatable() && metric != Metric::CodeSize;
        let is_skipped = self.program.skip.contains(&metric) || self.compiler.skip.contains(&metric);
        let is_chosen = options.metrics.is_empty() || options.metrics.contains(&metric);
        is_chosen && !is_skipped && !(is_counted && *counter == Counter::Off)
    }

    fn wants_allocations(&self) -> bool {
        self.wants(Metric::Allocations) || self.wants(Metric::AllocatedBytes)
    }

    fn add(&mut self, metric: Metric, figure: Figure) {
        if self.wants(metric) {
            self.figures.insert(Key { metric, subject: self.subject() }, figure);
        }
    }

    fn pilaster(&self, command: &Template) -> Result<Option<PathBuf>> {
        let Session { corpus, options, .. } = self.session;
        let given = options.pilaster.as_ref().map(|path| path.to_string_lossy());
        let name = given.as_deref().or(corpus.pilaster.as_deref()).unwrap_or("pilaster");
        let find = || process::find_program(name, &corpus.directory);
        let found = command.mentions("pilaster").then(find);
        found.map(|path| path.with_context(|| format!("cannot find {name}; --pilaster names it"))).transpose()
    }

    fn check_tools(&self) -> Result<()> {
        self.compiler
            .stats
            .iter()
            .chain([&self.compiler.command])
            .try_for_each(|command| self.pilaster(command).map(drop))?;
        let counts =
            self.wants(Metric::CompileInstructions) || (self.wants(Metric::RunInstructions) && self.program.is_run());
        if (counts && self.session.counter == Counter::Valgrind) || self.wants_allocations() {
            let valgrind = process::find_program("valgrind", Path::new("."));
            valgrind.context("counting needs valgrind; install it, or give --count off")?;
        }
        Ok(())
    }

    fn compile_job(&self, command: &Template, front_end: &mut FrontEnd<'_>) -> Result<Job> {
        let directory = &self.session.corpus.directory;
        compile_job(command, self.compiler.input, front_end, self.pilaster(command)?.as_deref(), directory)
    }

    /// The program must be right before anything is timed, or a wrong one might become the reference.
    fn measure(&mut self, front_end: &mut FrontEnd<'_>, peers: &mut BTreeMap<Metric, Peer>) -> Result<()> {
        let bench = self.session.timer.bench;
        let compile = self.compile_job(&self.compiler.command, front_end)?;
        let compiled = bench.stage(&compile)?;
        self.add(Metric::CompileMemory, Figure::new(Method::Direct, vec![compiled.run_for_peak()?]));
        let object = std::fs::read(compiled.path(OBJECT)).context("the compiler wrote nothing to {out}")?;
        self.add(Metric::CodeSize, symbols::code_size(&object)?);

        if self.program.is_run() {
            let file = self.program.expected_file.as_ref().map(|file| crate::read(&bench.corpus_directory.join(file)));
            let expected = file.transpose()?.or(self.program.expected.clone().map(String::into_bytes));
            let run = Job { expected, ..run_job(self.program, &front_end.link(&compiled.path(OBJECT))?)? };
            let staged = bench.stage(&run)?;
            self.add(Metric::RunMemory, Figure::new(Method::Direct, vec![staged.run_for_peak()?]));
            self.count(Metric::RunInstructions, &staged)?;
            self.time(Metric::RunTime, &run, peers)?;
        }

        self.count(Metric::CompileInstructions, &compiled)?;
        if self.wants_allocations() {
            let [blocks, bytes] = count::allocations(&compiled)?;
            self.add(Metric::Allocations, blocks);
            self.add(Metric::AllocatedBytes, bytes);
        }
        self.time(Metric::CompileTime, &compile, peers)?;
        self.break_down(front_end)
    }

    fn count(&mut self, metric: Metric, job: &Staged<'_>) -> Result<()> {
        if self.wants(metric) {
            self.add(metric, self.session.counter.instructions(job)?);
        }
        Ok(())
    }

    fn time(&mut self, metric: Metric, job: &Job, peers: &mut BTreeMap<Metric, Peer>) -> Result<()> {
        if !self.wants(metric) {
            return Ok(());
        }
        let (timer, peer) = (&self.session.timer, peers.get(&metric));
        // Sources include files that we do not know of, so their compilation cannot be kept.
        let figure = match (metric, self.compiler.input) {
            (Metric::CompileTime, Form::Source) => timer.direct(job, peer)?,
            _ => timer.paced(&Key { metric, subject: self.subject() }, job, peer)?,
        };
        peers.entry(metric).or_insert_with(|| Peer { job: job.clone(), seconds: figure.value() });
        self.add(metric, figure);
        Ok(())
    }

    fn break_down(&mut self, front_end: &mut FrontEnd<'_>) -> Result<()> {
        let is_wanted = self.wants(Metric::CodeSize) || self.wants(Metric::CompileTime);
        let Some(stats) = self.compiler.stats.as_ref().filter(|_| is_wanted) else { return Ok(()) };
        let (job, subject, timer) = (self.compile_job(stats, front_end)?, self.subject(), &self.session.timer);
        let staged = timer.bench.stage(&job)?;
        let statistics = Statistics::gather(&staged)?;
        if let Some(size) = self.figures.get_mut(&Key { metric: Metric::CodeSize, subject: subject.clone() }) {
            size.parts.extend(statistics.growth());
        }
        if let Some(time) = self.figures.get_mut(&Key { metric: Metric::CompileTime, subject }) {
            time.parts = statistics.shares(&staged, timer.budget / 2)?;
        }
        Ok(())
    }
}
