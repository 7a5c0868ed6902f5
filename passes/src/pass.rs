//! What a pass is, and what it is given.

use crate::schedule::Scheduler;
use crate::*;
pub use pilaster_ir::Vectors;
use pilaster_ir::analysis::{Cfg, Dominators};
use pilaster_ir::*;

/// A transformation with a name.
pub struct Pass {
    pub name: &'static str,
    /// One line, for a listing.
    pub summary: &'static str,
    pub(crate) scope: Scope,
}

/// Each kind of pass returns whether it changed anything.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Function(fn(&mut Context<'_>, &mut Scratch, &mut Function) -> bool),
    Module(fn(&mut Scheduler<'_>, &mut Program) -> Result<bool>),
    /// It works on one function at a time, and reads what has become of the callees.
    BottomUp(interprocedural::bottom_up::Plan<'static>),
    /// The build lacks this Cargo feature. Pipelines skip the pass, and asking for it by name is an error.
    Absent(&'static str),
}

/// What a pipeline aims for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Only what a program needs in order to link.
    Essentials,
    /// Most of the gain for little of the time.
    Cheap,
    #[default]
    Speed,
    /// Speed, at more cost in size.
    Peak,
    Size,
}

type FeatureTest = fn(&Module, &Attributes, &[u8]) -> bool;

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub goal: Goal,
    /// The fast-math flags that every floating-point instruction may have.
    pub fast_math: Flags,
    /// The address space that pointers into all others can be cast to.
    pub flat_address_space: u32,
    /// The space that the flat pointer parameters of functions that are not local point into, if that is known.
    pub argument_address_space: Option<u32>,
    /// The same for the flat results of `alloca`.
    pub alloca_address_space: Option<u32>,
    /// What the vectors of a function with these attributes can do. Without it, nothing is vectorized.
    pub vectors: Option<fn(&Module, &Attributes) -> Vectors>,
    /// Whether a function has a target feature that it does not list, through its processor or another feature.
    pub implies_feature: Option<FeatureTest>,
}

/// Stands around every step of a pipeline, to time, check, show or skip it.
/// `work` runs the pass and tells whether it changed anything, which is also the result.
pub trait Observer: Sync {
    /// Whether the steps must come one at a time, in an order that depends only on the input.
    fn needs_order(&self) -> bool {
        false
    }

    fn function_step(
        &self,
        _pass: &'static Pass,
        _module: &Module,
        _global: Global,
        function: &mut Function,
        work: &mut dyn FnMut(&mut Function) -> bool,
    ) -> Result<bool> {
        Ok(work(function))
    }

    /// Stands around a pass that runs within a function's step, on the analyses of that step.
    fn part(&self, _pass: &'static Pass, work: &mut dyn FnMut()) {
        work()
    }

    fn module_step(
        &self,
        _pass: &'static Pass,
        program: &mut Program,
        work: &mut dyn FnMut(&mut Program) -> Result<bool>,
    ) -> Result<bool> {
        work(program)
    }
}

/// Lets every step run.
impl Observer for () {}

/// What a function pass may know besides the body.
pub(crate) struct Context<'a> {
    pub module: &'a Module,
    pub global: Global,
    pub settings: Settings,
    pub observer: &'a dyn Observer,
}

impl Context<'_> {
    pub fn vectors(&self) -> Vectors {
        let attributes = self.module.function_attributes(self.global);
        self.settings.vectors.map(|describe| describe(self.module, attributes)).unwrap_or_default()
    }
}

/// One worker's tables, kept from function to function. No pass leaves anything in them for the next.
#[derive(Default)]
pub(crate) struct Scratch {
    pub cfg: Cfg,
    pub edit: EditStorage,
    pub dominators: Dominators,
    pub ssa: ssa::Ssa,
    pub hints: hints::Hints,
    pub usages: alias::Usages,
    pub attributes: interprocedural::attributes::Scratch,
    pub references: interprocedural::references::Scratch,
    pub inline: inline::Scratch,
    pub constraints: constraints::Scratch,
    pub dce: dce::Scratch,
    pub dse: dse::Scratch,
    pub jump_threading: jump_threading::Scratch,
    pub load_pre: load_pre::Scratch,
    pub loops: loops::Scratch,
    pub memcpyopt: memcpyopt::Scratch,
    pub merge_stores: merge_stores::Scratch,
    pub simplify: simplify::Scratch,
    pub simplifycfg: simplifycfg::Scratch,
    pub sink: sink::Scratch,
    pub sroa: sroa::Scratch,
}

impl Scratch {
    /// Readies it for another module with the same interned tables. Whatever is remembered by [`Global`] must go here.
    pub fn forget_globals(&mut self) {
        (self.references, self.inline, self.dse) = Default::default();
        self.simplify.forget_globals();
    }
}
