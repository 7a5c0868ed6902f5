//! The library's driver behind the cache, with errors placed in their files. Every subcommand that generates code uses it.

use super::cache::Cache;
use super::diagnostic::Diagnostic;
use super::input::Input;
use super::output;
use pilaster::CompileOptions;
use pilaster::internal::Timings;
use pilaster_ir::Module;
use pilaster_ir::merge::Merger;
use std::path::Path;
use std::time::Instant;

pub struct Compiler {
    pub options: CompileOptions,
    pub cache: Option<Cache>,
}

pub struct Compiled {
    pub bytes: Vec<u8>,
    pub is_cached: bool,
    pub timings: Timings,
}

impl Compiler {
    /// Several inputs are merged into one module.
    pub fn compile(&self, inputs: &[Input]) -> Result<Compiled, Diagnostic> {
        let mut timings = Timings::default();
        // Whoever watches the passes wants them to run.
        let is_watched = !self.options.passes.print_after.is_empty()
            || self.options.passes.limit.is_some()
            || self.options.passes.print_machine;
        let cache = self.cache.as_ref().filter(|_| !is_watched);
        let entry = cache.map(|cache| (cache, cache.key(&self.options, inputs.iter().map(Input::bytes))));
        if let Some(bytes) = entry.and_then(|(cache, key)| timings.measure("read cache", || cache.get(key))) {
            return Ok(Compiled { bytes, is_cached: true, timings });
        }
        let mut options = self.options.clone();
        let bytes = match inputs {
            [input] => compile_one(input, &mut options, &mut timings)?,
            _ => compile_merged(inputs, &mut options, &mut timings)?,
        };
        // The key does not cover other files.
        if let Some((cache, key)) = entry.filter(|_| options.include_directories.is_none()) {
            timings.measure("write cache", || cache.put(key, &bytes));
        }
        Ok(Compiled { bytes, is_cached: false, timings })
    }

    /// Writes an output, and its split debug information where the options say.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
        match (&self.options.split_debug, pilaster::internal::split_files(bytes)) {
            (Some(split), (object, Some(debug))) => {
                output::write(split, debug).and_then(|()| output::write(path, object))
            }
            _ => output::write(path, bytes),
        }
    }
}

/// Lets the module read files if its assembly asks for any, and only then.
fn allow_named_files(options: &mut CompileOptions, module: &Module) {
    let mentions = |word: &[u8]| module.assembly.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
    let directories = options.include_directories.take().unwrap_or_default();
    options.include_directories = (mentions(b".incbin") || mentions(b".include")).then_some(directories);
}

fn compile_one(input: &Input, options: &mut CompileOptions, timings: &mut Timings) -> Result<Vec<u8>, Diagnostic> {
    let start = Instant::now();
    input.process(options.read_options(), |program| {
        timings.add("read module tables", start.elapsed());
        allow_named_files(options, &program.module);
        pilaster::internal::compile_opened(program, options, timings)
    })
}

fn compile_merged(
    inputs: &[Input],
    options: &mut CompileOptions,
    timings: &mut Timings,
) -> Result<Vec<u8>, Diagnostic> {
    let parts = options.read_options();
    let add = |merger: Merger, input: &Input| {
        merger.add(input.name(), input.bytes(), parts).map_err(|error| input.diagnose(&error, parts))
    };
    let merger = timings.measure("read and verify", || inputs.iter().try_fold(Merger::default(), add))?;
    let program = timings.measure("merge", || merger.finish()).map_err(|error| Diagnostic::new(error.message()))?;
    let names = Vec::from_iter(program.module.globals.keys().map(|global| program.module.global_name(global).to_vec()));
    allow_named_files(options, &program.module);
    pilaster::internal::compile_program(program, options, timings).map_err(|error| {
        let name = error.place().global.and_then(|global| names.get(global.number() as usize));
        let place = name.map_or("in".into(), |name| format!("in @{} of", String::from_utf8_lossy(name)));
        Diagnostic::new(error.message()).with_note(format!("{place} the merged module"))
    })
}
