//! The innermost loop of each node, by depth-first search. A cycle with several entries counts as one loop, headed by
//! the entry that the search met first.

use super::{Edge, Flow, Node};
use alloc::vec::Vec;
use pilaster_ir::{Column, Run};

#[derive(Default)]
pub struct Loops {
    /// The header of each node's innermost loop, or the entry.
    pub headers: Column<Node, Node>,
    visits: Column<Node, Visit>,
    preorder: Vec<Node>,
    path: Vec<(Node, Run<Edge>)>,
    stack: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
struct Visit {
    /// The node's number in the search, from one, and the last number among its descendants.
    number: u32,
    last: u32,
    /// The header of some loop around the node.
    outer: Option<Node>,
}

impl Loops {
    pub fn compute(&mut self, flow: &Flow) {
        self.search(flow);
        self.headers.reset(flow.nodes.len(), Flow::ENTRY);
        while let Some(header) = self.preorder.pop() {
            let Visit { number, last, .. } = self.visits[header];
            let sources = |node| flow.entries[node].iter().map(|&edge| flow.edges[edge].from);
            self.stack.extend(sources(header));
            while let Some(node) = self.stack.pop() {
                if !(number..=last).contains(&self.visits[node].number) {
                    continue;
                }
                self.headers[header] = header;
                let node = self.outermost(node);
                if node != header {
                    self.visits[node].outer = Some(header);
                    if self.headers[node] == Flow::ENTRY {
                        self.headers[node] = header;
                    }
                    self.stack.extend(sources(node));
                }
            }
        }
    }

    fn search(&mut self, flow: &Flow) {
        self.visits.reset(flow.nodes.len(), Visit::default());
        let mut next = Some(Flow::ENTRY);
        loop {
            if let Some(node) = next.filter(|&node| self.visits[node].number == 0) {
                self.preorder.push(node);
                self.visits[node].number = self.preorder.len() as u32;
                self.path.push((node, flow.exits(node)));
            }
            let Some((node, exits)) = self.path.last_mut() else { return };
            next = exits.next().map(|edge| flow.edges[edge].to);
            if next.is_none() {
                self.visits[*node].last = self.preorder.len() as u32;
                self.path.pop();
            }
        }
    }

    fn outermost(&mut self, mut node: Node) -> Node {
        while let Some(outer) = self.visits[node].outer {
            let further = self.visits[outer].outer.unwrap_or(outer);
            self.visits[node].outer = Some(further);
            node = further;
        }
        node
    }
}
