//! Parses one function body into columns, in one pass.
//!
//! A use gives a value's type, so a value or block that is named before its definition gets its handle at once
//! and nothing is patched later.

mod call;
mod control;
mod instruction;
mod locals;
mod memory;

use super::global::Extent;
use super::lexer::Identifier;
use super::outline::Item;
use super::parser::Parser;
use crate::read::metadata::Assignments;
use crate::read::upgrade;
use crate::*;
use alloc::vec::Vec;
use call::CallScratch;
use locals::Locals;

/// What a thread reuses from one body to the next.
#[derive(Default)]
pub struct BodyScratch<'a> {
    locals: Locals<'a>,
    /// Those of the row that is being parsed.
    operands: Vec<Value>,
    targets: Vec<Block>,
    calls: CallScratch,
    pub assignments: Assignments,
    /// If present, this collects where each row starts.
    pub row_offsets: Option<Vec<usize>>,
}

pub struct BodyParser<'a, 'f> {
    pub parser: &'f mut Parser<'a>,
    pub function: &'f mut Function,
    pub scratch: &'f mut BodyScratch<'a>,
}

/// Replaces `function` by the body of `global`.
pub fn read<'a>(
    parser: &mut Parser<'a>,
    scratch: &mut BodyScratch<'a>,
    global: Global,
    extent: &Extent,
    function: &mut Function,
) -> Result<()> {
    function.clear();
    parser.outdated = false;
    scratch.assignments.clear();
    scratch.locals.reset(extent.end - extent.start);
    parser.lexer = parser.lexer.at(extent.parameters);
    parser.parameters(|parser, parameter| {
        let argument = function.add_argument(parameter.ty);
        if let Some(name) = locals::kept_name(parser, parameter.name.as_ref()) {
            function.set_value_name(argument, Some(name));
        }
        scratch.locals.define_argument(parameter.name, argument, parameter.offset)
    })?;
    parser.lexer = parser.lexer.at(extent.body);
    function.set_own_attachments(parser.function_attachments()?);

    let mut body = BodyParser { parser, function, scratch };
    body.blocks()?;
    Item { start: extent.start, end: extent.end }.expect_end(body.parser.lexer)?;
    body.check_forward_references()?;
    body.scratch.assignments.resolve(body.parser.module, body.function);
    body.add_labels(global)?;
    if !parser.outdated {
        return Ok(());
    }
    let rows = function.inst_count();
    upgrade::body(parser.module, function)?;
    scratch.row_offsets.take_if(|_| function.inst_count() != rows);
    Ok(())
}

impl<'a> BodyParser<'a, '_> {
    fn blocks(&mut self) -> Result<()> {
        self.parser.lexer.expect(b'{')?;
        if self.parser.lexer.peek() == b'}' {
            return Err(self.parser.lexer.error("a function body needs at least one block"));
        }
        while !self.parser.lexer.eat(b'}') {
            if self.function.inst_count() > 0 && self.parser.lexer.eat_word("uselistorder") {
                self.skip_use_list_order()?;
                continue;
            }
            let (start, name) = (self.parser.lexer.offset(), self.parser.lexer.label()?);
            let block = self.define_block(name, start)?;
            while !self.row(block)? {}
        }
        Ok(())
    }

    /// The order of uses has no meaning here.
    fn skip_use_list_order(&mut self) -> Result<()> {
        let lexer = &mut self.parser.lexer;
        while !lexer.eat(b',') {
            lexer.skip_group()?;
        }
        lexer.skip_group()
    }

    /// Parses an instruction or a debug record, and tells whether it ends the block.
    #[inline]
    fn row(&mut self, block: Block) -> Result<bool> {
        let start = self.parser.lexer.offset();
        let name = match self.parser.lexer.peek() {
            b'%' => {
                let name = self.parser.lexer.identifier(b'%')?;
                self.parser.lexer.expect(b'=')?;
                Some(name)
            }
            b'#' => return self.debug_record().map(|()| false),
            _ => None,
        };
        self.scratch.operands.clear();
        self.scratch.targets.clear();
        let operation = self.instruction()?;
        let has_result = operation.is_some_and(|operation| operation.ty != Type::VOID);
        ensure_at!(has_result || name.is_none(), start, "the instruction has no result to name");
        let Some(operation) = operation else { return Ok(false) };
        self.push_row(block, operation, name, start)?;
        Ok(operation.opcode.is_terminator())
    }

    #[inline]
    fn push_row(
        &mut self,
        block: Block,
        operation: Operation,
        name: Option<Identifier<'a>>,
        start: usize,
    ) -> Result<()> {
        ensure_at!(self.function.inst_count() < MAX_ROWS, start, "the function has more than {MAX_ROWS} instructions");
        let dest =
            if operation.ty == Type::VOID { None } else { Some(self.define_value(name, operation.ty, start)?) };
        let inst = self.function.push_row(block, operation, dest, &self.scratch.operands, &self.scratch.targets);
        if let Some(offsets) = &mut self.scratch.row_offsets {
            offsets.push(start);
        }
        if self.parser.lexer.peek() == b',' { self.instruction_attachments(inst) } else { Ok(()) }
    }

    /// A local or a constant of type `ty`.
    #[inline]
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        if self.parser.lexer.peek() == b'%' {
            return self.local_value(ty);
        }
        let def = self.parser.constant_def(ty)?;
        Ok(self.function.intern(ty, def))
    }

    #[inline]
    pub fn typed_value(&mut self) -> Result<Value> {
        let ty = self.parser.value_type()?;
        self.value(ty)
    }

    /// Adds a value of type `ty` to the row's operands.
    #[inline]
    fn operand_of(&mut self, ty: Type) -> Result<()> {
        let value = self.value(ty)?;
        self.scratch.operands.push(value);
        Ok(())
    }

    /// Adds a typed value to the row's operands, and returns its type.
    fn operand(&mut self) -> Result<Type> {
        let ty = self.parser.value_type()?;
        self.operand_of(ty).map(|()| ty)
    }

    /// A comma, then an [`Self::operand`].
    fn next_operand(&mut self) -> Result<Type> {
        self.parser.lexer.expect(b',')?;
        self.operand()
    }

    /// Adds `label %block` to the row's targets.
    fn target(&mut self) -> Result<()> {
        self.parser.lexer.expect_word("label")?;
        let block = self.local_block()?;
        self.scratch.targets.push(block);
        Ok(())
    }

    /// Whatever `element` parses, any number of times, up to `close`.
    fn list(&mut self, open: u8, close: u8, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.parser.lexer.expect(open)?;
        let mut first = true;
        while self.parser.lexer.has_element(core::mem::take(&mut first), close)? {
            element(self)?;
        }
        Ok(())
    }
}
