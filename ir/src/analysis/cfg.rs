//! The control-flow graph: predecessors, and the orders of a depth-first search.
//!
//! Many passes leave the edges as they were. So computing a graph again ends early if they turn out to be the same.

use super::Groups;
use crate::{Block, Column, Function, Run};
use alloc::vec::Vec;

pub(super) const UNREACHED: u32 = u32::MAX;

/// All that a graph follows from.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Outline {
    root: Option<Block>,
    blocks: usize,
    /// Each edge's target and source, in the order of the sources' numbers.
    edges: Vec<(Block, Block)>,
}

impl Outline {
    /// Makes this a copy of `other`, and returns whether that has changed it.
    pub fn update(&mut self, other: &Outline) -> bool {
        let differs = self != other;
        if differs {
            (self.root, self.blocks) = (other.root, other.blocks);
            self.edges.clone_from(&other.edges);
        }
        differs
    }

    fn trace(&mut self, function: &Function, root: Block) {
        (self.root, self.blocks) = (Some(root), function.block_count());
        self.edges.clear();
        for block in Run::new(0, self.blocks).filter(|&block| function.has_rows(block)) {
            for &successor in function.successors(block) {
                self.edges.push((successor, block));
            }
        }
    }
}

#[derive(Clone, Default)]
pub struct Cfg {
    predecessors: Groups<Block, Block>,
    pub(super) outline: Outline,
    /// The storage of an earlier outline.
    spare: Outline,
    /// Each block's range of edges. The search uses it up.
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
        self.spare.trace(function, root);
        if self.spare == self.outline {
            return;
        }
        core::mem::swap(&mut self.spare, &mut self.outline);
        let Outline { blocks: count, ref edges, .. } = self.outline;
        self.unvisited.reset(count, 0..0);
        for (index, &(_, source)) in (0..).zip(edges) {
            let range = &mut self.unvisited[source];
            *range = index - (range.end - range.start)..index + 1;
        }
        self.predecessors.rebuild(count, edges.iter().copied());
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
            let mut successors = self.unvisited[block].by_ref().rev().map(|edge| self.outline.edges[edge as usize].0);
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
