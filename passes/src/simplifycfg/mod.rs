//! Reshapes the control-flow graph: fewer blocks, and fewer branches.
//!
//! Blocks are visited bottom-up, so that an inner `if` is flat before the one around it is looked at. Every step
//! looks from one block down into successors that have no other way in. Linear: wide phis are left alone.

mod common;
mod conditions;
mod outcomes;
mod unwinding;

use crate::alias::Usages;
use crate::edges::{self, MAX_ENTRIES, heads_cycle, incoming, is_redirectable, is_wide, phis_agree};
use crate::hints::Hints;
use crate::pass::{self, Context};
use crate::{records, unreachable};
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// The rows of a block that is joined to its predecessor on the way up, where they may be moved again and again.
const MAX_EARLY_JOIN: usize = 12;
/// Steps taken at one block.
const MAX_STEPS: usize = 8;

#[derive(Default)]
pub struct Scratch {
    blocks: Column<Block, BlockData>,
}

#[derive(Clone, Copy, Default)]
struct BlockData {
    /// The edges to it, and two more if its address is taken. Those from blocks that have become unreachable count.
    entries: u32,
    is_header: bool,
    /// Whether its successors have been told that control may not pass its debug records.
    is_bypassed: bool,
}

struct Shaper<'a, 'm, 'f> {
    module: &'m Module,
    global: Global,
    editor: Editor<'m, 'f>,
    blocks: &'a mut Column<Block, BlockData>,
    hints: &'a mut Hints,
    usages: &'a Usages,
    may_have_orphans: bool,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, cfg, blocks) = (context.module, &mut scratch.cfg, &mut scratch.simplifycfg.blocks);
    if function.next_block(function.entry()).is_none() {
        return false;
    }
    cfg.compute(function);
    let has_orphans = function.blocks().count() != cfg.reverse_post_order().len();
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    let mut changed = has_orphans && unreachable::prune(&mut editor, cfg);
    if changed {
        cfg.compute_from(&editor, editor.entry());
    }
    blocks.reset(editor.block_count(), BlockData::default());
    for &block in cfg.reverse_post_order() {
        blocks[block] = BlockData {
            entries: cfg.predecessors(block).len() as u32,
            is_header: heads_cycle(cfg, block),
            is_bypassed: false,
        };
    }
    editor.labels().iter().for_each(|&(_, block)| blocks[block].entries += 2);
    scratch.usages.clear();
    let (global, hints, usages) = (context.global, &mut scratch.hints, &scratch.usages);
    let mut shaper = Shaper { module, global, editor, blocks, hints, usages, may_have_orphans: false };
    for &block in cfg.reverse_post_order().iter().rev() {
        changed |= cfg!(feature = "extra-passes") && shaper.editor.has_rows(block) && shaper.compare_before_join(block);
        changed |= (0..MAX_STEPS).take_while(|_| shaper.editor.has_rows(block) && shaper.step(block)).count() > 0;
    }
    for &block in cfg.reverse_post_order() {
        while shaper.editor.has_rows(block) && shaper.absorb_successor(block, usize::MAX) {
            changed = true;
        }
    }
    if shaper.may_have_orphans {
        unreachable::prune(&mut shaper.editor, cfg);
    }
    shaper.editor.commit();
    changed
}

