//! Constrained operations. Nothing after this point folds or moves floating point, so the plain operation honours the
//! rounding mode and raises the right exceptions, as long as it is not dropped.

use super::is_short;
use crate::legalize::rebuild::{Rebuild, Values};
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub fn lower_strict(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Value {
        let values: Values = arguments.iter().copied().filter(|&value| self.ty(value) != Type::METADATA).collect();
        let name = intrinsic.name().trim_start_matches("experimental.constrained.");
        let plain = Intrinsic::ALL.iter().find(|plain| plain.name() == name);
        let result = match (intrinsic, Opcode::from_name(name.as_bytes()), plain) {
            (Intrinsic::StrictFCmp | Intrinsic::StrictFCmpSignaling, ..) => {
                let Some(predicate) = self.named_predicate(arguments[2]) else {
                    return self.refuse_intrinsic(intrinsic, ty);
                };
                if intrinsic == Intrinsic::StrictFCmpSignaling {
                    self.signal_if_unordered(values[0], values[1]);
                }
                self.fcmp(predicate, values[0], values[1])
            }
            // The inline code adds, and so depends on the rounding mode.
            (Intrinsic::StrictRound, ..) => {
                let wide = if is_short(ty) { Type::FLOAT } else { ty };
                let value = self.convert_float(values[0], wide);
                let rounded = self.call_math(Intrinsic::Round, wide, &[value]);
                self.convert_float(rounded, ty)
            }
            // This comes first because `trunc` is also the name of an integer instruction.
            (_, _, Some(&plain)) => self.intrinsic(ty, plain, &values),
            (_, Some(opcode), _) => self.compute(Operation::new(opcode, ty), &values),
            _ => return self.refuse_intrinsic(intrinsic, ty),
        };
        self.keep(result);
        result
    }

    fn keep(&mut self, value: Value) {
        let parts = self.parts(value);
        self.call_intrinsic(Type::VOID, Intrinsic::FakeUse, &parts);
    }

    fn named_predicate(&self, name: Value) -> Option<FloatPredicate> {
        let module = self.module();
        let Def::Constant(constant) = self.function().def(name) else { return None };
        let ConstantKind::Metadata(name) = module.constants[constant].kind else { return None };
        FloatPredicate::from_name(module.metadata.string(name)?)
    }

    /// Raises the invalid exception even for a quiet NaN, by converting one to an integer.
    fn signal_if_unordered(&mut self, left: Value, right: Value) {
        let is_unordered = self.fcmp(FloatPredicate::Uno, left, right);
        let (nan, zero) = (self.float(Type::FLOAT, f32::NAN.to_bits().into()), self.zero(Type::FLOAT));
        let probe = self.select(is_unordered, nan, zero);
        let converted = self.cast(Opcode::FPToSI, probe, Type::I32);
        self.keep(converted);
    }
}
