//! A body's metadata: source locations, debug records and attachments.

use super::Body;
use crate::read::bitcode::fields::Fields;
use crate::read::bitcode::stream::{Record, Span};
use crate::{Result, Str, Value};

impl Body<'_> {
    /// An inner block that holds neither constants nor names.
    pub(super) fn metadata_block(&mut self, _span: Span, _record: &mut Record) -> Result<()> {
        Ok(())
    }

    /// The location of the instruction before it, or a debug record in front of that instruction.
    #[inline(always)]
    pub(super) fn debug_record(&mut self, _code: u32, _fields: Fields<'_>) -> Result<()> {
        Ok(())
    }

    /// A call to one of `llvm.dbg.*`, which gets no row. `Body::id_at` turns an argument into a metadata number.
    pub(super) fn debug_call(&mut self, _name: Str, _arguments: Fields<'_>) -> Result<()> {
        Ok(())
    }

    /// Metadata number `id` as an argument. `None` drops the call, which must have no result.
    pub(super) fn metadata_argument(&mut self, _id: u64) -> Result<Option<Value>> {
        Ok(None)
    }
}
