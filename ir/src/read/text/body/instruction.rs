//! Picks an instruction's grammar by its opcode, and parses those that only compute.

use super::BodyParser;
use crate::read::text::AtOffset;
use crate::read::text::lexer::Lexer;
use crate::*;

impl BodyParser<'_, '_> {
    /// Parses an instruction, and leaves its operands and targets in the scratch lists. `None` if it makes no row.
    #[inline]
    pub(super) fn instruction(&mut self) -> Result<Option<Operation>> {
        let start = self.parser.lexer;
        let Some(opcode) = self.parser.lexer.keyword(Opcode::from_name) else {
            let tail = self.parser.lexer.keyword(Tail::from_name).ok_or_else(|| no_instruction(start))?;
            self.parser.lexer.expect_word("call")?;
            return self.call(Opcode::Call, tail);
        };
        match opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.call(opcode, Tail::None),
            Opcode::Load | Opcode::Store => self.load_or_store(opcode),
            Opcode::Alloca => self.alloca(),
            Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw => self.atomic(opcode),
            Opcode::LandingPad | Opcode::CatchPad | Opcode::CleanupPad => self.pad(opcode),
            _ if opcode.is_terminator() => self.terminator(opcode),
            _ => self.computation(opcode),
        }
        .map(Some)
    }

    fn computation(&mut self, opcode: Opcode) -> Result<Operation> {
        let (types, flags) = (&self.parser.module.types, self.parser.flags(opcode));
        let (start, mut detail) = (self.parser.lexer.offset(), Detail::NONE);
        let ty = match opcode {
            Opcode::Gep => {
                detail = self.parser.ty()?.into();
                self.address_operands()?
            }
            Opcode::ICmp | Opcode::FCmp => {
                detail = self.parser.predicate(opcode)?;
                types.shaped_like(self.operand_pair()?, Type::I1)
            }
            Opcode::Phi => self.phi()?,
            Opcode::FNeg | Opcode::Freeze => self.operand()?,
            Opcode::Select => (self.operand()?, self.next_operand()?, self.next_operand()?).1,
            Opcode::ExtractElement => types.scalar((self.operand()?, self.next_operand()?).0),
            Opcode::InsertElement => (self.operand()?, self.next_operand()?, self.next_operand()?).0,
            Opcode::ShuffleVector => {
                let (ty, _, mask) = (self.operand()?, self.next_operand()?, self.parser.shuffle_mask()?);
                let TypeKind::Vector { element, scalable, .. } = *types.kind(ty) else {
                    return Err(error!("`shufflevector` needs vectors").at_offset(start));
                };
                detail = mask.into();
                let lanes = self.parser.module.indices(mask).len() as u32;
                types.checked(TypeKind::Vector { element, lanes, scalable }).at(start)?
            }
            Opcode::ExtractValue => {
                let (aggregate, path) = (self.operand()?, self.parser.aggregate_path()?);
                detail = path.into();
                let element = types.at_path(aggregate, self.parser.module.indices(path));
                element.ok_or_else(|| error!("the type has no element at these indices").at_offset(start))?
            }
            Opcode::InsertValue => {
                let (aggregate, _) = (self.operand()?, self.next_operand()?);
                detail = self.parser.aggregate_path()?.into();
                aggregate
            }
            Opcode::VaArg => {
                self.operand()?;
                self.parser.lexer.expect(b',')?;
                self.parser.value_type()?
            }
            _ if opcode.shape() == Shape::Cast => {
                self.operand()?;
                self.parser.lexer.expect_word("to")?;
                self.parser.value_type()?
            }
            _ => self.operand_pair()?,
        };
        Ok(Operation { opcode, flags, detail, ty })
    }

    /// `type left, right`.
    fn operand_pair(&mut self) -> Result<Type> {
        let ty = self.operand()?;
        self.parser.lexer.expect(b',')?;
        self.operand_of(ty).map(|()| ty)
    }

    /// The base and indices of a `getelementptr`. Its result is a vector if any of them is.
    fn address_operands(&mut self) -> Result<Type> {
        let (types, start) = (&self.parser.module.types, self.parser.lexer.offset());
        let mut ty = self.next_operand()?;
        while self.parser.eat_operand_comma() {
            let index = self.operand()?;
            if !index.is_int() && types.as_vector(ty).is_none() {
                ensure_at!(types.is_pointer(ty), start, "the base of a `getelementptr` must be a pointer");
                ty = types.shaped_like(index, ty);
            }
        }
        Ok(ty)
    }

    fn phi(&mut self) -> Result<Type> {
        let ty = self.parser.value_type()?;
        let mut more = self.parser.lexer.peek() == b'[';
        while more {
            self.parser.lexer.expect(b'[')?;
            self.operand_of(ty)?;
            self.parser.lexer.expect(b',')?;
            let block = self.local_block()?;
            self.scratch.targets.push(block);
            self.parser.lexer.expect(b']')?;
            more = self.parser.eat_operand_comma();
        }
        Ok(ty)
    }
}

#[cold]
fn no_instruction(lexer: Lexer<'_>) -> Error {
    if lexer.peek() == b'}' || matches!({ lexer }.label(), Ok(Some(_))) {
        return lexer.error("the block before this has no terminator, such as `ret` or `br`");
    }
    lexer.expected("an instruction")
}
