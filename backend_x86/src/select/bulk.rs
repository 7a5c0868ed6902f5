//! `memcpy`, `memmove` and `memset`: a few moves if they are short, else a call.

use super::Select;
use crate::machine::*;
use pilaster_ir::{Inst, Intrinsic, SmallVec, Type, Value, error};

impl Select<'_> {
    /// How many bytes are moved without a call.
    fn inline_limit(&self) -> u64 {
        let moves = if self.policy.goal == Goal::Speed { 8 } else { 4 };
        moves * u64::from(self.widest_move().bytes())
    }

    fn widest_move(&self) -> Size {
        if self.policy.implicit_vectors { Size::B16 } else { Size::B8 }
    }

    /// The offsets and sizes of moves that cover `length` bytes. With `overlap`, an odd end is one move.
    fn pieces(&self, length: u64, overlap: bool) -> impl Iterator<Item = (i32, Size)> + use<> {
        let (widest, mut offset) = (self.widest_move(), 0);
        core::iter::from_fn(move || {
            let left = length.checked_sub(offset).filter(|&left| left > 0)?;
            let mut size = Size::within(left).min(widest);
            if overlap && left < widest.bytes().into() && left.next_power_of_two() <= length {
                size = Size::within(left.next_power_of_two());
                offset = length - u64::from(size.bytes());
            }
            offset += u64::from(size.bytes());
            Some((offset as i32 - size.bytes() as i32, size))
        })
    }

    fn load_piece(&mut self, address: Rm, size: Size) -> Reg {
        let dst = self.temporary(if size == Size::B16 { Class::Vector128 } else { Class::Int });
        self.load_from(dst, piece_type(size), address);
        dst
    }

    /// Copies between areas that do not overlap, with no call.
    pub(super) fn copy_bytes(&mut self, to: Rm, from: Rm, length: u64, volatile: bool) {
        if length > 2 * self.inline_limit() {
            let count = self.number_register(length as i64);
            return self.repeat_move(to, from, count);
        }
        for (offset, size) in self.pieces(length, !volatile) {
            let piece = self.load_piece(from.plus(offset), size);
            self.store_register(piece, piece_type(size), to.plus(offset));
        }
    }

    fn repeat_move(&mut self, to: Rm, from: Rm, count: Reg) {
        let source = self.string_pointer(from);
        self.repeat(Op::RepMovsb, to, (Reg::RSI, source), count);
    }

    fn string_pointer(&mut self, address: Rm) -> Reg {
        if address.segment != Segment::None {
            self.refuse(error!("a long block operation in a segment's address space is not supported"));
        }
        self.lea(address)
    }

    fn repeat(&mut self, op: Op, to: Rm, source: (Reg, Reg), count: Reg) {
        let operands = [(Reg::RDI, self.string_pointer(to)), source, (Reg::RCX, count)];
        operands.iter().for_each(|&(physical, reg)| self.copy_word(physical, reg));
        let registers = RegSet::of(&operands.map(|operand| operand.0));
        self.emit(Row::of(op).reads(registers).writes(registers));
    }

    /// Like [`Self::memory`], but with a segment only where the type has one.
    fn area(&mut self, pointer: Value) -> Rm {
        if self.function.ty(pointer) == Type::PTR { self.address(pointer) } else { self.memory(pointer) }
    }

    pub(super) fn bulk(&mut self, inst: Inst, intrinsic: Intrinsic) {
        use Intrinsic::*;
        let [to, source, length, volatile] = self.operands(inst);
        let (volatile, is_fill) = (self.number(volatile) != Some(0), matches!(intrinsic, Memset | MemsetInline));
        // Every piece of a move is in a register at once.
        let limit = if intrinsic == Memmove { 4 * u64::from(self.widest_move().bytes()) } else { self.inline_limit() };
        let bits = self.size(length).bits();
        let short = self.number(length).map(|it| pilaster_ir::zero_extend(it, bits)).filter(|&length| length <= limit);
        let has_segment = [to, source]
            .iter()
            .any(|&it| matches!(self.module.types.address_space(self.function.ty(it)), Some(256 | 257)));
        if short.is_none() && matches!(intrinsic, Memcpy | Memmove | Memset) {
            if has_segment {
                return self.refuse(error!("a long block operation in a segment's address space is not supported"));
            }
            return self.call_bulk(intrinsic, [to, source, length]);
        }
        let to = self.area(to);
        match short {
            Some(length) if is_fill => self.fill(to, source, length, volatile),
            Some(length) if intrinsic == Memmove => {
                let from = self.area(source);
                let loaded: SmallVec<[_; 8]> = (self.pieces(length, !volatile))
                    .map(|(offset, size)| (self.load_piece(from.plus(offset), size), offset, size))
                    .collect();
                for (piece, offset, size) in loaded {
                    self.store_register(piece, piece_type(size), to.plus(offset));
                }
            }
            Some(length) => {
                let from = self.area(source);
                self.copy_bytes(to, from, length, volatile);
            }
            None if is_fill => {
                let (byte, count) = (self.reg(source), self.extended(length, Size::B8, false));
                self.repeat(Op::RepStosb, to, (Reg::RAX, byte), count);
            }
            None => {
                let (from, count) = (self.area(source), self.extended(length, Size::B8, false));
                self.repeat_move(to, from, count);
            }
        }
    }

    fn call_bulk(&mut self, intrinsic: Intrinsic, arguments: [Value; 3]) {
        const REGISTERS: [Reg; 3] = [Reg::RDI, Reg::RSI, Reg::RDX];
        let narrow = arguments.map(|it| (self.size(it) < Size::B8).then(|| self.extended(it, Size::B8, false)));
        for ((physical, argument), extended) in REGISTERS.into_iter().zip(arguments).zip(narrow) {
            match extended {
                Some(reg) => self.copy_word(physical, reg),
                None => self.move_into(physical, argument),
            }
        }
        self.call_library(intrinsic.name().as_bytes(), RegSet::of(&REGISTERS));
    }

    fn fill(&mut self, to: Rm, byte: Value, length: u64, volatile: bool) {
        const EVERY_BYTE: u64 = u64::MAX / 0xff;
        let pattern = self.number(byte).map(|byte| (u64::from(byte as u8) * EVERY_BYTE) as i64);
        let (mut word, mut vector) = (None, None);
        for (offset, size) in self.pieces(length, !volatile) {
            let address = to.plus(offset);
            if let Some(pattern) = pattern.filter(|&it| size < Size::B8 || (size == Size::B8 && matches!(it, 0 | -1))) {
                self.emit(
                    Row::new(Op::StoreImm, size).rm(address).imm(pilaster_ir::sign_extend(pattern, size.bits()) as i32),
                );
                continue;
            }
            let mut word = |this: &mut Self| {
                *word.get_or_insert_with(|| match pattern {
                    Some(pattern) => this.number_register(pattern),
                    None => {
                        let (byte, factor) =
                            (this.extended(byte, Size::B8, false), this.number_register(EVERY_BYTE as i64));
                        this.apply(Op::Imul, Size::B8, byte, factor)
                    }
                })
            };
            let source = if size < Size::B16 {
                word(self)
            } else {
                *vector.get_or_insert_with(|| {
                    let row = if pattern == Some(0) {
                        Row::new(Op::Zero, Size::B16)
                    } else {
                        let low = Row::of(Op::MovToVector).rm(word(self));
                        Row::new(Op::Pshufd, Size::B16).rm(self.define(Class::Vector128, low))
                    };
                    self.define(Class::Vector128, row)
                })
            };
            self.store_register(source, piece_type(size), address);
        }
    }
}

fn piece_type(size: Size) -> Type {
    if size == Size::B16 { Type::FP128 } else { Type::int(size.bits()) }
}
