//! Comparisons, which yield lanes of all ones or all zeros, and the selects that take such lanes.

use super::recipe::{Recipe, Shape, Source, Step};
use crate::Features;
use crate::machine::Op::*;
use crate::machine::Size;
use pilaster_ir::{FloatPredicate, IntPredicate, Intrinsic, Opcode, Value};

impl Recipe<'_> {
    pub fn compare_integers(&mut self, shape: Shape, predicate: IntPredicate, x: Value, y: Value) -> Option<Source> {
        if !self.has_integers(shape.size) {
            return None;
        }
        let (mask, is_inverted) = self.compare_or_inverse(shape, predicate, x, y);
        Some(if is_inverted { self.with_splat(Pxor, shape, mask, u64::MAX) } else { mask })
    }

    /// The lanes for which the predicate holds, or else, with `true`, those for which it does not.
    fn compare_or_inverse(&mut self, shape: Shape, predicate: IntPredicate, x: Value, y: Value) -> (Source, bool) {
        use IntPredicate::*;
        if predicate.is_equality() {
            let [a, rm] = self.commuted(x, y);
            return (self.equal(shape, a, rm), predicate == Ne);
        }
        if predicate == Slt && self.is_zero(y) {
            return (self.negative_lanes(shape, x.into()), false);
        }
        let is_strict = matches!(predicate, Sgt | Slt | Ugt | Ult);
        // From here on the question is whether `x > y`.
        let [mut x, mut y] = if matches!(predicate, Sgt | Sle | Ugt | Ule) { [x, y] } else { [y, x] }.map(Source::from);
        if !predicate.is_signed() {
            if !is_strict && let Some(minimum) = self.extremum(Intrinsic::UMin, shape) {
                let least = self.binary(minimum, shape.size, x, y);
                return (self.equal(shape, least, x), false);
            }
            [x, y] = [x, y].map(|source| self.flip_signs(shape, source));
        }
        (self.greater(shape, x, y), !is_strict)
    }

    fn flip_signs(&mut self, shape: Shape, source: Source) -> Source {
        match source {
            Source::Value(value) if let Some(lanes) = self.lanes(value) => {
                self.constant(shape, |lane| lanes[lane].unwrap_or(0) ^ shape.sign_bit())
            }
            _ => self.with_splat(Pxor, shape, source, shape.sign_bit()),
        }
    }

    fn equal(&mut self, shape: Shape, x: Source, y: Source) -> Source {
        if shape.lane != Size::B8 || self.has(Features::SSE41) {
            return self.binary(shape.by_lane([Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq]), shape.size, x, y);
        }
        let halves = self.binary(Pcmpeqd, shape.size, x, y);
        let swapped = self.unary_imm(Pshufd, shape.size, halves, 0xb1);
        self.binary(Pand, shape.size, swapped, halves)
    }

    fn greater(&mut self, shape: Shape, x: Source, y: Source) -> Source {
        let size = shape.size;
        if shape.lane != Size::B8 || self.has(Features::SSE42) {
            return self.binary(shape.by_lane([Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq]), size, x, y);
        }
        // Where the high halves are equal, the borrow out of the low halves fills the difference's high half.
        let (difference, equal) = (self.binary(Psubq, size, y, x), self.binary(Pcmpeqd, size, x, y));
        let (by_low, by_high) = (self.binary(Pand, size, difference, equal), self.binary(Pcmpgtd, size, x, y));
        let either = self.binary(Por, size, by_low, by_high);
        self.unary_imm(Pshufd, size, either, 0xf5)
    }

    pub fn compare_floats(&mut self, shape: Shape, predicate: FloatPredicate, x: Source, y: Source) -> Source {
        use FloatPredicate::*;
        let code = match predicate {
            False => return self.zero(shape.size),
            True => return self.constant(shape, |_| u64::MAX),
            Ogt | Oge | Ule | Ult => return self.compare_floats(shape, predicate.swapped(), y, x),
            One | Ueq if !self.has(Features::AVX) => {
                let (parts, join) = if predicate == One { ([Ord, Une], Andps) } else { ([Uno, Oeq], Orps) };
                let [first, second] = parts.map(|part| self.compare_floats(shape, part, x, y));
                return self.binary(join, shape.size, first, second);
            }
            Oeq => 0,
            Olt => 1,
            Ole => 2,
            Uno => 3,
            Une => 4,
            Uge => 5,
            Ugt => 6,
            Ord => 7,
            Ueq => 8,
            One => 12,
        };
        self.binary_imm(shape.by_precision(Cmpps, Cmppd), shape.size, x, y, code)
    }

    pub fn select(&mut self, shape: Shape, mask: Value, then: Value, otherwise: Value) -> Option<Source> {
        self.shape_of(mask).filter(|mask| (mask.size, mask.lane) == (shape.size, shape.lane))?;
        if let Some(extremum) = self.select_as_extremum(shape, mask, then, otherwise) {
            return Some(extremum);
        }
        let (mask, is_inverted) = self.mask_or_inverse(mask);
        let (then, otherwise) = if is_inverted { (otherwise, then) } else { (then, otherwise) };
        Some(if self.is_zero(otherwise) {
            self.logical(Pand, shape, mask, then.into())
        } else if self.is_zero(then) {
            self.logical(Pandn, shape, mask, otherwise.into())
        } else if self.is_all_ones(then) {
            self.logical(Por, shape, mask, otherwise.into())
        } else {
            self.blend(shape, mask, then.into(), otherwise.into())
        })
    }

    /// A select can exchange its arms for nothing, so it does without the last step of some comparisons.
    fn mask_or_inverse(&mut self, mask: Value) -> (Source, bool) {
        use IntPredicate::*;
        if let Some(inverse) = self.complemented(mask) {
            return (inverse.into(), true);
        }
        if let (Some([x, y]), Some(inst)) = (self.operands_of(mask, Opcode::ICmp), self.function.defining_inst(mask))
            && let predicate @ (Ne | Sge | Sle) = self.function.detail(inst)
            && let Some(shape) = self.shape_of(x).filter(|shape| self.has_integers(shape.size))
        {
            return self.compare_or_inverse(shape, predicate, x, y);
        }
        (mask.into(), false)
    }

    /// `minps` is exactly `x < y ? x : y`, and `maxps` is `x > y ? x : y`.
    fn select_as_extremum(&mut self, shape: Shape, mask: Value, then: Value, otherwise: Value) -> Option<Source> {
        let compared = self.operands_of(mask, Opcode::FCmp)?;
        let predicate: FloatPredicate = self.function.detail(self.function.defining_inst(mask)?);
        let op = match (predicate, compared == [then, otherwise]) {
            (_, false) if compared != [otherwise, then] => return None,
            (FloatPredicate::Olt, true) | (FloatPredicate::Ogt, false) => shape.by_precision(Minps, Minpd),
            (FloatPredicate::Ogt, true) | (FloatPredicate::Olt, false) => shape.by_precision(Maxps, Maxpd),
            _ => return None,
        };
        Some(self.binary(op, shape.size, then.into(), otherwise.into()))
    }

    /// The lanes of `then` where `mask` is all ones, and those of `otherwise` where it is zero.
    pub fn blend(&mut self, shape: Shape, mask: Source, then: Source, otherwise: Source) -> Source {
        let has_instruction = self.has(Features::SSE41) && (shape.lane >= Size::B4 || self.has_integers(shape.size));
        if !has_instruction {
            let (taken, kept) = (self.logical(Pand, shape, then, mask), self.logical(Pandn, shape, mask, otherwise));
            return self.logical(Por, shape, taken, kept);
        }
        let op = match self.has(Features::AVX) {
            true => shape.by_lane([Vpblendvb, Vpblendvb, Vblendvps, Vblendvpd]),
            false => shape.by_lane([Pblendvb, Pblendvb, Blendvps, Blendvpd]),
        };
        self.push(Step { a: otherwise, b: mask, rm: then, ..Step::new(op, shape.size) })
    }
}
