//! `select`. It lets poison through only from the arm that it chooses, which `and` and `or` do not.

use super::{Simplifier, word_bits};
use crate::facts::Range;
use pilaster_ir::IntPredicate::*;
use pilaster_ir::Opcode::*;
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

impl Simplifier<'_, '_> {
    pub(super) fn rewrite_select(
        &mut self,
        operation: Operation,
        operands: [Value; 3],
        attachments: Attachments,
    ) -> Option<Value> {
        let [condition, then, otherwise] = operands;
        for (gap, other) in [(then, otherwise), (otherwise, then)] {
            if gap == other
                || self.new.def(gap) == Def::Poison
                || (self.new.def(gap) == Def::Undef && self.is_defined(other))
            {
                return Some(other);
            }
        }
        if self.ty(condition) != Type::I1 {
            return None;
        } else if self.new.as_int(condition).is_some() || self.is_undefined(condition) {
            return Some(if self.new.as_int(condition) == Some(-1) { then } else { otherwise });
        }
        if let Some(inverse) = self.negated(condition) {
            let attachments = self.hints.swapped(self.module, attachments);
            return Some(self.visit_pure(operation, &[inverse, otherwise, then], attachments));
        }
        let simpler =
            [condition, self.simplify_arm(condition, true, then), self.simplify_arm(condition, false, otherwise)];
        if simpler != operands {
            return Some(self.visit_pure(operation, &simpler, attachments));
        }
        let better = match word_bits(operation.ty) {
            Some(1) => self.select_condition(operands),
            Some(_) => self.select_integer(operands),
            None => None,
        };
        better.or_else(|| self.merge_selects(operands)).or_else(|| {
            // a != b ? x : y  ==>  a == b ? y : x
            let (predicate, a, b) =
                self.as_comparison(condition).filter(|_| operation.ty != Type::I1 && self.is_single_use(condition))?;
            matches!(predicate, Ne | Ule | Uge | Sle | Sge).then(|| {
                let (inverse, attachments) =
                    (self.icmp(predicate.inverse(), a, b), self.hints.swapped(self.module, attachments));
                self.visit_pure(operation, &[inverse, otherwise, then], attachments)
            })
        })
    }

    /// What `arm` is when `condition` is `truth`.
    fn simplify_arm(&mut self, condition: Value, truth: bool, arm: Value) -> Value {
        if arm == condition {
            return self.truth(truth);
        } else if let Some([_, then, otherwise]) = self.as_select(arm).filter(|inner| inner[0] == condition) {
            return if truth { then } else { otherwise };
        }
        // x == 0 ? y + x : z  ==>  x == 0 ? y : z
        let equality =
            self.as_comparison(condition).filter(|&(predicate, ..)| predicate == if truth { Eq } else { Ne });
        let Some(((_, x, constant), inst)) = equality.zip(self.new.defining_inst(arm)) else { return arm };
        let opcode = self.new.opcode(inst);
        let identity = match opcode {
            Add | Sub | Or | Xor | Shl | LShr | AShr => 0,
            Mul | UDiv => 1,
            And => -1,
            _ => return arm,
        };
        match *self.new.operands(inst) {
            _ if self.new.as_int(constant) != Some(identity) => arm,
            [y, right] if right == x => y,
            [left, y] if left == x && opcode.effects().contains(Effects::COMMUTES) => y,
            _ => arm,
        }
    }

    fn select_condition(&mut self, [condition, then, otherwise]: [Value; 3]) -> Option<Value> {
        let (is_and, other) = match (self.new.as_int(then), self.new.as_int(otherwise)) {
            (_, Some(0)) => (true, then),
            (Some(-1), _) => (false, otherwise),
            // c ? false : x  ==>  !c && x, and c ? x : true  ==>  !c || x
            (Some(_), Some(_)) => return Some(self.not(condition)),
            (Some(_), _) | (_, Some(_)) if self.as_comparison(condition).is_some() && self.is_single_use(condition) => {
                let inverse = self.not(condition);
                return Some(self.select(inverse, otherwise, then));
            }
            _ => return None,
        };
        match self.is_defined(other) {
            true => Some(self.binary(if is_and { And } else { Or }, condition, other)),
            false => self.merge_conditions(is_and, condition, other, true),
        }
    }

