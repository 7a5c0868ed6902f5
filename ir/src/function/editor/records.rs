//! Debug records during an edit. They keep their place in the program while rows come and go.

use super::{Editor, Position};
use crate::{Block, Column, DebugRecord, Forwarding, Function, Inst, Value, entity};
use alloc::vec::Vec;

entity!(pub(super) Record);

/// The first and last of some linked records.
type List = Option<(Record, Record)>;

#[derive(Default)]
pub(super) struct Records {
    records: Column<Record, (Option<DebugRecord>, Option<Record>)>,
    before: Column<Inst, List>,
    /// The records behind a block's last row. The next row to be appended takes them.
    trailing: Column<Block, List>,
    replaced: Forwarding,
}

impl Records {
    pub(super) fn take_from(&mut self, function: &mut Function) {
        self.records.clear();
        self.before.clear();
        self.trailing.clear();
        self.replaced.clear();
        for (inst, record) in
            function.annotations.iter_mut().flat_map(|annotations| annotations.debug_records.drain(..))
        {
            let record = self.records.push((Some(record), None));
            let earlier = self.before.grown_to(inst, None).take();
            self.before[inst] = self.concatenate(earlier, Some((record, record)));
        }
    }

    fn concatenate(&mut self, first: List, second: List) -> List {
        let (Some(first), Some(second)) = (first, second) else { return first.or(second) };
        self.records[first.1].1 = Some(second.0);
        Some((first.0, second.1))
    }

    /// The records in front of a row of `block`, or at its end.
    fn list(&mut self, block: Block, row: Option<Inst>) -> &mut List {
        match row {
            Some(row) => self.before.grown_to(row, None),
            None => self.trailing.grown_to(block, None),
        }
    }

    /// Puts the records in front of `from` ahead of those in front of `to`.
    #[inline]
    pub(super) fn pass(&mut self, block: Block, from: Option<Inst>, to: Option<Inst>) {
        if !self.is_empty() {
            let (moved, present) = (self.list(block, from).take(), self.list(block, to).take());
            *self.list(block, to) = self.concatenate(moved, present);
        }
    }

    /// Moves the records at the end of `from` to that of the new block `to`.
    pub(super) fn pass_trailing(&mut self, from: Block, to: Block) {
        if !self.is_empty() {
            *self.list(to, None) = self.list(from, None).take();
        }
    }

    pub(super) fn last_before(&self, inst: Inst) -> Option<Record> {
        Some((*self.before.get(inst)?)?.1)
    }

    /// Moves the records in front of `from`, as far as `last` if that is among them, in front of `to`.
    pub(super) fn take_back(&mut self, block: Block, from: Option<Inst>, last: Record, to: Inst) {
        let Some((first, end)) = *self.list(block, from) else { return };
        if core::iter::successors(Some(first), |&record| self.records[record].1).any(|record| record == last) {
            *self.list(block, from) = self.records[last].1.take().map(|rest| (rest, end));
            *self.list(block, Some(to)) = Some((first, last));
        }
    }

    /// Adds records at one end of those in front of a row of `block`, or at its end.
    fn add(&mut self, block: Block, row: Option<Inst>, records: impl IntoIterator<Item = DebugRecord>, ahead: bool) {
        let new = records.into_iter().fold(None, |list, record| {
            let record = self.records.push((Some(record), None));
            self.concatenate(list, Some((record, record)))
        });
        let present = self.list(block, row).take();
        *self.list(block, row) = if ahead { self.concatenate(new, present) } else { self.concatenate(present, new) };
    }

    pub(super) fn replace(&mut self, old: Value, new: Value) {
        if !self.is_empty() {
            if self.replaced.is_forwarded(old) || self.replaced.is_forwarded(new) {
                self.settle();
            }
            self.replaced.forward(old, new);
        }
    }

