//! Decides where each value is in a register, so that no point has more such values than it has free registers.
//!
//! Only *crowded* points matter. Operands that must be in registers are seated there first. Every other span of a value
//! then makes a claim, ranked by what it saves for each seat that it takes, and is seated whole or not at all. Last,
//! each value with a refused claim gives up its seats and takes the cheapest arrangement of those that are free.

use super::cut::{Cut, Side};
use super::occupancy::Occupancy;
use super::pieces::Pieces;
use super::sets::Sets;
use super::spans::{Kind, Span, Spans};
use super::{Facts, Interval};
use crate::flow::{Loops, Node};
use crate::machine::{Goal, MachineFunction, Op, RegSet, Virtual};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::mem;
use core::ops::Range;
use pilaster_ir::{Arrange, Column, Result, ensure};

/// What reading an operand from memory costs, and what making a value again costs, against 1 for a reload.
const FOLD_COST: f32 = 0.6;
const RECIPE_COST: f32 = 0.5;
/// How a value's claims in a loop that does not name it rank, against its claims as a whole.
const IDLE_RANK: f32 = 1.0 / 64.0;
/// How often calls must profit from one more callee-saved register to pay for its push and pop.
const CALLS_PER_SAVED_REGISTER: f32 = 0.4;

struct Claim {
    seats: Range<u32>,
    rank: f32,
    /// An index into the contestants.
    contestant: u32,
    granted: bool,
}

/// A value that is live at a crowded point.
struct Contestant {
    value: Virtual,
    claims: Range<usize>,
    rank: f32,
    refused: bool,
}

/// What a register saves a value, and how many seats that takes, both weighted by frequency.
#[derive(Clone, Copy, Default)]
struct Account {
    saves: f32,
    takes: f32,
}

/// The free seats of the crowded points, for one kind of register.
#[derive(Default)]
struct Crowd {
    /// For each point, how many crowded ones precede it.
    ranks: Vec<u32>,
    free: Vec<i16>,
    /// How many values are live at each point.
    pressure: Vec<i32>,
}

impl Crowd {
    #[inline]
    fn seats(&self, interval: Interval) -> Range<u32> {
        self.ranks[interval.start as usize]..self.ranks[interval.end as usize]
    }

    #[inline]
    fn has_room(&self, seats: Range<u32>) -> bool {
        self.free[seats.start as usize..seats.end as usize].iter().all(|&free| free > 0)
    }

    #[inline]
    fn add(&mut self, seats: Range<u32>, change: i16) {
        self.free[seats.start as usize..seats.end as usize].iter_mut().for_each(|free| *free += change);
    }

    fn measure(&mut self, values: impl Iterator<Item = Virtual>, rows: usize, facts: Facts<'_>) {
        self.pressure.clear();
        self.pressure.resize(rows * 2 + 1, 0);
        let mut add = |interval: Interval| {
            self.pressure[interval.start as usize] += 1;
            self.pressure[interval.end as usize] -= 1;
        };
        for value in values {
            facts.live.intervals(value).iter().copied().for_each(&mut add);
            if facts.live.is_resident(value) {
                facts.live.mentions[value].iter().for_each(|at| add(Interval { start: at.point, end: at.point + 1 }));
            }
        }
        let mut live = 0;
        for pressure in &mut self.pressure {
            live += *pressure;
            *pressure = live;
        }
    }

    /// How many values may stay in registers across a call. Around rare calls, slots are cheaper than saving
    /// registers on every entry.
    fn worth_saving(&self, function: &MachineFunction, facts: Facts<'_>, registers: RegSet) -> i32 {
        let mut calls_crossed_by = [0.0; 16];
        for (index, _) in (0..).zip(&function.rows).filter(|(_, row)| row.op == Op::Call) {
            let crossing = self.pressure[index as usize * 2 + 1].min(15);
            calls_crossed_by[crossing as usize] += facts.flow.frequency_of_row(index);
        }
        let mut calls = 0.0;
        let paying = (1..16).rev().find(|&count| {
            calls += calls_crossed_by[count as usize];
            calls >= CALLS_PER_SAVED_REGISTER
        });
        let unsaved = registers.without(function.frame.preserved).count() as i32;
        paying.unwrap_or(0).max(self.pressure.iter().max().map_or(0, |most| most - unsaved))
    }

