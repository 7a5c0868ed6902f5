//! The layout of a metadata block: its strings, its nodes, and the lists that follow them.
//!
//! LLVM writes an index of the nodes in a module's block. It lets threads share the decoding, and lets a reader
//! that wants only the module flags step over everything else.

use super::super::codes::metadata as code;
use super::super::stream::{Bits, Cursor, Record, Span, Stream};
use super::node::NodeDecoder;
use crate::{Constant, Result, bail, ensure, parallel};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Nodes per task: enough to hide the cost of scheduling it.
const NODES_PER_TASK: usize = 4096;

/// The records of a module's block that are not nodes.
#[derive(Default)]
pub struct Lists {
    /// The name and the node ids of each named list.
    pub named: Vec<(Box<[u8]>, Vec<u64>)>,
    /// A global's value id, then pairs of a kind and a node id.
    pub attachments: Vec<Vec<u64>>,
    name: Box<[u8]>,
}

impl Lists {
    /// Takes in a record, and returns whether it was not a node.
    pub fn accept(&mut self, code: u32, record: &Record) -> bool {
        match code {
            code::NAME => self.name = record.bytes(0).collect(),
            code::NAMED_LIST => self.named.push((core::mem::take(&mut self.name), record.to_vec())),
            code::GLOBAL_ATTACHMENTS => self.attachments.push(record.to_vec()),
            code::KIND | code::INDEX | code::INDEX_OFFSET => {}
            _ => return false,
        }
        true
    }
}

/// The contents of a strings record.
#[derive(Default)]
pub struct Strings {
    /// Where the bytes start in the record's blob.
    offset: usize,
    pub ends: Vec<u32>,
}

impl Strings {
    pub fn read(stream: &Stream<'_>, record: &Record) -> Result<Self> {
        let &[count, offset] = &**record else { bail!("the metadata strings have no count and offset") };
        let Some((lengths, bytes)) = stream.blob(record).split_at_checked(offset as usize) else {
            bail!("the metadata strings start outside their record")
        };
        ensure!(count <= lengths.len() as u64 * 8 / 6, "the metadata strings have too few lengths");
        let (mut bits, mut end) = (Bits::new(lengths, 0), 0u64);
        let ends = Vec::from_iter((0..count).map(|_| {
            end = end.saturating_add(bits.vbr6());
            end as u32
        }));
        ensure!(end <= bytes.len().min(u32::MAX as usize) as u64, "the metadata strings end outside their record");
        Ok(Self { offset: offset as usize, ends })
    }

    pub fn get<'s>(&self, blob: &'s [u8], index: usize) -> Option<&'s [u8]> {
        let end = *self.ends.get(index)?;
        Some(
            &blob[self.offset..][index.checked_sub(1).map_or(0, |previous| self.ends[previous]) as usize..end as usize],
        )
    }
}

/// Where each node starts and where the last one ends, from the offset record that `cursor` has just read.
/// The cursor moves on to after the index.
pub fn read_index(cursor: &mut Cursor<'_>, record: &mut Record, span: Span) -> Result<Vec<usize>> {
    let &[low, high] = &**record else { bail!("the offset of the metadata index is malformed") };
    let (mut position, end) = (cursor.position, cursor.position.saturating_add((low | high << 32) as usize));
    ensure!(end < span.end, "the metadata index is outside its block");
    cursor.position = end;
    ensure!(cursor.next_record(record)? == Some(code::INDEX), "the metadata index is not where its offset says");
    let mut positions = Vec::with_capacity(record.len() + 1);
    positions.extend(record.iter().map(|&step| {
        position = position.saturating_add(step as usize);
        position
    }));
    ensure!(position <= end, "the metadata index points outside the nodes");
    positions.push(end);
    Ok(positions)
}

/// Decodes a module's block, in parallel if it is large.
pub fn decode_shared(
    stream: &Stream<'_>,
    span: Span,
    nodes: &mut NodeDecoder<'_>,
    lists: &mut Lists,
    constant: impl Fn(u64) -> Result<Option<Constant>> + Sync,
) -> Result<()> {
    let (mut cursor, mut record) = (stream.enter(span), Record::default());
    while let Some(code) = cursor.next_record(&mut record)? {
        if code != code::INDEX_OFFSET {
            decode_record(stream, code, &record, nodes, lists, &mut &constant)?;
            continue;
        }
        let start = cursor.clone();
        let index = read_index(&mut cursor, &mut record, span)?;
        let tasks = (0..index.len() - 1).step_by(NODES_PER_TASK);
        let tasks = Vec::from_iter(tasks.map(|first| &index[first..index.len().min(first + NODES_PER_TASK + 1)]));
        for part in parallel::map(tasks, Record::default, |record, positions| {
            let (mut cursor, mut part) = (start.clone(), nodes.fork());
            cursor.position = positions[0];
            for &next in &positions[1..] {
                let code = cursor.next_record(record)?.filter(|_| cursor.position == next);
                let Some(code) = code else { bail!("the metadata index does not match the nodes") };
                part.decode(code, record, &mut &constant)?;
            }
            Ok(part)
        }) {
            let part: NodeDecoder<'_> = part?;
            nodes.batch.append(&part.batch);
            nodes.rows_needed = nodes.rows_needed.max(part.rows_needed);
        }
    }
    Ok(())
}

/// Decodes a function's block.
pub fn decode_local(
    stream: &Stream<'_>,
    span: Span,
    record: &mut Record,
    nodes: &mut NodeDecoder<'_>,
    mut constant: impl FnMut(u64) -> Result<Option<Constant>>,
) -> Result<()> {
    let (mut cursor, mut lists) = (stream.enter(span), Lists::default());
    while let Some(code) = cursor.next_record(record)? {
        decode_record(stream, code, record, nodes, &mut lists, &mut constant)?;
    }
    Ok(())
}

#[inline]
fn decode_record(
    stream: &Stream<'_>,
    code: u32,
    record: &Record,
    nodes: &mut NodeDecoder<'_>,
    lists: &mut Lists,
    constant: &mut impl FnMut(u64) -> Result<Option<Constant>>,
) -> Result<()> {
    if code == code::STRINGS {
        let strings = Strings::read(stream, record)?;
        nodes.batch.push_strings(&stream.blob(record)[strings.offset..], &strings.ends);
    } else if !lists.accept(code, record) {
        nodes.decode(code, record, constant)?;
    }
    Ok(())
}
