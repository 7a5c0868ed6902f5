//! Every pass, and the order in which each level runs them.

use crate::interprocedural::bottom_up::{self, Plan};
use crate::interprocedural::{dead_arguments, globaldce, globalopt, ipsccp, library_attributes};
use crate::pass::Scope;
use crate::schedule::{Scheduler, Step, Worker};
use crate::*;
use alloc::vec::Vec;
use pilaster_ir::{Program, Result, bail, ensure_feature};

macro_rules! passes {
    ($($constant:ident $name:literal $scope:ident($run:expr) $summary:literal $(needs $feature:literal)?;)*) => {
        $(pub(crate) static $constant: Pass = Pass {
            name: $name,
            summary: $summary,
            scope: if cfg!(all($(feature = $feature)?)) { Scope::$scope($run) } else { Scope::Absent(concat!($($feature)?)) },
        };)*

        /// Every pass, by name.
        pub static PASSES: &[&Pass] = &[$(&$constant),*];
    };
}

passes! {
    ALWAYS_INLINE "always-inline" Module(essentials::always_inline) "Inlines the calls marked alwaysinline";
    ATOMIC_COMBINE "atomic-combine" Function(atomic_combine::run) "Merges neighbouring atomic updates of one address";
    COROUTINES "coroutines" Module(coroutines::run) "Splits C++ coroutines into ordinary functions";
    CONSTRAINT_ELIMINATION "constraint-elimination" Function(constraints::run)
        "Folds the comparisons that follow from several earlier ones together" needs "extra-passes";
    CORRELATED_PROPAGATION "correlated-propagation" Function(simplify::run)
        "Uses the ranges that branches imply; the same walk as instcombine";
    DCE "dce" Function(dce::run) "Removes instructions that nothing observable needs";
    DEADARGELIM "deadargelim" Module(dead_arguments::run) "Takes unneeded parameters and results from local functions"
        needs "extra-passes";
    DSE "dse" Function(dse::run) "Removes stores that nothing can read";
    EARLY_CSE "early-cse" Function(simplify::run) "Reuses equal values and loads; the same walk as instcombine";
    ELIM_AVAIL_EXTERN "elim-avail-extern" Module(globaldce::drop_available_externally)
        "Drops the bodies that are there only to be inlined";
    FAST_MATH "fast-math" Function(fast_math::run) "Gives instructions the fast-math flags that are allowed or proved";
    FUNCTION_ATTRS "function-attrs" BottomUp(Plan { inlines: false, steps: &[], infers: true })
        "Infers what functions do with memory and pointers, and whether they unwind and return";
    GLOBALDCE "globaldce" Module(globaldce::run) "Removes the functions and variables that nothing refers to";
    GLOBALOPT "globalopt" Module(globalopt::run)
        "Runs constructors at compile time, and finds variables that are never written or never read";
    GVN "gvn" Function(load_pre::with_numbering) "Runs instcombine and load-pre";
    INFER_ADDRESS_SPACES "infer-address-spaces" Function(address_spaces::run)
        "Makes accesses through flat pointers use the address space behind them";
    INDVARS "indvars" Function(loops::indvars) "Widens loop counters, and folds the bounds checks that they decide";
    INFERATTRS "inferattrs" Module(library_attributes::run) "Gives C library functions the attributes that they are known to have";
    INLINE "inline" BottomUp(Plan { inlines: true, steps: &[], infers: false })
        "Replaces calls by the bodies of their callees, where that pays";
    INSTCOMBINE "instcombine" Function(simplify::run) "Folds, rewrites and numbers values, forwards loads and drops dead edges";
    IPSCCP "ipsccp" Module(ipsccp::run) "Carries constants through parameters and results";
    JUMP_THREADING "jump-threading" Function(jump_threading::run) "Leads an edge past the branches that it decides";
    LICM "licm" Function(loops::licm) "Moves invariant work out of loops, and keeps memory in registers there";
    LOAD_PRE "load-pre" Function(load_pre::run) "Replaces a load by a phi of what the ways to it have loaded or stored";
    LOOP_CANONICALIZE "loop-canonicalize" Function(loops::canonicalize)
        "Runs the loop passes that simplify, on one analysis";
    LOOP_DELETION "loop-deletion" Function(loops::delete) "Removes loops that have no effect";
    LOOP_EXPAND "loop-expand" Function(loops::expand) "Runs the loop passes that trade size for speed, on one analysis";
    LOOP_FINISH "loop-finish" Function(loops::finish) "Runs licm on outer loops and loop-reduce, on one analysis";
    LOOP_IDIOM "loop-idiom" Function(loops::idiom) "Turns loops that fill or copy into memset, memcpy and memmove";
    LOOP_INTERCHANGE "loop-interchange" Function(loops::interchange)
        "Exchanges nested loops, so that the inner one walks consecutive memory" needs "extra-passes";
    LOOP_LOAD_ELIM "loop-load-elim" Function(loops::forward) "Replaces a load of what the previous trip stored by a phi";
    LOOP_REDUCE "loop-reduce" Function(loops::reduce) "Gives the addresses in a loop forms that need no arithmetic";
    LOOP_ROTATE "loop-rotate" Function(loops::rotate) "Moves a loop's test from its top to its bottom";
    LOOP_UNROLL "loop-unroll" Function(loops::unroll) "Replaces a loop of a few trips by copies of its body, and repeats a tiny body";
    LOOP_VECTORIZE "loop-vectorize" Function(loops::vectorize) "Runs several trips of a loop at once, in vectors"
        needs "vectorize";
    LOWER_CONSTANT "lower-constant-intrinsics" Function(constant_intrinsics::run)
        "Answers llvm.is.constant and llvm.objectsize, and drops the code that this rules out";
    MARK_TAIL_CALLS "mark-tail-calls" Function(tail_calls::run) "Marks the calls that may become jumps";
    MEMCPYOPT "memcpyopt" Function(memcpyopt::run) "Shortens chains of copies, and removes the stack slots on their way";
    MERGE_STORES "merge-stores" Function(merge_stores::run) "Joins neighbouring stores of constants or of the bytes of a word";
    NARY_REASSOCIATE "nary-reassociate" Function(regroup::for_reuse::run) "Regroups an expression to reuse one that is there already";
    PROMOTE_ALLOCA "promote-alloca-to-vector" Function(promote_alloca::run) "Keeps small arrays in vector values";
    REASSOCIATE "reassociate" Function(regroup::by_rank::run) "Sorts sums and products by how early their operands are known";
    PARTIALLY_INLINE "partially-inline-libcalls" Function(square_roots::run)
        "Computes sqrt in place, and calls the library only to set errno";
    STATEPOINTS "rewrite-statepoints-for-gc" Module(statepoints::run)
        "Lets a moving garbage collector relocate pointers at each call";
    SCALARIZE_MASKED "scalarize-masked-mem-intrin" Function(scalarize::masked_accesses)
        "Expands the masked loads, stores, gathers and scatters that the processor lacks";
    SCALARIZER "scalarizer" Function(scalarize::operations) "Splits vector operations into one for each lane";
    LOOP_UNSWITCH "simple-loop-unswitch" Function(loops::unswitch) "Tests invariant conditions once, in front of their loop";
    LOOP_UNSWITCH_ANY "simple-loop-unswitch<nontrivial>" Function(loops::unswitch) "The same pass, by the name of its full form";
    SIMPLIFYCFG "simplifycfg" Function(simplifycfg::run) "Joins and skips blocks, and turns branches into selects and switches";
    SINK "sink" Function(sink::run) "Moves instructions into the one arm of a branch that needs them";
    SLP "slp-vectorizer" Function(slp::run) "Joins stores to neighbouring addresses, and what they store, into vectors"
        needs "vectorize";
    SPEC_PHIS "spec-phis" Function(regroup::around_phis::run) "Moves the users of a phi of constants to where those are immediates";
    SROA "sroa" Function(sroa::run) "Turns stack slots into SSA values";
    SWITCH_TO_LOOKUP "switch-to-lookup" Module(switch_tables::run) "Replaces a switch that chooses constants by arithmetic or a table";
    TAILCALLELIM "tailcallelim" Function(tail_recursion::run) "Turns a function's last calls of itself into a loop";
    WIN_EH_PREPARE "win-eh-prepare" Function(funclets::run) "Gives each block to one Windows exception funclet";
}

