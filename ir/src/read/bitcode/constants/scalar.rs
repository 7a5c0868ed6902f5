//! Constants that refer to no others: numbers, arrays of numbers, and inline assembly.

use super::code;
use crate::read::bitcode::fields::{Fields, invalid, signed};
use crate::*;
use alloc::boxed::Box;
use alloc::vec::Vec;

/// The constant of type `ty` in a record, or `Unset` if the record is of another kind.
#[inline]
pub fn read(module: &Module, code: u32, ty: Type, mut fields: Fields<'_>) -> Result<Def> {
    let constant = match (code, ty.int_bits()) {
        (code::INTEGER, Some(bits @ ..=64)) => return Ok(Def::Int(sign_extend(signed(fields.take()?), bits))),
        (code::NULL, Some(_)) => return Ok(Def::Int(0)),
        (code::NULL, None) if !ty.is_float() => return Ok(Def::Zero),
        (code::UNDEF, _) => return Ok(Def::Undef),
        (code::POISON, _) => return Ok(Def::Poison),
        (code::NULL, None) => module.zero(ty),
        (code::INTEGER | code::WIDE_INTEGER | code::FLOAT, _) => number(module, code, ty, fields)?,
        (code::STRING | code::C_STRING | code::DATA, _) => sequence(module, ty, fields.0, code == code::C_STRING)?,
        (code::INLINE_ASM | code::UNTYPED_INLINE_ASM, _) => inline_asm(module, code, ty, fields)?,
        _ => return Ok(Def::Unset),
    };
    Ok(Def::of_constant(module, constant))
}

/// A number, or a vector with it in every lane.
fn number(module: &Module, code: u32, ty: Type, mut fields: Fields<'_>) -> Result<Constant> {
    let (scalar, lanes) = module.types.as_vector(ty).unwrap_or((ty, 1));
    ensure!(lanes <= MAX_IMPLIED_LANES, "a constant vector has more than {MAX_IMPLIED_LANES} lanes");
    let number = match code {
        code::INTEGER if scalar.is_int() => module.int(scalar, signed(fields.take()?)),
        code::WIDE_INTEGER if scalar.is_int() => {
            module.wide_int(scalar, &Vec::from_iter(fields.0.iter().map(|&word| signed(word) as u64)))
        }
        code::FLOAT if scalar.is_float() => {
            let (first, second) = (u128::from(fields.take()?), u128::from(fields.or_zero()));
            let bits = if scalar == Type::X86_FP80 { first << 16 | second & 0xffff } else { second << 64 | first };
            module.float(scalar, bits & u128::MAX >> (128 - module.types.bits(scalar)))
        }
        _ => return Err(invalid("type for a number")),
    };
    Ok(module.splat(ty, number))
}

/// An array or a vector with one field for each element, save for a zero at the end if it is `terminated`.
fn sequence(module: &Module, ty: Type, fields: &[u64], terminated: bool) -> Result<Constant> {
    let count = fields.len() + usize::from(terminated);
    match *module.types.kind(ty) {
        TypeKind::Array { element, len } if is_data_element(element) && len == count as u64 => {
            let size = module.types.size(element) as usize;
            let mut bytes = Vec::with_capacity(count * size);
            match size {
                1 => bytes.extend(fields.iter().map(|&field| field as u8)),
                2 => bytes.extend(fields.iter().flat_map(|&field| (field as u16).to_le_bytes())),
                4 => bytes.extend(fields.iter().flat_map(|&field| (field as u32).to_le_bytes())),
                _ => bytes.extend(fields.iter().flat_map(|&field| field.to_le_bytes())),
            }
            bytes.resize(count * size, 0);
            Ok(module.data(ty, bytes.into()))
        }
        TypeKind::Vector { element, lanes, scalable: false } if is_data_element(element) && lanes as usize == count => {
            let lane = |&bits: &u64| match element.is_int() {
                true => module.int(element, bits as i64),
                false => module.float(element, zero_extend(bits as i64, module.types.bits(element) as u32).into()),
            };
            Ok(module.aggregate(ty, &Vec::from_iter(fields.iter().chain(terminated.then_some(&0)).map(lane))))
        }
        _ => bail!("a constant's data does not fit its type"),
    }
}

fn inline_asm(module: &Module, code: u32, ty: Type, mut fields: Fields<'_>) -> Result<Constant> {
    ensure!(ty == Type::PTR, "inline assembly is not a pointer");
    // Every call repeats the function type.
    fields.slice(u64::from(code == code::INLINE_ASM))?;
    let flags = fields.take()?;
    let mut string =
        || fields.counted().map(|text| module.string(&Vec::from_iter(text.iter().map(|&byte| byte as u8))));
    let asm = InlineAsm {
        text: string()?,
        constraints: string()?,
        side_effects: flags & 1 != 0,
        align_stack: flags & 2 != 0,
        intel_dialect: flags & 4 != 0,
        unwinds: flags & 8 != 0,
    };
    Ok(module.constant(ty, ConstantKind::InlineAsm(Box::new(asm))))
}
