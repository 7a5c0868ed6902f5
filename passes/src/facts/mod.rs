//! What is known of an integer or a pointer of up to 64 bits: some of its bits, and a range.
//!
//! Facts speak only of values that are not poison. So they may rely on flags, and they do not pass a `freeze`.

mod range;
mod transfer;

pub use range::Range;

use crate::address::global_and_offset;
use pilaster_ir::{Def, Function, Inst, IntPredicate, Linkage, Module, Opcode, Type, Value, sign_extend};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Facts {
    pub zeros: u64,
    pub ones: u64,
    pub range: Range,
}

/// The width of the types that facts are kept for.
#[inline]
pub fn tracked_width(ty: Type) -> Option<u32> {
    if ty == Type::PTR { Some(64) } else { ty.int_bits().filter(|&bits| bits <= 64) }
}

/// The low `bits` bits, for 1 to 64 of them.
#[inline]
pub const fn low_bits(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

impl Facts {
    #[inline]
    pub const fn unknown(bits: u32) -> Self {
        Self { zeros: 0, ones: 0, range: Range::full(bits) }
    }

    #[inline]
    pub fn constant(bits: u32, value: i64) -> Self {
        let range = Range::single(bits, value as u64);
        Self { zeros: !range.start & range.mask, ones: range.start, range }
    }

    /// What is known of a constant integer or address.
    #[inline]
    pub fn of_constant(module: &Module, bits: u32, def: Def) -> Self {
        match def {
            Def::Int(value) => Self::constant(bits, value),
            Def::Zero => Self::constant(bits, 0),
            _ => match global_and_offset(module, def) {
                Some((global, 0..=0x7fff_ffff)) if module.globals[global].linkage != Linkage::ExternWeak => {
                    Self::nonzero(bits)
                }
                _ => Self::unknown(bits),
            },
        }
    }

    #[inline]
    pub fn nonzero(bits: u32) -> Self {
        Self::within(Range::between(bits, 1, u64::MAX))
    }

    #[inline]
    pub fn within(range: Range) -> Self {
        let (least, greatest) = range.unsigned();
        let shared = range.mask & !u64::MAX.checked_shr((least ^ greatest).leading_zeros()).unwrap_or(0);
        Self { zeros: !least & shared, ones: least & shared, range }
    }

    /// Bits that contradict each other, which only poison has, count as unknown.
    #[inline]
    pub fn with_bits(bits: u32, zeros: u64, ones: u64) -> Self {
        let mask = low_bits(bits);
        let (zeros, ones) = (zeros & !ones & mask, ones & !zeros & mask);
        Self { zeros, ones, range: Range::between(bits, ones, !zeros) }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.range.bits()
    }

    #[inline]
    pub fn is_unknown(self) -> bool {
        self.range.is_full() && self.zeros | self.ones == 0
    }

    /// The one possible value, sign-extended.
    #[inline]
    pub fn as_constant(self) -> Option<i64> {
        (self.range.span == 0).then(|| sign_extend(self.range.start as i64, self.bits()))
    }

    /// The bits that may be one.
    #[inline]
    pub fn possible(self) -> u64 {
        !self.zeros & self.range.mask
    }

    #[inline]
    pub fn allows(self, value: i64) -> bool {
        let value = value as u64 & self.range.mask;
        self.range.contains(value) && value & self.zeros == 0 && value & self.ones == self.ones
    }

    #[inline]
    pub fn unsigned(self) -> (u64, u64) {
        self.range.unsigned()
    }

    #[inline]
    pub fn signed(self) -> (i64, i64) {
        self.range.signed()
    }

    #[inline]
    pub fn is_nonnegative(self) -> bool {
        self.zeros >> (self.bits() - 1) != 0
    }

    /// What holds if both do. Where they contradict each other, any answer is right.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        if other.is_unknown() {
            return self;
        } else if self.is_unknown() {
            return other;
        }
        let known = Self::with_bits(self.bits(), self.zeros | other.zeros, self.ones | other.ones);
        let range = self.range.intersect(other.range).and_then(|range| range.intersect(known.range));
        let Some(ranged) = range.map(Self::within) else { return self };
        let (zeros, ones) = (known.zeros | ranged.zeros, known.ones | ranged.ones);
        match (zeros & ones, zeros | ones == ranged.range.mask) {
            (0, true) => Self::constant(self.bits(), ones as i64),
            (0, false) => Self { zeros, ones, range: ranged.range },
            _ => self,
        }
    }

    /// What holds if either does.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        let known = Self::with_bits(self.bits(), self.zeros & other.zeros, self.ones & other.ones);
        Self::within(self.range.union(other.range)).and(known)
    }

    /// The outcome of `self predicate other`, if it is always the same.
    #[inline]
    pub fn compare(self, predicate: IntPredicate, other: Self) -> Option<bool> {
        use IntPredicate::*;
        fn is_less<T: Ord>(left: (T, T), right: (T, T)) -> Option<bool> {
            if left.1 < right.0 { Some(true) } else { (left.0 >= right.1).then_some(false) }
        }
        let outcome = match predicate {
            Eq | Ne if self.range.span == 0 && other.range.span == 0 => Some(self.range == other.range),
            Eq | Ne => {
                let bits_differ = self.zeros & other.ones | self.ones & other.zeros != 0;
                (bits_differ || self.range.intersect(other.range).is_none()).then_some(false)
            }
            Ult | Uge => is_less(self.unsigned(), other.unsigned()),
            Ugt | Ule => is_less(other.unsigned(), self.unsigned()),
            Slt | Sge => is_less(self.signed(), other.signed()),
            Sgt | Sle => is_less(other.signed(), self.signed()),
        };
        outcome.map(|holds| holds == matches!(predicate, Eq | Ult | Ugt | Slt | Sgt))
    }

    /// What `x predicate self` says of `x`.
    pub fn allowed_by(self, predicate: IntPredicate) -> Self {
        use IntPredicate::*;
        let bound = match predicate {
            Eq => return self,
            Ne if self.range.span != 0 => return Self::unknown(self.bits()),
            Ne | Ugt | Uge => self.unsigned().0,
            Ult | Ule => self.unsigned().1,
            Sgt | Sge => self.signed().0 as u64,
            Slt | Sle => self.signed().1 as u64,
        };
        Range::satisfying(self.bits(), predicate, bound).map_or(Self::unknown(self.bits()), Self::within)
    }
}

