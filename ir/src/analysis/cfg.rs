//! The control-flow graph: predecessors, and the orders of a depth-first search.

use super::Groups;
use crate::{Block, Column, Function, Run};
use alloc::vec::Vec;

pub(super) const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Cfg {
    predecessors: Groups<Block, Block>,
    edges: Vec<(Block, Block)>,
    /// Each block's range of `edges`. The search uses it up.
    unvisited: Column<Block, core::ops::Range<u32>>,
    reverse_post_order: Vec<Block>,
    position: Column<Block, u32>,
    /// The search tree: the blocks as they were first reached, each with its parent's place in this list.
    pub(super) pre_order: Vec<(Block, u32)>,
    pub(super) pre_number: Column<Block, u32>,
}

impl Cfg {
    pub fn of(function: &Function) -> Self {
        let mut cfg = Self::default();
        cfg.compute(function);
        cfg
    }

    pub fn compute(&mut self, function: &Function) {
        self.compute_from(function, function.entry());
    }

    /// Like [`Cfg::compute`], with any block as the root. It also works in the middle of an edit.
    pub fn compute_from(&mut self, function: &Function, root: Block) {
        let count = function.block_count();
        self.edges.clear();
        self.unvisited.clear();
        for block in Run::new(0, count) {
            let start = self.edges.len() as u32;
            if function.has_rows(block) {
                self.edges.extend(function.successors(block).iter().map(|&successor| (successor, block)));
            }
            self.unvisited.push(start..self.edges.len() as u32);
        }
        self.predecessors.rebuild(count, self.edges.iter().copied());
        self.search(root);
        self.reverse_post_order.reverse();
        self.position.reset(count, UNREACHED);
        for (position, &block) in self.reverse_post_order.iter().enumerate() {
            self.position[block] = position as u32;
        }
    }

    /// Takes a block's last successor first, so that the reverse post-order has the first one first.
    fn search(&mut self, root: Block) {
        self.reverse_post_order.clear();
        self.pre_order.clear();
        self.pre_number.reset(self.unvisited.len(), UNREACHED);
        self.pre_order.push((root, UNREACHED));
        self.pre_number[root] = 0;
        let mut current = 0;
        while let Some(&(block, parent)) = self.pre_order.get(current as usize) {
            let mut successors = self.unvisited[block].by_ref().rev().map(|edge| self.edges[edge as usize].0);
            if let Some(successor) = successors.find(|&successor| self.pre_number[successor] == UNREACHED) {
                self.pre_number[successor] = self.pre_order.len() as u32;
                self.pre_order.push((successor, current));
                current = self.pre_number[successor];
            } else {
                self.reverse_post_order.push(block);
                current = parent;
            }
        }
    }

    /// The source of each edge to `block`, by block number. Unreachable sources are included.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each before its successors except along an edge that closes a cycle.
    #[inline]
    pub fn reverse_post_order(&self) -> &[Block] {
        &self.reverse_post_order
    }

    /// The block's place in [`Cfg::reverse_post_order`], if it is reachable.
    #[inline]
    pub fn position(&self, block: Block) -> Option<usize> {
        self.is_reachable(block).then(|| self.position[block] as usize)
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHED
    }

    /// The size of a table indexed by [`Block`].
    pub fn block_count(&self) -> usize {
        self.position.len()
    }
}
