//! An object as sections, symbols and references, before it has a file layout.
//!
//! Contents are borrowed from the pieces, so that they are copied once: into the output.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::hash::{Hash, Hasher};
use object::elf::{self, RelocationType, SectionFlags, SectionType, SymbolBind, SymbolType, SymbolVisibility};
use pilaster_ir::{Align, Column, HashMap, Result, ensure, entity};

entity!(pub Section);

entity! {
    /// A symbol. It reaches the symbol table only if it is listed.
    pub Entry
}

entity! {
    /// Sections that the linker keeps or drops together.
    pub Group
}

/// What tells sections apart.
#[derive(Clone, Copy, Eq)]
pub struct Shape<'a> {
    pub name: &'a [u8],
    /// Follows the name after a dot, unless it is empty.
    pub suffix: &'a [u8],
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub entry_size: u64,
    pub group: Option<Group>,
}

impl PartialEq for Shape<'_> {
    /// An empty name points to no memory, and some processors take very long to compare even zero bytes there.
    fn eq(&self, other: &Self) -> bool {
        let same = |one: &[u8], other: &[u8]| one.len() == other.len() && (one.is_empty() || one == other);
        (self.kind, self.flags, self.entry_size, self.group) == (other.kind, other.flags, other.entry_size, other.group)
            && same(self.name, other.name)
            && same(self.suffix, other.suffix)
    }
}

impl Hash for Shape<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name, self.suffix, self.group).hash(state);
    }
}

impl<'a> Shape<'a> {
    pub const fn new(name: &'a [u8], kind: SectionType, flags: SectionFlags) -> Self {
        Self { name, suffix: b"", kind, flags, entry_size: 0, group: None }
    }

