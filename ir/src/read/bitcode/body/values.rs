//! Value numbers: the module's constants come first, then arguments, the body's constants, and results.
//!
//! Most operands are written as the distance back from the next number. One that lies ahead is followed by
//! its type, unless the instruction implies that.

use super::Body;
use crate::read::bitcode::constants::Slot;
use crate::read::bitcode::fields::{Fields, invalid};
use crate::read::bitcode::stream::{Record, Span};
use crate::*;
use alloc::vec::Vec;

/// The value that each number stands for. A constant gets one when it is first used.
#[derive(Default)]
pub struct ValueIds {
    /// Longer than `next` while an operand has named a value that is yet to be defined.
    values: Vec<Option<Operand>>,
    next: usize,
    /// The numbers of the module's constants that this body has used.
    borrowed: Vec<usize>,
    /// The first and the count of the results that may not dominate the block at hand: all between the entry's and its own.
    remote: (usize, usize),
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    /// Its type if a plain row may have it as an operand, and else `void`.
    pub plain: Type,
}

impl Operand {
    #[cfg_attr(feature = "speed", inline(always))]
    fn new(value: Value, ty: Type, is_plain: bool) -> Self {
        Operand { value, plain: if is_plain { ty } else { Type::VOID } }
    }
}

impl ValueIds {
    /// Forgets the last body. The module has `shared` numbers.
    pub fn restart(&mut self, shared: usize) {
        self.borrowed.drain(..).for_each(|id| self.values[id] = None);
        self.values.resize(shared, None);
        (self.next, self.remote) = (shared, (0, 0));
    }

    /// Takes the next number, which nothing has named ahead of time.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn push(&mut self, value: Value, ty: Type, is_common: bool) {
        self.values.push(Some(Operand::new(value, ty, is_common)));
        self.next += 1;
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn get(&self, id: usize) -> Option<Value> {
        Some((*self.values.get(id)?)?.value)
    }

    /// Whether every value that has been named is defined.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_complete(&self) -> bool {
        self.values.len() == self.next
    }

    /// The result of a terminator is not available in every successor, even if it ends the entry.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn end_block(&mut self, is_entry: bool, terminator_has_result: bool) {
        let first = if is_entry { self.next - usize::from(terminator_has_result) } else { self.remote.0 };
        self.remote = (first, self.next - first);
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
        self.define_unnamed(ty, ty.is_common()).map_or_else(|| self.define_named(ty), Ok)
    }

    /// The same, unless something has named it ahead of time.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn define_unnamed(&mut self, ty: Type, is_common: bool) -> Option<Value> {
        if !self.scratch.ids.is_complete() {
            return self.define_among_later(ty);
        }
        let value = self.function.add_distinct(ty, Def::Inst(Inst::new(self.function.inst_count())));
        self.scratch.ids.push(value, ty, is_common);
        Some(value)
    }

    #[inline(never)]
    fn define_among_later(&mut self, ty: Type) -> Option<Value> {
        let ids = &mut self.scratch.ids;
        let place @ None = &mut ids.values[ids.next] else { return None };
        let value = self.function.add_distinct(ty, Def::Inst(Inst::new(self.function.inst_count())));
        *place = Some(Operand::new(value, ty, ty.is_common()));
        ids.next += 1;
        Some(value)
    }

    #[inline(never)]
    fn define_named(&mut self, ty: Type) -> Result<Value> {
        let ids = &mut self.scratch.ids;
        let value = ids.get(ids.next).filter(|&value| self.function.ty(value) == ty);
        let Some(value) = value else { bail!("a value was used with another type than it is defined with") };
        ids.values[ids.next] = Some(Operand::new(value, ty, ty.is_common()));
        ids.next += 1;
        self.function.define_by_next_row(value);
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

    /// The operand at `distance`, if it lies behind.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn known(&mut self, distance: u64) -> Option<Operand> {
        let ids = &self.scratch.ids;
        let id = Some(ids.next.wrapping_sub(distance as usize)).filter(|&id| id < ids.next)?;
        match *ids.values.get(id)? {
            Some(Operand { value, plain }) => {
                Some(Operand::new(value, plain, id.wrapping_sub(ids.remote.0) >= ids.remote.1))
            }
            None => self.first_use_of_constant(id),
        }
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

    #[inline(never)]
    fn first_use_of_constant(&mut self, id: usize) -> Option<Operand> {
        let Slot { ty, def, .. } = self
            .scratch
            .constants
            .slot(id as u64)
            .or_else(|| self.tables.constants.slot(id as u64).inspect(|_| self.scratch.ids.borrowed.push(id)))?;
        let is_unique = self.tables.options.unique_constants;
        let value = if is_unique { self.function.intern(ty, def) } else { self.function.add_distinct(ty, def) };
        let is_plain = match def {
            Def::Int(_) => ty.is_int() && ty.is_common(),
            Def::Global(_) | Def::Zero => ty == Type::PTR,
            _ => false,
        };
        Some(*self.scratch.ids.values[id].insert(Operand::new(value, ty, is_plain)))
    }

    #[inline(never)]
    fn first_use(&mut self, id: usize, ty: Type) -> Result<Value> {
        if let Some(constant) = self.first_use_of_constant(id) {
            return Ok(constant.value);
        }
        let ids = &mut self.scratch.ids;
        ensure!(id.wrapping_sub(ids.next) < self.capacity, "an operand names a value that is never defined");
        ids.values.resize(ids.values.len().max(id + 1), None);
        Ok(ids.values[id].insert(Operand::new(self.function.add_value(ty), ty, false)).value)
    }
}
