//! Assembly text: statements, and the words, numbers and strings in them.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;
use pilaster_ir::{Error, Result, bail, ensure, error};

/// Text for a message.
pub fn shown(text: &[u8]) -> Cow<'_, str> {
    const MAX_SHOWN: usize = 120;
    String::from_utf8_lossy(&text[..text.len().min(MAX_SHOWN)])
}

/// The text without comments, and with each statement on a line of its own.
pub fn statements(mut text: &[u8]) -> Result<Vec<u8>> {
    let mut lines = Vec::with_capacity(text.len() + 1);
    while !text.is_empty() {
        lines.extend_from_slice(cleaned_piece(&mut text)?);
    }
    Ok(lines)
}

/// The line of `text`, from 1, that holds what is at `offset` in its [`statements`], or else its first fault.
pub fn line_number(text: &[u8], offset: usize) -> usize {
    let (mut rest, mut reached) = (text, 0);
    while reached < offset
        && !rest.is_empty()
        && let Ok(piece) = cleaned_piece(&mut rest)
    {
        reached += piece.len();
    }
    1 + text[..text.len() - rest.len()].iter().filter(|&&byte| byte == b'\n').count()
}

/// Takes a comment, a string, a character constant or one byte, and returns what stands for it.
fn cleaned_piece<'t>(text: &mut &'t [u8]) -> Result<&'t [u8]> {
    let (length, replacement): (_, Option<&[u8]>) = match **text {
        [b'#', ..] | [b'/', b'/', ..] => (text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len()), Some(b"")),
        [b'/', b'*', ref rest @ ..] => match rest.windows(2).position(|pair| pair == b"*/") {
            Some(end) => (end + 4, Some(b" ")),
            None => bail!("a comment has no closing `*/`"),
        },
        [b';' | b'\r', ..] => (1, Some(b"\n")),
        [b'"', ..] => (quoted_length(text)?, None),
        [b'\'', b'\\', next, ..] if next != b'\n' => (3 + usize::from(text.get(3) == Some(&b'\'')), None),
        [b'\'', next, ..] if next != b'\n' => (2 + usize::from(text.get(2) == Some(&b'\'')), None),
        _ => (1, None),
    };
    let (piece, rest) = text.split_at(length);
    *text = rest;
    Ok(replacement.unwrap_or(piece))
}

/// The length of the string that `text` starts with, quotes included.
pub fn quoted_length(text: &[u8]) -> Result<usize> {
    let mut at = 1;
    loop {
        match text.get(at) {
            Some(b'"') => return Ok(at + 1),
            Some(b'\\') if text.get(at + 1) != Some(&b'\n') => at += 2,
            Some(b'\n') | None => bail!("a string has no closing quote"),
            Some(_) => at += 1,
        }
    }
}

pub fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'?' | 0x80..)
}

