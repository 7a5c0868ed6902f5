//! Arithmetic and conversions on `float` and `double`.

use super::Select;
use crate::Features;
use crate::machine::*;
use pilaster_ir::{Inst, Intrinsic, Opcode, Type, Value};

fn scalar(ty: Type, single: Op, double: Op) -> Row {
    if ty == Type::FLOAT { Row::new(single, Size::B4) } else { Row::new(double, Size::B8) }
}

pub(super) fn arithmetic(opcode: Opcode, ty: Type) -> Row {
    match opcode {
        Opcode::FAdd => scalar(ty, Op::Addss, Op::Addsd),
        Opcode::FSub => scalar(ty, Op::Subss, Op::Subsd),
        Opcode::FMul => scalar(ty, Op::Mulss, Op::Mulsd),
        _ => scalar(ty, Op::Divss, Op::Divsd),
    }
}

/// The immediate of the instructions that round to a whole number.
pub(super) fn rounding_mode(intrinsic: Intrinsic) -> i32 {
    const NO_INEXACT: i32 = 8;
    const CURRENT_MODE: i32 = 4;
    match intrinsic {
        Intrinsic::RoundEven => NO_INEXACT,
        Intrinsic::Floor => NO_INEXACT | 1,
        Intrinsic::Ceil => NO_INEXACT | 2,
        Intrinsic::Trunc => NO_INEXACT | 3,
        Intrinsic::NearbyInt => NO_INEXACT | CURRENT_MODE,
        _ => CURRENT_MODE,
    }
}

impl Select<'_> {
    pub(super) fn floating(&mut self, inst: Inst, dst: Reg) {
        use Opcode::*;
        let (opcode, [first]) = (self.function.opcode(inst), self.operands(inst));
        let (from, to) = (self.function.ty(first), self.function.result_type(inst));
        if from == Type::X86_FP80 || to == Type::X86_FP80 {
            return self.extended_floating(inst, dst);
        }
        let row = match opcode {
            FNeg => self.masked(Op::Xorps, first, 1 << (self.size(first).bits() - 1)),
            FPExt | FPTrunc => {
                let source = self.reg(first);
                scalar(from, Op::Cvtss2sd, Op::Cvtsd2ss).a(source).rm(source)
            }
            FPToSI | FPToUI => {
                let size = if opcode == FPToUI && to == Type::I32 { Size::B8 } else { self.size_of(to).widened() };
                let row = Row { size, ..scalar(from, Op::Cvttss2si, Op::Cvttsd2si) }.rm(self.rm(first));
                if to == Type::I1 { Row::of(Op::AndImm).a(self.define(Class::Int, row)).imm(1) } else { row }
            }
            SIToFP | UIToFP => {
                let size = if opcode == UIToFP && from == Type::I32 { Size::B8 } else { self.size(first).widened() };
                let source = if size == self.size(first) {
                    self.rm(first)
                } else {
                    self.extended(first, size, opcode == SIToFP).into()
                };
                // The instruction keeps the upper lanes, so it would wait for whatever wrote them last.
                let cleared = self.define(Class::Float, Row::new(Op::Zero, Size::B8));
                Row { size, ..scalar(to, Op::Cvtsi2ss, Op::Cvtsi2sd) }.a(cleared).rm(source)
            }
            _ => {
                let operands = self.operands(inst);
                let [left, right] = if matches!(opcode, FAdd | FMul) { self.commuted(operands) } else { operands };
                arithmetic(opcode, to).a(self.reg(left)).rm(self.rm(right))
            }
        };
        self.emit(row.dst(dst));
    }

    fn masked(&mut self, op: Op, value: Value, mask: u128) -> Row {
        Row::new(op, Size::B16).a(self.reg(value)).rm(self.pooled_vector(&mask.to_le_bytes()))
    }

    pub(super) fn floating_intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic, dst: Reg) {
        use Intrinsic::*;
        let [first] = self.operands(inst);
        let ty = self.function.ty(first);
        if ty == Type::X86_FP80 {
            return self.extended_floating(inst, dst);
        }
        let row = match intrinsic {
            Fabs => self.masked(Op::Andps, first, (1 << (self.size(first).bits() - 1)) - 1),
            Fma | FMulAdd => {
                let [left, right] = self.commuted(self.operands(inst));
                let (a, addend) = (self.reg(left), self.function.operand(inst, 2));
                // The instruction overwrites one operand. That should be the addend, unless it can come from memory.
                let is_in_memory = self.function.is_constant(addend) || self.foldable_load(addend).is_some();
                if self.has(Features::FMA) && !is_in_memory {
                    Row::new(Op::FmaddScalarTo, self.size(first)).a(self.reg(addend)).b(a).rm(self.rm(right))
                } else if self.has(Features::FMA) {
                    Row::new(Op::FmaddScalar, self.size(first)).a(a).b(self.reg(right)).rm(self.rm(addend))
                } else {
                    let product = arithmetic(Opcode::FMul, ty).a(a).rm(self.rm(right));
                    arithmetic(Opcode::FAdd, ty).a(self.define(Class::Float, product)).rm(self.rm(addend))
                }
            }
            _ => {
                let row = match intrinsic {
                    Sqrt => scalar(ty, Op::Sqrtss, Op::Sqrtsd),
                    _ => scalar(ty, Op::Roundss, Op::Roundsd).imm(rounding_mode(intrinsic)),
                };
                let source = self.reg(first);
                row.a(source).rm(source)
            }
        };
        self.emit(row.dst(dst));
    }
}
