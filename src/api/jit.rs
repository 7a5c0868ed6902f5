//! Compiling into this process's memory.

use super::module::State;
use super::signature::Exports;
use super::{Error, FunctionPointer, Module, Result};
use crate::jit::{self, Image, direct};
use crate::{CompileOptions, Level, Libraries, Timings, compile};
use pilaster_ir::{self as ir, read};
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
    announces: bool,
}

impl Jit {
    /// A JIT that compiles with `options`. Their kind of output and relocation model do not apply.
    pub fn new(options: &CompileOptions) -> Self {
        Self { options: options.clone(), libraries: Libraries::default(), announces: false }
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

    /// Whether gdb and lldb are told of every module, so that they can name its functions. It is off at first.
    ///
    /// They are always told of one that was parsed or that defines a variable. Any other is then linked by way of an object
    /// too, which for a small module takes several times as long.
    pub fn set_debuggable(&mut self, debuggable: bool) {
        self.announces = debuggable;
    }

    /// Optimizes, compiles and links a module, and runs its constructors.
    ///
    /// # Safety
    /// The module's constructors and ifunc resolvers run now, and its destructors when the [`Code`] is dropped. They can
    /// do anything. Only a module that was parsed can have any.
    pub unsafe fn load(&self, mut module: Module) -> Result<Code> {
        module.check()?;
        let state = module.state_mut();
        let exports = Exports::of(&state.program.module);
        // SAFETY: the caller's promise.
        let memory = unsafe { self.link(state) }.map_err(|error| Error::in_module(&error, &state.program.module))?;
        Ok(Code { exports, memory })
    }

    unsafe fn link(&self, state: &mut State) -> ir::Result<Memory> {
        let (program, mut options) = (&mut state.program, self.options.clone());
        jit::prepare(&mut program.module, &mut options);
        compile::processor::apply(&mut program.module, &options)?;
        if state.needs_essentials || options.pass_level() != Level::O0 {
            crate::optimize::optimize_with(
                &mut state.scratch.passes,
                program,
                options.pass_level(),
                &options.passes,
                None,
            )?;
        }
        if !(state.is_parsed || self.announces || options.passes.print_machine)
            && let target = compile::target(&program.module, &options)?
            && let Some(linked) = direct::load(program, &target, &mut state.scratch.compiler, &self.libraries)?
        {
            return Ok(Memory::Direct(linked));
        }
        let object = compile::emit(program, &options, &mut Timings::default())?;
        // SAFETY: the caller's promise.
        unsafe { self.load_object(&object) }
    }

    unsafe fn load_object(&self, object: &[u8]) -> ir::Result<Memory> {
        // SAFETY: the caller's promise. The list is a constant, so it outlives whatever keeps it.
        unsafe {
            let mut image = Image::load(object, &self.libraries)?;
            image.initialize(const { &[std::ptr::null()] });
            Ok(Memory::Object(Box::new(image)))
        }
    }

    /// Compiles and links a module in bitcode or text, and runs its constructors.
    ///
    /// # Safety
    /// The module's constructors and ifunc resolvers run now, and its destructors when the [`Code`] is dropped. They can
    /// do anything.
    pub unsafe fn load_bytes(&self, input: &[u8]) -> Result<Code> {
        let mut options = self.options.clone();
        let reading = options.read_options();
        let code = read::open(input, reading).and_then(|mut lazy| {
            jit::prepare(&mut lazy.module, &mut options);
            let exports = Exports::of(&lazy.module);
            let object = crate::compile_opened(lazy, &options, &mut Timings::default())?;
            // SAFETY: the caller's promise.
            Ok(Code { exports, memory: unsafe { self.load_object(&object) }? })
        });
        code.map_err(|error| Error::in_input(&error, input, reading))
    }
}

/// A module in memory, which needs neither its [`Module`] nor its [`Jit`] any more.
///
/// Dropping it runs its destructors and frees its code and data. None of its functions may be running then, or be
/// called afterwards.
pub struct Code {
    exports: Exports,
    memory: Memory,
}

enum Memory {
    Direct(direct::Linked),
    Object(Box<Image>),
}

impl Code {
    /// A function that is not local to the module, as a pointer whose type has been checked against the function's own.
    ///
    /// Calling it is `unsafe`: the code can do anything, and this `Code` must still exist.
    pub fn function<F: FunctionPointer>(&self, name: &str) -> Result<F> {
        let address = self.address(name)?;
        self.exports.check(name, F::PASSED)?;
        // SAFETY: `F` is a function pointer that is unsafe to call, and the address is that of a function.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    /// The address of a function or a variable that is neither local to the module nor thread-local.
    pub fn address(&self, name: &str) -> Result<*const c_void> {
        let address = match &self.memory {
            Memory::Direct(linked) => self.exports.global(name).and_then(|global| Some(linked.address(global)? as _)),
            Memory::Object(image) => image.symbol(name),
        };
        address.ok_or_else(|| Error::new(format_args!("the module exports no symbol named `{name}`")))
    }
}
