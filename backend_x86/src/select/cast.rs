//! Casts that change an integer's width or a value's register, and what is known of a register's upper bits.

use super::Select;
use crate::machine::*;
use pilaster_ir::{Inst, Intrinsic, Opcode, Type, Value};

/// How many phis and selects the search for zero upper bits looks through.
const MAX_MERGES_SEARCHED: u32 = 2;
/// How many operands one of those phis may have.
const MAX_MERGED_VALUES: usize = 6;

/// The row that extends `from` bytes to `size`, which is four or eight, without its operands.
#[inline]
pub(super) fn extension(from: Size, size: Size, signed: bool) -> Row {
    match (from, signed) {
        (Size::B1, false) => Row::of(Op::Movzx8),
        (Size::B2, false) => Row::of(Op::Movzx16),
        (_, false) => Row::of(Op::Mov),
        (Size::B1, true) => Row::new(Op::Movsx8, size),
        (Size::B2, true) => Row::new(Op::Movsx16, size),
        (_, true) => Row::new(Op::Movsx32, size),
    }
}

impl Select<'_> {
    pub(super) fn integer_cast(&mut self, inst: Inst, dst: Reg) {
        let (opcode, [source]) = (self.function.opcode(inst), self.operands(inst));
        let ty = self.function.result_type(inst);
        let size = self.size_of(ty);
        if ty == Type::I1 {
            return self.low_bit(dst, source);
        }
        if size <= self.size(source) && self.function.ty(source) != Type::I1 {
            return self.move_into(dst, source);
        }
        self.extend_into(dst, source, size, opcode == Opcode::SExt);
    }

    fn low_bit(&mut self, dst: Reg, value: Value) {
        let a = self.reg(value);
        self.emit(Row::of(Op::AndImm).dst(dst).a(a).imm(1));
    }

    /// A register with `value` extended to at least `size` bytes.
    #[inline]
    pub(super) fn extended(&mut self, value: Value, size: Size, signed: bool) -> Reg {
        let is_wide_enough = self.size(value) >= size && self.function.ty(value) != Type::I1;
        if is_wide_enough || (!signed && self.has_zeros_above(value)) {
            return self.reg(value);
        }
        let dst = self.temporary(Class::Int);
        self.extend_into(dst, value, size, signed);
        dst
    }

    /// Sets `dst` to `value`, which is narrower than `size`. Without `signed`, all bits above it become zero.
    pub(super) fn extend_into(&mut self, dst: Reg, value: Value, size: Size, signed: bool) {
        let (from, size) = (self.size(value), size.widened());
        if self.function.ty(value) == Type::I1 && signed {
            let a = self.extended(value, size, false);
            return self.emit(Row::new(Op::Neg, size).dst(dst).a(a));
        }
        if signed && let Some(number) = self.number(value) {
            return self.set_number(dst, if size == Size::B4 { i64::from(number as u32) } else { number });
        }
        if !signed && self.foldable_load(value).is_none() && self.has_zeros_above(value) {
            return self.move_into(dst, value);
        }
        let source = self.rm(value);
        self.emit(extension(from, size, signed).dst(dst).rm(source));
    }

    /// Whether the bits of `value`'s register above its size are zero. This must agree with what is selected
    /// for each row that it names. A copy either keeps those bits or clears them.
    #[inline]
    pub(super) fn has_zeros_above(&self, value: Value) -> bool {
        self.optimizing() && self.leaves_zeros(value, value, 0)
    }

    fn leaves_zeros(&self, value: Value, root: Value, depth: u32) -> bool {
        use Opcode::*;
        let function = self.function;
        let Some(inst) = function.defining_inst(value) else { return function.as_int(value).is_some() };
        let is_word = function.ty(value) == Type::I32;
        match function.opcode(inst) {
            Load | ZExt | LShr | UDiv | URem => true,
            And if self.number(function.operand(inst, 1)).is_some_and(|mask| mask >= 0) => true,
            Add | Sub | Mul | And | Or | Xor | Shl | AShr | SExt | FPToSI => is_word,
            Select => is_word && !self.is_predictable(inst),
            Call => {
                use Intrinsic::*;
                is_word
                    && matches!(function.intrinsic(inst), Some(Ctlz | Cttz | Ctpop | Bswap | SMax | SMin | UMax | UMin))
            }
            Phi if value == root && depth > 0 => true,
            Phi if depth < MAX_MERGES_SEARCHED && function.operands(inst).len() <= MAX_MERGED_VALUES => {
                function.operands(inst).iter().all(|&operand| self.leaves_zeros(operand, root, depth + 1))
            }
            _ => false,
        }
    }

    /// A `freeze` that does not share its operand's register.
    pub(super) fn freeze(&mut self, inst: Inst, dst: Reg) {
        let [source] = self.operands(inst);
        // A poison `i1` may hold any byte.
        if self.function.ty(source) == Type::I1 { self.low_bit(dst, source) } else { self.move_into(dst, source) }
    }

    pub(super) fn bit_cast(&mut self, inst: Inst, dst: Reg) {
        let ([source], dest) = (self.operands(inst), self.function.dest(inst).expect("a cast has a result"));
        if self.class(source) == self.class(dest) {
            return self.move_into(dst, source);
        }
        if let Some(load) = self.foldable_load(source) {
            let address = self.memory(self.function.operand(load, 0));
            return self.load_from(dst, self.function.ty(dest), address);
        }
        let (size, source) = (self.size(source).widened(), self.reg(source));
        self.emit(match self.class(dest) {
            Class::Int => Row::new(Op::MovFromVector, size).dst(dst).a(source),
            _ => Row::new(Op::MovToVector, size).dst(dst).rm(source),
        });
    }
}
