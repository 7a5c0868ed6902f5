//! A cursor over LLVM's text. The grammar asks for the token that it expects, so none is ever stored.
//!
//! The cursor always rests on the first byte of a token, or at the end. A method that returns `false` or
//! `None` has consumed nothing. To look further ahead, copy the lexer.

use crate::{Error, Result};
use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use memchr::{memchr, memchr2, memchr3, memmem, memrchr3};

/// How many bytes of a token an error message quotes.
const MAX_QUOTED: usize = 60;

/// May start white space or a comment.
const TRIVIA: u8 = 1;
/// Part of a keyword.
const WORD: u8 = 2;
/// Part of an unquoted name, a label or a number.
const NAME: u8 = 4;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => TRIVIA,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' => NAME,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// What follows a sigil such as `%` or `@`. A quoted number is a name.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Identifier<'a> {
    Number(u32),
    Name(Cow<'a, [u8]>),
}

impl Identifier<'_> {
    /// The name, which is empty for a number.
    pub fn name(&self) -> &[u8] {
        match self {
            Identifier::Number(_) => &[],
            Identifier::Name(name) => name,
        }
    }
}

impl fmt::Display for Identifier<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Identifier::Number(number) => number.fmt(out),
            Identifier::Name(name) => String::from_utf8_lossy(name).fmt(out),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    text: &'a [u8],
    offset: usize,
}

/// Moving and looking.
impl<'a> Lexer<'a> {
    /// A cursor on the first token at or after `offset`.
    pub fn new(text: &'a [u8], offset: usize) -> Self {
        let mut lexer = Self { text, offset };
        lexer.advance(0);
        lexer
    }

    /// A cursor on another part of the same text.
    pub fn at(&self, offset: usize) -> Self {
        Self::new(self.text, offset)
    }

    #[inline(always)]
    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn is_at_end(&self) -> bool {
        self.offset >= self.text.len()
    }

    /// The text from `start` up to the cursor.
    #[inline]
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.text[start..self.offset]
    }

    /// The first byte of the token, or 0 at the end.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    /// The byte `ahead` bytes after the cursor, or 0 past the end.
    #[inline(always)]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.offset + ahead).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn has_class(&self, ahead: usize, class: u8) -> bool {
        CLASSES[usize::from(self.peek_at(ahead))] & class != 0
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.text.get(self.offset..).unwrap_or_default()
    }

    #[inline(always)]
    fn run(&self, ahead: usize, class: u8) -> &'a [u8] {
        let rest = self.text.get(self.offset + ahead..).unwrap_or_default();
        &rest[..rest.iter().position(|&byte| CLASSES[usize::from(byte)] & class == 0).unwrap_or(rest.len())]
    }

    /// Consumes `len` bytes that the caller has seen, and any white space and comments after them.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.offset += len;
        self.offset += usize::from(self.peek() == b' ');
        if self.has_class(0, TRIVIA) {
            self.skip_trivia();
        }
    }

    #[inline(never)]
    fn skip_trivia(&mut self) {
        loop {
            self.offset += match self.rest() {
                [b'\n', b' ', b' ', ..] => 3,
                [b' ', b' ', b' ', b' ', b' ', b' ', b' ', b' ', ..] => 8,
                [b' ' | b'\t' | b'\n' | b'\r', ..] => 1,
                rest @ [b';', ..] => memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', rest @ ..] => match memmem::find(rest, b"*/") {
                    Some(len) => len + 4,
                    None => return,
                },
                _ => return,
            };
        }
    }
}

/// Punctuation and keywords.
impl<'a> Lexer<'a> {
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_quoted(char::from(byte))) }
    }

    /// Steps through a list whose opening bracket is consumed: whether an element is next. It consumes the comma
    /// before any element but the `first`, and `close` at the end.
    #[inline]
    pub fn has_element(&mut self, first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if first || self.eat(b',') {
            return Ok(true);
        }
        Err(self.expected(format_args!("`,` or `{}`", char::from(close))))
    }

    /// The letters, digits and underscores at the cursor.
    #[inline(always)]
    pub fn peek_word(&self) -> &'a [u8] {
        self.run(0, WORD)
    }

    /// Consumes [`Lexer::peek_word`], which may be empty.
    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Whether the token is the keyword `word`, and not a label of that name.
    #[inline(always)]
    pub fn is_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes())
            && !self.has_class(word.len(), NAME)
            && self.peek_at(word.len()) != b':'
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.is_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_quoted(word)) }
    }

    /// Consumes a comma and `word`, if both are next.
    #[inline(always)]
    pub fn eat_clause(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.eat_word(word);
        if found {
            *self = ahead;
        }
        found
    }

    /// Consumes a word that `look_up` knows.
    #[inline]
    pub fn keyword<T>(&mut self, look_up: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        if word.is_empty() || self.has_class(word.len(), NAME) || self.peek_at(word.len()) == b':' {
            return None;
        }
        look_up(word).inspect(|_| self.advance(word.len()))
    }

    /// Consumes a word that `look_up` knows; `what` describes those words in the error.
    #[inline]
    pub fn expect_keyword<T>(&mut self, what: &str, look_up: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        self.keyword(look_up).ok_or_else(|| self.expected(what))
    }

    /// Consumes `...`.
    pub fn eat_ellipsis(&mut self) -> bool {
        let found = self.rest().starts_with(b"...");
        if found {
            self.advance(3);
        }
        found
    }
}

