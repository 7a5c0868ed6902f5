//! Value numbers: the module's constants come first, then arguments, the body's constants, and results.
//!
//! Most operands are written as the distance back from the next number. One that lies ahead is followed by
//! its type, unless the instruction implies that.

use super::Body;
use crate::read::bitcode::fields::{Fields, invalid};
use crate::read::bitcode::stream::{Record, Span};
use crate::*;
use alloc::vec::Vec;

/// The value that each number stands for. A constant gets one when it is first used.
#[derive(Default)]
pub struct ValueIds {
    /// Longer than `next` while an operand has named a value that is yet to be defined.
    values: Vec<Option<Value>>,
    next: usize,
    /// The numbers of the module's constants that this body has used.
    borrowed: Vec<usize>,
}

impl ValueIds {
    /// Forgets the last body. The module has `shared` numbers.
    pub fn restart(&mut self, shared: usize) {
        self.borrowed.drain(..).for_each(|id| self.values[id] = None);
        self.values.resize(shared, None);
        self.next = shared;
    }

    /// Takes the next number, which nothing has named ahead of time.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn push(&mut self, value: Option<Value>) {
        self.values.push(value);
        self.next += 1;
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn get(&self, id: usize) -> Option<Value> {
        *self.values.get(id)?
    }

    /// Whether every value that has been named is defined.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_complete(&self) -> bool {
        self.values.len() == self.next
    }
}

impl Body<'_> {
    pub(super) fn constants(&mut self, span: Span, record: &mut Record) -> Result<()> {
        let (tables, ids, constants) = (self.tables, &mut self.scratch.ids, &mut self.scratch.constants);
        ensure!(ids.is_complete() && constants.end() == 0, "a body's constants are out of place");
        constants.restart(ids.next);
        constants.read(self.module, &tables.types, Some(&tables.constants), tables.stream.enter(span), record)?;
        ids.next = constants.end();
        ids.values.resize(ids.next, None);
        Ok(())
    }

    /// The number that the next result gets.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn next_id(&self) -> usize {
        self.scratch.ids.next
    }

    /// The value that the next row defines.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn define(&mut self, ty: Type) -> Result<Value> {
        let ids = &mut self.scratch.ids;
        if ids.is_complete() {
            let value = self.function.add_distinct(ty, Def::Inst(Inst::new(self.function.inst_count())));
            ids.push(Some(value));
            return Ok(value);
        }
        self.define_among_later(ty)
    }

    #[inline(never)]
    fn define_among_later(&mut self, ty: Type) -> Result<Value> {
        let ids = &mut self.scratch.ids;
        let value = *ids.values[ids.next].get_or_insert_with(|| self.function.add_value(ty));
        ids.next += 1;
        self.function.define_by_next_row(value);
        ensure!(self.function.ty(value) == ty, "a value was used with another type than it is defined with");
        Ok(value)
    }

    /// The value with the number `id`. It gets the type `ty` if it is yet to be defined.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn absolute(&mut self, id: u64, ty: Type) -> Result<Value> {
        match self.scratch.ids.get(id as usize) {
            Some(value) => Ok(value),
            None => self.first_use(id as usize, ty),
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn id_at(&self, distance: u64) -> u64 {
        (self.next_id() as u32).wrapping_sub(distance as u32).into()
    }

    /// An operand whose type the instruction implies.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn operand(&mut self, fields: &mut Fields<'_>, ty: Type) -> Result<Value> {
        self.absolute(self.id_at(fields.take()?), ty)
    }

    /// An operand that carries its type if it needs one.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn typed_operand(&mut self, fields: &mut Fields<'_>) -> Result<Value> {
        let id = self.id_at(fields.take()?);
        if id < self.next_id() as u64 {
            return self.absolute(id, Type::VOID);
        }
        self.later_operand(id, fields.take()?)
    }

    #[inline(never)]
    fn later_operand(&mut self, id: u64, ty: u64) -> Result<Value> {
        self.absolute(id, self.tables.types.of_value(ty)?)
    }

    /// The value at `distance` and its type, if it lies behind and is no vector.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn known_scalar(&mut self, distance: u64) -> Option<(Value, Type)> {
        let id = Some(self.id_at(distance)).filter(|&id| id < self.next_id() as u64)?;
        let value = self.absolute(id, Type::VOID).ok()?;
        Some((value, self.function.ty(value))).filter(|known| known.1.is_simple())
    }

    /// Gathers typed operands up to the end of the record.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn gather_rest(&mut self, mut fields: Fields<'_>) -> Result<()> {
        while !fields.is_empty() {
            let operand = self.typed_operand(&mut fields)?;
            self.scratch.operands.push(operand);
        }
        Ok(())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn target(&self, id: u64) -> Result<Block> {
        if id < self.function.block_count() as u64 { Ok(Block::at(id as u32)) } else { Err(invalid("block number")) }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn constant(&mut self, ty: Type, def: Def) -> Value {
        if self.tables.options.unique_constants {
            self.function.intern(ty, def)
        } else {
            self.function.add_distinct(ty, def)
        }
    }

    #[inline(never)]
    fn first_use(&mut self, id: usize, ty: Type) -> Result<Value> {
        let value = if let Some(slot) = self.scratch.constants.slot(id as u64) {
            self.constant(slot.ty, slot.def)
        } else if let Some(slot) = self.tables.constants.slot(id as u64) {
            self.scratch.ids.borrowed.push(id);
            self.constant(slot.ty, slot.def)
        } else {
            let ids = &mut self.scratch.ids;
            ensure!(id.wrapping_sub(ids.next) < self.capacity, "an operand names a value that is never defined");
            ids.values.resize(ids.values.len().max(id + 1), None);
            self.function.add_value(ty)
        };
        self.scratch.ids.values[id] = Some(value);
        Ok(value)
    }
}
