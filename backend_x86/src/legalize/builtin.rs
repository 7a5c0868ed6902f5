//! Calls of inline assembly and of the processor's own intrinsics, whose operands have illegal types.
//!
//! Each operand must fit one register. A mask becomes an integer with a bit for each lane, and an `i128` a vector of
//! two words. A 512-bit vector leaves its lower half in its place, and its upper half follows all other arguments or
//! results. The call's function attribute `elementtype` keeps the signature that it had.

use super::convention::PartTypes;
use super::form::piece_for;
use super::rebuild::{Rebuild, Values};
use alloc::string::String;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub fn lower_builtin(
        &mut self,
        name: &[u8],
        operation: Operation,
        operands: &[Value],
        targets: &[Block],
    ) -> Option<Value> {
        let (module, ty) = (self.module(), operation.ty);
        let mut site = module.call_sites[operation.detail.into()].clone();
        let bundled: usize = site.bundles.iter().map(|bundle| bundle.len as usize).sum();
        let (arguments, rest) = operands.split_at(operands.len() - 1 - bundled);
        let parameters: PartTypes = arguments.iter().map(|&argument| self.ty(argument)).collect();
        let results: PartTypes = match self.types.kind(ty) {
            TypeKind::Struct { fields, .. } => fields[..].into(),
            _ => [ty][..].into(),
        };
        let mut types = operands.iter().map(|&operand| self.ty(operand)).chain(results.iter().copied());
        if let Some(unfit) = types.find(|&ty| self.operand_register(ty).is_none()) {
            let (name, unfit) = (String::from_utf8_lossy(name), print::ty(module, unfit));
            return Some(self.refuse(ty, error!("{name} is not supported with the type {unfit}")));
        }
        let list = &module.attributes[site.attributes];
        let mut own = module.attributes[list.function].clone();
        own.set(AttributeKind::ElementType, AttributeValue::Type(self.types.function(ty, &parameters, false)));
        site.attributes = module.attributes.list(module.attributes.set(own), list.result, &list.parameters);
        let operation = operation.with_detail(module.call_sites.intern(site));

        let (mut legal, mut upper_halves) = (Values::new(), Values::new());
        for &argument in arguments {
            let parts = self.operand_parts(argument);
            legal.push(parts[0]);
            upper_halves.extend(parts.get(1).copied());
        }
        legal.extend(upper_halves);
        rest.iter().for_each(|&operand| self.pass(operand, &mut legal));
        if self.machine.is_legal(ty) {
            return self.out.emit(operation, &legal, targets);
        }

        let wide = results.iter().filter(|&&ty| self.is_wide(ty));
        let registers: PartTypes = results.iter().chain(wide).filter_map(|&ty| self.operand_register(ty)).collect();
        let is_tuple = registers.len() != 1;
        let operation =
            Operation { ty: if is_tuple { self.types.tuple(&registers) } else { registers[0] }, ..operation };
        let result = self.place_ahead_of_rows(operation, &legal, targets)?;
        let part = |index| if is_tuple { self.out.extract_value(result, &[index as u32]) } else { result };
        let parts: Values = (0..registers.len()).map(part).collect();
        let (lower_halves, mut upper_halves) = parts.split_at(results.len());
        let mut fields = Values::new();
        for (&field, &lower) in results.iter().zip(lower_halves) {
            let upper = if self.is_wide(field) { upper_halves.split_off_first() } else { None };
            fields.push(self.result_from_parts(field, &[lower, upper.copied().unwrap_or(lower)]));
        }
        Some(if self.types.is_aggregate(ty) { self.join_fields(ty, &fields) } else { fields[0] })
    }

    /// Whether `ty` fills one 512-bit register.
    fn is_wide(&self, ty: Type) -> bool {
        self.machine.is_passed_in_pairs(ty, Convention::C) && self.types.bits(ty) == 2 * self.machine.register_bits()
    }

    /// The integer with one bit for each lane, if `ty` is a mask that fits a register.
    fn mask_bits(&self, ty: Type) -> Option<Type> {
        match self.types.as_vector(ty) {
            Some((Type::I1, lanes @ 2..=64)) => Some(Type::int(lanes)),
            _ => None,
        }
    }

    /// The legal type that holds a `ty`, or each half of it.
    fn operand_register(&self, ty: Type) -> Option<Type> {
        if let Some(bits) = self.mask_bits(ty) {
            return Some(piece_for(self.width(bits)));
        } else if ty == Type::I128 {
            return Some(self.types.vector(Type::I64, 2));
        }
        let mut types = PartTypes::new();
        self.machine.passed_types(ty, &mut types);
        (types.len() == 1 + usize::from(self.is_wide(ty)) && !self.types.is_aggregate(ty)).then(|| types[0])
    }

    fn operand_parts(&mut self, mut value: Value) -> Values {
        if let Some(bits) = self.mask_bits(self.ty(value)) {
            value = self.reinterpret(value, bits);
            value = self.resize(Opcode::ZExt, value, piece_for(self.width(bits)));
        } else if self.ty(value) == Type::I128 {
            value = self.reinterpret(value, self.types.vector(Type::I64, 2));
        }
        let mut parts = Values::new();
        self.pass(value, &mut parts);
        parts
    }

    fn result_from_parts(&mut self, ty: Type, mut parts: &[Value]) -> Value {
        let bits = match self.mask_bits(ty) {
            Some(bits) => self.resize(Opcode::ZExt, parts[0], bits),
            None if ty == Type::I128 => parts[0],
            None => return self.receive(ty, &mut parts),
        };
        self.reinterpret(bits, ty)
    }
}
