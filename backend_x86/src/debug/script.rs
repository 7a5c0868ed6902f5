//! Lists what the finished code does to the places that hold values.
//!
//! Allocation and tidying remove most copies, and debug records never were rows. So after each marked row, the selected
//! code is followed up to the next marked row, and what stood between them is replayed as if it ran at no cost. That is
//! how a register is known to hold a phi or a variable. Where the way is in any doubt, everything is forgotten.

use super::Subject;
use super::values::Source;
use super::variables::{Input, Variables};
use crate::abi;
use crate::allocate::clobbers;
use crate::flow::{ends, is_marker};
use crate::machine::{Block, Condition, Form, Op, Reg, RegSet, RmKind, Row, Size, Slot, Virtual};
use crate::select::Selector;
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::analysis::Groups;
use pilaster_ir::{Column, Inst, Value, entity};

/// The most selected rows that may have vanished between two marked ones.
const MAX_ROWS_REPLAYED: usize = 2000;
/// The most jumps without a mark that are followed to find a row with one.
const MAX_JUMPS_FOLLOWED: usize = 4;
/// Variables that have gone out of scope are dropped after every so many assignments.
const ASSIGNMENTS_PER_PRUNING: usize = 16;

entity! {
    /// Code that is entered only at its top.
    pub Segment
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Fixed(Value),
    Slot(Slot),
    /// At this offset from the first stack argument.
    Argument(u32),
    Register(Reg),
}

/// What a place may hold the latest value of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Input(Input),
    Virtual(Virtual),
}

/// Sizes say how many of a value's bytes are meant.
#[derive(Clone, Copy)]
pub enum Action {
    /// The code at this offset starts with things as they are now.
    Observe(u32),
    /// Control may go to the block, after so many of the next actions, which are only for that way.
    Branch(Block, u32),
    Clobber(RegSet),
    Overwrite(Slot),
    OverwriteArguments,
    /// The first place, which is empty, gets what the second has.
    Move(Place, Place, Size),
    Put(Holder, Place, Size),
    /// The first is wherever the second is.
    Alias(Holder, Virtual, Size),
    Forget(Virtual),
    /// Forgets what the assignment with this index replaces.
    Assign(u32),
    /// Forgets the variables whose scope ends before this row of the IR.
    Prune(Inst),
    ForgetAll,
}

#[derive(Default)]
pub struct Script {
    pub actions: Vec<Action>,
    /// Where each segment's actions start.
    pub starts: Column<Segment, u32>,
    pub segment_of: Column<Block, Option<Segment>>,
    /// For each selected row and for the end, the assignments in front of it.
    anchored: Groups<Position, u32>,
    anchors: Vec<(Position, u32)>,
    /// The virtual registers that some variable may get its value from.
    matters: Column<Virtual, bool>,
    copied_from: Groups<Virtual, Virtual>,
    /// The index of each block's label, among the selected rows and among the finished ones.
    labels: Column<Block, [u32; 2]>,
    /// For each finished row and for the end, the first row from there on that has a mark or leaves.
    next_stop: Vec<u32>,
    /// The last row that had a table with each selected block in it.
    last_table: Column<Block, u32>,
}

entity! {
    /// The index of a selected row.
    Position
}

fn mark_of(row: &Row) -> Option<usize> {
    row.mark.index().filter(|_| row.op != Op::Label)
}

impl Script {
    pub(super) fn write(&mut self, subject: Subject<'_>, selector: &Selector, variables: &Variables) {
        self.actions.clear();
        self.starts.reset(1, 0);
        self.segment_of.reset(subject.machine.blocks.len(), None);
        self.last_table.reset(subject.machine.blocks.len(), u32::MAX);
        self.anchor(subject, variables);
        self.find_what_matters(subject, variables);
        self.index(subject);
        let mut writer = Writer { script: self, subject, variables, has_observed: false };
        writer.parameters(selector);
        writer.replay(Some(0), 0);
        writer.rows();
    }

