//! Arithmetic, comparisons and casts.

use super::Direct;
use super::place::{Kind, Place, Sort, small_sum};
use super::registers::GENERAL;
use crate::machine::*;
use crate::select::condition::integer_condition;
use crate::select::float;
use crate::select::integer::forms_of;
use pilaster_ir::{Entity, Inst, IntPredicate, Opcode, Value};

impl Place {
    /// The row that extends this value to `size` bytes, without its operands.
    #[inline]
    pub fn extension(self, size: Size, signed: bool) -> Row {
        crate::select::cast::extension(self.size, size.widened(), signed)
    }
}

impl Direct<'_, '_> {
    #[inline]
    pub(super) fn arithmetic(&mut self, inst: Inst, opcode: Opcode, left: Value, right: Value) -> Option<()> {
        let ((dest, to), first, second) = (self.usual_dest(inst)?, self.place(left), self.place(right));
        let is_better_first =
            first.kind == Kind::Immediate || (second.kind == Kind::Register && first.kind != second.kind);
        let (left, right, second) =
            if is_better_first && opcode != Opcode::Sub { (right, left, first) } else { (left, right, second) };
        let (size, imm) = (to.size.widened(), (second.kind == Kind::Immediate).then_some(second.offset));
        let row = match (opcode, imm) {
            (Opcode::Add, Some(imm)) if let Some(offset) = small_sum(0, imm.into()) => {
                self.derive(dest, left, offset);
                return Some(());
            }
            (Opcode::Sub, Some(imm)) if let Some(offset) = small_sum(0, -i64::from(imm)) => {
                self.derive(dest, left, offset);
                return Some(());
            }
            (Opcode::Mul, Some(imm)) => {
                Row::new(Op::ImulImm, size).rm(self.widened_rm(left)).imm(imm).dst(self.for_result(GENERAL))
            }
            (_, Some(imm)) => tied(Row::new(forms_of(opcode)?.imm, size).imm(imm), self.owned(left)),
            (_, None) => {
                let row = Row::new(forms_of(opcode).map_or(Op::Imul, |forms| forms.from), size);
                tied(row.rm(self.widened_rm(right)), self.owned(left))
            }
        };
        self.finish(dest, row);
        Some(())
    }

    /// An integer as the r/m operand of an instruction that reads at least four bytes.
    fn widened_rm(&mut self, value: Value) -> Rm {
        if self.tables.places[value].size >= Size::B4 { self.rm(value) } else { self.reg(value).into() }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn finish(&mut self, dest: Value, row: Row) {
        self.emit(row);
        self.define(dest, row.dst);
    }

    pub(super) fn shift(&mut self, inst: Inst, opcode: Opcode, value: Value, count: Value) -> Option<()> {
        let ((dest, to), count) = (self.usual_dest(inst)?, self.function.as_int(count)?);
        let row = match opcode {
            Opcode::Shl => Row::new(Op::ShlImm, to.size.widened()),
            Opcode::LShr => Row::new(Op::ShrImm, to.size),
            _ => Row::new(Op::SarImm, to.size),
        };
        let row = tied(row.imm(count as i32 & (to.size.bits() as i32 - 1)), self.owned(value));
        self.finish(dest, row);
        Some(())
    }

    pub(super) fn floating(&mut self, inst: Inst, opcode: Opcode, left: Value, right: Value) -> Option<()> {
        let (dest, _) = self.usual_dest(inst)?;
        let row = tied(float::arithmetic(opcode, self.function.ty(dest)).rm(self.rm(right)), self.owned(left));
        self.finish(dest, row);
        Some(())
    }

    /// `llvm.fmuladd`, where the machine cannot fuse it.
    pub(super) fn multiply_add(&mut self, inst: Inst, [left, right, addend]: [Value; 3]) -> Option<()> {
        let (dest, _) = self.usual_dest(inst)?;
        let (ty, addend, right, result) = (self.function.ty(dest), self.rm(addend), self.rm(right), self.owned(left));
        self.emit(tied(float::arithmetic(Opcode::FMul, ty).rm(right), result));
        self.finish(dest, tied(float::arithmetic(Opcode::FAdd, ty).rm(addend), result));
        Some(())
    }

    #[inline]
    pub(super) fn compare(&mut self, inst: Inst, left: Value, right: Value) -> Option<()> {
        let (first, second) = (self.place(left), self.place(right));
        (first.sort != Sort::Other).then_some(())?;
        let (predicate, size) = (self.function.detail::<IntPredicate>(inst), first.size);
        let row = if second.kind == Kind::Immediate {
            let operand = self.rm(left);
            match operand.as_register() {
                Some(register) if second.offset == 0 => Row::new(Op::Test, size).a(register).rm(register),
                _ => Row::new(Op::CmpImm, size).rm(operand).imm(second.offset),
            }
        } else if second.is_in_register() {
            Row::new(Op::CmpTo, size).a(self.reg(right)).rm(self.rm(left))
        } else {
            Row::new(Op::Cmp, size).rm(self.rm(right)).a(self.reg(left))
        };
        self.emit(row);
        self.conclude(inst, integer_condition(predicate));
        Some(())
    }

    /// The row's result is whether `condition` holds.
    #[cfg_attr(feature = "speed", inline(always))]
    fn conclude(&mut self, inst: Inst, condition: Condition) {
        let dest = self.dest(inst);
        let is_branch = self.function.opcode(Inst::new(inst.index() + 1)) == Opcode::CondBr;
        if is_branch && self.is_for_next_row(self.tables.places[dest]) {
            return self.set(dest, Kind::Flags, condition as u32, 0);
        }
        let row = Row::new(Op::Set, Size::B1).condition(condition).dst(self.for_result(GENERAL));
        self.finish(dest, row);
    }

    #[inline]
    pub(super) fn extension(&mut self, inst: Inst, source: Value, signed: bool) -> Option<()> {
        let ((dest, to), from) = (self.usual_dest(inst)?, self.place(source));
        (from.sort == Sort::Integer || (from.sort == Sort::Bit && !signed)).then_some(())?;
        let row = from.extension(to.size, signed).rm(self.rm(source)).dst(self.for_result(GENERAL));
        self.finish(dest, row);
        Some(())
    }

    /// A cast that keeps some or all of an integer's bits.
    pub(super) fn truncation(&mut self, inst: Inst, source: Value) -> Option<()> {
        let ((dest, to), from) = (self.usual_dest(inst)?, self.place(source));
        (from.sort == Sort::Integer && to.sort != Sort::Float && to.size <= from.size).then_some(())?;
        if to.sort == Sort::Integer {
            self.derive(dest, source, 0);
            return Some(());
        }
        let row = Row::new(Op::TestImm, Size::B1).rm(self.rm(source)).imm(1);
        self.emit(row);
        self.conclude(inst, Condition::NotEqual);
        Some(())
    }

    /// A tuple is always saved, and a part shares its slot.
    pub(super) fn extract(&mut self, inst: Inst, tuple: Value) {
        let (dest, from) = (self.dest(inst), self.place(tuple));
        self.given_up |= from.kind != Kind::Saved || self.tables.places[dest].kind != Kind::Unset;
        self.set(dest, Kind::Saved, from.home + self.select.module.indices(self.function.detail(inst))[0], 0);
    }
}

#[cfg_attr(feature = "speed", inline(always))]
fn tied(row: Row, register: Reg) -> Row {
    row.dst(register).a(register)
}
