//! Which calls can be inlined at all.

use crate::signatures::has_parameter_with;
use pilaster_ir::*;

/// The tag of the bundle that holds what a runtime needs to rebuild the frames of a call.
pub const DEOPT: &[u8] = b"deopt";
/// Intrinsics outside our table that speak of the function that they are in.
const OF_OWN_FRAME: [&[u8]; 3] = [b"llvm.experimental.deoptimize", b"llvm.icall.branch.funnel", b"llvm.localescape"];

/// What a body demands of the place that it is copied to.
#[derive(Clone)]
pub struct Traits {
    /// Whether a copy would mean the same anywhere.
    movable: bool,
    /// Whether it allocates stack space other than once, on entry.
    pub grows_stack: bool,
    /// Its personality, if it has landing pads.
    pub personality: Option<Constant>,
}

/// The function that `call` names, if it has a body and the call is made as that expects.
pub fn direct_callee(module: &Module, function: &Function, call: Inst) -> Option<Global> {
    let callee = function.as_global(function.call(call).callee)?;
    let data = &module.globals[callee];
    let GlobalKind::Function { defined: true, convention, .. } = data.kind else { return None };
    let matches = module.call_sites[function.call(call).site].convention == convention;
    (matches && function.call_matches(module, call, data.value_type)).then_some(callee)
}

/// Whether the call is to be inlined whatever it costs.
#[inline]
pub fn is_forced(module: &Module, function: &Function, call: Inst, callee: Global) -> bool {
    let at_site = module.attributes.of_function(module.call_sites[function.call(call).site].attributes);
    (at_site.has(AttributeKind::AlwaysInline) || module.function_attributes(callee).has(AttributeKind::AlwaysInline))
        && !at_site.has(AttributeKind::NoInline)
}

/// Whether `inst` is an `alloca` that becomes part of the frame.
#[inline]
pub fn is_static_alloca(function: &Function, inst: Inst) -> bool {
    function.opcode(inst) == Opcode::Alloca
        && function.block_of(inst) == function.entry()
        && function.as_int(function.operand(inst, 0)).is_some()
}

impl Traits {
    pub fn of(module: &Module, global: Global, body: &Function) -> Self {
        use AttributeKind::*;
        let own = module.function_attributes(global);
        let has_frame_argument = has_parameter_with(module, global, &[InAlloca, Preallocated, SwiftError]);
        let movable = body.labels().is_empty() && !own.has(Naked) && !own.has(PresplitCoroutine) && !has_frame_argument;
        let mut traits = Self { movable, grows_stack: false, personality: None };
        for (inst, opcode) in body.opcodes().entries() {
            match opcode {
                Opcode::IndirectBr | Opcode::CallBr | Opcode::CatchSwitch | Opcode::CleanupPad => {
                    traits.movable = false
                }
                Opcode::Alloca => traits.grows_stack |= !is_static_alloca(body, inst),
                Opcode::LandingPad | Opcode::Resume => traits.personality = body.personality(module, global),
                Opcode::Call | Opcode::Invoke => {
                    let call = body.call(inst);
                    let is_bound =
                        |callee| OF_OWN_FRAME.iter().any(|name| module.global_name(callee).starts_with(name));
                    traits.movable &= !matches!(body.def(call.callee), Def::Global(callee) if is_bound(callee))
                        && module.call_sites[call.site].tail != Tail::Must
                        && body.def(call.callee) != Def::Intrinsic(Intrinsic::VaStart)
                        && !call.has_attribute(module, body, ReturnsTwice);
                }
                _ => {}
            }
        }
        traits
    }

    /// Whether the body can stand for `call`, a row of `function`, which is the body of `caller`.
    pub fn fits(
        &self,
        module: &Module,
        caller: Global,
        personality: Option<Constant>,
        function: &Function,
        call: Inst,
    ) -> bool {
        let site = &module.call_sites[function.call(call).site];
        let lands = |&pad: &Block| function.rows(pad).any(|inst| function.opcode(inst) == Opcode::LandingPad);
        let is_strict = |global| module.function_attributes(global).has(AttributeKind::StrictFp);
        self.movable
            && site.tail != Tail::Must
            && site.bundles.iter().all(|bundle| module.text(bundle.tag) == DEOPT)
            && self.personality.zip(personality).is_none_or(|(inner, outer)| inner == outer)
            && function.targets(call).get(1).is_none_or(lands)
            && matches!(function.def(function.call(call).callee), Def::Global(callee) if is_strict(callee) == is_strict(caller))
    }
}
