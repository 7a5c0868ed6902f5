//! Lets stack objects share a slot if their lifetime markers say that they are never live together.
//!
//! An object may be live wherever a path from one of its starts has met no end. Objects are taken from the largest down,
//! in batches that fit a word, and share only within a batch. Linear, as both batches and rounds are limited.

use super::Select;
use crate::machine::Slot;
use alloc::vec::Vec;
use core::cmp::Reverse;
use pilaster_ir::{Arrange, Block, Column, Intrinsic, Opcode, Value};

/// A set of the objects of one batch.
type Objects = u64;

const BATCH: usize = Objects::BITS as usize;
const MAX_BATCHES: usize = 16;
/// Each round carries liveness round one more level of loops. A batch that needs more shares nothing.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Copy)]
struct Marker {
    block: Block,
    object: Value,
    starts: bool,
}

#[derive(Default)]
pub(super) struct Sharing {
    /// In the order of the survey's blocks.
    markers: Vec<Marker>,
    objects: Vec<(Reverse<u32>, Value, Slot)>,
    /// Each object's bit, while it is in the batch.
    bits: Column<Value, Objects>,
    live_in: Column<Block, Objects>,
}

impl Select<'_> {
    pub(super) fn share_slots(&mut self) {
        if !self.optimizing() || self.tables.survey.allocas.len() < 2 {
            return;
        }
        let mut sharing = core::mem::take(&mut self.tables.sharing);
        if self.find_markers(&mut sharing) {
            sharing.bits.reset(self.function.value_count(), 0);
            let objects = core::mem::take(&mut sharing.objects);
            for batch in objects.chunks(BATCH).take(MAX_BATCHES) {
                (0..).zip(batch).for_each(|(index, object)| sharing.bits[object.1] = 1 << index);
                if let Some(conflicts) = self.conflicts(&mut sharing) {
                    self.merge_slots(batch, &conflicts);
                }
                batch.iter().for_each(|object| sharing.bits[object.1] = 0);
            }
            sharing.objects = objects;
        }
        self.tables.sharing = sharing;
    }

    /// Returns whether the markers can be trusted, and give something to share.
    fn find_markers(&self, Sharing { markers, objects, .. }: &mut Sharing) -> bool {
        let (function, survey) = (self.function, &self.tables.survey);
        markers.clear();
        objects.clear();
        for &block in &survey.order {
            for inst in function.rows(block).filter(|&inst| function.opcode(inst).is_call()) {
                let starts = match function.intrinsic(inst) {
                    Some(Intrinsic::LifetimeStart) => true,
                    Some(Intrinsic::LifetimeEnd) => false,
                    // A second return comes back to objects whose lives have ended.
                    Some(Intrinsic::EhSjljSetjmp) => return false,
                    None if self.returns_twice(inst) => return false,
                    _ => continue,
                };
                let object = *function.call(inst).operands.last().expect("a marker names an object");
                // Before LLVM 22, a marker could name any pointer.
                if !function.is_constant(object) && self.defined_by(object, Opcode::Alloca).is_none() {
                    return false;
                }
                markers.push(Marker { block, object, starts });
                let slot = survey.homes[object].slot.filter(|_| starts);
                objects.extend(slot.map(|slot| (Reverse(self.out.slots[slot].size), object, slot)));
            }
        }
        objects.arrange();
        objects.dedup();
        objects.len() > 1
    }

    /// For each object of the batch, those that may be live when it starts.
    fn conflicts(&self, Sharing { markers, bits, live_in, .. }: &mut Sharing) -> Option<[Objects; BATCH]> {
        let mut conflicts = [0; BATCH];
        live_in.reset(self.function.block_count(), 0);
        for _ in 0..MAX_ROUNDS {
            let (mut markers, mut is_settled) = (markers.iter().peekable(), true);
            for &block in &self.tables.survey.order {
                let mut live = live_in[block];
                while let Some(marker) = markers.next_if(|marker| marker.block == block) {
                    let bit = bits[marker.object];
                    if marker.starts && bit != 0 {
                        conflicts[bit.ilog2() as usize] |= live;
                    }
                    live = if marker.starts { live | bit } else { live & !bit };
                }
                for &successor in self.function.successors(block) {
                    is_settled &=
                        live & !live_in[successor] == 0 || !self.tables.profile.is_back_edge(block, successor);
                    live_in[successor] |= live;
                }
            }
            if is_settled {
                return Some(conflicts);
            }
        }
        None
    }

    fn merge_slots(&mut self, batch: &[(Reverse<u32>, Value, Slot)], conflicts: &[Objects; BATCH]) {
        // For each object that keeps its slot: those in it, and those that may be live when one of them starts.
        let mut groups = pilaster_ir::SmallVec::<[(Slot, Objects, Objects); BATCH]>::new();
        for ((index, &(_, object, own)), &live) in (0..).zip(batch).zip(conflicts) {
            let (bit, slots) = (1 << index, &mut self.out.slots);
            let fits = |group: &&mut (Slot, Objects, Objects)| {
                (group.1 & live) | (group.2 & bit) == 0 && slots[group.0].role == slots[own].role
            };
            let Some((slot, members, others)) = groups.iter_mut().find(fits) else {
                groups.push((own, bit, live));
                continue;
            };
            (*members, *others) = (*members | bit, *others | live);
            slots[*slot].align = slots[*slot].align.max(slots[own].align);
            slots[*slot].weight += core::mem::take(&mut slots[own].weight);
            self.tables.survey.homes[object].slot = Some(*slot);
        }
    }
}
