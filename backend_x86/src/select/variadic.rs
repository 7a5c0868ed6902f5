//! The unnamed arguments of a variadic definition.

use super::Select;
use super::call::{RegisterArguments, Source};
use crate::abi::Abi;
use crate::abi::va_list::*;
use crate::machine::*;
use pilaster_ir::{Align, Type, Value, error};

impl Select<'_> {
    /// Has the entry block keep every register that may hold an unnamed argument.
    fn keep_unnamed(&mut self) {
        if !self.tables.signature.unnamed.is_empty() {
            return;
        }
        let named = self.tables.signature.assigner();
        let general = named.abi.integers[named.integers_used..].iter().copied();
        let general = general.chain((!named.abi.positional).then_some(Reg::RAX)).map(|physical| (physical, Class::Int));
        let first_vector = if named.abi.positional { named.integers_used } else { named.vectors_used };
        let vectors = (first_vector..named.abi.vectors).filter(|_| self.policy.implicit_vectors);
        for (physical, class) in general.chain(vectors.map(|number| (Reg::xmm(number), Class::Vector128))) {
            self.tables.signature.unnamed.push((physical, self.out.add_register(class), class));
        }
    }

    /// Passes them all on, for a `musttail` call.
    pub(super) fn forward_unnamed(&mut self, registers: &mut RegisterArguments) {
        self.keep_unnamed();
        let unnamed = self.tables.signature.unnamed.iter();
        registers.extend(unnamed.map(|&(physical, reg, class)| (physical, Source::Register(reg, class))));
    }

    #[inline]
    pub(super) fn receive_unnamed(&mut self) {
        let count = self.tables.signature.unnamed.len();
        for index in 0..count {
            let (physical, reg, class) = self.tables.signature.unnamed[index];
            self.emit(Row::copy(class.size(), reg, physical));
        }
        let Some(area) = self.stack.save_area else { return };
        let abi = self.tables.signature.assigner().abi;
        for index in 0..count {
            let (physical, reg, _) = self.tables.signature.unnamed[index];
            match abi.integers.iter().position(|&argument| argument == physical) {
                Some(position) => self.store_register(reg, Type::I64, area.plus(8 * position as i32)),
                None if physical.is_vector() && !abi.positional => {
                    self.store_register(reg, Type::FP128, area.plus(INTEGERS_END + 16 * i32::from(physical.code())));
                }
                None => {}
            }
        }
    }

    pub(super) fn va_start(&mut self, list: Value) {
        if self.tables.signature.assigner().abi.integers.len() > Abi::C.integers.len() {
            return self.refuse(error!("`llvm.va_start` is not supported with `preserve_nonecc`"));
        }
        self.keep_unnamed();
        let (named, list) = (self.tables.signature.assigner(), self.memory(list));
        let on_stack = Rm::INCOMING.plus(named.stack_size as i32);
        if named.abi.positional {
            // The caller has left room for the registers, just below its stack arguments.
            self.stack.save_area = Some(Rm::INCOMING);
            let first = self.lea(on_stack.plus(-8 * (named.abi.integers.len() - named.integers_used) as i32));
            return self.store_register(first, Type::PTR, list);
        }
        let area = *self
            .stack
            .save_area
            .get_or_insert_with(|| self.out.add_slot(VECTORS_END as u32, Align::at_least(16)).into());
        for (field, used) in [
            (INTEGER_OFFSET, 8 * named.integers_used as i32),
            (VECTOR_OFFSET, INTEGERS_END + 16 * named.vectors_used as i32),
        ] {
            self.emit(Row::of(Op::StoreImm).rm(list.plus(field)).imm(used));
        }
        for (field, address) in [(STACK_AREA, on_stack), (REGISTER_AREA, area)] {
            let pointer = self.lea(address);
            self.store_register(pointer, Type::PTR, list.plus(field));
        }
    }

    pub(super) fn va_copy(&mut self, to: Value, from: Value) {
        let size = if self.tables.signature.assigner().abi.positional { 8 } else { SIZE.into() };
        let (to, from) = (self.address(to), self.address(from));
        self.copy_bytes(to, from, size, false);
    }
}
