//! Proves that an allocated function computes what the original does. It knows nothing of how it was allocated.
//!
//! The two are run side by side, symbolically. Copies, stores, reloads, recipes and plain jumps are *silent*: each
//! side passes its own. All other rows must pair off, and each operand must be in a place that is known, on every
//! path, to hold the value that the original names.

mod knowledge;
mod liveness;

use super::moves::{clobbers, commute, commutes, is_recipe, reads_slot, rematerialize, size_read};
use crate::Features;
use crate::flow::{ends, flags, is_marker};
use crate::machine::{Block, Class, Condition, MachineFunction, Op, Reg, RegSet, Rm, Row, Size};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use knowledge::{Knowledge, Place};
use liveness::Liveness;
use pilaster_ir::{Column, Result, bail, ensure, error};

/// A row of the original, and one of the allocated function.
type Pair = (usize, usize);

pub fn run(before: &MachineFunction, after: &MachineFunction) -> Result<()> {
    let avx = before.features.contains(Features::AVX);
    for (index, row) in after.rows.iter().enumerate() {
        let named = row.sources().into_iter().chain([row.dst]).all(|register| register.as_virtual().is_none());
        ensure!(named && (!row.is_tied(avx) || row.dst == row.a), "row {index} cannot be encoded");
    }
    let mut checker = Checker {
        live: Liveness::of(before),
        before: Code { function: before, labels: find_labels(before) },
        after: Code { function: after, labels: find_labels(after) },
        recipes: Vec::new(),
        known: BTreeMap::new(),
        due: BTreeSet::new(),
    };
    checker.go((0, 0), Knowledge::on_entry())?;
    while let Some(pair) = checker.due.pop_first() {
        checker.follow(pair, checker.known[&pair].clone())?;
    }
    Ok(())
}

fn find_labels(function: &MachineFunction) -> Column<Block, usize> {
    let mut labels = Column::filled(function.blocks.len(), usize::MAX);
    for (index, row) in function.rows.iter().enumerate().filter(|(_, row)| row.op == Op::Label) {
        labels[row.block()] = index;
    }
    labels
}

struct Code<'a> {
    function: &'a MachineFunction,
    labels: Column<Block, usize>,
}

