//! Copies rows and whole loops within a function, with their locations and debug records.

use super::{Nest, Shape};
use alloc::vec::Vec;
use pilaster_ir::*;

/// What stands for each value and block in the copy that is being made.
#[derive(Default)]
pub struct Copies {
    values: Column<Value, Option<Value>>,
    mapped: Vec<Value>,
    blocks: Column<Block, Option<Block>>,
}

impl Copies {
    pub fn clear(&mut self) {
        self.mapped.drain(..).for_each(|value| self.values[value] = None);
    }

    pub fn set(&mut self, old: Value, new: Value) {
        if self.values.grown_to(old, None).replace(new).is_none() {
            self.mapped.push(old);
        }
    }

    #[inline]
    pub fn value(&self, old: Value) -> Value {
        self.values.get(old).copied().flatten().unwrap_or(old)
    }

    /// The latest copy of a block of the loop.
    pub fn block(&self, old: Block) -> Block {
        self.blocks[old].expect("the block has been copied")
    }
}

impl Nest<'_, '_> {
    /// Places a copy of `inst` with these targets, or notes the constant that it comes to.
    pub fn copy_row(&mut self, inst: Inst, targets: &[Block]) -> Option<Value> {
        let mut records = Vec::new();
        self.editor.retain_debug_records(inst, |record| {
            records.push(record.clone());
            true
        });
        for mut record in records {
            record.values.iter_mut().for_each(|value| *value = self.copies.value(*value));
            self.editor.add_debug_record(record);
        }
        let operands = SmallVec::<[Value; 4]>::from_iter(self.operands(inst).iter().map(|&old| self.copies.value(old)));
        let (operation, Origin { location, attachments }) = (self.operation(inst), self.function().origin(inst));
        self.editor.origin = Origin { location, attachments: self.hints.of(self.editor.module(), attachments).copied };
        let copy = self.emit(operation, &operands, targets);
        self.dest(inst).zip(copy).into_iter().for_each(|(old, new)| self.copies.set(old, new));
        copy
    }

    /// The value that each phi of `block` takes along the edge from `from`, in terms of the current copy.
    pub fn entries_from(&self, block: Block, from: Block) -> SmallVec<[(Value, Value); 8]> {
        self.phis(block).map(|phi| (self.result(phi), self.copies.value(self.incoming(phi, from)))).collect()
    }

    /// Starts a new copy, in which the phis of a header have these values.
    pub fn start_copy(&mut self, entries: &[(Value, Value)]) {
        self.copies.clear();
        entries.iter().for_each(|&(phi, value)| self.copies.set(phi, value));
    }

    /// Copies a closed loop, and returns the copy's header, to which nothing leads yet. With `is_one_trip`, the
    /// header's phis have the values that [`Nest::start_copy`] gave them, and the back edge leads to the old header.
    pub fn copy_loop(&mut self, shape: &Shape, mut after: Block, is_one_trip: bool) -> Block {
        for &block in &shape.blocks {
            after = self.editor.add_block_after(after);
            *self.copies.blocks.grown_to(block, None) = Some(after);
        }
        let mut phis = SmallVec::<[(Inst, Value); 8]>::new();
        for &block in &shape.blocks {
            self.editor.position = Position::End(self.copies.block(block));
            let mut row = self.first(block);
            while let Some(inst) = row {
                row = self.next(inst);
                let is_phi = self.opcode(inst) == Opcode::Phi;
                if is_phi && is_one_trip && block == shape.header {
                    continue;
                }
                let is_kept =
                    |target| !self.contains(shape, target) || (is_one_trip && !is_phi && target == shape.header);
                let map = |&target: &Block| if is_kept(target) { target } else { self.copies.block(target) };
                let targets = SmallVec::<[Block; 4]>::from_iter(self.targets(inst).iter().map(map));
                let copy = self.copy_row(inst, &targets);
                phis.extend(copy.filter(|_| is_phi).map(|copy| (inst, copy)));
            }
        }
        for (old, new) in phis {
            let new = self.defining_inst(new).expect("a phi is never folded");
            for index in 0..self.operands(old).len() {
                let value = self.copies.value(self.operand(old, index));
                self.editor.set_operand(new, index, value);
            }
        }
        for &(source, exit) in &shape.exits {
            self.extend_phis(exit, source, self.copies.block(source));
        }
        self.copies.block(shape.header)
    }

    /// Gives the phis of `block` an entry for `copy`: the current copy of their entry for `source`.
    pub fn extend_phis(&mut self, block: Block, source: Block, copy: Block) {
        let copies = &*self.copies;
        self.editor.for_each_phi(block, |editor, phi| {
            let entry = editor.incoming_index(phi, source).expect("a phi has an entry for each edge");
            editor.push_entry(phi, copies.value(editor.operand(phi, entry)), copy);
        });
    }
}
