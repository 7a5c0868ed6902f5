//! What one operation gives for concrete operands. The interpreter and constant folding share this.
//!
//! Operands must have the types that the verifier demands. Where LangRef allows several results, such as
//! the bits of a NaN or a frozen poison, one is chosen, and it is the same on every host.

mod address;
mod concrete;
mod float;
mod float_intrinsic;
mod fold;
mod int;
mod integer;
mod integer_intrinsic;
mod intrinsic;
mod vector;
pub mod word;

pub use concrete::{Concrete, MAX_SCALARS, Operand};
pub use fold::{FOLDS_EVERYTHING, fold, fold_constants};
pub use int::Int;
pub use intrinsic::{call, is_approximate};

use crate::{Flags, Module, Opcode, Operation, Shape, SmallVec, Type};

/// Why an operation has no result.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fault {
    /// Undefined behaviour, and its cause.
    Undefined(&'static str),
    /// The result does not follow from the operands alone, or a type is one that x86-64 lacks.
    Unsupported,
}

pub type Outcome = Result<Concrete, Fault>;

/// Evaluates an instruction that neither touches memory, calls nor branches.
pub fn evaluate(module: &Module, operation: Operation, operands: &[Operand<'_>]) -> Outcome {
    let Operation { opcode, detail, ty, flags } = operation;
    match (opcode, operands) {
        (Opcode::Freeze, [value]) => value.value.frozen(module, ty),
        (Opcode::BitCast, [value]) => vector::bitcast(module, *value, ty),
        (Opcode::ExtractElement, [vector, index]) => Ok(vector::extract(vector.value, index.value)),
        (Opcode::InsertElement, [vector, element, index]) => {
            vector::insert(module, *vector, element.value, index.value)
        }
        (Opcode::ShuffleVector, [left, right]) => {
            Ok(vector::shuffle(module, *left, *right, module.indices(detail.into())))
        }
        (Opcode::ExtractValue, [aggregate]) => {
            let path = module.indices(detail.into());
            Ok(path.iter().fold(aggregate.value, |value, &index| value.element(index as usize)).clone())
        }
        (Opcode::InsertValue, [aggregate, element]) => {
            let mut result = aggregate.value.clone();
            *result.at_path_mut(module, ty, module.indices(detail.into()))? = element.value.clone();
            Ok(result)
        }
        (Opcode::Select, [condition, then, otherwise]) if condition.ty == Type::I1 => {
            let chosen = match condition.value {
                Concrete::Word(0) => otherwise.value,
                Concrete::Word(_) => then.value,
                _ => &Concrete::Poison,
            };
            Ok(restrict(module, flags, ty, chosen.clone()))
        }
        _ => each_lane(module, ty, operands, |ty, lanes| scalar(module, Operation { ty, ..operation }, lanes)),
    }
}

/// `value` as the result of a row with these fast-math flags: poison where `nnan` or `ninf` is violated.
pub fn restrict(module: &Module, flags: Flags, ty: Type, value: Concrete) -> Concrete {
    if !flags.intersects(Flags::NNAN | Flags::NINF) {
        return value;
    }
    match value {
        Concrete::Elements(elements) => {
            let types = module.types.elements(ty);
            elements.into_iter().zip(types).map(|(element, (ty, _))| restrict(module, flags, ty, element)).collect()
        }
        _ if float::violates(flags, Operand { ty, value: &value }) => Concrete::Poison,
        _ => value,
    }
}

/// Applies `scalar` once per lane of `ty`, or just once if that is no vector. Scalar operands are repeated.
fn each_lane(
    module: &Module,
    ty: Type,
    operands: &[Operand<'_>],
    mut scalar: impl FnMut(Type, &[Operand<'_>]) -> Outcome,
) -> Outcome {
    let Some((element, _)) = module.types.as_vector(ty) else { return scalar(ty, operands) };
    (0..concrete::element_count(module, ty)?)
        .map(|lane| {
            let lanes: SmallVec<[_; 4]> = operands.iter().map(|operand| operand.lane(module, lane)).collect();
            scalar(element, &lanes)
        })
        .collect()
}

fn scalar(module: &Module, operation: Operation, operands: &[Operand<'_>]) -> Outcome {
    let Operation { opcode, detail, ty, flags } = operation;
    match (opcode, operands) {
        (Opcode::Select, _) => evaluate(module, operation, operands),
        (_, [left, right]) if opcode.shape() == Shape::IntBinary => integer::binary(operation, *left, *right),
        _ if operands.iter().any(|operand| operand.is_poison() || float::violates(flags, *operand)) => {
            Ok(Concrete::Poison)
        }
        (Opcode::ICmp, [left, right]) => Ok(integer::compare(module, detail.into(), flags, *left, *right)),
        (Opcode::FCmp, [left, right]) => float::compare(detail.into(), *left, *right),
        (Opcode::Gep, [base, indices @ ..]) => address::offset(module, operation, *base, indices),
        (Opcode::FNeg, [value]) => float::negate(*value),
        (_, [left, right]) if opcode.shape() == Shape::FloatBinary => {
            Ok(restrict(module, flags, ty, float::binary(opcode, *left, *right)?))
        }
        (_, [value]) if opcode.shape() == Shape::Cast && (ty.is_float() || value.ty.is_float()) => {
            Ok(restrict(module, flags, ty, float::cast(module, operation, *value)?))
        }
        (_, [value]) if opcode.shape() == Shape::Cast => Ok(integer::cast(module, operation, *value)),
        _ => Err(Fault::Unsupported),
    }
}