    /// Puts each assignment in front of the first selected row that is for its row of the IR, or for a later one.
    fn anchor(&mut self, Subject { function, selected, .. }: Subject<'_>, variables: &Variables) {
        let (assignments, mut due) = (&variables.assignments, 0..0);
        self.anchors.clear();
        for (position, row) in (0..).map(Position::at).zip(&selected.rows) {
            let starts_block = row.op == Op::Label && (row.block().number() as usize) < function.block_count();
            let reached = if starts_block { Some(usize::MAX) } else { row.mark.index() };
            while !due.is_empty() && Some(assignments[due.start].before.number() as usize) <= reached {
                self.anchors.extend(due.next().map(|index| (position, index as u32)));
            }
            if starts_block {
                let rows = function.rows(pilaster_ir::Block::at(row.block().number())).indices();
                let first = |row| assignments.partition_point(|assignment| (assignment.before.number() as usize) < row);
                due = first(rows.start)..first(rows.end);
            }
        }
        self.anchored.rebuild(selected.rows.len() + 1, self.anchors.iter().copied());
    }

    fn find_what_matters(&mut self, Subject { selected, .. }: Subject<'_>, variables: &Variables) {
        let sources = variables.assignments.iter().flat_map(|assignment| &assignment.sources);
        let mut stack = Vec::from_iter(sources.filter_map(|source| match *source {
            Source::Moving(register) => Some(register),
            Source::Fixed(_) => None,
        }));
        let copies = selected.rows.iter().filter(|row| row.op == Op::Copy);
        let copies = copies.filter_map(|row| row.dst.as_virtual().zip(row.a.as_virtual()));
        let highest = copies.clone().flat_map(<[Virtual; 2]>::from).chain(stack.iter().copied()).max();
        let count = highest.map_or(0, |highest| highest.number() as usize + 1);
        self.copied_from.rebuild(count, copies);
        self.matters.reset(count, false);
        while let Some(register) = stack.pop() {
            if !core::mem::replace(&mut self.matters[register], true) {
                stack.extend(&self.copied_from[register]);
            }
        }
    }

    fn index(&mut self, Subject { selected, machine, .. }: Subject<'_>) {
        self.labels.reset(machine.blocks.len(), [u32::MAX - 1; 2]);
        for (stage, rows) in [&selected.rows, &machine.rows].into_iter().enumerate() {
            let labels = (0..).zip(rows).filter(|(_, row)| row.op == Op::Label);
            labels.for_each(|(index, row)| self.labels[row.block()][stage] = index);
        }
        self.next_stop.clear();
        self.next_stop.resize(machine.rows.len() + 1, machine.rows.len() as u32);
        for (index, row) in machine.rows.iter().enumerate().rev() {
            let stops = mark_of(row).is_some() || row.op == Op::Jump || ends(row);
            self.next_stop[index] = if stops { index as u32 } else { self.next_stop[index + 1] };
        }
    }
}

struct Writer<'a> {
    script: &'a mut Script,
    subject: Subject<'a>,
    variables: &'a Variables,
    has_observed: bool,
}

