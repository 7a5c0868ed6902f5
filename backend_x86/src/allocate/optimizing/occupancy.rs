//! Which of 32 places are taken at each point. Places are only ever taken, never given back.

use super::{Facts, Interval, Point};
use crate::allocate::moves::clobbers;
use crate::flow::{EdgeKind, ends};
use crate::machine::{MachineFunction, Op, RegSet};
use alloc::vec::Vec;

/// How many points one summary stands for.
const GROUP: usize = 16;

#[derive(Default)]
pub struct Occupancy {
    points: Vec<RegSet>,
    summaries: Vec<RegSet>,
}

fn union(sets: &[RegSet]) -> RegSet {
    sets.iter().fold(RegSet::NONE, |all, &set| all | set)
}

impl Occupancy {
    pub fn reset(&mut self, rows: usize) {
        self.points.clear();
        self.points.resize(rows * 2, RegSet::NONE);
        self.summaries.clear();
        self.summaries.resize(self.points.len().div_ceil(GROUP), RegSet::NONE);
    }

    /// Starts with the physical registers that the rows themselves hold or write.
    pub(super) fn start_with_fixed(&mut self, function: &MachineFunction, facts: Facts<'_>) {
        self.reset(function.rows.len());
        let mut busy = RegSet::NONE;
        for (row, [read, written]) in function.rows.iter().zip(self.points.as_chunks_mut().0).rev() {
            if ends(row) {
                busy = RegSet::NONE;
            }
            let clobbered = clobbers(row);
            *written = busy | clobbered;
            busy = busy.without(row.writes | row.dst.bit().when(row.dst.is_physical())) | row.reads;
            busy |= union(&row.sources().map(|source| source.bit().when(source.is_physical())));
            // A tied value has one register at both points, so whatever is free at the first must be free at the second.
            *read = busy | written.when(row.is_tied(facts.avx));
            if row.op == Op::Label && function.blocks[row.block()].entered {
                busy = RegSet::NONE;
            }
        }
        self.close_shared_targets(facts);
        for (summary, points) in self.summaries.iter_mut().zip(self.points.chunks(GROUP)) {
            *summary = union(points);
        }
    }

    /// No moves can go on the edges to a label that several indirect jumps share, so all values cross in memory.
    fn close_shared_targets(&mut self, facts: Facts<'_>) {
        let flow = facts.flow;
        for node in flow.nodes.keys().filter(|&node| flow.entries[node].len() > 1) {
            let edges = flow.entries[node].iter().map(|&edge| &flow.edges[edge]);
            let indirect = edges.filter(|edge| edge.kind == EdgeKind::Indirect);
            if indirect.clone().count() > 1 {
                self.points[flow.nodes[node].first as usize * 2] = RegSet::ALL;
                indirect.for_each(|edge| self.points[flow.nodes[edge.from].end as usize * 2 - 1] = RegSet::ALL);
            }
        }
    }

    #[inline]
    pub fn at(&self, point: Point) -> RegSet {
        self.points[point as usize]
    }

    /// The places that are taken anywhere in these intervals.
    #[inline]
    pub(super) fn within(&self, intervals: &[Interval]) -> RegSet {
        intervals.iter().fold(RegSet::NONE, |all, interval| {
            let (start, end) = (interval.start as usize, interval.end as usize);
            let (first, last) = (start.div_ceil(GROUP), end / GROUP);
            if first >= last {
                return all | union(&self.points[start..end]);
            }
            let edges = union(&self.points[start..first * GROUP]) | union(&self.points[last * GROUP..end]);
            all | edges | union(&self.summaries[first..last])
        })
    }

    #[inline]
    pub(super) fn take(&mut self, intervals: &[Interval], places: RegSet) {
        for interval in intervals {
            let points = interval.indices();
            self.summaries[points.start / GROUP..points.end.div_ceil(GROUP)].iter_mut().for_each(|set| *set |= places);
            self.points[points].iter_mut().for_each(|set| *set |= places);
        }
    }
}
