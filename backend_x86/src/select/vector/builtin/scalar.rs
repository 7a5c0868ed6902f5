//! The `llvm.x86.*` intrinsics that work on integers or on the machine's state.

use super::Builtin;
use super::table::Pattern;
use crate::machine::*;
use crate::select::Select;
use crate::select::survey::parts_of;

impl Select<'_> {
    pub(super) fn scalar_builtin(&mut self, pattern: Pattern, Builtin { row, arguments, dst }: Builtin<'_>) {
        use Pattern::*;
        let (op, ty) = (row.op, self.function.result_type(self.inst));
        let result_size = parts_of(self.module, &ty).first().map_or(Size::B4, |&part| self.size_of(part));
        let row = match (pattern, arguments) {
            (Integers, &[x, y]) | (IntegersReversed, &[y, x]) => {
                Row::new(op, self.size(y)).a(self.reg(x)).rm(self.rm(y))
            }
            (Carry, &[carry, x, y]) => {
                let (sum, carry) = (Row::new(op, self.size(x)).a(self.reg(x)).rm(self.rm(y)), self.reg(carry));
                // Adding 255 carries unless the byte is zero.
                self.apply_imm(Op::AddImm, Size::B1, carry, -1);
                self.emit(sum.dst(self.result_part(self.inst, 1)));
                Row::new(Op::Set, Size::B1).condition(Condition::Below)
            }
            (Random, _) => {
                self.emit(Row::new(op, result_size).dst(dst));
                return self.flag_into(self.result_part(self.inst, 1), Condition::Below);
            }
            (Address, &[pointer]) => self.on_state(row).rm(self.memory(pointer)),
            (State, &[pointer, high, low]) => {
                let row = self.on_state(row).rm(Rm::at(self.reg(pointer)));
                self.move_into(Reg::RDX, high);
                self.move_into(Reg::RAX, low);
                row.reads(RegSet::of(&[Reg::RAX, Reg::RDX]))
            }
            (Counter, _) => {
                arguments.iter().for_each(|&which| self.move_into(Reg::RCX, which));
                let writes = RegSet::of(&[Reg::RAX, Reg::RDX]) | Reg::RCX.bit().when(op == Op::Rdtscp);
                self.emit(Row::of(op).reads(Reg::RCX.bit().when(!arguments.is_empty())).writes(writes));
                let [low, high] = [Reg::RAX, Reg::RDX].map(|half| self.take(Class::Int, half));
                if op == Op::Rdtscp {
                    self.copy_word(self.result_part(self.inst, 1), Reg::RCX);
                }
                Row::new(Op::Or, Size::B8).a(self.apply_imm(Op::ShlImm, Size::B8, high, 32)).rm(low)
            }
            (ReadRegister, _) => Row::new(op, result_size),
            (WriteRegister, &[value]) => Row::new(op, self.size(value)).rm(self.reg(value)),
            (Bare, _) => Row::of(op),
            _ => return,
        };
        self.emit(row.dst(dst));
    }

    /// Restoring the machine's state overwrites every vector register.
    fn on_state(&self, row: Row) -> Row {
        row.writes(RegSet::VECTOR.when(matches!(row.op, Op::Fxrstor | Op::Xrstor)))
    }
}
