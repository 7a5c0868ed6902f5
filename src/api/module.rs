//! A module in memory, from its making to its object.
//!
//! Setting up a module's tables and a compiler's scratch space takes longer than compiling a small function. So a
//! small module that is dropped leaves both to the next one on its thread. Types, constants and attributes stay
//! interned, which nothing can observe, since their numbers never reach the output.

use super::column::Cells;
use super::handles::{Stamp, Tables};
use super::variables::Variables;
use super::{Error, Global, Pipeline, Result, Types};
use crate::{CompileOptions, Timings};
use pilaster_ir as ir;
use pilaster_ir::read::{self, ReadOptions};
use std::cell::Cell;
use std::fmt;

/// The most that the modules which share one set of tables may add to it, in rows or the like. Bounds what a thread keeps.
const MAX_WEAR: usize = 1 << 16;
/// What each of them is taken to add besides.
const WEAR_OF_A_MODULE: usize = 32;

thread_local!(static SPARE: Cell<Option<Box<State>>> = const { Cell::new(None) });

/// Functions and variables, which are read from LLVM's bitcode or text, or built, or both.
///
/// Every body in it has passed the verifier. It displays as LLVM's text.
pub struct Module(Option<Box<State>>);

#[derive(Default)]
pub(super) struct State {
    pub program: ir::Program,
    pub stamp: Stamp,
    pub by_name: ir::HashMap<Box<[u8]>, ir::Global>,
    /// The stamp of each body that handles have been given out for.
    pub body_stamps: ir::Column<ir::Global, Stamp>,
    /// The functions whose builders have not finished.
    pub unfinished: Vec<ir::Global>,
    pub columns: Vec<Box<dyn Cells>>,
    pub is_parsed: bool,
    /// Whether there may be work for the passes that every level runs.
    pub needs_essentials: bool,
    /// Whether a global has been given a property that may not suit it.
    pub needs_check: bool,
    pub wear: usize,
    pub scratch: Scratch,
}

#[derive(Default)]
pub(super) struct Scratch {
    #[expect(clippy::vec_box, reason = "a body goes into its module in its box")]
    pub bodies: Vec<Box<ir::Function>>,
    pub variables: Option<Box<Variables>>,
    pub edit: ir::EditStorage,
    pub verifier: ir::verify::Verifier,
    #[cfg(feature = "jit")]
    pub compiler: pilaster_x86::FunctionCompiler,
    #[cfg(feature = "jit")]
    pub passes: pilaster_passes::Workers,
}

impl Module {
    /// An empty module for x86-64 Linux.
    pub fn new() -> Module {
        let mut state = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        state.stamp = Stamp::fresh();
        state.wear += WEAR_OF_A_MODULE;
        Module(Some(state))
    }

    /// Reads and verifies a module in bitcode or text, with its names, metadata and debug information.
    pub fn parse(input: impl AsRef<[u8]>) -> Result<Module> {
        let (input, options) = (input.as_ref(), ReadOptions::EVERYTHING);
        let program = read::open(input, options).and_then(crate::read_all);
        let program = program.map_err(|error| Error::in_input(&error, input, options))?;
        let stamp = Stamp::fresh();
        let mut state =
            State { program, stamp, is_parsed: true, needs_check: true, needs_essentials: true, ..State::default() };
        state.index_names();
        Ok(Module(Some(Box::new(state))))
    }

    /// Makes compound types, and tells the size of any.
    pub fn types(&self) -> Types<'_> {
        Types(self.tables())
    }

    /// The function or variable with this name, which has no `@`.
    pub fn global(&self, name: &str) -> Result<Global> {
        let Some(&global) = self.state().by_name.get(name.as_bytes()) else { bail!("the module has no @{name}") };
        Ok(self.tables().wrap_global(global))
    }

    /// The functions that have a body, in the order of the module.
    pub fn functions(&self) -> Vec<Global> {
        let defined = self.state().program.bodies.entries().filter(|(_, body)| body.is_some());
        defined.map(|(global, _)| self.tables().wrap_global(global)).collect()
    }

    /// The name of `global`, which is empty if it has none. It fails for one that is not in this module.
    pub fn name(&self, global: Global) -> Result<String> {
        Ok(self.tables().name(self.tables().global(global)?).to_string())
    }

    /// Runs the passes of [`CompileOptions::level`], to look at the result. [`compile`](Self::compile) does this itself.
    pub fn optimize(&mut self, options: &CompileOptions) -> Result<()> {
        Pipeline::new().level(options.level).run(self, options)
    }

    /// Optimizes the module and makes an ELF object of it, or what [`CompileOptions::emit`] asks for.
    pub fn compile(mut self, options: &CompileOptions) -> Result<Vec<u8>> {
        self.check()?;
        let program = &mut self.state_mut().program;
        crate::compile::compile_in_place(program, options, &mut Timings::default())
            .map_err(|error| Error::in_module(&error, &program.module))
    }

    /// What passes and the back end rely on, besides the bodies.
    pub(super) fn check(&self) -> Result<()> {
        let (state, module) = (self.state(), self.tables().module);
        if let Some(&global) = state.unfinished.first() {
            return Err(Error::new("the function's builder has not finished").within(module, global));
        }
        let verdict = if state.needs_check { ir::verify::module(module) } else { Ok(()) };
        verdict.map_err(|error| Error::in_module(&error, module))
    }

    pub(super) fn tables(&self) -> Tables<'_> {
        Tables { module: &self.state().program.module, stamp: self.state().stamp }
    }

    pub(super) fn state(&self) -> &State {
        self.0.as_ref().expect("only `drop` takes it")
    }

    pub(super) fn state_mut(&mut self) -> &mut State {
        self.0.as_mut().expect("only `drop` takes it")
    }
}

impl State {
    pub fn index_names(&mut self) {
        let module = &self.program.module;
        let named = module.globals.keys().filter(|&global| !module.global_name(global).is_empty());
        self.by_name = named.map(|global| (module.global_name(global).into(), global)).collect();
    }

    /// Keeps these tables from the next module.
    pub fn wear_out(&mut self) {
        self.wear = self.wear.max(MAX_WEAR);
    }

    /// An empty body, with the allocations of an earlier one if there is any.
    pub fn new_body(&mut self) -> Box<ir::Function> {
        let mut body = self.scratch.bodies.pop().unwrap_or_default();
        body.clear();
        body
    }

    fn clear(&mut self) {
        self.program.module.clear_globals();
        self.scratch.bodies.extend(self.program.bodies.iter_mut().filter_map(Option::take));
        self.program.bodies.clear();
        self.by_name.clear();
        self.body_stamps.clear();
        self.unfinished.clear();
        self.columns.clear();
        (self.needs_essentials, self.needs_check) = (false, false);
        #[cfg(feature = "jit")]
        self.scratch.compiler.forget_globals();
    }
}

impl Default for Module {
    fn default() -> Self {
        Module::new()
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // A panic may have left the scratch space in the middle of a step.
        let wear = |state: &State| state.wear + state.program.module.types.count();
        let is_fit = |state: &State| !state.is_parsed && wear(state) < MAX_WEAR && !std::thread::panicking();
        if let Some(mut state) = self.0.take().filter(|state| is_fit(state)) {
            state.clear();
            // A thread that is ending has no use for it.
            let _ = SPARE.try_with(|spare| spare.set(Some(state)));
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ir::Program { module, bodies } = &self.state().program;
        out.write_str(&String::from_utf8_lossy(&ir::print::module(module, bodies)))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
