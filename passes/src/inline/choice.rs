//! Decides which of a function's calls to inline, and inlines them in one rebuild.
//!
//! A call goes if what it adds stays within a budget, which depends on the goal and on how often the call is likely
//! to run. The last call of a local function gets a far larger one, as the original goes with it.

use super::compatibility::{Compatibility, Fit};
use super::cost::{self, Estimate, ROW, Walker};
use super::freedoms::Freedoms;
use super::legality::is_static_alloca;
use super::{Site, Splicer, Traits, direct_callee, is_forced};
use crate::frequency::Frequencies;
use crate::interprocedural::{calls, is_final};
use crate::pass::{self, Context};
use crate::{Goal, Settings};
use alloc::vec::Vec;
use pilaster_ir::AttributeKind::*;
use pilaster_ir::analysis::Loops;
use pilaster_ir::*;

/// The share of its function's calls below which a block is cold.
const COLD_FREQUENCY: f32 = 0.02;
/// How often per call of its function a block must run to be hot.
const HOT_FREQUENCY: f32 = 4.0;
const COLD_BUDGET: i32 = 9 * ROW;
/// The cost past which a last use is taken as such, with no estimate of whether it would pay anyway.
const MAX_ESTIMATED_COST: i32 = 100 * ROW;
/// The size past which a caller is not simplified once more just for a few calls that have become cheaper.
const MAX_REVISITED_ROWS: usize = 400;
/// How often a row may move up with the last use of its function. Each move is a copy, so a long chain would be quadratic.
const MAX_MOVES: u32 = 8;
/// The size past which a callee is not worth an estimate.
const MAX_CALLEE_ROWS: usize = 4000;
/// A caller may grow by this many rows, and by this many for each of its own.
const MAX_GROWTH: [usize; 2] = [20_000, 10];
/// The size past which even `alwaysinline` calls stay. Nested ones can grow exponentially.
const MAX_FORCED_ROWS: usize = 1 << 22;
/// The stack that a callee may add to each level of a recursion, and to any other caller.
const MAX_FRAME_BYTES: [u64; 2] = [1 << 10, 1 << 16];

#[derive(Default)]
pub struct Scratch {
    splicer: Splicer,
    walker: Walker,
    compatibility: Compatibility,
    loops: Loops,
    frequencies: Frequencies,
}

/// What lasts from one round of inlining into a function to the next.
pub struct Caller {
    is_recursive: bool,
    max_rows: usize,
    moves: u32,
    /// Whether the calls that the last round brought in have all been weighed, in a function with the same features.
    is_settled: bool,
    /// The callees whose last use has been inlined. A further call of one is a copy that simplification has made.
    moved: HashSet<Global>,
}

impl Caller {
    /// Whether another round would find no call that features alone have kept so far.
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    pub fn new(body: &Function, is_recursive: bool) -> Self {
        let max_rows = MAX_GROWTH[0] + body.inst_count() * MAX_GROWTH[1];
        Self { is_recursive, max_rows, moves: 0, is_settled: false, moved: HashSet::default() }
    }
}

/// What is known of a finished function that may be inlined.
pub struct Profile {
    traits: Traits,
    whole: Estimate,
    frame_bytes: u64,
    moves: u32,
    /// Whether it is inlined only on demand: it calls itself, or does what a copy would do differently.
    is_reluctant: bool,
    freedoms: Freedoms,
    passes_wide_vectors: bool,
}

impl Profile {
    /// Whether its last use is inlined however little that gains.
    pub fn is_movable(&self, goal: Goal) -> bool {
        let rows = if goal == Goal::Cheap { 100 } else { 3000 };
        !self.is_reluctant && self.moves < MAX_MOVES && self.whole.cost <= rows * ROW
    }

