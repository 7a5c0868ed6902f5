//! Compiling into this process's memory.

use crate::boundary::{attempt, exclusive, free, handle, module, produce, shared, string, text};
use crate::error::PilasterError;
use crate::options::{self, PilasterOptions};
use pilaster::{Code, Jit};
use std::ffi::{OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

/// Compiles modules into memory. A symbol that a module does not define is looked for among those given to
/// pilaster_jit_define, then in the libraries given to pilaster_jit_load_library, then in the process, then in libm,
/// libgcc_s, libatomic and libstdc++.
pub struct PilasterJit(Jit);

/// A module in memory. It may outlive its JIT.
pub struct PilasterCode(Code);

/// The header promises that threads may share handles, and pass them on.
const _: fn() = || {
    fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(PilasterJit, PilasterCode, PilasterOptions)>();
};

/// Makes a JIT with a copy of `options`. Null stands for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_jit_new(
    options: *const PilasterOptions,
    jit: *mut *mut PilasterJit,
) -> *mut PilasterError {
    // SAFETY: the header's rule.
    unsafe { produce(jit, "jit", || Ok(handle(PilasterJit(Jit::new(&options::or_default(options)))))) }
}

/// Frees a JIT, unless it is null. The code that it has loaded stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_jit_free(jit: *mut PilasterJit) {
    // SAFETY: the header's rule.
    unsafe { free(jit) }
}

/// Gives the modules that are loaded from now on a function or a variable of the host's, or of other code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_jit_define(
    jit: *mut PilasterJit,
    name: *const c_char,
    address: *const c_void,
) -> *mut PilasterError {
    // SAFETY: the header's rule. Nothing is read at the address.
    attempt(|| unsafe {
        shared(address.cast::<()>(), "address")?;
        exclusive(jit, "jit")?.0.define(text(name, "name")?, address);
        Ok(())
    })
}

/// Opens a shared library for the rest of the process. A path without a slash is searched for as by dlopen.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_jit_load_library(jit: *mut PilasterJit, path: *const c_char) -> *mut PilasterError {
    // SAFETY: the header's rule. The caller answers for the library's constructors.
    attempt(|| unsafe {
        exclusive(jit, "jit")?.0.load_library(OsStr::from_bytes(string(path, "path")?.to_bytes()).as_ref())
    })
}

/// Compiles and links `size` bytes of bitcode or text, and runs the module's constructors, all on the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_jit_load(
    jit: *const PilasterJit,
    input: *const c_void,
    size: usize,
    code: *mut *mut PilasterCode,
) -> *mut PilasterError {
    // SAFETY: the header's rule. The caller answers for the module's code.
    unsafe {
        produce(code, "code", || Ok(handle(PilasterCode(shared(jit, "jit")?.0.load_bytes(module(input, size)?)?))))
    }
}

/// Finds a function or a variable that is neither local to the module nor thread-local.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_code_lookup(
    code: *const PilasterCode,
    name: *const c_char,
    address: *mut *mut c_void,
) -> *mut PilasterError {
    // SAFETY: the header's rule.
    unsafe { produce(address, "address", || Ok(shared(code, "code")?.0.address(text(name, "name")?)?.cast_mut())) }
}

/// Runs the module's destructors and frees its code and data, unless it is null. None of its functions may be running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pilaster_code_free(code: *mut PilasterCode) {
    // SAFETY: the header's rule.
    unsafe { free(code) }
}
