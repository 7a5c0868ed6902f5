//! Conversions between integers and pointers, and `bitcast`.

use super::{Simplifier, word_bits};
use crate::facts::low_bits;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

impl Simplifier<'_, '_> {
    pub(super) fn rewrite_cast(&mut self, operation: Operation, value: Value) -> Option<Value> {
        let (Operation { opcode, flags, ty, .. }, from) = (operation, self.ty(value));
        let better = match opcode {
            BitCast if from == ty => Some(value),
            BitCast => self.as_cast(value, BitCast).map(|original| self.cast(BitCast, original, ty)),
            IntToPtr if from == Type::I64 && ty == Type::PTR => {
                self.as_cast(value, PtrToInt).filter(|&pointer| self.ty(pointer) == ty)
            }
            PtrToInt if from == Type::PTR && ty == Type::I64 => {
                self.as_cast(value, IntToPtr).filter(|&word| self.ty(word) == ty)
            }
            PtrToInt if from == Type::PTR => {
                let word = self.cast(PtrToInt, value, Type::I64);
                Some(self.resize(ZExt, word, ty))
            }
            Trunc => self.truncate(flags, value, ty),
            ZExt | SExt => self.extend(opcode, flags, value, ty),
            // The signed conversion is the one that the machine has.
            UIToFP if word_bits(from).is_some() && self.facts(value).is_nonnegative() => {
                Some(self.cast(SIToFP, value, ty))
            }
            _ => None,
        };
        better
            .or_else(|| matches!(opcode, Trunc | ZExt | SExt).then(|| self.move_into_select(operation, value, None))?)
    }

    fn truncate(&mut self, flags: Flags, value: Value, ty: Type) -> Option<Value> {
        if let Some((opcode, original)) = self.as_extension(value) {
            return Some(self.resize(opcode, original, ty));
        } else if let Some(original) = self.as_cast(value, Trunc) {
            return Some(self.compute(Operation::new(Trunc, ty).with_flags(flags & self.flags_of(value)), &[original]));
        }
        let bits = word_bits(ty)?;
        if word_bits(self.ty(value)).is_none() {
            // The low half of `a | b << C` is that of `a`.
            let (low, high) = self.as_binary(value, Or).unwrap_or((value, value));
            let is_above = self.with_constant(high, Shl).is_some_and(|(_, count)| count >= bits.into());
            return if is_above && low != value { Some(self.cast(Trunc, low, ty)) } else { self.narrow(value, ty) };
        } else if bits == 1 {
            // A condition is better known as a comparison.
            let bit = if flags.contains(Flags::NUW) { value } else { self.binary_int(And, value, 1) };
            return Some(self.icmp_int(IntPredicate::Ne, bit, 0));
        }
        // Such a width is that of an array with a tag, which has been taken apart and put together.
        if matches!(word_bits(self.ty(value)), Some(24 | 40))
            && let Some(word) = self.regathered_bytes(value, ty)
        {
            return Some(word);
        }
        let simpler = self.demand(value, low_bits(bits));
        if simpler != value { Some(self.cast(Trunc, simpler, ty)) } else { self.narrow(value, ty) }
    }

    fn extend(&mut self, opcode: Opcode, flags: Flags, value: Value, ty: Type) -> Option<Value> {
        // zext (zext a), sext (sext a) and sext (zext a) are one extension
        if let Some((inner, original)) = self.as_extension(value).filter(|&(inner, _)| inner == ZExt || opcode == SExt)
        {
            return Some(self.compute(Operation::new(inner, ty).with_flags(self.flags_of(value)), &[original]));
        }
        let (from, _) = word_bits(self.ty(value)).zip(word_bits(ty))?;
        if opcode == SExt && self.facts(value).is_nonnegative() {
            return Some(self.cast(ZExt, value, ty));
        }
        if let Some(original) = self.as_cast(value, Trunc).filter(|&original| word_bits(self.ty(original)).is_some()) {
            let (facts, lossless) = (self.facts(original), self.flags_of(value));
            let (least, greatest) = facts.signed();
            let is_kept = match opcode {
                ZExt => {
                    lossless.contains(Flags::NUW)
                        || facts.possible() >> from == 0
                        || (lossless.contains(Flags::NSW) && flags.contains(Flags::NNEG))
                }
                _ => {
                    lossless.contains(Flags::NSW)
                        || (sign_extend(least, from), sign_extend(greatest, from)) == (least, greatest)
                }
            };
            return match is_kept {
                true => Some(self.resize(opcode, original, ty)),
                // zext (trunc a)  ==>  a & mask
                false => (opcode == ZExt && self.ty(original) == ty)
                    .then(|| self.binary_int(And, original, low_bits(from) as i64)),
            };
        }
        // zext (a != 0)  ==>  a, if that is 0 or 1
        if let Some((predicate, a, zero)) = self.as_comparison(value)
            && opcode == ZExt
            && predicate.is_equality()
            && self.new.as_int(zero) == Some(0)
            && word_bits(self.ty(a)).is_some()
            && self.facts(a).possible() == 1
        {
            let bit = self.resize(ZExt, a, ty);
            return Some(self.binary_int(Xor, bit, (predicate == IntPredicate::Eq).into()));
        }
        // zext (a & C)  ==>  zext a & C, where the extension can be part of a load or of a truncation
        let (a, mask) =
            self.with_constant(value, And).filter(|_| opcode == ZExt && from < 32 && self.is_single_use(value))?;
        let wide = self.cast(ZExt, a, ty);
        Some(self.binary_int(And, wide, zero_extend(mask, from) as i64))
    }
}
