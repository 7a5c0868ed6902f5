//! Attachments, source locations and debug records.

use super::super::handles::Stamp;
use super::super::{Inst, Metadata, Opcode, Result, Type, Value};
use super::Editor;
use pilaster_ir as ir;
use pilaster_ir::metadata::{self, Cell, Kind, Node};

/// One element of a metadata tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element<'a> {
    /// `null`.
    Null,
    /// `!"text"`.
    Text(&'a [u8]),
    /// An integer constant of this type.
    Int(Type, i64),
    /// Another tuple, or any other kind of node.
    Node(Metadata),
}

/// The place in the source that an instruction came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub(super) raw: metadata::Location,
    pub(super) stamp: Stamp,
}

impl Location {
    /// The line, from 1. It is 0 for code that belongs to no one line.
    pub fn line(self) -> u32 {
        self.raw.line
    }

    /// The column, from 1. It is 0 if unknown.
    pub fn column(self) -> u32 {
        self.raw.column.into()
    }
}

/// A note for debuggers on where a source variable is from here on, or on a source label.
///
/// Records stand in order in front of an instruction. They are neither instructions nor uses, and never change the code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugRecord {
    /// What the source calls the variable or the label.
    pub name: String,
    /// The values that it is found from, with `None` for one that has been erased or is undefined.
    pub values: Vec<Option<Value>>,
    /// Whether they give the variable's address, and not its value.
    pub is_address: bool,
}

/// Metadata. A kind is named without its `!`, as in `range` or `prof`.
impl Editor<'_> {
    /// The tuple of these elements.
    pub fn metadata(&self, elements: &[Element<'_>]) -> Result<Metadata> {
        let module = self.tables.module;
        let cell = |&element| -> Result<Cell> {
            Ok(Cell::from(match element {
                Element::Null => None,
                Element::Text(text) => Some(module.metadata.intern_string(text)),
                Element::Int(ty, number) => {
                    let ty = self.tables.ty(ty)?;
                    self.tables.check_int(ty, number)?;
                    Some(module.wrap_constant(module.int(ty, number)))
                }
                Element::Node(node) => Some(self.node(node)?),
            }))
        };
        let cells = elements.iter().map(cell).collect::<Result<Vec<_>>>()?;
        Ok(Metadata { raw: module.metadata.intern(Kind::Tuple, &cells), stamp: self.tables.stamp })
    }

    /// The elements of a tuple. Any other node has none.
    pub fn elements(&self, node: Metadata) -> Result<Vec<Element<'_>>> {
        let module = self.tables.module;
        let element = |node: Node<'_>| match (module.metadata.string(node.handle), node.constant().zip(node.int())) {
            (Some(text), _) => Element::Text(text),
            (_, Some((constant, number))) => Element::Int(self.tables.wrap_type(module.constants[constant].ty), number),
            _ => Element::Node(Metadata { raw: node.handle, stamp: self.tables.stamp }),
        };
        Ok(module.metadata.node(self.node(node)?).elements().map(|node| node.map_or(Element::Null, element)).collect())
    }

    /// Attaches `node` as `kind`, or with `None` removes that kind. Nothing checks that what it says is true.
    pub fn set_attachment(&mut self, inst: Inst, kind: &str, node: Option<Metadata>) -> Result<()> {
        self.require(!matches!(kind, "" | "dbg"), format_args!("`{kind}` is not a kind of attachment"))?;
        let node = node.map(|node| self.node(node)).transpose()?;
        self.change(inst, |function, module, row| match node {
            Some(node) => function.set_attachments(row, module.with_attachment(function.attachments(row), kind, node)),
            None => function.retain_attachments(module, row, |other| other != kind.as_bytes()),
        })
    }

    /// Gives `to` the attachments of `from`: all, or those of the listed kinds. The source location is the kind `dbg`.
    pub fn copy_attachments(&mut self, to: Inst, from: Inst, kinds: Option<&[&str]>) -> Result<()> {
        let from = self.row(from)?;
        self.change(to, |function, module, to| function.copy_attachments(module, to, from, kinds))
    }

    /// Gives the load `to`, which reads the bytes of the load `from` as another type, the attachments that still hold.
    /// `!nonnull` on a pointer and a `!range` without zero on an integer turn into each other.
    pub fn copy_load_attachments(&mut self, to: Inst, from: Inst) -> Result<()> {
        let are_loads = [self.get(to)?.opcode(), self.get(from)?.opcode()] == [Opcode::Load; 2];
        self.require(are_loads, "both instructions must be loads")?;
        self.change(to, |function, module, to| function.copy_load_attachments(module, to, from.raw))
    }

    /// Exchanges the branch weights in `!prof`, if there are exactly two.
    pub fn swap_branch_weights(&mut self, inst: Inst) -> Result<()> {
        self.change(inst, |function, module, row| {
            function.set_attachments(row, module.with_swapped_weights(function.attachments(row)));
        })
    }

    /// Gives an instruction the source location of another in this function, or none.
    pub fn set_location(&mut self, inst: Inst, location: Option<Location>) -> Result<()> {
        let is_own = location.is_none_or(|location| location.stamp == self.body_stamp);
        self.require(is_own, "the source location belongs to another function")?;
        self.change(inst, |function, _, row| function.set_location(row, location.map(|location| location.raw)))
    }

    fn node(&self, node: Metadata) -> Result<metadata::Metadata> {
        self.require(node.stamp == self.tables.stamp, "the metadata belongs to another module").map(|()| node.raw)
    }
}

/// Debug records, which [`Instruction::debug_records`](crate::Instruction::debug_records) lists.
impl Editor<'_> {
    /// Drops all the records in front of `inst`.
    pub fn drop_debug_records(&mut self, inst: Inst) -> Result<()> {
        let row = self.row(inst)?;
        self.rows.retain_debug_records(row, |_| false);
        Ok(())
    }

    /// Drops the record with this index among those in front of `inst`.
    pub fn drop_debug_record(&mut self, inst: Inst, index: usize) -> Result<()> {
        let (row, mut indices) = (self.row(inst)?, 0..);
        self.require(self.rows.records(row).nth(index).is_some(), format_args!("there is no debug record {index}"))?;
        self.rows.retain_debug_records(row, |_| indices.next() != Some(index));
        Ok(())
    }

    /// Copies the records of `from`, from the index `first` on, to `position`: ahead of an instruction's own for
    /// [`BeforeRecords`](crate::Position::BeforeRecords), and behind them for [`Before`](crate::Position::Before).
    pub fn copy_debug_records(&mut self, from: Inst, first: usize, position: crate::Position) -> Result<()> {
        let (to, ahead) = match position {
            crate::Position::BeforeRecords(to) => (self.placed(to)?, true),
            crate::Position::Before(to) => (self.placed(to)?, false),
            _ => return self.require(false, "debug records can only be copied before an instruction"),
        };
        self.require(self.rows.opcode(to) != ir::Opcode::Phi, "no debug record may be in front of a phi")?;
        let from = self.row(from)?;
        self.rows.copy_debug_records(to, from, first, ahead);
        Ok(())
    }
}
