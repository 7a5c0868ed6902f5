//! `pilaster cargo`: Cargo on stable Rust, with our code generation.
//!
//! Cargo runs us in place of rustc, and rustc runs us in place of the linker, each time through a link whose path
//! tells which. [`rustc`] makes rustc write unoptimized bitcode where it would write objects, and compiles what lands
//! in archives. [`linker`] compiles the rest just before the real linker needs it.

pub mod linker;
pub mod rustc;

use super::cache::Cache;
use super::compiler::Compiler;
use super::diagnostic::Diagnostic;
use super::{links, output, process, variable};
use clap::ValueEnum;
use pilaster::{CompileOptions, Level};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

/// The wrapper that the user had set, which ours runs rustc through.
const INNER_WRAPPER: &str = "PILASTER_RUSTC_WRAPPER";

pub fn run(arguments: &[OsString]) -> Result<ExitCode, Diagnostic> {
    // What follows `--` belongs to the user's program.
    let (own, rest) = arguments.split_at(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
    let mut own = own.to_vec();
    let chosen = take_values(&mut own, "--target-dir").pop().map(PathBuf::from);
    let directory = match chosen.or_else(|| project_target_directory(&own)) {
        Some(directory) => directory,
        None => user_cache_directory()?,
    };
    create_cache_directory(&directory)?;
    let directory = absolute(&directory.join("pilaster"))?;
    create_cache_directory(&directory)?;

    let wrapper = directory.join(".tools").join(rustc::LINK_NAME);
    links::point_to_us(&wrapper)?;
    let mut cargo = Command::new("cargo");
    cargo.args(own).args(rest).env("CARGO_TARGET_DIR", &directory).env("RUSTC_WRAPPER", &wrapper);
    // Cargo runs rustc in many directories, so paths must be absolute.
    if let Some(inner) = users_wrapper().filter(|inner| !inner.ends_with(rustc::LINK_NAME)) {
        let is_path = inner.as_os_str().as_bytes().contains(&b'/');
        cargo.env(INNER_WRAPPER, if is_path { absolute(&inner)? } else { inner });
    }
    let cache = variable("PILASTER_CACHE").map_or_else(|| directory.join(".cache"), PathBuf::from);
    cargo.env("PILASTER_CACHE", absolute(&cache)?);
    Err(process::replace_with(&mut cargo))
}

/// Cargo tags a target directory for backups to leave out, but only one that it has created itself.
fn create_cache_directory(path: &Path) -> Result<(), Diagnostic> {
    if path.exists() {
        return Ok(());
    }
    std::fs::create_dir_all(path).map_err(Diagnostic::cannot("create", path))?;
    output::write(&path.join("CACHEDIR.TAG"), b"Signature: 8a477f597d28d172789f06886806bc55\n")
}

/// The first variable that is set decides. If it is empty, there is no wrapper.
fn users_wrapper() -> Option<PathBuf> {
    ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"].into_iter().find_map(std::env::var_os).map(PathBuf::from)
}

fn absolute(path: &Path) -> Result<PathBuf, Diagnostic> {
    std::path::absolute(path).map_err(Diagnostic::cannot("find", path))
}

/// Removes every `NAME VALUE` and `NAME=VALUE`, and returns the values.
fn take_values(arguments: &mut Vec<OsString>, name: &str) -> Vec<OsString> {
    let (mut values, mut all) = (Vec::new(), std::mem::take(arguments).into_iter());
    while let Some(argument) = all.next() {
        match argument.as_bytes().strip_prefix(name.as_bytes()) {
            Some([]) => values.extend(all.next()),
            Some([b'=', value @ ..]) => values.push(OsStr::from_bytes(value).to_owned()),
            _ => arguments.push(argument),
        }
    }
    values
}

/// There is none outside a project, as with `cargo install NAME`. Cargo itself reports any other trouble later.
fn project_target_directory(arguments: &[OsString]) -> Option<PathBuf> {
    let mut cargo = Command::new("cargo");
    cargo.args(arguments.first().filter(|toolchain| toolchain.as_bytes().starts_with(b"+")));
    cargo.args(["metadata", "--no-deps", "--format-version=1", "--offline"]);
    for name in ["--manifest-path", "--config"] {
        cargo.args(take_values(&mut arguments.to_vec(), name).into_iter().flat_map(|value| [name.into(), value]));
    }
    let metadata: serde_json::Value =
        serde_json::from_slice(&cargo.stderr(Stdio::null()).output().ok()?.stdout).ok()?;
    Some(metadata["target_directory"].as_str()?.into())
}

fn user_cache_directory() -> Result<PathBuf, Diagnostic> {
    let directory =
        variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    directory
        .ok_or_else(|| Diagnostic::new("this is no Cargo project and there is no home directory; use --target-dir"))
}

/// The compiler for rustc's `-C opt-level`.
fn compiler(level: &str) -> Result<Compiler, Diagnostic> {
    let mut options = CompileOptions::default();
    options.level = Level::from_str(if level == "z" { "s" } else { level }, false).map_err(Diagnostic::new)?;
    // rustc links with `--gc-sections`, and expects these.
    (options.function_sections, options.data_sections) = (true, true);
    Ok(Compiler { options, cache: Cache::from_environment()? })
}
