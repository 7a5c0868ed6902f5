//! Operations that treat each lane alike. Each is tried in three ways: register by register, in terms of other vector
//! operations, and lane by lane, which always works. Without the `simd` feature there is only the last way.

mod casts;
mod lanes;
mod masked;
mod masks;
mod matrix;
mod reduce;
mod shuffle;
mod substitute;

use super::form::Form;
use super::machine::{SHORT_REGISTER_BITS, is_lane};
use super::rebuild::{Rebuild, Values};
use alloc::vec::Vec;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    /// Whether `ty` is a vector that is held in vector registers as it is.
    fn is_packed(&self, ty: Type) -> bool {
        self.types.as_vector(ty).is_some_and(|(element, count)| count > 1 && is_lane(element))
    }

    fn lane_count(&self, ty: Type) -> u32 {
        self.types.as_vector(ty).map_or(1, |(_, count)| count)
    }

    /// The type of the registers of a packed vector.
    fn register_type(&self, ty: Type) -> Type {
        self.machine.form(ty).part_type(self.types, ty, 0)
    }

    /// Places a row only if the selector takes it.
    fn try_native(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        self.machine.takes(self.function(), operation, operands).then(|| self.out.compute(operation, operands))
    }

    /// The value of an integer constant, or of a vector constant that has it in every lane.
    pub fn uniform(&self, value: Value) -> Option<i64> {
        let module = self.module();
        match self.function().def(value) {
            Def::Int(number) => Some(number),
            Def::Zero => Some(0),
            Def::Constant(constant) => match &module.constants[constant].kind {
                ConstantKind::Aggregate(lanes) if lanes.iter().all(|&lane| lane == lanes[0]) => {
                    match module.constants[lanes[0]].kind {
                        ConstantKind::Int(number) => Some(number),
                        _ => None,
                    }
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub fn lower_lanewise(&mut self, operation: Operation, operands: &[Value]) -> Value {
        if !cfg!(feature = "simd") {
            return self.lane_by_lane(operation, operands);
        }
        let lowered = self.lower_with_masks(operation, operands).or_else(|| match operation.opcode.shape() {
            Shape::Cast => self.lower_vector_cast(operation.opcode, operands[0], operation.ty),
            _ => self.by_registers(operation, operands).or_else(|| self.substitute(operation, operands)),
        });
        lowered.unwrap_or_else(|| self.lane_by_lane(operation, operands))
    }

    /// Applies an operation to each register, if all its vectors are divided alike.
    fn by_registers(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        let ty = operation.ty;
        let vectors =
            Values::from_iter(operands.iter().copied().filter(|&value| self.machine.is_vector(self.ty(value))));
        let is_alike = |other: Type| self.is_packed(other) && self.width(other) == self.width(ty);
        if !is_alike(ty) || !vectors.iter().all(|&vector| is_alike(self.ty(vector))) {
            return None;
        }
        let form = self.machine.form(ty);
        let operation = Operation { ty: form.part_type(self.types, ty, 0), ..operation };
        let is_long = self.types.bits(operation.ty) > SHORT_REGISTER_BITS;
        let is_halved = is_long && self.machine.halves_integers() && self.types.scalar(ty).is_int();
        let is_full = self.types.bits(ty).is_multiple_of(self.types.bits(operation.ty));
        let mut results = Values::new();
        for index in 0..form.part_count() {
            let parts = self.map_vectors(operands, |this, vector| this.part(vector, index));
            results.push(match self.try_native(operation, &parts) {
                Some(result) => result,
                // Other ways may trap on the spare lanes, or waste time on them.
                None if !is_full => return None,
                None if is_halved => self.by_halves(operation, &parts),
                None if form == Form::Legal => return None,
                None => self.compute(operation, &parts),
            });
        }
        Some(self.join(ty, &results))
    }

    /// Applies an operation to each half of long registers.
    fn by_halves(&mut self, operation: Operation, operands: &[Value]) -> Value {
        let ty = self.machine.register(self.types.scalar(operation.ty), SHORT_REGISTER_BITS);
        let [low, high] = [0, 1].map(|index| {
            let halves = self.map_vectors(operands, |this, vector| this.half(vector, index));
            self.compute(Operation { ty, ..operation }, &halves)
        });
        self.shuffle(low, high, &Vec::from_iter(0..self.lane_count(operation.ty)))
    }

    /// `operands`, with each vector among them replaced.
    fn map_vectors(&mut self, operands: &[Value], mut replace: impl FnMut(&mut Self, Value) -> Value) -> Values {
        let map = |&value| if self.machine.is_vector(self.ty(value)) { replace(self, value) } else { value };
        operands.iter().map(map).collect()
    }

    fn lane_by_lane(&mut self, operation: Operation, operands: &[Value]) -> Value {
        let (types, ty) = (self.types, operation.ty);
        let split = |&value| match self.machine.is_vector(self.ty(value)) {
            true => self.lanes(value),
            false => Values::from_elem(value, 1),
        };
        let columns: Vec<Values> = operands.iter().map(split).collect();
        let fields = match types.kind(ty) {
            TypeKind::Struct { fields, .. } => &fields[..],
            _ => &[],
        };
        let scalar = match fields {
            [] => types.scalar(ty),
            _ => types.tuple(&Vec::from_iter(fields.iter().map(|&field| types.scalar(field)))),
        };
        let compute = |index: usize| {
            let mut lanes: Values = columns.iter().map(|column| column[index % column.len()]).collect();
            match operation.opcode {
                // These two may be in their legal form already, with integer lanes for a mask.
                Opcode::ICmp | Opcode::FCmp => {
                    let holds = self.compute(Operation { ty: Type::I1, ..operation }, &lanes);
                    return self.cast(Opcode::SExt, holds, scalar);
                }
                Opcode::Select => lanes[0] = self.cast(Opcode::Trunc, lanes[0], Type::I1),
                _ => {}
            }
            self.compute(Operation { ty: scalar, ..operation }, &lanes)
        };
        let results: Values = (0..columns[0].len()).map(compute).collect();
        if fields.is_empty() {
            return self.join_lanes(ty, &results);
        }
        let gather = |(index, &field)| {
            let lanes: Values = results.iter().map(|&tuple| self.part(tuple, index)).collect();
            self.join_lanes(field, &lanes)
        };
        let fields: Values = (0..).zip(fields).map(gather).collect();
        self.join_fields(ty, &fields)
    }
}
