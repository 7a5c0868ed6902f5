//! Runs the commands by which `reduce` and `bisect` tell a failure.

use super::diagnostic::Diagnostic;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

/// A changed program may never end. By default it gets this many times as long as the first run took.
const SLOWDOWN_ALLOWED: u32 = 10;
/// Besides that, for a busy machine.
const GRACE: Duration = Duration::from_secs(5);
/// The shell's statuses for a command that it could not start.
const NOT_STARTED: [i32; 2] = [126, 127];

#[derive(clap::Args)]
pub struct TimeLimit {
    /// Stop each run after this long, with status 124 [default: ten times the first run, plus 5]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

pub struct Trials {
    limit: Option<Duration>,
    is_first: bool,
}

impl Trials {
    pub fn new(limit: &TimeLimit) -> Self {
        Self { limit: limit.timeout.map(|seconds| Duration::from_secs(seconds.into())), is_first: true }
    }

    pub fn run(&mut self, words: &[&OsStr]) -> Result<Output, Diagnostic> {
        // It also ends whatever the command has started. To it, zero is no limit.
        let mut command = Command::new("timeout");
        command.arg("--kill-after=1").arg(self.limit.unwrap_or_default().as_secs_f64().to_string());
        let start = Instant::now();
        let output = command.args(words).stdin(Stdio::null()).output();
        self.limit.get_or_insert(start.elapsed() * SLOWDOWN_ALLOWED + GRACE);
        output.map_err(|error| Diagnostic::new(format!("cannot start `timeout`: {error}")))
    }

    /// Runs a shell command with `file` in place of each `{}`, or else as its last argument.
    pub fn test(&mut self, command: &str, file: &Path) -> Result<Output, Diagnostic> {
        let script = if command.contains("{}") { command.replace("{}", "\"$1\"") } else { format!("{command} \"$1\"") };
        let output = self.run(&["sh".as_ref(), "-c".as_ref(), script.as_ref(), "sh".as_ref(), file.as_os_str()])?;
        if std::mem::take(&mut self.is_first) && output.status.code().is_some_and(|code| NOT_STARTED.contains(&code)) {
            let cause = String::from_utf8_lossy(&output.stderr);
            return Err(Diagnostic::new(format!("cannot start the test: {}", cause.trim())));
        }
        Ok(output)
    }
}
