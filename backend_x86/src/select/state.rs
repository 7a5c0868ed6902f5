//! The intrinsics that ask about the frame or the processor.

use super::Select;
use crate::machine::*;
use alloc::string::String;
use pilaster_ir::{ConstantKind, Def, Inst, Intrinsic, Value, error};

/// How many callers up `llvm.frameaddress` and `llvm.returnaddress` look.
const MAX_FRAME_DEPTH: i64 = 1 << 16;
pub(super) const RETURN_ADDRESS: i32 = -8;

impl Select<'_> {
    pub(super) fn machine_state(&mut self, inst: Inst, intrinsic: Intrinsic) -> Option<Reg> {
        use Intrinsic::*;
        let (first, load) = (self.function.operand(inst, 0), |address| Row::new(Op::Mov, Size::B8).rm(address));
        Some(match intrinsic {
            ThreadPointer => self.thread_pointer(),
            StackGuard => self.load_guard(),
            StackSave | StackAddress => Reg::RSP,
            ReadRegister | ReadVolatileRegister => self.named_register(first)?,
            DynamicAreaOffset => {
                let zero = self.define(Class::Int, Row::constant(Reg::NONE, 0));
                self.apply_imm(Op::AboveArguments, Size::B8, zero, 1)
            }
            AddressOfReturnAddress => self.lea(Rm::INCOMING.plus(RETURN_ADDRESS)),
            ReturnAddress if self.number(first) == Some(0) => {
                self.define(Class::Int, load(Rm::INCOMING.plus(RETURN_ADDRESS)))
            }
            ReturnAddress | FrameAddress => {
                self.out.frame.frame_pointer = true;
                let depth = self.number(first).filter(|depth| (0..=MAX_FRAME_DEPTH).contains(depth))?;
                let frame = (0..depth).fold(Reg::RBP, |frame, _| self.define(Class::Int, load(Rm::at(frame))));
                if intrinsic == FrameAddress { frame } else { self.define(Class::Int, load(Rm::at(frame).plus(8))) }
            }
            EhDwarfCfa => {
                let offset = self.extended(first, Size::B8, true);
                self.lea(Rm::INCOMING.indexed(offset, 0))
            }
            ReadCycleCounter => {
                self.emit(Row::of(Op::Rdtsc).writes(Reg::RAX.bit() | Reg::RDX.bit()));
                let (low, high) = (self.take(Class::Int, Reg::RAX), self.take(Class::Int, Reg::RDX));
                let high = self.apply_imm(Op::ShlImm, Size::B8, high, 32);
                self.apply(Op::Or, Size::B8, high, low)
            }
            _ => return None,
        })
    }

    pub(super) fn named_register(&mut self, operand: Value) -> Option<Reg> {
        let Def::Constant(constant) = self.function.def(operand) else { return None };
        let ConstantKind::Metadata(node) = self.module.constants[constant].kind else { return None };
        match self.module.metadata.node(node).element(0)?.string()? {
            b"rsp" | b"esp" => Some(Reg::RSP),
            b"rbp" | b"ebp" => {
                self.out.frame.frame_pointer = true;
                Some(Reg::RBP)
            }
            name => {
                self.refuse(error!(
                    "a global register variable in `{}` is not supported",
                    String::from_utf8_lossy(name)
                ));
                None
            }
        }
    }
}
