//! Shuffles of any shape, as shuffles of at most two registers.

use crate::legalize::form::Form;
use crate::legalize::machine::SHORT_REGISTER_BITS;
use crate::legalize::rebuild::{Rebuild, Values};
use alloc::vec::Vec;
use pilaster_ir::*;

pub(super) const ANY: u32 = Indices::POISON_LANE;

/// Registers that are shuffled into one, two at a time. From more it is as quick to pick single lanes.
const MAX_MERGED_REGISTERS: usize = 4;

type LaneList = SmallVec<[u32; 32]>;

impl Rebuild<'_, '_> {
    pub fn lower_shuffle(&mut self, ty: Type, left: Value, right: Value, mask: &[u32]) -> Value {
        let (source, mut operands) = (self.ty(left), [left, right]);
        match self.machine.form(source) {
            Form::Mask(_) | Form::Recast(_) if mask.len() > 1 => {
                if self.is_mask(source) {
                    self.agree_on_lanes(&mut operands);
                }
                let [left, right] = operands.map(|operand| self.part(operand, 0));
                let integers = self.shuffle(left, right, mask);
                self.join(ty, &[integers])
            }
            Form::Legal | Form::Registers { .. } if cfg!(feature = "simd") && mask.len() > 1 => {
                let (mut registers, count) = (self.parts(left), self.lane_count(source));
                let spare = self.lane_count(self.ty(registers[0])) * registers.len() as u32 - count;
                registers.extend(self.parts(right));
                let mask = Vec::from_iter(
                    mask.iter().map(|&lane| if lane < count { lane } else { lane.saturating_add(spare) }),
                );
                self.permute(ty, &registers, &mask)
            }
            _ => {
                let lanes = self.pick_lanes(&operands, mask);
                self.join_lanes(ty, &lanes)
            }
        }
    }

    /// The lanes that `mask` names in the concatenation of `sources`.
    fn pick_lanes(&mut self, sources: &[Value], mask: &[u32]) -> Values {
        let (element, count) = self.types.as_vector(self.ty(sources[0])).expect("the source is a vector");
        let mut taken: Vec<Option<Values>> = alloc::vec![None; sources.len()];
        let pick = |&lane: &u32| match (lane / count) as usize {
            _ if lane == ANY => self.poison(element),
            source => taken[source].get_or_insert_with(|| self.lanes(sources[source]))[(lane % count) as usize],
        };
        mask.iter().map(pick).collect()
    }

    /// The packed vector `ty` with the lanes that `mask` names in the concatenation of `registers`.
    pub(super) fn permute(&mut self, ty: Type, registers: &[Value], mask: &[u32]) -> Value {
        let register = self.register_type(ty);
        let count = self.lane_count(register) as usize;
        let fill = |lanes: &[u32]| {
            let mut lanes = LaneList::from_slice(lanes);
            lanes.resize(count, ANY);
            self.fill_register(register, registers, &lanes)
        };
        let parts: Values = mask.chunks(count).map(fill).collect();
        self.join(ty, &parts)
    }

    fn fill_register(&mut self, ty: Type, registers: &[Value], mask: &[u32]) -> Value {
        let (source, count) = (self.ty(registers[0]), self.lane_count(self.ty(registers[0])));
        // Number the lanes within just those registers that are used.
        let mut used = Values::new();
        let renumber = |&lane: &u32| {
            let Some(&register) = registers.get((lane / count) as usize) else { return ANY };
            if matches!(self.function().def(register), Def::Undef | Def::Poison) {
                return ANY;
            }
            let place = used.iter().position(|&other| other == register).unwrap_or_else(|| {
                used.push(register);
                used.len() - 1
            });
            place as u32 * count + lane % count
        };
        let mask: LaneList = mask.iter().map(renumber).collect();
        let is_identity = source == ty && (0..).zip(&mask).all(|(at, &lane)| lane == at || lane == ANY);
        let native = match used[..] {
            [] => Some(self.poison(ty)),
            [only] if is_identity => Some(only),
            _ if used.iter().all(|&register| self.function().is_constant(register)) => None,
            [only] => self.try_shuffle(ty, [only; 2], &mask),
            [first, second] => self.try_shuffle(ty, [first, second], &mask),
            _ if source == ty && used.len() <= MAX_MERGED_REGISTERS => self.merge_in_turn(ty, &used, &mask),
            _ => None,
        };
        native.or_else(|| self.fill_by_halves(ty, &used, &mask)).unwrap_or_else(|| {
            let mut lanes = self.pick_lanes(&used, &mask);
            lanes.truncate(mask.iter().rposition(|&lane| lane != ANY).map_or(0, |last| last + 1));
            self.register_of_lanes(ty, &lanes)
        })
    }

