//! Values as operands: registers, folded loads and immediates.

use super::survey::class_of;
use super::{Select, own_register};
use crate::Features;
use crate::machine::*;
use pilaster_ir::{Access, Inst, Opcode, Type, Value};

impl Select<'_> {
    /// The register that holds `value`. Nothing may write it.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn reg(&mut self, value: Value) -> Reg {
        let reg = self.tables.survey.homes[value].reg;
        let Some(number) = reg.as_virtual() else { return self.constant_register(value) };
        if self.optimizing() && !self.tables.survey.needed[number] && self.is_better_recomputed(value) {
            let address = self.address(value);
            return self.lea(address);
        }
        self.tables.survey.needed[number] = true;
        reg
    }

    /// Sets `dst`, which may be a physical register, to `value`. Flags stay as they are if they are live.
    #[inline]
    pub(super) fn move_into(&mut self, dst: Reg, value: Value) {
        let reg = self.tables.survey.homes[value].reg;
        let Some(number) = reg.as_virtual() else { return self.materialize(dst, value) };
        self.tables.survey.needed[number] = true;
        self.emit(Row::copy(self.copy_size(self.function.ty(value)), dst, reg));
    }

    /// Whether any row asked for this home register.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn is_needed(&self, reg: Reg) -> bool {
        reg.as_virtual().is_some_and(|number| self.tables.survey.needed[number])
    }

    /// The register of part `index` of the row's result, whether or not that is a tuple.
    #[inline]
    pub(super) fn result_part(&self, inst: Inst, index: u32) -> Reg {
        let dest = self.function.dest(inst).expect("the row has a result");
        self.tables.survey.homes[dest].reg.after(index)
    }

    /// `value` as the r/m operand of an instruction that reads exactly its bytes.
    #[inline]
    pub(super) fn rm(&mut self, value: Value) -> Rm {
        if let Some(load) = self.foldable_load(value) {
            return self.memory(self.function.operand(load, 0));
        }
        let is_pooled = self.function.is_constant(value) && self.class(value) != Class::Int;
        if is_pooled { self.pooled(value) } else { self.reg(value).into() }
    }

    /// An integer as the r/m operand of an instruction that reads at least four bytes.
    #[inline]
    pub(super) fn widened_rm(&mut self, value: Value) -> Rm {
        if self.size(value) >= Size::B4 { self.rm(value) } else { self.reg(value).into() }
    }

    /// The load that defines `value`, if the current row is its only user and may do the load itself.
    #[inline]
    pub(super) fn foldable_load(&self, value: Value) -> Option<Inst> {
        let (survey, load) = (&self.tables.survey, self.defined_by(value, Opcode::Load)?);
        let is_aligned = || {
            self.class(value) != Class::Vector128
                || self.has(Features::AVX)
                || self.function.detail::<Access>(load).align().bytes() >= 16
        };
        (survey.homes[value].uses == 1 && survey.epochs[load] == survey.epochs[self.inst] && is_aligned())
            .then_some(load)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn defined_by(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        self.function.defining_inst(value).filter(|&inst| self.function.opcode(inst) == opcode)
    }

    /// The row of this block that defines `value`, if `value` has no other use.
    #[inline]
    pub(super) fn absorbable(&self, value: Value) -> Option<Inst> {
        let inst = self.function.defining_inst(value)?;
        (self.uses(value) == 1 && self.function.block_of(inst) == self.block).then_some(inst)
    }

    /// The operands of `value`'s row, if that is [`Self::absorbable`] and has `opcode`.
    #[inline]
    pub(super) fn absorb<const N: usize>(&self, value: Value, opcode: Opcode) -> Option<[Value; N]> {
        self.defined_by(value, opcode)?;
        Some(self.operands(self.absorbable(value)?))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn operands<const N: usize>(&self, inst: Inst) -> [Value; N] {
        core::array::from_fn(|index| self.function.operand(inst, index))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn uses(&self, value: Value) -> u32 {
        self.tables.survey.homes[value].uses
    }

    /// An integer or pointer constant, sign-extended, if it fits an instruction.
    #[inline]
    pub(super) fn imm(&self, value: Value) -> Option<i32> {
        self.number(value)?.try_into().ok()
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn class(&self, value: Value) -> Class {
        self.out.classes[own_register(value).as_virtual().expect("it is virtual")]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn size(&self, value: Value) -> Size {
        self.size_of(self.function.ty(value))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn size_of(&self, ty: Type) -> Size {
        match ty {
            Type::PTR | Type::I64 => Size::B8,
            Type::I32 => Size::B4,
            _ => Size::within(self.module.types.size(ty)),
        }
    }

    /// How much of a register must be copied to copy a value.
    #[inline]
    pub(super) fn copy_size(&self, ty: Type) -> Size {
        match class_of(self.module, ty) {
            Class::Int => self.size_of(ty).widened(),
            class => class.size(),
        }
    }

    #[inline]
    pub(super) fn temporary(&mut self, class: Class) -> Reg {
        self.out.add_register(class)
    }

    /// Emits `row` with a new register of `class` as its destination.
    #[inline]
    pub(super) fn define(&mut self, class: Class, row: Row) -> Reg {
        let dst = self.temporary(class);
        self.emit(row.dst(dst));
        dst
    }

    /// A new general register that holds `a op rm`.
    #[inline]
    pub(super) fn apply(&mut self, op: Op, size: Size, a: Reg, rm: impl Into<Rm>) -> Reg {
        self.define(Class::Int, Row::new(op, size).a(a).rm(rm))
    }

    /// A new general register that holds `a op imm`.
    #[inline]
    pub(super) fn apply_imm(&mut self, op: Op, size: Size, a: Reg, imm: i32) -> Reg {
        self.define(Class::Int, Row::new(op, size).a(a).imm(imm))
    }

    /// A new register that takes over what the last row left in `physical`.
    #[inline]
    pub(super) fn take(&mut self, class: Class, physical: Reg) -> Reg {
        self.define(class, Row::new(Op::Copy, class.size()).a(physical))
    }

    #[inline]
    pub(super) fn copy_word(&mut self, dst: Reg, source: Reg) {
        self.emit(Row::copy(Size::B8, dst, source));
    }
}
