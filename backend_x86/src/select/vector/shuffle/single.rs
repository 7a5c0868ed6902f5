//! Shuffles of one source within its halves. A mask here has 16 bytes, and may have zeros.

use super::super::recipe::{Recipe, Shape, Source, Step};
use super::{Byte, Mask, order};
use crate::Features;
use crate::machine::Op::*;
use crate::machine::Size::{self, *};

impl Recipe<'_> {
    pub(super) fn shuffle_single(&mut self, shape: Shape, mask: Mask, x: Source) -> Source {
        if let Some(result) = self.single_instruction(shape, mask, x) {
            return result;
        }
        if self.has(Features::SSSE3) && self.has_integers(shape.size) {
            return self.shuffle_bytes(shape, mask, x);
        }
        if let Some(result) = self.pack(shape, mask, x, x) {
            return result;
        }
        if mask.has_zeros() {
            let moved = self.shuffle_single(shape, mask.without_zeros(), x);
            return self.clear_zeros(shape, mask, moved);
        }
        self.shuffle_narrow(shape, mask, x)
    }

    pub(super) fn clear_zeros(&mut self, shape: Shape, mask: Mask, x: Source) -> Source {
        let kept = self.byte_mask(shape, mask, |byte| byte != Byte::Zero);
        self.logical(Pand, shape, x, kept)
    }

    fn single_instruction(&mut self, shape: Shape, mask: Mask, x: Source) -> Option<Source> {
        let size = shape.size;
        if mask.is_in_place() {
            return Some(if mask.has_zeros() { self.clear_zeros(shape, mask, x) } else { x });
        }
        if size == B16
            && let Some(result) = self.broadcast(mask, x, shape.is_float)
        {
            return Some(result);
        }
        if let Some(lanes) = mask.indices(B4) {
            let is_float = self.has(Features::AVX) && (shape.is_float || !self.has_integers(size));
            return Some(self.unary_imm(if is_float { VpermilpsImm } else { Pshufd }, size, x, order(&lanes)));
        }
        if !self.has_integers(size) {
            return None;
        }
        if let Some(result) = self.shift_bytes(size, mask, x).or_else(|| self.zero_extension(shape, mask, x)) {
            return Some(result);
        }
        if let Some(op) = self.unpack(shape, mask, |index| [Byte::Of(0, index), Byte::Zero]) {
            let zero = self.zero(size);
            return Some(self.binary(op, size, x, zero));
        }
        if let Some(op) = self.unpack(shape, mask, |index| [Byte::Of(0, index); 2]) {
            return Some(self.binary(op, size, x, x));
        }
        let words = mask.indices(B2)?;
        let stays =
            |half: usize| (4 * half..4 * half + 4).all(|at| words[at].is_none_or(|word| usize::from(word) == at));
        let is_within =
            |half: usize| words[4 * half..][..4].iter().flatten().all(|&word| usize::from(word) / 4 == half);
        (0..2).any(|half| stays(half) && is_within(1 - half)).then(|| self.shuffle_words_in_quarters(size, &words, x))
    }

    /// A shift of lanes of any width by whole bytes.
    fn shift_bytes(&mut self, size: Size, mask: Mask, x: Source) -> Option<Source> {
        let distance = mask.bytes().iter().zip(0..).find_map(|(byte, at): (_, i32)| match *byte {
            Byte::Of(_, index) => Some(i32::from(index) - at),
            _ => None,
        })?;
        let shifts = [(2, PsllwImm, PsrlwImm), (4, PslldImm, PsrldImm), (8, PsllqImm, PsrlqImm), (16, Pslldq, Psrldq)];
        let (width, left, right) = shifts.into_iter().find(|&(width, ..)| {
            mask.is(|at| match (0..width).contains(&(at as i32 % width + distance)) {
                true => Byte::Of(0, (at as i32 + distance) as u8),
                false => Byte::Zero,
            })
        })?;
        let count = distance.unsigned_abs() * if width == 16 { 1 } else { 8 };
        Some(self.shifted(if distance < 0 { left } else { right }, size, x, count))
    }

    pub(super) fn zero_extension(&mut self, shape: Shape, mask: Mask, x: Source) -> Option<Source> {
        if mask.size != shape.size || !mask.has_zeros() {
            return None;
        }
        let (from, to) =
            [(B1, B2), (B1, B4), (B1, B8), (B2, B4), (B2, B8), (B4, B8)].into_iter().find(|&(from, to)| {
                let (from, to) = (from as usize, to as usize);
                mask.is(|at| if at % to < from { Byte::Of(0, (at / to * from + at % to) as u8) } else { Byte::Zero })
            })?;
        Some(self.extend(false, from, shape.with_lane(to), x))
    }

    /// Copies of the first lane.
    pub(super) fn broadcast(&mut self, mask: Mask, rm: Source, is_float: bool) -> Option<Source> {
        let reads = [B1, B2, B4, B8].into_iter().find(|&width| mask.is(|at| Byte::Of(0, at as u8 % width as u8)))?;
        let op = match reads {
            _ if !self.has(Features::AVX2) => return None,
            B1 => Vpbroadcastb,
            B2 => Vpbroadcastw,
            B4 if is_float => Vbroadcastss,
            B4 => Vpbroadcastd,
            _ if is_float && mask.size == B32 => Vbroadcastsd,
            _ => Vpbroadcastq,
        };
        Some(self.push(Step { rm, reads, ..Step::new(op, mask.size) }))
    }
}
