//! The rounding mode, which the x87 unit and SSE each keep.

use super::Select;
use crate::machine::*;
use pilaster_ir::Value;

/// The rounding field of the x87 control word. That of MXCSR is three bits higher.
pub(super) const ROUNDING_SHIFT: i32 = 10;

impl Select<'_> {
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
