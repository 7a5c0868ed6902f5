//! Reductions: by folding a vector in half for as long as that is allowed, and then lane by lane.

use super::shuffle::ANY;
use crate::legalize::machine::SHORT_REGISTER_BITS;
use crate::legalize::rebuild::Rebuild;
use alloc::vec::Vec;
use pilaster_ir::Intrinsic::*;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub fn lower_reduction(&mut self, intrinsic: Intrinsic, operation: Operation, arguments: &[Value]) -> Value {
        let (&vector, start) = arguments.split_last().expect("a reduction has a vector");
        let ty = self.ty(vector);
        if self.is_mask(ty) {
            return self.reduce_mask(intrinsic, vector);
        }
        let is_ordered = !start.is_empty() && !operation.flags.contains(Flags::REASSOC);
        let lanes = match self.is_packed(ty) && self.lane_count(ty).is_power_of_two() && !is_ordered {
            true => [self.fold_halves(intrinsic, vector)][..].into(),
            false => self.lanes(vector),
        };
        let values = start.iter().copied().chain(lanes);
        values.reduce(|left, right| self.combine(intrinsic, left, right)).expect("a vector has a lane")
    }

    fn fold_halves(&mut self, intrinsic: Intrinsic, mut vector: Value) -> Value {
        let (mut live, width) = (self.lane_count(self.ty(vector)), self.width(self.ty(vector)));
        while live > 1 {
            live /= 2;
            // Vectors stay a register long: shorter ones would make the operation mind its spare lanes.
            let len = live.max(SHORT_REGISTER_BITS as u32 / width);
            let [low, high] = [0, live].map(|start| {
                let mask = Vec::from_iter((0..len).map(|lane| if lane < live { start + lane } else { ANY }));
                self.lower_shuffle(self.types.vector(self.types.scalar(self.ty(vector)), len), vector, vector, &mask)
            });
            vector = self.combine(intrinsic, low, high);
        }
        self.extract_lane(vector, 0)
    }

    fn combine(&mut self, reduction: Intrinsic, left: Value, right: Value) -> Value {
        let intrinsic = match reduction {
            ReduceAdd => return self.add(left, right),
            ReduceMul => return self.mul(left, right),
            ReduceAnd => return self.and(left, right),
            ReduceOr => return self.or(left, right),
            ReduceXor => return self.xor(left, right),
            ReduceFAdd => return self.binary(Opcode::FAdd, left, right),
            ReduceFMul => return self.binary(Opcode::FMul, left, right),
            ReduceSMax => SMax,
            ReduceSMin => SMin,
            ReduceUMax => UMax,
            ReduceUMin => UMin,
            ReduceFMax => MaxNum,
            ReduceFMin => MinNum,
            ReduceFMaximum => Maximum,
            _ => Minimum,
        };
        self.apply(intrinsic, &[left, right])
    }

    fn reduce_mask(&mut self, intrinsic: Intrinsic, mask: Value) -> Value {
        let bits = self.bits_of_mask(mask);
        match intrinsic {
            ReduceOr | ReduceUMax | ReduceSMin => self.icmp_int(IntPredicate::Ne, bits, 0),
            ReduceAdd | ReduceXor => {
                let count = self.apply(Ctpop, &[bits]);
                self.cast(Opcode::Trunc, count, Type::I1)
            }
            _ => self.icmp_int(IntPredicate::Eq, bits, -1),
        }
    }
}
