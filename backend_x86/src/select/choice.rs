//! `select` on one condition: a conditional move, a mask, or a branch.

use super::Select;
use super::condition::Test;
use crate::machine::*;
use pilaster_ir::{FloatPredicate, Inst, Opcode, Type, Value};

/// A condition that goes one way this often is predicted so well that a branch beats a conditional move.
const PREDICTABLE: f32 = 0.99;

impl Select<'_> {
    pub(super) fn choose(&mut self, inst: Inst, dst: Reg) {
        let [condition, then, otherwise] = self.operands(inst);
        let (ty, chance) = (self.function.ty(then), self.weighted_chance(inst));
        if ty == Type::I1 && (self.number(then) == Some(1) || self.number(otherwise) == Some(0)) {
            return self.choose_bit(dst, condition, then, otherwise);
        }
        if self.class(then) == Class::Int && !self.is_predictable(inst) {
            return self.move_conditionally(dst, condition, then, otherwise);
        }
        let comparison = self.defined_by(condition, Opcode::FCmp).filter(|&comparison| {
            matches!(ty, Type::FLOAT | Type::DOUBLE)
                && self.may_redo(comparison)
                && self.function.ty(self.function.operand(comparison, 0)) == ty
        });
        if comparison.is_some_and(|comparison| self.choose_by_mask(dst, comparison, then, otherwise)) {
            return;
        }
        let (usual, rare, sense) = if chance < Some(0.5) { (otherwise, then, false) } else { (then, otherwise, true) };
        let done = self.inner_block(1.0);
        self.move_into(dst, usual);
        let test = self.test(condition);
        self.jump_on(if sense { test } else { test.inverse() }, done);
        self.move_into(dst, rare);
        self.label(done);
    }

    pub(super) fn is_predictable(&self, select: Inst) -> bool {
        self.policy.goal == Goal::Speed
            && self.weighted_chance(select).is_some_and(|chance| chance.max(1.0 - chance) >= PREDICTABLE)
    }

    /// A short-circuit `and` or `or`. The arm that is not taken may be poison, and so hold any byte.
    fn choose_bit(&mut self, dst: Reg, condition: Value, then: Value, otherwise: Value) {
        let is_or = self.number(then) == Some(1);
        let (a, other) = (self.reg(condition), if is_or { otherwise } else { then });
        let is_clean = self.defined_by(other, Opcode::ICmp).or(self.defined_by(other, Opcode::FCmp)).is_some();
        let mut other = self.reg(other);
        if is_or && !is_clean {
            other = self.apply_imm(Op::AndImm, Size::B4, other, 1);
        }
        self.emit(Row::of(if is_or { Op::Or } else { Op::And }).dst(dst).a(a).rm(other));
    }

    fn move_conditionally(&mut self, dst: Reg, condition: Value, then: Value, otherwise: Value) {
        let size = self.size(then).widened();
        let (then, otherwise) = (self.reg(then), self.reg(otherwise));
        let cmov = |condition, a, source: Reg| Row::new(Op::Cmov, size).condition(condition).a(a).rm(source);
        let (equal, unequal) = match self.test(condition) {
            Test::When(condition) => return self.emit(cmov(condition, otherwise, then).dst(dst)),
            Test::FloatEqual => (then, otherwise),
            Test::FloatUnequal => (otherwise, then),
        };
        let if_ordered = self.define(Class::Int, cmov(Condition::NotEqual, equal, unequal));
        self.emit(cmov(Condition::Parity, if_ordered, unequal).dst(dst));
    }

    /// Chooses between floats by a comparison of floats, unless no instruction has its predicate.
    fn choose_by_mask(&mut self, dst: Reg, comparison: Inst, then: Value, otherwise: Value) -> bool {
        use FloatPredicate::*;
        let (mut predicate, mut arms) = (self.function.detail::<FloatPredicate>(comparison), [then, otherwise]);
        let [mut left, mut right] = self.operands(comparison);
        if predicate >= Uno {
            (predicate, arms) = (predicate.inverse(), [otherwise, then]);
        }
        if matches!(predicate, Ogt | Oge) {
            (predicate, left, right) = (predicate.swapped(), right, left);
        }
        let Some(code) = [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord].iter().position(|&known| known == predicate) else {
            return false;
        };
        let size = self.size(then);
        let pick = |single, double| Row::new(if size == Size::B4 { single } else { double }, size);
        if predicate == Olt && (arms == [left, right] || arms == [right, left]) {
            // Both instructions yield their second operand unless the first is strictly beyond it.
            let row = if arms[0] == left { pick(Op::Minss, Op::Minsd) } else { pick(Op::Maxss, Op::Maxsd) };
            let row = row.dst(dst).a(self.reg(arms[0])).rm(self.rm(arms[1]));
            self.emit(row);
            return true;
        }
        let [then, otherwise] = arms.map(|arm| self.reg(arm));
        let compare = pick(Op::Cmpss, Op::Cmpsd).a(self.reg(left)).rm(self.rm(right)).imm(code as i32);
        let mask = self.define(Class::Float, compare);
        let kept = self.define(Class::Float, Row::new(Op::Andps, Size::B16).a(then).rm(mask));
        let rest = self.define(Class::Float, Row::new(Op::Andnps, Size::B16).a(mask).rm(otherwise));
        self.emit(Row::new(Op::Orps, Size::B16).dst(dst).a(rest).rm(kept));
        true
    }
}
