//! `.eh_frame`: one common entry for each personality routine, and one frame description for each function.

use super::builder::{Definition, Entry, EntryData, GroupData, Shape, Spot};
use super::layout::{Layout, Placed};
use super::sections;
use crate::call_frame::{FACTORS, INDIRECT, INITIAL_RULES, RELATIVE, RETURN_COLUMN};
use alloc::vec::Vec;
use object::elf;
use pilaster_ir::{Align, HashMap, Result};

const FRAMES: Shape = Shape::new(b".eh_frame", elf::SHT_X86_64_UNWIND, elf::SHF_ALLOC);

#[derive(Default)]
struct Table {
    bytes: Vec<u8>,
    /// Each relative field, and what it points to.
    references: Vec<(u32, Entry, i64)>,
}

pub(super) fn write(layout: &mut Layout<'_, '_>, pieces: &[Placed<'_>]) -> Result<()> {
    let mut table = Table::default();
    let mut common_entries = HashMap::default();
    let mut pointers = HashMap::default();
    for placed in pieces {
        let Some(function) = &placed.piece.function else { continue };
        let Some(instructions) = &function.unwind else { continue };
        let mut personality = None;
        if let Some((symbol, _)) = function.handler {
            let (routine, _) = layout.resolve(symbol, None)?;
            if !pointers.contains_key(&routine) {
                pointers.insert(routine, pointer_to(layout, routine)?);
            }
            personality = Some(pointers[&routine]);
        }
        let has_table = placed.handler.is_some();
        let common =
            *common_entries.entry((personality, has_table)).or_insert_with(|| table.common(personality, has_table));
        let locate = |spot: Spot| (layout.object.sections[spot.section].entry, spot.offset as i64);
        table.function(common, locate(placed.main), placed.piece.size as u32, placed.handler.map(locate), instructions);
    }
    if table.bytes.is_empty() {
        return Ok(());
    }
    let size = table.bytes.len() as u64;
    let start = layout.object.append(FRAMES, Align::at_least(4), table.bytes, size);
    let refer = |(offset, entry, addend)| layout.object.refer(start.plus(offset), elf::R_X86_64_PC32, entry, addend);
    table.references.into_iter().try_for_each(refer)
}

/// The table for functions without handlers, each given by its offset, size and instructions, if it is to lie at the
/// offset `start`. It ends with a zero, unless it is empty.
pub fn frame_table<'a>(start: u32, functions: impl Iterator<Item = (u32, u32, &'a [u8])>) -> Vec<u8> {
    let (mut table, mut common) = (Table::default(), None);
    for (offset, size, instructions) in functions {
        let common = *common.get_or_insert_with(|| table.common(None, false));
        table.function(common, (Entry::at(0), offset.into()), size, None, instructions);
    }
    for &(field, _, offset) in &table.references {
        table.bytes[field as usize..][..4].copy_from_slice(&(offset as u32).wrapping_sub(start + field).to_le_bytes());
    }
    common.inspect(|_| table.word(0));
    table.bytes
}

/// A word that holds the address of `routine`, so that the table itself needs no dynamic relocation.
fn pointer_to(layout: &mut Layout<'_, '_>, routine: Entry) -> Result<Entry> {
    let (module, object) = (layout.target.module, &mut layout.object);
    let name = module.text(module.string(&[b"DW.ref.", object.entries[routine].name].concat()));
    let entry =
        object.entries.push(EntryData { kind: elf::STT_OBJECT, size: 8, listed: true, ..EntryData::external(name) });
    let mut shape = sections::DATA;
    if object.entries[routine].binding == elf::STB_LOCAL {
        object.entries[entry].binding = elf::STB_LOCAL;
    } else {
        (object.entries[entry].binding, object.entries[entry].visibility) = (elf::STB_WEAK, elf::STV_HIDDEN);
        (shape.suffix, shape.group) =
            (name, Some(object.groups.push(GroupData { signature: entry, deduplicates: true })));
    }
    let spot = object.append(shape, Align::at_least(8), &[][..], 8);
    object.entries[entry].definition = Definition::At(spot);
    object.refer(spot, elf::R_X86_64_64, routine, 0)?;
    Ok(entry)
}

impl Table {
    fn common(&mut self, personality: Option<Entry>, has_table: bool) -> u32 {
        let start = self.bytes.len() as u32;
        self.record(|table| {
            table.word(0);
            table.bytes.extend_from_slice(b"\x01z");
            table.bytes.extend(personality.map(|_| b'P').into_iter().chain(has_table.then_some(b'L')));
            table.bytes.extend_from_slice(b"R\0");
            table.bytes.extend(FACTORS.into_iter().chain([RETURN_COLUMN]));
            table.bytes.push(1 + u8::from(has_table) + personality.map_or(0, |_| 5));
            if let Some(pointer) = personality {
                table.bytes.push(INDIRECT);
                table.reference((pointer, 0));
            }
            table.bytes.extend(has_table.then_some(RELATIVE).into_iter().chain([RELATIVE]).chain(INITIAL_RULES));
        });
        start
    }

    fn function(&mut self, common: u32, code: (Entry, i64), size: u32, call_sites: Option<(Entry, i64)>, rules: &[u8]) {
        self.record(|table| {
            table.word(table.bytes.len() as u32 - common);
            table.reference(code);
            table.word(size);
            table.bytes.push(if call_sites.is_some() { 4 } else { 0 });
            call_sites.into_iter().for_each(|call_sites| table.reference(call_sites));
            table.bytes.extend_from_slice(rules);
        });
    }

    /// Puts a length before what `fill` writes, and padding after it.
    fn record(&mut self, fill: impl FnOnce(&mut Table)) {
        self.word(0);
        let start = self.bytes.len();
        fill(self);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    fn word(&mut self, value: u32) {
        self.bytes.extend(value.to_le_bytes());
    }

    fn reference(&mut self, (entry, addend): (Entry, i64)) {
        self.references.push((self.bytes.len() as u32, entry, addend));
        self.word(0);
    }
}
