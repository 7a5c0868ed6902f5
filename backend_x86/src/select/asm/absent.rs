//! Inline assembly in a build without the assembler.

use super::Select;
use pilaster_ir::{Inst, Result, error};

#[derive(Default)]
pub(super) struct Statements {}

impl Select<'_> {
    pub(super) fn inline_assembly(&mut self, _inst: Inst) {
        self.refuse(error!("inline assembly needs a build with the `assembler` feature"));
    }

    pub(super) fn assembled_intrinsic(&mut self, _inst: Inst, _name: &[u8]) -> Option<Result<()>> {
        None
    }

    pub(super) fn assemble_statements(&mut self) {
        self.tables.statements = Statements::default();
    }
}
