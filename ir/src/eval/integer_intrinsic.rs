//! Integer intrinsics, on scalars that are not poison.

use super::integer::exact;
use super::word::DIVISION_BY_ZERO;
use super::{Concrete, Fault, Int, Operand, Outcome};
use crate::{Intrinsic, Module, Opcode, SmallVec, Type};

/// `ty` is the result's type; for a pair, that of its second field.
pub(super) fn call(module: &Module, intrinsic: Intrinsic, ty: Type, operands: &[Operand<'_>]) -> Outcome {
    use Intrinsic::*;
    let ints: SmallVec<[Int; 4]> = operands.iter().map(|operand| operand.int(module)).collect();
    let (x, bits) = (&ints[0], ints[0].bits());
    let y = ints.get(1).unwrap_or(x);
    // Of each pair of intrinsics below, the signed one's name begins with an `s`.
    let signed = intrinsic.name().trim_start_matches("pilaster.wide.").starts_with('s');
    let count = |count: u32| Int::new(bits, count.into());
    let with_overflow = |opcode| {
        let exact = exact(opcode, x, y, signed);
        [exact.resize(bits, false).into(), Concrete::from(!exact.fits(bits, signed))].into_iter().collect()
    };
    let halves = |wide: Int| (0..2).map(|index| Concrete::Word(wide.word(index))).collect();
    let joined = |first: usize| Int::from_fn(128, |index| ints[first + index].word(0));
    Ok(match intrinsic {
        Abs => (y.is_zero() || *x != Int::least(bits, true)).then(|| x.negated_if(x.is_negative())).into(),
        SMax | UMax => if x.compare(y, signed).is_gt() { x } else { y }.clone().into(),
        SMin | UMin => if x.compare(y, signed).is_lt() { x } else { y }.clone().into(),
        SCmp | UCmp => Int::signed(module.types.bits(ty) as u32, x.compare(y, signed) as i64).into(),
        Bswap => x.reverse(8).into(),
        BitReverse => x.reverse(1).into(),
        Ctpop => count(x.count_ones()).into(),
        Ctlz | Cttz if x.is_zero() && !y.is_zero() => Concrete::Poison,
        Ctlz => count(bits - x.active_bits()).into(),
        Cttz => count(x.trailing_zeros()).into(),
        Fshl | Fshr => {
            let amount = ints[2].divide(&count(bits), false).1.word(0) as u32;
            let left = if intrinsic == Fshl { amount } else { bits - amount };
            x.shift_left(left).plus(&y.shift_right(bits - left, false)).into()
        }
        Clmul => {
            let terms = (0..bits).filter(|&bit| y.bit(bit)).map(|bit| x.shift_left(bit));
            terms.fold(Int::zero(bits), |sum, term| sum.zip(&term, |a, b| a ^ b)).into()
        }
        SAddOverflow | UAddOverflow => with_overflow(Opcode::Add),
        SSubOverflow | USubOverflow => with_overflow(Opcode::Sub),
        SMulOverflow | UMulOverflow => with_overflow(Opcode::Mul),
        SAddSat | UAddSat => saturate(&exact(Opcode::Add, x, y, signed), bits, signed),
        SSubSat | USubSat => saturate(&exact(Opcode::Sub, x, y, signed), bits, signed),
        SShlSat | UShlSat => {
            y.below(bits).map(|count| saturate(&x.resize(2 * bits, signed).shift_left(count), bits, signed)).into()
        }
        SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat => {
            fixed_point(intrinsic, x, y, ints[2].word(0) as u32, signed)?
        }
        PtrMask => x.zip(&y.resize(bits, false), |a, b| a & b).into(),
        WideAdd => halves(joined(0).plus(&joined(2))),
        WideSub => halves(joined(0).minus(&joined(2))),
        WideUMul | WideSMul => halves(exact(Opcode::Mul, x, y, signed)),
        _ => return Err(Fault::Unsupported),
    })
}

/// The number of `bits` bits that is nearest to the signed number `exact`.
fn saturate(exact: &Int, bits: u32, signed: bool) -> Concrete {
    match exact {
        _ if exact.fits(bits, signed) => exact.resize(bits, signed).into(),
        _ if exact.is_negative() => Int::least(bits, signed).into(),
        _ => Int::greatest(bits, signed).into(),
    }
}

/// Either rounding is allowed. This rounds down, as LLVM does.
fn fixed_point(intrinsic: Intrinsic, x: &Int, y: &Int, scale: u32, signed: bool) -> Outcome {
    use Intrinsic::*;
    let bits = x.bits();
    let exact = if matches!(intrinsic, SMulFix | UMulFix | SMulFixSat | UMulFixSat) {
        exact(Opcode::Mul, x, y, signed).shift_right(scale, true)
    } else if y.is_zero() {
        return Err(DIVISION_BY_ZERO);
    } else {
        let (x, y) = (x.resize(2 * bits + 2, signed), y.resize(2 * bits + 2, signed));
        let (quotient, remainder) = x.shift_left(scale).divide(&y, true);
        let rounded_up = !remainder.is_zero() && x.is_negative() != y.is_negative();
        quotient.minus(&Int::new(x.bits(), rounded_up.into()))
    };
    if matches!(intrinsic, SMulFix | UMulFix | SDivFix | UDivFix) && !exact.fits(bits, signed) {
        return Err(Fault::Undefined("fixed-point arithmetic overflows"));
    }
    Ok(saturate(&exact, bits, signed))
}
