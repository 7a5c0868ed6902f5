//! The section that tells a garbage collector where the pointers are at each statepoint, in version 3 of LLVM's format.

use super::Symbol;
use super::builder::{Definition, EntryData, Shape};
use super::layout::{Layout, Placed};
use alloc::vec::Vec;
use object::elf;
use pilaster_ir::{Align, Result};

const VERSION: u32 = 3;
const HEADER_BYTES: u64 = 16;
const FUNCTION_BYTES: u64 = 24;

/// The stack maps of one function.
#[derive(Clone, Default, Debug)]
pub struct StackMaps {
    /// From the stack pointer up to the return address, or all ones if that varies.
    pub frame_bytes: u64,
    pub count: u32,
    pub records: Vec<u8>,
}

pub(super) fn write(layout: &mut Layout<'_, '_>, placed: &[Placed<'_>]) -> Result<()> {
    let functions =
        placed.iter().filter_map(|placed| Some((placed, placed.piece.function.as_ref()?.stack_maps.as_ref()?)));
    let functions = Vec::from_iter(functions);
    if functions.is_empty() {
        return Ok(());
    }
    let header = [VERSION, functions.len() as u32, 0, functions.iter().map(|(_, maps)| maps.count).sum()];
    let mut bytes = Vec::from_iter(header.into_iter().flat_map(u32::to_le_bytes));
    bytes.extend(
        functions.iter().flat_map(|(_, maps)| [0, maps.frame_bytes, maps.count.into()]).flat_map(u64::to_le_bytes),
    );
    bytes.extend(functions.iter().flat_map(|(_, maps)| &maps.records));
    // It is writable so that the loader can fill in the addresses of a position-independent program.
    let (shape, size) =
        (Shape::new(b".llvm_stackmaps", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE), bytes.len() as u64);
    let start = layout.object.append(shape, Align::at_least(8), bytes, size);
    for (index, (placed, _)) in (0..).zip(functions) {
        let (entry, offset) = layout.resolve(Symbol::OwnCode, Some(placed))?;
        layout.object.refer(start.plus(HEADER_BYTES + index * FUNCTION_BYTES), elf::R_X86_64_64, entry, offset)?;
    }
    let (entry, _) = layout.resolve(layout.target.symbol(b"__LLVM_StackMaps"), None)?;
    let entry = &mut layout.object.entries[entry];
    if matches!(entry.definition, Definition::Undefined) {
        *entry = EntryData { listed: true, ..EntryData::local(entry.name, elf::STT_NOTYPE, Definition::At(start)) };
    }
    Ok(())
}
