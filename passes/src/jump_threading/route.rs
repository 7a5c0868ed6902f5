//! Follows one edge through the branches that it decides.
//!
//! A route only goes forward, so each value has one meaning along it: a phi on the route is its entry for the
//! edge taken, and what the branches above the edge found still holds.

use super::MAX_COST;
use crate::edges::{incoming, is_redirectable, is_wide};
use crate::facts::{Facts, implied, implied_parts, tracked_width};
use crate::ssa::Graph;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Blocks on a route.
const MAX_BLOCKS: usize = 8;
/// Rows looked through to evaluate a condition, and to learn from one.
const MAX_DEPTH: u32 = 4;
/// Dominators of the edge whose own edges are learned from.
const MAX_DOMINATORS: usize = 8;

#[derive(Default)]
pub struct Knowledge {
    /// The edge's source, and then the blocks passed.
    blocks: Vec<Block>,
    entry: usize,
    has_context: bool,
    facts: Vec<(Value, Facts)>,
    relations: Vec<(IntPredicate, Value, Value)>,
}

pub struct Explorer<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub graph: Graph<'a>,
    pub costs: &'a Column<Block, Option<u8>>,
    pub knowledge: &'a mut Knowledge,
    pub null_is_valid: bool,
}

/// What `phi` yields on the edge from `source`, which is probably its entry number `guess`.
#[inline]
pub fn entry_of(function: &Function, phi: Inst, source: Block, guess: usize) -> Value {
    match function.targets(phi).get(guess) == Some(&source) {
        true => function.operand(phi, guess),
        false => incoming(function, phi, source).expect("a phi has an entry for each edge"),
    }
}

