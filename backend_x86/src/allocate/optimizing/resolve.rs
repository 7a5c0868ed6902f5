//! Finds the moves that each value needs between its stays in registers and in memory.
//!
//! A value that has a recipe is never stored. For any other, each path from a write to a stay in memory must pass one
//! store, and a minimum cut finds the cheapest set of them.

use super::color::{Colors, Stay};
use super::cut::{Cut, Side};
use super::live::Mention;
use super::slots::Slots;
use super::spans::{Kind, Span, Spans, for_each_part};
use super::{Facts, Interval, Point, SIZE_COST};
use crate::allocate::moves::{reload, rematerialize, size_read, spill};
use crate::flow::{Edge, EdgeKind};
use crate::machine::{MachineFunction, Op, Reg, Rm, Row, Size, Slot, Virtual};
use alloc::vec::Vec;
use pilaster_ir::Arrange;

/// The places for moves between one row and the next, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// The only edge into the label before.
    Entry,
    /// Stores of what the row before left.
    After,
    /// The edge that falls through to the row.
    Fall,
    /// Changes of place within a node.
    Within,
    /// Stores of what the row finds.
    Before,
    /// The edge that the row, an unconditional jump, takes.
    Jump,
}

/// Where a move goes. Those with one site happen at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    Row(u32, Phase),
    Critical(Edge),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub site: Site,
    pub value: Virtual,
    /// A copy, a store, a reload or a recipe.
    pub row: Row,
}

#[derive(Default)]
pub struct Resolver {
    /// Sorted by site.
    pub moves: Vec<Move>,
    spans: Spans,
    /// The register of each span, or [`Reg::NONE`].
    places: Vec<Reg>,
    cut: Cut,
    slots: Slots,
}

/// The slot that rows name until the values have theirs.
const UNASSIGNED: Slot = Slot::at(0);

impl Resolver {
    pub(super) fn run(&mut self, function: &mut MachineFunction, facts: Facts<'_>, colors: &Colors) {
        self.moves.clear();
        self.slots.clear(function.classes.len());
        let mut rest = &colors.stays[..];
        for &value in &facts.live.values {
            let mentions = &facts.live.mentions[value];
            if let ([write], Some(_)) = (mentions, facts.live.recipe(value)) {
                remove(&mut function.rows[write.row()]);
            }
            if colors.whole[value] {
                continue;
            }
            let stays;
            (stays, rest) = rest.split_at(rest.iter().take_while(|stay| stay.value == value).count());
            let size = size_needed(value, function, facts);
            if facts.live.is_resident(value) {
                self.resolve_resident(value, size, function, facts);
                continue;
            }
            self.find_spans(value, stays, facts);
            self.add_moves(value, size, function, facts);
            if facts.live.recipe(value).is_none() && self.places.contains(&Reg::NONE) {
                self.slots.request(value, size);
                self.add_stores(value, size, &function.rows, facts);
            }
        }
        self.slots.assign(function, facts);
        for Move { value, row, .. } in &mut self.moves {
            if matches!(row.op, Op::Spill | Op::Reload) {
                row.rm = self.slots.name(*value, function).into();
            }
        }
        for &value in facts.live.values.iter().filter(|&&value| !colors.whole[value]) {
            self.fold(value, function, facts);
        }
        self.moves.arrange_by_key(|found| (found.site, found.value, found.row.op == Op::Spill));
    }

    /// Cuts a value's life where it changes place, where it is written and where nodes end.
    fn find_spans(&mut self, value: Virtual, stays: &[Stay], facts: Facts<'_>) {
        self.spans.list.clear();
        self.places.clear();
        let mut stays = stays.iter().peekable();
        let writes = facts.live.mentions[value].iter().filter(|mention| mention.writes());
        let mut writes = writes.map(|write| write.point).peekable();
        for_each_part(facts.live.intervals(value), facts.flow, |Interval { mut start, end: limit }, node| {
            while start < limit {
                while stays.next_if(|stay| stay.interval.end <= start).is_some() {}
                let (place, change) = match stays.peek() {
                    Some(stay) if stay.interval.start <= start => (stay.register, stay.interval.end),
                    next => (Reg::NONE, next.map_or(Point::MAX, |stay| stay.interval.start)),
                };
                let kind = if writes.next_if_eq(&start).is_some() { Kind::Write } else { Kind::Gap };
                let end = limit.min(change).min(writes.peek().copied().unwrap_or(Point::MAX));
                self.spans.list.push(Span { start, end, node, kind });
                self.places.push(place);
                start = end;
            }
        });
        self.spans.link(facts);
    }

    fn add_moves(&mut self, value: Virtual, size: Size, function: &mut MachineFunction, facts: Facts<'_>) {
        let (spans, recipe) = (&self.spans.list, facts.live.recipe(value));
        for link in &self.spans.links {
            let (from, to) = (self.places[link.from], self.places[link.to]);
            if to.is_some() && from != to {
                let row =
                    if from.is_some() { Row::copy(size, to, from) } else { fetch(value, size, to, function, facts) };
                self.moves.push(Move { site: site(link.edge, spans[link.to].start, facts), value, row });
            }
        }
        // A recipe need not run where it first stood if its result is dropped at once.
        if recipe.is_some()
            && let Some(index) = spans.iter().position(|span| span.kind == Kind::Write)
            && spans[index].end == spans[index].start + 1
            && self.spans.links.iter().all(|link| link.from != index || !self.places[link.to].is_some())
        {
            remove(&mut function.rows[spans[index].start as usize / 2]);
        }
    }

