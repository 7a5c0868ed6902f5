//! The rows that allocators add, and where a row can take a slot in place of a register.

use crate::machine::{Class, Form, Op, Reg, Row, Size, Slot};

#[inline]
pub fn spill(class: Class, slot: Slot, source: Reg) -> Row {
    Row::new(Op::Spill, class.size()).a(source).rm(slot)
}

#[inline]
pub fn reload(class: Class, dst: Reg, slot: Slot) -> Row {
    Row::new(Op::Reload, class.size()).dst(dst).rm(slot)
}

/// How many bytes of its first source a tied row depends on.
#[inline]
pub fn tied_size(row: &Row, class: Class) -> Size {
    let narrow = class == Class::Int && row.size == Size::B4 && row.op.form().intersects(Form::WIDE);
    if narrow { Size::B4 } else { class.size() }
}

/// Whether `a` and `rm` can change places.
#[inline]
pub fn commutes(row: &Row) -> bool {
    row.op.form().intersects(Form::COMMUTES) && row.rm.as_register().is_some()
}

/// Whether a row does the same with a slot of this class in `rm` as with a register.
#[inline]
pub fn reads_slot(op: Op, class: Class) -> bool {
    use Op::*;
    match op {
        Mov | Movzx8 | Movzx16 | Movsx8 | Movsx16 | Movsx32 | Cmov | Add | Or | Adc | Sbb | And | Sub | Xor | Cmp
        | CmpTo | CmpImm | Test | TestImm | Imul | ImulImm | MulWide | ImulWide | Div | Idiv | Shlx | Shrx | Sarx
        | Bsf | Bsr | Tzcnt | Lzcnt | Popcnt | Call | JumpIndirect | MovToVector | Cvtsi2ss | Cvtsi2sd | Addss
        | Mulss | Subss | Minss | Divss | Maxss | Sqrtss | Cmpss | Cvttss2si | Addsd | Mulsd | Subsd | Minsd
        | Divsd | Maxsd | Sqrtsd | Cmpsd | Cvttsd2si | Cvtss2sd | Cvtsd2ss | Ucomiss | Ucomisd | Roundss | Roundsd
        | FmaddScalar => true,
        // These read sixteen aligned bytes, which the slot of a scalar does not have.
        Andps | Andnps | Orps | Xorps | Pshufd => class == Class::Vector128,
        _ => false,
    }
}
