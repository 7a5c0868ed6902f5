//! Cuts the source into words, numbers and punctuation.

use pilaster::{Error, Result};

#[derive(Clone, Copy)]
pub struct Lexer<'s>(pub &'s str);

impl<'s> Lexer<'s> {
    /// The next token, which is empty at the end.
    pub fn next(&mut self) -> &'s str {
        let rest = self.0.trim_start();
        let word = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
        let mark = if rest.starts_with("==") { 2 } else { rest.chars().next().map_or(0, char::len_utf8) };
        let token;
        (token, self.0) = rest.split_at(word.max(mark));
        token
    }

    pub fn peek(mut self) -> &'s str {
        self.next()
    }

    /// Takes the next token if it is `token`.
    pub fn take(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn name(&mut self) -> Result<&'s str> {
        if self.peek().starts_with(char::is_alphabetic) { Ok(self.next()) } else { Err(self.unexpected("a name")) }
    }

    fn unexpected(self, wanted: &str) -> Error {
        Error::new(format_args!("expected {wanted}, but found `{}`", self.peek()))
    }
}
