//! What Cargo runs in place of rustc.

use super::{INNER_WRAPPER, linker, take_values};
use crate::cli::diagnostic::Diagnostic;
use crate::cli::{archive, cache, heap, links, output, process, threads, variable};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

pub const LINK_NAME: &str = "pilaster-rustc";

/// Code generation options that need LLVM's own passes or code generator.
const NEEDS_LLVM: [&str; 6] =
    ["instrument-coverage", "profile-generate", "profile-use", "passes", "llvm-args", "sanitizer"];

const ALLOCATOR_SETTINGS: &str = "MALLOC_CONF";
/// Gives the heap of rustc, which uses jemalloc, huge pages.
const FEWER_PAGE_FAULTS: &str = "thp:always,metadata_thp:always";

/// A call of rustc, with its `-C` and `-Z` options apart from the rest.
struct Call {
    arguments: Vec<OsString>,
    /// Each one's flag, name and value.
    options: Vec<(&'static str, String, Option<String>)>,
}

pub fn run(link: &Path, original: &[OsString]) -> Result<ExitCode, Diagnostic> {
    let mut words = variable(INNER_WRAPPER).into_iter().chain(original.iter().cloned());
    let mut rustc = Command::new(words.next().ok_or_else(|| Diagnostic::new("only `pilaster cargo` runs this"))?);
    let words = Vec::from_iter(words);
    if original.last().is_some_and(|last| last == "-vV") {
        // Cargo hashes this text, so it rebuilds after we change, and never takes a plain build's artifacts for ours.
        let status = process::status(rustc.args(words))?;
        output::write("-".as_ref(), format!("pilaster: {}\n", cache::build_identity()?).as_bytes())?;
        return Ok(process::exit_code(status));
    }
    let mut call = Call::parse(&words)?;
    let obstacle = call.generates_code().then(|| call.obstacle());
    if let Some(Some(reason)) = &obstacle {
        Diagnostic::new(format!("{reason} needs LLVM, so rustc generates this crate's code instead of pilaster"))
            .warn();
    }
    if obstacle != Some(None) {
        return Err(process::replace_with(rustc.args(words)));
    }

    let level = call.option("opt-level").unwrap_or("0").to_owned();
    let real_linker = PathBuf::from(call.linker());
    // rustc chooses the linker's flags by its name, so our link has the same.
    let linker = link.with_file_name(linker::DIRECTORY_NAME).join(real_linker.file_name().unwrap_or_default());
    links::point_to_us(&linker)?;
    rustc.env(linker::REAL_LINKER, real_linker).env(linker::LEVEL, &level);
    if variable(ALLOCATOR_SETTINGS).is_none() {
        rustc.env(ALLOCATOR_SETTINGS, FEWER_PAGE_FAULTS);
    }
    call.ask_for_bitcode(&level);
    call.arguments.push(process::joined("-Clinker=", linker));
    let status = call.run(&mut rustc, original)?;

    let archives = call.archives();
    if status.success() && !archives.is_empty() {
        heap::expect_input(archives[0].metadata().map_or(0, |file| file.len() as usize));
        let (mut compiler, _slots) = (super::compiler(&level)?, threads::start(None)?);
        compiler.options.leak_memory = archives.len() == 1 && call.option("codegen-units") == Some("1");
        archives.iter().try_for_each(|path| archive::compile_in_place(path, &compiler)).inspect_err(|_| {
            // A linker with LLVM inside would quietly compile what is left in them.
            archives.iter().for_each(|path| drop(std::fs::remove_file(path)));
        })?;
    }
    Ok(process::exit_code(status))
}

impl Call {
    fn parse(words: &[OsString]) -> Result<Self, Diagnostic> {
        let mut expanded = Vec::new();
        for word in words {
            match word.to_str().and_then(|word| word.strip_prefix('@')).map(Path::new) {
                Some(path) => {
                    let text = std::fs::read_to_string(path).map_err(Diagnostic::cannot("read", path))?;
                    expanded.extend(text.lines().map(OsString::from));
                }
                None => expanded.push(word.clone()),
            }
        }
        let (mut call, mut words) = (Self { arguments: Vec::new(), options: Vec::new() }, expanded.into_iter());
        while let Some(word) = words.next() {
            // The later of the two spellings counts.
            let word = if word == "-O" { "-Copt-level=3".into() } else { word };
            let spellings = [("-C", "-C"), ("-Z", "-Z"), ("--codegen=", "-C"), ("--codegen", "-C")];
            let found =
                spellings.into_iter().find_map(|(start, flag)| Some((flag, word.to_str()?.strip_prefix(start)?)));
            let Some((flag, joined)) = found else {
                call.arguments.push(word);
                continue;
            };
            let option = if joined.is_empty() { words.next().unwrap_or_default() } else { joined.into() };
            let option = option.to_string_lossy();
            let (name, value) =
                option.split_once('=').map_or((&*option, None), |(name, value)| (name, Some(value.into())));
            call.options.push((flag, name.replace('_', "-"), value));
        }
        Ok(call)
    }

    /// The last value of an option; `yes` if it stands alone.
    fn option(&self, wanted: &str) -> Option<&str> {
        self.options
            .iter()
            .rev()
            .find(|(_, name, _)| name == wanted)
            .map(|(.., value)| value.as_deref().unwrap_or("yes"))
    }

