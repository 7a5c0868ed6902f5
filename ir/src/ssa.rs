//! Gives a variable that is assigned in many blocks its one value at each point, placing phis as needed.
//!
//! Phis may go in the iterated dominance frontier of the assignments, but are made only where a query reaches
//! them. A query is a binary search, so no walk over the blocks is ever repeated per variable.

use crate::analysis::{Cfg, Dominators, Groups};
use crate::*;
use alloc::vec::Vec;

/// The analyses that must describe the edit's current graph.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub cfg: &'a Cfg,
    pub dominators: &'a Dominators,
}

#[derive(Default)]
pub struct Ssa {
    blocks: Column<Block, Marks>,
    has_frontiers: bool,
    frontiers: Groups<Block, Block>,
    frontier_pairs: Vec<(Block, Block)>,
    /// Counts variables, so that marks need no clearing.
    variable: u32,
    ty: Option<Type>,
    /// The blocks that assign the variable, and after [`Ssa::place`] those that may need a phi.
    marked: Vec<Block>,
    /// From each place in the dominator tree's pre-order on, the nearest marked dominator.
    changes: Vec<(u32, Option<Block>)>,
    stack: Vec<Block>,
    unwritten: Vec<Block>,
    operands: Vec<Value>,
    phis: Vec<(Block, Value)>,
}

#[derive(Clone, Copy, Default)]
struct Marks {
    place: u32,
    last_frontier: Option<Block>,
    /// A loop header above, in whose frontier is all that remains to be found of this block's.
    header: Option<Block>,
    variable: u32,
    assigned: Option<Value>,
    joins: bool,
    phi: Option<Value>,
}

impl Ssa {
    /// Starts on a new graph.
    pub fn prepare(&mut self, cfg: &Cfg) {
        self.blocks.reset(cfg.block_count(), Marks::default());
        (self.has_frontiers, self.variable) = (false, 0);
    }

    /// Starts on a new variable. All assignments come before the first query.
    pub fn begin(&mut self, ty: Type) {
        self.variable += 1;
        self.ty = Some(ty);
        self.marked.clear();
        self.changes.clear();
        self.phis.clear();
    }

    /// Says that the variable is `value` at the end of `block`, which must be reachable.
    pub fn assign(&mut self, block: Block, value: Value) {
        self.mark(block).assigned = Some(value);
    }

    fn mark(&mut self, block: Block) -> &mut Marks {
        let marks = &mut self.blocks[block];
        if marks.variable != self.variable {
            *marks = Marks { variable: self.variable, assigned: None, joins: false, phi: None, ..*marks };
            self.marked.push(block);
        }
        marks
    }

    /// The variable on entry to the reachable `block`. It is `undef` before any assignment.
    pub fn at_start(&mut self, function: &mut Function, graph: Graph<'_>, block: Block) -> Value {
        if let [only] = self.marked[..]
            && only != block
            && graph.dominators.dominates(only, block)
            && let Some(value) = self.blocks[only].assigned
        {
            return value;
        }
        self.place(graph);
        match (self.blocks[block], graph.dominators.parent(block)) {
            (marks, _) if marks.variable == self.variable && marks.joins => self.phi(function, block),
            (_, Some(parent)) => self.at_end(function, graph, parent),
            (_, None) => self.undefined(function),
        }
    }

    pub fn at_end(&mut self, function: &mut Function, graph: Graph<'_>, block: Block) -> Value {
        self.place(graph);
        let place = self.blocks[block].place;
        let nearest = self.changes[self.changes.partition_point(|change| change.0 <= place) - 1].1;
        match nearest.filter(|_| graph.cfg.is_reachable(block)) {
            Some(block) => self.blocks[block].assigned.unwrap_or_else(|| self.phi(function, block)),
            None => self.undefined(function),
        }
    }

    /// Inserts the phis that the queries have returned, and lists them.
    pub fn finish(&mut self, editor: &mut Editor<'_, '_>, graph: Graph<'_>) -> &[(Block, Value)] {
        while let Some(block) = self.unwritten.pop() {
            self.operands.clear();
            for &source in graph.cfg.predecessors(block) {
                let value = self.at_end(editor.function_mut(), graph, source);
                self.operands.push(value);
            }
            let phi = self.phi(editor.function_mut(), block);
            let operation = Operation::new(Opcode::Phi, editor.ty(phi));
            editor.origin = Origin::NONE;
            editor.at(Position::Start(block)).insert(
                Some(phi),
                operation,
                &self.operands,
                graph.cfg.predecessors(block),
            );
            self.phis.push((block, phi));
        }
        &self.phis
    }

    fn undefined(&self, function: &mut Function) -> Value {
        function.intern(self.ty.expect("a variable was begun"), Def::Undef)
    }

    fn phi(&mut self, function: &mut Function, block: Block) -> Value {
        *self.blocks[block].phi.get_or_insert_with(|| {
            self.unwritten.push(block);
            function.add_value(self.ty.expect("a variable was begun"))
        })
    }

