//! The C API. The comments on its exported items become those of `include/pilaster.h`, so they speak C.
//!
//! The ABI can only grow: every type is opaque, every option has a setter, and constants are plain integers that are
//! checked. Each function is unsafe for the one reason that the header's opening comment gives: its pointers must be
//! null or valid.

mod boundary;
mod compile;
mod error;
mod jit;
mod options;
#[cfg(test)]
mod tests;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn pilaster_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
