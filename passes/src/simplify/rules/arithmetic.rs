//! `add`, `sub`, `mul`, and division.

use super::{Binary, Simplifier, fold_wrapping};
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// Levels of `select` searched for powers of two.
const MAX_LOGARITHM_DEPTH: u32 = 3;

impl Simplifier<'_, '_> {
    #[inline]
    pub(super) fn rewrite_arithmetic(&mut self, row: Binary) -> Option<Value> {
        match (row.opcode, row.constant) {
            (Add | Sub, _) if row.bits == 1 => Some(self.binary(Xor, row.x, row.y)),
            (Mul, _) if row.bits == 1 => Some(self.binary(And, row.x, row.y)),
            (Add, Some(constant)) => self.add_constant(row, constant),
            (Add, None) => self
                .add(row, row.x, row.y)
                .or_else(|| self.add(row, row.y, row.x))
                .or_else(|| self.factor_shift(row))
                .or_else(|| self.assemble_bytes(row)),
            // x - C  ==>  x + -C
            (Sub, Some(constant)) => {
                let (negated, flags) = fold_wrapping(Sub, row.flags & Flags::NSW, row.bits, 0, constant);
                Some(self.flagged_int(Add, flags, row.x, negated))
            }
            (Sub, None) => self.subtract(row).or_else(|| self.factor_shift(row)),
            (Mul, _) => self.multiply(row),
            _ => self.divide(row),
        }
    }

    #[inline]
    fn add_constant(&mut self, Binary { flags, bits, x, .. }: Binary, constant: i64) -> Option<Value> {
        if constant == 0 {
            return Some(x);
        }
        // (a + C1) + C2  ==>  a + (C1 + C2)
        if let Some((a, inner)) = self.with_constant(x, Add) {
            let (sum, flags) = fold_wrapping(Add, flags & self.flags_of(x), bits, inner, constant);
            return Some(self.flagged_int(Add, flags, a, sum));
        }
        // (C1 - a) + C2  ==>  (C1 + C2) - a, and ~a is -1 - a
        let (inner, a) = self.as_difference(x).or_else(|| Some((-1, self.negated(x)?)))?;
        Some(self.subtract_from(inner.wrapping_add(constant), a))
    }

    #[inline]
    fn add(&mut self, row: Binary, x: Value, y: Value) -> Option<Value> {
        // x + x  ==>  x << 1
        if x == y {
            return Some(self.flagged_int(Shl, row.flags, x, 1));
        }
        if let Some((a, b)) = self.as_binary(x, Sub) {
            // (a - y) + y  ==>  a
            if b == y {
                return Some(a);
            }
            // (0 - b) + y  ==>  y - b
            return (self.new.as_int(a) == Some(0)).then(|| self.binary(Sub, y, b));
        }
        // y * C + y  ==>  y * (C + 1)
        if let Some((a, factor)) = self.with_constant(x, Mul) {
            return (a == y && self.is_single_use(x)).then(|| self.binary_int(Mul, y, factor.wrapping_add(1)));
        }
        // (a + C1) + (b + C2)  ==>  (a + b) + (C1 + C2)
        let ((a, first), (b, second)) = (self.with_constant(x, Add)?, self.with_constant(y, Add)?);
        (self.is_single_use(x) && self.is_single_use(y)).then(|| {
            let sum = self.binary(Add, a, b);
            self.binary_int(Add, sum, first.wrapping_add(second))
        })
    }

    /// (a << s) + (b << s)  ==>  (a + b) << s, and the same for `-`
    #[inline]
    fn factor_shift(&mut self, Binary { opcode, flags, x, y, .. }: Binary) -> Option<Value> {
        let ((a, count), (b, other)) = (self.as_binary(x, Shl)?, self.as_binary(y, Shl)?);
        (count == other && (self.is_single_use(x) || self.is_single_use(y))).then(|| {
            let flags = flags & self.flags_of(x) & self.flags_of(y);
            let inner = self.flagged(opcode, flags, a, b);
            self.flagged(Shl, flags, inner, count)
        })
    }

