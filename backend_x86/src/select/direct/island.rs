//! One row's code by the general selector and allocator, amid that of the direct pass.
//!
//! The selector sees the row's operands in fresh virtual registers, and is told that every value has other uses, so it
//! folds nothing. The allocator is kept away from the registers that hold anything else.

use super::Direct;
use super::place::{Kind, Sort};
use super::registers::bank;
use crate::allocate::clobbers;
use crate::machine::*;
use crate::select::survey::{Home, class_of, parts_of};
use crate::select::{Select, own_register};
use alloc::vec::Vec;
use core::mem;
use pilaster_ir::{Column, Entity, Inst, Opcode, Value};

/// With more values than this in general registers, they all go to slots, so that the island has room.
const MAX_KEPT_VALUES: u32 = 2;

#[derive(Default)]
pub(super) struct Scratch {
    classes: Column<Virtual, Class>,
    /// The operands that are not constants, each once.
    inputs: Vec<Value>,
}

impl Direct<'_, '_> {
    #[inline(never)]
    pub(super) fn unusual_row(&mut self, inst: Inst, opcode: Opcode) {
        let (function, dest) = (self.function, self.function.dest(inst));
        let operands = function.operands(inst);
        match opcode {
            Opcode::Invoke => {
                self.prepare_unwinding(inst);
                self.island(operands, dest, |select| select.any_call(inst));
                self.leave_to(function.targets(inst)[0]);
            }
            Opcode::Ret => {
                let buffer = self.select.tables.signature.result_buffer.filter(|_| operands.is_empty());
                self.island(if buffer.is_some() { buffer.as_slice() } else { operands }, None, |select| {
                    select.ret(inst)
                });
            }
            Opcode::Switch | Opcode::IndirectBr => {
                self.all_edge_moves(function.targets(inst));
                self.island(&operands[..1], None, |select| select.terminator(inst));
            }
            // A debugger finds the object by its saved address.
            Opcode::Alloca => {
                self.tables.places[self.function.dest(inst).expect("an object has an address")].last_use =
                    super::Position::MAX;
                self.island(operands, dest, |select| select.select(inst));
            }
            _ if opcode.is_terminator() => self.given_up = true,
            _ => self.island(operands, dest, |select| select.select(inst)),
        }
    }

    /// The home of a value that is no operand of the row. A row that names it cannot be allocated.
    fn stranger(&self) -> Home {
        Home { reg: Virtual::new(self.function.value_count()).into(), slot: None, uses: 2 }
    }

    pub(super) fn prepare_islands(&mut self) {
        if mem::replace(&mut self.has_islands, true) {
            return;
        }
        let (stranger, select) = (self.stranger(), &mut *self.select);
        let types = self.function.value_types().iter();
        select.out.classes.extend(types.map(|&ty| class_of(select.module, ty)).chain([Class::Int]));
        select.is_isolated = true;
        let survey = &mut select.tables.survey;
        survey.homes.reset(self.function.value_count(), stranger);
        survey.needed.reset(select.out.classes.len(), true);
    }

