//! Division of lists of words: by the runtime library at 128 bits, and one bit at a time above that.

use crate::legalize::rebuild::{Rebuild, Values};
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub(super) fn divide_words(&mut self, opcode: Opcode, lefts: &[Value], rights: &[Value]) -> Values {
        use Opcode::*;
        let ty = Type::int(64 * lefts.len() as u32);
        let (left, right) = (self.join(ty, lefts), self.join(ty, rights));
        let is_one_word = |words: &[Value]| words[1..].iter().all(|&word| self.function().as_int(word) == Some(0));
        let result = match (opcode, self.logarithm(rights)) {
            (UDiv, Some(log)) => self.lshr_by(left, log),
            (URem, Some(log)) => {
                let mask = self.ones(ty, 0..log);
                self.and(left, mask)
            }
            _ if is_one_word(lefts) && is_one_word(rights) => {
                let word = self.binary(if matches!(opcode, UDiv | SDiv) { UDiv } else { URem }, lefts[0], rights[0]);
                self.cast(ZExt, word, ty)
            }
            (UDiv, _) if ty == Type::I128 => self.library(ty, "__udivti3", &[left, right]),
            (URem, _) if ty == Type::I128 => self.library(ty, "__umodti3", &[left, right]),
            (SDiv, _) if ty == Type::I128 => self.library(ty, "__divti3", &[left, right]),
            (SRem, _) if ty == Type::I128 => self.library(ty, "__modti3", &[left, right]),
            (UDiv | URem, _) => self.long_division(left, right)[usize::from(opcode == URem)],
            _ => {
                let [left_sign, right_sign] = [left, right].map(|value| self.ashr_by(value, self.width(ty) - 1));
                let (left, right) = (self.apply_sign(left, left_sign), self.apply_sign(right, right_sign));
                let magnitude = self.long_division(left, right)[usize::from(opcode == SRem)];
                let sign = if opcode == SRem { left_sign } else { self.xor(left_sign, right_sign) };
                self.apply_sign(magnitude, sign)
            }
        };
        self.parts(result)
    }

    /// The position of the only bit that is set in a constant.
    fn logarithm(&self, words: &[Value]) -> Option<u32> {
        let words = words.iter().map(|&word| self.function().as_int(word).map(|word| word as u64));
        let mut set = words.enumerate().filter(|&(_, word)| word != Some(0));
        let (index, word) = set.next().filter(|_| set.next().is_none())?;
        word.filter(|word| word.is_power_of_two()).map(|word| 64 * index as u32 + word.ilog2())
    }

    /// The unsigned quotient and remainder. Each round moves a bit of the dividend into the remainder, and puts one of
    /// the quotient in its place.
    fn long_division(&mut self, dividend: Value, divisor: Value) -> [Value; 2] {
        let (ty, bits) = (self.ty(dividend), self.width(self.ty(dividend)));
        let nonzero = self.binary_int(Opcode::Or, dividend, 1);
        let skipped = self.total(Intrinsic::Ctlz, nonzero);
        let start =
            [self.binary(Opcode::Shl, dividend, skipped), self.zero(ty), self.cast(Opcode::Trunc, skipped, Type::I32)];
        let [quotient, remainder, _] = self.repeat(start, |this, [quotient, remainder, round]| {
            let (doubled, incoming) = (this.shl_by(remainder, 1), this.lshr_by(quotient, bits - 1));
            let remainder = this.or(doubled, incoming);
            let (fits, reduced) = (this.icmp(IntPredicate::Uge, remainder, divisor), this.sub(remainder, divisor));
            let (quotient, digit) = (this.shl_by(quotient, 1), this.cast(Opcode::ZExt, fits, ty));
            let round = this.binary_int(Opcode::Add, round, 1);
            let again = this.icmp_int(IntPredicate::Ult, round, bits.into());
            ([this.or(quotient, digit), this.select(fits, reduced, remainder), round], again)
        });
        [quotient, remainder]
    }
}
