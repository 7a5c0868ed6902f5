//! `and`, `or` and `xor`, on integers and on conditions.

use super::{Binary, Simplifier, word_bits};
use crate::facts::{Range, outcomes};
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

impl Simplifier<'_, '_> {
    pub(super) fn rewrite_bitwise(&mut self, row @ Binary { opcode, ty, x, y, .. }: Binary) -> Option<Value> {
        if x == y {
            return Some(if opcode == Xor { self.zero(ty) } else { x });
        }
        let (left, right) = (self.facts(x), self.facts(y));
        for (kept, of_kept, dropped) in [(x, left, right), (y, right, left)] {
            let changes = match opcode {
                And => of_kept.possible() & !dropped.ones,
                Or => dropped.possible() & !of_kept.ones,
                _ => dropped.possible(),
            };
            if changes == 0 {
                return Some(kept);
            }
        }
        match row.constant {
            Some(constant) => self.mask_with(row, constant),
            None => self.combine(row, x, y).or_else(|| self.combine(row, y, x)).or_else(|| self.assemble_bytes(row)),
        }
    }

    fn mask_with(&mut self, row @ Binary { opcode, ty, x, .. }: Binary, constant: i64) -> Option<Value> {
        // (a & C1) & C2  ==>  a & (C1 & C2)
        if let Some((a, inner)) = self.with_constant(x, opcode) {
            let merged = match opcode {
                And => inner & constant,
                Or => inner | constant,
                _ => inner ^ constant,
            };
            return Some(self.binary_int(opcode, a, merged));
        }
        if opcode != Xor {
            let simpler = self.demand(x, zero_extend(if opcode == And { constant } else { !constant }, row.bits));
            return (simpler != x).then(|| self.binary_int(opcode, simpler, constant));
        }
        // zext b ^ 1  ==>  zext !b
        if let Some(bit) =
            self.as_cast(x, ZExt).filter(|&bit| constant == 1 && self.ty(bit) == Type::I1 && self.is_single_use(x))
        {
            let inverse = self.not(bit);
            return Some(self.cast(ZExt, inverse, ty));
        }
        let inst = self.new.defining_inst(x).filter(|_| constant == -1 && self.is_single_use(x))?;
        match self.new.view(inst) {
            View::ICmp { predicate, left, right } => Some(self.icmp(predicate.inverse(), left, right)),
            View::FCmp { predicate, left, right } => {
                Some(self.compute(self.new.operation(inst).with_detail(predicate.inverse()), &[left, right]))
            }
            // ~(a + C)  ==>  ~C - a
            _ if let Some((a, addend)) = self.with_constant(x, Add) => Some(self.subtract_from(!addend, a)),
            // ~(C - a)  ==>  a + ~C
            _ => self.as_difference(x).map(|(minuend, a)| self.binary_int(Add, a, !minuend)),
        }
    }

    fn combine(&mut self, row @ Binary { opcode, ty, .. }: Binary, x: Value, y: Value) -> Option<Value> {
        let inner = self.new.opcode(self.new.defining_inst(x)?);
        // (y & a) & y, (y | a) & y, (y ^ a) ^ y and the like
        if let Some(a) = matches!(inner, And | Or | Xor).then(|| self.other_operand(x, inner, y)).flatten() {
            match (opcode, inner) {
                (Xor, Xor) => return Some(a),
                (And, And) | (Or, Or) => return Some(x),
                (And, Or) | (Or, And) => return Some(y),
                (_, Xor) if self.new.as_int(a) == Some(-1) => {
                    return Some(self.int(ty, if opcode == And { 0 } else { -1 }));
                }
                _ => {}
            }
        }
        let are_single = self.is_single_use(x) && self.is_single_use(y);
        match inner {
            ICmp if opcode != Xor => self.merge_conditions(opcode == And, x, y, false),
            // ~a & ~b  ==>  ~(a | b)
            Xor if opcode != Xor && are_single => {
                let (a, b) = (self.negated(x)?, self.negated(y)?);
                let merged = self.binary(if opcode == And { Or } else { And }, a, b);
                Some(self.not(merged))
            }
            // (a & C1) | (a & C2)  ==>  a & (C1 | C2)
            And if opcode == Or => {
                let ((a, first), (b, second)) = (self.with_constant(x, And)?, self.with_constant(y, And)?);
                (a == b).then(|| self.binary_int(And, a, first | second))
            }
            // zext a & zext b  ==>  zext (a & b), for conditions
            ZExt if are_single => {
                let bit = |value| self.as_cast(value, ZExt).filter(|&bit| self.ty(bit) == Type::I1);
                let merged = self.binary(opcode, bit(x)?, bit(y)?);
                Some(self.cast(ZExt, merged, ty))
            }
            Shl if opcode != And => self.rotation(row, x, y),
            _ => None,
        }
    }

