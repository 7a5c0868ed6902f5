//! Decodes one record into one row, as the schema lays it out.

use super::super::codes::metadata as code;
use super::super::fields::signed;
use crate::metadata::schema::{Shape, Slot};
use crate::metadata::{Batch, Cell, Field, Integer, Kind, Metadata};
use crate::{Constant, Module, Result, Run, bail, ensure};

/// Marks a compile unit's language as a `DW_LNAME` and not a `DW_LANG`.
const IS_LANGUAGE_NAME: u64 = 1 << 63;

/// Fills a batch from the records of one block.
pub struct NodeDecoder<'a> {
    module: &'a Module,
    /// The nodes with the ids before this block's.
    outer: Run<Metadata>,
    debug_info: bool,
    pub batch: Batch,
    /// How many rows the batch must get, for all references so far to be valid.
    pub rows_needed: u64,
}

impl<'a> NodeDecoder<'a> {
    pub fn new(module: &'a Module, outer: Run<Metadata>, debug_info: bool) -> Self {
        Self { module, outer, debug_info, batch: Batch::default(), rows_needed: 0 }
    }

    /// A decoder for another part of the same block.
    pub fn fork(&self) -> Self {
        Self::new(self.module, self.outer, self.debug_info)
    }

    pub fn finish(self) -> Result<Run<Metadata>> {
        ensure!(self.rows_needed <= self.batch.rows() as u64, "metadata refers to a node that does not exist");
        self.module.metadata.add_batch(self.batch)
    }