impl Shaper<'_, '_, '_> {
    fn step(&mut self, block: Block) -> bool {
        let terminator = self.editor.terminator(block);
        match self.editor.opcode(terminator) {
            Opcode::Br => {
                self.absorb_successor(block, MAX_EARLY_JOIN) || self.skip_jumps(block) || self.dissolve(block).is_some()
            }
            Opcode::CondBr => {
                self.settle(terminator)
                    || self.skip_jumps(block)
                    || self.hoist_common(block)
                    || self.sink_common(block).is_some()
                    || self.flatten(block).is_some()
                    || self.gather_cases(block).is_some()
                    || self.merge_branches(block)
            }
            Opcode::Switch => self.settle(terminator) || self.skip_jumps(block) || self.gather_cases(block).is_some(),
            Opcode::Invoke => self.drop_idle_cleanup(terminator) || self.skip_jumps(block),
            Opcode::Unreachable => self.drop_doomed_rows(terminator),
            _ => false,
        }
    }

    #[inline]
    fn has_one_entry(&self, block: Block) -> bool {
        self.blocks[block].entries == 1
    }

    /// Where `block` goes, if it ends in a jump that says nothing about a loop.
    #[inline]
    fn jump_target(&self, block: Block) -> Option<Block> {
        let terminator = self.editor.terminator(block);
        let is_plain =
            self.editor.opcode(terminator) == Opcode::Br && self.editor.attachments(terminator) == Attachments::EMPTY;
        is_plain.then(|| self.editor.targets(terminator)[0]).filter(|&target| target != block)
    }

    /// Takes a branch on a constant.
    fn settle(&mut self, terminator: Inst) -> bool {
        let Some(kept) = unreachable::taken_edge(&self.editor, terminator, self.editor.operand(terminator, 0)) else {
            return false;
        };
        let targets = self.editor.targets(terminator);
        if targets.iter().any(|&target| is_wide(&self.editor, target)) {
            return false;
        }
        targets.iter().for_each(|&target| self.blocks[target].entries -= 1);
        self.blocks[targets[kept]].entries += 1;
        unreachable::keep_edge(&mut self.editor, terminator, kept);
        self.may_have_orphans = true;
        true
    }

    /// Appends to `block` the one that only it jumps to.
    fn absorb_successor(&mut self, block: Block, max_rows: usize) -> bool {
        let editor = &self.editor;
        let (&[next], Opcode::Br) = (editor.successors(block), editor.opcode(editor.terminator(block))) else {
            return false;
        };
        // What is left of a cycle that has lost its way in may have phis that name each other.
        let is_joinable = self.has_one_entry(next)
            && !self.blocks[next].is_header
            && editor.rows(next).nth(max_rows).is_none()
            && !editor.successors(next).iter().any(|&beyond| is_wide(editor, beyond));
        if is_joinable {
            self.editor.merge_into(next, block);
        }
        is_joinable
    }

    /// Leads edges past blocks that only jump. The ways into a loop's header stay as they are.
    fn skip_jumps(&mut self, block: Block) -> bool {
        let (terminator, mut changed) = (self.editor.terminator(block), false);
        let is_invoke = self.editor.opcode(terminator) == Opcode::Invoke;
        for index in 0..self.editor.targets(terminator).len() {
            let passed = self.editor.targets(terminator)[index];
            if self.editor.first(passed) == self.editor.last(passed)
                && let Some(target) = self.jump_target(passed)
                && !(self.blocks[passed].is_header || self.blocks[target].is_header || is_wide(&self.editor, target))
                && !(is_invoke && self.editor.phis(target).next().is_some())
                && phis_agree(&self.editor, target, block, passed)
            {
                if !core::mem::replace(&mut self.blocks[passed].is_bypassed, true) || self.has_one_entry(passed) {
                    records::bypass(&mut self.editor, passed);
                }
                self.editor.set_target(terminator, index, target);
                self.blocks[passed].entries -= 1;
                if self.blocks[passed].entries == 0 {
                    edges::rename_entry(&mut self.editor, target, passed, block);
                    self.editor.erase_block(passed);
                } else {
                    edges::copy_entry(&mut self.editor, target, passed, block);
                    self.blocks[target].entries += 1;
                }
                changed = true;
            }
        }
        changed
    }

    /// Removes a block whose phis only feed those of the block that it jumps to.
    fn dissolve(&mut self, block: Block) -> Option<()> {
        let (editor, target) = (&self.editor, self.jump_target(block)?);
        let sources = editor.targets(editor.phis(block).next()?);
        let entries = (self.blocks[block].entries + self.blocks[target].entries) as usize;
        if editor.opcode(editor.previous(editor.terminator(block))?) != Opcode::Phi
            || self.blocks[block].is_header
            || self.blocks[target].is_header
            || entries > MAX_ENTRIES
            || sources.len() != self.blocks[block].entries as usize
        {
            return None;
        }
        let own_phi = |value| editor.defining_inst(value).filter(|&inst| editor.block_of(inst) == block);
        let passed_on = editor.phis(target).filter_map(|phi| own_phi(incoming(editor, phi, block)?)).count();
        let uses: usize = editor.phis(block).filter_map(|phi| editor.dest(phi)).map(|phi| editor.use_count(phi)).sum();
        let is_free = |&source: &Block| {
            is_redirectable(editor, editor.terminator(source)) && !editor.successors(source).contains(&target)
        };
        if uses != passed_on || !sources.iter().all(is_free) {
            return None;
        }
        let sources = SmallVec::<[Block; 8]>::from_slice(sources);
        self.editor.for_each_phi(target, |editor, phi| {
            let entry = editor.incoming_index(phi, block).expect("a phi has an entry for each edge");
            let value = editor.operand(phi, entry);
            let inner = editor.defining_inst(value).filter(|&inst| editor.block_of(inst) == block);
            editor.swap_remove_entry(phi, entry);
            for &source in &sources {
                editor.push_entry(
                    phi,
                    inner.and_then(|inner| incoming(editor, inner, source)).unwrap_or(value),
                    source,
                );
            }
        });
        sources.iter().for_each(|&source| self.editor.replace_successor(self.editor.terminator(source), block, target));
        self.blocks[target].entries = entries as u32 - 1;
        records::bypass(&mut self.editor, block);
        self.editor.erase_block(block);
        Some(())
    }

    /// Erases the rows from which control is sure to come to `unreachable`.
    fn drop_doomed_rows(&mut self, end: Inst) -> bool {
        let mut changed = false;
        while let Some(inst) = self.editor.previous(end)
            && !self.editor.opcode(inst).effects().contains(Effects::PAD)
            && !self.editor.behaviour(self.module, inst).intersects(Behaviour::THROWS | Behaviour::STALLS)
            && !self.editor.is_volatile(inst)
            && self.editor.dest(inst).is_none_or(|dest| self.editor.use_count(dest) == 0)
            && (self.editor.opcode(inst) != Opcode::Call || self.editor.intrinsic(inst).is_some())
        {
            self.editor.erase(inst);
            changed = true;
        }
        changed
    }
}
