//! What the text calls symbols, and the places that something refers to.

use super::{describe, write_line};
use crate::assemble::RELOCATIONS;
use crate::object::builder::{Definition, Entry, Fixup, Object, Section, Spot};
use crate::object::elf::PRIVATE_PREFIX;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use object::elf::{self, RelocationType};
use pilaster_ir::{Column, Entity};

/// A name as an assembler reads it.
pub fn quoted(name: &[u8]) -> String {
    let is_plain = |&byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
    let text = String::from_utf8_lossy(name);
    match name {
        [b'0'..=b'9' | b'$', ..] | [] => {}
        _ if name.iter().all(is_plain) => return text.into(),
        _ => {}
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// A relocation's specifier with its `@`, its field's size, and whether it is relative.
pub fn spelling(kind: RelocationType) -> Option<(String, u8, bool)> {
    let kind = match kind {
        elf::R_X86_64_32S => elf::R_X86_64_32,
        elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => elf::R_X86_64_GOTPCREL,
        elf::R_X86_64_GOTPC32 => elf::R_X86_64_PC32,
        elf::R_X86_64_GOTPC64 => elf::R_X86_64_PC64,
        kind => kind,
    };
    let &(specifier, size, is_relative, _) = RELOCATIONS.iter().find(|row| row.3 == kind)?;
    let name = specifier.name().to_uppercase();
    Some((if name.is_empty() { name } else { format!("@{name}") }, size, is_relative))
}

#[derive(Default)]
struct Labels {
    entries: Vec<Entry>,
    is_referred_to: bool,
}

pub struct Names<'o> {
    object: &'o Object<'o>,
    labels: Column<Section, BTreeMap<u64, Labels>>,
}

impl<'o> Names<'o> {
    pub fn new(object: &'o Object<'o>) -> Self {
        let mut names = Names { object, labels: object.sections.iter().map(|_| BTreeMap::new()).collect() };
        for (entry, data) in object.entries.entries() {
            if let Definition::At(spot) = data.definition
                && data.kind != elf::STT_SECTION
                && (data.listed || data.private)
            {
                let place = names.within(spot);
                names.labels[spot.section].entry(place).or_default().entries.push(entry);
            }
        }
        names
    }

    /// The offset nearest to `spot` that a label can have.
    fn within(&self, spot: Spot) -> u64 {
        (spot.offset as i64).clamp(0, self.object.sections[spot.section].size as i64) as u64
    }

    pub fn of(&self, entry: Entry) -> String {
        match &self.object.entries[entry] {
            data if data.name.is_empty() => format!(".Lunnamed.{}", entry.number()),
            data => quoted(&[if data.private { PRIVATE_PREFIX } else { b"" }, data.name].concat()),
        }
    }

    pub fn is_in(&self, entry: Entry, section: Section) -> bool {
        matches!(self.object.entries[entry].definition, Definition::At(spot) if spot.section == section)
    }

    pub fn add(&mut self, spot: Spot) {
        let place = self.within(spot);
        self.labels[spot.section].entry(place).or_default().is_referred_to = true;
    }

    /// Makes sure that the target of a fixup has a name. `bias` is what the field's use adds to the addend.
    pub fn add_target(&mut self, fixup: &Fixup, bias: i64) {
        if let Some(spot) = self.unnamed_target(fixup, bias) {
            self.add(spot);
        }
        // Where the instruction cannot be spelled, its fixup is written without the bias.
        if let Some(spot) = self.unnamed_target(fixup, 0) {
            self.add(Spot { offset: 0, ..spot });
        }
    }

    fn unnamed_target(&self, fixup: &Fixup, bias: i64) -> Option<Spot> {
        let data = &self.object.entries[fixup.entry];
        let Definition::At(start) = data.definition else { return None };
        (data.kind == elf::STT_SECTION).then(|| start.plus(fixup.addend.wrapping_add(bias) as u64))
    }

    /// An expression for `spot` that no linker redirects, if a label is at it or before it.
    pub fn place(&self, spot: Spot) -> Option<String> {
        let mut before = self.labels[spot.section].range(..=self.within(spot));
        let (&offset, labels) = before.rfind(|(_, labels)| labels.is_referred_to)?;
        Some(with_addend(self.local_name(Spot { offset, ..spot }, labels).0, spot.offset.wrapping_sub(offset) as i64))
    }

    /// The name, and whether it is made up.
    fn local_name(&self, spot: Spot, labels: &Labels) -> (String, bool) {
        let is_ordinary = |entry: &&Entry| self.object.entries[**entry].kind != elf::STT_GNU_IFUNC;
        let is_local = |entry: &&Entry| self.object.entries[**entry].binding == elf::STB_LOCAL;
        let mut entries = labels.entries.iter().filter(is_ordinary);
        match (entries.clone().find(is_local), entries.next()) {
            (Some(&local), _) => (self.of(local), false),
            (None, Some(&exported)) => (quoted(&[b".L", self.object.entries[exported].name, b"$local"].concat()), true),
            (None, None) => (format!(".L{}_{:x}", spot.section.index(), spot.offset), true),
        }
    }

    /// The target of a fixup, with `specifier` after the symbol.
    pub fn target(&self, fixup: &Fixup, specifier: &str, bias: i64) -> String {
        let place = self.unnamed_target(fixup, bias).and_then(|spot| self.place(spot));
        place.unwrap_or_else(|| with_addend(self.of(fixup.entry) + specifier, fixup.addend.wrapping_add(bias)))
    }

    pub fn has_labels(&self, section: Section) -> bool {
        !self.labels[section].is_empty()
    }

    pub fn next_label(&self, section: Section, offset: u64) -> Option<u64> {
        self.labels[section].range(offset + 1..).next().map(|label| *label.0)
    }

    pub fn write_labels(&self, out: &mut String, section: Section, offset: u64) {
        let Some(labels) = self.labels[section].get(&offset) else { return };
        for &entry in &labels.entries {
            let (name, data) = (self.of(entry), &self.object.entries[entry]);
            if !data.private {
                describe(out, &name, data);
            }
            match data.definition {
                Definition::At(spot) if spot.offset != offset => {
                    write_line!(
                        out,
                        "\t.set\t{name}, {}",
                        with_addend(".".into(), spot.offset.wrapping_sub(offset) as i64)
                    )
                }
                _ => write_line!(out, "{name}:"),
            }
        }
        if labels.is_referred_to
            && let (name, true) = self.local_name(Spot { section, offset }, labels)
        {
            write_line!(out, "{name}:");
        }
    }
}

fn with_addend(name: String, addend: i64) -> String {
    if addend == 0 { name } else { format!("{name}{addend:+}") }
}
