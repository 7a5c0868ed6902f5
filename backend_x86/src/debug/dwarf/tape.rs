//! Bytes with holes, and how entries are written on them.
//!
//! A hole takes no room. Joining copies the bytes around it, so what fills it may have any length.

use super::Format;
use crate::leb128;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;
use gimli::constants::*;
use pilaster_ir::metadata::{Field, Kind, Metadata, Node};
use pilaster_ir::{Global, HashMap, entity};

entity! {
    /// An abbreviation, apart from whether children follow: a tag, and then a word for each attribute and its form.
    unordered pub Shape
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hole {
    /// The start of an entry, and whether it has children.
    Entry(Shape, bool),
    String(Metadata),
    /// The number of a `DIFile` in the unit's line table.
    File(Metadata),
    /// The offset of a node's entry. For a function or a variable, the one with code if there is one.
    Reference(Metadata),
    /// The offset of a node's entry that has no code.
    Origin(Metadata),
    /// The same in the unit of the node's function, as an offset in the section.
    ForeignOrigin(Metadata),
    /// The offset of the entry that starts right after the hole.
    NextEntry,
    /// A node's entry, with its children.
    Child(Metadata),
    /// Nothing, but the node gets an entry.
    Wanted(Metadata),
    /// Nothing, but the entry that starts here is the node's.
    Defines(Metadata),
    /// The address at an offset in the function, as eight bytes.
    Code(u32),
    /// Its index in the table of addresses.
    CodeIndex(u32),
    /// The address of a global, or its offset if it is thread-local, as eight bytes.
    Global(Global),
    /// Its index in the table of addresses, as [`GLOBAL_INDEX_SIZE`] bytes.
    GlobalIndex(Global),
    /// A reference to a list, which is what follows up to [`Hole::ListEnd`].
    Ranges,
    Locations,
    ListEnd,
}

/// An expression's length is written before its holes are filled, so an index in it is padded.
pub const GLOBAL_INDEX_SIZE: usize = 4;

#[derive(Clone, Default)]
pub struct Tape {
    pub bytes: Vec<u8>,
    /// Each with the number of bytes before it.
    pub holes: Vec<(u32, Hole)>,
}

/// A place on a tape.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Cut {
    bytes: u32,
    holes: u32,
}

/// A part of a tape. Its holes still count from the tape's start, which is `start` bytes before it.
#[derive(Clone, Copy)]
pub struct Strip<'t> {
    pub bytes: &'t [u8],
    pub holes: &'t [(u32, Hole)],
    pub start: u32,
}

impl PartialEq for Strip<'_> {
    fn eq(&self, other: &Self) -> bool {
        let holes = |strip: Self| strip.holes.iter().map(move |&(offset, hole)| (offset - strip.start, hole));
        self.bytes == other.bytes && holes(*self).eq(holes(Strip { ..*other }))
    }
}

impl Strip<'_> {
    /// The length of an expression once its holes are filled.
    pub fn expression_size(self) -> usize {
        let size = |&(_, hole): &(u32, Hole)| if matches!(hole, Hole::GlobalIndex(_)) { GLOBAL_INDEX_SIZE } else { 8 };
        self.bytes.len() + self.holes.iter().map(size).sum::<usize>()
    }
}

impl Tape {
    #[inline]
    pub fn here(&self) -> Cut {
        Cut { bytes: self.bytes.len() as u32, holes: self.holes.len() as u32 }
    }

    pub fn rewind(&mut self, cut: Cut) {
        self.bytes.truncate(cut.bytes as usize);
        self.holes.truncate(cut.holes as usize);
    }

    pub fn clear(&mut self) {
        self.rewind(Cut::default());
    }

    #[inline]
    pub fn strip(&self, Range { start, end }: Range<Cut>) -> Strip<'_> {
        Strip {
            bytes: &self.bytes[start.bytes as usize..end.bytes as usize],
            holes: &self.holes[start.holes as usize..end.holes as usize],
            start: start.bytes,
        }
    }

    #[inline]
    pub fn since(&self, start: Cut) -> Strip<'_> {
        self.strip(start..self.here())
    }

    pub fn whole(&self) -> Strip<'_> {
        self.since(Cut::default())
    }

    #[inline]
    pub fn append(&mut self, strip: Strip<'_>) {
        let start = self.bytes.len() as u32;
        self.holes.extend(strip.holes.iter().map(|&(offset, hole)| (offset - strip.start + start, hole)));
        self.bytes.extend_from_slice(strip.bytes);
    }

    #[inline]
    pub fn hole(&mut self, hole: Hole) {
        self.holes.push((self.bytes.len() as u32, hole));
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub fn unsigned(&mut self, value: impl Into<u64>) {
        leb128::unsigned(&mut self.bytes, value.into());
    }

    #[inline]
    pub fn signed(&mut self, value: impl Into<i64>) {
        leb128::signed(&mut self.bytes, value.into());
    }
}

