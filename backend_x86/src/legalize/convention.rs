//! How LLVM spreads illegal arguments and results over registers on x86-64.
//!
//! The psABI is the front end's business: it has already turned C's structs into scalars, small tuples and `byval`.

use super::form::{Form, piece_for};
use super::machine::Machine;
use super::rebuild::{Rebuild, Values};
use crate::Features;
use pilaster_ir::*;

pub type PartTypes = SmallVec<[Type; 4]>;

/// How many vectors a result may have in registers.
const RESULT_VECTORS: u64 = 4;

/// How a value is passed.
enum Passing {
    /// As the parts of its form.
    Parts(Form),
    /// As the registers of this vector, which is the value itself or its one part.
    Packed(Type),
    /// As one vector with wider lanes.
    Promoted(Type),
    /// As one scalar per lane.
    Lanes(Type, u32),
}

impl Machine<'_> {
    fn passing(self, ty: Type) -> Passing {
        let (types, form) = (&self.module.types, self.form(ty));
        let Some((element, count @ 2..)) = types.as_vector(ty) else { return Passing::Parts(form) };
        let is_whole = match (element, count) {
            // LLVM has a type of its own for each of these, and does not widen it to a register.
            (Type::I8, 3 | 5..=7) | (Type::I16, 3) => false,
            _ => count.is_power_of_two() || types.bits(ty) <= self.register_bits(),
        };
        match form {
            Form::Legal => return Passing::Parts(form),
            Form::Registers { .. } | Form::Recast(_) if !is_whole => return Passing::Lanes(element, count),
            Form::Registers { .. } => return Passing::Packed(ty),
            Form::Recast(integers) => return Passing::Packed(integers),
            _ => {}
        }
        let narrowest = element.int_bits().map_or(u32::MAX, |bits| piece_for(bits).int_bits().unwrap_or(64).max(bits));
        let wider = [8, 16, 32, 64].into_iter().filter(|&bits| bits >= narrowest);
        let promoted = wider.map(|bits| types.vector(Type::int(bits), count)).find(|&ty| self.is_legal(ty));
        promoted.map_or(Passing::Lanes(element, count), Passing::Promoted)
    }

    /// Appends the legal types that `ty` is passed as.
    pub fn passed_types(self, ty: Type, out: &mut PartTypes) {
        match self.passing(ty) {
            Passing::Parts(Form::Legal) => out.push(ty),
            Passing::Parts(form) => {
                (0..form.part_count())
                    .for_each(|at| self.passed_types(form.part_type(&self.module.types, ty, at), out));
            }
            Passing::Packed(packed) => {
                let form = self.form(packed);
                out.extend((0..form.part_count()).map(|at| form.part_type(&self.module.types, packed, at)));
            }
            Passing::Promoted(promoted) => out.push(promoted),
            Passing::Lanes(element, count) => (0..count).for_each(|_| self.passed_types(element, out)),
        }
    }

    /// The types that these parts have in the result registers, unless they do not fit. A `float` or `double` that
    /// finds the first two vector registers taken goes on the x87 stack.
    pub fn returned_types(self, parts: &[Type]) -> Option<PartTypes> {
        let (mut integers, mut vectors, mut x87) = (0, 0, 0);
        let place = |&part: &Type| {
            let (used, limit, ty) = match part {
                Type::FLOAT | Type::DOUBLE if vectors >= 2 => (&mut x87, 2, Type::X86_FP80),
                Type::X86_FP80 => (&mut x87, 2, part),
                Type::FLOAT | Type::DOUBLE | Type::FP128 => (&mut vectors, 2, part),
                Type::HALF | Type::BFLOAT => (&mut vectors, 3, part),
                _ if self.is_vector(part) => (&mut vectors, RESULT_VECTORS, part),
                _ => (&mut integers, 3, part),
            };
            *used += 1;
            (*used <= limit).then_some(ty)
        };
        parts.iter().map(place).collect()
    }

    /// Whether legal parts are returned just as they are.
    pub fn returns_unchanged(self, parts: &[Type]) -> bool {
        parts.len() <= 2 || self.returned_types(parts).is_some_and(|types| types[..] == *parts)
    }

    /// Whether each two parts of `ty` are the halves of one 512-bit register.
    pub fn is_passed_in_pairs(self, ty: Type, convention: Convention) -> bool {
        self.has(Features::AVX512F)
            && matches!(convention, Convention::C | Convention::FAST | Convention::SYSTEM_V)
            && matches!(self.passing(ty), Passing::Packed(_))
            && self.module.types.bits(ty) > self.register_bits()
    }

    /// Whether `ty` is or holds a vector that LLVM would put in a 512-bit register.
    fn needs_longest_registers(self, ty: Type) -> bool {
        let types = &self.module.types;
        match *types.kind(ty) {
            TypeKind::Vector { element, lanes, .. } => {
                lanes > 1 && types.bits(element).max(8) * u64::from(lanes) > self.register_bits()
            }
            TypeKind::Array { element, .. } => self.needs_longest_registers(element),
            TypeKind::Struct { ref fields, .. } => fields.iter().any(|&field| self.needs_longest_registers(field)),
            _ => false,
        }
    }

    /// Refuses to pass the illegal type `ty` where code from LLVM would look for it elsewhere. That cannot happen if
    /// `is_local`: then both sides are ours.
    pub fn check_passing(self, ty: Type, is_result: bool, convention: Convention, is_local: bool) -> Result<()> {
        let fits_result = || self.module.types.bits(ty) <= RESULT_VECTORS * self.register_bits();
        let is_supported = is_local
            || !self.has(Features::AVX512F)
            || !self.needs_longest_registers(ty)
            || self.is_passed_in_pairs(ty, convention) && (!is_result || fits_result());
        ensure!(
            is_supported,
            "passing {} in 512-bit registers is not supported, except to a function with internal linkage",
            print::ty(self.module, ty)
        );
        Ok(())
    }

    /// Whether an argument of the legal type `ty` is passed as the address of a copy.
    #[inline]
    pub fn is_passed_by_address(self, ty: Type, convention: Convention) -> bool {
        convention == Convention::WIN64 && self.module.types.is_sized(ty) && self.module.types.size(ty) > 8
    }

    /// The attributes of the even parts of a value that has several, if those start pairs that stay together.
    pub fn pair_attributes(self, ty: Type, convention: Convention) -> Option<AttributeSet> {
        let align = match ty {
            Type::I128 if convention != Convention::WIN64 => 16,
            _ if self.is_passed_in_pairs(ty, convention) => 64,
            _ => return None,
        };
        let mut attributes = Attributes::default();
        attributes.set(AttributeKind::AlignStack, AttributeValue::Int(align));
        Some(self.module.attributes.set(attributes))
    }
}