    /// Adds the row for a record. `constant` gives the value with an id, unless that belongs to one function.
    pub fn decode(
        &mut self,
        code: u32,
        record: &[u64],
        constant: &mut impl FnMut(u64) -> Result<Option<Constant>>,
    ) -> Result<()> {
        let table = &self.module.metadata;
        let distinct = record.first().is_some_and(|header| header & 1 != 0);
        match code {
            code::VALUE => {
                let &[ty, id] = record else { bail!("a metadata value is not a type and a value") };
                match constant(id)? {
                    Some(value) => self.batch.push_row(Kind::Constant, false, &self.module.constant_cells(value)),
                    None => self.batch.push_row(Kind::Local, false, &[table.unsigned(ty), table.unsigned(id)]),
                }
            }
            code::TUPLE | code::DISTINCT_TUPLE => {
                self.push_references(record);
                self.batch.finish_row(Kind::Tuple, code == code::DISTINCT_TUPLE);
            }
            _ if !(cfg!(feature = "debug-info") && self.debug_info) => self.batch.finish_row(Kind::Stripped, false),
            code::ARGUMENTS => {
                for &id in record {
                    let cell = self.direct(id);
                    self.batch.push(cell);
                }
                self.batch.finish_row(Kind::Arguments, false);
            }
            code::EXPRESSION => {
                record.iter().skip(1).for_each(|&word| self.batch.push(table.unsigned(word)));
                self.batch.finish_row(Kind::Expression, false);
            }
            _ => {
                let Some(kind) = Kind::from_code(code) else {
                    bail!("metadata has a record of the unknown kind {code}")
                };
                ensure!(!record.is_empty(), "a {} has no fields", kind.name());
                for slot in kind.fields() {
                    let cell = self.field(kind, slot, record)?;
                    self.batch.push(cell);
                }
                self.batch.finish_row(kind, distinct);
            }
        }
        Ok(())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn field(&mut self, kind: Kind, slot: &Slot, record: &[u64]) -> Result<Cell> {
        let table = &self.module.metadata;
        let Some(&word) = record.get(usize::from(slot.position)) else {
            ensure!(!slot.required || slot.field == Field::Value, "a {} has no `{}`", kind.name(), slot.field.name());
            return Ok(table.number(slot.default.into()));
        };
        Ok(match slot.shape {
            Shape::Reference | Shape::Text | Shape::Bound => self.reference(word),
            Shape::Size(flag) if record[0] & u64::from(flag) != 0 => self.reference(word),
            Shape::Direct => self.direct(word),
            Shape::Named(_) if kind == Kind::CompileUnit && slot.position == 1 => {
                let is_this_one = (word & IS_LANGUAGE_NAME != 0) == (slot.field == Field::LanguageName);
                table.number(if is_this_one { word & !IS_LANGUAGE_NAME } else { 0 })
            }
            Shape::Number | Shape::Size(_) | Shape::Named(_) | Shape::Flags(_) => table.number(word),
            Shape::Bool => table.number((word != 0).into()),
            Shape::Bits(shift, width) => table.number(word >> shift & ((1 << width) - 1)),
            Shape::Signed if word as i32 != 0 => table.signed((word as i32).into()),
            Shape::Optional(bias) => match (word as u32).wrapping_add(bias.into()).checked_sub(1) {
                Some(value) => table.unsigned(value.into()),
                None => Cell::NONE,
            },
            Shape::Wide => table.integer(wide_field(slot, record)?),
            Shape::Operands => self.operands(&record[usize::from(slot.position)..])?,
            Shape::Signed | Shape::Ignored => Cell::NONE,
        })
    }

    fn push_references(&mut self, ids: &[u64]) {
        for &id in ids {
            let cell = self.reference(id);
            self.batch.push(cell);
        }
    }

    /// Adds all but the last of a node's trailing cells, and returns that one.
    #[cold]
    fn operands(&mut self, ids: &[u64]) -> Result<Cell> {
        let Some((&last, others)) = ids.split_last() else { return Ok(Cell::NONE) };
        self.push_references(others);
        Ok(self.reference(last))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn reference(&mut self, id: u64) -> Cell {
        id.checked_sub(1).map_or(Cell::NONE, |id| self.direct(id))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn direct(&mut self, id: u64) -> Cell {
        let outer = self.outer.indices();
        match id.checked_sub(outer.len() as u64) {
            None => Metadata::at(outer.start as u32 + id as u32).into(),
            Some(row) => {
                self.rows_needed = self.rows_needed.max(row.saturating_add(1));
                Cell::local(row as u32)
            }
        }
    }
}

/// An enumerator's value, or a fixed-point type's numerator or denominator.
fn wide_field(slot: &Slot, record: &[u64]) -> Result<Integer> {
    let rest = &record[usize::from(slot.position)..];
    if slot.field == Field::Value {
        return wide(rest, record[1], record[0] & 2 != 0);
    }
    // Each of the two is preceded by one word that has its length above its width.
    fn split(words: &[u64]) -> Option<(u64, &[u64], &[u64])> {
        let (&head, words) = words.split_first()?;
        let (own, rest) = words.split_at_checked((head >> 32) as usize)?;
        Some((head & 0xffff_ffff, own, rest))
    }
    let found = split(rest).and_then(|first| if slot.field == Field::Numerator { Some(first) } else { split(first.2) });
    let Some((bits, words, _)) = found else { bail!("a DIFixedPointType has no `{}`", slot.field.name()) };
    wide(words, bits, false)
}

/// An integer of `bits` bits whose words each have their sign in the lowest bit.
fn wide(words: &[u64], bits: u64, unsigned: bool) -> Result<Integer> {
    let mut words = words.iter().map(|&word| signed(word) as u64);
    let low = u128::from(words.next().unwrap_or(0)) | u128::from(words.next().unwrap_or(0)) << 64;
    let spare = 128 - bits.clamp(1, 128) as u32;
    if bits <= 128 {
        let magnitude = low << spare >> spare;
        return Ok(if unsigned {
            Integer { negative: false, magnitude }
        } else {
            ((low << spare) as i128 >> spare).into()
        });
    }
    // Text gives a value one more bit than it needs, for its sign.
    let high = words.next().unwrap_or(0);
    ensure!(bits <= 192 && (high == 0 || high.count_ones() as u64 == bits - 128), "an integer in metadata is too wide");
    Ok(Integer { negative: high != 0, magnitude: if high == 0 { low } else { low.wrapping_neg() } })
}
