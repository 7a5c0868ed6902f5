//! The metadata in a function's body: attachments, debug records and arguments.

use super::super::AtOffset;
use super::super::attribute::Position;
use super::super::body::BodyParser;
use crate::metadata::{Attachment, Kind, Location, Metadata};
use crate::read::metadata::{Assignment, DebugValues, Treatment, location, record_kind};
use crate::{ConstantKind, DebugRecordKind, Def, Entity, Inst, Origin, Result, SmallVec, Type, Value, error};

/// How the operands of a debug record are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    /// `#dbg_value(...)`, whose last operand is the location.
    Record,
    /// `call void @llvm.dbg.value(...)`, which has `metadata` before each operand.
    Call,
}

impl BodyParser<'_, '_> {
    /// The cursor is on a comma.
    pub fn instruction_attachments(&mut self, inst: Inst) -> Result<()> {
        self.origin().map(|origin| self.function.set_origin(inst, origin))
    }

    fn origin(&mut self) -> Result<Origin> {
        let module = self.parser.module;
        let (mut found, mut list) = (None, SmallVec::<[Attachment; 8]>::new());
        while self.parser.lexer.eat(b',') {
            let start = self.parser.lexer.offset();
            match self.parser.any_attachment()? {
                Some((Treatment::Location, _, node)) => found = Some(location(module, node).at(start)?),
                Some((Treatment::Assignment, _, node)) => _ = self.scratch.assignments.performed.insert(node),
                Some((_, kind, node)) => list.push(Attachment { kind: module.string(&kind), node }),
                None => {}
            }
        }
        Ok(Origin { location: found, attachments: module.attachment_list(&list) })
    }

    /// The cursor is past the word `metadata`.
    pub fn metadata_argument(&mut self) -> Result<Value> {
        let module = self.parser.module;
        let node = if self.parser.options.keeps_nodes() {
            self.parser.metadata(0)?
        } else {
            self.parser.flat_metadata()?.unwrap_or_else(|| module.metadata.intern(Kind::Tuple, &[]))
        };
        let constant = module.constant(Type::METADATA, ConstantKind::Metadata(node));
        Ok(self.function.intern(Type::METADATA, Def::Constant(constant)))
    }

    /// The cursor is on `#`.
    pub fn debug_record(&mut self) -> Result<()> {
        let start = self.parser.lexer;
        self.parser.lexer.advance(1);
        let kind = self.parser.lexer.word().strip_prefix(b"dbg_").and_then(record_kind);
        let kind = kind.ok_or_else(|| start.expected("a debug record, such as `#dbg_value`"))?;
        if !self.parser.options.debug_info {
            return self.parser.lexer.skip_group();
        }
        self.record(kind, Syntax::Record).at(start.offset())
    }

    /// The cursor is on the `(` of a call that makes no row. This consumes the rest, attachments included.
    pub fn debug_intrinsic_call(&mut self, name: &[u8]) -> Result<()> {
        let start = self.parser.lexer.offset();
        match name.strip_prefix(b"llvm.dbg.").and_then(record_kind).filter(|_| self.parser.options.debug_info) {
            Some(kind) => self.record(kind, Syntax::Call).at(start),
            None => self.parser.lexer.skip_group().and_then(|()| self.call_location()).map(drop),
        }
    }

    fn call_location(&mut self) -> Result<Option<Location>> {
        self.parser.attributes(Position::Function)?;
        Ok(self.origin()?.location)
    }

    fn record(&mut self, (kind, is_assignment): (DebugRecordKind, bool), syntax: Syntax) -> Result<()> {
        let module = self.parser.module;
        let (values, subject, expression) = if kind == DebugRecordKind::Label {
            (DebugValues::default(), self.node_operand(b'(', syntax)?, None)
        } else {
            let values = self.values_operand(b'(', syntax)?;
            (values, self.node_operand(b',', syntax)?, Some(self.node_operand(b',', syntax)?))
        };
        if is_assignment {
            let (record, id) = (self.function.debug_records().len(), self.node_operand(b',', syntax)?);
            let (address, address_expression) = (self.values_operand(b',', syntax)?, self.node_operand(b',', syntax)?);
            self.scratch.assignments.records.push(Assignment {
                record,
                id,
                address: address.single(),
                address_expression,
            });
        }
        let written = if syntax == Syntax::Record { Some(self.node_operand(b',', syntax)?) } else { None };
        self.parser.lexer.expect(b')')?;
        let place = match written {
            Some(node) => location(module, node)?,
            None => self.call_location()?.ok_or_else(|| error!("a call of a debug intrinsic needs a `!dbg`"))?,
        };
        let record = values.into_record(module, kind, subject, expression, place)?;
        self.function.push_debug_record(Inst::new(self.function.inst_count()), record);
        Ok(())
    }

    fn start_operand(&mut self, separator: u8, syntax: Syntax) -> Result<()> {
        self.parser.lexer.expect(separator)?;
        if syntax == Syntax::Call { self.parser.lexer.expect_word("metadata") } else { Ok(()) }
    }

    fn node_operand(&mut self, separator: u8, syntax: Syntax) -> Result<Metadata> {
        self.start_operand(separator, syntax)?;
        self.parser.metadata_node()
    }

    fn values_operand(&mut self, separator: u8, syntax: Syntax) -> Result<DebugValues> {
        self.start_operand(separator, syntax)?;
        if self.parser.lexer.peek() != b'!' {
            return self.typed_value().map(DebugValues::of);
        }
        let (mut ahead, mut list) = (self.parser.lexer, DebugValues::default());
        if ahead.metadata_name().is_none_or(|name| *name != *b"DIArgList") {
            return self.parser.skip_metadata().map(|()| list);
        }
        self.parser.lexer = ahead;
        self.parser.lexer.expect(b'(')?;
        while self.parser.lexer.has_element(list.values.is_empty(), b')')? {
            list.values.push(self.typed_value()?);
        }
        Ok(if list.values.len() <= DebugValues::MAX {
            DebugValues { is_list: true, ..list }
        } else {
            DebugValues::default()
        })
    }
}
