//! The directives that choose a section.

use super::Assembler;
use super::directive::type_name;
use super::sections::{Owner, Part};
use super::source::{Cursor, integer, shown};
use crate::object::{Grouping, SHF_LARGE, SectionHeader};
use object::elf::*;
use pilaster_ir::{Result, bail, ensure, error};

/// The letter of each flag, as `.section` spells it.
pub const FLAG_LETTERS: [(u8, SectionFlags); 10] = [
    (b'a', SHF_ALLOC),
    (b'w', SHF_WRITE),
    (b'x', SHF_EXECINSTR),
    (b'M', SHF_MERGE),
    (b'S', SHF_STRINGS),
    (b'T', SHF_TLS),
    (b'R', SHF_GNU_RETAIN),
    (b'l', SHF_LARGE),
    (b'e', SHF_EXCLUDE),
    (b'G', SHF_GROUP),
];

pub const TYPE_NAMES: [(&str, SectionType); 7] = [
    ("progbits", SHT_PROGBITS),
    ("nobits", SHT_NOBITS),
    ("note", SHT_NOTE),
    ("init_array", SHT_INIT_ARRAY),
    ("fini_array", SHT_FINI_ARRAY),
    ("preinit_array", SHT_PREINIT_ARRAY),
    ("unwind", SHT_X86_64_UNWIND),
];

/// What a section is by its name, or by the start of its name up to a dot.
const KNOWN: [(&str, SectionType, &str); 17] = [
    (".text", SHT_PROGBITS, "ax"),
    (".init", SHT_PROGBITS, "ax"),
    (".fini", SHT_PROGBITS, "ax"),
    (".rodata", SHT_PROGBITS, "a"),
    (".data", SHT_PROGBITS, "aw"),
    (".bss", SHT_NOBITS, "aw"),
    (".lrodata", SHT_PROGBITS, "al"),
    (".ldata", SHT_PROGBITS, "awl"),
    (".lbss", SHT_NOBITS, "awl"),
    (".tdata", SHT_PROGBITS, "awT"),
    (".tbss", SHT_NOBITS, "awT"),
    (".init_array", SHT_INIT_ARRAY, "aw"),
    (".fini_array", SHT_FINI_ARRAY, "aw"),
    (".preinit_array", SHT_PREINIT_ARRAY, "aw"),
    (".eh_frame", SHT_X86_64_UNWIND, "a"),
    (".note.GNU-stack", SHT_PROGBITS, ""),
    (".note", SHT_NOTE, ""),
];

fn flag(letter: u8) -> Option<SectionFlags> {
    FLAG_LETTERS.iter().find(|listed| listed.0 == letter).map(|listed| listed.1)
}

impl Assembler<'_> {
    fn usual_header(&self, name: &[u8]) -> SectionHeader {
        let is_named = |known: &str| matches!(name.strip_prefix(known.as_bytes()), Some([] | [b'.', ..]));
        let (_, kind, letters) = KNOWN.into_iter().find(|known| is_named(known.0)).unwrap_or(("", SHT_PROGBITS, ""));
        let flags = letters.bytes().filter_map(flag).fold(SectionFlags(0), |flags, flag| flags | flag);
        SectionHeader { name: self.module.string(name), kind, flags, entry_size: 0, group: Grouping::None }
    }

    pub(super) fn section_named(&mut self, name: &[u8], subsection: i64) -> Part {
        self.sections.find_or_add(self.usual_header(name), subsection)
    }

    fn header_of(&self, part: Part) -> SectionHeader {
        match self.sections.parts[part].owner {
            Owner::Section { header, .. } => header,
            Owner::Blob(_) => SectionHeader { group: Grouping::OfFunction, ..self.usual_header(b".text") },
        }
    }

    pub(super) fn switch_section(&mut self, directive: &str, text: &mut Cursor) -> Result<()> {
        let (current, previous) = (self.sections.current, self.sections.previous);
        let (header, subsection) = match directive {
            ".popsection" => {
                let saved = self.sections.stack.pop().ok_or_else(|| error!("no `.pushsection` comes before it"))?;
                (self.sections.current, self.sections.previous) = saved;
                return Ok(());
            }
            ".previous" => {
                self.sections.switch_to(previous);
                return Ok(());
            }
            ".section" | ".pushsection" => {
                self.sections.stack.extend((directive == ".pushsection").then_some((current, previous)));
                self.section_arguments(text)?
            }
            _ => {
                let header = match directive {
                    ".subsection" => self.header_of(current),
                    ".text" => self.header_of(self.text),
                    _ => self.usual_header(directive.as_bytes()),
                };
                (header, if text.is_empty() { 0 } else { self.constant(text)? })
            }
        };
        // Inline assembly that returns to `.text` means to go on with its function, wherever that is.
        let is_text = directive != ".pushsection" && header == self.usual_header(b".text");
        let returns = subsection == 0 && (is_text || header == self.header_of(self.text));
        let part = if returns { self.text } else { self.sections.find_or_add(header, subsection) };
        self.sections.switch_to(part);
        Ok(())
    }

    /// `name [, subsection] [, "flags" [, @type [, entry size] [, group [, comdat]] [, unique, number]]]`
    fn section_arguments(&mut self, text: &mut Cursor) -> Result<(SectionHeader, i64)> {
        let mut header = self.usual_header(&text.loose_name()?);
        let mut subsection = 0;
        if text.eat(",") && text.peek() != Some(b'"') {
            subsection = self.constant(text)?;
            text.eat(",");
        }
        if text.is_empty() {
            return Ok((header, subsection));
        }
        let letters = text.string()?;
        for &letter in &letters {
            match (letter, flag(letter)) {
                (b'G', _) => {}
                (b'?', _) => header.group = self.header_of(self.sections.current).group,
                (_, Some(flag)) => header.flags |= flag,
                _ => bail!("the section flag `{}` is not supported", letter.escape_ascii()),
            }
        }
        if text.eat(",") {
            let name = type_name(text)?;
            let listed = TYPE_NAMES.iter().find(|listed| listed.0.as_bytes() == &*name).map(|listed| listed.1);
            let numbered = || u32::try_from(integer(&name).ok()?).ok().map(SectionType);
            header.kind = listed.or_else(numbered).ok_or_else(|| error!("unknown section type `{}`", shown(&name)))?;
        }
        if letters.contains(&b'M') {
            text.expect(",")?;
            header.entry_size = self.constant(text)? as u64;
            ensure!((1..=u32::MAX.into()).contains(&header.entry_size), "the entry size is out of range");
        }
        if letters.contains(&b'G') {
            text.expect(",")?;
            let signature = self.module.string(&text.loose_name()?);
            let mut ahead = *text;
            let deduplicates = ahead.eat(",") && ahead.eat_word("comdat");
            if deduplicates {
                *text = ahead;
            }
            header.group = Grouping::Named { signature, deduplicates };
        }
        // The linker joins such sections in the end, and we do so at once.
        if text.eat(",") {
            text.expect("unique")?;
            text.expect(",")?;
            self.constant(text)?;
        }
        Ok((header, subsection))
    }
}
