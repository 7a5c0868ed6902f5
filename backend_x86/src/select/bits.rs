//! The integer intrinsics: counts, rotates, extremes, overflow checks and double words.

use super::Select;
use super::integer::forms_of;
use crate::Features;
use crate::machine::*;
use pilaster_ir::{Inst, IntPredicate, Intrinsic, Opcode, Value};

/// The condition that holds after the intrinsic's instruction if it overflowed.
pub(super) fn overflow_condition(intrinsic: Intrinsic) -> Option<Condition> {
    use Intrinsic::*;
    match intrinsic {
        UAddOverflow | USubOverflow => Some(Condition::Below),
        SAddOverflow | SSubOverflow | SMulOverflow | UMulOverflow => Some(Condition::Overflow),
        _ => None,
    }
}

impl Select<'_> {
    pub(super) fn byte_swap(&mut self, dst: Reg, value: Value) {
        let (size, a) = (self.size(value), self.reg(value));
        let row = if size == Size::B2 { Row::new(Op::RolImm, size).imm(8) } else { Row::new(Op::Bswap, size) };
        self.emit(row.dst(dst).a(a));
    }

    pub(super) fn count_bits(&mut self, inst: Inst, intrinsic: Intrinsic, dst: Reg) {
        let [value, zero_is_poison] = self.operands(inst);
        let (size, may_be_zero) = (self.size(value), self.number(zero_is_poison) != Some(1));
        let direct = match intrinsic {
            Intrinsic::Ctpop => Some(Op::Popcnt),
            Intrinsic::Ctlz => self.has(Features::LZCNT).then_some(Op::Lzcnt),
            // Without BMI this encoding is `bsf`, which differs only for zero.
            _ => (self.has(Features::BMI) || !may_be_zero).then_some(Op::Tzcnt),
        };
        let source = self.rm(value);
        if let Some(op) = direct {
            return self.emit(Row::new(op, size).dst(dst).rm(source));
        }
        let (is_leading, top) = (intrinsic == Intrinsic::Ctlz, size.bits() as i32 - 1);
        let for_zero = may_be_zero.then(|| self.number_register(if is_leading { 2 * top + 1 } else { top + 1 }.into()));
        let mut position =
            self.define(Class::Int, Row::new(if is_leading { Op::Bsr } else { Op::Bsf }, size).rm(source));
        if let Some(for_zero) = for_zero {
            position = self.define(Class::Int, Row::of(Op::Cmov).condition(Condition::Equal).a(position).rm(for_zero));
        }
        if is_leading {
            self.emit(Row::of(Op::XorImm).dst(dst).a(position).imm(top))
        } else {
            self.copy_word(dst, position)
        }
    }

    pub(super) fn funnel_shift(&mut self, inst: Inst, dst: Reg, is_left: bool) {
        let [high, low, count] = self.operands(inst);
        let (size, a) = (self.size(high), self.reg(if is_left { high } else { low }));
        let (by_imm, by_cl) = match (high == low, is_left) {
            (true, true) => (Op::RolImm, Op::RolCl),
            (true, false) => (Op::RorImm, Op::RorCl),
            (false, true) => (Op::ShldImm, Op::ShldCl),
            (false, false) => (Op::ShrdImm, Op::ShrdCl),
        };
        let b = if high == low { Reg::NONE } else { self.reg(if is_left { low } else { high }) };
        let row = match self.number(count) {
            Some(count) => Row::new(by_imm, size).imm(count as i32 & (size.bits() as i32 - 1)),
            None => self.by_cl(Row::new(by_cl, size), count, size),
        };
        self.emit(row.dst(dst).a(a).b(b));
    }

    pub(super) fn absolute(&mut self, dst: Reg, value: Value) {
        let (size, a) = (self.size(value), self.reg(value));
        let negated = self.define(Class::Int, Row::new(Op::Neg, size).a(a));
        self.emit(Row::new(Op::Cmov, size.widened()).condition(Condition::Sign).dst(dst).a(negated).rm(a));
    }

    /// The first operand if it stands in `predicate` to the second, else the second.
    pub(super) fn extreme(&mut self, inst: Inst, dst: Reg, predicate: IntPredicate) {
        let [left, right] = self.operands(inst);
        let (size, a, b) = (self.size(left), self.reg(left), self.reg(right));
        self.emit(Row::new(Op::Cmp, size).a(a).rm(b));
        let condition = super::condition::integer_condition(predicate.inverse());
        self.emit(Row::new(Op::Cmov, size.widened()).condition(condition).dst(dst).a(a).rm(b));
    }

    pub(super) fn with_overflow(&mut self, inst: Inst, intrinsic: Intrinsic, condition: Condition) {
        use Intrinsic::*;
        let (dst, operands) = (self.result_part(inst, 0), self.operands(inst));
        let is_difference = matches!(intrinsic, SSubOverflow | USubOverflow);
        let [left, right] = if is_difference { operands } else { self.commuted(operands) };
        let size = self.size(left);
        match intrinsic {
            SMulOverflow if size > Size::B1 => {
                let row = match self.imm(right) {
                    Some(imm) => Row::new(Op::ImulImm, size).rm(self.rm(left)).imm(imm),
                    None => Row::new(Op::Imul, size).a(self.reg(left)).rm(self.rm(right)),
                };
                self.emit(row.dst(dst));
            }
            SMulOverflow | UMulOverflow => {
                self.multiply_wide(intrinsic == SMulOverflow, left, right);
                self.copy_word(dst, Reg::RAX);
            }
            _ => {
                let forms = forms_of(if is_difference { Opcode::Sub } else { Opcode::Add }).expect("both have forms");
                let row = self.combined(forms, size, left, right);
                self.emit(row.dst(dst));
            }
        }
        self.set_if_needed(self.result_part(inst, 1), condition);
    }

    pub(super) fn set_if_needed(&mut self, dst: Reg, condition: Condition) {
        if self.is_needed(dst) {
            self.emit(Row::new(Op::Set, Size::B1).condition(condition).dst(dst));
        }
    }

    fn multiply_wide(&mut self, signed: bool, left: Value, right: Value) {
        let factor = self.rm(right);
        self.move_into(Reg::RAX, left);
        self.on_accumulator(Row::new(if signed { Op::ImulWide } else { Op::MulWide }, self.size(left)).rm(factor));
    }

    pub(super) fn wide_product(&mut self, inst: Inst, signed: bool) {
        let [left, right] = self.commuted(self.operands(inst));
        self.multiply_wide(signed, left, right);
        self.copy_word(self.result_part(inst, 0), Reg::RAX);
        self.copy_word(self.result_part(inst, 1), Reg::RDX);
    }

    pub(super) fn wide_sum(&mut self, inst: Inst, opcode: Opcode) {
        let [left_low, left_high, right_low, right_high] = self.operands(inst);
        let low_forms = forms_of(opcode).expect("sums and differences have forms");
        let (from, imm) = if opcode == Opcode::Add { (Op::Adc, Op::AdcImm) } else { (Op::Sbb, Op::SbbImm) };
        let low = self.combined(low_forms, Size::B8, left_low, right_low);
        if !self.is_needed(self.result_part(inst, 1)) {
            return self.emit(low.dst(self.result_part(inst, 0)));
        }
        let high = self.combined(super::integer::Forms { from, imm, ..low_forms }, Size::B8, left_high, right_high);
        self.emit(low.dst(self.result_part(inst, 0)));
        self.emit(high.dst(self.result_part(inst, 1)));
    }
}
