//! `pilaster compile`: one module in, one object out.

use super::diagnostic::{Diagnostic, print_to_stderr};
use super::input::Input;
use super::{is_standard_stream, output};
use pilaster::{CompileOptions, Emit, Level, Timings};
use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

#[derive(clap::Args)]
pub struct Arguments {
    /// The module, as bitcode or text; `-` for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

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

    /// Put each function in a section of its own, for the linker's --gc-sections
    #[arg(long)]
    function_sections: bool,

    /// Put each variable in a section of its own
    #[arg(long)]
    data_sections: bool,

    #[command(flatten)]
    passes: pilaster::PassOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Diagnostic> {
    let mut options = CompileOptions::default();
    options.level = arguments.level;
    options.emit = arguments.emit;
    options.time_passes = arguments.time_passes;
    options.function_sections = arguments.function_sections;
    options.data_sections = arguments.data_sections;
    options.leak_memory = true;
    options.passes = arguments.passes.clone();

    let output = arguments.output_path()?;
    let input = Input::load(&arguments.input)?;
    let mut timings = Timings::default();
    let start = std::time::Instant::now();
    let bytes = input.process(options.read_options(), |program| {
        timings.add("read module tables", start.elapsed());
        pilaster::compile_opened(program, &options, &mut timings)
    })?;
    timings.measure("write output", || output::write(&output, &bytes))?;
    if options.time_passes {
        print_to_stderr(&timings);
    }
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    fn output_path(&self) -> Result<PathBuf, Diagnostic> {
        let path = self.output.clone().map_or_else(|| self.default_output_path(), Ok)?;
        if self.emit == Emit::Object && is_standard_stream(&path) && io::stdout().is_terminal() {
            return Err(Diagnostic::new("will not write an object to a terminal; name a file with -o"));
        }
        Ok(path)
    }

    fn default_output_path(&self) -> Result<PathBuf, Diagnostic> {
        if is_standard_stream(&self.input) {
            return Ok(self.input.clone());
        }
        let path = Path::new(self.input.file_stem().unwrap_or_default()).with_added_extension(self.emit.extension());
        let identity = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        if identity(&path).is_some_and(|output| identity(&self.input) == Some(output)) {
            let path = path.display();
            return Err(Diagnostic::new(format!("the default output, {path}, is the input; name another with -o")));
        }
        Ok(path)
    }
}
