//! One field of a node, in 32 bits that say what they hold.

use super::Metadata;

const PAYLOAD_BITS: u32 = 30;
const PAYLOAD: u32 = (1 << PAYLOAD_BITS) - 1;
const LOCAL: u32 = 2 << PAYLOAD_BITS;
const SMALL: u32 = 3 << PAYLOAD_BITS;

/// How many handles there are for batches of nodes. Interned nodes have the handles from here up.
pub(super) const BATCH_HANDLES: u32 = PAYLOAD;

/// Nothing, a reference or a small integer. A larger integer is a reference to a [`super::Kind::Integer`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Cell(pub(super) u32);

impl Cell {
    /// `null`, or a field that was left out. As a number it is zero.
    pub const NONE: Cell = Cell(0);

    /// Row `row` of the batch that this cell is in, whose handles are not known until it is complete.
    #[inline]
    pub fn local(row: u32) -> Cell {
        Cell(LOCAL | row & PAYLOAD)
    }

    /// `value`, if it is small enough to need no node.
    #[inline]
    pub const fn small(value: i64) -> Option<Cell> {
        let half = 1 << (PAYLOAD_BITS - 1);
        if -half <= value && value < half { Some(Cell(SMALL | value as u32)) } else { None }
    }

    #[inline]
    pub fn as_small(self) -> Option<i32> {
        (self.0 >= SMALL).then_some((self.0 << (32 - PAYLOAD_BITS)) as i32 >> (32 - PAYLOAD_BITS))
    }

    /// What the cell refers to. It must have come from a [`super::Node`], and so not be local.
    #[inline]
    pub fn reference(self) -> Option<Metadata> {
        (1..LOCAL).contains(&self.0).then(|| Metadata::at(self.0 - 1))
    }

    /// The same cell, independent of its batch, whose first handle is `first`.
    #[inline]
    pub(super) fn resolve(self, first: u32) -> Cell {
        if self.0 & !PAYLOAD == LOCAL { Cell(first + (self.0 & PAYLOAD) + 1) } else { self }
    }
}

impl From<Metadata> for Cell {
    #[inline]
    fn from(node: Metadata) -> Cell {
        Cell(node.number() + 1)
    }
}

impl From<Option<Metadata>> for Cell {
    #[inline]
    fn from(node: Option<Metadata>) -> Cell {
        node.map_or(Cell::NONE, Cell::from)
    }
}

/// Any value of a signed or an unsigned 128-bit type.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Integer {
    pub negative: bool,
    pub magnitude: u128,
}

impl Integer {
    /// The low 128 bits in two's complement.
    pub fn bits(self) -> u128 {
        if self.negative { self.magnitude.wrapping_neg() } else { self.magnitude }
    }
}

impl From<i128> for Integer {
    fn from(value: i128) -> Self {
        Self { negative: value < 0, magnitude: value.unsigned_abs() }
    }
}

impl core::fmt::Display for Integer {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(out, "{}{}", if self.negative { "-" } else { "" }, self.magnitude)
    }
}
