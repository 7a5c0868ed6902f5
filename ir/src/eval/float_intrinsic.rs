//! Floating-point intrinsics, on scalars that are not poison.

use super::float::{self, Format, decompose, to_int, widen};
use super::{Concrete, Fault, Int, Operand, Outcome};
use crate::{Intrinsic, Module, Opcode, Type};
use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round};

/// `ty` is the result's type; for a pair, that of its second field.
pub(super) fn call(module: &Module, intrinsic: Intrinsic, ty: Type, operands: &[Operand<'_>]) -> Outcome {
    use Intrinsic::*;
    if !cfg!(feature = "math") {
        return Err(Fault::Unsupported);
    }
    let first = operands[0];
    if intrinsic == ConvertFromFp16 {
        return Ok(Format::of(ty)?.nearest(widen(Operand { ty: Type::HALF, ..first })?));
    }
    let (format, x, bits) = (Format::of(first.ty)?, widen(first)?, ty.int_bits().unwrap_or(0));
    let integral = |round| x.round_to_integral(round).value;
    let magnitude = first.value.low() & !format.sign();
    Ok(match intrinsic {
        Fabs => format.with_bits(magnitude),
        CopySign => format.with_bits(magnitude | operands[1].value.low() & format.sign()),
        Canonicalize => format.nearest(x),
        IsFpClass => (format.class(first.value) & operands[1].value.low() as u32 != 0).into(),
        Sqrt => square_root(format, x),
        Fma => {
            let (y, z) = (widen(operands[1])?, widen(operands[2])?);
            format.round(|round| x.mul_add_r(y, z, round))
        }
        // It may be fused or not. Without the FMA extension it is not.
        FMulAdd => {
            let product = float::binary(Opcode::FMul, first, operands[1])?;
            float::binary(Opcode::FAdd, Operand { value: &product, ..first }, operands[2])?
        }
        MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
            format.nearest(extreme(intrinsic, x, widen(operands[1])?))
        }
        Floor => format.nearest(integral(rustc_apfloat::Round::TowardNegative)),
        Ceil => format.nearest(integral(rustc_apfloat::Round::TowardPositive)),
        Trunc => format.nearest(integral(rustc_apfloat::Round::TowardZero)),
        Rint | NearbyInt | RoundEven => format.nearest(integral(TO_EVEN)),
        Round => format.nearest(integral(AWAY)),
        // Out of range, any value will do. This is the one that the hardware gives.
        LRound | LLRound => to_int(integral(AWAY), bits, true).unwrap_or(Int::least(bits, true)).into(),
        LRint | LLRint => to_int(integral(TO_EVEN), bits, true).unwrap_or(Int::least(bits, true)).into(),
        FpToSiSat | FpToUiSat => saturate(x, bits, intrinsic == FpToSiSat).into(),
        ConvertToFp16 => Format::of(Type::HALF)?.nearest(x),
        Powi => power(format, first, &operands[1].int(module))?,
        Ldexp => scale(format, x, &operands[1].int(module)),
        Frexp => {
            let mut exponent = 0;
            let fraction = format.nearest(x.frexp(&mut exponent));
            [fraction, Int::signed(bits, if x.is_finite() { exponent.into() } else { 0 }).into()].into_iter().collect()
        }
        Modf => {
            let whole = integral(rustc_apfloat::Round::TowardZero);
            let fraction = if x.is_infinite() { Quad::ZERO } else { (x - whole).value };
            [fraction.copy_sign(x), whole].into_iter().map(|part| format.nearest(part)).collect()
        }
        SinCos => [Sin, Cos].into_iter().map(|part| approximate(part, operands)).collect::<Outcome>()?,
        _ => approximate(intrinsic, operands)?,
    })
}

const TO_EVEN: Round = Round::NearestTiesToEven;
const AWAY: Round = Round::NearestTiesToAway;

fn extreme(intrinsic: Intrinsic, x: Quad, y: Quad) -> Quad {
    if x.is_nan() || y.is_nan() {
        let propagates = matches!(intrinsic, Intrinsic::Minimum | Intrinsic::Maximum);
        return if x.is_nan() == propagates { x } else { y };
    }
    let less = x < y || x == y && x.is_negative();
    if less == matches!(intrinsic, Intrinsic::MinNum | Intrinsic::Minimum | Intrinsic::MinimumNum) { x } else { y }
}

fn saturate(x: Quad, bits: u32, signed: bool) -> Int {
    to_int(x, bits, signed).unwrap_or_else(|| match x {
        _ if x.is_nan() => Int::zero(bits),
        _ if x.is_negative() => Int::least(bits, signed),
        _ => Int::greatest(bits, signed),
    })
}

