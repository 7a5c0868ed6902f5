//! Addition, multiplication and comparison of integers that are lists of words, the lowest first.

use crate::legalize::rebuild::{Rebuild, Values};
use pilaster_ir::*;

/// The most words that are multiplied without a loop. The unrolled code is quadratic.
const MAX_UNROLLED_WORDS: usize = 8;

pub(super) const WORD_ALIGN: Align = Align::at_least(8);

impl Rebuild<'_, '_> {
    /// `Add` or `Sub` on two words each.
    fn add_pairs(&mut self, opcode: Opcode, left: [Value; 2], right: [Value; 2]) -> [Value; 2] {
        let is_zero = |word| self.function().as_int(word) == Some(0);
        if is_zero(right[0]) || opcode == Opcode::Add && is_zero(left[0]) {
            return [0, 1].map(|index| self.binary(opcode, left[index], right[index]));
        }
        let intrinsic = if opcode == Opcode::Add { Intrinsic::WideAdd } else { Intrinsic::WideSub };
        self.pair([Type::I64; 2], intrinsic, &[left[0], left[1], right[0], right[1]])
    }

    pub(super) fn add_words(&mut self, opcode: Opcode, lefts: &[Value], rights: &[Value]) -> Values {
        let zero = self.zero(Type::I64);
        let (mut results, mut carry) = (Values::new(), zero);
        for (&left, &right) in lefts.iter().zip(rights).take(lefts.len() - 2) {
            let partial = self.add_pairs(opcode, [left, zero], [right, zero]);
            let [word, high] = self.add_pairs(opcode, partial, [carry, zero]);
            carry = if opcode == Opcode::Add { high } else { self.sub(zero, high) };
            results.push(word);
        }
        let [left, right] = [lefts, rights].map(|words| *words.last_chunk().expect("there are two words or more"));
        let top = self.add_pairs(opcode, left, right);
        results.extend(self.add_pairs(opcode, top, [carry, zero]));
        results
    }

    /// Both words of `left * right + addends`, which cannot overflow.
    fn multiply_add(&mut self, left: Value, right: Value, addends: [Value; 2]) -> [Value; 2] {
        let zero = self.zero(Type::I64);
        let product = match [left, right].map(|word| self.function().as_int(word)) {
            [Some(0 | 1), _] | [_, Some(0 | 1)] => [self.mul(left, right), zero],
            _ => self.pair([Type::I64; 2], Intrinsic::WideUMul, &[left, right]),
        };
        addends.into_iter().fold(product, |sum, addend| self.add_pairs(Opcode::Add, sum, [addend, zero]))
    }

    /// Whether two words are the sign extension of the first.
    fn is_signed_word(&self, words: &[Value]) -> bool {
        let (function, &[low, high]) = (self.function(), words) else { return false };
        match function.defining_inst(high).map(|inst| function.view(inst)) {
            Some(View::Binary { opcode: Opcode::AShr, left, right }) => {
                left == low && function.as_int(right) == Some(63)
            }
            _ => function.as_int(low).is_some_and(|low| function.as_int(high) == Some(low >> 63)),
        }
    }

    pub(super) fn multiply_words(&mut self, lefts: &[Value], rights: &[Value]) -> Values {
        let count = lefts.len();
        if self.is_signed_word(lefts) && self.is_signed_word(rights) {
            return self.pair([Type::I64; 2], Intrinsic::WideSMul, &[lefts[0], rights[0]])[..].into();
        } else if count > MAX_UNROLLED_WORDS {
            return self.multiply_in_loops(lefts, rights);
        }
        let zero = self.zero(Type::I64);
        let mut sums = Values::from_elem(zero, count);
        for (row, &left) in lefts.iter().enumerate() {
            let mut carry = zero;
            for at in row..count - 1 {
                [sums[at], carry] = self.multiply_add(left, rights[at - row], [sums[at], carry]);
            }
            let top = self.mul(left, rights[count - 1 - row]);
            let top = self.add(top, carry);
            sums[count - 1] = self.add(sums[count - 1], top);
        }
        sums
    }

    /// Stores `words` one after the other in the scratch slot.
    pub(super) fn spill_words(&mut self, words: &[Value]) -> Value {
        let slot = self.scratch(8 * words.len() as u64);
        for (index, &word) in words.iter().enumerate() {
            let address = self.offset(slot, 8 * index as i64);
            self.store(word, address, WORD_ALIGN);
        }
        slot
    }

    pub(super) fn load_words(&mut self, start: Value, count: usize) -> Values {
        let load = |index| {
            let address = self.offset(start, 8 * index as i64);
            self.load(Type::I64, address, WORD_ALIGN)
        };
        (0..count).map(load).collect()
    }

    fn multiply_in_loops(&mut self, lefts: &[Value], rights: &[Value]) -> Values {
        let (count, zero) = (lefts.len() as i64, self.zero(Type::I64));
        let slot = self.spill_words(&[lefts, rights, &Values::from_elem(zero, lefts.len())].concat());
        let [rights, sums] = [1, 2].map(|list| self.offset(slot, 8 * count * list));
        let word = |this: &mut Self, list, index| {
            let address = this.element_address(Type::I64, list, index);
            (address, this.load(Type::I64, address, WORD_ALIGN))
        };
        let advance = |this: &mut Self, index| {
            let next = this.binary_int(Opcode::Add, index, 1);
            (next, this.icmp_int(IntPredicate::Ult, next, count))
        };
        self.repeat([zero], |this, [row]| {
            let (_, left) = word(this, slot, row);
            this.repeat([row, zero], |this, [at, carry]| {
                let column = this.sub(at, row);
                let ((_, right), (address, sum)) = (word(this, rights, column), word(this, sums, at));
                let [sum, carry] = this.multiply_add(left, right, [sum, carry]);
                this.store(sum, address, WORD_ALIGN);
                let (next, again) = advance(this, at);
                ([next, carry], again)
            });
            let (next, again) = advance(this, row);
            ([next], again)
        });
        self.load_words(sums, lefts.len())
    }

    pub(super) fn compare_words(&mut self, predicate: IntPredicate, lefts: &[Value], rights: &[Value]) -> Value {
        use IntPredicate::*;
        let pairs = lefts.iter().copied().zip(rights.iter().copied());
        if predicate.is_equality() {
            let zero = self.zero(Type::I64);
            let differences = pairs.fold(zero, |differences, (left, right)| {
                let difference = self.xor(left, right);
                self.or(differences, difference)
            });
            return self.icmp(predicate, differences, zero);
        }
        let (strict, loose) = match predicate {
            Ugt | Uge => (Ugt, Uge),
            Ult | Ule => (Ult, Ule),
            Sgt | Sge => (Sgt, Sge),
            _ => (Slt, Sle),
        };
        // What the lower words say decides where the next ones are equal.
        let mut holds = self.int(Type::I1, (predicate == loose).into());
        for (index, (left, right)) in pairs.enumerate() {
            let order =
                |predicate: IntPredicate| if index + 1 < lefts.len() { predicate.unsigned() } else { predicate };
            holds = match self.function().as_int(holds) {
                Some(known) => self.icmp(order(if known == 0 { strict } else { loose }), left, right),
                None => {
                    let (decided, tied) = (self.icmp(order(strict), left, right), self.icmp(Eq, left, right));
                    let inherited = self.and(tied, holds);
                    self.or(decided, inherited)
                }
            };
        }
        holds
    }
}
