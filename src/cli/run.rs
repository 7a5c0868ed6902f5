//! `pilaster run`: a module's `main`, compiled into memory or interpreted.

use super::diagnostic::Diagnostic;
use super::input::Input;
use pilaster::internal::{Image, Libraries, Timings, prepare, read_all};
use pilaster::{CompileOptions, Level};
use pilaster_ir::read::ReadOptions;
use std::ffi::{CString, OsString};
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::{self, ExitCode};

/// Of a stack that has overflowed, the rest says nothing new.
const CALLERS_SHOWN: usize = 16;

#[derive(clap::Args)]
pub struct Arguments {
    /// The module, as bitcode or text; `-` for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// The optimization level, as in -O2 or -Os
    #[arg(short = 'O', value_enum, default_value_t)]
    level: Level,

    /// Look for undefined symbols in this shared library too; may be repeated
    #[arg(long, value_name = "LIB")]
    load: Vec<PathBuf>,

    /// Name the functions for Linux perf, in /tmp/perf-PID.map
    #[arg(long)]
    perf_map: bool,

    /// Leave out debug information, and save the time that it takes
    #[arg(long)]
    strip_debug: bool,

    /// Interpret the IR instead of compiling it, and stop at undefined behaviour
    #[arg(long, conflicts_with_all = ["level", "perf_map", "PassOptions"])]
    interpret: bool,

    /// Fail after interpreting this many instructions
    #[arg(long, value_name = "N", requires = "interpret")]
    max_steps: Option<u64>,

    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    program_arguments: Vec<OsString>,

    #[command(flatten)]
    passes: pilaster::PassOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let input = Input::load(&arguments.input)?;
    let mut libraries = Libraries::default();
    for path in &arguments.load {
        // To `dlopen`, a bare name is never a file in the current directory.
        let path = path.canonicalize().unwrap_or_else(|_| path.clone());
        // SAFETY: running the user's code is what this command is for.
        unsafe { libraries.load(&path) }?;
    }
    let words = arguments.program_arguments.iter().map(OsString::as_os_str);
    let words = Vec::from_iter([arguments.input.as_os_str()].into_iter().chain(words).map(OsStrExt::as_bytes));
    if arguments.interpret {
        interpret(&input, &libraries, &words, arguments.max_steps)
    } else {
        compile_and_run(&input, &libraries, &words, arguments)
    }
}

fn interpret(
    input: &Input,
    libraries: &Libraries,
    words: &[&[u8]],
    steps: Option<u64>,
) -> Result<ExitCode, Diagnostic> {
    let mut stack = Vec::new();
    let status = input.process(ReadOptions::EVERYTHING, |program| {
        let program = read_all(program)?;
        restore_signals();
        // SAFETY: running the user's code is what this command is for.
        unsafe { pilaster::internal::interpret(&program, libraries, words, steps) }.map_err(|failure| {
            stack = failure.stack;
            failure.error
        })
    });
    status.map(|status| ExitCode::from(status as u8)).map_err(|diagnostic| {
        let (shown, hidden) = stack.split_at(stack.len().min(1 + CALLERS_SHOWN));
        let diagnostic = input.with_call_stack(diagnostic, shown);
        if hidden.is_empty() { diagnostic } else { diagnostic.with_note(format!("and {} more calls", hidden.len())) }
    })
}

fn compile_and_run(
    input: &Input,
    libraries: &Libraries,
    words: &[&[u8]],
    arguments: &Arguments,
) -> Result<ExitCode, Diagnostic> {
    let mut options = CompileOptions::at(arguments.level);
    (options.strip_debug, options.passes) = (arguments.strip_debug, arguments.passes.clone());
    let read_options = options.read_options();
    let mut image = input.process(read_options, |mut program| {
        prepare(&mut program.module, &mut options);
        let object = pilaster::internal::compile_opened(program, &options, &mut Timings::default())?;
        // SAFETY: running the user's code is what this command is for.
        unsafe { Image::load(&object, libraries) }
    })?;
    if arguments.perf_map {
        write_perf_map(&image)?;
    }
    let strings = Vec::from_iter(words.iter().map(|&word| CString::new(word).unwrap_or_default()));
    let pointers = Vec::from_iter(strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]));
    restore_signals();
    // SAFETY: as above. The image and the arguments are never dropped, since `exit` does not return.
    let status = unsafe { image.run_main(&pointers) };
    process::exit(status.map_err(|error| input.diagnose(&error, read_options))?)
}

fn write_perf_map(image: &Image) -> Result<(), Diagnostic> {
    let path = format!("/tmp/perf-{}.map", process::id());
    let lines = String::from_iter(image.functions().map(|(name, addresses)| {
        format!("{:x} {:x} {}\n", addresses.start, addresses.end - addresses.start, name.replace('\n', " "))
    }));
    // Anyone can put a link in /tmp.
    let file = File::options().write(true).create(true).truncate(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .map_err(|error| Diagnostic::new(format!("cannot write {path}: {error}")))
}

/// Undoes what Rust's run-time library has set up, so that the program dies of a signal as it would on its own.
fn restore_signals() {
    for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}