/// Finds the root one bit at a time, until it has a few more than any format.
fn square_root(format: Format, x: Quad) -> Concrete {
    const EXTRA_STEPS: i32 = 60;
    if !x.is_finite_non_zero() || x.is_negative() {
        return format.nearest(if x < Quad::ZERO { Quad::NAN } else { x });
    }
    let (significand, exponent) = decompose(x);
    let (mut digits, mut root, mut remainder) = (significand << (exponent & 1), 0u128, 0u128);
    for _ in 0..64 + EXTRA_STEPS {
        (remainder, digits, root) = (remainder << 2 | digits >> 126, digits << 2, root << 1);
        if remainder > root << 1 {
            remainder -= root << 1 | 1;
            root |= 1;
        }
    }
    format.scaled(false, root | u128::from(remainder != 0), (exponent >> 1) - EXTRA_STEPS)
}

/// Multiplies in the order of the runtime library's `__powidf2`.
fn power(format: Format, base: Operand<'_>, exponent: &Int) -> Outcome {
    let apply = |opcode, left: &Concrete, right: &Concrete| {
        float::binary(opcode, Operand { value: left, ..base }, Operand { value: right, ..base })
    };
    let (one, magnitude) = (format.scaled(false, 1, 0), exponent.negated_if(exponent.is_negative()));
    let (mut result, mut square) = (one.clone(), base.value.clone());
    for bit in 0..magnitude.active_bits() {
        if magnitude.bit(bit) {
            result = apply(Opcode::FMul, &result, &square)?;
        }
        square = apply(Opcode::FMul, &square, &square)?;
    }
    if exponent.is_negative() { apply(Opcode::FDiv, &one, &result) } else { Ok(result) }
}

fn scale(format: Format, x: Quad, exponent: &Int) -> Concrete {
    /// Takes any finite number to zero or to infinity.
    const FAR: u32 = 1 << 16;
    let magnitude = exponent.negated_if(exponent.is_negative()).below(FAR).unwrap_or(FAR) as i32;
    let exponent = if exponent.is_negative() { -magnitude } else { magnitude };
    format.round(|round| {
        let scaled = x.scalbn_r(exponent, round);
        let exact = !x.is_finite() || scaled.scalbn(-exponent) == x;
        if exact { rustc_apfloat::Status::OK.and(scaled) } else { rustc_apfloat::Status::INEXACT.and(scaled) }
    })
}

/// The functions whose last bit differs from one C library to the next.
pub(super) fn approximation(intrinsic: Intrinsic) -> Option<fn(f64, f64) -> f64> {
    Some(match intrinsic {
        Intrinsic::Sin => |x, _| libm::sin(x),
        Intrinsic::Cos => |x, _| libm::cos(x),
        Intrinsic::Tan => |x, _| libm::tan(x),
        Intrinsic::Asin => |x, _| libm::asin(x),
        Intrinsic::Acos => |x, _| libm::acos(x),
        Intrinsic::Atan => |x, _| libm::atan(x),
        Intrinsic::Atan2 => libm::atan2,
        Intrinsic::Sinh => |x, _| libm::sinh(x),
        Intrinsic::Cosh => |x, _| libm::cosh(x),
        Intrinsic::Tanh => |x, _| libm::tanh(x),
        Intrinsic::Pow => libm::pow,
        Intrinsic::Exp => |x, _| libm::exp(x),
        Intrinsic::Exp2 => |x, _| libm::exp2(x),
        Intrinsic::Exp10 => |x, _| libm::exp10(x),
        Intrinsic::Log => |x, _| libm::log(x),
        Intrinsic::Log2 => |x, _| libm::log2(x),
        Intrinsic::Log10 => |x, _| libm::log10(x),
        _ => return None,
    })
}

fn approximate(intrinsic: Intrinsic, operands: &[Operand<'_>]) -> Outcome {
    let format = Format::of(operands[0].ty)?;
    let function = approximation(intrinsic).filter(|_| format.sign() < 1 << 64).ok_or(Fault::Unsupported)?;
    let double = |operand| {
        let double: Double = widen(operand)?.convert(&mut false).value;
        Ok(f64::from_bits(double.to_bits() as u64))
    };
    let result = function(double(operands[0])?, double(operands[operands.len() - 1])?);
    let result = if result.is_nan() { Double::NAN } else { Double::from_bits(result.to_bits().into()) };
    Ok(format.nearest(result.convert(&mut false).value))
}
