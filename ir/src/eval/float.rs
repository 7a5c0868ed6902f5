//! Floating-point instructions, correctly rounded in every format.
//!
//! Every format embeds exactly in `fp128`, so the work is done there. For a narrower result it is rounded
//! to odd, which keeps enough for the second rounding to give what a single one would have.

use super::{Concrete, Fault, Int, Operand, Outcome};
use crate::{Flags, FloatPredicate, Module, Opcode, Operation, Type};
use core::cmp::Ordering;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

/// The shape of a float type's bits.
#[derive(Clone, Copy)]
pub(super) struct Format {
    bits: u32,
    widen: fn(u128) -> Quad,
    narrow: fn(Quad) -> u128,
    class: fn(u128) -> u32,
}

impl Format {
    pub(super) fn of(ty: Type) -> Result<Format, Fault> {
        Ok(match ty {
            Type::FLOAT => Format::new::<Single>(),
            Type::DOUBLE => Format::new::<Double>(),
            _ if !cfg!(feature = "math") => return Err(Fault::Unsupported),
            Type::HALF => Format::new::<Half>(),
            Type::BFLOAT => Format::new::<BFloat>(),
            Type::X86_FP80 => Format::new::<X87DoubleExtended>(),
            Type::FP128 => Format::new::<Quad>(),
            _ => return Err(Fault::Unsupported),
        })
    }

    fn new<F: FloatConvert<Quad>>() -> Format
    where
        Quad: FloatConvert<F>,
    {
        Format {
            bits: F::BITS as u32,
            widen: |bits| F::from_bits(bits).convert(&mut false).value,
            narrow: |value| FloatConvert::<F>::convert(value, &mut false).value.to_bits(),
            class: |bits| class(F::from_bits(bits)),
        }
    }

    pub(super) fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }

    pub(super) fn with_bits(self, bits: u128) -> Concrete {
        Int::new(self.bits, bits).into()
    }

    /// The one bit of `llvm.is.fpclass`'s mask that describes `value`.
    pub(super) fn class(self, value: &Concrete) -> u32 {
        (self.class)(value.low())
    }

    /// The nearest value of this format.
    pub(super) fn nearest(self, value: Quad) -> Concrete {
        self.with_bits((self.narrow)(value))
    }

    /// The result of `operation`, rounded once to this format.
    pub(super) fn round(self, operation: impl FnOnce(Round) -> StatusAnd<Quad>) -> Concrete {
        if self.bits as usize == Quad::BITS {
            return self.nearest(operation(Round::NearestTiesToEven).value);
        }
        let StatusAnd { status, value } = operation(Round::TowardZero);
        let sticky = status.contains(Status::INEXACT) && value.is_finite();
        self.nearest(Quad::from_bits(value.to_bits() | u128::from(sticky)))
    }

    /// `significand * 2^exponent`, which must not be subnormal as an `fp128`.
    pub(super) fn scaled(self, negative: bool, significand: u128, exponent: i32) -> Concrete {
        self.round(|round| {
            let rounded = Quad::from_u128_r(significand, round).map(|value| value.scalbn(exponent));
            rounded.map(|value| if negative { -value } else { value })
        })
    }
}

const NAN_CLASSES: u32 = 0b11;
const INFINITE_CLASSES: u32 = 1 << 2 | 1 << 9;

fn class<F: Float>(value: F) -> u32 {
    let magnitude = match value {
        _ if value.is_nan() => return if value.is_signaling() { 1 } else { 2 },
        _ if value.is_zero() => 0,
        _ if value.is_denormal() => 1,
        _ if value.is_finite() => 2,
        _ => 3,
    };
    1 << if value.is_negative() { 5 - magnitude } else { 6 + magnitude }
}

/// The exact value of a float.
pub(super) fn widen(operand: Operand<'_>) -> Result<Quad, Fault> {
    Ok((Format::of(operand.ty)?.widen)(operand.value.low()))
}

/// A finite `value`'s magnitude as `significand * 2^exponent`, with the significand's bit 112 set unless it is zero.
pub(super) fn decompose(value: Quad) -> (u128, i32) {
    const FRACTION_BITS: i32 = Quad::PRECISION as i32 - 1;
    if value.is_zero() {
        return (0, 0);
    }
    let exponent = value.ilogb() - FRACTION_BITS;
    (value.abs().scalbn(-exponent).to_u128(128).value, exponent)
}

