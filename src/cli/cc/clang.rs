//! Finds the front end.

use crate::cli::diagnostic::Diagnostic;
use crate::cli::variable;
use pilaster_ir::read::upgrade::VERSIONS;
use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::Command;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    CPlusPlus,
}

/// It is looked for on first use, since compiling plain IR needs none.
pub struct Clang {
    language: Language,
    path: OnceCell<Option<PathBuf>>,
}

impl Clang {
    pub fn new(language: Language) -> Self {
        Self { language, path: OnceCell::new() }
    }

    pub fn command(&self) -> Result<Command, Diagnostic> {
        let Some(path) = self.path.get_or_init(|| variable("PILASTER_CLANG").map(PathBuf::from).or_else(search_path))
        else {
            let note =
                format!("install clang {} to {}, or name it with PILASTER_CLANG", VERSIONS.start(), VERSIONS.end());
            return Err(Diagnostic::new("cannot find clang, the front end, on PATH").with_note(note));
        };
        let mut command = Command::new(path);
        command.args((self.language == Language::CPlusPlus).then_some("--driver-mode=g++"));
        Ok(command)
    }
}

/// In the first directory that has any, the newest whose IR we read. Links that lead back to us do not count.
fn search_path() -> Option<PathBuf> {
    let names = Vec::from_iter(VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".into()]));
    let is_wrapper = |path: &PathBuf| {
        path.file_name().is_some_and(|name| ["ccache", "distcc", "pilaster"].map(Some).contains(&name.to_str()))
    };
    let is_real = |path: &PathBuf| path.is_file() && path.canonicalize().is_ok_and(|path| !is_wrapper(&path));
    let directories = variable("PATH")?;
    std::env::split_paths(&directories)
        .find_map(|directory| names.iter().map(|name| directory.join(name)).find(is_real))
}
