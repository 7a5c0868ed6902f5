//! The new function's dominator tree, grown block by block, and what the branches above the position imply.

use super::Simplifier;
use crate::facts::{Facts, implied, tracked_width};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Comparisons of one value with others that a query looks at.
const MAX_RELATIONS: usize = 8;
/// How far a fact is pushed back through the rows that made its value.
const MAX_LEARNING_DEPTH: u32 = 4;

entity!(pub Relation);

#[derive(Default)]
pub struct Scope {
    nodes: Column<Block, Node>,
    /// The current block's dominators and itself, each with the length that `undo` had on entering it.
    path: Vec<(Block, usize)>,
    undo: Vec<(Value, Facts, Option<Relation>)>,
    /// That a value stands in this relation to an older one, and the value's next relation.
    relations: Column<Relation, (IntPredicate, Value, Option<Relation>)>,
    searches: u32,
}

#[derive(Clone, Copy, Default)]
struct Node {
    parent: Option<Block>,
    depth: u32,
    search: u32,
}

impl Scope {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.path.clear();
        self.undo.clear();
        self.relations.clear();
        self.searches = 0;
    }

    /// Whether `block`, which has been entered, dominates the position.
    #[inline]
    pub fn reaches(&self, block: Block) -> bool {
        self.path.get(self.nodes[block].depth as usize).is_some_and(|step| step.0 == block)
    }

    /// The deepest block that dominates all of `blocks`. It visits no block twice.
    pub fn common_dominator(&mut self, mut blocks: impl Iterator<Item = Block>) -> Option<Block> {
        let mut common = blocks.next()?;
        self.searches += 1;
        for mut block in blocks {
            while block != common && self.nodes[block].search != self.searches {
                let deeper = if self.nodes[block].depth >= self.nodes[common].depth { &mut block } else { &mut common };
                self.nodes[*deeper].search = self.searches;
                *deeper = self.nodes[*deeper].parent?;
            }
        }
        Some(common)
    }
}

impl Simplifier<'_, '_> {
    /// Goes on in `block`, which `parent` immediately dominates, and forgets what does not hold there.
    pub(super) fn enter(&mut self, block: Block, parent: Option<Block>) {
        let (scope, info) = (&mut self.tables.scope, &mut self.tables.info);
        let depth = parent.map_or(0, |parent| scope.nodes[parent].depth + 1);
        *scope.nodes.grown_to(block, Node::default()) = Node { parent, depth, search: 0 };
        let shared =
            core::iter::successors(parent, |&above| scope.nodes[above].parent).find(|&above| scope.reaches(above));
        let kept = shared.map_or(0, |shared| scope.nodes[shared].depth as usize + 1);
        if let Some(&(_, len)) = scope.path.get(kept) {
            for (value, facts, relations) in scope.undo.drain(len..).rev() {
                (info[value].facts, info[value].relations) = (facts, relations);
            }
        }
        scope.path.truncate(kept);
        scope.path.resize(depth as usize + 1, (block, scope.undo.len()));
        let chain = core::iter::successors(Some(block), |&above| scope.nodes[above].parent);
        scope.path[kept..].iter_mut().rev().zip(chain).for_each(|(step, above)| step.0 = above);
        self.block = block;
    }

    /// Learns that from here on `condition` is `truth`, and so is not poison.
    pub(super) fn learn_condition(&mut self, condition: Value, truth: bool) {
        self.learn(condition, Facts::constant(1, truth.into()), 0);
    }

    /// Learns `facts` of `value`, which is known not to be poison, and what follows for its operands.
    pub(super) fn learn(&mut self, value: Value, facts: Facts, depth: u32) {
        if self.new.is_constant(value) {
            return;
        }
        let info = &mut self.tables.info[value];
        let narrowed = info.facts.and(facts);
        if narrowed == info.facts {
            return;
        }
        self.tables.scope.undo.push((value, info.facts, info.relations));
        info.facts = narrowed;
        if let Some(inst) = self.new.defining_inst(value).filter(|_| depth < MAX_LEARNING_DEPTH) {
            self.learn_of_operands(inst, narrowed, depth + 1);
        }
    }

