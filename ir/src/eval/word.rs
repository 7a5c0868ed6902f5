//! Integer instructions of up to 64 bits, on plain words. Bits above the width are zero, in and out.

use super::Fault;
use crate::{Flags, IntPredicate, Opcode, sign_extend, zero_extend};

pub(super) const DIVISION_BY_ZERO: Fault = Fault::Undefined("division by zero");
pub(super) const DIVISION_OVERFLOW: Fault = Fault::Undefined("signed division overflows");

/// An instruction of [`crate::Shape::IntBinary`]. `None` is poison.
#[inline]
pub fn binary(opcode: Opcode, flags: Flags, bits: u32, left: u64, right: u64) -> Result<Option<u64>, Fault> {
    let (signed_left, signed_right) = (sign_extend(left as i64, bits), sign_extend(right as i64, bits));
    let wrapping = |unsigned: u128, signed: i128| {
        let result = zero_extend(unsigned as i64, bits);
        let violated = Flags::NUW.when(unsigned != u128::from(result))
            | Flags::NSW.when(signed != i128::from(sign_extend(result as i64, bits)));
        (result, violated)
    };
    let (wide, signed_wide) = (u128::from(left), i128::from(signed_left));
    let (result, violated) = match opcode {
        Opcode::Add => wrapping(wide + u128::from(right), signed_wide + i128::from(signed_right)),
        Opcode::Sub => wrapping(wide.wrapping_sub(right.into()), signed_wide - i128::from(signed_right)),
        Opcode::Mul => wrapping(wide * u128::from(right), signed_wide * i128::from(signed_right)),
        Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem if right == 0 => return Err(DIVISION_BY_ZERO),
        Opcode::SDiv | Opcode::SRem if signed_right == -1 && left == 1 << (bits - 1) => return Err(DIVISION_OVERFLOW),
        Opcode::UDiv => (left / right, Flags::EXACT.when(!left.is_multiple_of(right))),
        Opcode::SDiv => ((signed_left / signed_right) as u64, Flags::EXACT.when(signed_left % signed_right != 0)),
        Opcode::URem => (left % right, Flags::NONE),
        Opcode::SRem => ((signed_left % signed_right) as u64, Flags::NONE),
        Opcode::Shl | Opcode::LShr | Opcode::AShr if right >= bits.into() => return Ok(None),
        Opcode::Shl => wrapping(wide << right, signed_wide << right),
        Opcode::LShr => (left >> right, Flags::EXACT.when(left >> right << right != left)),
        Opcode::AShr => ((signed_left >> right) as u64, Flags::EXACT.when(left >> right << right != left)),
        Opcode::And => (left & right, Flags::NONE),
        Opcode::Or => (left | right, Flags::DISJOINT.when(left & right != 0)),
        Opcode::Xor => (left ^ right, Flags::NONE),
        _ => return Err(Fault::Unsupported),
    };
    Ok((!flags.intersects(violated)).then(|| zero_extend(result as i64, bits)))
}

/// An `icmp`. `None` is poison.
#[inline]
pub fn compare(predicate: IntPredicate, flags: Flags, bits: u32, left: u64, right: u64) -> Option<bool> {
    let signs_differ = (left ^ right) >> (bits - 1) != 0;
    let order = if predicate.is_signed() && signs_differ { right.cmp(&left) } else { left.cmp(&right) };
    (!(signs_differ && flags.contains(Flags::SAMESIGN))).then(|| holds(predicate, order))
}

/// Whether `predicate` accepts operands that are in this order, taken with the predicate's signedness.
#[inline]
pub fn holds(predicate: IntPredicate, order: core::cmp::Ordering) -> bool {
    match predicate {
        IntPredicate::Eq => order.is_eq(),
        IntPredicate::Ne => order.is_ne(),
        IntPredicate::Ugt | IntPredicate::Sgt => order.is_gt(),
        IntPredicate::Uge | IntPredicate::Sge => order.is_ge(),
        IntPredicate::Ult | IntPredicate::Slt => order.is_lt(),
        IntPredicate::Ule | IntPredicate::Sle => order.is_le(),
    }
}

/// A `trunc`, `zext` or `sext`. `None` is poison.
#[inline]
pub fn cast(opcode: Opcode, flags: Flags, from: u32, to: u32, value: u64) -> Option<u64> {
    let signed = sign_extend(value as i64, from);
    let result = zero_extend(if opcode == Opcode::SExt { signed } else { value as i64 }, to);
    let violated = Flags::NNEG.when(signed < 0)
        | Flags::NUW.when(result != value)
        | Flags::NSW.when(sign_extend(result as i64, to) != signed);
    (!flags.intersects(violated)).then_some(result)
}
