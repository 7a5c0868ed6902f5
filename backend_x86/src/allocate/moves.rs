//! The rows that allocators add, and the changes to a row that keep its meaning.

use crate::machine::{Class, Form, Mark, Op, Reg, RegSet, RmKind, Row, Segment, Size, Slot, Via};
use core::mem;

#[inline]
pub fn spill(size: Size, slot: Slot, source: Reg) -> Row {
    Row::new(Op::Spill, size).a(source).rm(slot)
}

#[inline]
pub fn reload(size: Size, dst: Reg, slot: Slot) -> Row {
    Row::new(Op::Reload, size).dst(dst).rm(slot)
}

/// How many bytes of one of its sources a row depends on. `operand` is an index into [`Row::sources`].
#[inline]
pub fn size_read(row: &Row, operand: usize, class: Class) -> Size {
    let narrow = match row.op {
        Op::Copy | Op::Lea => row.size <= Size::B4,
        _ if operand >= 2 && row.rm.is_memory() => false,
        Op::Movzx8 | Op::Movzx16 | Op::Movsx8 | Op::Movsx16 | Op::Movsx32 => true,
        op => op.form().intersects(Form::WIDE) && row.size <= Size::B4,
    };
    if narrow && class == Class::Int { Size::B4 } else { class.size() }
}

/// Whether `a` and `rm` can change places.
#[inline]
pub fn commutes(row: &Row) -> bool {
    (row.op.form().intersects(Form::COMMUTES) || row.op == Op::Cmov) && row.rm.as_register().is_some()
}

#[inline]
pub fn commute(row: &mut Row) {
    mem::swap(&mut row.a, &mut row.rm.base);
    if row.op == Op::Cmov {
        row.condition = row.condition.inverse();
    }
}

/// The physical registers that a row writes, named or not.
#[cfg_attr(feature = "speed", inline(always))]
pub fn clobbers(row: &Row) -> RegSet {
    // No convention keeps the upper halves of vector registers.
    row.writes | row.dst.bit().when(row.dst.is_physical()) | RegSet::VECTOR.when(row.op == Op::Call)
}

/// Whether a row's result is the same wherever it runs, and depends on no register.
#[inline]
pub fn is_recipe(row: &Row) -> bool {
    let fixed = !row.rm.base.is_some() && !row.rm.index.is_some() && row.rm.segment == Segment::None;
    match row.op {
        Op::Constant | Op::Zero | Op::Undefined => true,
        Op::Lea => fixed,
        Op::Mov | Op::Movss | Op::Movsd | Op::Movaps | Op::Movups => {
            fixed && (row.rm.kind == RmKind::Data || matches!(row.rm.via, Via::Got | Via::GotThreadOffset))
        }
        _ => false,
    }
}

/// A recipe made to write `dst`, and to leave the flags alone.
#[inline]
pub fn rematerialize(recipe: &Row, class: Class, dst: Reg) -> Row {
    if recipe.op == Op::Zero && class == Class::Int { Row::constant(dst, 0) } else { recipe.dst(dst).mark(Mark::NONE) }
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
        | FmaddScalar | FmaddScalarTo => true,
        // Packed operations read sixteen aligned bytes or more, which the slot of a scalar does not have.
        _ => matches!(class, Class::Vector128 | Class::Vector256) && !op.form().intersects(Form::REGISTER_RM),
    }
}
