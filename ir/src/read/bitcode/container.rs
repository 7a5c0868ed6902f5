//! What surrounds a module: an optional wrapper, the producer's name, and the string table.

use super::codes::{block, identification};
use super::stream::{Entry, Record, Span, Stream};
use crate::read::upgrade::{self, unreadable};
use crate::{Error, Result, bail, ensure, error};
use alloc::vec::Vec;

const MAGIC: &[u8] = b"BC\xc0\xde";
/// A block's header and its end take more bits than this, so a shorter rest of the file is padding.
const MAX_PADDING: usize = 64;

pub struct Container<'a> {
    /// The bit stream, without any wrapper.
    pub bytes: &'a [u8],
    pub module: Span,
    pub strings: &'a [u8],
    pub version: Option<u32>,
    producer: Vec<u8>,
}

impl<'a> Container<'a> {
    pub fn open(input: &'a [u8]) -> Result<Self> {
        let bytes = if input.starts_with(MAGIC) { input } else { unwrap(input)? };
        let stream = Stream::new(bytes);
        let (mut cursor, mut record) = (stream.enter(stream.top_level()), Record::default());
        let (mut producer, mut version, mut module, mut strings) = (None, None, None, None);
        while strings.is_none() && cursor.position + MAX_PADDING < bytes.len() * 8 {
            let Entry::Block(span) = cursor.next(&mut record)? else { bail!("the bitcode has data outside any block") };
            match span.id {
                block::IDENTIFICATION => {
                    version = upgrade::check_producer(producer.insert(identify(&stream, span, &mut record)?))?;
                }
                block::MODULE => ensure!(module.replace(span).is_none(), "the file holds more than one module"),
                block::STRING_TABLE => {
                    stream.enter(span).next_record(&mut record)?;
                    strings = Some(stream.blob(&record));
                }
                _ => {}
            }
        }
        ensure!(!bytes[cursor.position / 8..].starts_with(MAGIC), "the file holds more than one module");
        let Some(module) = module else { bail!("the bitcode is cut short, or holds no module") };
        let Some(producer) = producer else { return Err(unreadable("a producer that does not name itself")) };
        let Some(strings) = strings else { bail!("the bitcode is cut short: it has no string table") };
        ensure!(u32::try_from(strings.len()).is_ok(), "the string table is larger than 4 GiB");
        Ok(Self { bytes, module, strings, version, producer })
    }

    /// Adds the producer to an error if its version is not known, since that may be the cause.
    pub fn explain(&self, error: Error) -> Error {
        match self.version {
            Some(_) => error,
            None => error.because(unreadable(self.producer.escape_ascii())),
        }
    }
}

/// The stream inside a wrapper, whose third and fourth words are its offset and length.
fn unwrap(input: &[u8]) -> Result<&[u8]> {
    let word = |index: usize| input.as_chunks().0.get(index).map(|&word| u32::from_le_bytes(word) as usize);
    let bytes = word(2).zip(word(3)).and_then(|(offset, len)| input.get(offset..)?.get(..len));
    bytes.filter(|bytes| bytes.starts_with(MAGIC)).ok_or_else(|| error!("the bitcode's wrapper is damaged"))
}

fn identify(stream: &Stream<'_>, span: Span, record: &mut Record) -> Result<Vec<u8>> {
    let (mut cursor, mut producer) = (stream.enter(span), Vec::new());
    while let Some(code) = cursor.next_record(record)? {
        match code {
            identification::PRODUCER => producer = record.bytes(0).collect(),
            identification::EPOCH if **record != [0] => {
                return Err(unreadable(producer.escape_ascii()));
            }
            _ => {}
        }
    }
    Ok(producer)
}
