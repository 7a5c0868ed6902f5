//! Shuffles with 256-bit sources or results. Few instructions cross from one half to the other.

use super::super::recipe::{Recipe, Shape, Source, Step};
use super::narrow::place;
use super::{Byte, Mask, order};
use crate::Features;
use crate::machine::Class;
use crate::machine::Op::*;
use crate::machine::Size::*;
use pilaster_ir::SmallVec;

/// The four halves of two sources are numbered in order.
fn half_of(byte: Byte) -> Option<u8> {
    if let Byte::Of(source, index) = byte { Some(2 * source + index / 16) } else { None }
}

impl Recipe<'_> {
    pub(super) fn shuffle_wide(&mut self, shape: Shape, mask: Mask, sources: [Source; 2]) -> Source {
        let ([x, y], is_single) = (sources, !mask.uses(1));
        if mask.half(1).is(|_| Byte::Any) {
            return self.shuffle(mask.half(0), sources, shape.is_float);
        }
        if let Some(result) = self.broadcast(mask, x, shape.is_float) {
            return result;
        }
        if mask.is_in_place() && !mask.has_zeros() {
            return match mask.repeated().filter(|_| self.has(Features::AVX2)) {
                Some(repeated) => self.blend_in_place(shape, repeated, x, y),
                None => self.blend_in_place(shape, mask, x, y),
            };
        }
        if let Some(halves) = mask.lanes(B16) {
            return self.permute_halves(sources, [halves[0], halves[1]]);
        }
        if let Some(result) = self.zero_extension(shape, mask, x) {
            return result;
        }
        if !self.has(Features::AVX2) && mask.lanes(B4).is_none() {
            return self.half_by_half(shape, mask, sources);
        }
        if let Some(repeated) =
            mask.repeated().filter(|repeated| self.has(Features::AVX2) || repeated.lanes(B4).is_some())
        {
            return self.shuffle_in_halves(shape, repeated, sources);
        }
        if is_single && let Some(result) = self.permute(shape, mask, x) {
            return result;
        }
        let is_within_halves = !mask.crosses_halves();
        if !is_within_halves
            && self.has(Features::AVX2)
            && let Some(result) = self.around_quarters(shape, mask, sources)
        {
            return result;
        }
        if !is_within_halves && let Some(result) = self.align_halves(shape, mask, sources) {
            return result;
        }
        self.shuffle_apart(shape, mask, x, y)
    }

    /// Packing and unpacking work within halves. With the two middle quarters exchanged, of the result or of the
    /// sources, they work across the whole register.
    fn around_quarters(&mut self, shape: Shape, mask: Mask, sources: [Source; 2]) -> Option<Source> {
        const MIDDLE_EXCHANGED: u32 = 0xd8;
        let exchanged = |at: usize| at & 7 | (at & 8) << 1 | (at & 16) >> 1;
        if let Some(repeated) = Mask::from_fn(B32, |at| mask.at(exchanged(at))).repeated() {
            let packed = self.shuffle_in_halves(shape, repeated, sources);
            return Some(self.unary_imm(Vpermq, B32, packed, MIDDLE_EXCHANGED));
        }
        let repeated =
            mask.map_sources(|_, source, index| Byte::Of(source, exchanged(index.into()) as u8)).repeated()?;
        let sources = [0, 1].map(|source| match mask.uses(source) {
            true => self.unary_imm(Vpermq, B32, sources[usize::from(source)], MIDDLE_EXCHANGED),
            false => Source::None,
        });
        Some(self.shuffle_in_halves(shape, repeated, sources))
    }

    /// One source, by one instruction and perhaps a constant.
    fn permute(&mut self, shape: Shape, mask: Mask, x: Source) -> Option<Source> {
        let (has_avx2, crosses) = (self.has(Features::AVX2), mask.crosses_halves());
        if has_avx2 && !crosses && mask.indices(B4).is_none() {
            return Some(self.shuffle_bytes(shape, mask, x));
        }
        if mask.has_zeros() && mask.lanes(B4).is_some() {
            let moved = self.shuffle(mask.without_zeros(), [x; 2], shape.is_float);
            return Some(self.clear_zeros(shape, mask, moved));
        }
        if has_avx2 && let Some(lanes) = mask.indices(B8) {
            return Some(self.unary_imm(Vpermq, B32, x, order(&lanes)));
        }
        let lanes = mask.indices(B4).filter(|_| has_avx2 || !crosses)?;
        let control = self.constant(shape.with_lane(B4), |lane| lanes[lane].unwrap_or(0).into());
        Some(match crosses {
            true => self.binary(if shape.is_float { Vpermps } else { Vpermd }, B32, control, x),
            false => self.binary(Vpermilps, B32, x, control),
        })
    }

    /// Two whole halves, each of which may be zero or anything.
    fn permute_halves(&mut self, sources: [Source; 2], halves: [Byte; 2]) -> Source {
        let source = |index: u8| sources[usize::from(index)];
        match halves {
            [Byte::Of(low, 0), Byte::Any] | [Byte::Any, Byte::Of(low, 1)] => source(low),
            [Byte::Of(low, 0), Byte::Of(high, 1)] if low == high => source(low),
            [Byte::Of(low, 0), Byte::Of(high, 0)] => self.with_half(source(low), 1, source(high)),
            [Byte::Of(low, 0), Byte::Zero] => {
                self.push(Step { rm: source(low), class: Class::Vector256, ..Step::new(Movups, B16) })
            }
            _ => {
                const ZERO: u32 = 8;
                let [low, high] = halves.map(|half| if let Byte::Of(source, _) = half { Some(source) } else { None });
                let (Some(a), Some(rm)) = (low.or(high), high.or(low)) else { return Source::None };
                let pick = |half: Byte, first: u32| {
                    if let Byte::Of(_, index) = half { first + u32::from(index) } else { ZERO }
                };
                self.binary_imm(Vperm2f128, B32, source(a), source(rm), pick(halves[0], 0) | pick(halves[1], 2) << 4)
            }
        }
    }

    /// If each half of the result draws on at most two halves, lines those up so that nothing crosses any more.
    fn align_halves(&mut self, shape: Shape, mask: Mask, sources: [Source; 2]) -> Option<Source> {
        let mut needed = [SmallVec::new(), SmallVec::new()];
        for (at, &byte) in mask.bytes().iter().enumerate() {
            if let Some(half) = half_of(byte) {
                place(&mut needed[at / 16], half)?;
            }
        }
        let aligned = [0, 1].map(|position| {
            let halves =
                [0, 1].map(|half| needed[half].get(position).map_or(Byte::Any, |from| Byte::Of(from / 2, from % 2)));
            self.permute_halves(sources, halves)
        });
        let rest = mask.map_sources(|at, source, index| {
            let is_second = needed[at / 16][0] != 2 * source + index / 16;
            Byte::Of(is_second.into(), (at & 16) as u8 + index % 16)
        });
        Some(self.shuffle(rest, aligned, shape.is_float))
    }

    fn half_by_half(&mut self, shape: Shape, mask: Mask, sources: [Source; 2]) -> Source {
        let [low, high] = [0, 1].map(|half| self.shuffle(mask.half(half), sources, shape.is_float));
        self.with_half(if low == Source::None { high } else { low }, 1, high)
    }

    /// A 128-bit result from any halves of the sources.
    pub(super) fn gather_half(&mut self, shape: Shape, mask: Mask, sources: [Source; 2]) -> Source {
        let mut needed = SmallVec::new();
        if !mask.bytes().iter().filter_map(|&byte| half_of(byte)).all(|half| place(&mut needed, half).is_some()) {
            return self.shuffle_apart(shape, mask, sources[0], sources[1]);
        }
        let halves = [needed[0], needed[needed.len() - 1]]
            .map(|half| self.half(sources[usize::from(half / 2)], usize::from(half % 2)));
        let rest =
            mask.map_sources(|_, source, index| Byte::Of((needed[0] != 2 * source + index / 16).into(), index % 16));
        self.shuffle(rest, halves, shape.is_float)
    }
}
