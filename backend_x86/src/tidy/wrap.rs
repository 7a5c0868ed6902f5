//! Shrink-wrapping: lets the quick ways through a function return before the frame is made.
//!
//! The *region* is the nodes on paths from the entry to a return that need no frame. It is copied, with the
//! callee-saved registers renamed to others. Each way out of the copy leads through a *door*, which makes the frame
//! and moves the values to where the original has them. What is then unreachable of the original goes later.

use super::liveness::{Liveness, read_by, written_by};
use crate::flow::{EdgeKind, Flow, Node, ends, flags, is_marker};
use crate::machine::{Block, BlockData, MachineFunction, Op, Reg, RegSet, RmKind, Row, Size};
use alloc::vec::Vec;
use core::mem;
use pilaster_ir::Arrange;

/// How many nodes are searched, in successive attempts.
const REGION_LIMITS: [usize; 4] = [40, 12, 6, 3];
/// Each door has a prologue of its own.
const MAX_DOORS: usize = 2;
/// The most rows that may be needed both with and without the frame.
const MAX_SHARED_ROWS: u32 = 10;
/// The share of calls that must be spared the frame.
const MIN_SPARED: f32 = 0.15;

#[derive(Default)]
pub struct Wrapper {
    region: Vec<Node>,
    doors: Vec<Node>,
    marked: Vec<Node>,
    /// The label of each node's copy, and of each door.
    labels: Vec<(Node, Block)>,
}

/// The register that stands for each one in the region.
type Names = [Reg; Reg::PHYSICAL_COUNT];

#[derive(Clone, Copy)]
struct Subject<'a> {
    flow: &'a Flow,
    liveness: &'a Liveness,
    rows: &'a [Row],
    /// The registers that the frame saves or is addressed by.
    saved: RegSet,
    reserved: RegSet,
}

impl Subject<'_> {
    fn rows(&self, node: Node) -> &[Row] {
        &self.rows[self.flow.nodes[node].first as usize..self.flow.nodes[node].end as usize]
    }

    fn targets(&self, node: Node) -> impl Iterator<Item = Node> {
        self.flow.exits(node).map(|edge| self.flow.edges[edge].to)
    }

    fn needs_frame(&self, node: Node) -> bool {
        let needs = |row: &Row| {
            matches!(row.op, Op::Call | Op::Bytes | Op::ThreadAddress | Op::ThreadBlock | Op::Push | Op::Pop)
                || matches!(row.rm.kind, RmKind::Slot | RmKind::Incoming)
                || (row.reads | row.writes).intersects(self.saved)
                || (read_by(row) | written_by(row)).intersects(self.reserved)
        };
        self.rows.get(self.flow.nodes[node].end as usize).is_some_and(is_marker) || self.rows(node).iter().any(needs)
    }
}

