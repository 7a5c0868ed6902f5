//! Copies a run of rows from one function to its rebuilt self, a column at a time.

use super::{Block, Function, Inst};
use crate::{Def, Entity, Run};

impl Function {
    /// Appends `rows` of `old`, after [`Function::start_rebuild`]. If they start in the middle of a block, the rest of
    /// that block goes to `open`. Returns the block of the last row.
    pub(crate) fn append_rows(&mut self, old: &Function, rows: Run<Inst>, mut open: Block) -> Block {
        let (range, base) = (rows.indices(), self.inst_count());
        if range.is_empty() {
            return open;
        }
        let moved = |inst: usize| inst - range.start + base;
        let slots = old.operand_range(Inst::new(range.start)).start..old.operand_range(Inst::new(range.end - 1)).end;
        let shift = self.operands.len().wrapping_sub(slots.start) as u32;
        self.sources.extend((*old.sources)[range.clone()].iter().map(|&start| start.wrapping_add(shift)));
        self.operands.extend_from_slice(&old.operands[slots]);
        self.opcode.extend((*old.opcode)[range.clone()].iter().copied());
        self.flags.extend((*old.flags)[range.clone()].iter().copied());
        self.detail.extend((*old.detail)[range.clone()].iter().copied());
        self.dest.extend((*old.dest)[range.clone()].iter().copied());
        for inst in rows {
            let copy = Inst::new(moved(inst.index()));
            if let Some(dest) = old.dest[inst] {
                self.values.define(dest, Def::Inst(copy));
            }
            if old.opcode[inst].has_targets() {
                let operands = old.operands(inst).len();
                self.detail[copy] = self.push_targets(old.opcode[inst], old.detail(inst), operands, old.targets(inst));
            }
        }
        let mut next = range.start;
        while next < range.end {
            let block = old.block[Inst::new(next)];
            let whole = old.rows[block].indices();
            open = if whole.start == next { block } else { open };
            let (begun, end) = (self.rows[open].indices(), whole.end.min(range.end));
            self.rows[open] = Run::new(if begun.is_empty() { moved(next) } else { begun.start }, moved(end));
            self.block.resize(moved(end), open);
            next = end;
        }
        if old.annotations.is_some() {
            self.append_annotations(old, rows, base);
        }
        open
    }

    fn append_annotations(&mut self, old: &Function, rows: Run<Inst>, base: usize) {
        let (start, records) = (rows.indices().start, old.debug_records());
        let moved = |inst: Inst| Inst::new(inst.index() - start + base);
        rows.for_each(|inst| self.set_origin(moved(inst), old.origin(inst)));
        let first = records.partition_point(|record| record.0.index() < start);
        for (inst, record) in records[first..].iter().take_while(|record| rows.contains(record.0)) {
            self.push_debug_record(moved(*inst), record.clone());
        }
    }
}
