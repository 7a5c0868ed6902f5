//! Attributes, attribute groups and calling conventions.

use super::lexer::{Identifier, Lexer};
use super::outline::Item;
use super::parser::{Parser, Symbols, look_up};
use crate::read::ReadOptions;
use crate::read::upgrade::{self, OldAttribute};
use crate::spelling::*;
use crate::*;
use alloc::vec::Vec;

/// What a run of attributes belongs to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Position {
    Function,
    /// A parameter, an argument or a result.
    Value,
}

enum Keyword {
    Current(AttributeKind),
    Old(OldAttribute),
}

impl Keyword {
    fn from_name(word: &[u8]) -> Option<Keyword> {
        AttributeKind::from_name(word).map(Keyword::Current).or_else(|| OldAttribute::from_name(word).map(Keyword::Old))
    }
}

/// Parses each `attributes #N = { ... }`.
pub fn define_groups(module: &Module, symbols: &mut Symbols<'_>, options: ReadOptions, items: &[Item]) -> Result<()> {
    let mut groups = HashMap::<u32, Attributes>::default();
    for item in items {
        let mut parser = Parser::new(module, symbols, options, symbols.text.at(item.start));
        parser.lexer.expect_word("attributes")?;
        let group = groups.entry(parser.group_number()?).or_default();
        parser.lexer.expect(b'=')?;
        parser.lexer.expect(b'{')?;
        while !parser.lexer.eat(b'}') {
            parser.attribute(group)?;
        }
        item.expect_end(parser.lexer)?;
    }
    symbols.attribute_groups = groups;
    Ok(())
}

