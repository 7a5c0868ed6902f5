//! What a shuffle puts in each byte of its result.

use crate::machine::Size;
use pilaster_ir::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Byte {
    Any,
    Zero,
    /// A byte of the first or the second source.
    Of(u8, u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Mask {
    pub size: Size,
    bytes: [Byte; 32],
}

impl Mask {
    pub fn from_fn(size: Size, byte: impl Fn(usize) -> Byte) -> Mask {
        Mask { size, bytes: core::array::from_fn(|at| if at < size as usize { byte(at) } else { Byte::Any }) }
    }

    /// A 16-byte mask of one source, from the index of each of its lanes.
    pub fn of_lanes(lanes: &[Option<u8>]) -> Mask {
        let width = 16 / lanes.len();
        Mask::from_fn(Size::B16, |at| {
            lanes[at / width].map_or(Byte::Any, |lane| Byte::Of(0, lane * width as u8 + (at % width) as u8))
        })
    }

    pub fn bytes(&self) -> &[Byte] {
        &self.bytes[..self.size as usize]
    }

    /// A byte of the mask repeated without end.
    pub fn at(&self, index: usize) -> Byte {
        self.bytes[index % self.size as usize]
    }

    pub fn map(self, change: impl Fn(usize, Byte) -> Byte) -> Mask {
        Mask::from_fn(self.size, |at| change(at, self.bytes[at]))
    }

    /// Replaces each byte of a source by what `change` gives for its position, source and index.
    pub fn map_sources(self, change: impl Fn(usize, u8, u8) -> Byte) -> Mask {
        self.map(|at, byte| if let Byte::Of(source, index) = byte { change(at, source, index) } else { byte })
    }

    pub fn swapped(self) -> Mask {
        self.map_sources(|_, source, index| Byte::Of(1 - source, index))
    }

    /// The bytes of one source as those of the first, with `filler` for the other's.
    pub fn only(self, kept: u8, filler: Byte) -> Mask {
        self.map_sources(|_, source, index| if source == kept { Byte::Of(0, index) } else { filler })
    }

    /// What is left to do once every byte is in its place in its source.
    pub fn in_place(self) -> Mask {
        self.map_sources(|at, source, _| Byte::Of(source, at as u8))
    }

    pub fn without_zeros(self) -> Mask {
        self.map(|_, byte| if byte == Byte::Zero { Byte::Any } else { byte })
    }

    pub fn half(self, index: usize) -> Mask {
        Mask::from_fn(Size::B16, |at| self.bytes[16 * index + at])
    }

    /// Whether a result whose bytes are those of `pattern` will do.
    pub fn is(&self, pattern: impl Fn(usize) -> Byte) -> bool {
        self.bytes().iter().enumerate().all(|(at, &byte)| byte == Byte::Any || byte == pattern(at))
    }

    pub fn uses(&self, wanted: u8) -> bool {
        self.bytes().iter().any(|byte| matches!(*byte, Byte::Of(source, _) if source == wanted))
    }

    pub fn has_zeros(&self) -> bool {
        self.bytes().contains(&Byte::Zero)
    }

    pub fn is_in_place(&self) -> bool {
        *self == self.in_place()
    }

    pub fn crosses_halves(&self) -> bool {
        self.bytes()
            .iter()
            .enumerate()
            .any(|(at, byte)| matches!(*byte, Byte::Of(_, index) if usize::from(index) / 16 != at / 16))
    }

    /// The 16-byte mask that both halves follow within themselves, if there is one.
    pub fn repeated(self) -> Option<Mask> {
        let relative = self.map_sources(|_, source, index| Byte::Of(source, index % 16));
        let (low, high) = (relative.half(0), relative.half(1));
        let merged = low.map(|at, byte| if byte == Byte::Any { high.bytes[at] } else { byte });
        (!self.crosses_halves() && high.is(|at| merged.bytes[at])).then_some(merged)
    }

    /// The mask as whole lanes of `width` bytes, if it moves only such. A lane is told by its index, not its byte's.
    pub fn lanes(&self, width: Size) -> Option<SmallVec<[Byte; 16]>> {
        let width = width as u8;
        let lane = |bytes: &[Byte]| {
            let mut lanes =
                bytes.iter().zip(0..).filter(|(byte, _)| **byte != Byte::Any).map(|(&byte, at)| match byte {
                    Byte::Of(source, index) => (index % width == at).then_some(Byte::Of(source, index / width)),
                    other => Some(other),
                });
            let first = lanes.next().unwrap_or(Some(Byte::Any))?;
            lanes.all(|lane| lane == Some(first)).then_some(first)
        };
        self.bytes().chunks(width.into()).map(lane).collect()
    }

    /// The index of each lane within its source, if the mask moves whole lanes and has no zeros.
    pub fn indices(&self, width: Size) -> Option<SmallVec<[Option<u8>; 16]>> {
        let index = |lane: &Byte| match *lane {
            Byte::Any => Some(None),
            Byte::Zero => None,
            Byte::Of(_, index) => Some(Some(index)),
        };
        self.lanes(width)?.iter().map(index).collect()
    }
}
