//! Counting and reordering bits, in scalars of any width and in vectors.

use crate::legalize::rebuild::{Rebuild, Values};
use alloc::vec::Vec;
use pilaster_ir::*;

/// The bits that are in the lower half of each group of two, four and eight.
const LOWER_HALVES: [(u32, i64); 3] =
    [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)];

impl Rebuild<'_, '_> {
    /// `ctpop`, `ctlz` or `cttz`, with a result for zero.
    pub fn expand_bit_count(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        let (ty, bits) = (self.ty(value), self.width(self.ty(value)));
        if self.machine.is_vector(ty) || matches!(bits, 32 | 64) {
            return self.count_by_masks(intrinsic, value);
        }
        let room = if bits < 32 { 32 } else { bits.next_multiple_of(64) };
        let mut padded = self.cast(Opcode::ZExt, value, Type::int(room));
        if intrinsic == Intrinsic::Cttz && room > bits {
            let stop = self.ones(Type::int(room), bits..bits + 1);
            padded = self.or(padded, stop);
        }
        let mut words = self.parts(padded);
        if intrinsic == Intrinsic::Cttz {
            words.reverse();
        }
        // The word that is looked at first comes last, and overrides the others unless it is zero.
        let mut count = self.zero(self.ty(words[0]));
        for (index, word) in words.into_iter().enumerate() {
            count = if intrinsic == Intrinsic::Ctpop {
                let own = self.apply(intrinsic, &[word]);
                self.add(count, own)
            } else if index == 0 {
                self.total(intrinsic, word)
            } else {
                let (own, further) = (self.total(intrinsic, word), self.binary_int(Opcode::Add, count, 64));
                let is_zero = self.icmp_int(IntPredicate::Eq, word, 0);
                self.select(is_zero, further, own)
            };
        }
        if intrinsic == Intrinsic::Ctlz {
            count = self.binary_int(Opcode::Sub, count, (room - bits).into());
        }
        self.resize(Opcode::ZExt, count, ty)
    }

    fn count_by_masks(&mut self, intrinsic: Intrinsic, mut value: Value) -> Value {
        let (ty, bits) = (self.ty(value), self.width(self.ty(value)));
        if intrinsic == Intrinsic::Ctlz {
            for step in 0..bits.ilog2() {
                let lower = self.lshr_by(value, 1 << step);
                value = self.or(value, lower);
            }
            value = self.not(value);
        } else if intrinsic == Intrinsic::Cttz {
            let (inverse, below) = (self.not(value), self.binary_int(Opcode::Sub, value, 1));
            value = self.and(inverse, below);
        }
        for (distance, mask) in LOWER_HALVES {
            let upper = self.lshr_by(value, distance);
            let [lower, upper] = [value, upper].map(|half| self.binary_int(Opcode::And, half, mask));
            value = self.add(lower, upper);
        }
        if ty.is_int() {
            let sums = self.binary_int(Opcode::Mul, value, 0x0101_0101_0101_0101);
            return self.lshr_by(sums, bits - 8);
        }
        for step in 3..bits.ilog2() {
            let upper = self.lshr_by(value, 1 << step);
            value = self.add(value, upper);
        }
        self.binary_int(Opcode::And, value, 0x7f)
    }

    /// `bswap` or `bitreverse`.
    pub fn expand_reversal(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        let (ty, bits) = (self.ty(value), self.width(self.ty(value)));
        if bits == 1 {
            return value;
        } else if ty.is_int() && !self.machine.is_legal(ty) {
            let pieces: Values =
                self.parts(value).into_iter().rev().map(|piece| self.apply(intrinsic, &[piece])).collect();
            let room = self.width(self.ty(pieces[0])) * pieces.len() as u32;
            let reversed = self.join(Type::int(room), &pieces);
            let reversed = self.lshr_by(reversed, room - bits);
            return self.cast(Opcode::Trunc, reversed, ty);
        } else if intrinsic == Intrinsic::Bswap {
            let count = self.types.store_size(ty) as u32;
            let bytes = self.cast(Opcode::BitCast, value, self.types.vector(Type::I8, count));
            let swapped = self.shuffle(bytes, bytes, &Vec::from_iter((0..count).map(|at| at ^ (bits / 8 - 1))));
            return self.cast(Opcode::BitCast, swapped, ty);
        }
        let bytes = if bits == 8 { value } else { self.apply(Intrinsic::Bswap, &[value]) };
        LOWER_HALVES.into_iter().fold(bytes, |value, (distance, mask)| {
            let upper = self.lshr_by(value, distance);
            let [lower, upper] = [value, upper].map(|half| self.binary_int(Opcode::And, half, mask));
            let lower = self.shl_by(lower, distance);
            self.or(lower, upper)
        })
    }

    pub fn expand_carryless_multiply(&mut self, left: Value, right: Value) -> Value {
        let zero = self.zero(self.ty(left));
        let [product, ..] = self.repeat([zero, left, right], |this, [product, left, right]| {
            let is_set = this.cast(Opcode::Trunc, right, Type::I1);
            let term = this.select(is_set, left, zero);
            let [left, right] = match this.ty(left) {
                Type::I1 => [zero; 2],
                _ => [this.shl_by(left, 1), this.lshr_by(right, 1)],
            };
            ([this.xor(product, term), left, right], this.icmp(IntPredicate::Ne, right, zero))
        });
        product
    }
}