    fn find(&mut self, function: &MachineFunction, facts: Facts<'_>, fixed: &Occupancy, registers: RegSet) {
        let across_calls =
            if function.goal == Goal::Size { i32::MAX } else { self.worth_saving(function, facts, registers) };
        let all = registers.count() as i32;
        self.ranks.clear();
        self.free.clear();
        for (point, &pressure) in (0..).zip(&self.pressure) {
            self.ranks.push(self.free.len() as u32);
            if pressure == 0 {
                continue;
            }
            let (taken, mut room) = (fixed.at(point) & registers, all);
            if taken != RegSet::NONE {
                room -= taken.count() as i32;
                if point % 2 == 1 && function.rows[point as usize / 2].op == Op::Call {
                    room = room.min(across_calls);
                }
            }
            if pressure > room {
                self.free.push(room as i16);
            }
        }
    }
}

/// What it costs to keep one value in memory, for each time that it is needed.
#[derive(Clone, Copy)]
struct Prices {
    reload: f32,
    fold: f32,
    /// How often the value is written, or zero if it is never stored.
    writes: f32,
}

impl Prices {
    fn of(value: Virtual, facts: Facts<'_>) -> Prices {
        if facts.live.recipe(value).is_some() {
            return Prices { reload: RECIPE_COST, fold: RECIPE_COST * FOLD_COST, writes: 0.0 };
        }
        let writes = facts.live.mentions[value].iter().filter(|mention| mention.writes());
        let writes = writes.map(|write| facts.flow.frequency_of_row(write.point / 2)).sum();
        Prices { reload: 1.0, fold: FOLD_COST, writes }
    }

    fn read(self, kind: Kind) -> f32 {
        if kind == Kind::Fold { self.fold } else { self.reload }
    }

    /// A guess at the cost of leaving a register after such a span, since one store may serve many such places.
    fn store(self, after: Kind, cost: f32) -> f32 {
        cost.min(if after == Kind::Write { self.writes } else { self.writes / 2.0 })
    }
}

#[derive(Default)]
pub struct Seats {
    crowd: Crowd,
    loops: Loops,
    /// The current value's account in each loop, by header.
    accounts: Column<Node, Account>,
    contestants: Vec<Contestant>,
    claims: Vec<Claim>,
    order: Vec<(Reverse<u32>, u32)>,
    spans: Spans,
    cut: Cut,
    sets: Sets,
}

impl Seats {
    pub(super) fn assign(
        &mut self,
        function: &MachineFunction,
        facts: Facts<'_>,
        fixed: &Occupancy,
        pieces: &mut Pieces,
    ) -> Result<()> {
        pieces.clear();
        self.accounts.clear();
        for kind in [RegSet::GENERAL, RegSet::VECTOR] {
            let values = facts.live.values.iter().copied().filter(|&value| function.classes[value].registers() == kind);
            if values.clone().next().is_none() {
                continue;
            }
            self.crowd.measure(values.clone(), function.rows.len(), facts);
            self.crowd.find(function, facts, fixed, kind & facts.allocatable);
            self.contestants.clear();
            self.claims.clear();
            for value in values {
                let intervals = facts.live.intervals(value);
                if facts.live.is_resident(value) {
                    self.seat_operands(value, function, facts, pieces);
                } else if intervals.iter().all(|&interval| self.crowd.seats(interval).is_empty()) {
                    pieces.add(value, intervals, true);
                } else {
                    self.claim(value, function, facts);
                }
            }
            ensure!(self.crowd.free.iter().all(|&free| free >= 0), "{}", crate::allocate::EXHAUSTED);
            self.grant();
            self.order.clear();
            for (index, contestant) in (0..).zip(&self.contestants) {
                match contestant.refused {
                    true => self.order.push((Reverse(contestant.rank.to_bits()), index)),
                    false => pieces.add(contestant.value, facts.live.intervals(contestant.value), true),
                }
            }
            self.order.arrange();
            for index in 0..self.order.len() {
                self.rearrange(self.order[index].1 as usize, function, facts, pieces);
            }
        }
        Ok(())
    }