/// What is left of one statement. It never starts with a space.
#[derive(Clone, Copy)]
pub struct Cursor<'t>(&'t [u8]);

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Cursor(text.trim_ascii())
    }

    pub fn rest(&self) -> &'t [u8] {
        self.0
    }

    pub fn peek(&self) -> Option<u8> {
        self.0.first().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, length: usize) -> &'t [u8] {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest.trim_ascii_start();
        taken
    }

    pub fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'t [u8] {
        self.take(self.0.iter().position(|&byte| !belongs(byte)).unwrap_or(self.0.len()))
    }

    pub fn take_rest(&mut self) -> &'t [u8] {
        self.take(self.0.len())
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.0.starts_with(token.as_bytes());
        if found {
            self.take(token.len());
        }
        found
    }

    /// Takes a whole word, in any case.
    pub fn eat_word(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.word().eq_ignore_ascii_case(word.as_bytes());
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&alloc::format!("`{token}`"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.0 {
            [] => error!("expected {what} at the end"),
            rest => error!("expected {what} at `{}`", shown(rest)),
        }
    }

    pub fn finish(&self) -> Result<()> {
        ensure!(self.is_empty(), "unexpected `{}`", shown(self.0));
        Ok(())
    }

    /// A name or a number; empty if there is neither.
    pub fn word(&mut self) -> &'t [u8] {
        self.take_while(is_in_word)
    }

    /// A symbol's name, which may be quoted.
    pub fn name(&mut self) -> Result<Cow<'t, [u8]>> {
        let name = match self.peek() {
            Some(b'"') => Cow::Owned(self.string()?),
            Some(first) if is_in_word(first) && !first.is_ascii_digit() => Cow::Borrowed(self.word()),
            _ => return Err(self.expected("a name")),
        };
        ensure!(!name.is_empty() && !name.contains(&0), "a name is empty or has a zero byte");
        Ok(name)
    }

    /// A string, or else everything up to a comma or a space.
    pub fn loose_name(&mut self) -> Result<Cow<'t, [u8]>> {
        if self.peek() == Some(b'"') {
            return self.name();
        }
        let name = self.take_while(|byte| byte != b',' && byte != 0 && !byte.is_ascii_whitespace());
        if name.is_empty() { Err(self.expected("a name")) } else { Ok(Cow::Borrowed(name)) }
    }

    /// Takes the label that the statement starts with, and returns it as written.
    pub fn label(&mut self) -> Option<Cursor<'t>> {
        let mut ahead = *self;
        let name = if self.peek() == Some(b'"') { ahead.take(quoted_length(self.0).ok()?) } else { ahead.word() };
        (!name.is_empty() && ahead.eat(":")).then(|| {
            *self = ahead;
            Cursor(name)
        })
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a string"));
        }
        let quoted = self.take(quoted_length(self.0)?);
        let mut rest = &quoted[1..quoted.len() - 1];
        let mut bytes = Vec::with_capacity(rest.len());
        while !rest.is_empty() {
            bytes.push(character(&mut rest)?);
        }
        Ok(bytes)
    }

    /// A constant such as `'a'`, whose closing quote is optional.
    pub fn character(&mut self) -> Result<u8> {
        let mut rest = &self.0[1..];
        let value = character(&mut rest)?;
        *self = Cursor::new(rest.strip_prefix(b"'").unwrap_or(rest));
        Ok(value)
    }
}

/// Takes one byte or escape sequence.
fn character(text: &mut &[u8]) -> Result<u8> {
    let digits = |text: &[u8], radix: u32, limit: usize| {
        let digits = text.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix));
        digits.fold((0u8, 0), |(value, count), digit| {
            (value.wrapping_mul(radix as u8).wrapping_add(digit as u8), count + 1)
        })
    };
    let (value, length) = match **text {
        [] | [b'\\'] => bail!("a character is missing"),
        [b'\\', b'0'..=b'7', ..] => {
            let (value, count) = digits(&text[1..], 8, 3);
            (value, count + 1)
        }
        [b'\\', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => {
            let (value, count) = digits(&text[2..], 16, usize::MAX);
            (value, count + 2)
        }
        [b'\\', escape, ..] => match b"bfnrtv\"'\\".iter().position(|&listed| listed == escape) {
            Some(index) => (b"\x08\x0c\n\r\t\x0b\"'\\"[index], 2),
            None => bail!("unknown escape `\\{}`", escape.escape_ascii()),
        },
        [byte, ..] => (byte, 1),
    };
    *text = &text[length..];
    Ok(value)
}

/// The value of a word that starts with a digit.
pub fn integer(word: &[u8]) -> Result<u128> {
    // C's suffixes arrive through macros that are shared with C code.
    let end = word.iter().rposition(|byte| !b"uUlL".contains(byte)).map_or(0, |last| last + 1);
    let (digits, radix) = match &word[..end] {
        [b'0', b'x' | b'X', digits @ ..] | [digits @ .., b'h' | b'H'] => (digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
        digits @ [b'0', ..] => (digits, 8),
        digits => (digits, 10),
    };
    let value = str::from_utf8(digits).ok().and_then(|digits| u128::from_str_radix(digits, radix).ok());
    value.ok_or_else(|| error!("`{}` is not a number", shown(word)))
}