/// The finished rows.
impl Writer<'_> {
    fn push(&mut self, action: Action) {
        self.script.actions.push(action);
    }

    fn tracked(&self, register: Reg) -> Option<Virtual> {
        register.as_virtual().filter(|&register| self.script.matters.get(register) == Some(&true))
    }

    fn parameters(&mut self, selector: &Selector) {
        for (index, &parameter) in self.subject.function.arguments().iter().enumerate() {
            let place = match selector.parameter_place(index) {
                Some(abi::Place::Register(register)) => Place::Register(register),
                Some(abi::Place::Stack(offset)) => Place::Argument(offset),
                _ => continue,
            };
            if let Some(register) = selector.register_of(parameter).and_then(|register| self.tracked(register.into())) {
                self.push(Action::Put(Holder::Virtual(register), place, Size::B32));
            }
        }
    }

    fn rows(&mut self) {
        let Subject { machine, offsets, .. } = self.subject;
        let mut falls_in = true;
        for (index, row) in machine.rows.iter().enumerate() {
            if row.op == Op::Label && (machine.blocks[row.block()].entered || !falls_in) {
                self.start_segment(index, falls_in);
                falls_in = true;
            } else if !falls_in && !is_marker(row) {
                self.push(Action::ForgetAll);
            }
            if offsets[index] < offsets[index + 1] {
                // The prologue changes nothing that holds a value.
                let offset = if core::mem::replace(&mut self.has_observed, true) { offsets[index] } else { 0 };
                self.push(Action::Observe(offset));
            }
            self.effects(row, offsets[index]..offsets[index + 1]);
            self.ways_on(index, row, falls_in && !ends(row));
            falls_in &= !ends(row);
        }
    }

    fn start_segment(&mut self, index: usize, falls_in: bool) {
        let block = self.subject.machine.rows[index].block();
        if falls_in {
            self.push(Action::Branch(block, 0));
        }
        self.script.segment_of[block] = Some(self.script.starts.push(self.script.actions.len() as u32));
        if let Some(inst) = self.goal(index).and_then(|goal| self.subject.selected.rows[goal].mark.index()) {
            self.push(Action::Prune(Inst::at(inst as u32)));
        }
    }

    fn effects(&mut self, row: &Row, code: Range<u32>) {
        let selected = mark_of(row).map(|index| &self.subject.selected.rows[index]);
        let spill_slot = row.rm.as_slot().filter(|slot| slot.number() as usize >= self.subject.selected.slot_count);
        let only_reads = row.dst.is_some()
            || matches!(
                row.op,
                Op::Cmp | Op::CmpTo | Op::CmpImm | Op::Test | Op::TestImm | Op::Call | Op::JumpIndirect
            )
            || matches!(row.op, Op::MulWide | Op::ImulWide | Op::Div | Op::Idiv | Op::Ucomiss | Op::Ucomisd);
        let written = if row.dst.is_some() {
            Some(Place::Register(row.dst))
        } else {
            spill_slot.filter(|_| !only_reads).map(Place::Slot)
        };
        let moved = match row.op {
            Op::Copy | Op::Spill => Some(Place::Register(row.a)),
            Op::Reload => row.rm.as_slot().map(Place::Slot),
            _ => None,
        };
        // A move's result is wherever its source is, even if the move has been sent elsewhere.
        selected.filter(|_| moved.is_some()).into_iter().for_each(|selected| self.vanished(selected));
        if moved.is_some() && moved == written {
            return;
        }
        let unsaved = match row.op {
            Op::Return | Op::TailCall => self.subject.machine.frame.preserved,
            Op::Enter => Reg::R11.bit(),
            _ => clobbers(row),
        };
        if unsaved != RegSet::NONE {
            self.push(Action::Clobber(unsaved));
        }
        match written {
            Some(Place::Slot(slot)) => self.push(Action::Overwrite(slot)),
            _ if row.rm.kind == RmKind::Incoming && (!only_reads || row.op == Op::Lea) => {
                self.push(Action::OverwriteArguments)
            }
            _ => {}
        }
        // A debugger looks within a call from the frames above it, and may stop within an epilogue.
        if row.op.form().contains(Form::PSEUDO) && written.is_none() && row.op != Op::Jump && code.len() > 1 {
            self.push(Action::Observe(code.start + 1));
        }
        if let Some((to, from)) = written.zip(moved) {
            self.push(Action::Move(to, from, row.size));
        } else if let Some(result) = selected.and_then(|selected| self.tracked(selected.dst)) {
            self.push(Action::Forget(result));
            if let Some(place) = written.filter(|_| row.op != Op::Undefined) {
                self.push(Action::Put(
                    Holder::Virtual(result),
                    place,
                    if row.dst.is_some() { Size::B32 } else { row.size },
                ));
            }
        }
    }

    /// Follows each way on from the finished row with this index.
    fn ways_on(&mut self, index: usize, row: &Row, falls_on: bool) {
        let Subject { selected, machine, .. } = self.subject;
        let original = mark_of(row).map(|position| (position, &selected.rows[position]));
        let same = original.filter(|(_, original)| original.op == row.op);
        let mut next = original.map(|(position, _)| position + 1);
        match row.op {
            Op::Jump if original.is_none() && row.condition == Condition::Always => {
                self.push(Action::Branch(row.block(), 0))
            }
            Op::Jump | Op::Unwind => {
                let mut taken = same.map(|(_, original)| self.after_label(original.block()));
                match same.map(|(_, original)| original.condition) {
                    Some(condition) if condition == row.condition => {}
                    Some(condition) if condition != Condition::Always && condition.inverse() == row.condition => {
                        core::mem::swap(&mut taken, &mut next);
                    }
                    _ => (taken, next) = (None, None),
                }
                self.branch(taken, row.block());
            }
            Op::Edges => {
                for entry in machine.tables[row.table()].blocks.clone().map(|entry| entry as usize) {
                    let first = same.and(selected.table_blocks.get(entry).copied());
                    if first.is_none_or(|first| {
                        core::mem::replace(&mut self.script.last_table[first], index as u32) != index as u32
                    }) {
                        self.branch(first.map(|first| self.after_label(first)), machine.table_blocks[entry]);
                    }
                }
            }
            _ => {}
        }
        let goes_on = falls_on || machine.rows.get(index + 1).is_some_and(is_marker);
        if goes_on && (original.is_some() || (row.op == Op::Jump && falls_on)) {
            self.replay(next, index + 1);
        }
    }

    fn branch(&mut self, from: Option<usize>, to: Block) {
        let start = self.script.actions.len();
        self.push(Action::Branch(to, 0));
        self.replay(from, self.script.labels[to][1] as usize);
        self.script.actions[start] = Action::Branch(to, (self.script.actions.len() - start - 1) as u32);
    }
}

