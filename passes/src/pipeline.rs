//! Every pass, and the order in which each level runs them.

use crate::interprocedural::bottom_up::{self, Plan};
use crate::interprocedural::{globaldce, library_attributes};
use crate::pass::Scope;
use crate::schedule::{Scheduler, Step};
use crate::*;
use pilaster_ir::{Program, Result};

macro_rules! passes {
    ($($constant:ident $name:literal $scope:ident($run:expr) $summary:literal;)*) => {
        $(pub(crate) static $constant: Pass = Pass { name: $name, summary: $summary, scope: Scope::$scope($run) };)*

        /// Every pass, by name.
        pub static PASSES: &[&Pass] = &[$(&$constant),*];
    };
}

passes! {
    ALWAYS_INLINE "always-inline" Module(essentials::always_inline) "Inlines the calls marked alwaysinline";
    COROUTINES "coroutines" Module(coroutines::run) "Splits C++ coroutines into ordinary functions";
    DCE "dce" Function(dce::run) "Removes instructions that nothing observable needs";
    ELIM_AVAIL_EXTERN "elim-avail-extern" Module(globaldce::drop_available_externally)
        "Drops the bodies that are there only to be inlined";
    FUNCTION_ATTRS "function-attrs" BottomUp(Plan { inlines: false, steps: &[], infers: true })
        "Infers what functions do with memory and pointers, and whether they unwind and return";
    GLOBALDCE "globaldce" Module(globaldce::run) "Removes the functions and variables that nothing refers to";
    INFERATTRS "inferattrs" Module(library_attributes::run) "Gives C library functions the attributes that they are known to have";
    INLINE "inline" BottomUp(Plan { inlines: true, steps: &[], infers: false })
        "Replaces calls by the bodies of their callees, where that pays";
    INSTCOMBINE "instcombine" Function(simplify::run) "Folds, rewrites and numbers values, forwards loads and drops dead edges";
    SROA "sroa" Function(sroa::run) "Turns stack slots into SSA values";
    LOWER_CONSTANT "lower-constant-intrinsics" Function(constant_intrinsics::run)
        "Answers llvm.is.constant and llvm.objectsize, and drops the code that this rules out";
}

impl Pass {
    /// Whether programs may fail to link without it.
    pub fn is_essential(&self) -> bool {
        [&COROUTINES, &ALWAYS_INLINE, &LOWER_CONSTANT].into_iter().any(|essential| core::ptr::eq(self, essential))
    }
}

/// On every function, as it comes from the front end.
static EARLY: &[Step] = &[Step::once(&SROA), Step::once(&INSTCOMBINE)];

/// On a function that calls have been inlined into, before its own callers weigh it.
static AFTER_INLINE: &[Step] = &[Step::once(&SROA), Step::once(&INSTCOMBINE)];

/// On the functions that are left after inlining.
static LATE: &[Step] = &[Step::once(&LOWER_CONSTANT), Step::after_change(&INSTCOMBINE)];

/// Runs the pipeline for `settings.goal`.
pub fn optimize(program: &mut Program, settings: Settings, observer: &dyn Observer) -> Result<()> {
    if settings.goal == Goal::Essentials {
        return run_passes(program, &[&COROUTINES, &ALWAYS_INLINE, &LOWER_CONSTANT], settings, observer);
    }
    let mut scheduler = Scheduler::new(observer, settings);
    scheduler.run(program, &[&COROUTINES])?;
    scheduler.each_function(program, EARLY)?;
    scheduler.run(program, &[&INFERATTRS, &GLOBALDCE])?;
    bottom_up::run(&mut scheduler, program, Plan { inlines: true, steps: AFTER_INLINE, infers: true })?;
    scheduler.run(program, &[&ALWAYS_INLINE, &ELIM_AVAIL_EXTERN, &GLOBALDCE])?;
    scheduler.each_function(program, LATE)
}

/// Runs each of `passes` on the whole program, in order.
pub fn run_passes(
    program: &mut Program,
    passes: &[&'static Pass],
    settings: Settings,
    observer: &dyn Observer,
) -> Result<()> {
    Scheduler::new(observer, settings).run(program, passes)
}