    /// Makes the replacements that are due, so that a value which was replaced can be named again.
    #[cold]
    fn settle(&mut self) {
        let values = self.records.iter_mut().flat_map(|(record, _)| record).flat_map(DebugRecord::values_mut);
        values.for_each(|value| *value = self.replaced.resolve(*value));
        self.replaced.clear();
    }

    pub(super) fn is_empty(&self) -> bool {
        !cfg!(feature = "debug-info") || self.records.is_empty()
    }

    /// Gives `function` the records that were in front of `old`, which is now `new`.
    pub(super) fn restore(&mut self, function: &mut Function, old: Inst, new: Inst) {
        let mut current = self.before.get(old).and_then(|list| Some((*list)?.0));
        while let Some((record, next)) = current.map(|current| core::mem::take(&mut self.records[current])) {
            if let Some(mut record) = record {
                record.values.iter_mut().for_each(|value| *value = self.replaced.resolve(*value));
                function.push_debug_record(new, record);
            }
            current = next;
        }
    }
}

impl Editor<'_, '_> {
    /// Adds a debug record at the editor's position.
    pub fn add_debug_record(&mut self, record: DebugRecord) {
        let (block, row) = match self.position {
            Position::Before(row) => (self.block_of(row), Some(row)),
            Position::After(row) => (self.block_of(row), self.next(row)),
            Position::Start(block) => (block, self.first(block)),
            Position::End(block) => (block, None),
        };
        let ahead = matches!(self.position, Position::After(_) | Position::Start(_));
        self.storage.records.add(block, row, [record], ahead);
    }

    /// The debug records in front of `inst`, in order. A value whose row has been erased is [`crate::Def::Unset`].
    pub fn records(&self, inst: Inst) -> impl Iterator<Item = DebugRecord> {
        let Records { records, before, replaced, .. } = &self.storage.records;
        let first = before.get(inst).and_then(|list| Some((*list)?.0));
        core::iter::successors(first, |&record| records[record].1).filter_map(|record| {
            let mut record = records[record].0.clone()?;
            record.values.iter_mut().for_each(|value| *value = replaced.peek(*value));
            Some(record)
        })
    }

    /// Copies the records of `from`, but for the first `skipped`, ahead of or behind those of `to`.
    pub fn copy_debug_records(&mut self, to: Inst, from: Inst, skipped: usize, ahead: bool) {
        let copies = Vec::from_iter(self.records(from).skip(skipped));
        self.storage.records.add(self.function.block_of(to), Some(to), copies, ahead);
    }

    /// As [`Editor::move_to`], but the row takes its debug records along.
    pub fn move_with_records(&mut self, inst: Inst, position: Position) {
        let carried = self.storage.records.before.grown_to(inst, None).take();
        self.move_to(inst, position);
        let records = &mut self.storage.records;
        records.before[inst] = records.concatenate(records.before[inst], carried);
    }

    /// Linear in the function, if that has records.
    pub(crate) fn replace_in_records_outside(&mut self, old: Value, new: Value, block: Block) {
        if self.storage.records.is_empty() {
            return;
        }
        self.storage.records.settle();
        for inst in Vec::from_iter(self.insts().filter(|&inst| self.block_of(inst) != block)) {
            self.retain_debug_records(inst, |record| {
                record.values.iter_mut().filter(|value| **value == old).for_each(|value| *value = new);
                true
            });
        }
    }

    /// Visits the debug records in front of `inst`, and keeps those that `keep` accepts. It may change them.
    pub fn retain_debug_records(&mut self, inst: Inst, mut keep: impl FnMut(&mut DebugRecord) -> bool) {
        let Records { records, before, replaced, .. } = &mut self.storage.records;
        let mut current = before.get(inst).and_then(|list| Some((*list)?.0));
        while let Some((record, next)) = current.map(|current| &mut records[current]) {
            record.take_if(|record| {
                record.values.iter_mut().for_each(|value| *value = replaced.resolve(*value));
                !keep(record)
            });
            current = *next;
        }
    }
}
