//! Copies a function and lowers its illegal rows on the way.
//!
//! Old values and blocks keep their handles. A value of an illegal type has no row, only a list of parts; one that is
//! used ahead of its definition gets placeholders for parts, which are forwarded when the definition comes.

use super::form::Form;
use super::machine::Machine;
use super::survey::Survey;
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::*;

pub type Values = SmallVec<[Value; 4]>;

/// The alignment of the scratch slot, which needs no realigned frame.
pub const SCRATCH_ALIGN: Align = Align::at_least(16);

/// The most parts that all values of one function may have together. It bounds the memory for chains of insertions into
/// long lists that are nested or used again, where each insertion copies the list.
const MAX_TOTAL_PARTS: usize = 1 << 26;
/// Lists up to this long are copied without asking whether they are still needed.
const SHORT_LIST: usize = 16;

entity!(PartList);

/// What outlives one rebuild only to keep its allocations.
#[derive(Default)]
pub struct Tables {
    list_of: Column<Value, Option<PartList>>,
    lists: Column<PartList, Range<usize>>,
    parts: Vec<Value>,
    forwarding: Forwarding,
    /// How often each old value is used. Empty until that is asked.
    uses: Column<Value, u32>,
}

pub struct Rebuild<'m, 'w> {
    pub machine: Machine<'m>,
    pub types: &'m Types,
    pub global: Global,
    pub out: Builder<'m, 'w>,
    /// Where the result goes, if it does not fit the registers.
    pub result_address: Option<Value>,
    old: &'w Function,
    tables: &'w mut Tables,
    /// The scratch slot, and the most bytes of it that have been asked for.
    scratch: Option<(Value, u64)>,
    /// The old row that is being lowered.
    row: Inst,
    /// The first refusal. Lowerings go on with poison, so that none of them has to pass errors up.
    failure: Option<Error>,
}

impl<'m, 'w> Rebuild<'m, 'w> {
    pub fn new(
        machine: Machine<'m>,
        global: Global,
        old: &'w Function,
        new: &'w mut Function,
        tables: &'w mut Tables,
    ) -> Self {
        new.start_rebuild(old);
        tables.list_of.clear();
        tables.lists.clear();
        tables.parts.clear();
        tables.forwarding.clear();
        tables.uses.clear();
        let (types, out) = (&machine.module.types, Builder::new(machine.module, new, old.entry()));
        Self {
            machine,
            types,
            global,
            out,
            result_address: None,
            old,
            tables,
            scratch: None,
            row: Inst::at(0),
            failure: None,
        }
    }

    /// Returns the attributes that go with the new parameters.
    pub fn run(mut self, survey: &Survey) -> Result<AttributeList> {
        let old = self.old;
        for &inst in &survey.rows {
            self.prepare_row(inst).map_err(|error| error.at_inst(inst))?;
        }
        if survey.needs_scratch {
            self.scratch = Some((self.frame_slot(0, SCRATCH_ALIGN), 0));
        }
        let attributes = self.receive_arguments()?;
        survey.constants.iter().for_each(|&constant| self.compute_constant(constant));
        let mut next = 0;
        for &inst in &survey.rows {
            self.copy_rows(Run::new(next, inst.index()));
            self.lower_row(inst);
            if self.tables.parts.len() > MAX_TOTAL_PARTS {
                self.refuse(Type::I1, error!("the function's values have more than {MAX_TOTAL_PARTS} parts in all"));
            }
            self.failure.take().map_or(Ok(()), |error| Err(error.at_inst(inst)))?;
            next = inst.index() + 1;
        }
        self.copy_rows(Run::new(next, old.inst_count()));
        self.finish();
        self.failure.map_or(Ok(attributes), Err)
    }

    fn prepare_row(&mut self, inst: Inst) -> Result<()> {
        let old = self.old;
        self.machine.check(old.result_type(inst))?;
        if old.opcode(inst) != Opcode::Phi {
            return old.operands(inst).iter().try_for_each(|&operand| self.machine.check(old.ty(operand)));
        }
        // A phi cannot convert a mask, so placeholders make the producers do it.
        if let Form::Mask(_) = self.machine.form(old.result_type(inst)) {
            for &operand in old.operands(inst).iter().filter(|&&operand| !old.is_constant(operand)) {
                self.part_range(operand);
            }
        }
        Ok(())
    }

    /// Goes to where the old row `inst` belongs, and takes its location and debug records.
    #[inline]
    fn follow(&mut self, inst: Inst) {
        let block = self.old.block_of(inst);
        if inst.index() > 0 && self.old.block_of(Inst::new(inst.index() - 1)) != block {
            self.out.switch_to(block);
        }
        self.out.follow(self.old, inst);
    }

    fn copy_rows(&mut self, mut rows: Run<Inst>) {
        let (old, entry) = (self.old, self.old.entry());
        // Once the entry block has been split, its fixed objects would pass for dynamic ones.
        while self.out.block() != entry
            && let Some(inst) = rows.clone().next().filter(|&inst| old.block_of(inst) == entry)
        {
            match old.opcode(inst) {
                Opcode::Alloca => self.lower_row(inst),
                _ => self.out.copy_rows(old, Run::new(inst.index(), inst.index() + 1)),
            }
            rows.next();
        }
        self.out.copy_rows(old, rows);
    }

