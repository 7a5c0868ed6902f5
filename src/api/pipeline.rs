//! Built-in passes and users' own, in any order.

use super::{Editor, Error, Module, Result};
use crate::{CompileOptions, Level};

/// A list of passes, built-in ones and your own.
///
/// After running one, set [`CompileOptions::skip_optimizer`] so that compiling does not run a level's passes again.
#[derive(Default)]
#[must_use]
pub struct Pipeline<'p> {
    steps: Vec<Step<'p>>,
}

type Custom<'p> = Box<dyn FnMut(&mut Editor<'_>) -> Result<()> + 'p>;

enum Step<'p> {
    Level(Level),
    BuiltIn(String),
    Custom(String, Custom<'p>),
}

impl<'p> Pipeline<'p> {
    /// A pipeline that does nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The name and a one-line summary of each built-in pass.
    pub fn built_in_passes() -> impl Iterator<Item = (&'static str, &'static str)> {
        crate::passes()
    }

    /// Appends all the passes of an optimization level.
    pub fn level(mut self, level: Level) -> Self {
        self.steps.push(Step::Level(level));
        self
    }

    /// Appends the built-in pass of this name, such as `sroa` or `instcombine`.
    pub fn pass(mut self, name: &str) -> Self {
        self.steps.push(Step::BuiltIn(name.into()));
        self
    }

    /// Appends a pass of your own. It gets each function that has a body, in order and on the calling thread, as
    /// [`Module::edit`] would give it. Errors quote `name`.
    pub fn custom(mut self, name: &str, pass: impl FnMut(&mut Editor<'_>) -> Result<()> + 'p) -> Self {
        self.steps.push(Step::Custom(name.into(), Box::new(pass)));
        self
    }

    /// Runs the passes, for the processor and with the [`PassOptions`](crate::PassOptions) of `options`.
    ///
    /// A function that names no processor keeps that one for good, since the passes have shaped its code for it.
    ///
    /// It stops at the first error. The module then has the work of the steps before, and is still valid.
    pub fn run(&mut self, module: &mut Module, options: &CompileOptions) -> Result<()> {
        for step in &self.steps {
            if let Step::BuiltIn(name) = step {
                ensure!(Self::built_in_passes().any(|(known, _)| known == name), "no built-in pass is named `{name}`");
            }
        }
        module.check()?;
        crate::compile::processor::apply(&mut module.state_mut().program.module, options).map_err(Error::new)?;
        self.steps.iter_mut().try_for_each(|step| match step {
            Step::Level(level) => built_in(module, |program| crate::optimize(program, *level, &options.passes, None)),
            Step::BuiltIn(name) => built_in(module, |program| {
                crate::run_passes(program, std::slice::from_ref(name), &options.passes, None)
            }),
            Step::Custom(name, pass) => module.functions().into_iter().try_for_each(|function| {
                module
                    .edit(function, &mut *pass)
                    .map_err(|error| error.prefixed(format_args!("the pass `{name}` failed")))
            }),
        })
    }
}

fn built_in(module: &mut Module, run: impl FnOnce(&mut pilaster_ir::Program) -> pilaster_ir::Result<()>) -> Result<()> {
    let state = module.state_mut();
    let outcome = run(&mut state.program);
    state.body_stamps.clear();
    state.columns.iter_mut().for_each(|column| column.clear());
    state.index_names();
    outcome.map_err(|error| Error::in_module(&error, &state.program.module))
}
