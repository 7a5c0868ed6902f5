//! Where each value is named and where it is live.
//!
//! Each value is followed back from its uses, so the cost is the size of the answer. Two budgets bound that size: a
//! value that would exceed one is *resident*. It has no intervals, and lives in a slot except where it is named.

use super::{Interval, Point, append};
use crate::allocate::moves::is_recipe;
use crate::flow::{Flow, Node};
use crate::machine::{MachineFunction, Reg, Row, Virtual};
use alloc::vec::Vec;
use pilaster_ir::analysis::Groups;
use pilaster_ir::{Arrange, Column, Entity, bit_set};

/// The edges that all values together may be followed along: so many, and so many more for each row.
const EDGE_BUDGET: (usize, usize) = (1 << 20, 8);
/// What each value may still use once that budget is spent.
const EDGES_PER_VALUE: usize = 16;
/// How many values may be live at the average point.
const MAX_MEAN_PRESSURE: u64 = 256;

bit_set! {
    /// Which operands of a row name a value. The sources are in the order of [`Row::sources`].
    pub Operands(u8) {
        BASE = 4;
        DST = 16;
    }
}

#[derive(Clone, Copy)]
pub struct Mention {
    pub point: Point,
    pub operands: Operands,
}

impl Mention {
    #[inline]
    pub fn row(self) -> usize {
        self.point as usize / 2
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.operands == Operands::DST
    }