/// Names, strings and numbers.
impl<'a> Lexer<'a> {
    /// Consumes `sigil` and the name, quoted name or number after it.
    #[inline(always)]
    pub fn identifier(&mut self, sigil: u8) -> Result<Identifier<'a>> {
        if self.peek() != sigil {
            return Err(self.expected(format_args!("a name that starts with `{}`", char::from(sigil))));
        }
        let (identifier, len) = self.identifier_at(1)?;
        self.advance(len);
        Ok(identifier)
    }

    /// The identifier that starts `ahead` bytes on, and how far ahead it ends.
    #[inline(always)]
    fn identifier_at(&self, ahead: usize) -> Result<(Identifier<'a>, usize)> {
        let (number, digits) = self.digits(ahead);
        if digits > 0 && !self.has_class(ahead + digits, NAME) {
            let number = number.and_then(|number| u32::try_from(number).ok()).filter(|&number| number < u32::MAX);
            return Ok((
                Identifier::Number(number.ok_or_else(|| self.error("the number is too large"))?),
                ahead + digits,
            ));
        }
        match self.run(ahead, NAME) {
            [] => self.quoted_name_at(ahead),
            name => Ok((Identifier::Name(Cow::Borrowed(name)), ahead + name.len())),
        }
    }

    fn quoted_name_at(&self, ahead: usize) -> Result<(Identifier<'a>, usize)> {
        if self.peek_at(ahead) != b'"' {
            return Err(self.error(format_args!("expected a name after `{}`", char::from(self.peek()))));
        }
        let raw = self.raw_string_at(ahead)?;
        let name = unescape(raw);
        if name.contains(&0) {
            return Err(self.error("a name cannot hold a zero byte"));
        }
        Ok((Identifier::Name(name), ahead + raw.len() + 2))
    }

    /// Consumes `name:`, which starts a block or names a field.
    #[inline]
    pub fn label(&mut self) -> Result<Option<Identifier<'a>>> {
        let len = if self.peek() == b'"' { self.raw_string_at(0)?.len() + 2 } else { self.run(0, NAME).len() };
        if len == 0 || self.peek_at(len) != b':' {
            return Ok(None);
        }
        let (label, _) = self.identifier_at(0)?;
        self.advance(len + 1);
        Ok(Some(label))
    }

    /// Consumes `!name`, as in `!dbg` or `!DIFile`; not `!0`, `!{` or `!"text"`.
    #[inline]
    pub fn metadata_name(&mut self) -> Option<Cow<'a, [u8]>> {
        if self.peek() != b'!' || self.peek_at(1).is_ascii_digit() {
            return None;
        }
        let mut len = 1 + self.run(1, NAME).len();
        let escaped = self.peek_at(len) == b'\\';
        while self.peek_at(len) == b'\\' {
            len += 1 + self.run(len + 1, NAME).len();
        }
        let name = Some(&self.rest()[1..len]).filter(|name| !name.is_empty())?;
        self.advance(len);
        Some(if escaped { unescape(name) } else { Cow::Borrowed(name) })
    }

    /// Consumes a quoted string, and decodes its escapes.
    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let raw = self.raw_string_at(0)?;
        self.advance(raw.len() + 2);
        Ok(unescape(raw))
    }

    fn raw_string_at(&self, ahead: usize) -> Result<&'a [u8]> {
        let rest = &self.rest()[ahead + 1..];
        Ok(&rest[..memchr(b'"', rest).ok_or_else(|| self.error("the string has no closing quote"))?])
    }

    /// The value of the decimal digits `ahead` bytes on, if it fits, and how many there are.
    #[inline(always)]
    fn digits(&self, ahead: usize) -> (Option<u64>, usize) {
        let (mut value, mut len) = (0u64, 0);
        while let digit @ 0..=9 = self.peek_at(ahead + len).wrapping_sub(b'0') {
            value = value.wrapping_mul(10).wrapping_add(digit.into());
            len += 1;
        }
        (if len <= u64::MAX.ilog10() as usize { Some(value) } else { self.long_number(ahead, len) }, len)
    }

    #[cold]
    fn long_number(&self, ahead: usize, len: usize) -> Option<u64> {
        str::from_utf8(&self.rest()[ahead..][..len]).ok()?.parse().ok()
    }

    /// Consumes `i` and a width.
    #[inline(always)]
    pub fn integer_type(&mut self) -> Option<u64> {
        if self.peek() != b'i' {
            return None;
        }
        let (bits, len) = self.digits(1);
        (len > 0 && !self.has_class(1 + len, WORD)).then(|| {
            self.advance(1 + len);
            bits.unwrap_or(u64::MAX)
        })
    }

    /// Consumes a decimal integer that fits 64 bits before its sign.
    #[inline(always)]
    pub fn decimal(&mut self) -> Option<i128> {
        let sign = usize::from(self.peek() == b'-');
        let (value, len) = self.digits(sign);
        let value = i128::from(value.filter(|_| len > 0 && !self.has_class(sign + len, NAME))?);
        self.advance(sign + len);
        Some(if sign == 1 { -value } else { value })
    }

    /// Consumes a decimal integer in the range of `T`.
    #[inline(always)]
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let start = *self;
        self.decimal().and_then(|value| T::try_from(value).ok()).ok_or_else(|| start.bad_integer())
    }

    #[cold]
    fn bad_integer(&self) -> Error {
        match self.digits(usize::from(self.peek() == b'-')) {
            (_, 0) => self.expected("an integer"),
            _ => self.error("the integer is out of range"),
        }
    }

    /// Consumes a literal of any size and form, such as `-12`, `1.5e+10` or `u0xFF`. It may be empty.
    pub fn literal(&mut self) -> &'a [u8] {
        let mut len = self.run(0, NAME).len();
        while self.peek_at(len) == b'+' {
            len += 1 + self.run(len + 1, NAME).len();
        }
        let literal = &self.rest()[..len];
        self.advance(len);
        literal
    }
}

