//! Ends an edit: one gather puts the rows back in program order.

use super::{EditStorage, Editor};
use crate::function::append;
use crate::{Block, Column, Detail, Entity, Flags, Function, Inst, Opcode, Run};
use core::mem::swap;

impl<'f> Editor<'_, 'f> {
    /// Brings the function to rest, and returns the row that each row of the edit has become.
    pub fn commit(mut self) -> &'f Column<Inst, Option<Inst>> {
        for inst in self.storage.detached.keys() {
            if self.is_detached(inst) {
                self.erase(inst);
            }
        }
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

/// The pool of targets stays as it is, since rows say where their own start.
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
    new_rows.resize(old.inst_count(), None);
    copy_rows(function, old, order, new_rows);
    if !records.is_empty() {
        function.insts().zip(&*order).for_each(|(new, &inst)| records.restore(function, inst, new));
    }
    if let Some(annotations) = &mut function.annotations {
        reorder(&mut annotations.locations, order);
        reorder(&mut annotations.attachments, order);
    }
}

/// All slices are cut to one length first, so that one check of a row's number serves every column.
#[inline(never)]
fn copy_rows(new: &mut Function, old: &Function, order: &[Inst], new_rows: &mut [Option<Inst>]) {
    fn cells<V: Clone>(column: &mut Column<Inst, V>, len: usize, filler: V) -> &mut [V] {
        column.resize(len, filler);
        &mut (**column)[..len]
    }
    let (len, old_len) = (order.len(), new_rows.len());
    let (opcode, flags) = (cells(&mut new.opcode, len, Opcode::Ret), cells(&mut new.flags, len, Flags::NONE));
    let (detail, dest) = (cells(&mut new.detail, len, Detail::NONE), cells(&mut new.dest, len, None));
    let (block, sources) = (cells(&mut new.block, len, Block::at(0)), cells(&mut new.sources, len, 0));
    let (old_opcode, old_flags) = (&(*old.opcode)[..old_len], &(*old.flags)[..old_len]);
    let (old_detail, old_dest, old_block) =
        (&(*old.detail)[..old_len], &(*old.dest)[..old_len], &(*old.block)[..old_len]);
    for (to, from) in order.iter().map(|inst| inst.index()).enumerate() {
        new_rows[from] = Some(Inst::new(to));
        (opcode[to], flags[to], detail[to]) = (old_opcode[from], old_flags[from], old_detail[from]);
        (dest[to], block[to]) = (old_dest[from], old_block[from]);
    }
    new.values.define_by_rows(dest, 0);
    // Operands that were next to each other are copied together.
    let (starts, ends, mut run) = (&(*old.sources)[..old_len], &(*old.ends)[..old_len], 0..0);
    for (source, from) in sources.iter_mut().zip(order.iter().map(|inst| inst.index())) {
        if starts[from] as usize != run.end {
            append(&mut new.operands, &old.operands[run]);
            run = starts[from] as usize..starts[from] as usize;
        }
        *source = (new.operands.len() + run.end - run.start) as u32;
        run.end = ends[from] as usize;
    }
    append(&mut new.operands, &old.operands[run]);
}

/// Moves the cells of an optional column to their new rows.
fn reorder<V: Copy>(column: &mut Column<Inst, Option<V>>, order: &[Inst]) {
    if !column.is_empty() {
        *column = order.iter().map(|&inst| column.get(inst).copied().flatten()).collect();
    }
}
