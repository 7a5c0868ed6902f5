//! Drops rows by compacting each column in place. The columns are independent, so threads can share them.

use super::{Annotations, Block, Function, Inst, Value};
use crate::{Column, Def, Entity, Run, SmallVec, parallel};
use alloc::vec::Vec;
use core::ops::Range;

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
        let (all, share) = (self.insts(), parallel::MIN_SPLIT_ROWS);
        let runs_from = |start: usize| find_runs(Run::new(start, all.len().min(start + share)), &keep);
        let runs = if all.len() < share {
            runs_from(first.index())
        } else {
            let starts = (first.index()..all.len()).step_by(share).collect();
            parallel::map(starts, || (), |(), start| runs_from(start).into_vec()).concat().into_iter().collect()
        };
        let kept = Kept { first: first.index(), runs: &runs };
        let Function { opcode, dest, sources, flags, block, detail, operands, rows, values, annotations, .. } = self;
        let tasks: [&mut (dyn FnMut() + Send); 4] = [
            &mut || compact_operands(sources, operands, kept),
            &mut || {
                let dropped = kept.gaps(dest.len()).flat_map(|gap| &(**dest)[gap]).flatten();
                dropped.for_each(|&value| values.define(value, Def::Unset));
                kept.compact(dest);
                values.define_by_rows(&(**dest)[kept.first..], kept.first);
            },
            &mut || {
                if let Some(annotations) = annotations {
                    compact_annotations(annotations, block, kept, &keep);
                }
                kept.compact(block);
                find_rows(block, rows);
            },
            &mut || {
                kept.compact(opcode);
                kept.compact(flags);
                kept.compact(detail);
            },
        ];
        if all.len() < share {
            tasks.into_iter().for_each(|task| task());
        } else {
            parallel::map(tasks.into(), || (), |(), task| task());
        }
        true
    }
}

type Runs = SmallVec<[Range<usize>; 32]>;

fn find_runs(mut rows: Run<Inst>, keep: impl Fn(Inst) -> bool) -> Runs {
    let (mut runs, end) = (Runs::new(), rows.indices().end);
    while let Some(start) = rows.find(|&inst| keep(inst)) {
        runs.push(start.index()..rows.find(|&inst| !keep(inst)).map_or(end, Inst::index));
    }
    runs
}

/// The rows that stay: all before `first`, and the runs after it.
#[derive(Clone, Copy)]
struct Kept<'a> {
    first: usize,
    runs: &'a [Range<usize>],
}

impl Kept<'_> {
    /// The runs of rows that go, of `len` in all.
    fn gaps(self, len: usize) -> impl Iterator<Item = Range<usize>> {
        let starts = [self.first].into_iter().chain(self.runs.iter().map(|run| run.end));
        starts.zip(self.runs.iter().map(|run| run.start).chain([len])).map(|(start, end)| start..end)
    }

    /// An optional column may end early.
    fn compact<V: Copy>(self, column: &mut Column<Inst, V>) {
        let (mut next, len) = (self.first, column.len());
        for run in self.runs.iter().take_while(|run| run.start < len) {
            column.copy_within(run.start..run.end.min(len), next);
            next += run.end.min(len) - run.start;
        }
        column.truncate(next);
    }
}

fn compact_operands(sources: &mut Column<Inst, u32>, pool: &mut Vec<Value>, kept: Kept) {
    let (mut filled, starts) = ((**sources)[kept.first], &mut **sources);
    for run in kept.runs {
        let slots = starts[run.start]..starts.get(run.end).copied().unwrap_or(pool.len() as u32);
        pool.copy_within(slots.start as usize..slots.end as usize, filled as usize);
        starts[run.clone()].iter_mut().for_each(|start| *start -= slots.start - filled);
        filled += slots.end - slots.start;
    }
    pool.truncate(filled as usize);
    kept.compact(sources);
}

fn find_rows(blocks: &[Block], rows: &mut Column<Block, Run<Inst>>) {
    rows.fill(Run::EMPTY);
    let mut start = 0;
    for run in blocks.chunk_by(|first, second| first == second) {
        rows[run[0]] = Run::new(start, start + run.len());
        start += run.len();
    }
}

fn compact_annotations(annotations: &mut Annotations, blocks: &[Block], kept: Kept, keep: impl Fn(Inst) -> bool) {
    kept.compact(&mut annotations.locations);
    kept.compact(&mut annotations.attachments);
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
