//! Inline assembly.

use super::Select;
use pilaster_ir::{Inst, error};

impl Select<'_> {
    /// A `call`, `invoke` or `callbr` of assembly. For a `callbr` this also ends the block.
    pub(super) fn inline_assembly(&mut self, _inst: Inst) {
        self.refuse(error!("inline assembly is not supported"));
    }
}