    /// Brings the lanes of the first two registers to their places, and goes on with the result and the others.
    fn merge_in_turn(&mut self, ty: Type, registers: &[Value], mask: &[u32]) -> Option<Value> {
        let count = self.lane_count(ty);
        let early = LaneList::from_iter(mask.iter().map(|&lane| if lane < 2 * count { lane } else { ANY }));
        let mut rest = Values::from_slice(&registers[1..]);
        rest[0] = self.try_shuffle(ty, [registers[0], registers[1]], &early)?;
        let renumber = |(at, &lane): (u32, &u32)| match lane {
            ANY => ANY,
            _ if lane < 2 * count => at,
            _ => lane - count,
        };
        Some(self.fill_register(ty, &rest, &LaneList::from_iter((0..).zip(mask).map(renumber))))
    }

    fn try_shuffle(&mut self, ty: Type, operands: [Value; 2], mask: &[u32]) -> Option<Value> {
        self.try_native(
            Operation::new(Opcode::ShuffleVector, ty).with_detail(self.module().index_list(mask)),
            &operands,
        )
    }

    /// Does a shuffle that involves long registers in short ones.
    fn fill_by_halves(&mut self, ty: Type, sources: &[Value], mask: &[u32]) -> Option<Value> {
        let short = self.machine.register(self.types.scalar(ty), SHORT_REGISTER_BITS);
        if self.ty(sources[0]) != short {
            let halves: Values =
                sources.iter().flat_map(|&source| [0, 1].map(|index| self.half(source, index))).collect();
            return Some(self.fill_register(ty, &halves, mask));
        } else if ty == short {
            return None;
        }
        let (low, high) = mask.split_at(mask.len() / 2);
        let halves = [low, high].map(|mask| self.fill_register(short, sources, mask));
        self.try_shuffle(ty, halves, &LaneList::from_iter(0..mask.len() as u32))
    }

    /// The lower or the upper half of a long register.
    pub(super) fn half(&mut self, register: Value, index: u32) -> Value {
        let ty = self.machine.register(self.types.scalar(self.ty(register)), SHORT_REGISTER_BITS);
        let mask = LaneList::from_iter(index * self.lane_count(ty)..(index + 1) * self.lane_count(ty));
        let native =
            if self.function().is_constant(register) { None } else { self.try_shuffle(ty, [register; 2], &mask) };
        native.unwrap_or_else(|| {
            let lanes = self.pick_lanes(&[register], &mask);
            self.register_of_lanes(ty, &lanes)
        })
    }

    /// The intrinsics that only move lanes.
    pub fn lower_rearrangement(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Value {
        let (module, count) = (self.module(), self.lane_count(ty));
        let start = arguments.last().map_or(0, |&index| self.immediate(index).min(u32::MAX.into()) as u32);
        let fits = |this: &Self, part: Type, whole: Type| {
            start.saturating_add(this.lane_count(part)) <= this.lane_count(whole)
        };
        match intrinsic {
            Intrinsic::VectorReverse => self.shuffle(arguments[0], arguments[0], &Vec::from_iter((0..count).rev())),
            Intrinsic::StepVector => {
                let steps = Vec::from_iter((0..count).map(|lane| module.int(self.types.scalar(ty), lane.into())));
                self.constant(module.aggregate(ty, &steps))
            }
            Intrinsic::VectorExtract if fits(self, ty, self.ty(arguments[0])) => {
                self.shuffle(arguments[0], arguments[0], &Vec::from_iter(start..start + count))
            }
            Intrinsic::VectorInsert if fits(self, self.ty(arguments[1]), ty) => {
                let place = start..start + self.lane_count(self.ty(arguments[1]));
                let spread =
                    Vec::from_iter((0..count).map(|lane| if place.contains(&lane) { lane - start } else { ANY }));
                let spread = self.shuffle(arguments[1], arguments[1], &spread);
                let merged =
                    Vec::from_iter((0..count).map(|lane| if place.contains(&lane) { count + lane } else { lane }));
                self.shuffle(arguments[0], spread, &merged)
            }
            Intrinsic::VectorCompress => self.compress(arguments[0], arguments[1], arguments[2]),
            _ => self.refuse_intrinsic(intrinsic, ty),
        }
    }

    /// Stores the chosen lanes over the start of a copy of `rest`.
    fn compress(&mut self, vector: Value, mask: Value, rest: Value) -> Value {
        let ty = self.ty(vector);
        if !self.is_packed(ty) {
            return self.refuse_intrinsic(Intrinsic::VectorCompress, ty);
        }
        let slot = self.frame_slot(self.types.size(ty), Align::ONE);
        self.store(rest, slot, Align::ONE);
        self.call_intrinsic(Type::VOID, Intrinsic::MaskedCompressStore, &[vector, slot, mask]);
        self.load(ty, slot, Align::ONE)
    }
}
