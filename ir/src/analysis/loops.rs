//! Natural loops and their nesting, in near-linear time. A cycle with several entries is no loop here.

use super::{Cfg, Dominators, Groups};
use crate::{Block, Column, Entity, Run, entity};
use alloc::vec::Vec;

entity! {
    /// A natural loop. The loops inside it have the numbers that follow its own.
    pub Loop
}

#[derive(Clone, Default)]
pub struct Loops {
    nodes: Column<Loop, Node>,
    innermost: Column<Block, Option<Loop>>,
    blocks: Groups<Loop, Block>,
    nesting: Column<Block, Nesting>,
    stack: Vec<Block>,
}

#[derive(Clone, Copy)]
struct Node {
    header: Block,
    parent: Option<Loop>,
    /// The last loop inside this one, or this one.
    last: Loop,
    depth: u32,
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    /// The header of the innermost loop around the block, its own loop aside.
    header: Option<Block>,
    /// A shortcut along `header` links.
    outer: Option<Block>,
    /// For a header, how many loops its own holds, itself included.
    loops: u32,
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.nesting.reset(cfg.block_count(), Nesting::default());
        let mut count = 0;
        for &header in cfg.reverse_post_order().iter().rev() {
            let sources = |block| cfg.predecessors(block).iter().filter(|&&source| cfg.is_reachable(source));
            self.stack.extend(sources(header).filter(|&&source| dominators.dominates(header, source)));
            self.nesting[header].loops = u32::from(!self.stack.is_empty());
            count += usize::from(!self.stack.is_empty());
            while let Some(block) = self.stack.pop() {
                let block = self.outermost_header(block);
                if block != header {
                    self.nesting[block].header = Some(header);
                    self.nesting[block].outer = Some(header);
                    self.nesting[header].loops += self.nesting[block].loops;
                    self.stack.extend(sources(block));
                }
            }
        }
        self.number_loops(cfg, count);
        let members = cfg.reverse_post_order().iter().filter_map(|&block| Some((self.innermost[block]?, block)));
        self.blocks.rebuild(count, members);
    }

    /// The header of the largest loop found so far around `block`, or `block` itself.
    fn outermost_header(&mut self, mut block: Block) -> Block {
        while let Some(outer) = self.nesting[block].outer {
            let further = self.nesting[outer].outer.unwrap_or(outer);
            self.nesting[block].outer = Some(further);
            block = further;
        }
        block
    }

    /// Gives each loop the next free numbers of its parent. `last` is the cursor, and ends up right.
    fn number_loops(&mut self, cfg: &Cfg, count: usize) {
        self.innermost.reset(cfg.block_count(), None);
        self.nodes.reset(count, Node { header: Block::at(0), parent: None, last: Loop::at(0), depth: 0 });
        let mut next_outermost = 0;
        for &block in cfg.reverse_post_order() {
            let Nesting { header, loops, .. } = self.nesting[block];
            let parent = header.and_then(|header| self.innermost[header]);
            self.innermost[block] = parent;
            if loops > 0 {
                let number = parent.map_or(next_outermost, |parent| self.nodes[parent].last.number() + 1);
                match parent {
                    Some(parent) => self.nodes[parent].last = Loop::at(number + loops - 1),
                    None => next_outermost += loops,
                }
                let (this, depth) = (Loop::at(number), self.depth(block) + 1);
                self.nodes[this] = Node { header: block, parent, last: this, depth };
                self.innermost[block] = Some(this);
            }
        }
    }

    /// Every loop, outer ones before those inside them.
    pub fn all(&self) -> Run<Loop> {
        self.nodes.keys()
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |innermost| self.nodes[innermost].depth)
    }

    pub fn header(&self, this: Loop) -> Block {
        self.nodes[this].header
    }

    pub fn parent(&self, this: Loop) -> Option<Loop> {
        self.nodes[this].parent
    }

    /// The loops inside `this`, at any depth.
    pub fn inner(&self, this: Loop) -> Run<Loop> {
        Run::new(this.index() + 1, self.nodes[this].last.index() + 1)
    }

    #[inline]
    pub fn contains(&self, this: Loop, block: Block) -> bool {
        self.innermost[block].is_some_and(|innermost| this <= innermost && innermost <= self.nodes[this].last)
    }

    /// The blocks that are in no inner loop, in reverse post-order; so the header is first.
    pub fn own_blocks(&self, this: Loop) -> &[Block] {
        &self.blocks[this]
    }

    /// The loop's own blocks, then those of the loops inside it.
    pub fn blocks(&self, this: Loop) -> &[Block] {
        self.blocks.span(this, self.nodes[this].last)
    }

    /// The source of each back edge.
    pub fn latches(&self, cfg: &Cfg, this: Loop) -> impl Iterator<Item = Block> {
        cfg.predecessors(self.header(this)).iter().copied().filter(move |&source| self.contains(this, source))
    }
}
