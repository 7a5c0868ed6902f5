//! The ELF file: every offset is computed first, and then one buffer of the exact size is filled.
//!
//! Sections are numbered in this order: the strings, the symbols, the groups, each section of the object followed by
//! its relocations, and the symbols' section numbers if some do not fit 16 bits.

use super::builder::{Definition, Entry, EntryData, Group, Object, Section, SectionData};
use super::data::MAX_STORED_BYTES;
use alloc::vec;
use alloc::vec::Vec;
use object::elf::{self, FileHeader64, Rela64, SectionFlags, SectionHeader64, SectionType, Sym64, SymbolSection};
use object::{I64, LittleEndian as Le, Pod, U16, U32, U64};
use pilaster_ir::{Column, Entity, Result, ensure};

const STRINGS: usize = 1;
const SYMBOLS: usize = 2;
const FIRST_GROUP: usize = 3;

const RELOCATIONS_PREFIX: &[u8] = b".rela";
pub(super) const PRIVATE_PREFIX: &[u8] = b".L";

/// The names of the sections that the writer adds, at the start of the string table.
const OWN_NAMES: &str = "\0.strtab\0.symtab\0.group\0.symtab_shndx\0";

/// Contents need no alignment in a relocatable file, but readers that map it like some.
const MAX_FILE_ALIGN: u64 = 64;

/// `int3`, so that a stray jump between functions stops.
pub(super) const CODE_PADDING: u8 = 0xcc;

#[derive(Clone, Copy, Default)]
struct Header {
    name: usize,
    kind: SectionType,
    flags: SectionFlags,
    offset: usize,
    size: u64,
    link: usize,
    info: usize,
    align: u64,
    entry_size: u64,
}

impl Header {
    fn table<T>(kind: SectionType, rows: usize) -> Header {
        let entry_size = size_of::<T>() as u64;
        let size = rows as u64 * entry_size;
        Header { kind, size, link: SYMBOLS, align: entry_size.min(8), entry_size, ..Header::default() }
    }

    fn named(self, own_name: &str) -> Header {
        Header { name: OWN_NAMES.find(own_name).unwrap_or(0), ..self }
    }
}

