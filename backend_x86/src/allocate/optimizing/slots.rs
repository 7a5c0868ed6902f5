//! Gives slots to the values that spend time in memory. Values that are never live together share one.

use super::Facts;
use super::occupancy::Occupancy;
use crate::machine::{MachineFunction, Reg, RegSet, Size, Slot, Virtual};
use alloc::vec::Vec;
use pilaster_ir::Column;

/// Slots are shared in banks of 32. Values that fit in none of this many banks get a slot each.
const MAX_BANKS: usize = 8;

#[derive(Default)]
pub struct Slots {
    requests: Vec<(Virtual, Size)>,
    slots: Column<Virtual, Option<Slot>>,
    occupancy: Occupancy,
}

impl Slots {
    pub fn clear(&mut self, values: usize) {
        self.requests.clear();
        self.slots.reset(values, None);
    }

    pub fn request(&mut self, value: Virtual, size: Size) {
        self.requests.push((value, size.max(Size::B8)));
    }

    pub(super) fn assign(&mut self, function: &mut MachineFunction, facts: Facts<'_>) {
        for _ in 0..MAX_BANKS {
            let Some(&(_, size)) = self.requests.iter().find(|request| !facts.live.is_resident(request.0)) else {
                break;
            };
            self.occupancy.reset(function.rows.len());
            let mut bank = [None; Reg::PHYSICAL_COUNT];
            self.requests.retain(|&(value, wanted)| {
                if wanted != size || facts.live.is_resident(value) {
                    return true;
                }
                let intervals = facts.live.intervals(value);
                let Some(place) = RegSet::ALL.without(self.occupancy.within(intervals)).first() else { return true };
                self.occupancy.take(intervals, place.bit());
                self.slots[value] = Some(*bank[place.index()].get_or_insert_with(|| add_slot(function, size)));
                false
            });
        }
        for &(value, size) in &self.requests {
            self.slots[value] = Some(add_slot(function, size));
        }
    }

    /// The slot of `value`, for a row that is about to name it.
    pub fn name(&self, value: Virtual, function: &mut MachineFunction) -> Slot {
        let slot = self.slots[value].expect("a value in memory has asked for a slot");
        function.slots[slot].weight += 1;
        slot
    }
}

pub fn add_slot(function: &mut MachineFunction, size: Size) -> Slot {
    function.add_slot(size.bytes(), size.slot_align())
}
