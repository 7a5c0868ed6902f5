//! Turns one function in LLVM text into machine code, for a host that has no more than `memcpy` and its kin.

#![no_std]

extern crate alloc;

mod arena;

use alloc::vec::Vec;
use core::ffi::{CStr, c_char};
use pilaster_ir::read::{self, ReadOptions};
use pilaster_ir::{Result, bail, ensure, verify};
use pilaster_passes::Settings;
use pilaster_x86::{FunctionCompiler, Target, machine::Goal};

/// Writes the code of the function `name` of the module `text` to `out`, and returns its length. After a failure it
/// returns 0, and `out` holds as much of a message as fits, with a terminator.
///
/// # Safety
/// The strings must be terminated, and `out` must have room for `capacity` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bare_compile(
    text: *const c_char,
    name: *const c_char,
    out: *mut u8,
    capacity: usize,
) -> usize {
    // SAFETY: the caller's promise.
    let (text, name, out) = unsafe {
        out.write_bytes(0, capacity);
        (CStr::from_ptr(text), CStr::from_ptr(name), core::slice::from_raw_parts_mut(out, capacity))
    };
    let outcome = compile(text.to_bytes(), name.to_bytes()).and_then(|code| {
        ensure!(code.len() <= capacity, "the code has {} bytes, which do not fit", code.len());
        out[..code.len()].copy_from_slice(&code);
        Ok(code.len())
    });
    outcome.unwrap_or_else(|error| {
        let length = error.message().len().min(capacity.saturating_sub(1));
        out[..length].copy_from_slice(&error.message().as_bytes()[..length]);
        0
    })
}

fn compile(text: &[u8], name: &[u8]) -> Result<Vec<u8>> {
    let lazy = read::open(text, ReadOptions::CODE_ONLY)?;
    verify::module(&lazy.module)?;
    let bodies = lazy.decode_all()?;
    let mut program = lazy.into_program(bodies);
    pilaster_passes::optimize(&mut program, Settings::default(), &())?;

    let found = program.module.find_global(name).and_then(|global| Some((global, program.bodies[global].as_ref()?)));
    let Some((global, body)) = found else { bail!("the module exports no such function") };
    let target = Target::new(&program.module, Goal::Speed)?;
    let piece = FunctionCompiler::default().compile(&target, global, body, None, &mut |_, _| {})?;
    ensure!(
        piece.contents.relocations.is_empty() && piece.differences.is_empty(),
        "the function refers to a symbol or to data, and so needs a linker"
    );
    Ok(piece.contents.bytes)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}

/// Rust's precompiled `alloc` names this for unwinding, which never starts.
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}
