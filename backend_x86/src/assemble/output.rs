//! Turns fixups into values or relocations, and symbols into what the object writer takes.

use super::Assembler;
use super::expression::{Expression, Specifier};
use super::sections::{Field, Fixup, Owner, Rewriting};
use super::source::shown;
use super::symbols::{Meaning, Name};
use super::value::Value;
use crate::Target;
use crate::machine::{Blob, Slot};
use crate::object::{
    AssembledSection, AssembledSymbol, Assembly, Contents, Difference, Place, Relocation, Symbol, Version,
};
use alloc::format;
use alloc::vec::Vec;
use object::elf::*;
use pilaster_ir::{Column, Result, bail, ensure, error, sign_extend, zero_extend};

/// The relocation for a specifier, a field size, and whether the field is relative to its own address.
pub const RELOCATIONS: [(Specifier, u8, bool, RelocationType); 27] = [
    (Specifier::None, 8, false, R_X86_64_64),
    (Specifier::None, 4, false, R_X86_64_32),
    (Specifier::None, 2, false, R_X86_64_16),
    (Specifier::None, 1, false, R_X86_64_8),
    (Specifier::None, 8, true, R_X86_64_PC64),
    (Specifier::None, 4, true, R_X86_64_PC32),
    (Specifier::None, 2, true, R_X86_64_PC16),
    (Specifier::None, 1, true, R_X86_64_PC8),
    (Specifier::Plt, 4, true, R_X86_64_PLT32),
    (Specifier::Got, 4, false, R_X86_64_GOT32),
    (Specifier::Got, 8, false, R_X86_64_GOT64),
    (Specifier::GotOffset, 8, false, R_X86_64_GOTOFF64),
    (Specifier::GotRelative, 4, true, R_X86_64_GOTPCREL),
    (Specifier::GotRelative, 8, true, R_X86_64_GOTPCREL64),
    (Specifier::GotRelativeExactly, 4, true, R_X86_64_GOTPCREL),
    (Specifier::PltOffset, 8, false, R_X86_64_PLTOFF64),
    (Specifier::Size, 4, false, R_X86_64_SIZE32),
    (Specifier::Size, 8, false, R_X86_64_SIZE64),
    (Specifier::ThreadOffset, 4, false, R_X86_64_TPOFF32),
    (Specifier::ThreadOffset, 8, false, R_X86_64_TPOFF64),
    (Specifier::ModuleOffset, 4, false, R_X86_64_DTPOFF32),
    (Specifier::ModuleOffset, 8, false, R_X86_64_DTPOFF64),
    (Specifier::GotThreadOffset, 4, true, R_X86_64_GOTTPOFF),
    (Specifier::GeneralDynamic, 4, true, R_X86_64_TLSGD),
    (Specifier::LocalDynamic, 4, true, R_X86_64_TLSLD),
    (Specifier::Descriptor, 4, true, R_X86_64_GOTPC32_TLSDESC),
    (Specifier::DescriptorCall, 0, false, R_X86_64_TLSDESC_CALL),
];

const GOT_NAME: &[u8] = b"_GLOBAL_OFFSET_TABLE_";

pub fn check_range(value: i64, size: u8, field: Field) -> Result<()> {
    let bits = u32::from(size) * 8;
    let fits = sign_extend(value, bits) == value || (field == Field::Plain && zero_extend(value, bits) == value as u64);
    ensure!(fits, "the value or distance {value} does not fit in {bits} bits");
    Ok(())
}

/// A part with its fixups applied.
#[derive(Default)]
struct Finished {
    contents: Contents,
    differences: Vec<Difference>,
    slot_references: Vec<(u32, Slot)>,
}

