//! Instructions: prefixes, a mnemonic and operands, matched against the forms that iced-x86 can encode.

mod encoding;
mod form;
mod mnemonic;
mod operand;
mod record;
pub mod register;

pub use mnemonic::condition;

use super::expression::{Expression, Specifier};
use super::sections::{Field, Filling};
use super::source::{Cursor, shown};
use super::{Assembler, Dialect};
use encoding::Encoded;
use iced_x86::{Register, RoundingControl};
use operand::{Memory, Operand};
use pilaster_ir::{Result, SmallVec, bail, error};

const PREFIXES: [(&str, u8); 20] = [
    ("lock", 0xf0),
    ("rep", 0xf3),
    ("repe", 0xf3),
    ("repz", 0xf3),
    ("xrelease", 0xf3),
    ("repne", 0xf2),
    ("repnz", 0xf2),
    ("xacquire", 0xf2),
    ("bnd", 0xf2),
    ("notrack", 0x3e),
    ("data16", 0x66),
    ("addr32", 0x67),
    ("rex64", 0x48),
    ("rex", 0x40),
    ("es", 0x26),
    ("cs", 0x2e),
    ("ss", 0x36),
    ("ds", 0x3e),
    ("fs", 0x64),
    ("gs", 0x65),
];

/// What braces before the mnemonic ask of the encoding.
#[derive(Clone, Copy, Default)]
struct Wishes {
    /// Flags that the form must have.
    flags: u8,
    long_vex: bool,
    /// The size of a displacement or of a jump's distance.
    displacement: Option<u8>,
}

/// An instruction as written, with its operands in Intel's order.
#[derive(Clone, Default)]
struct Statement {
    operands: SmallVec<[Operand; 4]>,
    wishes: Wishes,
    mask: Register,
    zeroing: bool,
    rounding: RoundingControl,
    suppresses_exceptions: bool,
    /// The operand size that an AT&T suffix states.
    suffix: Option<u8>,
    /// `movabs`: the immediate or the address has 64 bits.
    is_wide: bool,
}

impl Assembler<'_> {
    pub(super) fn instruction(&mut self, mut text: Cursor) -> Result<()> {
        let mut statement = Statement::default();
        let mut prefixes = SmallVec::<[u8; 8]>::new();
        let name = loop {
            if text.eat("{") {
                statement.wishes.add(text.word())?;
                text.expect("}")?;
                continue;
            }
            let name = SmallVec::<[u8; 24]>::from_iter(text.word().iter().map(u8::to_ascii_lowercase));
            let Some(&(_, prefix)) = PREFIXES.iter().find(|prefix| prefix.0.as_bytes() == &name[..]) else {
                break name;
            };
            prefixes.push(prefix);
            text.eat("/");
            if text.is_empty() {
                return self.sections.append(&prefixes);
            }
        };
        let Some(name) = str::from_utf8(&name).ok().filter(|name| !name.is_empty() && name.is_ascii()) else {
            bail!("expected an instruction, a directive or a label");
        };
        self.operands(&mut text, &mut statement)?;
        if self.dialect == Dialect::Att && !name.starts_with("enter") {
            statement.operands.reverse();
        }
        self.sections.append(&prefixes)?;
        if let [Operand::Memory(Memory { displacement, .. })] = &mut statement.operands[..]
            && let Expression::Symbol(_, Specifier::DescriptorCall) = displacement
        {
            // The relocation only marks the call, which has no field for it.
            self.sections.fix(0, 0, Field::Plain, core::mem::replace(displacement, Expression::Constant(0)))?;
        }
        let mut failure = None;
        for (name, statement) in mnemonic::readings(name, &statement, self.dialect) {
            match encoding::best(&name, &statement) {
                Ok(Some(encoded)) => return self.emit(&encoded, &statement),
                Ok(None) if form::named(&name).next().is_none() => {}
                Ok(None) => drop(failure.get_or_insert_with(|| error!("no form of `{name}` has these operands"))),
                Err(error) => failure = Some(error),
            }
        }
        Err(failure.unwrap_or_else(|| error!("unknown instruction `{name}`")))
    }

    fn emit(&mut self, encoded: &Encoded, statement: &Statement) -> Result<()> {
        if let ([opcode @ (0x70..=0x7f | 0xeb), _], [(_, _, Field::Branch, target)]) =
            (&encoded.bytes[..], &encoded.fields[..])
            && statement.wishes.displacement.is_none()
        {
            return self.sections.gap(Filling::Jump(*opcode, *target));
        }
        for &(offset, size, field, value) in &encoded.fields {
            self.sections.fix(offset, size, field, value)?;
        }
        self.sections.append(&encoded.bytes)
    }
}

impl Wishes {
    fn add(&mut self, word: &[u8]) -> Result<()> {
        match word {
            b"vex" | b"vex2" | b"vex3" => (self.flags, self.long_vex) = (record::VEX, word == b"vex3"),
            b"evex" => self.flags = record::EVEX,
            b"disp8" => self.displacement = Some(1),
            b"disp32" => self.displacement = Some(4),
            _ => bail!("unknown prefix `{{{}}}`", shown(word)),
        }
        Ok(())
    }
}
