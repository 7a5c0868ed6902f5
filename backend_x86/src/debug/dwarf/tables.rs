//! The sections, and the tables that give strings, addresses, abbreviations, lists and files their numbers.

use super::Format;
use super::lines::{LINE_BASE, LINE_RANGE, OPCODE_BASE};
use super::tape::Shape;
use crate::leb128;
use alloc::vec::Vec;
use gimli::constants::*;
use pilaster_ir::metadata::{Field, Metadata, MetadataTable, Node, NodeMap};
use pilaster_ir::{Column, Global, HashMap};

pub const ADDRESS_SIZE: u8 = 8;

/// The lengths of the headers in DWARF 5, after which a unit's indices count.
pub const TABLE_HEADER: u32 = 8;
pub const LISTS_HEADER: u32 = 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Section {
    Info,
    Abbreviations,
    Strings,
    StringOffsets,
    Addresses,
    Lines,
    Ranges,
    Locations,
    AddressRanges,
}

impl Section {
    /// Its name in the object, or else in the split file.
    pub fn name(self, format: &Format, is_split: bool) -> &'static [u8] {
        let name: &[u8] = match (self, format.version) {
            (Section::Info, _) => b".debug_info.dwo",
            (Section::Abbreviations, _) => b".debug_abbrev.dwo",
            (Section::Strings, _) => b".debug_str.dwo",
            (Section::StringOffsets, _) => b".debug_str_offsets.dwo",
            (Section::Addresses, _) => b".debug_addr.dwo",
            (Section::Lines, _) => b".debug_line.dwo",
            (Section::Ranges, 5) => b".debug_rnglists.dwo",
            (Section::Ranges, _) => b".debug_ranges.dwo",
            (Section::Locations, 5) => b".debug_loclists.dwo",
            (Section::Locations, _) => b".debug_loc.dwo",
            (Section::AddressRanges, _) => b".debug_aranges.dwo",
        };
        if is_split { name } else { &name[..name.len() - ".dwo".len()] }
    }
}

/// What only the linker knows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Referent {
    /// The address at an offset in the function with this index, as eight bytes.
    Code(u32, u32),
    /// The address of a global, or its offset if it is thread-local, as eight bytes.
    Global(Global),
    /// An offset in one of the object's sections, as four bytes.
    Section(Section, u32),
}

/// The contents of a section.
#[derive(Default)]
pub struct Stream {
    pub bytes: Vec<u8>,
    pub links: Vec<(u32, Referent)>,
}

impl Stream {
    #[inline]
    pub fn size(&self) -> u32 {
        self.bytes.len() as u32
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn word(&mut self, value: u32) {
        self.put(&value.to_le_bytes());
    }

    #[inline]
    pub fn unsigned(&mut self, value: impl Into<u64>) {
        leb128::unsigned(&mut self.bytes, value.into());
    }

    /// A string and the zero that ends it. It is cut off at a zero of its own.
    pub fn string(&mut self, text: &[u8]) {
        self.put(if text.contains(&0) { text.split(|&byte| byte == 0).next().unwrap_or(text) } else { text });
        self.bytes.push(0);
    }

    #[inline]
    pub fn link(&mut self, referent: Referent) {
        self.links.push((self.size(), referent));
        if matches!(referent, Referent::Section(..)) { self.word(0) } else { self.put(&[0; ADDRESS_SIZE as usize]) }
    }

    /// An offset in `section`. The linker does not see a split file, and its sections never move.
    #[inline]
    pub fn offset(&mut self, section: Section, offset: u32, is_split: bool) {
        if is_split { self.word(offset) } else { self.link(Referent::Section(section, offset)) }
    }

    #[inline]
    pub fn patch(&mut self, offset: u32, value: u32) {
        self.bytes[offset as usize..][..4].copy_from_slice(&value.to_le_bytes());
    }

    /// Leaves room for a length, which [`Stream::finish`] fills.
    pub fn begin(&mut self) -> u32 {
        self.word(0);
        self.size()
    }

    pub fn finish(&mut self, start: u32) {
        self.patch(start - 4, self.size() - start);
    }

    pub fn append(&mut self, other: &Stream) {
        let start = self.size();
        self.links.extend(other.links.iter().map(|&(offset, referent)| (start + offset, referent)));
        self.put(&other.bytes);
    }
}

#[derive(Default)]
pub struct Strings {
    pub text: Stream,
    /// One more than each string's index.
    numbers: NodeMap<u32>,
    pub offsets: Vec<u32>,
}

impl Strings {
    #[inline]
    pub fn index(&mut self, table: &MetadataTable, string: Metadata) -> u32 {
        let number = self.numbers.entry(string);
        if *number == 0 {
            self.offsets.push(self.text.size());
            self.text.string(table.string(string).unwrap_or_default());
            *number = self.offsets.len() as u32;
        }
        *number - 1
    }

