//! The library's driver behind the cache, with errors placed in their files. Every subcommand that generates code uses it.

use super::cache::Cache;
use super::diagnostic::Diagnostic;
use super::input::Input;
use pilaster::ir::merge::Merger;
use pilaster::{CompileOptions, Timings};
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
        let is_watched = !self.options.passes.print_after.is_empty() || self.options.passes.limit.is_some();
        let cache = self.cache.as_ref().filter(|_| !is_watched);
        let entry = cache.map(|cache| (cache, cache.key(&self.options, inputs.iter().map(Input::bytes))));
        if let Some(bytes) = entry.and_then(|(cache, key)| timings.measure("read cache", || cache.get(key))) {
            return Ok(Compiled { bytes, is_cached: true, timings });
        }
        let bytes = match inputs {
            [input] => self.compile_one(input, &mut timings)?,
            _ => self.compile_merged(inputs, &mut timings)?,
        };
        if let Some((cache, key)) = entry {
            timings.measure("write cache", || cache.put(key, &bytes));
        }
        Ok(Compiled { bytes, is_cached: false, timings })
    }

    fn compile_one(&self, input: &Input, timings: &mut Timings) -> Result<Vec<u8>, Diagnostic> {
        let start = Instant::now();
        input.process(self.options.read_options(), |program| {
            timings.add("read module tables", start.elapsed());
            pilaster::compile_opened(program, &self.options, timings)
        })
    }

    fn compile_merged(&self, inputs: &[Input], timings: &mut Timings) -> Result<Vec<u8>, Diagnostic> {
        let options = self.options.read_options();
        let add = |merger: Merger, input: &Input| {
            merger.add(input.name(), input.bytes(), options).map_err(|error| input.diagnose(&error, options))
        };
        let merger = timings.measure("read and verify", || inputs.iter().try_fold(Merger::default(), add))?;
        let program = timings.measure("merge", || merger.finish()).map_err(|error| Diagnostic::new(error.message()))?;
        let names =
            Vec::from_iter(program.module.globals.keys().map(|global| program.module.global_name(global).to_vec()));
        pilaster::compile_program(program, &self.options, timings).map_err(|error| {
            let name = error.place().global.and_then(|global| names.get(global.number() as usize));
            let place = name.map_or("in".into(), |name| format!("in @{} of", String::from_utf8_lossy(name)));
            Diagnostic::new(error.message()).with_note(format!("{place} the merged module"))
        })
    }
}
