//! Moves a row down into the one arm of a branch that needs it.
//!
//! One backward sweep keeps, for each value, the span of the dominator tree's pre-order that its uses lie in.
//! Linear; keeps the CFG.

use crate::alias::is_plain;
use crate::pass::{self, Context};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Branches that a row sinks past.
const MAX_SINKING: usize = 4;

/// The first and the last of some places in the pre-order.
type Span = (u32, u32);

const NOWHERE: Span = (u32::MAX, 0);

#[derive(Default)]
pub struct Scratch {
    subtrees: Column<Block, Span>,
    /// The targets of a block's branch that nothing else leads to.
    arms: Column<Block, [Option<Block>; 2]>,
    uses: Column<Value, Span>,
    moves: Vec<(Inst, Block)>,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, cfg, own) = (context.module, &mut scratch.cfg, &mut scratch.sink);
    if !function.opcodes().contains(&Opcode::CondBr) {
        return false;
    }
    cfg.compute(function);
    scratch.dominators.compute(cfg);
    own.subtrees.reset(function.block_count(), (0, 0));
    own.arms.reset(function.block_count(), [None; 2]);
    own.uses.reset(function.value_count(), NOWHERE);
    for (place, &block) in (0..).zip(scratch.dominators.pre_order()) {
        own.subtrees[block] = (place, place + scratch.dominators.subtree(block).len() as u32 - 1);
        if let View::CondBr { then, otherwise, .. } = function.view(function.terminator(block)) {
            own.arms[block] = [then, otherwise].map(|arm| (cfg.predecessors(arm).len() == 1).then_some(arm));
        }
    }
    for phi in function.blocks().flat_map(|block| function.phis(block)) {
        function
            .operands(phi)
            .iter()
            .zip(function.targets(phi))
            .for_each(|(&value, &source)| own.note_use(value, source));
    }
    cfg.reverse_post_order().iter().rev().for_each(|&block| own.visit(module, function, block));
    if own.moves.is_empty() {
        return false;
    }
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    own.moves.drain(..).for_each(|(inst, block)| editor.move_to(inst, editor.body_start(block)));
    editor.commit();
    true
}

impl Scratch {
    #[inline]
    fn note_use(&mut self, value: Value, block: Block) {
        let (place, (first, last)) = (self.subtrees[block].0, self.uses[value]);
        self.uses[value] = (first.min(place), last.max(place));
    }

    /// The arm of `block` that holds all uses of `value`.
    #[inline]
    fn arm_for(&self, value: Value, block: Block) -> Option<Block> {
        let (first, last) = Some(self.uses[value]).filter(|&span| span != NOWHERE)?;
        self.arms[block]
            .into_iter()
            .flatten()
            .find(|&arm| self.subtrees[arm].0 <= first && last <= self.subtrees[arm].1)
    }

    fn visit(&mut self, module: &Module, function: &Function, block: Block) {
        let (has_arms, mut is_written) = (self.arms[block] != [None; 2], false);
        for inst in function.rows(block).rev().take_while(|&inst| function.opcode(inst) != Opcode::Phi) {
            let (opcode, mut home) = (function.opcode(inst), block);
            if has_arms
                && let Some(value) = function.dest(inst)
                && let Some(arm) = self.arm_for(value, block)
            {
                if opcode == Opcode::Load && !is_written && is_plain(function, inst) {
                    home = arm;
                } else if function.is_speculatable(module, inst) {
                    let arms = core::iter::successors(Some(arm), |&arm| self.arm_for(value, arm));
                    home = arms.take(MAX_SINKING).last().unwrap_or(arm);
                }
                self.moves.extend((home != block).then_some((inst, home)));
            }
            is_written |= match opcode {
                Opcode::Load => !is_plain(function, inst),
                _ => opcode.effects().contains(Effects::WRITES),
            };
            function.operands(inst).iter().for_each(|&operand| self.note_use(operand, home));
        }
    }
}
