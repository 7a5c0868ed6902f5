//! Joins values into *webs* that can share one place, so that the copies between them vanish.
//!
//! Two webs conflict if one is written while the other is live, unless the row copies from either of them. The
//! hottest copies are tried first.

use super::live::Liveness;
use super::sets::Sets;
use super::{Interval, Point, append};
use crate::allocate::moves::commutes;
use crate::flow::{Flow, flags};
use crate::machine::{MachineFunction, Op, Reg, Row, Size, Virtual};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::mem;
use pilaster_ir::{Arrange, Column, Entity};

/// The intervals and writes that all attempts together may look at: so many, and so many more for each row.
const BUDGET: (usize, usize) = (1 << 20, 32);
/// Attempts of this cost are made even when the budget is spent.
const SMALL_ATTEMPT: usize = 32;

#[derive(Default)]
struct Web {
    intervals: Vec<Interval>,
    writes: Vec<Point>,
}

#[derive(Default)]
pub struct Webs {
    sets: Sets,
    /// For the leader of a web that has been looked at, its index in `pool`.
    places: Column<Virtual, Option<u32>>,
    pool: Vec<Web>,
    pool_used: usize,
    /// The webs below `pool_used` that others have absorbed.
    vacant: Vec<usize>,
    merged: Vec<Interval>,
    /// The rows to try: the hottest first, and copies before tied rows.
    candidates: Vec<(Reverse<u32>, bool, u32)>,
    budget: usize,
}

/// Whether `rows` starts with an addition that `lea` can do without tying its operands.
pub fn can_be_lea(rows: &[Row]) -> bool {
    let row = &rows[0];
    let shape = match row.op {
        Op::Add => row.rm.as_register().is_some_and(|register| register != Reg::RSP),
        Op::AddImm => true,
        Op::SubImm => row.imm != i32::MIN,
        _ => false,
    };
    shape && row.size >= Size::B4 && row.a.is_some() && !flags::are_needed_by(&rows[1..])
}

impl Webs {
    pub fn coalesce(&mut self, function: &MachineFunction, flow: &Flow, live: &Liveness, avx: bool) {
        self.sets.reset(function.classes.len());
        self.places.reset(function.classes.len(), None);
        self.pool_used = 0;
        self.vacant.clear();
        self.budget = BUDGET.0 + BUDGET.1 * function.rows.len();
        let mut candidates = mem::take(&mut self.candidates);
        candidates.clear();
        for (index, row) in (0..).zip(&function.rows) {
            let tied = row.is_tied(avx);
            if (tied || row.op == Op::Copy) && !row.dst.is_physical() && !row.a.is_physical() {
                candidates.push((Reverse(flow.frequency_of_row(index).to_bits()), tied, index));
            }
        }
        candidates.arrange();
        for &(_, tied, index) in &candidates {
            let rows = &function.rows[index as usize..];
            let row = &rows[0];
            if tied && row.op != Op::Add && can_be_lea(rows) {
                continue;
            }
            let other = if tied && commutes(row) { row.rm.base } else { Reg::NONE };
            if self.leader_of(other) != self.leader_of(row.dst) && !self.join(row.dst, row.a, function, live) {
                self.join(row.dst, other, function, live);
            }
        }
        self.candidates = candidates;
    }

    #[inline]
    pub fn leader(&mut self, value: Virtual) -> Virtual {
        Virtual::new(self.sets.find(value.index()))
    }

    #[inline]
    fn leader_of(&mut self, register: Reg) -> Option<Virtual> {
        register.as_virtual().map(|value| self.leader(value))
    }

    /// Returns whether the two are now in one web.
    fn join(&mut self, one: Reg, other: Reg, function: &MachineFunction, live: &Liveness) -> bool {
        let (Some(one), Some(other)) = (self.leader_of(one), self.leader_of(other)) else { return false };
        if one == other {
            return true;
        }
        // A value with a recipe is made again where it is copied, which ties nothing down.
        let apart = |value| live.is_resident(value) || live.recipe(value).is_some();
        if apart(one) || apart(other) || function.classes[one] != function.classes[other] {
            return false;
        }
        let (mut large, mut small) = (self.place(one, live), self.place(other, live));
        if self.pool[large].writes.len() < self.pool[small].writes.len() {
            mem::swap(&mut large, &mut small);
        }
        let cost = [large, small].map(|web| self.pool[web].intervals.len() + self.pool[web].writes.len()).iter().sum();
        if cost > self.budget.max(SMALL_ATTEMPT) {
            return false;
        }
        self.budget = self.budget.saturating_sub(cost);
        if merge(&self.pool[large].intervals, &self.pool[small].intervals, &mut self.merged) {
            for (writer, reader) in [(small, large), (large, small)] {
                for &point in &self.pool[writer].writes {
                    if covers(&self.pool[reader].intervals, point) {
                        let row = &function.rows[point as usize / 2];
                        let source = row.a.as_virtual().filter(|_| row.op == Op::Copy);
                        let source = source.map(|source| Virtual::new(self.sets.find(source.index())));
                        if source != Some(one) && source != Some(other) {
                            return false;
                        }
                    }
                }
            }
        }
        let Ok([kept, absorbed]) = self.pool.get_disjoint_mut([large, small]) else { return false };
        kept.intervals.clone_from(&self.merged);
        kept.writes.append(&mut absorbed.writes);
        let leader = Virtual::new(self.sets.join(one.index(), other.index()));
        self.places[leader] = Some(large as u32);
        self.vacant.push(small);
        true
    }

    fn place(&mut self, leader: Virtual, live: &Liveness) -> usize {
        *self.places[leader].get_or_insert_with(|| {
            let index = self.vacant.pop().unwrap_or(self.pool_used);
            self.pool_used = self.pool_used.max(index + 1);
            if index == self.pool.len() {
                self.pool.push(Web::default());
            }
            let web = &mut self.pool[index];
            web.intervals.clear();
            web.intervals.extend_from_slice(live.intervals(leader));
            web.writes.clear();
            web.writes.extend(live.mentions[leader].iter().filter(|mention| mention.writes()).map(|write| write.point));
            index as u32
        }) as usize
    }
}

fn covers(intervals: &[Interval], point: Point) -> bool {
    intervals.get(intervals.partition_point(|interval| interval.end <= point)).is_some_and(|next| next.start <= point)
}

/// Makes `merged` the union of two lists, and returns whether they overlap.
fn merge<'a>(mut one: &'a [Interval], mut other: &'a [Interval], merged: &mut Vec<Interval>) -> bool {
    merged.clear();
    let mut overlap = false;
    loop {
        if other.first().is_some_and(|next| one.first().is_none_or(|first| next.start < first.start)) {
            mem::swap(&mut one, &mut other);
        }
        let Some((&next, rest)) = one.split_first() else { return overlap };
        overlap |= merged.last().is_some_and(|last| last.end > next.start);
        append(merged, 0, next);
        one = rest;
    }
}
