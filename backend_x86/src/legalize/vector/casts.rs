//! Casts of vectors. Those that change the lanes' width also change how many registers there are.

use super::shuffle::ANY;
use crate::Features;
use crate::legalize::arithmetic::extension;
use crate::legalize::form::Form;
use crate::legalize::machine::SHORT_REGISTER_BITS;
use crate::legalize::rebuild::{Rebuild, Values};
use alloc::vec::Vec;
use core::cmp::Ordering::*;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    /// Lowers a cast, unless it has to go lane by lane.
    pub(super) fn lower_vector_cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Option<Value> {
        let source = self.ty(value);
        if let Trunc | ZExt | SExt = opcode
            && let module = self.module()
            && let Some(folded) = eval::fold(module, self.function_mut(), Operation::new(opcode, ty), &[value])
        {
            return Some(folded);
        }
        match (opcode, self.machine.form(source), self.machine.form(ty)) {
            (PtrToInt | PtrToAddr, Form::Recast(_), _) => {
                let addresses = self.part(value, 0);
                return Some(self.resize(ZExt, addresses, ty));
            }
            (IntToPtr, _, Form::Recast(integers)) => {
                let addresses = self.resize(ZExt, value, integers);
                return Some(self.join(ty, &[addresses]));
            }
            _ if !self.is_packed(source) || !self.is_packed(ty) => return None,
            _ => {}
        }
        let (from, to, words) = (self.width(source), self.width(ty), self.with_width(ty, 32));
        match (opcode, from.cmp(&to)) {
            (SIToFP | UIToFP, _) if from < 32 => {
                let wider = self.cast(extension(opcode == SIToFP), value, words);
                Some(self.cast(SIToFP, wider, ty))
            }
            (FPToSI | FPToUI, _) if to < 32 => {
                let wider = self.cast(FPToSI, value, words);
                Some(self.cast(Trunc, wider, ty))
            }
            (Trunc, _) => {
                let halves = self.cast(BitCast, value, self.types.vector(Type::int(from / 2), 2 * self.lane_count(ty)));
                let lower =
                    self.shuffle(halves, halves, &Vec::from_iter((0..self.lane_count(ty)).map(|lane| 2 * lane)));
                Some(self.cast(Trunc, lower, ty))
            }
            // Unpacking doubles the lanes, and the registers of the result share the earlier steps.
            (ZExt | SExt, _)
                if to > 2 * from && self.machine.form(ty).part_count() > 1 && !self.machine.has(Features::SSE41) =>
            {
                let halfway = self.cast(opcode, value, self.with_width(ty, to / 2));
                Some(self.cast(opcode, halfway, ty))
            }
            (ZExt | SExt, _) => {
                self.widen_natively(opcode, value, ty).or_else(|| Some(self.interleave(opcode, value, ty)))
            }
            (_, Less) => self.widen_natively(opcode, value, ty),
            (_, Equal) => self.by_registers(Operation::new(opcode, ty), &[value]),
            (_, Greater) => self.narrow_natively(opcode, value, ty),
        }
    }

    /// Makes each register of the result from the low lanes of a short one.
    fn widen_natively(&mut self, opcode: Opcode, value: Value, ty: Type) -> Option<Value> {
        let short = self.machine.register(self.types.scalar(self.ty(value)), SHORT_REGISTER_BITS);
        let (cast, probe) = (Operation::new(opcode, self.register_type(ty)), self.poison(short));
        if !self.machine.takes(self.function(), cast, &[probe]) {
            return None;
        }
        let (registers, count, step) = (self.parts(value), self.lane_count(ty), self.lane_count(cast.ty));
        let convert = |start: u32| {
            let mut mask = Vec::from_iter(start..count.min(start + step));
            mask.resize(self.lane_count(short) as usize, ANY);
            let low = self.permute(short, &registers, &mask);
            self.out.compute(cast, &[low])
        };
        let parts: Values = (0..count).step_by(step as usize).map(convert).collect();
        Some(self.join(ty, &parts))
    }

    /// Converts each register into the low lanes of a short one, and gathers those.
    fn narrow_natively(&mut self, opcode: Opcode, value: Value, ty: Type) -> Option<Value> {
        let short = self.machine.register(self.types.scalar(ty), SHORT_REGISTER_BITS);
        let registers = self.parts(value);
        let convert = |register| self.try_native(Operation::new(opcode, short), &[register]);
        let converted = registers.iter().copied().map(convert).collect::<Option<Values>>()?;
        let (filled, room) = (self.lane_count(self.ty(registers[0])), self.lane_count(short));
        let mask = Vec::from_iter((0..self.lane_count(ty)).map(|lane| lane / filled * room + lane % filled));
        Some(self.permute(ty, &converted, &mask))
    }

    /// Doubles the lanes' width by putting zeros or signs between them, and goes on from there.
    fn interleave(&mut self, opcode: Opcode, value: Value, ty: Type) -> Value {
        let (source, count) = (self.ty(value), self.lane_count(ty));
        let upper = if opcode == SExt {
            let is_negative = self.is_negative(value);
            self.cast(SExt, is_negative, source)
        } else {
            self.zero(source)
        };
        let pairs = self.shuffle(value, upper, &Vec::from_iter((0..count).flat_map(|lane| [lane, count + lane])));
        let doubled = self.cast(BitCast, pairs, self.with_width(ty, 2 * self.width(source)));
        self.cast(opcode, doubled, ty)
    }
}