    fn select_integer(&mut self, [condition, then, otherwise]: [Value; 3]) -> Option<Value> {
        let ty = self.ty(then);
        // c ? C + 1 : C  ==>  zext c + C, and the like
        if let Some((first, second)) = self.new.as_int(then).zip(self.new.as_int(otherwise)) {
            let (condition, base, step) = match first == 0 && matches!(second, 1 | -1) {
                true => (self.not(condition), 0, second),
                false => (condition, second, first.wrapping_sub(second)),
            };
            return matches!(step, 1 | -1).then(|| {
                let bit = self.cast(if step == 1 { ZExt } else { SExt }, condition, ty);
                self.binary_int(Add, bit, base)
            });
        }
        let (predicate, a, b) = self.as_comparison(condition)?;
        // a < b ? ext a : ext b  ==>  ext (a < b ? a : b)
        if let Some(((extension, x), (other, y))) = self.as_extension(then).zip(self.as_extension(otherwise))
            && extension == other
            && ((x, y) == (a, b) || (x, y) == (b, a))
        {
            let narrow = self.select(condition, x, y);
            return Some(self.cast(extension, narrow, ty));
        }
        if let Some(limited) = self
            .select_limit(predicate, a, b, [then, otherwise])
            .or_else(|| self.select_narrow_limit(condition, [then, otherwise]))
        {
            return Some(limited);
        }
        // From here on, `a` is the arm that `predicate` chooses.
        let (predicate, a, b, other) = match () {
            () if then == a => (predicate, a, b, otherwise),
            () if otherwise == a => (predicate.inverse(), a, b, then),
            () if then == b => (predicate.swapped(), b, a, otherwise),
            () => return None,
        };
        let extreme = |predicate| match predicate {
            Slt | Sle => Some(Intrinsic::SMin),
            Sgt | Sge => Some(Intrinsic::SMax),
            Ult | Ule => Some(Intrinsic::UMin),
            Ugt | Uge => Some(Intrinsic::UMax),
            Eq | Ne => None,
        };
        if other == b {
            return Some(match extreme(predicate) {
                Some(intrinsic) => self.apply(intrinsic, &[a, b]),
                None if predicate == Eq => b,
                None => a,
            });
        }
        let bits = word_bits(ty)?;
        let chosen = Range::satisfying(bits, predicate, self.new.as_int(b)? as u64)?;
        let is_chosen = |predicate, bound: i64| Range::satisfying(bits, predicate, bound as u64) == Some(chosen);
        // a < C + 1 ? a : C  ==>  min(a, C)
        if let Some(bound) = self.new.as_int(other)
            && let Some(intrinsic) =
                IntPredicate::ALL.iter().filter(|&&form| is_chosen(form, bound)).find_map(|&form| extreme(form))
        {
            return Some(self.apply(intrinsic, &[a, other]));
        }
        // a >= 0 ? a : -a  ==>  abs a
        if self.as_difference(other) == Some((0, a)) && (is_chosen(Sge, 0) || is_chosen(Sgt, 0)) {
            let poisons_least = self.truth(self.has(other, Flags::NSW));
            return Some(self.apply(Intrinsic::Abs, &[a, poisons_least]));
        }
        // a == C ? a : x  ==>  a == C ? C : x
        (predicate == Eq)
            .then(|| if then == a { self.select(condition, b, other) } else { self.select(condition, other, b) })
    }

