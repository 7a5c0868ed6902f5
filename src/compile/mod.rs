//! The driver: a module in, an object out.
//!
//! At -O0 it streams: a worker reads, verifies, compiles and drops one function at a time, so memory follows the
//! largest function and the output. Higher levels decode every body and optimize first, and then stream from memory.
//! Either way only what the roots lead to is compiled.

mod files;
pub mod processor;
mod queue;
mod worker;

use crate::{CompileOptions, Emit, Level, Timings};
use pilaster_ir::read::{BodySource, LazyProgram, ReadOptions};
use pilaster_ir::{Module, Program, Result, print, verify};
use pilaster_x86::object::{self, Retention};
use pilaster_x86::{FileReader, Target, machine::Goal};
use worker::{Origin, Worker};

/// Compiles a module that was opened with [`CompileOptions::read_options`].
pub fn compile_opened(mut lazy: LazyProgram<'_>, options: &CompileOptions, timings: &mut Timings) -> Result<Vec<u8>> {
    timings.measure("verify module tables", || verify::module(&lazy.module))?;
    if options.level == Level::O0 && options.emit != Emit::LlvmIr && !pilaster_passes::has_coroutines(&lazy.module) {
        processor::apply(&mut lazy.module, options)?;
        let output = generate(&lazy.module, &*lazy.source, Origin::Input, options, timings)?;
        options.dispose(lazy);
        return Ok(output);
    }
    let bodies = timings.measure("read and verify", || lazy.decode_all())?;
    compile_program(lazy.into_program(bodies), options, timings)
}

/// Verifies the module's tables, then decodes and verifies every body.
pub fn read_all(lazy: LazyProgram<'_>) -> Result<Program> {
    verify::module(&lazy.module)?;
    let bodies = lazy.decode_all()?;
    Ok(lazy.into_program(bodies))
}

/// Optimizes and compiles a program that has been verified.
pub fn compile_program(mut program: Program, options: &CompileOptions, timings: &mut Timings) -> Result<Vec<u8>> {
    let output = compile_in_place(&mut program, options, timings)?;
    options.dispose(program);
    Ok(output)
}

pub fn compile_in_place(program: &mut Program, options: &CompileOptions, timings: &mut Timings) -> Result<Vec<u8>> {
    processor::apply(&mut program.module, options)?;
    crate::optimize(program, options.pass_level(), &options.passes, options.time_passes.then_some(timings))?;
    emit(program, options, timings)
}

/// The output for a program that has been through a level's passes.
pub fn emit(program: &Program, options: &CompileOptions, timings: &mut Timings) -> Result<Vec<u8>> {
    match options.emit {
        Emit::LlvmIr => Ok(timings.measure("print", || print::module(&program.module, &program.bodies))),
        _ => generate(&program.module, &program.bodies, Origin::Optimizer, options, timings),
    }
}

pub fn target<'m>(module: &'m Module, options: &CompileOptions) -> Result<Target<'m>> {
    let goal = match options.level {
        Level::O0 => Goal::CompileTime,
        Level::O1 | Level::O2 | Level::O3 => Goal::Speed,
        Level::Os => Goal::Size,
    };
    let reader = options.include_directories.as_deref().map(|directories| |name: &[u8]| files::read(directories, name));
    let mut target = Target::with_files(module, goal, reader.as_ref().map(|reader| reader as FileReader<'_>))?;
    target.checks_allocation = options.passes.verify_each;
    target.relocation = options.relocation.unwrap_or(target.relocation);
    #[cfg(feature = "dwarf")]
    if !options.strip_debug {
        let split = options.split_debug.as_deref().filter(|_| options.emit == Emit::Object);
        target.debug = pilaster_x86::debug::Format::of(module, split.map(|path| path.as_os_str().as_encoded_bytes()));
    }
    Ok(target)
}

fn generate(
    module: &Module,
    source: &dyn BodySource,
    origin: Origin,
    options: &CompileOptions,
    timings: &mut Timings,
) -> Result<Vec<u8>> {
    let target = target(module, options)?;
    let retention = Retention::new(&target)?;
    let ledger = timings.ledger.clone();
    let new_worker = || Worker::new(&target, source, origin, options, ledger.as_deref());
    let (pieces, workers) = queue::run(module, source, &retention, Retention::roots(&target), &new_worker)?;
    for (stage, time) in workers.iter().flat_map(|worker| worker.timings().iter()) {
        timings.add(stage, time);
    }
    // The output can reuse their memory.
    drop(workers);
    let sections =
        object::Options { function_sections: options.function_sections, data_sections: options.data_sections };
    let write = if options.emit == Emit::Assembly { object::write_text } else { object::write };
    let output = timings.measure("lay out object", || write(&target, &retention, &pieces, sections))?;
    options.dispose(pieces);
    Ok(output)
}

impl CompileOptions {
    /// The parts of the input that a compilation with these options uses.
    #[doc(hidden)]
    pub fn read_options(&self) -> ReadOptions {
        let debug_info = !self.strip_debug;
        match self.emit {
            Emit::LlvmIr => ReadOptions { debug_info, ..ReadOptions::EVERYTHING },
            _ => {
                let optimizes = self.level != Level::O0;
                ReadOptions {
                    debug_info,
                    attachments: optimizes,
                    unique_constants: optimizes,
                    ..ReadOptions::CODE_ONLY
                }
            }
        }
    }

    /// The level whose passes run.
    pub(crate) fn pass_level(&self) -> Level {
        if self.skip_optimizer { Level::O0 } else { self.level }
    }

    fn dispose<T>(&self, tables: T) {
        if self.leak_memory {
            std::mem::forget(tables);
        }
    }
}
