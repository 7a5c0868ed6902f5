//! A typed view of one node. Every accessor is total: what is absent or of another kind reads as nothing.

use super::names::operator;
use super::{Cell, Field, Integer, Kind, Metadata, MetadataTable};
use crate::Constant;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    table: &'a MetadataTable,
    cells: &'a [Cell],
    /// What the local cells count from.
    first: u32,
    pub handle: Metadata,
    pub kind: Kind,
    pub distinct: bool,
}

/// Nodes without named fields.
impl<'a> Node<'a> {
    #[inline]
    pub(super) fn new(
        table: &'a MetadataTable,
        handle: Metadata,
        (kind, distinct): (Kind, bool),
        cells: &'a [Cell],
        first: u32,
    ) -> Self {
        Self { table, cells, first, handle, kind, distinct }
    }

    /// The bytes of a string.
    pub fn string(self) -> Option<&'a [u8]> {
        self.table.string(self.handle)
    }

    /// What a wrapped constant holds.
    pub fn constant(self) -> Option<Constant> {
        (self.kind == Kind::Constant).then(|| Constant::at(self.unsigned(self.cell_at(0)) as u32))
    }

    /// The signed value of a wrapped integer constant, if it fits. An `i1 true` is 1.
    pub fn int(self) -> Option<i64> {
        self.value().filter(|_| self.kind == Kind::Constant).map(|value| value.bits() as i64)
    }

    /// The elements of a tuple, with `None` for `null`.
    #[inline]
    pub fn elements(self) -> impl ExactSizeIterator<Item = Option<Node<'a>>> + DoubleEndedIterator + Clone {
        let cells = if self.kind == Kind::Tuple { self.cells } else { &[] };
        cells.iter().map(move |cell| self.follow(cell.resolve(self.first)))
    }

    /// One element of a tuple, unless it is `null`.
    #[inline]
    pub fn element(self, index: usize) -> Option<Node<'a>> {
        self.follow(self.cell_at(index)).filter(|_| self.kind == Kind::Tuple)
    }

    /// The operators and operands of a `DIExpression`, as it is written.
    pub fn words(self) -> impl ExactSizeIterator<Item = u64> + Clone {
        let cells = if self.kind == Kind::Expression { self.cells } else { &[] };
        cells.iter().map(move |&cell| self.unsigned(cell))
    }

    /// Each operator of a `DIExpression` with its operands, which are zero where it has none.
    pub fn operations(self) -> impl Iterator<Item = (u64, [u64; 2])> + Clone {
        let mut words = self.words();
        core::iter::from_fn(move || {
            let code = words.next()?;
            let mut operands = words.by_ref().take(operator::operand_count(code));
            Some((code, [(); 2].map(|()| operands.next().unwrap_or(0))))
        })
    }

    /// The bits of its variable that a `DIExpression` describes, unless it is all of them.
    pub fn fragment(self) -> Option<core::ops::Range<u64>> {
        let (_, [offset, size]) = self.operations().find(|operation| operation.0 == operator::FRAGMENT)?;
        Some(offset..offset.saturating_add(size))
    }

    /// Every cell of a tuple, a list of values or a node with fields. Empty fields at the end are left out.
    #[inline]
    pub fn cells(self) -> impl ExactSizeIterator<Item = Cell> + DoubleEndedIterator + Clone {
        let cells = if matches!(self.kind, Kind::String | Kind::Integer) { &[] } else { self.cells };
        cells.iter().map(move |cell| cell.resolve(self.first))
    }

    /// The integer that `cell`, one of this node's, holds or refers to.
    #[inline]
    pub fn integer_in(self, cell: Cell) -> Option<Integer> {
        match cell.as_small() {
            Some(value) => Some(i128::from(value).into()),
            None => self.follow(cell)?.value(),
        }
    }

    fn value(self) -> Option<Integer> {
        match (self.kind, self.cells) {
            (Kind::Constant, &[_, value]) => self.integer_in(value),
            (Kind::Integer, [sign, parts @ ..]) => {
                let magnitude = parts.iter().rev().fold(0, |magnitude, part| magnitude << 32 | u128::from(part.0));
                Some(Integer { negative: sign.0 != 0, magnitude })
            }
            _ => None,
        }
    }

    #[inline]
    fn unsigned(self, cell: Cell) -> u64 {
        match cell.as_small() {
            Some(value) => value as u64,
            None if cell == Cell::NONE => 0,
            None => self.follow(cell).and_then(Node::value).map_or(0, |value| value.bits() as u64),
        }
    }

    #[inline]
    fn cell_at(self, slot: usize) -> Cell {
        self.cells.get(slot).map_or(Cell::NONE, |cell| cell.resolve(self.first))
    }

    #[inline]
    fn follow(self, cell: Cell) -> Option<Node<'a>> {
        cell.reference().map(|handle| self.table.node(handle))
    }
}

/// Named fields.
impl<'a> Node<'a> {
    #[inline]
    pub fn cell(self, field: Field) -> Cell {
        if self.kind.has_fields() { self.cell_at(self.kind.slot(field)) } else { Cell::NONE }
    }

    /// The node that `field` refers to.
    #[inline]
    pub fn get(self, field: Field) -> Option<Node<'a>> {
        self.follow(self.cell(field))
    }

    /// The elements of the tuple that `field` refers to, without any `null`.
    pub fn list(self, field: Field) -> impl DoubleEndedIterator<Item = Node<'a>> + Clone {
        self.get(field).into_iter().flat_map(Node::elements).flatten()
    }

    /// A string field; empty if it is absent.
    #[inline]
    pub fn text(self, field: Field) -> &'a [u8] {
        self.cell(field).reference().and_then(|handle| self.table.string(handle)).unwrap_or_default()
    }

    /// The low 64 bits of a numeric field; zero if it is absent.
    #[inline]
    pub fn number(self, field: Field) -> u64 {
        self.unsigned(self.cell(field))
    }

    /// A field that holds an integer or refers to an integer constant.
    #[inline]
    pub fn integer(self, field: Field) -> Option<Integer> {
        self.integer_in(self.cell(field))
    }

    #[inline]
    pub fn is(self, field: Field) -> bool {
        self.number(field) != 0
    }
}
