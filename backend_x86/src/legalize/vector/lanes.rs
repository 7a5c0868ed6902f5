//! Taking vectors apart into scalars and putting them together, through memory where no instruction does it.

use crate::legalize::form::Form;
use crate::legalize::rebuild::{Rebuild, SCRATCH_ALIGN, Values};
use alloc::vec::Vec;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    /// Every lane of a vector of any type.
    pub fn lanes(&mut self, vector: Value) -> Values {
        let ty = self.ty(vector);
        match self.machine.form(ty) {
            Form::Lanes { .. } => self.parts(vector),
            Form::Mask(_) | Form::Recast(_) => {
                let integers = self.part(vector, 0);
                self.lanes(integers).into_iter().map(|lane| self.decode_lane(lane, ty)).collect()
            }
            _ => {
                let mut lanes = Values::new();
                for register in self.parts(vector) {
                    let wanted = self.lane_count(ty) - lanes.len() as u32;
                    self.extend_with_lanes(&mut lanes, register, wanted);
                }
                lanes
            }
        }
    }

    /// The vector of type `ty` that has these lanes.
    pub fn join_lanes(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let parts: Values = match self.machine.form(ty) {
            Form::Lanes { .. } => lanes.into(),
            Form::Mask(integers) | Form::Recast(integers) => {
                let lanes: Values = lanes.iter().map(|&lane| self.encode_lane(lane, integers)).collect();
                Values::from_elem(self.join_lanes(integers, &lanes), 1)
            }
            _ => {
                let register = self.register_type(ty);
                lanes
                    .chunks(self.lane_count(register) as usize)
                    .map(|lanes| self.register_of_lanes(register, lanes))
                    .collect()
            }
        };
        self.join(ty, &parts)
    }

    /// A lane of the vector `ty`, from the integer that stands for it.
    fn decode_lane(&mut self, lane: Value, ty: Type) -> Value {
        match self.types.scalar(ty) {
            Type::I1 => self.cast(Opcode::Trunc, lane, Type::I1),
            element => self.reinterpret(lane, element),
        }
    }

    /// The integer that stands for `lane` in the vector `integers`.
    fn encode_lane(&mut self, lane: Value, integers: Type) -> Value {
        match self.ty(lane) {
            Type::I1 => self.cast(Opcode::SExt, lane, self.types.scalar(integers)),
            _ => self.reinterpret(lane, self.types.scalar(integers)),
        }
    }

    /// Appends the first `wanted` lanes of a legal vector, or all if it has fewer.
    pub fn extend_with_lanes(&mut self, lanes: &mut Values, register: Value, wanted: u32) {
        let mut slot = None;
        let count = wanted.min(self.lane_count(self.ty(register)));
        lanes.extend((0..count).map(|index| self.lane_of_register(register, index, &mut slot)));
    }

    /// `slot` remembers where the register has been stored, for the next call.
    fn lane_of_register(&mut self, register: Value, index: u32, slot: &mut Option<Value>) -> Value {
        let (module, element) = (self.module(), self.types.scalar(self.ty(register)));
        let constant = self.function().as_constant(module, register);
        if let Some(lane) = constant.and_then(|constant| module.element(constant, index.into())) {
            return self.constant(lane);
        }
        let position = self.int(Type::I32, index.into());
        if let Some(lane) = self.try_native(Operation::new(Opcode::ExtractElement, element), &[register, position]) {
            return lane;
        }
        let slot = *slot.get_or_insert_with(|| self.spill_registers(&[register]));
        let address = self.offset(slot, (self.types.size(element) * u64::from(index)) as i64);
        self.load(element, address, Align::ONE)
    }

    fn spill_registers(&mut self, registers: &[Value]) -> Value {
        let size = self.types.size(self.ty(registers[0]));
        let slot = self.scratch(size * registers.len() as u64);
        for (index, &register) in (0..).zip(registers) {
            let address = self.offset(slot, index * size as i64);
            self.store(register, address, SCRATCH_ALIGN);
        }
        slot
    }

    /// A legal vector that starts with these lanes. Any others are unspecified.
    pub fn register_of_lanes(&mut self, register: Type, lanes: &[Value]) -> Value {
        let (module, (element, count)) = (self.module(), self.types.as_vector(register).expect("the type is a vector"));
        let number = |&lane: &Value| match self.function().def(lane) {
            Def::Undef | Def::Poison => Some(module.zero(element)),
            _ => self.function().as_constant(module, lane).filter(|&constant| module.word(constant, 0).is_some()),
        };
        let numbers: Vec<Option<Constant>> = lanes.iter().map(number).collect();
        let fill = |index: u32| numbers.get(index as usize).copied().flatten().unwrap_or_else(|| module.zero(element));
        let base = self.constant(module.aggregate(register, &Vec::from_iter((0..count).map(fill))));
        let mut variable = (0..).zip(lanes).filter(|&(index, _)| numbers[index as usize].is_none());
        let inserted = variable.try_fold(base, |vector, (index, &lane)| {
            let position = self.int(Type::I32, index);
            self.try_native(Operation::new(Opcode::InsertElement, register), &[vector, lane, position])
        });
        inserted.unwrap_or_else(|| {
            let slot = self.scratch(self.types.size(register));
            for (index, &lane) in (0..).zip(lanes) {
                let address = self.offset(slot, index * self.types.size(element) as i64);
                self.store(lane, address, Align::ONE);
            }
            self.load(register, slot, SCRATCH_ALIGN)
        })
    }

    /// A vector with `lane` in every lane.
    pub fn splat(&mut self, ty: Type, lane: Value) -> Value {
        let poison = self.poison(ty);
        let first = self.insert_lane(poison, lane, 0);
        self.shuffle(first, poison, &alloc::vec![0; self.lane_count(ty) as usize])
    }

    /// The lane that a constant `index` names, or a lane that exists if it names none.
    fn known_lane(&self, ty: Type, index: Value) -> Option<u32> {
        self.function().as_int(index).map(|_| self.immediate(index).min(u64::from(self.lane_count(ty)) - 1) as u32)
    }

    /// Stores a packed vector in the scratch slot. Returns the slot, and the address of the lane `index`.
    fn spill_at(&mut self, vector: Value, index: Value) -> (Value, Value) {
        let ty = self.ty(vector);
        // An index that is out of range makes poison, but must not reach outside the slot.
        let (index, last) =
            (self.resize(Opcode::ZExt, index, Type::I64), self.int(Type::I64, (self.lane_count(ty) - 1).into()));
        let (index, registers) = (self.apply(Intrinsic::UMin, &[index, last]), self.parts(vector));
        let slot = self.spill_registers(&registers);
        (slot, self.element_address(self.types.scalar(ty), slot, index))
    }

    /// Whether `index` is `lane`.
    fn names_lane(&mut self, index: Value, lane: i64) -> Value {
        let index = self.resize(Opcode::ZExt, index, Type::I64);
        self.icmp_int(IntPredicate::Eq, index, lane)
    }

    pub fn lower_extract(&mut self, vector: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        match (self.machine.form(ty), self.known_lane(ty, index)) {
            (Form::Mask(_) | Form::Recast(_), _) => {
                let integers = self.part(vector, 0);
                let lane = self.lower_extract(integers, index);
                self.decode_lane(lane, ty)
            }
            (Form::Lanes { .. }, Some(lane)) => self.part(vector, lane),
            (Form::Lanes { .. }, None) => {
                let lanes = self.parts(vector);
                (1..).zip(&lanes[1..]).fold(lanes[0], |chosen, (at, &lane)| {
                    let is_named = self.names_lane(index, at);
                    self.select(is_named, lane, chosen)
                })
            }
            (_, Some(lane)) => {
                let per_register = self.lane_count(self.register_type(ty));
                let register = self.part(vector, lane / per_register);
                self.lane_of_register(register, lane % per_register, &mut None)
            }
            (_, None) => {
                let (_, address) = self.spill_at(vector, index);
                self.load(self.types.scalar(ty), address, Align::ONE)
            }
        }
    }

    pub fn lower_insert(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        let parts: Values = match (self.machine.form(ty), self.known_lane(ty, index)) {
            (Form::Mask(_) | Form::Recast(_), _) => {
                let integers = self.part(vector, 0);
                let lane = self.encode_lane(element, self.ty(integers));
                let insertion = Operation::new(Opcode::InsertElement, self.ty(integers));
                Values::from_elem(self.compute(insertion, &[integers, lane, index]), 1)
            }
            (Form::Lanes { .. }, Some(lane)) => return self.with_part(vector, lane, element),
            (Form::Lanes { .. }, None) => {
                let lanes = self.parts(vector);
                let choose = |(at, lane)| {
                    let is_named = self.names_lane(index, at);
                    self.select(is_named, element, lane)
                };
                (0..).zip(lanes).map(choose).collect()
            }
            (Form::Registers { register, .. }, Some(lane)) => {
                let per_register = self.lane_count(register);
                let register = self.part(vector, lane / per_register);
                let register = self.insert_lane(register, element, lane % per_register);
                return self.with_part(vector, lane / per_register, register);
            }
            (form, _) => {
                let (register, (slot, address)) = (self.register_type(ty), self.spill_at(vector, index));
                self.store(element, address, Align::ONE);
                let reload = |at| {
                    let address = self.offset(slot, i64::from(at) * self.types.size(register) as i64);
                    self.load(register, address, SCRATCH_ALIGN)
                };
                (0..form.part_count()).map(reload).collect()
            }
        };
        self.join(ty, &parts)
    }
}
