//! Blocks of constants, and the tables that give each value number its constant.
//!
//! A constant may be made of later ones. So those that have parts wait until their block ends, and are
//! then built depth first.

mod compound;
mod scalar;

use super::codes::constant as code;
use super::fields::{Fields, invalid};
use super::stream::{Cursor, Record};
use super::types::TypeTable;
use crate::*;
use alloc::vec::Vec;

/// Nodes in an expression, were it written out as a tree. With shared operands a short block could describe
/// a tree that nothing can walk.
const MAX_EXPRESSION_NODES: u16 = u16::MAX - 1;

/// A constant in the form that a function needs. Only what has to be is interned in the module.
#[derive(Clone, Copy)]
pub struct Slot {
    pub ty: Type,
    /// `Unset` until the constant is built.
    pub def: Def,
    depth: u16,
    /// Saturates.
    nodes: u16,
}

impl Slot {
    #[inline]
    pub fn new(ty: Type, def: Def) -> Self {
        Self { ty, def, depth: 0, nodes: 1 }
    }

    pub fn of(module: &Module, constant: Constant) -> Self {
        Self::new(module.constants[constant].ty, Def::of_constant(module, constant))
    }

    pub fn constant(self, module: &Module) -> Result<Constant> {
        self.def.as_constant(module, self.ty).ok_or_else(|| invalid("constant"))
    }
}

/// The constants with consecutive value numbers: the module's, globals included, or those of one function.
#[derive(Default)]
pub struct ConstantTable {
    first: usize,
    slots: Vec<Slot>,
    /// The block addresses among them.
    pub labels: Vec<(Global, Label)>,
    /// Whether any of them is an expression that LLVM 22 lacks.
    pub outdated: bool,
    waiting: Vec<Waiting>,
    waiting_fields: Vec<u64>,
}

/// The record of a constant that has parts.
struct Waiting {
    slot: usize,
    code: u32,
    fields: core::ops::Range<usize>,
}

impl ConstantTable {
    /// Empties the table. Its next constant has the number `first`.
    pub fn restart(&mut self, first: usize) {
        self.first = first;
        self.slots.clear();
        self.labels.clear();
        self.outdated = false;
    }

    /// The number after that of the last constant.
    #[inline]
    pub fn end(&self) -> usize {
        self.first + self.slots.len()
    }

    pub fn push(&mut self, slot: Slot) {
        self.slots.push(slot);
    }

    #[inline]
    pub fn slot(&self, id: u64) -> Option<Slot> {
        self.slots.get(usize::try_from(id).ok()?.wrapping_sub(self.first)).copied()
    }

    pub fn constant(&self, module: &Module, id: u64) -> Result<Constant> {
        self.slot(id).ok_or_else(|| invalid("constant number"))?.constant(module)
    }

    pub fn global(&self, id: u64) -> Option<Global> {
        match self.slot(id)?.def {
            Def::Global(global) => Some(global),
            _ => None,
        }
    }

    /// Appends the constants of a block. They may be made of those in `outer`.
    pub fn read(
        &mut self,
        module: &Module,
        types: &TypeTable,
        outer: Option<&ConstantTable>,
        mut cursor: Cursor<'_>,
        record: &mut Record,
    ) -> Result<()> {
        self.waiting.clear();
        self.waiting_fields.clear();
        let mut ty = Type::I32;
        while let Some(code) = cursor.next_record(record)? {
            if code == code::SET_TYPE {
                ty = types.of_value(Fields(record).take()?)?;
                continue;
            }
            let def = scalar::read(module, code, ty, Fields(record))?;
            if def == Def::Unset {
                let fields = self.waiting_fields.len()..self.waiting_fields.len() + record.len();
                self.waiting.push(Waiting { slot: self.slots.len(), code, fields });
                self.waiting_fields.extend_from_slice(record);
            }
            self.slots.push(Slot::new(ty, def));
        }
        let (waiting, fields) = (core::mem::take(&mut self.waiting), core::mem::take(&mut self.waiting_fields));
        let mut resolver = Resolver { module, types, outer, table: self, waiting: &waiting, fields: &fields, depth: 0 };
        let result = waiting.iter().try_for_each(|waiting| resolver.resolve(waiting).map(drop));
        (self.waiting, self.waiting_fields) = (waiting, fields);
        result
    }
}

/// Builds the constants that waited for the end of their block.
struct Resolver<'r> {
    module: &'r Module,
    types: &'r TypeTable,
    outer: Option<&'r ConstantTable>,
    table: &'r mut ConstantTable,
    waiting: &'r [Waiting],
    fields: &'r [u64],
    /// How many constants are being built, each a part of the one before.
    depth: u32,
}

impl Resolver<'_> {
    fn resolve(&mut self, waiting: &Waiting) -> Result<Slot> {
        let mut slot = self.table.slots[waiting.slot];
        if slot.def != Def::Unset {
            return Ok(slot);
        }
        let too_deep = || error!("a constant contains itself, or constants nest more than {MAX_CONSTANT_DEPTH} deep");
        if self.depth >= MAX_CONSTANT_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        let constant = self.compound(waiting.code, &mut slot, Fields(&self.fields[waiting.fields.clone()]))?;
        self.depth -= 1;
        if u32::from(slot.depth) > MAX_CONSTANT_DEPTH {
            return Err(too_deep());
        }
        let fits = waiting.code == code::AGGREGATE || slot.nodes <= MAX_EXPRESSION_NODES;
        ensure!(fits, "a constant expression has more than {MAX_EXPRESSION_NODES} parts");
        ensure!(self.module.constants[constant].ty == slot.ty, "a constant does not have the type that its block says");
        slot.def = Def::of_constant(self.module, constant);
        self.table.slots[waiting.slot] = slot;
        Ok(slot)
    }

    fn slot(&mut self, id: u64) -> Result<Slot> {
        let slot = self.table.slot(id).or_else(|| self.outer?.slot(id)).ok_or_else(|| invalid("constant number"))?;
        if slot.def != Def::Unset {
            return Ok(slot);
        }
        let waiting = self.waiting;
        self.resolve(&waiting[waiting.partition_point(|waiting| self.table.first + waiting.slot < id as usize)])
    }

    /// The constant `id`, as a part of `whole`.
    fn part(&mut self, whole: &mut Slot, id: u64) -> Result<Constant> {
        let part = self.slot(id)?;
        whole.depth = whole.depth.max(part.depth + 1);
        whole.nodes = whole.nodes.saturating_add(part.nodes);
        part.constant(self.module)
    }
}
