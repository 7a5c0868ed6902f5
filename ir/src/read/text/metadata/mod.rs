//! Skips metadata.

use super::body::BodyParser;
use super::parser::{Parser, Symbols};
use crate::metadata::Attachment;
use crate::read::ReadOptions;
use crate::{Def, Inst, Module, Result, Type, Value};

/// Where a module's metadata is defined.
#[derive(Default)]
pub struct Definitions;

impl Definitions {
    pub fn add_node(&mut self, _number: u32, _offset: usize) -> Result<()> {
        Ok(())
    }

    pub fn add_named(&mut self, _name: &[u8], _offset: usize) {}
}

pub fn read_tables(_module: &mut Module, _symbols: &Symbols<'_>, _options: ReadOptions) -> Result<()> {
    Ok(())
}

impl Parser<'_> {
    /// `!kind !node`.
    pub fn attachment(&mut self) -> Result<Option<Attachment>> {
        self.lexer.metadata_name().ok_or_else(|| self.lexer.expected("an attachment, such as `!dbg !0`"))?;
        self.skip_metadata().map(|()| None)
    }

    fn skip_metadata(&mut self) -> Result<()> {
        let is_reference = self.lexer.peek_at(1).is_ascii_digit();
        self.lexer.skip_token()?;
        if is_reference { Ok(()) } else { self.lexer.skip_group() }
    }
}

impl BodyParser<'_, '_> {
    /// The cursor is on a comma.
    pub fn instruction_attachments(&mut self, _inst: Inst) -> Result<()> {
        while self.parser.lexer.eat(b',') {
            self.parser.attachment()?;
        }
        Ok(())
    }

    /// The cursor is on `#`.
    pub fn debug_record(&mut self) -> Result<()> {
        self.parser.lexer.skip_token()?;
        self.parser.lexer.skip_group()
    }

    /// The cursor is past the word `metadata`.
    pub fn metadata_argument(&mut self) -> Result<Value> {
        self.parser.skip_metadata()?;
        Ok(self.function.intern(Type::METADATA, Def::Poison))
    }

    /// The cursor is on the `(` of a call to `llvm.dbg.*`. This consumes the rest, attachments included.
    pub fn debug_intrinsic_call(&mut self, _name: &[u8]) -> Result<()> {
        self.parser.lexer.skip_group()?;
        self.parser.attributes(super::attribute::Position::Function)?;
        self.instruction_attachments(Inst::at(0))
    }
}
