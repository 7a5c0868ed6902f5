//! The bit-stream container: nested blocks of records, each record a code and a list of numbers.
//!
//! A [`Cursor`] steps over an inner block by its length and hands out its [`Span`], so a block costs
//! nothing until it is entered, and any thread may enter it later.

mod abbreviation;
mod bits;
mod window;

pub use abbreviation::{Abbreviation, Field, Rest};
pub use bits::Bits;
pub use window::{Packed, Window};

use crate::{Result, bail, ensure};
use alloc::vec::Vec;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
pub const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;
/// The record of the block-information block that says which block the next definitions are for.
const SET_BLOCK_ID: u32 = 1;
/// Blocks with higher ids are never entered, so their abbreviations are not kept.
const KNOWN_BLOCKS: usize = 32;

/// Where a block is.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub id: u32,
    /// The width of its abbreviation ids.
    pub width: u32,
    /// In bits, as is `end`.
    pub start: usize,
    pub end: usize,
}

pub enum Entry {
    /// A record with this code, whose fields are now in the [`Record`].
    Record(u32),
    /// An inner block, which the cursor has stepped over.
    Block(Span),
    End,
}

/// The fields of the last record that was read. One buffer serves any number of records.
#[derive(Default)]
pub struct Record {
    buffer: Vec<u64>,
    len: usize,
    blob: core::ops::Range<usize>,
}

impl Record {
    /// Makes room for `count` fields after the first `start`, and returns it.
    #[cfg_attr(feature = "speed", inline(always))]
    fn space(&mut self, start: usize, count: usize) -> &mut [u64] {
        self.len = start + count;
        if self.buffer.len() < self.len {
            self.grow();
        }
        &mut self.buffer[start..self.len]
    }

    #[cold]
    fn grow(&mut self) {
        self.buffer.resize(self.len.max(64), 0);
    }

    /// The fields from `start` on, as one byte each.
    pub fn bytes(&self, start: usize) -> impl ExactSizeIterator<Item = u8> {
        self.get(start..).unwrap_or_default().iter().map(|&field| field as u8)
    }
}

impl core::ops::Deref for Record {
    type Target = [u64];

    #[cfg_attr(feature = "speed", inline(always))]
    fn deref(&self) -> &[u64] {
        &self.buffer[..self.len]
    }
}

/// The input, with the abbreviations that each kind of block starts with.
pub struct Stream<'a> {
    bytes: &'a [u8],
    inherited: [Vec<Abbreviation>; KNOWN_BLOCKS],
}

impl<'a> Stream<'a> {
    /// `bytes` begins with the four bytes of the magic number.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, inherited: Default::default() }
    }

    /// The whole input, as if it were a block.
    pub fn top_level(&self) -> Span {
        Span { id: u32::MAX, width: 2, start: 32, end: self.bytes.len() * 8 }
    }

    pub fn enter(&self, span: Span) -> Cursor<'_> {
        let inherited = self.inherited.get(span.id as usize).map_or(&[][..], Vec::as_slice);
        Cursor { bytes: self.bytes, position: span.start, span, inherited, own: Vec::new() }
    }

    /// The abbreviation that each id stands for in blocks of kind `id`, if any.
    pub fn abbreviations(&self, id: u32) -> impl Iterator<Item = Option<&Abbreviation>> {
        [None; FIRST_ABBREVIATION as usize].into_iter().chain(self.inherited[id as usize].iter().map(Some))
    }

    /// A cursor at `position`, in the block where `bookmark` was made.
    pub fn resume(&self, bookmark: &Bookmark, position: usize) -> Cursor<'_> {
        Cursor { position, own: bookmark.own.clone(), ..self.enter(bookmark.span) }
    }

    /// The input up to the end of a block.
    pub fn up_to_end(&self, span: Span) -> &'a [u8] {
        &self.bytes[..span.end / 8]
    }

    /// Brings the start of a block into the cache. These loads overlap, where a decoder would wait for each in turn.
    pub fn prefetch(&self, span: Span) {
        const LINE: usize = 64;
        /// By then the processor has noticed that the reading is in order.
        const MAX_LINES: usize = 64;
        let lines = self.up_to_end(span)[span.start / 8..].iter().step_by(LINE).take(MAX_LINES);
        core::hint::black_box(lines.fold(0, |all, byte| all | byte));
    }

    /// The blob of `record`, if its abbreviation has one; else some earlier record's.
    pub fn blob(&self, record: &Record) -> &'a [u8] {
        &self.bytes[record.blob.clone()]
    }

    /// Reads a block-information block, whose abbreviations are for other blocks.
    pub fn read_block_info(&mut self, span: Span) -> Result<()> {
        let mut cursor = Cursor { bytes: self.bytes, position: span.start, span, inherited: &[], own: Vec::new() };
        let (mut record, mut target) = (Record::default(), KNOWN_BLOCKS);
        loop {
            let entry = cursor.next(&mut record)?;
            let defined = cursor.own.drain(..);
            if let Some(inherited) = self.inherited.get_mut(target) {
                inherited.extend(defined);
            }
            match entry {
                Entry::Record(SET_BLOCK_ID) => target = record.first().map_or(KNOWN_BLOCKS, |&id| id as usize),
                Entry::End => return Ok(()),
                _ => {}
            }
        }
    }
}

