//! Turns what `llvm.expect` says of a condition into the weights of the branch or `select` that tests it.

use super::Simplifier;
use pilaster_ir::*;

/// Rows between the call and the test.
const MAX_DEPTH: u32 = 6;
/// The weight of the expected way, where each other has 1.
const LIKELY: u32 = 2000;

impl Simplifier<'_, '_> {
    /// The weights for the old row `inst`.
    pub(super) fn expected_weights(&self, inst: Inst) -> Option<SmallVec<[u32; 4]>> {
        let (old, operands) = (self.old, self.old.operands(inst));
        matches!(old.opcode(inst), Opcode::CondBr | Opcode::Select | Opcode::Switch).then_some(())?;
        let (value, [likely, unlikely]) = self.expected(operands[0], MAX_DEPTH)?;
        let (ways, chosen) = match old.opcode(inst) {
            Opcode::Switch => {
                let bits = old.ty(operands[0]).int_bits()?;
                let case =
                    operands[1..].iter().position(|&case| old.as_int(case) == Some(sign_extend(value as i64, bits)));
                (operands.len(), case.map_or(0, |case| case + 1))
            }
            _ => (2, usize::from(value == 0)),
        };
        Some((0..ways).map(|way| if way == chosen { likely } else { unlikely }).collect())
    }

    /// The likely bits of the old `value`, with the weights for them and against them.
    fn expected(&self, value: Value, depth: u32) -> Option<(u64, [u32; 2])> {
        let old = self.old;
        let width = |value| old.ty(value).int_bits().filter(|&bits| bits <= 64);
        let (inst, depth) = (old.defining_inst(value)?, depth.checked_sub(1)?);
        let (opcode, operands) = (old.opcode(inst), old.operands(inst));
        let (to, from) = (width(value)?, width(*operands.first()?)?);
        let constant = || Some(zero_extend(old.as_int(*operands.get(1)?)?, from));
        match old.intrinsic(inst) {
            Some(Intrinsic::Expect) => return Some((constant()?, [LIKELY, 1])),
            Some(Intrinsic::ExpectWithProbability) => {
                let probability = f64::from_bits(self.module.word(old.as_constant(self.module, operands[2])?, 0)?);
                let share = (probability.clamp(0.0, 1.0) * f64::from(LIKELY)) as u32;
                return Some((constant()?, [share + 1, LIKELY - share + 1]));
            }
            _ => {}
        }
        matches!(opcode, Opcode::ICmp | Opcode::Xor | Opcode::Trunc | Opcode::ZExt | Opcode::SExt).then_some(())?;
        let (bits, weights) = self.expected(operands[0], depth)?;
        let bits = match opcode {
            Opcode::ICmp => eval::word::compare(old.detail(inst), Flags::NONE, from, bits, constant()?)?.into(),
            Opcode::Xor => bits ^ constant()?,
            _ => eval::word::cast(opcode, Flags::NONE, from, to, bits)?,
        };
        Some((bits, weights))
    }
}