    fn is_on(&self, name: &str) -> bool {
        self.option(name).is_some_and(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    /// The one that rustc would run.
    fn linker(&self) -> &str {
        self.option("linker").unwrap_or(match self.option("linker-flavor") {
            Some("ld") => "ld",
            Some("ld.lld") => "lld",
            _ => "cc",
        })
    }

    fn values(&self, name: &str) -> Vec<OsString> {
        take_values(&mut self.arguments.clone(), name)
    }

    /// The items of a flag that takes a list and may be repeated, without their `=PATH`.
    fn items(&self, name: &str) -> Vec<String> {
        let lists = self.values(name).join(",".as_ref());
        let lists = lists.to_string_lossy();
        lists
            .split(',')
            .filter_map(|item| item.split('=').next())
            .filter(|item| !item.is_empty())
            .map(String::from)
            .collect()
    }

    /// Cargo always says what to emit. A call that does not is a query, or a build script's probe of the language.
    fn generates_code(&self) -> bool {
        self.items("--emit").iter().any(|kind| kind == "link") && self.values("--print").is_empty()
    }

    fn obstacle(&self) -> Option<String> {
        let is_ours = |triple: &String| matches!(&**triple, "x86_64-unknown-linux-gnu" | "x86_64-unknown-linux-musl");
        let target = self.items("--target").into_iter().find(|triple| !is_ours(triple));
        let emit = || self.items("--emit").into_iter().find(|kind| kind == "asm" || kind == "obj");
        let model = || self.option("code-model").filter(|&model| model == "kernel");
        target
            .map(|triple| format!("the target {triple}"))
            .or_else(|| Some(format!("`--emit {}`", emit()?)))
            .or_else(|| Some(format!("the {} code model", model()?)))
            .or_else(|| Some(format!("`{}`", NEEDS_LLVM.into_iter().find(|name| self.is_on(name))?)))
    }

    fn ask_for_bitcode(&mut self, level: &str) {
        if self.is_on("lto") {
            Diagnostic::new("pilaster ignores `lto` and optimizes each crate by itself").warn();
        }
        // One unit lets inlining reach all of a crate, and saves rustc copying inline functions into each. We spread a
        // unit over threads ourselves. Small units pay only in incremental debug builds, where most hit the cache.
        let wants_one_unit = level != "0" || self.option("incremental").is_none();
        self.options
            .retain(|(_, name, _)| !matches!(&**name, "lto" | "linker" | "linker-plugin-lto" | "embed-bitcode"));
        let added = [("linker-plugin-lto", None), ("no-prepopulate-passes", None)];
        let added = added.into_iter().chain(wants_one_unit.then(|| ("codegen-units", Some("1".into()))));
        self.options.extend(added.map(|(name, value)| ("-C", name.into(), value)));
    }

    fn run(&self, rustc: &mut Command, original: &[OsString]) -> Result<std::process::ExitStatus, Diagnostic> {
        let spell = |(flag, name, value): &(&str, String, Option<String>)| {
            OsString::from(
                value.as_ref().map_or_else(|| format!("{flag}{name}"), |value| format!("{flag}{name}={value}")),
            )
        };
        let mut arguments = Vec::from_iter(self.arguments.iter().cloned().chain(self.options.iter().map(spell)));
        // Cargo uses a file when the arguments are too long, and then puts them all there. Programs to run come before.
        let Some(programs) = original.iter().position(|word| word.as_bytes().starts_with(b"@")) else {
            return process::status(rustc.args(arguments));
        };
        let listed = arguments.split_off(programs + usize::from(variable(INNER_WRAPPER).is_some()) - 1);
        let file = process::temporary_file(listed.join("\n".as_ref()).as_bytes())?;
        process::status(rustc.args(arguments).arg(process::joined("@", file.path())))
    }

    fn archives(&self) -> Vec<PathBuf> {
        let is_test = self.arguments.contains(&"--test".into());
        let name = self.items("--crate-name").pop().unwrap_or_default();
        let stem = format!("lib{name}{}", self.option("extra-filename").unwrap_or_default());
        let directory = PathBuf::from(self.values("--out-dir").pop().unwrap_or_default());
        let path = |kind: String| {
            let extension = match &*kind {
                "lib" | "rlib" if !is_test => "rlib",
                "staticlib" if !is_test => "a",
                _ => return None,
            };
            Some(self.values("-o").pop().map_or_else(|| directory.join(format!("{stem}.{extension}")), PathBuf::from))
        };
        self.items("--crate-type").into_iter().filter_map(path).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Call {
        Call::parse(&Vec::from_iter(line.split(' ').map(OsString::from))).ok().unwrap()
    }

    #[test]
    fn the_last_level_counts_in_either_spelling() {
        assert_eq!(parse("-C opt-level=s -O").option("opt-level"), Some("3"));
        assert_eq!(parse("-O --codegen opt_level=1").option("opt-level"), Some("1"));
    }

    #[test]
    fn a_flavor_chooses_the_linker_unless_one_is_named() {
        for (line, linker) in [("a.rs", "cc"), ("-Clinker-flavor=ld", "ld"), ("-Clinker=x -Clinker-flavor=ld", "x")] {
            assert_eq!(parse(line).linker(), linker);
        }
    }
}
