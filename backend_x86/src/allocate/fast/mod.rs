//! The allocator for unoptimized code: a backward pass that takes notes, and a forward pass that assigns.
//!
//! A *region* is a run of blocks that can be entered only at its top. Registers are empty between regions. A value
//! that one region leaves to another is *shared*: it has a slot of its own, which each definition writes, and a
//! register only caches it. Any other value gets a slot only when it is evicted, and gives it back when it dies.
//!
//! A physical register that the selector has filled is *busy* until it is read. A busy register may also hold a
//! virtual register, if that has the same value.

mod notes;

use super::moves::{clobbers, commute, commutes, reads_slot, reload, size_read, spill};
use crate::Features;
use crate::machine::{Class, MachineFunction, Op, Reg, RegSet, Rm, RmKind, Row, Slot, Virtual};
use alloc::vec::Vec;
use core::mem;
use notes::{Hint, Note, Value};
use pilaster_ir::{Column, Result, ensure};

#[derive(Default)]
pub struct Fast {
    input: Vec<Row>,
    notes: Vec<Note>,
    values: Column<Virtual, Value>,
    /// The slots that dead values have left, by class.
    free_slots: [Vec<Slot>; 4],
}

impl Fast {
    /// Rows may copy from the `reserved` registers, which keep their contents.
    pub fn run(&mut self, function: &mut MachineFunction, reserved: RegSet) -> Result<()> {
        let busy = notes::take(function, &mut self.notes, &mut self.values);
        mem::swap(&mut self.input, &mut function.rows);
        function.rows.clear();
        self.free_slots.iter_mut().for_each(Vec::clear);
        let mut forward = Forward {
            avx: function.features.contains(Features::AVX),
            cheap: RegSet::ALL.without(function.frame.preserved) | function.frame.always_saved,
            function,
            values: &mut self.values,
            free_slots: &mut self.free_slots,
            holders: [Virtual::at(0); Reg::PHYSICAL_COUNT],
            held: RegSet::NONE,
            dirty: RegSet::NONE,
            reserved: reserved | RegSet::STACK,
            pinned: busy,
            last_evicted: 0,
            exhausted: false,
        };
        for (row, &note) in self.input.iter().zip(&self.notes) {
            if row.op == Op::Copy {
                forward.copy(row, note);
            } else {
                forward.row(row, note);
            }
            forward.pinned = note.busy;
        }
        ensure!(!forward.exhausted, "{}", super::EXHAUSTED);
        Ok(())
    }
}

struct Forward<'a> {
    function: &'a mut MachineFunction,
    values: &'a mut Column<Virtual, Value>,
    free_slots: &'a mut [Vec<Slot>; 4],
    /// The value in each register of `held`.
    holders: [Virtual; Reg::PHYSICAL_COUNT],
    held: RegSet,
    /// The held registers whose value is in no slot.
    dirty: RegSet,
    reserved: RegSet,
    /// The registers that may not be written before the current row: the busy ones and its sources.
    pinned: RegSet,
    /// The registers whose use adds nothing to the prologue.
    cheap: RegSet,
    last_evicted: u32,
    avx: bool,
    exhausted: bool,
}

