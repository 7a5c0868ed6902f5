//! Questions to git.

use crate::process;
use crate::record::Commit;
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

pub fn command(directory: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(directory);
    // A hook has these set, and they would send what is meant for a clone to the user's repository.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(variable);
    }
    command
}

pub fn ask(directory: &Path, arguments: &[&str]) -> Result<String> {
    process::output(command(directory).args(arguments))
}

/// The hash of a commit, if `directory` is in a repository that has it.
pub fn resolve(directory: &Path, revision: &str) -> Option<String> {
    ask(directory, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).ok()
}

/// What is checked out, if `directory` is in a repository.
pub fn head(directory: &Path) -> Result<Option<Commit>> {
    let Some(hash) = resolve(directory, "HEAD") else { return Ok(None) };
    let line = ask(directory, &["log", "-1", "--no-show-signature", "--format=%ct:%s", &hash])?;
    let (time, summary) = line.split_once(':').context("git did not describe the commit")?;
    let modified =
        !ask(directory, &["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"])?.is_empty();
    Ok(Some(Commit { hash, time: time.parse()?, summary: summary.into(), modified }))
}
