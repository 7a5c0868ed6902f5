//! Integer instructions at any width. Those that fit a word go to [`super::word`].

use super::{Concrete, Fault, Int, Operand, Outcome, word};
use crate::{Effects, Flags, IntPredicate, Module, Opcode, Operation};

pub(super) fn binary(operation: Operation, left: Operand<'_>, right: Operand<'_>) -> Outcome {
    let Operation { opcode, flags, ty, .. } = operation;
    let bits = ty.int_bits().ok_or(Fault::Unsupported)?;
    match (left.value, right.value) {
        (Concrete::Word(left), Concrete::Word(right)) => Ok(word::binary(opcode, flags, bits, *left, *right)?.into()),
        (Concrete::Wide(left), Concrete::Wide(right)) => Ok(wide_binary(opcode, flags, left, right)?.into()),
        _ if !opcode.effects().contains(Effects::TRAPS) => Ok(Concrete::Poison),
        (_, Concrete::Poison) => Err(Fault::Undefined("division by poison")),
        // A poison dividend stands for any value, so for the one that can overflow.
        _ => binary(operation, Operand { ty, value: &Int::least(bits, true).into() }, right).map(|_| Concrete::Poison),
    }
}

/// The sum, difference or product of signed or unsigned numbers, as a signed number wide enough to hold it.
pub(super) fn exact(opcode: Opcode, left: &Int, right: &Int, signed: bool) -> Int {
    let bits = if opcode == Opcode::Mul { 2 * left.bits() + 1 } else { left.bits() + 2 };
    let (left, right) = (left.resize(bits, signed), right.resize(bits, signed));
    match opcode {
        Opcode::Add => left.plus(&right),
        Opcode::Sub => left.minus(&right),
        _ => left.times(&right),
    }
}

fn wide_binary(opcode: Opcode, flags: Flags, left: &Int, right: &Int) -> Result<Option<Int>, Fault> {
    let bits = left.bits();
    let signed = matches!(opcode, Opcode::SDiv | Opcode::SRem | Opcode::AShr);
    let wraps = |fits: &dyn Fn(bool) -> bool| {
        Flags::NUW.when(flags.contains(Flags::NUW) && !fits(false))
            | Flags::NSW.when(flags.contains(Flags::NSW) && !fits(true))
    };
    let arithmetic = |result| (result, wraps(&|signed| exact(opcode, left, right, signed).fits(bits, signed)));
    let (result, violated) = match opcode {
        Opcode::Add => arithmetic(left.plus(right)),
        Opcode::Sub => arithmetic(left.minus(right)),
        Opcode::Mul => arithmetic(left.times(right)),
        Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => {
            if right.is_zero() {
                return Err(word::DIVISION_BY_ZERO);
            } else if signed && right.count_ones() == bits && *left == Int::least(bits, true) {
                return Err(word::DIVISION_OVERFLOW);
            }
            let (quotient, remainder) = left.divide(right, signed);
            let violated = Flags::EXACT.when(!remainder.is_zero());
            (if matches!(opcode, Opcode::UDiv | Opcode::SDiv) { quotient } else { remainder }, violated)
        }
        Opcode::Shl | Opcode::LShr | Opcode::AShr => {
            let Some(count) = right.below(bits) else { return Ok(None) };
            match opcode {
                Opcode::Shl => (left.shift_left(count), wraps(&|signed| left.fits(bits - count, signed))),
                _ => (left.shift_right(count, signed), Flags::EXACT.when(left.trailing_zeros() < count)),
            }
        }
        Opcode::And => (left.zip(right, |a, b| a & b), Flags::NONE),
        Opcode::Or => (left.zip(right, |a, b| a | b), Flags::DISJOINT.when(!left.zip(right, |a, b| a & b).is_zero())),
        Opcode::Xor => (left.zip(right, |a, b| a ^ b), Flags::NONE),
        _ => return Err(Fault::Unsupported),
    };
    Ok((!flags.intersects(violated)).then_some(result))
}

pub(super) fn compare(
    module: &Module,
    predicate: IntPredicate,
    flags: Flags,
    left: Operand<'_>,
    right: Operand<'_>,
) -> Concrete {
    if let (Concrete::Wide(left), Concrete::Wide(right)) = (left.value, right.value) {
        let violated = flags.contains(Flags::SAMESIGN) && left.is_negative() != right.is_negative();
        return (!violated).then(|| word::holds(predicate, left.compare(right, predicate.is_signed()))).into();
    }
    let bits = module.types.bits(left.ty) as u32;
    word::compare(predicate, flags, bits, left.value.low() as u64, right.value.low() as u64).into()
}

/// The address space of 32-bit pointers that widen with their sign.
const SIGNED_POINTER_SPACE: u32 = 270;

/// A cast among integers and pointers.
pub(super) fn cast(module: &Module, operation: Operation, operand: Operand<'_>) -> Concrete {
    let Operation { opcode, flags, ty, .. } = operation;
    let (value, bits) = (operand.int(module), module.types.bits(ty) as u32);
    let violated = flags.contains(Flags::NNEG) && value.is_negative()
        || flags.contains(Flags::NUW) && !value.fits(bits, false)
        || flags.contains(Flags::NSW) && !value.fits(bits, true);
    let signed = opcode == Opcode::SExt
        || opcode == Opcode::AddrSpaceCast && module.types.address_space(operand.ty) == Some(SIGNED_POINTER_SPACE);
    (!violated).then(|| value.resize(bits, signed)).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    /// The two implementations share no arithmetic, so each checks the other.
    #[test]
    fn words_and_wide_integers_agree_at_small_widths() {
        for &opcode in Opcode::ALL.iter().filter(|opcode| opcode.shape() == Shape::IntBinary) {
            for flags in [Flags::NONE, Flags::NUW, Flags::NSW, Flags::EXACT, Flags::DISJOINT] {
                for bits in [1, 2, 4].into_iter().filter(|_| opcode.allowed_flags().contains(flags)) {
                    for (left, right) in (0..1 << (2 * bits)).map(|pair| (pair >> bits, pair % (1 << bits))) {
                        let wide = wide_binary(opcode, flags, &Int::new(bits, left), &Int::new(bits, right));
                        assert_eq!(
                            wide.map(|result| result.map(|int| int.word(0))),
                            word::binary(opcode, flags, bits, left as u64, right as u64),
                            "{opcode:?} {flags:?} i{bits} {left}, {right}"
                        );
                    }
                }
            }
        }
    }
}
