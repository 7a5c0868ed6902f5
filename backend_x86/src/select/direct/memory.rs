//! Loads and stores. A load of a variable has no code: its value is on loan until the variable is next stored to.

use super::Direct;
use super::place::{Kind, Place, Sort};
use super::registers::bank;
use crate::machine::*;
use core::hint::select_unpredictable;
use pilaster_ir::{Access, Inst, Ordering, Value};

/// With more loans than this outstanding at a store, all end, so that no store looks at many.
const MAX_LOANS: usize = 16;

impl Direct<'_, '_> {
    /// Does a load that needs no code, if this is one.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn borrow_variable(&mut self, dest: Value, pointer: Value) -> bool {
        let (to, from) = (self.tables.places[dest], self.tables.places[pointer]);
        // Whether a variable has a register is hard to predict.
        let is_promoted = from.kind == Kind::Promoted;
        let (kind, unfit) =
            select_unpredictable(is_promoted, (Kind::Borrowed, Sort::Float), (Kind::Loaded, Sort::Other));
        let is_free = (is_promoted | (from.kind == Kind::Variable)) && to.sort < unfit && self.is_local(to);
        if is_free {
            self.lend(dest, kind, from.home, 0);
        }
        is_free
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn load(&mut self, inst: Inst, pointer: Value) -> Option<()> {
        let ((dest, to), from) = (self.usual_dest(inst)?, self.place(pointer));
        match from.kind {
            Kind::Promoted if to.sort == Sort::Float => {
                let register = self.for_result(RegSet::VECTOR);
                self.emit(Row::new(Op::MovToVector, to.size).dst(register).rm(from.register()));
                self.define(dest, register);
            }
            Kind::Promoted => self.define(dest, from.register()),
            _ if from.sort == Sort::Other => return None,
            _ => self.load_from_memory(inst, dest, pointer),
        }
        Some(())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn load_from_memory(&mut self, inst: Inst, dest: Value, pointer: Value) {
        let (address, to) = (self.address(pointer), self.tables.places[dest]);
        if self.is_for_next_row(to) && self.select.is_plain_access(inst) {
            return self.defer(dest, Kind::Deferred, address);
        }
        let register = self.for_result(bank(to));
        self.emit(to.load(register, address));
        self.define(dest, register);
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn lend(&mut self, dest: Value, kind: Kind, home: u32, offset: i32) {
        self.loans_end = self.loans_end.max(self.tables.places[dest].last_use);
        self.set(dest, kind, home, offset);
        self.tables.loans.push(dest);
    }

    /// Gives registers of their own to the values that stand for `variable` and outlast the current row.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn end_loans(&mut self, variable: Place) {
        if self.loans_end <= self.end { self.tables.loans.clear() } else { self.recall(variable) }
    }

    #[inline(never)]
    fn recall(&mut self, variable: Place) {
        let lent = (if variable.kind == Kind::Promoted { Kind::Borrowed } else { Kind::Loaded }, variable.home);
        let mut loans = core::mem::take(&mut self.tables.loans);
        loans.retain(|&loan| self.tables.places[loan].last_use > self.end);
        let are_too_many = loans.len() > MAX_LOANS;
        loans.retain(|&loan| {
            let place = self.tables.places[loan];
            let ends = are_too_many || (place.kind, place.home) == lent;
            if ends {
                let register = self.for_result(bank(place).without(self.locked));
                self.move_to(register, loan);
                self.hold(loan, register, 0);
            }
            !ends
        });
        self.tables.loans = loans;
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn store(&mut self, inst: Inst, value: Value, pointer: Value) -> Option<()> {
        let to = self.place(pointer);
        if to.sort == Sort::Other || self.tables.places[value].sort == Sort::Other {
            return None;
        }
        let address = match to.kind {
            Kind::Promoted => {
                self.assign(to, value);
                return Some(());
            }
            Kind::Variable => {
                self.end_loans(to);
                let from = self.tables.places[value];
                if (from.kind, from.home) == (Kind::Loaded, to.home) && from.sort == Sort::Integer {
                    self.emit(Row::new(Op::AddImm, from.size).rm(to.slot()).imm(from.offset));
                    return Some(());
                }
                to.slot()
            }
            _ if self.function.detail::<Access>(inst).ordering() == Ordering::SeqCst => return None,
            _ => self.address(pointer),
        };
        self.store_to(value, address);
        Some(())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn store_to(&mut self, value: Value, address: Rm) {
        let place = self.place(value);
        if place.kind == Kind::Immediate {
            return self.emit(Row::new(Op::StoreImm, place.size).rm(address).imm(place.offset));
        }
        let source = self.reg(value);
        self.emit(place.store(source, address));
    }

    /// Stores to a variable that lives in a register.
    fn assign(&mut self, variable: Place, value: Value) {
        self.end_loans(variable);
        let (dst, place) = (variable.register(), self.place(value));
        if (place.size.bytes() as i32) < variable.offset {
            // Only the moves of one or two bytes keep the rest of a register.
            self.given_up |= place.size == Size::B4;
            let source = self.reg(value);
            self.emit(Row::new(Op::Mov, place.size).dst(dst).rm(source));
        } else if place.sort == Sort::Float {
            let source = self.reg(value);
            self.emit(Row::new(Op::MovFromVector, place.size).dst(dst).a(source));
        } else {
            self.move_to(dst, value);
            if place.kind == Kind::Register {
                self.read(place);
            }
        }
    }
}
