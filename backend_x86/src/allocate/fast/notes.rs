//! The backward pass, which tells the forward pass what lies ahead of each row.

use crate::machine::{MachineFunction, Op, Reg, RegSet, Slot, Virtual};
use alloc::vec::Vec;
use pilaster_ir::Column;

/// Where a new value is best put: a physical register's index, or one of the constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hint(u8);

impl Hint {
    pub const NONE: Hint = Hint(32);
    /// The value is still needed after a call.
    pub const CROSSES_CALL: Hint = Hint(33);

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn registers(self) -> RegSet {
        RegSet((1u64 << self.0) as u32)
    }
}

/// What follows one row.
#[derive(Clone, Copy)]
pub struct Note {
    /// The physical registers whose contents later rows need.
    pub busy: RegSet,
    /// A bit for each of the row's sources that the region does not read again.
    pub last_uses: u8,
    /// Whether the region reads the row's result.
    pub result_read: bool,
    pub hint: Hint,
}

/// What both passes know of a virtual register.
#[derive(Clone, Copy)]
pub struct Value {
    /// In the backward pass, the region in which a use awaits a definition, or zero.
    awaited_in: u32,
    /// How many calls follow that region's last use.
    later_calls: u32,
    pub slot: Option<Slot>,
    hint: Hint,
    escapes: bool,
    /// The index of the register that holds it, or [`Value::NOWHERE`].
    pub register: u8,
}

impl Value {
    pub const NOWHERE: u8 = 32;
    const UNSEEN: Value =
        Value { awaited_in: 0, later_calls: 0, slot: None, hint: Hint::NONE, escapes: false, register: Value::NOWHERE };

    /// Whether some region reads it without having written it.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_shared(&self) -> bool {
        self.escapes || self.awaited_in != 0
    }
}

/// Fills `notes`, one for each row, and `values`. Returns the registers that are busy on entry.
pub fn take(function: &MachineFunction, notes: &mut Vec<Note>, values: &mut Column<Virtual, Value>) -> RegSet {
    values.reset(function.classes.len(), Value::UNSEEN);
    notes.resize(function.rows.len(), Note { busy: RegSet::NONE, last_uses: 0, result_read: false, hint: Hint::NONE });
    let (mut region, mut calls, mut busy) = (1, 0, RegSet::NONE);
    for (index, (row, note)) in function.rows.iter().zip(notes).enumerate().rev() {
        *note = Note { busy, last_uses: 0, result_read: false, hint: Hint::NONE };
        if row.op == Op::Label {
            if index > 0 && function.blocks[row.block()].entered {
                region += 1;
                busy = RegSet::NONE;
            }
            continue;
        }
        busy = busy.without(row.writes);
        if let Some(dst) = row.dst.as_virtual() {
            let value = &mut values[dst];
            if value.awaited_in == region {
                note.result_read = true;
                note.hint = if value.later_calls == calls { value.hint } else { Hint::CROSSES_CALL };
            } else {
                value.escapes |= value.awaited_in != 0;
            }
            value.awaited_in = 0;
        } else if row.dst.is_physical() {
            busy = busy.without(row.dst.bit());
            note.hint = Hint(row.dst.index() as u8);
        }
        busy |= row.reads;
        calls += u32::from(row.op == Op::Call);
        let mut read = |source: Reg, bit: u8, hint: Hint| {
            if !source.is_some() {
                return;
            }
            let Some(source) = source.as_virtual() else { return busy |= source.bit() };
            let value = &mut values[source];
            if value.awaited_in != region {
                value.escapes |= value.awaited_in != 0;
                (value.awaited_in, value.later_calls, value.hint) = (region, calls, hint);
                note.last_uses |= bit;
            }
        };
        let hint = note.hint;
        read(row.a, 1, hint);
        read(row.b, 2, Hint::NONE);
        read(row.rm.base, 4, Hint::NONE);
        read(row.rm.index, 8, Hint::NONE);
    }
    busy
}
