//! Divides a graph's nodes into an inside and an outside at the least cost, by maximum flow.
//!
//! The graphs are sparse, and what a node has to send is nearly always taken by its near neighbours, so each node
//! searches on its own. Of equally good answers it gives the one with the least inside.

use alloc::vec::Vec;

/// The steps that a search may take for each node and arc. Past them the answer is valid, but not the best.
const STEPS_PER_ELEMENT: usize = 48;
const NO_ARC: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Inside,
    Outside,
}

#[derive(Clone, Copy)]
struct Node {
    side: Option<Side>,
    /// What it still costs to leave the node outside, or if negative, to have it inside.
    balance: f32,
    first_arc: u32,
    /// The last search that reached it, and the arc that it came by.
    search: u32,
    reached_by: u32,
}

/// Arcs come in pairs, so an arc's reverse differs in the low bit.
#[derive(Clone, Copy)]
struct Arc {
    to: u32,
    next: u32,
    capacity: f32,
}

#[derive(Default)]
pub struct Cut {
    nodes: Vec<Node>,
    arcs: Vec<Arc>,
    queue: Vec<u32>,
    steps: usize,
    searches: u32,
}

impl Cut {
    /// Starts a graph with these nodes: the side of each, if it has no choice.
    pub fn reset(&mut self, sides: impl Iterator<Item = Option<Side>>) {
        self.nodes.clear();
        self.nodes.extend(sides.map(|side| Node { side, balance: 0.0, first_arc: NO_ARC, search: 0, reached_by: 0 }));
        self.arcs.clear();
        (self.steps, self.searches) = (0, 0);
    }

    pub fn charge_outside(&mut self, node: usize, cost: f32) {
        self.nodes[node].balance += cost;
    }

    /// Charges `leaving` if only `from` is inside, and `entering` if only `to` is.
    #[inline]
    pub fn link(&mut self, from: usize, to: usize, leaving: f32, entering: f32) {
        match (self.nodes[from].side, self.nodes[to].side) {
            (Some(Side::Inside), _) => self.nodes[to].balance += leaving,
            (Some(Side::Outside), _) => self.nodes[to].balance -= entering,
            (_, Some(Side::Inside)) => self.nodes[from].balance += entering,
            (_, Some(Side::Outside)) => self.nodes[from].balance -= leaving,
            (None, None) => {
                for (from, to, capacity) in [(from, to, leaving), (to, from, entering)] {
                    let next = core::mem::replace(&mut self.nodes[from].first_arc, self.arcs.len() as u32);
                    self.arcs.push(Arc { to: to as u32, next, capacity });
                }
            }
        }
    }

    pub fn solve(&mut self) {
        let limit = STEPS_PER_ELEMENT * (self.nodes.len() + self.arcs.len());
        for root in 0..self.nodes.len() {
            while self.nodes[root].side.is_none() && self.nodes[root].balance > 0.0 {
                if self.steps > limit {
                    self.nodes[root].side = Some(Side::Inside);
                } else if !self.send_from(root) {
                    self.queue.iter().for_each(|&node| self.nodes[node as usize].side = Some(Side::Inside));
                }
            }
        }
    }

    #[inline]
    pub fn is_inside(&self, node: usize) -> bool {
        self.nodes[node].side == Some(Side::Inside)
    }

    /// Searches breadth first for nodes that take flow. If there are none, `queue` is all that `root` reaches.
    fn send_from(&mut self, root: usize) -> bool {
        self.searches += 1;
        self.nodes[root].search = self.searches;
        self.queue.clear();
        self.queue.push(root as u32);
        let (mut next, mut found) = (0, false);
        while let Some(&from) = self.queue.get(next) {
            next += 1;
            let mut index = self.nodes[from as usize].first_arc;
            while let Some(&arc) = self.arcs.get(index as usize) {
                self.steps += 1;
                let node = &mut self.nodes[arc.to as usize];
                if arc.capacity > 0.0 && node.side.is_none() && node.search != self.searches {
                    (node.search, node.reached_by) = (self.searches, index);
                    if node.balance < 0.0 {
                        found = true;
                        if self.send(root, arc.to as usize) {
                            return true;
                        }
                    }
                    self.queue.push(arc.to);
                }
                index = arc.next;
            }
        }
        found
    }

    /// Sends what the path to `sink` can carry. Returns whether the search should end.
    fn send(&mut self, root: usize, sink: usize) -> bool {
        /// A path this long is not worth walking again for each further sink behind a full arc.
        const LONG_PATH: usize = 16;
        let mut amount = self.nodes[root].balance.min(-self.nodes[sink].balance);
        let (mut node, mut length) = (sink, 0);
        while node != root {
            let arc = self.nodes[node].reached_by as usize;
            amount = amount.min(self.arcs[arc].capacity);
            node = self.arcs[arc ^ 1].to as usize;
            length += 1;
        }
        self.steps += length;
        self.nodes[root].balance -= amount;
        self.nodes[sink].balance += amount;
        node = sink;
        while node != root && amount > 0.0 {
            let arc = self.nodes[node].reached_by as usize;
            self.arcs[arc].capacity -= amount;
            self.arcs[arc ^ 1].capacity += amount;
            node = self.arcs[arc ^ 1].to as usize;
        }
        self.nodes[root].balance <= 0.0 || length > LONG_PATH
    }
}
