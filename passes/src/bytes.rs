//! Values as the bytes that they are in memory: reinterpreting them, taking them apart and joining them.

use pilaster_ir::*;

/// Whether values of the type are nothing but their bits, so that they can be split and joined.
pub fn is_bits(types: &Types, ty: Type) -> bool {
    let is_number = |ty: Type| ty.is_int() || ty.is_float();
    is_number(ty)
        || ty == Type::PTR
        || matches!(*types.kind(ty), TypeKind::Vector { element, scalable: false, .. } if is_number(element))
}

pub fn int_of_size(bytes: u64) -> Type {
    Type::int(8 * bytes as u32)
}

/// `value` as `ty`, which takes as many bytes.
pub fn reinterpret<'m>(out: &mut impl Build<'m>, value: Value, ty: Type) -> Value {
    let (types, from) = (&out.module().types, out.ty(value));
    match out.function().def(value) {
        _ if from == ty => return value,
        Def::Undef | Def::Poison => return out.function_mut().intern(ty, Def::Undef),
        _ if from != Type::PTR && ty != Type::PTR && types.bits(from) == types.bits(ty) => {
            return out.cast(Opcode::BitCast, value, ty);
        }
        _ => {}
    }
    let integer = |ty| Type::int(types.bits(ty) as u32);
    let bits = out.cast(if from == Type::PTR { Opcode::PtrToInt } else { Opcode::BitCast }, value, integer(from));
    let bits = out.resize(Opcode::ZExt, bits, integer(ty));
    out.cast(if ty == Type::PTR { Opcode::IntToPtr } else { Opcode::BitCast }, bits, ty)
}

/// A vector like `whole` whose lanes are as large as `part`, if that is a sensible one.
fn in_lanes_of(types: &Types, whole: Type, part: Type) -> Option<Type> {
    let ((element, _), size, lane) = (types.as_vector(whole)?, types.store_size(whole), types.store_size(part));
    if types.bits(element) == 8 * lane {
        return Some(whole);
    }
    (lane.is_power_of_two() && lane <= 8 && size.is_multiple_of(lane))
        .then(|| types.vector(int_of_size(lane), (size / lane) as u32))
}

/// What a load of type `ty` finds `offset` bytes into `value`.
pub fn extract<'m>(out: &mut impl Build<'m>, value: Value, offset: u64, ty: Type) -> Value {
    let (types, from) = (&out.module().types, out.ty(value));
    let (size, wanted) = (types.store_size(from), types.store_size(ty));
    let part = if size == wanted || matches!(out.function().def(value), Def::Undef | Def::Poison) {
        value
    } else if let Some(vector) = in_lanes_of(types, from, ty).filter(|_| offset.is_multiple_of(wanted)) {
        let vector = reinterpret(out, value, vector);
        out.extract_lane(vector, (offset / wanted) as u32)
    } else {
        let mut bits = reinterpret(out, value, int_of_size(size));
        if offset != 0 {
            bits = out.binary_int(Opcode::LShr, bits, 8 * offset as i64);
        }
        out.cast(Opcode::Trunc, bits, int_of_size(wanted))
    };
    reinterpret(out, part, ty)
}

/// The value of type `ty` whose bytes are those of `parts`, lowest first.
pub fn join<'m>(out: &mut impl Build<'m>, parts: &[Value], ty: Type) -> Value {
    let types = &out.module().types;
    let (first, size) = (out.ty(parts[0]), types.store_size(ty));
    if let [only] = *parts {
        return reinterpret(out, only, ty);
    }
    let is_even = parts.iter().all(|&part| types.store_size(out.ty(part)) == types.store_size(first));
    let vector = in_lanes_of(types, ty, first).filter(|_| is_even);
    let mut whole = out.zero(vector.unwrap_or(int_of_size(size)));
    let mut offset = 0;
    for (index, &part) in parts.iter().enumerate() {
        let len = types.store_size(out.ty(part));
        if let Some(vector) = vector {
            let lane = reinterpret(out, part, types.scalar(vector));
            whole = out.insert_lane(whole, lane, index as u32);
        } else {
            let bits = reinterpret(out, part, int_of_size(len));
            let bits = out.cast(Opcode::ZExt, bits, int_of_size(size));
            let bits = out.binary_int(Opcode::Shl, bits, 8 * offset as i64);
            whole = out.binary(Opcode::Or, whole, bits);
        }
        offset += len;
    }
    reinterpret(out, whole, ty)
}

/// The value of type `ty` whose every byte is `byte`.
pub fn repeat<'m>(out: &mut impl Build<'m>, byte: u8, ty: Type) -> Value {
    if byte == 0 {
        return out.zero(ty);
    }
    let (module, size) = (out.module(), out.module().types.store_size(ty));
    let words = alloc::vec![u64::from_le_bytes([byte; 8]); size.div_ceil(8) as usize];
    let bits = out.constant(module.wide_int(int_of_size(size), &words));
    reinterpret(out, bits, ty)
}

/// A `memcpy`, `memmove` or `memset` of `size` bytes.
pub fn transfer<'m>(out: &mut impl Build<'m>, intrinsic: Intrinsic, to: Value, from: Value, size: u64) {
    let (size, volatile) = (out.int(Type::I64, size as i64), out.int(Type::I1, 0));
    out.call_intrinsic(Type::VOID, intrinsic, &[to, from, size, volatile]);
}
