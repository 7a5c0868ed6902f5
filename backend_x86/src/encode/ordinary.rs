//! A shorter way to the bytes of most instructions: ordinary ones on four or eight bytes, with a register, a slot or a
//! base and a displacement.

use super::code::Code;
use super::instruction::{ESCAPE, NO_BASE, REX, REX_W};
use crate::machine::{Form, Op, Reg, Rm, RmKind, Row, Segment, Size};

impl Code {
    /// Writes what [`Code::put_as`] would.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn put_often(&mut self, op: Op, row: &Row) {
        if self.put_ordinary(op, row).is_none() {
            self.put_as(op, row);
        }
    }

    /// An instruction that is one opcode, to which any register is added.
    #[inline]
    pub fn in_opcode(&mut self, op: Op, register: Reg) {
        self.write(|out| {
            out.byte_if(register.code() >= 8, REX | 1);
            out.byte(op.encoding().opcode + (register.code() & 7));
        });
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn put_ordinary(&mut self, op: Op, row: &Row) -> Option<()> {
        let (encoding, Rm { kind, base, index, offset, segment, .. }) = (op.encoding(), row.rm);
        let form = encoding.form;
        (encoding.is_ordinary && row.size >= Size::B4 && !index.is_some() && segment == Segment::None).then_some(())?;
        let (base, offset) = match kind {
            _ if let Some(slot) = row.rm.as_slot() => {
                (self.anchors.base, offset.wrapping_add(self.anchors.slots[slot]))
            }
            RmKind::Register | RmKind::Plain if base.is_some() => (base, offset),
            _ => return None,
        };
        let is_register = kind == RmKind::Register;
        let (opcode, immediate_size) = match form.intersects(Form::IMM_SIZED) {
            false => (encoding.opcode, 0),
            true if form.intersects(Form::IMM_SHORT) && i8::try_from(row.imm).is_ok() => (encoding.opcode | 2, 1),
            // The accumulator has forms of its own.
            true if is_register => return None,
            true => (encoding.opcode, 4),
        };
        let register = encoding.extension.unwrap_or(if form.intersects(Form::FROM_A) { row.a } else { row.dst }.code());
        let is_wide = form.intersects(Form::WIDE) & (row.size == Size::B8);
        let high_bits = (u8::from(is_wide) * REX_W) | (register & 8) >> 1 | base.code() >> 3;
        let names_new_byte_register = form.intersects(Form::BYTE_RM) & is_register & (base.code() >= 4);
        let base = base.code() & 7;
        let mode = u8::from((offset != 0) | (base == NO_BASE)) + u8::from(i8::try_from(offset).is_err());
        let mode = mode | (3 * u8::from(is_register));
        self.write(
            #[cfg_attr(feature = "speed", inline(always))]
            |out| {
                out.byte_if((high_bits != 0) | names_new_byte_register, REX | high_bits);
                out.byte_if(encoding.map != 0, 0x0f);
                out.byte(opcode);
                out.byte(mode << 6 | (register & 7) << 3 | base);
                out.byte_if((base == ESCAPE) & !is_register, ESCAPE << 3 | ESCAPE);
                // The modes have displacements of 0, 1, 4 and 0 bytes.
                out.field(offset, 0x0410 >> (4 * mode) & 15);
                if immediate_size != 0 {
                    out.field(row.imm, immediate_size);
                }
            },
        );
        Some(())
    }
}