    pub(super) fn island(&mut self, operands: &[Value], dest: Option<Value>, write: impl FnOnce(&mut Select<'_>)) {
        if self.given_up {
            return;
        }
        self.prepare_islands();
        let mut inputs = mem::take(&mut self.tables.islands.inputs);
        self.gather_inputs(operands, &mut inputs);
        let start = self.select.tables.rows.len();
        self.pass_inputs(&inputs);
        let body = self.select.tables.rows.len();
        dest.into_iter().for_each(|dest| self.expect_result(dest));
        self.select.tables.survey.needed.resize(self.select.out.classes.len(), true);
        write(self.select);
        self.select.flags_live = false;
        self.given_up |= self.select.error.is_some() || !self.select.tables.constants.thread_variables.is_empty();

        let bit = |register: Reg| register.bit().when(register.is_physical());
        let named = |row: &Row| clobbers(row) | row.reads | bit(row.a);
        let fixed = self.select.tables.rows[body..].iter().fold(RegSet::NONE, |fixed, row| fixed | named(row));
        let mut kept = self.survivors().without(fixed);
        kept = kept.without(RegSet::GENERAL.when((kept & RegSet::GENERAL).count() > MAX_KEPT_VALUES));
        kept = kept.without(RegSet::VECTOR.when((kept & RegSet::VECTOR).count() > MAX_KEPT_VALUES));
        let used_dest = dest.filter(|&dest| self.tables.places[dest].last_use != 0);
        let result = used_dest.and_then(|dest| Some((dest, self.fetch_result(dest, kept)?)));
        self.renumber(start, dest);
        self.survivors().without(kept).iter().for_each(|register| self.spill(register));
        self.allocate(kept | self.promoted);
        self.given_up |= fixed.intersects(self.promoted);

        (self.held, self.locked) = (kept, RegSet::NONE);
        result.into_iter().for_each(|(dest, register)| self.define(dest, register));
        let stranger = self.stranger();
        for value in inputs.drain(..).chain(dest) {
            self.select.tables.survey.homes[value] = stranger;
        }
        self.select.out.classes.truncate(self.function.value_count() + 1);
        self.tables.islands.inputs = inputs;
    }

    /// Gives each operand a home, and lists those that are not constants.
    fn gather_inputs(&mut self, operands: &[Value], inputs: &mut Vec<Value>) {
        let stranger = self.stranger();
        for &operand in operands {
            let mut home = Home { reg: Reg::NONE, ..stranger };
            if self.function.is_constant(operand) {
                self.select.tables.survey.homes[operand] = home;
                continue;
            } else if self.select.tables.survey.homes[operand].reg != stranger.reg {
                continue;
            }
            let place = self.place(operand);
            match place.kind {
                Kind::Promoted => self.given_up = true,
                Kind::Variable => self.end_loans(place),
                Kind::Deferred | Kind::DeferredAddress => {
                    let register = self.take(bank(place));
                    self.move_to(register, operand);
                    self.set(operand, Kind::Register, register.index() as u32, 0);
                }
                _ => {}
            }
            match place.kind {
                Kind::Variable | Kind::Frame if place.offset == 0 => home.slot = Some(Slot::at(place.home)),
                _ => home.reg = self.select.temporary(self.select.class(operand)),
            }
            self.select.tables.survey.homes[operand] = home;
            inputs.push(operand);
        }
    }

    /// What arrives in physical registers is taken from them first.
    fn pass_inputs(&mut self, inputs: &[Value]) {
        for from_registers in [true, false] {
            for &input in inputs {
                let (place, dst) = (self.tables.places[input], self.select.tables.survey.homes[input].reg);
                match (place.is_in_register(), from_registers) {
                    _ if !dst.is_some() || place.kind == Kind::Promoted => {}
                    (true, true) => self.emit(Row::copy(place.size.widened(), dst, place.register())),
                    (true, false) if place.offset != 0 => self.emit(place.adjust(dst, dst)),
                    (false, false) if place.sort == Sort::Other => {
                        self.emit(Row::new(Op::Reload, self.select.class(input).size()).dst(dst).rm(place.slot()));
                    }
                    (false, false) => self.move_to(dst, input),
                    _ => {}
                }
            }
        }
    }

    fn expect_result(&mut self, dest: Value) {
        let (select, ty) = (&mut *self.select, self.function.ty(dest));
        let mut reg = own_register(dest);
        select.tables.survey.needed[Virtual::at(dest.number())] = self.tables.places[dest].last_use != 0;
        if select.module.types.is_aggregate(ty) {
            reg = select.out.classes.next_key().into();
            select.out.classes.extend(parts_of(select.module, &ty).iter().map(|&part| class_of(select.module, part)));
        }
        select.tables.survey.homes[dest].reg = reg;
    }

    /// Ends the island by putting its result in a register, which it returns, or else in its slots.
    fn fetch_result(&mut self, dest: Value, kept: RegSet) -> Option<Reg> {
        let (place, reg) = (self.tables.places[dest], self.select.tables.survey.homes[dest].reg);
        if place.sort != Sort::Other {
            let register = bank(place).without(kept).first().expect("few registers are kept");
            self.emit(Row::copy(place.size.widened(), register, reg));
            self.emit(Row::of(Op::Keep).reads(register.bit()));
            return Some(register);
        }
        let (module, ty, first) = (self.select.module, self.function.ty(dest), self.place(dest).home);
        for (index, &part) in (0..).zip(parts_of(module, &ty)) {
            self.emit(
                Row::new(Op::Spill, class_of(module, part).size()).a(reg.after(index)).rm(Slot::at(first + index)),
            );
        }
        None
    }

    /// Moves the rows from `start` on to where the allocator looks, with their registers numbered from zero.
    fn renumber(&mut self, start: usize, dest: Option<Value>) {
        let (select, classes) = (&mut *self.select, &mut self.tables.islands.classes);
        let (stranger, result) = (self.function.value_count(), dest.map(Value::index));
        classes.clear();
        classes.extend(select.out.classes.iter().skip(stranger).copied());
        if let Some(result) = result {
            classes[Virtual::at(0)] = select.out.classes[Virtual::new(result)];
        }
        let mut renumber = |reg: &mut Reg| {
            if let Some(number) = reg.as_virtual().map(Virtual::index) {
                self.given_up |= number <= stranger && Some(number) != result;
                *reg = Virtual::new(number.saturating_sub(stranger)).into();
            }
        };
        select.out.rows.extend(select.tables.rows.drain(start..).map(|mut row| {
            row.sources_mut().into_iter().for_each(&mut renumber);
            renumber(&mut row.dst);
            row
        }));
    }

    fn allocate(&mut self, reserved: RegSet) {
        let (select, classes) = (&mut *self.select, &mut self.tables.islands.classes);
        mem::swap(&mut select.out.classes, classes);
        self.given_up = self.given_up || self.tables.allocator.run(select.out, reserved).is_err();
        mem::swap(&mut select.out.classes, classes);
        select.tables.rows.append(&mut select.out.rows);
    }
}