impl Assembler<'_> {
    pub(super) fn output(&mut self, target: &Target<'_>, blobs: &mut [Blob]) -> Result<Assembly> {
        let mut parts = Column::new();
        for part in self.sections.parts.keys() {
            let contents =
                Contents { bytes: self.flatten(part)?, align: self.sections.parts[part].align, ..Contents::default() };
            parts.push(Finished { contents, ..Finished::default() });
        }
        for fixup in core::mem::take(&mut self.sections.fixups) {
            let part: super::Part = fixup.position.part;
            self.apply(target, fixup, &mut parts[part]).map_err(|error| error!("in assembly, {error}"))?;
        }
        let mut assembly = Assembly::default();
        for &(original, name, removes) in &self.versions {
            assembly.versions.push(Version { original: self.object_symbol(target, original)?, name, removes });
        }
        let mut places = Column::new();
        for part in parts.keys() {
            let Finished { contents, differences, slot_references } = core::mem::take(&mut parts[part]);
            places.push(match self.sections.parts[part].owner {
                Owner::Blob(index) => {
                    let blob = &mut blobs[index as usize];
                    (blob.bytes, blob.relocations) = (contents.bytes, contents.relocations);
                    (blob.align, blob.slot_references) = (contents.align, slot_references);
                    index
                }
                Owner::Section { header, subsection } => {
                    let size = contents.bytes.len() as u64 + self.sections.parts[part].reserved;
                    assembly.sections.push(AssembledSection { header, subsection, contents, size, differences });
                    assembly.sections.len() as u32 - 1
                }
            });
        }
        for name in self.symbols.all() {
            assembly.symbols.extend(self.describe_symbol(target, name, &places)?);
        }
        Ok(assembly)
    }

    fn apply(
        &mut self,
        target: &Target<'_>,
        Fixup { position, size, field, value: expression }: Fixup,
        part: &mut Finished,
    ) -> Result<()> {
        let offset = self.sections.address(position) as u32;
        let is_code = matches!(self.sections.parts[position.part].owner, Owner::Blob(_));
        let to_end = match field {
            Field::Plain | Field::SignExtended => None,
            Field::Branch => Some(i64::from(size)),
            Field::Relative { tail, .. } => Some(i64::from(size + tail)),
        };
        let Value { plus, minus, constant } = self.reference(expression)?;
        let meaning = |name: Name| self.symbols[name].meaning;
        let mut relocate = |this: &mut Self, plus: (Name, Specifier), addend: i64, is_relative: bool| {
            let kind = this.relocation_kind(size, field, plus, addend, is_relative)?.0;
            part.contents.relocations.push(Relocation { offset, kind, symbol: this.needed(target, plus.0)?, addend });
            Ok(())
        };
        let stored = match (plus, minus, to_end) {
            (_, _, Some(to_end)) if let Some(distance) = self.local_distance(position, expression)? => {
                distance.wrapping_sub(to_end)
            }
            (None, None, _) if field != Field::Branch => constant,
            (Some((name, Specifier::None)), None, None)
                if let Meaning::Slot(slot) = meaning(name)
                    && is_code
                    && size == 4 =>
            {
                part.slot_references.push((offset, slot));
                constant
            }
            (Some(plus), None, _) => {
                return relocate(self, plus, constant.wrapping_sub(to_end.unwrap_or(0)), to_end.is_some());
            }
            (Some(plus), Some(minus), None)
                if let Meaning::Label(start) = meaning(minus)
                    && let Some(distance) = self.sections.distance(start, position) =>
            {
                return relocate(self, plus, constant.wrapping_add(distance), true);
            }
            (Some((plus, Specifier::None)), Some(minus), None) if !is_code => {
                let (plus, minus) = (self.needed(target, plus)?, self.needed(target, minus)?);
                part.differences.push(Difference { offset, size, plus, minus, addend: constant });
                return Ok(());
            }
            (None, None, _) => bail!("a jump or call has a number for a target"),
            _ => bail!("no relocation can express a difference of addresses in different sections"),
        };
        check_range(stored, size, field)?;
        part.contents.bytes[offset as usize..][..size.into()].copy_from_slice(&stored.to_le_bytes()[..size.into()]);
        Ok(())
    }

    fn relocation_kind(
        &mut self,
        size: u8,
        field: Field,
        (name, specifier): (Name, Specifier),
        addend: i64,
        is_relative: bool,
    ) -> Result<RelocationType> {
        // In data, `name@plt` and `name@gotpcrel` are relative without saying so.
        let is_implied = field == Field::Plain && matches!(specifier, Specifier::Plt | Specifier::GotRelative);
        let listed =
            RELOCATIONS.iter().find(|row| (row.0, row.1, row.2) == (specifier, size, is_relative || is_implied));
        let entry = &mut self.symbols[name];
        let Some(&(.., kind)) = listed else {
            let name = shown(entry.spelling.as_deref().unwrap_or(b"."));
            bail!("no relocation puts `{name}@{}` in this field of {size} bytes", specifier.name());
        };
        let is_got = entry.spelling.as_deref() == Some(GOT_NAME);
        let may_rewrite = specifier == Specifier::GotRelative && addend == -4;
        let kind = match (kind, field) {
            (R_X86_64_PC32, _) if is_got => R_X86_64_GOTPC32,
            (R_X86_64_PC64, _) if is_got => R_X86_64_GOTPC64,
            (R_X86_64_PC32, Field::Branch) if addend == -4 => R_X86_64_PLT32,
            (R_X86_64_32, Field::SignExtended) => R_X86_64_32S,
            (_, Field::Relative { rewriting: Rewriting::Plain, .. }) if may_rewrite => R_X86_64_GOTPCRELX,
            (_, Field::Relative { rewriting: Rewriting::WithRex, .. }) if may_rewrite => R_X86_64_REX_GOTPCRELX,
            _ => kind,
        };
        if specifier >= Specifier::ThreadOffset {
            entry.kind = Some(STT_TLS);
        }
        Ok(kind)
    }

    fn needed(&mut self, target: &Target<'_>, name: Name) -> Result<Symbol> {
        self.symbols[name].is_needed = true;
        self.object_symbol(target, name)
    }

    fn object_symbol(&self, target: &Target<'_>, name: Name) -> Result<Symbol> {
        let entry = &self.symbols[name];
        Ok(match (entry.meaning, &entry.spelling) {
            (Meaning::Operand(symbol), _) => symbol,
            (Meaning::Slot(_), _) => bail!("an operand in the stack frame can only be an instruction's address"),
            (_, Some(spelling)) => target.symbol(spelling),
            (_, None) => {
                let scope = self.function.map_or(0, |function| function.number() + 1);
                Symbol::Named(self.module.string(format!(".Lassembly.{scope}.{}", name.number()).as_bytes()))
            }
        })
    }

    /// `places` has each part's index among the blobs or among the sections.
    fn describe_symbol(
        &self,
        target: &Target<'_>,
        name: Name,
        places: &Column<super::Part, u32>,
    ) -> Result<Option<AssembledSymbol>> {
        let entry = &self.symbols[name];
        if entry.spelling.is_none() && !entry.is_needed {
            return Ok(None);
        }
        let (mut kind, mut size) = (entry.kind, entry.size);
        let label = |position, more: i64| {
            let offset = self.sections.address(position).wrapping_add(more as u64);
            match self.sections.parts[position.part].owner {
                Owner::Blob(_) => Place::Blob(places[position.part], offset),
                Owner::Section { .. } => Place::Section(places[position.part], offset),
            }
        };
        let place = match entry.meaning {
            Meaning::Operand(_) | Meaning::Slot(_) | Meaning::Assigned(Expression::Register(_)) => return Ok(None),
            Meaning::Undefined => Place::Undefined,
            Meaning::Label(position) => label(position, 0),
            Meaning::Common(_, align) => Place::Common(align),
            Meaning::Assigned(value) => match self.value(value)? {
                // Counters and the like are set anew by every function.
                Value { plus: None, minus: None, .. }
                    if self.function.is_some() && !entry.is_exported() && !entry.is_needed =>
                {
                    return Ok(None);
                }
                Value { plus: None, minus: None, constant } => Place::Absolute(constant),
                Value { plus: Some((base, Specifier::None)), minus: None, constant } => {
                    (kind, size) = (kind.or(self.symbols[base].kind), size.or(self.symbols[base].size));
                    match self.symbols[base].meaning {
                        Meaning::Label(position) => label(position, constant),
                        _ => Place::Alias(self.object_symbol(target, base)?, constant),
                    }
                }
                _ if !entry.is_exported() => return Ok(None),
                _ => bail!(
                    "`{}` is set to neither a constant nor an address",
                    shown(entry.spelling.as_deref().unwrap_or_default())
                ),
            },
        };
        let size = size.map(|size| self.settled(size)).transpose()?.map(|size| size as u64);
        Ok(Some(AssembledSymbol {
            symbol: self.object_symbol(target, name)?,
            place,
            is_guarded: entry.is_guarded,
            binding: entry.binding,
            visibility: entry.visibility,
            kind,
            size,
        }))
    }
}
