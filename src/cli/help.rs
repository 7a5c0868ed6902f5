//! `pilaster completions` and `pilaster install-manual`: the help, for a shell and for `man`.

use super::diagnostic::Diagnostic;
use super::{output, process};
use clap::CommandFactory;
use clap_complete::Shell;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

#[derive(clap::Args)]
pub struct Manual {
    /// Where to put the pages [default: ../share/man/man1 from this program, where man looks]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

pub fn print_completions(arguments: &Completions) -> Result<ExitCode, Diagnostic> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "pilaster", &mut script);
    output::write("-".as_ref(), &script).map(|()| ExitCode::SUCCESS)
}

pub fn install_manual(Manual { directory }: &Manual) -> Result<ExitCode, Diagnostic> {
    let directory = &match directory {
        Some(directory) => directory.clone(),
        None => process::executable()?.with_file_name("../share/man/man1"),
    };
    std::fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(super::Arguments::command(), directory))
        .map_err(Diagnostic::cannot("write to", directory))?;
    Ok(ExitCode::SUCCESS)
}
