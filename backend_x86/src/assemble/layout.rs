//! Decides the size of each gap, and joins gaps and fixed bytes.

use super::Assembler;
use super::expression::{Expression, Specifier};
use super::sections::{Field, Filling, Fixup, MAX_BYTES, Part, Position, padding};
use super::symbols::Meaning;
use crate::leb128;
use crate::padding::pad;
use alloc::vec::Vec;
use object::elf::STT_GNU_IFUNC;
use pilaster_ir::{Result, bail, ensure};

/// Rounds in which jumps grow only if they must. Real code needs a few; after these, all jumps are long.
const FRUGAL_ROUNDS: u32 = 24;
const MAX_ROUNDS: u32 = 48;

const SHORT_JUMP: u8 = 0xeb;
const SHORT_JUMP_SIZE: u64 = 2;

/// The opcode of the long form of a short jump.
fn long_jump(short: u8) -> impl Iterator<Item = u8> {
    let (escape, opcode) = if short == SHORT_JUMP { (None, 0xe9) } else { (Some(0x0f), short + 0x10) };
    escape.into_iter().chain([opcode])
}

pub fn leb(value: i64, signed: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    if signed {
        leb128::signed(&mut bytes, value)
    } else {
        leb128::unsigned(&mut bytes, value as u64)
    }
    bytes
}

impl Assembler<'_> {
    pub(super) fn lay_out(&mut self) -> Result<()> {
        self.sections.is_laid_out = true;
        let mut sizes = Vec::new();
        for round in 0..MAX_ROUNDS {
            let mut changed = false;
            for part in self.sections.parts.keys() {
                // Every expression of a round sees the addresses of the round before, so that they agree.
                sizes.clear();
                for index in 0..self.sections.parts[part].gaps.len() {
                    sizes.push(self.wanted_size(part, index, round)?);
                }
                let mut total = 0;
                for (gap, &wanted) in self.sections.parts[part].gaps.iter_mut().zip(&sizes) {
                    let size = match gap.filling {
                        Filling::Alignment { align, limit, .. } => padding(gap.offset + total, align, limit),
                        _ => wanted,
                    };
                    total += size;
                    changed |= size != gap.size;
                    (gap.size, gap.total) = (size, total);
                }
            }
            if !changed {
                return Ok(());
            }
        }
        bail!("sizes depend on each other and do not settle")
    }

    fn wanted_size(&self, part: Part, index: usize, round: u32) -> Result<u64> {
        let gap = &self.sections.parts[part].gaps[index];
        Ok(match gap.filling {
            Filling::Alignment { .. } => 0,
            Filling::Jump(..) if round == 0 => SHORT_JUMP_SIZE,
            Filling::Jump(opcode, target) => {
                let end = Position { part, offset: gap.offset, gaps: index as u32 + 1 };
                let reaches = self.local_distance(end, target)?.is_some_and(|distance| i8::try_from(distance).is_ok());
                let stays = reaches && gap.size == SHORT_JUMP_SIZE && round < FRUGAL_ROUNDS;
                if stays { SHORT_JUMP_SIZE } else { long_jump(opcode).count() as u64 + 4 }
            }
            Filling::Repeat { count, width, .. } => {
                self.settled(count)?.clamp(0, MAX_BYTES as i64 + 1) as u64 * u64::from(width)
            }
            Filling::Leb { value, signed } => gap.size.max(leb(self.settled(value)?, signed).len() as u64),
        })
    }

    pub(super) fn settled(&self, expression: Expression) -> Result<i64> {
        match self.known(expression)? {
            Some(value) => Ok(value),
            None => bail!("a size or count is neither a constant nor a distance within one section"),
        }
    }

    /// How far `target` is from `start`, if no linker can change that.
    pub(super) fn local_distance(&self, start: Position, target: Expression) -> Result<Option<i64>> {
        let value = self.reference(target)?;
        let (Some((name, Specifier::None | Specifier::Plt)), None) = (value.plus, value.minus) else { return Ok(None) };
        let entry = &self.symbols[name];
        Ok(match entry.meaning {
            Meaning::Label(end) if !entry.is_exported() && entry.kind != Some(STT_GNU_IFUNC) => {
                self.sections.distance(start, end).map(|distance| distance.wrapping_add(value.constant))
            }
            _ => None,
        })
    }

    /// The bytes of a part that is laid out. The fields of its jumps become fixups.
    pub(super) fn flatten(&mut self, part: Part) -> Result<Vec<u8>> {
        let fixed = core::mem::take(&mut self.sections.parts[part].bytes);
        let Some(last) = self.sections.parts[part].gaps.last() else { return Ok(fixed) };
        self.sections.spend(last.total)?;
        let mut bytes = Vec::new();
        let mut copied = 0;
        for index in 0..self.sections.parts[part].gaps.len() {
            let gap = &self.sections.parts[part].gaps[index];
            let (offset, size) = (gap.offset as usize, gap.size as usize);
            bytes.extend_from_slice(&fixed[copied..offset]);
            copied = offset;
            let start = bytes.len();
            match gap.filling {
                Filling::Alignment { fill: Some(fill), .. } => bytes.resize(start + size, fill),
                Filling::Alignment { fill: None, .. } => pad(&mut bytes, size),
                Filling::Repeat { count, width, pattern } => {
                    ensure!(self.settled(count)? >= 0, "a size is negative, or `.org` moves backwards");
                    match pattern.map(i64::to_le_bytes) {
                        Some(pattern) => bytes.extend(pattern[..width.into()].iter().cycle().take(size)),
                        None => pad(&mut bytes, size),
                    }
                }
                Filling::Leb { value, signed } => {
                    let value = self.settled(value)?;
                    for digit in 0..size as u32 {
                        let rest = if signed { value >> (7 * digit) } else { (value as u64 >> (7 * digit)) as i64 };
                        bytes.push(rest as u8 & 0x7f | if digit + 1 < size as u32 { 0x80 } else { 0 });
                    }
                }
                Filling::Jump(opcode, value) => {
                    if gap.size == SHORT_JUMP_SIZE {
                        bytes.push(opcode)
                    } else {
                        bytes.extend(long_jump(opcode))
                    }
                    let position = Position { part, offset: bytes.len() as u64, gaps: 0 };
                    let size = (start + size - bytes.len()) as u8;
                    self.sections.fixups.push(Fixup { position, size, field: Field::Branch, value });
                    bytes.resize(bytes.len() + usize::from(size), 0);
                }
            }
        }
        bytes.extend_from_slice(&fixed[copied..]);
        Ok(bytes)
    }
}
