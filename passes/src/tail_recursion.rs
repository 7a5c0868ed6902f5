//! Turns a function's last calls of itself into a loop.
//!
//! An associative operation on the call's result, as in `n * factorial(n - 1)`, goes into an accumulator. All rounds
//! share one frame, so no call may be able to see the stack slots of the round before. Linear.

use crate::alias::{ANYWHERE, Aliases, Object};
use crate::inline::{direct_callee, is_static_alloca};
use crate::interprocedural::{calls, is_final};
use crate::pass::{Context, Scratch};
use crate::signatures::has_parameter_with;
use crate::unreachable;
use alloc::vec::Vec;
use pilaster_ir::AttributeKind::*;
use pilaster_ir::*;

/// The rows from a call to the `ret` that it leads to.
const MAX_ROWS_TO_RETURN: usize = 32;

struct Site {
    call: Inst,
    /// The row that combines the call's result with something else.
    accumulation: Option<Inst>,
}

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    let (module, global) = (context.module, context.global);
    let own_calls = calls(function).filter(|&call| function.def(function.call(call).callee) == Def::Global(global));
    let mut sites = Vec::from_iter(own_calls.filter_map(|call| Site::find(module, function, call)));
    if sites.is_empty() || !may_reuse_frame(module, global, scratch, function) {
        return false;
    }
    let aliases = Aliases { module, global, function, usages: &scratch.usages, hints: &mut scratch.hints };
    let has_slots = function.opcodes().contains(&Opcode::Alloca);
    let may_be_slot = |&argument: &Value| match aliases.place(argument, ANYWHERE).object {
        Object::Private(object) | Object::Local(object) => {
            function.defining_inst(object).is_some_and(|inst| function.opcode(inst) == Opcode::Alloca)
        }
        object => object == Object::Unknown && function.ty(argument) == Type::PTR,
    };
    sites.retain(|site| !has_slots || !function.call(site.call).operands.iter().any(may_be_slot));
    // Nothing may come between such a call and its `ret`, so there would be no place to apply an accumulator.
    let has_pinned_return = calls(function).any(|call| module.call_sites[function.call(call).site].tail == Tail::Must);
    let accumulation = sites.iter().find_map(|site| site.accumulation).filter(|_| !has_pinned_return);
    let accumulation = accumulation.map(|inst| Operation::new(function.opcode(inst), function.result_type(inst)));
    sites.retain(|site| {
        site.accumulation.is_none_or(|inst| accumulation.is_some_and(|common| common.opcode == function.opcode(inst)))
    });
    if sites.is_empty() {
        return false;
    }
    let slots = Vec::from_iter(function.rows(function.entry()).filter(|&inst| is_static_alloca(function, inst)));
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    close_loop(&mut editor, &slots, &sites, accumulation);
    unreachable::prune(&mut editor, &mut scratch.cfg);
    editor.commit();
    true
}

fn may_reuse_frame(module: &Module, global: Global, scratch: &mut Scratch, function: &Function) -> bool {
    let (data, own) = (&module.globals[global], module.function_attributes(global));

    scratch.usages.compute(module, function);
    let is_private = |inst| {
        is_static_alloca(function, inst) && function.dest(inst).is_some_and(|slot| scratch.usages.of(slot).is_private())
    };
    let sees_frame = |call| {
        function.call(call).has_attribute(module, function, ReturnsTwice)
            || matches!(
                function.intrinsic(call),
                Some(Intrinsic::ReturnAddress | Intrinsic::FrameAddress | Intrinsic::AddressOfReturnAddress)
            )
    };
    is_final(module, global)
        && !own.has(PresplitCoroutine)
        && own.string(module, "disable-tail-calls") != Some(b"true")
        && module.types.as_function(data.value_type).is_some_and(|(_, _, variadic)| !variadic)
        && !has_parameter_with(module, global, &[ByVal, InAlloca, Preallocated, SwiftError])
        && function.insts().filter(|&inst| function.opcode(inst) == Opcode::Alloca).all(is_private)
        && !calls(function).any(sees_frame)
}

