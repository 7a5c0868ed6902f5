//! `x86_fp80`, and the rounding mode.
//!
//! Between rows such a value rests in a vector register and the x87 stack is empty, so no allocator has to
//! know that stack. One row's code takes in the whole expression that feeds only it.

use super::Select;
use crate::Features;
use crate::machine::*;
use pilaster_ir::{Align, Inst, Intrinsic, Opcode, Type, Value};

/// How deep an expression is evaluated on the x87 stack. It has eight registers, and each level may hold two.
const MAX_EXPRESSION_DEPTH: u32 = 2;
/// The rounding field of the x87 control word. That of MXCSR is three bits higher.
const ROUNDING_SHIFT: i32 = 10;

impl Select<'_> {
    /// Memory for values on their way between the x87 stack and registers, and two control words after it.
    pub(super) fn transit(&mut self) -> Rm {
        (*self.stack.transit.get_or_insert_with(|| self.out.add_slot(32, Align::at_least(16)))).into()
    }

    fn on_memory(&mut self, op: Op, memory: Rm) {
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

    /// `llvm.get.rounding`.
    pub(super) fn get_rounding(&mut self, dst: Reg) {
        /// LLVM's number for the hardware's nearest, down, up and towards zero, from the low bits on.
        const MODES: i64 = 0b00_10_11_01;
        let transit = self.transit();
        self.on_memory(Op::Fnstcw, transit);
        let control = self.define(Class::Int, Row::of(Op::Movzx16).rm(transit));
        let field = self.apply_imm(Op::ShrImm, Size::B4, control, ROUNDING_SHIFT);
        let mode = self.look_up_mode(MODES, field);
        self.copy_word(dst, mode);
    }

    /// `llvm.set.rounding`.
    pub(super) fn set_rounding(&mut self, mode: Value) {
        /// The hardware's number for LLVM's towards zero, nearest, up and down, from the low bits on.
        const FIELDS: i64 = 0b01_10_00_11;
        let (mode, transit) = (self.reg(mode), self.transit());
        let field = self.look_up_mode(FIELDS, mode);
        for (read, write, shift) in
            [(Op::Fnstcw, Op::Fldcw, ROUNDING_SHIFT), (Op::Stmxcsr, Op::Ldmxcsr, ROUNDING_SHIFT + 3)]
        {
            let bits = self.apply_imm(Op::ShlImm, Size::B4, field, shift);
            self.on_memory(read, transit);
            self.emit(Row::of(Op::AndImm).rm(transit).imm(!(3 << shift)));
            self.emit(Row::of(Op::OrTo).rm(transit).a(bits));
            self.on_memory(write, transit);
        }
    }

    /// The two bits of `table` that the low two bits of `index` pick.
    fn look_up_mode(&mut self, table: i64, index: Reg) -> Reg {
        let (table, index) = (self.number_register(table), self.apply_imm(Op::AndImm, Size::B4, index, 3));
        let count = self.apply(Op::Add, Size::B4, index, index);
        self.copy_word(Reg::RCX, count);
        let shifted = self.define(Class::Int, Row::of(Op::ShrCl).a(table).reads(Reg::RCX.bit()));
        self.apply_imm(Op::AndImm, Size::B4, shifted, 3)
    }
}
