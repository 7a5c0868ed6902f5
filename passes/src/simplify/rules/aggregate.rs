//! Taking structs, arrays and vectors apart and putting them together.

use super::Simplifier;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// Insertions looked through, and so the most fields that an aggregate is recognized by.
const MAX_INSERTIONS: usize = 16;

impl Simplifier<'_, '_> {
    pub(super) fn rewrite_aggregate(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        match (operation.opcode, operands) {
            (ExtractValue, &[aggregate]) => self.field(aggregate, self.module.indices(operation.detail.into())),
            (InsertValue, &[aggregate, element]) => self.reassembled(aggregate, element, operation.detail.into()),
            (ExtractElement, &[vector, index]) => self.lane(vector, self.lane_number(vector, index)?),
            (InsertElement, &[vector, element, index]) => self.regathered(vector, element, index),
            (ShuffleVector, &[left, _]) => {
                let mask = self.module.indices(operation.detail.into());
                let is_identity = mask.iter().zip(0..).all(|(&lane, own)| lane == own || lane == Indices::POISON_LANE);
                (operation.ty == self.ty(left) && is_identity).then_some(left)
            }
            _ => None,
        }
    }

    fn field(&mut self, aggregate: Value, path: &[u32]) -> Option<Value> {
        if let ([0], Some(result)) = (path, self.unchecked(aggregate)) {
            return Some(result);
        }
        let mut source = aggregate;
        for _ in 0..MAX_INSERTIONS {
            let Some(inst) = self.row_of(source, InsertValue) else { break };
            let (inserted, element) = (self.module.indices(self.new.detail(inst)), self.new.operand(inst, 1));
            match path.strip_prefix(inserted) {
                Some([]) => return Some(element),
                Some(rest) => return Some(self.extract_value(element, rest)),
                None if inserted.starts_with(path) => break,
                None => source = self.new.operand(inst, 0),
            }
        }
        (source != aggregate).then(|| self.extract_value(source, path))
    }

    /// The aggregate whose fields have all been taken out and put back in their places.
    fn reassembled(&mut self, mut aggregate: Value, element: Value, path: Indices) -> Option<Value> {
        let (ty, module) = (self.ty(aggregate), self.module);
        let taken_from = |element, path| {
            let inst = self.row_of(element, ExtractValue).filter(|&inst| self.new.detail::<Indices>(inst) == path)?;
            Some(self.new.operand(inst, 0)).filter(|&whole| self.ty(whole) == ty)
        };
        let whole = taken_from(element, path)?;
        let count = module.types.element_count(ty).filter(|&count| count as usize <= MAX_INSERTIONS)?;
        let bit = |path| if let [index] = *module.indices(path) { Some(1u32 << index) } else { None };
        let mut seen = bit(path)?;
        for _ in 0..MAX_INSERTIONS {
            if aggregate == whole || seen.count_ones() == count as u32 {
                return Some(whole);
            }
            let inst = self.row_of(aggregate, InsertValue)?;
            taken_from(self.new.operand(inst, 1), self.new.detail(inst)).filter(|&other| other == whole)?;
            (aggregate, seen) = (self.new.operand(inst, 0), seen | bit(self.new.detail(inst))?);
        }
        None
    }

    /// `index`, if it is a constant that names a lane of `vector`.
    fn lane_number(&self, vector: Value, index: Value) -> Option<u32> {
        let (_, lanes) = self.module.types.as_vector(self.ty(vector))?;
        u32::try_from(self.new.as_int(index)?).ok().filter(|&lane| lane < lanes)
    }

    fn lane(&mut self, vector: Value, wanted: u32) -> Option<Value> {
        let (mut source, mut lane) = (vector, wanted);
        for _ in 0..MAX_INSERTIONS {
            match self.new.defining_inst(source).map(|inst| self.new.view(inst)) {
                Some(View::InsertElement { vector, element, index }) => match self.lane_number(vector, index) {
                    Some(inserted) if inserted == lane => return Some(element),
                    Some(_) => source = vector,
                    None => break,
                },
                Some(View::Shuffle { left, right, mask }) => {
                    let (_, lanes) = self.module.types.as_vector(self.ty(left))?;
                    let chosen =
                        *self.module.indices(mask).get(lane as usize).filter(|&&lane| lane != Indices::POISON_LANE)?;
                    (source, lane) = if chosen < lanes { (left, chosen) } else { (right, chosen - lanes) };
                }
                _ => break,
            }
        }
        (source != vector).then(|| self.extract_lane(source, lane))
    }

    /// The vector whose lanes have all been taken out and put back in order.
    fn regathered(&self, mut vector: Value, mut element: Value, mut index: Value) -> Option<Value> {
        let (whole, _) = self.as_binary(element, ExtractElement).filter(|pair| self.ty(pair.0) == self.ty(vector))?;
        let TypeKind::Vector { lanes, scalable: false, .. } = *self.module.types.kind(self.ty(whole)) else {
            return None;
        };
        for lane in (0..lanes).rev().take(MAX_INSERTIONS) {
            let (source, taken) = self.as_binary(element, ExtractElement)?;
            if source != whole || [taken, index].map(|index| self.lane_number(whole, index)) != [Some(lane); 2] {
                return None;
            } else if lane == 0 {
                return Some(whole);
            }
            let inst = self.row_of(vector, InsertElement)?;
            [vector, element, index] = [0, 1, 2].map(|operand| self.new.operand(inst, operand));
        }
        None
    }
}
