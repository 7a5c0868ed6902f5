//! Fetches single entries of a block, for a reader that wants no other metadata.

use super::super::codes::metadata as code;
use super::super::stream::{Bookmark, Record, Span, Stream};
use super::block::{Lists, Strings, read_index};
use crate::metadata::{Cell, Kind, Metadata};
use crate::{Constant, Module, Result, bail, ensure};
use alloc::vec::Vec;

/// Where the entries of one block are.
pub struct Directory {
    bookmark: Bookmark,
    strings: Strings,
    strings_record: Record,
    nodes: Vec<usize>,
}

impl Directory {
    pub fn read(stream: &Stream<'_>, span: Span, lists: &mut Lists) -> Result<Self> {
        let (mut cursor, mut record) = (stream.enter(span), Record::default());
        let (mut strings, mut strings_record, mut nodes) = (Strings::default(), Record::default(), Vec::new());
        loop {
            let position = cursor.position;
            match cursor.next_record(&mut record)? {
                None => return Ok(Self { bookmark: cursor.into_bookmark(), strings, strings_record, nodes }),
                Some(code::STRINGS) => {
                    ensure!(strings.ends.is_empty() && nodes.is_empty(), "metadata strings come after other entries");
                    strings = Strings::read(stream, &record)?;
                    strings_record = core::mem::take(&mut record);
                }
                Some(code::INDEX_OFFSET) => {
                    ensure!(nodes.is_empty(), "the metadata index comes after nodes");
                    nodes = read_index(&mut cursor, &mut record, span)?;
                    nodes.pop();
                }
                Some(code) if lists.accept(code, &record) => {}
                Some(_) => nodes.push(position),
            }
        }
    }
}

/// Interns strings, constants and tuples of those.
pub struct Fetcher<'a, F> {
    pub module: &'a Module,
    pub stream: &'a Stream<'a>,
    /// The module's block, and then a function's.
    pub directories: [Option<&'a Directory>; 2],
    /// The value with an id, unless that belongs to one function.
    pub constant: F,
}

enum Entry {
    Leaf(Metadata),
    /// Its elements are in the record.
    Tuple,
    Other,
}

impl<F: Fn(u64) -> Result<Option<Constant>>> Fetcher<'_, F> {
    /// Entry `id`, if it is a leaf or a tuple of leaves.
    pub fn flat(&self, id: u64) -> Result<Option<Metadata>> {
        let (mut tuple, mut record) = (Record::default(), Record::default());
        match self.entry(id, &mut tuple)? {
            Entry::Leaf(leaf) => return Ok(Some(leaf)),
            Entry::Other => return Ok(None),
            Entry::Tuple => {}
        }
        let mut cells = Vec::new();
        for element in tuple.iter() {
            cells.push(match element.checked_sub(1).map(|id| self.entry(id, &mut record)).transpose()? {
                None => Cell::NONE,
                Some(Entry::Leaf(leaf)) => leaf.into(),
                Some(_) => return Ok(None),
            });
        }
        Ok(Some(self.module.metadata.intern(Kind::Tuple, &cells)))
    }

    fn entry(&self, id: u64, record: &mut Record) -> Result<Entry> {
        let mut index = id as usize;
        for directory in self.directories.iter().flatten() {
            if let Some(string) = directory.strings.get(self.stream.blob(&directory.strings_record), index) {
                return Ok(Entry::Leaf(self.module.metadata.intern_string(string)));
            }
            index -= directory.strings.ends.len();
            let Some(&position) = directory.nodes.get(index) else {
                index -= directory.nodes.len();
                continue;
            };
            let code = self.stream.resume(&directory.bookmark, position).next_record(record)?;
            return Ok(match (code, &**record) {
                (Some(code::TUPLE | code::DISTINCT_TUPLE), _) => Entry::Tuple,
                (Some(code::VALUE), &[_, value]) => {
                    (self.constant)(value)?.map_or(Entry::Other, |value| Entry::Leaf(self.module.wrap_constant(value)))
                }
                _ => Entry::Other,
            });
        }
        bail!("metadata refers to a node that does not exist")
    }
}
