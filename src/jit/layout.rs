//! Where each part of an object goes within one mapping.

use super::{Object, malformed};
use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE};
use object::read::elf::SectionHeader;
use object::{LittleEndian, Object as _, ObjectSection, ObjectSymbol, SectionIndex, SymbolIndex};
use pilaster_ir::{Result, ensure};
use std::collections::HashMap;
use std::ops::Range;

const PAGE_BYTES: u64 = 4096;
/// All that x86-64 can address. It keeps the sums below from overflowing.
const MAX_IMAGE_BYTES: u64 = 1 << 47;
const STUB_BYTES: u64 = 16;
/// An address, or the two words that name a thread-local variable.
const SLOT_BYTES: u64 = 16;
/// Zeros after an unwind table, which end it.
const TERMINATOR_BYTES: u64 = 4;

/// Pages with one protection. Data is last, so that a huge array puts nothing else out of the code's reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Segment {
    Code,
    Constants,
    /// What each thread's copy starts as.
    ThreadLocal,
    Data,
}

/// Every symbol has room for a stub and a slot. Pages of those that are not used are never touched.
#[derive(Default)]
pub struct Layout {
    /// The address that the offsets below count from.
    base: u64,
    size: u64,
    /// The largest alignment in each segment.
    alignments: [u64; 4],
    segments: [Range<u64>; 4],
    sections: Vec<Option<u64>>,
    commons: HashMap<SymbolIndex, u64>,
    stubs: u64,
    slots: u64,
}

impl Layout {
    pub fn new(object: &Object<'_>) -> Result<Layout> {
        let mut layout = Layout { sections: vec![None; object.elf_section_table().len()], ..Layout::default() };
        let mut sections = Vec::from_iter(object.sections().filter_map(|section| {
            let has = |flag| section.elf_section_header().sh_flags(LittleEndian).contains(flag);
            let kinds = [(SHF_TLS, Segment::ThreadLocal), (SHF_EXECINSTR, Segment::Code), (SHF_WRITE, Segment::Data)];
            let segment = kinds.into_iter().find(|&(flag, _)| has(flag)).map_or(Segment::Constants, |(_, kind)| kind);
            has(SHF_ALLOC).then_some((segment, section))
        }));
        // Sections of one name are an array to `__start_NAME`, and `.bss` may be huge.
        sections.sort_by_key(|(_, section)| (section.file_range().is_none(), section.name_bytes().ok()));
        let symbols = object.elf_symbol_table().len() as u64;
        for segment in [Segment::Code, Segment::Constants, Segment::ThreadLocal, Segment::Data] {
            let sections = sections.iter().filter(|(kind, _)| *kind == segment).map(|(_, section)| section);
            let alignment = sections.clone().map(|section| section.align().max(1)).fold(0, u64::max);
            layout.alignments[segment as usize] = alignment;
            let start = layout.take(0, alignment.max(PAGE_BYTES))?;
            match segment {
                Segment::Code => layout.stubs = layout.take(symbols * STUB_BYTES, STUB_BYTES)?,
                Segment::Constants => layout.slots = layout.take(symbols * SLOT_BYTES, SLOT_BYTES)?,
                Segment::ThreadLocal | Segment::Data => {}
            }
            for section in sections {
                layout.sections[section.index().0] = Some(layout.take(section.size(), section.align())?);
                if section.name() == Ok(".eh_frame") {
                    layout.take(TERMINATOR_BYTES, 1)?;
                }
            }
            layout.segments[segment as usize] = start..layout.size;
        }
        for symbol in object.symbols().filter(|symbol| symbol.is_common()) {
            let alignment = symbol.elf_symbol().st_value.get(LittleEndian);
            let offset = layout.take(symbol.size(), alignment)?;
            layout.alignments[Segment::Data as usize] = layout.alignments[Segment::Data as usize].max(alignment);
            layout.commons.insert(symbol.index(), offset);
        }
        Ok(layout)
    }

    fn take(&mut self, size: u64, alignment: u64) -> Result<u64> {
        if alignment > 1 && !alignment.is_power_of_two() {
            return Err(malformed("an alignment is not a power of two"));
        }
        let start = self.size.next_multiple_of(alignment.max(1));
        self.size = start.saturating_add(size);
        ensure!(self.size < MAX_IMAGE_BYTES, "the program is too large for memory");
        Ok(start)
    }

    fn alignment(&self) -> u64 {
        self.alignments.into_iter().fold(PAGE_BYTES, u64::max)
    }

    /// Enough for any placement of the mapping.
    pub fn bytes_to_map(&self) -> usize {
        (self.size + self.alignment()) as usize
    }

    pub fn placed_at(self, mapping: u64) -> Layout {
        Layout { base: mapping.next_multiple_of(self.alignment()), ..self }
    }

    /// Zero if there are no thread-local variables.
    pub fn thread_local_alignment(&self) -> u64 {
        self.alignments[Segment::ThreadLocal as usize]
    }

    pub fn range(&self, segment: Segment) -> Range<u64> {
        let Range { start, end } = self.segments[segment as usize];
        self.base + start..self.base + end
    }

    /// The address of a section, if it is one that a program has in memory.
    pub fn section(&self, section: SectionIndex) -> Option<u64> {
        self.sections.get(section.0)?.map(|offset| self.base + offset)
    }

    pub fn common(&self, symbol: SymbolIndex) -> Option<u64> {
        self.commons.get(&symbol).map(|offset| self.base + offset)
    }

    pub fn stub(&self, symbol: SymbolIndex) -> u64 {
        self.base + self.stubs + symbol.0 as u64 * STUB_BYTES
    }

    pub fn slot(&self, symbol: SymbolIndex) -> u64 {
        self.base + self.slots + symbol.0 as u64 * SLOT_BYTES
    }
}
