//! Writes the units, filling each hole as it is passed.
//!
//! A unit has its own entries for all that it refers to, apart from the origins of calls that are inlined from another.
//! The units of an object share the tables of strings, addresses, abbreviations and lists.

use super::declarations::GlobalParts;
use super::tables::*;
use super::tape::{GLOBAL_INDEX_SIZE, Hole, Strip, Writer};
use super::tree::{Content, Entry, Tree};
use super::{Description, Format, full_unit_of, language, own_file, units};
use alloc::vec::Vec;
use core::hash::{BuildHasher, Hasher as _};
use gimli::constants::*;
use pilaster_ir::metadata::{Field, Kind, Metadata, Node, NodeMap};
use pilaster_ir::{Column, Global, HashMap, Hasher, Module};

/// An entry that is nested deeper goes to the unit. That bounds the recursion.
const MAX_DEPTH: u32 = 128;

/// A function of the object, described or not.
pub struct PlacedFunction<'a> {
    pub description: Option<&'a Description>,
    /// Tells sections apart.
    pub section: u32,
    pub offset: u64,
    pub size: u64,
}

/// A section's contents, and whether it belongs in the split file.
pub type Output = (Section, bool, Stream);

/// One compile unit's share of the object.
struct Unit<'a> {
    node: Node<'a>,
    functions: Vec<&'a Description>,
    /// The index of each of those in the object.
    indices: Vec<u32>,
    /// Runs of its functions: the index of the first, and the length.
    runs: Vec<(u32, u64)>,
    /// The nodes that other units have inlined from it, with repeats.
    exports: Vec<Metadata>,
}

