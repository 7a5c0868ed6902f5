//! Operations on vectors, and the target's own intrinsics.

use super::Select;
use crate::machine::Reg;
use alloc::string::String;
use pilaster_ir::{Global, Inst, Intrinsic, error};

impl Select<'_> {
    /// A needed row with a vector result, or an `extractelement`.
    pub(super) fn vector(&mut self, inst: Inst, _dst: Reg) {
        self.refuse_opcode(inst);
    }

    /// An intrinsic on vectors whose result is needed, or that touches memory.
    pub(super) fn vector_intrinsic(&mut self, _inst: Inst, intrinsic: Intrinsic) {
        self.refuse_intrinsic(intrinsic);
    }

    /// A call of any other `llvm.*` function.
    pub(super) fn target_intrinsic(&mut self, _inst: Inst, callee: Global) {
        let name = String::from_utf8_lossy(self.module.global_name(callee));
        self.refuse(error!("the intrinsic `{name}` is not supported"));
    }
}
