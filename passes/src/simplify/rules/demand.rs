//! Simpler forms of a value, when only some of its bits are looked at.

use super::{Simplifier, is_native, word_bits};
use crate::facts::low_bits;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// Rows looked through.
const MAX_DEPTH: u32 = 4;

impl Simplifier<'_, '_> {
    /// A value that agrees with `value` in the bits of `mask`. It is `value` itself if there is no simpler one.
    #[inline]
    pub(super) fn demand(&mut self, value: Value, mask: u64) -> Value {
        self.demand_within(value, mask, MAX_DEPTH).unwrap_or(value)
    }

    fn demand_within(&mut self, value: Value, mask: u64, depth: u32) -> Option<Value> {
        let (inst, ty, depth) = (self.new.defining_inst(value)?, self.ty(value), depth.checked_sub(1)?);
        let (opcode, facts, is_single) = (self.new.opcode(inst), self.facts(value), self.is_single_use(value));
        if mask & !(facts.zeros | facts.ones) == 0 {
            return Some(self.int(ty, (facts.ones & mask) as i64));
        }
        match (opcode, self.new.operands(inst)) {
            (And | Or | Xor | Add | Sub | Mul, &[a, b]) => {
                // A carry only moves up.
                let mask = if matches!(opcode, And | Or | Xor) { mask } else { u64::MAX >> mask.leading_zeros() };
                let (left, right) = (self.facts(a), self.facts(b));
                for (kept, of_kept, dropped) in
                    [(a, left, right), (b, right, left)].into_iter().take(if opcode == Sub { 1 } else { 2 })
                {
                    let changes = if opcode == And { of_kept.possible() & !dropped.ones } else { dropped.possible() };
                    if mask & changes == 0 && opcode != Mul {
                        return Some(self.demand_within(kept, mask, depth).unwrap_or(kept));
                    }
                }
                if !is_single {
                    return None;
                }
                let for_left = if opcode == And && self.new.is_constant(b) { mask & right.possible() } else { mask };
                // Of a constant, only a short one is better than what was written.
                let is_longer = matches!(opcode, Or | Xor) && self.new.as_int(b) > Some(0) && right.ones & !mask != 0;
                let simpler_right = if is_longer {
                    Some(self.int(ty, (right.ones & mask) as i64))
                } else {
                    self.demand_within(b, mask, depth)
                };
                let simpler_left = self.demand_within(a, for_left, depth);
                simpler_left
                    .or(simpler_right)
                    .map(|_| self.binary(opcode, simpler_left.unwrap_or(a), simpler_right.unwrap_or(b)))
            }
            (Shl | LShr | AShr, _) if is_single => {
                let ((a, count), all) = (self.as_shift(value, opcode)?, facts.range.mask);
                let simpler = match opcode {
                    Shl => self.demand_within(a, mask >> count, depth)?,
                    LShr => self.demand_within(a, mask << count & all, depth)?,
                    _ => return (mask & !(all >> count) == 0).then(|| self.binary_int(LShr, a, count.into())),
                };
                Some(self.binary_int(opcode, simpler, count.into()))
            }
            (ZExt | SExt, &[narrow]) if is_single => {
                let own = low_bits(word_bits(self.ty(narrow))?);
                let simpler = if opcode == ZExt {
                    self.demand_within(narrow, mask & own, depth)?
                } else {
                    (mask <= own).then_some(narrow)?
                };
                Some(self.cast(ZExt, simpler, ty))
            }
            _ => None,
        }
    }

    /// The low bits of `value`, computed in the narrow type `ty`, if that takes fewer extensions.
    pub(super) fn narrow(&mut self, value: Value, ty: Type) -> Option<Value> {
        let (from, to) = (self.ty(value).int_bits()?, ty.int_bits()?);
        let pays = (is_native(to) || !is_native(from)) && self.narrowing_gain(value, to, MAX_DEPTH)? >= 0;
        pays.then(|| self.narrowed(value, ty, MAX_DEPTH))
    }

    /// The operands of a row that can be done in `bits` bits.
    fn narrowable(&self, value: Value, bits: u32, depth: u32) -> Option<(Opcode, [Value; 2])> {
        let inst = self.new.defining_inst(value).filter(|_| depth > 0 && self.is_single_use(value))?;
        let opcode = self.new.opcode(inst);
        let is_short = || self.as_shift(value, opcode).is_some_and(|(_, count)| count < bits);
        let is_clear = |wide| word_bits(self.ty(wide)).is_some() && self.facts(wide).possible() >> bits == 0;
        let fits = match opcode {
            Add | Sub | Mul | And | Or | Xor => true,
            Shl => is_short(),
            LShr => is_short() && is_clear(self.new.operand(inst, 0)),
            _ => false,
        };
        fits.then(|| (opcode, [0, 1].map(|index| self.new.operand(inst, index))))
    }

    /// The extensions that narrowing a row removes, less the truncations that it adds; `None` if it removes none.
    fn narrowing_gain(&self, value: Value, bits: u32, depth: u32) -> Option<i32> {
        let gains = self.narrowable(value, bits, depth)?.1.map(|operand| match self.as_extension(operand) {
            Some((_, narrow)) => (self.ty(narrow).int_bits() <= Some(bits)).then_some(1),
            None => self.narrowing_gain(operand, bits, depth - 1),
        });
        let operands = self.new.operands(self.new.defining_inst(value)?);
        let truncations =
            gains.iter().zip(operands).filter(|(gain, operand)| gain.is_none() && !self.new.is_constant(**operand));
        Some(gains.iter().flatten().copied().reduce(|first, second| first + second)? - truncations.count() as i32)
    }

    fn narrowed(&mut self, value: Value, ty: Type, depth: u32) -> Value {
        let bits = self.module.types.bits(ty) as u32;
        match self.narrowable(value, bits, depth).filter(|_| self.narrowing_gain(value, bits, depth).is_some()) {
            Some((opcode, operands)) => {
                let [left, right] = operands.map(|operand| self.narrowed(operand, ty, depth - 1));
                self.binary(opcode, left, right)
            }
            None => self.cast(Trunc, value, ty),
        }
    }
}
