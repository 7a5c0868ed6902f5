//! Atomic operations that are not one instruction: by compare-and-swap, or else through `libatomic`.

use super::rebuild::{Rebuild, SCRATCH_ALIGN};
use crate::Features;
use pilaster_ir::*;

/// C's `memory_order_seq_cst`, which serves for every ordering.
const SEQUENTIALLY_CONSISTENT: i64 = 5;

impl Rebuild<'_, '_> {
    /// Whether one instruction can compare and swap the integer or pointer `ty`.
    fn is_lock_free(&self, ty: Type, access: Access) -> bool {
        let size = self.types.size(ty);
        access.align().bytes() >= size && (size <= 8 || size == 16 && self.machine.has(Features::CX16))
    }

    /// Calls `name(size, address, buffers..., orderings...)`, with `values` in the buffers. Returns its result, and
    /// what the first buffer then holds.
    fn call_libatomic(&mut self, result: Type, name: &str, address: Value, values: &[Value]) -> (Option<Value>, Value) {
        let ty = self.ty(values[0]);
        let size = self.types.size(ty);
        let slot = self.scratch(size * values.len() as u64);
        let mut arguments = alloc::vec![self.int(Type::I64, size as i64), address];
        for (index, &value) in values.iter().enumerate() {
            let buffer = self.offset(slot, (size * index as u64) as i64);
            self.store(value, buffer, Align::ONE);
            arguments.push(buffer);
        }
        arguments.extend(core::iter::repeat_n(self.int(Type::I32, SEQUENTIALLY_CONSISTENT), values.len()));
        (self.call_library(result, name, &arguments), self.load(ty, slot, SCRATCH_ALIGN))
    }

    pub fn lower_atomic_load(&mut self, operation: Operation, address: Value) -> Value {
        let (ty, access) = (operation.ty, Access::from(operation.detail));
        let bits = if !ty.is_int() {
            self.compute(Operation { ty: self.integer_like(ty), ..operation }, &[address])
        } else if !self.is_lock_free(ty, access) {
            let zero = self.zero(ty);
            self.call_libatomic(Type::VOID, "__atomic_load", address, &[zero]).1
        } else if self.machine.has(Features::AVX) {
            // With AVX an aligned vector load is atomic, and unlike a swap it works on read-only memory.
            let load = Operation::new(Opcode::Load, self.types.vector(Type::I64, 2)).with_flags(Flags::VOLATILE);
            self.compute(load.with_detail(Access::plain(access.align())), &[address])
        } else {
            let zero = self.zero(ty);
            self.compare_exchange(access, address, zero, zero)[0]
        };
        self.reinterpret(bits, ty)
    }

    pub fn lower_atomic_store(&mut self, operation: Operation, value: Value, address: Value) {
        let (ty, access) = (self.ty(value), Access::from(operation.detail));
        if !ty.is_int() {
            let bits = self.reinterpret(value, self.integer_like(ty));
            self.emit(operation, &[bits, address], &[]);
        } else if !self.is_lock_free(ty, access) {
            self.call_libatomic(Type::VOID, "__atomic_store", address, &[value]);
        } else {
            self.update_in_loop(access, address, ty, |_, _| value);
        }
    }

    /// The old value, and whether it was replaced.
    fn compare_exchange(&mut self, access: Access, address: Value, expected: Value, new: Value) -> [Value; 2] {
        let access =
            Access::plain(access.align()).with_ordering(Ordering::SeqCst).with_failure_ordering(Ordering::SeqCst);
        let operation = Operation::new(Opcode::CmpXchg, self.types.tuple(&[self.ty(new), Type::I1]));
        let pair = self.compute(operation.with_detail(access), &[address, expected, new]);
        [0, 1].map(|index| self.part(pair, index))
    }

