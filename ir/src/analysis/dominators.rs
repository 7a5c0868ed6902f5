//! The dominator tree, by Lengauer and Tarjan's algorithm with path compression: O(m log n), no recursion.

use super::Cfg;
use super::cfg::{Outline, UNREACHED};
use crate::{Block, Column, Function, Inst};
use alloc::vec::Vec;

#[derive(Clone, Default)]
pub struct Dominators {
    nodes: Column<Block, Node>,
    pre_order: Vec<Block>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
    /// The graph that this is the tree of.
    outline: Outline,
}

/// A block in the tree. Its subtree is `pre_order[start..start + size]`.
#[derive(Clone, Copy)]
struct Node {
    parent: Option<Block>,
    start: u32,
    size: u32,
    depth: u32,
}

/// The algorithm's state for a block. Vertices are numbered in the order of the search.
#[derive(Clone, Copy)]
struct Vertex {
    ancestor: u32,
    semi: u32,
    /// The vertex with the least `semi` on the compressed path to `ancestor`.
    least: u32,
    dominator: u32,
    /// The vertices whose semidominator this is, as a linked list.
    bucket: u32,
    next_in_bucket: u32,
}

impl Dominators {
    pub fn of(cfg: &Cfg) -> Self {
        let mut dominators = Self::default();
        dominators.compute(cfg);
        dominators
    }

    pub fn compute(&mut self, cfg: &Cfg) {
        if self.outline.update(&cfg.outline) {
            self.find_dominators(cfg);
            self.number_tree(cfg);
        }
    }

    fn find_dominators(&mut self, cfg: &Cfg) {
        self.vertices.clear();
        self.vertices.extend(cfg.pre_order.iter().enumerate().map(|(number, &(_, parent))| Vertex {
            ancestor: parent,
            semi: number as u32,
            least: number as u32,
            dominator: parent,
            bucket: UNREACHED,
            next_in_bucket: UNREACHED,
        }));
        for (number, &(block, parent)) in cfg.pre_order.iter().enumerate().rev() {
            let current = number as u32;
            let mut waiting = self.vertices[number].bucket;
            while waiting != UNREACHED {
                let least = self.least_on_path(waiting, current);
                let dominator = if self.vertices[least as usize].semi < current { least } else { current };
                self.vertices[waiting as usize].dominator = dominator;
                waiting = self.vertices[waiting as usize].next_in_bucket;
            }
            let mut semi = parent;
            for &predecessor in cfg.predecessors(block) {
                let source = cfg.pre_number[predecessor];
                if source <= current {
                    semi = semi.min(source);
                } else if source != UNREACHED {
                    let least = self.least_on_path(source, current);
                    semi = semi.min(self.vertices[least as usize].semi);
                }
            }
            self.vertices[number].semi = semi;
            // A vertex whose semidominator is its parent has its dominator already.
            if semi != parent && number != 0 {
                let bucket = core::mem::replace(&mut self.vertices[semi as usize].bucket, current);
                self.vertices[number].next_in_bucket = bucket;
            }
        }
        for number in 1..self.vertices.len() {
            let Vertex { dominator, semi, .. } = self.vertices[number];
            if dominator != semi {
                self.vertices[number].dominator = self.vertices[dominator as usize].dominator;
            }
        }
    }

    /// The vertex with the least semidominator among `vertex` and its ancestors that come after `current`.
    #[inline]
    fn least_on_path(&mut self, mut vertex: u32, current: u32) -> u32 {
        let vertices = &mut self.vertices[..];
        while vertices[vertex as usize].ancestor > current {
            self.path.push(vertex);
            vertex = vertices[vertex as usize].ancestor;
        }
        let Vertex { ancestor, mut least, .. } = vertices[vertex as usize];
        while let Some(below) = self.path.pop() {
            let own = vertices[below as usize].least;
            if vertices[own as usize].semi <= vertices[least as usize].semi {
                least = own;
            }
            vertices[below as usize].least = least;
            vertices[below as usize].ancestor = ancestor;
        }
        least
    }

    fn number_tree(&mut self, cfg: &Cfg) {
        let order = cfg.reverse_post_order();
        self.nodes.reset(cfg.block_count(), Node { parent: None, start: UNREACHED, size: 1, depth: 0 });
        // Going backwards, each subtree is complete when it is added. `start` is the distance from the parent's end.
        for &block in order[1..].iter().rev() {
            let parent = cfg.pre_order[self.vertices[cfg.pre_number[block] as usize].dominator as usize].0;
            self.nodes[parent].size += self.nodes[block].size;
            self.nodes[block].start = self.nodes[parent].size - 1;
            self.nodes[block].parent = Some(parent);
        }
        self.pre_order.clear();
        self.pre_order.resize(order.len(), order[0]);
        self.nodes[order[0]].start = 0;
        for &block in &order[1..] {
            let parent = self.nodes[self.nodes[block].parent.unwrap_or(block)];
            let node = &mut self.nodes[block];
            node.start = parent.start + parent.size - node.start;
            node.depth = parent.depth + 1;
            self.pre_order[node.start as usize] = block;
        }
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// Whether every path to `below` passes `above`. So a block dominates itself and all unreachable ones.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (self.nodes[above], self.nodes[below].start);
        below == UNREACHED || (above.start <= below && below - above.start < above.size)
    }

    /// Whether row `above` of a function at rest runs before `below` on every path to that.
    #[inline]
    pub fn row_dominates(&self, function: &Function, above: Inst, below: Inst) -> bool {
        let (first, second) = (function.block_of(above), function.block_of(below));
        if first == second { above < below } else { self.dominates(first, second) }
    }

    /// Whether every path to `block` takes the edge `from -> to`. Linear in the predecessors of `to`.
    pub fn edge_dominates(&self, cfg: &Cfg, from: Block, to: Block, block: Block) -> bool {
        let entries = cfg.predecessors(to).iter().filter(|&&source| !self.dominates(to, source));
        self.nodes[block].start == UNREACHED || (self.dominates(to, block) && entries.eq([&from]))
    }

    /// The reachable blocks, each followed by those that it dominates. Siblings are in reverse post-order.
    #[inline]
    pub fn pre_order(&self) -> &[Block] {
        &self.pre_order
    }

    /// `block` and then the reachable blocks that it dominates.
    #[inline]
    pub fn subtree(&self, block: Block) -> &[Block] {
        let Node { start, size, .. } = self.nodes[block];
        self.pre_order.get(start as usize..start as usize + size as usize).unwrap_or_default()
    }
}
