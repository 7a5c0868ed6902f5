//! Two's complement integers of any width. Up to 128 bits they need no allocation.

use crate::SmallVec;
use crate::zero_extend;
use core::cmp::Ordering;

/// A bit pattern of one bit or more. Arithmetic wraps, and takes operands of one width.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Int {
    /// Little-endian, with zeros above the width.
    words: SmallVec<[u64; 2]>,
    bits: u32,
}

/// Making and taking apart.
impl Int {
    /// The first `bits` bits of the words that `word` gives for 0, 1 and so on.
    pub fn from_fn(bits: u32, word: impl FnMut(usize) -> u64) -> Int {
        let mut words: SmallVec<[u64; 2]> = (0..bits.div_ceil(64) as usize).map(word).collect();
        if let Some(top) = words.last_mut() {
            *top = zero_extend(*top as i64, (bits - 1) % 64 + 1);
        }
        Int { words, bits }
    }

    pub fn zero(bits: u32) -> Int {
        Int { words: SmallVec::from_elem(0, bits.div_ceil(64) as usize), bits }
    }

    /// `value`, zero-extended or truncated.
    pub fn new(bits: u32, value: u128) -> Int {
        Int::from_fn(bits, |index| if index < 2 { (value >> (64 * index)) as u64 } else { 0 })
    }

    /// `value`, sign-extended or truncated.
    pub fn signed(bits: u32, value: i64) -> Int {
        Int::from_fn(bits, |index| (if index == 0 { value } else { value >> 63 }) as u64)
    }

    /// The least number of this width.
    pub fn least(bits: u32, signed: bool) -> Int {
        Int::new(bits, signed.into()).shift_left(bits - 1)
    }

    /// The greatest number of this width.
    pub fn greatest(bits: u32, signed: bool) -> Int {
        Int::least(bits, signed).complement()
    }

