//! What is done on the bits of a float, for every format and for vectors: signs, classes and extrema.

use crate::legalize::rebuild::Rebuild;
use pilaster_ir::*;

/// The fields of a format, below its sign.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// The bits of the significand after the point.
    pub fraction: u32,
    /// Where the exponent starts. Only x87's format has a bit between the two, for the one before the point.
    pub exponent_start: u32,
    pub bias: u32,
}

impl Format {
    pub fn of(ty: Type) -> Format {
        let (fraction, exponent_start, bias) = match ty {
            Type::HALF => (10, 10, 15),
            Type::BFLOAT => (7, 7, 127),
            Type::FLOAT => (23, 23, 127),
            Type::DOUBLE => (52, 52, 1023),
            Type::X86_FP80 => (63, 64, 16383),
            _ => (112, 112, 16383),
        };
        Format { fraction, exponent_start, bias }
    }

    /// The bits of two to the power of `exponent`, or of infinity if that is too great.
    pub fn power(self, exponent: i32) -> u128 {
        let biased = self.bias.saturating_add_signed(exponent).min(2 * self.bias + 1);
        u128::from(biased) << self.exponent_start | u128::from(self.exponent_start - self.fraction) << self.fraction
    }
}

impl Rebuild<'_, '_> {
    pub(super) fn format(&self, ty: Type) -> Format {
        Format::of(self.types.scalar(ty))
    }

    pub fn float_power(&mut self, ty: Type, exponent: i32) -> Value {
        self.float(ty, self.format(ty).power(exponent))
    }

    pub(super) fn float_bits(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        self.cast(Opcode::BitCast, value, self.with_width(ty, self.width(ty)))
    }

    pub fn flip_sign(&mut self, value: Value) -> Value {
        let bits = self.float_bits(value);
        let sign = self.sign_bit(self.ty(bits));
        let flipped = self.xor(bits, sign);
        self.cast(Opcode::BitCast, flipped, self.ty(value))
    }

    /// The magnitude of `value`, with the sign of `sign` if there is one.
    pub fn expand_copy_sign(&mut self, value: Value, sign: Option<Value>) -> Value {
        let bits = self.float_bits(value);
        let mask = self.magnitude_bits(self.ty(bits));
        let mut result = self.and(bits, mask);
        if let Some(sign) = sign {
            let (sign, mask) = (self.float_bits(sign), self.sign_bit(self.ty(bits)));
            let sign = self.and(sign, mask);
            result = self.or(result, sign);
        }
        self.cast(Opcode::BitCast, result, self.ty(value))
    }

    /// `is.fpclass`. Each class is a range of bit patterns, so a run of classes takes one comparison.
    pub fn expand_class_test(&mut self, value: Value, classes: u64) -> Value {
        let (format, bits) = (self.format(self.ty(value)), self.float_bits(value));
        let ty = self.ty(bits);
        let (infinity, sign) = (format.power(i32::MAX), 1 << (self.width(ty) - 1));
        let starts =
            [0, 1, 1 << format.exponent_start, infinity, infinity + 1, infinity | 1 << (format.fraction - 1), sign];
        // For each sign, the bits of `classes` for zero, subnormal, normal, infinite, signalling and quiet.
        let [positive, negative] =
            [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]].map(|bits| bits.map(|bit| classes >> bit & 1 != 0));
        let mask = self.magnitude_bits(ty);
        let (tested, halves) = match positive == negative {
            true => (self.and(bits, mask), &[(positive, 0)][..]),
            false => (bits, &[(positive, 0), (negative, sign)][..]),
        };
        let mut result = self.zero(self.with_width(ty, 1));
        for (wanted, sign) in halves {
            let mut first = 0;
            for run in wanted.chunk_by(bool::eq) {
                if run[0] {
                    let [start, len] = [sign + starts[first], starts[first + run.len()] - starts[first]];
                    let [start, len] = [start, len].map(|number| self.long_int(ty, number));
                    let distance = self.sub(tested, start);
                    let is_within = self.icmp(IntPredicate::Ult, distance, len);
                    result = self.or(result, is_within);
                }
                first += run.len();
            }
        }
        result
    }

    pub(super) fn long_int(&mut self, ty: Type, number: u128) -> Value {
        let module = self.module();
        self.constant(module.splat(ty, module.wide_int(self.types.scalar(ty), &[number as u64, (number >> 64) as u64])))
    }

    pub fn expand_float_extremum(&mut self, intrinsic: Intrinsic, flags: Flags, left: Value, right: Value) -> Value {
        use Intrinsic::*;
        let is_minimum = matches!(intrinsic, MinNum | Minimum | MinimumNum);
        // A NaN on the right is passed over, and one on the left stays.
        let right_wins = self.fcmp(if is_minimum { FloatPredicate::Olt } else { FloatPredicate::Ogt }, right, left);
        let mut result = self.select(right_wins, right, left);
        if !matches!(intrinsic, MinNum | MaxNum) && !flags.contains(Flags::NSZ) {
            // Equal operands differ at most in the sign of a zero.
            let are_equal = self.fcmp(FloatPredicate::Oeq, left, right);
            let [left_bits, right_bits] = [left, right].map(|value| self.float_bits(value));
            let merged = self.binary(if is_minimum { Opcode::Or } else { Opcode::And }, left_bits, right_bits);
            let merged = self.cast(Opcode::BitCast, merged, self.ty(left));
            result = self.select(are_equal, merged, result);
        }
        if flags.contains(Flags::NNAN) {
            return result;
        }
        let tested = if matches!(intrinsic, Minimum | Maximum) { right } else { left };
        let is_nan = self.fcmp(FloatPredicate::Uno, tested, tested);
        self.select(is_nan, right, result)
    }

    /// Rounds halves away from zero by way of `trunc`, where that is an instruction.
    pub fn expand_round(&mut self, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        if !self.machine.rounds(self.types.scalar(ty)) {
            return None;
        }
        let almost_half = self.float(ty, self.format(ty).power(-1) - 1);
        let nudge = self.apply(Intrinsic::CopySign, &[almost_half, value]);
        let nudged = self.binary(Opcode::FAdd, value, nudge);
        Some(self.apply(Intrinsic::Trunc, &[nudged]))
    }
}
