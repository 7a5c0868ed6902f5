//! How to get each value, and the operands that come of that.
//!
//! Nothing here changes the flags, except to clear a register.

use super::registers::{GENERAL, bank};
use super::{Direct, Position};
use crate::machine::*;
use crate::object::Symbol;
use crate::select::constant::MAX_SYMBOL_OFFSET;
use crate::select::survey::{class_of, parts_of};
use pilaster_ir::{Def, Entity, Global, Type, Value, zero_extend};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Nothing has met it yet.
    Unset,
    /// In a register of its own.
    Register,
    /// In the register of a variable, until that is next stored to.
    Borrowed,
    /// In the slot of a variable, until that is next stored to.
    Loaded,
    /// In a slot, until its last use in this block.
    Spilled,
    /// In a slot, for good. Such a value is stored there when it is defined, unless it shares another's.
    Saved,
    /// The address of a slot.
    Frame,
    /// The address of a slot that is only ever loaded from and stored to, as a whole or from its start.
    Variable,
    /// Such a variable, but in a register.
    Promoted,
    Immediate,
    /// The address of a global that an instruction can name.
    Symbol,
    /// Any other constant.
    Constant,
    /// What is at the deferred memory operand.
    Deferred,
    DeferredAddress,
    /// In the flags, for the branch that follows.
    Flags,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sort {
    /// An integer or a plain pointer.
    Integer,
    Bit,
    Float,
    /// Only islands handle it, and it is always saved.
    Other,
}

/// A value is what `kind` and `home` say, plus `offset`.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub kind: Kind,
    pub sort: Sort,
    pub size: Size,
    /// The number of a register, slot, global or condition.
    pub home: u32,
    pub offset: i32,
    /// Just after the value's last use, or zero if it has none.
    pub last_use: Position,
}

/// The place of a value that nothing has met, by [`Type::common_rank`].
const UNSET: [Place; Type::COMMON_RANKS] = {
    const fn unset(sort: Sort, size: Size) -> Place {
        Place { kind: Kind::Unset, sort, size, home: 0, offset: 0, last_use: 0 }
    }
    let mut places = [unset(Sort::Other, Size::B8); Type::COMMON_RANKS];
    places[Type::I1.common_rank()] = unset(Sort::Bit, Size::B1);
    places[Type::I8.common_rank()] = unset(Sort::Integer, Size::B1);
    places[Type::I16.common_rank()] = unset(Sort::Integer, Size::B2);
    places[Type::I32.common_rank()] = unset(Sort::Integer, Size::B4);
    places[Type::I64.common_rank()] = unset(Sort::Integer, Size::B8);
    places[Type::PTR.common_rank()] = unset(Sort::Integer, Size::B8);
    places[Type::FLOAT.common_rank()] = unset(Sort::Float, Size::B4);
    places[Type::DOUBLE.common_rank()] = unset(Sort::Float, Size::B8);
    places
};

impl Place {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn unset(ty: Type) -> Place {
        UNSET[ty.common_rank()]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn register(self) -> Reg {
        Reg::physical(self.home as usize)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn slot(self) -> Rm {
        Slot::at(self.home).into()
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_in_register(self) -> bool {
        matches!(self.kind, Kind::Register | Kind::Borrowed)
    }

    /// The row that reads exactly this value's bytes from memory.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn load(self, dst: Reg, from: Rm) -> Row {
        let row = match self.size {
            size if self.sort == Sort::Float => Row::new(Op::vector_load(size), size),
            Size::B1 => Row::of(Op::Movzx8),
            Size::B2 => Row::of(Op::Movzx16),
            size => Row::new(Op::Mov, size),
        };
        row.dst(dst).rm(from)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn store(self, source: Reg, to: Rm) -> Row {
        let op = if self.sort == Sort::Float { Op::vector_store(self.size) } else { Op::Store };
        Row::new(op, self.size).a(source).rm(to)
    }

    /// `dst = base +` this place's offset.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn adjust(self, dst: Reg, base: Reg) -> Row {
        Row::new(Op::Lea, self.size.widened()).dst(dst).rm(Rm::at(base).plus(self.offset))
    }
}

/// `offset + more`, if that is small enough to be a displacement from anything.
#[cfg_attr(feature = "speed", inline(always))]
pub(super) fn small_sum(offset: i32, more: i64) -> Option<i32> {
    let sum = more.wrapping_add(offset.into());
    (sum.unsigned_abs() < MAX_SYMBOL_OFFSET).then_some(sum as i32)
}

impl Direct<'_, '_> {
    /// The place of an operand.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn place(&mut self, value: Value) -> Place {
        if self.tables.places[value].kind == Kind::Unset {
            self.meet(value);
        }
        self.tables.places[value]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn set(&mut self, value: Value, kind: Kind, home: u32, offset: i32) {
        let place = &mut self.tables.places[value];
        (place.kind, place.home, place.offset) = (kind, home, offset);
    }

