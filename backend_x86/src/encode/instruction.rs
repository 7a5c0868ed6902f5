//! The bytes of one instruction, from its row of the table.

use super::code::{Code, Writer};
use crate::machine::{Encoding, Form, Op, Reg, Rm, RmKind, Row, Segment, Size, Via};
use object::elf;

pub(super) const REX: u8 = 0x40;
pub(super) const REX_W: u8 = 8;

/// As an r/m field, a scale-index-base byte follows. As an index, there is none.
pub(super) const ESCAPE: u8 = 4;
/// With no displacement, as an r/m field it means the next instruction, and as a base it means none.
pub(super) const NO_BASE: u8 = 5;

/// What goes in the r/m field, with any anchor in the frame resolved.
#[derive(Clone, Copy)]
struct Operand {
    kind: RmKind,
    base: Reg,
    index: Reg,
    offset: i32,
}

impl Code {
    #[inline(never)]
    pub fn put(&mut self, row: &Row) {
        self.put_often(row.op, row);
    }

    /// Writes `op` with the operands of `row`.
    #[inline(never)]
    pub fn put_as(&mut self, op: Op, row: &Row) {
        let encoding = op.encoding();
        let form = encoding.form;
        debug_assert!(!form.contains(Form::PSEUDO) && row.sources().iter().all(|source| source.as_virtual().is_none()));
        debug_assert!(!row.is_tied(self.avx) || row.dst == row.a, "{row:?} is tied");
        let vex = form.intersects(Form::VEX_ONLY | Form::VECTOR.when(self.avx));
        let operand = self.operand(form, row);
        let register = match encoding.extension {
            Some(_) if form.intersects(Form::BARE) => 0,
            Some(digit) => digit,
            None if form.intersects(Form::REGISTER_IN_OPCODE | Form::BARE) => 0,
            None if form.intersects(Form::FROM_A) => row.a.code(),
            None if form.intersects(Form::FROM_B) => row.b.code(),
            None => row.dst.code(),
        };
        let wide = form.intersects(Form::W1 | Form::WIDE.when(row.size == Size::B8));
        let high_bits = (u8::from(wide) * REX_W)
            | (register & 8) >> 1
            | (operand.index.code() & 8) >> 2
            | (operand.base.code() & 8) >> 3;
        let Shape { opcode, immediate, immediate_size, has_modrm } = Shape::of(encoding, row, &operand);

        self.write(
            #[cfg_attr(feature = "speed", inline(always))]
            |out| {
                if row.rm.segment != Segment::None {
                    out.byte(row.rm.segment as u8);
                }
                if vex {
                    vex_prefix(out, encoding, row, high_bits);
                } else {
                    let needs_rex = high_bits != 0 || names_new_byte_register(encoding, row.size, register, &operand);
                    legacy_prefixes(out, encoding, row.size, needs_rex, high_bits);
                }
                out.byte(opcode);
                if has_modrm {
                    modrm(out, register, &operand, &row.rm, immediate_size);
                }
                if immediate_size != 0 {
                    out.field(immediate, immediate_size);
                }
            },
        );
        if operand.kind >= RmKind::Global {
            self.refer(op, row.size, row.rm, immediate_size);
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn operand(&self, form: Form, row: &Row) -> Operand {
        let Rm { kind, base, index, offset, .. } = row.rm;
        let in_frame =
            |anchor: i32| Operand { kind, base: self.anchors.base, index, offset: offset.wrapping_add(anchor) };
        if let Some(slot) = row.rm.as_slot() {
            return in_frame(self.anchors.slots[slot]);
        }
        match kind {
            RmKind::Incoming => in_frame(self.anchors.incoming),
            RmKind::None if !form.intersects(Form::BARE) => {
                let base = if row.a.is_some() && !form.intersects(Form::FROM_A) { row.a } else { row.dst };
                Operand { kind: RmKind::Register, base, index, offset }
            }
            _ => Operand { kind, base, index, offset },
        }
    }

    /// Records what the displacement of the instruction just written refers to.
    fn refer(&mut self, op: Op, size: Size, rm: Rm, immediate_size: usize) {
        let back = 4 + immediate_size;
        let Some(symbol) = rm.as_symbol() else {
            let field = self.here().offset - back as u32;
            return self.block_references.push((field, rm.as_block().filter(|_| rm != Rm::FUNCTION_START)));
        };
        let kind = match rm.via {
            Via::Direct if is_relative(&rm) => elf::R_X86_64_PC32,
            Via::Direct => elf::R_X86_64_32S,
            // Linkers rewrite these instructions when the symbol turns out to be near.
            Via::Got if op == Op::Mov && size == Size::B8 => elf::R_X86_64_REX_GOTPCRELX,
            Via::Got if matches!(op, Op::CallIndirect | Op::JumpIndirect) => elf::R_X86_64_GOTPCRELX,
            Via::Got => elf::R_X86_64_GOTPCREL,
            Via::GotThreadOffset => elf::R_X86_64_GOTTPOFF,
            Via::ThreadOffset => elf::R_X86_64_TPOFF32,
            Via::ModuleOffset => elf::R_X86_64_DTPOFF32,
        };
        let addend = i64::from(rm.offset) - if is_relative(&rm) { back as i64 } else { 0 };
        self.relocate(back, kind, symbol, addend);
    }

    #[inline]
    pub fn constant(&mut self, dst: Reg, value: i64) {
        let is_unsigned = u32::try_from(value).is_ok();
        if !is_unsigned && let Ok(value) = i32::try_from(value) {
            return self.put(&Row::new(Op::StoreImm, Size::B8).dst(dst).imm(value));
        }
        self.write(|out| {
            let high_bits = if is_unsigned { 0 } else { REX_W } | dst.code() >> 3;
            out.byte_if(high_bits != 0, REX | high_bits);
            out.byte(0xb8 | dst.code() & 7);
            out.field(value as i32, 4);
            out.field((value >> 32) as i32, if is_unsigned { 0 } else { 4 });
        });
    }
}

/// The opcode and immediate of the shortest form of an instruction.
struct Shape {
    opcode: u8,
    immediate: i32,
    immediate_size: usize,
    has_modrm: bool,
}

impl Shape {
    #[cfg_attr(feature = "speed", inline(always))]
    fn of(encoding: &Encoding, row: &Row, operand: &Operand) -> Shape {
        let form = encoding.form;
        let is_byte = form.contains(Form::SIZED) && row.size == Size::B1;
        let opcode = encoding.opcode & !u8::from(is_byte);
        let mut shape = Shape { opcode, immediate: row.imm, immediate_size: 0, has_modrm: true };
        if form.intersects(Form::IMM_SIZED) {
            shape.size_immediate(encoding, row.size, operand);
        } else if form.intersects(Form::IMM_BYTE) {
            let shifts_once = encoding.map == 0 && encoding.opcode == 0xc1 && row.imm == 1;
            if shifts_once { shape.opcode += 0x10 } else { shape.immediate_size = 1 }
        } else if form.intersects(Form::CONDITIONAL) {
            shape.opcode += row.condition as u8;
        } else if form.intersects(Form::REGISTER_IN_OPCODE) {
            shape.opcode += operand.base.code() & 7;
            shape.has_modrm = false;
        } else if form.intersects(Form::BARE) {
            shape.has_modrm = false;
            if let Some(second) = encoding.extension {
                (shape.immediate, shape.immediate_size) = (second.into(), 1);
            }
        } else if form.intersects(Form::B_IN_IMM) {
            (shape.immediate, shape.immediate_size) = (i32::from(row.b.code()) << 4, 1);
        }
        shape
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn size_immediate(&mut self, encoding: &Encoding, size: Size, operand: &Operand) {
        if size == Size::B2 {
            self.immediate = (self.immediate as i16).into();
        }
        let is_byte = self.opcode != encoding.opcode;
        if !is_byte && encoding.form.intersects(Form::IMM_SHORT) && i8::try_from(self.immediate).is_ok() {
            self.opcode |= 2;
            self.immediate_size = 1;
            return;
        }
        self.immediate_size = if is_byte { 1 } else { 4 - 2 * usize::from(size == Size::B2) };
        if operand.kind == RmKind::Register && operand.base == Reg::RAX {
            let on_accumulator = match (encoding.opcode, encoding.extension) {
                (0x81, Some(digit)) => digit << 3 | 4,
                (0xf7, _) => 0xa8,
                _ => return,
            };
            self.opcode = on_accumulator | self.opcode & 1;
            self.has_modrm = false;
        }
    }
}

/// Whether it names `spl`, `bpl`, `sil` or `dil`, which without a REX prefix would be `ah` to `bh`.
#[cfg_attr(feature = "speed", inline(always))]
fn names_new_byte_register(encoding: &Encoding, size: Size, register: u8, operand: &Operand) -> bool {
    let in_rm = || operand.kind == RmKind::Register && operand.base.code() >= 4;
    if encoding.form.contains(Form::SIZED) && size == Size::B1 {
        (encoding.extension.is_none() && register >= 4) || in_rm()
    } else {
        encoding.form.intersects(Form::BYTE_RM) && in_rm()
    }
}

#[cfg_attr(feature = "speed", inline(always))]
fn legacy_prefixes(out: &mut Writer, encoding: &Encoding, size: Size, needs_rex: bool, high_bits: u8) {
    if size == Size::B2 && encoding.form.intersects(Form::WIDE) {
        out.byte(0x66);
    }
    if encoding.form.intersects(Form::LOCKED) {
        out.byte(0xf0);
    }
    if encoding.prefix != 0 {
        out.byte(encoding.prefix);
    }
    out.byte_if(needs_rex, REX | high_bits);
    if encoding.map != 0 {
        out.byte(0x0f);
        out.byte_if(encoding.map > 1, 0x34 + 2 * encoding.map);
    }
}

#[cfg_attr(feature = "speed", inline(always))]
fn vex_prefix(out: &mut Writer, encoding: &Encoding, row: &Row, high_bits: u8) {
    let extra = match encoding.extension {
        Some(_) => row.dst,
        None if encoding.form.intersects(Form::FROM_A | Form::ACCUMULATES) => row.b,
        None => row.a,
    };
    let prefix = match encoding.prefix {
        0x66 => 1,
        0xf3 => 2,
        0xf2 => 3,
        _ => 0,
    };
    let last = (!extra.code() & 15) << 3 | u8::from(row.size == Size::B32) << 2 | prefix;
    let inverted = !high_bits << 5;
    if encoding.map == 1 && high_bits & !4 == 0 {
        out.byte(0xc5);
        out.byte(inverted & 0x80 | last);
    } else {
        out.byte(0xc4);
        out.byte(inverted | encoding.map);
        out.byte((high_bits & REX_W) << 4 | last);
    }
}

/// Whether an address with a symbol or block for its anchor is relative to the next instruction.
#[cfg_attr(feature = "speed", inline(always))]
fn is_relative(rm: &Rm) -> bool {
    !matches!(rm.via, Via::ThreadOffset | Via::ModuleOffset) && !rm.base.is_some() && !rm.index.is_some()
}

/// The ModRM byte, and whatever else the address needs.
#[cfg_attr(feature = "speed", inline(always))]
fn modrm(out: &mut Writer, register: u8, operand: &Operand, rm: &Rm, immediate_size: usize) {
    let register = (register & 7) << 3;
    let base = operand.base.code() & 7;
    if operand.kind == RmKind::Register {
        return out.byte(0xc0 | register | base);
    }
    let is_anchored = operand.kind >= RmKind::Global;
    if is_anchored && is_relative(rm) {
        let to_block = operand.kind == RmKind::Block && *rm != Rm::FUNCTION_START;
        out.byte(register | NO_BASE);
        return out.field(if to_block { operand.offset - immediate_size as i32 } else { 0 }, 4);
    }
    let offset = if is_anchored { 0 } else { operand.offset };
    let scaled_index =
        || if operand.index.is_some() { rm.shift << 6 | (operand.index.code() & 7) << 3 } else { ESCAPE << 3 };
    if !operand.base.is_some() {
        out.byte(register | ESCAPE);
        out.byte(scaled_index() | NO_BASE);
        return out.field(offset, 4);
    }
    let (mode, offset_size) = if is_anchored || i8::try_from(offset).is_err() {
        (0x80, 4)
    } else if offset != 0 || base == NO_BASE {
        (0x40, 1)
    } else {
        (0, 0)
    };
    if operand.index.is_some() || base == ESCAPE {
        out.byte(mode | register | ESCAPE);
        out.byte(scaled_index() | base);
    } else {
        out.byte(mode | register | base);
    }
    out.field(offset, offset_size);
}