/// Whether `operand` is a scalar float that `nnan` or `ninf` in `flags` rules out.
pub(super) fn violates(flags: Flags, operand: Operand<'_>) -> bool {
    let banned = |flag, classes| if flags.contains(flag) { classes } else { 0 };
    let banned = banned(Flags::NNAN, NAN_CLASSES) | banned(Flags::NINF, INFINITE_CLASSES);
    banned != 0 && Format::of(operand.ty).is_ok_and(|format| format.class(operand.value) & banned != 0)
}

pub(super) fn negate(operand: Operand<'_>) -> Outcome {
    let format = Format::of(operand.ty)?;
    Ok(format.with_bits(operand.value.low() ^ format.sign()))
}

/// A `float` or a `double` as the host has it.
fn native(operand: Operand<'_>) -> Option<f64> {
    match (operand.ty, operand.value) {
        (Type::FLOAT, Concrete::Word(bits)) => Some(f32::from_bits(*bits as u32).into()),
        (Type::DOUBLE, Concrete::Word(bits)) => Some(f64::from_bits(*bits)),
        _ => None,
    }
}

/// The quick way. A double is wide enough for a float's second rounding to be harmless. NaNs take the slow
/// way because their bits depend on the host.
fn native_binary(opcode: Opcode, left: Operand<'_>, right: Operand<'_>) -> Option<u64> {
    let result = match (opcode, native(left)?, native(right)?) {
        (Opcode::FAdd, left, right) => left + right,
        (Opcode::FSub, left, right) => left - right,
        (Opcode::FMul, left, right) => left * right,
        (Opcode::FDiv, left, right) => left / right,
        _ => return None,
    };
    (!result.is_nan()).then(|| if left.ty == Type::FLOAT { (result as f32).to_bits().into() } else { result.to_bits() })
}

pub(super) fn binary(opcode: Opcode, left: Operand<'_>, right: Operand<'_>) -> Outcome {
    if let Some(bits) = native_binary(opcode, left, right) {
        return Ok(bits.into());
    }
    let (format, left, right) = (Format::of(left.ty)?, widen(left)?, widen(right)?);
    Ok(format.round(|round| match opcode {
        Opcode::FAdd => left.add_r(right, round),
        Opcode::FSub => left.sub_r(right, round),
        Opcode::FMul => left.mul_r(right, round),
        Opcode::FDiv => left.div_r(right, round),
        _ => left.c_fmod(right),
    }))
}

pub(super) fn compare(predicate: FloatPredicate, left: Operand<'_>, right: Operand<'_>) -> Outcome {
    let order = match native(left).zip(native(right)) {
        Some((left, right)) => left.partial_cmp(&right),
        None => widen(left)?.partial_cmp(&widen(right)?),
    };
    let holds_for = match order {
        Some(Ordering::Equal) => FloatPredicate::Oeq,
        Some(Ordering::Greater) => FloatPredicate::Ogt,
        Some(Ordering::Less) => FloatPredicate::Olt,
        None => FloatPredicate::Uno,
    };
    Ok((predicate as u8 & holds_for as u8 != 0).into())
}

/// A cast from or to a float, other than `bitcast`.
pub(super) fn cast(module: &Module, operation: Operation, operand: Operand<'_>) -> Outcome {
    let Operation { opcode, flags, ty, .. } = operation;
    if let Some(bits) = ty.int_bits() {
        return Ok(to_int(widen(operand)?, bits, opcode == Opcode::FPToSI).into());
    } else if operand.ty.is_float() {
        return Ok(Format::of(ty)?.nearest(widen(operand)?));
    }
    let value = operand.int(module);
    if flags.contains(Flags::NNEG) && value.is_negative() {
        return Ok(Concrete::Poison);
    }
    let negative = opcode == Opcode::SIToFP && value.is_negative();
    let magnitude = value.negated_if(negative);
    let dropped = magnitude.active_bits().saturating_sub(128);
    let sticky = magnitude.trailing_zeros() < dropped;
    Ok(Format::of(ty)?.scaled(negative, magnitude.field(dropped, 128).low() | u128::from(sticky), dropped as i32))
}

/// `value` without its fraction, if that fits.
pub(super) fn to_int(value: Quad, bits: u32, signed: bool) -> Option<Int> {
    let (significand, exponent) = value.is_finite().then(|| decompose(value))?;
    let (whole, shift) = (significand.unbounded_shr(exponent.min(0).unsigned_abs()), exponent.max(0) as u32);
    let active = 128 - whole.leading_zeros() + shift;
    let exact =
        (active <= bits).then(|| Int::new(bits + 1, whole).shift_left(shift).negated_if(value.is_negative()))?;
    exact.fits(bits, signed).then(|| exact.resize(bits, signed))
}