/// Writes entries: [`Writer::open`], the attributes, and then [`Writer::leaf`] or [`Writer::children`].
pub struct Writer {
    pub format: Format,
    pub tape: Tape,
    /// The shape of the open entry, and the index of its hole.
    words: Vec<u32>,
    opened: usize,
    /// The shapes that this writer has used. It saves taking the lock on all of them.
    known: HashMap<Box<[u32]>, Shape>,
}

/// An entry whose children are being written.
#[must_use]
pub struct Parent {
    hole: usize,
    first_child: usize,
}

impl Writer {
    pub fn new(format: &Format) -> Self {
        Self { format: format.clone(), tape: Tape::default(), words: Vec::new(), opened: 0, known: HashMap::default() }
    }

    #[inline]
    pub fn open(&mut self, tag: DwTag) {
        self.words.clear();
        self.words.push(tag.0.into());
        self.opened = self.tape.holes.len();
        self.tape.hole(Hole::Entry(Shape::at(0), false));
    }

    pub fn leaf(&mut self) {
        let shape = self.known.get(&*self.words).copied().unwrap_or_else(|| {
            let shape = self.format.shapes.intern_with(&*self.words, || self.words[..].into());
            self.known.insert(self.words[..].into(), shape);
            shape
        });
        self.tape.holes[self.opened].1 = Hole::Entry(shape, false);
    }

    pub fn children(&mut self) -> Parent {
        self.leaf();
        Parent { hole: self.opened, first_child: self.tape.holes.len() }
    }

    pub fn close(&mut self, parent: Parent) {
        let is_child = |(_, hole): &(u32, Hole)| matches!(hole, Hole::Entry(..) | Hole::Child(_));
        if self.tape.holes[parent.first_child..].iter().any(is_child)
            && let Hole::Entry(_, has_children) = &mut self.tape.holes[parent.hole].1
        {
            *has_children = true;
            self.tape.byte(0);
        }
    }

    /// Starts an attribute. The caller writes its value on the tape.
    #[inline]
    pub fn attribute(&mut self, name: DwAt, form: DwForm) -> &mut Tape {
        self.words.push(u32::from(name.0) << 16 | u32::from(form.0));
        &mut self.tape
    }

    #[inline]
    pub fn flag(&mut self, name: DwAt, is_set: bool) {
        if is_set {
            self.attribute(name, DW_FORM_flag_present);
        }
    }

    #[inline]
    pub fn number(&mut self, name: DwAt, value: u64) {
        self.attribute(name, DW_FORM_udata).unsigned(value);
    }

    #[inline]
    pub fn nonzero(&mut self, name: DwAt, value: u64) {
        if value != 0 {
            self.number(name, value);
        }
    }

    /// One of DWARF's enumerations, unless it is zero.
    pub fn code(&mut self, name: DwAt, value: u8) {
        if value != 0 {
            self.attribute(name, DW_FORM_data1).byte(value);
        }
    }

    pub fn string(&mut self, name: DwAt, string: Metadata) {
        let form = match self.format.version {
            5 => DW_FORM_strx,
            _ if self.format.is_split() => DW_FORM_GNU_str_index,
            _ => DW_FORM_strp,
        };
        self.attribute(name, form).hole(Hole::String(string));
    }

    /// A node's string, unless it is empty.
    #[inline]
    pub fn text(&mut self, name: DwAt, node: Node<'_>, field: Field) {
        if let Some(string) = node.cell(field).reference().filter(|_| !node.text(field).is_empty()) {
            self.string(name, string);
        }
    }

    #[inline]
    pub fn name(&mut self, node: Node<'_>) {
        self.text(DW_AT_name, node, Field::Name);
    }

    #[inline]
    pub fn refer(&mut self, name: DwAt, node: Option<Node<'_>>) {
        if let Some(node) = node.filter(|node| has_entry(node.kind)) {
            self.attribute(name, DW_FORM_ref4).hole(Hole::Reference(node.handle));
        }
    }

    /// What an entry of `unit` is an inlined copy of.
    pub fn origin(&mut self, node: Node<'_>, unit: Metadata) {
        if !has_entry(node.kind) {
        } else if self.format.links_units && super::full_unit_of(node).is_some_and(|own| own.handle != unit) {
            self.attribute(DW_AT_abstract_origin, DW_FORM_ref_addr).hole(Hole::ForeignOrigin(node.handle));
        } else {
            self.attribute(DW_AT_abstract_origin, DW_FORM_ref4).hole(Hole::Origin(node.handle));
        }
    }

