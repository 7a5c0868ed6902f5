//! How alike two rows are. Attachments and locations never count.

use super::{Function, Inst, Operation};
use crate::{Access, Align, Allocation, Flags, Module, Opcode, bit_set};

bit_set! {
    /// What a comparison of two instructions passes over.
    #[deny(missing_docs)]
    pub Ignore(u8) {
        /// The alignments of `alloca`s and of accesses to memory.
        ALIGNMENT = 1 << 0;
        /// Whether a type is a vector, and of how many lanes: only element types are compared.
        LANES = 1 << 1;
    }
}

impl Function {
    /// Whether the rows have one opcode, and agree in all but their types, operands, targets and optional flags.
    #[inline]
    pub fn has_same_state(&self, first: Inst, second: Inst, ignore: Ignore) -> bool {
        let state = |inst| {
            let Operation { opcode, flags, detail, .. } = self.operation(inst);
            let detail = match opcode {
                _ if !ignore.contains(Ignore::ALIGNMENT) => detail,
                Opcode::Alloca => Allocation { align: Align::ONE, ..detail.into() }.into(),
                Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw => {
                    Access::from(detail).with_align(Align::ONE).into()
                }
                _ => detail,
            };
            (opcode, flags & Flags::VOLATILE, detail)
        };
        state(first) == state(second)
    }

    /// The same state, and the same types of result and operands.
    pub fn is_same_operation(&self, module: &Module, first: Inst, second: Inst, ignore: Ignore) -> bool {
        let types = |inst| {
            let all = self.operands(inst).iter().map(|&operand| self.ty(operand)).chain([self.result_type(inst)]);
            all.map(|ty| if ignore.contains(Ignore::LANES) { module.types.scalar(ty) } else { ty })
        };
        self.has_same_state(first, second, ignore)
            && self.targets(first).len() == self.targets(second).len()
            && types(first).eq(types(second))
    }

    /// Whether the rows do the same wherever neither yields poison: they differ at most in optional flags.
    #[inline]
    pub fn is_identical_when_defined(&self, first: Inst, second: Inst) -> bool {
        self.operands(first) == self.operands(second)
            && self.has_same_state(first, second, Ignore::NONE)
            && self.result_type(first) == self.result_type(second)
            && self.targets(first) == self.targets(second)
    }

    pub fn is_identical(&self, first: Inst, second: Inst) -> bool {
        self.flags(first) == self.flags(second) && self.is_identical_when_defined(first, second)
    }
}