/// A position in one block.
#[derive(Clone)]
pub struct Cursor<'s> {
    bytes: &'s [u8],
    /// In bits. It may be set to where any entry of the block starts.
    pub position: usize,
    span: Span,
    inherited: &'s [Abbreviation],
    own: Vec<Abbreviation>,
}

/// A block and the abbreviations that it defines.
pub struct Bookmark {
    span: Span,
    own: Vec<Abbreviation>,
}

impl<'s> Cursor<'s> {
    pub fn into_bookmark(self) -> Bookmark {
        Bookmark { span: self.span, own: self.own }
    }

    /// Reads the next record or block, and takes in any abbreviations that are defined before it.
    #[inline(never)]
    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        loop {
            let (id, mut bits) = self.peek();
            let code = match id {
                UNABBREVIATED => {
                    let (code, count) = (bits.vbr6(), bits.vbr6());
                    for field in record.space(0, self.checked_count(bits.position(), count, 6)?) {
                        *field = bits.vbr6();
                    }
                    code
                }
                FIRST_ABBREVIATION.. => self.abbreviated(&mut bits, (id - FIRST_ABBREVIATION) as usize, record)?,
                _ => match self.structure(id, bits.position())? {
                    Some(entry) => return Ok(entry),
                    None => continue,
                },
            };
            return self.end_record(bits).map(|()| Entry::Record(code as u32));
        }
    }

    /// The abbreviation id of the next entry, and the bits after it. The cursor stays where it is.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn peek(&self) -> (u64, Bits<'s>) {
        let mut bits = Bits::new(self.bytes, self.position);
        (bits.fixed(self.span.width), bits)
    }

    /// Moves past the record that [`Cursor::peek`] has found, all of whose bits have been read.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn end_record(&mut self, bits: Bits<'s>) -> Result<()> {
        self.position = bits.position();
        ensure!(self.position <= self.span.end, "a record runs past the end of its block");
        Ok(())
    }

    /// The code of the next record, stepping over inner blocks. `None` at the block's end.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn next_record(&mut self, record: &mut Record) -> Result<Option<u32>> {
        loop {
            match self.next(record)? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => {}
                Entry::End => return Ok(None),
            }
        }
    }

    /// `count`, if that many fields of `width` bits can follow `position`.
    #[cfg_attr(feature = "speed", inline(always))]
    fn checked_count(&self, position: usize, count: u64, width: u32) -> Result<usize> {
        let fits = count <= 32 || count <= (self.span.end.saturating_sub(position) / width as usize) as u64;
        ensure!(fits, "a record is longer than its block");
        Ok(count as usize)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn abbreviated(&self, bits: &mut Bits<'s>, index: usize, record: &mut Record) -> Result<u64> {
        let Some(abbreviation) = self.inherited.get(index).or_else(|| self.own.get(index - self.inherited.len()))
        else {
            bail!("a record has an undefined abbreviation")
        };
        let code = abbreviation.code.read(bits);
        let values = record.space(0, abbreviation.fields.len());
        for (index, field) in abbreviation.fields.iter().enumerate() {
            values[index] = field.read(bits);
        }
        match &abbreviation.rest {
            Rest::Nothing => {}
            Rest::Array(element) => {
                let count = bits.vbr6();
                let count = self.checked_count(bits.position(), count, element.width)?;
                element.read_many(bits, record.space(abbreviation.fields.len(), count));
            }
            Rest::Blob => *bits = Bits::new(self.bytes, self.blob(bits.position(), record)?),
        }
        Ok(code)
    }

    /// Notes where the blob at `position` lies, and returns the position after it.
    #[cold]
    fn blob(&self, position: usize, record: &mut Record) -> Result<usize> {
        let mut bits = Bits::new(self.bytes, position);
        let len = bits.vbr6();
        let start = bits.position().next_multiple_of(32);
        ensure!(start < self.span.end && len <= (self.span.end - start) as u64 / 8, "a blob is longer than its block");
        record.blob = start / 8..start / 8 + len as usize;
        Ok((record.blob.end * 8).next_multiple_of(32))
    }

    /// Reads an entry that is not a record, from after its id. `None` for an abbreviation's definition.
    #[inline(never)]
    fn structure(&mut self, id: u64, position: usize) -> Result<Option<Entry>> {
        let mut bits = Bits::new(self.bytes, position);
        match id {
            ENTER_BLOCK => {
                let (id, width) = (bits.vbr(8), bits.vbr(4));
                ensure!((2..=32).contains(&width), "a block has abbreviation ids of {width} bits");
                let start = bits.position().next_multiple_of(32) + 32;
                let end = start + Bits::new(self.bytes, start - 32).fixed(32) as usize * 32;
                ensure!(end <= self.span.end, "a block runs past the end of the file or of the block around it");
                self.position = end;
                Ok(Some(Entry::Block(Span { id: id as u32, width: width as u32, start, end })))
            }
            DEFINE_ABBREVIATION => {
                self.own.push(Abbreviation::define(&mut bits)?);
                self.position = bits.position();
                ensure!(self.position <= self.span.end, "an abbreviation runs past the end of its block");
                Ok(None)
            }
            _ => {
                debug_assert_eq!(id, END_BLOCK);
                ensure!(position.next_multiple_of(32) == self.span.end, "a block does not end where its length says");
                Ok(Some(Entry::End))
            }
        }
    }
}