    pub fn has(&self, flag: SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

pub struct SectionData<'a> {
    pub shape: Shape<'a>,
    pub align: Align,
    pub size: u64,
    pub entry: Entry,
    pub fixups: u32,
}

pub struct GroupData {
    pub signature: Entry,
    /// Whether the linker keeps only one group with this signature.
    pub deduplicates: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Spot {
    pub section: Section,
    pub offset: u64,
}

impl Spot {
    pub fn plus(self, bytes: impl Into<u64>) -> Spot {
        Spot { offset: self.offset.wrapping_add(bytes.into()), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Definition {
    Undefined,
    At(Spot),
    Absolute(u64),
    Common(Align),
    /// The signature of a group that no member is named after.
    Group(Group),
}

#[derive(Clone, Copy)]
pub struct EntryData<'a> {
    pub name: &'a [u8],
    pub definition: Definition,
    pub size: u64,
    pub binding: SymbolBind,
    pub kind: SymbolType,
    pub visibility: SymbolVisibility,
    pub listed: bool,
    /// Whether its name gets the prefix that makes a linker drop it.
    pub private: bool,
    /// Whether relative references must reach this definition although the symbol could be preempted.
    pub binds_locally: bool,
}

impl<'a> EntryData<'a> {
    /// A reference to another object's symbol, listed once something uses it.
    pub fn external(name: &'a [u8]) -> Self {
        Self {
            name,
            definition: Definition::Undefined,
            size: 0,
            binding: elf::STB_GLOBAL,
            kind: elf::STT_NOTYPE,
            visibility: elf::STV_DEFAULT,
            listed: false,
            private: false,
            binds_locally: false,
        }
    }

    pub fn local(name: &'a [u8], kind: SymbolType, definition: Definition) -> Self {
        Self { definition, kind, binding: elf::STB_LOCAL, ..Self::external(name) }
    }
}

/// A field for the linker to fill.
pub struct Fixup {
    pub spot: Spot,
    pub kind: RelocationType,
    pub entry: Entry,
    pub addend: i64,
}

/// A field whose value is known now.
pub struct Patch {
    pub spot: Spot,
    pub size: u8,
    pub value: i64,
}

#[derive(Default)]
pub struct Object<'a> {
    pub sections: Column<Section, SectionData<'a>>,
    pub groups: Column<Group, GroupData>,
    pub entries: Column<Entry, EntryData<'a>>,
    pub chunks: Vec<(Spot, Cow<'a, [u8]>)>,
    pub fixups: Vec<Fixup>,
    pub patches: Vec<Patch>,
    /// The sections that go to a file of their own.
    pub companion: Option<Box<Object<'a>>>,
    /// Most groups have only one section, so it is found here, without hashing its long name.
    first_in_group: Column<Group, Option<Section>>,
    /// All other sections.
    by_shape: HashMap<Shape<'a>, Section>,
    last_found: Option<Section>,
}

impl<'a> Object<'a> {
    /// Makes room for so many more sections and symbols.
    pub fn reserve(&mut self, sections: usize, symbols: usize) {
        self.sections.reserve(sections);
        self.entries.reserve(sections + symbols);
    }

    /// The section of this shape, which is added if it is new.
    pub fn section(&mut self, shape: Shape<'a>) -> Section {
        let new = self.sections.next_key();
        let first = shape.group.map(|group| *self.first_in_group.grown_to(group, None).get_or_insert(new));
        let section = match first {
            Some(first) if first == new || self.sections[first].shape == shape => first,
            _ if let Some(last) = self.last_found.filter(|&last| self.sections[last].shape == shape) => last,
            _ => *self.last_found.insert(*self.by_shape.entry(shape).or_insert(new)),
        };
        if section == new {
            let entry =
                self.entries.push(EntryData::local(b"", elf::STT_SECTION, Definition::At(Spot { section, offset: 0 })));
            self.sections.push(SectionData { shape, align: Align::ONE, size: 0, entry, fixups: 0 });
        }
        section
    }

    /// Adds `size` bytes to a section: `bytes`, then zeros.
    pub fn append(&mut self, shape: Shape<'a>, align: Align, bytes: impl Into<Cow<'a, [u8]>>, size: u64) -> Spot {
        let (section, bytes) = (self.section(shape), bytes.into());
        let data = &mut self.sections[section];
        let offset = data.size.checked_next_multiple_of(align.bytes()).unwrap_or(u64::MAX);
        (data.size, data.align) = (offset.saturating_add(size), data.align.max(align));
        if !bytes.is_empty() {
            self.chunks.push((Spot { section, offset }, bytes));
        }
        Spot { section, offset }
    }

    /// Makes the field at `spot` refer to `entry`, whose definition must be final.
    pub fn refer(&mut self, spot: Spot, kind: RelocationType, mut entry: Entry, mut addend: i64) -> Result<()> {
        let data = &self.entries[entry];
        let is_near = matches!(kind, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32);
        let is_relative = is_near || kind == elf::R_X86_64_PC64;
        let is_plain = is_relative || matches!(kind, elf::R_X86_64_64 | elf::R_X86_64_32 | elf::R_X86_64_32S);
        if let Definition::At(place) = data.definition
            && (data.binding == elf::STB_LOCAL && is_plain || data.binds_locally && is_relative)
            && !matches!(data.kind, elf::STT_GNU_IFUNC | elf::STT_TLS)
            // The linker finds what to merge by the offset, which must not stray into a neighbour.
            && (addend == 0 || !self.sections[place.section].shape.has(elf::SHF_MERGE))
        {
            addend = addend.wrapping_add(place.offset as i64);
            if is_near && place.section == spot.section {
                return self.patch(spot, 4, addend.wrapping_sub(spot.offset as i64));
            }
            entry = self.sections[place.section].entry;
        }
        self.entries[entry].listed = true;
        self.sections[spot.section].fixups += 1;
        self.fixups.push(Fixup { spot, kind, entry, addend });
        Ok(())
    }

    /// Stores `value` in the `size` bytes at `spot`.
    pub fn patch(&mut self, spot: Spot, size: u8, value: i64) -> Result<()> {
        let bits = u32::from(size) * 8;
        let fits =
            pilaster_ir::sign_extend(value, bits) == value || pilaster_ir::zero_extend(value, bits) == value as u64;
        ensure!(fits, "a distance of {value} bytes does not fit in {bits} bits");
        self.patches.push(Patch { spot, size, value });
        Ok(())
    }
}
