//! Which physical registers are live at the end of each node.

use crate::allocate::allocatable;
use crate::flow::{Flow, Node};
use crate::machine::{MachineFunction, RegSet, Row};
use alloc::vec::Vec;
use pilaster_ir::Column;

#[derive(Clone, Copy, Default)]
struct Summary {
    written: RegSet,
    live_in: RegSet,
    live_out: RegSet,
}

#[derive(Default)]
pub struct Liveness {
    nodes: Column<Node, Summary>,
    stack: Vec<Node>,
}

#[inline]
pub fn read_by(row: &Row) -> RegSet {
    row.sources().into_iter().fold(row.reads, |read, source| read | source.bit().when(source.is_some()))
}

#[inline]
pub fn written_by(row: &Row) -> RegSet {
    row.writes | row.dst.bit().when(row.dst.is_some())
}

impl Liveness {
    pub fn compute(&mut self, function: &MachineFunction, flow: &Flow) {
        let reserved = RegSet::ALL.without(allocatable(function));
        self.nodes.clear();
        self.nodes.extend(flow.nodes.iter().map(|node| {
            let mut summary = Summary { written: RegSet::NONE, live_in: reserved, live_out: reserved };
            for row in &function.rows[node.first as usize..node.end as usize] {
                summary.live_in |= read_by(row).without(summary.written);
                summary.written |= written_by(row);
            }
            summary
        }));
        self.stack.extend(flow.nodes.keys());
        while let Some(node) = self.stack.pop() {
            let live = self.nodes[node].live_in;
            for source in flow.entries[node].iter().map(|&edge| flow.edges[edge].from) {
                let summary = &mut self.nodes[source];
                summary.live_out |= live;
                if !summary.live_in.contains(live.without(summary.written)) {
                    summary.live_in |= live.without(summary.written);
                    self.stack.push(source);
                }
            }
        }
    }

    pub fn before(&self, node: Node) -> RegSet {
        self.nodes[node].live_in
    }

    #[inline]
    pub fn after(&self, node: Node) -> RegSet {
        self.nodes[node].live_out
    }
}