impl Forward<'_> {
    #[cfg_attr(feature = "speed", inline(always))]
    fn row(&mut self, input: &Row, note: Note) {
        let mut row = *input;
        let mut last_uses = note.last_uses;
        let tied = row.is_tied(self.avx);
        if tied && last_uses & 5 == 4 && commutes(&row) {
            commute(&mut row);
            last_uses ^= 5;
        }
        let sources = row.sources();
        let mut missing = false;
        for source in row.sources_mut() {
            if let Some(value) = source.as_virtual() {
                match self.register_of(value) {
                    Some(register) => {
                        self.pinned |= register.bit();
                        *source = register;
                    }
                    None => missing = true,
                }
            }
        }
        if missing {
            self.fetch_sources(&mut row, last_uses, if tied { note.hint } else { Hint::NONE });
        }
        let mut slots_to_free = false;
        for (index, source) in sources.into_iter().enumerate() {
            if last_uses & 1 << index != 0
                && let Some(value) = source.as_virtual()
            {
                slots_to_free |= self.release(value);
            }
        }
        let clobbered =
            if row.op == Op::Call && self.function.frame.returns_twice { RegSet::ALL } else { clobbers(&row) };
        if self.held.intersects(clobbered) {
            self.vacate(clobbered, note.busy);
        }
        let result = row.dst.as_virtual();
        if let Some(value) = result {
            let class = self.function.classes[value];
            let unusable = note.busy | row.writes;
            row.dst = if !tied {
                self.take(class, unusable, note.hint)
            } else if row.a.is_some() && !(self.held | unusable | self.reserved).has(row.a) {
                row.a
            } else {
                self.take(class, unusable | self.pinned, note.hint)
            };
        }
        if tied && row.a != row.dst {
            if row.a.is_some() {
                let class = result.map_or(Class::Int, |value| self.function.classes[value]);
                self.function.rows.push(Row::copy(size_read(&row, 0, class), row.dst, row.a));
            }
            row.a = row.dst;
        }
        let dst = row.dst;
        self.function.rows.push(row);
        if slots_to_free {
            for (index, source) in sources.into_iter().enumerate() {
                if last_uses & 1 << index != 0
                    && let Some(value) = source.as_virtual()
                {
                    self.free_slot(value);
                }
            }
        }
        if let Some(value) = result {
            self.define(value, dst, note);
        }
    }

    fn copy(&mut self, row: &Row, note: Note) {
        let (source, result) = (row.a.as_virtual(), row.dst.as_virtual());
        let from = source.map_or(Some(row.a), |value| self.register_of(value));
        let dying = source.filter(|_| note.last_uses != 0);
        if let Some(value) = dying {
            self.release(value);
        }
        let to = match (result, from) {
            // The value only passes through to its slot.
            (Some(_), Some(from)) if !note.result_read => from,
            (Some(value), Some(from)) if !(self.held | self.reserved).has(from) => {
                let safe = note.hint != Hint::CROSSES_CALL || RegSet::CALLEE_SAVED.has(from);
                let better = if safe { None } else { self.callee_saved(value, note.busy) };
                better.unwrap_or(from)
            }
            (Some(value), _) => {
                let unusable = note.busy | from.map_or(RegSet::NONE, Reg::bit);
                self.pinned |= unusable;
                self.take(self.function.classes[value], unusable, note.hint)
            }
            (None, _) => {
                if from != Some(row.dst) && self.held.has(row.dst) {
                    self.pinned |= from.map_or(RegSet::NONE, Reg::bit);
                    self.vacate(row.dst.bit(), note.busy);
                }
                row.dst
            }
        };
        match (from, source) {
            (Some(from), _) if from != to => self.function.rows.push(Row::copy(row.size, to, from)),
            (None, Some(value)) => self.load(value, to),
            _ => {}
        }
        if let Some(value) = dying {
            self.free_slot(value);
        }
        if let Some(value) = result {
            self.define(value, to, note);
        }
    }

    /// Gives a place to the sources of `row` that are still virtual, because they are in no register.
    #[inline(never)]
    fn fetch_sources(&mut self, row: &mut Row, last_uses: u8, hint: Hint) {
        if row.rm.kind == RmKind::Register
            && last_uses & 4 != 0
            && let Some(value) = row.rm.base.as_virtual()
            && reads_slot(row.op, self.function.classes[value])
        {
            row.rm = Rm::from(self.slot(value));
        }
        for (index, source) in row.sources_mut().into_iter().enumerate() {
            let Some(value) = source.as_virtual() else { continue };
            *source = self.register_of(value).unwrap_or_else(|| {
                let hint = if index == 0 { hint } else { Hint::NONE };
                let register = self.take(self.function.classes[value], self.pinned, hint);
                self.load(value, register);
                self.hold(value, register);
                register
            });
            self.pinned |= source.bit();
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn register_of(&self, value: Virtual) -> Option<Reg> {
        let register = self.values[value].register;
        (register != Value::NOWHERE).then(|| Reg::physical(register.into()))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn hold(&mut self, value: Virtual, register: Reg) {
        self.values[value].register = register.index() as u8;
        self.holders[register.index()] = value;
        self.held |= register.bit();
    }

    /// Takes a value out of its register, if it is in one. Returns whether it has a slot.
    #[cfg_attr(feature = "speed", inline(always))]
    fn release(&mut self, value: Virtual) -> bool {
        let value = &mut self.values[value];
        let register = RegSet((1u64 << value.register) as u32);
        value.register = Value::NOWHERE;
        self.held = self.held.without(register);
        self.dirty = self.dirty.without(register);
        value.slot.is_some()
    }

    /// Records that the last row left `value` in `register`.
    #[cfg_attr(feature = "speed", inline(always))]
    fn define(&mut self, value: Virtual, register: Reg, note: Note) {
        let shared = self.values[value].is_shared();
        if shared {
            self.store(value, register);
        }
        if note.result_read {
            self.hold(value, register);
            self.dirty |= register.bit().when(!shared);
        }
    }

    /// An empty register that is not `unusable`.
    #[cfg_attr(feature = "speed", inline(always))]
    fn take(&mut self, class: Class, unusable: RegSet, hint: Hint) -> Reg {
        let usable = class.registers().without(unusable | self.reserved);
        let free = usable.without(self.held);
        let wanted = if hint == Hint::CROSSES_CALL { RegSet::CALLEE_SAVED } else { hint.registers() };
        let Some(register) = (free & wanted).first().or((free & self.cheap).first()).or(free.first()) else {
            return self.evict(usable);
        };
        self.cheap |= register.bit();
        register
    }

    /// An empty register that keeps `value` across calls, unless its slot will.
    fn callee_saved(&self, value: Virtual, busy: RegSet) -> Option<Reg> {
        let usable = self.function.classes[value].registers() & RegSet::CALLEE_SAVED;
        usable.without(self.held | busy | self.reserved).first().filter(|_| !self.values[value].is_shared())
    }

    /// Empties one of the held registers `usable`, taking them in turn and those that need no store first.
    #[inline(never)]
    fn evict(&mut self, usable: RegSet) -> Reg {
        let clean = usable.without(self.dirty);
        let among = if clean == RegSet::NONE { usable } else { clean };
        let later = RegSet(among.0 & (!1 << self.last_evicted));
        let Some(register) = later.first().or(among.first()) else {
            self.exhausted = true;
            return Reg::RAX;
        };
        self.last_evicted = register.index() as u32;
        let value = self.holders[register.index()];
        if self.dirty.has(register) {
            self.store(value, register);
        }
        self.release(value);
        register
    }

    /// Moves the values in `clobbered` to other registers, or else to their slots.
    #[inline(never)]
    fn vacate(&mut self, clobbered: RegSet, busy: RegSet) {
        for register in (self.held & clobbered).iter() {
            let (value, dirty) = (self.holders[register.index()], self.dirty.has(register));
            let class = self.function.classes[value];
            let free = class.registers().without(self.held | self.pinned | clobbered | busy | self.reserved);
            self.release(value);
            if !dirty {
                continue;
            }
            // The last register is the least likely to be wanted for an argument.
            let spare = (free & self.cheap).last().or(free.first());
            let Some(spare) = spare else {
                self.store(value, register);
                continue;
            };
            self.function.rows.push(Row::copy(class.size(), spare, register));
            self.hold(value, spare);
            self.dirty |= spare.bit();
            self.cheap |= spare.bit();
        }
    }

    fn store(&mut self, value: Virtual, register: Reg) {
        let slot = self.slot(value);
        self.function.rows.push(spill(self.function.classes[value].size(), slot, register));
    }

    fn load(&mut self, value: Virtual, register: Reg) {
        let slot = self.slot(value);
        self.function.rows.push(reload(self.function.classes[value].size(), register, slot));
    }

    /// The slot of `value`, for a row that is about to name it.
    fn slot(&mut self, value: Virtual) -> Slot {
        let state = &mut self.values[value];
        let shared = state.is_shared();
        let slot = *state.slot.get_or_insert_with(|| {
            let class = self.function.classes[value];
            let size = class.size();
            let left = if shared { None } else { self.free_slots[class as usize].pop() };
            left.unwrap_or_else(|| self.function.add_slot(size.bytes(), size.slot_align()))
        });
        self.function.slots[slot].weight += 1;
        slot
    }

    /// Gives back the slot of a value that the region has read for the last time.
    #[inline]
    fn free_slot(&mut self, value: Virtual) {
        let state = &mut self.values[value];
        if let Some(slot) = state.slot
            && !state.is_shared()
        {
            state.slot = None;
            if !self.function.frame.returns_twice {
                self.free_slots[self.function.classes[value] as usize].push(slot);
            }
        }
    }
}
