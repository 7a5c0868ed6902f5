//! Conversions between formats, and to and from integers of any width.

use super::is_short;
use crate::legalize::arithmetic::extension;
use crate::legalize::rebuild::Rebuild;
use alloc::format;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// What the runtime library calls a type in the names of its functions.
pub(super) fn mode(ty: Type) -> &'static str {
    match ty {
        Type::HALF => "hf",
        Type::FLOAT => "sf",
        Type::DOUBLE => "df",
        Type::X86_FP80 => "xf",
        Type::FP128 => "tf",
        Type::I64 => "di",
        _ => "ti",
    }
}

impl Rebuild<'_, '_> {
    /// Converts between any two formats.
    pub fn convert_float(&mut self, value: Value, ty: Type) -> Value {
        match self.width(self.ty(value)).cmp(&self.width(ty)) {
            core::cmp::Ordering::Less => self.cast(FPExt, value, ty),
            core::cmp::Ordering::Equal if self.ty(value) != ty => {
                let wider = self.cast(FPExt, value, Type::FLOAT);
                self.cast(FPTrunc, wider, ty)
            }
            _ => self.cast(FPTrunc, value, ty),
        }
    }

    pub fn lower_float_extend(&mut self, value: Value, ty: Type) -> Value {
        let float = match self.ty(value) {
            Type::HALF => self.library(Type::FLOAT, "__extendhfsf2", &[value]),
            Type::BFLOAT => {
                let bits = self.float_bits(value);
                let bits = self.cast(ZExt, bits, Type::I32);
                let bits = self.shl_by(bits, 16);
                self.cast(BitCast, bits, Type::FLOAT)
            }
            from => return self.library(ty, &format!("__extend{}tf2", mode(from)), &[value]),
        };
        self.cast(FPExt, float, ty)
    }

    pub fn lower_float_truncate(&mut self, value: Value, ty: Type) -> Value {
        if ty != Type::BFLOAT {
            return self.library(ty, &format!("__trunc{}{}2", mode(self.ty(value)), mode(ty)), &[value]);
        }
        // Runtime libraries older than GCC 13's do not have this conversion.
        let (bits, is_nan) = (self.round_to_odd(value), self.fcmp(FloatPredicate::Uno, value, value));
        let upper = self.lshr_by(bits, 16);
        let (is_odd, nudged) = (self.binary_int(And, upper, 1), self.binary_int(Add, bits, 0x7fff));
        let rounded = self.add(nudged, is_odd);
        let (rounded, quiet) = (self.lshr_by(rounded, 16), self.binary_int(Or, upper, 0x40));
        let result = self.select(is_nan, quiet, rounded);
        let result = self.cast(Trunc, result, Type::I16);
        self.cast(BitCast, result, ty)
    }

    /// The bits of the `float` next to `value` toward zero, made odd if it is inexact. Rounding that is rounding once.
    fn round_to_odd(&mut self, value: Value) -> Value {
        let nearest = self.cast(FPTrunc, value, Type::FLOAT);
        let bits = self.float_bits(nearest);
        if nearest == value {
            return bits;
        }
        let restored = self.cast(FPExt, nearest, self.ty(value));
        let [restored, exact] = [restored, value].map(|value| self.apply(Intrinsic::Fabs, &[value]));
        let [is_above, is_inexact] = [FloatPredicate::Ogt, FloatPredicate::One].map(|order| {
            let holds = self.fcmp(order, restored, exact);
            self.cast(ZExt, holds, Type::I32)
        });
        let toward_zero = self.sub(bits, is_above);
        self.or(toward_zero, is_inexact)
    }

    pub fn lower_float_to_integer(&mut self, opcode: Opcode, value: Value, ty: Type) -> Value {
        let (from, bits) = (self.ty(value), self.width(ty));
        let result = if is_short(from) {
            let float = self.cast(FPExt, value, Type::FLOAT);
            self.cast(opcode, float, ty)
        } else if bits > 128 {
            self.float_to_huge(value, ty)
        } else if bits < 64 {
            self.cast(FPToSI, value, Type::I64)
        } else if bits > 64 || from == Type::FP128 {
            let (to, sign) = (Type::int(bits.next_multiple_of(64)), if opcode == FPToUI { "uns" } else { "" });
            self.library(to, &format!("__fix{sign}{}{}", mode(from), mode(to)), &[value])
        } else {
            // Only one conversion is made, so that no exception is raised for the other.
            let (limit, zero) = (self.float_power(from, 63), self.zero(from));
            let is_large = self.fcmp(FloatPredicate::Oge, value, limit);
            let excess = self.select(is_large, limit, zero);
            let reduced = self.binary(FSub, value, excess);
            let (low, top) = (self.cast(FPToSI, reduced, ty), self.cast(ZExt, is_large, ty));
            let top = self.shl_by(top, 63);
            self.xor(low, top)
        };
        self.cast(Trunc, result, ty)
    }

    /// Shifts the significand into place. `ty` is wider than any format.
    fn float_to_huge(&mut self, value: Value, ty: Type) -> Value {
        let (format, bits) = (self.format(self.ty(value)), self.float_bits(value));
        let is_negative = self.is_negative(bits);
        let exponent = self.bit_field(bits, format.exponent_start, format.bias.ilog2() + 2);
        let exponent = self.cast(ZExt, exponent, Type::I32);
        let fraction = self.cast(Trunc, bits, Type::int(format.fraction));
        let (fraction, one) = (self.cast(ZExt, fraction, ty), self.ones(ty, format.fraction..format.fraction + 1));
        let significand = self.or(fraction, one);
        let point = self.int(Type::I32, (format.bias + format.fraction).into());
        let up = self.apply(Intrinsic::USubSat, &[exponent, point]);
        let down = self.apply(Intrinsic::USubSat, &[point, exponent]);
        let [up, down] = [up, down].map(|count| self.cast(ZExt, count, ty));
        let raised = self.binary(Shl, significand, up);
        let magnitude = self.binary(LShr, raised, down);
        let is_whole = self.icmp_int(IntPredicate::Uge, exponent, format.bias.into());
        let (magnitude, sign) = (self.select_or(is_whole, magnitude, 0), self.cast(SExt, is_negative, ty));
        self.apply_sign(magnitude, sign)
    }

