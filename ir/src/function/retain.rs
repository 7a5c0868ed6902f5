//! Drops rows by compacting each column in place. The columns are independent, so threads can share them.

use super::{Annotations, Block, Function, Inst, Value};
use crate::{Column, Def, Entity, Run, parallel};
use alloc::vec::Vec;

impl Function {
    /// Cuts each of `phis`, which are in program order, down to the given number of entries.
    pub fn truncate_phis(&mut self, phis: &[(Inst, usize)]) {
        let Some(&(first, _)) = phis.first() else { return };
        let (mut phis, mut filled) = (phis.iter().peekable(), self.sources[first] as usize);
        for inst in Run::<Inst>::new(first.index(), self.inst_count()) {
            let slots = self.operand_range(inst);
            let len = phis.next_if(|phi| phi.0 == inst).map_or(slots.len(), |phi| phi.1.min(slots.len()));
            self.operands.copy_within(slots.start..slots.start + len, filled);
            self.sources[inst] = filled as u32;
            filled += len;
        }
        self.operands.truncate(filled);
    }

    /// Keeps the rows that `keep` accepts, and returns whether any was dropped. A block must keep its
    /// terminator or lose all its rows. The debug records in front of a dropped row stay in their place.
    pub fn retain(&mut self, keep: impl Fn(Inst) -> bool + Sync) -> bool {
        let Some(first) = self.insts().find(|&inst| !keep(inst)) else { return false };
        let (keep, all) = (&keep, self.insts());
        let Function { opcode, dest, sources, flags, block, detail, operands, rows, values, annotations, .. } = self;
        let tasks: [&mut (dyn FnMut() + Send); 4] = [
            &mut || compact_operands(sources, operands, first, keep),
            &mut || {
                let mut next = first.index();
                for inst in Run::<Inst>::new(first.index(), dest.len()) {
                    let kept = keep(inst);
                    if let Some(value) = dest[inst] {
                        values.define(value, if kept { Def::Inst(Inst::new(next)) } else { Def::Unset });
                    }
                    dest[Inst::new(next)] = dest[inst];
                    next += usize::from(kept);
                }
                dest.truncate(next);
            },
            &mut || {
                if let Some(annotations) = annotations {
                    compact_annotations(annotations, block, first, keep);
                }
                compact(block, first, keep);
                find_rows(block, rows);
            },
            &mut || {
                compact(opcode, first, keep);
                compact(flags, first, keep);
                compact(detail, first, keep);
            },
        ];
        if all.len() < parallel::MIN_SPLIT_ROWS {
            tasks.into_iter().for_each(|task| task());
        } else {
            parallel::map(tasks.into(), || (), |(), task| task());
        }
        true
    }
}

fn compact<V: Copy>(column: &mut Column<Inst, V>, first: Inst, keep: impl Fn(Inst) -> bool) {
    let (mut next, cells) = (first.index(), &mut **column);
    for row in first.index()..cells.len() {
        cells[next] = cells[row];
        next += usize::from(keep(Inst::new(row)));
    }
    column.truncate(next);
}

fn compact_operands(sources: &mut Column<Inst, u32>, pool: &mut Vec<Value>, first: Inst, keep: impl Fn(Inst) -> bool) {
    let (mut next, mut filled, starts) = (first.index(), sources[first] as usize, &mut **sources);
    for row in (first.index()..starts.len()).filter(|&row| keep(Inst::new(row))) {
        let slots = starts[row] as usize..starts.get(row + 1).map_or(pool.len(), |&end| end as usize);
        starts[next] = filled as u32;
        next += 1;
        for slot in slots {
            pool[filled] = pool[slot];
            filled += 1;
        }
    }
    sources.truncate(next);
    pool.truncate(filled);
}

fn find_rows(blocks: &[Block], rows: &mut Column<Block, Run<Inst>>) {
    rows.fill(Run::EMPTY);
    let mut start = 0;
    for run in blocks.chunk_by(|first, second| first == second) {
        rows[run[0]] = Run::new(start, start + run.len());
        start += run.len();
    }
}

fn compact_annotations(annotations: &mut Annotations, blocks: &[Block], first: Inst, keep: impl Fn(Inst) -> bool) {
    compact(&mut annotations.locations, first, &keep);
    compact(&mut annotations.attachments, first, &keep);
    // `old` is the first kept row at or behind the record at hand, and it will be row `new`.
    let (mut old, mut new) = (0, 0);
    annotations.debug_records.retain_mut(|(inst, _)| {
        while old < blocks.len() && (old < inst.index() || !keep(Inst::new(old))) {
            new += usize::from(keep(Inst::new(old)));
            old += 1;
        }
        let block = blocks[core::mem::replace(inst, Inst::new(new)).index()];
        blocks.get(old) == Some(&block)
    });
}
