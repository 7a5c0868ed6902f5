//! Typed views of a row, so that passes need not know how it is packed.

use super::{Block, Function, Inst, Value};
use crate::*;

/// A row, by what it does. The variants that carry nothing are read through [`Function::operands`].
#[derive(Clone, Copy, Debug)]
pub enum View<'f> {
    Ret(&'f [Value]),
    Br(Block),
    CondBr {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    Switch {
        value: Value,
        default: Block,
        cases: &'f [Value],
        targets: &'f [Block],
    },
    IndirectBr {
        address: Value,
        targets: &'f [Block],
    },
    Resume(Value),
    Unreachable,
    Phi {
        values: &'f [Value],
        blocks: &'f [Block],
    },
    /// Integer or floating-point arithmetic.
    Binary {
        opcode: Opcode,
        left: Value,
        right: Value,
    },
    FNeg(Value),
    Cast {
        opcode: Opcode,
        value: Value,
    },
    Alloca {
        allocation: Allocation,
        count: Value,
    },
    Load {
        address: Value,
        access: Access,
    },
    Store {
        value: Value,
        address: Value,
        access: Access,
    },
    Gep {
        element: Type,
        base: Value,
        indices: &'f [Value],
    },
    Fence(Access),
    CmpXchg {
        address: Value,
        expected: Value,
        new: Value,
        access: Access,
    },
    AtomicRmw {
        address: Value,
        value: Value,
        access: Access,
    },
    ICmp {
        predicate: IntPredicate,
        left: Value,
        right: Value,
    },
    FCmp {
        predicate: FloatPredicate,
        left: Value,
        right: Value,
    },
    Select {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    Freeze(Value),
    /// A `call`, `invoke` or `callbr`.
    Call(Call<'f>),
    VaArg(Value),
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    Shuffle {
        left: Value,
        right: Value,
        mask: Indices,
    },
    ExtractValue {
        aggregate: Value,
        path: Indices,
    },
    InsertValue {
        aggregate: Value,
        element: Value,
        path: Indices,
    },
    LandingPad {
        cleanup: bool,
        clauses: &'f [Value],
    },
    /// `catchswitch`, `catchpad`, `catchret`, `cleanuppad` or `cleanupret`.
    Funclet,
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'f> {
    pub callee: Value,
    pub site: CallSite,
    /// The arguments, then the operands of any bundles.
    pub operands: &'f [Value],
}

impl<'f> Call<'f> {
    #[inline]
    pub fn arguments(&self, module: &Module) -> &'f [Value] {
        let bundled: usize = module.call_sites[self.site].bundles.iter().map(|bundle| bundle.len as usize).sum();
        &self.operands[..self.operands.len() - bundled]
    }

    /// Whether the call, or the function that it names, has the function attribute `kind`.
    pub fn has_attribute(&self, module: &Module, function: &Function, kind: AttributeKind) -> bool {
        self.function_attributes(module, function).iter().any(|set| set.has(kind))
    }

    /// Those of the call and of the function that it names, or else the call's twice.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn function_attributes<'m>(&self, module: &'m Module, function: &Function) -> [&'m Attributes; 2] {
        let own = module.attributes.of_function(module.call_sites[self.site].attributes);
        [own, function.as_global(self.callee).map_or(own, |callee| module.function_attributes(callee))]
    }
}

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GepStep {
    /// A struct field at this offset.
    Field(u64),
    /// The index, sign-extended, times this size.
    Stride(u64),
}

/// Walks the types of a `getelementptr`, one index at a time.
pub struct GepWalk {
    ty: Type,
    first: bool,
}

impl GepWalk {
    #[inline]
    pub fn new(element: Type) -> Self {
        Self { ty: element, first: true }
    }

    /// Takes the next index, whose value must be given to enter a struct. `None` if it is invalid.
    #[inline]
    pub fn step(&mut self, types: &Types, index: Option<i64>) -> Option<GepStep> {
        if !core::mem::take(&mut self.first) {
            match *types.kind(self.ty) {
                TypeKind::Array { element, .. } => self.ty = element,
                TypeKind::Vector { element, .. } => {
                    self.ty = element;
                    return Some(GepStep::Stride(types.store_size(element)));
                }
                _ => {
                    let (field, offset) = types.element(self.ty, index? as u64)?;
                    self.ty = field;
                    return Some(GepStep::Field(offset));
                }
            }
        }
        Some(GepStep::Stride(types.size(self.ty)))
    }

    /// The type that the indices so far point to.
    pub fn ty(&self) -> Type {
        self.ty
    }
}

impl Function {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn view(&self, inst: Inst) -> View<'_> {
        use Opcode::*;
        let (opcode, at) = (self.opcode(inst), |index| self.operand(inst, index));
        match opcode {
            Ret => View::Ret(self.operands(inst)),
            Br => View::Br(self.targets(inst)[0]),
            CondBr => View::CondBr { condition: at(0), then: self.targets(inst)[0], otherwise: self.targets(inst)[1] },
            Switch => {
                let targets = self.targets(inst);
                View::Switch {
                    value: at(0),
                    default: targets[0],
                    cases: &self.operands(inst)[1..],
                    targets: &targets[1..],
                }
            }
            IndirectBr => View::IndirectBr { address: at(0), targets: self.targets(inst) },
            Resume => View::Resume(at(0)),
            Unreachable => View::Unreachable,
            Phi => View::Phi { values: self.operands(inst), blocks: self.targets(inst) },
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor | FAdd | FSub | FMul
            | FDiv | FRem => View::Binary { opcode, left: at(0), right: at(1) },
            FNeg => View::FNeg(at(0)),
            Trunc | ZExt | SExt | FPToUI | FPToSI | UIToFP | SIToFP | FPTrunc | FPExt | PtrToInt | PtrToAddr
            | IntToPtr | BitCast | AddrSpaceCast => View::Cast { opcode, value: at(0) },
            Alloca => View::Alloca { allocation: self.detail(inst), count: at(0) },
            Load => View::Load { address: at(0), access: self.detail(inst) },
            Store => View::Store { value: at(0), address: at(1), access: self.detail(inst) },
            Gep => View::Gep { element: self.detail(inst), base: at(0), indices: &self.operands(inst)[1..] },
            Fence => View::Fence(self.detail(inst)),
            CmpXchg => View::CmpXchg { address: at(0), expected: at(1), new: at(2), access: self.detail(inst) },
            AtomicRmw => View::AtomicRmw { address: at(0), value: at(1), access: self.detail(inst) },
            ICmp => View::ICmp { predicate: self.detail(inst), left: at(0), right: at(1) },
            FCmp => View::FCmp { predicate: self.detail(inst), left: at(0), right: at(1) },
            Select => View::Select { condition: at(0), then: at(1), otherwise: at(2) },
            Freeze => View::Freeze(at(0)),
            Call | Invoke | CallBr => View::Call(self.call(inst)),
            VaArg => View::VaArg(at(0)),
            ExtractElement => View::ExtractElement { vector: at(0), index: at(1) },
            InsertElement => View::InsertElement { vector: at(0), element: at(1), index: at(2) },
            ShuffleVector => View::Shuffle { left: at(0), right: at(1), mask: self.detail(inst) },
            ExtractValue => View::ExtractValue { aggregate: at(0), path: self.detail(inst) },
            InsertValue => View::InsertValue { aggregate: at(0), element: at(1), path: self.detail(inst) },
            LandingPad => View::LandingPad { cleanup: self.detail(inst), clauses: self.operands(inst) },
            CatchSwitch | CatchRet | CleanupRet | CatchPad | CleanupPad => View::Funclet,
        }
    }

    /// The view of a row that is a `call`, `invoke` or `callbr`.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn call(&self, inst: Inst) -> Call<'_> {
        debug_assert!(self.opcode(inst).is_call());
        let (&callee, operands) = self.operands(inst).split_last().expect("a call has a callee");
        Call { callee, site: self.detail(inst), operands }
    }

    /// Whether the call `inst` has the function type `ty`. It need not have that of the function it names.
    pub fn call_matches(&self, module: &Module, inst: Inst, ty: Type) -> bool {
        let (call, Some((result, parameters, variadic))) = (self.call(inst), module.types.as_function(ty)) else {
            return false;
        };
        let (arguments, fixed) = (call.arguments(module), module.call_sites[call.site].fixed);
        result == self.result_type(inst)
            && variadic == fixed.is_some()
            && parameters.len() == fixed.map_or(arguments.len(), |fixed| arguments.len().min(fixed as usize))
            && arguments.iter().zip(parameters).all(|(&value, &ty)| self.ty(value) == ty)
    }

    /// The intrinsic that the row calls, if it calls one.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        self.as_intrinsic(self.opcode(inst).is_call().then(|| self.operands[self.operand_range(inst).end - 1])?)
    }
}