    pub fn lower_compare_exchange(&mut self, operation: Operation, operands: &[Value]) -> Value {
        let (address, ty) = (operands[0], self.ty(operands[1]));
        if !self.is_lock_free(ty, operation.detail.into()) {
            let (swapped, old) = self.call_libatomic(Type::I1, "__atomic_compare_exchange", address, &operands[1..]);
            return self.join(operation.ty, &[old, swapped.expect("the function has a result")]);
        }
        let (expected, new) = (self.parts(operands[1]), self.parts(operands[2]));
        let triple = self.types.tuple(&[Type::I64, Type::I64, Type::I1]);
        let triple =
            self.intrinsic(triple, Intrinsic::WideCmpXchg, &[address, expected[0], expected[1], new[0], new[1]]);
        let triple = self.parts(triple);
        let old = self.join(ty, &triple[..2]);
        self.join(operation.ty, &[old, triple[2]])
    }

    pub fn lower_atomic_update(&mut self, operation: Operation, address: Value, value: Value) -> Value {
        let (ty, access) = (operation.ty, Access::from(operation.detail));
        if access.operation() == RmwOperation::Xchg && !ty.is_int() {
            let bits = self.reinterpret(value, self.integer_like(ty));
            let old = self.compute(Operation { ty: self.ty(bits), ..operation }, &[address, bits]);
            return self.reinterpret(old, ty);
        }
        self.update_in_loop(access, address, ty, |this, old| this.updated(access.operation(), old, value))
    }

    /// Replaces the `ty` at `address` by what `update` makes of it, and returns the old value.
    fn update_in_loop(
        &mut self,
        access: Access,
        address: Value,
        ty: Type,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let bits = self.integer_like(ty);
        // A torn guess only costs one more round.
        let guess = self.load(bits, address, access.align());
        let [old] = self.repeat([guess], |this, [expected]| {
            let old = this.reinterpret(expected, ty);
            let new = update(this, old);
            let new = this.reinterpret(new, bits);
            let [found, swapped] = this.compare_exchange(access, address, expected, new);
            ([found], this.not(swapped))
        });
        self.reinterpret(old, ty)
    }

    fn updated(&mut self, operation: RmwOperation, old: Value, value: Value) -> Value {
        use RmwOperation::*;
        match operation {
            Xchg => value,
            Add => self.add(old, value),
            Sub => self.sub(old, value),
            And => self.and(old, value),
            Or => self.or(old, value),
            Xor => self.xor(old, value),
            Nand => {
                let both = self.and(old, value);
                self.not(both)
            }
            FAdd => self.binary(Opcode::FAdd, old, value),
            FSub => self.binary(Opcode::FSub, old, value),
            Max => self.apply(Intrinsic::SMax, &[old, value]),
            Min => self.apply(Intrinsic::SMin, &[old, value]),
            UMax => self.apply(Intrinsic::UMax, &[old, value]),
            UMin => self.apply(Intrinsic::UMin, &[old, value]),
            FMax => self.apply(Intrinsic::MaxNum, &[old, value]),
            FMin => self.apply(Intrinsic::MinNum, &[old, value]),
            FMaximum => self.apply(Intrinsic::Maximum, &[old, value]),
            FMinimum => self.apply(Intrinsic::Minimum, &[old, value]),
            USubSat => self.apply(Intrinsic::USubSat, &[old, value]),
            USubCond => {
                let (fits, difference) = (self.icmp(IntPredicate::Uge, old, value), self.sub(old, value));
                self.select(fits, difference, old)
            }
            UIncWrap => {
                let (is_below, next) = (self.icmp(IntPredicate::Ult, old, value), self.binary_int(Opcode::Add, old, 1));
                self.select_or(is_below, next, 0)
            }
            UDecWrap => {
                // Zero wraps to all ones, which is below nothing.
                let previous = self.binary_int(Opcode::Sub, old, 1);
                self.apply(Intrinsic::UMin, &[previous, value])
            }
            _ => unreachable!("every operation is listed"),
        }
    }
}
