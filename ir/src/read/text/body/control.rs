//! Terminators and exception pads.

use super::BodyParser;
use crate::*;

impl BodyParser<'_, '_> {
    /// Any terminator that is not a call.
    pub(super) fn terminator(&mut self, opcode: Opcode) -> Result<Operation> {
        let operation = Operation::new(opcode, Type::VOID);
        match opcode {
            Opcode::Br if self.parser.lexer.is_word("label") => self.target()?,
            Opcode::Br => {
                self.operand()?;
                self.next_target()?;
                self.next_target()?;
                return Ok(Operation::new(Opcode::CondBr, Type::VOID));
            }
            Opcode::Ret if self.eat_void() => {}
            Opcode::Ret | Opcode::Resume => drop(self.operand()?),
            Opcode::Switch => {
                self.operand()?;
                self.next_target()?;
                self.parser.lexer.expect(b'[')?;
                while !self.parser.lexer.eat(b']') {
                    self.operand()?;
                    self.next_target()?;
                }
            }
            Opcode::IndirectBr => {
                self.operand()?;
                self.parser.lexer.expect(b',')?;
                self.list(b'[', b']', Self::target)?;
            }
            Opcode::CatchSwitch => {
                self.token_after("within")?;
                self.list(b'[', b']', Self::target)?;
                return Ok(Operation::new(opcode, Type::TOKEN).with_detail(self.unwind_target()?));
            }
            Opcode::CatchRet => {
                self.token_after("from")?;
                self.parser.lexer.expect_word("to")?;
                self.target()?;
            }
            Opcode::CleanupRet => {
                self.token_after("from")?;
                self.unwind_target()?;
            }
            _ => {}
        }
        Ok(operation)
    }

    /// Consumes `void`, unless it starts a typed pointer to a function.
    fn eat_void(&mut self) -> bool {
        let mut ahead = self.parser.lexer;
        ahead.eat_word("void") && ahead.peek() != b'(' && self.parser.lexer.eat_word("void")
    }

    fn next_target(&mut self) -> Result<()> {
        self.parser.lexer.expect(b',')?;
        self.target()
    }

    fn token_after(&mut self, word: &str) -> Result<()> {
        self.parser.lexer.expect_word(word)?;
        self.operand_of(Type::TOKEN)
    }

    /// `unwind label %block`, which gives `true`, or `unwind to caller`.
    fn unwind_target(&mut self) -> Result<bool> {
        self.parser.lexer.expect_word("unwind")?;
        if self.parser.lexer.eat_word("to") {
            return self.parser.lexer.expect_word("caller").map(|()| false);
        }
        self.target().map(|()| true)
    }

    /// `landingpad`, `catchpad` or `cleanuppad`.
    pub(super) fn pad(&mut self, opcode: Opcode) -> Result<Operation> {
        if opcode != Opcode::LandingPad {
            self.token_after("within")?;
            self.list(b'[', b']', |body| body.operand().map(drop))?;
            return Ok(Operation::new(opcode, Type::TOKEN));
        }
        let (ty, is_cleanup) = (self.parser.value_type()?, self.parser.lexer.eat_word("cleanup"));
        loop {
            let (start, is_filter) = (self.parser.lexer.offset(), self.parser.lexer.eat_word("filter"));
            if !is_filter && !self.parser.lexer.eat_word("catch") {
                return Ok(Operation::new(opcode, ty).with_detail(is_cleanup));
            }
            let clause = self.operand()?;
            let is_array = matches!(self.parser.module.types.kind(clause), TypeKind::Array { .. });
            ensure_at!(is_array == is_filter, start, "a `filter` takes an array, and a `catch` does not");
        }
    }
}
