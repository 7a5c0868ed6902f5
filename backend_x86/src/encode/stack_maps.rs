//! The record of each statepoint, once the frame is laid out and the calls have their places.

use super::Encoder;
use crate::machine::{MachineFunction, Reg, Whereabouts};
use crate::object::StackMaps;
use alloc::boxed::Box;

const DIRECT: u8 = 2;
const INDIRECT: u8 = 3;
const CONSTANT: u8 = 4;

impl Encoder {
    pub(super) fn stack_maps(&self, function: &MachineFunction) -> Option<Box<StackMaps>> {
        self.statepoints.first()?;
        let (anchors, depth) = (&self.code.anchors, self.frame.pushed_depth + self.frame.reserved);
        let varies = function.frame.dynamic || function.frame.realign.is_some();
        let (base, distance) = if varies { (Reg::RBP, 0) } else { (Reg::RSP, depth - anchors.incoming) };
        let base = u16::from(base.dwarf_number());
        let mut maps =
            StackMaps { frame_bytes: if varies { u64::MAX } else { depth as u64 - 8 }, ..StackMaps::default() };
        for &(blob, returns_to) in &self.statepoints {
            let (map, out) = (function.blobs[blob].stack_map.as_ref()?, &mut maps.records);
            out.extend(map.id.to_le_bytes());
            out.extend(self.code.gaps.offset(returns_to).to_le_bytes());
            out.extend([0, map.locations.len() as u16].into_iter().flat_map(u16::to_le_bytes));
            for &location in &map.locations {
                let (kind, size, register, offset) = match location {
                    Whereabouts::Number(number) => (CONSTANT, 8, 0, number),
                    Whereabouts::AddressOf(slot) => (DIRECT, 8, base, anchors.slots[slot] + distance),
                    Whereabouts::In(slot, size) => (INDIRECT, size, base, anchors.slots[slot] + distance),
                };
                out.extend([kind.into(), size, register, 0].into_iter().flat_map(u16::to_le_bytes));
                out.extend(offset.to_le_bytes());
            }
            // Padding, and an empty list of live registers.
            out.resize(out.len().next_multiple_of(8) + 8, 0);
            maps.count += 1;
        }
        Some(Box::new(maps))
    }
}
