//! Reads operands, in both syntaxes.

use super::Statement;
use crate::assemble::expression::{Expression, Grammar, Operator};
use crate::assemble::source::{Cursor, integer, shown};
use crate::assemble::value::MAX_TERMS;
use crate::assemble::{Assembler, Dialect};
use iced_x86::{Register, RoundingControl};
use pilaster_ir::{Result, bail, ensure, error};

const MAX_OPERANDS: usize = 5;

const SIZES: [(&str, u8); 12] = [
    ("byte", 1),
    ("word", 2),
    ("dword", 4),
    ("fword", 6),
    ("qword", 8),
    ("mmword", 8),
    ("tbyte", 10),
    ("xword", 10),
    ("oword", 16),
    ("xmmword", 16),
    ("ymmword", 32),
    ("zmmword", 64),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Immediate(Expression),
    Memory(Memory),
    /// An expression alone: the target of a jump or call, and for any other instruction the memory there.
    Address(Expression),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    pub segment: Register,
    pub base: Register,
    pub index: Register,
    pub scale: u8,
    pub displacement: Expression,
    pub size: Option<u8>,
    /// The number of lanes that one element is copied to, or zero if it is not stated.
    pub broadcast: Option<u8>,
}

impl Memory {
    pub fn at(displacement: Expression) -> Memory {
        let none = Register::None;
        Memory { segment: none, base: none, index: none, scale: 1, displacement, size: None, broadcast: None }
    }

    fn check_registers(&self) -> Result<()> {
        let all_of = |is_general: fn(Register) -> bool, next_instruction: Register| {
            let has_index = self.index != Register::None;
            (self.base == Register::None || is_general(self.base) || (self.base == next_instruction && !has_index))
                && (!has_index || is_general(self.index) || self.index.is_vector_register())
        };
        let is_valid = all_of(Register::is_gpr64, Register::RIP) || all_of(Register::is_gpr32, Register::EIP);
        ensure!(is_valid, "an address needs general registers of one size, 32 or 64 bits");
        Ok(())
    }

    fn set_index(&mut self, index: Register, scale: i64) -> Result<()> {
        ensure!(self.index == Register::None, "an address has too many registers");
        ensure!(matches!(scale, 1 | 2 | 4 | 8), "the scale must be 1, 2, 4 or 8");
        (self.index, self.scale) = (index, scale as u8);
        Ok(())
    }
}

