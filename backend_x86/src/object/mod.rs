//! The object file.
//!
//! Workers turn each global into a [`Piece`], in any order. [`write`] then takes them in module order: it places
//! each in a section, binds the references between them, and fills one buffer of the exact size.

mod address;
mod assembly;
mod builder;
mod data;
#[cfg(feature = "dwarf")]
mod debug;
mod elf;
mod layout;
#[cfg(feature = "assembler")]
mod listing;
mod piece;
mod retention;
mod sections;
mod special;
mod stack_maps;
mod unwind;

pub use address::Address;
#[cfg(feature = "assembler")]
pub(crate) use assembly::{AssembledSection, AssembledSymbol, SectionHeader, Version};
pub use assembly::{Assembly, Grouping, Place};
pub use data::{data_piece, write_constant};
#[cfg(feature = "dwarf")]
pub use debug::split_files;
pub use piece::*;
pub use retention::Retention;
pub(crate) use retention::symbol_name;
#[cfg(feature = "assembler")]
pub(crate) use sections::SHF_LARGE;
pub(crate) use sections::is_large_section;
pub use stack_maps::StackMaps;
pub use unwind::frame_table;

use crate::Target;
use alloc::vec::Vec;
use pilaster_ir::{Column, Global, Result};

/// The piece of every global that the object defines.
pub type Pieces = Column<Global, Option<Piece>>;

/// What the IR does not say about an object's sections.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub function_sections: bool,
    pub data_sections: bool,
}

/// The relocatable ELF object that defines `pieces`. If its debug information is split off, that file follows it.
pub fn write(target: &Target<'_>, retention: &Retention, pieces: &Pieces, options: Options) -> Result<Vec<u8>> {
    let object = layout::lay_out(target, retention, pieces, options)?;
    let mut bytes = elf::write(&object)?;
    if let Some(companion) = &object.companion {
        bytes.extend(elf::write(companion)?);
    }
    Ok(bytes)
}

/// Assembly text for the object that [`write`] makes.
#[cfg(feature = "assembler")]
pub fn write_text(target: &Target<'_>, retention: &Retention, pieces: &Pieces, options: Options) -> Result<Vec<u8>> {
    listing::write(target, &layout::lay_out(target, retention, pieces, options)?)
}

/// Refuses, since the disassembler comes with the assembler.
#[cfg(not(feature = "assembler"))]
pub fn write_text(_: &Target<'_>, _: &Retention, _: &Pieces, _: Options) -> Result<Vec<u8>> {
    pilaster_ir::bail!("assembly text needs a build with the `assembler` feature")
}
