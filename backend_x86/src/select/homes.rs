//! Where the values of the last function went, for its debug information.

use super::Selector;
use crate::abi::Place;
use crate::machine::{Reg, Slot, Virtual};
use pilaster_ir::Value;

/// What holds of a value from its definition to the end of the function.
#[derive(Clone, Copy)]
pub enum Residence {
    /// It is the slot's address plus the number.
    AddressOf(Slot, i32),
    /// It is what the slot holds plus the number.
    SavedIn(Slot, i32),
    /// It is the address of a variable that lives in this register instead.
    Promoted(Reg),
}

impl Selector {
    #[inline]
    pub fn residence(&self, value: Value) -> Option<Residence> {
        match self.direct.opening_rows {
            Some(_) => self.direct.residence(value),
            None => self.survey.homes[value].slot.map(|slot| Residence::AddressOf(slot, 0)),
        }
    }

    pub fn register_of(&self, value: Value) -> Option<Virtual> {
        self.direct.opening_rows.map_or_else(|| self.survey.homes[value].reg.as_virtual(), |_| None)
    }

    /// How many rows at the start must run before the parameters have their residences.
    pub fn opening_rows(&self) -> usize {
        self.direct.opening_rows.unwrap_or(0)
    }

    /// Whether any row asked for a value's register. If none did, it may never be written.
    pub fn is_computed(&self, register: Virtual) -> bool {
        self.survey.needed[register]
    }

    /// Where a parameter arrives, unless it has rubbish in its byte.
    pub fn parameter_place(&self, index: usize) -> Option<Place> {
        self.signature.places.get(index).filter(|(_, is_raw)| !is_raw).map(|&(place, _)| place)
    }
}