/// What `x known y` says of `x asked y`.
pub fn implied(known: IntPredicate, asked: IntPredicate) -> Option<bool> {
    let (known, asked) = (outcomes(known), outcomes(asked));
    if known & !asked == 0 { Some(true) } else { (known & asked == 0).then_some(false) }
}

/// The two conditions that are `truth` whenever the one that `inst` makes of them is.
#[inline]
pub fn implied_parts(function: &Function, inst: Inst, truth: bool) -> Option<[Value; 2]> {
    match (function.opcode(inst), function.operands(inst), truth) {
        (Opcode::And, &[first, second], true) | (Opcode::Or, &[first, second], false) => Some([first, second]),
        (Opcode::Select, &[first, second, no], true) if function.as_int(no) == Some(0) => Some([first, second]),
        (Opcode::Select, &[first, yes, second], false) if function.as_int(yes) == Some(-1) => Some([first, second]),
        _ => None,
    }
}

/// Two integers are equal, or else are in one of four pairs of a signed and an unsigned order. A bit for each.
pub fn outcomes(predicate: IntPredicate) -> u8 {
    use IntPredicate::*;
    match predicate {
        Eq => 0b00001,
        Ult => 0b00110,
        Ugt => 0b11000,
        Slt => 0b01010,
        Sgt => 0b10100,
        Ne | Uge | Ule | Sge | Sle => !outcomes(predicate.inverse()) & 0b11111,
    }
}
