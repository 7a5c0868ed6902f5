//! The allocator for optimized code. It first decides *whether* each value is in a register at each point, by counting
//! alone, and only then *which* register, so nothing is ever evicted or tried twice.
//!
//! 1. [`coalesce`] joins values that copies connect, and [`rename`] rewrites the rows to match.
//! 2. [`seats`] finds the points where more values are live than there are registers. The values that are used most
//!    for the room they take keep theirs. For each of the others a minimum cut places the cheapest reloads.
//! 3. [`color`] gives a register to each piece that is left, and divides at its coldest links a piece that fits none.
//! 4. [`resolve`] places stores by a second minimum cut, and finds the moves between pieces. [`slots`] shares slots.
//! 5. [`rewrite`] puts the moves among the rows, and makes blocks for those on critical edges.
//!
//! Row `i` reads at point `2i` and writes at point `2i + 1`. Moves stand between rows, so a value can enter a
//! register only at an even point, or by being written.

mod coalesce;
mod color;
mod cut;
mod live;
mod occupancy;
mod pieces;
mod rename;
mod resolve;
mod rewrite;
mod seats;
mod sets;
mod slots;
mod spans;

use crate::Features;
use crate::flow::{EdgeData, Flow};
use crate::machine::{MachineFunction, RegSet, Row};
use alloc::vec::Vec;
use live::Liveness;
use pilaster_ir::Result;

type Point = u32;

/// What an instruction costs by being there, against 1 for running once in each call.
const SIZE_COST: f32 = 0.004;

/// The points from `start` up to `end`.
#[derive(Clone, Copy)]
struct Interval {
    start: Point,
    end: Point,
}

impl Interval {
    #[inline]
    fn indices(self) -> core::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Adds an interval to a sorted list that begins at `first`, joining it to the last one if they touch.
#[inline]
fn append(intervals: &mut Vec<Interval>, first: usize, interval: Interval) {
    match intervals[first..].last_mut() {
        Some(last) if last.end >= interval.start => last.end = last.end.max(interval.end),
        _ => intervals.push(interval),
    }
}

/// What every step after renaming knows.
#[derive(Clone, Copy)]
struct Facts<'a> {
    flow: &'a Flow,
    live: &'a Liveness,
    allocatable: RegSet,
    avx: bool,
}

impl Facts<'_> {
    /// The cost of one instruction on an edge, with its share of the jumps that a critical edge adds.
    #[inline]
    fn edge_cost(&self, edge: &EdgeData) -> f32 {
        (edge.frequency + SIZE_COST) * if self.flow.is_critical(edge) { 2.0 } else { 1.0 }
    }
}

#[derive(Default)]
pub struct Optimizing {
    flow: Flow,
    live: Liveness,
    webs: coalesce::Webs,
    renamer: rename::Renamer,
    occupancy: occupancy::Occupancy,
    seats: seats::Seats,
    pieces: pieces::Pieces,
    colors: color::Colors,
    resolver: resolve::Resolver,
    rewriter: rewrite::Rewriter,
}

impl Optimizing {
    pub fn run(&mut self, function: &mut MachineFunction, spare_rows: &mut Vec<Row>) -> Result<()> {
        let avx = function.features.contains(Features::AVX);
        self.flow.compute(function);
        self.live.compute(function, &self.flow);
        self.webs.coalesce(function, &self.flow, &self.live, avx);
        self.renamer.run(function, spare_rows, &mut self.webs, &self.live, avx);

        self.flow.compute(function);
        self.live.compute(function, &self.flow);
        let facts = Facts { flow: &self.flow, live: &self.live, allocatable: super::allocatable(function), avx };
        self.occupancy.start_with_fixed(function, facts);
        self.seats.assign(function, facts, &self.occupancy, &mut self.pieces)?;
        self.colors.assign(function, facts, &mut self.occupancy, &mut self.pieces)?;
        self.resolver.run(function, facts, &self.colors);
        let spare = facts.allocatable & self.colors.cheap;
        self.rewriter.run(function, spare_rows, facts, &self.resolver.moves, &self.occupancy, spare);
        Ok(())
    }
}
