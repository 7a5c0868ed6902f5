//! Gives every piece a place and every global a symbol, and then binds the references.

use super::assembly::Assemblies;
use super::builder::{Definition, Entry, EntryData, Group, GroupData, Object, Shape, Spot};
use super::data::relocation_kinds;
use super::retention::symbol_name;
use super::{
    Address, Contents, Difference, Options, Piece, Pieces, Retention, Symbol, sections, special, stack_maps, unwind,
};
use crate::{RelocationModel, Target};
use alloc::format;
use alloc::vec::Vec;
use object::elf::{self, RelocationType};
use pilaster_ir::*;

/// About how many sections an object has outside its groups. A group has one, and some have a second.
const USUAL_SECTIONS: usize = 14;

/// Where the parts of a piece went.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub global: Global,
    pub piece: &'a Piece,
    pub main: Spot,
    pub data: Option<Spot>,
    pub handler: Option<Spot>,
}

pub(super) struct Layout<'a, 'm> {
    pub target: &'a Target<'m>,
    /// Its first entries are those of the globals, in order.
    pub object: Object<'a>,
    retention: &'a Retention,
    options: Options,
    pub groups: Column<Comdat, Option<Group>>,
    named: HashMap<Str, Entry>,
    labels: HashMap<(Global, Label), Spot>,
}

pub(super) fn lay_out<'a, 'm: 'a>(
    target: &'a Target<'m>,
    retention: &'a Retention,
    pieces: &'a Pieces,
    options: Options,
) -> Result<Object<'a>> {
    let module = target.module;
    let groups = Column::filled(module.comdats.len(), None);
    let (named, labels) = Default::default();
    let mut layout = Layout { target, object: Object::default(), retention, options, groups, named, labels };
    layout.object.reserve(module.comdats.len() + module.comdats.len() / 4 + USUAL_SECTIONS, module.globals.len());
    layout.declare_globals();
    layout.object.section(sections::TEXT);
    let mut assemblies = Assemblies::default();
    assemblies.place(&mut layout, &target.assembly, None);

    let retained = special::retained(target)?;
    // This short loop also brings the pieces into the cache, many at a time.
    let (count, fixups) =
        pieces.iter().flatten().fold((0, 0), |(count, fixups), piece| (count + 1, fixups + piece.relocation_count()));
    layout.object.fixups.reserve(fixups + count);
    layout.object.chunks.reserve(count + count / 8);
    let (mut placed, mut aliases, mut lists) = (Vec::with_capacity(count), Vec::new(), Vec::new());
    for (global, piece) in pieces.entries().filter_map(|(global, piece)| Some((global, piece.as_ref()?))) {
        let data = &module.globals[global];
        match data.kind {
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => aliases.push(global),
            _ if data.linkage == Linkage::Appending => lists.push(global),
            _ if data.linkage == Linkage::Common && data.section.is_none() => layout.define_common(global, piece),
            _ => placed.push(
                layout.place(global, piece, retained.contains(&global)).map_err(|error| error.in_global(global))?,
            ),
        }
    }
    for global in aliases {
        layout.define_alias(global)?;
    }
    for placed in &placed {
        if let Some(assembly) = placed.piece.function.as_ref().and_then(|function| function.assembly.as_ref()) {
            assemblies.place(&mut layout, assembly, Some(*placed));
        }
    }
    stack_maps::write(&mut layout, &placed)?;
    assemblies.finish(&mut layout)?;
    for placed in &placed {
        layout.bind(placed).map_err(|error| error.in_global(placed.global))?;
    }
    unwind::write(&mut layout, &placed)?;
    #[cfg(feature = "dwarf")]
    super::debug::write(&mut layout, &placed)?;
    for global in lists {
        special::write_list(&mut layout, global).map_err(|error| error.in_global(global))?;
    }
    special::write_notes(&mut layout);
    layout.sign_groups();
    Ok(layout.object)
}

