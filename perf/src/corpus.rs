//! The file that says what to measure. Paths in it start from its own directory.

use crate::record::Metric;
use crate::template::Template;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A new key or value needs a new version, so that an older release can say why it cannot read the file.
pub const VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Corpus {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(skip)]
    pub directory: PathBuf,
    /// Runs before anything is measured.
    pub build: Option<Template>,
    pub pilaster: Option<String>,
    pub clang: Option<String>,
    #[serde(rename = "compiler")]
    pub compilers: Vec<Compiler>,
    #[serde(rename = "program")]
    pub programs: Vec<Program>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compiler {
    pub name: String,
    pub command: Template,
    /// Prints what `pilaster stats --json` does.
    pub stats: Option<Template>,
    #[serde(default)]
    pub input: Form,
    /// The programs that it builds, if not all.
    pub only: Option<Vec<String>>,
    #[serde(default)]
    pub skip: Vec<Metric>,
}

/// What the front end makes of sources.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// IR as for -O0.
    Unoptimized,
    /// IR as for -O2, before any of LLVM's passes.
    #[default]
    Raw,
    /// IR after LLVM's -O2.
    Optimized,
    /// The sources as they are.
    Source,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Program {
    pub name: String,
    /// `NAME@VERSION` of a crate that holds sources.
    #[serde(rename = "crate")]
    pub package: Option<String>,
    pub sources: Vec<String>,
    #[serde(default)]
    pub flags: Vec<String>,
    pub link: Option<Template>,
    pub run: Option<Template>,
    pub expected: Option<String>,
    pub expected_file: Option<PathBuf>,
    #[serde(default)]
    pub skip: Vec<Metric>,
}

impl Corpus {
    pub fn load(path: &Path) -> Result<Self> {
        ensure!(path.exists(), "there is no corpus {}; `pilaster-perf init` writes one", path.display());
        Self::parse(&crate::read_text(path)?, path)
    }

    /// As if `text` were the contents of `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let parse = || -> Result<Self> {
            let mut corpus: Self = parse_versioned(text, "corpus", VERSION)?;
            corpus.directory = crate::directory_of(path).canonicalize()?;
            corpus.check()?;
            Ok(corpus)
        };
        parse().with_context(|| format!("in {}", path.display()))
    }

    fn check(&self) -> Result<()> {
        let programs = distinct("program", self.programs.iter().map(|program| &*program.name))?;
        distinct("compiler", self.compilers.iter().map(|compiler| &*compiler.name))?;
        self.build.iter().try_for_each(|build| build.check("build", &[], &[]))?;
        for compiler in &self.compilers {
            compiler.check(&programs).with_context(|| format!("compiler `{}`", compiler.name))?;
        }
        self.programs
            .iter()
            .try_for_each(|program| program.check().with_context(|| format!("program `{}`", program.name)))
    }
}

impl Compiler {
    fn check(&self, programs: &BTreeSet<&str>) -> Result<()> {
        self.command.check("command", &["in", "out"], &["pilaster", "flags"])?;
        self.stats.iter().try_for_each(|stats| stats.check("stats", &["in"], &["pilaster", "flags"]))?;
        for name in self.only.iter().flatten() {
            ensure!(programs.contains(&**name), "`only` names `{name}`, and there is no such program");
        }
        Ok(())
    }

    pub fn builds(&self, program: &Program) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&program.name))
    }
}

impl Program {
    fn check(&self) -> Result<()> {
        ensure!(!self.sources.is_empty(), "`sources` is empty");
        let names_crate = self.sources.iter().chain(&self.flags).any(|text| text.contains("{crate}"));
        ensure!(self.package.is_some() || !names_crate, "{{crate}} needs a `crate`");
        ensure!(
            self.expected.is_none() || self.expected_file.is_none(),
            "give `expected` or `expected-file`, not both"
        );
        ensure!(
            self.is_run() || (self.run.is_none() && self.link.is_none()),
            "a program that is linked and run needs `expected` or `expected-file`, so that a wrong output is noticed"
        );
        self.link.iter().try_for_each(|link| link.check("link", &["in", "out"], &[]))?;
        self.run.iter().try_for_each(|run| run.check("run", &["program"], &[]))
    }

    pub fn is_run(&self) -> bool {
        self.expected.is_some() || self.expected_file.is_some()
    }
}

fn distinct<'a>(kind: &str, names: impl Iterator<Item = &'a str>) -> Result<BTreeSet<&'a str>> {
    let mut seen = BTreeSet::new();
    for name in names {
        ensure!(!name.is_empty(), "a {kind} has an empty name");
        ensure!(seen.insert(name), "two {kind}s are named `{name}`");
    }
    ensure!(!seen.is_empty(), "there is no [[{kind}]]");
    Ok(seen)
}

/// Reads the version first, so that a newer file is refused for being newer, and not for a key that it has.
pub fn parse_versioned<T: DeserializeOwned>(text: &str, kind: &str, newest: i64) -> Result<T> {
    let table: toml::Table = text.parse()?;
    let version = table.get("version").and_then(toml::Value::as_integer).filter(|&version| version >= 1);
    let version = version.with_context(|| format!("a {kind} must start with `version = {newest}`"))?;
    ensure!(
        version <= newest,
        "this {kind} has version {version}, and this pilaster-perf reads up to version {newest}"
    );
    Ok(toml::from_str(text)?)
}
