//! Reading an error.

use crate::boundary::free;
use std::ffi::{CString, c_char};
use std::ptr;

/// Why a call failed.
pub struct PilasterError {
    message: CString,
    global: Option<CString>,
    line: usize,
    column: usize,
}

impl PilasterError {
    pub(crate) fn new(error: &pilaster::Error) -> Self {
        // A name in the IR may hold a zero byte. This is how its text spells one.
        let terminated = |text: &str| CString::new(text.replace('\0', "\\00")).unwrap_or_default();
        Self {
            message: terminated(&error.to_string()),
            global: error.global().map(terminated),
            line: error.line().unwrap_or(0),
            column: error.column().unwrap_or(0),
        }
    }
}

/// The place and the cause, for a person to read. It lasts as long as the error. For null, it is "no error".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_error_message(error: *const PilasterError) -> *const c_char {
    // SAFETY: the header's rule.
    unsafe { error.as_ref() }.map_or(c"no error", |error| &error.message).as_ptr()
}

/// The name of the function or variable that the error is in, or null. It lasts as long as the error, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_error_global(error: *const PilasterError) -> *const c_char {
    // SAFETY: the header's rule.
    unsafe { error.as_ref() }.and_then(|error| error.global.as_ref()).map_or(ptr::null(), |name| name.as_ptr())
}

/// The line of the error in a text input, from 1. It is 0 if there is none, or for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_error_line(error: *const PilasterError) -> usize {
    // SAFETY: the header's rule.
    unsafe { error.as_ref() }.map_or(0, |error| error.line)
}

/// The byte within that line, from 1. It is 0 if there is none, or for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_error_column(error: *const PilasterError) -> usize {
    // SAFETY: the header's rule.
    unsafe { error.as_ref() }.map_or(0, |error| error.column)
}

/// Frees an error, unless it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_error_free(error: *mut PilasterError) {
    // SAFETY: the header's rule.
    unsafe { free(error) }
}
