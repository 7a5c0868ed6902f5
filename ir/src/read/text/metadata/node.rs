//! Parses one node, as the schema spells it.

use super::super::lexer::{Identifier, Lexer};
use super::super::parser::Parser;
use crate::metadata::names::subprogram::{DEFINITION, LOCAL_TO_UNIT, OPTIMIZED, VIRTUALITY};
use crate::metadata::names::{self, Names};
use crate::metadata::schema::{Shape, Slot};
use crate::metadata::{Cell, Field, Integer, Kind, Metadata};
use crate::{Result, SmallVec};

/// How deep nodes may be written inside one another. It bounds the parser's recursion; LLVM prints two levels.
const MAX_NESTING: u32 = 64;

pub(super) type Cells = SmallVec<[Cell; 32]>;

/// Whether the cursor is on `!` and a number.
pub(super) fn is_numbered(lexer: &Lexer<'_>) -> bool {
    lexer.peek() == b'!' && lexer.peek_at(1).is_ascii_digit()
}

impl Parser<'_> {
    /// Any metadata: a reference, a string, a node written in place or a constant.
    pub(super) fn metadata(&mut self, depth: u32) -> Result<Metadata> {
        let module = self.module;
        if self.lexer.peek() != b'!' {
            return Ok(module.wrap_constant(self.typed_constant()?));
        } else if is_numbered(&self.lexer) {
            return Ok(Metadata::at(self.symbols.metadata.first.number() + self.definition()?));
        } else if self.lexer.peek_at(1) == b'"' {
            self.lexer.advance(1);
            return Ok(module.metadata.intern_string(&self.lexer.string()?));
        }
        let mut cells = Cells::new();
        let kind = self.node(&mut cells, depth + 1)?;
        Ok(module.metadata.intern(kind, &cells))
    }

    /// Consumes `!N`, and gives its index among the definitions.
    pub(super) fn definition(&mut self) -> Result<u32> {
        let start = self.lexer;
        let Identifier::Number(number) = self.lexer.identifier(b'!')? else { return Err(start.expected("a node")) };
        self.symbols.metadata.find(number).ok_or_else(|| start.error(format_args!("`!{number}` is not defined")))
    }

    pub(super) fn metadata_or_null(&mut self, depth: u32) -> Result<Cell> {
        if self.lexer.eat_word("null") { Ok(Cell::NONE) } else { self.metadata(depth).map(Cell::from) }
    }

    /// A tuple or a specialized node, whose cells go to the empty `cells`.
    pub(super) fn node(&mut self, cells: &mut Cells, depth: u32) -> Result<Kind> {
        let start = self.lexer;
        if depth > MAX_NESTING {
            return Err(start.error(format_args!("metadata is nested more than {MAX_NESTING} deep")));
        }
        let Some(name) = self.lexer.metadata_name() else {
            self.lexer.expect(b'!')?;
            self.elements(cells, depth)?;
            return Ok(Kind::Tuple);
        };
        let kind = Kind::from_name(&name).or((*name == *b"DIExpression").then_some(Kind::Expression));
        let kind = kind.ok_or_else(|| start.expected("a kind of metadata node"))?;
        if !self.options.debug_info && self.lexer.peek() == b'(' {
            self.lexer.skip_group()?;
            return Ok(Kind::Stripped);
        }
        self.lexer.expect(b'(')?;
        if kind == Kind::Expression {
            self.expression_words(cells)?;
        } else {
            self.fields(kind, cells, depth)?;
        }
        Ok(kind)
    }

    fn elements(&mut self, cells: &mut Cells, depth: u32) -> Result<()> {
        self.lexer.expect(b'{')?;
        let first = cells.len();
        while self.lexer.has_element(cells.len() == first, b'}')? {
            cells.push(self.metadata_or_null(depth)?);
        }
        Ok(())
    }

    fn expression_words(&mut self, cells: &mut Cells) -> Result<()> {
        while self.lexer.has_element(cells.is_empty(), b')')? {
            let names =
                if self.lexer.peek_word().starts_with(b"DW_ATE") { &names::ENCODINGS } else { &names::OPERATORS };
            cells.push(self.module.metadata.unsigned(self.named_number(names)?));
        }
        Ok(())
    }

    fn fields(&mut self, kind: Kind, cells: &mut Cells, depth: u32) -> Result<()> {
        let (table, slots) = (&self.module.metadata, kind.fields());
        cells.extend(slots.iter().map(|slot| table.number(slot.default.into())));
        let (mut seen, mut first, mut old_flags) = (0u32, true, DEFINITION);
        while self.lexer.has_element(core::mem::take(&mut first), b')')? {
            let start = self.lexer;
            let label = self.lexer.label()?.ok_or_else(|| start.expected("a field's name"))?;
            let Some(index) = slots.iter().position(|slot| slot.field.name().as_bytes() == label.name()) else {
                if kind == Kind::Subprogram && self.old_subprogram_flag(label.name(), &mut old_flags)? {
                    continue;
                }
                return Err(start.error(format_args!("a {} has no field `{label}`", kind.name())));
            };
            if seen & 1 << index != 0 {
                return Err(start.error(format_args!("`{label}` is given twice")));
            }
            seen |= 1 << index;
            if let Shape::Operands = slots[index].shape {
                cells.pop();
                self.elements(cells, depth)?;
            } else {
                cells[index] = self.field(&slots[index], depth)?;
            }
        }
        for (index, slot) in slots.iter().enumerate().filter(|(index, slot)| slot.required && seen & 1 << index == 0) {
            if slot.field != Field::SubprogramFlags {
                return Err(self.lexer.error(format_args!(
                    "the {} before this lacks `{}`",
                    kind.name(),
                    slot.field.name()
                )));
            }
            cells[index] = table.number(old_flags);
        }
        Ok(())
    }

    /// The fields that `spFlags` replaced, which front ends other than LLVM still write.
    fn old_subprogram_flag(&mut self, name: &[u8], flags: &mut u64) -> Result<bool> {
        let (mask, value) = match name {
            b"virtuality" => (VIRTUALITY, self.named_number(&names::VIRTUALITIES)?),
            b"isLocal" => (LOCAL_TO_UNIT, self.boolean()? * LOCAL_TO_UNIT),
            b"isDefinition" => (DEFINITION, self.boolean()? * DEFINITION),
            b"isOptimized" => (OPTIMIZED, self.boolean()? * OPTIMIZED),
            _ => return Ok(false),
        };
        *flags = *flags & !mask | value & mask;
        Ok(true)
    }

    fn field(&mut self, slot: &Slot, depth: u32) -> Result<Cell> {
        let table = &self.module.metadata;
        let is_number = matches!(self.lexer.peek(), b'-' | b'0'..=b'9');
        Ok(match slot.shape {
            Shape::Text => table.intern_string(&self.lexer.string()?).into(),
            Shape::Direct => self.metadata(depth)?.into(),
            Shape::Size(_) if is_number => table.number(self.lexer.integer()?),
            Shape::Bound if is_number => table.signed(self.lexer.integer()?),
            Shape::Reference | Shape::Size(_) | Shape::Bound | Shape::Operands => self.metadata_or_null(depth)?,
            Shape::Bool | Shape::Bits(_, 1) => table.number(self.boolean()?),
            Shape::Number | Shape::Bits(..) => table.number(self.lexer.integer()?),
            Shape::Signed => {
                Some(self.lexer.integer()?).filter(|&value| value != 0).map_or(Cell::NONE, |value| table.signed(value))
            }
            Shape::Optional(_) => table.unsigned(self.named_number(&names::ENUM_KINDS)?),
            Shape::Wide => table.integer(self.wide()?),
            Shape::Named(names) => table.number(self.named_number(names)?),
            Shape::Flags(names) => {
                let mut flags = self.named_number(names)?;
                while self.lexer.eat(b'|') {
                    flags |= self.named_number(names)?;
                }
                table.number(flags)
            }
            Shape::Ignored => self.lexer.skip_token().map(|()| Cell::NONE)?,
        })
    }

    fn boolean(&mut self) -> Result<u64> {
        let truth = |word: &[u8]| [&b"false"[..], b"true"].iter().position(|&name| name == word);
        Ok(self.lexer.expect_keyword("`true` or `false`", truth)? as u64)
    }

    fn named_number(&mut self, names: &Names) -> Result<u64> {
        if self.lexer.peek().is_ascii_digit() {
            return self.lexer.integer();
        }
        let number = self.lexer.keyword(|word| names.number(word));
        number.ok_or_else(|| self.lexer.expected(format_args!("a number or a known {} name", names.prefix)))
    }

    fn wide(&mut self) -> Result<Integer> {
        let start = self.lexer;
        let literal = self.lexer.literal();
        let digits = literal.strip_prefix(b"-").unwrap_or(literal);
        let magnitude = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
        let magnitude = magnitude.ok_or_else(|| start.expected("an integer of up to 128 bits"))?;
        Ok(Integer { negative: digits.len() < literal.len() && magnitude != 0, magnitude })
    }
}
