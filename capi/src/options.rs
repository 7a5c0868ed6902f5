//! Choosing how to compile.

use crate::boundary::{attempt, exclusive, free, handle, text};
use crate::error::PilasterError;
use pilaster::{CompileOptions, Emit, Error, Level, RelocationModel, Result};
use std::ffi::c_char;

/// No optimization, for the quickest compile. It is the default.
pub const PILASTER_LEVEL_O0: u32 = 0;
/// Most of the gain for little of the time.
pub const PILASTER_LEVEL_O1: u32 = 1;
/// Fast code.
pub const PILASTER_LEVEL_O2: u32 = 2;
/// Fast code, at more cost in size.
pub const PILASTER_LEVEL_O3: u32 = 3;
/// Small code.
pub const PILASTER_LEVEL_OS: u32 = 4;

/// A relocatable ELF object. It is the default.
pub const PILASTER_EMIT_OBJECT: u32 = 0;
/// Assembly text.
pub const PILASTER_EMIT_ASSEMBLY: u32 = 1;
/// LLVM text, after the level's passes.
pub const PILASTER_EMIT_LLVM_IR: u32 = 2;

/// What the module's flags ask for. It is the default.
pub const PILASTER_RELOCATION_MODULE: u32 = 0;
/// For an executable at a fixed address.
pub const PILASTER_RELOCATION_STATIC: u32 = 1;
/// For an executable at any address.
pub const PILASTER_RELOCATION_PIE: u32 = 2;
/// For a shared library too.
pub const PILASTER_RELOCATION_PIC: u32 = 3;

/// How to compile. A setter that fails changes nothing.
pub struct PilasterOptions(CompileOptions);

/// The options behind a pointer for which null means the defaults.
pub(crate) unsafe fn or_default(options: *const PilasterOptions) -> CompileOptions {
    // SAFETY: the header's rule.
    unsafe { options.as_ref() }.map(|options| options.0.clone()).unwrap_or_default()
}

unsafe fn change(
    options: *mut PilasterOptions,
    work: impl FnOnce(&mut CompileOptions) -> Result<()>,
) -> *mut PilasterError {
    // SAFETY: the header's rule.
    attempt(|| work(&mut unsafe { exclusive(options, "options") }?.0))
}

fn unknown(number: u32, family: &str) -> Error {
    Error::new(format_args!("{number} is none of the PILASTER_{family}_* constants of this version"))
}

/// The default options. It is never null.
#[unsafe(no_mangle)]
pub extern "C" fn pilaster_options_new() -> *mut PilasterOptions {
    handle(PilasterOptions(CompileOptions::default()))
}

/// Frees options, unless they are null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_options_free(options: *mut PilasterOptions) {
    // SAFETY: the header's rule.
    unsafe { free(options) }
}

/// Sets how hard to optimize, to one of PILASTER_LEVEL_*.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_options_set_level(options: *mut PilasterOptions, level: u32) -> *mut PilasterError {
    let level = match level {
        PILASTER_LEVEL_O0 => Ok(Level::O0),
        PILASTER_LEVEL_O1 => Ok(Level::O1),
        PILASTER_LEVEL_O2 => Ok(Level::O2),
        PILASTER_LEVEL_O3 => Ok(Level::O3),
        PILASTER_LEVEL_OS => Ok(Level::Os),
        _ => Err(unknown(level, "LEVEL")),
    };
    // SAFETY: the header's rule.
    unsafe { change(options, |options| level.map(|level| options.level = level)) }
}

/// Sets the kind of output, to one of PILASTER_EMIT_*. A JIT ignores it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_options_set_emit(options: *mut PilasterOptions, emit: u32) -> *mut PilasterError {
    let emit = match emit {
        PILASTER_EMIT_OBJECT => Ok(Emit::Object),
        PILASTER_EMIT_ASSEMBLY => Ok(Emit::Assembly),
        PILASTER_EMIT_LLVM_IR => Ok(Emit::LlvmIr),
        _ => Err(unknown(emit, "EMIT")),
    };
    // SAFETY: the header's rule.
    unsafe { change(options, |options| emit.map(|emit| options.emit = emit)) }
}

/// Sets where the code may be loaded, to one of PILASTER_RELOCATION_*. A JIT ignores it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_options_set_relocation(
    options: *mut PilasterOptions,
    model: u32,
) -> *mut PilasterError {
    let model = match model {
        PILASTER_RELOCATION_MODULE => Ok(None),
        PILASTER_RELOCATION_STATIC => Ok(Some(RelocationModel::Static)),
        PILASTER_RELOCATION_PIE => Ok(Some(RelocationModel::Pie)),
        PILASTER_RELOCATION_PIC => Ok(Some(RelocationModel::Pic)),
        _ => Err(unknown(model, "RELOCATION")),
    };
    // SAFETY: the header's rule.
    unsafe { change(options, |options| model.map(|model| options.relocation = model)) }
}

/// Sets the processor for functions that name none, such as "x86-64-v3" or "native". A name that Pilaster does not
/// know is an error when such a function is compiled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_options_set_cpu(
    options: *mut PilasterOptions,
    cpu: *const c_char,
) -> *mut PilasterError {
    // SAFETY: the header's rule.
    unsafe { change(options, |options| text(cpu, "cpu").map(|cpu| options.cpu = Some(cpu.into()))) }
}

/// Sets features such as "+avx2,-bmi", which override each function's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_options_set_features(
    options: *mut PilasterOptions,
    features: *const c_char,
) -> *mut PilasterError {
    // SAFETY: the header's rule.
    unsafe { change(options, |options| text(features, "features").map(|list| options.features = Some(list.into()))) }
}

/// Sets whether to leave out the module's debug information. By default it is kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_options_set_strip_debug(
    options: *mut PilasterOptions,
    strip: bool,
) -> *mut PilasterError {
    // SAFETY: the header's rule.
    unsafe {
        change(options, |options| {
            options.strip_debug = strip;
            Ok(())
        })
    }
}
