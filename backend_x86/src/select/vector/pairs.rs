//! Instructions that stand for several operations: averages, saturating packs, upper halves of products, and sums of
//! neighbouring lanes. The last two come as arithmetic on the halves of wider lanes.

use super::recipe::{Recipe, Shape, Source, Step};
use crate::Features;
use crate::machine::Op::*;
use crate::machine::Size::{self, *};
use pilaster_ir::{Intrinsic, Opcode, SmallVec, Value, zero_extend};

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

    /// `even | odd`, if those are the upper halves of the products of the halves of two lanes.
    pub fn high_products(&mut self, shape: Shape, even: Value, odd: Value) -> Option<Source> {
        (shape.lane == B4 && self.has_integers(shape.size)).then_some(())?;
        let (even, odd) =
            (self.with_constant(even, Opcode::LShr, 16)?, self.with_constant(odd, Opcode::And, 0xffff_0000)?);
        [(Pmulhuw, false), (Pmulhw, true)].into_iter().find_map(|(op, is_signed)| {
            let [a, rm] = self.factors(shape, even, odd, is_signed)?;
            Some(self.binary(op, shape.size, a, rm))
        })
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
        let [most, least] = self.operands_of(value, Opcode::Sub).filter(|_| self.lane_of(value) == Some(B1))?;
        let [a, b] = self.arguments_of(most, Intrinsic::UMax)?;
        self.arguments_of(least, Intrinsic::UMin).filter(|&pair| pair == [a, b] || pair == [b, a])
    }

    fn lane_of(&self, value: Value) -> Option<Size> {
        self.shape_of(value).map(|shape| shape.lane)
    }

    /// The value whose 32-bit lanes have `low` and `high` as their halves.
    fn whole_of_words(&self, low: Value, high: Value, is_signed: bool) -> Option<Value> {
        let (whole, shift) = match is_signed {
            true => (self.with_constant(self.with_constant(low, Opcode::AShr, 16)?, Opcode::Shl, 16)?, Opcode::AShr),
            false => (self.with_constant(low, Opcode::And, 0xffff)?, Opcode::LShr),
        };
        self.with_constant(high, shift, 16).filter(|&other| other == whole)
    }

    /// The two vectors of 16-bit lanes whose even and odd lanes have these products.
    fn factors(&mut self, shape: Shape, even: Value, odd: Value, is_signed: bool) -> Option<[Source; 2]> {
        let ([a, b], [c, d]) = (self.operands_of(even, Opcode::Mul)?, self.operands_of(odd, Opcode::Mul)?);
        let orders = [[a, c, b, d], [a, d, b, c], [b, c, a, d], [b, d, a, c]];
        let (x, low, high) =
            orders.into_iter().find_map(|[a, c, b, d]| Some((self.whole_of_words(a, c, is_signed)?, b, d)))?;
        if let Some(y) = self.whole_of_words(low, high, is_signed) {
            return Some(self.commuted(x, y));
        }
        let words = SmallVec::<[_; 16]>::from_iter(
            self.lanes(low)?.into_iter().zip(self.lanes(high)?).flat_map(|(low, high)| [low, high]),
        );
        let is_short = |&word: &u64| (word as u32).wrapping_add(u32::from(is_signed) << 15) >> 16 == 0;
        words
            .iter()
            .flatten()
            .all(is_short)
            .then(|| [x.into(), self.constant(shape.with_lane(B2), |word| words[word].unwrap_or(0))])
    }

    fn sum_of_products(&mut self, shape: Shape, even: Value, odd: Value) -> Option<Source> {
        if let Some(x) = self.whole_of_words(even, odd, true) {
            return Some(self.with_splat(Pmaddwd, shape.with_lane(B2), x.into(), 1));
        }
        self.factors(shape, even, odd, true).map(|[a, rm]| self.binary(Pmaddwd, shape.size, a, rm))
    }

    /// The low halves of the lanes of both sources by one instruction, if its saturation is wanted or does no harm.
    pub fn pack_saturating(&mut self, wide: Shape, sources: [Source; 2]) -> Option<Source> {
        let choices = [
            (B2, Packsswb, -0x80, 0x7f),
            (B2, Packuswb, 0, 0xff),
            (B4, Packssdw, -0x8000, 0x7fff),
            (B4, Packusdw, 0, 0xffff),
        ];
        let (op, x, y) = choices.into_iter().find_map(|(lane, op, least, most)| {
            (lane == wide.lane && (op != Packusdw || self.has(Features::SSE41))).then_some(())?;
            let [x, y] = sources.map(|source| {
                let (value, half) = self.as_half(source)?;
                Some((self.before_saturation(value, lane, least, most)?, half))
            });
            Some((op, x?, y?))
        })?;
        let [x, y] = [x, y].map(|(value, half)| self.half(value.into(), half));
        Some(self.binary(op, wide.size, x, y))
    }

    /// The value that `source` is, or is the upper half of, and the number of that half.
    fn as_half(&self, source: Source) -> Option<(Value, usize)> {
        match source {
            Source::Value(value) => Some((value, 0)),
            Source::Step(index)
                if let Step { op: Vextractf128, a: Source::Value(value), .. } = self.steps[usize::from(index)] =>
            {
                Some((value, 1))
            }
            _ => None,
        }
    }

    /// A value that gives the lanes of `value` when it is limited to this range.
    fn before_saturation(&self, value: Value, lane: Size, least: i64, most: i64) -> Option<Value> {
        let value = self.uncast(value);
        if least < 0 && self.is_mask(value, lane, MAX_DEPTH) {
            return Some(value);
        }
        self.lane_of(value).filter(|&own| own == lane)?;
        let limited = |value, end, bound| {
            let [subject, limit] = self.arguments_of(value, end)?;
            (self.splat(limit) == Some(zero_extend(bound, lane.bits()))).then_some(subject)
        };
        let subject = limited(value, Intrinsic::SMin, most).and_then(|inner| limited(inner, Intrinsic::SMax, least));
        subject.or((lane == B4 && least < 0 && self.sign_bits(value, MAX_DEPTH) > 16).then_some(value))
    }

    /// Whether each piece of `value` that is as long as `lane` is all ones or all zeros.
    fn is_mask(&self, value: Value, lane: Size, depth: u32) -> bool {
        let (function, value) = (self.function, self.uncast(value));
        let (Some(inst), Some(own), 1..) = (function.defining_inst(value), self.lane_of(value), depth) else {
            return self.is_all_ones(value) || self.is_zero(value);
        };
        let are_masks = |lane| function.operands(inst).iter().all(|&operand| self.is_mask(operand, lane, depth - 1));
        match function.opcode(inst) {
            Opcode::ICmp | Opcode::FCmp => own >= lane,
            Opcode::And | Opcode::Or | Opcode::Xor | Opcode::BitCast => are_masks(lane),
            Opcode::ShuffleVector | Opcode::Select => own >= lane && are_masks(own),
            _ => false,
        }
    }

    fn arguments_of(&self, value: Value, intrinsic: Intrinsic) -> Option<[Value; 2]> {
        self.function.defining_inst(value).filter(|&inst| self.function.intrinsic(inst) == Some(intrinsic))?;
        self.operands_of(value, Opcode::Call).map(|[a, b, _]| [a, b])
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
