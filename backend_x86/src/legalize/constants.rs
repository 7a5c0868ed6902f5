//! Constants of illegal types, and expressions that no relocation can express.

use super::form::Form;
use super::machine::Machine;
use super::rebuild::{Rebuild, Values};
use alloc::vec::Vec;
use pilaster_ir::*;

impl Machine<'_> {
    /// Whether `constant` is a list of plain numbers.
    pub fn is_literal(self, constant: Constant) -> bool {
        use ConstantKind::*;
        let is_number = |&part: &Constant| {
            matches!(self.module.constants[part].kind, Int(_) | WideInt(_) | Float(_) | Zero | Undef | Poison)
        };
        self.module.parts(constant).iter().all(is_number)
    }
}

impl Rebuild<'_, '_> {
    /// Computes whatever in the constant `value` takes rows. This is done on entry, so that phis can use the result.
    pub fn compute_constant(&mut self, value: Value) {
        let (module, ty) = (self.module(), self.ty(value));
        let Def::Constant(constant) = self.function().def(value) else { return };
        if self.resolve(value) != value || self.machine.check(ty).is_err() {
            return;
        }
        let expression = match &module.constants[constant].kind {
            ConstantKind::Expression(expression) if !self.machine.is_address(constant) => Some(expression),
            ConstantKind::Aggregate(_) if !self.machine.is_literal(constant) => None,
            _ => return,
        };
        let mut operands = Values::new();
        for &part in module.parts(constant) {
            let operand = self.constant(part);
            if let Err(error) = self.machine.check(self.ty(operand)) {
                self.refuse(ty, error);
                return;
            }
            self.compute_constant(operand);
            operands.push(self.resolve(operand));
        }
        let computed = match expression {
            Some(expression) => {
                self.compute(Operation::new(expression.opcode, ty).with_detail(expression.detail), &operands)
            }
            None if self.machine.is_vector(ty) => self.join_lanes(ty, &operands),
            // The elements are forwarded. The aggregate itself stays, since a landing pad may name it.
            None => return,
        };
        let computed = self.canonical(computed);
        self.define(value, computed);
    }

    /// The parts of a constant that takes no rows.
    pub fn split_constant(&mut self, value: Value, form: Form) -> Values {
        let (module, types, ty) = (self.module(), self.types, self.ty(value));
        let part = |index| form.part_type(types, ty, index);
        let indices = 0..form.part_count();
        let constant = match self.function().def(value) {
            Def::Constant(constant) => constant,
            Def::Int(number) => {
                return indices
                    .map(|index| self.int(part(0), if index == 0 { number } else { number >> 63 }))
                    .collect();
            }
            Def::Zero => return indices.map(|index| self.zero(part(index))).collect(),
            undefined => return indices.map(|index| self.function_mut().intern(part(index), undefined)).collect(),
        };
        let element = |index: u32| module.element(constant, index.into());
        let split = |index: u32| match form {
            Form::Integer { piece, .. } => module.int(piece, module.word(constant, index as usize).unwrap_or(0) as i64),
            Form::Legal | Form::Fields(_) | Form::Lanes { .. } => {
                element(index).expect("the constant has this element")
            }
            Form::Mask(vector) | Form::Recast(vector) | Form::Registers { register: vector, .. } => {
                let (lane, count) = types.as_vector(vector).expect("the part is a vector");
                // The word of `true` is all ones, as a mask's lane must be.
                // Spare lanes repeat the first, so that a constant that is the same in all lanes stays so.
                let word = |at| element(at).or(element(0)).and_then(|element| module.word(element, 0)).unwrap_or(0);
                let number = |at| match lane.is_int() {
                    true => module.int(lane, word(at) as i64),
                    false => module.float(lane, word(at).into()),
                };
                module.aggregate(vector, &Vec::from_iter((index * count..(index + 1) * count).map(number)))
            }
        };
        indices.map(|index| self.constant(split(index))).collect()
    }
}