    /// Gives a place to a constant, or to a value whose definition is further down.
    #[inline(never)]
    fn meet(&mut self, value: Value) {
        let sort = self.tables.places[value].sort;
        let (symbol, number) = match self.function.def(value) {
            Def::Inst(_) | Def::Argument(_) | Def::Unset => return self.give_slots(value),
            _ if sort >= Sort::Float => return self.set(value, Kind::Constant, 0, 0),
            Def::Int(number) => (None, if sort == Sort::Bit { number & 1 } else { number }),
            Def::Zero | Def::Undef | Def::Poison => (None, 0),
            _ => self.select.symbolic(value).unwrap_or((None, 0)),
        };
        match (symbol, i32::try_from(number)) {
            (None, Ok(number)) => self.set(value, Kind::Immediate, 0, number),
            (Some(symbol @ Symbol::Global(global)), Ok(offset)) if self.select.near(symbol, number).is_some() => {
                self.set(value, Kind::Symbol, global.number(), offset);
            }
            _ => self.set(value, Kind::Constant, 0, 0),
        }
    }

    /// Makes `value` a saved one. The parts of a tuple get consecutive slots.
    pub(super) fn give_slots(&mut self, value: Value) {
        let (module, ty, first) = (self.select.module, self.function.ty(value), self.select.out.slots.next_key());
        for &part in parts_of(module, &ty) {
            let size = class_of(module, part).size();
            self.select.out.add_slot(size.bytes(), size.slot_align());
        }
        self.set(value, Kind::Saved, first.number(), 0);
    }

    /// Whether every use of a value that is about to be defined is further down in this block.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn is_local(&self, place: Place) -> bool {
        place.kind == Kind::Unset && place.last_use <= self.block_end
    }

    /// Whether they are all in the next row.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn is_for_next_row(&self, place: Place) -> bool {
        place.kind == Kind::Unset && place.last_use <= self.position(self.select.inst.index() + 2)
    }

    /// Sets `dst` to `value`, and writes no other register.
    #[inline]
    pub(super) fn move_to(&mut self, dst: Reg, value: Value) {
        let place = self.place(value);
        let lea = |address| Row::new(Op::Lea, Size::B8).dst(dst).rm(address);
        match place.kind {
            Kind::Loaded | Kind::Spilled | Kind::Saved => {
                let (row, is_reload) =
                    (place.load(dst, place.slot()), place.kind != Kind::Loaded && place.size >= Size::B4);
                self.emit(if is_reload { Row { op: Op::Reload, ..row } } else { row });
                if place.offset != 0 {
                    self.emit(place.adjust(dst, dst));
                }
            }
            Kind::Register | Kind::Borrowed if place.offset != 0 => self.emit(place.adjust(dst, place.register())),
            Kind::Register | Kind::Borrowed if place.register() == dst => {}
            Kind::Register | Kind::Borrowed => self.emit(Row::copy(place.size.widened(), dst, place.register())),
            Kind::Deferred => self.emit(place.load(dst, self.deferred)),
            Kind::DeferredAddress => self.emit(lea(self.deferred)),
            Kind::Frame | Kind::Variable => self.emit(lea(place.slot().plus(place.offset))),
            Kind::Symbol => self.emit(lea(Rm::global(Global::at(place.home)).plus(place.offset))),
            Kind::Immediate => self.select.set_number(dst, zero_extend(place.offset.into(), place.size.bits()) as i64),
            Kind::Constant => self.move_constant(dst, value, place),
            Kind::Unset | Kind::Promoted | Kind::Flags => unreachable!("it is no operand"),
        }
    }

