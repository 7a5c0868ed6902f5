//! Shifts. Before AVX2 the machine shifts all lanes by one count, and it never shifts bytes.

use super::arithmetic::{ADDS, SUBTRACTS};
use super::recipe::{Recipe, Shape, Source, Step};
use crate::Features;
use crate::machine::Op::{self, *};
use crate::machine::Size;
use pilaster_ir::{Indices, Opcode, Value};

/// The instructions that shift by an immediate, by a register's low word, and lane by lane.
fn instructions(opcode: Opcode, lane: Size) -> (Op, Op, Option<Op>) {
    match (opcode, lane) {
        (Opcode::Shl, Size::B8) => (PsllqImm, Psllq, Some(Vpsllvq)),
        (Opcode::Shl, Size::B4) => (PslldImm, Pslld, Some(Vpsllvd)),
        (Opcode::Shl, _) => (PsllwImm, Psllw, None),
        (_, Size::B8) => (PsrlqImm, Psrlq, Some(Vpsrlvq)),
        (Opcode::LShr, Size::B4) => (PsrldImm, Psrld, Some(Vpsrlvd)),
        (Opcode::LShr, _) => (PsrlwImm, Psrlw, None),
        (_, Size::B4) => (PsradImm, Psrad, Some(Vpsravd)),
        _ => (PsrawImm, Psraw, None),
    }
}

