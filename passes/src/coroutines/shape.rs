//! Brings a coroutine to the form that the other steps expect, and notes where things are in it.
//!
//! Afterwards a block that suspends ends in a jump to the code that returns to the caller. Each way of going on from
//! there has a *landing*: a block that nothing leads to yet.

use super::intrinsic_calls;
use crate::bytes;
use crate::signatures::by_value;
use alloc::vec::Vec;
use pilaster_ir::*;

/// The results of `llvm.coro.suspend`, and the order of landings and of the parts of a coroutine.
pub const RESUME: usize = 0;
pub const DESTROY: usize = 1;

pub struct Suspension {
    pub block: Block,
    /// The token of its `llvm.coro.save`: from there on, other code may resume or destroy the coroutine.
    pub save: Value,
    pub is_final: bool,
    pub landings: [Block; 2],
}

pub struct Shape {
    /// The result of `llvm.coro.begin`.
    pub frame: Value,
    /// The block that ends with that call.
    pub beginning: Block,
    pub promise: Option<Value>,
    pub suspensions: Vec<Suspension>,
}

pub fn prepare(module: &Module, global: Global, function: &mut Function, storage: &mut EditStorage) -> Result<Shape> {
    ensure!(function.labels().is_empty(), "a coroutine that takes the address of a block is not supported");
    let calls = intrinsic_calls(function);
    let single = |wanted: Intrinsic| {
        let mut found = calls.iter().filter(|call| call.1 == wanted).map(|call| call.0);
        found
            .next()
            .filter(|_| found.next().is_none())
            .ok_or_else(|| error!("a coroutine needs exactly one `llvm.{}`", wanted.name()))
    };
    let (id, begin) = (single(Intrinsic::CoroId)?, single(Intrinsic::CoroBegin)?);
    let mut editor = Editor::new(module, function, storage);
    copy_by_value_arguments(&mut editor, global);
    let shape = rewrite(&mut editor, id, begin, &calls);
    editor.commit();
    shape
}

/// The memory of a `byval` argument goes when the ramp returns. A variable with its contents can move to the frame.
fn copy_by_value_arguments(editor: &mut Editor<'_, '_>, global: Global) {
    let (module, arguments) = (editor.module(), editor.arguments().to_vec());
    for (index, argument) in arguments.into_iter().enumerate() {
        if let Some((ty, align)) = by_value(module, global, index) {
            editor.at(Position::Start(editor.entry())).origin = Origin::NONE;
            let copy = editor.alloca(ty, align);
            editor.replace_all_uses(argument, copy);
            bytes::transfer(editor, Intrinsic::Memcpy, copy, argument, module.types.size(ty));
        }
    }
}

fn rewrite(editor: &mut Editor<'_, '_>, id: Inst, begin: Inst, calls: &[(Inst, Intrinsic)]) -> Result<Shape> {
    use Intrinsic::*;
    // IR with typed pointers is full of these, and they would hide what is done to an `alloca`.
    for inst in Vec::from_iter(editor.insts()) {
        if editor.opcode(inst) == Opcode::BitCast && editor.result_type(inst) == editor.ty(editor.operand(inst, 0)) {
            editor.replace(inst, editor.operand(inst, 0));
        }
    }
    let frame = editor.dest(begin).expect("the signature has a result");
    let promise = Some(editor.operand(id, 1)).filter(|&promise| editor.def(promise) != Def::Zero);
    let mut suspensions = Vec::new();
    for &(inst, intrinsic) in calls {
        match intrinsic {
            CoroAlloc => {
                let always = editor.int(Type::I1, 1);
                editor.replace(inst, always);
            }
            CoroFree => editor.replace(inst, editor.operand(inst, 1)),
            CoroFrame => editor.replace(inst, frame),
            CoroAwaitSuspendVoid | CoroAwaitSuspendBool | CoroAwaitSuspendHandle => {
                await_suspend(editor, inst, intrinsic)
            }
            _ => {}
        }
    }
    for &(inst, _) in calls.iter().filter(|call| call.1 == CoroSuspend) {
        suspensions.push(suspension(editor, inst, frame)?);
    }
    let beginning = editor.block_of(begin);
    editor.split_before(editor.next(begin).expect("a call is no terminator"));
    let operands = [editor.operand(begin, 1), editor.int(Type::I64, 0)];
    editor.rewrite(begin, Operation::new(Opcode::Gep, Type::PTR).with_detail(Type::I8), &operands, &[]);
    ensure!(
        editor.dest(id).is_some_and(|token| editor.use_count(token) == 0),
        "the token of `llvm.coro.id` has an unknown use"
    );
    editor.erase(id);
    for suspension in &mut suspensions {
        // The split may have moved the end of its block.
        if suspension.block == beginning {
            suspension.block = editor.targets(editor.last(beginning).expect("it has rows"))[0];
        }
    }
    Ok(Shape { frame, beginning, promise, suspensions })
}