    /// Seats a resident value only where a row needs it in a register.
    fn seat_operands(&mut self, value: Virtual, function: &MachineFunction, facts: Facts<'_>, pieces: &mut Pieces) {
        let tied = |row: usize| function.rows[row].is_tied(facts.avx);
        for together in facts.live.mentions[value].chunk_by(|one, next| one.row() == next.row() && tied(one.row())) {
            if Kind::of(together[0], value, function, facts).needs_register() {
                let interval = Interval { start: together[0].point, end: together[0].point + together.len() as u32 };
                self.crowd.add(self.crowd.seats(interval), -1);
                pieces.add(value, &[interval], false);
            }
        }
    }

    /// Seats a value's operands, and makes claims for its other spans.
    ///
    /// A gap between two mentions in one node saves one reload. The spans that reach a node's ends are ranked together,
    /// by all that the value saves in their loop.
    fn claim(&mut self, value: Virtual, function: &MachineFunction, facts: Facts<'_>) {
        let flow = facts.flow;
        if self.accounts.is_empty() {
            self.loops.compute(flow);
            self.accounts.reset(flow.nodes.len(), Account::default());
        }
        self.spans.of_value(value, function, facts, Vec::push);
        let (spans, prices) = (&self.spans.list, Prices::of(value, facts));
        // A read that could be folded goes with the gap before it.
        let stretches = spans.chunk_by(|one, next| {
            one.kind == Kind::Gap && next.kind != Kind::Gap && one.node == next.node && one.end == next.start
        });
        let extent = |stretch: &[Span]| {
            let last = stretch[stretch.len() - 1];
            Interval { start: stretch[0].start, end: if last.kind.needs_register() { last.start } else { last.end } }
        };
        let is_open = |stretch: &[Span]| stretch[0].enters(flow) || stretch[stretch.len() - 1].kind == Kind::Gap;
        let (mut whole, mut unstored) = (Account::default(), None);
        for stretch in stretches.clone() {
            let last = stretch[stretch.len() - 1];
            let frequency = flow.nodes[last.node].frequency;
            let mut account = Account::default();
            if last.kind.needs_register() {
                self.crowd.add(self.crowd.seats(last.interval()), -1);
            }
            if last.kind == Kind::Write {
                unstored = Some(last.node);
            } else if is_open(stretch) {
                account.takes = frequency * self.crowd.seats(extent(stretch)).len() as f32;
                account.saves = if last.kind == Kind::Gap { 0.0 } else { frequency * prices.read(last.kind) };
            }
            if unstored == Some(last.node) && last.leaves(flow) {
                account.saves += prices.store(Kind::Write, frequency);
            }
            for total in [&mut whole, &mut self.accounts[self.loops.headers[last.node]]] {
                *total = Account { saves: total.saves + account.saves, takes: total.takes + account.takes };
            }
        }
        let (first_claim, contestant) = (self.claims.len(), self.contestants.len() as u32);
        let whole_rank = if whole.takes > 0.0 { whole.saves / whole.takes } else { 1.0 };
        let mut previous = Kind::Gap;
        for stretch in stretches {
            let (last, seats) = (stretch[stretch.len() - 1], self.crowd.seats(extent(stretch)));
            let after = mem::replace(&mut previous, last.kind);
            if seats.is_empty() {
                continue;
            }
            let rank = if is_open(stretch) {
                let Account { saves, takes } = self.accounts[self.loops.headers[last.node]];
                if saves > 0.0 { saves / takes } else { whole_rank * IDLE_RANK }
            } else {
                let frequency = flow.nodes[last.node].frequency;
                (prices.read(last.kind) + prices.store(after, frequency) / frequency) / seats.len() as f32
            };
            self.claims.push(Claim { seats, rank, contestant, granted: false });
        }
        spans.iter().for_each(|span| self.accounts[self.loops.headers[span.node]] = Account::default());
        let claims = first_claim..self.claims.len();
        self.contestants.push(Contestant { value, claims, rank: whole_rank, refused: false });
    }