    #[inline(never)]
    fn move_constant(&mut self, dst: Reg, value: Value, place: Place) {
        if place.sort == Sort::Float {
            let data = self.select.pooled(value);
            return self.emit(place.load(dst, data));
        }
        let number = self.function.as_int(value).map(|number| (None, number));
        match number.or_else(|| self.select.symbolic(value)).unwrap_or((None, 0)) {
            (None, number) => self.emit(Row::constant(dst, number)),
            (Some(Symbol::Global(global)), _) if self.select.module.globals[global].thread_local.is_some() => {
                self.given_up = true;
            }
            (Some(symbol), offset) => {
                self.select.materialize_symbol(dst, symbol, 0);
                match i32::try_from(offset) {
                    Ok(0) => {}
                    Ok(offset) => self.emit(Place { offset, ..place }.adjust(dst, dst)),
                    Err(_) => self.given_up = true,
                }
            }
        }
    }

    /// `value` as the r/m operand of an instruction that reads exactly its bytes, if that takes no code.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn ready(&mut self, place: Place) -> Option<Rm> {
        match place.kind {
            _ if place.offset != 0 => None,
            Kind::Register | Kind::Borrowed => Some(self.read(place).into()),
            Kind::Loaded | Kind::Spilled | Kind::Saved => Some(place.slot()),
            Kind::Deferred => Some(self.deferred),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn rm(&mut self, value: Value) -> Rm {
        let place = self.place(value);
        self.ready(place).unwrap_or_else(|| match (place.kind, place.sort) {
            (Kind::Constant, Sort::Float) => self.select.pooled(value),
            _ => self.owned(value).into(),
        })
    }

    /// A register that holds `value`. Nothing may write it.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn reg(&mut self, value: Value) -> Reg {
        let place = self.place(value);
        if place.is_in_register() && place.offset == 0 { self.read(place) } else { self.owned(value) }
    }

    /// A register that holds `value`, and that the row may overwrite once it has read its other operands.
    #[inline(never)]
    pub(super) fn owned(&mut self, value: Value) -> Reg {
        let place = self.place(value);
        let is_spare = place.last_use <= self.end;
        let register = match place.kind {
            Kind::Register if is_spare && !self.locked.has(place.register()) => self.read(place),
            Kind::Register => {
                self.read(place);
                self.take(bank(place))
            }
            Kind::Deferred | Kind::DeferredAddress if place.sort != Sort::Float => {
                // Once it has been read, the registers of its address are of no use.
                let base = self.deferred.base;
                let is_free = base.is_some() && (GENERAL & self.locked).without(self.held).has(base);
                if is_free && self.is_sole_operand(value) { base } else { self.take(GENERAL) }
            }
            _ => self.take(bank(place)),
        };
        self.move_to(register, value);
        if place.kind == Kind::Register && register == place.register() {
            self.tables.places[value].offset = 0;
        }
        register
    }

    /// Whether every other operand of the current row is in no register of its own.
    #[inline]
    fn is_sole_operand(&self, value: Value) -> bool {
        match *self.function.operands(self.select.inst) {
            [_] => true,
            [first, second] => {
                let other = if first == value { second } else { first };
                other != value && self.tables.places[other].kind != Kind::Register
            }
            _ => false,
        }
    }

    /// Makes `dest` stand for `source + offset`, with no code if it can. `offset` is small.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn derive(&mut self, dest: Value, source: Value, offset: i32) {
        let (from, to) = (self.tables.places[source], self.tables.places[dest]);
        match (from.kind, small_sum(from.offset, offset.into())) {
            (Kind::Borrowed | Kind::Loaded, Some(sum)) if self.is_local(to) => {
                self.lend(dest, from.kind, from.home, sum)
            }
            _ => self.derive_from_other(dest, source, offset),
        }
    }

    #[inline(never)]
    fn derive_from_other(&mut self, dest: Value, source: Value, offset: i32) {
        let (from, to) = (self.place(source), self.tables.places[dest]);
        match (from.kind, small_sum(from.offset, offset.into())) {
            (Kind::Frame | Kind::Symbol | Kind::Saved, Some(sum)) if to.kind == Kind::Unset => {
                self.set(dest, from.kind, from.home, sum);
            }
            (Kind::Register, Some(sum)) if self.is_local(to) && from.last_use <= self.end => {
                self.hold(dest, from.register(), sum);
            }
            _ => {
                let register = self.owned(source);
                if self.is_local(self.tables.places[dest]) {
                    return self.hold(dest, register, offset);
                }
                if offset != 0 {
                    self.emit(Place { offset, ..to }.adjust(register, register));
                }
                self.define(dest, register);
            }
        }
    }
}