    pub fn bits(&self) -> u32 {
        self.bits
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Bits `64 * index` and up, which are zero past the width.
    pub fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    /// The low 128 bits.
    pub fn low(&self) -> u128 {
        u128::from(self.word(1)) << 64 | u128::from(self.word(0))
    }

    /// The unsigned value, if it is less than `limit`.
    pub fn below(&self, limit: u32) -> Option<u32> {
        (self.active_bits() <= 32).then(|| self.word(0) as u32).filter(|&value| value < limit)
    }

    pub fn bit(&self, index: u32) -> bool {
        self.word(index as usize / 64) >> (index % 64) & 1 != 0
    }

    /// `bits` bits from `offset` on, which are zero past the width.
    pub fn field(&self, offset: u32, bits: u32) -> Int {
        let first = offset as usize / 64;
        Int::from_fn(bits, |index| {
            let pair = u128::from(self.word(first + index + 1)) << 64 | u128::from(self.word(first + index));
            (pair >> (offset % 64)) as u64
        })
    }

    /// Sets the ones of `field` from `offset` on. The field must fit.
    pub fn deposit(&mut self, offset: u32, field: &Int) {
        for (index, &word) in (offset as usize / 64..).zip(&field.words) {
            let pair = u128::from(word) << (offset % 64);
            self.words[index] |= pair as u64;
            if let Some(next) = self.words.get_mut(index + 1) {
                *next |= (pair >> 64) as u64;
            }
        }
    }

    /// Truncates, or extends as a signed or unsigned number.
    pub fn resize(&self, bits: u32, signed: bool) -> Int {
        if signed && self.is_negative() { self.complement().field(0, bits).complement() } else { self.field(0, bits) }
    }

    /// Whether truncation to `bits` bits keeps the signed or unsigned value.
    pub fn fits(&self, bits: u32, signed: bool) -> bool {
        self.resize(bits, signed).resize(self.bits, signed) == *self
    }
}

/// Questions.
impl Int {
    pub fn is_zero(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub fn is_negative(&self) -> bool {
        self.bit(self.bits - 1)
    }

    pub fn count_ones(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// The width without leading zeros.
    pub fn active_bits(&self) -> u32 {
        let top = self.words.iter().rposition(|&word| word != 0);
        top.map_or(0, |index| 64 * index as u32 + self.words[index].ilog2() + 1)
    }

    pub fn trailing_zeros(&self) -> u32 {
        let bottom = self.words.iter().position(|&word| word != 0);
        bottom.map_or(self.bits, |index| 64 * index as u32 + self.words[index].trailing_zeros())
    }

    pub fn compare(&self, other: &Int, signed: bool) -> Ordering {
        let signs = if signed { other.is_negative().cmp(&self.is_negative()) } else { Ordering::Equal };
        signs.then_with(|| self.words.iter().rev().cmp(other.words.iter().rev()))
    }
}

/// Arithmetic.
impl Int {
    pub fn complement(&self) -> Int {
        Int::from_fn(self.bits, |index| !self.words[index])
    }

    /// Combines the words pairwise, from the lowest.
    pub fn zip(&self, other: &Int, mut combine: impl FnMut(u64, u64) -> u64) -> Int {
        Int::from_fn(self.bits, |index| combine(self.words[index], other.words[index]))
    }

    pub fn plus(&self, other: &Int) -> Int {
        let mut sum = 0u128;
        self.zip(other, |left, right| {
            sum = (sum >> 64) + u128::from(left) + u128::from(right);
            sum as u64
        })
    }

    pub fn minus(&self, other: &Int) -> Int {
        self.complement().plus(other).complement()
    }

    pub fn negated_if(&self, negate: bool) -> Int {
        if negate { Int::zero(self.bits).minus(self) } else { self.clone() }
    }

    pub fn times(&self, other: &Int) -> Int {
        let mut product = Int::zero(self.bits).words;
        for (index, &left) in self.words.iter().enumerate().filter(|(_, word)| **word != 0) {
            let mut sum = 0u128;
            for (word, &right) in product[index..].iter_mut().zip(&other.words) {
                sum = (sum >> 64) + u128::from(left) * u128::from(right) + u128::from(*word);
                *word = sum as u64;
            }
        }
        Int::from_fn(self.bits, |index| product[index])
    }

    /// The quotient, rounded towards zero, and the remainder. The divisor must not be zero.
    pub fn divide(&self, divisor: &Int, signed: bool) -> (Int, Int) {
        if signed {
            let (negative, divisor_negative) = (self.is_negative(), divisor.is_negative());
            let (quotient, remainder) = self.negated_if(negative).divide(&divisor.negated_if(divisor_negative), false);
            return (quotient.negated_if(negative != divisor_negative), remainder.negated_if(negative));
        }
        if self.active_bits().max(divisor.active_bits()) <= 128 {
            return (Int::new(self.bits, self.low() / divisor.low()), Int::new(self.bits, self.low() % divisor.low()));
        }
        let (mut quotient, mut remainder) = (Int::zero(self.bits), self.clone());
        for shift in (0..=self.active_bits().saturating_sub(divisor.active_bits())).rev() {
            let multiple = divisor.shift_left(shift);
            if remainder.compare(&multiple, false).is_ge() {
                remainder = remainder.minus(&multiple);
                quotient.deposit(shift, &Int::new(1, 1));
            }
        }
        (quotient, remainder)
    }

    /// Shifts by any count.
    pub fn shift_left(&self, count: u32) -> Int {
        let mut result = Int::zero(self.bits);
        if count < self.bits {
            result.deposit(count, &self.field(0, self.bits - count));
        }
        result
    }

    /// Shifts by any count.
    pub fn shift_right(&self, count: u32, signed: bool) -> Int {
        if signed && self.is_negative() {
            return self.complement().field(count, self.bits).complement();
        }
        self.field(count, self.bits)
    }

    /// Reverses the order of the groups of `group` bits.
    pub fn reverse(&self, group: u32) -> Int {
        let mut result = Int::zero(self.bits);
        for index in 0..self.bits / group {
            result.deposit(self.bits - (index + 1) * group, &self.field(index * group, group));
        }
        result
    }
}
