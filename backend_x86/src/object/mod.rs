//! The object file.
//!
//! Workers turn each global into a [`Piece`], in any order. [`write`] then takes them in module order: it places
//! each in a section, binds the references between them, and fills one buffer of the exact size.

mod address;
mod builder;
mod data;
mod elf;
mod layout;
mod piece;
mod retention;
mod sections;
mod special;
mod unwind;

pub use address::Address;
pub use data::{data_piece, write_constant};
pub use piece::*;
pub use retention::Retention;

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

/// The relocatable ELF object that defines `pieces`.
pub fn write(target: &Target<'_>, retention: &Retention, pieces: &Pieces, options: Options) -> Result<Vec<u8>> {
    elf::write(&layout::lay_out(target, retention, pieces, options)?)
}
