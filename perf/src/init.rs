//! `pilaster-perf init`: a first corpus, with what clang's build of the program prints as the expected output.

use crate::corpus::{self, Corpus};
use crate::{measure, process};
use anyhow::{Context, Result, ensure};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use toml::Value;

/// Those whose IR Pilaster reads.
const CLANG_VERSIONS: RangeInclusive<u32> = 14..=22;

#[derive(clap::Args)]
pub struct Arguments {
    /// The files of one program: C, C++, the root of a Rust crate, or LLVM IR
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,

    /// The command that runs it
    #[arg(long, value_name = "COMMAND", default_value = "{program}")]
    run: String,

    /// Flags for the front end
    #[arg(last = true, value_name = "FLAG")]
    flags: Vec<String>,
}

pub fn run(arguments: &Arguments, path: &Path) -> Result<ExitCode> {
    ensure!(!path.exists(), "{} exists already", path.display());
    let directory = std::path::absolute(crate::directory_of(path))?;
    let mut names = CLANG_VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".into()]);
    let clang =
        names.find(|name| process::find_program(name, &directory).is_some()).context("cannot find clang on PATH")?;
    let from_corpus = |source: &PathBuf| {
        let source = std::path::absolute(source)?;
        Ok(source.strip_prefix(&directory).unwrap_or(&source).display().to_string())
    };
    let sources = Value::from(arguments.sources.iter().map(from_corpus).collect::<Result<Vec<_>>>()?);
    let name = Value::from(&*arguments.sources[0].file_stem().unwrap_or_default().to_string_lossy());
    let (flags, run, version) = (Value::from(arguments.flags.clone()), Value::from(&*arguments.run), corpus::VERSION);
    let text = |expected: &str| {
        let expected = Value::from(expected);
        format!(
            r#"version = {version}
clang = "{clang}"

[[compiler]]
name = "pilaster-O2"
command = "{{pilaster}} compile -O2 -j1 {{in}} -o {{out}}"
stats = "{{pilaster}} stats -O2 --json --brief {{in}}"

[[compiler]]
name = "clang-O2"
command = "{clang} -O2 -c {{in}} -o {{out}}"
# Counting within clang takes minutes.
skip = ["compile-instructions", "allocations", "allocated-bytes"]

[[program]]
name = {name}
sources = {sources}
flags = {flags}
run = {run}
expected = {expected}
"#
        )
    };
    let output = measure::observe(&Corpus::parse(&text(""), path)?)?;
    let output = String::from_utf8(output).context("the program's output is not text")?;
    crate::replace(path, &text(&output))?;
    crate::print(&format!("wrote {}; see that `expected` in it is right\n", path.display()))?;
    Ok(ExitCode::SUCCESS)
}
