//! Visits the old blocks that are still reached, and translates their rows.
//!
//! The order is the dominator tree's, with siblings in reverse post-order, so a block comes after all its
//! predecessors but those that close a cycle.

use super::Simplifier;
use crate::facts::{Facts, tracked_width};
use crate::hints::{self, half_open};
use alloc::vec::Vec;
use pilaster_ir::analysis::{Cfg, Dominators};
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

entity!(pub Edge);

#[derive(Default)]
pub struct Tables {
    blocks: Column<Block, OldBlock>,
    edges: Column<Edge, EdgeData>,
    /// The edges to the block at hand.
    pub incoming: Vec<EdgeData>,
    /// A jump that is not written yet, since its target may simply go on in the same block.
    pub jump: Option<(Block, Origin)>,
    pub phis: super::phis::Tables,
    operands: Vec<Value>,
}

#[derive(Clone, Copy, Default)]
pub struct OldBlock {
    /// The new block that edges to it lead to.
    start: Option<Block>,
    /// The new block that its rows went to, if its end is reached. Otherwise nothing that it dominates is.
    home: Option<Block>,
    last_edge: Option<Edge>,
    visited: bool,
    labelled: bool,
}

/// An edge of the new function.
#[derive(Clone, Copy)]
pub struct EdgeData {
    pub old_source: Block,
    pub source: Block,
    /// Its number among the targets of the source's terminator.
    index: u32,
    /// What a two-way branch tested, and found on this edge.
    pub condition: Option<(Value, bool)>,
    pub memory: super::memory::State,
    previous: Option<Edge>,
}

impl Tables {
    pub fn is_visited(&self, block: Block) -> bool {
        self.blocks[block].visited
    }

    pub fn collect_incoming(&mut self, block: Block) {
        let chain = core::iter::successors(self.blocks[block].last_edge, |&edge| self.edges[edge].previous);
        self.incoming.clear();
        self.incoming.extend(chain.map(|edge| self.edges[edge]));
        self.incoming.reverse();
    }
}

impl Simplifier<'_, '_> {
    pub(super) fn walk(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let old = self.old;
        self.tables.walk.blocks.reset(old.block_count(), OldBlock::default());
        self.tables.walk.edges.clear();
        self.tables.scope.clear();
        self.tables.memory.clear();
        old.labels().iter().for_each(|&(_, block)| self.tables.walk.blocks[block].labelled = true);
        self.translate_arguments();
        for &block in dominators.pre_order() {
            if self.start_block(block, cfg, dominators) {
                self.tables.walk.blocks[block].home = Some(self.block);
                self.translate_rows(block);
            }
            self.tables.walk.blocks[block].visited = true;
        }
        self.write_jump();
        for &(label, block) in old.labels() {
            self.block = self.new_block(block);
            self.new.add_label(label, self.block);
            if !self.new.has_rows(self.block) {
                self.write_unreachable();
            }
        }
        self.complete_phis();
    }

    fn translate_arguments(&mut self) {
        let (module, list) = (self.module, self.module.globals[self.global].attributes());
        for (index, &old) in self.old.arguments().iter().enumerate() {
            let argument = self.new.add_argument(self.old.ty(old));
            self.tables.info.push(super::Info::BLANK);
            let attributes = module.attributes.of_parameter(list, index);
            self.describe(
                argument,
                self.promised(self.ty(argument), attributes),
                attributes.has(AttributeKind::NoUndef),
            );
            self.tables.usages.set(argument, self.old_usages.of(old));
            self.bind(old, argument);
        }
    }

