//! Accepts the commonest rows at a glance: scalar operations whose operands need no further look.
//!
//! Nothing is refused here. Any other row meets the full rules, which a debug build applies to these too.

use super::Body;
use super::globals::is_llvm_name;
use crate::*;

/// A row, and what the sweep knows of its place.
#[derive(Clone, Copy)]
pub(super) struct Plain<'a> {
    pub body: Body<'a>,
    pub inst: Inst,
    /// The rows at the ends of its block.
    pub first: Inst,
    pub last: Inst,
    /// The rows before this one dominate its block.
    pub entry_end: Inst,
}

/// For operands and a result of the common type `ty`.
#[cfg_attr(feature = "speed", inline(always))]
pub(crate) fn is_plain_arithmetic(opcode: Opcode, ty: Type) -> bool {
    match opcode {
        Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv => ty.is_float(),
        _ => opcode.shape() == Shape::IntBinary && ty.is_int() && ty != Type::I1,
    }
}

/// For operands of the common type `ty`.
#[cfg_attr(feature = "speed", inline(always))]
pub(crate) fn is_plain_comparison(opcode: Opcode, ty: Type) -> bool {
    opcode == Opcode::ICmp && (ty == Type::PTR || (ty.is_int() && ty != Type::I1))
}

/// For a common type `to`, and `from` that is common or `void`.
#[cfg_attr(feature = "speed", inline(always))]
pub(crate) fn is_plain_cast(opcode: Opcode, from: Type, to: Type) -> bool {
    match (opcode, from.int_bits(), to.int_bits()) {
        (Opcode::ZExt | Opcode::SExt, Some(narrow), Some(wide)) | (Opcode::Trunc, Some(wide), Some(narrow)) => {
            narrow < wide
        }
        (Opcode::PtrToInt, _, Some(_)) => from == Type::PTR,
        _ => false,
    }
}

/// Whether no call of `global` is plain.
#[cfg(feature = "bitcode")]
pub(crate) fn is_special_callee(module: &Module, global: Global) -> bool {
    is_llvm_name(module, global) || module.function_attributes(global).has(AttributeKind::AlwaysInline)
}

/// Judges the part of a call that does not depend on its operands.
#[cfg(feature = "bitcode")]
#[derive(Default)]
pub(crate) struct CallShapes(super::attributes::Checked);

#[cfg(feature = "bitcode")]
impl CallShapes {
    /// For a site that is not variadic and has no bundles.
    pub fn is_plain(&mut self, module: &Module, site: CallSite, result: Type, parameters: &[Type]) -> bool {
        let CallSiteData { attributes, tail, .. } = module.call_sites[site];
        (result == Type::VOID || result.is_common())
            && parameters.iter().all(|ty| ty.is_common())
            && tail != Tail::Must
            && !module.attributes.of_function(attributes).has(AttributeKind::AlwaysInline)
            && self.0.check(module, attributes, result, parameters.iter().copied()).is_ok()
    }
}

impl<'a> Plain<'a> {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn holds(self) -> bool {
        use Opcode::*;
        let Self { body: Body { module, function, .. }, inst, .. } = self;
        let (opcode, flags, result) = (function.opcode(inst), function.flags(inst), function.result_type(inst));
        let fits = match (opcode, function.operands(inst)) {
            (Load, &[address]) => {
                self.ty(address) == Type::PTR && result.is_common() && !function.detail::<Access>(inst).is_atomic()
            }
            (Store, &[value, address]) => {
                let is_plain = result == Type::VOID && !function.detail::<Access>(inst).is_atomic();
                is_plain && self.ty(address) == Type::PTR && self.ty(value) != Type::VOID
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
            (Ret, []) => result == Type::VOID && inst == self.last && self.body.result == Type::VOID,
            (Ret, &[value]) => {
                let ty = self.ty(value);
                result == Type::VOID && inst == self.last && ty != Type::VOID && ty == self.body.result
            }
            (ICmp, &[left, right]) => {
                let ty = self.ty(left);
                result == Type::I1 && is_plain_comparison(opcode, ty) && self.ty(right) == ty
            }
            (_, &[left, right]) => {
                is_plain_arithmetic(opcode, result) && self.ty(left) == result && self.ty(right) == result
            }
            (_, &[value]) => is_plain_cast(opcode, self.ty(value), result) && result.is_common(),
            _ => false,
        };
        fits && (flags == Flags::NONE || opcode.allowed_flags().contains(flags))
    }

    /// The attributes and the arguments of a `call`, if there is nothing else to check about it.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn ordinary_call(self) -> Option<(AttributeList, &'a [Value])> {
        let Self { body: Body { module, function, .. }, inst, .. } = self;
        let ((&callee, arguments), result) = (function.operands(inst).split_last()?, function.result_type(inst));
        let is_callable = match function.def(callee) {
            Def::Global(global) if is_llvm_name(module, global) => false,
            _ => self.ty(callee) == Type::PTR,
        };
        (is_callable && function.flags(inst) == Flags::NONE && (result == Type::VOID || result.is_common()))
            .then_some(())?;
        let site = &module.call_sites[function.detail(inst)];
        let has_enough = site.fixed.is_none_or(|fixed| fixed as usize <= arguments.len());
        let is_simple = has_enough && site.bundles.is_empty() && site.tail != Tail::Must;
        (is_simple && arguments.iter().all(|&value| self.ty(value) != Type::VOID))
            .then_some((site.attributes, arguments))
    }

    /// The type of an operand that is surely available here, if that is a common one; `void` for any other.
    #[cfg_attr(feature = "speed", inline(always))]
    fn ty(self, value: Value) -> Type {
        let Body { module, function, .. } = self.body;
        let ty = function.ty(value);
        let is_settled = match function.defining_inst(value) {
            Some(def) => (def < self.inst && self.first <= def) || def < self.entry_end,
            None if function.as_int(value).is_some() => ty.is_int(),
            None => is_plain_leaf(module, function, value),
        };
        if is_settled && ty.is_common() { ty } else { Type::VOID }
    }

    /// Whether `element` is sized, and `indices` is nothing or one step into it.
    #[cfg_attr(feature = "speed", inline(always))]
    fn steps_into(self, element: Type, indices: &[Value]) -> bool {
        let (types, function) = (&self.body.module.types, self.body.function);
        types.is_sized(element)
            && match *indices {
                [] => true,
                [index] => match types.kind(element) {
                    TypeKind::Array { .. } => self.ty(index).is_int(),
                    TypeKind::Struct { fields, .. } => {
                        let exists = function.as_int(index).is_some_and(|field| (field as usize) < fields.len());
                        exists && function.ty(index) == Type::I32
                    }
                    _ => false,
                },
                _ => false,
            }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn leaves_block(self) -> bool {
        let is_valid = |target: Block| self.body.function.rows(target).indices().start > 0;
        self.inst == self.last
            && match *self.body.function.targets(self.inst) {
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
