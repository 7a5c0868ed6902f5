//! What kind of thing a row is: atomic, volatile, a marker, an operation with algebraic laws.

use super::{Def, Function, Inst};
use crate::*;

impl Function {
    /// A `cmpxchg`, `atomicrmw` or `fence`, or a load or store with any ordering.
    #[inline]
    pub fn is_atomic(&self, inst: Inst) -> bool {
        match self.opcode(inst) {
            Opcode::Load | Opcode::Store => self.detail::<Access>(inst).is_atomic(),
            opcode => matches!(opcode, Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::Fence),
        }
    }

    pub fn has_atomic_load(&self, inst: Inst) -> bool {
        self.is_atomic(inst) && !matches!(self.opcode(inst), Opcode::Store | Opcode::Fence)
    }

    pub fn has_atomic_store(&self, inst: Inst) -> bool {
        self.is_atomic(inst) && !matches!(self.opcode(inst), Opcode::Load | Opcode::Fence)
    }

    /// By its flag, or by the argument that says so to an intrinsic.
    #[inline]
    pub fn is_volatile(&self, inst: Inst) -> bool {
        use Intrinsic::*;
        let argument = match self.intrinsic(inst) {
            Some(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline | MatrixStore) => 3,
            Some(MatrixLoad) => 2,
            _ => return self.flags(inst).contains(Flags::VOLATILE),
        };
        self.as_int(self.operand(inst, argument)) != Some(0)
    }

    /// The type of the data that the row moves to or from memory.
    pub fn accessed_type(&self, module: &Module, inst: Inst) -> Option<Type> {
        use Intrinsic::*;
        let (loaded, stored) = (Some(self.result_type(inst)), |index| Some(self.ty(self.operand(inst, index))));
        match self.opcode(inst) {
            Opcode::Load | Opcode::AtomicRmw => loaded,
            Opcode::Store => stored(0),
            Opcode::CmpXchg => stored(2),
            Opcode::Call | Opcode::Invoke => match self.def(self.call(inst).callee) {
                Def::Intrinsic(MaskedLoad | MaskedGather | MaskedExpandLoad) => loaded,
                Def::Intrinsic(MaskedStore | MaskedScatter | MaskedCompressStore) => stored(0),
                // The vector-predicated intrinsics are ordinary declarations.
                Def::Global(callee) => {
                    let name = module.global_name(callee);
                    let rest = name.strip_prefix(b"llvm.vp.").or(name.strip_prefix(b"llvm.experimental.vp.strided."))?;
                    match rest.split(|&byte| byte == b'.').next()? {
                        b"load" | b"gather" => loaded,
                        b"store" | b"scatter" => stored(0),
                        _ => None,
                    }
                }
                _ => None,
            },
            _ => None,
        }
    }

    #[inline]
    pub fn is_lifetime_marker(&self, inst: Inst) -> bool {
        matches!(self.intrinsic(inst), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
    }

    pub fn is_invariant_group_marker(&self, inst: Inst) -> bool {
        matches!(self.intrinsic(inst), Some(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup))
    }

    /// The only instruction that is there for tools alone: the readers turn debug intrinsics into records.
    pub fn is_pseudo_probe(&self, inst: Inst) -> bool {
        self.intrinsic(inst) == Some(Intrinsic::PseudoProbe)
    }

    #[inline]
    pub fn is_associative(&self, inst: Inst) -> bool {
        use {Intrinsic::*, Opcode::*};
        match self.opcode(inst) {
            Add | Mul | And | Or | Xor => true,
            FAdd | FMul => self.flags(inst).contains(Flags::REASSOC | Flags::NSZ),
            _ => matches!(self.intrinsic(inst), Some(SMax | SMin | UMax | UMin)),
        }
    }

    /// Whether the first two operands can be exchanged.
    #[inline]
    pub fn is_commutative(&self, inst: Inst) -> bool {
        self.intrinsic(inst).map_or(self.opcode(inst).effects(), Intrinsic::effects).contains(Effects::COMMUTES)
    }
}
