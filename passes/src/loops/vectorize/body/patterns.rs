//! Nodes that the IR has no operation for. Each is written as the rows that the selector knows as one instruction.

use super::Body;
use crate::loops::vectorize::graph::Node;
use crate::loops::vectorize::idioms::narrow_range;
use alloc::vec::Vec;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

impl Body<'_, '_, '_> {
    /// Takes `value` as lanes twice as wide, and returns their low and high halves, extended by `shift`.
    fn halves(&mut self, value: Value, shift: Opcode) -> [Value; 2] {
        let types = &self.nest.module().types;
        let (element, lanes) = types.as_vector(self.nest.ty(value)).expect("it is a vector");
        let bits = types.bits(element) as i64;
        let pairs = self.nest.cast(BitCast, value, types.vector(Type::int(2 * bits as u32), lanes / 2));
        let low = if shift == LShr {
            self.nest.binary_int(And, pairs, (1 << bits) - 1)
        } else {
            let raised = self.nest.binary_int(Shl, pairs, bits);
            self.nest.binary_int(AShr, raised, bits)
        };
        [low, self.nest.binary_int(shift, pairs, bits)]
    }

    /// For 16-bit lanes, the selector knows the two products and their union as one instruction.
    pub(super) fn high_product(&mut self, factors: &[Value], is_signed: bool) -> Value {
        let [left, right] = [0, 1].map(|index| self.halves(factors[index], if is_signed { AShr } else { LShr }));
        let [even, odd] = [0, 1].map(|half| self.nest.binary(Mul, left[half], right[half]));
        let types = &self.nest.module().types;
        let bits = types.bits(types.scalar(self.nest.ty(factors[0]))) as i64;
        let (even, odd) = (self.nest.binary_int(LShr, even, bits), self.nest.binary_int(And, odd, -1 << bits));
        let both = self.nest.binary(Or, even, odd);
        self.nest.cast(BitCast, both, self.nest.ty(factors[0]))
    }

    /// The selector knows the limits and the truncation as one instruction.
    pub(super) fn clamp(&mut self, node: Node, is_signed: bool) -> Value {
        let (data, wide) = (&self.plan.graph.nodes[node], self.operands(node)[0]);
        let (least, most) = narrow_range(data.bits(), is_signed);
        let limited =
            [(Intrinsic::SMax, least), (Intrinsic::SMin, most)].into_iter().fold(wide, |value, (end, limit)| {
                let limit = self.nest.int(self.nest.ty(wide), limit);
                self.nest.apply(end, &[value, limit])
            });
        self.nest.cast(Trunc, limited, self.vector(data.ty))
    }

    /// The selector knows the three steps as one instruction.
    pub(super) fn sum_of_bytes(&mut self, node: Node) -> Value {
        let mut operands = self.operands(node);
        if self.lanes < 16 {
            let zeros = self.nest.zero(self.nest.ty(operands[1]));
            operands[1] = self.nest.shuffle(operands[1], zeros, &Vec::from_iter(0..16));
        }
        let eights = (0..3).fold(operands[1], |value, _| {
            let [low, high] = self.halves(value, LShr);
            self.nest.binary(Add, low, high)
        });
        let eights = self.nest.cast(BitCast, eights, self.nest.ty(operands[0]));
        self.nest.binary(Add, operands[0], eights)
    }

    /// The selector knows the halves, their products and the sum of those as one instruction.
    pub(super) fn sum_of_products(&mut self, node: Node) -> Value {
        let operands = self.operands(node);
        let [left, right] = [1, 2].map(|index| self.halves(operands[index], AShr));
        let [even, odd] = [0, 1].map(|half| self.nest.binary(Mul, left[half], right[half]));
        let pairs = self.nest.binary(Add, even, odd);
        self.nest.binary(Add, operands[0], pairs)
    }
}