    /// (a << n) | (a >> (w - n))  ==>  a rotated left by n
    fn rotation(&mut self, Binary { opcode, bits, .. }: Binary, x: Value, y: Value) -> Option<Value> {
        let ((a, up), (b, down)) = (self.as_binary(x, Shl)?, self.as_binary(y, LShr)?);
        let width = i64::from(bits);
        let is_complement = |count, of| self.as_difference(count) == Some((width, of));
        let masked =
            |count| self.with_constant(count, And).filter(|mask| mask.1 == width - 1 && bits.is_power_of_two());
        let is_masked_negation = |count, of| {
            let (negation, of) =
                (masked(count).and_then(|mask| self.as_difference(mask.0)), masked(of).map_or(of, |mask| mask.0));
            negation.is_some_and(|(from, n)| n == of && from % width == 0)
        };
        let (intrinsic, count) = match self.new.as_int(up).zip(self.new.as_int(down)) {
            _ if a != b || !bits.is_power_of_two() => return None,
            Some((left, right)) => (left.checked_add(right) == Some(width)).then_some((Intrinsic::Fshl, up))?,
            None if is_complement(down, up) || (opcode == Or && is_masked_negation(down, up)) => (Intrinsic::Fshl, up),
            None if is_complement(up, down) || (opcode == Or && is_masked_negation(up, down)) => {
                (Intrinsic::Fshr, down)
            }
            None => return None,
        };
        Some(self.apply(intrinsic, &[a, a, count]))
    }

    /// The value that a comparison with a constant is about, and exactly the range in which it holds.
    fn as_range_test(&self, condition: Value) -> Option<(Value, Range)> {
        let (predicate, left, right) = self.as_comparison(condition)?;
        let range = Range::satisfying(word_bits(self.ty(left))?, predicate, self.new.as_int(right)? as u64)?;
        Some(
            self.with_constant(left, Add)
                .map_or((left, range), |(a, addend)| (a, range.shifted(addend.wrapping_neg() as u64))),
        )
    }

    /// One comparison for `first && second`, or for `||`. If `is_lazy`, poison in `second` counts only when
    /// `first` does not decide.
    pub(super) fn merge_conditions(
        &mut self,
        is_and: bool,
        first: Value,
        second: Value,
        is_lazy: bool,
    ) -> Option<Value> {
        let ((predicate, a, b), (other, c, d)) = (self.as_comparison(first)?, self.as_comparison(second)?);
        let other = if (a, b) == (c, d) { Some(other) } else { ((a, b) == (d, c)).then(|| other.swapped()) };
        if let Some(other) = other {
            let merged =
                if is_and { outcomes(predicate) & outcomes(other) } else { outcomes(predicate) | outcomes(other) };
            return match IntPredicate::ALL.iter().find(|&&predicate| outcomes(predicate) == merged) {
                Some(&predicate) => Some(self.icmp(predicate, a, b)),
                None => (merged == 0 || merged == outcomes(predicate) | outcomes(predicate.inverse()))
                    .then(|| self.truth(merged != 0)),
            };
        }
        let ((x, left), (y, right)) = (self.as_range_test(first)?, self.as_range_test(second)?);
        // Everything below is about the values for which `and` holds, or for which `or` fails.
        let (left, right) = if is_and { (left, right) } else { (left.complement()?, right.complement()?) };
        let are_single = self.is_single_use(first) && self.is_single_use(second);
        let (value, range) = if x == y {
            match (left.exact_intersection(right), left.complement()?, right.complement()?) {
                (Some(None), ..) => return Some(self.truth(!is_and)),
                (Some(Some(range)), ..) => (x, range),
                // x != C1 && x != C2  ==>  (x | bit) != (C1 | bit), if they differ in that one bit
                (None, one, two)
                    if one.span | two.span == 0 && (one.start ^ two.start).is_power_of_two() && are_single =>
                {
                    let merged = Range { start: one.start | two.start, ..one }.complement()?;
                    (self.binary_int(Or, x, (one.start ^ two.start) as i64), merged)
                }
                _ => return None,
            }
        } else if left == right && left == Range::single(left.bits(), 0) && are_single && !is_lazy {
            // x == 0 && y == 0  ==>  (x | y) == 0
            (self.binary(Or, x, y), left)
        } else {
            return None;
        };
        let range = if is_and { range } else { range.complement()? };
        Some(self.is_within(value, range))
    }

    /// A condition that says whether the integer `value` lies in `range`.
    pub(in crate::simplify) fn is_within(&mut self, value: Value, range: Range) -> Value {
        use IntPredicate::*;
        let (first, last) = (range.start, range.last());
        let forms = [(Eq, first), (Ne, first.wrapping_sub(1)), (Ule, last), (Uge, first), (Sle, last), (Sge, first)];
        match forms
            .into_iter()
            .find(|&(predicate, bound)| Range::satisfying(range.bits(), predicate, bound) == Some(range))
        {
            Some((predicate, bound)) => self.icmp_int(predicate, value, bound as i64),
            None => {
                // The shorter of the range and its complement gives the smaller constants.
                let (predicate, range) =
                    range.complement().filter(|rest| rest.span < range.span).map_or((Ule, range), |rest| (Ugt, rest));
                let moved = self.binary_int(Add, value, range.start.wrapping_neg() as i64);
                self.icmp_int(predicate, moved, range.span as i64)
            }
        }
    }
}
