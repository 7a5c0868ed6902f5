//! Phis. Those of a loop header get their last entries, and their chance to fold, when the walk is over.

use super::Simplifier;
use crate::facts::{Facts, Range, tracked_width};
use alloc::vec::Vec;
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// Phis searched for a cycle that only one value enters.
const MAX_CYCLE: usize = 12;
/// Entries of those phis.
const MAX_CYCLE_ENTRIES: usize = 64;
/// Rows between a phi of fields and the `insertvalue` that takes it.
const MAX_ROWS_TO_INSERTION: usize = 16;

#[derive(Default)]
pub struct Tables {
    /// The old phi's value for each of its predecessors.
    entries: Column<Block, Option<Value>>,
    values: Vec<Value>,
    sources: Vec<Block>,
    /// The old and the new row of each phi that awaits edges.
    open: Vec<(Inst, Inst)>,
    short: Vec<(Inst, usize)>,
    forwarding: Forwarding,
}

impl Simplifier<'_, '_> {
    /// `late` edges to the old `block` have not been seen yet.
    pub(super) fn translate_phis(&mut self, block: Block, late: usize, irreducible: bool) {
        let old = self.old;
        if old.phis(block).next().is_none() {
            return;
        }
        let mut own = core::mem::take(&mut self.tables.walk.phis);
        let mut fields = SmallVec::<[_; 2]>::new();
        for phi in old.phis(block) {
            self.gather_entries(phi, &mut own);
            self.location = old.location(phi);
            let operation = old.operation(phi);
            if late == 0
                && let Some((extraction, whole)) = self.join_aggregates(phi, &own)
            {
                fields.push((phi, extraction, whole));
                continue;
            }
            let value = if late == 0 {
                self.join(operation, &own.values, &own.sources)
            } else {
                let facts = (!irreducible).then(|| self.induction_facts(phi, &own)).flatten();
                own.values.resize(own.values.len() + late, self.poison(operation.ty));
                own.sources.resize(own.values.len(), self.block);
                let inst = self.append(operation, &own.values, &own.sources, Attachments::EMPTY);
                own.open.push((phi, inst));
                let value = self.new.dest(inst).expect("a phi has a result");
                facts.into_iter().for_each(|facts| self.describe(value, facts, false));
                value
            };
            self.bind(old.dest(phi).expect("a phi has a result"), value);
        }
        for (phi, extraction, whole) in fields {
            let field = self.compute(extraction, &[whole]);
            self.bind(old.dest(phi).expect("a phi has a result"), field);
        }
        self.tables.walk.phis = own;
    }

    /// phi(a.i, b.i)  ==>  phi(a, b).i, for a field that only goes back into an aggregate
    fn join_aggregates(&mut self, phi: Inst, own: &Tables) -> Option<(Operation, Value)> {
        let (old, first) = (self.old, self.row_of(*own.values.first()?, Opcode::ExtractValue)?);
        let (extraction, ty, field) = (self.new.operation(first), self.ty(self.new.operand(first, 0)), old.dest(phi)?);
        let whole = |&value: &Value| {
            let inst =
                self.row_of(value, Opcode::ExtractValue).filter(|&inst| self.new.operation(inst) == extraction)?;
            Some(self.new.operand(inst, 0)).filter(|&whole| self.ty(whole) == ty)
        };
        let wholes = own.values.iter().map(whole).collect::<Option<SmallVec<[Value; 8]>>>()?;
        let mut rows =
            Run::<Inst>::new(phi.index() + 1, old.rows(old.block_of(phi)).indices().end).take(MAX_ROWS_TO_INSERTION);
        let insertion = rows
            .find(|&inst| old.operands(inst).contains(&field) || old.opcode(inst).effects().contains(Effects::PAD))?;
        let is_put_back = old.operation(insertion) == Operation { opcode: Opcode::InsertValue, ty, ..extraction };
        (is_put_back && self.tables.old_uses[field] == 1).then(|| {
            self.changed = true;
            (extraction, self.join(Operation::new(Opcode::Phi, ty), &wholes, &own.sources))
        })
    }

    /// Finds the value for each edge that has been collected.
    fn gather_entries(&mut self, phi: Inst, own: &mut Tables) {
        own.entries.resize(own.entries.len().max(self.old.block_count()), None);
        for (&value, &source) in self.old.operands(phi).iter().zip(self.old.targets(phi)) {
            own.entries[source] = Some(value);
        }
        own.values.clear();
        own.sources.clear();
        for index in 0..self.tables.walk.incoming.len() {
            let edge = self.tables.walk.incoming[index];
            let value = self.translated(own.entries[edge.old_source].expect("a phi has an entry for each edge"));
            let arm = edge.condition.and_then(|(tested, truth)| self.chosen_arm(value, tested, truth));
            self.changed |= arm.is_some();
            own.values.push(arm.unwrap_or(value));
            own.sources.push(edge.source);
        }
    }

    /// What `value` is, if it is a `select` that is decided where `tested` is `truth`.
    #[inline]
    fn chosen_arm(&self, value: Value, tested: Value, truth: bool) -> Option<Value> {
        let [condition, then, otherwise] = self.as_select(value)?;
        if condition != tested {
            let (predicate, left, right) = self.as_comparison(condition)?;
            (self.as_comparison(tested)? == (predicate.inverse(), left, right)).then_some(())?;
        }
        Some(if truth == (condition == tested) { then } else { otherwise })
    }