/// Symbols.
impl<'a> Layout<'a, '_> {
    fn declare_globals(&mut self) {
        let module = self.target.module;
        let mut unnamed = 0;
        self.object.entries.extend(module.globals.iter().map(|data| {
            let mut entry = EntryData::external(symbol_name(module.name(data.name)));
            if entry.name.is_empty() && data.linkage != Linkage::Private {
                unnamed += 1;
                entry.name = module.text(module.string(format!("__unnamed_{unnamed}").as_bytes()));
            }
            entry.private = data.linkage == Linkage::Private;
            entry.binding = match data.linkage {
                Linkage::Internal | Linkage::Private => elf::STB_LOCAL,
                Linkage::External | Linkage::Common | Linkage::AvailableExternally => elf::STB_GLOBAL,
                _ => elf::STB_WEAK,
            };
            entry.visibility = match data.visibility {
                Visibility::Default => elf::STV_DEFAULT,
                Visibility::Hidden => elf::STV_HIDDEN,
                Visibility::Protected => elf::STV_PROTECTED,
            };
            if data.thread_local.is_some() {
                entry.kind = elf::STT_TLS;
            }
            entry
        }));
    }

    pub fn entry(&self, global: Global) -> Entry {
        Entry::at(self.retention.owner(global).number())
    }

    /// The entry of a symbol that no global has the name of.
    pub fn named_entry(&mut self, name: Str) -> Entry {
        let text = self.target.module.text(name);
        *self.named.entry(name).or_insert_with(|| self.object.entries.push(EntryData::external(text)))
    }

    fn define(&mut self, global: Global, definition: Definition, kind: elf::SymbolType, size: u64) {
        let (data, entry) = (&self.target.module.globals[global], self.entry(global));
        let may_be_dropped = |spot: Spot| {
            self.object.sections[spot.section].shape.group.is_some_and(|group| self.object.groups[group].deduplicates)
        };
        let binds_locally = self.target.relocation == RelocationModel::Pic
            && (data.dso_local && data.linkage == Linkage::External && data.visibility == Visibility::Default)
            && matches!(definition, Definition::At(spot) if !may_be_dropped(spot));
        let entry = &mut self.object.entries[entry];
        let kind = if data.thread_local.is_some() { elf::STT_TLS } else { kind };
        *entry = EntryData { definition, kind, size, binds_locally, listed: !entry.private, ..*entry };
    }

    fn define_common(&mut self, global: Global, piece: &Piece) {
        if self.target.module.globals[global].thread_local.is_some() {
            // Linkers have no thread-local common symbols, and a weak definition is nearest.
            let shape = sections::of_variable(self.target, &self.target.module.globals[global], piece, false);
            let spot = self.object.append(shape, piece.contents.align, &[][..], piece.size);
            self.object.entries[Entry::at(global.number())].binding = elf::STB_WEAK;
            return self.define(global, Definition::At(spot), elf::STT_OBJECT, piece.size);
        }
        self.define(global, Definition::Common(piece.contents.align), elf::STT_OBJECT, piece.size.max(1));
    }

    /// Defines an alias or an ifunc, after those that it stands for.
    fn define_alias(&mut self, global: Global) -> Result<()> {
        let module = self.target.module;
        let mut chain = Vec::new();
        let mut next = Some(global);
        while let Some(alias) = next
            && self.object.entries[self.entry(alias)].definition == Definition::Undefined
            && let GlobalKind::Alias { target } | GlobalKind::IFunc { resolver: target } = module.globals[alias].kind
        {
            if chain.len() > module.globals.len() {
                return Err(error!("an ifunc cannot be its own resolver").in_global(global));
            }
            let address = Address::of(self.target, target)?;
            next = address.plus.and_then(Symbol::global);
            chain.push((alias, address));
        }
        for (alias, Address { plus, addend, .. }) in chain.into_iter().rev() {
            let data = &module.globals[alias];
            let base = match plus {
                Some(Symbol::Global(base)) => self.object.entries[self.entry(base)],
                _ => EntryData::external(b""),
            };
            let definition = match (plus, base.definition) {
                (None, _) => Definition::Absolute(addend as u64),
                (_, Definition::Absolute(value)) => Definition::Absolute(value.wrapping_add(addend as u64)),
                (_, Definition::At(spot)) => Definition::At(spot.plus(addend as u64)),
                _ => return Err(error!("an alias or ifunc must stand for a place in this object").in_global(alias)),
            };
            let is_function = module.types.as_function(data.value_type).is_some();
            let (kind, size) = match data.kind {
                GlobalKind::IFunc { .. } => (elf::STT_GNU_IFUNC, base.size),
                _ if is_function && base.kind != elf::STT_GNU_IFUNC => (elf::STT_FUNC, base.size),
                _ if is_function || addend == 0 && !base.private => (base.kind, base.size),
                _ => (base.kind, module.types.size(data.value_type)),
            };
            self.define(alias, definition, kind, size);
        }
        Ok(())
    }
}

