//! Metadata nodes, and what attaches them to instructions and globals.

use crate::{Interner, Str, entity};
use alloc::boxed::Box;

entity! {
    /// A metadata node, string or wrapped constant. It is valid in every function of its module.
    unordered pub Metadata
}

entity! {
    /// An interned list of attachments.
    unordered pub Attachments
}

impl Attachments {
    pub const EMPTY: Attachments = Attachments::at(0);
}

/// One `!kind !node` pair.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Attachment {
    pub kind: Str,
    pub node: Metadata,
}

/// An instruction's `!dbg`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Location {
    pub line: u32,
    pub column: u16,
    pub implicit: bool,
    pub scope: Metadata,
    pub inlined_at: Option<Metadata>,
}

/// A module's metadata.
pub struct MetadataTable {
    pub attachments: Interner<Attachments, Box<[Attachment]>>,
}

impl Default for MetadataTable {
    fn default() -> Self {
        let attachments = Interner::default();
        attachments.intern(Box::default());
        Self { attachments }
    }
}
