//! Ends an edit: one gather puts the rows back in program order.

use super::{EditStorage, Editor};
use crate::function::append;
use crate::{Block, Column, Def, Entity, Function, Inst, Run};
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

/// Goes a column at a time. The pool of targets stays as it is, since rows say where their own start.
fn gather(function: &mut Function, storage: &mut EditStorage, entry: Block) {
    let EditStorage { spare: old, links, layout, records, order, new_rows, .. } = storage;
    swap(function, old);
    function.clear_rows();
    function.rows.reset(old.rows.len(), Run::EMPTY);
    swap(&mut function.values, &mut old.values);
    swap(&mut function.targets, &mut old.targets);
    function.annotations = old.annotations.take();
    order.clear();
    for block in core::iter::successors(Some(entry), |&block| layout[block].next).filter(|&block| old.has_rows(block)) {
        let (start, mut row) = (order.len(), Some(Inst::new(old.rows[block].indices().start)));
        while let Some(inst) = row {
            order.push(inst);
            row = links[inst].next;
        }
        function.rows[block] = Run::new(start, order.len());
    }
    function.opcode.extend(order.iter().map(|&inst| old.opcode[inst]));
    function.flags.extend(order.iter().map(|&inst| old.flags[inst]));
    function.detail.extend(order.iter().map(|&inst| old.detail[inst]));
    function.dest.extend(order.iter().map(|&inst| old.dest[inst]));
    function.block.extend(order.iter().map(|&inst| old.block[inst]));
    let Function { sources, operands, values, dest, .. } = function;
    sources.extend(order.iter().map(|&inst| {
        let start = operands.len() as u32;
        append(operands, &old.operands[old.sources[inst] as usize..old.ends[inst] as usize]);
        start
    }));
    new_rows.resize(old.inst_count(), None);
    for ((new, dest), &inst) in dest.entries().zip(&*order) {
        new_rows[inst] = Some(new);
        dest.iter().for_each(|&dest| values.define(dest, Def::Inst(new)));
    }
    if !records.is_empty() {
        function.insts().zip(&*order).for_each(|(new, &inst)| records.restore(function, inst, new));
    }
    if let Some(annotations) = &mut function.annotations {
        reorder(&mut annotations.locations, order);
        reorder(&mut annotations.attachments, order);
    }
}

/// Moves the cells of an optional column to their new rows.
fn reorder<V: Copy>(column: &mut Column<Inst, Option<V>>, order: &[Inst]) {
    if !column.is_empty() {
        *column = order.iter().map(|&inst| column.get(inst).copied().flatten()).collect();
    }
}