    pub fn file(&mut self, name: DwAt, node: Node<'_>) {
        if let Some(file) = node.cell(Field::File).reference() {
            self.attribute(name, DW_FORM_udata).hole(Hole::File(file));
        }
    }

    /// Where a node is declared.
    #[inline]
    pub fn place(&mut self, node: Node<'_>) {
        if let line @ 1.. = node.number(Field::Line) {
            self.file(DW_AT_decl_file, node);
            self.number(DW_AT_decl_line, line);
        }
    }

    pub fn expression(&mut self, name: DwAt, expression: Strip<'_>) {
        let tape = self.attribute(name, DW_FORM_exprloc);
        tape.unsigned(expression.expression_size() as u64);
        tape.append(expression);
    }

    pub fn start_address(&mut self, offset: u32) {
        let (form, hole) = match self.format.version {
            5 => (DW_FORM_addrx, Hole::CodeIndex(offset)),
            _ if self.format.is_split() => (DW_FORM_GNU_addr_index, Hole::CodeIndex(offset)),
            _ => (DW_FORM_addr, Hole::Code(offset)),
        };
        self.attribute(DW_AT_low_pc, form).hole(hole);
    }

    /// The code that an entry stands for.
    pub fn ranges(&mut self, ranges: &[(u32, u32)]) {
        if let [(start, end)] = *ranges {
            self.start_address(start);
            return self.attribute(DW_AT_high_pc, DW_FORM_data4).bytes.extend((end - start).to_le_bytes());
        }
        let form = if self.format.version == 5 { DW_FORM_rnglistx } else { DW_FORM_sec_offset };
        self.attribute(DW_AT_ranges, form).hole(Hole::Ranges);
        self.list_base(DW_RLE_base_addressx.0);
        ranges.iter().for_each(|&(start, end)| self.list_pair(DW_RLE_offset_pair.0, start..end));
        self.list_end(self.format.version == 4);
    }

    /// Where a variable is, by the offset in the code.
    pub fn locations<'t>(&mut self, entries: impl Iterator<Item = (Range<u32>, Strip<'t>)>) {
        let (is_old, is_split) = (self.format.version == 4, self.format.is_split());
        self.attribute(DW_AT_location, if is_old { DW_FORM_sec_offset } else { DW_FORM_loclistx });
        self.tape.hole(Hole::Locations);
        if !is_split {
            self.list_base(DW_LLE_base_addressx.0);
        }
        for (code, expression) in entries {
            let Ok(size) = u16::try_from(expression.expression_size()) else { continue };
            // In a split file, DWARF 4 has no pairs of offsets and gdb 13 ignores their base.
            if is_split {
                self.tape.byte(DW_LLE_startx_length.0);
                self.tape.hole(Hole::CodeIndex(code.start));
                let length = code.end - code.start;
                if is_old { self.tape.bytes.extend(length.to_le_bytes()) } else { self.tape.unsigned(length) }
            } else {
                self.list_pair(DW_LLE_offset_pair.0, code);
            }
            if is_old {
                self.tape.bytes.extend(size.to_le_bytes())
            } else {
                self.tape.unsigned(size)
            }
            self.tape.append(expression);
        }
        self.list_end(is_old && !is_split);
    }

    /// Makes a list's offsets count from the function's start.
    fn list_base(&mut self, kind: u8) {
        if self.format.version == 5 {
            self.tape.byte(kind);
            self.tape.hole(Hole::CodeIndex(0));
        } else {
            self.tape.bytes.extend(u64::MAX.to_le_bytes());
            self.tape.hole(Hole::Code(0));
        }
    }

    fn list_pair(&mut self, kind: u8, code: Range<u32>) {
        if self.format.version == 5 {
            self.tape.byte(kind);
            self.tape.unsigned(code.start);
            self.tape.unsigned(code.end);
        } else {
            self.tape.bytes.extend([code.start, code.end].into_iter().flat_map(|end| u64::from(end).to_le_bytes()));
        }
    }

    fn list_end(&mut self, is_pair: bool) {
        self.tape.bytes.extend_from_slice(if is_pair { &[0; 16] } else { &[0] });
        self.tape.hole(Hole::ListEnd);
    }
}

/// Whether nodes of this kind have an entry of their own, which others can refer to.
#[inline]
pub fn has_entry(kind: Kind) -> bool {
    use Kind::*;
    is_type(kind)
        || matches!(
            kind,
            Subprogram
                | LexicalBlock
                | LocalVariable
                | GlobalVariable
                | Namespace
                | Module
                | CommonBlock
                | ImportedEntity
        )
}

#[inline]
pub fn is_type(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        BasicType | DerivedType | CompositeType | SubroutineType | StringType | SubrangeType | FixedPointType
    )
}
