//! What decides which statements are assembled: macros, repetitions and conditions.

use super::source::{Cursor, is_in_word, line_number, quoted_length, shown, statements};
use super::{Assembler, Definitions};
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::string::ToString;
use alloc::sync::Arc;
use alloc::vec::Vec;
use pilaster_ir::{Error, Result, bail, ensure, error};

/// How deep macros and repetitions may nest. Expansion recurses.
const MAX_DEPTH: u32 = 100;
/// The text that expansion may make, so that a runaway repetition ends soon.
const MAX_EXPANDED_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Parameter {
    name: Box<[u8]>,
    default: Box<[u8]>,
    is_required: bool,
    takes_rest: bool,
}

pub struct Macro {
    parameters: Vec<Parameter>,
    body: Box<[u8]>,
}

pub struct Macros<'m> {
    /// `None` hides an inherited macro that was purged.
    own: BTreeMap<Box<[u8]>, Option<Arc<Macro>>>,
    inherited: &'m Definitions,
    /// The value of `\@`.
    calls: u64,
    expanded_bytes: usize,
    is_exiting: bool,
    /// Whether the error on its way out already quotes its statement.
    has_quoted: bool,
}

impl<'m> Macros<'m> {
    pub fn new(inherited: &'m Definitions) -> Self {
        Macros { own: BTreeMap::new(), inherited, calls: 0, expanded_bytes: 0, is_exiting: false, has_quoted: false }
    }

    pub fn into_defined(self) -> BTreeMap<Box<[u8]>, Arc<Macro>> {
        self.own.into_iter().filter_map(|(name, defined)| Some((name, defined?))).collect()
    }

    fn find(&self, name: &[u8]) -> Option<Arc<Macro>> {
        self.own.get(name).cloned().unwrap_or_else(|| self.inherited.macros.get(name).cloned())
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.expanded_bytes += bytes + 1;
        ensure!(
            self.expanded_bytes <= MAX_EXPANDED_BYTES,
            "expansion makes more than {MAX_EXPANDED_BYTES} bytes of text"
        );
        Ok(())
    }

    fn quote(&mut self, error: Error, line: &[u8]) -> Error {
        if core::mem::replace(&mut self.has_quoted, true) {
            return error;
        }
        error!("cannot assemble `{}`: {error}", shown(line.trim_ascii()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Active,
    /// No branch of this condition was taken yet.
    Waiting,
    Over,
}

/// The statements that are left of one text, and the conditions that are open in it.
struct Reader<'t> {
    rest: &'t [u8],
    conditions: Vec<Branch>,
}

impl<'t> Reader<'t> {
    fn line(&mut self) -> Option<&'t [u8]> {
        let line = self.rest.split_inclusive(|&byte| byte == b'\n').next()?;
        self.rest = &self.rest[line.len()..];
        Some(line)
    }

    fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|&branch| branch == Branch::Active)
    }

    /// Takes the lines up to the directive that closes a block.
    fn block(&mut self, openers: &[&str], closers: &[&str]) -> Result<&'t [u8]> {
        let (body, mut open) = (self.rest, 1);
        while let Some(line) = self.line() {
            let mut text = Cursor::new(line);
            while text.label().is_some() {}
            let before = line.trim_ascii_end().len() - text.rest().len();
            open += usize::from(openers.iter().any(|opener| text.eat_word(opener)));
            open -= usize::from(closers.iter().any(|closer| text.eat_word(closer)));
            if open == 0 {
                return Ok(&body[..body.len() - self.rest.len() - line.len() + before]);
            }
        }
        bail!("no `{}` closes it", closers[0])
    }

    fn repeated_block(&mut self) -> Result<&'t [u8]> {
        self.block(&[".rept", ".rep", ".irp", ".irpc"], &[".endr"])
    }
}

