//! `pilaster-perf bisect`: the commit that brought the largest regression between two others.
//!
//! It works in a temporary clone with a history of its own, so the user's files, branches and history stay as they are.
//! `git bisect run` calls this program again for each commit, which measures only the one figure.

use crate::compare::{Comparison, Difference, RISK, Rules, Verdict, percent};
use crate::corpus::Corpus;
use crate::history::History;
use crate::measure::{self, Options};
use crate::record::{Figure, Key, Machine, Record};
use crate::{git, process};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// What tells `git bisect run` that a commit cannot be judged.
const SKIP_STATUS: u8 = 125;

/// One wrong answer spoils the search, so a commit that is too close to call is measured again.
const MAX_MEASUREMENTS: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// A commit without the regression
    good: String,

    /// A later commit with it
    bad: String,

    #[command(flatten)]
    rules: Rules,

    #[command(flatten)]
    options: Options,
}

/// All that a step needs to know.
#[derive(Serialize, Deserialize)]
struct Plan {
    tree: PathBuf,
    history: PathBuf,
    /// Within the tree.
    corpus: PathBuf,
    /// For commits that do not have the file.
    corpus_text: String,
    options: Options,
    rules: Rules,
}

pub fn run(arguments: Arguments, corpus: &Path) -> Result<ExitCode> {
    let directory = Corpus::load(corpus)?.directory;
    let top =
        git::ask(&directory, &["rev-parse", "--show-toplevel"]).context("the corpus must be in a git repository")?;
    let resolve = |name: &str| git::resolve(&directory, name).with_context(|| format!("there is no commit `{name}`"));
    let (good, bad) = (resolve(&arguments.good)?, resolve(&arguments.bad)?);
    let is_in_order = good != bad && git::ask(&directory, &["merge-base", "--is-ancestor", &good, &bad]).is_ok();
    ensure!(is_in_order, "`{}` must be an ancestor of `{}`", arguments.good, arguments.bad);

    let scratch = measure::scratch_directory()?;
    let tree = scratch.path().join("tree");
    process::output(
        git::command(scratch.path()).args(["clone", "-q", "--shared", "--no-checkout", "--", &top]).arg(&tree),
    )?;
    let mut plan = Plan {
        corpus: tree.join(directory.strip_prefix(&top)?).join(corpus.file_name().context("the corpus has no name")?),
        corpus_text: crate::read_text(corpus)?,
        history: scratch.path().join("history.sqlite"),
        tree,
        options: arguments.options,
        rules: arguments.rules,
    };
    let history = History::create(&plan.history)?;
    let end = |commit: &str| {
        git::ask(&plan.tree, &["checkout", "-q", "--force", "--detach", commit])?;
        plan.record(&history).with_context(|| format!("cannot measure {commit:.9}"))
    };
    let (old, new) = (end(&good)?, end(&bad)?);
    let comparison = Comparison::new(&old, &new, plan.rules, false)?;
    let regressions = comparison.changes.iter().filter(|change| change.interval.verdict == Verdict::Regression);
    let Some(worst) = regressions.max_by(|a, b| a.interval.low.total_cmp(&b.interval.low)) else {
        crate::print(&format!(
            "{}No figure has regressed, so there is nothing to look for.\n",
            comparison.text(false)
        ))?;
        return Ok(ExitCode::FAILURE);
    };

    crate::say(format!("looking for the {} in {}", percent(worst.interval.ratio), worst.key));
    let Key { metric, subject } = worst.key.clone();
    plan.options.metrics = vec![metric];
    (plan.options.programs, plan.options.compilers) = (vec![subject.program], vec![subject.compiler]);
    let plan_file = scratch.path().join("plan.json");
    std::fs::write(&plan_file, serde_json::to_vec(&(&plan, &worst.key))?)?;
    git::ask(&plan.tree, &["bisect", "start", &bad, &good, "--"])?;
    let mut search = git::command(&plan.tree);
    search.args(["bisect", "run"]).arg(std::env::current_exe()?).arg("bisect-step").arg(&plan_file);
    // Between neighbours there is nothing to search.
    let has_choice = git::ask(&plan.tree, &["rev-list", "--count", &format!("{good}..{bad}")])? != "1";
    if has_choice && !search.stdout(std::io::stderr()).status().context("cannot start git")?.success() {
        bail!("git could not narrow it down to one commit");
    }
    // Some versions of git leave their last line open.
    crate::say("");
    plan.conclude(&history, &worst.key)
}

