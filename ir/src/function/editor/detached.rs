//! Rows that are in no block. Their operands count as uses, and the commit drops them.

use super::records::Record;
use super::{Editor, Link, Position};
use crate::{Block, Inst, Operation, SmallVec, Type, Value};

/// Where a row was before it was detached, among rows and among debug records.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub block: Block,
    pub next: Option<Inst>,
    /// The last of the records that it handed on.
    last_record: Option<Record>,
}

impl Editor<'_, '_> {
    #[inline]
    pub fn is_detached(&self, inst: Inst) -> bool {
        self.storage.detached.get(inst).is_some_and(|&is_detached| is_detached)
    }

    /// Makes a row with a result of its own, for [`Editor::move_to`] to place.
    pub fn create(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Inst {
        let dest = (operation.ty != Type::VOID).then(|| self.function.add_value(operation.ty));
        let inst = self.add_row(dest, operation, operands, targets);
        *self.storage.detached.grown_to(inst, false) = true;
        self.rearranged = true;
        inst
    }

    /// A detached copy of `inst`, with its flags, attachments and location, and without its name and debug records.
    pub fn duplicate(&mut self, inst: Inst) -> Inst {
        let operands = SmallVec::<[Value; 8]>::from_slice(self.operands(inst));
        let targets = SmallVec::<[Block; 4]>::from_slice(self.targets(inst));
        let copy = self.create(self.operation(inst), &operands, &targets);
        self.function.set_origin(copy, self.function.origin(inst));
        copy
    }

    /// Takes a row out of its block. Its debug records pass to the next row.
    pub fn detach(&mut self, inst: Inst) -> Spot {
        let last_record = self.storage.records.last_before(inst);
        let spot = Spot { block: self.block_of(inst), next: self.next(inst), last_record };
        self.unlink(inst);
        self.storage.links[inst] = Link { previous: None, next: None };
        *self.storage.detached.grown_to(inst, false) = true;
        spot
    }

    /// Puts a detached row back, with the debug records that it had. The row that followed it must still be in a block.
    pub fn reinsert(&mut self, inst: Inst, spot: Spot) {
        let block = spot.next.map_or(spot.block, |next| self.block_of(next));
        let ahead = self.last(block).map_or(Position::Start(block), Position::After);
        self.move_to(inst, spot.next.map_or(ahead, |next| self.ahead_of_records(next)));
        if let Some(last) = spot.last_record {
            self.storage.records.take_back(block, spot.next, last, inst);
        }
    }

    /// Takes a row out of its block, or ends its being detached.
    #[inline]
    pub(super) fn release(&mut self, inst: Inst) {
        match self.is_detached(inst) {
            true => self.storage.detached[inst] = false,
            false => self.unlink(inst),
        }
    }

    /// The rows that are in no block and have not been erased.
    pub fn detached(&self) -> impl Iterator<Item = Inst> {
        self.storage.detached.entries().filter(|(_, is_detached)| **is_detached).map(|(inst, _)| inst)
    }
}