/// Calls the wrapper of `await_suspend`, and resumes the coroutine that it may return.
fn await_suspend(editor: &mut Editor<'_, '_>, inst: Inst, intrinsic: Intrinsic) {
    let operands: [_; 3] = core::array::from_fn(|index| editor.operand(inst, index));
    let (targets, transfers) = (editor.targets(inst).to_vec(), intrinsic == Intrinsic::CoroAwaitSuspendHandle);
    let operation = editor.operation(inst).with_detail(CallSite::PLAIN);
    if !transfers {
        editor.rewrite(inst, operation, &operands, &targets);
        return;
    }
    let next = editor.before(inst).function_mut().add_value(Type::PTR);
    let call = editor.insert(Some(next), Operation { ty: Type::PTR, ..operation }, &operands, &targets);
    editor.erase(inst);
    after_definition(editor, call).call_intrinsic(Type::VOID, Intrinsic::CoroResume, &[next]);
}

/// Places the editor where the result of `inst` first exists.
pub fn after_definition<'e, 'm, 'f>(editor: &'e mut Editor<'m, 'f>, inst: Inst) -> &'e mut Editor<'m, 'f> {
    if editor.last(editor.block_of(inst)) != Some(inst) {
        return editor.after(inst);
    }
    let edge = editor.split_edge(editor.block_of(inst), 0);
    editor.at(Position::Start(edge))
}

fn suspension(editor: &mut Editor<'_, '_>, inst: Inst, frame: Value) -> Result<Suspension> {
    let (block, result) = (editor.block_of(inst), editor.dest(inst).expect("the signature has a result"));
    let is_its_switch = |&next: &Inst| editor.opcode(next) == Opcode::Switch && editor.operand(next, 0) == result;
    let Some(switch) = editor.next(inst).filter(is_its_switch).filter(|_| editor.use_count(result) == 1) else {
        bail!("`llvm.coro.suspend` is only supported directly before the `switch` that is its one use");
    };
    let Some(is_final) = editor.as_int(editor.operand(inst, 1)).map(|is_final| is_final != 0) else {
        bail!("`llvm.coro.suspend` needs a constant second argument");
    };
    let mut save = editor.operand(inst, 0);
    if editor.defining_inst(save).is_none_or(|save| editor.intrinsic(save) != Some(Intrinsic::CoroSave)) {
        save = editor.before(inst).call_intrinsic(Type::TOKEN, Intrinsic::CoroSave, &[frame]).expect("it has a result");
    }
    let edges = Vec::from_iter((0..editor.targets(switch).len()).map(|index| editor.split_edge(block, index)));
    let edge_for = |editor: &Editor<'_, '_>, result: i64| {
        edges[editor.operands(switch).iter().rposition(|&case| editor.as_int(case) == Some(result)).unwrap_or(0)]
    };
    let landings = [RESUME, DESTROY].map(|result| {
        let (landing, edge) = (editor.add_block_after(block), edge_for(editor, result as i64));
        editor.at(Position::End(landing)).br(edge);
        landing
    });
    let suspended = edge_for(editor, -1);
    editor.rewrite(switch, Operation::new(Opcode::Br, Type::VOID), &[], &[suspended]);
    editor.erase(inst);
    Ok(Suspension { block, save, is_final, landings })
}
