//! Marks as `tail` the calls that end a function and cannot reach its frame, so that they may become jumps. Linear.

use crate::alias::{ANYWHERE, Aliases, Object};
use crate::edges::{incoming, is_wide};
use crate::pass::{Context, Scratch};
use crate::signatures::has_parameter_with;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows between a call and the return.
const MAX_EPILOGUE: usize = 8;

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    let (module, global) = (context.module, context.global);
    let mut calls = Vec::from_iter(function.blocks().filter_map(|block| final_call(module, function, block)));
    if calls.is_empty() {
        return false;
    }
    scratch.usages.compute_if_useful(module, global, function);
    keep_frameless(
        &Aliases { module, global, function, usages: &scratch.usages, hints: &mut scratch.hints },
        &mut calls,
    );
    for &call in &calls {
        let site = CallSiteData { tail: Tail::Tail, ..module.call_sites[function.detail(call)].clone() };
        function.set_detail(call, module.call_sites.intern(site));
    }
    !calls.is_empty()
}

/// The call at the end of `block` whose result, if there is one, is all that the function still has to return.
fn final_call(module: &Module, function: &Function, block: Block) -> Option<Inst> {
    let terminator = function.terminator(block);
    let exit = match function.view(terminator) {
        View::Ret(_) => block,
        View::Br(exit) if function.opcode(function.terminator(exit)) == Opcode::Ret && !is_wide(function, exit) => exit,
        _ => return None,
    };
    let last_work = |block| {
        let mut rows = function.rows(block).rev().skip(1).take(MAX_EPILOGUE);
        rows.find(|&inst| !function.is_lifetime_marker(inst))
    };
    let is_idle = function.rows(exit).len() <= MAX_EPILOGUE
        && last_work(exit).is_none_or(|inst| function.opcode(inst) == Opcode::Phi);
    let call = last_work(block).filter(|&inst| function.opcode(inst) == Opcode::Call && (exit == block || is_idle))?;
    let returned = function.operands(function.terminator(exit)).first().map(|&value| {
        let phi = function.defining_inst(value).filter(|&inst| exit != block && function.block_of(inst) == exit);
        phi.and_then(|phi| incoming(function, phi, block)).unwrap_or(value)
    });
    let site = &module.call_sites[function.detail(call)];
    let is_ordinary = site.tail == Tail::None && site.bundles.is_empty() && function.intrinsic(call).is_none();
    (is_ordinary && returned.is_none_or(|value| function.dest(call) == Some(value))).then_some(call)
}

/// Keeps the calls that cannot reach the caller's frame.
fn keep_frameless(aliases: &Aliases<'_>, calls: &mut Vec<Inst>) {
    let Aliases { module, global, function, usages, .. } = *aliases;
    let has_copies = has_parameter_with(module, global, &[AttributeKind::ByVal, AttributeKind::InAlloca]);
    let exposes_frame = |inst| match function.opcode(inst) {
        Opcode::Alloca => function.dest(inst).is_some_and(|slot| !usages.of(slot).is_private()),
        Opcode::Call | Opcode::Invoke => {
            use Intrinsic::*;
            function.call(inst).has_attribute(module, function, AttributeKind::ReturnsTwice)
                || matches!(
                    function.intrinsic(inst),
                    Some(
                        FrameAddress
                            | AddressOfReturnAddress
                            | StackSave
                            | StackAddress
                            | EhSjljSetjmp
                            | EhDwarfCfa
                            | VaStart
                    )
                )
        }
        _ => false,
    };
    if has_copies || function.insts().any(exposes_frame) {
        calls.clear();
    }
    calls.retain(|&call| {
        function.operands(call).iter().filter(|&&operand| function.ty(operand) == Type::PTR).all(|&pointer| {
            match aliases.place(pointer, ANYWHERE).object {
                Object::Private(object) => function.defining_inst(object).is_none(),
                object => object != Object::Unknown,
            }
        })
    });
}