/// Skipping.
impl Lexer<'_> {
    /// Consumes one token, which may be any single byte.
    pub fn skip_token(&mut self) -> Result<()> {
        let len = match self.peek() {
            b'"' => self.raw_string_at(0)?.len() + 2,
            b'/' if self.peek_at(1) == b'*' => return Err(self.error("the comment has no closing `*/`")),
            b'%' | b'@' | b'!' | b'#' | b'^' => 1 + self.run(1, NAME).len(),
            _ if self.is_at_end() => return Err(self.error("unexpected end of the file")),
            _ => self.run(0, NAME).len().max(1),
        };
        self.advance(len);
        Ok(())
    }

    /// Consumes one token; or, from `(`, `[` or `{`, everything up to the bracket that matches it.
    pub fn skip_group(&mut self) -> Result<()> {
        let (open, close) = match self.peek() {
            b'(' => (b'(', b')'),
            b'[' => (b'[', b']'),
            b'{' => (b'{', b'}'),
            _ => return self.skip_token(),
        };
        let start = *self;
        let (mut depth, mut next_mark) = (1usize, self.offset);
        self.offset += 1;
        while depth > 0 {
            if next_mark < self.offset {
                let unclosed = || start.error(format_args!("this `{}` is never closed", char::from(open)));
                next_mark = self.offset + memchr3(open, close, b'"', self.rest()).ok_or_else(unclosed)?;
            }
            // Line comments are common and seldom hold a mark, so they are found by looking back from one.
            let before = &self.text[self.offset..next_mark];
            let before = &before[..memchr(b'/', before).unwrap_or(before.len())];
            if let Some(comment) = memrchr3(b';', b'\n', b'\r', before).filter(|&last| before[last] == b';') {
                self.advance(comment);
                continue;
            }
            self.advance(before.len());
            depth = depth + usize::from(self.peek() == open) - usize::from(self.peek() == close);
            if self.offset == next_mark || matches!(self.peek(), b'/') || [open, close].contains(&self.peek()) {
                self.skip_token()?;
            }
        }
        Ok(())
    }
}

/// Errors.
impl Lexer<'_> {
    /// An error at the cursor.
    #[cold]
    #[inline(never)]
    pub fn error(self, message: impl fmt::Display) -> Error {
        crate::error!("{message}").at_offset(self.offset)
    }

    /// An error that says what should be at the cursor, and what is.
    #[cold]
    #[inline(never)]
    pub fn expected(self, what: impl fmt::Display) -> Error {
        if self.is_at_end() {
            return self.error(format_args!("expected {what}, found the end of the file"));
        }
        let token = &self.rest()[..(1 + self.run(1, NAME).len()).min(MAX_QUOTED)];
        match token {
            [b'"', ..] => self.error(format_args!("expected {what}, found a string")),
            _ => self.error(format_args!("expected {what}, found `{}`", token.escape_ascii())),
        }
    }

    #[cold]
    fn expected_quoted(self, token: impl fmt::Display) -> Error {
        self.expected(format_args!("`{token}`"))
    }
}

/// Decodes `\\` and `\XX`. Any other backslash stands for itself.
fn unescape(mut raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', raw).is_none() {
        return Cow::Borrowed(raw);
    }
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let mut bytes = Vec::with_capacity(raw.len());
    while let Some(&first) = raw.first() {
        let (byte, len) = match *raw {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', high, low, ..] => {
                hex(high).zip(hex(low)).map_or((first, 1), |(high, low)| ((high << 4 | low) as u8, 3))
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        raw = &raw[len..];
    }
    Cow::Owned(bytes)
}
