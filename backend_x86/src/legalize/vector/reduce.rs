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

    /// How many lanes come before the first that is not zero.
    pub fn count_zero_lanes(&mut self, vector: Value, ty: Type) -> Value {
        let mask = match self.types.scalar(self.ty(vector)) {
            Type::I1 => vector,
            element if element.is_int() => self.icmp_int(IntPredicate::Ne, vector, 0),
            _ => return self.refuse_intrinsic(CountZeroLanes, ty),
        };
        let bits = self.reinterpret(mask, self.integer_like(self.ty(mask)));
        let count = self.total(Cttz, bits);
        self.resize(Opcode::ZExt, count, ty)
    }

    /// The last lane of `vector` that is on in `mask`, or `otherwise`.
    pub fn last_active_lane(&mut self, vector: Value, mask: Value, otherwise: Value) -> Value {
        let bits = self.reinterpret(mask, self.integer_like(self.ty(mask)));
        let (any, with_first) = (self.icmp_int(IntPredicate::Ne, bits, 0), self.binary_int(Opcode::Or, bits, 1));
        let (skipped, last) = (self.total(Ctlz, with_first), self.lane_count(self.ty(mask)) - 1);
        let (skipped, last) = (self.resize(Opcode::ZExt, skipped, Type::I32), self.int(Type::I32, last.into()));
        let index = self.sub(last, skipped);
        let lane = self.compute(Operation::new(Opcode::ExtractElement, self.ty(otherwise)), &[vector, index]);
        self.select(any, lane, otherwise)
    }

    /// The mask of the lanes whose number, added to `base`, is below `end`.
    pub fn lanes_below(&mut self, ty: Type, base: Value, end: Value) -> Value {
        let (count, numbers) = (self.apply(USubSat, &[end, base]), self.with_width(ty, 32));
        let count = self.resize(Opcode::ZExt, count, Type::int(self.width(self.ty(count)).max(32)));
        let most = self.int(self.ty(count), self.lane_count(ty).into());
        let count = self.apply(UMin, &[count, most]);
        let count = self.resize(Opcode::ZExt, count, Type::I32);
        let (steps, counts) = (self.lower_rearrangement(StepVector, numbers, &[]), self.splat(numbers, count));
        self.icmp(IntPredicate::Slt, steps, counts)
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
