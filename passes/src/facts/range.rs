//! A run of integers that may wrap around, so that one form serves signed and unsigned bounds and `!=`.

use super::low_bits;
use pilaster_ir::{IntPredicate, sign_extend};

/// The integers from `start` to `start + span`, modulo `mask + 1`. It is never empty.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Range {
    pub start: u64,
    pub span: u64,
    pub mask: u64,
}

impl Range {
    #[inline]
    pub const fn full(bits: u32) -> Self {
        Self { start: 0, span: low_bits(bits), mask: low_bits(bits) }
    }

    #[inline]
    pub fn single(bits: u32, value: u64) -> Self {
        Self::between(bits, value, value)
    }

    /// From `first` up to and including `last`.
    #[inline]
    pub fn between(bits: u32, first: u64, last: u64) -> Self {
        let mask = low_bits(bits);
        Self { start: first & mask, span: last.wrapping_sub(first) & mask, mask }
    }

    /// What the integers from `least` to `greatest` become when they are cut to `bits` bits.
    #[inline]
    pub fn wrapping(bits: u32, least: i128, greatest: i128) -> Self {
        let fits = greatest.abs_diff(least) < low_bits(bits).into();
        if fits { Self::between(bits, least as u64, greatest as u64) } else { Self::full(bits) }
    }

    /// Exactly the `x` for which `x predicate bound` holds, if there are any.
    pub fn satisfying(bits: u32, predicate: IntPredicate, bound: u64) -> Option<Self> {
        use IntPredicate::*;
        let least = if predicate.is_signed() { 1 << (bits - 1) } else { 0u64 };
        match predicate {
            Eq => Some(Self::single(bits, bound)),
            Ule | Sle => Some(Self::between(bits, least, bound)),
            Uge | Sge => Some(Self::between(bits, bound, least.wrapping_sub(1))),
            Ne | Ult | Slt | Ugt | Sgt => Self::satisfying(bits, predicate.inverse(), bound)?.complement(),
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        64 - self.mask.leading_zeros()
    }

    #[inline]
    pub fn last(self) -> u64 {
        self.start.wrapping_add(self.span) & self.mask
    }

    #[inline]
    pub fn is_full(self) -> bool {
        self.span == self.mask
    }

    #[inline]
    pub fn contains(self, value: u64) -> bool {
        value.wrapping_sub(self.start) & self.mask <= self.span
    }

    #[inline]
    pub fn shifted(self, addend: u64) -> Self {
        Self { start: self.start.wrapping_add(addend) & self.mask, ..self }
    }

    pub fn complement(self) -> Option<Self> {
        (!self.is_full()).then(|| Self::between(self.bits(), self.last().wrapping_add(1), self.start.wrapping_sub(1)))
    }

    #[inline]
    pub fn unsigned(self) -> (u64, u64) {
        if self.span <= self.mask - self.start { (self.start, self.start + self.span) } else { (0, self.mask) }
    }

    #[inline]
    pub fn signed(self) -> (i64, i64) {
        let sign = self.mask ^ self.mask >> 1;
        let (least, greatest) = Self { start: self.start ^ sign, ..self }.unsigned();
        (sign_extend((least ^ sign) as i64, self.bits()), sign_extend((greatest ^ sign) as i64, self.bits()))
    }

    /// The common part, unless that is two runs.
    #[inline]
    pub fn exact_intersection(self, other: Self) -> Option<Option<Self>> {
        if self.is_full() || other.is_full() {
            return Some(Some(if self.is_full() { other } else { self }));
        }
        let other = other.shifted(self.start.wrapping_neg());
        let (first, last) = match (other.start <= other.last(), other.start <= self.span) {
            (true, false) => return Some(None),
            (true, true) => (other.start, other.last()),
            (false, false) => (0, other.last()),
            (false, true) => return None,
        };
        Some(Some(Self { start: first, span: last.min(self.span) - first, mask: self.mask }.shifted(self.start)))
    }

    /// A range that holds the common part, if there is one.
    #[inline]
    pub fn intersect(self, other: Self) -> Option<Self> {
        self.exact_intersection(other).unwrap_or(Some(if other.span < self.span { other } else { self }))
    }

    /// The shortest range that holds both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        let reach = |from: Self, to: Self| {
            (to.start.wrapping_sub(from.start) & self.mask).saturating_add(to.span).clamp(from.span, self.mask)
        };
        let (own, others) = (reach(self, other), reach(other, self));
        if own <= others { Self { span: own, ..self } } else { Self { span: others, ..other } }
    }
}
