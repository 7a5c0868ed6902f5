//! The control flow of a machine function, cut into nodes that are entered at the top and left at the bottom.
//!
//! An [`Op::Edges`] or [`Op::Unwind`] row describes the row before it. That row ends a node, and the marker starts the
//! next, so that the edges leave from the instruction that takes them.

pub mod flags;
mod loops;

pub use loops::Loops;

use crate::machine::{Block, Condition, Form, Goal, MachineFunction, Op, Row, Table};
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::analysis::Groups;
use pilaster_ir::{Column, Entity, Run, entity};

entity!(pub Node);
entity!(pub Edge);

/// Frequencies are kept in this range, so that sums and quotients of them stay finite.
const FREQUENCIES: Range<f32> = 1e-6..1e12;
/// When size is the goal, all code counts about the same.
const FREQUENCIES_FOR_SIZE: Range<f32> = 1.0..2.0;

#[derive(Clone, Copy)]
pub struct NodeData {
    pub first: u32,
    pub end: u32,
    pub frequency: f32,
    exits: Run<Edge>,
}

#[derive(Clone, Copy)]
pub struct EdgeData {
    pub from: Node,
    pub to: Node,
    pub frequency: f32,
    pub kind: EdgeKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EdgeKind {
    Fall,
    Jump,
    Branch,
    Unwind,
    /// Through a jump table, whose entries can be changed.
    Table(Table),
    /// To an address that the program holds.
    Indirect,
}

#[derive(Default)]
pub struct Flow {
    pub nodes: Column<Node, NodeData>,
    pub edges: Column<Edge, EdgeData>,
    pub entries: Groups<Node, Edge>,
    pub node_of_row: Vec<Node>,
    pub node_of_block: Column<Block, Node>,
    /// The last node that a table edge led from to each node.
    last_source: Column<Node, Option<Node>>,
}

pub fn is_marker(row: &Row) -> bool {
    matches!(row.op, Op::Edges | Op::Unwind)
}

/// Whether control never reaches the next row.
pub fn ends(row: &Row) -> bool {
    row.op.form().intersects(Form::ENDS) || (row.op == Op::Jump && row.condition == Condition::Always)
}

impl Flow {
    pub const ENTRY: Node = Node::at(0);

    pub fn compute(&mut self, function: &MachineFunction) {
        self.compute_edges(function);
        self.spread_frequencies(function);
    }

    /// Finds the graph, but not its frequencies.
    pub fn compute_edges(&mut self, function: &MachineFunction) {
        self.find_nodes(function);
        self.find_edges(function);
        self.entries.rebuild(self.nodes.len(), self.edges.keys().map(|edge| (self.edges[edge].to, edge)));
    }

    #[inline]
    pub fn exits(&self, node: Node) -> Run<Edge> {
        self.nodes[node].exits
    }

    #[inline]
    pub fn frequency_of_row(&self, row: u32) -> f32 {
        self.nodes[self.node_of_row[row as usize]].frequency
    }

    #[inline]
    pub fn has_one_entry(&self, node: Node) -> bool {
        self.entries[node].len() == 1 && node != Flow::ENTRY
    }

    /// Whether code for this edge alone needs a block of its own.
    #[inline]
    pub fn is_critical(&self, edge: &EdgeData) -> bool {
        !matches!(edge.kind, EdgeKind::Fall | EdgeKind::Jump) && !self.has_one_entry(edge.to)
    }

    fn find_nodes(&mut self, function: &MachineFunction) {
        self.nodes.clear();
        self.node_of_row.clear();
        self.node_of_block.reset(function.blocks.len(), Flow::ENTRY);
        let (mut node, mut closed) = (Flow::ENTRY, true);
        for (index, row) in (0..).zip(&function.rows) {
            if closed || row.op == Op::Label || is_marker(row) {
                node = self.nodes.push(NodeData { first: index, end: index, frequency: 1.0, exits: Run::EMPTY });
                if row.op == Op::Label {
                    self.node_of_block[row.block()] = node;
                }
            }
            self.nodes[node].end = index + 1;
            self.node_of_row.push(node);
            closed = row.op == Op::Jump || row.op.form().intersects(Form::ENDS);
        }
    }

