//! Arithmetic that minds the ends of its range: overflow flags, saturation, minima and fixed point.

use crate::legalize::arithmetic::extension;
use crate::legalize::rebuild::Rebuild;
use pilaster_ir::IntPredicate::*;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    /// The wrapped result of `Add`, `Sub` or `Mul`, and whether it is not the true one.
    pub fn expand_overflow(&mut self, opcode: Opcode, signed: bool, left: Value, right: Value) -> [Value; 2] {
        let ty = self.ty(left);
        if opcode == Opcode::Mul {
            let wide = self.with_width(ty, 2 * self.width(ty));
            let [left, right] = [left, right].map(|factor| self.cast(extension(signed), factor, wide));
            let product = self.mul(left, right);
            let result = self.cast(Opcode::Trunc, product, ty);
            let restored = self.cast(extension(signed), result, wide);
            return [result, self.icmp(Ne, restored, product)];
        }
        let result = self.binary(opcode, left, right);
        let overflows = match (opcode, signed) {
            (Opcode::Add, false) => self.icmp(Ult, result, left),
            (_, false) => self.icmp(Ult, left, right),
            _ => {
                let changed = self.xor(result, left);
                let opposed = self.xor(if opcode == Opcode::Add { result } else { left }, right);
                let both = self.and(changed, opposed);
                self.is_negative(both)
            }
        };
        [result, overflows]
    }

    /// The greatest signed integer, or the least one where `like` is negative.
    fn signed_limit(&mut self, like: Value) -> Value {
        let ty = self.ty(like);
        let (sign, greatest) = (self.ashr_by(like, self.width(ty) - 1), self.magnitude_bits(ty));
        self.xor(sign, greatest)
    }

    /// `overflow` is the intrinsic that tells when an addition or a subtraction must saturate.
    pub fn expand_saturating(&mut self, overflow: Intrinsic, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        let [result, overflows] = self.pair([ty, self.with_width(ty, 1)], overflow, &[left, right]);
        let limit = match overflow {
            Intrinsic::UAddOverflow => self.int(ty, -1),
            Intrinsic::USubOverflow => self.zero(ty),
            _ => self.signed_limit(left),
        };
        self.select(overflows, limit, result)
    }

    pub fn expand_saturating_shift(&mut self, signed: bool, value: Value, count: Value) -> Value {
        let result = self.binary(Opcode::Shl, value, count);
        let restored = self.binary(if signed { Opcode::AShr } else { Opcode::LShr }, result, count);
        let limit = if signed { self.signed_limit(value) } else { self.int(self.ty(value), -1) };
        let overflows = self.icmp(Ne, restored, value);
        self.select(overflows, limit, result)
    }

    /// `left` where it is in the order `predicate` to `right`, else `right`.
    pub fn expand_extremum(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let wins = self.icmp(predicate, left, right);
        self.select(wins, left, right)
    }

    /// `scmp` or `ucmp`; `greater` is the predicate of its signedness.
    pub fn expand_three_way(&mut self, greater: IntPredicate, ty: Type, left: Value, right: Value) -> Value {
        let [above, below] = [greater, greater.swapped()].map(|predicate| {
            let holds = self.icmp(predicate, left, right);
            self.cast(Opcode::ZExt, holds, ty)
        });
        self.sub(above, below)
    }

    /// Fixed-point `Mul`, `SDiv` or `UDiv`. Results are rounded down, as LLVM's are.
    pub fn expand_fixed_point(&mut self, opcode: Opcode, signed: bool, saturates: bool, arguments: &[Value]) -> Value {
        let (ty, bits) = (self.ty(arguments[0]), self.width(self.ty(arguments[0])));
        let wide = Type::int(2 * bits + u32::from(opcode == Opcode::SDiv));
        let scale = self.immediate(arguments[2]).min(bits.into()) as u32;
        let [left, right] = [0, 1].map(|index| self.cast(extension(signed), arguments[index], wide));
        let left = if opcode == Opcode::Mul { left } else { self.shl_by(left, scale) };
        let mut result = self.binary(opcode, left, right);
        if opcode == Opcode::Mul {
            result = if signed { self.ashr_by(result, scale) } else { self.lshr_by(result, scale) };
        } else if signed {
            let (restored, signs) = (self.mul(result, right), self.xor(left, right));
            let (is_inexact, is_negative) = (self.icmp(Ne, restored, left), self.is_negative(signs));
            let was_rounded_up = self.and(is_inexact, is_negative);
            let correction = self.cast(Opcode::SExt, was_rounded_up, wide);
            result = self.add(result, correction);
        }
        if saturates {
            let greatest = self.ones(wide, 0..bits - u32::from(signed));
            result = self.apply(if signed { Intrinsic::SMin } else { Intrinsic::UMin }, &[result, greatest]);
            if signed {
                let least = self.not(greatest);
                result = self.apply(Intrinsic::SMax, &[result, least]);
            }
        }
        self.cast(Opcode::Trunc, result, ty)
    }
}