    /// `built` tells how `body` came to be.
    pub fn of(module: &Module, global: Global, body: &Function, built: &Caller) -> Option<Self> {
        let attributes = module.function_attributes(global);
        if !attributes.has(AlwaysInline) && (attributes.has(NoInline) || body.inst_count() > MAX_CALLEE_ROWS) {
            return None;
        }
        let traits = Traits::of(module, global, body);
        let has_prologue = module.globals[global].rare.as_ref().is_some_and(|rare| rare.prologue.is_some());
        let mut is_reluctant = traits.grows_stack || has_prologue || !is_final(module, global);
        let mut passes_wide_vectors = false;
        for inst in calls(body) {
            use Intrinsic::*;
            let call = body.call(inst);
            is_reluctant |= match body.def(call.callee) {
                Def::Intrinsic(intrinsic) => matches!(
                    intrinsic,
                    ReturnAddress | AddressOfReturnAddress | FrameAddress | EhDwarfCfa | EhUnwindInit | EhSjljSetjmp
                ),
                Def::Global(callee) if module.global_name(callee).starts_with(b"llvm.") => false,
                def => {
                    let mut types =
                        call.operands.iter().map(|&operand| body.ty(operand)).chain([body.result_type(inst)]);
                    passes_wide_vectors |= types.any(|ty| !ty.is_simple() && module.types.bits(ty) > 128);
                    def == Def::Global(global) || call.has_attribute(module, body, NoDuplicate)
                }
            };
        }
        let slots = body.rows(body.entry()).filter(|&inst| is_static_alloca(body, inst));
        let frame_bytes = slots.fold(0u64, |sum, inst| {
            let count = body.as_int(body.operand(inst, 0)).unwrap_or(1) as u64;
            sum.saturating_add(module.types.size(body.detail::<Allocation>(inst).ty).saturating_mul(count))
        });
        let (whole, freedoms) = (Estimate::of_whole(module, body), Freedoms::of(attributes, body));
        Some(Self { traits, whole, frame_bytes, moves: built.moves, is_reluctant, freedoms, passes_wide_vectors })
    }
}

#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub body: &'a Function,
    pub profile: &'a Profile,
    /// Whether the one call that the module had of it was in this caller.
    pub is_last_use: bool,
    /// Whether a call of it may have been an indirect one.
    pub address_is_taken: bool,
}

/// One round. `callees` gives those that may be looked at.
pub fn run<'a>(
    context: &mut Context<'_>,
    scratch: &mut pass::Scratch,
    function: &mut Function,
    caller: &mut Caller,
    callees: &dyn Fn(Global) -> Option<Callee<'a>>,
) -> bool {
    let (module, own, goal) = (context.module, context.global, context.settings.goal);
    let (mut sites, mut rows) = (Vec::new(), function.inst_count());
    let mut personality = function.personality(module, own);
    let is_settled = core::mem::replace(&mut caller.is_settled, true) && rows > MAX_REVISITED_ROWS;
    let mut chooser = Chooser { module, own, settings: context.settings, function, scratch, has_frequencies: false };
    for call in calls(function) {
        let Some(global) = direct_callee(module, function, call) else { continue };
        let Some(Callee { body, profile, is_last_use, address_is_taken }) = callees(global) else { continue };
        let grown = rows + body.inst_count();
        let (is_forced, is_movable) =
            (is_forced(module, function, call, global), is_last_use && profile.is_movable(goal));
        let is_open = !is_settled || is_forced || is_movable || address_is_taken;
        if !is_open || !profile.traits.fits(module, own, personality, function, call) {
            continue;
        }
        let moves = if is_forced {
            // Attributes are frozen here, so a call that would change the caller's is left to `always-inline`.
            let is_admitted = profile.freedoms.are_granted(module.function_attributes(own));
            let is_recursive = profile.is_reluctant && calls_itself(body, global);
            (grown <= MAX_FORCED_ROWS && is_admitted && !is_recursive).then_some(profile.moves)
        } else if grown > caller.max_rows || !chooser.may_inline(call, global, profile, caller.is_recursive) {
            None
        } else if !(is_movable && profile.whole.cost > MAX_ESTIMATED_COST) && chooser.pays(call, global, body, profile)
        {
            Some(profile.moves)
        } else {
            (is_movable && caller.moved.insert(global)).then_some(profile.moves + 1)
        };
        if let Some(moves) = moves {
            (rows, personality, caller.moves) =
                (grown, personality.or(profile.traits.personality), caller.moves.max(moves));
            caller.is_settled &= chooser.fit(global) == Fit::Same;
            sites.push(Site { call, global, body, traits: &profile.traits });
        }
    }
    scratch.inline.splicer.splice(module, &mut scratch.hints, function, &sites, true)
}

