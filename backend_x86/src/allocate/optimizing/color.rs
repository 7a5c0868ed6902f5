//! Gives each piece a register, and writes it into the rows that name the piece.
//!
//! Pieces that cross calls choose first, then those that span nodes, the hottest first, and then the local ones from
//! the top down. Some register is free at each point, since the seats were counted, but it need not be the same one
//! throughout a piece. Such a piece is divided at its coldest links.

use super::live::{Mention, Operands};
use super::occupancy::Occupancy;
use super::pieces::{Piece, Pieces};
use super::sets::Sets;
use super::spans::{Kind, Span, Spans, for_each_part};
use super::{Facts, Interval};
use crate::machine::{MachineFunction, Op, Reg, RegSet, Row, Virtual};
use alloc::vec::Vec;
use core::cmp::Reverse;
use pilaster_ir::{Arrange, Result, ensure};

/// What it is worth that `lea` has its base for its result, and so can be the shorter `add`, against 1 for a copy.
const LEA_HINT: f32 = 0.05;

/// Where part of a value's life is spent.
#[derive(Clone, Copy)]
pub struct Stay {
    pub value: Virtual,
    pub(super) interval: Interval,
    pub register: Reg,
}

#[derive(Default)]
pub struct Colors {
    /// The stays of the values that do not spend all their life in one register, by value and then by point.
    pub stays: Vec<Stay>,
    /// For each value, whether it does.
    pub whole: pilaster_ir::Column<Virtual, bool>,
    /// The registers whose use adds nothing to the prologue.
    pub cheap: RegSet,
    /// Where pieces would like the registers that they are copied from or to.
    wanted: Occupancy,
    /// For each row, the sum of the frequencies of those before it.
    heat: Vec<f64>,
    order: Vec<(u8, u32, u32)>,
    spans: Spans,
    free: Vec<RegSet>,
    sets: Sets,
}

/// Calls `visit` with each mention of a value that lies in `intervals`.
#[inline]
fn for_each_mention(mut mentions: &[Mention], intervals: &[Interval], mut visit: impl FnMut(Mention)) {
    for interval in intervals {
        if mentions.first().is_some_and(|next| next.point < interval.start) {
            mentions = &mentions[mentions.partition_point(|mention| mention.point < interval.start)..];
        }
        while let Some((&mention, rest)) = mentions.split_first()
            && mention.point < interval.end
        {
            visit(mention);
            mentions = rest;
        }
    }
}

/// The register among `free` that saves the most copies, if any does.
fn best_hint(piece: Piece, intervals: &[Interval], free: RegSet, rows: &[Row], facts: Facts<'_>) -> Option<Reg> {
    let (mut scores, mut best) = ([0.0f32; 16], None::<Reg>);
    for_each_mention(&facts.live.mentions[piece.value], intervals, |mention| {
        let row = &rows[mention.row()];
        let (other, worth) = match row.op {
            Op::Copy => (if mention.writes() { row.a } else { row.dst }, 1.0),
            Op::Lea if mention.writes() => (row.rm.base, LEA_HINT),
            Op::Lea if mention.operands == Operands::BASE => (row.dst, LEA_HINT),
            _ => return,
        };
        if other.is_physical() && free.has(other) {
            scores[usize::from(other.code())] += worth * facts.flow.frequency_of_row(mention.point / 2);
            if best.is_none_or(|best| scores[usize::from(other.code())] > scores[usize::from(best.code())]) {
                best = Some(other);
            }
        }
    });
    best
}

impl Colors {
    pub(super) fn assign(
        &mut self,
        function: &mut MachineFunction,
        facts: Facts<'_>,
        occupancy: &mut Occupancy,
        pieces: &mut Pieces,
    ) -> Result<()> {
        self.stays.clear();
        self.whole.reset(function.classes.len(), false);
        self.cheap = RegSet::ALL.without(function.frame.preserved) | function.frame.always_saved;
        self.rank(function, facts, occupancy, pieces);
        for index in 0..self.order.len() {
            let piece = pieces.list[self.order[index].2 as usize];
            if !self.color(piece, function, facts, occupancy, pieces) {
                let first = pieces.list.len();
                self.divide(piece, function, facts, occupancy, pieces);
                for &part in &pieces.list[first..] {
                    ensure!(self.color(part, function, facts, occupancy, pieces), "{}", crate::allocate::EXHAUSTED);
                }
            }
        }
        self.stays.arrange_by_key(|stay| (stay.value, stay.interval.start));
        Ok(())
    }

