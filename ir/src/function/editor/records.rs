//! Debug records during an edit. They keep their place in the program while rows come and go.

use super::{Editor, Position};
use crate::{Block, Column, DebugRecord, Forwarding, Function, Inst, Value, entity};

entity!(Record);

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

    pub(super) fn replace(&mut self, old: Value, new: Value) {
        if !self.is_empty() {
            self.replaced.forward(old, new);
        }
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
        let records = &mut self.storage.records;
        let record = records.records.push((Some(record), None));
        let (new, present) = (Some((record, record)), records.list(block, row).take());
        *records.list(block, row) = match self.position {
            Position::Before(_) | Position::End(_) => records.concatenate(present, new),
            Position::After(_) | Position::Start(_) => records.concatenate(new, present),
        };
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