    pub fn offset_table(&self, format: &Format) -> Stream {
        let mut table = Stream::default();
        if format.version == 5 {
            table.word(4 + 4 * self.offsets.len() as u32);
            table.put(&[5, 0, 0, 0]);
        }
        if format.is_indexed() {
            self.offsets.iter().for_each(|&offset| table.offset(Section::Strings, offset, format.is_split()));
        }
        table
    }
}

#[derive(Default)]
pub struct Addresses {
    list: Vec<Referent>,
    indices: HashMap<Referent, u32>,
}

impl Addresses {
    pub fn index(&mut self, referent: Referent) -> u32 {
        *self.indices.entry(referent).or_insert_with(|| {
            self.list.push(referent);
            self.list.len() as u32 - 1
        })
    }

    pub fn table(&self, format: &Format) -> Stream {
        let mut table = Stream::default();
        if format.version == 5 {
            table.word(4 + u32::from(ADDRESS_SIZE) * self.list.len() as u32);
            table.put(&[5, 0, ADDRESS_SIZE, 0]);
        }
        self.list.iter().for_each(|&referent| table.link(referent));
        table
    }
}

#[derive(Default)]
pub struct Abbreviations {
    stream: Stream,
    /// Each shape's code without children and with them, or zero.
    codes: Column<Shape, [u32; 2]>,
    count: u32,
}

impl Abbreviations {
    #[inline]
    pub fn code(&mut self, format: &Format, shape: Shape, has_children: bool) -> u32 {
        match self.codes.grown_to(shape, [0; 2])[usize::from(has_children)] {
            0 => {
                let code = self.add(&format.shapes[shape], has_children);
                self.codes[shape][usize::from(has_children)] = code;
                code
            }
            code => code,
        }
    }

    pub fn add(&mut self, words: &[u32], has_children: bool) -> u32 {
        self.count += 1;
        self.stream.unsigned(self.count);
        self.stream.unsigned(words[0]);
        self.stream.put(&[has_children.into()]);
        for word in words[1..].iter().chain(&[0]) {
            self.stream.unsigned(word >> 16);
            self.stream.unsigned(word & 0xffff);
        }
        self.count
    }

    pub fn table(mut self) -> Stream {
        self.stream.put(&[0]);
        self.stream
    }
}

/// Lists of ranges or of locations.
#[derive(Default)]
pub struct Lists {
    pub stream: Stream,
    starts: Vec<u32>,
}

impl Lists {
    /// Starts a list, and refers to it from `info`.
    pub fn begin(&mut self, format: &Format, section: Section, info: &mut Stream, is_split: bool) {
        if format.version == 5 {
            info.unsigned(self.starts.len() as u32);
            self.starts.push(self.stream.size());
        } else {
            info.offset(section, self.stream.size(), is_split);
        }
    }

    pub fn table(self, format: &Format) -> Stream {
        if format.version == 4 {
            return self.stream;
        }
        let (mut table, count) = (Stream::default(), self.starts.len() as u32);
        let start = table.begin();
        table.put(&[5, 0, ADDRESS_SIZE, 0]);
        table.word(count);
        self.starts.iter().for_each(|start| table.word(4 * count + start));
        table.append(&self.stream);
        table.finish(start);
        table
    }
}

/// The files of one unit. The first is its own.
#[derive(Default)]
pub struct Files {
    /// One more than each node's index in `list`, and the nodes that have one.
    numbers: NodeMap<u32>,
    numbered: Vec<Metadata>,
    /// Front ends spell one file in several ways.
    by_path: HashMap<Vec<u8>, u32>,
    list: Vec<Metadata>,
}

impl Files {
    #[inline]
    pub fn number(&mut self, format: &Format, table: &MetadataTable, file: Metadata) -> u32 {
        if self.numbers.get(file) == 0 {
            self.add(table.node(file));
        }
        self.numbers.get(file) - u32::from(format.version == 5)
    }