/// The selected rows.
impl Writer<'_> {
    fn after_label(&self, block: Block) -> usize {
        self.script.labels[block][0] as usize + 1
    }

    /// The mark of the first marked row that runs from the finished row `index` on.
    fn goal(&self, mut index: usize) -> Option<usize> {
        for _ in 0..=MAX_JUMPS_FOLLOWED {
            let row = self.subject.machine.rows.get(*self.script.next_stop.get(index)? as usize)?;
            if mark_of(row).is_some() || row.op != Op::Jump || row.condition != Condition::Always {
                return mark_of(row);
            }
            index = self.script.labels[row.block()][1] as usize;
        }
        None
    }

    /// Replays from the selected row `from` up to the one that the finished row `index` leads to.
    fn replay(&mut self, from: Option<usize>, index: usize) {
        let start = self.script.actions.len();
        if from.zip(self.goal(index)).and_then(|(from, goal)| self.replay_to(from, goal)).is_none() {
            self.script.actions.truncate(start);
            self.push(Action::ForgetAll);
        }
    }

    fn replay_to(&mut self, mut position: usize, goal: usize) -> Option<()> {
        for _ in 0..MAX_ROWS_REPLAYED {
            let row = self.subject.selected.rows.get(position)?;
            for index in 0..self.script.anchored[Position::at(position as u32)].len() {
                self.assign(self.script.anchored[Position::at(position as u32)][index]);
            }
            position = match row.op {
                _ if position == goal => return Some(()),
                Op::Jump if row.condition == Condition::Always => self.after_label(row.block()),
                // A row that has an effect cannot have vanished, so it has lost its mark.
                _ if row.op == Op::Jump || ends(row) || row.writes != RegSet::NONE => return None,
                _ => {
                    self.vanished(row);
                    position + 1
                }
            };
        }
        None
    }

    fn vanished(&mut self, row: &Row) {
        let Some(result) = self.tracked(row.dst).filter(|_| row.op != Op::Copy || row.dst != row.a) else { return };
        let holder = Holder::Virtual(result);
        self.push(Action::Forget(result));
        match row.a.as_virtual() {
            _ if row.op != Op::Copy => {}
            Some(source) => self.push(Action::Alias(holder, source, row.size)),
            None => self.push(Action::Put(holder, Place::Register(row.a), row.size)),
        }
    }

    fn assign(&mut self, index: u32) {
        let assignment = &self.variables.assignments[index as usize];
        if (index as usize).is_multiple_of(ASSIGNMENTS_PER_PRUNING) {
            self.push(Action::Prune(assignment.before));
        }
        self.push(Action::Assign(index));
        for (input, source) in assignment.inputs.zip(&assignment.sources) {
            self.push(match *source {
                Source::Fixed(value) => Action::Put(Holder::Input(input), Place::Fixed(value), Size::B32),
                Source::Moving(register) => Action::Alias(Holder::Input(input), register, Size::B32),
            });
        }
    }
}
