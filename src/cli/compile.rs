//! `pilaster compile`: one module to one output, many to many, or many merged into one.

use super::batch::{self, sources};
use super::cache::{self, Cache};
use super::compiler::{Compiled, Compiler};
use super::diagnostic::{Diagnostic, print_to_stderr};
use super::heap;
use super::input::Input;
use super::is_standard_stream;
use pilaster::{CompileOptions, Emit, Level, RelocationModel};
use std::io::{IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

#[derive(clap::Args)]
pub struct Arguments {
    /// The module, as bitcode or text; `-` for standard input. With --out-dir or --merge, any number of files,
    /// directories, archives and @lists
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,

    /// The optimization level, as in -O2 or -Os
    #[arg(short = 'O', value_enum, default_value_t)]
    level: Level,

    /// Where to write; `-` for standard output [default: IN's stem with .o, .s or .ll, in the current directory]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// What to write
    #[arg(long, value_name = "KIND", value_enum, default_value_t)]
    emit: Emit,

    /// Print the time of each stage and pass on standard error
    #[arg(long)]
    time_passes: bool,

    /// Compile each module to a file of its own in this directory
    #[arg(long, value_name = "DIR", conflicts_with_all = ["output", "merge"], help_heading = "Projects")]
    out_dir: Option<PathBuf>,

    /// Make one module of all the inputs before optimizing
    #[arg(long, help_heading = "Projects")]
    merge: bool,

    /// Reuse outputs that are in this directory, and keep new ones there
    #[arg(long, value_name = "DIR", help_heading = "Projects")]
    cache: Option<PathBuf>,

    /// The most that the cache may hold
    #[arg(long, value_name = "SIZE", requires = "cache", help_heading = "Projects")]
    #[arg(default_value = cache::DEFAULT_LIMIT, value_parser = cache::parse_size)]
    cache_size: u64,

    /// With `json`, also print a record for each module on standard output
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t, help_heading = "Projects")]
    message_format: MessageFormat,

    /// Put each function in a section of its own, for the linker's --gc-sections
    #[arg(long, help_heading = "Code")]
    function_sections: bool,

    /// Put each variable in a section of its own
    #[arg(long, help_heading = "Code")]
    data_sections: bool,

    /// Where the code may be loaded [default: as the module says, or pic]
    #[arg(long, value_name = "MODEL", value_enum, help_heading = "Code")]
    relocation_model: Option<Relocation>,

    /// The processor for functions that name none, such as x86-64-v3, or `native`
    #[arg(long, value_name = "NAME", help_heading = "Code")]
    cpu: Option<String>,

    /// Turn features on or off in every function, as in +avx2,-bmi
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, help_heading = "Code")]
    features: Option<String>,

    /// Leave out debug information, and save the time that it takes
    #[arg(long, help_heading = "Debug information")]
    strip_debug: bool,

    /// Write the debug information that the linker need not see to this .dwo file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["out_dir", "strip_debug"], help_heading = "Debug information")]
    split_debug: Option<PathBuf>,

    #[command(flatten)]
    passes: pilaster::PassOptions,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum MessageFormat {
    #[default]
    Human,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Relocation {
    Static,
    Pie,
    Pic,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let cache = arguments.cache.as_ref().map(|directory| Cache::open(directory, arguments.cache_size)).transpose()?;
    let compiler = Compiler { options: arguments.options(), cache };
    if let Some(directory) = &arguments.out_dir {
        return batch::run(&compiler, &arguments.inputs, directory, arguments.message_format);
    }
    let path = arguments.output_path()?;
    let result = arguments.load().and_then(|inputs| compiler.compile(&inputs)).and_then(|mut compiled| {
        compiled.timings.measure("write output", || compiler.write(&path, &compiled.bytes))?;
        Ok(compiled)
    });
    if arguments.message_format == MessageFormat::Json {
        print_record(&arguments.inputs[0], None, result.as_ref().map(|compiled| (&*path, compiled)));
    }
    let timings = result?.timings;
    if arguments.time_passes {
        print_to_stderr(&timings);
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints one line of JSON about a module.
pub fn print_record(input: &Path, member: Option<&str>, outcome: Result<(&Path, &Compiled), &Diagnostic>) {
    let record = serde_json::json!({
        "input": input.to_string_lossy(),
        "member": member,
        "status": outcome.map_or("failed", |(_, compiled)| if compiled.is_cached { "cached" } else { "compiled" }),
        "output": outcome.ok().map(|(path, _)| path.to_string_lossy()),
        "bytes": outcome.ok().map(|(_, compiled)| compiled.bytes.len()),
        "error": outcome.err().map(Diagnostic::to_string),
    });
    // A reader that has gone, such as `head`, is no reason to stop compiling.
    let _ = writeln!(io::stdout().lock(), "{record}");
}

/// Refuses an output whose name we chose, if it is the input.
pub fn check_distinct(input: &Path, output: &Path) -> Result<(), Diagnostic> {
    let identity = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    if identity(output).is_some_and(|output| identity(input) == Some(output)) {
        let output = output.display();
        return Err(Diagnostic::new(format!("the default output, {output}, is the input; name another with -o")));
    }
    Ok(())
}

impl Arguments {
    fn options(&self) -> CompileOptions {
        let mut options = CompileOptions::default();
        (options.level, options.emit, options.time_passes) = (self.level, self.emit, self.time_passes);
        (options.function_sections, options.data_sections) = (self.function_sections, self.data_sections);
        options.relocation = self.relocation_model.map(|model| match model {
            Relocation::Static => RelocationModel::Static,
            Relocation::Pie => RelocationModel::Pie,
            Relocation::Pic => RelocationModel::Pic,
        });
        (options.cpu, options.features) = (self.cpu.clone(), self.features.clone());
        (options.strip_debug, options.split_debug) = (self.strip_debug, self.split_debug.clone());
        options.leak_memory = self.out_dir.is_none();
        options.passes = self.passes.clone();
        options
    }

    fn load(&self) -> Result<Vec<Input>, Diagnostic> {
        match &*self.inputs {
            _ if self.merge => {
                let found = sources::find(&self.inputs, None);
                let failures = found.failures.into_iter().map(|(_, failure)| Err(failure));
                failures.chain(found.sources.iter().map(sources::Source::load)).collect()
            }
            [path] if !is_standard_stream(path) && path.is_dir() => {
                Err(Diagnostic::new("a directory needs --out-dir DIR, or --merge"))
            }
            [path] => Ok(vec![Input::load(path).inspect(|input| heap::expect_input(input.bytes().len()))?]),
            _ => Err(Diagnostic::usage("several inputs need --out-dir DIR, or --merge to become one output")),
        }
    }

    fn output_path(&self) -> Result<PathBuf, Diagnostic> {
        let path = self.output.clone().map_or_else(|| self.default_output_path(), Ok)?;
        if self.emit == Emit::Object && is_standard_stream(&path) && io::stdout().is_terminal() {
            return Err(Diagnostic::usage("will not write an object to a terminal; name a file with -o"));
        } else if self.message_format == MessageFormat::Json && is_standard_stream(&path) {
            return Err(Diagnostic::usage("JSON records take standard output; name a file with -o"));
        } else if self.split_debug.as_ref().is_some_and(|split| *split == path || self.emit != Emit::Object) {
            return Err(Diagnostic::usage("--split-debug needs an object as the output, and a file other than that"));
        }
        Ok(path)
    }

    fn default_output_path(&self) -> Result<PathBuf, Diagnostic> {
        let input = &self.inputs[0];
        if self.merge {
            return Err(Diagnostic::usage("--merge needs the output's name; give it with -o"));
        } else if is_standard_stream(input) {
            return Ok(input.clone());
        }
        let path = Path::new(input.file_stem().unwrap_or_default()).with_added_extension(self.emit.extension());
        check_distinct(input, &path)?;
        Ok(path)
    }
}