    /// What the attributes of an argument or a result say of it.
    pub(super) fn promised(&self, ty: Type, attributes: &Attributes) -> Facts {
        match attributes.value(AttributeKind::Range) {
            Some(&AttributeValue::Range(start, end))
                if let Some(range) =
                    half_open(self.module, start, end).filter(|range| Some(range.bits()) == tracked_width(ty)) =>
            {
                Facts::within(range)
            }
            _ if ty == Type::PTR && attributes.has(AttributeKind::NonNull) => Facts::nonzero(64),
            _ if ty == Type::PTR && attributes.int(AttributeKind::Dereferenceable) > Some(0) => self.known_address(ty),
            _ => Facts::unknown(tracked_width(ty).unwrap_or(64)),
        }
    }

    /// Moves the builder to the old `block`, behind its phis, unless nothing leads there.
    fn start_block(&mut self, block: Block, cfg: &Cfg, dominators: &Dominators) -> bool {
        let walk = &mut self.tables.walk;
        let Some(parent) = dominators.parent(block) else {
            let entry = self.new_block(block);
            self.enter(entry, None);
            return true;
        };
        let (mut late, mut irreducible) = (0, false);
        for &source in
            cfg.predecessors(block).iter().filter(|&&source| !walk.blocks[source].visited && cfg.is_reachable(source))
        {
            late += 1;
            irreducible |= !dominators.dominates(block, source);
        }
        walk.collect_incoming(block);
        if walk.blocks[parent].home.is_none() || (walk.incoming.is_empty() && !irreducible) {
            self.changed = true;
            return false;
        }
        let is_sole = walk.incoming.len() == 1 && late == 0 && !walk.blocks[block].labelled;
        if walk.jump.take_if(|jump| jump.0 == block && is_sole).is_some() {
            self.changed = true;
        } else {
            self.write_jump();
            let (new, super::Tables { walk, scope, memory, .. }) = (self.new_block(block), &mut *self.tables);
            let sources = walk.incoming.iter().map(|edge| edge.source);
            let parent = if irreducible { walk.blocks[parent].home } else { scope.common_dominator(sources) };
            memory.join(walk.incoming.iter().map(|edge| edge.memory), late > 0);
            self.enter(new, parent);
            if let ([edge], false) = (&self.tables.walk.incoming[..], irreducible) {
                self.learn_from_edge(edge.source, edge.index as usize);
            }
        }
        self.translate_phis(block, late, irreducible);
        true
    }

    pub(super) fn new_block(&mut self, old: Block) -> Block {
        *self.tables.walk.blocks[old].start.get_or_insert_with(|| {
            let block = self.new.add_block();
            self.new.set_block_name(block, self.old.block_name(old));
            block
        })
    }

    /// Notes an edge from the position, which stands for the end of `old_source`, to the old block `target`.
    pub(super) fn add_edge(&mut self, old_source: Block, index: usize, condition: Option<Value>, target: Block) {
        let (walk, memory) = (&mut self.tables.walk, self.tables.memory.state);
        let previous = walk.blocks[target].last_edge;
        let condition = condition.map(|condition| (condition, index == 0));
        let edge = EdgeData { old_source, source: self.block, index: index as u32, condition, memory, previous };
        walk.blocks[target].last_edge = Some(walk.edges.push(edge));
    }

    fn write_jump(&mut self) {
        if let Some((target, origin)) = self.tables.walk.jump.take() {
            let target = self.new_block(target);
            self.location = origin.location;
            self.append(Operation::new(Opcode::Br, Type::VOID), &[], &[target], origin.attachments);
        }
    }

    pub(super) fn write_unreachable(&mut self) {
        self.append(Operation::new(Opcode::Unreachable, Type::VOID), &[], &[], Attachments::EMPTY);
    }