/// Judges the commit that is checked out.
pub fn step(plan_file: &Path) -> ExitCode {
    let judge = || {
        let (plan, key): (Plan, Key) = serde_json::from_slice(&crate::read(plan_file)?)?;
        plan.is_good(&key)
    };
    judge().map_or_else(
        |error| {
            crate::say(format!("skipping this commit: {error:#}"));
            ExitCode::from(SKIP_STATUS)
        },
        crate::passed,
    )
}

fn figure<'a>(record: &'a Record, key: &Key) -> Result<&'a Figure> {
    record.figures.get(key).with_context(|| format!("there is no {key}"))
}

impl Plan {
    fn record(&self, history: &History) -> Result<Record> {
        let text = if self.corpus.exists() { crate::read_text(&self.corpus)? } else { self.corpus_text.clone() };
        let corpus = Corpus::parse(&text, &self.corpus)?;
        let mut record = Record::begin(Machine::this(None)?, git::head(&self.tree)?);
        let outcome = measure::corpus(&corpus, &self.options, history, &mut record);
        // What a build changed in tracked files would stand in the way of the next checkout.
        git::ask(&self.tree, &["reset", "-q", "--hard"])?;
        outcome?;
        history.add(&mut record)?;
        Ok(record)
    }

    /// Whether the figure is nearer to the good commit's than to the bad one's. Those are the first two records.
    fn is_good(&self, key: &Key) -> Result<bool> {
        let history = History::open(&self.history)?;
        let ends = history.records()?.iter().take(2).map(|end| history.complete(end)).collect::<Result<Vec<_>>>()?;
        let [good, bad] = &ends[..] else { bail!("the ends were not measured") };
        let (good, bad) = (figure(good, key)?, figure(bad, key)?);
        let from_good = |figure: &Figure| Difference::between(key.metric, good, figure, &self.rules);
        let (middle, mut measurements) = ((from_good(bad).estimate.mean / 2.0).exp(), Vec::new());
        loop {
            measurements.push(from_good(figure(&self.record(&history)?, key)?));
            let interval = Difference::mean(&measurements).interval(RISK, &self.rules);
            if !(interval.low..interval.high).contains(&middle) || measurements.len() == MAX_MEASUREMENTS {
                crate::say(format!("{} from the good commit", percent(interval.ratio)));
                return Ok(interval.ratio < middle);
            }
        }
    }

    /// A slow creep, or noise, also leads the search somewhere. So the commit must itself be a regression.
    fn conclude(&self, history: &History, key: &Key) -> Result<ExitCode> {
        let hash = git::ask(&self.tree, &["rev-parse", "refs/bisect/bad"])?;
        let records = history.records()?;
        let record_of = |hash: &str| {
            let is_at = |record: &&Record| record.commit.as_ref().is_some_and(|commit| commit.hash == hash);
            let mut record = match records.iter().rfind(is_at) {
                Some(record) => history.complete(record)?,
                None => {
                    git::ask(&self.tree, &["checkout", "-q", "--detach", hash]).and_then(|_| self.record(history))?
                }
            };
            record.figures.retain(|found, _| found == key);
            anyhow::Ok(Record { number: 0, failures: Default::default(), ..record })
        };
        let (parent, culprit) =
            (record_of(&git::ask(&self.tree, &["rev-parse", &format!("{hash}^")])?)?, record_of(&hash)?);
        let comparison = Comparison::new(&parent, &culprit, self.rules, false)?;
        let summary = crate::table::visible(culprit.commit.as_ref().map_or("", |commit| &commit.summary));
        let verdict = match comparison.passes() {
            false => "first bad commit:",
            true => "no single commit is a regression; the figure passes the halfway mark at",
        };
        crate::print(&format!("{}\n{verdict} {hash} {summary}\n", comparison.text(true)))?;
        Ok(crate::passed(!comparison.passes()))
    }
}