/// Sections and groups.
impl<'a> Layout<'a, '_> {
    /// Until [`Self::sign_groups`], the group may have the wrong signature.
    pub fn group_of(&mut self, global: Global) -> Result<Option<Group>> {
        let module = self.target.module;
        let Some(comdat) = module.globals[global].comdat else { return Ok(None) };
        let ComdatData { name, selection } = module.comdats[comdat];
        let is_supported = matches!(selection, Selection::Any | Selection::NoDeduplicate);
        ensure!(is_supported, "ELF has no comdats of the kind `{}`", selection.name());
        let signature = self.entry(global);
        let new_group = GroupData { signature, deduplicates: selection == Selection::Any };
        let group = *self.groups[comdat].get_or_insert_with(|| self.object.groups.push(new_group));
        if module.global_name(global) == module.name(name) {
            self.object.groups[group].signature = signature;
        }
        Ok(Some(group))
    }

    fn sign_groups(&mut self) {
        for (comdat, group) in self.groups.entries().filter_map(|(comdat, group)| Some((comdat, (*group)?))) {
            let name = symbol_name(self.target.module.name(self.target.module.comdats[comdat].name));
            let signature = &mut self.object.groups[group].signature;
            let member = &self.object.entries[*signature];
            if member.name != name || !member.listed || member.private {
                let entry = EntryData::local(name, elf::STT_NOTYPE, Definition::Group(group));
                *signature = self.object.entries.push(EntryData { listed: true, ..entry });
            }
        }
    }

    fn place(&mut self, global: Global, piece: &'a Piece, retained: bool) -> Result<Placed<'a>> {
        let (target, data) = (self.target, &self.target.module.globals[global]);
        let group = self.group_of(global)?;
        let (usual, kind, separate) = if data.is_function() {
            (sections::TEXT, elf::STT_FUNC, self.options.function_sections)
        } else {
            let shape = sections::of_variable(target, data, piece, group.is_none() && !retained);
            (shape, elf::STT_OBJECT, self.options.data_sections && !shape.has(elf::SHF_MERGE))
        };
        let suffix = match self.object.entries[self.entry(global)].name {
            _ if !separate && !retained && group.is_none() => b"",
            b"" => target.module.text(target.module.string(format!(".L{}", global.number()).as_bytes())),
            name => name,
        };
        let mut shape =
            Shape { group, ..sections::explicit(target.module, data, usual).unwrap_or(Shape { suffix, ..usual }) };
        if retained {
            shape.flags |= elf::SHF_GNU_RETAIN;
        }
        let Contents { bytes, align, .. } = &piece.contents;
        ensure!(shape.kind != elf::SHT_NOBITS || bytes.is_empty(), "its section can hold only zeros");
        let size =
            if shape.kind == elf::SHT_NOBITS && shape.name == usual.name { piece.size.max(1) } else { piece.size };
        let main = self.object.append(shape, *align, bytes, size);
        self.define(global, Definition::At(main), kind, piece.size);

        let mut placed = Placed { global, piece, main, data: None, handler: None };
        if let Some(function) = &piece.function {
            self.labels.extend(function.labels.iter().map(|&(label, offset)| ((global, label), main.plus(offset))));
            let mut append = |shape: Shape<'a>, Contents { bytes, align, .. }: &'a Contents| {
                let shape = Shape { suffix, group, ..shape };
                (!bytes.is_empty()).then(|| self.object.append(shape, *align, bytes, bytes.len() as u64))
            };
            placed.data = append(sections::of_constant(target, &function.data), &function.data);
            placed.handler = function.handler.as_ref().and_then(|(_, table)| append(sections::EXCEPTION_TABLE, table));
        }
        Ok(placed)
    }
}