    fn join(&mut self, operation: Operation, values: &[Value], sources: &[Block]) -> Value {
        let undef = values.iter().copied().find(|&value| self.new.def(value) == Def::Undef);
        let mut proper = values.iter().copied().filter(|&value| !self.is_undefined(value));
        let Some(first) = proper.next() else { return undef.unwrap_or(values[0]) };
        let may_fill_gaps = || self.is_ready(first) && (undef.is_none() || self.is_defined(first));
        if proper.all(|value| value == first) && (values.iter().all(|&value| value == first) || may_fill_gaps()) {
            self.changed = true;
            return first;
        }
        let (phi, is_new) =
            self.number_with_targets(operation, values, sources, Attachments::EMPTY, Some(self.block.number()));
        if is_new {
            let defined = operation.flags == Flags::NONE && values.iter().all(|&value| self.is_defined(value));
            self.describe(phi, self.facts_of_any(values), defined);
        }
        phi
    }

    fn facts_of_any(&self, values: &[Value]) -> Facts {
        let mut facts = self.facts(values[0]);
        for &value in &values[1..] {
            if facts.is_unknown() {
                break;
            }
            facts = facts.or(self.facts(value));
        }
        facts
    }

    /// Whether `value` has been computed on every path to the current block.
    fn is_ready(&self, value: Value) -> bool {
        self.new.defining_inst(value).is_none_or(|inst| {
            !self.new.opcode(inst).is_terminator() && self.tables.scope.reaches(self.new.block_of(inst))
        })
    }

    /// The bounds of a phi that each trip of its loop only moves one way, without wrapping.
    fn induction_facts(&self, phi: Inst, own: &Tables) -> Option<Facts> {
        let (old, dest) = (self.old, self.old.dest(phi)?);
        let bits = tracked_width(old.ty(dest))?;
        let (mut flags, mut rises, mut falls) = (Flags::WRAP, false, false);
        let entries = old.operands(phi).iter().zip(old.targets(phi));
        for (&value, _) in entries.filter(|&(&value, &source)| value != dest && !self.tables.walk.is_visited(source)) {
            let step = old.defining_inst(value).filter(|&step| old.operands(step).first() == Some(&dest))?;
            let amount = match old.opcode(step) {
                Opcode::Add => old.as_int(old.operand(step, 1))?,
                Opcode::Gep if old.flags(step).intersects(Flags::INBOUNDS | Flags::NUW) => 0,
                _ => return None,
            };
            (flags, rises, falls) = (flags & old.flags(step), rises || amount > 0, falls || amount < 0);
        }
        let start = self.facts_of_any(&own.values);
        if old.ty(dest) == Type::PTR {
            return (!start.allows(0)).then(|| self.known_address(Type::PTR));
        }
        let (limits, mut facts) = (Facts::unknown(bits).signed(), Facts::unknown(bits));
        if flags.contains(Flags::NSW) {
            let (least, greatest) =
                (if falls { limits.0 } else { start.signed().0 }, if rises { limits.1 } else { start.signed().1 });
            facts = Facts::within(Range::between(bits, least as u64, greatest as u64));
        }
        if flags.contains(Flags::NUW) {
            facts = facts.and(Facts::within(Range::between(bits, start.unsigned().0, u64::MAX)));
        }
        Some(facts)
    }

    pub(super) fn complete_phis(&mut self) {
        let mut own = core::mem::take(&mut self.tables.walk.phis);
        let mut block = None;
        for index in 0..own.open.len() {
            let (phi, inst) = own.open[index];
            if block.replace(self.old.block_of(phi)) != block {
                self.tables.walk.collect_incoming(self.old.block_of(phi));
            }
            self.gather_entries(phi, &mut own);
            let len = own.values.len();
            self.new.operands_mut(inst)[..len].copy_from_slice(&own.values);
            self.new.targets_mut(inst)[..len].copy_from_slice(&own.sources);
            own.short.extend((len < self.new.operands(inst).len()).then_some((inst, len)));
        }
        self.new.truncate_phis(&own.short);
        own.short.clear();
        self.changed |= self.tables.numbering.merge_near_twins(self.new, &mut own.forwarding);
        for (_, inst) in own.open.drain(..).rev() {
            let phi = self.new.dest(inst).expect("a phi has a result");
            if let Some(value) = self.only_input(phi, &mut own.forwarding) {
                self.changed |= own.forwarding.forward(phi, value);
            }
        }
        own.forwarding.apply(self.new);
        self.tables.walk.phis = own;
    }

    /// The one value that reaches `phi`, however it goes round through other phis.
    fn only_input(&mut self, phi: Value, forwarding: &mut Forwarding) -> Option<Value> {
        let (mut cycle, mut next, mut input) = (SmallVec::<[Value; MAX_CYCLE]>::from_slice(&[phi]), 0, None);
        let header = self.new.defining_inst(phi)?;
        while let Some(inst) = cycle.get(next).and_then(|&member| self.new.defining_inst(member)) {
            next += 1;
            if self.new.operands(inst).len() > MAX_CYCLE_ENTRIES && inst != header {
                return None;
            }
            for &operand in self.new.operands(inst) {
                let operand = forwarding.resolve(operand);
                if cycle.contains(&operand) {
                    continue;
                } else if cycle.len() < MAX_CYCLE && self.row_of(operand, Opcode::Phi).is_some_and(|inst| inst > header)
                {
                    cycle.push(operand);
                } else if *input.get_or_insert(operand) != operand {
                    return None;
                }
            }
        }
        let is_above = |value| {
            self.new.defining_inst(value).is_none_or(|inst| self.new.block_of(inst) != self.new.block_of(header))
        };
        match input {
            Some(input) => is_above(input).then_some(input),
            None => Some(self.poison(self.ty(phi))),
        }
    }
}
