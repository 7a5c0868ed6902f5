//! An object as AT&T assembly, from which `as` and clang make an equivalent one.
//!
//! Jump tables, unwind tables and debug information hold offsets into the code, so the text must keep every
//! instruction's length. Where the plain spelling would not, it gets a prefix such as `{disp32}`, or is given as bytes.

mod code;
mod data;
mod names;

use super::builder::{Definition, EntryData, Fixup, Object, Section};
use super::data::MAX_STORED_BYTES;
use super::elf::CODE_PADDING;
use crate::Target;
use crate::assemble::{FLAG_LETTERS, TYPE_NAMES};
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;
use names::{Names, quoted};
use object::elf;
use pilaster_ir::{Column, HashMap, Result, ensure};

/// A section's bytes, and where in them its relocations and its pieces are.
#[derive(Default)]
struct Image<'o> {
    bytes: Vec<u8>,
    /// In order of offset.
    fixups: Vec<&'o Fixup>,
    /// The ranges that hold instructions, in order.
    code: Vec<Range<u64>>,
}

impl<'o> Image<'o> {
    fn fixups_in(&self, range: Range<u64>) -> &[&'o Fixup] {
        let position = |offset| self.fixups.partition_point(|fixup| fixup.spot.offset < offset);
        &self.fixups[position(range.start)..position(range.end)]
    }
}

/// Appends a formatted line.
macro_rules! write_line {
    ($out:expr, $($format:tt)*) => {{
        use core::fmt::Write;
        writeln!($out, $($format)*).expect("a string takes any text")
    }};
}
use write_line;

pub(super) fn write(target: &Target<'_>, object: &Object<'_>) -> Result<Vec<u8>> {
    let images = images(object)?;
    let mut names = Names::new(object);
    let mut disassembler = code::Disassembler::new(target.module);
    for (section, image) in images.entries() {
        disassembler.find_labels(section, image, &mut names);
    }
    let mut out = String::new();
    for (entry, data) in object.entries.entries().filter(|(_, data)| data.listed) {
        let name = names.of(entry);
        match data.definition {
            _ if data.kind == elf::STT_FILE => write_line!(out, "\t.file\t{}", data::string(data.name)),
            Definition::At(_) | Definition::Group(_) => {}
            Definition::Undefined => describe(&mut out, &name, data),
            Definition::Absolute(value) => {
                describe(&mut out, &name, data);
                write_line!(out, "\t.set\t{name}, {value}");
            }
            Definition::Common(align) => {
                describe(&mut out, &name, data);
                write_line!(out, "\t.comm\t{name}, {}, {}", data.size, align.bytes());
            }
        }
    }
    let mut namesakes = HashMap::default();
    for (section, image) in images.entries() {
        if is_comment(object, section, image, &names) {
            let strings = image.bytes.split(|&byte| byte == 0).filter(|string| !string.is_empty());
            strings.for_each(|string| write_line!(out, "\n\t.ident\t{}", data::string(string)));
            continue;
        }
        write_header(&mut out, object, section, &mut namesakes);
        let size = object.sections[section].size;
        let mut code = image.code.iter().peekable();
        let mut offset = 0;
        loop {
            names.write_labels(&mut out, section, offset);
            if offset == size {
                break;
            }
            let end = names.next_label(section, offset).unwrap_or(size);
            while code.next_if(|range| range.end <= offset).is_some() {}
            offset = match code.peek() {
                Some(range) if range.start <= offset => {
                    disassembler.write(&mut out, section, image, offset..end.min(range.end), &names)
                }
                next => data::write(&mut out, image, offset..next.map_or(end, |range| end.min(range.start)), &names),
            };
        }
    }
    Ok(out.into_bytes())
}

/// Whether `.ident` can stand for the section. GNU `as` warns of any other way to write it.
fn is_comment(object: &Object<'_>, section: Section, image: &Image<'_>, names: &Names<'_>) -> bool {
    let shape = object.sections[section].shape;
    shape.name == b".comment" && shape.has(elf::SHF_STRINGS) && image.fixups.is_empty() && !names.has_labels(section)
}