/// Where everything goes.
struct Plan<'a> {
    object: &'a Object<'a>,
    headers: Vec<Header>,
    section_numbers: Column<Section, u32>,
    /// The listed entries in the table's order, each with the offset of its name.
    symbols: Vec<(Entry, u32)>,
    symbol_numbers: Column<Entry, u32>,
    /// The parts of each name, and where it starts.
    names: Vec<(usize, [&'a [u8]; 4])>,
    strings_size: usize,
    has_wide_numbers: bool,
}

pub(super) fn write(object: &Object<'_>) -> Result<Vec<u8>> {
    let mut plan = Plan {
        object,
        headers: vec![Header::default(); FIRST_GROUP],
        section_numbers: Column::new(),
        symbols: Vec::new(),
        symbol_numbers: Column::filled(object.entries.len(), 0),
        names: Vec::new(),
        strings_size: OWN_NAMES.len(),
        has_wide_numbers: false,
    };
    plan.number_sections();
    plan.number_symbols();
    let headers_offset = plan.assign_offsets()?;

    let mut file = vec![0; headers_offset + plan.headers.len() * size_of::<SectionHeader64<Le>>()];
    plan.write_headers(&mut file, headers_offset);
    plan.write_contents(&mut file);
    plan.write_relocations(&mut file);
    plan.write_symbols(&mut file);
    plan.write_groups(&mut file);
    Ok(file)
}

/// Stores `value` at `offset`, and moves that past it.
#[inline]
fn put<T: Pod>(file: &mut [u8], offset: &mut usize, value: &T) {
    put_bytes(file, offset, object::bytes_of(value));
}

#[inline]
fn put_bytes(file: &mut [u8], offset: &mut usize, bytes: &[u8]) {
    file[*offset..][..bytes.len()].copy_from_slice(bytes);
    *offset += bytes.len();
}

impl<'a> Plan<'a> {
    fn add_name(&mut self, parts: [&'a [u8]; 4]) -> usize {
        let start = self.strings_size;
        self.names.push((start, parts));
        self.strings_size += parts.iter().map(|part| part.len()).sum::<usize>() + 1;
        start
    }

    fn number_sections(&mut self) {
        let Object { groups, sections, entries, .. } = self.object;
        self.headers.reserve(groups.len() + 2 * sections.len() + 1);
        self.names.reserve(entries.len());
        self.headers.resize(FIRST_GROUP + groups.len(), Header::table::<u32>(elf::SHT_GROUP, 1).named(".group"));
        for &SectionData { shape, align, size, fixups, .. } in self.object.sections.iter() {
            let prefix = if fixups > 0 { RELOCATIONS_PREFIX } else { b"" };
            let name =
                self.add_name([prefix, shape.name, if shape.suffix.is_empty() { b"" } else { b"." }, shape.suffix]);
            let (number, grouped) = (self.headers.len(), shape.group.map_or(SectionFlags(0), |_| elf::SHF_GROUP));
            self.section_numbers.push(number as u32);
            self.headers.push(Header {
                name: name + prefix.len(),
                kind: shape.kind,
                flags: shape.flags | grouped,
                size,
                align: align.bytes(),
                entry_size: shape.entry_size,
                ..Header::default()
            });
            if fixups > 0 {
                let table = Header::table::<Rela64<Le>>(elf::SHT_RELA, fixups as usize);
                self.headers.push(Header { name, flags: elf::SHF_INFO_LINK | grouped, info: number, ..table });
            }
            if let Some(group) = shape.group {
                self.headers[FIRST_GROUP + group.index()].size += 4 * (self.headers.len() - number) as u64;
            }
        }
        self.has_wide_numbers = self.headers.len() >= elf::SHN_LORESERVE.into();
    }

    fn number_symbols(&mut self) {
        let rank = |data: &EntryData| u8::from(data.kind != elf::STT_FILE) + u8::from(data.binding != elf::STB_LOCAL);
        let mut locals = 0;
        for wanted in 0..3 {
            locals = self.symbols.len() + 1;
            for (entry, data) in self.object.entries.entries().filter(|(_, data)| data.listed && rank(data) == wanted) {
                let name = self.symbol_name(data);
                self.symbols.push((entry, name as u32));
                self.symbol_numbers[entry] = self.symbols.len() as u32;
            }
        }
        for (group, data) in self.object.groups.entries() {
            self.headers[FIRST_GROUP + group.index()].info = self.symbol_numbers[data.signature] as usize;
        }
        let rows = self.symbols.len() + 1;
        self.headers[SYMBOLS] = Header {
            link: STRINGS,
            info: locals,
            ..Header::table::<Sym64<Le>>(elf::SHT_SYMTAB, rows).named(".symtab")
        };
        self.headers[STRINGS] = Header {
            link: 0,
            entry_size: 0,
            ..Header::table::<u8>(elf::SHT_STRTAB, self.strings_size).named(".strtab")
        };
        if self.has_wide_numbers {
            self.headers.push(Header::table::<u32>(elf::SHT_SYMTAB_SHNDX, rows).named(".symtab_shndx"));
        }
    }

    /// A symbol that has a section to itself finds its name at the end of the section's.
    fn symbol_name(&mut self, data: &EntryData<'a>) -> usize {
        match data.definition {
            _ if data.private => self.add_name([PRIVATE_PREFIX, data.name, b"", b""]),
            _ if data.name.is_empty() => 0,
            Definition::At(spot) if self.object.sections[spot.section].shape.suffix == data.name => {
                self.header(spot.section).name + self.object.sections[spot.section].shape.name.len() + 1
            }
            _ => self.add_name([data.name, b"", b"", b""]),
        }
    }

    fn header(&self, section: Section) -> &Header {
        &self.headers[self.section_numbers[section] as usize]
    }

    /// Returns the offset of the section headers.
    fn assign_offsets(&mut self) -> Result<usize> {
        let mut end = size_of::<FileHeader64<Le>>() as u64;
        for header in &mut self.headers[1..] {
            ensure!(header.size < 1 << 47, "the variables are larger than the address space");
            end = end.next_multiple_of(header.align.min(MAX_FILE_ALIGN));
            header.offset = end as usize;
            end += if header.kind == elf::SHT_NOBITS { 0 } else { header.size };
            ensure!(end <= MAX_STORED_BYTES, "the object would be larger than 2 GiB");
        }
        Ok(end.next_multiple_of(8) as usize)
    }

    fn write_headers(&self, file: &mut [u8], mut offset: usize) {
        let mut symbols = self.symbols.iter().map(|&(entry, _)| &self.object.entries[entry]);
        let is_gnu = symbols.any(|data| data.kind == elf::STT_GNU_IFUNC || data.binding == elf::STB_GNU_UNIQUE)
            || self.object.sections.iter().any(|section| section.shape.has(elf::SHF_GNU_RETAIN));
        let header = FileHeader64 {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
                abi_version: 0,
                padding: [0; 7],
            },
            e_type: U16::new(Le, elf::ET_REL),
            e_machine: U16::new(Le, elf::EM_X86_64),
            e_version: U32::new(Le, elf::EV_CURRENT.0.into()),
            e_entry: U64::new(Le, 0),
            e_phoff: U64::new(Le, 0),
            e_shoff: U64::new(Le, offset as u64),
            e_flags: U32::new(Le, elf::FileFlags(0)),
            e_ehsize: U16::new(Le, size_of::<FileHeader64<Le>>() as u16),
            e_phentsize: U16::new(Le, 0),
            e_phnum: U16::new(Le, 0),
            e_shentsize: U16::new(Le, size_of::<SectionHeader64<Le>>() as u16),
            e_shnum: U16::new(Le, if self.has_wide_numbers { 0 } else { self.headers.len() as u16 }),
            e_shstrndx: U16::new(Le, SymbolSection::new(STRINGS as u32)),
        };
        put(file, &mut 0, &header);
        let first =
            Header { size: if self.has_wide_numbers { self.headers.len() as u64 } else { 0 }, ..Header::default() };
        for header in [&first].into_iter().chain(&self.headers[1..]) {
            let header = SectionHeader64 {
                sh_name: U32::new(Le, header.name as u32),
                sh_type: U32::new(Le, header.kind),
                sh_flags: U64::new(Le, header.flags),
                sh_addr: U64::new(Le, 0),
                sh_offset: U64::new(Le, header.offset as u64),
                sh_size: U64::new(Le, header.size),
                sh_link: U32::new(Le, header.link as u32),
                sh_info: U32::new(Le, header.info as u32),
                sh_addralign: U64::new(Le, header.align),
                sh_entsize: U64::new(Le, header.entry_size),
            };
            put(file, &mut offset, &header);
        }
    }

    fn write_contents(&self, file: &mut [u8]) {
        let strings = self.headers[STRINGS].offset;
        put_bytes(file, &mut { strings }, OWN_NAMES.as_bytes());
        for (start, parts) in &self.names {
            let mut offset = strings + start;
            parts.iter().filter(|part| !part.is_empty()).for_each(|part| put_bytes(file, &mut offset, part));
        }
        for (section, data) in self.object.sections.entries() {
            if data.shape.has(elf::SHF_EXECINSTR) && data.shape.kind != elf::SHT_NOBITS {
                file[self.header(section).offset..][..data.size as usize].fill(CODE_PADDING);
            }
        }
        for (spot, bytes) in &self.object.chunks {
            put_bytes(file, &mut (self.header(spot.section).offset + spot.offset as usize), bytes);
        }
        for patch in &self.object.patches {
            let mut offset = self.header(patch.spot.section).offset + patch.spot.offset as usize;
            put_bytes(file, &mut offset, &patch.value.to_le_bytes()[..patch.size.into()]);
        }
    }

    fn write_relocations(&self, file: &mut [u8]) {
        let table_of = |&number: &u32| self.headers.get(number as usize + 1).map_or(0, |header| header.offset);
        let mut cursors: Column<Section, usize> = self.section_numbers.iter().map(table_of).collect();
        for fixup in &self.object.fixups {
            let row = Rela64 {
                r_offset: U64::new(Le, fixup.spot.offset),
                r_info: U64::new(Le, u64::from(self.symbol_numbers[fixup.entry]) << 32 | u64::from(fixup.kind.0)),
                r_addend: I64::new(Le, fixup.addend),
            };
            put(file, &mut cursors[fixup.spot.section], &row);
        }
    }

    fn write_symbols(&self, file: &mut [u8]) {
        let mut offset = self.headers[SYMBOLS].offset + size_of::<Sym64<Le>>();
        let numbered = |number: u32| (SymbolSection::new(number), number);
        for &(entry, name) in &self.symbols {
            let data = &self.object.entries[entry];
            let ((section, number), value) = match data.definition {
                Definition::Undefined => ((elf::SHN_UNDEF, 0), 0),
                Definition::Absolute(value) => ((elf::SHN_ABS, 0), value),
                Definition::Common(align) => ((elf::SHN_COMMON, 0), align.bytes()),
                Definition::At(spot) => (numbered(self.section_numbers[spot.section]), spot.offset),
                Definition::Group(group) => (numbered((FIRST_GROUP + group.index()) as u32), 0),
            };
            if section == elf::SHN_XINDEX {
                let table = self.headers[self.headers.len() - 1].offset;
                put(file, &mut (table + 4 * self.symbol_numbers[entry] as usize), &number.to_le_bytes());
            }
            let row = Sym64 {
                st_name: U32::new(Le, name),
                st_info: elf::SymbolInfo::new(data.binding, data.kind),
                st_other: elf::SymbolOther(data.visibility.0),
                st_shndx: U16::new(Le, section),
                st_value: U64::new(Le, value),
                st_size: U64::new(Le, data.size),
            };
            put(file, &mut offset, &row);
        }
    }

    fn write_groups(&self, file: &mut [u8]) {
        let headers = &self.headers[FIRST_GROUP..][..self.object.groups.len()];
        let mut cursors: Column<Group, usize> = headers.iter().map(|header| header.offset).collect();
        for (group, data) in self.object.groups.entries() {
            put(file, &mut cursors[group], &(if data.deduplicates { elf::GRP_COMDAT.0 } else { 0 }).to_le_bytes());
        }
        for (data, &number) in self.object.sections.iter().zip(self.section_numbers.iter()) {
            let Some(group) = data.shape.group else { continue };
            for member in number..=number + u32::from(data.fixups > 0) {
                put(file, &mut cursors[group], &member.to_le_bytes());
            }
        }
    }
}
