//! Calls of the intrinsics whose result follows from their arguments.

use super::concrete::element_count;
use super::{Concrete, Fault, Operand, Outcome, each_lane, evaluate, restrict};
use super::{float, float_intrinsic, integer_intrinsic, vector};
use crate::{Effects, Flags, Intrinsic, Module, Opcode, Operation, Type};

/// Evaluates a call of `intrinsic` that has these fast-math flags and this result type.
pub fn call(module: &Module, intrinsic: Intrinsic, flags: Flags, ty: Type, arguments: &[Operand<'_>]) -> Outcome {
    use Intrinsic::*;
    let instruction =
        |opcode| move |pair: &[Operand<'_>]| evaluate(module, Operation::new(opcode, ty).with_flags(flags), pair);
    let pairwise = |intrinsic| move |pair: &[Operand<'_>]| call(module, intrinsic, flags, ty, pair);
    match intrinsic {
        Expect | ExpectWithProbability | SsaCopy | ArithmeticFence | StripInvariantGroup => {
            Ok(arguments[0].value.clone())
        }
        // The table lists the integer intrinsics together, and then the floating-point ones.
        _ if (Abs..=Modf).contains(&intrinsic) => lanewise(module, intrinsic, flags, ty, arguments),
        PtrMask | WideAdd | WideSub | WideUMul | WideSMul => lanewise(module, intrinsic, flags, ty, arguments),
        _ if !cfg!(feature = "math") => Err(Fault::Unsupported),
        VectorReverse | VectorExtract | VectorInsert | VectorCompress | StepVector => {
            vector::rearrange(module, intrinsic, ty, arguments)
        }
        CountZeroLanes | LastActiveLane | ActiveLaneMask => vector::search(module, intrinsic, ty, arguments),
        ReduceAdd => reduce(module, arguments, &instruction(Opcode::Add)),
        ReduceMul => reduce(module, arguments, &instruction(Opcode::Mul)),
        ReduceAnd => reduce(module, arguments, &instruction(Opcode::And)),
        ReduceOr => reduce(module, arguments, &instruction(Opcode::Or)),
        ReduceXor => reduce(module, arguments, &instruction(Opcode::Xor)),
        ReduceFAdd => reduce(module, arguments, &instruction(Opcode::FAdd)),
        ReduceFMul => reduce(module, arguments, &instruction(Opcode::FMul)),
        ReduceSMax => reduce(module, arguments, &pairwise(SMax)),
        ReduceSMin => reduce(module, arguments, &pairwise(SMin)),
        ReduceUMax => reduce(module, arguments, &pairwise(UMax)),
        ReduceUMin => reduce(module, arguments, &pairwise(UMin)),
        ReduceFMax => reduce(module, arguments, &pairwise(MaxNum)),
        ReduceFMin => reduce(module, arguments, &pairwise(MinNum)),
        ReduceFMaximum => reduce(module, arguments, &pairwise(Maximum)),
        ReduceFMinimum => reduce(module, arguments, &pairwise(Minimum)),
        _ => Err(Fault::Unsupported),
    }
}

/// Whether the result may differ in its last bit from what the C library that a program runs with gives.
pub fn is_approximate(intrinsic: Intrinsic) -> bool {
    intrinsic == Intrinsic::SinCos || float_intrinsic::approximation(intrinsic).is_some()
}

/// Combines the start value, if there is one, and the lanes, from the left.
fn reduce(module: &Module, arguments: &[Operand<'_>], combine: &dyn Fn(&[Operand<'_>]) -> Outcome) -> Outcome {
    let (vector, start) = arguments.split_last().ok_or(Fault::Unsupported)?;
    let lanes = (0..element_count(module, vector.ty)?).map(|lane| vector.lane(module, lane));
    let mut terms = start.iter().copied().chain(lanes);
    let first = terms.next().ok_or(Fault::Unsupported)?;
    terms.try_fold(first.value.clone(), |total, term| combine(&[Operand { value: &total, ..term }, term]))
}

fn lanewise(module: &Module, intrinsic: Intrinsic, flags: Flags, ty: Type, arguments: &[Operand<'_>]) -> Outcome {
    let second_field = module.types.at_path(ty, &[1]);
    let lanes = each_lane(module, second_field.unwrap_or(ty), arguments, |ty, lane| {
        if intrinsic.effects().contains(Effects::TRAPS) && lane[1].value.low() == 0 && lane[0].is_poison() {
            Err(super::word::DIVISION_BY_ZERO)
        } else if lane.iter().any(|argument| argument.is_poison() || float::violates(flags, *argument)) {
            Ok(Concrete::Poison)
        } else if ty.is_float() || lane[0].ty.is_float() {
            float_intrinsic::call(module, intrinsic, ty, lane)
        } else {
            integer_intrinsic::call(module, intrinsic, ty, lane)
        }
    })?;
    // A vector of pairs becomes a pair of vectors.
    let result = match second_field.and_then(|field| module.types.as_vector(field)) {
        Some((_, count)) => {
            let field = |field| (0..count as usize).map(|lane| lanes.element(lane).element(field).clone()).collect();
            (0..2).map(field).collect()
        }
        None => lanes,
    };
    Ok(restrict(module, flags, ty, result))
}