impl Wrapper {
    /// Returns whether it changed the function.
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        input: &mut Vec<Row>,
        flow: &Flow,
        liveness: &Liveness,
    ) -> bool {
        let reserved = RegSet::ALL.without(crate::allocate::allocatable(function));
        let saved = (function.frame.preserved | function.frame.always_saved).without(reserved);
        let subject = Subject { flow, liveness, rows: &function.rows, saved, reserved };
        if subject.needs_frame(Flow::ENTRY) {
            return false;
        }
        let saves_any = || function.rows.iter().any(|row| written_by(row).intersects(saved));
        if !function.frame.calls && !saves_any() {
            return false;
        }
        let attempt = |limit| self.find_region(subject, limit).then(|| self.rename(subject))?;
        let Some(names) = REGION_LIMITS.into_iter().find_map(attempt) else { return false };
        function.start_rewriting(input);
        self.emit(function, Subject { flow, liveness, rows: input, saved, reserved }, &names);
        true
    }

    /// Finds the region among the first `limit` nodes of a search, and its doors. Returns whether it pays.
    fn find_region(&mut self, subject: Subject<'_>, limit: usize) -> bool {
        let flow = subject.flow;
        self.region.clear();
        self.region.push(Flow::ENTRY);
        let mut next = 0;
        while let Some(&node) = self.region.get(next) {
            next += 1;
            for target in subject.targets(node) {
                if self.region.len() < limit && !self.region.contains(&target) && !subject.needs_frame(target) {
                    self.region.push(target);
                }
            }
        }
        let returns = |node| subject.rows(node).last().is_some_and(|row| matches!(row.op, Op::Return | Op::TailCall));
        mark(&self.region, &mut self.marked, |node, marked| {
            returns(node) || subject.targets(node).any(|target| marked.contains(&target))
        });
        mem::swap(&mut self.region, &mut self.marked);
        self.region.arrange();

        self.doors.clear();
        let mut framed = 0.0;
        for edge in self.region.iter().flat_map(|&node| flow.exits(node)).map(|edge| &flow.edges[edge]) {
            if !self.region.contains(&edge.to) {
                framed += edge.frequency;
                self.doors.push(edge.to);
            }
        }
        self.doors.arrange();
        self.doors.dedup();
        // A prologue changes the flags.
        let is_open = |&door: &Node| !flags::are_needed_by(&subject.rows[flow.nodes[door].first as usize..]);
        if !(1..=MAX_DOORS).contains(&self.doors.len()) || framed > 1.0 - MIN_SPARED || !self.doors.iter().all(is_open)
        {
            return false;
        }
        mark(&self.region, &mut self.marked, |node, marked| {
            let mut sources = flow.entries[node].iter().map(|&edge| flow.edges[edge].from);
            sources.any(|source| !self.region.contains(&source) || marked.contains(&source))
        });
        self.marked.iter().map(|&node| subject.rows(node).len() as u32 - 1).sum::<u32>() <= MAX_SHARED_ROWS
    }

    /// Finds a register to stand for each saved one that the region uses.
    fn rename(&self, subject: Subject<'_>) -> Option<Names> {
        let mut conflicts = [RegSet::NONE; Reg::PHYSICAL_COUNT];
        let (mut partners, mut used) = (conflicts, RegSet::NONE);
        for &node in &self.region {
            let mut live = subject.liveness.after(node);
            for row in subject.rows(node).iter().rev() {
                let (written, source) = (written_by(row), row.a.bit().when(row.op == Op::Copy));
                used |= written & subject.saved;
                for register in ((live | written) & subject.saved).iter() {
                    let (conflicts, partners) = (&mut conflicts[register.index()], &mut partners[register.index()]);
                    if written.has(register) {
                        *conflicts |= live.without(source) | written;
                        *partners |= source;
                    } else {
                        *if source.has(register) { partners } else { conflicts } |= written;
                    }
                }
                live = live.without(written) | read_by(row);
            }
        }
        if subject.liveness.before(Flow::ENTRY).intersects(used) {
            return None;
        }
        let mut names: Names = core::array::from_fn(Reg::physical);
        let mut spare = RegSet::GENERAL.without(subject.saved | subject.reserved);
        for register in used.iter() {
            let free = spare.without(conflicts[register.index()]).when(!register.is_vector());
            names[register.index()] = (free & partners[register.index()]).last().or(free.last())?;
            spare = spare.without(names[register.index()].bit());
        }
        Some(names)
    }

    /// The copies keep their places before or after the first door's node, so that the same edges fall through.
    fn emit(&mut self, function: &mut MachineFunction, subject: Subject<'_>, names: &Names) {
        let flow = subject.flow;
        let mut add_block = |node: Node, frameless| {
            function.blocks.push(BlockData { frequency: flow.nodes[node].frequency, frameless, ..BlockData::default() })
        };
        self.labels.clear();
        self.labels.extend(self.region.iter().chain(&self.doors).map(|&node| (node, add_block(node, true))));
        let mut insides = [Block::at(0); MAX_DOORS];
        self.doors.iter().zip(&mut insides).for_each(|(&door, inside)| *inside = add_block(door, false));
        function.frame.deferred = true;

        let label = |node| self.labels.iter().find(|label| label.0 == node).expect("edges stay in the region").1;
        let copy = |rows: &mut Vec<Row>, node: Node| {
            rows.push(Row::label(label(node)));
            for mut row in subject.rows(node).iter().copied().filter(|row| row.op != Op::Label) {
                let name = |register: Reg| if register.is_some() { names[register.index()] } else { register };
                row.dst = name(row.dst);
                row.sources_mut().into_iter().for_each(|source| *source = name(*source));
                if row.op == Op::Jump {
                    row.rm = label(flow.node_of_block[row.block()]).into();
                }
                rows.extend(Some(row).filter(|row| row.op != Op::Copy || row.dst != row.a));
            }
            let fall = flow.exits(node).map(|edge| &flow.edges[edge]).find(|edge| edge.kind == EdgeKind::Fall);
            rows.extend(fall.map(|edge| Row::jump(label(edge.to))));
        };
        let open = |rows: &mut Vec<Row>, index: usize| {
            rows.extend([Row::label(label(self.doors[index])), Row::of(Op::Enter)]);
            let renamed = subject.liveness.before(self.doors[index]).iter().filter(|live| names[live.index()] != *live);
            rows.extend(renamed.map(|register| Row::copy(Size::B8, register, names[register.index()])));
            rows.push(Row::jump(insides[index]));
        };
        let rows = &mut function.rows;
        let (early, late) = self.region.split_at(self.region.partition_point(|&node| node < self.doors[0]));
        early.iter().for_each(|&node| copy(rows, node));
        open(rows, 0);
        let mut copied = 0;
        for (&door, inside) in self.doors.iter().zip(insides) {
            let first = flow.nodes[door].first as usize;
            rows.extend(&subject.rows[mem::replace(&mut copied, first)..first]);
            rows.push(Row::label(inside));
        }
        rows.extend(&subject.rows[copied..]);
        if !rows.last().is_some_and(ends) {
            rows.push(Row::of(Op::Ud2));
        }
        late.iter().for_each(|&node| copy(rows, node));
        (1..self.doors.len()).for_each(|index| open(rows, index));
    }
}

/// Makes `marked` the least set of the region's nodes that is closed under `joins`.
fn mark(region: &[Node], marked: &mut Vec<Node>, joins: impl Fn(Node, &[Node]) -> bool) {
    marked.clear();
    loop {
        let count = marked.len();
        for &node in region.iter().rev() {
            if !marked.contains(&node) && joins(node, marked) {
                marked.push(node);
            }
        }
        if marked.len() == count {
            return;
        }
    }
}
