//! Sections as they are filled: fixed bytes, with gaps whose sizes layout decides.

use super::expression::Expression;
use crate::object::SectionHeader;
use alloc::vec::Vec;
use object::elf::{SHF_EXECINSTR, SHT_NOBITS};
use pilaster_ir::{Align, Column, HashMap, Result, ensure, entity};

/// The bytes that all sections of one piece of assembly may hold, those that are all zero by type aside.
pub const MAX_BYTES: u64 = 1 << 30;
/// The size of a section that takes no room in the file.
const MAX_RESERVED: u64 = 1 << 46;

entity! {
    /// A section, or one numbered subsection of it.
    pub Part
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub part: Part,
    /// The fixed bytes before it.
    pub offset: u64,
    /// The gaps before it.
    pub gaps: u32,
}

#[derive(Clone, Copy)]
pub enum Filling {
    /// A jump that is short if it can be, by its short opcode.
    Jump(u8, Expression),
    Alignment {
        align: Align,
        fill: Option<u8>,
        limit: u64,
    },
    /// `count` copies of the low `width` bytes of `pattern`, or else that many bytes of `nop`.
    Repeat {
        count: Expression,
        width: u8,
        pattern: Option<i64>,
    },
    Leb {
        value: Expression,
        signed: bool,
    },
}

pub struct Gap {
    /// The fixed bytes before it.
    pub offset: u64,
    pub filling: Filling,
    pub size: u64,
    /// The size of this gap and all before it.
    pub total: u64,
}

/// How a field's value is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Plain,
    SignExtended,
    /// The target of a call or jump, counted from the end of the field.
    Branch,
    /// An address counted from the end of the instruction, which is `tail` bytes after the field.
    Relative {
        tail: u8,
        rewriting: Rewriting,
    },
}

/// Whether a linker may turn a load from the global offset table into a direct reference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rewriting {
    Never,
    Plain,
    WithRex,
}

#[derive(Clone, Copy)]
pub struct Fixup {
    pub position: Position,
    pub size: u8,
    pub field: Field,
    pub value: Expression,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The blob with this index holds it: it is one statement of inline assembly.
    Blob(u32),
    Section {
        header: SectionHeader,
        subsection: i64,
    },
}

pub struct Contents {
    pub owner: Owner,
    pub bytes: Vec<u8>,
    /// Stands for `bytes` in a section that takes no room in the file.
    pub reserved: u64,
    pub gaps: Vec<Gap>,
    pub align: Align,
}

impl Contents {
    pub fn is_code(&self) -> bool {
        match self.owner {
            Owner::Blob(_) => true,
            Owner::Section { header, .. } => header.flags.0 & SHF_EXECINSTR.0 != 0,
        }
    }

    fn is_empty_by_type(&self) -> bool {
        matches!(self.owner, Owner::Section { header, .. } if header.kind == SHT_NOBITS)
    }
}

pub struct Sections {
    pub parts: Column<Part, Contents>,
    pub fixups: Vec<Fixup>,
    /// Whether gaps have sizes, so that all distances within a part are known.
    pub is_laid_out: bool,
    pub current: Part,
    pub previous: Part,
    /// What `.pushsection` saved of the two.
    pub stack: Vec<(Part, Part)>,
    /// The key is a header with only the fields that tell sections apart.
    by_identity: HashMap<(SectionHeader, i64), Part>,
    spent: u64,
}

impl Sections {
    /// The first part that is added is the current one.
    pub fn new() -> Self {
        let first = Part::at(0);
        Sections {
            parts: Column::new(),
            fixups: Vec::new(),
            is_laid_out: false,
            current: first,
            previous: first,
            stack: Vec::new(),
            by_identity: HashMap::default(),
            spent: 0,
        }
    }

    pub fn add(&mut self, owner: Owner) -> Part {
        self.parts.push(Contents { owner, bytes: Vec::new(), reserved: 0, gaps: Vec::new(), align: Align::ONE })
    }

