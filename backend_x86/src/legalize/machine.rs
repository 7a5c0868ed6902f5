//! What the selector takes: the contract of this module, as predicates.

use crate::Features;
use pilaster_ir::*;

/// The processor as one function may use it.
#[derive(Clone, Copy)]
pub struct Machine<'m> {
    pub module: &'m Module,
    pub features: Features,
}

/// The width of the narrowest vector register.
pub const SHORT_REGISTER_BITS: u64 = 128;

/// Whether vector registers can have lanes of this type.
pub fn is_lane(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE)
}

/// Whether the processor has arithmetic for this floating-point type.
pub fn is_hard_float(ty: Type) -> bool {
    matches!(ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80)
}

/// Whether a call of `intrinsic` may need lowering even though all its types are legal.
pub fn is_conditional(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    (Abs..=MaskedCompressStore).contains(&intrinsic)
        || (StrictFAdd..=StrictMaximum).contains(&intrinsic)
        || matches!(intrinsic, PtrMask | VectorSigns)
}

impl<'m> Machine<'m> {
    pub fn has(self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The width of the widest vector register.
    pub fn register_bits(self) -> u64 {
        if self.has(Features::AVX) { 2 * SHORT_REGISTER_BITS } else { SHORT_REGISTER_BITS }
    }

    /// Whether long registers exist, but their integer lanes must be computed one half at a time.
    pub fn halves_integers(self) -> bool {
        self.has(Features::AVX) && !self.has(Features::AVX2)
    }

    /// Whether one instruction rounds the floating-point type `ty` to a whole number.
    pub fn rounds(self, ty: Type) -> bool {
        is_lane(ty) && self.has(Features::SSE41)
    }

    #[inline]
    pub fn is_legal(self, ty: Type) -> bool {
        match ty.int_bits() {
            Some(bits) => matches!(bits, 1 | 8 | 16 | 32 | 64),
            None if ty.is_simple() => ty != Type::PPC_FP128 && ty != Type::X86_AMX,
            None => self.is_legal_compound(ty),
        }
    }

    fn is_legal_compound(self, ty: Type) -> bool {
        let types = &self.module.types;
        match *types.kind(ty) {
            TypeKind::Pointer { .. } => types.size(ty) == 8,
            TypeKind::Vector { element, scalable: false, .. } => {
                is_lane(element) && [SHORT_REGISTER_BITS, self.register_bits()].contains(&types.bits(ty))
            }
            _ => false,
        }
    }

    pub fn is_vector(self, ty: Type) -> bool {
        self.module.types.as_vector(ty).is_some()
    }

    /// Whether the selector takes this row. For a tuple it does not matter here who uses it.
    pub fn takes(self, function: &Function, operation: Operation, operands: &[Value]) -> bool {
        use Opcode::*;
        let Operation { opcode, ty, .. } = operation;
        let has_legal_result = self.is_legal(ty) || self.yields_tuple(function, operation, operands);
        if opcode == LandingPad || !has_legal_result {
            return has_legal_result;
        }
        if !operands.iter().all(|&operand| self.is_legal(function.ty(operand))) {
            return false;
        }
        let source = operands.first().map_or(Type::VOID, |&operand| function.ty(operand));
        let has_vectors = self.is_vector(ty) || self.is_vector(source);
        match opcode {
            Call | Invoke | CallBr => match function.def(operands[operands.len() - 1]) {
                Def::Intrinsic(intrinsic) if is_conditional(intrinsic) => match has_vectors {
                    true => self.has_native_form(function, operation, operands),
                    false => self.takes_intrinsic(intrinsic, source, operands),
                },
                Def::Intrinsic(_) => true,
                _ => {
                    let convention = self.module.call_sites[operation.detail.into()].convention;
                    !operands.iter().any(|&operand| self.is_passed_by_address(function.ty(operand), convention))
                }
            },
            Load => self.takes_access(ty, operation.detail.into()),
            Store => self.takes_access(source, operation.detail.into()),
            CmpXchg => self.takes_access(function.ty(operands[1]), operation.detail.into()),
            AtomicRmw => {
                let access = Access::from(operation.detail);
                matches!(access.operation(), RmwOperation::Xchg | RmwOperation::Add | RmwOperation::Sub)
                    && self.takes_access(ty, access)
            }
            Resume | VaArg | FRem | PtrToAddr => false,
            Ret | Phi | Freeze => true,
            Select if source == Type::I1 => true,
            BitCast if self.is_vector(ty) && self.is_vector(source) => true,
            BitCast => self.takes_bitcast(source, ty) || self.takes_bitcast(ty, source),
            _ if has_vectors => self.has_native_form(function, operation, operands),
            And | Or | Xor => true,
            ICmp => source != Type::I1 || IntPredicate::from(operation.detail).is_equality(),
            Switch | Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr => source != Type::I1,
            FAdd | FSub | FMul | FDiv | FNeg | FCmp | FPToSI => is_hard_float(source),
            FPToUI => is_hard_float(source) && ty != Type::I64,
            SIToFP => is_hard_float(ty),
            UIToFP => is_hard_float(ty) && source != Type::I64,
            FPExt | FPTrunc => is_hard_float(source) && is_hard_float(ty),
            _ => true,
        }
    }

    pub fn convention_of(self, function: Global) -> Convention {
        match self.module.globals[function].kind {
            GlobalKind::Function { convention, .. } => convention,
            _ => Convention::C,
        }
    }

    /// Whether the selector takes an argument of this type as it is.
    pub fn takes_argument(self, ty: Type, convention: Convention) -> bool {
        self.is_legal(ty) && !self.is_passed_by_address(ty, convention)
    }

    fn has_native_form(self, function: &Function, operation: Operation, operands: &[Value]) -> bool {
        cfg!(feature = "simd")
            && crate::select::vector::has_native_form(self.module, function, self.features, operation, operands)
    }

    fn takes_bitcast(self, from: Type, to: Type) -> bool {
        let types = &self.module.types;
        match from {
            Type::FP128 => types.as_vector(to) == Some((Type::I64, 2)),
            Type::HALF | Type::BFLOAT | Type::FLOAT | Type::DOUBLE => to.is_int(),
            _ => types.is_pointer(from),
        }
    }

    /// Whether an access to a legal type is plain, or atomic by one instruction.
    pub fn takes_access(self, ty: Type, access: Access) -> bool {
        let types = &self.module.types;
        !access.is_atomic() || (ty.is_int() || types.is_pointer(ty)) && access.align().bytes() >= types.size(ty)
    }

    fn takes_intrinsic(self, intrinsic: Intrinsic, ty: Type, operands: &[Value]) -> bool {
        use Intrinsic::*;
        let is_word = matches!(ty, Type::I32 | Type::I64);
        match intrinsic {
            Bswap | Abs | SMax | SMin | UMax | UMin => ty != Type::I1,
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => ty != Type::I1,
            PtrMask => true,
            Ctlz | Cttz => is_word,
            Ctpop => is_word && self.has(Features::POPCNT),
            Fshl | Fshr => is_word || ty != Type::I1 && operands[0] == operands[1],
            Sqrt | Fabs | FMulAdd => is_hard_float(ty),
            Fma => is_lane(ty) && self.has(Features::FMA),
            Floor | Ceil | Trunc | Rint | NearbyInt | RoundEven => self.rounds(ty),
            _ => false,
        }
    }

    /// Whether the row's result is a flat struct that it can yield in registers.
    fn yields_tuple(self, function: &Function, operation: Operation, operands: &[Value]) -> bool {
        let TypeKind::Struct { fields, .. } = self.module.types.kind(operation.ty) else { return false };
        if fields.is_empty() || !fields.iter().all(|&field| self.is_legal(field)) {
            return false;
        }
        match operands.last() {
            Some(&callee) if operation.opcode.is_call() => match function.def(callee) {
                Def::Intrinsic(_) => !self.is_vector(fields[0]),
                _ => self.returns_unchanged(fields) || self.builtin_name(function, callee).is_some(),
            },
            _ => matches!(operation.opcode, Opcode::CmpXchg | Opcode::LandingPad),
        }
    }

    /// What to call `callee` if it is no real function, so that no calling convention applies.
    pub fn builtin_name(self, function: &Function, callee: Value) -> Option<&'m [u8]> {
        match function.def(callee) {
            Def::Global(global) => Some(self.module.global_name(global)).filter(|name| name.starts_with(b"llvm.")),
            Def::Constant(constant) => {
                matches!(self.module.constants[constant].kind, ConstantKind::InlineAsm(_)).then_some(b"inline assembly")
            }
            _ => None,
        }
    }

    /// Whether `constant` is a symbol's address plus a number, or a number, as a pointer or an `i64`.
    pub fn is_address(self, mut constant: Constant) -> bool {
        let (module, is_number) =
            (self.module, |&index: &Constant| matches!(self.module.constants[index].kind, ConstantKind::Int(_)));
        loop {
            let ConstantData { ty, kind } = &module.constants[constant];
            if *ty != Type::I64 && *ty != Type::PTR {
                return false;
            }
            let ConstantKind::Expression(expression) = kind else { return true };
            match expression.opcode {
                Opcode::PtrToInt | Opcode::IntToPtr => {}
                Opcode::Gep if expression.operands[1..].iter().all(is_number) => {}
                _ => return false,
            }
            constant = expression.operands[0];
        }
    }
}
