//! Sends each illegal operation to its lowering, and lowers those that only move parts around.

use super::form::Form;
use super::rebuild::{Rebuild, Values};
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub fn lower(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Option<Value> {
        match operation.opcode {
            Opcode::Ret => self.lower_return(operands[0]),
            Opcode::Switch => self.lower_switch(operands, targets),
            Opcode::Resume => self.lower_resume(operands[0]),
            Opcode::Store => self.lower_store(operation, operands[0], operands[1]),
            Opcode::Phi => return Some(self.by_parts(operation, operands, targets)),
            opcode if opcode.is_call() => return self.lower_call(operation, operands, targets),
            _ => return Some(self.lower_computation(operation, operands)),
        }
        None
    }

    fn lower_computation(&mut self, operation: Operation, operands: &[Value]) -> Value {
        use Opcode::*;
        let Operation { opcode, ty, detail, .. } = operation;
        let source = operands.first().map_or(Type::VOID, |&operand| self.ty(operand));
        match opcode {
            ExtractValue => {
                let path = self.module().indices(detail.into());
                path.iter().fold(operands[0], |aggregate, &index| self.part(aggregate, index))
            }
            InsertValue => self.replace_field(operands[0], self.module().indices(detail.into()), operands[1]),
            Load => self.lower_load(operation, operands[0]),
            CmpXchg => self.lower_compare_exchange(operation, operands),
            AtomicRmw => self.lower_atomic_update(operation, operands[0], operands[1]),
            VaArg => self.lower_va_arg(ty, operands[0]),
            Gep => self.lower_address(operation, operands),
            Alloca => {
                let count = self.resize(ZExt, operands[0], Type::I64);
                self.compute(operation, &[count])
            }
            BitCast => self.reinterpret(operands[0], ty),
            Freeze => self.by_parts(operation, operands, &[]),
            Select if source == Type::I1 => self.by_parts(operation, operands, &[]),
            ExtractElement => self.lower_extract(operands[0], operands[1]),
            InsertElement => self.lower_insert(operands[0], operands[1], operands[2]),
            ShuffleVector => self.lower_shuffle(ty, operands[0], operands[1], self.module().indices(detail.into())),
            _ if self.machine.is_vector(ty) => self.lower_lanewise(operation, operands),
            ICmp => self.lower_integer_compare(detail.into(), operands[0], operands[1]),
            FCmp => self.lower_float_compare(detail.into(), operands[0], operands[1]),
            FNeg => self.flip_sign(operands[0]),
            Trunc | ZExt | SExt => self.lower_resize(operands[0], opcode, ty),
            PtrToInt | PtrToAddr => {
                let address = self.cast(PtrToInt, operands[0], Type::I64);
                self.resize(ZExt, address, ty)
            }
            IntToPtr => {
                let address = self.resize(ZExt, operands[0], Type::I64);
                self.cast(IntToPtr, address, ty)
            }
            FPExt => self.lower_float_extend(operands[0], ty),
            FPTrunc => self.lower_float_truncate(operands[0], ty),
            FPToSI | FPToUI => self.lower_float_to_integer(opcode, operands[0], ty),
            SIToFP | UIToFP => self.lower_integer_to_float(opcode, operands[0], ty),
            _ if opcode.shape() == Shape::IntBinary => self.lower_integer_binary(opcode, operands[0], operands[1]),
            _ if opcode.shape() == Shape::FloatBinary => self.lower_float_binary(opcode, operands[0], operands[1]),
            _ => self.refuse(ty, error!("{} of type {} is not supported", opcode.name(), print::ty(self.module(), ty))),
        }
    }

    /// Applies a phi, a select or a freeze to each part of the operands that have the result's type.
    fn by_parts(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Value {
        let (ty, form) = (operation.ty, self.machine.form(operation.ty));
        let shared = usize::from(operation.opcode == Opcode::Select);
        let mut operands = Values::from_slice(operands);
        if matches!(form, Form::Mask(_)) && operation.opcode != Opcode::Phi {
            self.agree_on_lanes(&mut operands[shared..]);
        }
        let mut results = Values::new();
        for index in 0..form.part_count() {
            let mut parts = operands.clone();
            parts[shared..].iter_mut().for_each(|part| *part = self.part(*part, index));
            let ty = parts.last().map_or_else(|| form.part_type(self.types, ty, index), |&part| self.ty(part));
            results.extend(self.emit(Operation::new(operation.opcode, ty), &parts, targets));
        }
        self.join(ty, &results)
    }

    fn replace_field(&mut self, aggregate: Value, path: &[u32], element: Value) -> Value {
        let Some((&index, rest)) = path.split_first() else { return self.canonical(element) };
        let field = self.part(aggregate, index);
        let field = self.replace_field(field, rest, element);
        self.with_part(aggregate, index, field)
    }
}