impl Explorer<'_> {
    /// Whether few enough rows lie between `block` and the next choice of ways.
    pub fn leads_to_branch(&self, mut block: Block) -> bool {
        for _ in 0..MAX_BLOCKS {
            match *self.function.successors(block) {
                _ if self.costs[block].is_none() => break,
                [next] => block = next,
                _ => return true,
            }
        }
        false
    }

    fn start(&mut self, source: Block, entry: usize, join: Block) {
        let knowledge = &mut *self.knowledge;
        knowledge.blocks.clear();
        knowledge.blocks.extend([source, join]);
        knowledge.facts.clear();
        knowledge.relations.clear();
        (knowledge.entry, knowledge.has_context) = (entry, false);
    }

    /// The blocks from `join` to the target of the last branch that the edge from `source` decides.
    pub fn follow(&mut self, source: Block, entry: usize, join: Block) -> Option<&[Block]> {
        self.start(source, entry, join);
        let (mut block, mut cost, mut end) = (join, 0, None);
        while let Some(own) = self.costs[block].filter(|&own| cost + own <= MAX_COST) {
            let terminator = self.function.terminator(block);
            let Some(next) = self.taken(terminator).filter(|&next| !is_wide(self.function, next)) else { break };
            self.knowledge.blocks.push(next);
            if self.function.opcode(terminator) != Opcode::Br {
                end = Some(self.knowledge.blocks.len());
            }
            if self.knowledge.blocks.len() > MAX_BLOCKS {
                break;
            }
            (block, cost) = (next, cost + own);
        }
        Some(&self.knowledge.blocks[1..end?])
    }

    /// A `select` at the end of `source` of which one arm would decide the comparison that `join` consists of.
    pub fn deciding_select(&mut self, source: Block, entry: usize, join: Block) -> Option<Inst> {
        let (function, terminator) = (self.function, self.function.terminator(join));
        let is_bare = self.costs[join] == Some(0) && function.opcode(terminator) == Opcode::CondBr;
        if !is_bare || function.opcode(function.terminator(source)) != Opcode::Br || is_wide(function, join) {
            return None;
        }
        let row = |value, opcode, block| {
            function
                .defining_inst(value)
                .filter(|&inst| (function.opcode(inst), function.block_of(inst)) == (opcode, block))
        };
        let comparison = row(function.operand(terminator, 0), Opcode::ICmp, join)?;
        let phi = row(function.operand(comparison, 0), Opcode::Phi, join)?;
        let select = row(entry_of(function, phi, source, entry), Opcode::Select, source)?;
        let bound = Some(function.operand(comparison, 1)).filter(|&bound| function.is_constant(bound))?;
        self.start(source, entry, join);
        self.learn_context();
        let [then, otherwise] =
            [1, 2].map(|arm| self.compare(function.detail(comparison), function.operand(select, arm), bound, 0));
        (then != otherwise).then_some(select)
    }

    /// Where `terminator`, which ends the last block of the route, leads.
    fn taken(&mut self, terminator: Inst) -> Option<Block> {
        let (function, targets) = (self.function, self.function.targets(terminator));
        let Some((&condition, cases)) = function.operands(terminator).split_first() else { return Some(targets[0]) };
        tracked_width(function.ty(condition))?;
        let mut facts = self.facts(condition, 0);
        if facts.as_constant().is_none() && !self.knowledge.has_context {
            self.learn_context();
            facts = self.facts(condition, 0);
        }
        if function.opcode(terminator) == Opcode::CondBr {
            return Some(targets[usize::from(facts.as_constant()? == 0)]);
        }
        match cases.iter().position(|&case| function.as_int(case).is_none_or(|case| facts.allows(case))) {
            Some(index) => facts.as_constant().map(|_| targets[index + 1]),
            None => Some(targets[0]),
        }
    }

    fn learn_context(&mut self) {
        self.knowledge.has_context = true;
        let (Graph { cfg, dominators }, source) = (self.graph, self.knowledge.blocks[0]);
        self.learn_edge(source, self.knowledge.blocks[1]);
        for block in core::iter::successors(Some(source), |&block| dominators.parent(block)).take(MAX_DOMINATORS) {
            if let [only] = *cfg.predecessors(block) {
                self.learn_edge(only, block);
            }
        }
    }

    fn learn_edge(&mut self, from: Block, to: Block) {
        let (function, terminator) = (self.function, self.function.terminator(from));
        if function.opcode(terminator) == Opcode::Br || !is_redirectable(function, terminator) {
            return;
        }
        let mut edges = function.targets(terminator).iter().enumerate().filter(|edge| *edge.1 == to);
        let (Some((index, _)), None) = (edges.next(), edges.next()) else { return };
        let condition = function.operand(terminator, 0);
        if function.opcode(terminator) == Opcode::CondBr {
            self.learn(condition, index == 0, 0);
        } else if index > 0 {
            self.learn_comparison(IntPredicate::Eq, condition, function.operand(terminator, index));
        } else if let cases @ ([_] | [_, _] | [_, _, _]) = &function.operands(terminator)[1..] {
            cases.iter().for_each(|&case| self.learn_comparison(IntPredicate::Ne, condition, case));
        }
    }

    fn learn(&mut self, condition: Value, truth: bool, depth: u32) {
        let function = self.function;
        self.knowledge.facts.push((condition, Facts::constant(1, truth.into())));
        let Some(inst) = function.defining_inst(condition).filter(|_| depth < MAX_DEPTH) else { return };
        if let View::ICmp { predicate, left, right } = function.view(inst) {
            self.learn_comparison(if truth { predicate } else { predicate.inverse() }, left, right);
        }
        implied_parts(function, inst, truth).into_iter().flatten().for_each(|part| self.learn(part, truth, depth + 1));
    }

    fn learn_comparison(&mut self, predicate: IntPredicate, left: Value, right: Value) {
        let function = self.function;
        if let Some(bits) = tracked_width(function.ty(left)).filter(|_| function.is_constant(right)) {
            let facts = Facts::of_constant(self.module, bits, function.def(right)).allowed_by(predicate);
            self.knowledge.facts.push((left, facts));
        }
        self.knowledge.relations.push((predicate, left, right));
    }

    /// `value`, or what it stands for if it is a phi on the route.
    #[inline]
    fn resolve(&self, mut value: Value) -> Value {
        let (function, Knowledge { blocks, entry, .. }) = (self.function, &*self.knowledge);
        while let Some(phi) = function.defining_inst(value).filter(|&inst| function.opcode(inst) == Opcode::Phi)
            && let Some(before) = blocks[1..].iter().position(|&block| block == function.block_of(phi))
        {
            value = entry_of(function, phi, blocks[before], *entry);
        }
        value
    }

    fn compare(&self, predicate: IntPredicate, left: Value, right: Value, depth: u32) -> Option<bool> {
        let (left, right) = (self.resolve(left), self.resolve(right));
        if left == right && self.function.def(left) != Def::Undef {
            return implied(IntPredicate::Eq, predicate);
        }
        let related = self.knowledge.relations.iter().find_map(|&(known, first, second)| match (first, second) {
            pair if pair == (left, right) => implied(known, predicate),
            pair if pair == (right, left) => implied(known.swapped(), predicate),
            _ => None,
        });
        related.or_else(|| self.facts(left, depth).compare(predicate, self.facts(right, depth)))
    }

    fn facts(&self, value: Value, depth: u32) -> Facts {
        let (function, value) = (self.function, self.resolve(value));
        let Some(bits) = tracked_width(function.ty(value)) else { return Facts::unknown(64) };
        if function.is_constant(value) {
            return Facts::of_constant(self.module, bits, function.def(value));
        }
        let made = function.defining_inst(value).filter(|_| depth < MAX_DEPTH);
        let made = made.and_then(|inst| self.facts_of_row(inst, bits, depth + 1)).unwrap_or(Facts::unknown(bits));
        self.knowledge.facts.iter().filter(|known| known.0 == value).fold(made, |facts, known| facts.and(known.1))
    }

    fn facts_of_row(&self, inst: Inst, bits: u32, depth: u32) -> Option<Facts> {
        use Opcode::*;
        let (function, facts) = (self.function, |value| self.facts(value, depth));
        let (opcode, flags) = (function.opcode(inst), function.flags(inst));
        let address = (function.result_type(inst) == Type::PTR && !self.null_is_valid).then(|| Facts::nonzero(bits));
        match (opcode, function.operands(inst)) {
            (ICmp, &[left, right]) => {
                Some(Facts::constant(1, self.compare(function.detail(inst), left, right, depth)?.into()))
            }
            (_, &[left, right]) if opcode.shape() == Shape::IntBinary => {
                Some(Facts::binary(opcode, flags, facts(left), facts(right)))
            }
            (Trunc | ZExt | SExt, &[value]) => {
                tracked_width(function.ty(value)).map(|_| facts(value).cast(opcode, flags, bits))
            }
            (Select, &[condition, then, otherwise]) => Some(match facts(condition).as_constant() {
                Some(truth) => facts(if truth != 0 { then } else { otherwise }),
                None => facts(then).or(facts(otherwise)),
            }),
            (PtrToInt | IntToPtr, &[value]) if tracked_width(function.ty(value)) == Some(bits) => Some(facts(value)),
            (Alloca, _) => address,
            (Gep, &[base, ..]) if flags.contains(Flags::INBOUNDS) => address.filter(|_| !facts(base).allows(0)),
            (Call | Invoke, _) => {
                let promises =
                    self.module.attributes.of_result(self.module.call_sites[function.detail(inst)].attributes);
                address.filter(|_| promises.has(AttributeKind::NonNull))
            }
            _ => None,
        }
    }
}
