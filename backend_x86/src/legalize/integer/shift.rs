//! Shifts of lists of words, and funnel shifts of any width.

use crate::legalize::rebuild::{Rebuild, Values};
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub(super) fn shift_words(&mut self, opcode: Opcode, words: &[Value], count: Value) -> Values {
        let (len, is_left) = (words.len(), opcode == Opcode::Shl);
        let fill = if opcode == Opcode::AShr { self.ashr_by(words[len - 1], 63) } else { self.zero(Type::I64) };
        // First whole words move, and then the bits within them.
        let moved: Values = match self.function().as_int(count) {
            Some(count) => {
                let distance = (count as u64 / 64) as usize;
                let source = |at: usize| if is_left { at.wrapping_sub(distance) } else { at + distance };
                (0..len).map(|at| words.get(source(at)).copied().unwrap_or(fill)).collect()
            }
            None if len == 2 => {
                let bit = self.binary_int(Opcode::And, count, 64);
                let is_far = self.icmp_int(IntPredicate::Ne, bit, 0);
                let far = if is_left { [fill, words[0]] } else { [words[1], fill] };
                far.iter().zip(words).map(|(&far, &near)| self.select(is_far, far, near)).collect()
            }
            None => self.move_words(is_left, words, fill, count),
        };
        let rest = self.binary_int(Opcode::And, count, 63);
        if self.function().as_int(rest) == Some(0) {
            return moved;
        }
        let mut results: Values =
            moved.windows(2).map(|pair| self.funnel_word(is_left, pair[1], pair[0], rest)).collect();
        match is_left {
            true => results.insert(0, self.binary(opcode, moved[0], rest)),
            false => results.push(self.binary(opcode, moved[len - 1], rest)),
        }
        results
    }

    /// `fshl` or `fshr` by a count below 64.
    fn funnel_word(&mut self, is_left: bool, high: Value, low: Value, count: Value) -> Value {
        match (is_left, self.function().as_int(high), self.function().as_int(low), self.function().as_int(count)) {
            (true, _, Some(0), _) => self.binary(Opcode::Shl, high, count),
            (false, Some(0), ..) => self.binary(Opcode::LShr, low, count),
            (true, Some(0), _, Some(count)) => self.lshr_by(low, 64 - count as u32),
            (false, _, Some(0), Some(count)) => self.shl_by(high, 64 - count as u32),
            _ => self.apply(if is_left { Intrinsic::Fshl } else { Intrinsic::Fshr }, &[high, low, count]),
        }
    }

    /// Moves `words` by `count / 64` places, by reading them from memory at an offset.
    fn move_words(&mut self, is_left: bool, words: &[Value], fill: Value, count: Value) -> Values {
        let (fills, len) = (Values::from_elem(fill, words.len()), self.int(Type::I64, words.len() as i64));
        // Too great a count makes poison, but must not read outside the slot.
        let distance = self.lshr_by(count, 6);
        let distance = self.apply(Intrinsic::UMin, &[distance, len]);
        let first = if is_left { self.sub(len, distance) } else { distance };
        let slot = self.spill_words(&if is_left { [&fills, words] } else { [words, &fills] }.concat());
        let start = self.element_address(Type::I64, slot, first);
        self.load_words(start, words.len())
    }

    pub fn expand_funnel_shift(&mut self, is_left: bool, high: Value, low: Value, count: Value) -> Value {
        let (ty, bits) = (self.ty(high), self.width(self.ty(high)));
        let known = self.uniform(count).filter(|&count| count >= 0).map(|count| (count % i64::from(bits)) as u32);
        let (high, low) = match known {
            _ if bits == 1 || known == Some(0) => return if is_left { high } else { low },
            Some(count) => {
                let up = if is_left { count } else { bits - count };
                (self.shl_by(high, up), self.lshr_by(low, bits - up))
            }
            None => {
                let last = self.int(ty, i64::from(bits) - 1);
                let count = match bits.is_power_of_two() {
                    true => self.and(count, last),
                    false => self.binary_int(Opcode::URem, count, bits.into()),
                };
                // The other operand moves in two steps, since it may have to move by the whole width.
                let rest = self.sub(last, count);
                let (high, up, low, down) = match is_left {
                    true => (high, count, self.lshr_by(low, 1), rest),
                    false => (self.shl_by(high, 1), rest, low, count),
                };
                (self.binary(Opcode::Shl, high, up), self.binary(Opcode::LShr, low, down))
            }
        };
        self.or(high, low)
    }
}
