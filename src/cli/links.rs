//! `pilaster install-links`: the other names that this program answers to.

use super::diagnostic::Diagnostic;
use super::output;
use super::process::executable;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to put the links [default: beside this program]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,

    /// Add llc, opt and lli too
    #[arg(long)]
    llvm_tools: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let executable = executable()?;
    let directory = arguments.directory.as_deref().or(executable.parent()).unwrap_or(Path::new("."));
    let tools = ["llc", "opt", "lli"].into_iter().filter(|_| arguments.llvm_tools);
    for link in ["pilaster-cc", "pilaster-c++"].into_iter().chain(tools).map(|name| directory.join(name)) {
        if link.canonicalize().is_ok_and(|present| present.file_name() != executable.file_name()) {
            return Err(Diagnostic::new(format!("{} is another program; remove it first", link.display())));
        }
        point_to_us(&link)?;
        output::write("-".as_ref(), format!("{}\n", link.display()).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Makes `link` lead to this program, in one step, since other processes may be using it.
pub fn point_to_us(link: &Path) -> Result<(), Diagnostic> {
    let (executable, directory) = (executable()?, link.parent().unwrap_or(link));
    if link.read_link().is_ok_and(|target| target == executable) {
        return Ok(());
    }
    let create = || {
        std::fs::create_dir_all(directory)?;
        let made = tempfile::Builder::new().make_in(directory, |path| std::os::unix::fs::symlink(&executable, path))?;
        Ok(made.persist(link)?)
    };
    create().map_err(Diagnostic::cannot("create", link))
}
