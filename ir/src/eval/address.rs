//! The arithmetic of `getelementptr`. Whether it stays in an allocation is for the interpreter to say.

use super::{Concrete, Fault, Operand, Outcome, word};
use crate::{Flags, GepStep, GepWalk, Module, Opcode, Operation, sign_extend, zero_extend};

pub(super) fn offset(module: &Module, operation: Operation, base: Operand<'_>, indices: &[Operand<'_>]) -> Outcome {
    let bits = module.types.bits(base.ty) as u32;
    let wrap = operation.flags & Flags::NUW | Flags::NSW.when(operation.flags.contains(Flags::NUSW));
    let mut walk = GepWalk::new(operation.detail.into());
    let (mut address, mut total) = (base.value.low() as u64, 0);
    for index in indices {
        let index_bits = index.ty.int_bits().ok_or(Fault::Unsupported)?;
        let value = sign_extend(index.value.low() as i64, index_bits);
        let loses = |flag, signed| index_bits > bits && wrap.contains(flag) && !index.int(module).fits(bits, signed);
        let step = match walk.step(&module.types, Some(value)).ok_or(Fault::Unsupported)? {
            GepStep::Field(offset) => Some(zero_extend(offset as i64, bits)),
            GepStep::Stride(_) if loses(Flags::NUW, false) || loses(Flags::NSW, true) => None,
            GepStep::Stride(size) => {
                word::binary(Opcode::Mul, wrap, bits, zero_extend(value, bits), zero_extend(size as i64, bits))?
            }
        };
        let Some(step) = step else { return Ok(Concrete::Poison) };
        let sum = word::binary(Opcode::Add, wrap, bits, total, step)?;
        let next = word::binary(Opcode::Add, wrap & Flags::NUW, bits, address, step)?;
        let (Some(sum), Some(next)) = (sum, next) else { return Ok(Concrete::Poison) };
        if wrap.contains(Flags::NSW) && (next < address) != (sign_extend(step as i64, bits) < 0) {
            return Ok(Concrete::Poison);
        }
        (address, total) = (next, sum);
    }
    Ok(address.into())
}