    fn find_edges(&mut self, function: &MachineFunction) {
        self.edges.clear();
        self.last_source.reset(self.nodes.len(), None);
        for from in self.nodes.keys() {
            let (start, end) = (self.edges.len(), self.nodes[from].end as usize);
            let mut add = |to, kind| self.edges.push(EdgeData { from, to, frequency: 0.0, kind });
            let (last, next) = (&function.rows[end - 1], function.rows.get(end));
            match next {
                Some(next) if next.op == Op::Unwind => _ = add(self.node_of_block[next.block()], EdgeKind::Unwind),
                Some(next) if next.op == Op::Edges => {
                    let table = next.table();
                    let kind =
                        function.tables[table].data_offset.map_or(EdgeKind::Indirect, |_| EdgeKind::Table(table));
                    for &block in function.table(table) {
                        let to = self.node_of_block[block];
                        if self.last_source[to].replace(from) != Some(from) {
                            add(to, kind);
                        }
                    }
                }
                _ if last.op == Op::Jump => {
                    add(self.node_of_block[last.block()], if ends(last) { EdgeKind::Jump } else { EdgeKind::Branch });
                }
                _ => {}
            }
            let instruction = if is_marker(last) { &function.rows[end - 2] } else { last };
            if next.is_some() && !ends(instruction) {
                add(Node::new(from.index() + 1), EdgeKind::Fall);
            }
            self.nodes[from].exits = Run::new(start, self.edges.len());
        }
    }

    /// Estimates the frequencies of edges, and of the nodes within a block, from those of the blocks.
    fn spread_frequencies(&mut self, function: &MachineFunction) {
        let bounds = if function.goal == Goal::Size { FREQUENCIES_FOR_SIZE } else { FREQUENCIES };
        let bound = |frequency: f32| frequency.max(bounds.start).min(bounds.end);
        let label = |node: &NodeData| Some(&function.rows[node.first as usize]).filter(|row| row.op == Op::Label);
        for node in self.nodes.iter_mut() {
            if let Some(row) = label(node) {
                node.frequency = bound(function.blocks[row.block()].frequency);
            }
        }
        let mut first = 0;
        while first < self.nodes.len() {
            let end = first + 1 + (*self.nodes)[first + 1..].iter().take_while(|node| label(node).is_none()).count();
            self.spread_in_block(Run::new(first, end), bound);
            first = end;
        }
    }

    /// An edge that is a block's only entry has that block's frequency. The other edges share what is left.
    fn spread_in_block(&mut self, nodes: Run<Node>, bound: impl Fn(f32) -> f32) {
        let (first, last) = (Node::new(nodes.indices().start), Node::new(nodes.indices().end - 1));
        let total = self.nodes[first].frequency;
        let edges = Run::<Edge>::new(self.exits(first).indices().start, self.exits(last).indices().end);
        let is_inner = |edge: &EdgeData| edge.kind == EdgeKind::Fall && nodes.contains(edge.to);
        let (mut known, mut claimed) = (0.0, 0.0);
        for edge in edges {
            let data = self.edges[edge];
            if !is_inner(&data) {
                let frequency = self.nodes[data.to].frequency.min(total);
                self.edges[edge].frequency = frequency;
                *if self.has_one_entry(data.to) { &mut known } else { &mut claimed } += frequency;
            }
        }
        let share = ((total - known) / claimed).clamp(1.0 / 64.0, 1.0);
        let mut left = total;
        for edge in edges {
            let data = self.edges[edge];
            let frequency = if is_inner(&data) {
                self.nodes[data.to].frequency = bound(left.max(total / 256.0));
                self.nodes[data.to].frequency
            } else {
                let frequency = if self.has_one_entry(data.to) { data.frequency } else { data.frequency * share };
                left -= frequency;
                bound(frequency)
            };
            self.edges[edge].frequency = frequency;
        }
    }
}
