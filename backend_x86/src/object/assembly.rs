//! What the assembler makes besides the code of functions, and how that joins the object.

use super::builder::{Definition, Entry, EntryData, Group, GroupData, Shape, Spot};
use super::elf::PRIVATE_PREFIX;
use super::layout::{Layout, Placed};
use super::{Contents, Difference, Symbol};
use alloc::string::String;
use alloc::vec::Vec;
use object::elf::{self, RelocationType, SectionFlags, SectionType, SymbolBind, SymbolType, SymbolVisibility};
use pilaster_ir::{Align, Arrange, Comdat, Global, HashMap, Result, Str, bail, ensure};

/// The module-level assembly, or all inline assembly of one function.
#[derive(Clone, Default, Debug)]
pub struct Assembly {
    pub(crate) sections: Vec<AssembledSection>,
    pub(crate) symbols: Vec<AssembledSymbol>,
    pub(crate) versions: Vec<Version>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Grouping {
    None,
    /// The group of the function that the assembly is in, if that has one.
    OfFunction,
    Named {
        signature: Str,
        deduplicates: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct SectionHeader {
    pub name: Str,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub entry_size: u64,
    pub group: Grouping,
}

#[derive(Clone, Debug)]
pub(crate) struct AssembledSection {
    pub header: SectionHeader,
    pub subsection: i64,
    pub contents: Contents,
    pub size: u64,
    pub differences: Vec<Difference>,
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Undefined,
    /// An index into [`Assembly::sections`], and an offset.
    Section(u32, u64),
    /// The index of one of the function's blobs, and an offset.
    Blob(u32, u64),
    Absolute(i64),
    Common(Align),
    Alias(Symbol, i64),
}

/// What assembly says about a symbol. Other assembly, or the IR, may say the rest.
#[derive(Clone, Debug)]
pub(crate) struct AssembledSymbol {
    pub symbol: Symbol,
    pub place: Place,
    /// Defined under `.ifndef`. Each function is assembled alone and makes such a definition, and the first one counts.
    pub is_guarded: bool,
    pub binding: Option<SymbolBind>,
    pub visibility: Option<SymbolVisibility>,
    pub kind: Option<SymbolType>,
    pub size: Option<u64>,
}

/// A `.symver` directive.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    pub original: Symbol,
    pub name: Str,
    pub removes: bool,
}

impl Assembly {
    /// Every global that it names, with repeats.
    pub fn references(&self) -> impl Iterator<Item = Global> {
        let relocations = self.sections.iter().flat_map(|section| &section.contents.relocations);
        let differences = self.sections.iter().flat_map(|section| &section.differences);
        let aliased = self.symbols.iter().filter_map(|symbol| match symbol.place {
            Place::Alias(base, _) => Some(base),
            _ => None,
        });
        (self.symbols.iter().map(|symbol| symbol.symbol))
            .chain(relocations.map(|relocation| relocation.symbol))
            .chain(differences.flat_map(|difference| [difference.plus, difference.minus]))
            .chain(aliased)
            .filter_map(Symbol::global)
    }
}

/// Without the assembler every [`Assembly`] is empty.
const EXISTS: bool = cfg!(feature = "assembler");

struct Unit<'a> {
    assembly: &'a Assembly,
    function: Option<Placed<'a>>,
    starts: Vec<Spot>,
}

/// All assembly of a module, as far as it has been placed.
#[derive(Default)]
pub(super) struct Assemblies<'a> {
    units: Vec<Unit<'a>>,
    comdats: HashMap<&'a [u8], Comdat>,
    groups: HashMap<Str, Group>,
}

