//! Allocations, loads, stores and atomic operations.

use super::BodyParser;
use crate::read::text::AtOffset;
use crate::*;

/// What LLVM prefers for a struct on the stack, whatever its fields need.
const STRUCT_SLOT_ALIGN: Align = Align::at_least(8);

impl BodyParser<'_, '_> {
    pub(super) fn alloca(&mut self) -> Result<Operation> {
        let (inalloca, swifterror) = (self.parser.lexer.eat_word("inalloca"), self.parser.lexer.eat_word("swifterror"));
        let ty = self.parser.value_type()?;
        let mut ahead = self.parser.lexer;
        if ahead.eat(b',') && ahead.peek() != b'!' && !ahead.is_word("align") && !ahead.is_word("addrspace") {
            self.next_operand()?;
        } else {
            self.scratch.operands.push(self.function.int(Type::I32, 1));
        }
        let align = self.alignment_clause(|types| preferred_align(types, ty))?;
        let pointer = if self.parser.lexer.eat_clause("addrspace") { self.parser.address_space()? } else { Type::PTR };
        Ok(Operation::new(Opcode::Alloca, pointer).with_detail(Allocation { ty, align, inalloca, swifterror }))
    }

    #[inline]
    pub(super) fn load_or_store(&mut self, opcode: Opcode) -> Result<Operation> {
        let is_atomic = self.parser.lexer.eat_word("atomic");
        let flags = Flags::VOLATILE.when(self.parser.lexer.eat_word("volatile"));
        let ty = if opcode == Opcode::Load { self.parser.value_type()? } else { self.operand()? };
        self.next_operand()?;
        let access = if is_atomic { self.scope_and_ordering()? } else { Access::plain(Align::ONE) };
        let access = access.with_align(self.alignment_clause(|types| types.align(ty))?);
        Ok(Operation { opcode, flags, detail: access.into(), ty: if opcode == Opcode::Load { ty } else { Type::VOID } })
    }

    /// `fence`, `cmpxchg` or `atomicrmw`.
    pub(super) fn atomic(&mut self, opcode: Opcode) -> Result<Operation> {
        if opcode == Opcode::Fence {
            return Ok(Operation::new(opcode, Type::VOID).with_detail(self.scope_and_ordering()?));
        }
        let start = self.parser.lexer.offset();
        let weak = opcode == Opcode::CmpXchg && self.parser.lexer.eat_word("weak");
        let flags = self.parser.flags(opcode);
        let (accessed, ty, access) = if opcode == Opcode::CmpXchg {
            let (_, accessed, _) = (self.operand()?, self.next_operand()?, self.next_operand()?);
            let pair = TypeKind::Struct { name: None, fields: [accessed, Type::I1].into(), packed: false };
            let access = self.scope_and_ordering()?.with_failure_ordering(self.ordering()?).with_weak(weak);
            (accessed, self.parser.module.types.checked(pair).at(start)?, access)
        } else {
            let operation =
                self.parser.lexer.expect_keyword("an atomic operation, such as `add`", RmwOperation::from_name)?;
            let (_, accessed) = (self.operand()?, self.next_operand()?);
            (accessed, accessed, self.scope_and_ordering()?.with_operation(operation))
        };
        let align = self.alignment_clause(|types| Align::at_least(types.store_size(accessed)))?;
        Ok(Operation { opcode, flags, detail: access.with_align(align).into(), ty })
    }

    #[inline]
    fn alignment_clause(&mut self, implied: impl FnOnce(&Types) -> Align) -> Result<Align> {
        if self.parser.lexer.eat_clause("align") {
            self.parser.alignment()
        } else {
            Ok(implied(&self.parser.module.types))
        }
    }

    fn scope_and_ordering(&mut self) -> Result<Access> {
        let (start, mut access) = (self.parser.lexer.offset(), Access::plain(Align::ONE));
        if self.parser.lexer.eat_word("syncscope") {
            let name = self.parser.parenthesized(|parser| parser.lexer.string())?;
            access = access.with_scope(self.parser.module.sync_scope(&name).at(start)?);
        }
        Ok(access.with_ordering(self.ordering()?))
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let look_up = |word: &[u8]| Ordering::from_name(word).filter(|&ordering| ordering != Ordering::NotAtomic);
        self.parser.lexer.expect_keyword("an ordering, such as `seq_cst`", look_up)
    }
}

fn preferred_align(types: &Types, ty: Type) -> Align {
    match *types.kind(ty) {
        TypeKind::Array { element, .. } => preferred_align(types, element),
        TypeKind::Struct { .. } => types.align(ty).max(STRUCT_SLOT_ALIGN),
        _ => types.align(ty),
    }
}
