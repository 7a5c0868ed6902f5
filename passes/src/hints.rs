//! What a row's attachments say, worked out once per distinct list.

use pilaster_ir::metadata::Attachments;
use pilaster_ir::{Column, Module};

/// Attachments that name a scope or an identity, which a copy of the row must not share.
const NOT_COPIED: [&[u8]; 5] = [b"alias.scope", b"noalias", b"llvm.access.group", b"DIAssignID", b"callsite"];

#[derive(Default)]
pub struct Hints {
    lists: Column<Attachments, Option<Hint>>,
}

#[derive(Clone, Copy)]
pub struct Hint {
    /// What a copy of the row may keep.
    pub copied: Attachments,
}

impl Hints {
    #[inline]
    pub fn of(&mut self, module: &Module, list: Attachments) -> &Hint {
        self.lists.grown_to(list, None).get_or_insert_with(|| Hint {
            copied: module.filter_attachments(list, |kind, _| !NOT_COPIED.contains(&kind)),
        })
    }
}