impl<'a> Assemblies<'a> {
    pub fn place(&mut self, layout: &mut Layout<'a, '_>, assembly: &'a Assembly, function: Option<Placed<'a>>) {
        if !EXISTS {
            return;
        }
        let mut order: Vec<_> = assembly.sections.iter().enumerate().collect();
        order.arrange_stably_by_key(|(_, section)| section.subsection);
        let mut starts = Vec::new();
        for (index, AssembledSection { header, contents, size, .. }) in order {
            let group = match header.group {
                Grouping::None => None,
                Grouping::OfFunction => {
                    function.and_then(|placed| layout.object.sections[placed.main.section].shape.group)
                }
                Grouping::Named { signature, deduplicates } => Some(self.group(layout, signature, deduplicates)),
            };
            let shape = Shape::new(layout.target.module.text(header.name), header.kind, header.flags);
            let shape = Shape { entry_size: header.entry_size, group, ..shape };
            starts.push((index, layout.object.append(shape, contents.align, &contents.bytes, *size)));
        }
        starts.arrange_stably_by_key(|start| start.0);
        self.units.push(Unit { assembly, function, starts: starts.into_iter().map(|start| start.1).collect() });
    }

    fn group(&mut self, layout: &mut Layout<'a, '_>, signature: Str, deduplicates: bool) -> Group {
        let module = layout.target.module;
        if self.groups.is_empty() {
            self.comdats.extend(module.comdats.entries().map(|(comdat, data)| (module.name(data.name), comdat)));
        }
        *self.groups.entry(signature).or_insert_with(|| {
            let (name, object) = (module.text(signature), &mut layout.object);
            let mut add = || {
                let entry = EntryData::local(name, elf::STT_NOTYPE, Definition::Group(object.groups.next_key()));
                let signature = object.entries.push(EntryData { listed: true, ..entry });
                object.groups.push(GroupData { signature, deduplicates })
            };
            match self.comdats.get(name) {
                Some(&comdat) => *layout.groups[comdat].get_or_insert_with(add),
                None => add(),
            }
        })
    }

    /// Defines the symbols and binds the references, once everything else has a place.
    pub fn finish(&self, layout: &mut Layout<'a, '_>) -> Result<()> {
        if !EXISTS {
            return Ok(());
        }
        let symbols =
            || self.units.iter().flat_map(|unit| unit.assembly.symbols.iter().map(move |symbol| (unit, symbol)));
        let is_alias = |(_, symbol): &(&Unit, &AssembledSymbol)| matches!(symbol.place, Place::Alias(..));
        for (unit, symbol) in symbols().filter(|pair| !is_alias(pair)).chain(symbols().filter(is_alias)) {
            unit.define(layout, symbol)?;
        }
        for (_, symbol) in symbols() {
            describe(layout, symbol)?;
        }
        for version in self.units.iter().flat_map(|unit| &unit.assembly.versions) {
            add_version(layout, version)?;
        }
        for unit in &self.units {
            for (section, &start) in unit.assembly.sections.iter().zip(&unit.starts) {
                for relocation in &section.contents.relocations {
                    let (entry, offset) = layout.resolve(relocation.symbol, unit.function.as_ref())?;
                    let (spot, kind) = (start.plus(relocation.offset), RelocationType(relocation.kind));
                    layout.object.refer(spot, kind, entry, relocation.addend.wrapping_add(offset))?;
                }
                for difference in &section.differences {
                    layout.subtract(start, unit.function.as_ref(), difference)?;
                }
            }
        }
        Ok(())
    }
}

fn entry(layout: &mut Layout<'_, '_>, symbol: Symbol) -> Result<Entry> {
    Ok(layout.resolve(symbol, None)?.0)
}

fn name<'a>(entry: &EntryData<'a>) -> alloc::borrow::Cow<'a, str> {
    String::from_utf8_lossy(entry.name)
}