    /// Each span has two nodes in the graph, for its start and its end. Inside, the slot may be out of date.
    fn add_stores(&mut self, value: Virtual, size: Size, rows: &[Row], facts: Facts<'_>) {
        let (spans, flow) = (&self.spans.list, facts.flow);
        self.cut.reset(spans.iter().zip(&self.places).flat_map(|(span, place)| match place.is_some() {
            true => [(span.kind == Kind::Write).then_some(Side::Inside), None],
            false => [Some(Side::Outside); 2],
        }));
        for (index, span) in spans.iter().enumerate() {
            self.cut.link(index * 2, index * 2 + 1, flow.nodes[span.node].frequency + SIZE_COST, 0.0);
        }
        for link in &self.spans.links {
            self.cut.link(link.from * 2 + 1, link.to * 2, link.cost, 0.0);
        }
        self.cut.solve();
        let crosses = |from, to| self.cut.is_inside(from) && !self.cut.is_inside(to);
        let mut store =
            |site, span: usize| self.moves.push(Move { site, value, row: spill(size, UNASSIGNED, self.places[span]) });
        for (index, span) in spans.iter().enumerate().filter(|(index, _)| crosses(index * 2, index * 2 + 1)) {
            // Nothing may stand before a label, or after a jump.
            let first = span.start / 2;
            let after = span.kind == Kind::Write || rows[first as usize].op == Op::Label;
            store(if after { Site::Row(first + 1, Phase::After) } else { Site::Row(first, Phase::Before) }, index);
        }
        for link in self.spans.links.iter().filter(|link| crosses(link.from * 2 + 1, link.to * 2)) {
            let start = spans[link.to].start;
            let within_row = link.edge.is_none() && start % 2 == 1;
            store(
                if within_row { Site::Row(start / 2, Phase::Before) } else { site(link.edge, start, facts) },
                link.from,
            );
        }
    }

    fn resolve_resident(&mut self, value: Virtual, size: Size, function: &mut MachineFunction, facts: Facts<'_>) {
        let has_recipe = facts.live.recipe(value).is_some();
        if !has_recipe {
            self.slots.request(value, size);
        }
        for mention in &facts.live.mentions[value] {
            let (index, row) = (mention.point / 2, function.rows[mention.row()]);
            if !mention.writes() {
                let register = row.sources()[mention.operands.0.trailing_zeros() as usize];
                if register.is_physical() {
                    let row = fetch(value, size, register, function, facts);
                    self.moves.push(Move { site: Site::Row(index, Phase::Within), value, row });
                }
            } else if has_recipe {
                remove(&mut function.rows[mention.row()]);
            } else {
                let site = Site::Row(index + 1, Phase::After);
                self.moves.push(Move { site, value, row: spill(size, UNASSIGNED, row.dst) });
            }
        }
    }

    /// Makes the rows that still name `value` read it from memory.
    fn fold(&mut self, value: Virtual, function: &mut MachineFunction, facts: Facts<'_>) {
        for mention in &facts.live.mentions[value] {
            let row = function.rows[mention.row()];
            let recipe = facts.live.recipe(value);
            if row.op == Op::Copy && row.a == value.into() {
                function.rows[mention.row()] = match recipe {
                    Some(recipe) => rematerialize(recipe, function.classes[value], row.dst),
                    None => {
                        let size = row.size.widened().min(function.classes[value].size());
                        reload(size, row.dst, self.slots.name(value, function))
                    }
                };
            } else if row.rm.base == value.into() {
                let place = recipe.map_or_else(|| Rm::from(self.slots.name(value, function)), |recipe| recipe.rm);
                function.rows[mention.row()].rm = place;
            }
        }
    }
}

/// Turns a row into a copy that does nothing, which the rewriter drops.
fn remove(row: &mut Row) {
    *row = Row::copy(Size::B8, row.dst, row.dst);
}

fn fetch(value: Virtual, size: Size, register: Reg, function: &MachineFunction, facts: Facts<'_>) -> Row {
    match facts.live.recipe(value) {
        Some(recipe) => rematerialize(recipe, function.classes[value], register),
        None => reload(size, register, UNASSIGNED),
    }
}

/// Where the moves of a link go, given the point that it leads to.
fn site(edge: Option<Edge>, point: Point, facts: Facts<'_>) -> Site {
    let Some(edge) = edge else { return Site::Row(point / 2, Phase::Within) };
    let data = &facts.flow.edges[edge];
    match data.kind {
        EdgeKind::Fall => Site::Row(point / 2, Phase::Fall),
        EdgeKind::Jump => Site::Row(facts.flow.nodes[data.from].end - 1, Phase::Jump),
        _ if facts.flow.is_critical(data) => Site::Critical(edge),
        _ => Site::Row(point / 2 + 1, Phase::Entry),
    }
}

/// How many of a value's bytes the rows read. Moves of four bytes are shorter.
fn size_needed(value: Virtual, function: &MachineFunction, facts: Facts<'_>) -> Size {
    let reads = facts.live.mentions[value].iter().filter(|mention| !mention.writes());
    // The operands of an address come last, and are the widest.
    let size = |read: &Mention| {
        size_read(&function.rows[read.row()], read.operands.0.ilog2() as usize, function.classes[value])
    };
    reads.map(size).max().unwrap_or(Size::B8)
}