    /// Finds where phis may go, and indexes the marked blocks.
    fn place(&mut self, graph: Graph<'_>) {
        if !self.changes.is_empty() {
            return;
        } else if !core::mem::replace(&mut self.has_frontiers, true) {
            self.find_frontiers(graph);
        }
        let mut next = 0;
        while let Some(&block) = self.marked.get(next) {
            for index in 0..self.frontiers[block].len() {
                self.mark(self.frontiers[block][index]).joins = true;
            }
            next += 1;
        }
        let Self { blocks, marked, changes, stack, .. } = self;
        marked.arrange_by_key(|&block| blocks[block].place);
        let end = |block| blocks[block].place + graph.dominators.subtree(block).len() as u32;
        changes.push((0, None));
        for block in marked.iter().copied().map(Some).chain([None]) {
            let place = block.map_or(u32::MAX, |block| blocks[block].place);
            while let Some(closed) = stack.pop_if(|&mut open| end(open) <= place) {
                changes.push((end(closed), stack.last().copied()));
            }
            changes.push((place, block));
            stack.extend(block);
        }
    }

    /// Leaves out of a block's frontier what is in that of a loop header in it. Otherwise the frontiers of a
    /// nest of loops would be quadratic in its depth.
    fn find_frontiers(&mut self, Graph { cfg, dominators }: Graph<'_>) {
        for (place, &block) in dominators.pre_order().iter().enumerate() {
            self.blocks[block].place = place as u32;
        }
        self.frontier_pairs.clear();
        for &join in cfg.reverse_post_order().iter().rev().filter(|&&block| cfg.predecessors(block).len() > 1) {
            let depth = dominators.depth(join);
            for &source in cfg.predecessors(join).iter().filter(|&&source| cfg.is_reachable(source)) {
                let (is_latch, mut next) = (dominators.dominates(join, source), Some(source));
                while let Some(block) = next.filter(|&block| dominators.depth(block) >= depth) {
                    let marks = &mut self.blocks[block];
                    if marks.last_frontier.replace(join) == Some(join) {
                        break;
                    }
                    next = marks.header.filter(|&header| dominators.depth(header) >= depth);
                    if next.is_none() {
                        self.frontier_pairs.push((block, join));
                        marks.header = marks.header.or((is_latch && block != join).then_some(join));
                        next = dominators.parent(block);
                    }
                }
            }
        }
        self.frontiers.rebuild(cfg.block_count(), self.frontier_pairs.iter().copied());
    }
}

impl Editor<'_, '_> {
    /// Makes each use of `value` take the nearest definition among it and `others`, which are results of rows in
    /// blocks. Every block must have its terminator. Linear in the function, but for sorting the definitions.
    pub fn repair_ssa(&mut self, value: Value, others: &[Value]) {
        let (mut cfg, mut ssa, position, origin) = (Cfg::default(), Ssa::default(), self.position, self.origin);
        cfg.compute_from(self, self.entry());
        let graph = Graph { cfg: &cfg, dominators: &Dominators::of(&cfg) };
        let defined = |&value: &Value| Some((self.defining_inst(value)?, value));
        let mut definitions = Vec::from_iter(others.iter().chain([&value]).filter_map(defined));
        let is_ahead =
            |editor: &Self, first: Inst, second: Inst| match editor.block_of(first).cmp(&editor.block_of(second)) {
                core::cmp::Ordering::Equal => editor.comes_before(first, second),
                order => order.is_lt(),
            };
        definitions.arrange_stably_by(|first, second| {
            is_ahead(self, second.0, first.0).cmp(&is_ahead(self, first.0, second.0))
        });
        ssa.prepare(&cfg);
        ssa.begin(self.ty(value));
        for &(inst, value) in definitions.iter().filter(|(inst, _)| cfg.is_reachable(self.block_of(*inst))) {
            ssa.assign(self.block_of(inst), value);
        }
        for used in Vec::from_iter(self.uses(value).filter(|used| !self.is_detached(used.inst))) {
            let (block, index) = (self.block_of(used.inst), used.index as usize);
            let earlier = &definitions[..definitions.partition_point(|&(inst, _)| is_ahead(self, inst, used.inst))];
            let reaching = match earlier.last() {
                _ if !cfg.is_reachable(block) => continue,
                _ if self.opcode(used.inst) == Opcode::Phi => {
                    let source = self.targets(used.inst)[index];
                    ssa.at_end(self.function_mut(), graph, source)
                }
                Some(&(inst, value)) if self.block_of(inst) == block => value,
                _ => ssa.at_start(self.function_mut(), graph, block),
            };
            self.set_operand(used.inst, index, reaching);
        }
        ssa.finish(self, graph);
        // A record outside the value's block might now show a definition that is out of date.
        if let Some(home) = self.defining_inst(value).map(|inst| self.block_of(inst)) {
            let unknown = self.poison(self.ty(value));
            self.replace_in_records_outside(value, unknown, home);
        }
        (self.position, self.origin) = (position, origin);
    }
}
