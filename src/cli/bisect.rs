//! `pilaster bisect`: the pass and the function that turn a good program bad.
//!
//! Each attempt is a process of its own, since the compiler may crash and the program may do anything.

use super::diagnostic::Diagnostic;
use super::input::Input;
use super::trial::{TimeLimit, Trials};
use super::{output, process};
use pilaster::Level;
use pilaster::internal::read_all;
use pilaster_ir::read::ReadOptions;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The module, as bitcode or text; `-` for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// The optimization level that goes wrong
    #[arg(short = 'O', value_enum, default_value_t = Level::O2)]
    level: Level,

    /// A shell command that fails for a bad object, which it gets in place of `{}`, or as its last argument
    /// [default: run `main`, and compare its output and status with those at -O0]
    #[arg(long, value_name = "CMD")]
    test: Option<String>,

    #[command(flatten)]
    limit: TimeLimit,

    /// The program's arguments
    #[arg(last = true, value_name = "ARGS", conflicts_with = "test")]
    program_arguments: Vec<OsString>,
}

struct Attempts<'a> {
    arguments: &'a Arguments,
    compiler: PathBuf,
    module: PathBuf,
    trials: Trials,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let input = Input::load(&arguments.input)?;
    input.process(ReadOptions::EVERYTHING, read_all)?;
    let scratch = process::scratch_directory()?;
    let module = scratch.path().join("module");
    output::write(&module, input.bytes())?;
    let compiler = process::executable()?;
    let mut attempts = Attempts { arguments, compiler, module, trials: Trials::new(&arguments.limit) };

    let expected = attempts.outcome(Level::O0, 0)?;
    if arguments.test.is_some() && !expected.status.success() {
        return Err(Diagnostic::new("the test fails at -O0 too, so no optimization is to blame"));
    }
    let mut is_bad = |limit| {
        let actual = attempts.outcome(arguments.level, limit)?;
        Ok::<_, Diagnostic>(
            actual.status != expected.status || arguments.test.is_none() && actual.stdout != expected.stdout,
        )
    };
    let verdict = if !is_bad(usize::MAX)? {
        return Err(Diagnostic::new(format!(
            "the program is good at -{:?}, so there is nothing to find",
            arguments.level
        )));
    } else if is_bad(0)? {
        format!("the program is bad at -{:?} with no optional pass, which points to code generation\n", arguments.level)
    } else {
        let (mut good, mut bad) = (0, usize::MAX);
        while bad - good > 1 {
            // A pass may crash before the number of steps is known, so the limit doubles until it is bad.
            let limit = (good + (bad - good) / 2).min(good.saturating_mul(2).max(1));
            if is_bad(limit)? { bad = limit } else { good = limit }
        }
        format!("step {bad} turns the program bad: {}\ncompare --pass-limit {good} and {bad}\n", attempts.step(bad)?)
    };
    output::write("-".as_ref(), verdict.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

impl Attempts<'_> {
    /// How the test or the program ends after this many steps, or how the compiler does if it fails.
    fn outcome(&mut self, level: Level, limit: usize) -> Result<Output, Diagnostic> {
        let options = [format!("-{level:?}"), format!("--pass-limit={limit}")];
        let Some(test) = &self.arguments.test else {
            let start = [self.compiler.as_os_str(), "run".as_ref(), self.module.as_os_str()];
            let options = options.iter().map(OsStr::new).chain(["--".as_ref()]);
            let arguments = self.arguments.program_arguments.iter().map(OsString::as_os_str);
            return self.trials.run(&Vec::from_iter(start.into_iter().chain(options).chain(arguments)));
        };
        let object = self.module.with_extension("o");
        let compiled = self.compile(&options, object.as_os_str())?;
        if compiled.status.success() { self.trials.test(test, &object) } else { Ok(compiled) }
    }

    fn compile(&self, options: &[String], output: &OsStr) -> Result<Output, Diagnostic> {
        let outcome =
            Command::new(&self.compiler).arg("compile").arg(&self.module).args(options).arg("-o").arg(output).output();
        outcome.map_err(|error| Diagnostic::new(format!("cannot start pilaster: {error}")))
    }

    /// Names a step. One that crashes names itself, in its message.
    fn step(&self, number: usize) -> Result<String, Diagnostic> {
        let options = [format!("-{:?}", self.arguments.level), format!("--pass-limit={number}")];
        let compiled = self.compile(&options, self.module.with_extension("o").as_os_str())?;
        let message = String::from_utf8_lossy(&compiled.stderr);
        Ok(message.split_once("the last was ").map_or(&*message, |(_, step)| step).trim().into())
    }
}
