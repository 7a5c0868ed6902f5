//! Intrinsics that are calls into the C library.

use super::convert::mode;
use super::is_short;
use crate::legalize::rebuild::{Rebuild, SCRATCH_ALIGN, Values};
use alloc::format;
use alloc::string::String;
use pilaster_ir::Intrinsic::*;
use pilaster_ir::*;

/// The name of the variant for `ty` of the function `stem`.
pub(super) fn function_name(stem: &str, ty: Type) -> String {
    let suffix = match ty {
        Type::FLOAT => "f",
        Type::X86_FP80 => "l",
        Type::FP128 => "f128",
        _ => "",
    };
    format!("{stem}{suffix}")
}

impl Rebuild<'_, '_> {
    pub fn call_math(&mut self, intrinsic: Intrinsic, result: Type, arguments: &[Value]) -> Value {
        let (value, ty) = (arguments[0], self.ty(arguments[0]));
        if is_short(ty) {
            return self.compute_wider(intrinsic, result, arguments);
        }
        let name = function_name(intrinsic.name(), ty);
        match intrinsic {
            LRound | LLRound | LRint | LLRint => {
                let word = self.library(Type::I64, &name, arguments);
                self.resize(Opcode::SExt, word, result)
            }
            Powi | Ldexp => {
                let exponent = self.clamp_to_int(arguments[1]);
                let name = if intrinsic == Powi { format!("__powi{}2", mode(ty)) } else { name };
                self.library(ty, &name, &[value, exponent])
            }
            SinCos => {
                let pair = [Sin, Cos].map(|intrinsic| self.apply(intrinsic, arguments));
                self.join(result, &pair)
            }
            Frexp | Modf => {
                let slot = self.scratch(self.types.size(ty));
                let first = self.library(ty, &name, &[value, slot]);
                let second = self.load(if intrinsic == Frexp { Type::I32 } else { ty }, slot, SCRATCH_ALIGN);
                let second = self.resize(Opcode::SExt, second, self.types.at_path(result, &[1]).unwrap_or(ty));
                self.join(result, &[first, second])
            }
            _ => self.library(ty, &name, arguments),
        }
    }

    fn clamp_to_int(&mut self, mut value: Value) -> Value {
        let ty = self.ty(value);
        if self.width(ty) > 32 {
            for (intrinsic, limit) in [(SMin, i32::MAX), (SMax, i32::MIN)] {
                let limit = self.int(ty, limit.into());
                value = self.apply(intrinsic, &[value, limit]);
            }
        }
        self.resize(Opcode::SExt, value, Type::I32)
    }

    /// Computes an intrinsic of a 16-bit type in a format whose rounding does not disturb the final one.
    fn compute_wider(&mut self, intrinsic: Intrinsic, result: Type, arguments: &[Value]) -> Value {
        let (short, wide) = (self.ty(arguments[0]), if intrinsic == Fma { Type::DOUBLE } else { Type::FLOAT });
        let widen = |ty: Type| if ty == short { wide } else { ty };
        let arguments: Values =
            arguments.iter().map(|&value| self.cast(Opcode::FPExt, value, widen(self.ty(value)))).collect();
        let results: Values = match self.types.kind(result) {
            TypeKind::Struct { fields, .. } => {
                self.pair([widen(fields[0]), widen(fields[1])], intrinsic, &arguments)[..].into()
            }
            // The product is exact, so there is nothing to fuse.
            _ => [self.intrinsic(widen(result), if intrinsic == Fma { FMulAdd } else { intrinsic }, &arguments)][..]
                .into(),
        };
        let narrow = |value| if self.ty(value) == wide { self.cast(Opcode::FPTrunc, value, short) } else { value };
        let results: Values = results.into_iter().map(narrow).collect();
        if self.types.is_aggregate(result) { self.join(result, &results) } else { results[0] }
    }
}