impl Assembler<'_> {
    pub(super) fn run(&mut self, text: &[u8], depth: u32) -> Result<()> {
        let is_module = depth == 0 && self.function.is_none();
        let placed = |error: Error, offset| match is_module {
            true => error!("in line {} of the module-level assembly, {error}", line_number(text, offset)),
            false => error,
        };
        let lines = statements(text).map_err(|error| {
            let line = text.split(|&byte| byte == b'\n').nth(line_number(text, usize::MAX) - 1);
            placed(self.macros.quote(error, line.unwrap_or(text)), usize::MAX)
        })?;
        let mut reader = Reader { rest: &lines, conditions: Vec::new() };
        while let Some(line) = reader.line() {
            let offset = lines.len() - reader.rest.len() - line.len();
            let outcome = self.line(Cursor::new(line), &mut reader, depth);
            outcome.map_err(|error| placed(self.macros.quote(error, line), offset))?;
            if self.macros.is_exiting {
                return Ok(());
            }
        }
        ensure!(reader.conditions.is_empty(), "an `.if` in assembly has no `.endif`");
        Ok(())
    }

    fn line(&mut self, mut text: Cursor, reader: &mut Reader, depth: u32) -> Result<()> {
        while let Some(label) = text.label() {
            if reader.is_active() {
                self.label(label)?;
            }
        }
        let statement = text;
        let word = text.word();
        let directive = if word.starts_with(b".") { word.to_ascii_lowercase() } else { Vec::new() };
        match &directive[..] {
            [b'.', b'i', b'f', test @ ..] => {
                let branch = if reader.is_active() { self.branch(test, text)? } else { Branch::Over };
                reader.conditions.push(branch);
            }
            b".elseif" | b".else" | b".endif" => {
                let Some(branch) = reader.conditions.pop() else { bail!("no `.if` comes before it") };
                reader.conditions.extend(match (&directive[..], branch) {
                    (b".endif", _) => None,
                    (b".else", Branch::Waiting) => Some(Branch::Active),
                    (_, Branch::Waiting) => Some(self.branch(b"", text)?),
                    _ => Some(Branch::Over),
                });
            }
            _ if statement.is_empty() || !reader.is_active() => {}
            b".macro" => self.define_macro(text, reader.block(&[".macro"], &[".endm", ".endmacro"])?)?,
            b".purgem" => {
                let name = text.word();
                ensure!(self.macros.find(name).is_some(), "there is no such macro");
                self.macros.own.insert(name.into(), None);
            }
            b".exitm" if depth > 0 => self.macros.is_exiting = true,
            b".endm" | b".endmacro" | b".endr" | b".exitm" => bail!("it is outside any macro or repetition"),
            b".rept" | b".rep" => {
                let count = u64::try_from(self.constant(&mut text)?).map_err(|_| error!("the count is negative"))?;
                text.finish()?;
                let body = reader.repeated_block()?;
                self.repeat_block(body, b"", (0..count).map(|_| &b""[..]), depth)?;
            }
            b".irp" | b".irpc" => {
                let name = text.word();
                text.eat(",");
                let mut values = Vec::new();
                while values.is_empty() || !text.is_empty() {
                    values.push(argument(&mut text)?);
                }
                if directive == b".irpc" {
                    values = values.iter().flat_map(|value| value.chunks(1)).collect();
                }
                self.repeat_block(reader.repeated_block()?, name, values.into_iter(), depth)?;
            }
            b".include" => {
                let included = self.file(&mut text)?;
                text.finish()?;
                ensure!(depth < MAX_DEPTH, "files are included more than {MAX_DEPTH} deep");
                self.macros.spend(included.len())?;
                self.run(included.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&included), depth + 1)?;
            }
            b".end" => reader.rest = b"",
            _ => match self.macros.find(word) {
                Some(called) => self.call_macro(&called, text, depth)?,
                None => self.statement(statement)?,
            },
        }
        Ok(())
    }

    /// Evaluates the condition of `.if` followed by `test`.
    fn branch(&mut self, test: &[u8], mut text: Cursor) -> Result<Branch> {
        let holds = match test {
            b"def" | b"ndef" | b"notdef" => self.symbols.is_defined(&text.name()?) == (test == b"def"),
            b"b" | b"nb" => text.take_rest().is_empty() == (test == b"b"),
            b"c" | b"nc" => {
                let first = text.take_while(|byte| byte != b',').trim_ascii_end();
                text.expect(",")?;
                (first == text.take_rest()) == (test == b"c")
            }
            b"eqs" | b"nes" => {
                let first = text.string()?;
                text.expect(",")?;
                (first == text.string()?) == (test == b"eqs")
            }
            b"" | b"ne" => self.constant(&mut text)? != 0,
            b"eq" => self.constant(&mut text)? == 0,
            b"gt" => self.constant(&mut text)? > 0,
            b"ge" => self.constant(&mut text)? >= 0,
            b"lt" => self.constant(&mut text)? < 0,
            b"le" => self.constant(&mut text)? <= 0,
            _ => bail!("unknown directive"),
        };
        text.finish()?;
        Ok(if holds { Branch::Active } else { Branch::Waiting })
    }

    fn define_macro(&mut self, mut text: Cursor, body: &[u8]) -> Result<()> {
        let name = text.name()?;
        ensure!(self.macros.find(&name).is_none(), "the macro is already defined");
        text.eat(",");
        let mut parameters = Vec::new();
        while !text.is_empty() {
            let mut parameter = Parameter { name: text.name()?.into(), ..Parameter::default() };
            if text.eat(":") {
                (parameter.is_required, parameter.takes_rest) = (text.eat_word("req"), text.eat_word("vararg"));
            }
            if text.eat("=") {
                parameter.default = argument(&mut text)?.into();
            }
            text.eat(",");
            parameters.push(parameter);
        }
        self.macros.own.insert(name.into(), Some(Arc::new(Macro { parameters, body: body.into() })));
        Ok(())
    }

    fn call_macro(&mut self, called: &Macro, mut text: Cursor, depth: u32) -> Result<()> {
        let parameters = &called.parameters;
        let mut values: Vec<_> = parameters.iter().map(|parameter| (&*parameter.name, &*parameter.default)).collect();
        let mut next = 0;
        while !text.is_empty() {
            let mut ahead = text;
            let word = ahead.word();
            if ahead.eat("=")
                && let Some(named) = values.iter().position(|value| value.0 == word)
            {
                (next, text) = (named, ahead);
            }
            let Some(parameter) = parameters.get(next) else {
                bail!("the macro has only {} parameters", parameters.len())
            };
            let value = if parameter.takes_rest { text.take_rest() } else { argument(&mut text)? };
            if !value.is_empty() {
                values[next].1 = value;
            }
            next += 1;
        }
        for (parameter, (name, value)) in parameters.iter().zip(&values) {
            ensure!(!parameter.is_required || !value.is_empty(), "the parameter `{}` needs a value", shown(name));
        }
        self.macros.calls += 1;
        self.expand(&called.body, &values, self.macros.calls - 1, depth)?;
        self.macros.is_exiting = false;
        Ok(())
    }

    fn repeat_block<'v>(
        &mut self,
        body: &[u8],
        name: &[u8],
        values: impl Iterator<Item = &'v [u8]>,
        depth: u32,
    ) -> Result<()> {
        for value in values {
            self.expand(body, &[(name, value)], self.macros.calls, depth)?;
            if core::mem::take(&mut self.macros.is_exiting) {
                break;
            }
        }
        Ok(())
    }

    /// Assembles `body` with each `\name` replaced by its value.
    fn expand(&mut self, mut body: &[u8], values: &[(&[u8], &[u8])], call: u64, depth: u32) -> Result<()> {
        ensure!(depth < MAX_DEPTH, "macros and repetitions are nested more than {MAX_DEPTH} deep");
        let call = call.to_string();
        let mut text = Vec::with_capacity(body.len());
        loop {
            let plain = body.iter().position(|&byte| byte == b'\\').unwrap_or(body.len());
            let after = body.get(plain + 1..).unwrap_or_default();
            let word = &after[..after.iter().position(|&byte| !is_in_word(byte)).unwrap_or(after.len())];
            let (replacement, length) = match (after, values.iter().find(|value| !word.is_empty() && value.0 == word)) {
                (_, Some(&(_, value))) => (value, word.len()),
                ([b'(', b')', ..], _) => (&b""[..], 2),
                ([b'@', ..], _) => (call.as_bytes(), 1),
                _ => (&body[plain..body.len() - after.len()], 0),
            };
            self.macros.spend(plain + replacement.len())?;
            text.extend_from_slice(&body[..plain]);
            text.extend_from_slice(replacement);
            body = &after[length..];
            if body.is_empty() {
                return self.run(&text, depth + 1);
            }
        }
    }
}

/// Takes one argument and its comma. A space also ends it, unless an operator stands beside the space.
fn argument<'t>(text: &mut Cursor<'t>) -> Result<&'t [u8]> {
    let is_operator = |byte: Option<&u8>| byte.is_some_and(|byte| b"+-*/|&^<>=!~".contains(byte));
    let rest = text.rest();
    let (mut end, mut open) = (0, 0u32);
    while let Some(&byte) = rest.get(end) {
        match byte {
            b'"' => end += quoted_length(&rest[end..])? - 1,
            b'(' | b'[' => open += 1,
            b')' | b']' => open = open.saturating_sub(1),
            b',' if open == 0 => break,
            b' ' | b'\t' if open == 0 => {
                let after = rest[end..].trim_ascii_start();
                if !is_operator(rest[..end].last()) && !is_operator(after.first()) {
                    break;
                }
                end = rest.len() - after.len() - 1;
            }
            _ => {}
        }
        end += 1;
    }
    let value = text.take(end).trim_ascii_end();
    text.eat(",");
    Ok(match value {
        [b'"', inner @ .., b'"'] if quoted_length(value)? == value.len() => inner,
        _ => value,
    })
}
