//! `pilaster cc` and `pilaster c++`: clang parses, assembles and links, and we generate the code.
//!
//! The command line is read here rather than through `clang -###`, because starting clang once more would cost a
//! small file more than its whole compilation.

mod arguments;
mod clang;
mod database;

pub use clang::Language;

use super::cache::Cache;
use super::compiler::Compiler;
use super::diagnostic::Diagnostic;
use super::input::{Input, without_byte_order_mark};
use super::{heap, output, process, threads, variable};
use arguments::{CommandLine, File, Goal};
use clang::Clang;
use pilaster_ir::read::is_bitcode;
use std::ffi::OsString;
use std::path::Path;
use std::process::{ExitCode, Stdio};

/// Makes clang write the IR as its front end left it. The order of use lists is costly to record, and of no use here.
const EMIT_RAW_IR: [&str; 8] =
    ["-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Xclang", "-no-emit-llvm-uselists", "-o", "-"];

const TUNABLES: &str = "GLIBC_TUNABLES";
/// Gives clang's heap huge pages, which saves it a twentieth of its time.
const FEWER_PAGE_FAULTS: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x1000000";

/// Keeps the compiler's flags from drawing warnings from the linker's driver, and the other way round.
const QUIET_ABOUT_UNUSED: &str = "-Qunused-arguments";

/// How LLVM's text starts. No preprocessed C or C++ does.
const IR_TEXT_STARTS: [&str; 6] =
    ["; ModuleID", "source_filename =", "target datalayout =", "target triple =", "define ", "declare "];

struct Driver {
    line: CommandLine,
    clang: Clang,
    compiler: Compiler,
    /// They are taken once there is IR to compile.
    slots: Option<threads::Slots>,
}

pub fn run(language: Language, original: &[OsString]) -> Result<ExitCode, Diagnostic> {
    let (line, clang) = (CommandLine::parse(process::expand_response_files(original)?), Clang::new(language));
    if let ([file], true) = (&*line.files, line.preprocesses)
        && let Some(input) = load_if_ir(file)?
    {
        output::write(line.output.as_deref().unwrap_or("-".as_ref()), input.bytes())?;
        return Ok(ExitCode::SUCCESS);
    } else if line.flags.iter().any(|flag| flag == "--version") {
        let status = process::status(clang.command()?.args(original))?;
        output::write("-".as_ref(), concat!("Code generator: pilaster ", env!("CARGO_PKG_VERSION"), "\n").as_bytes())?;
        return Ok(process::exit_code(status));
    }
    let has_too_many_outputs = line.goal != Goal::Executable
        && line.output.is_some()
        && line.files.iter().filter(|file| file.is_source()).count() > 1;
    let generates_code = line.goal != Goal::NoCode && !has_too_many_outputs && line.files.iter().any(File::is_source);
    if let Some(flag) = line.needs_llvm.as_ref().filter(|_| generates_code) {
        Diagnostic::new(format!("`{flag}` needs LLVM, so clang generates this code instead of pilaster")).warn();
    }
    if !generates_code || line.needs_llvm.is_some() {
        return Err(process::replace_with(clang.command()?.args(original)));
    }
    for flag in &line.ignored {
        Diagnostic::new(format!("pilaster ignores `{flag}` and writes an ordinary object")).warn();
    }
    if let Some(path) = &line.database {
        database::write(path, &line, &clang)?;
    }
    let mut options = line.options.clone();
    options.leak_memory = line.files.len() == 1;
    let mut driver =
        Driver { line, clang, compiler: Compiler { options, cache: Cache::from_environment()? }, slots: None };
    if driver.line.goal == Goal::Executable { driver.compile_and_link(original) } else { driver.compile_each() }
}