/// References.
impl Layout<'_, '_> {
    fn bind(&mut self, placed: &Placed<'_>) -> Result<()> {
        let function = placed.piece.function.as_deref();
        let parts = [
            Some((placed.main, &placed.piece.contents)),
            placed.data.zip(function.map(|function| &function.data)),
            placed.handler.zip(function.and_then(|function| Some(&function.handler.as_ref()?.1))),
        ];
        for (start, contents) in parts.into_iter().flatten() {
            for relocation in &contents.relocations {
                let (entry, offset) = self.resolve(relocation.symbol, Some(placed))?;
                let (spot, mut kind) = (start.plus(relocation.offset), RelocationType(relocation.kind));
                // The linker must not turn the load of a far address into a displacement.
                if let (elf::R_X86_64_REX_GOTPCRELX, Symbol::Global(global)) = (kind, relocation.symbol)
                    && self.target.is_large(&self.target.module.globals[global])
                {
                    kind = elf::R_X86_64_GOTPCREL;
                }
                self.object.refer(spot, kind, entry, relocation.addend.wrapping_add(offset))?;
            }
        }
        placed.piece.differences.iter().try_for_each(|difference| self.subtract(placed.main, Some(placed), difference))
    }

    /// `symbol` as an entry and an offset from it.
    pub fn resolve(&mut self, symbol: Symbol, referrer: Option<&Placed<'_>>) -> Result<(Entry, i64)> {
        let spot = match symbol {
            Symbol::Global(global) => return Ok((self.entry(global), 0)),
            Symbol::Named(name) => return Ok((self.named_entry(name), 0)),
            Symbol::OwnCode => referrer.map(|placed| placed.main),
            Symbol::OwnData => referrer.and_then(|placed| placed.data),
            // Nothing can jump to a block that was removed, so any address in the function will do.
            Symbol::Label(function, label) => self.labels.get(&(function, label)).copied().or_else(|| {
                let Definition::At(start) = self.object.entries[self.entry(function)].definition else { return None };
                Some(start)
            }),
        };
        let spot = spot.ok_or_else(|| error!("`blockaddress` names a function that this object does not define"))?;
        Ok((self.object.sections[spot.section].entry, spot.offset as i64))
    }

    /// Fills a field of the contents that begin at `start`.
    pub fn subtract(&mut self, start: Spot, referrer: Option<&Placed<'_>>, difference: &Difference) -> Result<()> {
        let (plus, plus_offset) = self.resolve(difference.plus, referrer)?;
        let (minus, minus_offset) = self.resolve(difference.minus, referrer)?;
        let addend = difference.addend.wrapping_add(plus_offset).wrapping_sub(minus_offset);
        let spot = start.plus(difference.offset);
        let distance = |from: Spot, to: Spot| addend.wrapping_add(to.offset.wrapping_sub(from.offset) as i64);
        let (first, second) = (self.object.entries[plus], self.object.entries[minus]);
        match (first.definition, second.definition, relocation_kinds(u32::from(difference.size) * 8)) {
            (_, Definition::At(from), Some((_, relative))) if from.section == spot.section => {
                let is_foreign_function = matches!(difference.plus, Symbol::Global(global)
                    if self.target.module.globals[global].is_function() && !self.target.module.globals[global].is_dso_local());
                let kind = match RelocationType(relative) {
                    elf::R_X86_64_PC32 if is_foreign_function => elf::R_X86_64_PLT32,
                    kind => kind,
                };
                self.object.refer(spot, kind, plus, distance(from, spot))
            }
            (Definition::At(to), Definition::At(from), _)
                if to.section == from.section && !self.object.sections[to.section].shape.has(elf::SHF_MERGE) =>
            {
                self.object.patch(spot, difference.size, distance(from, to))
            }
            _ => bail!("no relocation can express a difference of addresses in different sections"),
        }
    }
}
