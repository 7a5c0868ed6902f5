//! Sorts debug records by variable. A variable that stays at one address is finished here; for the others, each record
//! becomes an [`Assignment`].

use super::Subject;
use super::dwarf::{self, Formula, FormulaData, Operand, Outline, Span, Variable};
use super::values::{Source, Values};
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::metadata::{Field, Kind, MAX_SCOPE_DEPTH, Metadata, Node};
use pilaster_ir::{
    Column, DebugRecord, DebugRecordKind, Def, HashMap, Inst, Module, Run, SmallVec, Type, Value, entity,
};

entity! {
    /// One operand of a formula.
    pub Input
}

#[derive(Clone)]
pub struct InputData {
    pub variable: Variable,
    /// The part of the variable that its formula is for.
    pub part: Range<u64>,
    pub formula: Formula,
    pub index: u8,
    pub bits: u32,
    pub addend: i64,
    /// The last row of the IR in which the variable is in scope.
    pub last: Inst,
}

/// From `before` on, a part of a variable follows from `inputs`. It is unknown if there are none.
pub struct Assignment {
    pub before: Inst,
    pub variable: Variable,
    pub part: Range<u64>,
    pub inputs: Run<Input>,
    pub sources: SmallVec<[Source; 2]>,
}

#[derive(Default)]
pub struct Variables {
    /// In the order of the IR.
    pub assignments: Vec<Assignment>,
    pub inputs: Column<Input, InputData>,
    by_node: HashMap<(Metadata, Option<Metadata>), Variable>,
    /// The variable of each record that is not a label, with the record's index.
    of_record: Vec<(Variable, u32)>,
    /// Each variable's first record, unless the variable moves.
    homes: Column<Variable, Option<u32>>,
    /// The inputs of formulas with one operand, by its width and addend. Paths that agree on one can merge.
    shared: HashMap<(FormulaData, u32, i64), Input>,
    /// The last row of each inlined call.
    ends: HashMap<Metadata, Inst>,
}

fn part_of(module: &Module, record: &DebugRecord) -> Range<u64> {
    record.expression.and_then(|expression| module.metadata.node(expression).fragment()).unwrap_or(0..u64::MAX)
}

pub fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

fn formula_of(variable: Variable, record: &DebugRecord) -> Option<FormulaData> {
    let (operand_count, is_address) = (record.values.len().try_into().ok()?, record.kind == DebugRecordKind::Declare);
    Some(FormulaData { variable, expression: record.expression?, operand_count, is_address })
}

/// The bits of a register that a value fills.
fn width(module: &Module, ty: Type) -> u32 {
    ty.int_bits()
        .unwrap_or_else(|| if module.types.is_sized(ty) { module.types.size(ty).saturating_mul(8) as u32 } else { 0 })
}

impl Variables {
    /// Returns whether there is anything to track.
    pub(super) fn gather(
        &mut self,
        module: &Module,
        subject: Subject<'_>,
        values: &mut Values<'_>,
        outline: &mut Outline,
    ) -> bool {
        let records = subject.function.debug_records();
        self.assignments.clear();
        self.inputs.clear();
        self.number(module, subject, values, outline);
        if self.homes.contains(&None) {
            dwarf::reset(&mut self.shared);
            self.find_ends(module, subject);
        }
        for position in 0..self.of_record.len() {
            let (variable, index) = self.of_record[position];
            let (before, record) = &records[index as usize];
            if self.homes[variable].is_none() {
                self.assign(module, subject, (*before, variable, record), values, outline);
            } else if let Some((formula, operand)) =
                formula_of(variable, record).zip(fixed_address(record, values, outline))
            {
                let formula = outline.formulas.push(formula);
                outline.spans.push(Span { code: 0..outline.size, formula, index: 0, operand });
            }
        }
        // Those that hold throughout have been moved to the start.
        self.assignments.sort_by_key(|assignment| assignment.before);
        !self.inputs.is_empty() && !subject.selected.rows.is_empty()
    }

    /// Adds the function's variables that no record is left of. They still hide those of the same name around them.
    pub fn add_lost(&self, subprogram: Node<'_>, outline: &mut Outline) {
        let retained = subprogram.list(Field::RetainedNodes).filter(|node| node.kind == Kind::LocalVariable);
        outline
            .variables
            .extend(retained.map(|node| (node.handle, None)).filter(|key| !self.by_node.contains_key(key)));
    }

