//! The encodings of operators and their flags, which instructions and constant expressions share.

use super::fields::{invalid, look_up};
use crate::*;
use alloc::vec::Vec;

#[cfg_attr(feature = "speed", inline(always))]
pub fn binary(types: &Types, code: u64, flags: u64, ty: Type) -> Result<Operation> {
    use Opcode::*;
    const INTEGER: &[Opcode] = &[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    const FLOAT: &[Option<Opcode>] = &[Some(FAdd), Some(FSub), Some(FMul), None, Some(FDiv), None, Some(FRem)];
    let opcode = match types.scalar(ty).is_float() {
        true => look_up(FLOAT, code, "operator")?.ok_or_else(|| invalid("operator"))?,
        false => look_up(INTEGER, code, "operator")?,
    };
    Ok(flagged(opcode, flags, ty))
}

#[inline]
pub fn unary(code: u64, flags: u64, ty: Type) -> Result<Operation> {
    Ok(flagged(look_up(&[Opcode::FNeg], code, "operator")?, flags, ty))
}

#[inline]
pub fn cast(code: u64, flags: u64, ty: Type) -> Result<Operation> {
    use Opcode::*;
    #[rustfmt::skip]
    const CASTS: &[Opcode] = &[
        Trunc, ZExt, SExt, FPToUI, FPToSI, UIToFP, SIToFP, FPTrunc, FPExt, PtrToInt, IntToPtr, BitCast, AddrSpaceCast,
        PtrToAddr,
    ];
    Ok(flagged(look_up(CASTS, code, "cast")?, flags, ty))
}

/// A comparison of two values of type `compared`.
#[inline]
pub fn compare(types: &Types, code: u64, flags: u64, compared: Type) -> Result<Operation> {
    let ty = if compared.is_simple() { Type::I1 } else { types.shaped_like(compared, Type::I1) };
    match IntPredicate::from_code(code) {
        Some(predicate) => Ok(flagged(Opcode::ICmp, flags, ty).with_detail(predicate)),
        None => Ok(flagged(Opcode::FCmp, flags, ty).with_detail(look_up(FloatPredicate::ALL, code, "predicate")?)),
    }
}

/// `operands` gives the types of the base and the indices: a vector among them makes the result one.
#[inline]
pub fn gep(types: &Types, flags: u64, element: Type, base: Type, mut indices: impl Iterator<Item = Type>) -> Operation {
    let ty = match indices.find(|index| !index.is_simple()) {
        Some(index) if types.is_pointer(base) => types.shaped_like(index, base),
        _ => base,
    };
    Operation::new(Opcode::Gep, ty).with_flags(gep_flags(flags)).with_detail(element)
}

#[cfg_attr(feature = "speed", inline(always))]
pub fn gep_flags(bits: u64) -> Flags {
    (Flags::INBOUNDS | Flags::NUSW).when(bits & 1 != 0)
        | Flags::NUSW.when(bits & 2 != 0)
        | Flags::NUW.when(bits & 4 != 0)
}

/// A shuffle of two vectors of type `source` by the constant `mask`.
pub fn shuffle(module: &Module, source: Type, mask: Constant) -> Result<Operation> {
    let ConstantData { ty: shape, kind } = &module.constants[mask];
    let (Some((element, _)), Some((Type::I32, lanes @ ..=MAX_IMPLIED_LANES))) =
        (module.types.as_vector(source), module.types.as_vector(*shape))
    else {
        return Err(invalid("shuffle"));
    };
    let lane = |kind: &ConstantKind| match *kind {
        ConstantKind::Zero => Ok(0),
        ConstantKind::Int(index @ 0..) => Ok(index as u32),
        ConstantKind::Undef | ConstantKind::Poison => Ok(Indices::POISON_LANE),
        _ => Err(invalid("shuffle mask")),
    };
    let mask: Vec<u32> = match kind {
        ConstantKind::Aggregate(parts) => parts.iter().map(|&part| lane(&module.constants[part].kind)).collect(),
        _ => lane(kind).map(|index| alloc::vec![index; lanes as usize]),
    }?;
    let ty = module.types.shaped_like(*shape, element);
    Ok(Operation::new(Opcode::ShuffleVector, ty).with_detail(module.index_list(&mask)))
}

/// An operation with the flags that the field `bits` stands for, given the opcode.
#[cfg_attr(feature = "speed", inline(always))]
pub fn flagged(opcode: Opcode, bits: u64, ty: Type) -> Operation {
    let flags = match opcode.allowed_flags() {
        _ if bits == 0 => Flags::NONE,
        Flags::WRAP => Flags(bits as u16) & Flags::WRAP,
        // The lowest bit once stood for all the others, which have the order of ours.
        Flags::FAST => Flags::FAST.when(bits & 1 != 0) | Flags((bits as u16) << 7) & Flags::FAST,
        only => only.when(bits & 1 != 0),
    };
    Operation::new(opcode, ty).with_flags(flags)
}