impl Pass {
    /// Whether programs may fail to link without it.
    pub fn is_essential(&self) -> bool {
        [&COROUTINES, &ALWAYS_INLINE, &LOWER_CONSTANT].into_iter().any(|essential| core::ptr::eq(self, essential))
    }
}

/// On every function, as it comes from the front end.
static EARLY: &[Step] = &[
    Step::once(&SROA),
    Step::once(&FAST_MATH),
    Step::once(&INSTCOMBINE),
    Step::once(&JUMP_THREADING).if_small().thorough(),
    Step::once(&SIMPLIFYCFG).if_small().thorough(),
    Step::once(&TAILCALLELIM),
    Step::once(&SROA),
    Step::after_change(&INSTCOMBINE),
];

/// On a function that calls have been inlined into, before its own callers weigh it.
static AFTER_INLINE: &[Step] = &[
    Step::once(&SROA),
    Step::once(&INSTCOMBINE),
    Step::once(&MEMCPYOPT).thorough(),
    Step::once(&SROA),
    Step::once(&JUMP_THREADING).if_small().thorough(),
    Step::once(&SIMPLIFYCFG).if_small().thorough(),
    Step::once(&TAILCALLELIM),
    Step::after_change(&INSTCOMBINE),
];

/// On the functions that are left after inlining.
static LATE: &[Step] = &[
    Step::once(&LOWER_CONSTANT),
    Step::once(&JUMP_THREADING),
    Step::once(&SIMPLIFYCFG).thorough(),
    Step::once(&MEMCPYOPT).thorough(),
    Step::once(&LOOP_CANONICALIZE),
    Step::once(&SROA).thorough(),
    Step::once(&LOAD_PRE).thorough(),
    Step::once(&DSE).thorough(),
    Step::after_change(&INSTCOMBINE).thorough(),
    Step::once(&JUMP_THREADING).lavish(),
    Step::once(&SIMPLIFYCFG).lavish(),
    Step::after_change(&INSTCOMBINE).lavish(),
    Step::once(&PARTIALLY_INLINE).thorough(),
    Step::once(&LOOP_EXPAND).thorough(),
    Step::after_change(&INSTCOMBINE).thorough(),
    Step::once(&SLP).thorough(),
    Step::once(&MERGE_STORES).thorough(),
    Step::once(&SINK).thorough(),
    Step::once(&LOOP_FINISH).thorough(),
    Step::once(&MARK_TAIL_CALLS),
];

