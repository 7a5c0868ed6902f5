//! Adds the debug sections, and turns what they refer to into relocations.

use super::builder::{Definition, Shape, Spot};
use super::layout::{Layout, Placed};
use super::sections;
use crate::debug::dwarf::{self, PlacedFunction, Referent, Section};
use alloc::vec::Vec;
use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, SectionFlags, SectionHeader64};
use pilaster_ir::{Align, Result};

pub(super) fn write(layout: &mut Layout<'_, '_>, pieces: &[Placed<'_>]) -> Result<()> {
    let (module, Some(format)) = (layout.target.module, &layout.target.debug) else { return Ok(()) };
    let (starts, functions): (Vec<Spot>, Vec<PlacedFunction<'_>>) = pieces
        .iter()
        .filter_map(|&Placed { piece, main, .. }| {
            let (description, section) = (piece.function.as_ref()?.description.as_deref(), main.section.number());
            Some((main, PlacedFunction { description, section, offset: main.offset, size: piece.size }))
        })
        .unzip();
    let is_defined = |global| layout.object.entries[layout.entry(global)].definition != Definition::Undefined;
    let outputs = dwarf::join(module, format, &functions, is_defined);

    let (mut placed, mut links) = (Vec::<(Section, Spot)>::new(), Vec::new());
    for (section, is_split, stream) in outputs.into_iter().filter(|output| !output.2.bytes.is_empty()) {
        let name = section.name(format, is_split);
        let mut shape = match section {
            Section::Strings => sections::tool_strings(name, elf::SHT_PROGBITS),
            _ => Shape::new(name, elf::SHT_PROGBITS, SectionFlags(0)),
        };
        let mut object = &mut layout.object;
        if is_split {
            shape.flags |= elf::SHF_EXCLUDE;
            object = object.companion.get_or_insert_default();
        }
        let size = stream.bytes.len() as u64;
        let start = object.append(shape, Align::ONE, stream.bytes, size);
        placed.extend((!is_split).then_some((section, start)));
        links.push((start, stream.links));
    }
    layout.object.fixups.reserve(links.iter().map(|(_, links)| links.len()).sum());
    for (start, links) in links {
        for (offset, referent) in links {
            let locate = |spot: Spot| (layout.object.sections[spot.section].entry, spot.offset as i64);
            let (kind, (entry, addend)) = match referent {
                Referent::Code(function, offset) => (elf::R_X86_64_64, locate(starts[function as usize].plus(offset))),
                Referent::Global(global) if module.globals[global].thread_local.is_some() => {
                    (elf::R_X86_64_DTPOFF64, (layout.entry(global), 0))
                }
                Referent::Global(global) => (elf::R_X86_64_64, (layout.entry(global), 0)),
                // The start of a table that stayed empty is never used.
                Referent::Section(section, offset) => match placed.iter().find(|placed| placed.0 == section) {
                    Some((_, start)) => (elf::R_X86_64_32, locate(start.plus(offset))),
                    None => continue,
                },
            };
            layout.object.refer(start.plus(offset), kind, entry, addend)?;
        }
    }
    Ok(())
}

/// Takes apart what [`super::write`] made: the object, and the split debug information if there is any.
pub fn split_files(bytes: &[u8]) -> (&[u8], Option<&[u8]>) {
    // The section headers end a file.
    let end = || {
        let (header, _) = object::from_bytes::<FileHeader64<Le>>(bytes).ok()?;
        let start = usize::try_from(header.e_shoff.get(Le)).ok()?;
        let (first, _) = object::from_bytes::<SectionHeader64<Le>>(bytes.get(start..)?).ok()?;
        let count = usize::from(header.e_shnum.get(Le)).max(first.sh_size.get(Le) as usize);
        start.checked_add(count.checked_mul(size_of::<SectionHeader64<Le>>())?)
    };
    match end().and_then(|end| bytes.split_at_checked(end)) {
        Some((object, rest)) if !rest.is_empty() => (object, Some(rest)),
        _ => (bytes, None),
    }
}
