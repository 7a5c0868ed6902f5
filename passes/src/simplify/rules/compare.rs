//! `icmp` on scalars. With a constant, the predicate is an equality or is strict.

use super::{Simplifier, is_native, word_bits};
use crate::facts::{Range, low_bits};
use pilaster_ir::IntPredicate::*;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

impl Simplifier<'_, '_> {
    #[inline]
    pub(super) fn rewrite_comparison(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Option<Value> {
        if self.ty(x) == Type::PTR {
            return self.compare_addresses(predicate, x, y);
        }
        let bits = word_bits(self.ty(x))?;
        match self.new.as_int(y) {
            Some(constant) => self.compare_with(predicate, bits, x, constant),
            None => self.compare_values(predicate, x, y).or_else(|| self.compare_values(predicate.swapped(), y, x)),
        }
    }

    fn compare_with(&mut self, predicate: IntPredicate, bits: u32, x: Value, constant: i64) -> Option<Value> {
        let (range, facts) = (Range::satisfying(bits, predicate, constant as u64)?, self.facts(x));
        if bits == 1 {
            return Some(if range.contains(1) { x } else { self.not(x) });
        }
        // Comparisons that always or never hold are gone, so none of these constants wraps.
        match predicate {
            Ule | Sle => {
                return Some(self.icmp_int(if predicate == Ule { Ult } else { Slt }, x, constant.wrapping_add(1)));
            }
            Uge | Sge => {
                return Some(self.icmp_int(if predicate == Uge { Ugt } else { Sgt }, x, constant.wrapping_sub(1)));
            }
            // With two values to choose from, the one to name is zero.
            Eq | Ne
                if constant != 0
                    && facts.possible() == zero_extend(constant, bits)
                    && facts.possible().is_power_of_two() =>
            {
                return Some(self.icmp_int(predicate.inverse(), x, 0));
            }
            Eq | Ne => {}
            _ => {
                for (equality, part) in [(Eq, range), (Ne, range.complement()?)] {
                    if let Some(Some(Range { start, span: 0, .. })) = facts.range.exact_intersection(part) {
                        return Some(self.icmp_int(equality, x, start as i64));
                    }
                }
            }
        }
        let inst = self.new.defining_inst(x)?;
        match self.new.opcode(inst) {
            ZExt | SExt => self.compare_extended(predicate, x, constant),
            Select => {
                let operation = Operation::new(ICmp, Type::I1).with_detail(predicate);
                let ([condition, then, otherwise], constant) = (self.as_select(x)?, self.int(self.ty(x), constant));
                let [then, otherwise] = [then, otherwise].map(|arm| self.decide(predicate, arm, constant));
                // (c ? 2 : zext b) == 2  ==>  c
                match then.zip(otherwise) {
                    Some((true, false)) => Some(condition),
                    Some((false, true)) => Some(self.not(condition)),
                    _ => self.move_into_select(operation, x, Some(constant)),
                }
            }
            Call => self.compare_result(predicate, x, constant, range),
            _ if predicate.is_equality() => self.equals(predicate, bits, inst, x, constant),
            _ => self.orders(predicate, bits, x, constant),
        }
    }

    /// zext a < C  ==>  a < trunc C
    fn compare_extended(&mut self, predicate: IntPredicate, x: Value, constant: i64) -> Option<Value> {
        let (opcode, narrow) = self.as_extension(x)?;
        let bits = word_bits(self.ty(narrow))?;
        let (fits, predicate) = match opcode {
            ZExt => (zero_extend(constant, bits) as i64 == constant, predicate.unsigned()),
            _ => (sign_extend(constant, bits) == constant, predicate),
        };
        fits.then(|| self.icmp_int(predicate, narrow, constant))
    }

    fn compare_result(&mut self, predicate: IntPredicate, x: Value, constant: i64, range: Range) -> Option<Value> {
        match self.as_intrinsic(x) {
            // scmp(a, b) < 0  ==>  a < b
            Some((intrinsic @ (Intrinsic::SCmp | Intrinsic::UCmp), &[a, b, _])) => {
                let signed = match [u64::MAX, 0, 1].map(|outcome| range.contains(outcome)) {
                    [true, false, false] => Slt,
                    [true, true, false] => Sle,
                    [false, true, false] => Eq,
                    [true, false, true] => Ne,
                    [false, true, true] => Sge,
                    [false, false, true] => Sgt,
                    _ => return None,
                };
                Some(self.icmp(if intrinsic == Intrinsic::SCmp { signed } else { signed.unsigned() }, a, b))
            }
            _ if !predicate.is_equality() || constant != 0 => None,
            Some((Intrinsic::Ctpop | Intrinsic::Bswap | Intrinsic::Abs, &[a, ..])) => {
                Some(self.icmp_int(predicate, a, 0))
            }
            _ => self.compare_blocks(x, predicate),
        }
    }

    /// `x == constant`, or `!=`, where `inst` makes `x`.
    fn equals(&mut self, predicate: IntPredicate, bits: u32, inst: Inst, x: Value, constant: i64) -> Option<Value> {
        let (opcode, flags, is_single) = (self.new.opcode(inst), self.new.flags(inst), self.is_single_use(x));
        let (a, b) = match *self.new.operands(inst) {
            [a, b] if opcode.shape() == Shape::IntBinary => (a, b),
            [pointer] if opcode == PtrToInt && constant == 0 && bits == 64 && self.ty(pointer) == Type::PTR => {
                let null = self.zero(Type::PTR);
                return Some(self.icmp(predicate, pointer, null));
            }
            [wide] if opcode == Trunc && flags.intersects(Flags::WRAP) && word_bits(self.ty(wide)).is_some() => {
                let constant = if flags.contains(Flags::NSW) { constant } else { zero_extend(constant, bits) as i64 };
                return Some(self.icmp_int(predicate, wide, constant));
            }
            _ => return None,
        };
        let count = self.as_shift(x, opcode).map(|shift| shift.1);
        let (value, constant) = match (opcode, self.new.as_int(a), self.new.as_int(b)) {
            // Where the sum is needed anyway, as with a loop's counter, to test it costs no register.
            (Add, _, Some(addend)) if is_single => (a, constant.wrapping_sub(addend)),
            (Xor, _, Some(mask)) => (a, constant ^ mask),
            (Sub, Some(minuend), _) => (b, minuend.wrapping_sub(constant)),
            (Sub | Xor, ..) if constant == 0 && is_single => return Some(self.icmp(predicate, a, b)),
            (Shl, ..) if constant == 0 && flags.intersects(Flags::WRAP) => (a, 0),
            (Mul, _, Some(factor)) if constant == 0 && factor != 0 && flags.intersects(Flags::WRAP) => (a, 0),
            (LShr | AShr | UDiv | SDiv, ..) if constant == 0 && flags.contains(Flags::EXACT) => (a, 0),
            // a >> C == 0  ==>  a < 1 << C
            (LShr, ..) if constant == 0 && is_single => {
                let limit = 1 << count.filter(|&count| count < 31)?;
                return Some(self.icmp_int(if predicate == Eq { Ult } else { Uge }, a, limit));
            }
            (And, _, Some(mask)) if is_single => {
                return self.equals_masked(predicate, bits, a, zero_extend(mask, bits), constant);
            }
            // a % 2^n == 0  ==>  a & (2^n - 1) == 0
            (SRem, _, Some(by @ 1..)) if constant == 0 && is_single && by.count_ones() == 1 => {
                (self.binary_int(And, a, by - 1), 0)
            }
            _ => return None,
        };
        Some(self.icmp_int(predicate, value, constant))
    }

    /// `a & mask == constant`, or `!=`.
    fn equals_masked(
        &mut self,
        predicate: IntPredicate,
        bits: u32,
        a: Value,
        mask: u64,
        constant: i64,
    ) -> Option<Value> {
        let (value, mask) = match (self.as_cast(a, ZExt), self.as_shift(a, LShr)) {
            _ if mask == 1 << (bits - 1) && constant == 0 => {
                return Some(self.icmp_int(if predicate == Eq { Sge } else { Slt }, a, 0));
            }
            (Some(narrow), _) => {
                let narrow_bits = word_bits(self.ty(narrow)).filter(|&narrow| is_native(narrow) || !is_native(bits))?;
                (zero_extend(constant, bits) <= low_bits(narrow_bits)).then_some((narrow, mask))?
            }
            // (b >> C) & M == 0  ==>  b & (M << C) == 0
            (_, Some((b, count)))
                if constant == 0 && self.is_single_use(a) && count + (64 - mask.leading_zeros()) < 32 =>
            {
                (b, mask << count)
            }
            _ => return None,
        };
        let masked = self.binary_int(And, value, mask as i64);
        Some(self.icmp_int(predicate, masked, constant))
    }

    /// `x < constant` or `x > constant`.
    fn orders(&mut self, predicate: IntPredicate, bits: u32, x: Value, constant: i64) -> Option<Value> {
        let unwrapped = if predicate.is_signed() { Flags::NSW } else { Flags::NUW };
        if !self.is_single_use(x) {
            return None;
        }
        // a + C1 < C2  ==>  a < C2 - C1
        if let Some((a, addend)) = self.with_constant(x, Add).filter(|_| self.has(x, unwrapped)) {
            let (bound, kept) = super::fold_wrapping(Sub, unwrapped, bits, constant, addend);
            return (kept == unwrapped).then(|| self.icmp_int(predicate, a, bound));
        }
        // a - b < 0  ==>  a < b
        if let Some((a, b)) = self.as_binary(x, Sub).filter(|_| self.has(x, Flags::NSW)) {
            let predicate = match (predicate, constant) {
                (Slt | Sgt, 0) => predicate,
                (Slt, 1) => Sle,
                (Sgt, -1) => Sge,
                _ => return None,
            };
            return Some(self.icmp(predicate, a, b));
        }
        // a >> C1 < C2  ==>  a < C2 << C1, and for > the bits shifted in are ones
        let (a, count) = self.as_shift(x, if predicate.is_signed() { AShr } else { LShr })?;
        let (bound, kept) = super::fold_wrapping(Shl, unwrapped, bits, constant, count.into());
        let fill = if matches!(predicate, Ugt | Sgt) { ((1u64 << count) - 1) as i64 } else { 0 };
        (kept == unwrapped && i32::try_from(sign_extend(bound, bits)).is_ok())
            .then(|| self.icmp_int(predicate, a, bound | fill))
    }

    fn compare_values(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Option<Value> {
        let opcode = self.new.opcode(self.new.defining_inst(x)?);
        let unwrapped = if predicate.is_signed() { Flags::NSW } else { Flags::NUW };
        let cancels = |value| predicate.is_equality() || self.has(value, unwrapped);
        match opcode {
            ZExt | SExt | PtrToInt => {
                let (a, b) = (self.as_cast(x, opcode)?, self.as_cast(y, opcode)?);
                let is_lossless = opcode != PtrToInt || (self.ty(a), self.ty(x)) == (Type::PTR, Type::I64);
                (self.ty(a) == self.ty(b) && is_lossless)
                    .then(|| self.icmp(if opcode == ZExt { predicate.unsigned() } else { predicate }, a, b))
            }
            Add if cancels(x) => {
                // y + a < y  ==>  a < 0
                if let Some(a) = self.other_operand(x, Add, y) {
                    return Some(self.icmp_int(predicate, a, 0));
                }
                // a + c < b + c  ==>  a < b
                let ((a, c), (b, d)) = (self.as_binary(x, Add)?, self.as_binary(y, Add)?);
                let (a, b) = if c == d { (a, b) } else { (a == b).then_some((c, d))? };
                (cancels(y) && self.is_single_use(x) && self.is_single_use(y)).then(|| self.icmp(predicate, a, b))
            }
            // a >>exact c < b >>exact c  ==>  a < b
            AShr | LShr if opcode == AShr || !predicate.is_signed() => {
                let ((a, c), (b, d)) = (self.as_binary(x, opcode)?, self.as_binary(y, opcode)?);
                let are_exact = self.has(x, Flags::EXACT) && self.has(y, Flags::EXACT);
                (c == d && are_exact && self.is_single_use(x) && self.is_single_use(y))
                    .then(|| self.icmp(predicate, a, b))
            }
            _ => None,
        }
    }
}
