//! Vector operations that have no instruction, in terms of those that do.

use crate::legalize::rebuild::Rebuild;
use pilaster_ir::IntPredicate::*;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    /// Lowers an operation on packed vectors, unless it has to go lane by lane.
    pub(super) fn substitute(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        let (ty, first, last) = (operation.ty, operands[0], operands[operands.len() - 1]);
        if !self.is_packed(self.ty(first)) {
            return None;
        }
        match (operation.opcode, self.function().def(last)) {
            (Opcode::Call, Def::Intrinsic(intrinsic)) => {
                self.expand_intrinsic(intrinsic, operation, &operands[..operands.len() - 1])
            }
            (Opcode::FNeg, _) => Some(self.flip_sign(first)),
            (Opcode::Select, _) => {
                let [then, otherwise] = [1, 2].map(|index| self.cast(Opcode::BitCast, operands[index], self.ty(first)));
                let difference = self.xor(then, otherwise);
                let change = self.and(difference, first);
                let chosen = self.xor(otherwise, change);
                Some(self.cast(Opcode::BitCast, chosen, ty))
            }
            (Opcode::ICmp, _) => self.substitute_compare(operation.detail.into(), first, last),
            (Opcode::Shl | Opcode::LShr | Opcode::AShr, _) => self.substitute_shift(operation.opcode, first, last),
            _ => None,
        }
    }

    fn compare_lanes(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.compute(Operation::new(Opcode::ICmp, self.ty(left)).with_detail(predicate), &[left, right])
    }

    /// Builds every comparison from `eq` and `sgt`.
    fn substitute_compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        Some(match predicate {
            Eq | Sgt => return None,
            Ne | Sge | Sle | Uge | Ule => {
                let inverse = self.compare_lanes(predicate.inverse(), left, right);
                self.not(inverse)
            }
            Slt | Ult => self.compare_lanes(predicate.swapped(), right, left),
            Ugt => {
                let sign = self.sign_bit(self.ty(left));
                let [left, right] = [left, right].map(|value| self.xor(value, sign));
                self.compare_lanes(Sgt, left, right)
            }
        })
    }

    /// Shifts by one constant: bytes as pairs, and signed lanes as unsigned ones.
    fn substitute_shift(&mut self, opcode: Opcode, value: Value, count: Value) -> Option<Value> {
        let (ty, bits) = (self.ty(value), self.width(self.ty(value)));
        let count = u32::try_from(self.uniform(count)?).ok().filter(|&count| count < bits)?;
        if opcode == Opcode::AShr {
            let (shifted, sign) = (self.lshr_by(value, count), self.ones(ty, bits - 1 - count..bits - count));
            return Some(self.apply_sign(shifted, sign));
        } else if bits != 8 || !self.lane_count(ty).is_multiple_of(2) {
            return None;
        }
        let pairs = self.cast(Opcode::BitCast, value, self.types.vector(Type::I16, self.lane_count(ty) / 2));
        let shifted = self.binary_int(opcode, pairs, count.into());
        let shifted = self.cast(Opcode::BitCast, shifted, ty);
        let own = self.ones(ty, if opcode == Opcode::Shl { count..8 } else { 0..8 - count });
        Some(self.and(shifted, own))
    }
}
