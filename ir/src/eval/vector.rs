//! Operations that move lanes.

use super::concrete::element_count;
use super::{Concrete, Fault, Operand, Outcome};
use crate::{Intrinsic, Module, Type};

pub(super) fn bitcast(module: &Module, operand: Operand<'_>, ty: Type) -> Outcome {
    if module.types.as_vector(ty).or(module.types.as_vector(operand.ty)).is_none() {
        return Ok(operand.value.clone());
    }
    let (bits, poison) = operand.pack(module)?;
    Concrete::unpack(module, ty, &bits, &poison)
}

fn lane_index(index: &Concrete) -> Option<u32> {
    match index {
        Concrete::Word(index) => u32::try_from(*index).ok(),
        Concrete::Wide(index) => index.below(u32::MAX),
        _ => None,
    }
}

pub(super) fn extract(vector: &Concrete, index: &Concrete) -> Concrete {
    lane_index(index).map(|lane| vector.element(lane as usize).clone()).into()
}

pub(super) fn insert(module: &Module, vector: Operand<'_>, element: &Concrete, index: &Concrete) -> Outcome {
    let lanes = element_count(module, vector.ty)?;
    let Some(lane) = lane_index(index).filter(|&lane| (lane as usize) < lanes) else { return Ok(Concrete::Poison) };
    let mut result = vector.value.clone();
    *result.at_path_mut(module, vector.ty, &[lane])? = element.clone();
    Ok(result)
}

pub(super) fn shuffle(module: &Module, left: Operand<'_>, right: Operand<'_>, mask: &[u32]) -> Concrete {
    let lanes = module.types.as_vector(left.ty).map_or(0, |(_, lanes)| lanes);
    let pick = |&lane: &u32| match lane.checked_sub(lanes) {
        None => left.value.element(lane as usize).clone(),
        Some(lane) => right.value.element(lane as usize).clone(),
    };
    mask.iter().map(pick).collect()
}

/// An intrinsic that rearranges lanes.
pub(super) fn rearrange(module: &Module, intrinsic: Intrinsic, ty: Type, operands: &[Operand<'_>]) -> Outcome {
    let lanes = element_count(module, ty)?;
    let build = |lane: &dyn Fn(usize) -> Concrete| Ok((0..lanes).map(lane).collect());
    let start = |index: &Operand<'_>| index.value.low() as u32 as usize;
    match (intrinsic, operands) {
        (Intrinsic::StepVector, []) => {
            build(&|lane| Concrete::from_bits(module, module.types.scalar(ty), lane as u128))
        }
        (Intrinsic::VectorReverse, [vector]) => build(&|lane| vector.value.element(lanes - 1 - lane).clone()),
        (Intrinsic::VectorExtract, [vector, index]) => build(&|lane| vector.value.element(start(index) + lane).clone()),
        (Intrinsic::VectorInsert, [vector, part, index]) => {
            let range = start(index)..start(index) + element_count(module, part.ty)?;
            build(&|lane| match range.contains(&lane) {
                true => part.value.element(lane - range.start).clone(),
                false => vector.value.element(lane).clone(),
            })
        }
        (Intrinsic::VectorCompress, [vector, mask, rest]) => {
            if (0..lanes).any(|lane| mask.lane(module, lane).is_poison()) {
                return Ok(Concrete::Poison);
            }
            let mut kept = (0..lanes).filter(|&lane| mask.value.element(lane).low() != 0);
            let pick = |lane| kept.next().map_or(rest.value.element(lane), |from| vector.value.element(from)).clone();
            Ok((0..lanes).map(pick).collect())
        }
        _ => Err(Fault::Unsupported),
    }
}

/// An intrinsic that finds lanes in a mask, or makes a mask of the lanes below a bound.
pub(super) fn search(module: &Module, intrinsic: Intrinsic, ty: Type, operands: &[Operand<'_>]) -> Outcome {
    match (intrinsic, operands) {
        (Intrinsic::CountZeroLanes, [vector, zero_is_poison])
            if module.types.bits(module.types.scalar(vector.ty)) <= 64 =>
        {
            let lanes = element_count(module, vector.ty)?;
            let ends_search = |lane: &Concrete| matches!(lane, Concrete::Poison) || lane.low() != 0;
            Ok(match (0..lanes).find(|&lane| ends_search(vector.value.element(lane))) {
                Some(lane) if vector.lane(module, lane).is_poison() => Concrete::Poison,
                None if zero_is_poison.value.low() != 0 => Concrete::Poison,
                first => Concrete::from_bits(module, ty, first.unwrap_or(lanes) as u128),
            })
        }
        (Intrinsic::LastActiveLane, [vector, mask, otherwise]) => {
            let lanes = element_count(module, vector.ty)?;
            if (0..lanes).any(|lane| mask.lane(module, lane).is_poison()) {
                return Ok(Concrete::Poison);
            }
            let last = (0..lanes).rfind(|&lane| mask.value.element(lane).low() != 0);
            Ok(last.map_or(otherwise.value, |lane| vector.value.element(lane)).clone())
        }
        (Intrinsic::ActiveLaneMask, [base, end]) if module.types.bits(base.ty) <= 64 => {
            if base.is_poison() || end.is_poison() {
                return Ok(Concrete::Poison);
            }
            let count = end.value.low().saturating_sub(base.value.low());
            Ok((0..element_count(module, ty)? as u128).map(|lane| Concrete::Word((lane < count).into())).collect())
        }
        _ => Err(Fault::Unsupported),
    }
}
