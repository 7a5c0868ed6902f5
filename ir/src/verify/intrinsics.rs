//! The rules of calls to intrinsics: the signature, and what a signature cannot say.

use super::operations::lanes;
use super::{Body, Rule, require};
use crate::*;

pub(super) fn check(body: Body, inst: Inst, intrinsic: Intrinsic, arguments: &[Value]) -> Rule {
    use Intrinsic::*;
    let Body { module, function, .. } = body;
    let (types, result) = (&module.types, function.result_type(inst));
    let may_invoke = matches!(
        intrinsic,
        DoNothing | CoroResume | CoroDestroy | CoroAwaitSuspendVoid | CoroAwaitSuspendBool | CoroAwaitSuspendHandle
    );
    let opcode = function.opcode(inst);
    require(opcode == Opcode::Call || (opcode == Opcode::Invoke && may_invoke), "only `call` can call it")?;
    // Lifetime markers are most of the calls in unoptimized code.
    if let (LifetimeStart | LifetimeEnd, &[slot], Type::VOID) = (intrinsic, arguments, result)
        && function.ty(slot) == Type::PTR
    {
        return Ok(());
    }
    let overloads = intrinsic.overloads(types, result, arguments.iter().map(|&value| function.ty(value)));
    let overloads = overloads.ok_or("the types do not match its signature")?;
    for index in intrinsic.constant_parameters() {
        let is_literal = match function.def(arguments[index]) {
            Def::Constant(constant) => matches!(module.constants[constant].kind, ConstantKind::Float(_)),
            def => matches!(def, Def::Int(_)),
        };
        require(is_literal, "an argument that must be a constant is not one")?;
    }
    let number = |index: usize| function.as_int(arguments[index]).unwrap_or(-1) as u64;
    let lane = |index: usize| types.scalar(overloads[index]);
    let same_lanes = || require(lanes(types, overloads[0]) == lanes(types, overloads[1]), "the lane counts differ");
    match intrinsic {
        Bswap => require(types.bits(lane(0)).is_multiple_of(16), "the width must be an even number of bytes"),
        SCmp | UCmp => same_lanes().and(require(types.bits(lane(0)) >= 2, "the result needs at least two bits")),
        LRound | LLRound | LRint | LLRint | FpToSiSat | FpToUiSat | Ldexp | Frexp | StrictFpToSi | StrictFpToUi
        | StrictLRound | StrictLLRound | StrictSiToFp | StrictUiToFp | StrictLRint | StrictLLRint | StrictLdexp => {
            same_lanes()
        }
        StrictFpExt => same_lanes().and(require(types.bits(lane(0)) > types.bits(lane(1)), "the result must be wider")),
        StrictFpTrunc => {
            same_lanes().and(require(types.bits(lane(0)) < types.bits(lane(1)), "the result must be narrower"))
        }
        PtrMask => {
            let fits = types.is_pointer(lane(0)) && types.bits(lane(0)) == types.bits(lane(1));
            same_lanes().and(require(fits, "it takes a pointer and a mask of the same width"))
        }
        SMulFix | SMulFixSat | SDivFix | SDivFixSat => {
            require(number(2) < types.bits(lane(0)), "the scale is too large")
        }
        UMulFix | UMulFixSat | UDivFix | UDivFixSat => {
            require(number(2) <= types.bits(lane(0)), "the scale is too large")
        }
        IsFpClass => require(number(1) < 1 << 10, "the mask has an unknown class"),
        Prefetch => require(number(1) < 2 && number(2) < 4 && number(3) < 2, "a constant is out of range"),
        ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin | ReduceUMax
        | ReduceUMin | StepVector => require(lane(0).is_int(), "the lanes must be integers"),
        ReduceFAdd | ReduceFMul | ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => {
            require(lane(0).is_float(), "the lanes must be floating-point numbers")
        }
        MaskedGather | MaskedScatter => {
            same_lanes().and(require(types.is_pointer(lane(1)), "the addresses must be pointers"))
        }
        VectorExtract => check_subvector(types, overloads[1], overloads[0], number(1)),
        VectorInsert => check_subvector(types, overloads[0], overloads[1], number(2)),
        VaStart => {
            let variadic = matches!(types.as_function(module.globals[body.global].value_type), Some((.., true)));
            require(variadic, "the function is not variadic")
        }
        ThreadLocalAddress => {
            let is_thread_local = |global| module.globals[global].thread_local.is_some();
            let fits = matches!(function.def(arguments[0]), Def::Global(global) if is_thread_local(global));
            require(fits, "the argument must be a thread-local global")
        }
        _ => Ok(()),
    }
}

fn check_subvector(types: &Types, whole: Type, part: Type, start: u64) -> Rule {
    let (Some(outer), Some(inner)) = (lanes(types, whole), lanes(types, part)) else { return Ok(()) };
    require(types.scalar(whole) == types.scalar(part), "the vectors have different element types")?;
    require(start.is_multiple_of(inner.0.into()), "the index must be a multiple of the subvector's length")?;
    let inside = start.saturating_add(inner.0.into()) <= outer.0.into();
    require(inside || outer.1 != inner.1, "the subvector does not fit")
}
