//! Shuffles of two sources within their halves. A mask here has 16 bytes, except for blends.

use super::super::recipe::{Recipe, Shape, Source, Step};
use super::narrow::place;
use super::{Byte, LOW_UNPACKS, Mask, order};
use crate::Features;
use crate::machine::Op::{self, *};
use crate::machine::Size::{self, *};
use pilaster_ir::SmallVec;

impl Recipe<'_> {
    pub(super) fn shuffle_pair(&mut self, shape: Shape, mask: Mask, x: Source, y: Source) -> Source {
        if mask.has_zeros() {
            return self.shuffle_apart(shape, mask, x, y);
        }
        if mask.is_in_place()
            && let Some(result) = self.blend_by_immediate(shape, mask, x, y)
        {
            return result;
        }
        let attempts = [Self::pair_instruction, Self::pack, Self::two_shufps, Self::concatenated_shift];
        for attempt in attempts {
            if let Some(result) =
                attempt(self, shape, mask, x, y).or_else(|| attempt(self, shape, mask.swapped(), y, x))
            {
                return result;
            }
        }
        self.shuffle_apart(shape, mask, x, y)
    }

    /// Shuffles each source by itself, and merges the two.
    pub(super) fn shuffle_apart(&mut self, shape: Shape, mask: Mask, x: Source, y: Source) -> Source {
        let part = |this: &mut Self, part: Mask, source| match mask.size == shape.size {
            true => this.shuffle(part, [source; 2], shape.is_float),
            false => this.shuffle_single(shape, part, source),
        };
        let clears_for_nothing = self.has(Features::SSSE3) && self.has_integers(shape.size) && mask.lanes(B4).is_none();
        if mask.has_zeros() || (clears_for_nothing && !mask.is_in_place()) {
            let (first, second) = (part(self, mask.only(0, Byte::Zero), x), part(self, mask.only(1, Byte::Zero), y));
            return self.logical(Por, shape, first, second);
        }
        let (first, second) = (part(self, mask.only(0, Byte::Any), x), part(self, mask.only(1, Byte::Any), y));
        self.blend_in_place(shape, mask.in_place(), first, second)
    }

    pub(super) fn blend_in_place(&mut self, shape: Shape, mask: Mask, x: Source, y: Source) -> Source {
        self.blend_by_immediate(shape, mask, x, y).unwrap_or_else(|| {
            let from_second = self.byte_mask(shape, mask, |byte| matches!(byte, Byte::Of(1, _)));
            self.blend(shape.with_lane(B1), from_second, y, x)
        })
    }

    fn blend_by_immediate(&mut self, shape: Shape, mask: Mask, x: Source, y: Source) -> Option<Source> {
        let bits = |lanes: &[Byte], count: usize| {
            (0..count).map(|at| u32::from(matches!(lanes[at % lanes.len()], Byte::Of(1, _))) << at).sum::<u32>()
        };
        if !self.has(Features::SSE41) {
            let merges = [(MergeSd, 8), (MergeSs, 4)].into_iter();
            let (op, _, a, rm) = merges
                .flat_map(|(op, width)| [(op, (mask, width), x, y), (op, (mask.swapped(), width), y, x)])
                .find(|&(_, (mask, width), ..)| mask.is(|at| Byte::Of(u8::from(at < width), at as u8)))?;
            return Some(self.binary(op, B16, a, rm));
        }
        if let Some(lanes) = mask.lanes(B4) {
            let op = if self.has(Features::AVX2) && !shape.is_float { Vpblendd } else { Blendps };
            return Some(self.binary_imm(op, shape.size, x, y, bits(&lanes, shape.size as usize / 4)));
        }
        let words = mask.lanes(B2).filter(|_| mask.size == B16)?;
        Some(self.binary_imm(Pblendw, shape.size, x, y, bits(&words, 8)))
    }

    /// The instruction that interleaves lanes as `mask` does, given what the two lanes with a byte's index hold.
    pub(super) fn unpack(&self, shape: Shape, mask: Mask, pair: impl Fn(u8) -> [Byte; 2]) -> Option<Op> {
        let floats = shape.is_float || !self.has_integers(shape.size);
        let ops = match floats {
            true => [[Punpcklbw, Punpcklwd, Unpcklps, Unpcklpd], [Punpckhbw, Punpckhwd, Unpckhps, Unpckhpd]],
            false => [LOW_UNPACKS, [Punpckhbw, Punpckhwd, Punpckhdq, Punpckhqdq]],
        };
        let mut choices = (0..4).rev().flat_map(|log| [(log, 0), (log, 1)]);
        let (log, half) = choices.find(|&(log, half)| {
            let width = 1 << log;
            mask.is(|at| pair((8 * half + at / (2 * width) * width + at % width) as u8)[at / width % 2])
        })?;
        Some(ops[half][log])
    }

    fn pair_instruction(&mut self, shape: Shape, mask: Mask, x: Source, y: Source) -> Option<Source> {
        if let Some(op) = self.unpack(shape, mask, |index| [Byte::Of(0, index), Byte::Of(1, index)]) {
            return Some(self.binary(op, shape.size, x, y));
        }
        if let Some(lanes) = mask.indices(B4).filter(|_| mask.in_place().is(|at| Byte::Of(at as u8 / 8, at as u8))) {
            return Some(self.binary_imm(Shufps, shape.size, x, y, order(&lanes)));
        }
        let distance =
            concatenation_distance(mask).filter(|_| self.has(Features::SSSE3) && self.has_integers(shape.size))?;
        Some(self.binary_imm(Palignr, shape.size, y, x, distance))
    }

    fn concatenated_shift(&mut self, shape: Shape, mask: Mask, x: Source, y: Source) -> Option<Source> {
        let distance = concatenation_distance(mask)?;
        let (low, high) =
            (self.shifted(Psrldq, shape.size, x, distance), self.shifted(Pslldq, shape.size, y, 16 - distance));
        Some(self.binary(Por, shape.size, low, high))
    }

    /// The even or the odd bytes or words of both sources. A mask of one source must name it for both.
    pub(super) fn pack(&mut self, shape: Shape, mask: Mask, x: Source, y: Source) -> Option<Source> {
        let (size, second) = (shape.size, u8::from(mask.uses(1)));
        let is_strided = |width: usize, stride: usize, first: usize| {
            let from_each = 16 / stride;
            mask.is(|at| {
                Byte::Of(
                    second * (at / from_each % 2) as u8,
                    ((at % from_each / width * stride + first) * width + at % width) as u8,
                )
            })
        };
        let choices = [(1, 2, 0), (1, 2, 1), (2, 2, 0), (2, 2, 1), (1, 4, 0), (1, 8, 0)];
        let (width, stride, first) =
            choices.into_iter().find(|&(width, stride, first)| is_strided(width, stride, first))?;
        // Each lane is brought into the range in which packing does not saturate.
        let wide = shape.with_lane(Size::within((width * stride) as u64));
        if (stride, first) == (2, 0)
            && let Some(packed) = self.pack_saturating(wide, [x, y])
        {
            return Some(packed);
        }
        let kept = self.constant(wide, |_| (1 << (8 * width)) - 1);
        let is_unsigned = width == 1 || (first == 0 && self.has(Features::SSE41));
        let [x, y] = [x, y].map(|source| match (width, first) {
            (_, 0) if is_unsigned => self.binary(Pand, size, source, kept),
            (1, _) => self.shifted(PsrlwImm, size, source, 8),
            _ => {
                let high = self.shifted(PslldImm, size, source, if first == 0 { 16 } else { 0 });
                self.shifted(PsradImm, size, high, 16)
            }
        });
        let op = match (width, is_unsigned) {
            (1, _) => Packuswb,
            (_, true) => Packusdw,
            _ => Packssdw,
        };
        let mut packed = self.binary(op, size, x, y);
        for _ in 1..stride.ilog2() {
            packed = self.binary(op, size, packed, packed);
        }
        Some(packed)
    }

    /// Four lanes, of which at most two come from the second source.
    fn two_shufps(&mut self, shape: Shape, mask: Mask, x: Source, y: Source) -> Option<Source> {
        let (size, lanes) = (shape.size, mask.lanes(B4)?);
        let index = |lane: &Byte| if let Byte::Of(_, index) = *lane { Some(index) } else { None };
        let mut from_second = (0..4).filter(|&at| matches!(lanes[at], Byte::Of(1, _)));
        if let (Some(at), None) = (from_second.next(), from_second.next()) {
            let mut picks: SmallVec<[_; 4]> = lanes.iter().map(index).collect();
            let stays = |other: usize| other == at || picks[other].is_none_or(|index| usize::from(index) == other);
            if size == B16 && self.has(Features::SSE41) && (0..4).all(stays) {
                let imm = i32::from(picks[at]?) << 6 | (at as i32) << 4;
                return Some(self.push(Step { a: x, rm: y, imm, ..Step::new(Insertps, size) }));
            }
            // The lane is first put next to its neighbour.
            let pair = self.binary_imm(Shufps, size, y, x, order(&[picks[at], None, picks[at ^ 1], None]));
            (picks[at], picks[at ^ 1]) = (Some(0), Some(2));
            let [low, high] = if at < 2 { [pair, x] } else { [x, pair] };
            return Some(self.binary_imm(Shufps, size, low, high, order(&picks)));
        }
        let (mut gathered, mut picks, mut seen) = ([None; 4], [None; 4], [SmallVec::new(), SmallVec::new()]);
        for (at, lane) in lanes.iter().enumerate() {
            let Byte::Of(source, index) = *lane else { continue };
            let position = 2 * source + place(&mut seen[usize::from(source)], index)?;
            (gathered[usize::from(position)], picks[at]) = (Some(index), Some(position));
        }
        let gathered = self.binary_imm(Shufps, size, x, y, order(&gathered));
        Some(self.shuffle_single(shape, Mask::of_lanes(&picks), gathered))
    }
}

/// How far into the first source the result starts, if it runs on into the second.
fn concatenation_distance(mask: Mask) -> Option<u32> {
    (1..16)
        .find(|&distance| mask.is(|at| Byte::Of((at as u32 + distance) as u8 / 16, (at as u32 + distance) as u8 % 16)))
}
