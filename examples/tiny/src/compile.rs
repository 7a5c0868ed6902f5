//! From bitcode to an object, with the three core crates.

use alloc::string::String;
use alloc::vec::Vec;
use pilaster_ir::read::{self, BodySource, LazyProgram, ReadOptions};
use pilaster_ir::verify::{self, Verifier};
use pilaster_ir::{Error, Function, Global, Module, Result, ensure_feature, error};
use pilaster_passes::{self as passes, Essentials, Settings};
use pilaster_x86::{Target, machine};

const OPTIMIZES: bool = cfg!(feature = "optimize");

pub fn compile(input: &[u8]) -> Result<Vec<u8>> {
    let options = ReadOptions {
        names: false,
        attachments: OPTIMIZES,
        debug_info: cfg!(feature = "dwarf"),
        unique_constants: OPTIMIZES,
    };
    let lazy = read::open(input, options)?;
    verify::module(&lazy.module).map_err(|error| locate(error, &lazy.module))?;
    if passes::has_coroutines(&lazy.module) {
        ensure_feature!("coroutines", "a coroutine");
        return as_a_whole(lazy);
    }
    if OPTIMIZES { as_a_whole(lazy) } else { one_by_one(&lazy) }
}

/// Reads, verifies, compiles and drops one function at a time.
fn one_by_one(lazy: &LazyProgram<'_>) -> Result<Vec<u8>> {
    let module = &lazy.module;
    let (mut decoder, mut verifier, mut essentials) =
        (lazy.source.decoder(module), Verifier::default(), Essentials::default());
    let mut read = |global, function: &mut Function| {
        decoder.decode(global, function)?;
        verifier.function(module, global, function)
    };
    generate(module, &mut |global, function| {
        read(global, function)?;
        let rows = Vec::from_iter(function.insts());
        essentials.run(module, global, function, &rows, &mut read).map(drop)
    })
}

/// Reads every function, for passes that look at more than one.
fn as_a_whole(lazy: LazyProgram<'_>) -> Result<Vec<u8>> {
    let bodies = lazy.decode_all().map_err(|error| locate(error, &lazy.module))?;
    let mut program = lazy.into_program(bodies);
    let settings = Settings {
        goal: if OPTIMIZES { passes::Goal::Speed } else { passes::Goal::Essentials },
        vectors: Some(pilaster_x86::vectors),
        implies_feature: Some(pilaster_x86::implies_feature),
        ..Settings::default()
    };
    passes::optimize(&mut program, settings, &()).map_err(|error| locate(error, &program.module))?;
    let mut decoder = program.bodies.decoder(&program.module);
    generate(&program.module, &mut |global, function| decoder.decode(global, function))
}

fn generate(module: &Module, body: &mut dyn FnMut(Global, &mut Function) -> Result<()>) -> Result<Vec<u8>> {
    let target = Target::new(module, if OPTIMIZES { machine::Goal::Speed } else { machine::Goal::CompileTime })?;
    #[cfg(feature = "dwarf")]
    let target = target.with_debug_information();
    pilaster_x86::compile_module(&target, Default::default(), body).map_err(|error| locate(error, module))
}

/// Puts the name of the function or the variable into the message.
fn locate(error: Error, module: &Module) -> Error {
    let Some(global) = error.place().global else { return error };
    error!("in @{}: {error}", String::from_utf8_lossy(module.global_name(global)))
}