    /// Orders the pieces, and notes which registers they want.
    fn rank(&mut self, function: &MachineFunction, facts: Facts<'_>, fixed: &Occupancy, pieces: &Pieces) {
        let flow = facts.flow;
        self.wanted.reset(function.rows.len());
        self.heat.clear();
        self.heat.push(0.0);
        self.heat.extend(flow.node_of_row.iter().scan(0.0, |sum, &node| {
            *sum += f64::from(flow.nodes[node].frequency);
            Some(*sum)
        }));
        self.order.clear();
        for (index, &piece) in (0..).zip(&pieces.list) {
            let intervals = pieces.intervals(piece);
            let free = usable(piece, function, facts).without(fixed.within(intervals));
            if let Some(hint) = best_hint(piece, intervals, free, &function.rows, facts) {
                self.wanted.take(intervals, hint.bit());
            }
            let (start, end) = (intervals[0].start, intervals[intervals.len() - 1].end);
            let crosses_call = !free.intersects(self.cheap);
            if !crosses_call && flow.node_of_row[start as usize / 2] == flow.node_of_row[(end as usize - 1) / 2] {
                self.order.push((2, start, index));
                continue;
            }
            let heat = |part: &Interval| self.heat[part.end.div_ceil(2) as usize] - self.heat[part.start as usize / 2];
            let heat = intervals.iter().map(heat).sum::<f64>() as f32;
            self.order.push((u8::from(!crosses_call), !heat.to_bits(), index));
        }
        self.order.arrange();
    }

    /// Fails if no register is free throughout.
    fn color(
        &mut self,
        piece: Piece,
        function: &mut MachineFunction,
        facts: Facts<'_>,
        occupancy: &mut Occupancy,
        pieces: &Pieces,
    ) -> bool {
        let intervals = pieces.intervals(piece);
        let free = usable(piece, function, facts).without(occupancy.within(intervals));
        let free = if free.intersects(self.cheap) { free & self.cheap } else { free };
        let unwanted = || first_choice(free.without(self.wanted.within(intervals))).or(first_choice(free));
        let Some(register) = best_hint(piece, intervals, free, &function.rows, facts).or_else(unwanted) else {
            return false;
        };
        self.cheap |= register.bit();
        occupancy.take(intervals, register.bit());
        for_each_mention(&facts.live.mentions[piece.value], intervals, |mention| {
            mention.replace(&mut function.rows[mention.row()], register);
        });
        self.whole[piece.value] = piece.whole;
        if !piece.whole {
            self.stays.extend(intervals.iter().map(|&interval| Stay { value: piece.value, interval, register }));
        }
        true
    }

    /// Adds pieces that each have a free register. It starts from runs of rows, and joins them from the hottest link
    /// down for as long as they have a free register in common.
    fn divide(
        &mut self,
        piece: Piece,
        function: &MachineFunction,
        facts: Facts<'_>,
        taken: &Occupancy,
        pieces: &mut Pieces,
    ) {
        let (usable, mentions) = (usable(piece, function, facts), &facts.live.mentions[piece.value]);
        let (spans, frees) = (&mut self.spans.list, &mut self.free);
        spans.clear();
        frees.clear();
        let free_in = |interval: Interval| usable.without(taken.within(&[interval]));
        let kind_at = |point| match mentions.binary_search_by_key(&point, |mention| mention.point) {
            Ok(index) => Kind::of(mentions[index], piece.value, function, facts),
            Err(_) => Kind::Gap,
        };
        for_each_part(pieces.intervals(piece), facts.flow, |part, node| {
            let mut add = |Interval { start, end }, free: RegSet| match (spans.last_mut(), frees.last_mut()) {
                (Some(last), Some(common)) if last.node == node && last.end == start && common.intersects(free) => {
                    (last.end, *common) = (end, *common & free);
                }
                _ => {
                    spans.push(Span { start, end, node, kind: if start % 2 == 1 { Kind::Write } else { Kind::Gap } });
                    frees.push(free);
                }
            };
            let free = free_in(part);
            if free != RegSet::NONE {
                return add(part, free);
            }
            for row in part.start / 2..part.end.div_ceil(2) {
                let both = Interval { start: part.start.max(row * 2), end: part.end.min(row * 2 + 2) };
                let free = free_in(both);
                if free != RegSet::NONE || function.rows[row as usize].is_tied(facts.avx) {
                    add(both, free);
                    continue;
                }
                // The row's two points have no free register in common, so the value passes it in memory.
                for point in (both.start..both.end).filter(|&point| kind_at(point).needs_register()) {
                    let operand = Interval { start: point, end: point + 1 };
                    add(operand, free_in(operand));
                }
            }
        });
        self.spans.link(facts);
        self.spans.links.arrange_by_key(|link| (Reverse(link.cost.to_bits()), link.to, link.from));
        self.sets.reset(self.free.len());
        for link in &self.spans.links {
            let common = self.free[self.sets.find(link.from)] & self.free[self.sets.find(link.to)];
            if common != RegSet::NONE {
                self.free[self.sets.join(link.from, link.to)] = common;
            }
        }
        pieces.add_sets(piece.value, &self.spans.list, &mut self.sets);
    }
}

#[inline]
fn usable(piece: Piece, function: &MachineFunction, facts: Facts<'_>) -> RegSet {
    function.classes[piece.value].registers() & facts.allocatable
}

/// The lowest register, since those need no prefix, but last of all those that need a longer form as a base.
#[inline]
fn first_choice(free: RegSet) -> Option<Reg> {
    const AWKWARD_BASES: RegSet = RegSet::of(&[Reg::R12, Reg::R13]);
    free.without(AWKWARD_BASES).first().or(free.first())
}
