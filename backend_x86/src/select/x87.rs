//! `x86_fp80`.
//!
//! Between rows such a value rests in a vector register and the x87 stack is empty, so no allocator has to
//! know that stack. One row's code takes in the whole expression that feeds only it.

use super::Select;
use super::rounding::ROUNDING_SHIFT;
use crate::Features;
use crate::machine::*;
use pilaster_ir::{Align, Inst, Intrinsic, Opcode, Type, Value};

/// How deep an expression is evaluated on the x87 stack. It has eight registers, and each level may hold two.
const MAX_EXPRESSION_DEPTH: u32 = 2;

impl Select<'_> {
    /// Memory for values on their way between the x87 stack and registers, and two control words after it.
    pub(super) fn transit(&mut self) -> Rm {
        (*self.stack.transit.get_or_insert_with(|| self.out.add_slot(32, Align::at_least(16)))).into()
    }

    pub(super) fn on_memory(&mut self, op: Op, memory: Rm) {
        self.emit(Row::of(op).rm(memory));
    }

    /// Pushes a float of any type on the x87 stack.
    pub(super) fn push_x87(&mut self, value: Value) {
        self.push_within(value, 0);
    }

    fn push_within(&mut self, value: Value, depth: u32) {
        let ty = self.function.ty(value);
        if let Some(inst) = self.absorbable(value)
            && ty == Type::X86_FP80
            && depth < MAX_EXPRESSION_DEPTH
            && self.tables.survey.epochs[inst] == self.tables.survey.epochs[self.inst]
            && self.is_x87_operation(inst)
        {
            return self.evaluate(inst, depth + 1);
        }
        let source = self.rm(value);
        let memory = match source.as_register() {
            Some(reg) => {
                let transit = self.transit();
                self.store_register(reg, if ty == Type::X86_FP80 { Type::FP128 } else { ty }, transit);
                transit
            }
            None => source,
        };
        let op = match ty {
            Type::FLOAT => Op::Fld32,
            Type::DOUBLE => Op::Fld64,
            _ => Op::Fld80,
        };
        self.on_memory(op, memory);
    }

    fn is_x87_operation(&self, inst: Inst) -> bool {
        use Opcode::*;
        matches!(self.function.opcode(inst), FAdd | FSub | FMul | FDiv | FNeg | FPExt | SIToFP | UIToFP)
    }

    /// Leaves the result of a row on the x87 stack.
    fn evaluate(&mut self, inst: Inst, depth: u32) {
        let (opcode, [first]) = (self.function.opcode(inst), self.operands(inst));
        if let Opcode::SIToFP | Opcode::UIToFP = opcode {
            let (integer, transit) = (self.extended(first, Size::B8, opcode == Opcode::SIToFP), self.transit());
            self.store_register(integer, Type::I64, transit);
            return self.on_memory(Op::Fild64, transit);
        }
        self.push_within(first, depth);
        let steps: &[Op] = match (opcode, self.function.intrinsic(inst)) {
            (Opcode::FNeg, _) => return self.emit(Row::of(Op::Fchs)),
            (_, Some(Intrinsic::Fabs)) => return self.emit(Row::of(Op::Fabs)),
            (_, Some(Intrinsic::Sqrt)) => return self.emit(Row::of(Op::Fsqrt)),
            (_, Some(_)) => &[Op::Fmulp, Op::Faddp],
            (Opcode::FAdd, _) => &[Op::Faddp],
            (Opcode::FSub, _) => &[Op::Fsubp],
            (Opcode::FMul, _) => &[Op::Fmulp],
            (Opcode::FDiv, _) => &[Op::Fdivp],
            _ => &[],
        };
        for (index, &op) in steps.iter().enumerate() {
            self.push_within(self.function.operand(inst, index + 1), depth);
            self.emit(Row::of(op));
        }
    }

    /// Pops the top of the x87 stack into `dst`, rounded to the float type `ty`.
    pub(super) fn pop_x87(&mut self, dst: Reg, ty: Type) {
        let (op, transit) = match ty {
            Type::FLOAT => (Op::Fstp32, self.transit()),
            Type::DOUBLE => (Op::Fstp64, self.transit()),
            _ => (Op::Fstp80, self.transit()),
        };
        self.on_memory(op, transit);
        self.load_from(dst, ty, transit);
    }

    /// A row with an `x86_fp80` operand or result.
    pub(super) fn extended_floating(&mut self, inst: Inst, dst: Reg) {
        self.evaluate(inst, 0);
        let ty = self.function.result_type(inst);
        if ty.is_float() {
            return self.pop_x87(dst, ty);
        }
        let transit = self.transit();
        if self.has(Features::SSE3) {
            self.on_memory(Op::Fisttp64, transit);
        } else {
            let (saved, truncating) = (transit.plus(16), transit.plus(20));
            self.on_memory(Op::Fnstcw, saved);
            let control = self.define(Class::Int, Row::of(Op::Movzx16).rm(saved));
            let control = self.apply_imm(Op::OrImm, Size::B4, control, 3 << ROUNDING_SHIFT);
            self.store_register(control, Type::I16, truncating);
            self.on_memory(Op::Fldcw, truncating);
            self.on_memory(Op::Fistp64, transit);
            self.on_memory(Op::Fldcw, saved);
        }
        if ty == Type::I1 {
            let word = self.define(Class::Int, Row::of(Op::Mov).rm(transit));
            return self.emit(Row::of(Op::AndImm).dst(dst).a(word).imm(1));
        }
        self.load_from(dst, ty, transit);
    }

    pub(super) fn compare_extended(&mut self, left: Value, right: Value) {
        self.push_x87(right);
        self.push_x87(left);
        self.emit(Row::of(Op::Fucomip));
        self.emit(Row::of(Op::Fpop));
    }
}