    fn translate_rows(&mut self, block: Block) {
        let (old, mut operands) = (self.old, core::mem::take(&mut self.tables.walk.operands));
        let rows = old.rows(block);
        let records = old.debug_records();
        let mut records =
            records[records.partition_point(|record| record.0.index() < rows.indices().start)..].iter().peekable();
        for inst in rows.filter(|&inst| old.opcode(inst) != Opcode::Phi) {
            while let Some((_, record)) = records.next_if(|record| record.0 <= inst) {
                self.translate_record(record);
            }
            if old.dest(inst).is_some_and(|dest| self.tables.old_uses[dest] == 0)
                && old.is_removable(self.module, inst)
                && old.opcode(inst) != Opcode::Alloca
            {
                continue;
            }
            operands.clear();
            for &operand in old.operands(inst) {
                operands.push(self.refined(operand));
            }
            let (operation, Origin { location, mut attachments }) = (old.operation(inst), old.origin(inst));
            self.location = location;
            if attachments != Attachments::EMPTY {
                attachments = self.hints.of(self.module, attachments).copied;
            }
            if self.has_expectations
                && let Some(weights) = self.expected_weights(inst)
            {
                attachments = hints::with_weights(self.module, attachments, &weights);
            }
            if operation.opcode.is_terminator() {
                self.visit_terminator(inst, operation, &operands, attachments);
                break;
            }
            let result = self.visit(operation, &operands, attachments);
            if let Some((dest, result)) = old.dest(inst).zip(result) {
                self.bind(dest, result);
                if operation.opcode == Opcode::Alloca {
                    self.tables.usages.set(result, self.old_usages.of(dest));
                } else if operands.contains(&result) && !self.new.is_constant(result) {
                    self.tables.info[result].uses = self.tables.info[result].uses.saturating_sub(1);
                }
            }
            if operation.opcode == Opcode::Call && self.never_returns(operation, &operands) {
                self.write_unreachable();
                self.tables.walk.blocks[block].home = None;
                break;
            }
        }
        self.tables.walk.operands = operands;
    }

    fn translate_record(&mut self, record: &DebugRecord) {
        let mut record = record.clone();
        for value in &mut record.values {
            // Blocks that were copied may have left it without a definition on the way here.
            let is_in_reach =
                |new| self.new.defining_inst(new).is_none_or(|inst| self.tables.scope.reaches(self.new.block_of(inst)));
            let is_known = self.old.is_constant(*value) || self.tables.values[*value].is_some_and(is_in_reach);
            *value = if is_known { self.translated(*value) } else { self.poison(self.old.ty(*value)) };
        }
        self.new.push_debug_record(Inst::new(self.new.inst_count()), record);
    }

    /// Makes `new` stand for the old value `old`.
    #[inline]
    pub(super) fn bind(&mut self, old: Value, new: Value) {
        self.tables.values[old] = Some(new);
        if !self.new.is_constant(new) {
            let info = &mut self.tables.info[new];
            info.uses = info.uses.saturating_add(self.tables.old_uses[old]);
            if let Some(name) = self.old.value_name(old).filter(|_| self.new.value_name(new).is_none()) {
                self.new.set_value_name(new, Some(name));
            }
        }
    }

    #[inline]
    pub(super) fn translated(&mut self, old: Value) -> Value {
        *self.tables.values[old].get_or_insert_with(|| {
            assert!(self.old.is_constant(old), "a value is used before its definition");
            self.new.intern(self.old.ty(old), self.old.def(old))
        })
    }

    /// What `old` has become, or the constant or the arm of a `select` that it is known to be here.
    #[inline]
    fn refined(&mut self, old: Value) -> Value {
        let mut value = self.translated(old);
        if self.has_selects
            && let Some([condition, then, otherwise]) = self.as_select(value)
            && self.ty(condition) == Type::I1
            && let Some(truth) = self.facts(condition).as_constant()
        {
            (value, self.changed) = (if truth != 0 { then } else { otherwise }, true);
        }
        match self.tables.info.get(value).and_then(|info| info.facts.as_constant()) {
            Some(constant) if constant == 0 || self.ty(value).is_int() => {
                self.changed = true;
                if constant == 0 { self.zero(self.ty(value)) } else { self.int(self.ty(value), constant) }
            }
            _ => value,
        }
    }
}
