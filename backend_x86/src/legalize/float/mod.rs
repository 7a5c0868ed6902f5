//! Floating point that the processor lacks: 16-bit types are computed as `float`, and `fp128` by the runtime library.

mod bits;
mod convert;
mod math;
mod strict;

use super::rebuild::Rebuild;
use pilaster_ir::*;

/// Whether the type is computed in a wider one.
fn is_short(ty: Type) -> bool {
    matches!(ty, Type::HALF | Type::BFLOAT)
}

impl Rebuild<'_, '_> {
    pub fn lower_float_binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        if is_short(ty) {
            let [left, right] = [left, right].map(|value| self.convert_float(value, Type::FLOAT));
            let result = self.binary(opcode, left, right);
            return self.convert_float(result, ty);
        }
        let name = match opcode {
            Opcode::FAdd => "__addtf3",
            Opcode::FSub => "__subtf3",
            Opcode::FMul => "__multf3",
            Opcode::FDiv => "__divtf3",
            _ => &math::function_name("fmod", ty),
        };
        self.library(ty, name, &[left, right])
    }

    pub fn lower_float_compare(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        use FloatPredicate::*;
        if is_short(self.ty(left)) {
            let [left, right] = [left, right].map(|value| self.convert_float(value, Type::FLOAT));
            return self.fcmp(predicate, left, right);
        }
        let (name, test) = match predicate {
            False => return self.zero(Type::I1),
            Oeq => ("__eqtf2", IntPredicate::Eq),
            Ogt => ("__gttf2", IntPredicate::Sgt),
            Oge => ("__getf2", IntPredicate::Sge),
            Olt => ("__lttf2", IntPredicate::Slt),
            Ole => ("__letf2", IntPredicate::Sle),
            Uno => ("__unordtf2", IntPredicate::Ne),
            Ueq => {
                let [unordered, equal] = [Uno, Oeq].map(|predicate| self.fcmp(predicate, left, right));
                return self.or(unordered, equal);
            }
            One | Ord | Ugt | Uge | Ult | Ule | Une | True => {
                let inverse = self.fcmp(predicate.inverse(), left, right);
                return self.not(inverse);
            }
        };
        let order = self.library(Type::I32, name, &[left, right]);
        self.icmp_int(test, order, 0)
    }
}