    fn subtract(&mut self, Binary { ty, x, y, .. }: Binary) -> Option<Value> {
        if x == y {
            return Some(self.zero(ty));
        }
        // (y + a) - y  ==>  a
        if let Some(a) = self.other_operand(x, Add, y) {
            return Some(a);
        }
        // x - (x + a)  ==>  -a, and (y - a) - y  ==>  -a
        if let Some(a) =
            self.other_operand(y, Add, x).or(self.as_binary(x, Sub).filter(|pair| pair.0 == y).map(|pair| pair.1))
        {
            return Some(self.subtract_from(0, a));
        }
        let constant = self.new.as_int(x);
        if let Some((a, b)) = self.as_binary(y, Sub) {
            match (constant, self.new.as_int(a)) {
                // x - (x - b)  ==>  b
                _ if a == x => return Some(b),
                // C1 - (C2 - b)  ==>  b + (C1 - C2)
                (Some(outer), Some(inner)) => return Some(self.binary_int(Add, b, outer.wrapping_sub(inner))),
                // x - (0 - b)  ==>  x + b
                (_, Some(0)) => return Some(self.binary(Add, x, b)),
                // 0 - (a - b)  ==>  b - a
                (Some(0), _) if self.is_single_use(y) => return Some(self.binary(Sub, b, a)),
                _ => {}
            }
        }
        match (constant, self.with_constant(y, Add), self.as_extension(y)) {
            (Some(-1), ..) => return Some(self.not(y)),
            // C1 - (a + C2)  ==>  (C1 - C2) - a
            (Some(outer), Some((a, inner)), _) => return Some(self.subtract_from(outer.wrapping_sub(inner), a)),
            // 0 - zext b  ==>  sext b, and the reverse
            (Some(0), _, Some((opcode, bit))) if self.ty(bit) == Type::I1 => {
                return Some(self.cast(if opcode == ZExt { SExt } else { ZExt }, bit, ty));
            }
            _ => {}
        }
        // (a + b) - (a + c)  ==>  b - c
        if let Some((a, b)) = self.as_binary(x, Add)
            && let Some((b, c)) =
                self.other_operand(y, Add, a).map(|c| (b, c)).or_else(|| Some((a, self.other_operand(y, Add, b)?)))
        {
            return Some(self.binary(Sub, b, c));
        }
        let (first, second) = (self.as_cast(x, PtrToInt)?, self.as_cast(y, PtrToInt)?);
        (ty == Type::I64).then(|| self.distance(first, second))?
    }

    fn multiply(&mut self, row @ Binary { flags, bits, x, y, .. }: Binary) -> Option<Value> {
        let Some(constant) = row.constant else {
            // x * (1 << n)  ==>  x << n
            let power = |value| self.as_binary(value, Shl).filter(|&(one, _)| self.new.as_int(one) == Some(1));
            let (a, (_, count)) = power(y).map(|shift| (x, shift)).or_else(|| Some((y, power(x)?)))?;
            return Some(self.flagged(Shl, flags & Flags::NUW, a, count));
        };
        // (a /exact C) * C  ==>  a
        if let Some((a, _)) =
            self.as_binary(x, SDiv).or(self.as_binary(x, UDiv)).filter(|pair| pair.1 == y && self.has(x, Flags::EXACT))
        {
            return Some(a);
        }
        // (a * C1) * C2  ==>  a * (C1 * C2)
        if let Some((a, inner)) = self.with_constant(x, Mul) {
            let (product, flags) = fold_wrapping(Mul, flags & self.flags_of(x), bits, inner, constant);
            return Some(self.flagged_int(Mul, flags, a, product));
        }
        match row.log2() {
            Some(count) => Some(self.flagged_int(Shl, flags.without(Flags::NSW.when(constant < 0)), x, count)),
            None if constant == -1 => Some(self.subtract_from(0, x)),
            // (a << C1) * C2  ==>  a * (C2 << C1)
            None => {
                let (a, count) = self.with_constant(x, Shl).filter(|&(_, count)| (0..bits.into()).contains(&count))?;
                Some(self.binary_int(Mul, a, constant << count))
            }
        }
    }