    fn grant(&mut self) {
        self.order.clear();
        self.order.extend((0..).zip(&self.claims).map(|(index, claim)| (Reverse(claim.rank.to_bits()), index)));
        self.order.arrange();
        for &(_, index) in &self.order {
            let claim = &mut self.claims[index as usize];
            claim.granted = self.crowd.has_room(claim.seats.clone());
            match claim.granted {
                true => self.crowd.add(claim.seats.clone(), -1),
                false => self.contestants[claim.contestant as usize].refused = true,
            }
        }
    }

    /// Cuts a value into pieces, so that it is in memory wherever no seat is free and reloads cost the least.
    fn rearrange(&mut self, contestant: usize, function: &MachineFunction, facts: Facts<'_>, pieces: &mut Pieces) {
        let (value, flow) = (self.contestants[contestant].value, facts.flow);
        for claim in self.claims[self.contestants[contestant].claims.clone()].iter().filter(|claim| claim.granted) {
            self.crowd.add(claim.seats.clone(), 1);
        }
        let has_room = |span: Span| self.crowd.has_room(self.crowd.seats(span.interval()));
        // Where edges meet or part, the row at that end gets a span of its own, so that one move can serve them all.
        self.spans.of_value(value, function, facts, |list, mut gap| {
            if has_room(gap) {
                return list.push(gap);
            }
            if gap.enters(flow) && gap.end - gap.start > 2 && flow.entries[gap.node].len() > 1 {
                list.push(Span { end: gap.start + 2, ..gap });
                gap.start += 2;
            }
            if gap.leaves(flow) && gap.end - gap.start > 2 && flow.exits(gap.node).len() > 1 {
                list.push(Span { end: gap.end - 2, ..gap });
                gap.start = gap.end - 2;
            }
            list.push(gap);
        });
        self.spans.link(facts);
        let (spans, links, prices) = (&mut self.spans.list, &self.spans.links, Prices::of(value, facts));
        self.cut.reset(spans.iter().map(|&span| match span.kind.needs_register() {
            true => Some(Side::Inside),
            false => (!has_room(span)).then_some(Side::Outside),
        }));
        for (index, span) in spans.iter().enumerate().filter(|(_, span)| span.kind == Kind::Fold) {
            self.cut.charge_outside(index, flow.nodes[span.node].frequency * prices.fold);
        }
        for link in links {
            self.cut.link(
                link.from,
                link.to,
                prices.store(spans[link.from].kind, link.cost),
                link.cost * prices.reload,
            );
        }
        self.cut.solve();

        self.sets.reset(spans.len());
        for link in links.iter().filter(|link| self.cut.is_inside(link.from) && self.cut.is_inside(link.to)) {
            self.sets.join(link.from, link.to);
        }
        for (index, span) in spans.iter_mut().enumerate() {
            if !self.cut.is_inside(index) {
                span.end = span.start;
            } else if !span.kind.needs_register() {
                // Nothing can be reloaded in the middle of a row.
                span.start += u32::from(span.start % 2 == 1 && !self.cut.is_inside(index - 1));
                self.crowd.add(self.crowd.seats(span.interval()), -1);
            } else if span.kind == Kind::Write && function.rows[span.start as usize / 2].is_tied(facts.avx) {
                self.sets.join(index - 1, index);
            }
        }
        pieces.add_sets(value, spans, &mut self.sets);
    }
}
