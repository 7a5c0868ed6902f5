//! Makes the ramp, and the functions that resume and destroy, out of one coroutine.

use super::frame::{self, Frame, STATE_ALIGN, STATE_TYPE};
use super::shape::{self, DESTROY, RESUME, Shape};
use super::storage::{self, Storage, fixed_allocation};
use super::{POINTER_ALIGN, intrinsic_calls};
use crate::unreachable::{keep_edge, prune, taken_edge};
use alloc::vec::Vec;
use pilaster_ir::analysis::Cfg;
use pilaster_ir::*;

/// Turns `function` into the ramp, and returns the bodies of `parts`.
pub fn run(
    module: &Module,
    global: Global,
    function: &mut Function,
    parts: [Global; 2],
    scratch: &mut EditStorage,
) -> Result<[Function; 2]> {
    let shape = shape::prepare(module, global, function, scratch)?;
    let resumed = continuation(module, function, &shape, None, scratch);
    let storage = storage::analyse(module, function, &resumed, &shape)?;

    let calls = intrinsic_calls(function);
    let mut editor = Editor::new(module, function, scratch);
    let frame = frame::build(&mut editor, &shape, &storage, parts);
    frame.iter().for_each(|frame| keep_state(&mut editor, &calls, &shape, &storage, frame));
    editor.commit();
    let frame = frame?;

    let bodies = [RESUME, DESTROY].map(|part| continuation(module, function, &shape, Some((part, &frame)), scratch));
    let calls = intrinsic_calls(function);
    let mut editor = Editor::new(module, function, scratch);
    leave(&mut editor, &calls, true);
    prune(&mut editor, &mut Cfg::default());
    editor.commit();
    Ok(bodies)
}

/// Lowers the intrinsics that mean the same in all three functions.
fn keep_state(
    editor: &mut Editor<'_, '_>,
    calls: &[(Inst, Intrinsic)],
    shape: &Shape,
    storage: &Storage,
    frame: &Frame,
) {
    let states: HashMap<_, _> =
        shape.suspensions.iter().enumerate().map(|(state, suspension)| (suspension.save, state)).collect();
    let last = shape.suspensions.iter().position(|suspension| suspension.is_final);
    let record = |editor: &mut Editor<'_, '_>, state: Option<usize>, is_done: bool| {
        if let Some(state) = state {
            let state = editor.int(STATE_TYPE, state as i64);
            editor.store(state, frame.state, STATE_ALIGN);
        }
        if is_done {
            let null = editor.zero(Type::PTR);
            editor.store(null, shape.frame, POINTER_ALIGN);
        }
    };
    for &(inst, intrinsic) in calls {
        match intrinsic {
            Intrinsic::CoroSize | Intrinsic::CoroAlign => {
                let bytes = if intrinsic == Intrinsic::CoroSize { frame.size } else { frame.align.bytes() };
                let bytes = editor.int(editor.result_type(inst), bytes as i64);
                editor.replace(inst, bytes);
            }
            Intrinsic::CoroSave => {
                let state = editor.dest(inst).and_then(|token| states.get(&token).copied());
                record(editor.before(inst), state, state.is_some_and(|state| shape.suspensions[state].is_final));
                editor.erase(inst);
            }
            // A coroutine that an exception leaves counts as being at its final suspension.
            Intrinsic::CoroEnd if unwinds(editor, inst) && storage.has_frame[editor.block_of(inst)] => {
                record(editor.before(inst), last, true);
            }
            _ => {}
        }
    }
}

fn unwinds(function: &Function, end: Inst) -> bool {
    function.as_int(function.operand(end, 1)) != Some(0)
}

/// Lowers the intrinsics that tell the ramp from the other functions.
fn leave(editor: &mut Editor<'_, '_>, calls: &[(Inst, Intrinsic)], is_ramp: bool) {
    for &(inst, _) in calls.iter().filter(|call| call.1 == Intrinsic::CoroIsInRamp) {
        let answer = editor.int(Type::I1, is_ramp.into());
        answer_with(editor, inst, answer);
    }
    for &(inst, _) in calls.iter().rev().filter(|call| call.1 == Intrinsic::CoroEnd) {
        if !is_ramp && !unwinds(editor, inst) {
            return_after(editor, inst);
        }
        editor.erase(inst);
    }
}

