//! Where nodes are kept.
//!
//! A reader fills a [`Batch`] without any lock and adds it whole, which gives its rows consecutive handles.
//! Nodes that are made one at a time are interned.

use super::cell::BATCH_HANDLES;
use super::{Attachment, Attachments, Cell, Field, Integer, Kind, Metadata, Node};
use crate::{Interner, OnceCells, Result, Run, SmallVec, ensure, entity};
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU32, Ordering};
use spin::{Mutex, Once};

/// A batch's handles start at a multiple of this, so that a handle finds its batch by one look-up.
const PAGE: u32 = 64;

/// Consecutive nodes, as columns.
#[derive(Default)]
pub struct Batch {
    kinds: Vec<(Kind, bool)>,
    /// Where each row's cells end.
    ends: Vec<u32>,
    cells: Vec<Cell>,
    /// The bytes of all strings. A string's two cells are its range here.
    bytes: Vec<u8>,
    first: u32,
}

impl Batch {
    #[inline]
    pub fn rows(&self) -> usize {
        self.kinds.len()
    }

    /// Adds a cell to the row that [`Batch::finish_row`] will complete.
    #[inline]
    pub fn push(&mut self, cell: Cell) {
        self.cells.push(cell);
    }

    #[inline]
    pub fn finish_row(&mut self, kind: Kind, distinct: bool) {
        if kind.has_fields() {
            let start = self.ends.last().map_or(0, |&end| end as usize);
            self.cells.truncate(start + without_empty_tail(&self.cells[start..]).len());
        }
        self.kinds.push((kind, distinct));
        self.ends.push(self.cells.len() as u32);
    }

    pub fn push_row(&mut self, kind: Kind, distinct: bool, cells: &[Cell]) {
        self.cells.extend_from_slice(cells);
        self.finish_row(kind, distinct);
    }

    /// Adds one string for each of `ends`, which are ascending offsets within `bytes`.
    pub fn push_strings(&mut self, bytes: &[u8], ends: &[u32]) {
        let base = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        self.cells.reserve(2 * ends.len());
        for (&start, &end) in [0].iter().chain(ends).zip(ends) {
            self.push_row(Kind::String, false, &[Cell(base.wrapping_add(start)), Cell(base.wrapping_add(end))]);
        }
    }

    /// Appends a part that another thread decoded. It has no strings, and counts rows as this batch does.
    pub fn append(&mut self, part: &Batch) {
        debug_assert!(part.bytes.is_empty());
        let base = self.cells.len() as u32;
        self.kinds.extend_from_slice(&part.kinds);
        self.ends.extend(part.ends.iter().map(|end| base.wrapping_add(*end)));
        self.cells.extend_from_slice(&part.cells);
    }

    #[inline]
    fn cells(&self, row: usize) -> &[Cell] {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.cells[start as usize..self.ends[row] as usize]
    }
}

fn without_empty_tail(cells: &[Cell]) -> &[Cell] {
    &cells[..cells.iter().rposition(|&cell| cell != Cell::NONE).map_or(0, |last| last + 1)]
}

entity!(unordered Interned);

#[derive(PartialEq, Eq, Hash)]
enum Single {
    String(Box<[u8]>),
    /// `identity` is zero unless the node is distinct.
    Node {
        kind: Kind,
        identity: u32,
        cells: SmallVec<[Cell; 6]>,
    },
}

/// A list such as `!llvm.module.flags`.
pub struct NamedMetadata {
    pub name: Box<[u8]>,
    pub nodes: Vec<Metadata>,
}

/// A module's metadata.
pub struct MetadataTable {
    pub attachments: Interner<Attachments, Box<[Attachment]>>,
    /// In the order of the input.
    pub lists: Vec<NamedMetadata>,
    /// The first batch, which is the module's own and takes most look-ups.
    first: Once<Batch>,
    pages: OnceCells<Arc<Batch>>,
    next_handle: Mutex<u32>,
    singles: Interner<Interned, Single>,
    identities: AtomicU32,
}

impl Default for MetadataTable {
    fn default() -> Self {
        let attachments = Interner::default();
        attachments.intern(Box::default());
        Self {
            attachments,
            lists: Vec::new(),
            first: Once::new(),
            pages: OnceCells::default(),
            next_handle: Mutex::new(0),
            singles: Interner::default(),
            identities: AtomicU32::new(1),
        }
    }
}