/// Consumes one attribute or group, if one is next, without looking into it.
#[inline]
fn skip_attribute(lexer: &mut Lexer<'_>) -> Result<bool> {
    match lexer.peek() {
        b'a'..=b'z' => match lexer.keyword(Keyword::from_name) {
            None => return Ok(false),
            Some(Keyword::Current(AttributeKind::Align)) => lexer.skip_group()?,
            Some(_) if lexer.peek() == b'(' => lexer.skip_group()?,
            Some(_) => {}
        },
        b'#' if lexer.peek_at(1).is_ascii_digit() => lexer.skip_token()?,
        b'"' => {
            lexer.skip_token()?;
            if lexer.eat(b'=') {
                lexer.skip_token()?;
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

impl Parser<'_> {
    /// A run of attributes, which may be empty.
    #[inline]
    pub fn attributes(&mut self, position: Position) -> Result<AttributeSet> {
        let start = self.lexer;
        while skip_attribute(&mut self.lexer)? {}
        let text = self.lexer.since(start.offset());
        if text.is_empty() {
            return Ok(AttributeSet::EMPTY);
        }
        if let Some(&set) = self.seen_attributes.get(&(position, text)) {
            return Ok(set);
        }
        let end = core::mem::replace(&mut self.lexer, start).offset();
        let set = self.new_attributes(position, end)?;
        self.seen_attributes.insert((position, text), set);
        Ok(set)
    }

    fn new_attributes(&mut self, position: Position, end: usize) -> Result<AttributeSet> {
        let mut attributes = Attributes::default();
        while self.lexer.offset() < end {
            if self.lexer.peek() != b'#' || position != Position::Function {
                self.attribute(&mut attributes)?;
            // Like LLVM, take a group that is not defined to be empty.
            } else if let Some(group) = self.symbols.attribute_groups.get(&self.group_number()?) {
                attributes.merge(group);
                self.limit_strings(&attributes)?;
            }
        }
        if position == Position::Function {
            upgrade::function_attributes(self.module, &mut attributes);
        }
        Ok(self.module.attributes.set(attributes))
    }

    fn group_number(&mut self) -> Result<u32> {
        let start = self.lexer;
        match self.lexer.identifier(b'#')? {
            Identifier::Number(number) => Ok(number),
            Identifier::Name(_) => Err(start.expected("`#` and a number")),
        }
    }

    fn limit_strings(&self, attributes: &Attributes) -> Result<()> {
        let (count, offset) = (attributes.strings().len(), self.lexer.offset());
        ensure_at!(count <= MAX_STRING_ATTRIBUTES, offset, "more than {MAX_STRING_ATTRIBUTES} string attributes");
        Ok(())
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        if self.lexer.peek() == b'"' {
            let key = self.string()?;
            attributes.set_string(key, if self.lexer.eat(b'=') { self.string()? } else { Str::EMPTY });
            return self.limit_strings(attributes);
        }
        match self.lexer.expect_keyword("an attribute", Keyword::from_name)? {
            Keyword::Current(kind) => attributes.set(kind, self.attribute_value(kind)?),
            Keyword::Old(old) => old.apply(attributes),
        }
        Ok(())
    }

    fn attribute_value(&mut self, kind: AttributeKind) -> Result<AttributeValue> {
        let is_alignment = matches!(kind, AttributeKind::Align | AttributeKind::AlignStack);
        Ok(match kind.payload() {
            Payload::None => AttributeValue::None,
            Payload::Int if is_alignment && self.lexer.peek() != b'(' => {
                self.lexer.eat(b'=');
                AttributeValue::Int(self.alignment()?.bytes())
            }
            Payload::Int if kind == AttributeKind::UwTable && self.lexer.peek() != b'(' => {
                AttributeValue::Int(ASYNCHRONOUS_TABLES)
            }
            Payload::Int => AttributeValue::Int(self.parenthesized(|parser| parser.integer_payload(kind))?),
            Payload::Type => AttributeValue::Type(self.parenthesized(Self::ty)?),
            Payload::Range => self.parenthesized(Self::integer_range)?,
            Payload::RangeList => {
                self.lexer.expect(b'(')?;
                let mut ranges = Vec::new();
                while self.lexer.has_element(ranges.is_empty(), b')')? {
                    ranges.push(self.offset_range()?);
                }
                AttributeValue::RangeList(ranges.into())
            }
        })
    }

    fn integer_range(&mut self) -> Result<AttributeValue> {
        let (start, ty) = (self.lexer.offset(), self.ty()?);
        let low = self.constant(ty)?;
        self.lexer.expect(b',')?;
        let high = self.constant(ty)?;
        let is_number = |bound| self.module.word(bound, 0).is_some();
        ensure_at!(ty.is_int() && is_number(low) && is_number(high), start, "a range's bounds must be integers");
        Ok(AttributeValue::Range(low, high))
    }

    /// What is in an attribute's parentheses, packed as in bitcode.
    fn integer_payload(&mut self, kind: AttributeKind) -> Result<u64> {
        let start = self.lexer;
        match kind {
            AttributeKind::Align | AttributeKind::AlignStack => Ok(self.alignment()?.bytes()),
            AttributeKind::UwTable if self.lexer.eat_word("sync") => Ok(SYNCHRONOUS_TABLES),
            AttributeKind::UwTable => self.lexer.expect_word("async").map(|()| ASYNCHRONOUS_TABLES),
            AttributeKind::AllocSize | AttributeKind::VScaleRange => {
                let high: u32 = self.lexer.integer()?;
                let implied = if kind == AttributeKind::AllocSize { NO_ELEMENT_COUNT } else { high };
                let low = if self.lexer.eat(b',') { self.lexer.integer()? } else { implied };
                Ok(u64::from(high) << 32 | u64::from(low))
            }
            AttributeKind::AllocKind => {
                let add = |bits, word| Some(bits | look_up(ALLOCATION_KINDS, word)?);
                let bits = self.lexer.string()?.split(|&byte| byte == b',').try_fold(0, add);
                bits.ok_or_else(|| start.error("unknown kind of allocation function"))
            }
            AttributeKind::NoFpClass if !start.peek().is_ascii_digit() => {
                let mut bits = 0;
                while bits == 0 || self.lexer.peek() != b')' {
                    bits |= self.lexer.expect_keyword("a class of floats", |word| look_up(FLOAT_CLASSES, word))?;
                }
                Ok(bits)
            }
            AttributeKind::Memory => self.memory_effects(),
            AttributeKind::Captures => self.captures(),
            _ => self.lexer.integer(),
        }
    }

    fn memory_effects(&mut self) -> Result<u64> {
        let mut effects = 0;
        loop {
            let (start, location) = (self.lexer, self.lexer.label()?);
            let mask = match location {
                None => MemoryEffects::ANY.0,
                Some(location) => {
                    let is_named = |name: &&str| !name.is_empty() && name.as_bytes() == location.name();
                    let index = MemoryEffects::LOCATIONS.iter().position(is_named);
                    3 << (2 * index.ok_or_else(|| start.expected("a kind of memory, such as `argmem`"))?)
                }
            };
            let what = "`none`, `read`, `write` or `readwrite`";
            let access = self.lexer.expect_keyword(what, |word| look_up(MEMORY_ACCESSES, word))?;
            effects = effects & !mask | (access * MemoryEffects::READ.0) & mask;
            if !self.lexer.eat(b',') {
                return Ok(effects);
            }
        }
    }

    fn captures(&mut self) -> Result<u64> {
        let (mut other, mut returned) = (0, None);
        loop {
            if self.lexer.peek_word() == b"ret" && self.lexer.label()?.is_some() {
                returned = Some(0);
            }
            let what = "what is captured, such as `address` or `none`";
            *returned.as_mut().unwrap_or(&mut other) |=
                self.lexer.expect_keyword(what, |word| look_up(CAPTURES, word))?;
            if !self.lexer.eat(b',') {
                return Ok(other << 4 | returned.unwrap_or(other));
            }
        }
    }

    /// An optional calling convention.
    #[inline]
    pub fn convention(&mut self) -> Result<Convention> {
        let start = self.lexer.offset();
        let word = self.lexer.peek_word();
        if let [b'c', b'c', ..] = word
            && word[2..].iter().all(u8::is_ascii_digit)
        {
            self.lexer.advance(2);
            let number = self.lexer.integer()?;
            ensure_at!(
                number <= Convention::MAX,
                start,
                "a calling convention's number is at most {}",
                Convention::MAX
            );
            return Ok(Convention(number));
        }
        // This spares most calls the search: types and result attributes have neither mark.
        if !word.ends_with(b"cc") && !word.contains(&b'_') {
            return Ok(Convention::C);
        }
        Ok(Convention(self.lexer.keyword(|word| look_up(CONVENTIONS, word)).unwrap_or(0) as u16))
    }
}