    fn add(&mut self, file: Node<'_>) {
        let (directory, name) = path_of(file);
        let path = if name.starts_with(b"/") { name.to_vec() } else { [directory, name].join(&b'/') };
        self.numbered.push(file.handle);
        *self.numbers.entry(file.handle) = *self.by_path.entry(path).or_insert_with(|| {
            self.list.push(file.handle);
            self.list.len() as u32
        });
    }

    /// Writes the line table's header after its length, and forgets the files.
    pub fn write_header(&mut self, out: &mut Stream, format: &Format, table: &MetadataTable) {
        self.numbered.drain(..).for_each(|file| *self.numbers.entry(file) = 0);
        self.by_path = HashMap::default();
        let files = Vec::from_iter(self.list.drain(..).map(|file| table.node(file)));
        let mut directories = Vec::from_iter(files.first().map(|file| file.text(Field::Directory)));
        let mut indices =
            HashMap::<&[u8], u32>::from_iter(directories.iter().map(|&name| (name, 0)).chain([(&b""[..], 0)]));
        let names = Vec::from_iter(files.iter().enumerate().map(|(number, &file)| {
            let (directory, name) = match file.text(Field::Filename) {
                // The first must be spelled as the unit's name is.
                name @ [_, ..] if number == 0 => (&b""[..], name),
                _ => path_of(file),
            };
            let index = *indices.entry(directory).or_insert_with(|| {
                directories.push(directory);
                directories.len() as u32 - 1
            });
            (name, index, checksum(file))
        }));

        out.put(&format.version.to_le_bytes());
        out.put(if format.version == 5 { &[ADDRESS_SIZE, 0] } else { &[] });
        let start = out.begin();
        out.put(&[1, 1, 1, LINE_BASE as u8, LINE_RANGE, OPCODE_BASE]);
        let operand_counts: [u8; OPCODE_BASE as usize - 1] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
        out.put(&operand_counts);
        if format.version == 4 {
            directories.iter().skip(1).for_each(|directory| out.string(directory));
            out.put(&[0]);
            for (name, directory, _) in names {
                out.string(name);
                out.unsigned(directory);
                out.put(&[0, 0]);
            }
            out.put(&[0]);
            return out.finish(start);
        }
        let path = [DW_LNCT_path.0 as u8, DW_FORM_string.0 as u8];
        out.put(&[1, path[0], path[1]]);
        out.unsigned(directories.len() as u64);
        directories.iter().for_each(|directory| out.string(directory));
        let has_checksums = names.iter().all(|file| file.2.is_some());
        out.put(&[
            2 + u8::from(has_checksums),
            path[0],
            path[1],
            DW_LNCT_directory_index.0 as u8,
            DW_FORM_udata.0 as u8,
        ]);
        out.put(if has_checksums { &[DW_LNCT_MD5.0 as u8, DW_FORM_data16.0 as u8] } else { &[] });
        out.unsigned(names.len() as u64);
        for (name, directory, checksum) in names {
            out.string(name);
            out.unsigned(directory);
            checksum.iter().filter(|_| has_checksums).for_each(|checksum| out.put(checksum));
        }
        out.finish(start);
    }
}

/// A file's directory and name. Files of one directory share it, even where the input gives whole paths.
fn path_of(file: Node<'_>) -> (&[u8], &[u8]) {
    let (directory, name) = (file.text(Field::Directory), file.text(Field::Filename));
    match name.iter().rposition(|&byte| byte == b'/') {
        _ if name.is_empty() => (directory, b"<stdin>"),
        Some(slash @ 1..) if directory.is_empty() && slash + 1 < name.len() => (&name[..slash], &name[slash + 1..]),
        _ => (directory, name),
    }
}

fn checksum(file: Node<'_>) -> Option<[u8; 16]> {
    const MD5: u64 = 1;
    let digits = str::from_utf8(file.text(Field::Checksum)).ok().filter(|_| file.number(Field::ChecksumKind) == MD5)?;
    u128::from_str_radix(digits, 16).ok().map(u128::to_be_bytes)
}