/// Replaces a row by an `i1` constant, and folds its negations and the branches on it.
fn answer_with(editor: &mut Editor<'_, '_>, inst: Inst, answer: Value) {
    let mut pending = alloc::vec![(inst, answer)];
    while let Some((inst, answer)) = pending.pop() {
        let users =
            Vec::from_iter(editor.dest(inst).into_iter().flat_map(|dest| editor.uses(dest)).map(|used| used.inst));
        editor.replace(inst, answer);
        for user in users {
            match (editor.opcode(user), editor.operands(user)) {
                (Opcode::CondBr, _) if let Some(edge) = taken_edge(editor, user, answer) => {
                    keep_edge(editor, user, edge)
                }
                (Opcode::Xor, &[left, right])
                    if left != right
                        && let (Some(left), Some(right)) = (editor.as_int(left), editor.as_int(right)) =>
                {
                    pending.push((user, editor.int(Type::I1, left ^ right)));
                }
                _ => {}
            }
        }
    }
}

/// What follows `inst` in its block is left for [`prune`].
fn return_after(editor: &mut Editor<'_, '_>, inst: Inst) {
    let block = editor.block_of(inst);
    editor.split_before(editor.next(inst).expect("a call is no terminator"));
    editor.rewrite(editor.last(block).expect("it has a terminator"), Operation::new(Opcode::Ret, Type::VOID), &[], &[]);
}

/// The function that starts at the landings of one part. With no part and frame it starts at all of them, and
/// still uses values that it does not define.
fn continuation(
    module: &Module,
    whole: &Function,
    shape: &Shape,
    part: Option<(usize, &Frame)>,
    scratch: &mut EditStorage,
) -> Function {
    let (mut function, calls) = (whole.clone(), intrinsic_calls(whole));
    let cfg = Cfg::of(whole);
    let mut editor = Editor::new(module, &mut function, scratch);
    for inst in whole.insts().filter(|&inst| whole.opcode(inst) == Opcode::Ret) {
        editor.rewrite(inst, Operation::new(Opcode::Ret, Type::VOID), &[], &[]);
    }
    for transfer in shape.suspensions.iter().filter_map(|suspension| transfer(whole, &cfg, suspension.block)) {
        editor.set_detail(
            transfer,
            module.call_sites.intern(CallSiteData { tail: Tail::Must, ..CallSiteData::default() }),
        );
        return_after(&mut editor, transfer);
    }
    leave(&mut editor, &calls, false);

    // The entry block keeps only the variables.
    let entry = editor.entry();
    editor.split_before(editor.first(entry).expect("it has rows"));
    editor.erase(editor.last(entry).expect("it has a terminator"));
    let variables =
        whole.rows(entry).filter_map(|inst| whole.dest(inst)).filter(|&value| fixed_allocation(whole, value).is_some());
    let addresses = part.iter().flat_map(|part| part.1.addresses.iter().copied());
    for inst in variables.chain(addresses).filter_map(|value| whole.defining_inst(value)) {
        editor.move_to(inst, Position::End(entry));
    }
    let nowhere = editor.add_block_after(entry);
    editor.origin = Origin::NONE;
    editor.at(Position::End(nowhere)).unreachable();
    editor.at(Position::End(entry));
    let state = match part {
        Some((_, frame)) => editor.load(STATE_TYPE, frame.state, STATE_ALIGN),
        None => editor.poison(STATE_TYPE),
    };
    let (mut operands, mut targets) = (alloc::vec![state], alloc::vec![nowhere]);
    for (state, suspension) in shape.suspensions.iter().enumerate() {
        let is_wanted = |&way: &usize| part.is_none_or(|part| part.0 == way) && !(way == RESUME && suspension.is_final);
        for way in [RESUME, DESTROY].into_iter().filter(is_wanted) {
            operands.push(editor.int(STATE_TYPE, state as i64));
            targets.push(suspension.landings[way]);
        }
    }
    editor.emit(Operation::new(Opcode::Switch, Type::VOID), &operands, &targets);
    prune(&mut editor, &mut Cfg::default());
    let unused = Vec::from_iter(editor.rows(entry).filter_map(|inst| editor.dest(inst)).filter(|_| part.is_some()));
    unused.into_iter().for_each(|value| editor.erase_if_dead(value));
    let argument = editor.function_mut().add_value(Type::PTR);
    editor.replace_all_uses(shape.frame, argument);
    editor.commit();
    function.set_arguments(&[argument]);
    function
}

/// The call that resumes another coroutine as the last thing before the suspension that ends `block`. Chains of
/// these must not grow the stack.
fn transfer(function: &Function, cfg: &Cfg, mut block: Block) -> Option<Inst> {
    // An `invoke` of `await_suspend` leaves one block between the two.
    for _ in 0..2 {
        let mut rows = function.rows(block).rev().skip(1);
        if let Some(last) = rows.find(|&inst| !function.is_lifetime_marker(inst)) {
            return (function.intrinsic(last) == Some(Intrinsic::CoroResume)).then_some(last);
        }
        let &[before] = cfg.predecessors(block) else { return None };
        block = Some(before).filter(|&before| function.opcode(function.terminator(before)) == Opcode::Br)?;
    }
    None
}
