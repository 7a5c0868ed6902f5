//! The steps around the compiler that are not measured: finding sources, making one module of them, and linking.

use super::job::scratch_directory;
use crate::corpus::{Corpus, Form, Program};
use crate::{process, template};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub struct FrontEnd<'a> {
    corpus: &'a Corpus,
    program: &'a Program,
    /// From the corpus's directory, so that a module is the same wherever that lies.
    pub sources: Vec<String>,
    pub flags: Vec<String>,
    scratch: TempDir,
    modules: BTreeMap<Form, PathBuf>,
}

impl<'a> FrontEnd<'a> {
    pub fn new(corpus: &'a Corpus, program: &'a Program) -> Result<Self> {
        let package = Vec::from_iter(program.package.as_deref().map(unpack).transpose()?);
        let fill = |text: &String| template::fill(text, &[("crate", &package)]);
        let mut sources = Vec::new();
        for pattern in &program.sources {
            let found = find(&fill(pattern), &corpus.directory)?;
            ensure!(!found.is_empty(), "no file matches `{pattern}`");
            sources.extend(Vec::from_iter(found.into_iter().filter(|source| !sources.contains(source))));
        }
        let flags = program.flags.iter().map(fill).collect();
        Ok(Self { corpus, program, sources, flags, scratch: scratch_directory()?, modules: BTreeMap::new() })
    }

    fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(&self.corpus.directory);
        command
    }

    fn has(&self, extensions: &[&str]) -> bool {
        self.sources.iter().any(|source| has_extension(source, extensions))
    }

    /// The whole program as one file of IR.
    pub fn module(&mut self, form: Form) -> Result<PathBuf> {
        if let Some(module) = self.modules.get(&form) {
            return Ok(module.clone());
        }
        let output = |name: &str| self.scratch.path().join(format!("{}-{name}.bc", form as u8));
        let parts = self.sources.iter().enumerate();
        let parts = parts.map(|(index, source)| self.translate(source, form, output(&index.to_string())));
        let module = match &parts.collect::<Result<Vec<_>>>()?[..] {
            [only] => only.clone(),
            parts => {
                let linker = process::output(self.clang().arg("-print-prog-name=llvm-link"))?;
                process::output(self.tool(&linker).args(parts).arg("-o").arg(output("all")))?;
                output("all")
            }
        };
        self.modules.insert(form, module.clone());
        Ok(module)
    }

    fn clang(&self) -> Command {
        self.tool(self.corpus.clang.as_deref().unwrap_or("clang"))
    }

    fn translate(&self, source: &str, form: Form, output: PathBuf) -> Result<PathBuf> {
        if has_extension(source, &["ll", "bc"]) {
            return Ok(self.corpus.directory.join(source));
        }
        let (mut command, arguments): (_, &[&str]) = match (has_extension(source, &["rs"]), form) {
            (true, Form::Unoptimized) => (self.rustc(), &[]),
            (true, Form::Raw) => (self.rustc(), &["-Copt-level=2", "-Cno-prepopulate-passes"]),
            (true, _) => (self.rustc(), &["-Copt-level=2"]),
            (false, Form::Unoptimized) => (self.clang(), &["-c", "-emit-llvm", "-O0"]),
            (false, Form::Raw) => (self.clang(), &["-c", "-emit-llvm", "-O2", "-Xclang", "-disable-llvm-passes"]),
            (false, _) => (self.clang(), &["-c", "-emit-llvm", "-O2"]),
        };
        process::output(command.args(arguments).args(&self.flags).arg(source).arg("-o").arg(&output))?;
        Ok(output)
    }

    /// The shared standard library has all that the module needs, the allocator's entry points included.
    fn rustc(&self) -> Command {
        let mut command = self.tool("rustc");
        command.args(["--emit=llvm-bc", "-Ccodegen-units=1", "-Cprefer-dynamic"]);
        command
    }

    /// Makes a program of an object.
    pub fn link(&self, object: &Path) -> Result<PathBuf> {
        let program = self.scratch.path().join("program");
        let [input, output] = [object, &program].map(|path| [path.display().to_string()]);
        let mut words = match &self.program.link {
            Some(link) => link.expand(&[("in", &input), ("out", &output)]),
            None => {
                let driver = if self.has(&["cpp", "cc", "cxx", "C"]) { "c++" } else { "cc" };
                [driver, &input[0], "-o", &output[0], "-lm"].map(String::from).into()
            }
        };
        if self.has(&["rs"]) {
            let libraries = process::output(self.tool("rustc").args(["--print", "target-libdir"]))?;
            words.extend(find("libstd-*.so", Path::new(&libraries))?.iter().map(|name| format!("{libraries}/{name}")));
            words.extend(["-Xlinker", "-rpath", "-Xlinker", &libraries].map(String::from));
        }
        process::output(&mut process::command(&words, &self.corpus.directory)?)?;
        Ok(program)
    }
}

pub fn has_extension(path: &str, extensions: &[&str]) -> bool {
    Path::new(path).extension().is_some_and(|found| extensions.iter().any(|&extension| found == extension))
}

/// The file of this name, or else those that it matches as a pattern. No result can be taken for an option.
fn find(pattern: &str, directory: &Path) -> Result<Vec<String>> {
    let name = |path: &Path| Path::new(".").join(path.strip_prefix(directory).unwrap_or(path)).display().to_string();
    if directory.join(pattern).is_file() {
        return Ok(vec![name(&directory.join(pattern))]);
    }
    let whole = Path::new(&glob::Pattern::escape(&directory.to_string_lossy())).join(pattern);
    glob::glob(&whole.to_string_lossy())
        .with_context(|| format!("in `{pattern}`"))?
        .map(|path| Ok(name(&path?)))
        .collect()
}

/// The directory of a crate's sources. Cargo fetches them if it has not yet.
fn unpack(package: &str) -> Result<String> {
    let (name, version) = package.split_once('@').context("`crate` must be NAME@VERSION")?;
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let registries = std::path::absolute(home.context("cannot find Cargo's home")?)?.join("registry/src");
    let stem = glob::Pattern::escape(&format!("{name}-{version}"));
    // Cargo writes this file last. A version may have build metadata after a plus sign.
    let search = || -> Result<Option<PathBuf>> {
        let found =
            [find(&format!("*/{stem}/.cargo-ok"), &registries)?, find(&format!("*/{stem}+*/.cargo-ok"), &registries)?];
        Ok(found.concat().first().map(|marker| crate::directory_of(&registries.join(marker)).components().collect()))
    };
    if search()?.is_none() {
        process::output(Command::new("cargo").args(["info", "--", package]).current_dir(scratch_directory()?.path()))?;
    }
    Ok(search()?.with_context(|| format!("Cargo did not unpack {package}"))?.display().to_string())
}
