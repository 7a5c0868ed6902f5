//! Directives, and those among them that describe symbols.

use super::source::{Cursor, shown};
use super::symbols::{Entry, Meaning};
use super::{Assembler, Dialect};
use object::elf::*;
use pilaster_ir::{Align, Result, bail, ensure, error};

impl Assembler<'_> {
    pub(super) fn directive(&mut self, name: &str, text: &mut Cursor) -> Result<()> {
        match name {
            ".globl" | ".global" => self.describe(text, |entry| {
                entry.binding = entry.binding.filter(|&old| old != STB_LOCAL).or(Some(STB_GLOBAL))
            }),
            ".weak" => self.describe(text, |entry| entry.binding = Some(STB_WEAK)),
            ".local" => self.describe(text, |entry| entry.binding = Some(STB_LOCAL)),
            ".hidden" => self.describe(text, |entry| entry.visibility = Some(STV_HIDDEN)),
            ".protected" => self.describe(text, |entry| entry.visibility = Some(STV_PROTECTED)),
            ".internal" => self.describe(text, |entry| entry.visibility = Some(STV_INTERNAL)),
            ".type" => self.symbol_type(text),
            ".size" => {
                let name = self.symbols.named(&text.name()?);
                text.expect(",")?;
                self.symbols[name].size = Some(self.expression(text)?);
                Ok(())
            }
            ".set" | ".equ" | ".equiv" => {
                let symbol = text.name()?;
                text.expect(",")?;
                let is_new = self.symbols.meaning(&symbol) == Meaning::Undefined;
                ensure!(is_new || name != ".equiv", "the symbol is already defined");
                self.assign(&symbol, Cursor::new(text.take_rest()))
            }
            ".comm" | ".lcomm" => self.common(text, name == ".lcomm"),
            ".symver" => self.version(text),
            ".intel_syntax" | ".att_syntax" => {
                let (dialect, usual) =
                    if name == ".att_syntax" { (Dialect::Att, "prefix") } else { (Dialect::Intel, "noprefix") };
                ensure!(text.is_empty() || text.eat_word(usual), "only `{name} {usual}` is supported");
                self.dialect = dialect;
                Ok(())
            }
            ".err" | ".error" => bail!("the assembly asks to stop"),
            // These change nothing that a program, a linker or an unwinder can see.
            ".code64" | ".extern" | ".file" | ".loc" | ".ident" | ".addrsig" | ".addrsig_sym" | ".arch"
            | ".warning" | ".print" | ".noaltmacro" | ".cfi_sections" => {
                text.take_rest();
                Ok(())
            }
            ".code16" | ".code16gcc" | ".code32" => bail!("only 64-bit code is supported"),
            ".text" | ".data" | ".bss" | ".rodata" | ".tdata" | ".tbss" | ".section" | ".pushsection"
            | ".popsection" | ".previous" | ".subsection" => self.switch_section(name, text),
            _ => match name.strip_prefix(".cfi_") {
                Some(name) => self.frame_directive(name, text),
                None => self.data_directive(name, text),
            },
        }
    }

    /// Gives `name` the value of the whole of `text`.
    pub(super) fn assign(&mut self, name: &[u8], mut text: Cursor) -> Result<()> {
        let value = match self.dialect_register(&mut text)? {
            Some(register) => super::Expression::Register(register),
            None => {
                let value = self.expression(&mut text)?;
                self.known(value)?.map_or(value, super::Expression::Constant)
            }
        };
        text.finish()?;
        if name == b"." { self.advance_to(value, 0) } else { self.symbols.assign(name, value) }
    }

    fn describe(&mut self, text: &mut Cursor, change: impl Fn(&mut Entry)) -> Result<()> {
        loop {
            let name = self.symbols.named(&text.name()?);
            change(&mut self.symbols[name]);
            if !text.eat(",") {
                return Ok(());
            }
        }
    }

    fn symbol_type(&mut self, text: &mut Cursor) -> Result<()> {
        let name = self.symbols.named(&text.name()?);
        text.eat(",");
        let entry = &mut self.symbols[name];
        entry.kind = Some(match &*type_name(text)? {
            b"function" | b"STT_FUNC" => STT_FUNC,
            b"object" | b"STT_OBJECT" | b"common" | b"STT_COMMON" => STT_OBJECT,
            b"tls_object" | b"STT_TLS" => STT_TLS,
            b"notype" | b"STT_NOTYPE" => STT_NOTYPE,
            b"gnu_indirect_function" | b"STT_GNU_IFUNC" => STT_GNU_IFUNC,
            b"gnu_unique_object" => {
                entry.binding = Some(STB_GNU_UNIQUE);
                STT_OBJECT
            }
            other => bail!("unknown symbol type `{}`", shown(other)),
        });
        Ok(())
    }

    fn common(&mut self, text: &mut Cursor, is_local: bool) -> Result<()> {
        let spelling = text.name()?;
        text.expect(",")?;
        let size = self.constant(text)?;
        let bytes = u64::try_from(size).map_err(|_| error!("the size is negative"))?;
        let align = if text.eat(",") { alignment(self.constant(text)?)? } else { Align::ONE };
        let name = self.symbols.named(&spelling);
        let mut meaning = Meaning::Common(bytes, align);
        if is_local || self.symbols[name].binding == Some(STB_LOCAL) {
            let zeroed = self.section_named(b".bss", 0);
            let current = core::mem::replace(&mut self.sections.current, zeroed);
            self.sections.align(align, None, u64::MAX)?;
            meaning = Meaning::Label(self.sections.here());
            self.sections.repeat(&[0], bytes)?;
            self.sections.current = current;
        } else {
            self.symbols[name].binding.get_or_insert(STB_GLOBAL);
        }
        (self.symbols[name].kind, self.symbols[name].size) =
            (Some(STT_OBJECT), Some(super::Expression::Constant(size)));
        self.symbols.define(&spelling, meaning).map(drop)
    }

    fn version(&mut self, text: &mut Cursor) -> Result<()> {
        let original = text.name()?;
        text.expect(",")?;
        let name = text.loose_name()?;
        ensure!(name.contains(&b'@'), "the versioned name has no `@`");
        let removes = text.eat(",") && text.eat_word("remove");
        self.versions.push((self.symbols.named(&original), self.module.string(&name), removes));
        Ok(())
    }
}

/// The type of a symbol or section, in any of its spellings.
pub fn type_name<'t>(text: &mut Cursor<'t>) -> Result<alloc::borrow::Cow<'t, [u8]>> {
    if !text.eat("@") {
        text.eat("%");
    }
    text.loose_name()
}

pub fn alignment(bytes: i64) -> Result<Align> {
    Align::new(if bytes == 0 { 1 } else { bytes as u64 })
        .ok_or_else(|| error!("an alignment must be a power of two, up to 2^32"))
}
