//! Shuffles of the words and bytes of one source, without `pshufb`. A mask here has 16 bytes and no zeros.

use super::super::recipe::{Recipe, Shape, Source};
use super::{Byte, Mask, order};
use crate::machine::Op::*;
use crate::machine::Size::{self, *};
use pilaster_ir::SmallVec;

type Words = [Option<u8>];

/// The position of `item` among at most two, to which it is added if need be.
pub(super) fn place<T: PartialEq>(seen: &mut SmallVec<[T; 2]>, item: T) -> Option<u8> {
    let position = seen.iter().position(|other| *other == item).unwrap_or(seen.len());
    if position == seen.len() {
        seen.push(item);
    }
    (position < 2).then_some(position as u8)
}

impl Recipe<'_> {
    pub(super) fn shuffle_narrow(&mut self, shape: Shape, mask: Mask, x: Source) -> Source {
        match mask.indices(B2) {
            Some(words) => self.shuffle_words(shape, &words, x),
            None => self.repeat_bytes(shape, mask, x).unwrap_or_else(|| self.shuffle_bytes_as_words(shape, mask, x)),
        }
    }

    /// Words that stay within their eight bytes.
    pub(super) fn shuffle_words_in_quarters(&mut self, size: Size, words: &Words, mut x: Source) -> Source {
        for (op, words) in [Pshuflw, Pshufhw].into_iter().zip(words.chunks(4)) {
            if order(words) != order(&[None; 4]) {
                x = self.unary_imm(op, size, x, order(words));
            }
        }
        x
    }

    fn shuffle_words(&mut self, shape: Shape, words: &Words, x: Source) -> Source {
        if let Some(result) = self.pairs_then_words(shape, words, x).or_else(|| self.words_then_pairs(shape, words, x))
        {
            return result;
        }
        let [low, high] = [0, 1].map(|half| {
            let words: SmallVec<[_; 8]> = words.iter().map(|word| word.filter(|word| word / 4 == half)).collect();
            self.shuffle_single(shape, Mask::of_lanes(&words), x)
        });
        let merge = Mask::of_lanes(words).map_sources(|at, _, index| Byte::Of(index / 8, at as u8));
        self.blend_in_place(shape, merge, low, high)
    }

    /// Brings the two pairs of words that each half of the result needs into that half, then arranges them.
    fn pairs_then_words(&mut self, shape: Shape, words: &Words, x: Source) -> Option<Source> {
        let (mut pairs, mut within) = ([None; 4], [None; 8]);
        for half in 0..2 {
            let needed = &words[4 * half..][..4];
            let mut seen = SmallVec::new();
            if needed.iter().flatten().all(|&word| usize::from(word) / 4 == half) {
                seen.extend([2 * half as u8, 2 * half as u8 + 1]);
            }
            for (at, word) in needed.iter().enumerate() {
                let Some(word) = word else { continue };
                let position = place(&mut seen, word / 2)?;
                pairs[2 * half + usize::from(position)] = Some(word / 2);
                within[4 * half + at] = Some(2 * position + word % 2);
            }
        }
        let gathered = self.shuffle_single(shape, Mask::of_lanes(&pairs), x);
        Some(self.shuffle_words_in_quarters(shape.size, &within, gathered))
    }

    /// Forms each pair of words in the half that it comes from, then moves the pairs.
    fn words_then_pairs(&mut self, shape: Shape, words: &Words, x: Source) -> Option<Source> {
        let (mut pairs, mut within, mut seen) = ([None; 4], [None; 8], [SmallVec::new(), SmallVec::new()]);
        for (at, pair) in words.chunks(2).enumerate() {
            let Some(half) = pair.iter().flatten().map(|word| word / 4).next() else { continue };
            pair.iter().flatten().all(|word| word / 4 == half).then_some(())?;
            let position = 2 * half + place(&mut seen[usize::from(half)], pair)?;
            pairs[at] = Some(position);
            within[2 * usize::from(position)..][..2].copy_from_slice(pair);
        }
        let formed = self.shuffle_words_in_quarters(shape.size, &within, x);
        Some(self.shuffle_single(shape, Mask::of_lanes(&pairs), formed))
    }

    /// Words that are one byte twice, all from one half.
    fn repeat_bytes(&mut self, shape: Shape, mask: Mask, x: Source) -> Option<Source> {
        let bytes = mask.indices(B1)?;
        let half = bytes.iter().flatten().next()? / 8;
        let word = |pair: &[Option<u8>]| {
            let byte = pair[0].or(pair[1]);
            pair.iter()
                .flatten()
                .all(|&other| Some(other) == byte && other / 8 == half)
                .then(|| byte.map(|byte| byte % 8))
        };
        let words: SmallVec<[_; 8]> = bytes.chunks(2).map(word).collect::<Option<_>>()?;
        let doubled = self.binary(if half == 0 { Punpcklbw } else { Punpckhbw }, shape.size, x, x);
        Some(self.shuffle_single(shape, Mask::of_lanes(&words), doubled))
    }

    /// Sorts the bytes by whether they start and end in the low or high byte of a word, and moves each sort as words.
    fn shuffle_bytes_as_words(&mut self, shape: Shape, mask: Mask, x: Source) -> Source {
        let mut result = None;
        for to in 0..2 {
            let index = |word: usize| match mask.at(2 * word + to) {
                Byte::Of(_, index) => Some(index),
                _ => None,
            };
            for from in 0..2 {
                let is_of_sort = |word| index(word).is_some_and(|index| usize::from(index) % 2 == from);
                if !(0..8).any(is_of_sort) {
                    continue;
                }
                let words: [_; 8] = core::array::from_fn(|word| index(word).map(|index| index / 2));
                let mut part = self.shuffle_single(shape, Mask::of_lanes(&words), x);
                if from != to {
                    part = self.shifted(if to == 0 { PsrlwImm } else { PsllwImm }, shape.size, part, 8);
                }
                if from == to || (0..8).any(|word| index(word).is_some() && !is_of_sort(word)) {
                    let kept =
                        self.constant(shape.with_lane(B2), |word| if is_of_sort(word) { 0xff << (8 * to) } else { 0 });
                    part = self.binary(Pand, shape.size, part, kept);
                }
                result = Some(result.map_or(part, |earlier| self.binary(Por, shape.size, earlier, part)));
            }
        }
        result.unwrap_or(x)
    }
}
