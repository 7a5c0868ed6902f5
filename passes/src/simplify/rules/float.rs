//! Floating point. Without fast-math flags a rule changes no result but for the bits of a NaN.

use super::Simplifier;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// What regrouping a sum or a product needs.
const REGROUPS: Flags = Flags(Flags::REASSOC.0 | Flags::NSZ.0);

impl Simplifier<'_, '_> {
    /// The value of a `float` or `double` constant.
    fn as_float(&self, value: Value) -> Option<f64> {
        let Def::Constant(constant) = self.new.def(value) else { return None };
        match (self.ty(value), &self.module.constants[constant].kind) {
            (Type::DOUBLE, &ConstantKind::Float([bits, _])) => Some(f64::from_bits(bits)),
            (Type::FLOAT, &ConstantKind::Float([bits, _])) => Some(f32::from_bits(bits as u32).into()),
            _ => None,
        }
    }

    /// `value` in `ty`, if it is a normal number there; and whether it is exact.
    fn normal(&mut self, ty: Type, value: f64) -> Option<(Value, bool)> {
        match ty {
            Type::DOUBLE => value.is_normal().then(|| (self.float(ty, value.to_bits().into()), true)),
            _ => (value as f32)
                .is_normal()
                .then(|| (self.float(ty, (value as f32).to_bits().into()), f64::from(value as f32) == value)),
        }
    }

    fn negate(&mut self, flags: Flags, value: Value) -> Value {
        self.compute(Operation::new(FNeg, self.ty(value)).with_flags(flags), &[value])
    }

    pub(super) fn rewrite_float(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        let (Operation { opcode, flags, ty, .. }, x) = (operation, operands[0]);
        let &[_, y] = operands else {
            return match opcode {
                FNeg => self.as_cast(x, FNeg),
                FPExt => self.as_cast(x, FPExt).map(|a| self.cast(FPExt, a, ty)),
                _ => self.as_cast(x, FPExt).filter(|&a| self.ty(a) == ty),
            };
        };
        if opcode == FCmp {
            return self.compare_floats(operation, x, y);
        } else if let Some(constant) = self.as_float(y) {
            return self.float_with(operation, x, y, constant);
        }
        let is_zero = |value, negative| {
            self.as_float(value)
                .is_some_and(|zero| zero == 0.0 && (zero.is_sign_negative() == negative || flags.contains(Flags::NSZ)))
        };
        match (opcode, self.as_cast(x, FNeg), self.as_cast(y, FNeg)) {
            (FSub, ..) if is_zero(x, true) => Some(self.negate(flags, y)),
            (FSub, ..) if x == y && flags.contains(Flags::NNAN) => Some(self.zero(ty)),
            (FAdd, _, Some(b)) => Some(self.flagged(FSub, flags, x, b)),
            (FAdd, Some(a), _) => Some(self.flagged(FSub, flags, y, a)),
            (FSub, _, Some(b)) => Some(self.flagged(FAdd, flags, x, b)),
            (FMul | FDiv, Some(a), Some(b)) => Some(self.flagged(opcode, flags, a, b)),
            (FAdd, ..) => self.contract(flags, x, y).or_else(|| self.contract(flags, y, x)),
            _ => None,
        }
    }

    fn float_with(
        &mut self,
        Operation { opcode, flags, ty, .. }: Operation,
        x: Value,
        y: Value,
        constant: f64,
    ) -> Option<Value> {
        let is_neutral_zero =
            |negative| constant == 0.0 && (constant.is_sign_negative() == negative || flags.contains(Flags::NSZ));
        match opcode {
            FAdd | FSub if is_neutral_zero(opcode == FAdd) => Some(x),
            FMul | FDiv if constant == 1.0 => Some(x),
            FMul | FDiv if constant == -1.0 => Some(self.negate(flags, x)),
            FMul if constant == 0.0 && flags.contains(Flags::NNAN | Flags::NSZ) => Some(y),
            // x / C  ==>  x * (1 / C), which is exact for a power of two
            FDiv if constant.is_normal() && (constant.to_bits() << 12 == 0 || flags.contains(Flags::ARCP)) => {
                let (reciprocal, _) = self.normal(ty, 1.0 / constant)?;
                Some(self.flagged(FMul, flags, x, reciprocal))
            }
            // (a + C1) + C2  ==>  a + (C1 + C2)
            FAdd | FMul
                if let Some((a, inner)) =
                    self.as_binary(x, opcode).filter(|_| (flags & self.flags_of(x)).contains(REGROUPS)) =>
            {
                let inner = self.as_float(inner)?;
                let (merged, _) = self.normal(ty, if opcode == FAdd { inner + constant } else { inner * constant })?;
                Some(self.flagged(opcode, flags & self.flags_of(x), a, merged))
            }
            FAdd => self.contract(flags, x, y),
            _ => None,
        }
    }

    /// a * b + y  ==>  fmuladd(a, b, y), which a machine with FMA does in one rounding
    fn contract(&mut self, flags: Flags, product: Value, y: Value) -> Option<Value> {
        let flags = flags & self.flags_of(product);
        let (a, b) =
            self.as_binary(product, FMul).filter(|_| flags.contains(Flags::CONTRACT) && self.is_single_use(product))?;
        let callee = self.new.intern(Type::PTR, Def::Intrinsic(Intrinsic::FMulAdd));
        Some(self.compute(
            Operation::new(Call, self.ty(y)).with_flags(flags).with_detail(CallSite::PLAIN),
            &[a, b, y, callee],
        ))
    }

    fn compare_floats(&mut self, operation: Operation, x: Value, y: Value) -> Option<Value> {
        use FloatPredicate::*;
        let predicate = FloatPredicate::from(operation.detail);
        let answer = match predicate {
            False | True => predicate == True,
            Ord | Uno if operation.flags.contains(Flags::NNAN) => predicate == Ord,
            Ogt | Olt | One | Ueq | Uge | Ule if x == y => predicate > Uno,
            Olt | Uge
                if self.as_float(y) == Some(0.0) && matches!(self.as_intrinsic(x), Some((Intrinsic::Fabs, _))) =>
            {
                predicate == Uge
            }
            // fpext a < fpext b  ==>  a < b
            _ => {
                let a = self.as_cast(x, FPExt)?;
                let b = match self.as_float(y).filter(|_| self.ty(a) == Type::FLOAT) {
                    Some(0.0) => self.zero(Type::FLOAT),
                    Some(constant) => self.normal(Type::FLOAT, constant).filter(|narrow| narrow.1)?.0,
                    None => self.as_cast(y, FPExt).filter(|&b| self.ty(b) == self.ty(a))?,
                };
                return Some(self.compute(operation, &[a, b]));
            }
        };
        Some(self.int(operation.ty, answer.into()))
    }
}
