//! Accepts the commonest rows at a glance: scalar operations whose operands need no further look.
//!
//! Nothing is refused here. Any other row meets the full rules, which a debug build applies to these too.

use crate::*;

/// A row, and what the sweep knows of its place.
#[derive(Clone, Copy)]
pub(super) struct Plain<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub inst: Inst,
    /// The rows at the ends of its block.
    pub first: Inst,
    pub last: Inst,
    /// The rows before this one dominate its block.
    pub entry_end: Inst,
}

#[cfg_attr(feature = "speed", inline(always))]
fn is_scalar(ty: Type) -> bool {
    ty == Type::PTR || ty.is_int() || ty.is_float()
}

impl Plain<'_> {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn holds(self) -> bool {
        use Opcode::*;
        let Self { module, function, inst, .. } = self;
        let (opcode, flags, result) = (function.opcode(inst), function.flags(inst), function.result_type(inst));
        let fits = match (opcode, function.operands(inst)) {
            (Load, &[address]) => {
                self.ty(address) == Type::PTR && is_scalar(result) && !function.detail::<Access>(inst).is_atomic()
            }
            (Store, &[value, address]) => {
                let is_plain = result == Type::VOID && !function.detail::<Access>(inst).is_atomic();
                is_plain && self.ty(address) == Type::PTR && is_scalar(self.ty(value))
            }
            (Gep, &[base, first, ref rest @ ..]) => {
                let is_scalar = result == Type::PTR && self.ty(base) == Type::PTR && self.ty(first).is_int();
                is_scalar && self.steps_into(function.detail(inst), rest)
            }
            (Alloca, &[count]) => {
                let is_sized = module.types.is_sized(function.detail::<Allocation>(inst).ty);
                is_sized && result == Type::PTR && self.ty(count).is_int()
            }
            (Br, []) => result == Type::VOID && self.leaves_block(),
            (CondBr, &[condition]) => result == Type::VOID && self.ty(condition) == Type::I1 && self.leaves_block(),
            (ICmp, &[left, right]) => {
                let ty = self.ty(left);
                result == Type::I1 && (ty.is_int() || ty == Type::PTR) && self.ty(right) == ty
            }
            (Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor, &[left, right]) => {
                result.is_int() && self.ty(left) == result && self.ty(right) == result
            }
            (ZExt | SExt, &[value]) => self.ty(value).int_bits().is_some_and(|bits| Some(bits) < result.int_bits()),
            (Trunc, &[value]) => result.int_bits().is_some_and(|bits| Some(bits) < self.ty(value).int_bits()),
            _ => false,
        };
        fits && (flags == Flags::NONE || opcode.allowed_flags().contains(flags))
    }

    /// The type of an operand that is surely available here; `void` for any other.
    #[cfg_attr(feature = "speed", inline(always))]
    fn ty(self, value: Value) -> Type {
        let ty = self.function.ty(value);
        let is_settled = match self.function.defining_inst(value) {
            Some(def) => (def < self.inst && self.first <= def) || def < self.entry_end,
            None if self.function.as_int(value).is_some() => ty.is_int(),
            None => is_plain_leaf(self.module, self.function, value),
        };
        if is_settled { ty } else { Type::VOID }
    }

    /// Whether `element` is sized, and `indices` is nothing or one step into it.
    #[cfg_attr(feature = "speed", inline(always))]
    fn steps_into(self, element: Type, indices: &[Value]) -> bool {
        let types = &self.module.types;
        types.is_sized(element)
            && match *indices {
                [] => true,
                [index] => match types.kind(element) {
                    TypeKind::Array { .. } => self.ty(index).is_int(),
                    TypeKind::Struct { fields, .. } => {
                        let exists = self.function.as_int(index).is_some_and(|field| (field as usize) < fields.len());
                        exists && self.function.ty(index) == Type::I32
                    }
                    _ => false,
                },
                _ => false,
            }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn leaves_block(self) -> bool {
        let is_valid = |target: Block| self.function.rows(target).indices().start > 0;
        self.inst == self.last
            && match *self.function.targets(self.inst) {
                [only] => is_valid(only),
                [then, otherwise] => is_valid(then) && is_valid(otherwise),
                _ => false,
            }
    }
}

#[inline(never)]
fn is_plain_leaf(module: &Module, function: &Function, value: Value) -> bool {
    match function.def(value) {
        Def::Argument(_) => true,
        Def::Zero => function.ty(value) == Type::PTR,
        Def::Global(global) => function.ty(value) == module.globals[global].pointer_type,
        _ => false,
    }
}
