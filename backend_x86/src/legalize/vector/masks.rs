//! Vectors of `i1`, whose lanes are as wide as those of the comparison that made them.

use crate::legalize::form::{Form, piece_for};
use crate::legalize::machine::SHORT_REGISTER_BITS;
use crate::legalize::rebuild::{Rebuild, Values};
use alloc::vec::Vec;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub fn is_mask(&self, ty: Type) -> bool {
        matches!(self.types.as_vector(ty), Some((Type::I1, 2..)))
    }

    /// The lanes of `mask` in the integer vector `ty`.
    pub fn mask_as(&mut self, mask: Value, ty: Type) -> Value {
        let module = self.module();
        let folded = eval::fold(module, self.function_mut(), Operation::new(Opcode::SExt, ty), &[mask]);
        folded.unwrap_or_else(|| {
            let lanes = self.part(mask, 0);
            self.resize(Opcode::SExt, lanes, ty)
        })
    }

    /// Gives `masks` the same lanes: those of the first that is no constant.
    pub fn agree_on_lanes(&mut self, masks: &mut [Value]) {
        let leader = masks.iter().copied().find(|&mask| !self.function().is_constant(mask)).unwrap_or(masks[0]);
        let leader = self.part(leader, 0);
        for mask in masks {
            let lanes = self.mask_as(*mask, self.ty(leader));
            *mask = self.join(self.ty(*mask), &[lanes]);
        }
    }

    /// The packed vector that holds `value`, if one does.
    fn packed(&mut self, value: Value) -> Option<Value> {
        match self.machine.form(self.ty(value)) {
            Form::Mask(_) | Form::Recast(_) => Some(self.part(value, 0)),
            _ => self.is_packed(self.ty(value)).then_some(value),
        }
    }

    /// Lowers an operation that makes or takes a mask, unless it has to go lane by lane.
    pub(super) fn lower_with_masks(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        use Opcode::*;
        let (ty, source) = (operation.ty, self.ty(operands[0]));
        let (makes_mask, takes_mask) = (self.is_mask(ty), self.is_mask(source));
        let mut operands = Values::from_slice(operands);
        let lanes = match operation.opcode {
            FCmp if makes_mask && self.is_packed(source) => {
                self.compute(Operation { ty: self.with_width(ty, self.width(source)), ..operation }, &operands)
            }
            ICmp | And | Or | Xor if makes_mask => {
                if takes_mask {
                    self.agree_on_lanes(&mut operands);
                }
                let (left, right) = (self.packed(operands[0])?, self.packed(operands[1])?);
                self.compute(Operation { ty: self.ty(left), ..operation }, &[left, right])
            }
            Select if takes_mask => {
                if makes_mask {
                    self.agree_on_lanes(&mut operands);
                }
                let (then, otherwise) = (self.packed(operands[1])?, self.packed(operands[2])?);
                let mask = self.mask_as(operands[0], self.with_width(ty, self.width(self.ty(then))));
                let chosen = self.select(mask, then, otherwise);
                return Some(if self.is_packed(ty) { chosen } else { self.join(ty, &[chosen]) });
            }
            Trunc if makes_mask && self.is_packed(source) => {
                let bit = self.binary_int(And, operands[0], 1);
                let zero = self.zero(source);
                self.sub(zero, bit)
            }
            SExt | ZExt if takes_mask && self.is_packed(ty) => {
                let lanes = self.mask_as(operands[0], ty);
                return Some(if operation.opcode == SExt { lanes } else { self.binary_int(And, lanes, 1) });
            }
            _ => return None,
        };
        Some(self.join(ty, &[lanes]))
    }

    /// The integer that has a bit for each lane of `mask`.
    pub fn bits_of_mask(&mut self, mask: Value) -> Value {
        let mut lanes = self.part(mask, 0);
        if self.width(self.ty(lanes)) == 16 {
            lanes = self.mask_as(mask, self.with_width(self.ty(mask), 8));
        }
        let fields: Values = self.parts(lanes).into_iter().map(|register| self.signs(register)).collect();
        let bits = if let [only] = fields[..] { only } else { self.concatenate(&fields) };
        self.cast(Opcode::Trunc, bits, self.integer_like(self.ty(mask)))
    }

    /// The integer that has a bit for each lane of a legal vector of all ones or all zeros.
    fn signs(&mut self, register: Value) -> Value {
        let (ty, callee) =
            (self.ty(register), self.function_mut().intern(Type::PTR, Def::Intrinsic(Intrinsic::VectorSigns)));
        let call = Operation::new(Opcode::Call, Type::I32).with_detail(CallSite::PLAIN);
        if let Some(signs) = self.try_native(call, &[register, callee]) {
            return self.cast(Opcode::Trunc, signs, Type::int(self.lane_count(ty)));
        }
        let fields: Values = match self.types.bits(ty) > SHORT_REGISTER_BITS {
            true => [0, 1].map(|index| self.half(register, index)).map(|half| self.signs(half))[..].into(),
            false => self.lanes(register).into_iter().map(|lane| self.cast(Opcode::Trunc, lane, Type::I1)).collect(),
        };
        self.concatenate(&fields)
    }

    /// The mask of type `ty` that has a lane for each of `bits`. Each lane gets the piece with its bit, and tests that.
    pub fn mask_of_bits(&mut self, bits: Value, ty: Type) -> Value {
        let (module, count) = (self.module(), self.lane_count(ty));
        let lanes = self.machine.form(ty).part_type(self.types, ty, 0);
        let width = self.width(lanes);
        let pieces = count.div_ceil(width).max(2);
        let padded = self.cast(Opcode::ZExt, bits, Type::int(pieces * width));
        let pieces = self.reinterpret(padded, self.types.vector(piece_for(width), pieces));
        let spread = self.shuffle(pieces, pieces, &Vec::from_iter((0..count).map(|lane| lane / width)));
        let own = Vec::from_iter((0..count).map(|lane| module.int(piece_for(width), 1 << (lane % width))));
        let own = self.constant(module.aggregate(lanes, &own));
        let tested = self.and(spread, own);
        self.icmp(IntPredicate::Eq, tested, own)
    }
}
