//! Bit-casts. Any type can be turned into the integer of its width and back, which joins any two.

use super::form::{Form, piece_for};
use super::rebuild::{Rebuild, SCRATCH_ALIGN, Values};
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    /// The scalar integer with as many bits as all of `ty`.
    pub fn integer_like(&self, ty: Type) -> Type {
        Type::int(self.types.bits(ty) as u32)
    }

    /// The bits of `value` as a `ty`. Unlike `bitcast`, this also takes pointers.
    pub fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        let (from, cast) = (self.ty(value), Operation::new(Opcode::BitCast, ty));
        if from == ty {
            return value;
        }
        let is_pointer = self.types.is_pointer(from) || self.types.is_pointer(ty);
        if !is_pointer && self.machine.takes(self.function(), cast, &[value]) {
            return self.out.compute(cast, &[value]);
        }
        match (self.machine.form(from), self.machine.form(ty)) {
            (Form::Recast(_) | Form::Lanes { count: 1, .. }, _) => {
                let part = self.part(value, 0);
                self.reinterpret(part, ty)
            }
            (_, Form::Recast(part) | Form::Lanes { element: part, count: 1 }) => {
                let part = self.reinterpret(value, part);
                self.join(ty, &[part])
            }
            (Form::Registers { .. }, Form::Registers { register, .. }) => {
                let parts: Values =
                    self.parts(value).into_iter().map(|part| self.reinterpret(part, register)).collect();
                self.join(ty, &parts)
            }
            _ => {
                let bits = self.bits_of(value);
                self.value_of_bits(bits, ty)
            }
        }
    }

    fn bits_of(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let integer = self.integer_like(ty);
        match self.machine.form(ty) {
            Form::Mask(_) => self.bits_of_mask(value),
            Form::Lanes { .. } => {
                let lanes = self.parts(value);
                self.concatenate(&lanes)
            }
            _ if self.machine.is_vector(ty) => {
                let registers = self.parts(value);
                self.bits_of_registers(&registers, self.width(integer))
            }
            _ if ty == Type::FP128 => {
                let words = self.cast(Opcode::BitCast, value, self.types.vector(Type::I64, 2));
                self.bits_of(words)
            }
            _ if ty == Type::X86_FP80 => self.through_memory(value, integer),
            _ => self.cast(if self.types.is_pointer(ty) { Opcode::PtrToInt } else { Opcode::BitCast }, value, integer),
        }
    }

    fn value_of_bits(&mut self, bits: Value, ty: Type) -> Value {
        let form = self.machine.form(ty);
        match form {
            Form::Mask(_) => self.mask_of_bits(bits, ty),
            Form::Lanes { element, count } => {
                let width = self.width(element);
                let lane = |index| {
                    let lane = self.bit_field(bits, index * width, width);
                    self.reinterpret(lane, element)
                };
                let lanes: Values = (0..count).map(lane).collect();
                self.join(ty, &lanes)
            }
            _ if self.machine.is_vector(ty) => {
                let register = form.part_type(self.types, ty, 0);
                let (total, step) = (self.types.bits(ty) as u32, self.types.bits(register) as u32);
                let part = |at| {
                    let field = self.bit_field(bits, at, step.min(total - at));
                    self.register_of_bits(field, register)
                };
                let parts: Values = (0..total).step_by(step as usize).map(part).collect();
                self.join(ty, &parts)
            }
            _ if ty == Type::FP128 => {
                let words = self.value_of_bits(bits, self.types.vector(Type::I64, 2));
                self.cast(Opcode::BitCast, words, ty)
            }
            _ if ty == Type::X86_FP80 => self.through_memory(bits, ty),
            _ => self.cast(if self.types.is_pointer(ty) { Opcode::IntToPtr } else { Opcode::BitCast }, bits, ty),
        }
    }

    fn through_memory(&mut self, value: Value, ty: Type) -> Value {
        let slot = self.scratch(self.types.size(ty));
        self.store(value, slot, SCRATCH_ALIGN);
        self.load(ty, slot, SCRATCH_ALIGN)
    }

    /// The integer in the low `bits` bits of these vector registers.
    pub fn bits_of_registers(&mut self, registers: &[Value], bits: u32) -> Value {
        let lane = piece_for(bits.max(32));
        let ty = self.machine.register(lane, self.types.bits(self.ty(registers[0])));
        let mut words = Values::new();
        for &register in registers {
            let register = self.cast(Opcode::BitCast, register, ty);
            let wanted = bits.div_ceil(64) - words.len() as u32;
            self.extend_with_lanes(&mut words, register, wanted);
        }
        words[0] = self.cast(Opcode::Trunc, words[0], piece_for(bits));
        self.join(Type::int(bits), &words)
    }

    /// A vector register with the integer `bits` at its low end.
    pub fn register_of_bits(&mut self, bits: Value, register: Type) -> Value {
        let lane = piece_for(self.width(self.ty(bits)).max(32));
        let words: Values = self.parts(bits).into_iter().map(|piece| self.cast(Opcode::ZExt, piece, lane)).collect();
        let words = self.register_of_lanes(self.machine.register(lane, self.types.bits(register)), &words);
        self.cast(Opcode::BitCast, words, register)
    }

    /// The integer of `width` bits that starts at bit `start` of `value`. Its cost does not depend on `value`'s width.
    pub fn bit_field(&mut self, value: Value, start: u32, width: u32) -> Value {
        let words: Values = (start / 64..(start + width).div_ceil(64)).map(|index| self.part(value, index)).collect();
        let window = match words[..] {
            [word] => word,
            _ => self.join(Type::int(64 * words.len() as u32), &words),
        };
        let shifted = self.lshr_by(window, start % 64);
        self.cast(Opcode::Trunc, shifted, Type::int(width))
    }

    /// The integer that has the bits of `fields`, the first one lowest.
    pub fn concatenate(&mut self, fields: &[Value]) -> Value {
        let total: u32 = fields.iter().map(|&field| self.width(self.ty(field))).sum();
        let mut words = Values::from_elem(self.zero(Type::I64), total.div_ceil(64) as usize);
        let mut start = 0;
        for &field in fields {
            let field = self.reinterpret(field, self.integer_like(self.ty(field)));
            let width = self.width(self.ty(field));
            let window = self.cast(Opcode::ZExt, field, Type::int((start % 64 + width).next_multiple_of(64)));
            let window = self.shl_by(window, start % 64);
            for (word, part) in words[start as usize / 64..].iter_mut().zip(self.parts(window)) {
                *word = self.or(*word, part);
            }
            start += width;
        }
        let whole = self.join(Type::int(64 * words.len() as u32), &words);
        self.cast(Opcode::Trunc, whole, Type::int(total))
    }
}
