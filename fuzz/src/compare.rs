//! Runs one module in several ways, and compares what it prints.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs, io};

/// Limits are on processor time, which a busy machine does not change. Programs take milliseconds.
const RUN_SECONDS: u32 = 10;
const BUILD_SECONDS: u32 = 120;
const PIPELINE_LENGTH: usize = 24;
/// Most passes find nothing in a front end's output, so a pipeline may start with some of these.
const PREPARATION: [&str; 5] = ["sroa", "instcombine", "simplifycfg", "loop-rotate", "indvars"];
/// Of a tool's message.
const LINES_SHOWN: usize = 8;

/// A way to turn IR into running code.
#[derive(Clone, Copy, PartialEq, Eq, Debug, clap::ValueEnum)]
pub enum Way {
    #[value(name = "0")]
    O0,
    #[value(name = "1")]
    O1,
    #[value(name = "2")]
    O2,
    #[value(name = "3")]
    O3,
    #[value(name = "s")]
    Os,
    /// Passes picked at random, and then -O0
    Passes,
    /// llc-22 -O0, which checks the interpreter and the generator
    Llvm,
}

impl fmt::Display for Way {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Way::Llvm => out.write_str("LLVM"),
            Way::Passes => out.write_str("a random pipeline"),
            level => write!(out, "-{level:?}"),
        }
    }
}

pub enum Verdict {
    Agree,
    /// The module has no right output to compare with, for this reason.
    Unusable(String),
    /// Each way that went wrong, and how.
    Differ(Vec<(Way, String)>),
}

impl Verdict {
    /// Tries each way against the expected output.
    pub(crate) fn of(
        expected: &str,
        ways: &[Way],
        mut run: impl FnMut(Way) -> io::Result<Outcome>,
    ) -> io::Result<Verdict> {
        let mut differences = Vec::new();
        for &way in ways {
            match run(way)? {
                Ok(printed) if printed == expected => {}
                Ok(printed) => {
                    let same = expected.lines().zip(printed.lines()).take_while(|(left, right)| left == right).count();
                    let [expected, printed] =
                        [expected, &printed].map(|text| text.lines().nth(same).unwrap_or_default());
                    differences.push((way, format!("printed `{printed}` in place of `{expected}`")));
                }
                Err(failure) => differences.push((way, failure)),
            }
        }
        Ok(if differences.is_empty() { Verdict::Agree } else { Verdict::Differ(differences) })
    }
}

/// What a command printed, or how it failed.
pub(crate) type Outcome = Result<String, String>;

/// The `pilaster` program under test.
pub struct Compiler(pub PathBuf);

impl Compiler {
    /// Compares each way of running `module` with the interpreter, which gets `max_steps` instructions.
    pub fn check(&self, module: &Path, ways: &[Way], max_steps: u64) -> io::Result<Verdict> {
        let steps = format!("--max-steps={max_steps}");
        let expected =
            match outcome(limited(&self.0, BUILD_SECONDS).args(["run", "-j1", "--interpret", &steps]).arg(module))? {
                Ok(expected) => expected,
                Err(reason) => return Ok(Verdict::Unusable(reason)),
            };
        Verdict::of(&expected, ways, |way| match way {
            Way::Llvm | Way::Passes => self.link_and_run(way, module, &[]),
            level => outcome(limited(&self.0, RUN_SECONDS).args(["run", "-j1", &level.to_string()]).arg(module)),
        })
    }

    /// Compiles `module` to an object, links that with `objects`, and runs the result.
    pub(crate) fn link_and_run(&self, way: Way, module: &Path, objects: &[PathBuf]) -> io::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let [object, program] = ["program.o", "program"].map(|name| scratch.path().join(name));
        let (transformed, mut module) = (scratch.path().join("program.ll"), module);
        if way == Way::Passes {
            let passes = self.random_passes(module)?;
            let mut transform = limited(&self.0, BUILD_SECONDS);
            if let Err(failure) = outcome(
                transform.args(["opt", "-j1", "--verify-each", "--passes", &passes, "-o"]).args([&transformed, module]),
            )? {
                return Ok(Err(failure));
            }
            module = &transformed;
        }
        let mut compile = limited(if way == Way::Llvm { Path::new("llc-22") } else { &self.0 }, BUILD_SECONDS);
        match way {
            Way::Llvm => compile.args(["-O0", "-filetype=obj", "-relocation-model=pic"]),
            Way::Passes => compile.args(["compile", "-j1", "-O0"]),
            level => compile.args(["compile", "-j1", &level.to_string()]),
        };
        let mut link = limited("cc", BUILD_SECONDS);
        for step in [
            compile.arg(module).arg("-o").arg(&object),
            link.arg(&object).args(objects).args(["-lm", "-l:libstdc++.so.6", "-o"]).arg(&program),
        ] {
            if let Err(failure) = outcome(step)? {
                return Ok(Err(failure));
            }
        }
        outcome(&mut limited(&program, RUN_SECONDS))
    }

    /// A list for `--passes`. It is kept beside the module, so that a finding gets the same again.
    fn random_passes(&self, module: &Path) -> io::Result<String> {
        let kept = module.with_file_name("passes");
        if !kept.exists() {
            let listing =
                outcome(limited(&self.0, RUN_SECONDS).args(["opt", "--list-passes"]))?.map_err(io::Error::other)?;
            let names = Vec::from_iter(listing.lines().filter_map(|line| line.split(' ').next()));
            let mut rng = fastrand::Rng::with_seed(fs::metadata(module)?.len());
            let mut picked = Vec::from_iter(PREPARATION.into_iter().take(rng.usize(..2 * PREPARATION.len())));
            picked.extend((0..PIPELINE_LENGTH).filter_map(|_| rng.choice(&names).copied()));
            fs::write(&kept, picked.join(","))?;
        }
        fs::read_to_string(kept)
    }
}

fn limited(program: impl AsRef<OsStr>, seconds: u32) -> Command {
    let mut command = Command::new("prlimit");
    command.args([&format!("--cpu={seconds}"), "--core=0"]).arg(program).stdin(Stdio::null());
    command
}

fn outcome(command: &mut Command) -> io::Result<Outcome> {
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let errors = String::from_iter(errors.lines().take(LINES_SHOWN).map(|line| format!("\n    {line:.200}")));
    if output.status.success() {
        Ok(Ok(String::from_utf8_lossy(&output.stdout).into_owned()))
    } else if errors.contains("prlimit: failed to execute") {
        Err(io::Error::other(errors.trim()))
    } else {
        Ok(Err(format!("ended with {}{errors}", output.status)))
    }
}

/// Runs a tool that prepares a test, in `directory`. Its failure is no finding.
pub(crate) fn prepare(directory: &Path, program: &str, arguments: &[&str]) -> io::Result<String> {
    let outcome = outcome(limited(program, BUILD_SECONDS).args(arguments).current_dir(directory))?;
    outcome.map_err(|failure| io::Error::other(format!("{program} {failure}")))
}

/// Writes `program.ll` for `program.c`: the IR that clang gives its optimizer at -O2.
pub(crate) fn translate_c(directory: &Path, arguments: &[&str]) -> io::Result<PathBuf> {
    let usual = ["-w", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "program.c"];
    prepare(directory, "clang-22", &[&usual, arguments].concat()).map(|_| directory.join("program.ll"))
}