impl Unit<'_> {
    fn define(&self, layout: &mut Layout<'_, '_>, symbol: &AssembledSymbol) -> Result<()> {
        let entry = entry(layout, symbol.symbol)?;
        let mut data = layout.object.entries[entry];
        let definition = match symbol.place {
            Place::Undefined => return Ok(()),
            _ if symbol.is_guarded && data.definition != Definition::Undefined => return Ok(()),
            Place::Section(index, offset) => Definition::At(self.starts[index as usize].plus(offset)),
            Place::Blob(index, offset) => {
                let start = self.function.and_then(|placed| {
                    Some(placed.main.plus(*placed.piece.function.as_ref()?.blob_offsets.get(index as usize)?))
                });
                start.map_or(Definition::Undefined, |start| Definition::At(start.plus(offset)))
            }
            Place::Absolute(value) => Definition::Absolute(value as u64),
            Place::Common(align) => Definition::Common(align),
            Place::Alias(base, addend) => {
                let (base, offset) = layout.resolve(base, self.function.as_ref())?;
                let (base, addend) = (layout.object.entries[base], addend.wrapping_add(offset) as u64);
                if base.kind != elf::STT_SECTION {
                    (data.kind, data.size) = (base.kind, base.size);
                }
                match base.definition {
                    Definition::At(spot) => Definition::At(spot.plus(addend)),
                    Definition::Absolute(value) => Definition::Absolute(value.wrapping_add(addend)),
                    // The assembler has made its own references name the base.
                    _ if symbol.binding.is_none() && matches!(symbol.symbol, Symbol::Named(_)) => return Ok(()),
                    _ => {
                        bail!("assembly sets `{}` to `{}`, which this object does not define", name(&data), name(&base))
                    }
                }
            }
        };
        ensure!(
            data.definition == Definition::Undefined,
            "assembly defines `{}`, which is already defined",
            name(&data)
        );
        if let Definition::At(spot) = definition
            && layout.object.sections[spot.section].shape.has(elf::SHF_TLS)
        {
            data.kind = elf::STT_TLS;
        }
        let binding = if data.binding == elf::STB_WEAK { elf::STB_WEAK } else { elf::STB_LOCAL };
        layout.object.entries[entry] =
            EntryData { definition, binding, listed: !data.name.starts_with(PRIVATE_PREFIX), ..data };
        Ok(())
    }
}

fn describe(layout: &mut Layout<'_, '_>, symbol: &AssembledSymbol) -> Result<()> {
    let entry = entry(layout, symbol.symbol)?;
    let data = &mut layout.object.entries[entry];
    let is_defined = data.definition != Definition::Undefined;
    ensure!(
        is_defined || !data.name.starts_with(PRIVATE_PREFIX),
        "assembly uses the label `{}`, which is not defined",
        name(data)
    );
    match symbol.binding {
        Some(elf::STB_LOCAL) if !is_defined => {}
        Some(elf::STB_GLOBAL) if data.binding == elf::STB_WEAK => {}
        Some(binding) => {
            data.listed |= binding != elf::STB_LOCAL;
            data.binds_locally &= binding == data.binding;
            data.binding = binding;
        }
        None => {}
    }
    if data.kind != elf::STT_TLS {
        data.kind = symbol.kind.unwrap_or(data.kind);
    }
    data.visibility = symbol.visibility.unwrap_or(data.visibility);
    data.size = symbol.size.unwrap_or(data.size);
    Ok(())
}

fn add_version(layout: &mut Layout<'_, '_>, version: &Version) -> Result<()> {
    let (module, entry) = (layout.target.module, entry(layout, version.original)?);
    let original = layout.object.entries[entry];
    let is_defined = original.definition != Definition::Undefined;
    let mut name = module.text(version.name).to_vec();
    // `@@@` renames the symbol: to the default version if it is defined here.
    let either = name.windows(3).position(|three| three == b"@@@");
    if let Some(at) = either {
        name.drain(at..at + if is_defined { 1 } else { 2 });
    }
    let versioned = EntryData { name: module.text(module.string(&name)), private: false, ..original };
    if is_defined && !version.removes && either.is_none() {
        layout.object.entries.push(EntryData { listed: true, ..versioned });
    } else {
        layout.object.entries[entry] = versioned;
    }
    Ok(())
}
