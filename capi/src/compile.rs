//! Compiling into a buffer.

use crate::boundary::{free, handle, module, produce};
use crate::error::PilasterError;
use crate::options::{self, PilasterOptions};
use std::ffi::c_void;
use std::ptr;

/// The output of a compilation.
pub struct PilasterBuffer {
    /// It ends with a zero that is no part of the output.
    terminated: Vec<u8>,
}

/// Compiles `size` bytes of bitcode or text, on the calling thread. The size of a text does not count a terminator.
/// Null `options` stand for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_compile(
    options: *const PilasterOptions,
    input: *const c_void,
    size: usize,
    output: *mut *mut PilasterBuffer,
) -> *mut PilasterError {
    // SAFETY: the header's rule.
    unsafe {
        produce(output, "output", || {
            let mut terminated = pilaster::compile(module(input, size)?, &options::or_default(options))?;
            terminated.reserve_exact(1);
            terminated.push(0);
            Ok(handle(PilasterBuffer { terminated }))
        })
    }
}

/// The bytes, which last as long as the buffer. A zero follows them, so text is a string. For null, it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_buffer_data(buffer: *const PilasterBuffer) -> *const c_void {
    // SAFETY: the header's rule.
    unsafe { buffer.as_ref() }.map_or(ptr::null(), |buffer| buffer.terminated.as_ptr().cast())
}

/// How many bytes there are, without that zero. For null, it is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_buffer_size(buffer: *const PilasterBuffer) -> usize {
    // SAFETY: the header's rule.
    unsafe { buffer.as_ref() }.map_or(0, |buffer| buffer.terminated.len() - 1)
}

/// Frees a buffer, unless it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_buffer_free(buffer: *mut PilasterBuffer) {
    // SAFETY: the header's rule.
    unsafe { free(buffer) }
}
