//! One value's life as a graph: *spans* of points that lie within a node, and the links along which it flows.

use super::live::{Mention, Operands};
use super::{Facts, Interval, Point, SIZE_COST};
use crate::allocate::moves::reads_slot;
use crate::flow::{Edge, Flow, Node};
use crate::machine::{MachineFunction, Op, RmKind, Row, Virtual};
use alloc::vec::Vec;
use pilaster_ir::Column;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// No row names the value.
    Gap,
    /// A row reads it, and could do so from memory.
    Fold,
    /// A row reads it from a register.
    Read,
    Write,
}

impl Kind {
    #[inline]
    pub fn needs_register(self) -> bool {
        matches!(self, Kind::Read | Kind::Write)
    }

    pub(super) fn of(mention: Mention, value: Virtual, function: &MachineFunction, facts: Facts<'_>) -> Kind {
        let row = &function.rows[mention.row()];
        let in_memory =
            |recipe: &Row| recipe.rm.kind == RmKind::Data && matches!(recipe.op, Op::Movss | Op::Movsd | Op::Movaps);
        let folds = || {
            mention.operands == Operands::BASE
                && row.rm.kind == RmKind::Register
                && reads_slot(row.op, function.classes[value])
                && facts.live.recipe(value).is_none_or(in_memory)
        };
        match mention.writes() {
            true => Kind::Write,
            false if row.op == Op::Copy || folds() => Kind::Fold,
            false => Kind::Read,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Span {
    pub start: Point,
    pub end: Point,
    pub node: Node,
    pub kind: Kind,
}

impl Span {
    #[inline]
    pub(super) fn interval(self) -> Interval {
        Interval { start: self.start, end: self.end }
    }

    #[inline]
    pub fn enters(self, flow: &Flow) -> bool {
        self.start == flow.nodes[self.node].first * 2
    }

    #[inline]
    pub fn leaves(self, flow: &Flow) -> bool {
        self.end == flow.nodes[self.node].end * 2
    }
}

/// The value passes from the end of one span to the start of another.
#[derive(Clone, Copy)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    /// What one instruction costs there.
    pub cost: f32,
    pub edge: Option<Edge>,
}

#[derive(Default)]
pub struct Spans {
    /// In the order of their points.
    pub list: Vec<Span>,
    pub links: Vec<Link>,
    /// The index of each node's last span. It is stale for a node that has none.
    last: Column<Node, u32>,
}

/// Calls `visit` with each part of `intervals` that lies in one node.
#[inline]
pub(super) fn for_each_part(intervals: &[Interval], flow: &Flow, mut visit: impl FnMut(Interval, Node)) {
    for interval in intervals {
        let mut start = interval.start;
        while start < interval.end {
            let node = flow.node_of_row[start as usize / 2];
            let end = interval.end.min(flow.nodes[node].end * 2);
            visit(Interval { start, end }, node);
            start = end;
        }
    }
}

impl Spans {
    /// Makes a span of each mention, and passes each gap between them to `add_gap`.
    #[inline]
    pub(super) fn of_value(
        &mut self,
        value: Virtual,
        function: &MachineFunction,
        facts: Facts<'_>,
        mut add_gap: impl FnMut(&mut Vec<Span>, Span),
    ) {
        self.list.clear();
        let mut mentions = facts.live.mentions[value].iter().peekable();
        for_each_part(facts.live.intervals(value), facts.flow, |Interval { mut start, end }, node| {
            while let Some(&mention) = mentions.next_if(|mention| mention.point < end) {
                if start < mention.point {
                    add_gap(&mut self.list, Span { start, end: mention.point, node, kind: Kind::Gap });
                }
                start = mention.point + 1;
                let kind = Kind::of(mention, value, function, facts);
                self.list.push(Span { start: mention.point, end: start, node, kind });
            }
            if start < end {
                add_gap(&mut self.list, Span { start, end, node, kind: Kind::Gap });
            }
        });
    }

    /// Finds the links of the spans in `list`. None leads to a span that starts by writing the value.
    pub(super) fn link(&mut self, facts: Facts<'_>) {
        let flow = facts.flow;
        self.links.clear();
        self.last.resize(flow.nodes.len(), 0);
        for (index, span) in (0..).zip(&self.list) {
            self.last[span.node] = index;
        }
        for (to, span) in self.list.iter().enumerate() {
            if span.enters(flow) {
                for &edge in &flow.entries[span.node] {
                    let data = &flow.edges[edge];
                    let from = self.last[data.from] as usize;
                    if self.list.get(from).is_some_and(|source| source.node == data.from && source.leaves(flow)) {
                        self.links.push(Link { from, to, cost: facts.edge_cost(data), edge: Some(edge) });
                    }
                }
            } else if span.kind != Kind::Write && to > 0 && self.list[to - 1].end == span.start {
                let cost = flow.nodes[span.node].frequency + SIZE_COST;
                self.links.push(Link { from: to - 1, to, cost, edge: None });
            }
        }
    }
}