impl Recipe<'_> {
    pub fn shift(&mut self, opcode: Opcode, shape: Shape, x: Value, count: Value) -> Option<Source> {
        if !self.has_integers(shape.size) {
            return None;
        }
        let (x, bits) = (x.into(), u64::from(shape.lane.bits()));
        if let Some(count) = self.splat(count) {
            return Some(self.shift_by_constant(opcode, shape, x, (count % bits) as u32));
        }
        if opcode == Opcode::Shl
            && (shape.lane <= Size::B2 || (shape.lane == Size::B4 && !self.has(Features::AVX2)))
            && let Some(counts) = self.lanes(count)
        {
            let factors = self.constant(shape, |lane| 1 << (counts[lane].unwrap_or(0) % bits));
            return Some(self.multiply(shape, x, factors));
        }
        if opcode == Opcode::AShr && shape.lane == Size::B8 {
            let sign = self.constant(shape, |_| shape.sign_bit());
            let [shifted, sign] = [x, sign].map(|source| self.shift_by_vector(Opcode::LShr, shape, source, count));
            return Some(self.spread_sign(shape, shifted, sign));
        }
        Some(self.shift_by_vector(opcode, shape, x, count))
    }

    /// Turns a logical shift into an arithmetic one, given where the sign bit has gone.
    fn spread_sign(&mut self, shape: Shape, shifted: Source, sign: Source) -> Source {
        let flipped = self.binary(Pxor, shape.size, shifted, sign);
        self.binary(shape.by_lane(SUBTRACTS), shape.size, flipped, sign)
    }

    pub fn shift_by_constant(&mut self, opcode: Opcode, shape: Shape, x: Source, count: u32) -> Source {
        let (size, (op, ..)) = (shape.size, instructions(opcode, shape.lane));
        match (opcode, shape.lane) {
            _ if count == 0 => x,
            (Opcode::Shl, _) if count == 1 => self.binary(shape.by_lane(ADDS), size, x, x),
            (Opcode::AShr, Size::B1 | Size::B8) if count == shape.lane.bits() - 1 => self.negative_lanes(shape, x),
            (Opcode::AShr, Size::B1 | Size::B8) => {
                let shifted = self.shift_by_constant(Opcode::LShr, shape, x, count);
                let sign = self.constant(shape, |_| shape.sign_bit() >> count);
                self.spread_sign(shape, shifted, sign)
            }
            (_, Size::B1) => {
                let words = self.shifted(op, size, x, count);
                self.with_splat(Pand, shape, words, if opcode == Opcode::Shl { 0xff << count } else { 0xff >> count })
            }
            _ => self.shifted(op, size, x, count),
        }
    }

    /// All ones in the lanes whose sign bit is set.
    pub fn negative_lanes(&mut self, shape: Shape, x: Source) -> Source {
        match shape.lane {
            Size::B1 => {
                let zero = self.zero(shape.size);
                self.binary(Pcmpgtb, shape.size, zero, x)
            }
            Size::B8 => {
                let high = self.unary_imm(Pshufd, shape.size, x, 0xf5);
                self.shifted(PsradImm, shape.size, high, 31)
            }
            lane => self.shifted(instructions(Opcode::AShr, lane).0, shape.size, x, lane.bits() - 1),
        }
    }

    fn shift_by_vector(&mut self, opcode: Opcode, shape: Shape, x: Source, counts: Value) -> Source {
        let (_, uniform, by_lane) = instructions(opcode, shape.lane);
        if let Some(op) = by_lane.filter(|_| self.has(Features::AVX2)) {
            return self.binary(op, shape.size, x, counts.into());
        }
        let by_count_in = |this: &mut Self, lane: usize| {
            let count = this.isolated_lane(shape, counts.into(), lane);
            this.push(Step { a: x, rm: count, reads: Size::B16, ..Step::new(uniform, shape.size) })
        };
        match shape.lane {
            Size::B2 | Size::B4 | Size::B8 if self.is_uniform(counts) => by_count_in(self, 0),
            Size::B8 => {
                let [low, high] = [0, 1].map(|lane| by_count_in(self, lane));
                self.binary(MergeSd, shape.size, high, low)
            }
            Size::B4 => {
                let [first, second, third, fourth] = [0, 1, 2, 3].map(|lane| by_count_in(self, lane));
                let low = self.binary(Punpcklqdq, shape.size, first, second);
                let high = self.binary(Punpckhqdq, shape.size, third, fourth);
                self.binary_imm(Shufps, shape.size, low, high, 0xcc)
            }
            _ => self.shift_bit_by_bit(opcode, shape, x, counts.into()),
        }
    }

    /// Whether every lane of `value` is a copy of one lane of another vector.
    fn is_uniform(&self, value: Value) -> bool {
        let Some(inst) = self.function.defining_inst(value) else { return false };
        self.function.opcode(inst) == Opcode::ShuffleVector && {
            let mask = self.module.indices(self.function.detail(inst));
            mask.iter().all(|&lane| lane == mask[0] && lane != Indices::POISON_LANE)
        }
    }

    /// One lane of the low half, as a 64-bit number.
    fn isolated_lane(&mut self, shape: Shape, vector: Source, lane: usize) -> Source {
        let (bytes, bits) = (shape.lane.bytes(), shape.lane.bits());
        let (word, within) = (lane as u32 * bytes / 8, lane as u32 * bits % 64);
        let word = if word == 0 { vector } else { self.unary_imm(Pshufd, Size::B16, vector, 0xee) };
        if within == 0 && bits < 64 {
            let mask = self.constant(Shape { size: Size::B16, ..shape.with_lane(Size::B8) }, |_| (1 << bits) - 1);
            return self.binary(Pand, Size::B16, word, mask);
        }
        self.shifted(PsrlqImm, Size::B16, word, within)
    }

    /// For each bit of the counts, shifts the lanes that have it set.
    fn shift_bit_by_bit(&mut self, opcode: Opcode, shape: Shape, mut x: Source, counts: Source) -> Source {
        for bit in 0..shape.lane.bits().ilog2() {
            let in_sign = self.shifted(PsllwImm, shape.size, counts, shape.lane.bits() - 1 - bit);
            let mask = self.negative_lanes(shape, in_sign);
            let shifted = self.shift_by_constant(opcode, shape, x, 1 << bit);
            x = self.blend(shape, mask, shifted, x);
        }
        x
    }
}