impl Site {
    /// The site, if the function does nothing after `call` but return its result.
    fn find(module: &Module, function: &Function, call: Inst) -> Option<Self> {
        let data = &module.call_sites[function.call(call).site];
        if function.opcode(call) != Opcode::Call || data.tail == Tail::Never || !data.bundles.is_empty() {
            return None;
        }
        direct_callee(module, function, call)?;
        let (mut site, home, mut from) = (Self { call, accumulation: None }, function.block_of(call), None);
        // What would be returned, and what that was on the last edge.
        let (mut result, mut arriving) = (function.dest(call), None);
        let mut inst = call;
        for _ in 0..MAX_ROWS_TO_RETURN {
            inst = Inst::new(inst.index() + 1);
            if let View::Br(next) = function.view(inst) {
                (from, arriving) = (Some(function.block_of(inst)), result);
                inst = Inst::new(function.rows(next).indices().start - 1);
                continue;
            }
            let (opcode, operands) = (function.opcode(inst), function.operands(inst));
            let is_result = |&&operand: &&Value| Some(operand) == function.dest(call) || Some(operand) == result;
            match (opcode, operands.iter().filter(is_result).count()) {
                (Opcode::Ret, _) => return (operands.first().copied() == result).then_some(site),
                (Opcode::Phi, _) => {
                    let index = function.targets(inst).iter().position(|&source| Some(source) == from)?;
                    result = if Some(operands[index]) == arriving { function.dest(inst) } else { result };
                }
                _ if function.intrinsic(inst) == Some(Intrinsic::LifetimeEnd) => {}
                _ if function.block_of(inst) != home || from.is_some() => return None,
                (Opcode::Add | Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor, 1)
                    if site.accumulation.is_none() =>
                {
                    (site.accumulation, result) = (Some(inst), function.dest(inst));
                }
                (_, 0) if function.is_speculatable(module, inst) => {}
                _ => return None,
            }
        }
        None
    }
}

fn close_loop(editor: &mut Editor<'_, '_>, slots: &[Inst], sites: &[Site], accumulation: Option<Operation>) {
    let entry = editor.entry();
    let first = editor.first(entry).expect("a block has a terminator");
    let header = editor.split_before(first);
    let jump = editor.terminator(entry);
    slots.iter().for_each(|&slot| editor.move_to(slot, Position::Before(jump)));
    let mut initial = SmallVec::<[Value; 8]>::from_slice(editor.arguments());
    if let Some(Operation { opcode, ty, .. }) = accumulation {
        let neutral = match opcode {
            Opcode::Mul => 1,
            Opcode::And => -1,
            _ => 0,
        };
        initial.push(editor.int(ty, neutral));
    }
    let mut phis = SmallVec::<[Inst; 8]>::new();
    editor.at(Position::Start(header)).origin = Origin::NONE;
    for value in initial {
        let ty = editor.ty(value);
        let current = editor.function_mut().add_value(ty);
        if !editor.is_constant(value) {
            editor.replace_all_uses(value, current);
        }
        phis.push(editor.insert(Some(current), Operation::new(Opcode::Phi, ty), &[value], &[entry]));
    }
    let accumulator = accumulation.zip(phis.last().and_then(|&phi| editor.dest(phi)));
    for &Site { call, accumulation } in sites {
        let (block, mut next) =
            (editor.block_of(call), SmallVec::<[Value; 8]>::from_slice(editor.function().call(call).operands));
        let terminator = editor.terminator(block);
        if let Some((operation, so_far)) = accumulator {
            let other = accumulation.and_then(|inst| {
                editor.operands(inst).iter().copied().find(|&operand| Some(operand) != editor.dest(call))
            });
            next.push(other.map_or(so_far, |other| editor.before(terminator).compute(operation, &[so_far, other])));
        }
        phis.iter().zip(next).for_each(|(&phi, value)| editor.push_entry(phi, value, block));
        editor.targets(terminator).first().copied().into_iter().for_each(|left| editor.remove_incoming(left, block));
        editor.rewrite(terminator, Operation::new(Opcode::Br, Type::VOID), &[], &[header]);
        accumulation.into_iter().chain([call]).for_each(|inst| editor.erase(inst));
    }
    let Some((operation, so_far)) = accumulator else { return };
    let returns =
        editor.blocks().map(|block| editor.terminator(block)).filter(|&inst| editor.opcode(inst) == Opcode::Ret);
    for inst in Vec::from_iter(returns) {
        let last = editor.operand(inst, 0);
        let total = editor.before(inst).compute(operation, &[so_far, last]);
        editor.set_operand(inst, 0, total);
    }
}