/// Runs the pipeline for `settings.goal`.
pub fn optimize(program: &mut Program, settings: Settings, observer: &dyn Observer) -> Result<()> {
    run_level(&mut Scheduler::new(observer, settings), program)
}

/// The passes' tables, kept from one module to the next. Filling them anew takes longer than optimizing a small function.
#[derive(Default)]
pub struct Workers(Vec<Worker>);

impl Workers {
    /// As [`optimize`]. The modules that one value is used for must share their interned tables.
    pub fn optimize(&mut self, program: &mut Program, settings: Settings, observer: &dyn Observer) -> Result<()> {
        self.0.iter_mut().for_each(|worker| worker.scratch.forget_globals());
        let mut scheduler = Scheduler::with_workers(observer, settings, core::mem::take(&mut self.0));
        run_level(&mut scheduler, program)?;
        self.0 = scheduler.workers;
        Ok(())
    }
}

fn run_level(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<()> {
    let settings = scheduler.settings;
    if settings.goal == Goal::Essentials {
        return scheduler.run(program, &[&COROUTINES, &ALWAYS_INLINE, &LOWER_CONSTANT]);
    }
    ensure_feature!("optimize", "optimizing");
    scheduler.run(program, &[&COROUTINES])?;
    scheduler.each_function(program, EARLY)?;
    let (is_thorough, is_lavish) = (settings.goal != Goal::Cheap, matches!(settings.goal, Goal::Peak | Goal::Size));
    if is_thorough {
        let before: &[_] =
            if is_lavish { &[&INFERATTRS, &GLOBALOPT, &IPSCCP, &GLOBALDCE] } else { &[&INFERATTRS, &GLOBALDCE] };
        scheduler.run(program, before)?;
    }
    let rough = bottom_up::run(scheduler, program, Plan { inlines: true, steps: AFTER_INLINE, infers: is_thorough })?;
    scheduler.run(program, &[&ALWAYS_INLINE, &ELIM_AVAIL_EXTERN, &GLOBALDCE])?;
    scheduler.each_of(program, &rough, AFTER_INLINE)?;
    if is_lavish {
        scheduler.run(program, &[&GLOBALOPT, &DEADARGELIM])?;
    }
    scheduler.run(program, &[&SWITCH_TO_LOOKUP])?;
    scheduler.each_function(program, LATE)
}

/// Runs each of `passes` on the whole program, in order.
pub fn run_passes(
    program: &mut Program,
    passes: &[&'static Pass],
    settings: Settings,
    observer: &dyn Observer,
) -> Result<()> {
    for pass in passes.iter().filter(|pass| !pass.is_essential()) {
        ensure_feature!("optimize", "optimizing");
        if let Scope::Absent(feature) = pass.scope {
            bail!("the pass `{}` needs a build with the `{feature}` feature", pass.name);
        }
    }
    Scheduler::new(observer, settings).run(program, passes)
}