    #[inline]
    pub fn replace(self, row: &mut Row, register: Reg) {
        if self.writes() {
            row.dst = register;
        }
        for (index, source) in row.sources_mut().into_iter().enumerate() {
            if self.operands.0 & 1 << index != 0 {
                *source = register;
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Life {
    first: u32,
    end: u32,
    /// One more than an index into `recipes`.
    recipe: u32,
    resident: bool,
}

/// For each fact about a node, the last value that it held for.
#[derive(Clone, Copy, Default)]
struct Marks {
    listed: Option<Virtual>,
    written: Option<Virtual>,
    live_in: Option<Virtual>,
    live_out: Option<Virtual>,
}

#[derive(Default)]
pub struct Liveness {
    pub mentions: Groups<Virtual, Mention>,
    /// The values that some row names, in the order of their numbers.
    pub values: Vec<Virtual>,
    lives: Column<Virtual, Life>,
    intervals: Vec<Interval>,
    recipes: Vec<Row>,
    unsorted: Vec<(Virtual, Mention)>,
    walk: Walk,
}

impl Liveness {
    pub fn compute(&mut self, function: &MachineFunction, flow: &Flow) {
        self.find_mentions(function);
        self.lives.reset(function.classes.len(), Life::default());
        self.values.clear();
        self.intervals.clear();
        self.recipes.clear();
        self.walk.marks.reset(flow.nodes.len(), Marks::default());
        self.walk.budget = EDGE_BUDGET.0 + EDGE_BUDGET.1 * function.rows.len();
        for value in function.classes.keys() {
            let mentions = &self.mentions[value];
            let (Some(head), Some(tail)) = (mentions.first(), mentions.last()) else { continue };
            self.values.push(value);
            let first = self.intervals.len();
            let mut life = Life { first: first as u32, ..Life::default() };
            if head.writes() && flow.node_of_row[head.row()] == flow.node_of_row[tail.row()] {
                add_within_node(&mut self.intervals, first, mentions, None, None);
            } else if self.walk.follow(value, mentions, flow) {
                self.walk.add_intervals(value, mentions, flow, &mut self.intervals);
            } else {
                life.resident = true;
            }
            life.end = self.intervals.len() as u32;
            let mut writes = mentions.iter().filter(|mention| mention.writes());
            if let Some(row) = writes.next().map(|write| &function.rows[write.row()])
                && is_recipe(row)
                && writes.next().is_none()
            {
                self.recipes.push(*row);
                life.recipe = self.recipes.len() as u32;
            }
            self.lives[value] = life;
        }
        self.limit_pressure(function.rows.len() as u64 * 2 * MAX_MEAN_PRESSURE);
    }

    #[inline]
    pub(super) fn intervals(&self, value: Virtual) -> &[Interval] {
        let life = &self.lives[value];
        &self.intervals[life.first as usize..life.end as usize]
    }

    #[inline]
    pub fn is_resident(&self, value: Virtual) -> bool {
        self.lives[value].resident
    }

    /// The row that can make the value again anywhere, if there is one.
    #[inline]
    pub fn recipe(&self, value: Virtual) -> Option<&Row> {
        self.recipes.get((self.lives[value].recipe as usize).wrapping_sub(1))
    }

    fn find_mentions(&mut self, function: &MachineFunction) {
        self.unsorted.clear();
        self.unsorted.reserve(2 * function.rows.len());
        for (point, row) in (0..).step_by(2).zip(&function.rows) {
            let sources = row.sources();
            for (index, source) in sources.into_iter().enumerate() {
                if let Some(value) = source.as_virtual()
                    && !sources[..index].contains(&source)
                {
                    let equal = (index..sources.len())
                        .fold(0, |bits, other| bits | u8::from(sources[other] == source) << other);
                    self.unsorted.push((value, Mention { point, operands: Operands(equal) }));
                }
            }
            if let Some(value) = row.dst.as_virtual() {
                self.unsorted.push((value, Mention { point: point + 1, operands: Operands::DST }));
            }
        }
        self.mentions.rebuild(function.classes.len(), self.unsorted.iter().copied());
    }

    /// Makes the longest values resident until the others' lengths add up to `limit` at most.
    fn limit_pressure(&mut self, limit: u64) {
        let length =
            |intervals: &[Interval]| intervals.iter().map(|part| u64::from(part.end - part.start)).sum::<u64>();
        let mut total = length(&self.intervals);
        if total <= limit {
            return;
        }
        let mut lengths: Vec<_> = self.values.iter().map(|&value| (length(self.intervals(value)), value)).collect();
        lengths.arrange();
        while total > limit
            && let Some((length, value)) = lengths.pop()
        {
            total -= length;
            self.lives[value] = Life { first: 0, end: 0, resident: true, ..self.lives[value] };
        }
    }
}

/// Adds the intervals of a value in one node, given the node's ends if it is live there.
#[inline]
fn add_within_node(
    intervals: &mut Vec<Interval>,
    first: usize,
    mentions: &[Mention],
    live_in: Option<Point>,
    live_out: Option<Point>,
) {
    let mut open = live_in.map(|start| Interval { start, end: start });
    for mention in mentions {
        let here = Interval { start: mention.point, end: mention.point + 1 };
        match &mut open {
            Some(open) if !mention.writes() => open.end = here.end,
            _ => open.replace(here).into_iter().for_each(|done| append(intervals, first, done)),
        }
    }
    if let Some(open) = open {
        append(intervals, first, Interval { end: live_out.unwrap_or(open.end), ..open });
    }
}

#[derive(Default)]
struct Walk {
    marks: Column<Node, Marks>,
    /// The nodes in which the value is named or live.
    listed: Vec<Node>,
    stack: Vec<Node>,
    budget: usize,
}

impl Walk {
    /// Marks the nodes that `value` is live into and out of. Fails if the budget runs out.
    fn follow(&mut self, value: Virtual, mentions: &[Mention], flow: &Flow) -> bool {
        let mark = Some(value);
        self.listed.clear();
        self.stack.clear();
        for mention in mentions {
            let node = flow.node_of_row[mention.row()];
            let marks = &mut self.marks[node];
            if marks.listed != mark {
                marks.listed = mark;
                self.listed.push(node);
                if !mention.writes() {
                    marks.live_in = mark;
                    self.stack.push(node);
                }
            }
            if mention.writes() {
                marks.written = mark;
            }
        }
        self.budget += EDGES_PER_VALUE + mentions.len();
        while let Some(node) = self.stack.pop() {
            let entries = &flow.entries[node];
            let Some(left) = self.budget.checked_sub(entries.len()) else { return false };
            self.budget = left;
            for &edge in entries {
                let source = flow.edges[edge].from;
                let marks = &mut self.marks[source];
                marks.live_out = mark;
                if marks.listed != mark {
                    marks.listed = mark;
                    self.listed.push(source);
                }
                if marks.written != mark && marks.live_in != mark {
                    marks.live_in = mark;
                    self.stack.push(source);
                }
            }
        }
        true
    }

    fn add_intervals(&mut self, value: Virtual, mut mentions: &[Mention], flow: &Flow, intervals: &mut Vec<Interval>) {
        let mark = Some(value);
        // Picking from all nodes is quicker than sorting a good part of them.
        if self.listed.len() * 8 > flow.nodes.len() {
            self.listed.clear();
            self.listed.extend(flow.nodes.keys().filter(|&node| self.marks[node].listed == mark));
        } else {
            self.listed.arrange_by_key(|node| node.index());
        }
        let first = intervals.len();
        for &node in &self.listed {
            let (marks, start, end) = (&self.marks[node], flow.nodes[node].first * 2, flow.nodes[node].end * 2);
            let within;
            (within, mentions) = mentions.split_at(mentions.iter().take_while(|mention| mention.point < end).count());
            let (live_in, live_out) = (marks.live_in == mark, marks.live_out == mark);
            add_within_node(intervals, first, within, live_in.then_some(start), live_out.then_some(end));
        }
    }
}
