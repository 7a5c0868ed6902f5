//! Instructions that stand for several operations: averages, upper halves of products, and sums of neighbouring
//! lanes. The last two come as arithmetic on the halves of wider lanes.

use super::recipe::{Recipe, Shape, Source};
use crate::machine::Op::*;
use crate::machine::Size::{self, *};
use pilaster_ir::{Intrinsic, Opcode, SmallVec, Value};

/// Rows looked through to learn how many bits of a lane repeat its sign.
const MAX_DEPTH: u32 = 4;

impl Recipe<'_> {
    /// `x + y`, if that is `pmaddwd` or `psadbw`.
    pub fn add_neighbours(&mut self, shape: Shape, x: Value, y: Value) -> Option<Source> {
        match shape.lane {
            B4 => self.sum_of_products(shape, x, y).or_else(|| self.sum_of_products(shape, y, x)),
            B8 => {
                let sum_of = |value: Value, bits| {
                    let [x, y] = self.operands_of(self.uncast(value), Opcode::Add)?;
                    self.whole_of_halves(x, y, bits)
                };
                let bytes = self.uncast(sum_of(sum_of(self.whole_of_halves(x, y, 32)?, 16)?, 8)?);
                let [a, rm] = match self.distance_operands(bytes) {
                    Some([x, y]) => self.commuted(x, y),
                    None => [bytes.into(), self.zero(shape.size)],
                };
                Some(self.binary(Psadbw, shape.size, a, rm))
            }
            _ => None,
        }
    }

    /// `(a | b) - ((a ^ b) >> 1)`, the average that rounds up.
    pub fn average(&mut self, shape: Shape, either: Value, half: Value) -> Option<Source> {
        let op = shape.by_lane([Some(Pavgb), Some(Pavgw), None, None])?;
        let [a, b] = self.operands_of(either, Opcode::Or)?;
        self.operands_of(self.with_constant(half, Opcode::LShr, 1)?, Opcode::Xor)
            .filter(|&pair| pair == [a, b] || pair == [b, a])?;
        let [a, rm] = self.commuted(a, b);
        Some(self.binary(op, shape.size, a, rm))
    }

    /// `even | odd`, if those are the upper halves of the products of a lane's halves with one constant.
    pub fn high_products(&mut self, shape: Shape, even: Value, odd: Value) -> Option<Source> {
        let [low, factor] = self.operands_of(self.with_constant(even, Opcode::LShr, 16)?, Opcode::Mul)?;
        let factor = self.splat(factor).filter(|factor| factor >> 16 == 0 && self.has_integers(shape.size))?;
        let high = self.with_constant(self.with_constant(odd, Opcode::And, 0xffff_0000)?, Opcode::Mul, factor)?;
        let whole = self
            .whole_of_halves(low, high, 16)
            .filter(|&whole| self.with_constant(high, Opcode::LShr, 16) == Some(whole))?;
        Some(self.with_splat(Pmulhuw, shape.with_lane(B2), whole.into(), factor))
    }

    fn with_constant(&self, value: Value, opcode: Opcode, constant: u64) -> Option<Value> {
        self.operands_of(value, opcode).filter(|&[_, right]| self.splat(right) == Some(constant)).map(|[left, _]| left)
    }

    /// The value whose lanes have `x` and `y` as their unsigned halves of `bits` bits.
    fn whole_of_halves(&self, x: Value, y: Value, bits: u32) -> Option<Value> {
        [(x, y), (y, x)].into_iter().find_map(|(low, high)| {
            let whole = self.with_constant(low, Opcode::And, (1 << bits) - 1)?;
            let is_half = self.shape_of(whole)?.lane.bits() == 2 * bits;
            self.with_constant(high, Opcode::LShr, bits.into()).filter(|&other| other == whole && is_half)
        })
    }

    /// The `a` and `b` of bytes that are `umax(a, b) - umin(a, b)`.
    fn distance_operands(&self, value: Value) -> Option<[Value; 2]> {
        let arguments = |value, intrinsic| {
            self.function.defining_inst(value).filter(|&inst| self.function.intrinsic(inst) == Some(intrinsic))?;
            self.operands_of(value, Opcode::Call).map(|[a, b, _]| [a, b])
        };
        let [most, least] = self.operands_of(value, Opcode::Sub).filter(|_| self.lane_of(value) == Some(B1))?;
        let [a, b] = arguments(most, Intrinsic::UMax)?;
        arguments(least, Intrinsic::UMin).filter(|&pair| pair == [a, b] || pair == [b, a])
    }

    fn lane_of(&self, value: Value) -> Option<Size> {
        self.shape_of(value).map(|shape| shape.lane)
    }

    fn sum_of_products(&mut self, shape: Shape, even: Value, odd: Value) -> Option<Source> {
        let whole = |low, high| {
            let whole = self.with_constant(self.with_constant(low, Opcode::AShr, 16)?, Opcode::Shl, 16)?;
            self.with_constant(high, Opcode::AShr, 16).filter(|&other| other == whole)
        };
        let (Some([a, b]), Some([c, d])) = (self.operands_of(even, Opcode::Mul), self.operands_of(odd, Opcode::Mul))
        else {
            return whole(even, odd).map(|x| self.with_splat(Pmaddwd, shape.with_lane(B2), x.into(), 1));
        };
        let orders = [[a, c, b, d], [a, d, b, c], [b, c, a, d], [b, d, a, c]];
        let (x, low, high) = orders.into_iter().find_map(|[a, c, b, d]| Some((whole(a, c)?, b, d)))?;
        let [a, rm] = match whole(low, high) {
            Some(y) => self.commuted(x, y),
            None => {
                let is_short = |value| self.sign_bits(value, MAX_DEPTH) > 16;
                let (low, high) = self.lanes(low).zip(self.lanes(high)).filter(|_| is_short(low) && is_short(high))?;
                let words =
                    SmallVec::<[_; 16]>::from_iter(low.into_iter().zip(high).flat_map(|(low, high)| [low, high]));
                [x.into(), self.constant(shape.with_lane(B2), |word| words[word].unwrap_or(0))]
            }
        };
        Some(self.binary(Pmaddwd, shape.size, a, rm))
    }

    /// The product of 32-bit lanes that both hold 16-bit numbers. With one upper half cleared, it is a sum of two.
    pub fn multiply_short(&mut self, shape: Shape, x: Value, y: Value) -> Option<Source> {
        [x, y].iter().all(|&value| self.sign_bits(value, MAX_DEPTH) > 16).then_some(())?;
        let low = match self.lanes(y) {
            Some(lanes) => self.constant(shape, |lane| lanes[lane].unwrap_or(0) & 0xffff),
            None => self.with_splat(Pand, shape, y.into(), 0xffff),
        };
        Some(self.binary(Pmaddwd, shape.size, x.into(), low))
    }

    /// How many upper bits of each 32-bit lane, or of a 32-bit number, are known to be equal.
    fn sign_bits(&self, value: Value, depth: u32) -> u32 {
        let of_number = |number: u64| (number as i32 ^ (number as i32) >> 31).leading_zeros();
        if let Some(lanes) = self.lanes(value) {
            return lanes.iter().flatten().map(|&lane| of_number(lane)).min().unwrap_or(32);
        }
        let (function, types) = (self.function, &self.module.types);
        let Some(inst) = function.defining_inst(value).filter(|_| depth > 0) else { return 1 };
        let (at, below) = (|index| function.operand(inst, index), |value| self.sign_bits(value, depth - 1));
        let added = || 32 - types.bits(types.scalar(function.ty(at(0)))) as u32;
        let count = || self.splat(at(1)).filter(|&count| count < 32).unwrap_or(0) as u32;
        let bits = match function.opcode(inst) {
            Opcode::SExt => added() + 1,
            Opcode::ZExt => added(),
            Opcode::AShr => count() + 1,
            Opcode::LShr => count(),
            Opcode::And => self.splat(at(1)).map_or(1, |mask| (mask as u32).leading_zeros()),
            Opcode::Add | Opcode::Sub => below(at(0)).min(below(at(1))) - 1,
            // The lanes that nothing is put into are poison.
            Opcode::InsertElement if self.is_poison(at(0)) => below(at(1)),
            Opcode::ShuffleVector if self.is_poison(at(1)) || at(0) == at(1) => below(at(0)),
            _ => 1,
        };
        bits.max(1)
    }

    fn is_poison(&self, value: Value) -> bool {
        self.function.def(value) == pilaster_ir::Def::Poison
    }
}
