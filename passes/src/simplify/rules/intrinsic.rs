//! Intrinsics that only compute.

use super::{Simplifier, word_bits};
use crate::facts::Facts;
use pilaster_ir::Intrinsic::*;
use pilaster_ir::*;

impl Simplifier<'_, '_> {
    pub(super) fn rewrite_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        operation: Operation,
        operands: &[Value],
    ) -> Option<Value> {
        let &[x, y, ..] = operands else { return None };
        let inner = self.as_intrinsic(x).filter(|inner| inner.0 == intrinsic).map(|inner| [inner.1[0], inner.1[1]]);
        match intrinsic {
            Bswap | BitReverse => return inner.map(|[a, _]| a),
            Fabs => {
                let a = inner.map(|[a, _]| a).or(self.as_cast(x, Opcode::FNeg))?;
                return Some(self.compute(operation, &[a, y]));
            }
            _ => {}
        }
        let (bits, facts) = (word_bits(self.ty(x))?, self.facts(x));
        match intrinsic {
            SMax | SMin | UMax | UMin => {
                let wins = match intrinsic {
                    SMax => IntPredicate::Sge,
                    SMin => IntPredicate::Sle,
                    UMax => IntPredicate::Uge,
                    _ => IntPredicate::Ule,
                };
                // max(max(a, y), y)  ==>  max(a, y)
                if self.decide(wins, x, y) == Some(true) || inner.is_some_and(|inner| inner.contains(&y)) {
                    return Some(x);
                } else if self.decide(wins.swapped(), x, y) == Some(true) {
                    return Some(y);
                }
                // max(max(a, C1), C2)  ==>  max(a, C2), since C1 is not the greater
                let [a, _] = inner.filter(|inner| self.decide(wins, y, inner[1]) == Some(true))?;
                Some(self.apply(intrinsic, &[a, y]))
            }
            Abs if facts.is_nonnegative() => Some(x),
            Ctlz | Cttz if !facts.allows(0) && self.new.as_int(y) == Some(0) => {
                let poisons_zero = self.truth(true);
                Some(self.apply(intrinsic, &[x, poisons_zero]))
            }
            Fshl | Fshr => {
                let count = zero_extend(self.new.as_int(operands[2])?, bits);
                count.is_multiple_of(bits.into()).then_some(if intrinsic == Fshl { x } else { y })
            }
            SAddOverflow | SSubOverflow | SMulOverflow | UAddOverflow | USubOverflow | UMulOverflow => {
                let result = self.unwrapped(intrinsic, x, y)?;
                let (pair, no) = (self.poison(operation.ty), self.truth(false));
                let pair = self.insert_value(pair, result, &[0]);
                Some(self.insert_value(pair, no, &[1]))
            }
            SAddSat | SSubSat | UAddSat | USubSat => self.unwrapped(intrinsic, x, y),
            _ => None,
        }
    }

    /// The plain operation of a checked or saturating one, if it cannot wrap.
    fn unwrapped(&mut self, intrinsic: Intrinsic, x: Value, y: Value) -> Option<Value> {
        let (opcode, flag) = plain_form(intrinsic)?;
        let is_safe = matches!((opcode, self.new.as_int(y)), (_, Some(0)) | (Opcode::Mul, Some(1)))
            || Facts::proven_flags(opcode, self.facts(x), self.facts(y)).contains(flag)
            || ((opcode, flag) == (Opcode::Sub, Flags::NUW) && self.decide(IntPredicate::Uge, x, y) == Some(true));
        is_safe.then(|| self.flagged(opcode, flag, x, y))
    }

    /// The result of the checked operation `pair`, for its only user.
    pub(super) fn unchecked(&mut self, pair: Value) -> Option<Value> {
        let (intrinsic, &[x, y, ..]) = self.as_intrinsic(pair).filter(|_| self.is_single_use(pair))? else {
            return None;
        };
        plain_form(intrinsic).map(|(opcode, _)| self.binary(opcode, x, y))
    }
}

/// What a checked or saturating operation does, and the flag that says that it need do no more.
fn plain_form(intrinsic: Intrinsic) -> Option<(Opcode, Flags)> {
    Some(match intrinsic {
        SAddOverflow | SAddSat => (Opcode::Add, Flags::NSW),
        UAddOverflow | UAddSat => (Opcode::Add, Flags::NUW),
        SSubOverflow | SSubSat => (Opcode::Sub, Flags::NSW),
        USubOverflow | USubSat => (Opcode::Sub, Flags::NUW),
        SMulOverflow => (Opcode::Mul, Flags::NSW),
        UMulOverflow => (Opcode::Mul, Flags::NUW),
        _ => return None,
    })
}
