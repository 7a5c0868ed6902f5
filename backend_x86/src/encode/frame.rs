//! Where everything lies in the stack frame.
//!
//! From the top: stack arguments, the return address, `rbp` if it points to the frame, other saved general
//! registers, saved vector registers, slots, and at the stack pointer the outgoing arguments. *Depths* count
//! down from the first stack argument, which the caller aligns to 16 bytes.

use crate::Features;
use crate::machine::{Goal, MachineFunction, Reg, RegSet, Rm, Size, Slot, SlotData, SlotRole};
use alloc::vec::Vec;
use pilaster_ir::{Arrange, Column, Result, ensure};

/// The bytes below the stack pointer that signal handlers leave alone.
const RED_ZONE: u64 = 128;

const STACK_ALIGN: u64 = 16;

/// Leaves room in a 32-bit displacement for the stack arguments.
const MAX_FRAME_SIZE: u64 = (1 << 31) - (1 << 24);

/// From this many references to slots on, setting up `rbp` takes fewer bytes than going through `rsp` does.
const REFERENCES_WORTH_A_FRAME_POINTER: u64 = 8;

/// Slots that take no more than this all get short displacements, in any order.
const SHORT_REACH: u64 = 64;

/// How addresses in the frame are written.
pub(super) struct Anchors {
    pub base: Reg,
    /// The offset from `base` of the first stack argument.
    pub incoming: i32,
    pub slots: Column<Slot, i32>,
}

impl Default for Anchors {
    fn default() -> Anchors {
        Anchors { base: Reg::RSP, incoming: 8, slots: Column::new() }
    }
}

#[derive(Default)]
pub(super) struct Frame {
    pub has_pointer: bool,
    /// The general registers to push, besides a frame pointer.
    pub pushed: RegSet,
    saved_vectors: RegSet,
    /// The depth of the stack pointer after the pushes.
    pub pushed_depth: i32,
    /// What the prologue subtracts from the stack pointer after that.
    pub reserved: i32,
    /// The aligned size of the outgoing arguments.
    pub outgoing: i32,
    /// Whether the upper halves of the vector registers may be in use, which slows down code without AVX.
    pub uses_upper_halves: bool,
    order: Vec<u64>,
}

impl Frame {
    pub fn lay_out(&mut self, function: &MachineFunction, anchors: &mut Anchors) -> Result<()> {
        let needs = &function.frame;
        let (mut written, mut sizes) = (RegSet::NONE, 0);
        for row in &function.rows {
            written |= row.writes | row.dst.bit().when(row.dst.is_some());
            sizes |= row.size as u8;
        }
        self.uses_upper_halves = sizes & Size::B32 as u8 != 0 && function.features.contains(Features::AVX);

        let references: u64 = function.slots.iter().map(|slot| u64::from(slot.weight)).sum();
        let pointer_is_shorter =
            function.goal != Goal::Speed && references >= REFERENCES_WORTH_A_FRAME_POINTER && !written.has(Reg::RBP);
        self.has_pointer = !needs.naked && (needs.reserves_frame_pointer() || pointer_is_shorter);
        let saved = (written & needs.preserved | needs.always_saved).when(!needs.naked);
        self.pushed = (saved & RegSet::GENERAL).without(Reg::RSP.bit() | Reg::RBP.bit().when(self.has_pointer));
        self.saved_vectors = saved & RegSet::VECTOR;
        self.pushed_depth = 8 * (1 + i32::from(self.has_pointer) + self.pushed.count() as i32);

        let vectors_size = self.saved_vectors.count() * saved_vector_size(function).bytes();
        let depth = self.place_slots(function, self.pushed_depth as u64 + u64::from(vectors_size), &mut anchors.slots);
        let align = needs.realign.map_or(STACK_ALIGN, |align| align.bytes().max(STACK_ALIGN));
        let outgoing = u64::from(needs.outgoing).next_multiple_of(if needs.dynamic { align } else { 8 });
        let depth = depth + outgoing;
        ensure!(depth + align <= MAX_FRAME_SIZE, "the stack frame of {depth} bytes is too large");

        let is_leaf = !needs.calls && !needs.dynamic && needs.realign.is_none() && outgoing == 0;
        let depth = match is_leaf {
            _ if needs.naked => 0,
            true => depth.next_multiple_of(8).saturating_sub(if needs.red_zone { RED_ZONE } else { 0 }),
            false => depth.next_multiple_of(STACK_ALIGN),
        };
        self.reserved = (depth as i32 - self.pushed_depth).max(0);
        self.outgoing = outgoing as i32;

        (anchors.base, anchors.incoming) =
            if self.has_pointer { (Reg::RBP, 16) } else { (Reg::RSP, self.pushed_depth + self.reserved) };
        for slot in anchors.slots.iter_mut() {
            *slot = anchors.incoming - *slot;
        }
        Ok(())
    }

    /// Gives each slot a depth below `depth`, and returns the greatest.
    fn place_slots(&mut self, function: &MachineFunction, mut depth: u64, depths: &mut Column<Slot, i32>) -> u64 {
        self.order.clear();
        let (mut total, mut has_roles) = (0, false);
        for (slot, data) in function.slots.entries().filter(|(_, data)| data.weight != 0) {
            self.order.push(u64::from(self.rank(data)) << 32 | u64::from(slot.number()));
            total += u64::from(data.size);
            has_roles |= data.role != SlotRole::Variable;
        }
        if has_roles || total > SHORT_REACH {
            self.order.arrange();
        }
        depths.reset(function.slots.len(), 0);
        for slot in self.order.iter().map(|&key| Slot::at(key as u32)) {
            let SlotData { size, align, .. } = function.slots[slot];
            let mask = align.bytes() - 1;
            depth = (depth + u64::from(size) + mask) & !mask;
            depths[slot] = depth as i32;
        }
        depth
    }

    /// Orders slots from the top: by role, and then so that the most references per byte lie next to the base.
    fn rank(&self, slot: &SlotData) -> u32 {
        const MAX_DENSITY: u32 = (1 << 29) - 1;
        let density = (slot.weight.saturating_mul(64) / slot.size.max(1)).min(MAX_DENSITY);
        (slot.role as u32) << 29 | if self.has_pointer { MAX_DENSITY - density } else { density }
    }

    /// Each saved vector register, with its depth, its size and its address.
    pub fn vector_saves(&self, function: &MachineFunction) -> impl Iterator<Item = (Reg, i32, Size, Rm)> + use<> {
        let (size, top) = (saved_vector_size(function), self.pushed_depth);
        self.saved_vectors.iter().zip(1..).map(move |(register, count)| {
            let depth = top + count * size.bytes() as i32;
            (register, depth, size, Rm::INCOMING.plus(-depth))
        })
    }
}

fn saved_vector_size(function: &MachineFunction) -> Size {
    if function.features.contains(Features::AVX) { Size::B32 } else { Size::B16 }
}
