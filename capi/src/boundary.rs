//! What every exported function does: check its pointers, and keep panics on this side.

use crate::error::PilasterError;
use pilaster::internal::InternalError;
use pilaster::{Error, Result};
use std::ffi::{CStr, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice};

/// Runs `work`, and returns null or its error. A panic becomes an error too.
pub fn attempt(work: impl FnOnce() -> Result<()>) -> *mut PilasterError {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let place = payload.downcast_ref::<InternalError>().map(|place| format!(" {place}")).unwrap_or_default();
        Err(Error::new(format_args!("internal error{place}, which is a bug in Pilaster")))
    });
    outcome.map_or_else(|error| handle(PilasterError::new(&error)), |()| ptr::null_mut())
}

/// As [`attempt`], for work whose result goes to `out`, the parameter called `name`.
pub unsafe fn produce<T>(out: *mut *mut T, name: &str, work: impl FnOnce() -> Result<*mut T>) -> *mut PilasterError {
    attempt(|| {
        let out = ptr::NonNull::new(out).ok_or_else(|| null(name))?;
        // SAFETY: it is valid if it is not null. It need not be initialized.
        unsafe {
            out.write(ptr::null_mut());
            out.write(work()?);
        }
        Ok(())
    })
}

pub fn handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// Frees what [`handle`] made, unless it is null.
pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the caller gives the handle up. There is nobody to tell of a panic but the hook.
        drop(panic::catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(handle) }))));
    }
}

fn null(name: &str) -> Error {
    Error::new(format_args!("the argument `{name}` is null"))
}

pub unsafe fn shared<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: it is valid if it is not null.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

pub unsafe fn exclusive<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: it is valid if it is not null, and no other call uses it.
    unsafe { pointer.as_mut() }.ok_or_else(|| null(name))
}

pub unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<&'a CStr> {
    // SAFETY: it is terminated if it is not null.
    if pointer.is_null() { Err(null(name)) } else { Ok(unsafe { CStr::from_ptr(pointer) }) }
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let string = unsafe { string(pointer, name) }?;
    string.to_str().map_err(|_| Error::new(format_args!("the argument `{name}` is not UTF-8")))
}

/// A module in bitcode or text.
pub unsafe fn module<'a>(input: *const c_void, size: usize) -> Result<&'a [u8]> {
    if input.is_null() {
        return Err(null("input"));
    } else if isize::try_from(size).is_err() {
        return Err(Error::new(format_args!("the argument `size` is {}", size.cast_signed())));
    }
    // SAFETY: it has that size if it is not null.
    Ok(unsafe { slice::from_raw_parts(input.cast(), size) })
}