    fn lower_row(&mut self, inst: Inst) {
        let old = self.old;
        self.follow(inst);
        self.row = inst;
        let operands: Values = old.operands(inst).iter().map(|&operand| self.resolve(operand)).collect();
        let result = match old.view(inst) {
            View::Alloca { allocation, count } if old.block_of(inst) == old.entry() && old.as_int(count).is_some() => {
                let count = zero_extend(old.as_int(count).unwrap_or(0), self.width(old.ty(count)));
                Some(self.frame_slot(self.types.size(allocation.ty).saturating_mul(count), allocation.align))
            }
            _ => self.emit(old.operation(inst), &operands, old.targets(inst)),
        };
        if let (Some(dest), Some(result)) = (old.dest(inst), result) {
            self.define(dest, result);
            if old.opcode(inst) == Opcode::Invoke && !self.machine.is_legal(old.ty(dest)) {
                self.br(old.targets(inst)[0]);
            }
        }
    }

    fn finish(&mut self) {
        if let Some((slot, size @ 1..)) = self.scratch {
            let size = self.int(Type::I64, size as i64);
            let inst = self.function().defining_inst(slot).expect("the slot has a row");
            self.function_mut().operands_mut(inst)[0] = size;
        }
        if self.function().block_count() > self.old.block_count() {
            self.rename_predecessors();
        }
        self.split_debug_records();
        self.tables.forwarding.apply(self.out.function_mut());
    }

    /// Makes the old phis name the pieces of split blocks that their edges now come from.
    fn rename_predecessors(&mut self) {
        let (function, old_count) = (self.out.function_mut(), self.old.block_count());
        // For each old block, its last piece and the piece that has its invoke.
        let mut pieces: Column<Block, [Block; 2]> = Run::new(0, old_count).map(|block| [block; 2]).collect();
        let mut whole = function.entry();
        for block in function.blocks() {
            whole = if block.index() < old_count { block } else { whole };
            pieces[whole][0] = block;
            if function.opcode(function.terminator(block)) == Opcode::Invoke {
                pieces[whole][1] = block;
            }
        }
        for block in self.old.blocks() {
            let mut rows = function.rows(block);
            let first = rows.clone().find(|&inst| function.opcode(inst) != Opcode::Phi);
            let is_pad = first.is_some_and(|inst| function.opcode(inst) == Opcode::LandingPad);
            while let Some(phi) = rows.next().filter(|&inst| Some(inst) != first) {
                for predecessor in function.targets_mut(phi) {
                    *predecessor = pieces[*predecessor][usize::from(is_pad)];
                }
            }
        }
    }

    /// Records why the function cannot be compiled, and returns a stand-in.
    pub fn refuse(&mut self, ty: Type, error: Error) -> Value {
        self.failure.get_or_insert(error);
        self.poison(ty)
    }

    pub fn frame_slot(&mut self, size: u64, align: Align) -> Value {
        let arguments = [size, align.bytes()].map(|number| self.int(Type::I64, number as i64));
        self.intrinsic(Type::PTR, Intrinsic::FrameSlot, &arguments)
    }

    /// The one slot that all lowerings share. Between the first store and the last load, emit only legal rows.
    pub fn scratch(&mut self, size: u64) -> Value {
        match &mut self.scratch {
            Some((slot, reserved)) => {
                *reserved = size.max(*reserved);
                *slot
            }
            None => self.frame_slot(size, SCRATCH_ALIGN),
        }
    }

    /// Appends a legal row. A tuple that it yields is taken apart at once.
    pub fn place(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Option<Value> {
        if !self.types.is_aggregate(operation.ty) {
            return self.out.emit(operation, operands, targets);
        }
        let tuple = self.place_ahead_of_rows(operation, operands, targets)?;
        let count = self.machine.form(operation.ty).part_count();
        let fields: Values = (0..count).map(|index| self.out.extract_value(tuple, &[index])).collect();
        Some(self.join(operation.ty, &fields))
    }

    /// Appends a row that others will follow. After an invoke they go on its normal edge, which
    /// [`Rebuild::lower_row`] closes.
    pub fn place_ahead_of_rows(
        &mut self,
        operation: Operation,
        operands: &[Value],
        targets: &[Block],
    ) -> Option<Value> {
        match (operation.opcode, targets) {
            (Opcode::Invoke, &[_, unwind]) => {
                let edge = self.out.add_block();
                let result = self.out.emit(operation, operands, &[edge, unwind]);
                self.out.switch_to(edge);
                result
            }
            (Opcode::CallBr, _) => {
                Some(self.refuse(operation.ty, error!("the outputs of this asm goto are not supported")))
            }
            _ => self.out.emit(operation, operands, targets),
        }
    }
}

/// Values and their parts.
impl Rebuild<'_, '_> {
    #[inline]
    pub fn resolve(&mut self, value: Value) -> Value {
        self.tables.forwarding.resolve(value)
    }

