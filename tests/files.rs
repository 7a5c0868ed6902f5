//! Runs every `.ll` file under `tests/files` as its first lines say: `; pilaster ARGS`, `; run`, or both.
//!
//! `docs/testing.md` describes the expectation files, `PILASTER_FILE` and `PILASTER_BLESS`.

use crate::pilaster;
use rayon::prelude::*;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const LEVELS: [&str; 5] = ["-O0", "-O1", "-O2", "-O3", "-Os"];

/// Turns a miscompiled loop into a failure instead of a hung suite. The programs take milliseconds.
const RUN_SECONDS: &str = "60";

/// Enough of a mismatch to recognize it. Blessing and `git diff` show the rest.
const LINES_SHOWN: usize = 10;

#[test]
fn files_meet_their_expectations() {
    check_each(|case| {
        if let Some(arguments) = &case.arguments {
            case.check_command(arguments)?;
        }
        if case.runs {
            for level in LEVELS {
                let mut compile = pilaster(case.directory());
                let printed = case.run(compile.args(["compile", level]));
                printed
                    .and_then(|printed| case.compare("out", &printed))
                    .map_err(|error| format!("at {level}: {error}"))?;
            }
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_agrees_with_the_expected_output() {
    check_each(|case| {
        if !case.runs {
            return Ok(());
        }
        let printed = case.run(Command::new("llc-22").args(["-O0", "-filetype=obj", "-relocation-model=pic"]))?;
        case.compare_or_bless("out", &printed)
    });
}

fn check_each(check: impl Fn(&Case) -> Outcome + Sync) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let selection = env::var("PILASTER_FILE").unwrap_or_default();
    let name = |path: &Path| path.strip_prefix(root).unwrap().display().to_string();
    let mut paths = find_files(&root.join("tests/files")).unwrap();
    paths.retain(|path| name(path).contains(&selection));
    paths.sort();
    assert!(!paths.is_empty(), "no test file's path contains `{selection}`");

    let failure = |path: &PathBuf| {
        let error = Case::read(path).and_then(|case| check(&case)).err()?;
        Some(format!("{}: {error}\n", name(path)))
    };
    let failures: Vec<String> = paths.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {} files failed\n\n{}", failures.len(), paths.len(), failures.join("\n"));
}

fn find_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in directory.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(find_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "ll") {
            found.push(path);
        }
    }
    Ok(found)
}

struct Case<'a> {
    path: &'a Path,
    /// What follows `; pilaster`.
    arguments: Option<String>,
    runs: bool,
}

impl<'a> Case<'a> {
    fn read(path: &'a Path) -> Outcome<Self> {
        let mut case = Self { path, arguments: None, runs: false };
        for line in String::from_utf8_lossy(&fs::read(path)?).lines() {
            match line.strip_prefix("; pilaster ") {
                Some(_) if case.arguments.is_some() => return Err("a file has at most one command".into()),
                Some(arguments) => case.arguments = Some(arguments.to_owned()),
                None if line.trim_end() == "; run" => case.runs = true,
                None => break,
            }
        }
        if case.arguments.is_none() && !case.runs {
            return Err("the first line must be `; pilaster ARGS` or `; run`".into());
        }
        Ok(case)
    }

    fn directory(&self) -> &Path {
        self.path.parent().unwrap()
    }

    fn check_command(&self, arguments: &str) -> Outcome {
        // A bare file name keeps the checkout's location out of the snapshots.
        let name = self.path.file_name().unwrap();
        let output = pilaster(self.directory()).args(arguments.split_whitespace()).arg(name).output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        if output.status.code() != Some(if errors.is_empty() { 0 } else { 1 }) {
            return Err(format!("pilaster ended with {}\n{errors}", output.status).into());
        }
        self.compare_or_bless("stderr", &output.stderr)?;
        self.compare_or_bless("stdout", &output.stdout)
    }

    /// Makes an object with `compile`, links it, and returns what the program prints.
    fn run(&self, compile: &mut Command) -> Outcome<Vec<u8>> {
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let [object, program] = ["case.o", "case"].map(|name| scratch.path().join(name));
        let c_side = Some(self.path.with_extension("c")).filter(|path| path.exists());
        succeed(compile.arg(self.path).arg("-o").arg(&object))?;
        let libraries = ["-lm", "-lpthread", "-latomic"];
        succeed(Command::new("cc").arg(&object).args(c_side).arg("-o").arg(&program).args(libraries))?;
        succeed(Command::new("timeout").arg(RUN_SECONDS).arg(&program).current_dir(scratch.path()))
    }

    fn compare_or_bless(&self, extension: &str, actual: &[u8]) -> Outcome {
        let comparison = self.compare(extension, actual);
        if comparison.is_ok() || env::var_os("PILASTER_BLESS").is_none_or(|value| value != "1") {
            return comparison;
        }
        let path = self.path.with_extension(extension);
        Ok(if actual.is_empty() { fs::remove_file(path) } else { fs::write(path, actual) }?)
    }

    fn compare(&self, extension: &str, actual: &[u8]) -> Outcome {
        let path = self.path.with_extension(extension);
        let expected = if path.exists() { fs::read(path)? } else { Vec::new() };
        if expected == actual {
            return Ok(());
        }
        let [expected, actual] = [&expected[..], actual].map(String::from_utf8_lossy);
        let same = expected.lines().zip(actual.lines()).take_while(|(expected, actual)| expected == actual).count();
        let [expected, actual] =
            [&expected, &actual].map(|text| String::from_iter(text.split_inclusive('\n').skip(same).take(LINES_SHOWN)));
        Err(format!(
            "the .{extension} file differs from line {}\n--- expected\n{expected}--- actual\n{actual}",
            same + 1
        )
        .into())
    }
}

/// Returns the standard output of a command that must exit with 0.
fn succeed(command: &mut Command) -> Outcome<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if !output.status.success() {
        let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        return Err(format!("{command:?} ended with {}\n{printed}{errors}", output.status).into());
    }
    Ok(output.stdout)
}