/// The debug sections of an object. `functions` are in the order of their places; `is_defined` tells the globals that
/// the object has.
pub fn join(
    module: &Module,
    format: &Format,
    functions: &[PlacedFunction<'_>],
    is_defined: impl Fn(Global) -> bool,
) -> Vec<Output> {
    let units = sort_into_units(module, format, functions);
    let globals = global_parts(module, &units, is_defined);
    let (mut tree, mut sections) = (Tree::default(), Sections::default());
    for (index, unit) in units.iter().enumerate() {
        tree.build((module, format, &globals), unit.node, &unit.functions, &unit.exports);
        if tree.entries.len() > 1 || !unit.functions.is_empty() {
            let offsets = Column::filled(tree.entries.len(), 0);
            let references = Vec::new();
            let (tree, start, out) = (&tree, sections.info.size(), &mut sections);
            Joiner { module, format, unit, tree, out, start, offsets, references }.write(index);
        }
    }
    sections.finish(format)
}

fn sort_into_units<'a>(module: &'a Module, format: &Format, functions: &[PlacedFunction<'a>]) -> Vec<Unit<'a>> {
    let (mut list, mut indices) = (Vec::new(), HashMap::<Metadata, usize>::default());
    let mut find = |list: &mut Vec<Unit<'a>>, node: Node<'a>| {
        *indices.entry(node.handle).or_insert_with(|| {
            list.push(Unit { node, functions: Vec::new(), indices: Vec::new(), runs: Vec::new(), exports: Vec::new() });
            list.len() - 1
        })
    };
    units(module).for_each(|node| _ = find(&mut list, node));
    for (index, function) in (0..).zip(functions) {
        let Some(description) = function.description else { continue };
        let Some(node) = module.metadata.node(description.subprogram).get(Field::Unit) else { continue };
        for &(_, hole) in if format.links_units { description.entries().holes } else { &[] } {
            if let Hole::ForeignOrigin(origin) = hole
                && let Some(unit) = full_unit_of(module.metadata.node(origin))
            {
                let unit = find(&mut list, unit);
                list[unit].exports.push(origin);
            }
        }
        let unit = find(&mut list, node);
        let unit = &mut list[unit];
        match unit.runs.last_mut() {
            Some((first, size))
                if unit.indices.last() == Some(&(index - 1))
                    && functions[*first as usize].section == function.section =>
            {
                *size = function.offset + function.size - functions[*first as usize].offset;
            }
            _ => unit.runs.push((index, function.size)),
        }
        unit.functions.push(description);
        unit.indices.push(index);
    }
    list
}

fn global_parts(module: &Module, units: &[Unit<'_>], is_defined: impl Fn(Global) -> bool) -> GlobalParts {
    let variables = module.globals.entries().filter(|&(global, data)| !data.is_function() && is_defined(global));
    let attached = variables.flat_map(|(global, data)| {
        module.attachments_of_kind(data.attachments, "dbg").map(move |node| (node, Some(global)))
    });
    let constants = units.iter().flat_map(|unit| unit.node.list(Field::Globals)).map(|node| (node, None));
    let mut parts = GlobalParts::default();
    for (node, global) in attached.chain(constants) {
        let expression = node.get(Field::Expression).filter(|node| node.kind == Kind::Expression);
        if let Some((variable, expression)) = node.cell(Field::Variable).reference().zip(expression)
            && (global.is_some() || expression.words().len() > 0)
        {
            parts.entry(variable).or_default().push((expression.handle, global));
        }
    }
    parts
}

#[derive(Default)]
struct Sections {
    // These go to the split file, if there is one.
    info: Stream,
    abbreviations: Abbreviations,
    strings: Strings,
    ranges: Lists,
    locations: Lists,

    /// The offset of each exported node's entry, and the links in `info` that wait for one.
    exported: NodeMap<u32>,
    imports: Vec<(usize, Metadata)>,
    addresses: Addresses,
    lines: Stream,
    files: Files,
    address_ranges: Stream,
    /// The units that stand for the split file's.
    skeletons: Stream,
    skeleton_abbreviations: Abbreviations,
    skeleton_ranges: Lists,
}

impl Sections {
    fn finish(mut self, format: &Format) -> Vec<Output> {
        for &(link, node) in &self.imports {
            self.info.links[link].1 = Referent::Section(Section::Info, self.exported.get(node));
        }
        if self.info.bytes.is_empty() {
            return Vec::new();
        }
        let is_split = format.is_split();
        let mut sections = alloc::vec![
            (Section::Info, is_split, self.info),
            (Section::Abbreviations, is_split, self.abbreviations.table()),
            (Section::StringOffsets, is_split, self.strings.offset_table(format)),
            (Section::Strings, is_split, self.strings.text),
            (Section::Ranges, is_split && format.version == 5, self.ranges.table(format)),
            (Section::Locations, is_split, self.locations.table(format)),
            (Section::Addresses, false, self.addresses.table(format)),
            (Section::Lines, false, self.lines),
            (Section::AddressRanges, false, self.address_ranges),
        ];
        if is_split {
            sections.push((Section::Info, false, self.skeletons));
            sections.push((Section::Abbreviations, false, self.skeleton_abbreviations.table()));
            sections.push((Section::Ranges, false, self.skeleton_ranges.table(format)));
        }
        sections
    }
}

/// The writing of one unit.
struct Joiner<'a> {
    module: &'a Module,
    format: &'a Format,
    unit: &'a Unit<'a>,
    tree: &'a Tree,
    out: &'a mut Sections,
    /// Where the unit starts in its section.
    start: u32,
    /// Each entry's offset in the unit, or zero until it is written.
    offsets: Column<Entry, u32>,
    references: Vec<(u32, Entry)>,
}

/// The unit itself.
impl Joiner<'_> {
    fn write(mut self, index: usize) {
        self.out.files.number(self.format, &self.module.metadata, own_file(self.unit.node));
        let id = self.format.split.map(|name| self.identity(name, index));
        let linked_unit = if id.is_some() { self.out.skeletons.size() } else { self.start };
        let start = header(&mut self.out.info, self.format, id.map(|id| (DW_UT_split_compile, id)));
        self.unit_entry(id);
        self.children(Tree::UNIT, 0);
        // What is its own ancestor, or too deep, has not been reached.
        self.tree.entries.keys().for_each(|entry| self.entry(entry, 0));
        if self.tree.entries.len() > 1 {
            self.out.info.put(&[0]);
        }
        self.out.info.finish(start);
        for &(offset, entry) in &self.references {
            self.out.info.patch(offset, self.offsets[entry]);
        }
        for &node in &self.unit.exports {
            let entry = self.tree.target(Hole::Origin(node)).unwrap_or(Tree::UNIT);
            *self.out.exported.entry(node) = self.start + self.offsets[entry];
        }
        if let Some((name, id)) = self.format.split.zip(id) {
            self.skeleton(name, id);
        }
        self.line_table();
        self.address_ranges(linked_unit);
    }

    /// What ties a split unit to its skeleton.
    fn identity(&self, name: Metadata, index: usize) -> u64 {
        let mut hasher = Hasher::default().build_hasher();
        let table = &self.module.metadata;
        hasher.write(table.string(name).unwrap_or_default());
        hasher.write_usize(index);
        let functions = self.unit.functions.iter().flat_map(|function| [function.lines(), function.entries()]);
        for strip in functions.chain(self.tree.tapes.iter().map(|tape| tape.whole())) {
            hasher.write(strip.bytes);
            for &(_, hole) in strip.holes {
                if let Hole::String(string) = hole {
                    hasher.write(table.string(string).unwrap_or_default());
                }
            }
        }
        hasher.finish()
    }

    fn unit_entry(&mut self, id: Option<u64>) {
        let (node, file) = (self.unit.node, self.unit.node.get(Field::File).unwrap_or(self.unit.node));
        let mut out = Writer::new(self.format);
        out.open(DW_TAG_compile_unit);
        out.text(DW_AT_producer, node, Field::Producer);
        out.attribute(DW_AT_language, DW_FORM_data2).bytes.extend(language(node).0.to_le_bytes());
        out.text(DW_AT_name, file, Field::Filename);
        match self.format.split.zip(id) {
            None => out.text(DW_AT_comp_dir, file, Field::Directory),
            Some((name, _)) if self.format.version == 5 => out.string(DW_AT_dwo_name, name),
            Some((name, id)) => {
                out.string(DW_AT_GNU_dwo_name, name);
                out.attribute(DW_AT_GNU_dwo_id, DW_FORM_data8).bytes.extend(id.to_le_bytes());
            }
        }
        let mut linked = Stream::default();
        if id.is_none() {
            self.linked_attributes(&mut linked, |name, form| _ = out.attribute(name, form));
        }
        out.leaf();
        self.copy(out.tape.whole(), self.tree.entries.len() > 1, 0, 0);
        self.out.info.append(&linked);
    }

    /// Writes the attributes of a unit that only the linker can complete, and tells `declare` of each.
    fn linked_attributes(&mut self, out: &mut Stream, mut declare: impl FnMut(DwAt, DwForm)) {
        let (is_new, is_split) = (self.format.version == 5, self.format.is_split());
        for (name, section, offset, is_needed) in [
            (DW_AT_stmt_list, Section::Lines, self.out.lines.size(), true),
            (DW_AT_str_offsets_base, Section::StringOffsets, TABLE_HEADER, is_new && !is_split),
            (DW_AT_addr_base, Section::Addresses, TABLE_HEADER, is_new),
            (DW_AT_rnglists_base, Section::Ranges, LISTS_HEADER, is_new),
            (DW_AT_loclists_base, Section::Locations, LISTS_HEADER, is_new && !is_split),
            (DW_AT_GNU_addr_base, Section::Addresses, 0, !is_new && is_split),
            (DW_AT_GNU_ranges_base, Section::Ranges, 0, !is_new && is_split),
        ] {
            if is_needed {
                declare(name, DW_FORM_sec_offset);
                out.link(Referent::Section(section, offset));
            }
        }
        if self.unit.runs.is_empty() {
            return;
        }
        declare(DW_AT_low_pc, DW_FORM_addr);
        out.put(&[0; ADDRESS_SIZE as usize]);
        declare(DW_AT_ranges, if is_new { DW_FORM_rnglistx } else { DW_FORM_sec_offset });
        let lists = if is_new && is_split { &mut self.out.skeleton_ranges } else { &mut self.out.ranges };
        lists.begin(self.format, Section::Ranges, out, false);
        for &(first, size) in &self.unit.runs {
            if is_new {
                lists.stream.put(&[DW_RLE_startx_length.0]);
                lists.stream.unsigned(self.out.addresses.index(Referent::Code(first, 0)));
                lists.stream.unsigned(size);
            } else {
                lists.stream.link(Referent::Code(first, 0));
                lists.stream.link(Referent::Code(first, size as u32));
            }
        }
        lists.stream.put(if is_new { &[0] } else { &[0; 16] });
    }

    fn skeleton(&mut self, name: Metadata, id: u64) {
        let is_new = self.format.version == 5;
        let tag = if is_new { DW_TAG_skeleton_unit } else { DW_TAG_compile_unit };
        let (mut words, mut values) = (alloc::vec![tag.0.into()], Stream::default());
        let mut declare = |name: DwAt, form: DwForm| words.push(u32::from(name.0) << 16 | u32::from(form.0));
        declare(if is_new { DW_AT_dwo_name } else { DW_AT_GNU_dwo_name }, DW_FORM_string);
        values.string(self.module.metadata.string(name).unwrap_or_default());
        declare(DW_AT_comp_dir, DW_FORM_string);
        values.string(self.unit.node.get(Field::File).map_or(b"", |file| file.text(Field::Directory)));
        if !is_new {
            declare(DW_AT_GNU_dwo_id, DW_FORM_data8);
            values.put(&id.to_le_bytes());
        }
        self.linked_attributes(&mut values, declare);
        let out = &mut self.out.skeletons;
        let start = header(out, self.format, Some((DW_UT_skeleton, id)));
        out.unsigned(self.out.skeleton_abbreviations.add(&words, false));
        out.append(&values);
        out.finish(start);
    }

    fn line_table(&mut self) {
        let mut program = Stream::default();
        for (function, &index) in self.unit.functions.iter().zip(&self.unit.indices) {
            let (strip, mut copied) = (function.lines(), 0);
            for &(offset, hole) in strip.holes {
                program.put(&strip.bytes[core::mem::replace(&mut copied, offset as usize)..offset as usize]);
                match hole {
                    Hole::File(file) => {
                        program.unsigned(self.out.files.number(self.format, &self.module.metadata, file))
                    }
                    _ => program.link(Referent::Code(index, 0)),
                }
            }
            program.put(&strip.bytes[copied..]);
        }
        let start = self.out.lines.begin();
        self.out.files.write_header(&mut self.out.lines, self.format, &self.module.metadata);
        self.out.lines.append(&program);
        self.out.lines.finish(start);
    }

    /// The index by address, without which elfutils, and so perf, finds no unit.
    fn address_ranges(&mut self, unit: u32) {
        let out = &mut self.out.address_ranges;
        if self.unit.runs.is_empty() {
            return;
        }
        let start = out.begin();
        out.put(&[2, 0]);
        out.link(Referent::Section(Section::Info, unit));
        out.put(&[ADDRESS_SIZE, 0, 0, 0, 0, 0]);
        for &(first, size) in &self.unit.runs {
            out.link(Referent::Code(first, 0));
            out.put(&size.to_le_bytes());
        }
        out.put(&[0; 16]);
        out.finish(start);
    }
}

/// Starts a unit, which may be one half of a split one.
fn header(out: &mut Stream, format: &Format, half: Option<(DwUt, u64)>) -> u32 {
    let (start, kind) = (out.begin(), half.map_or(DW_UT_compile, |half| half.0));
    out.put(&format.version.to_le_bytes());
    if format.version == 5 {
        out.put(&[kind.0, ADDRESS_SIZE]);
    }
    out.offset(Section::Abbreviations, 0, kind == DW_UT_split_compile);
    match half {
        _ if format.version == 4 => out.put(&[ADDRESS_SIZE]),
        Some((_, id)) => out.put(&id.to_le_bytes()),
        None => {}
    }
    start
}

/// The entries in the unit.
impl Joiner<'_> {
    fn children(&mut self, parent: Entry, depth: u32) {
        let entries = &self.tree.entries;
        for child in core::iter::successors(entries[parent].first_child, |&child| entries[child].next_sibling) {
            self.entry(child, depth);
        }
    }

    /// Writes an entry, unless it has been written.
    fn entry(&mut self, entry: Entry, depth: u32) {
        let data = &self.tree.entries[entry];
        let (mut strip, function) = match &data.content {
            _ if self.offsets[entry] != 0 || depth > MAX_DEPTH => return,
            Content::Elsewhere => return,
            Content::Function(index) => (self.unit.functions[*index as usize].entries(), *index),
            Content::Node(tape, cuts) => (self.tree.tapes[*tape as usize].strip(cuts.clone()), 0),
        };
        self.offsets[entry] = self.out.info.size() - self.start;
        let was_closed = matches!(strip.holes[0].1, Hole::Entry(_, true));
        strip.bytes = &strip.bytes[..strip.bytes.len() - usize::from(was_closed)];
        let has_children = was_closed || data.first_child.is_some();
        self.copy(strip, has_children, function, depth);
        if has_children {
            self.children(entry, depth + 1);
            self.out.info.put(&[0]);
        }
    }

    /// Copies an entry of the unit's function with the index `function`, or of no function.
    fn copy(&mut self, strip: Strip<'_>, has_children: bool, function: u32, depth: u32) {
        let (format, is_split) = (self.format, self.format.is_split());
        let (mut copied, mut section) = (0, Section::Info);
        for (index, &(offset, hole)) in strip.holes.iter().enumerate() {
            let out = &mut *self.out;
            let stream = match section {
                Section::Ranges => &mut out.ranges.stream,
                Section::Locations => &mut out.locations.stream,
                _ => &mut out.info,
            };
            let end = (offset - strip.start) as usize;
            if end > copied {
                stream.put(&strip.bytes[core::mem::replace(&mut copied, end)..end]);
            }
            let code = |offset| Referent::Code(self.unit.indices[function as usize], offset);
            match hole {
                Hole::Entry(shape, own) => {
                    stream.unsigned(out.abbreviations.code(format, shape, if index == 0 { has_children } else { own }));
                }
                Hole::String(string) => match out.strings.index(&self.module.metadata, string) {
                    index if format.is_indexed() => stream.unsigned(index),
                    index => stream.link(Referent::Section(Section::Strings, out.strings.offsets[index as usize])),
                },
                Hole::File(file) => stream.unsigned(out.files.number(self.format, &self.module.metadata, file)),
                Hole::Reference(_) | Hole::Origin(_) => {
                    let entry = self.tree.target(hole).unwrap_or(Tree::UNIT);
                    if self.offsets[entry] == 0 {
                        self.references.push((stream.size(), entry));
                    }
                    stream.word(self.offsets[entry]);
                }
                Hole::ForeignOrigin(node) => {
                    out.imports.push((stream.links.len(), node));
                    stream.link(Referent::Section(Section::Info, 0));
                }
                Hole::NextEntry => stream.word(stream.size() + 4 - self.start),
                Hole::Child(_) => self.tree.target(hole).into_iter().for_each(|child| self.entry(child, depth + 1)),
                Hole::Wanted(_) => {}
                Hole::Defines(_) => {
                    self.offsets[self.tree.target(hole).unwrap_or(Tree::UNIT)] = stream.size() - self.start
                }
                Hole::Code(offset) => stream.link(code(offset)),
                Hole::CodeIndex(offset) => stream.unsigned(out.addresses.index(code(offset))),
                Hole::Global(global) => stream.link(Referent::Global(global)),
                Hole::GlobalIndex(global) => {
                    let index = out.addresses.index(Referent::Global(global));
                    let group =
                        |at: usize| (index >> (7 * at)) as u8 & 0x7f | u8::from(at + 1 < GLOBAL_INDEX_SIZE) << 7;
                    stream.put(&core::array::from_fn::<u8, GLOBAL_INDEX_SIZE, _>(group));
                }
                Hole::Ranges => {
                    section = Section::Ranges;
                    out.ranges.begin(format, section, &mut out.info, is_split);
                }
                Hole::Locations => {
                    section = Section::Locations;
                    out.locations.begin(format, section, &mut out.info, is_split);
                }
                Hole::ListEnd => section = Section::Info,
            }
        }
        self.out.info.put(&strip.bytes[copied..]);
    }
}