    fn learn_of_operands(&mut self, inst: Inst, facts: Facts, depth: u32) {
        let (opcode, bits, constant) = (self.new.opcode(inst), facts.bits(), facts.as_constant());
        match (opcode, self.new.operands(inst)) {
            (Opcode::ICmp, &[left, right]) => {
                let predicate = self.new.detail::<IntPredicate>(inst);
                self.learn_comparison(
                    if constant == Some(0) { predicate.inverse() } else { predicate },
                    left,
                    right,
                    depth,
                );
            }
            (Opcode::And | Opcode::Or, &[left, right])
                if constant == Some(if opcode == Opcode::And { -1 } else { 0 }) =>
            {
                self.learn(left, facts, depth);
                self.learn(right, facts, depth);
            }
            (Opcode::And, &[left, right]) if let Some(mask) = self.new.as_int(right) => {
                self.learn(left, Facts::with_bits(bits, facts.zeros & mask as u64, facts.ones), depth);
            }
            (Opcode::Xor, &[left, right]) if let Some((result, mask)) = constant.zip(self.new.as_int(right)) => {
                self.learn(left, Facts::constant(bits, result ^ mask), depth);
            }
            (Opcode::Add, &[left, right]) if let Some(addend) = self.new.as_int(right) => {
                self.learn(left, Facts::within(facts.range.shifted(addend.wrapping_neg() as u64)), depth);
            }
            (Opcode::Select, &[condition, then, otherwise]) => {
                for (excluded, chosen, truth) in [(otherwise, then, true), (then, otherwise, false)] {
                    if self.new.as_int(excluded).is_some_and(|excluded| !facts.allows(excluded)) {
                        self.learn(condition, Facts::constant(1, truth.into()), depth);
                        self.learn(chosen, facts, depth);
                    }
                }
            }
            (Opcode::ZExt | Opcode::SExt, &[narrow]) => {
                let narrow_bits = self.facts(narrow).bits();
                self.learn(narrow, facts.cast(Opcode::Trunc, Flags::NONE, narrow_bits), depth);
            }
            _ => {}
        }
    }

    pub(super) fn learn_comparison(&mut self, predicate: IntPredicate, left: Value, right: Value, depth: u32) {
        if tracked_width(self.ty(left)).is_some() {
            let (of_left, of_right) = (self.facts(left), self.facts(right));
            self.learn(left, of_right.allowed_by(predicate), depth);
            self.learn(right, of_left.allowed_by(predicate.swapped()), depth);
        }
        if let Some((newer, predicate, older)) = self.oriented(predicate, left, right) {
            let (scope, info) = (&mut self.tables.scope, &mut self.tables.info[newer]);
            scope.undo.push((newer, info.facts, info.relations));
            info.relations = Some(scope.relations.push((predicate, older, info.relations)));
        }
    }

    /// The comparison as it is filed: under a value that is no constant, and of two such under the newer.
    #[inline]
    fn oriented(&self, predicate: IntPredicate, left: Value, right: Value) -> Option<(Value, IntPredicate, Value)> {
        match (self.new.is_constant(left), self.new.is_constant(right)) {
            (false, false) if left < right => Some((right, predicate.swapped(), left)),
            (false, _) => Some((left, predicate, right)),
            _ => None,
        }
    }

    /// The outcome of comparing two scalars, if what is known here decides it.
    #[inline]
    pub(super) fn decide(&self, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        if left == right {
            return implied(IntPredicate::Eq, predicate);
        }
        self.facts(left).compare(predicate, self.facts(right)).or_else(|| {
            let (newer, asked, older) = self.oriented(predicate, left, right)?;
            let relations = &self.tables.scope.relations;
            let chain = core::iter::successors(self.tables.info[newer].relations, |&relation| relations[relation].2);
            let mut known =
                chain.take(MAX_RELATIONS).map(|relation| relations[relation]).filter(|relation| relation.1 == older);
            known.find_map(|relation| implied(relation.0, asked))
        })
    }

    /// Learns that memory at `address` has been accessed, so that it is not null.
    #[inline]
    pub(super) fn learn_accessed(&mut self, mut address: Value) {
        if let Some(inst) =
            self.row_of(address, Opcode::Gep).filter(|&inst| self.new.flags(inst).contains(Flags::INBOUNDS))
        {
            address = self.new.operand(inst, 0);
        }
        if !self.null_is_valid && self.ty(address) == Type::PTR && self.facts(address).range.contains(0) {
            self.learn(address, Facts::nonzero(64), MAX_LEARNING_DEPTH);
        }
    }
}