impl Assembler<'_> {
    pub(super) fn operands(&mut self, text: &mut Cursor, statement: &mut Statement) -> Result<()> {
        while !text.is_empty() {
            if text.peek() != Some(b'{') {
                ensure!(statement.operands.len() < MAX_OPERANDS, "no instruction has so many operands");
                let operand =
                    if self.dialect == Dialect::Att { self.att_operand(text) } else { self.intel_operand(text) };
                let operand = operand?;
                operand.as_memory().iter().try_for_each(Memory::check_registers)?;
                statement.operands.push(operand);
            }
            while text.eat("{") {
                self.decoration(text, statement)?;
                text.expect("}")?;
            }
            if !text.eat(",") {
                break;
            }
            ensure!(!text.is_empty(), "an operand is missing");
        }
        text.finish()
    }

    /// What stands in braces in an AVX-512 instruction.
    fn decoration(&mut self, text: &mut Cursor, statement: &mut Statement) -> Result<()> {
        if let Some(mask) = self.dialect_register(text)? {
            ensure!(mask.is_k() && mask != Register::K0, "a mask is one of `k1` to `k7`");
            statement.mask = mask;
            return Ok(());
        }
        let word = text.take_while(|byte| byte != b'}').to_ascii_lowercase();
        match (word.trim_ascii(), statement.operands.last_mut()) {
            (b"z", _) => statement.zeroing = true,
            (b"sae", _) => statement.suppresses_exceptions = true,
            (b"rn-sae", _) => statement.rounding = RoundingControl::RoundToNearest,
            (b"rd-sae", _) => statement.rounding = RoundingControl::RoundDown,
            (b"ru-sae", _) => statement.rounding = RoundingControl::RoundUp,
            (b"rz-sae", _) => statement.rounding = RoundingControl::RoundTowardZero,
            ([b'1', b't', b'o', lanes @ ..], Some(operand)) if let lanes @ 2..=32 = integer(lanes)? => {
                let mut memory = operand.as_memory().ok_or_else(|| error!("only memory can be broadcast"))?;
                memory.broadcast = Some(lanes as u8);
                *operand = Operand::Memory(memory);
            }
            (word, _) => bail!("unknown decoration `{{{}}}`", shown(word)),
        }
        Ok(())
    }

    /// An expression, as a constant if it already is one.
    fn operand_value(&mut self, grammar: Grammar, text: &mut Cursor) -> Result<Expression> {
        let value = self.expression_in(grammar, text)?;
        self.folded(value)
    }

    fn folded(&self, value: Expression) -> Result<Expression> {
        Ok(self.known(value)?.map_or(value, Expression::Constant))
    }

    /// Takes `segment:`, if that is next.
    fn segment(&self, text: &mut Cursor) -> Result<Register> {
        let mut ahead = *text;
        match self.dialect_register(&mut ahead)? {
            Some(segment) if segment.is_segment_register() && ahead.eat(":") => {
                *text = ahead;
                Ok(segment)
            }
            _ => Ok(Register::None),
        }
    }

    fn att_operand(&mut self, text: &mut Cursor) -> Result<Operand> {
        if text.eat("$") {
            return self.operand_value(Grammar::Gnu, text).map(Operand::Immediate);
        }
        let is_indirect = text.eat("*");
        let segment = self.segment(text)?;
        if segment == Register::None
            && let Some(register) = self.register(text, false)?
        {
            return Ok(Operand::Register(register));
        }
        let mut memory = Memory { segment, ..Memory::at(self.operand_value(Grammar::Displacement, text)?) };
        if !text.eat("(") {
            let is_bare = !is_indirect && segment == Register::None;
            return Ok(if is_bare { Operand::Address(memory.displacement) } else { Operand::Memory(memory) });
        }
        memory.base = self.register(text, false)?.unwrap_or_default();
        if text.eat(",") {
            let index = self.register(text, false)?;
            let has_scale = (text.eat(",") || index.is_none()) && text.peek() != Some(b')');
            let scale = if has_scale { self.constant(text)? } else { 1 };
            index.map_or(Ok(()), |index| memory.set_index(index, scale))?;
        }
        text.expect(")")?;
        // The port of `in` and `out` is written like an address.
        Ok(if memory.base == Register::DX { Operand::Register(Register::DX) } else { Operand::Memory(memory) })
    }

    fn intel_operand(&mut self, text: &mut Cursor) -> Result<Operand> {
        let mut memory = Memory::at(Expression::Constant(0));
        let mut ahead = *text;
        if let Some(&(_, size)) = SIZES.iter().find(|size| ahead.eat_word(size.0)) {
            memory.broadcast = ahead.eat_word("bcst").then_some(0);
            if memory.broadcast.is_some() || ahead.eat_word("ptr") || ahead.peek() == Some(b'[') {
                (memory.size, *text) = (Some(size), ahead);
            }
        }
        if text.eat_word("offset") {
            let mut ahead = *text;
            if ahead.eat_word("flat") && ahead.eat(":") {
                *text = ahead;
            }
            return self.operand_value(Grammar::IntelOperand, text).map(Operand::Immediate);
        }
        text.eat_word("short");
        memory.segment = self.segment(text)?;
        let mut inner = *text;
        let is_wrapped = inner.eat("[") && memory.segment == Register::None;
        let inner_segment = if is_wrapped { self.segment(&mut inner)? } else { Register::None };
        let before = text.rest();
        let value = if inner_segment == Register::None {
            self.expression_in(Grammar::IntelOperand, text)?
        } else {
            (memory.segment, *text) = (inner_segment, inner);
            let value = self.expression_in(Grammar::IntelOperand, text)?;
            text.expect("]")?;
            value
        };
        let has_brackets = before[..before.len() - text.rest().len()].contains(&b'[');
        if !has_brackets && memory.size.is_none() && memory.segment == Register::None {
            return Ok(match value {
                Expression::Register(register) => Operand::Register(register),
                Expression::Tree(tree) if let (Operator::Subtract, _, Expression::Symbol(..)) = self.nodes[tree] => {
                    Operand::Immediate(self.folded(value)?)
                }
                _ => self
                    .known(value)?
                    .map_or(Operand::Address(value), |value| Operand::Immediate(Expression::Constant(value))),
            });
        }
        let displacement = self.take_registers(value, &mut memory, 0)?;
        memory.displacement = self.folded(displacement)?;
        if memory.scale == 1 && matches!(memory.index, Register::RSP | Register::ESP | Register::RIP) {
            (memory.base, memory.index) = (memory.index, memory.base);
        }
        Ok(Operand::Memory(memory))
    }

    /// Moves the registers of a sum to `memory`, and returns what is left.
    fn take_registers(&mut self, sum: Expression, memory: &mut Memory, depth: u32) -> Result<Expression> {
        use Expression::Constant;
        ensure!(depth < MAX_TERMS, "an address has more than {MAX_TERMS} terms");
        match sum {
            Expression::Register(base) if memory.base == Register::None && !base.is_vector_register() => {
                memory.base = base
            }
            Expression::Register(index) => memory.set_index(index, 1)?,
            Expression::Tree(tree) => match self.nodes[tree] {
                (Operator::Multiply, Expression::Register(index), Constant(scale))
                | (Operator::Multiply, Constant(scale), Expression::Register(index)) => {
                    memory.set_index(index, scale)?
                }
                (operator @ (Operator::Add | Operator::Subtract), left, mut right) => {
                    let left = self.take_registers(left, memory, depth + 1)?;
                    if operator == Operator::Add {
                        right = self.take_registers(right, memory, depth + 1)?;
                    }
                    return self.combine(operator, left, right);
                }
                _ => return Ok(sum),
            },
            _ => return Ok(sum),
        }
        Ok(Constant(0))
    }
}

impl Operand {
    pub fn as_memory(self) -> Option<Memory> {
        match self {
            Operand::Memory(memory) => Some(memory),
            Operand::Address(address) => Some(Memory::at(address)),
            Operand::Register(_) | Operand::Immediate(_) => None,
        }
    }

    pub fn as_register(self) -> Option<Register> {
        if let Operand::Register(register) = self { Some(register) } else { None }
    }
}
