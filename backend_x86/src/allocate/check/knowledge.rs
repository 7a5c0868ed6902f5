//! Which places of the allocated function hold which registers of the original.

use crate::machine::{Reg, RegSet, Size, Slot};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use pilaster_ir::{Result, ensure};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Register(Reg),
    Slot(Slot),
    Recipe(usize),
}

/// Stands for all of a value's bytes, however many it has.
const WHOLE: Size = Size::B32;

#[derive(Clone, PartialEq)]
struct Value {
    /// How many of its bytes are specified.
    size: Size,
    /// Where it is, and how many of its bytes are there.
    places: Vec<(Place, Size)>,
}

#[derive(Clone)]
pub struct Knowledge {
    /// A register that is missing is undefined, so any place will do for it.
    values: BTreeMap<Reg, Value>,
    pub flags_intact: bool,
}

impl Knowledge {
    pub fn on_entry() -> Knowledge {
        let mut knowledge = Knowledge { values: BTreeMap::new(), flags_intact: true };
        for register in RegSet::ALL.iter() {
            knowledge.define(register, Place::Register(register), if register.is_vector() { WHOLE } else { Size::B8 });
        }
        knowledge
    }

    pub fn define(&mut self, name: Reg, place: Place, size: Size) {
        self.values.insert(name, Value { size, places: alloc::vec![(place, WHOLE)] });
    }

    pub fn forget(&mut self, name: Reg) {
        self.values.remove(&name);
    }

    pub fn keep(&mut self, is_live: impl Fn(Reg) -> bool) {
        self.values.retain(|&name, _| is_live(name));
    }

    /// The original copies `size` bytes.
    pub fn alias(&mut self, name: Reg, source: Reg, size: Size) {
        let Some(mut value) = self.values.get(&source).cloned() else { return self.forget(name) };
        value.size = value.size.min(size);
        value.places.iter_mut().filter(|held| held.1 >= size).for_each(|held| held.1 = WHOLE);
        self.values.insert(name, value);
    }

    /// The allocated function copies `size` bytes.
    pub fn copy(&mut self, to: Place, from: Place, size: Size) {
        for value in self.values.values_mut() {
            let copied = value.places.iter().find(|held| held.0 == from).map(|held| held.1);
            value.places.retain(|held| held.0 != to);
            value.places.extend(copied.map(|held| (to, if size >= value.size { held } else { held.min(size) })));
        }
    }

    pub fn clobber(&mut self, registers: RegSet) {
        for value in self.values.values_mut() {
            value.places.retain(|held| !matches!(held.0, Place::Register(register) if registers.has(register)));
        }
    }

    pub fn require(&self, name: Reg, place: Place, size: Size) -> Result<()> {
        let Some(value) = self.values.get(&name) else { return Ok(()) };
        let found = value.places.iter().any(|held| held.0 == place && held.1 >= size);
        ensure!(found, "{name} is not in {place:?} but in {:?}", value.places);
        Ok(())
    }

    /// Keeps only what `other` knows too. Returns whether that changes anything.
    pub fn meet(&mut self, other: &Knowledge) -> bool {
        let mut changed = self.flags_intact && !other.flags_intact;
        self.flags_intact &= other.flags_intact;
        for (&name, theirs) in &other.values {
            let ours = self.values.get(&name).unwrap_or(theirs);
            let in_both = |&(place, size): &(Place, Size)| {
                theirs.places.iter().find(|held| held.0 == place).map(|held| (place, held.1.min(size)))
            };
            let common =
                Value { size: ours.size.max(theirs.size), places: ours.places.iter().filter_map(in_both).collect() };
            changed |= self.values.get(&name) != Some(&common);
            self.values.insert(name, common);
        }
        changed
    }
}
