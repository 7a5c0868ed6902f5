//! `shl`, `lshr` and `ashr`.

use super::{Binary, Simplifier, is_native};
use crate::facts::low_bits;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

impl Simplifier<'_, '_> {
    pub(super) fn rewrite_shift(
        &mut self,
        row @ Binary { opcode, flags, ty, bits, x, y, .. }: Binary,
    ) -> Option<Value> {
        if self.facts(y).unsigned().0 >= bits.into() {
            return Some(self.poison(ty));
        } else if row.constant == Some(0) || matches!((opcode, self.new.as_int(x)), (_, Some(0)) | (AShr, Some(-1))) {
            return Some(x);
        } else if opcode == AShr && self.facts(x).is_nonnegative() {
            return Some(self.flagged(LShr, flags, x, y));
        }
        // A shift that loses nothing is undone by its reverse.
        let undone = match opcode {
            Shl => self.as_binary(x, LShr).or(self.as_binary(x, AShr)).filter(|_| self.has(x, Flags::EXACT)),
            _ => self.as_binary(x, Shl).filter(|_| self.has(x, if opcode == LShr { Flags::NUW } else { Flags::NSW })),
        };
        match undone {
            Some((a, count)) if count == y => Some(a),
            _ => self.shift_by(row, row.unsigned()? as u32),
        }
    }

    /// `value` as a shift by a constant that is in range.
    #[inline]
    pub(super) fn as_shift(&self, value: Value, opcode: Opcode) -> Option<(Value, u32)> {
        let (bits, (a, count)) = (self.ty(value).int_bits()?, self.with_constant(value, opcode)?);
        let count = zero_extend(count, bits);
        (count < bits.into()).then_some((a, count as u32))
    }

    fn shift_by(&mut self, Binary { opcode, flags, ty, bits, x, .. }: Binary, count: u32) -> Option<Value> {
        let all = low_bits(bits);
        // (a << C1) << C2  ==>  a << (C1 + C2)
        if let Some((a, inner)) = self.as_shift(x, opcode) {
            return Some(match inner + count {
                sum if sum < bits => self.flagged_int(opcode, flags & self.flags_of(x), a, sum.into()),
                _ if opcode == AShr => self.binary_int(AShr, a, (bits - 1).into()),
                _ => self.zero(ty),
            });
        }
        let reverse =
            if opcode == Shl { self.as_shift(x, LShr) } else { self.as_shift(x, Shl).filter(|_| opcode == LShr) };
        if let Some((a, inner)) = reverse.filter(|&(_, inner)| inner == count || self.is_single_use(x)) {
            // (a >> C1) << C2  ==>  (a shifted by the difference) & the bits that survive, and the reverse
            let (other, surviving) =
                if opcode == Shl { (LShr, all >> inner << count) } else { (Shl, (all << inner & all) >> count) };
            let moved = self.binary_int(if inner > count { other } else { opcode }, a, inner.abs_diff(count).into());
            return Some(self.binary_int(And, moved, surviving as i64));
        }
        match opcode {
            // (a * C1) << C2  ==>  a * (C1 << C2)
            Shl if let Some((a, factor)) = self.with_constant(x, Mul).filter(|_| self.is_single_use(x)) => {
                return Some(self.binary_int(Mul, a, factor << count));
            }
            // ((a >> C) & M) << C  ==>  a & (M << C)
            Shl if let Some((shifted, mask)) = self.with_constant(x, And)
                && let Some((a, _)) = self.as_shift(shifted, LShr).filter(|shift| shift.1 == count) =>
            {
                return Some(self.binary_int(And, a, mask << count));
            }
            // (a << C) >>s C  ==>  sext (trunc a)
            AShr if let Some((a, _)) = self
                .as_shift(x, Shl)
                .filter(|shift| shift.1 == count && (is_native(bits - count) || !is_native(bits))) =>
            {
                let narrow = self.cast(Trunc, a, Type::int(bits - count));
                return Some(self.cast(SExt, narrow, ty));
            }
            // The sign of a >>s n is that of a.
            LShr if let Some((a, _)) = self.as_binary(x, AShr).filter(|_| count == bits - 1) => {
                return Some(self.binary_int(LShr, a, count.into()));
            }
            _ => {}
        }
        let simpler = self.demand(x, if opcode == Shl { all >> count } else { all << count & all });
        if simpler != x {
            return Some(self.binary_int(opcode, simpler, count.into()));
        }
        // (a & M) >> C  ==>  (a >> C) & (M >> C)
        let (a, mask) = self.with_constant(x, And).filter(|_| opcode == LShr && self.is_single_use(x))?;
        let shifted = self.binary_int(LShr, a, count.into());
        Some(self.binary_int(And, shifted, (zero_extend(mask, bits) >> count) as i64))
    }

    /// (zext a | zext b << C) >> C  ==>  zext b, for the two halves of a wide integer
    pub(super) fn high_part(&mut self, value: Value, count: i64) -> Option<Value> {
        let ((low, high), bits) = (self.as_binary(value, Or)?, self.ty(value).int_bits()?);
        let (high, _) = self.with_constant(high, Shl).filter(|shift| shift.1 == count)?;
        let width = |extended| Some(i64::from(self.ty(self.as_cast(extended, ZExt)?).int_bits()?));
        (width(low)? <= count && width(high)?.saturating_add(count) <= bits.into()).then_some(high)
    }
}
