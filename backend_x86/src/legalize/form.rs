//! How a value of an illegal type is represented: as a list of parts, which may be illegal in their turn.

use super::machine::{Machine, SHORT_REGISTER_BITS, is_lane};
use pilaster_ir::*;

/// The most scalars and aggregates in one value. Every operation on a value costs as much as it has parts.
const MAX_PARTS: u64 = 1 << 16;
/// The most bits in an integer or a vector. Some lowerings compute at twice the width, and more than once.
const MAX_BITS: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Form {
    Legal,
    /// One wider integer, or 64-bit words from the lowest up. The bits above the width are unspecified.
    Integer {
        piece: Type,
        count: u32,
    },
    /// The elements of a struct or an array.
    Fields(u32),
    /// A vector of `i1`, as one vector of integers that are all ones or all zeros. Their width is what the producer
    /// found convenient. Wherever the producer is not known, the vector has this type.
    Mask(Type),
    /// A vector of pointers or of 16-bit floats, as one vector of integers.
    Recast(Type),
    /// Vector registers. The last may end with unspecified lanes.
    Registers {
        register: Type,
        count: u32,
    },
    /// One scalar per lane.
    Lanes {
        element: Type,
        count: u32,
    },
}

impl Form {
    pub fn part_count(self) -> u32 {
        match self {
            Form::Legal | Form::Mask(_) | Form::Recast(_) => 1,
            Form::Integer { count, .. }
            | Form::Fields(count)
            | Form::Registers { count, .. }
            | Form::Lanes { count, .. } => count,
        }
    }

    /// The type of part `index` of a value of type `ty`, which has this form.
    pub fn part_type(self, types: &Types, ty: Type, index: u32) -> Type {
        match self {
            Form::Legal => ty,
            Form::Fields(_) => types.element(ty, index.into()).expect("the aggregate has this element").0,
            Form::Integer { piece: part, .. }
            | Form::Mask(part)
            | Form::Recast(part)
            | Form::Registers { register: part, .. }
            | Form::Lanes { element: part, .. } => part,
        }
    }
}

/// The narrowest integer of 8 to 64 bits that holds `bits` bits, or else the widest.
pub fn piece_for(bits: u32) -> Type {
    Type::int(bits.next_power_of_two().clamp(8, 64))
}

impl Machine<'_> {
    /// The form of a type that has passed [`Machine::check`].
    pub fn form(self, ty: Type) -> Form {
        let types = &self.module.types;
        if self.is_legal(ty) {
            return Form::Legal;
        } else if let Some(bits) = ty.int_bits() {
            return Form::Integer { piece: piece_for(bits), count: bits.div_ceil(64) };
        }
        let Some((element, count)) = types.as_vector(ty) else {
            return Form::Fields(types.element_count(ty).unwrap_or(0) as u32);
        };
        if count == 1 {
            Form::Lanes { element, count }
        } else if element == Type::I1 {
            Form::Mask(types.vector(piece_for(SHORT_REGISTER_BITS as u32 / count.next_power_of_two()), count))
        } else if is_lane(element) {
            let bits = types.bits(ty);
            let width = if bits <= SHORT_REGISTER_BITS { SHORT_REGISTER_BITS } else { self.register_bits() };
            Form::Registers { register: self.register(element, width), count: bits.div_ceil(width) as u32 }
        } else if matches!(element, Type::HALF | Type::BFLOAT) || types.is_pointer(element) {
            Form::Recast(types.vector(Type::int(types.bits(element) as u32), count))
        } else {
            Form::Lanes { element, count }
        }
    }

    /// The vector of `element` that is `width` bits wide.
    pub fn register(self, element: Type, width: u64) -> Type {
        self.module.types.vector(element, (width / self.module.types.bits(element)) as u32)
    }

    /// Refuses a type whose values have no form.
    pub fn check(self, ty: Type) -> Result<()> {
        let mut budget = MAX_PARTS;
        match self.is_legal(ty) || self.fits(ty, 1, &mut budget)? {
            true => Ok(()),
            false => bail!(
                "values of type {} are not supported: the limits are {MAX_PARTS} elements and {MAX_BITS} bits",
                print::ty(self.module, ty)
            ),
        }
    }

    /// Whether `copies` values of `ty` have no more than `budget` parts, which are taken from it.
    fn fits(self, ty: Type, copies: u64, budget: &mut u64) -> Result<bool> {
        let types = &self.module.types;
        let Some(rest) = budget.checked_sub(copies.max(1)) else { return Ok(false) };
        *budget = rest;
        match types.kind(ty) {
            TypeKind::Int => Ok(types.bits(ty) <= MAX_BITS && self.fits_words(ty, copies, budget)),
            TypeKind::Vector { element, lanes, scalable: false } => {
                Ok(types.bits(ty) <= MAX_BITS && self.fits(*element, copies * u64::from(*lanes), budget)?)
            }
            TypeKind::Array { element, len } => self.fits(*element, copies.saturating_mul(*len), budget),
            TypeKind::Struct { fields, .. } => {
                fields.iter().try_fold(true, |fits, &field| Ok(fits && self.fits(field, copies, budget)?))
            }
            _ if self.is_legal(ty) => Ok(true),
            _ => bail!("values of type {} are not supported on x86-64", print::ty(self.module, ty)),
        }
    }

    fn fits_words(self, ty: Type, copies: u64, budget: &mut u64) -> bool {
        let further_words = (self.module.types.bits(ty) - 1) / 64;
        budget.checked_sub(copies * further_words).map(|rest| *budget = rest).is_some()
    }
}
