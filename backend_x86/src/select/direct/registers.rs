//! Hands out the registers that calls do not keep, and takes them back.

use super::Direct;
use super::place::{Kind, Place, Sort};
use crate::machine::*;
use pilaster_ir::{Align, Value};

pub(super) const GENERAL: RegSet = RegSet::GENERAL.without(RegSet::CALLEE_SAVED);

/// How many slots are looked at for one that is free again. Keeps the search linear when thousands of values are live.
const MAX_SPARES_SEARCHED: usize = 16;

#[cfg_attr(feature = "speed", inline(always))]
pub(super) fn bank(place: Place) -> RegSet {
    if place.sort == Sort::Float { RegSet::VECTOR } else { GENERAL }
}

impl Direct<'_, '_> {
    /// Notes that the current row reads the register of `place`, which is free after the value's last use.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn read(&mut self, place: Place) -> Reg {
        let register = place.register();
        self.locked |= register.bit();
        self.held = self.held.without(register.bit().when(place.last_use <= self.end));
        register
    }

    /// A register that the current row may write at once.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn take(&mut self, bank: RegSet) -> Reg {
        let register = self.for_result(bank.without(self.locked));
        self.locked |= register.bit();
        register
    }

    /// A register that the current row may write once it has read all its operands.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn for_result(&mut self, usable: RegSet) -> Reg {
        usable.without(self.held).first().unwrap_or_else(|| self.evict(usable))
    }

    /// Empties the register whose value lasts longest.
    #[inline(never)]
    fn evict(&mut self, usable: RegSet) -> Reg {
        let register = usable.iter().max_by_key(|register| self.tables.places[self.holders[register.index()]].last_use);
        let register = register.expect("no row has as many operands in hand as there are registers");
        self.spill(register);
        register
    }

    /// Moves the value in `register` to a slot.
    #[inline(never)]
    pub(super) fn spill(&mut self, register: Reg) {
        let value = self.holders[register.index()];
        let (place, start) = (self.tables.places[value], self.position(self.select.inst.number() as usize));
        self.held = self.held.without(register.bit());
        if place.last_use <= start {
            return;
        }
        let (spares, slots) = (&mut self.tables.spares, &mut *self.select.out);
        let slot = match spares.iter_mut().rev().take(MAX_SPARES_SEARCHED).find(|spare| spare.1 <= start) {
            Some((slot, last_use)) => {
                *last_use = place.last_use;
                slots.slots[*slot].weight += 2;
                *slot
            }
            None => spares.push_mut((slots.add_slot(8, Align::at_least(8)), place.last_use)).0,
        };
        self.emit(Row::new(Op::Spill, place.size).a(register).rm(slot));
        self.set(value, Kind::Spilled, slot.number(), place.offset);
    }

    /// The held registers whose values are used after the current row.
    #[inline]
    pub(super) fn survivors(&self) -> RegSet {
        let survives = |register: &Reg| self.tables.places[self.holders[register.index()]].last_use > self.end;
        self.held.iter().filter(survives).fold(RegSet::NONE, |set, register| set | register.bit())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn hold(&mut self, value: Value, register: Reg, offset: i32) {
        self.set(value, Kind::Register, register.index() as u32, offset);
        self.holders[register.index()] = value;
        let is_used = self.tables.places[value].last_use > self.end;
        self.held = self.held.without(register.bit()) | register.bit().when(is_used);
    }

    /// Records that the current row has left its result in `register`.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn define(&mut self, dest: Value, register: Reg) {
        if self.is_local(self.tables.places[dest]) { self.hold(dest, register, 0) } else { self.save(dest, register) }
    }

    #[inline(never)]
    fn save(&mut self, value: Value, register: Reg) {
        if self.tables.places[value].kind == Kind::Unset {
            self.give_slots(value);
        }
        let place = self.tables.places[value];
        self.emit(Row::new(Op::Spill, place.size).a(register).rm(place.slot()));
    }
}
