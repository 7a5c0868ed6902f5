//! Taking edges and blocks out of a function that is being edited.

use pilaster_ir::analysis::Cfg;
use pilaster_ir::*;

/// The edge that a `br` or `switch` takes when its condition is the constant `condition`.
pub fn taken_edge(function: &Function, terminator: Inst, condition: Value) -> Option<usize> {
    Some(edge_for(function, terminator, function.as_int(condition)?))
}

/// The edge that a `br` or `switch` takes when its condition is this number.
pub fn edge_for(function: &Function, terminator: Inst, number: i64) -> usize {
    let mut cases = function.operands(terminator)[1..].iter();
    match function.opcode(terminator) {
        Opcode::CondBr => usize::from(number == 0),
        _ => cases.position(|&case| function.as_int(case) == Some(number)).map_or(0, |at| at + 1),
    }
}

/// Replaces `terminator` by a jump along its edge number `kept`.
pub fn keep_edge(editor: &mut Editor<'_, '_>, terminator: Inst, kept: usize) {
    let from = editor.block_of(terminator);
    let mut dropped = SmallVec::<[Block; 8]>::from_slice(editor.targets(terminator));
    let to = dropped.swap_remove(kept);
    dropped.into_iter().for_each(|target| editor.remove_incoming(target, from));
    editor.rewrite(terminator, Operation::new(Opcode::Br, Type::VOID), &[], &[to]);
}

/// Erases the blocks that the entry does not reach, and returns whether there were any.
/// One whose address is taken stays, as a lone `unreachable`. `cfg` is left as it was before the erasure.
pub fn prune(editor: &mut Editor<'_, '_>, cfg: &mut Cfg) -> bool {
    cfg.compute_from(editor, editor.entry());
    let mut changed = false;
    for block in Run::<Block>::new(0, cfg.block_count()) {
        if !editor.has_rows(block) {
            continue;
        } else if !cfg.is_reachable(block) {
            editor.erase_block(block);
            changed = true;
        } else if cfg.predecessors(block).iter().any(|&source| !cfg.is_reachable(source)) {
            editor.for_each_phi(block, |editor, phi| editor.retain_entries(phi, |_, source| cfg.is_reachable(source)));
        }
    }
    for index in 0..editor.labels().len() {
        let (_, block) = editor.labels()[index];
        if !editor.has_rows(block) {
            editor.origin = Origin::NONE;
            editor.at(Position::End(block)).unreachable();
        }
    }
    changed
}
