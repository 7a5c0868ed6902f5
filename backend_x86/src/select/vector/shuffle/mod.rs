//! Shuffles. Every mask has a recipe at every level.
//!
//! A mask is taken byte by byte, so one search serves all lane types. It tries single instructions first, then
//! short sequences, and at last splits the mask into simpler ones.

mod mask;
mod narrow;
mod pair;
mod single;
mod wide;

pub use mask::{Byte, Mask};

use super::recipe::{Recipe, Shape, Source};
use crate::machine::Op::{self, *};
use crate::machine::Size;
use pilaster_ir::{Indices, Value};

pub const LOW_UNPACKS: [Op; 4] = [Punpcklbw, Punpcklwd, Punpckldq, Punpcklqdq];

impl Recipe<'_> {
    pub fn shuffle_values(&mut self, to: Shape, x: Value, y: Value, lanes: &[u32]) -> Option<Source> {
        let (from, bytes) = (self.shape_of(x)?, to.lane as usize);
        let constants = [x, y]
            .map(|value| self.lanes(self.uncast(value)).filter(|_| self.is_zero(value) || self.uncast(value) == value));
        let is_zero = [x, y].map(|value| self.is_zero(value));
        let mask = Mask::from_fn(to.size, |byte| {
            let index = lanes[byte / bytes];
            if index == Indices::POISON_LANE {
                return Byte::Any;
            }
            let (source, lane) = (index as usize / from.lanes(), index as usize % from.lanes());
            match &constants[source] {
                _ if is_zero[source] => Byte::Zero,
                Some(constants) if constants[lane].is_none() => Byte::Any,
                Some(constants) if constants[lane] == Some(0) => Byte::Zero,
                _ => Byte::Of(if x == y { 0 } else { source as u8 }, (lane * bytes + byte % bytes) as u8),
            }
        });
        Some(self.shuffle(mask, [x.into(), y.into()], to.is_float))
    }

    /// The bytes that `mask` names. It may name bytes past its own size, and the sources may be shorter than it.
    pub fn shuffle(&mut self, mask: Mask, sources: [Source; 2], is_float: bool) -> Source {
        let shape = Shape { size: mask.size, lane: Size::B1, is_float };
        match [0, 1].map(|source| mask.uses(source)) {
            [false, false] if mask.has_zeros() => self.zero(mask.size),
            [false, false] => Source::None,
            [false, true] => self.shuffle(mask.swapped(), [sources[1], sources[0]], is_float),
            _ if mask.is(|byte| Byte::Of(0, byte as u8)) => sources[0],
            _ if mask.size == Size::B32 => self.shuffle_wide(shape, mask, sources),
            _ if mask.crosses_halves() => self.gather_half(shape, mask, sources),
            _ => self.shuffle_in_halves(shape, mask, sources),
        }
    }

    /// Applies a 16-byte mask to each half of the sources.
    fn shuffle_in_halves(&mut self, shape: Shape, mask: Mask, [x, y]: [Source; 2]) -> Source {
        match [0, 1].map(|source| mask.uses(source)) {
            [true, true] => self.shuffle_pair(shape, mask, x, y),
            [false, true] => self.shuffle_single(shape, mask.swapped(), y),
            _ => self.shuffle_single(shape, mask, x),
        }
    }

    /// A constant of all ones in the bytes for which `test` holds. A short mask is repeated.
    fn byte_mask(&mut self, shape: Shape, mask: Mask, test: impl Fn(Byte) -> bool) -> Source {
        self.constant(shape.with_lane(Size::B1), |byte| if test(mask.at(byte)) { 0xff } else { 0 })
    }

    /// `pshufb`, which stays within halves.
    fn shuffle_bytes(&mut self, shape: Shape, mask: Mask, x: Source) -> Source {
        let control = self.constant(shape.with_lane(Size::B1), |byte| match mask.at(byte) {
            Byte::Of(_, index) => u64::from(index % 16),
            _ => 0x80,
        });
        self.binary(Pshufb, shape.size, x, control)
    }
}

/// The immediate that picks four lanes, each by the low two bits of its index.
fn order(lanes: &[Option<u8>]) -> u32 {
    lanes.iter().zip(0..4).map(|(lane, at)| lane.map_or(at, |lane| u32::from(lane % 4)) << (2 * at)).sum()
}
