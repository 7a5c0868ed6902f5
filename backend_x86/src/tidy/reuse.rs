//! Removes rows whose result is already there: moves, constants and comparisons.
//!
//! It goes forwards, and forgets everything at a label that is jumped to.

use super::liveness::{read_by, written_by};
use crate::allocate::clobbers;
use crate::flow::{ends, flags};
use crate::machine::{Condition, MachineFunction, Op, Reg, RegSet, Row, Size};

pub fn run(function: &mut MachineFunction) {
    let mut known = Known { origins: [None; Reg::PHYSICAL_COUNT], valid: RegSet::NONE, flags: None };
    let (rows, mut kept) = (&mut function.rows, 0);
    for index in 0..rows.len() {
        let row = rows[index];
        if row.op == Op::Label && function.blocks[row.block()].entered {
            (known.valid, known.flags) = (RegSet::NONE, None);
        } else if known.has_result(&row, rows) || known.has_flags(&row, rows, index + 1) {
            continue;
        }
        rows[kept] = row;
        known.learn(rows, kept);
        kept += 1;
    }
    rows.truncate(kept);
}

/// Facts, each as the index of the kept row that made it true.
struct Known {
    /// For each register in `valid`, the move or constant that it still agrees with.
    origins: [Option<u32>; Reg::PHYSICAL_COUNT],
    valid: RegSet,
    /// The row that set the flags, whose operands, or else whose result, are unchanged since.
    flags: Option<u32>,
}

impl Known {
    fn origin<'a>(&self, register: Reg, rows: &'a [Row]) -> Option<&'a Row> {
        self.origins[register.index()].filter(|_| self.valid.has(register)).map(|index| &rows[index as usize])
    }

    #[inline]
    fn has_result(&self, row: &Row, rows: &[Row]) -> bool {
        let covers = |origin: &&Row| origin.size >= row.size;
        let mirrors_slot = |register| {
            self.origin(register, rows)
                .filter(covers)
                .is_some_and(|origin| origin.op != Op::Copy && origin.rm == row.rm)
        };
        let is_copy = |dst, source| {
            self.origin(dst, rows).filter(covers).is_some_and(|origin| origin.op == Op::Copy && origin.a == source)
        };
        match row.op {
            Op::Copy => is_copy(row.dst, row.a) || is_copy(row.a, row.dst),
            Op::Reload => mirrors_slot(row.dst),
            Op::Spill => mirrors_slot(row.a),
            Op::Constant | Op::Zero => self.origin(row.dst, rows) == Some(row),
            _ => false,
        }
    }

    /// Whether the rows from `next` on would do the same with the present flags as with those of `row`.
    #[inline]
    fn has_flags(&self, row: &Row, rows: &[Row], next: usize) -> bool {
        use Op::*;
        let Some(setter) = self.flags.map(|index| &rows[index as usize]) else { return false };
        if !setter.dst.is_some() {
            return setter == row;
        }
        if *row != Row::new(Test, setter.size).a(setter.dst).rm(setter.dst) {
            return false;
        }
        let by_result = |reader: &Row| {
            matches!(reader.condition, Condition::Equal | Condition::NotEqual | Condition::Sign | Condition::NoSign)
        };
        match setter.op {
            And | AndImm | Or | OrImm | Xor | XorImm => true,
            Add | AddImm | Sub | SubImm | Neg | ShlImm | ShrImm | SarImm => {
                flags::all_readers(&rows[next..], by_result)
            }
            _ => false,
        }
    }

    #[inline]
    fn learn(&mut self, rows: &[Row], index: usize) {
        let row = &rows[index];
        let changed = clobbers(row);
        self.valid = self.valid.without(changed);
        for register in self.valid.iter() {
            let stale = |origin: &Row| match origin.op {
                Op::Copy => changed.has(origin.a),
                _ => row.op == Op::Spill && origin.rm == row.rm,
            };
            if self.origin(register, rows).is_some_and(stale) {
                self.valid = self.valid.without(register.bit());
            }
        }
        if matches!(row.op, Op::Copy | Op::Reload | Op::Spill | Op::Constant | Op::Zero) && row.a != Reg::RSP {
            let register = if row.op == Op::Spill { row.a } else { row.dst };
            self.origins[register.index()] = Some(index as u32);
            self.valid |= register.bit().when(register != Reg::RSP);
        }
        let subjects = |setter: &Row| if setter.dst.is_some() { written_by(setter) } else { read_by(setter) };
        let compares = matches!(row.op, Op::Cmp | Op::CmpImm | Op::Test | Op::TestImm) && !row.rm.is_memory();
        self.flags = if flags::replaces(row) && (compares || (row.dst.is_some() && row.size >= Size::B4)) {
            Some(index as u32)
        } else {
            self.flags.filter(|&setter| {
                flags::keeps(row) && !ends(row) && !changed.intersects(subjects(&rows[setter as usize]))
            })
        };
    }
}