fn calls_itself(body: &Function, global: Global) -> bool {
    calls(body).any(|call| body.def(body.call(call).callee) == Def::Global(global))
}

struct Chooser<'a> {
    module: &'a Module,
    own: Global,
    settings: Settings,
    function: &'a Function,
    scratch: &'a mut pass::Scratch,
    has_frequencies: bool,
}

impl Chooser<'_> {
    fn fit(&mut self, callee: Global) -> Fit {
        self.scratch.inline.compatibility.of(self.module, self.settings, self.own, callee)
    }

    fn may_inline(&mut self, call: Inst, callee: Global, profile: &Profile, is_recursive: bool) -> bool {
        let (module, fit) = (self.module, self.fit(callee));
        !profile.is_reluctant
            && !self.function.call(call).has_attribute(module, self.function, NoInline)
            && (fit == Fit::Same || (fit == Fit::MoreFeatures && !profile.passes_wide_vectors))
            && profile.freedoms.are_granted(module.function_attributes(self.own))
            && profile.frame_bytes <= MAX_FRAME_BYTES[usize::from(!is_recursive)]
    }

    fn pays(&mut self, call: Inst, callee: Global, body: &Function, profile: &Profile) -> bool {
        let saved = cost::of_row(self.module, self.function, call);
        if profile.whole.cost <= saved {
            return true;
        }
        let [branching, straight] = self.budgets(call, callee).map(|budget| budget + saved);
        let fits = |estimate: Estimate| estimate.cost <= if estimate.is_straight { straight } else { branching };
        let walker = &mut self.scratch.inline.walker;
        fits(profile.whole) || walker.estimate(self.module, self.function, call, body, straight).is_some_and(fits)
    }

    /// What the call may add if the callee's code branches, and if it does not.
    fn budgets(&mut self, call: Inst, callee: Global) -> [i32; 2] {
        let (function, own) = (self.function, self.module.function_attributes(self.own));
        let block = function.block_of(call);
        let last = function.targets(call).first().copied().unwrap_or(block);
        if own.has(MinSize) || function.opcode(function.terminator(last)) == Opcode::Unreachable {
            return [0; 2];
        }
        let frequency = self.frequency(block);
        if frequency < COLD_FREQUENCY || function.call(call).has_attribute(self.module, function, Cold) {
            return [COLD_BUDGET; 2];
        }
        let [plain, hinted, hot] = match self.settings.goal {
            _ if own.has(OptSize) => [10, 10, 10],
            Goal::Size => [10, 10, 10],
            Goal::Essentials | Goal::Cheap => [10, 30, 20],
            Goal::Speed => [45, 65, 65],
            Goal::Peak => [50, 65, 105],
        };
        let rows = if self.module.function_attributes(callee).has(InlineHint) { hinted } else { plain };
        let budget = ROW * if frequency >= HOT_FREQUENCY { rows.max(hot) } else { rows };
        [budget, budget + budget / 2]
    }

    fn frequency(&mut self, block: Block) -> f32 {
        if block == self.function.entry() {
            return 1.0;
        }
        let pass::Scratch { cfg, dominators, inline, .. } = &mut *self.scratch;
        if !core::mem::replace(&mut self.has_frequencies, true) {
            cfg.compute(self.function);
            dominators.compute(cfg);
            inline.loops.compute(cfg, dominators);
            inline.frequencies.compute(self.module, self.function, cfg, &inline.loops);
        }
        inline.frequencies.of(block)
    }
}
