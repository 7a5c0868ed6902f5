//! Integer arithmetic and shifts.

use super::Select;
use crate::Features;
use crate::machine::*;
use pilaster_ir::{Flags, Inst, IntPredicate, Opcode, Type, Value};

/// The forms of one operation: `dst = a op rm`, `rm op= a`, and with an immediate.
#[derive(Clone, Copy)]
pub(super) struct Forms {
    pub from: Op,
    pub to: Op,
    pub imm: Op,
}

pub(super) fn forms_of(opcode: Opcode) -> Option<Forms> {
    let (from, to, imm) = match opcode {
        Opcode::Add => (Op::Add, Op::AddTo, Op::AddImm),
        Opcode::Sub => (Op::Sub, Op::SubTo, Op::SubImm),
        Opcode::And => (Op::And, Op::AndTo, Op::AndImm),
        Opcode::Or => (Op::Or, Op::OrTo, Op::OrImm),
        Opcode::Xor => (Op::Xor, Op::XorTo, Op::XorImm),
        _ => return None,
    };
    Some(Forms { from, to, imm })
}

impl Select<'_> {
    /// The operands of a commutative operation, with the one that an instruction can absorb second.
    #[inline]
    pub(super) fn commuted(&self, [left, right]: [Value; 2]) -> [Value; 2] {
        let is_absorbed = |value| self.function.is_constant(value) || self.foldable_load(value).is_some();
        if !is_absorbed(right) && is_absorbed(left) { [right, left] } else { [left, right] }
    }

    pub(super) fn is_addition(&self, inst: Inst) -> bool {
        match self.function.opcode(inst) {
            Opcode::Or => self.function.flags(inst).contains(Flags::DISJOINT),
            opcode => opcode == Opcode::Add,
        }
    }

    pub(super) fn arithmetic(&mut self, inst: Inst, dst: Reg) {
        let (opcode, operands) = (self.function.opcode(inst), self.operands(inst));
        let [left, right] = if opcode == Opcode::Sub { operands } else { self.commuted(operands) };
        let size = self.size(left).widened();
        let Some(forms) = forms_of(opcode) else { return self.multiply(dst, size, left, right) };
        if self.optimizing()
            && matches!(opcode, Opcode::Add | Opcode::Sub)
            && let Some([low, high]) = self.as_borrow(right)
        {
            let a = self.reg(left);
            self.compare_integers(IntPredicate::Ult, low, high);
            self.flags_live = true;
            let op = if opcode == Opcode::Add { Op::AdcImm } else { Op::SbbImm };
            return self.emit(Row::new(op, size).dst(dst).a(a).imm(0));
        }
        if self.optimizing()
            && self.function.ty(left) != Type::I1
            && self.is_addition(inst)
            && let Some(address) = self.sum_as_address(left, right)
        {
            return self.emit(Row::new(Op::Lea, size).dst(dst).rm(address));
        }
        let row = match (opcode, self.number(right)) {
            (Opcode::And, Some(0xff)) => Row::of(Op::Movzx8).rm(self.rm(left)),
            (Opcode::And, Some(0xffff)) => Row::of(Op::Movzx16).rm(self.rm(left)),
            (Opcode::And, Some(0xffff_ffff)) => Row::of(Op::Mov).rm(self.rm(left)),
            (Opcode::And, Some(mask @ 0..=0xffff_ffff)) => Row::of(Op::AndImm).a(self.reg(left)).imm(mask as i32),
            (Opcode::Xor, Some(-1)) => Row::new(Op::Not, size).a(self.reg(left)),
            (Opcode::Sub, _) if self.number(left) == Some(0) => Row::new(Op::Neg, size).a(self.reg(right)),
            _ => self.combined(forms, size, left, right),
        };
        self.emit(row.dst(dst));
    }

    /// Two numbers, if `value` is one where the first is below the second, and else zero.
    fn as_borrow(&self, value: Value) -> Option<[Value; 2]> {
        let [bit] = self.absorb(value, Opcode::ZExt)?;
        let [left, right] = self.absorb(bit, Opcode::ICmp)?;
        let operands = match self.function.detail(self.function.defining_inst(bit)?) {
            IntPredicate::Ult => [left, right],
            IntPredicate::Ugt => [right, left],
            _ => return None,
        };
        (!self.function.is_constant(operands[0])).then_some(operands)
    }

    /// The row for `left op right` in `size` bytes, without its destination.
    #[inline]
    pub(super) fn combined(&mut self, forms: Forms, size: Size, left: Value, right: Value) -> Row {
        let a = self.reg(left);
        match self.imm(right) {
            Some(imm) => Row::new(forms.imm, size).a(a).imm(imm),
            None if size == self.size(right) => Row::new(forms.from, size).a(a).rm(self.rm(right)),
            None => Row::new(forms.from, size).a(a).rm(self.reg(right)),
        }
    }

    /// `left + right` as an address, if that saves an instruction.
    fn sum_as_address(&mut self, left: Value, right: Value) -> Option<Rm> {
        if let Some(offset) = self.imm(right) {
            if let Some((index, shift)) = self.as_scaled(left) {
                let index = self.reg(index);
                return Some(
                    if shift == 1 { Rm::at(index).indexed(index, 0) } else { Rm::ZERO.indexed(index, shift) }
                        .plus(offset),
                );
            }
            let inner = self.absorbable(left).filter(|&inner| self.is_addition(inner))?;
            let [first, second] = self.operands(inner);
            let are_registers = [first, second].iter().all(|&term| self.is_register_operand(term));
            return are_registers.then(|| self.base_and_index(first, second).plus(offset));
        }
        let has_scale = self.as_scaled(left).is_some() || self.as_scaled(right).is_some();
        (has_scale && self.is_register_operand(left) && self.is_register_operand(right))
            .then(|| self.base_and_index(left, right))
    }

    fn is_register_operand(&self, value: Value) -> bool {
        !self.function.is_constant(value) && self.foldable_load(value).is_none()
    }

    fn base_and_index(&mut self, first: Value, second: Value) -> Rm {
        let (base, index) = if self.as_scaled(first).is_some() { (second, first) } else { (first, second) };
        let (index, shift) = self.as_scaled(index).unwrap_or((index, 0));
        Rm::at(self.reg(base)).indexed(self.reg(index), shift)
    }

    fn as_scaled(&self, value: Value) -> Option<(Value, u8)> {
        let [shifted, count] = self.absorb(value, Opcode::Shl)?;
        Some((shifted, self.imm(count).filter(|count| (1..=3).contains(count))? as u8))
    }

    fn multiply(&mut self, dst: Reg, size: Size, left: Value, right: Value) {
        let a = self.reg(left);
        match self.number(right) {
            Some(factor) => self.multiply_by(dst, size, a, factor),
            None => {
                let rm = self.widened_rm(right);
                self.emit(Row::new(Op::Imul, size).dst(dst).a(a).rm(rm));
            }
        }
    }

    pub(super) fn multiply_by(&mut self, dst: Reg, size: Size, a: Reg, factor: i64) {
        let times_odd = |odd: i64| Row::new(Op::Lea, size).rm(Rm::at(a).indexed(a, (odd - 1).trailing_zeros() as u8));
        let shifted = |a, count: u32| Row::new(Op::ShlImm, size).a(a).imm(count as i32);
        let zeros = factor.trailing_zeros().min(63);
        let row = match factor >> zeros {
            _ if factor == 2 => times_odd(2),
            1 if zeros == 0 => Row::of(Op::Mov).rm(a),
            1 => shifted(a, zeros),
            odd @ (3 | 5 | 9) if zeros == 0 => times_odd(odd),
            odd @ (3 | 5 | 9) if self.policy.goal == Goal::Speed => {
                shifted(self.define(Class::Int, times_odd(odd)), zeros)
            }
            // A step quicker than a product, which counts in the chain of a hash.
            odd @ (7 | 15 | 17 | 31 | 33 | 63 | 65) if zeros == 0 && self.policy.goal == Goal::Speed => {
                let power = self.define(Class::Int, shifted(a, (odd + 1).ilog2()));
                Row::of(if odd & 2 == 0 { Op::Add } else { Op::Sub }).a(power).rm(a)
            }
            _ => match i32::try_from(factor) {
                Ok(imm) => Row::of(Op::ImulImm).rm(a).imm(imm),
                Err(_) => Row::of(Op::Imul).a(a).rm(self.number_register(factor)),
            },
        };
        self.emit(Row { size, ..row }.dst(dst));
    }

    pub(super) fn shift(&mut self, inst: Inst, dst: Reg) {
        let (opcode, [value, count]) = (self.function.opcode(inst), self.operands(inst));
        let (by_imm, by_cl, by_any) = match opcode {
            Opcode::Shl => (Op::ShlImm, Op::ShlCl, Op::Shlx),
            Opcode::LShr => (Op::ShrImm, Op::ShrCl, Op::Shrx),
            _ => (Op::SarImm, Op::SarCl, Op::Sarx),
        };
        let exact = self.size(value);
        let is_widened = opcode == Opcode::Shl || (self.optimizing() && exact < Size::B4);
        let size = if is_widened { exact.widened() } else { exact };
        let a =
            if opcode == Opcode::Shl { self.reg(value) } else { self.extended(value, size, opcode == Opcode::AShr) };
        let row = match self.number(count).map(|count| count as i32 & (size.bits() as i32 - 1)) {
            // A shift by nothing would leave the upper half as it is.
            Some(0) => Row::new(Op::Mov, size.widened()).rm(a),
            Some(1) if opcode == Opcode::Shl && self.optimizing() => {
                Row::new(Op::Lea, size).rm(Rm::at(a).indexed(a, 0))
            }
            Some(count) => Row::new(by_imm, size).a(a).imm(count),
            None if self.has(Features::BMI2) && size >= Size::B4 => {
                let count = self.shift_count(count, size.widened());
                Row::new(by_any, size).rm(a).a(self.reg(count))
            }
            None => self.by_cl(Row::new(by_cl, size).a(a), count, size.widened()),
        };
        self.emit(row.dst(dst));
    }

    /// Puts `count` in `cl` for `row`, which reduces it modulo the bits of `modulus`.
    pub(super) fn by_cl(&mut self, row: Row, count: Value, modulus: Size) -> Row {
        self.move_into(Reg::RCX, self.shift_count(count, modulus));
        row.reads(Reg::RCX.bit())
    }

    /// A value with the same low bits as `count`, without the extension and the mask that make no difference.
    fn shift_count(&self, count: Value, modulus: Size) -> Value {
        let narrowed = |value| match self.absorb(value, Opcode::ZExt) {
            Some([narrow]) if self.function.ty(narrow) != Type::I1 && !self.optimizing() => narrow,
            Some([narrow]) if self.size(narrow) >= Size::B4 => narrow,
            _ => value,
        };
        let (count, low_bits) = (narrowed(count), i64::from(modulus.bits()) - 1);
        match self.absorb(count, Opcode::And) {
            Some([masked, mask]) if self.number(mask).is_some_and(|mask| mask & low_bits == low_bits) => {
                narrowed(masked)
            }
            _ => count,
        }
    }
}
