//! The directives that make data and padding.

use super::Assembler;
use super::directive::alignment;
use super::expression::{Expression, Operator, Specifier};
use super::layout::leb;
use super::output::check_range;
use super::sections::{Field, Filling, Position};
use super::source::{Cursor, integer, shown};
use super::symbols::Meaning;
use alloc::vec::Vec;
use pilaster_ir::{Align, Result, bail, ensure, error};

impl Assembler<'_> {
    pub(super) fn data_directive(&mut self, name: &str, text: &mut Cursor) -> Result<()> {
        match name {
            ".byte" | ".dc.b" => self.list(text, |this, text| this.number(text, 1)),
            ".short" | ".word" | ".value" | ".hword" | ".2byte" | ".dc.w" => {
                self.list(text, |this, text| this.number(text, 2))
            }
            ".long" | ".int" | ".4byte" | ".dc.l" => self.list(text, |this, text| this.number(text, 4)),
            ".quad" | ".8byte" | ".dc.a" => self.list(text, |this, text| this.number(text, 8)),
            ".octa" => self.list(text, |this, text| {
                let (is_negative, value) = (text.eat("-"), integer(text.word())?);
                this.sections.append(&if is_negative { value.wrapping_neg() } else { value }.to_le_bytes())
            }),
            ".float" | ".single" => {
                self.list(text, |this, text| this.sections.append(&float::<f32>(text)?.to_le_bytes()))
            }
            ".double" => self.list(text, |this, text| this.sections.append(&float::<f64>(text)?.to_le_bytes())),
            ".ascii" | ".asciz" | ".string" => self.list(text, |this, text| {
                this.sections.append(&text.string()?)?;
                while text.peek() == Some(b'"') {
                    this.sections.append(&text.string()?)?;
                }
                this.sections.repeat(&[0], (name != ".ascii").into())
            }),
            ".uleb128" | ".sleb128" => self.list(text, |this, text| {
                let (value, signed) = (this.expression(text)?, name == ".sleb128");
                match this.known(value)? {
                    Some(value) => this.sections.append(&leb(value, signed)),
                    None => this.sections.gap(Filling::Leb { value, signed }),
                }
            }),
            ".zero" | ".skip" | ".space" => {
                let (count, fill) = (self.expression(text)?, self.option(text)?);
                self.fill(count, 1, fill.unwrap_or(0))
            }
            ".fill" => {
                let (count, width, pattern) = (self.expression(text)?, self.option(text)?, self.option(text)?);
                // Only the low four bytes of the pattern count.
                self.fill(count, width.unwrap_or(1).clamp(0, 8) as u8, (pattern.unwrap_or(0) as u32).into())
            }
            ".nops" => {
                let count = self.expression(text)?;
                self.sections.gap(Filling::Repeat { count, width: 1, pattern: None })
            }
            ".org" => {
                let (place, fill) = (self.expression(text)?, self.option(text)?);
                self.advance_to(place, fill.unwrap_or(0))
            }
            ".even" => self.sections.align(Align::at_least(2), None, u64::MAX),
            ".align" | ".balign" | ".p2align" => {
                let amount = self.constant(text)?;
                let align = alignment(if name == ".p2align" { 1 << (amount as u64).min(62) } else { amount })?;
                let (fill, limit) = (self.option(text)?, self.option(text)?);
                let limit = limit.filter(|&limit| limit > 0).map_or(u64::MAX, |limit| limit as u64);
                self.sections.align(align, fill.map(|fill| fill as u8), limit)
            }
            ".incbin" => {
                let (bytes, skipped, count) = (self.file(text)?, self.option(text)?, self.option(text)?);
                let rest = usize::try_from(skipped.unwrap_or(0)).ok().and_then(|skipped| bytes.get(skipped..));
                let rest = rest.ok_or_else(|| error!("the file has only {} bytes", bytes.len()))?;
                let count =
                    count.map_or(Ok(rest.len()), usize::try_from).map_err(|_| error!("the count is negative"))?;
                self.sections.append(&rest[..count.min(rest.len())])
            }
            _ => bail!("unknown directive"),
        }
    }

    /// The contents of the file whose name is next.
    pub(super) fn file(&self, text: &mut Cursor) -> Result<Vec<u8>> {
        ensure!(self.function.is_none(), "only module-level assembly can read files");
        let Some(read) = self.files else { bail!("this compilation may not read files") };
        read(&text.string()?)
    }

    fn list(&mut self, text: &mut Cursor, item: impl Fn(&mut Self, &mut Cursor) -> Result<()>) -> Result<()> {
        while !text.is_empty() {
            item(self, text)?;
            if !text.eat(",") {
                break;
            }
        }
        Ok(())
    }

    /// A further constant, which may be left out or left empty.
    fn option(&mut self, text: &mut Cursor) -> Result<Option<i64>> {
        let is_given = text.eat(",") && !matches!(text.peek(), None | Some(b','));
        is_given.then(|| self.constant(text)).transpose()
    }

    fn number(&mut self, text: &mut Cursor, size: u8) -> Result<()> {
        let value = self.expression(text)?;
        self.field(value, size)
    }

    pub(super) fn field(&mut self, value: Expression, size: u8) -> Result<()> {
        let known = self.known(value)?;
        match known {
            Some(known) => check_range(known, size, Field::Plain)?,
            None => self.sections.fix(0, size, Field::Plain, value)?,
        }
        self.sections.append(&known.unwrap_or(0).to_le_bytes()[..size.into()])
    }

    fn fill(&mut self, count: Expression, width: u8, pattern: i64) -> Result<()> {
        let Some(count) = self.known(count)? else {
            return self.sections.gap(Filling::Repeat { count, width, pattern: Some(pattern) });
        };
        ensure!(count >= 0, "a size is negative, or `.org` moves backwards");
        self.sections.repeat(&pattern.to_le_bytes()[..width.into()], count as u64)
    }

    /// The distance from here to `place`.
    pub(super) fn relative(&mut self, place: Expression) -> Result<Expression> {
        let here = self.at(self.sections.here());
        self.combine(Operator::Subtract, place, here)
    }

    pub(super) fn at(&mut self, position: Position) -> Expression {
        Expression::Symbol(self.symbols.anonymous(Meaning::Label(position)), Specifier::None)
    }

    /// Pads up to a label, or to an offset in the section.
    pub(super) fn advance_to(&mut self, mut place: Expression, fill: i64) -> Result<()> {
        if self.known(place)?.is_some() {
            let start = self.at(Position { part: self.sections.current, offset: 0, gaps: 0 });
            place = self.combine(Operator::Add, start, place)?;
        }
        let count = self.relative(place)?;
        self.fill(count, 1, fill)
    }
}

fn float<F: core::str::FromStr>(text: &mut Cursor) -> Result<F> {
    let word = text.take_while(|byte| byte != b',').trim_ascii_end();
    let value = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    value.ok_or_else(|| error!("`{}` is not a decimal number", shown(word)))
}