/// IR needs no front end. It may be named `.i`, the only way to get it through ccache and distcc.
fn load_if_ir(file: &File) -> Result<Option<Input>, Diagnostic> {
    let kind = file.language.as_deref().or(file.path.extension()).unwrap_or_default();
    if kind == "ir" || kind == "ll" || kind == "bc" {
        return Input::load(&file.path).map(Some);
    } else if !["i", "ii", "cpp-output", "c++-cpp-output"].iter().any(|&name| kind == name) || !file.path.is_file() {
        return Ok(None);
    }
    let input = Input::load(&file.path)?;
    let text = without_byte_order_mark(input.bytes()).trim_ascii_start();
    let is_ir = is_bitcode(text) || IR_TEXT_STARTS.iter().any(|start| text.starts_with(start.as_bytes()));
    Ok(is_ir.then_some(input))
}

impl Driver {
    /// As with clang, a file that fails does not stop the others.
    fn compile_each(&mut self) -> Result<ExitCode, Diagnostic> {
        let mut is_success = true;
        for file in std::mem::take(&mut self.line.files) {
            is_success &= if file.is_source() {
                self.compile(&file, &self.line.output_of(&file))?
            } else {
                let mut command = self.clang.command()?;
                command.args(&self.line.flags).arg(if self.line.goal == Goal::Object { "-c" } else { "-S" });
                process::status(command.args(file.arguments()).args(self.output_flags()))?.success()
            };
        }
        Ok(if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn compile_and_link(&mut self, original: &[OsString]) -> Result<ExitCode, Diagnostic> {
        let scratch = process::scratch_directory()?;
        let (mut arguments, mut flags_passed, mut is_success) = (vec![QUIET_ABOUT_UNUSED.into()], 0, true);
        for (index, file) in std::mem::take(&mut self.line.files).iter().enumerate() {
            arguments.extend_from_slice(&self.line.flags[flags_passed..file.position]);
            flags_passed = file.position;
            if file.is_source() {
                let stem = file.path.file_stem().unwrap_or_default();
                let object = scratch.path().join(process::joined(&format!("{index}-"), stem)).with_added_extension("o");
                is_success &= self.compile(file, &object)?;
                arguments.extend(["-x".into(), "none".into(), object.into()]);
            } else {
                arguments.extend(file.arguments());
            }
        }
        if !is_success {
            return Ok(ExitCode::FAILURE);
        }
        // Other jobs can have them during the link.
        self.slots = None;
        arguments.extend(self.line.flags[flags_passed..].iter().cloned().chain(self.output_flags()));
        process::run_like(original, &mut self.clang.command()?, &arguments)
    }

    fn output_flags(&self) -> impl Iterator<Item = OsString> {
        self.line.output.iter().flat_map(|path| ["-o".into(), path.into()])
    }

    /// Returns whether it succeeded. If not, the reason has been reported.
    fn compile(&mut self, file: &File, output: &Path) -> Result<bool, Diagnostic> {
        let Some(input) = load_if_ir(file)?.map_or_else(|| self.front_end(file), |input| Ok(Some(input)))? else {
            return Ok(false);
        };
        if self.slots.is_none() {
            heap::expect_input(input.bytes().len());
            self.slots = Some(threads::start(None)?);
        }
        self.compiler.options.split_debug = self.line.split_debug_of(file);
        let written = self.compiler.compile(&[input]).and_then(|compiled| self.compiler.write(output, &compiled.bytes));
        Ok(written.inspect_err(Diagnostic::report).is_ok())
    }

    fn front_end(&self, file: &File) -> Result<Option<Input>, Diagnostic> {
        let mut command = self.clang.command()?;
        command.args(&self.line.flags).args(self.line.naming_flags(file)).args(EMIT_RAW_IR);
        // The user's own settings come last, and win.
        let tunables = [Some(FEWER_PAGE_FAULTS.into()), variable(TUNABLES)].into_iter().flatten();
        command.env(TUNABLES, Vec::from_iter(tunables).join(":".as_ref()));
        command.args((self.line.goal == Goal::Executable).then_some(QUIET_ABOUT_UNUSED));
        command.args(file.language.iter().flat_map(|language| ["-x".as_ref(), &**language])).arg(&file.path);
        let result = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
        let result = result.map_err(process::cannot_run(&command))?;
        Ok(result.status.success().then(|| Input::from_bytes(file.path.display().to_string(), result.stdout)))
    }
}