    fn number(&mut self, module: &Module, subject: Subject<'_>, values: &mut Values<'_>, outline: &mut Outline) {
        let records = subject.function.debug_records();
        dwarf::reset(&mut self.by_node);
        self.of_record.clear();
        self.homes.clear();
        for (index, (_, record)) in (0..).zip(records).filter(|(_, (_, record))| record.kind != DebugRecordKind::Label)
        {
            let key = (record.subject, record.location.inlined_at);
            let variable = *self.by_node.entry(key).or_insert_with(|| {
                self.homes.push(Some(index));
                outline.variables.push(key)
            });
            self.of_record.push((variable, index));
            let agrees = |&first: &u32| {
                let first = &records[first as usize].1;
                first.values == record.values || !overlap(&part_of(module, first), &part_of(module, record))
            };
            let is_fixed = subject.selected.rows.is_empty() || fixed_address(record, values, outline).is_some();
            self.homes[variable] = self.homes[variable].filter(agrees).filter(|_| is_fixed);
        }
    }

    fn find_ends(&mut self, module: &Module, Subject { function, .. }: Subject<'_>) {
        dwarf::reset(&mut self.ends);
        let mut latest = None;
        for inst in function.insts().rev() {
            let Some(innermost) = function.location(inst).and_then(|location| location.inlined_at) else { continue };
            if latest.replace(innermost) != Some(innermost) {
                let outer = |&call: &Metadata| module.metadata.node(call).location()?.inlined_at;
                let mut calls = core::iter::successors(Some(innermost), outer).take(MAX_SCOPE_DEPTH);
                calls.any(|call| self.ends.try_insert(call, inst).is_err());
            }
        }
    }

    fn assign(
        &mut self,
        module: &Module,
        Subject { function, .. }: Subject<'_>,
        (mut before, variable, record): (Inst, Variable, &DebugRecord),
        values: &mut Values<'_>,
        outline: &mut Outline,
    ) {
        let last = match record.location.inlined_at {
            None => Inst::at(function.inst_count() as u32),
            Some(call) if let Some(&last) = self.ends.get(&call) => last,
            // Nothing is left of the call.
            Some(_) => return,
        };
        let is_argument = |&value: &Value| matches!(function.def(value), Def::Argument(_));
        let is_parameter = record.location.inlined_at.is_none() && record.values.iter().all(is_argument);
        if record.kind != DebugRecordKind::Value && is_parameter {
            before = Inst::at(0);
        }
        let found: Option<SmallVec<[_; 2]>> =
            record.values.iter().map(|&value| values.source(value, outline)).collect();
        let part = part_of(module, record);
        let mut assignment =
            Assignment { before, variable, part: part.clone(), inputs: Run::EMPTY, sources: SmallVec::new() };
        if let Some((found, formula)) = found.filter(|found| !found.is_empty()).zip(formula_of(variable, record)) {
            let widths = record.values.iter().map(|&value| width(module, function.ty(value)));
            let operands = SmallVec::<[(u32, i64); 2]>::from_iter(widths.zip(found.iter().map(|source| source.1)));
            let mut add = || {
                let (first, formula) = (self.inputs.next_key(), outline.formulas.push(formula));
                let input = |(index, &(bits, addend))| InputData {
                    variable,
                    part: part.clone(),
                    formula,
                    index,
                    bits,
                    addend,
                    last,
                };
                self.inputs.extend((0..=u8::MAX).zip(&operands).map(input));
                first
            };
            let first = match operands[..] {
                [(bits, addend)] => *self.shared.entry((formula, bits, addend)).or_insert_with(add),
                _ => add(),
            };
            assignment.inputs = Run::new(first.number() as usize, first.number() as usize + found.len());
            assignment.sources.extend(found.iter().map(|source| source.0));
        }
        self.assignments.push(assignment);
    }
}

/// The address that a record declares, if that is the same throughout the function.
fn fixed_address(record: &DebugRecord, values: &mut Values<'_>, outline: &mut Outline) -> Option<Operand> {
    let (DebugRecordKind::Declare, &[address]) = (record.kind, &*record.values) else { return None };
    let (Source::Fixed(base), offset) = values.source(address, outline)? else { return None };
    let (place, addend) = values.fixed(base, outline)?;
    Some(Operand { place, bits: 64, addend: addend.wrapping_add(offset) })
}
