//! Abbreviations: record layouts that a stream defines, compiled so that most fields decode without a branch.

use super::Bits;
use super::bits::WINDOW;
use crate::{Result, bail, ensure};
use alloc::vec::Vec;

/// Fields per abbreviation. Literal ones take no bits, so this bounds the work that a short record can ask for.
const MAX_FIELDS: u64 = 128;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
const IS_CHAR6: u64 = 1 << 63;

/// One number of a record. Its value is `next bits & mask | literal`, unless that has a bit of `escape`.
#[derive(Clone, Copy)]
pub struct Field {
    mask: u64,
    literal: u64,
    escape: u64,
    pub width: u32,
    slack: u32,
}

impl Field {
    /// The encoding of every field in an unabbreviated record.
    pub const VBR6: Field = Field { escape: 1 << 5, ..Field::fixed(6) };

    const fn fixed(width: u32) -> Self {
        Self { mask: (1 << width) - 1, literal: 0, escape: 0, width, slack: WINDOW - width }
    }

    fn define(bits: &mut Bits<'_>) -> Result<Part> {
        if bits.fixed(1) == 1 {
            return Ok(Part::Field(Self { literal: bits.vbr(8), ..Self::fixed(0) }));
        }
        Ok(match bits.fixed(3) {
            encoding @ (1 | 2) => {
                let width = bits.vbr(5);
                ensure!(width <= 32 && (encoding, width) != (2, 1), "an abbreviation has a field of {width} bits");
                let escape = if encoding == 2 { 1 << width >> 1 } else { 0 };
                Part::Field(Self { escape, ..Self::fixed(width as u32) })
            }
            3 => Part::Array,
            4 => Part::Field(Self { literal: IS_CHAR6, escape: IS_CHAR6, ..Self::fixed(6) }),
            5 => Part::Blob,
            encoding => bail!("an abbreviation has the unknown encoding {encoding}"),
        })
    }

    /// The value, if it is the same in every record.
    pub fn constant(&self) -> Option<u64> {
        (self.width == 0).then_some(self.literal)
    }

    /// The mask of the first chunk and its bit that says that more follow, if the chunks are the value.
    pub(super) fn first_chunk(&self) -> Option<(u32, u64)> {
        (self.literal == 0).then_some((self.mask as u32, self.escape))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_vbr6(&self) -> bool {
        self.escape == Field::VBR6.escape
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn read(&self, bits: &mut Bits<'_>) -> u64 {
        let value = bits.peek(self.slack) & self.mask | self.literal;
        if value & self.escape == 0 {
            bits.consume(self.width);
            value
        } else if self.is_vbr6() {
            bits.vbr6()
        } else if self.escape == IS_CHAR6 {
            bits.consume(6);
            CHAR6[value as usize % 64].into()
        } else {
            bits.long_number(self.width)
        }
    }

    /// Reads an array of this field.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn read_many(&self, bits: &mut Bits<'_>, values: &mut [u64]) {
        if self.is_vbr6() {
            for value in values {
                *value = bits.vbr6();
            }
        } else {
            for value in values {
                *value = self.read(bits);
            }
        }
    }
}

enum Part {
    Field(Field),
    Array,
    Blob,
}

/// What follows a record's single fields.
#[derive(Clone, Copy)]
pub enum Rest {
    Nothing,
    Array(Field),
    Blob,
}

#[derive(Clone)]
pub struct Abbreviation {
    pub code: Field,
    pub fields: Vec<Field>,
    pub rest: Rest,
}

impl Abbreviation {
    /// Reads a definition, whose abbreviation id has been read.
    pub fn define(bits: &mut Bits<'_>) -> Result<Self> {
        let count = bits.vbr(5);
        ensure!((1..=MAX_FIELDS).contains(&count), "an abbreviation has {count} fields");
        let Part::Field(code) = Field::define(bits)? else { bail!("an abbreviation has no record code") };
        let mut fields = Vec::with_capacity(count as usize - 1);
        for left in (1..count).rev() {
            let rest = match (Field::define(bits)?, left) {
                (Part::Field(field), _) => {
                    fields.push(field);
                    continue;
                }
                (Part::Blob, 1) => Rest::Blob,
                (Part::Array, 2) => match Field::define(bits)? {
                    Part::Field(element) if element.width > 0 => Rest::Array(element),
                    _ => bail!("an abbreviation's array has an invalid element"),
                },
                _ => bail!("an abbreviation has an array or a blob before its end"),
            };
            return Ok(Self { code, fields, rest });
        }
        Ok(Self { code, fields, rest: Rest::Nothing })
    }
}