/// Reading.
impl MetadataTable {
    #[inline]
    pub fn node(&self, handle: Metadata) -> Node<'_> {
        match self.row(handle) {
            Some((batch, row)) => Node::new(self, handle, batch.kinds[row], batch.cells(row), batch.first),
            None => match self.single(handle) {
                Single::String(_) => Node::new(self, handle, (Kind::String, false), &[], 0),
                Single::Node { kind, identity, cells } => Node::new(self, handle, (*kind, *identity != 0), cells, 0),
            },
        }
    }

    /// The bytes of `handle`, if it is a string.
    #[inline]
    pub fn string(&self, handle: Metadata) -> Option<&[u8]> {
        match self.row(handle) {
            Some((batch, row)) => match (batch.kinds[row].0, batch.cells(row)) {
                (Kind::String, [start, end]) => batch.bytes.get(start.0 as usize..end.0 as usize),
                _ => None,
            },
            None => match self.single(handle) {
                Single::String(bytes) => Some(bytes),
                Single::Node { .. } => None,
            },
        }
    }

    /// The nodes of the named list `name`.
    pub fn named<'a>(&'a self, name: &[u8]) -> impl Iterator<Item = Node<'a>> {
        let lists = self.lists.iter().filter(move |list| *list.name == *name);
        lists.flat_map(|list| &list.nodes).map(|&handle| self.node(handle))
    }

    #[inline]
    fn row(&self, handle: Metadata) -> Option<(&Batch, usize)> {
        let number = handle.number();
        let batch = match self.first.get() {
            Some(first) if (number as usize) < first.rows() => first,
            _ if number >= BATCH_HANDLES => return None,
            _ => self.pages.get(number / PAGE)?,
        };
        Some((batch, (number - batch.first) as usize))
    }

    fn single(&self, handle: Metadata) -> &Single {
        &self.singles[Interned::at(handle.number() - BATCH_HANDLES)]
    }
}

/// Adding nodes.
impl MetadataTable {
    /// The first handle of the batch that is added next.
    pub fn next_batch(&mut self) -> Metadata {
        Metadata::at(*self.next_handle.get_mut())
    }

    /// Gives `batch` its handles. Each of its local cells must name one of its rows.
    pub fn add_batch(&self, mut batch: Batch) -> Result<Run<Metadata>> {
        let rows = batch.rows();
        if rows == 0 {
            return Ok(Run::EMPTY);
        }
        let first = {
            let mut next = self.next_handle.lock();
            let end = (*next as usize + rows).next_multiple_of(PAGE as usize);
            let fits = end <= BATCH_HANDLES as usize && batch.cells.len().max(batch.bytes.len()) <= u32::MAX as usize;
            ensure!(fits, "the module has too much metadata");
            core::mem::replace(&mut *next, end as u32)
        };
        batch.first = first;
        batch.kinds.shrink_to_fit();
        batch.ends.shrink_to_fit();
        batch.cells.shrink_to_fit();
        if first == 0 {
            self.first.call_once(|| batch);
        } else {
            let batch = Arc::new(batch);
            for page in first / PAGE..(first + rows as u32).div_ceil(PAGE) {
                self.pages.get_or_init(page, || batch.clone());
            }
        }
        Ok(Run::new(first as usize, first as usize + rows))
    }

    pub fn intern_string(&self, bytes: &[u8]) -> Metadata {
        self.intern_single(Single::String(bytes.into()))
    }

    /// The node with these cells: a tuple's elements, or fields in the order of the schema.
    pub fn intern(&self, kind: Kind, cells: &[Cell]) -> Metadata {
        self.add(kind, false, cells)
    }

    /// Like [`MetadataTable::intern`], but a `distinct` node is new each time.
    pub fn add(&self, kind: Kind, distinct: bool, cells: &[Cell]) -> Metadata {
        let identity = if distinct { self.identities.fetch_add(1, Ordering::Relaxed) } else { 0 };
        let cells = if kind.has_fields() { without_empty_tail(cells) } else { cells };
        self.intern_single(Single::Node { kind, identity, cells: cells.into() })
    }

    /// A node with the given fields, which `kind` must have.
    pub fn add_fields(&self, kind: Kind, distinct: bool, fields: &[(Field, Cell)]) -> Metadata {
        let mut cells = SmallVec::<[Cell; 32]>::from_elem(Cell::NONE, kind.fields().len());
        for &(field, cell) in fields {
            cells[kind.slot(field)] = cell;
        }
        self.add(kind, distinct, &cells)
    }

    /// A `DIExpression`.
    pub fn expression(&self, elements: impl IntoIterator<Item = u64>) -> Metadata {
        let cells = SmallVec::<[Cell; 8]>::from_iter(elements.into_iter().map(|element| self.unsigned(element)));
        self.intern(Kind::Expression, &cells)
    }

    #[inline]
    pub fn signed(&self, value: i64) -> Cell {
        Cell::small(value).unwrap_or_else(|| self.integer(i128::from(value).into()))
    }

    #[inline]
    pub fn unsigned(&self, value: u64) -> Cell {
        i64::try_from(value).ok().and_then(Cell::small).unwrap_or_else(|| self.integer(i128::from(value).into()))
    }

    /// Like [`MetadataTable::unsigned`], for a field whose zero means the same as its absence.
    #[inline]
    pub fn number(&self, value: u64) -> Cell {
        if value == 0 { Cell::NONE } else { self.unsigned(value) }
    }

    #[inline(never)]
    pub fn integer(&self, value: Integer) -> Cell {
        let small = i64::try_from(value.magnitude).ok().and_then(|_| Cell::small(value.bits() as i64));
        small.unwrap_or_else(|| {
            let part = |index: u32| Cell((value.magnitude >> (32 * index)) as u32);
            let cells = [Cell(value.negative.into()), part(0), part(1), part(2), part(3)];
            self.intern(Kind::Integer, &cells).into()
        })
    }

    fn intern_single(&self, single: Single) -> Metadata {
        Metadata::at(BATCH_HANDLES + self.singles.intern(single).number())
    }
}
