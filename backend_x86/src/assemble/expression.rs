//! Reads expressions. Constant ones fold at once; the others become trees that are evaluated after layout.

use super::instruction::register;
use super::source::{Cursor, integer, shown};
use super::symbols::{Meaning, Name};
use super::{Assembler, Dialect};
use iced_x86::Register;
use pilaster_ir::{Result, bail, ensure, entity, error, keywords};

/// How deep parentheses and signs may nest. The reader recurses.
const MAX_NESTING: u32 = 100;

entity! {
    /// A row of [`Assembler::nodes`].
    pub Tree
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Expression {
    Constant(i64),
    Symbol(Name, Specifier),
    Register(Register),
    Tree(Tree),
}

pub type Node = (Operator, Expression, Expression);

keywords! {
    /// What follows a symbol after `@`.
    pub Specifier {
        None "" 0; Plt "plt" 1; Got "got" 2; GotOffset "gotoff" 3; GotRelative "gotpcrel" 4;
        GotRelativeExactly "gotpcrel_norelax" 5; PltOffset "pltoff" 6; Size "size" 7;
        ThreadOffset "tpoff" 8; ModuleOffset "dtpoff" 9; GotThreadOffset "gottpoff" 10; GeneralDynamic "tlsgd" 11;
        LocalDynamic "tlsld" 12; Descriptor "tlsdesc" 13; DescriptorCall "tlscall" 14;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operator {
    Either,
    Both,
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

/// The spelling, then how tightly it binds in GNU expressions and in Intel operands. Longer spellings come first.
const OPERATORS: [(&str, Operator, u8, u8); 26] = [
    ("||", Operator::Either, 1, 1),
    ("&&", Operator::Both, 2, 2),
    ("==", Operator::Equal, 3, 6),
    ("!=", Operator::Unequal, 3, 6),
    ("<>", Operator::Unequal, 3, 6),
    ("<=", Operator::LessOrEqual, 3, 6),
    (">=", Operator::GreaterOrEqual, 3, 6),
    ("<<", Operator::ShiftLeft, 6, 7),
    (">>", Operator::ShiftRight, 6, 7),
    ("<", Operator::Less, 3, 6),
    (">", Operator::Greater, 3, 6),
    ("+", Operator::Add, 4, 8),
    ("-", Operator::Subtract, 4, 8),
    ("|", Operator::Or, 5, 3),
    ("!", Operator::OrNot, 5, 3),
    ("^", Operator::Xor, 5, 4),
    ("&", Operator::And, 5, 5),
    ("*", Operator::Multiply, 6, 9),
    ("/", Operator::Divide, 6, 9),
    ("%", Operator::Remainder, 6, 9),
    ("or", Operator::Or, 0, 3),
    ("xor", Operator::Xor, 0, 4),
    ("and", Operator::And, 0, 5),
    ("shl", Operator::ShiftLeft, 0, 7),
    ("shr", Operator::ShiftRight, 0, 7),
    ("mod", Operator::Remainder, 0, 9),
];

impl Operator {
    pub fn apply(self, left: i64, right: i64) -> Result<i64> {
        let shift = u32::try_from(right).unwrap_or(u32::MAX);
        Ok(match self {
            Operator::Either => (left != 0 || right != 0).into(),
            Operator::Both => (left != 0 && right != 0).into(),
            Operator::Equal => -i64::from(left == right),
            Operator::Unequal => -i64::from(left != right),
            Operator::Less => -i64::from(left < right),
            Operator::LessOrEqual => -i64::from(left <= right),
            Operator::Greater => -i64::from(left > right),
            Operator::GreaterOrEqual => -i64::from(left >= right),
            Operator::Add => left.wrapping_add(right),
            Operator::Subtract => left.wrapping_sub(right),
            Operator::Or => left | right,
            Operator::OrNot => left | !right,
            Operator::Xor => left ^ right,
            Operator::And => left & right,
            Operator::Multiply => left.wrapping_mul(right),
            Operator::Divide | Operator::Remainder if right == 0 => bail!("division by zero"),
            Operator::Divide => left.wrapping_div(right),
            Operator::Remainder => left.wrapping_rem(right),
            Operator::ShiftLeft => left.unbounded_shl(shift),
            Operator::ShiftRight => (left as u64).unbounded_shr(shift) as i64,
        })
    }
}

/// Where an expression stands, which decides its grammar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    Gnu,
    /// Before the parenthesis that holds the registers of an AT&T address.
    Displacement,
    IntelOperand,
}

impl Assembler<'_> {
    pub(super) fn expression(&mut self, text: &mut Cursor) -> Result<Expression> {
        self.expression_in(Grammar::Gnu, text)
    }

    pub(super) fn expression_in(&mut self, grammar: Grammar, text: &mut Cursor) -> Result<Expression> {
        self.binary(grammar, text, 1, 0)
    }

    /// An expression whose value is needed now.
    pub(super) fn constant(&mut self, text: &mut Cursor) -> Result<i64> {
        let expression = self.expression(text)?;
        self.known(expression)?.ok_or_else(|| error!("the value must be a constant that is known at this point"))
    }

    pub(super) fn combine(&mut self, operator: Operator, left: Expression, right: Expression) -> Result<Expression> {
        use Expression::Constant;
        let node = match (operator, left, right) {
            (_, Constant(left), Constant(right)) => return operator.apply(left, right).map(Constant),
            (Operator::Add | Operator::Subtract, same, Constant(0)) | (Operator::Add, Constant(0), same) => {
                return Ok(same);
            }
            // A symbol that is advanced in a loop must not grow into a deep tree.
            (Operator::Add, Expression::Tree(tree), Constant(more))
                if let (Operator::Add, inner, Constant(offset)) = self.nodes[tree] =>
            {
                (operator, inner, Constant(offset.wrapping_add(more)))
            }
            node => node,
        };
        Ok(Expression::Tree(self.nodes.push(node)))
    }

    fn binary(&mut self, grammar: Grammar, text: &mut Cursor, loosest: u8, depth: u32) -> Result<Expression> {
        let mut left = self.unary(grammar, text, depth)?;
        while !matches!(text.peek(), None | Some(b',' | b')' | b']' | b'(')) {
            let found = OPERATORS.iter().find_map(|&(spelling, operator, gnu, intel)| {
                let mut ahead = *text;
                let found = if gnu == 0 { ahead.eat_word(spelling) } else { ahead.eat(spelling) };
                found.then_some((ahead, operator, if grammar == Grammar::IntelOperand { intel } else { gnu }))
            });
            let Some((ahead, operator, binding)) = found.filter(|found| found.2 >= loosest) else { break };
            *text = ahead;
            let right = self.binary(grammar, text, binding + 1, depth)?;
            left = self.combine(operator, left, right)?;
        }
        Ok(left)
    }

    fn unary(&mut self, grammar: Grammar, text: &mut Cursor, depth: u32) -> Result<Expression> {
        ensure!(depth < MAX_NESTING, "an expression is nested more than {MAX_NESTING} deep");
        let is_intel = grammar == Grammar::IntelOperand;
        let (operator, left) = match () {
            _ if text.eat("-") => (Operator::Subtract, 0),
            _ if text.eat("+") => (Operator::Add, 0),
            _ if text.eat("~") || (is_intel && text.eat_word("not")) => (Operator::Xor, -1),
            _ if text.eat("!") => {
                let operand = self.unary(grammar, text, depth + 1)?;
                let is_zero = self.combine(Operator::Equal, operand, Expression::Constant(0))?;
                return self.combine(Operator::And, is_zero, Expression::Constant(1));
            }
            _ => {
                let mut value = self.primary(grammar, text, depth)?;
                // table[rax][rbx]  ==>  table + rax + rbx
                while is_intel && text.peek() == Some(b'[') {
                    let index = self.primary(grammar, text, depth)?;
                    value = self.combine(Operator::Add, value, index)?;
                }
                return Ok(value);
            }
        };
        let operand = self.unary(grammar, text, depth + 1)?;
        self.combine(operator, Expression::Constant(left), operand)
    }

    fn primary(&mut self, grammar: Grammar, text: &mut Cursor, depth: u32) -> Result<Expression> {
        if grammar == Grammar::Displacement && self.starts_registers(*text) {
            return Ok(Expression::Constant(0));
        }
        match text.peek() {
            Some(open @ (b'(' | b'[')) => {
                text.take(1);
                let inner = self.binary(grammar, text, 1, depth + 1)?;
                text.expect(if open == b'(' { ")" } else { "]" })?;
                Ok(inner)
            }
            Some(b'\'') => Ok(Expression::Constant(text.character()?.into())),
            Some(b'0'..=b'9') => match text.word() {
                [digits @ .., direction @ (b'b' | b'f')] if digits.iter().all(u8::is_ascii_digit) => {
                    let name = self.symbols.numbered(digits, *direction == b'f')?;
                    Ok(Expression::Symbol(name, specifier(text)?))
                }
                word => match u64::try_from(integer(word)?) {
                    Ok(value) => Ok(Expression::Constant(value as i64)),
                    Err(_) => bail!("`{}` does not fit in 64 bits", shown(word)),
                },
            },
            _ => {
                let bare_registers = grammar == Grammar::IntelOperand;
                if let Some(register) = self.register(text, bare_registers)? {
                    return Ok(Expression::Register(register));
                }
                if text.eat_word(".") {
                    let here = self.sections.here();
                    return Ok(Expression::Symbol(self.symbols.anonymous(Meaning::Label(here)), Specifier::None));
                }
                let spelling = text.name().map_err(|_| text.expected("an expression"))?;
                let name = self.symbols.named(&spelling);
                Ok(match (specifier(text)?, self.symbols[name].meaning) {
                    (Specifier::None, Meaning::Assigned(value)) if self.symbols[name].binding.is_none() => value,
                    (specifier, _) => Expression::Symbol(name, specifier),
                })
            }
        }
    }

    /// Whether `text` starts with the parenthesis of an AT&T address.
    fn starts_registers(&self, mut text: Cursor) -> bool {
        text.eat("(") && (matches!(text.peek(), Some(b'%' | b',')) || self.symbols.register(text.word()).is_some())
    }

    /// Takes a register, or a symbol that was set to one.
    pub(super) fn register(&self, text: &mut Cursor, bare: bool) -> Result<Option<Register>> {
        let mut ahead = *text;
        let has_prefix = ahead.eat("%");
        let word = ahead.word();
        let spelled = if has_prefix || bare { register::named(word) } else { None };
        let Some(mut register) = spelled.or_else(|| self.symbols.register(word)) else {
            ensure!(!has_prefix, "unknown register `%{}`", shown(word));
            return Ok(None);
        };
        if register == Register::ST0 && ahead.eat("(") {
            let [digit @ b'0'..=b'7'] = ahead.word() else { bail!("the x87 registers are `st(0)` to `st(7)`") };
            register += u32::from(digit - b'0');
            ahead.expect(")")?;
        }
        *text = ahead;
        Ok(Some(register))
    }

    /// Takes a register as the current dialect spells it.
    pub(super) fn dialect_register(&self, text: &mut Cursor) -> Result<Option<Register>> {
        self.register(text, self.dialect == Dialect::Intel)
    }
}

fn specifier(text: &mut Cursor) -> Result<Specifier> {
    if !text.eat("@") {
        return Ok(Specifier::None);
    }
    let word = text.word();
    let found = Specifier::from_name(&word.to_ascii_lowercase()).filter(|&found| found != Specifier::None);
    found.ok_or_else(|| error!("unknown relocation specifier `@{}`", shown(word)))
}