    pub fn lower_integer_to_float(&mut self, opcode: Opcode, value: Value, ty: Type) -> Value {
        let (bits, signed) = (self.width(self.ty(value)), opcode == SIToFP);
        if is_short(ty) {
            // Whatever `float` rounds is too great for a `half`. A `bfloat` needs a format that does not round.
            let holds = |wider: &Type| ty == Type::HALF || self.format(*wider).fraction + 1 >= bits;
            let wider = [Type::FLOAT, Type::DOUBLE, Type::X86_FP80].into_iter().find(holds).unwrap_or(Type::FP128);
            let converted = self.cast(opcode, value, wider);
            self.cast(FPTrunc, converted, ty)
        } else if bits > 128 {
            self.huge_to_float(signed, value, ty)
        } else if bits < 64 {
            let word = self.cast(extension(signed), value, Type::I64);
            self.cast(SIToFP, word, ty)
        } else if bits > 64 || ty == Type::FP128 {
            let from = Type::int(bits.next_multiple_of(64));
            let value = self.cast(extension(signed), value, from);
            self.library(ty, &format!("__float{}{}{}", if signed { "" } else { "un" }, mode(from), mode(ty)), &[value])
        } else if ty == Type::X86_FP80 {
            let (is_large, converted) = (self.is_negative(value), self.cast(SIToFP, value, ty));
            let (range, zero) = (self.float_power(Type::FLOAT, 64), self.zero(Type::FLOAT));
            let correction = self.select(is_large, range, zero);
            let correction = self.cast(FPExt, correction, ty);
            self.binary(FAdd, converted, correction)
        } else {
            // A large number is halved. Its lowest bit is kept, since it can decide the rounding.
            let (is_large, half, odd) =
                (self.is_negative(value), self.lshr_by(value, 1), self.binary_int(And, value, 1));
            let half = self.or(half, odd);
            let reduced = self.select(is_large, half, value);
            let converted = self.cast(SIToFP, reduced, ty);
            let doubled = self.binary(FAdd, converted, converted);
            self.select(is_large, doubled, converted)
        }
    }

    /// Converts the leading 128 bits, made odd if any bit below them is set, and scales the result.
    fn huge_to_float(&mut self, signed: bool, value: Value, ty: Type) -> Value {
        let (from, format) = (self.ty(value), self.format(ty));
        let magnitude = if signed { self.total(Intrinsic::Abs, value) } else { value };
        let zeros = self.total(Intrinsic::Ctlz, magnitude);
        let (zeros, spare) = (self.cast(Trunc, zeros, Type::I32), self.int(Type::I32, (self.width(from) - 128).into()));
        let scale = self.apply(Intrinsic::USubSat, &[spare, zeros]);
        let count = self.cast(ZExt, scale, from);
        let leading = self.binary(LShr, magnitude, count);
        let restored = self.binary(Shl, leading, count);
        let is_inexact = self.icmp(IntPredicate::Ne, restored, magnitude);
        let (leading, sticky) = (self.cast(Trunc, leading, Type::I128), self.cast(ZExt, is_inexact, Type::I128));
        let leading = self.or(leading, sticky);
        let converted = self.cast(UIToFP, leading, ty);

        let (greatest, bits) = (self.int(Type::I32, format.bias.into()), self.integer_like(ty));
        let scale = self.apply(Intrinsic::UMin, &[scale, greatest]);
        let scale = self.cast(ZExt, scale, bits);
        let (scale, one) = (self.shl_by(scale, format.exponent_start), self.long_int(bits, format.power(0)));
        let factor = self.add(one, scale);
        let factor = self.cast(BitCast, factor, ty);
        let result = self.binary(FMul, converted, factor);
        if !signed {
            return result;
        }
        let (is_negative, negated) = (self.is_negative(value), self.unary(FNeg, result));
        self.select(is_negative, negated, result)
    }

    pub fn expand_saturating_conversion(&mut self, signed: bool, mut value: Value, ty: Type) -> Value {
        if is_short(self.types.scalar(self.ty(value))) {
            value = self.cast(FPExt, value, self.types.shaped_like(self.ty(value), Type::FLOAT));
        }
        let (from, magnitude) = (self.ty(value), self.width(ty) - u32::from(signed));
        let limit = self.format(from).power(magnitude as i32);
        let (converted, greatest) =
            (self.cast(if signed { FPToSI } else { FPToUI }, value, ty), self.ones(ty, 0..magnitude));
        let upper = self.float(from, limit);
        let is_above = self.fcmp(FloatPredicate::Oge, value, upper);
        let mut result = self.select(is_above, greatest, converted);
        let is_valid = if signed {
            let (lower, least) = (self.float(from, limit | 1 << (self.width(from) - 1)), self.sign_bit(ty));
            let is_below = self.fcmp(FloatPredicate::Ole, value, lower);
            result = self.select(is_below, least, result);
            self.fcmp(FloatPredicate::Ord, value, value)
        } else {
            let zero = self.zero(from);
            self.fcmp(FloatPredicate::Ogt, value, zero)
        };
        self.select_or(is_valid, result, 0)
    }
}
