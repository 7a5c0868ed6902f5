//! Moves a row down into the one arm of a branch that needs it. Linear; keeps the CFG.

use crate::alias::is_plain;
use crate::pass::{self, Context};
use pilaster_ir::analysis::{Dominators, Use};
use pilaster_ir::*;

/// Uses of a row that may sink.
const MAX_USES: usize = 8;
/// Branches that a row sinks past.
const MAX_SINKING: u8 = 4;

#[derive(Default)]
pub struct Scratch {
    moves: Column<Inst, u8>,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    if !function.opcodes().contains(&Opcode::CondBr) {
        return false;
    }
    scratch.cfg.compute(function);
    scratch.dominators.compute(&scratch.cfg);
    scratch.sink.moves.reset(function.inst_count(), 0);
    let (mut editor, mut changed) = (Editor::new(context.module, function, &mut scratch.edit), false);
    for &block in scratch.cfg.reverse_post_order() {
        if let View::CondBr { then, otherwise, .. } = editor.view(editor.terminator(block)) {
            let arms = [then, otherwise].map(|arm| (scratch.cfg.predecessors(arm).len() == 1).then_some(arm));
            changed |=
                arms != [None; 2] && sink(&mut editor, &scratch.dominators, &mut scratch.sink.moves, block, arms);
        }
    }
    editor.commit();
    changed
}

/// Moves each row of `block` that only one of `arms` needs to that arm.
fn sink(
    editor: &mut Editor<'_, '_>,
    dominators: &Dominators,
    moves: &mut Column<Inst, u8>,
    block: Block,
    arms: [Option<Block>; 2],
) -> bool {
    let (module, mut next, mut is_written, mut changed) = (editor.module(), editor.last(block), false, false);
    while let Some(inst) = next {
        next = editor.previous(inst);
        let is_movable = match editor.opcode(inst) {
            Opcode::Load => !is_written && is_plain(editor, inst),
            _ => editor.is_speculatable(module, inst),
        };
        is_written = is_written || editor.may_write(module, inst);
        let Some(value) = editor.dest(inst).filter(|_| is_movable && moves[inst] < MAX_SINKING) else { continue };
        let is_below = |arm, Use { inst, index }| match editor.opcode(inst) {
            Opcode::Phi => dominators.dominates(arm, editor.targets(inst)[index as usize]),
            _ => dominators.dominates(arm, editor.block_of(inst)),
        };
        if (1..=MAX_USES).contains(&editor.use_count(value))
            && let Some(arm) =
                arms.into_iter().flatten().find(|&arm| editor.uses(value).all(|user| is_below(arm, user)))
        {
            editor.move_to(inst, editor.body_start(arm));
            (moves[inst], changed) = (moves[inst] + 1, true);
        }
    }
    changed
}