    fn list_of(&self, value: Value) -> Option<PartList> {
        self.tables.list_of.get(value).copied().flatten()
    }

    fn set_parts(&mut self, value: Value, parts: &[Value]) -> Range<usize> {
        let tables = &mut *self.tables;
        let range = tables.parts.len()..tables.parts.len() + parts.len();
        tables.parts.extend_from_slice(parts);
        *tables.list_of.grown_to(value, None) = Some(tables.lists.push(range.clone()));
        range
    }

    fn part_range(&mut self, value: Value) -> Range<usize> {
        let (value, ty) = (self.resolve(value), self.ty(value));
        if let Some(list) = self.list_of(value) {
            return self.tables.lists[list].clone();
        }
        let (form, types) = (self.machine.form(ty), self.types);
        let parts = match self.function().is_constant(value) {
            true => self.split_constant(value, form),
            false => {
                let function = self.function_mut();
                (0..form.part_count()).map(|index| function.add_value(form.part_type(types, ty, index))).collect()
            }
        };
        self.set_parts(value, &parts)
    }

    /// The parts of `value`, or `value` alone if it is legal. This emits no row.
    pub fn parts(&mut self, value: Value) -> Values {
        if self.machine.is_legal(self.ty(value)) {
            return SmallVec::from_elem(self.resolve(value), 1);
        }
        self.part_range(value).map(|index| self.resolve(self.tables.parts[index])).collect()
    }

    /// The parts of an illegal `value`, if it has been given any.
    pub fn existing_parts(&mut self, value: Value) -> Values {
        let value = self.resolve(value);
        self.list_of(value).map(|_| self.parts(value)).unwrap_or_default()
    }

    pub fn part(&mut self, value: Value, index: u32) -> Value {
        if self.machine.is_legal(self.ty(value)) {
            return self.resolve(value);
        }
        let start = self.part_range(value).start;
        self.resolve(self.tables.parts[start + index as usize])
    }

    /// The value of type `ty` that has these parts. This emits no row.
    pub fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        if self.machine.is_legal(ty) {
            return parts[0];
        }
        let value = self.function_mut().add_value(ty);
        self.set_parts(value, parts);
        value
    }

    /// `whole` with part `index` replaced.
    pub fn with_part(&mut self, whole: Value, index: u32, part: Value) -> Value {
        let range = self.part_range(whole);
        if range.len() > SHORT_LIST && self.is_consumed(whole) {
            self.tables.parts[range.start + index as usize] = part;
            return whole;
        }
        let mut parts = self.parts(whole);
        parts[index as usize] = part;
        self.join(self.ty(whole), &parts)
    }

    /// Whether `whole` came from the insertion before this one, which is its only use. Reusing such a list keeps a
    /// chain of insertions linear.
    fn is_consumed(&mut self, whole: Value) -> bool {
        let (old, uses) = (self.old, &mut self.tables.uses);
        let is_insertion = |inst| matches!(old.opcode(inst), Opcode::InsertValue | Opcode::InsertElement);
        let Some(&operand) = old.operands(self.row).first().filter(|_| is_insertion(self.row)) else { return false };
        if uses.is_empty() {
            uses.reset(old.value_count(), 0);
            old.operand_pool().iter().for_each(|&value| uses[value] += 1);
        }
        uses[operand] == 1
            && old.defining_inst(operand).is_some_and(is_insertion)
            && operand != whole
            && self.resolve(operand) == whole
    }

    /// Like [`Rebuild::join`] for an aggregate, whose masks must not depend on their producers.
    pub fn join_fields(&mut self, ty: Type, fields: &[Value]) -> Value {
        let fields: Values = fields.iter().map(|&field| self.canonical(field)).collect();
        self.join(ty, &fields)
    }

    /// `value`, with exactly the part types that its form names.
    pub fn canonical(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if !self.is_mask(ty) {
            return value;
        }
        let lanes = self.machine.form(ty).part_type(self.types, ty, 0);
        let lanes = self.mask_as(value, lanes);
        self.join(ty, &[lanes])
    }

    /// Makes `actual` the definition of `value`, which may have been used already.
    pub fn define(&mut self, value: Value, actual: Value) {
        if self.list_of(value).is_some() {
            let actual = self.canonical(actual);
            for (placeholder, part) in self.parts(value).into_iter().zip(self.parts(actual)) {
                self.define(placeholder, part);
            }
        } else if !self.tables.forwarding.forward(value, actual) {
            // Only unreachable code can define a value as itself.
            let poison = self.poison(self.ty(value));
            self.tables.forwarding.forward(value, poison);
        }
    }
}

impl<'m> Build<'m> for Rebuild<'m, '_> {
    fn module(&self) -> &'m Module {
        self.machine.module
    }

    fn function(&self) -> &Function {
        self.out.function()
    }

    fn function_mut(&mut self) -> &mut Function {
        self.out.function_mut()
    }

    fn emit(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Option<Value> {
        if let Some(folded) = self.fold(operation, operands) {
            return Some(folded);
        }
        match self.machine.takes(self.function(), operation, operands) {
            true => self.place(operation, operands, targets),
            false => self.lower(operation, operands, targets),
        }
    }
}