    /// a < C ? max(a, D) : C  ==>  min(max(a, D), C), and the like for any limits of `a` that leave room for `C`
    fn select_limit(&mut self, predicate: IntPredicate, a: Value, b: Value, arms: [Value; 2]) -> Option<Value> {
        let (predicate, limited, other) = match self.new.as_int(arms[1]) {
            Some(_) => (predicate, arms[0], arms[1]),
            None => (predicate.inverse(), arms[1], arms[0]),
        };
        let (threshold, bound, bits) = (self.new.as_int(b)?, self.new.as_int(other)?, word_bits(self.ty(a))?);
        let chosen = Range::satisfying(bits, predicate, threshold as u64)?;
        let is_chosen = |forms: [IntPredicate; 2]| {
            forms.iter().any(|&form| Range::satisfying(bits, form, bound as u64) == Some(chosen))
        };
        let (mut inner, mut limits) = (limited, SmallVec::<[(Intrinsic, Value); 2]>::new());
        while inner != a {
            let (intrinsic, operands) = self.as_intrinsic(inner).filter(|_| limits.len() < 2)?;
            let limit = self.new.as_int(*operands.get(1)?)?;
            limits.push(match intrinsic {
                Intrinsic::SMax if limit <= bound => (intrinsic, operands[1]),
                Intrinsic::SMin if limit >= bound => (intrinsic, operands[1]),
                Intrinsic::UMin if limit >= bound && chosen.signed().0 >= 0 && bound >= 0 => {
                    (Intrinsic::SMin, operands[1])
                }
                _ => return None,
            });
            inner = operands[0];
        }
        let last =
            if is_chosen([Slt, Sle]) { Intrinsic::SMin } else { is_chosen([Sgt, Sge]).then_some(Intrinsic::SMax)? };
        (!limits.is_empty()).then(|| {
            limits
                .into_iter()
                .rev()
                .chain([(last, other)])
                .fold(a, |value, (end, limit)| self.apply(end, &[value, limit]))
        })
    }

    /// a > C ? trunc C : trunc a  ==>  trunc (a > C ? C : a), which is a minimum
    fn select_narrow_limit(&mut self, condition: Value, mut arms: [Value; 2]) -> Option<Value> {
        let (index, ty) = (arms.iter().position(|&arm| self.as_cast(arm, Trunc).is_some())?, self.ty(arms[0]));
        let ((predicate, a, b), wide) = (self.as_comparison(condition)?, self.as_cast(arms[index], Trunc)?);
        let is_limit = |(end, operands): (Intrinsic, &[Value])| {
            matches!(end, Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin) && operands[0] == a
        };
        (!predicate.is_equality() && (wide == a || self.as_intrinsic(wide).is_some_and(is_limit))).then_some(())?;
        let (threshold, narrow, bits) = (self.new.as_int(b)?, self.new.as_int(arms[1 - index])?, word_bits(ty)?);
        let bound = [0, 1, -1]
            .map(|step| threshold.wrapping_add(step))
            .into_iter()
            .find(|&bound| sign_extend(bound, bits) == narrow)?;
        (arms[index], arms[1 - index]) = (wide, self.int(self.ty(a), bound));
        let limited = self.select(condition, arms[0], arms[1]);
        Some(self.cast(Trunc, limited, ty))
    }

    /// c ? (d ? x : y) : y  ==>  c && d ? x : y, and the same for ||
    fn merge_selects(&mut self, [condition, then, otherwise]: [Value; 3]) -> Option<Value> {
        let inner = |arm| {
            self.as_select(arm)
                .filter(|inner| self.ty(arm) != Type::I1 && self.ty(inner[0]) == Type::I1 && self.is_single_use(arm))
        };
        if let Some([second, x, _]) = inner(then).filter(|inner| inner[2] == otherwise) {
            let never = self.truth(false);
            let both = self.select(condition, second, never);
            return Some(self.select(both, x, otherwise));
        }
        let [second, _, y] = inner(otherwise).filter(|inner| inner[1] == then)?;
        let always = self.truth(true);
        let either = self.select(condition, always, second);
        Some(self.select(either, then, y))
    }

    /// (c ? C1 : x) op C2  ==>  c ? C1 op C2 : x op C2, and the same for a cast, which has no `constant`
    #[inline]
    pub(super) fn move_into_select(
        &mut self,
        operation: Operation,
        value: Value,
        constant: Option<Value>,
    ) -> Option<Value> {
        let [condition, then, otherwise] = self.as_select(value)?;
        let is_cast = operation.opcode.shape() == Shape::Cast;
        let constants = [then, otherwise].into_iter().filter(|&arm| self.new.as_int(arm).is_some()).count();
        let pays = match constants {
            2 => self.is_single_use(value) || operation.opcode == ICmp,
            1 => self.is_single_use(value) && !is_cast,
            _ => false,
        };
        if !pays || is_cast == constant.is_some() || operation.opcode.effects().contains(Effects::TRAPS) {
            return None;
        }
        let [then, otherwise] = [then, otherwise].map(|arm| match constant {
            Some(constant) => self.compute(operation, &[arm, constant]),
            None => self.compute(operation, &[arm]),
        });
        Some(self.select(condition, then, otherwise))
    }
}