impl Code<'_> {
    fn target(&self, block: Block) -> Result<usize> {
        ensure!(self.function.blocks[block].entered, "b{} is jumped to, but not marked as entered", block.number());
        Ok(self.labels[block])
    }

    /// Passes the silent rows from `index` on to `visit`, and returns the next other row, if one is ever reached.
    fn skip(&self, mut index: usize, mut visit: impl FnMut(usize, &Row) -> Result<()>) -> Result<Option<usize>> {
        for _ in &self.function.rows {
            let Some(row) = self.function.rows.get(index) else { break };
            if row.op == Op::Jump && row.condition == Condition::Always {
                index = self.target(row.block())?;
            } else if matches!(row.op, Op::Label | Op::Copy | Op::Spill | Op::Reload) || is_recipe(row) {
                visit(index, row)?;
                index += 1;
            } else {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn class(&self, register: Reg) -> Class {
        let physical = if register.is_vector() { Class::Vector256 } else { Class::Int };
        register.as_virtual().map_or(physical, |value| self.function.classes[value])
    }
}

struct Checker<'a> {
    before: Code<'a>,
    after: Code<'a>,
    live: Liveness,
    recipes: Vec<Row>,
    /// What holds on every path found so far, at the first pair of rows after a label.
    known: BTreeMap<Pair, Knowledge>,
    due: BTreeSet<Pair>,
}

/// The imaginary place that always holds a recipe's result.
fn recipe_place(recipes: &mut Vec<Row>, row: &Row, class: Class) -> Place {
    let recipe = rematerialize(row, class, Reg::NONE);
    Place::Recipe(recipes.iter().position(|known| *known == recipe).unwrap_or_else(|| {
        recipes.push(recipe);
        recipes.len() - 1
    }))
}

impl Checker<'_> {
    /// Follows an edge, and queues the rows that it leads to if less is now known there.
    fn go(&mut self, start: Pair, mut knowledge: Knowledge) -> Result<()> {
        if let Some((pair, _)) = self.pass_silent_rows(start, &mut knowledge)? {
            self.arrive(pair, knowledge);
        }
        Ok(())
    }

    fn arrive(&mut self, pair: Pair, knowledge: Knowledge) {
        if self.known.get_mut(&pair).is_none_or(|known| known.meet(&knowledge)) {
            self.known.entry(pair).or_insert(knowledge);
            self.due.insert(pair);
        }
    }

    /// Returns the next rows that must match, and whether a label lies before them.
    fn pass_silent_rows(&mut self, start: Pair, knowledge: &mut Knowledge) -> Result<Option<(Pair, bool)>> {
        let (mut labelled, mut flags_free) = (false, false);
        let original = self.before.skip(start.0, |index, row| {
            let class = self.before.class(row.dst);
            match row.op {
                Op::Label => {
                    labelled = true;
                    knowledge.keep(|name| self.live.is_live_into(row.block(), name));
                }
                Op::Copy => knowledge.alias(row.dst, row.a, row.size.widened().min(class.size())),
                Op::Undefined => knowledge.forget(row.dst),
                _ => knowledge.define(row.dst, recipe_place(&mut self.recipes, row, class), class.size()),
            }
            flags_free |= row.op == Op::Zero && class == Class::Int;
            self.live.dying(index, row).for_each(|name| knowledge.forget(name));
            Ok(())
        })?;
        let Some(original) = original else { return Ok(None) };
        let allocated = self.after.skip(start.1, |index, row| {
            let slot = || {
                let slot = row.rm.as_slot().filter(|&slot| self.after.function.slots[slot].size >= row.size.bytes());
                slot.map(Place::Slot).ok_or_else(|| error!("row {index} has no slot of its size"))
            };
            let (class, dst) = (self.after.class(row.dst), Place::Register(row.dst));
            match row.op {
                Op::Label => {}
                Op::Copy => knowledge.copy(dst, Place::Register(row.a), row.size.widened()),
                Op::Spill => knowledge.copy(slot()?, Place::Register(row.a), row.size),
                Op::Reload => knowledge.copy(dst, slot()?, row.size),
                _ => knowledge.copy(dst, recipe_place(&mut self.recipes, row, class), Size::B32),
            }
            knowledge.flags_intact &= flags_free || row.op != Op::Zero || class != Class::Int;
            Ok(())
        })?;
        let Some(allocated) = allocated else { bail!("row {original} of the original is missing") };
        Ok(Some(((original, allocated), labelled)))
    }

    /// Checks rows from `pair` up to the next label.
    fn follow(&mut self, mut pair: Pair, mut knowledge: Knowledge) -> Result<()> {
        loop {
            let (old, new) = (self.before.function.rows[pair.0], self.after.function.rows[pair.1]);
            self.step(pair, &mut knowledge)
                .map_err(|fault| error!("{fault}, where row {} `{old}` became row {} `{new}`", pair.0, pair.1))?;
            if old.op == Op::Jump {
                self.go((self.before.target(old.block())?, self.after.target(new.block())?), knowledge.clone())?;
            }
            pair = (pair.0 + 1, pair.1 + 1);
            if let Some(marker) = self.before.function.rows.get(pair.0).filter(|row| is_marker(row)) {
                self.follow_marker(marker, self.after.function.rows.get(pair.1), &knowledge)?;
                pair = (pair.0 + 1, pair.1 + 1);
            }
            if ends(&old) {
                return Ok(());
            }
            match self.pass_silent_rows(pair, &mut knowledge)? {
                Some((next, false)) => pair = next,
                Some((next, true)) => {
                    self.arrive(next, knowledge);
                    return Ok(());
                }
                None => return Ok(()),
            }
        }
    }

    fn follow_marker(&mut self, old: &Row, new: Option<&Row>, knowledge: &Knowledge) -> Result<()> {
        let (before, after) = (self.before.function, self.after.function);
        let Some(new) = new.filter(|new| new.op == old.op) else { bail!("`{old}` has left its instruction") };
        let (old_block, new_block);
        let (old_targets, new_targets) = if old.op == Op::Unwind {
            let clauses = |function: &MachineFunction, block| {
                function.exceptions.pads.iter().find(|pad| pad.0 == block).map(|pad| pad.1.clone())
            };
            (old_block, new_block) = ([old.block()], [new.block()]);
            ensure!(clauses(before, old.block()) == clauses(after, new.block()), "`{new}` catches something else");
            (&old_block[..], &new_block[..])
        } else {
            let targets = (before.table(old.table()), after.table(new.table()));
            let fixed = before.tables[old.table()].data_offset.is_none();
            ensure!(!fixed || targets.0 == targets.1, "an indirect jump has new targets");
            targets
        };
        for (old, new) in old_targets.iter().zip(new_targets).collect::<BTreeSet<_>>() {
            self.go((self.before.target(*old)?, self.after.target(*new)?), knowledge.clone())?;
        }
        Ok(())
    }

    fn step(&mut self, pair: Pair, knowledge: &mut Knowledge) -> Result<()> {
        let (old, mut new) = (self.before.function.rows[pair.0], self.after.function.rows[pair.1]);
        ensure!(knowledge.flags_intact || !flags::reads(&old), "the flags are lost");
        knowledge.flags_intact |= flags::replaces(&old);
        if new.op == Op::Lea && old.op != Op::Lea {
            knowledge.flags_intact = false;
            new = as_addition(&new, old.op)?;
        }
        let mut matched = self.compare(&old, &new, knowledge);
        if matched.is_err() && commutes(&old) {
            let mut commuted = old;
            commute(&mut commuted);
            matched = self.compare(&commuted, &new, knowledge).or(matched);
        }
        matched?;
        let reserved = RegSet::ALL.without(super::allocatable(self.before.function));
        for register in (old.reads | reserved).iter() {
            knowledge.require(register, Place::Register(register), self.before.class(register).size())?;
        }
        let twice = old.op == Op::Call && self.before.function.frame.returns_twice;
        knowledge.clobber(clobbers(&new) | RegSet::ALL.without(reserved).when(twice));
        self.live.dying(pair.0, &old).filter(|&name| name != old.dst).for_each(|name| knowledge.forget(name));
        for register in old.writes.iter() {
            knowledge.define(register, Place::Register(register), self.before.class(register).size());
        }
        if old.dst.is_some() {
            let class = self.before.class(old.dst);
            ensure!(class.registers().has(new.dst) && !old.writes.has(new.dst), "the result is in the wrong register");
            knowledge.define(old.dst, Place::Register(new.dst), class.size());
        }
        Ok(())
    }

    /// Checks that two rows do the same with the same values.
    fn compare(&mut self, old: &Row, new: &Row, knowledge: &Knowledge) -> Result<()> {
        let mut expected = Row { dst: new.dst, ..*old };
        for (operand, (name, register)) in expected.sources_mut().into_iter().zip(new.sources()).enumerate() {
            let class = self.before.class(*name);
            let size = size_read(old, operand, class);
            if name.is_some() && register.is_some() {
                knowledge.require(*name, Place::Register(register), size)?;
            } else if name.is_some() {
                ensure!(old.rm == Rm::from(*name) && reads_slot(old.op, class), "{name} cannot be read from memory");
                let loads = |recipe: &Row| recipe.op != Op::Lea && recipe.rm == new.rm;
                let recipes = (0..self.recipes.len()).filter(|&index| loads(&self.recipes[index])).map(Place::Recipe);
                let mut places = recipes.chain(new.rm.as_slot().map(Place::Slot));
                ensure!(
                    places.any(|place| knowledge.require(*name, place, size).is_ok()),
                    "{name} is not in memory there"
                );
            }
            *name = register;
        }
        if old.op == Op::Jump || (old.rm.as_register().is_some() && new.rm.is_memory()) {
            expected.rm = new.rm;
        }
        ensure!(expected == *new, "the rows differ");
        Ok(())
    }
}

/// The addition that a `lea` stands for.
fn as_addition(lea: &Row, op: Op) -> Result<Row> {
    let (row, Rm { base, index, offset, .. }) = (Row::new(op, lea.size).dst(lea.dst).a(lea.rm.base), lea.rm);
    Ok(match op {
        Op::Add if lea.rm == Rm::at(base).indexed(index, 0) => row.rm(index),
        Op::AddImm if lea.rm == Rm::at(base).plus(offset) => row.imm(offset),
        Op::SubImm if lea.rm == Rm::at(base).plus(offset) && offset != i32::MIN => row.imm(-offset),
        _ => bail!("the rows differ"),
    })
}
