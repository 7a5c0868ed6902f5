//! Merges neighbouring `atomicrmw` rows that do the same to one address. No other thread is sure to see the value in
//! between, so each result follows from the one old value. Linear; keeps the CFG.

use crate::pass::{Context, Scratch};
use alloc::vec::Vec;
use pilaster_ir::*;

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    let runs = find_runs(context.module, function);
    if runs.is_empty() {
        return false;
    }
    let mut editor = Editor::new(context.module, function, &mut scratch.edit);
    runs.iter().for_each(|run| merge(&mut editor, run));
    editor.commit();
    true
}

/// Between the rows of a run there is only plain computation, which uses none of their results.
fn find_runs(module: &Module, function: &Function) -> Vec<Vec<Inst>> {
    let (mut runs, mut run) = (Vec::new(), Vec::<Inst>::new());
    for inst in function.insts() {
        let is_candidate = function.opcode(inst) == Opcode::AtomicRmw && is_mergeable(function, inst);
        if let Some(&first) = run.first() {
            let is_member = |&operand: &Value| {
                function.defining_inst(operand).is_some_and(|source| run.binary_search(&source).is_ok())
            };
            let fits = match is_candidate {
                true => {
                    function.operation(inst) == function.operation(first)
                        && function.operand(inst, 0) == function.operand(first, 0)
                }
                false => function.is_speculatable(module, inst),
            };
            if !fits || function.operands(inst).iter().any(is_member) {
                runs.extend(Some(core::mem::take(&mut run)).filter(|run| run.len() > 1));
            }
        }
        run.extend(is_candidate.then_some(inst));
    }
    runs
}

fn is_mergeable(function: &Function, inst: Inst) -> bool {
    use RmwOperation::*;
    let operation = function.detail::<Access>(inst).operation();
    !function.is_volatile(inst) && matches!(operation, Xchg | Add | Sub | And | Or | Xor | Max | Min | UMax | UMin)
}

fn merge(editor: &mut Editor<'_, '_>, run: &[Inst]) {
    let (operation, last) = (editor.operation(run[0]), run[run.len() - 1]);
    let kind = Access::from(operation.detail).operation();
    let operands = Vec::from_iter(run.iter().map(|&inst| editor.operand(inst, 1)));
    editor.before(last);
    let joins = if kind == RmwOperation::Sub { RmwOperation::Add } else { kind };
    let total = operands[1..].iter().fold(operands[0], |total, &operand| apply(editor, joins, total, operand));
    let mut results = Vec::from([editor.compute(operation, &[editor.operand(last, 0), total])]);
    for &operand in &operands[..run.len() - 1] {
        results.push(apply(editor, kind, results[results.len() - 1], operand));
    }
    run.iter().zip(&results).for_each(|(&inst, &result)| editor.replace(inst, result));
    results.into_iter().skip(1).rev().for_each(|result| editor.erase_if_dead(result));
}

/// What memory that holds `old` holds after the operation.
fn apply(editor: &mut Editor<'_, '_>, kind: RmwOperation, old: Value, operand: Value) -> Value {
    match kind {
        RmwOperation::Add => editor.binary(Opcode::Add, old, operand),
        RmwOperation::Sub => editor.binary(Opcode::Sub, old, operand),
        RmwOperation::And => editor.binary(Opcode::And, old, operand),
        RmwOperation::Or => editor.binary(Opcode::Or, old, operand),
        RmwOperation::Xor => editor.binary(Opcode::Xor, old, operand),
        RmwOperation::Max => editor.apply(Intrinsic::SMax, &[old, operand]),
        RmwOperation::Min => editor.apply(Intrinsic::SMin, &[old, operand]),
        RmwOperation::UMax => editor.apply(Intrinsic::UMax, &[old, operand]),
        RmwOperation::UMin => editor.apply(Intrinsic::UMin, &[old, operand]),
        RmwOperation::Xchg => operand,
        _ => unreachable!("the operation is not mergeable"),
    }
}
