//! Ends an edit: one gather puts the rows back in program order.

use super::{EditStorage, Editor};
use crate::{Block, Column, Entity, Function, Inst, Run};
use core::mem::swap;

impl<'f> Editor<'_, 'f> {
    /// Brings the function to rest, and returns the row that each row of the edit has become.
    pub fn commit(self) -> &'f Column<Inst, Option<Inst>> {
        let Editor { function, storage, entry, rearranged, .. } = self;
        storage.new_rows.clear();
        if rearranged {
            gather(function, storage, entry);
        } else {
            storage.new_rows.extend(function.insts().map(Some));
            if !storage.records.is_empty() {
                function.insts().for_each(|inst| storage.records.restore(function, inst, inst));
            }
        }
        function.ends.clear();
        storage.deferred.apply(function);
        &storage.new_rows
    }
}

fn gather(function: &mut Function, storage: &mut EditStorage, entry: Block) {
    let EditStorage { spare: old, links, layout, records, new_rows, .. } = storage;
    swap(function, old);
    function.clear_rows();
    function.rows.reset(old.rows.len(), Run::EMPTY);
    swap(&mut function.values, &mut old.values);
    function.annotations = old.annotations.take();
    new_rows.resize(old.inst_count(), None);
    for block in core::iter::successors(Some(entry), |&block| layout[block].next).filter(|&block| old.has_rows(block)) {
        let (start, first) = (function.inst_count(), Inst::new(old.rows[block].indices().start));
        for inst in core::iter::successors(Some(first), |&inst| links[inst].next) {
            let operation = old.operation_of_type(inst, crate::Type::VOID);
            let new =
                function.push_detached_row(block, operation, old.dest(inst), old.operands(inst), old.targets(inst));
            new_rows[inst] = Some(new);
            if !records.is_empty() {
                records.restore(function, inst, new);
            }
        }
        function.rows[block] = Run::new(start, function.inst_count());
    }
    let count = function.inst_count();
    if let Some(annotations) = &mut function.annotations {
        scatter(&mut annotations.locations, new_rows, count);
        scatter(&mut annotations.attachments, new_rows, count);
    }
}

/// Moves the cells of an optional column to their new rows.
fn scatter<V: Copy>(column: &mut Column<Inst, Option<V>>, new_rows: &[Option<Inst>], count: usize) {
    if !column.is_empty() {
        let old = core::mem::replace(column, Column::filled(count, None));
        old.iter()
            .zip(new_rows)
            .filter_map(|(&cell, &new)| Some((new?, cell)))
            .for_each(|(new, cell)| column[new] = cell);
    }
}