fn images<'o>(object: &'o Object<'_>) -> Result<Column<Section, Image<'o>>> {
    let stored = object.sections.iter().filter(|section| section.shape.kind != elf::SHT_NOBITS);
    ensure!(
        stored.fold(0u64, |sum, section| sum.saturating_add(section.size)) <= MAX_STORED_BYTES,
        "the object would be larger than 2 GiB"
    );
    let mut images = Column::new();
    for section in object.sections.iter() {
        let fill = if section.shape.has(elf::SHF_EXECINSTR) { CODE_PADDING } else { 0 };
        let size = if section.shape.kind == elf::SHT_NOBITS { 0 } else { section.size };
        images.push(Image { bytes: alloc::vec![fill; size as usize], ..Image::default() });
    }
    for (spot, bytes) in &object.chunks {
        let image: &mut Image = &mut images[spot.section];
        image.bytes[spot.offset as usize..][..bytes.len()].copy_from_slice(bytes);
        if object.sections[spot.section].shape.has(elf::SHF_EXECINSTR) {
            image.code.push(spot.offset..spot.offset + bytes.len() as u64);
        }
    }
    for patch in &object.patches {
        let value = &patch.value.to_le_bytes()[..patch.size.into()];
        images[patch.spot.section].bytes[patch.spot.offset as usize..][..value.len()].copy_from_slice(value);
    }
    object.fixups.iter().for_each(|fixup| images[fixup.spot.section].fixups.push(fixup));
    images.iter_mut().for_each(|image| image.fixups.sort_by_key(|fixup| fixup.spot.offset));
    Ok(images)
}

/// `namesakes` counts the sections so far that have each name and group.
fn write_header(out: &mut String, object: &Object<'_>, section: Section, namesakes: &mut HashMap<String, u32>) {
    let (shape, align) = (object.sections[section].shape, object.sections[section].align);
    let name = quoted(&[shape.name, if shape.suffix.is_empty() { b"" } else { b"." }, shape.suffix].concat());
    let has = |flag| if flag == elf::SHF_GROUP { shape.group.is_some() } else { shape.has(flag) };
    let letters: String = FLAG_LETTERS.iter().filter(|flag| has(flag.1)).map(|flag| char::from(flag.0)).collect();
    let kind = TYPE_NAMES.iter().find(|kind| kind.1 == shape.kind);
    let mut details = kind.map_or_else(|| alloc::format!("{:#x}", shape.kind.0), |kind| kind.0.into());
    if shape.has(elf::SHF_MERGE) {
        details += &alloc::format!(",{}", shape.entry_size);
    }
    let group = shape.group.map_or_else(String::new, |group| {
        let data = &object.groups[group];
        alloc::format!(
            ",{}{}",
            quoted(object.entries[data.signature].name),
            if data.deduplicates { ",comdat" } else { "" }
        )
    });
    let count = namesakes.entry(alloc::format!("{name}{group}")).or_default();
    let unique = if *count == 0 { String::new() } else { alloc::format!(",unique,{count}") };
    *count += 1;
    write_line!(out, "\n\t.section\t{name},\"{letters}\",@{details}{group}{unique}");
    if align.log2() > 0 {
        write_line!(out, "\t.p2align\t{}", align.log2());
    }
}

/// Writes the directives that give a symbol its binding, visibility, type and size.
fn describe(out: &mut String, name: &str, data: &EntryData<'_>) {
    let binding = match data.binding {
        elf::STB_LOCAL => None,
        elf::STB_WEAK => Some("weak"),
        _ => Some("globl"),
    };
    let visibility = match data.visibility {
        elf::STV_HIDDEN => Some("hidden"),
        elf::STV_PROTECTED => Some("protected"),
        elf::STV_INTERNAL => Some("internal"),
        _ => None,
    };
    let is_plain_reference = data.definition == Definition::Undefined && data.binding == elf::STB_GLOBAL;
    for directive in binding.filter(|_| !is_plain_reference).into_iter().chain(visibility) {
        write_line!(out, "\t.{directive}\t{name}");
    }
    let kind = match data.kind {
        _ if data.binding == elf::STB_GNU_UNIQUE => "gnu_unique_object",
        elf::STT_FUNC => "function",
        elf::STT_OBJECT => "object",
        elf::STT_TLS => "tls_object",
        elf::STT_GNU_IFUNC => "gnu_indirect_function",
        _ => "",
    };
    if !kind.is_empty() {
        write_line!(out, "\t.type\t{name},@{kind}");
    }
    if data.size != 0 {
        write_line!(out, "\t.size\t{name}, {}", data.size);
    }
}
