//! Attribute groups, each the attributes of one position, and the lists that are made of them.

use super::fields::{Fields, invalid, signed};
use super::stream::{Cursor, Record};
use super::types::TypeTable;
use crate::read::upgrade::{self, OldAttribute};
use crate::*;
use alloc::vec::Vec;

/// The position of a group that belongs to the function itself. The result is at 0, the parameters from 1.
const FUNCTION: u32 = u32::MAX;

/// The position and attributes of each group, by its number.
#[derive(Default)]
pub struct Groups(HashMap<u64, (u32, AttributeSet)>);

impl Groups {
    pub fn read(module: &Module, types: &TypeTable, mut cursor: Cursor<'_>, record: &mut Record) -> Result<Self> {
        let mut groups = HashMap::default();
        let mut reader = AttributeReader { module, types, text: Vec::new() };
        while cursor.next_record(record)?.is_some() {
            let mut fields = Fields(record);
            let (id, position) = (fields.take()?, fields.take()? as u32);
            let mut attributes = Attributes::default();
            while !fields.is_empty() {
                reader.attribute(&mut fields, &mut attributes)?;
            }
            if position == FUNCTION {
                upgrade::function_attributes(module, &mut attributes);
            }
            groups.insert(id, (position, module.attributes.set(attributes)));
        }
        Ok(Self(groups))
    }

    /// Reads the lists. The file numbers them from 1, and so does the result.
    ///
    /// A list has a place for each parameter up to its last, which takes no bits. A file that uses the
    /// lists has at least a bit for each place, so `room` is its length.
    pub fn read_lists(
        &self,
        module: &Module,
        mut cursor: Cursor<'_>,
        record: &mut Record,
        mut room: usize,
    ) -> Result<Vec<AttributeList>> {
        let (mut lists, mut sets) = (alloc::vec![AttributeList::EMPTY], Vec::new());
        while cursor.next_record(record)?.is_some() {
            sets.clear();
            sets.resize(2, AttributeSet::EMPTY);
            for id in record.iter() {
                let &(position, set) = self.0.get(id).ok_or_else(|| invalid("attribute group"))?;
                let place = position.wrapping_add(1) as usize;
                if place >= sets.len() {
                    room = room.checked_sub(place - sets.len()).ok_or_else(|| invalid("attribute position"))?;
                    sets.resize(place + 1, AttributeSet::EMPTY);
                }
                ensure!(sets[place] == AttributeSet::EMPTY, "an attribute list has two groups for one position");
                sets[place] = set;
            }
            lists.push(module.attributes.list(sets[0], sets[1], &sets[2..]));
        }
        Ok(lists)
    }
}

struct AttributeReader<'m> {
    module: &'m Module,
    types: &'m TypeTable,
    text: Vec<u8>,
}

impl AttributeReader<'_> {
    fn attribute(&mut self, fields: &mut Fields<'_>, attributes: &mut Attributes) -> Result<()> {
        let form = fields.take()?;
        if let 3 | 4 = form {
            let has_room = attributes.strings().len() < MAX_STRING_ATTRIBUTES;
            ensure!(has_room, "more than {MAX_STRING_ATTRIBUTES} string attributes in one place");
            let key = self.string(fields)?;
            attributes.set_string(key, if form == 4 { self.string(fields)? } else { Str::EMPTY });
            return Ok(());
        }
        let code = fields.take()?;
        if let (0, Some(old)) = (form, OldAttribute::from_code(code)) {
            old.apply(attributes);
            return Ok(());
        }
        let Some(kind) = AttributeKind::from_code(code) else { bail!("unknown attribute number {code}") };
        let value = match (form, kind.payload()) {
            (0, Payload::None) => AttributeValue::None,
            // It had no value before LLVM 15.
            (0, _) if kind == AttributeKind::UwTable => AttributeValue::Int(ASYNCHRONOUS_TABLES),
            (1, Payload::Int) => match (kind, fields.take()?) {
                (AttributeKind::Memory, effects) => AttributeValue::Int(memory_effects(effects)),
                (AttributeKind::Captures | AttributeKind::AllocSize, value) => AttributeValue::Int(value),
                // For all others zero means that the attribute is absent.
                (_, 0) => return Ok(()),
                (AttributeKind::Align | AttributeKind::AlignStack, bytes) if Align::new(bytes).is_none() => {
                    return Err(invalid("alignment"));
                }
                (_, value) => AttributeValue::Int(value),
            },
            (6, Payload::Type) => AttributeValue::Type(self.types.get(fields.take()?)?),
            (7, Payload::Range) => self.range(fields)?,
            (8, Payload::RangeList) => {
                let [count, 64] = fields.array()? else { return Err(invalid("list of ranges")) };
                let bounds = fields.slice(count.saturating_mul(2))?.as_chunks().0;
                AttributeValue::RangeList(bounds.iter().map(|&[start, end]| (signed(start), signed(end))).collect())
            }
            _ => bail!("the attribute `{}` has the wrong kind of value", kind.name()),
        };
        attributes.set(kind, value);
        Ok(())
    }

    fn string(&mut self, fields: &mut Fields<'_>) -> Result<Str> {
        let len = fields.0.iter().position(|&field| field == 0).ok_or_else(|| invalid("string attribute"))?;
        self.text.clear();
        self.text.extend(fields.0[..len].iter().map(|&field| field as u8));
        fields.0 = &fields.0[len + 1..];
        Ok(self.module.string(&self.text))
    }

    fn range(&self, fields: &mut Fields<'_>) -> Result<AttributeValue> {
        let bits @ 1..=MAX_INT_BITS = fields.small("range")? else { return Err(invalid("range")) };
        let lengths = if bits > 64 { fields.take()? } else { 1 << 32 | 1 };
        let mut bound = |words| -> Result<Constant> {
            let words = Vec::from_iter(fields.slice(words)?.iter().map(|&word| signed(word) as u64));
            Ok(self.module.wide_int(Type::int(bits), &words))
        };
        Ok(AttributeValue::Range(bound(lengths & 0xffff_ffff)?, bound(lengths >> 32)?))
    }
}

/// The top byte is a version. In version 0, `errno` was a part of the third and last location: all other memory.
fn memory_effects(field: u64) -> u64 {
    if field >> 56 == 0 { field & 0x3f | (field & 0x30) << 2 } else { field & MemoryEffects::ANY.0 }
}
