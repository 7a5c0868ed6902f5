//! Compiling into this process's memory.

use super::{Error, Result};
use crate::jit::{self, Image};
use crate::{CompileOptions, Libraries, Timings};
use pilaster_ir::read;
use std::ffi::c_void;
use std::path::Path;

/// Compiles modules into memory, and links them to the host.
///
/// A symbol that a module does not define is looked for among those given to [`define`](Self::define), then in the
/// libraries given to [`load_library`](Self::load_library), then in the process, then in `libm`, `libgcc_s`, `libatomic`
/// and `libstdc++`. No page is ever writable and executable at once.
pub struct Jit {
    options: CompileOptions,
    libraries: Libraries,
}

impl Jit {
    /// A JIT that compiles with `options`. Their kind of output and relocation model do not apply.
    pub fn new(options: &CompileOptions) -> Self {
        Self { options: options.clone(), libraries: Libraries::default() }
    }

    /// Gives the modules that are loaded from now on a function or a variable of the host's, or of another [`Code`].
    pub fn define(&mut self, name: &str, address: *const c_void) {
        self.libraries.define(name, address);
    }

    /// Opens a shared library for the rest of the process. A name without a slash is searched for as `dlopen` does.
    ///
    /// # Safety
    /// The library's constructors run, and can do anything.
    pub unsafe fn load_library(&mut self, path: &Path) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.libraries.load(path) }.map_err(Error::new)
    }

    /// Compiles and links a module in bitcode or text, and runs its constructors.
    ///
    /// # Safety
    /// The module's constructors and ifunc resolvers run now, and its destructors when the [`Code`] is dropped. They can
    /// do anything.
    pub unsafe fn load_bytes(&self, input: &[u8]) -> Result<Code> {
        let mut options = self.options.clone();
        let reading = options.read_options();
        let image = read::open(input, reading).and_then(|mut lazy| {
            jit::prepare(&mut lazy.module, &mut options);
            let object = crate::compile_opened(lazy, &options, &mut Timings::default())?;
            // SAFETY: the caller's promise.
            unsafe { Image::load(&object, &self.libraries) }
        });
        let mut image = image.map_err(|error| Error::in_input(&error, input, reading))?;
        // SAFETY: the caller's promise. The list is a constant, so it outlives whatever keeps it.
        unsafe { image.initialize(const { &[std::ptr::null()] }) };
        Ok(Code { image })
    }
}

/// A module in memory. Dropping it runs its destructors and frees its code and data, so by then none of its functions may
/// be running.
pub struct Code {
    image: Image,
}

impl Code {
    /// The address of a function or a variable that is neither local to the module nor thread-local.
    pub fn address(&self, name: &str) -> Result<*const c_void> {
        self.image.symbol(name).ok_or_else(|| Error::new(format_args!("the module exports no symbol named `{name}`")))
    }
}