    /// The part of that name, group and number. The first mention decides its type and flags.
    pub fn find_or_add(&mut self, header: SectionHeader, subsection: i64) -> Part {
        let identity = SectionHeader { kind: SHT_NOBITS, flags: Default::default(), entry_size: 0, ..header };
        if let Some(&part) = self.by_identity.get(&(identity, subsection)) {
            return part;
        }
        let part = self.add(Owner::Section { header, subsection });
        self.by_identity.insert((identity, subsection), part);
        part
    }

    pub fn switch_to(&mut self, part: Part) {
        self.previous = core::mem::replace(&mut self.current, part);
    }

    pub fn here(&self) -> Position {
        self.end_of(self.current)
    }

    pub fn end_of(&self, part: Part) -> Position {
        let contents = &self.parts[part];
        Position { part, offset: contents.bytes.len() as u64 + contents.reserved, gaps: contents.gaps.len() as u32 }
    }

    /// The offset in its part, once that is laid out.
    pub fn address(&self, position: Position) -> u64 {
        let gaps = &self.parts[position.part].gaps[..position.gaps as usize];
        position.offset + gaps.last().map_or(0, |gap| gap.total)
    }

    pub fn distance(&self, start: Position, end: Position) -> Option<i64> {
        (start.part == end.part && (self.is_laid_out || start.gaps == end.gaps))
            .then(|| self.address(end).wrapping_sub(self.address(start)) as i64)
    }

    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        ensure!(self.spent <= MAX_BYTES, "assembly makes more than {MAX_BYTES} bytes");
        Ok(())
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.repeat(bytes, 1)
    }

    pub fn repeat(&mut self, pattern: &[u8], count: u64) -> Result<()> {
        let size = count.saturating_mul(pattern.len() as u64);
        let contents = &mut self.parts[self.current];
        if contents.is_empty_by_type() && pattern.iter().all(|&byte| byte == 0) {
            contents.reserved = contents.reserved.saturating_add(size);
            ensure!(contents.reserved <= MAX_RESERVED, "a section has more than {MAX_RESERVED} bytes");
            return Ok(());
        }
        self.spend(size)?;
        self.holding_data()?.bytes.extend(pattern.iter().cycle().take(size as usize));
        Ok(())
    }

    fn holding_data(&mut self) -> Result<&mut Contents> {
        let contents = &mut self.parts[self.current];
        ensure!(
            !contents.is_empty_by_type(),
            "a `@nobits` section can only hold zeros, of a size that is known at once"
        );
        Ok(contents)
    }

    /// Notes a field that starts `ahead` bytes from here.
    pub fn fix(&mut self, ahead: usize, size: u8, field: Field, value: Expression) -> Result<()> {
        self.holding_data()?;
        let here = self.here();
        self.fixups.push(Fixup {
            position: Position { offset: here.offset + ahead as u64, ..here },
            size,
            field,
            value,
        });
        Ok(())
    }

    pub fn gap(&mut self, filling: Filling) -> Result<()> {
        let offset = self.here().offset;
        self.holding_data()?.gaps.push(Gap { offset, filling, size: 0, total: 0 });
        Ok(())
    }

    pub fn align(&mut self, align: Align, fill: Option<u8>, limit: u64) -> Result<()> {
        let here = self.here();
        let contents = &mut self.parts[self.current];
        contents.align = contents.align.max(align);
        let fill = fill.filter(|&fill| fill != 0x90 || !contents.is_code()).or((!contents.is_code()).then_some(0));
        match fill {
            Some(fill) if here.gaps == 0 => self.repeat(&[fill], padding(here.offset, align, limit)),
            _ => self.gap(Filling::Alignment { align, fill, limit }),
        }
    }
}

/// The bytes from `offset` to the next multiple of `align`, or none if they are more than `limit`.
pub fn padding(offset: u64, align: Align, limit: u64) -> u64 {
    Some(offset.next_multiple_of(align.bytes()) - offset).filter(|&size| size <= limit).unwrap_or(0)
}
