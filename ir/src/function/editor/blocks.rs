//! Edits of blocks and edges. A block that has no rows at the commit is dead.

use super::{Editor, Link, Position};
use crate::{Arrange, Block, Build, Inst, Opcode};

impl Editor<'_, '_> {
    pub fn entry(&self) -> Block {
        self.entry
    }

    /// The blocks that have rows, in program order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        core::iter::successors(Some(self.entry), |&block| self.storage.layout[block].next)
            .filter(|&block| self.has_rows(block))
    }

    /// The block with rows that is laid out behind `block`.
    pub fn next_block(&self, block: Block) -> Option<Block> {
        core::iter::successors(self.storage.layout[block].next, |&block| self.storage.layout[block].next)
            .find(|&block| self.has_rows(block))
    }

    /// An empty block, laid out behind `after`.
    pub fn add_block_after(&mut self, after: Block) -> Block {
        let block = self.function.add_block();
        self.move_block(block, after);
        block
    }

    /// Lays `block`, which is not the entry, out behind `after`.
    pub fn move_block(&mut self, block: Block, after: Block) {
        debug_assert!(block != self.entry && block != after);
        let layout = &mut self.storage.layout;
        layout.resize(self.function.block_count(), Link { previous: None, next: None });
        let Link { previous, next } = layout[block];
        Link::join(layout, previous, next);
        let behind = layout[after].next;
        Link::join(layout, Some(block), behind);
        Link::join(layout, Some(after), Some(block));
        self.rearranged = true;
    }

    /// Gives a place to a block that was dead, or was added to the function directly.
    pub(super) fn place_if_new(&mut self, block: Block) {
        if block != self.entry && self.storage.layout.get(block).is_none_or(|link| link.previous.is_none()) {
            self.move_block(block, self.entry);
        }
    }

    /// Moves `inst` and the rows behind it to a new block, to which the old one then branches. The time is
    /// that of the moved rows and the successors' phis, so split a block from its end to its start.
    pub fn split_before(&mut self, inst: Inst) -> Block {
        let (head, previous) = (self.block_of(inst), self.previous(inst));
        let tail = self.add_block_after(head);
        let mut row = Some(inst);
        while let Some(moved) = row {
            self.function.block[moved] = tail;
            row = self.next(moved);
        }
        self.set_ends(tail, Some(inst), self.last(head));
        self.set_ends(head, previous.and(self.first(head)), previous);
        self.storage.records.pass_trailing(head, tail);
        self.join(previous, None);
        self.join(None, Some(inst));
        self.rename_source_in_successors(tail, head);
        let (position, origin) = (self.position, self.origin);
        self.before(inst).at(Position::End(head)).br(tail);
        self.position = if position == Position::End(head) { Position::End(tail) } else { position };
        self.origin = origin;
        tail
    }

    /// Appends `block` to `into`, its only predecessor, whose terminator goes. Linear in `block`.
    pub fn merge_into(&mut self, block: Block, into: Block) {
        while let Some(phi) = self.first(block).filter(|&first| self.opcode(first) == Opcode::Phi) {
            self.replace(phi, self.operand(phi, 0));
        }
        self.erase(self.terminator(into));
        let mut row = self.first(block);
        self.storage.records.pass(into, None, row);
        self.join(self.last(into), row);
        self.set_ends(into, self.first(into).or(row), self.last(block));
        self.set_ends(block, None, None);
        self.storage.ranks.get_mut().forget(into);
        while let Some(moved) = row {
            self.function.block[moved] = into;
            row = self.next(moved);
        }
        self.rename_source_in_successors(into, block);
    }

    /// Puts a new block on edge number `index` of `from`, which must not lead to a pad.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let terminator = self.terminator(from);
        let (to, middle) = (self.targets(terminator)[index], self.add_block_after(from));
        self.set_target(terminator, index, middle);
        self.for_each_phi(to, |editor, phi| {
            if let Some(entry) = editor.incoming_index(phi, from) {
                editor.set_target(phi, entry, middle);
            }
        });
        let (position, origin) = (self.position, self.origin);
        self.before(terminator).at(Position::End(middle)).br(to);
        (self.position, self.origin) = (position, origin);
        middle
    }

    /// Makes every edge of `terminator` that leads to `old` lead to `new`. It leaves phis alone.
    pub fn replace_successor(&mut self, terminator: Inst, old: Block, new: Block) {
        self.function
            .targets_mut(terminator)
            .iter_mut()
            .filter(|target| **target == old)
            .for_each(|target| *target = new);
    }

    /// Takes the entry for one edge from `from` out of the phis of `to`.
    pub fn remove_incoming(&mut self, to: Block, from: Block) {
        self.for_each_phi(to, |editor, phi| {
            if let Some(entry) = editor.incoming_index(phi, from) {
                editor.swap_remove_entry(phi, entry);
            }
        });
    }

    /// Erases all rows of `block`. It leaves the phis of its successors alone.
    pub fn erase_block(&mut self, block: Block) {
        while let Some(last) = self.last(block) {
            self.erase(last);
        }
    }

    /// Visits the phis of `block`. The visitor may erase the one that it is given.
    pub fn for_each_phi(&mut self, block: Block, mut visit: impl FnMut(&mut Self, Inst)) {
        let mut row = self.first(block);
        while let Some(phi) = row.filter(|&row| self.opcode(row) == Opcode::Phi) {
            row = self.next(phi);
            visit(self, phi);
        }
    }

    /// Where a phi has its first entry for `from`.
    pub fn incoming_index(&self, phi: Inst, from: Block) -> Option<usize> {
        self.targets(phi).iter().position(|&source| source == from)
    }

    /// Tells the phis behind `block` that its terminator used to be that of `old`.
    fn rename_source_in_successors(&mut self, block: Block, old: Block) {
        if !self.opcode(self.terminator(block)).is_terminator() {
            return;
        }
        // A switch may name one successor many times.
        let mut successors = crate::SmallVec::<[Block; 8]>::from_slice(self.successors(block));
        successors.arrange();
        successors.dedup();
        for successor in successors {
            self.for_each_phi(successor, |editor, phi| {
                let sources = editor.function.targets_mut(phi).iter_mut();
                sources.filter(|source| **source == old).for_each(|source| *source = block);
            });
        }
    }
}
