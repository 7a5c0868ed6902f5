//! `va_arg`, without branches.

use super::rebuild::Rebuild;
use crate::abi::va_list::*;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub fn lower_va_arg(&mut self, ty: Type, list: Value) -> Value {
        if self.types.is_aggregate(ty) || self.own_convention() == Convention::WIN64 {
            return self.refuse(ty, error!("va_arg of type {} is not supported here", print::ty(self.module(), ty)));
        }
        let (word, size) = (Align::at_least(8), self.types.size(ty).next_multiple_of(8));
        let stack_field = self.offset(list, STACK_AREA.into());
        let old_stack = self.load(Type::I64, stack_field, word);
        let slack = self.types.align(ty).max(word).bytes() as i64 - 8;
        let padded = self.binary_int(Opcode::Add, old_stack, slack);
        let mut address = self.binary_int(Opcode::And, padded, !slack);
        let mut new_stack = self.binary_int(Opcode::Add, address, size as i64);
        if size <= 16 && ty != Type::X86_FP80 {
            let (field, step, end) = match ty.is_float() || self.machine.is_vector(ty) {
                true => (VECTOR_OFFSET, 16, VECTORS_END),
                false => (INTEGER_OFFSET, size, INTEGERS_END),
            };
            let (offset_field, area_field) = (self.offset(list, field.into()), self.offset(list, REGISTER_AREA.into()));
            let offset = self.load(Type::I32, offset_field, Align::at_least(4));
            let is_saved = self.icmp_int(IntPredicate::Ule, offset, i64::from(end) - step as i64);
            let advanced = self.binary_int(Opcode::Add, offset, step as i64);
            let new_offset = self.select(is_saved, advanced, offset);
            self.store(new_offset, offset_field, Align::at_least(4));
            let (area, offset) = (self.load(Type::I64, area_field, word), self.cast(Opcode::ZExt, offset, Type::I64));
            let saved = self.add(area, offset);
            address = self.select(is_saved, saved, address);
            new_stack = self.select(is_saved, old_stack, new_stack);
        }
        self.store(new_stack, stack_field, word);
        let address = self.cast(Opcode::IntToPtr, address, Type::PTR);
        self.load(ty, address, word)
    }
}