    fn divide(&mut self, row @ Binary { opcode, flags, ty, bits, x, y, constant }: Binary) -> Option<Value> {
        let (is_signed, is_quotient) = (matches!(opcode, SDiv | SRem), matches!(opcode, SDiv | UDiv));
        // x / (c ? 0 : a)  ==>  x / a
        if let Some([condition, then, otherwise]) = self.as_select(y)
            && let Some(other) =
                [(then, otherwise), (otherwise, then)].into_iter().find(|arms| self.new.as_int(arms.0) == Some(0))
        {
            self.learn_condition(condition, other.1 == then);
            return Some(self.flagged(opcode, flags, x, other.1));
        }
        // (a * y) / y  ==>  a, if the product does not wrap
        let unwrapped = self.has(x, if is_signed { Flags::NSW } else { Flags::NUW });
        if let Some(a) = self.other_operand(x, Mul, y).filter(|_| unwrapped) {
            return Some(if is_quotient { a } else { self.zero(ty) });
        }
        let (left, right) = (self.facts(x), self.facts(y));
        match opcode {
            _ if x == y => Some(self.int(ty, is_quotient.into())),
            SDiv | SRem if left.is_nonnegative() && right.is_nonnegative() => {
                Some(self.flagged(if is_quotient { UDiv } else { URem }, flags, x, y))
            }
            SDiv if constant == Some(-1) => Some(self.subtract_from(0, x)),
            SRem if constant == Some(-1) => Some(self.zero(ty)),
            SDiv => {
                let count =
                    row.log2().filter(|&count| constant > Some(0) && (count == 0 || flags.contains(Flags::EXACT)))?;
                Some(self.flagged_int(AShr, flags, x, count))
            }
            SRem => None,
            _ if self.decide(IntPredicate::Ult, x, y) == Some(true) => {
                Some(if is_quotient { self.zero(ty) } else { x })
            }
            UDiv if self.is_power_of_two(y, 0) => {
                let count = self.logarithm(y);
                Some(self.flagged(LShr, flags, x, count))
            }
            URem if self.is_power_of_two(y, 0) => {
                let mask = self.binary_int(Add, y, -1);
                Some(self.binary(And, x, mask))
            }
            // A branch may be all that says that it is a byte, and vectors have no branches.
            _ if bits > 16
                && constant.is_some()
                && (left.possible() | right.possible()) >> 8 == 0
                && self.as_extension(x).is_none() =>
            {
                let (x, y) = (self.cast(Trunc, x, Type::I8), self.cast(Trunc, y, Type::I8));
                let narrow = self.flagged(opcode, flags, x, y);
                Some(self.cast(ZExt, narrow, ty))
            }
            // A narrow division is much quicker.
            _ if bits == 64 && constant.is_none() && (left.possible() | right.possible()) >> 32 == 0 => {
                let (x, y) = (self.cast(Trunc, x, Type::I32), self.cast(Trunc, y, Type::I32));
                let narrow = self.flagged(opcode, flags, x, y);
                Some(self.cast(ZExt, narrow, ty))
            }
            _ => None,
        }
    }

    /// Whether `value` is a power of two or zero.
    fn is_power_of_two(&self, value: Value, depth: u32) -> bool {
        let recurse = |value| depth < MAX_LOGARITHM_DEPTH && self.is_power_of_two(value, depth + 1);
        match (self.new.as_int(value), self.as_binary(value, Shl), self.as_select(value)) {
            (Some(_), ..) => self.facts(value).ones.is_power_of_two(),
            (_, Some((power, _)), _) => recurse(power),
            (.., Some([_, then, otherwise])) => recurse(then) && recurse(otherwise),
            _ => false,
        }
    }

    /// The exponent of a value that [`Self::is_power_of_two`] accepts.
    fn logarithm(&mut self, value: Value) -> Value {
        if let Some((power, count)) = self.as_binary(value, Shl) {
            let exponent = self.logarithm(power);
            self.binary(Add, exponent, count)
        } else if let Some([condition, then, otherwise]) = self.as_select(value) {
            let (then, otherwise) = (self.logarithm(then), self.logarithm(otherwise));
            self.select(condition, then, otherwise)
        } else {
            self.int(self.ty(value), self.facts(value).ones.trailing_zeros().into())
        }
    }
}
