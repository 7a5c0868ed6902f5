//! Addresses that are known at compile time, and what lies at them.

use crate::interprocedural::is_final;
use pilaster_ir::*;

/// What a `getelementptr` adds to its base, if all its indices are known. It wraps.
#[inline]
pub fn constant_offset(module: &Module, element: Type, indices: impl Iterator<Item = Option<i64>>) -> Option<i64> {
    let (mut walk, mut offset) = (GepWalk::new(element), 0i64);
    for index in indices {
        offset = offset.wrapping_add(match walk.step(&module.types, Some(index?))? {
            GepStep::Field(offset) => offset as i64,
            GepStep::Stride(size) => index?.wrapping_mul(size as i64),
        });
    }
    Some(offset)
}

/// The global that a constant address points into, and where.
pub fn global_and_offset(module: &Module, mut def: Def) -> Option<(Global, i64)> {
    let mut offset = 0i64;
    loop {
        match def {
            Def::Global(global) => return Some((global, offset)),
            Def::Constant(constant)
                if let ConstantKind::Expression(gep) = &module.constants[constant].kind
                    && gep.opcode == Opcode::Gep
                    && module.constants[constant].ty == Type::PTR =>
            {
                let indices = gep.operands[1..].iter().map(|&index| match module.constants[index].kind {
                    ConstantKind::Int(index) => Some(index),
                    _ => None,
                });
                offset = offset.wrapping_add(constant_offset(module, gep.detail.into(), indices)?);
                def = Def::of_constant(module, gep.operands[0]);
            }
            _ => return None,
        }
    }
}

/// The address `offset` bytes into `global`.
pub fn address_in(module: &Module, global: Global, offset: i64) -> Constant {
    if offset == 0 {
        return module.global_address(global);
    }
    let operands = [module.global_address(global), module.int(Type::I64, offset)].into();
    let step =
        Expression { opcode: Opcode::Gep, flags: Flags::NONE, detail: Type::I8.into(), operands, in_range: None };
    module.constant(Type::PTR, ConstantKind::Expression(step.into()))
}

/// The initial value of `global`, if it keeps that for good.
pub fn constant_contents(module: &Module, global: Global) -> Option<Constant> {
    let data = &module.globals[global];
    match data.kind {
        GlobalKind::Variable { initializer, constant: true, externally_initialized: false } => {
            initializer.filter(|_| is_final(module, global) && data.linkage != Linkage::Appending)
        }
        _ => None,
    }
}

/// The innermost part of `constant` that holds all `size` bytes at `offset`, and where they are in it.
fn innermost(
    module: &Module,
    mut constant: Constant,
    mut offset: u64,
    size: u64,
    wanted: Type,
) -> Option<(Constant, u64)> {
    let types = &module.types;
    if offset.checked_add(size)? > types.store_size(module.constants[constant].ty) {
        return None;
    }
    loop {
        let ConstantData { ty, kind } = &module.constants[constant];
        let (ConstantKind::Aggregate(elements), true) = (kind, *ty != wanted && types.is_aggregate(*ty)) else {
            return Some((constant, offset));
        };
        let index = match *types.kind(*ty) {
            TypeKind::Array { element, .. } => offset.checked_div(types.size(element))?,
            _ => {
                // The last field that starts at or before the offset.
                let (mut first, mut end) = (0, elements.len() as u64);
                while end - first > 1 {
                    let middle = first.midpoint(end);
                    *if types.element(*ty, middle)?.1 <= offset { &mut first } else { &mut end } = middle;
                }
                first
            }
        };
        let (element, start) = types.element(*ty, index)?;
        if offset - start + size > types.store_size(element) {
            return Some((constant, offset));
        }
        (constant, offset) = (elements[index as usize], offset - start);
    }
}

/// The byte at `offset` in `constant`. Padding and undefined bytes are zero.
fn byte_at(module: &Module, constant: Constant, offset: u64) -> Option<u8> {
    let (part, offset) = innermost(module, constant, offset, 1, Type::VOID)?;
    let ConstantData { ty, kind } = &module.constants[part];
    match kind {
        ConstantKind::Data(bytes) => bytes.get(offset as usize).copied(),
        ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => Some(0),
        ConstantKind::Aggregate(_) if module.types.is_aggregate(*ty) => Some(0),
        _ if module.types.bits(*ty).is_multiple_of(8) => {
            Some((module.word(part, offset as usize / 8)? >> (offset % 8 * 8)) as u8)
        }
        _ => None,
    }
}

/// What a load of type `ty` finds at `offset` in `constant`.
pub fn read_constant(module: &Module, constant: Constant, offset: i64, ty: Type) -> Option<Def> {
    let size = module.types.store_size(ty);
    let (part, offset) = innermost(module, constant, offset.try_into().ok()?, size, ty)?;
    let data = &module.constants[part];
    if data.ty == ty && offset == 0 {
        return Some(Def::of_constant(module, part));
    } else if data.kind == ConstantKind::Zero && !matches!(module.types.kind(ty), TypeKind::Target(_)) {
        return Some(Def::of_constant(module, module.zero(ty)));
    } else if !ty.is_simple() || size > 8 {
        return None;
    }
    let word = (0..size)
        .rev()
        .try_fold(0, |word, index| Some(word << 8 | u64::from(byte_at(module, part, offset + index)?)))?;
    match ty.int_bits() {
        Some(bits) => Some(Def::Int(sign_extend(word as i64, bits))),
        None if ty.is_float() => Some(Def::Constant(module.float(ty, word.into()))),
        None => (word == 0).then_some(Def::Zero),
    }
}

/// The bytes from a constant address to the end of the constant array that it points into.
pub fn constant_bytes(module: &Module, address: Def) -> Option<&[u8]> {
    let (global, offset) = global_and_offset(module, address)?;
    let (part, offset) = innermost(module, constant_contents(module, global)?, offset.try_into().ok()?, 1, Type::VOID)?;
    match &module.constants[part].kind {
        ConstantKind::Data(bytes) => bytes.get(offset as usize..),
        ConstantKind::Zero => Some(&[0]),
        _ => None,
    }
}