impl Rebuild<'_, '_> {
    /// Appends the legal values that `value` is passed as.
    pub fn pass(&mut self, value: Value, out: &mut Values) {
        let parts = match self.machine.passing(self.ty(value)) {
            Passing::Parts(Form::Legal) => return out.push(value),
            Passing::Parts(_) => self.parts(value),
            Passing::Packed(packed) => {
                let packed = self.reinterpret(value, packed);
                self.parts(packed)
            }
            Passing::Promoted(promoted) => return out.push(self.cast(Opcode::SExt, value, promoted)),
            Passing::Lanes(..) => self.lanes(value),
        };
        parts.into_iter().for_each(|part| self.pass(part, out));
    }

    /// The value of type `ty` that was passed as the first of `parts`, which are taken off.
    pub fn receive(&mut self, ty: Type, parts: &mut &[Value]) -> Value {
        let mut next = || *parts.split_off_first().expect("there are as many parts as passed types");
        match self.machine.passing(ty) {
            Passing::Parts(Form::Legal) => next(),
            Passing::Packed(packed) => {
                let registers: Values = (0..self.machine.form(packed).part_count()).map(|_| next()).collect();
                let packed = self.join(packed, &registers);
                self.reinterpret(packed, ty)
            }
            Passing::Promoted(_) => self.cast(Opcode::Trunc, next(), ty),
            Passing::Parts(form) => {
                let indices = 0..form.part_count();
                let parts: Values = indices.map(|at| self.receive(form.part_type(self.types, ty, at), parts)).collect();
                self.join_fields(ty, &parts)
            }
            Passing::Lanes(element, count) => {
                let lanes: Values = (0..count).map(|_| self.receive(element, parts)).collect();
                self.join_lanes(ty, &lanes)
            }
        }
    }
}
