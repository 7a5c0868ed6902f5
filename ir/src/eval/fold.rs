//! Constant folding. What would be undefined behaviour is left in place, and `undef` is refined to zero.
//!
//! Addresses are only moved in and out of aggregates; arithmetic on them is the optimizer's to simplify.

use super::{Concrete, Operand, call, evaluate, is_approximate, word};
use crate::*;

/// Whether the build has the `folding` feature.
pub const FOLDS_EVERYTHING: bool = cfg!(feature = "folding");

/// Bits in an operand or a result. Keeps a fold cheap: wide division is quadratic.
const MAX_FOLDED_BITS: u64 = 4096;

/// The constant that `operation` gives, if all `operands` are constants and it can be known.
/// Without the `folding` feature, only integers of up to 64 bits are folded. For a call, the last operand is the callee, as in a row.
#[inline]
pub fn fold(module: &Module, function: &mut Function, operation: Operation, operands: &[Value]) -> Option<Value> {
    if !operands.iter().all(|&operand| function.is_constant(operand)) {
        return None;
    }
    match fold_words(function, operation, operands) {
        Some(Some(word)) => Some(function.int(operation.ty, word as i64)),
        Some(None) => Some(function.intern(operation.ty, Def::Poison)),
        None if FOLDS_EVERYTHING => fold_values(module, function, operation, operands),
        None => None,
    }
}

/// The common case, which touches no module table. The inner `None` is poison.
fn fold_words(function: &Function, operation: Operation, operands: &[Value]) -> Option<Option<u64>> {
    let Operation { opcode, flags, detail, ty } = operation;
    let width = |ty: Type| ty.int_bits().filter(|&bits| bits <= 64);
    let (to, from) = (width(ty)?, width(function.ty(*operands.first()?))?);
    let word = |value| Some(zero_extend(function.as_int(value)?, from));
    match (opcode, operands) {
        (Opcode::ICmp, &[left, right]) => {
            Some(word::compare(detail.into(), flags, from, word(left)?, word(right)?).map(u64::from))
        }
        (Opcode::Trunc | Opcode::ZExt | Opcode::SExt, &[value]) => {
            Some(word::cast(opcode, flags, from, to, word(value)?))
        }
        (_, &[left, right]) => word::binary(opcode, flags, to, word(left)?, word(right)?).ok(),
        _ => None,
    }
}

fn fold_values(module: &Module, function: &mut Function, operation: Operation, operands: &[Value]) -> Option<Value> {
    // Loads, stores and calls of constant addresses are common, and interning their operands takes a lock.
    let effects = match (operation.opcode, operands.last().map(|&callee| function.def(callee))) {
        (Opcode::Call, Some(Def::Intrinsic(intrinsic))) => intrinsic.effects(),
        (Opcode::Gep, _) if matches!(function.def(operands[0]), Def::Global(_)) => return None,
        (opcode, _) => opcode.effects(),
    };
    if has_effects(effects) {
        return None;
    }
    let constants: SmallVec<[Constant; 4]> =
        operands.iter().map(|&operand| function.as_constant(module, operand)).collect::<Option<_>>()?;
    Some(function.constant(module, fold_constants(module, operation, &constants)?))
}

fn has_effects(effects: Effects) -> bool {
    effects.intersects(Effects::READS | Effects::WRITES | Effects::PINNED)
}

/// As [`fold`], for module-level constants.
pub fn fold_constants(module: &Module, operation: Operation, operands: &[Constant]) -> Option<Constant> {
    let Operation { opcode, flags, detail, ty } = operation;
    if !FOLDS_EVERYTHING {
        return None;
    } else if let (Opcode::ExtractValue, &[aggregate]) = (opcode, operands) {
        let path = module.indices(detail.into());
        return path.iter().try_fold(aggregate, |constant, &index| module.element(constant, index.into()));
    }
    let (intrinsic, operands) = match (opcode, operands.split_last()) {
        (Opcode::Call, Some((&callee, arguments))) => match module.constants[callee].kind {
            ConstantKind::Intrinsic(intrinsic) if module.call_sites[detail.into()].bundles.is_empty() => {
                (Some(intrinsic), arguments)
            }
            _ => return None,
        },
        _ if has_effects(opcode.effects()) => return None,
        _ => (None, operands),
    };
    let type_of = |&constant: &Constant| module.constants[constant].ty;
    if operands.iter().map(type_of).chain([ty]).any(|ty| !is_small(module, ty)) {
        return None;
    } else if let (Opcode::InsertValue, &[aggregate, element]) = (opcode, operands) {
        return insert(module, aggregate, element, module.indices(detail.into()));
    }
    let mut values: SmallVec<[Concrete; 4]> =
        operands.iter().map(|&operand| Concrete::of_constant(module, operand).ok()).collect::<Option<_>>()?;
    // A poison lane must not spread to its neighbours. clang before 22 pads a vector of three with one and passes the
    // whole as a scalar, and a `bitcast` that stands for a store and a narrower load holds lanes that were never read.
    if let (Opcode::BitCast, [lanes @ Concrete::Elements(_)]) = (opcode, &mut values[..]) {
        *lanes = lanes.frozen(module, type_of(&operands[0])).ok()?;
    }
    let operands: SmallVec<[Operand<'_>; 4]> =
        operands.iter().map(type_of).zip(&values).map(|(ty, value)| Operand { ty, value }).collect();
    let result = match intrinsic {
        Some(intrinsic) => call(module, intrinsic, flags, ty, &operands)
            .ok()
            .filter(|result| !is_approximate(intrinsic) || flags.contains(Flags::AFN) || is_short(ty, result))?,
        None => evaluate(module, operation, &operands).ok()?,
    };
    result.to_constant(module, ty)
}

fn is_small(module: &Module, ty: Type) -> bool {
    let fixed = !matches!(module.types.kind(ty), TypeKind::Vector { scalable: true, .. });
    fixed && module.types.bits(ty).max(module.types.element_count(ty).unwrap_or(0)) <= MAX_FOLDED_BITS
}

/// Whether the low half of a float's bits is zero. Such a result, like that of `pow(2, 10)` or `log(1)`, is
/// one that C libraries agree on, so folding it does not change what the program prints.
fn is_short(ty: Type, result: &Concrete) -> bool {
    matches!((ty, result.low().trailing_zeros()), (Type::FLOAT, 16..) | (Type::DOUBLE, 32..))
}

fn insert(module: &Module, aggregate: Constant, element: Constant, path: &[u32]) -> Option<Constant> {
    let Some((&index, rest)) = path.split_first() else { return Some(element) };
    let ty = module.constants[aggregate].ty;
    let count = module.types.element_count(ty).filter(|_| is_small(module, ty))?;
    let mut elements: SmallVec<[Constant; 8]> =
        (0..count).map(|index| module.element(aggregate, index)).collect::<Option<_>>()?;
    let slot = elements.get_mut(index as usize)?;
    *slot = insert(module, *slot, element, rest)?;
    Some(module.aggregate(ty, &elements))
}
