//! Conversions. Where the lane counts differ, the low lanes are converted.

use super::recipe::{Recipe, Shape, Source, Step};
use super::shuffle::LOW_UNPACKS;
use crate::Features;
use crate::machine::Op::{self, *};
use crate::machine::Size::{self, *};
use pilaster_ir::{Opcode, Value};

const HIGH_UNPACKS: [Op; 4] = [Punpckhbw, Punpckhwd, Punpckhdq, Punpckhqdq];

impl Recipe<'_> {
    pub fn cast(&mut self, opcode: Opcode, to: Shape, value: Value) -> Option<Source> {
        let (from, x) = (self.shape_of(value)?, value.into());
        let common = to.size.min(from.size);
        Some(match (opcode, from.lane, to.lane) {
            (Opcode::ZExt | Opcode::SExt, ..) if let Some(whole) = self.upper_half_of(value, to) => {
                self.extend_by_unpacking(opcode == Opcode::SExt, from.lane, to, whole.into(), HIGH_UNPACKS)
            }
            (Opcode::ZExt | Opcode::SExt, ..) => self.extend(opcode == Opcode::SExt, from.lane, to, x),
            (Opcode::FPExt, B4, B8) => self.widening(Cvtps2pd, B4, to, x),
            (Opcode::SIToFP, B4, B8) => self.widening(Cvtdq2pd, B4, to, x),
            (Opcode::SIToFP, B4, B4) => self.unary(Cvtdq2ps, common, x),
            (Opcode::FPToSI, B4, B4) => self.unary(Cvttps2dq, common, x),
            (Opcode::FPTrunc, B8, B4) => self.unary(Cvtpd2ps, from.size, x),
            (Opcode::FPToSI, B8, B4) => self.unary(Cvttpd2dq, from.size, x),
            (Opcode::UIToFP, B4, B8) => {
                // An integer in the low bits of this number's fraction is added to it.
                let bias = ((1u64 << 52) as f64).to_bits();
                let extended = self.extend(false, B4, to, x);
                let biased = self.with_splat(Orps, to, extended, bias);
                self.with_splat(Subpd, to, biased, bias)
            }
            (Opcode::UIToFP, B4, B4) if self.has_integers(common) => {
                // Both halves convert exactly, so only the sum rounds.
                let shape = Shape { size: common, ..to };
                let halves = [self.with_splat(Pand, shape, x, 0xffff), self.shifted(PsrldImm, common, x, 16)];
                let [low, high] = halves.map(|half| self.unary(Cvtdq2ps, common, half));
                let high = self.with_splat(Mulps, shape, high, 65536f32.to_bits().into());
                self.binary(Addps, common, high, low)
            }
            (Opcode::FPToUI, B4, B4) if self.has_integers(common) => {
                // A number too large for the signed conversion gives the sign bit alone.
                let shape = Shape { size: common, ..to };
                let reduced = self.with_splat(Subps, shape, x, ((1u32 << 31) as f32).to_bits().into());
                let [small, excess] = [x, reduced].map(|source| self.unary(Cvttps2dq, common, source));
                let is_large = self.shifted(PsradImm, common, small, 31);
                let excess = self.binary(Pand, common, excess, is_large);
                self.binary(Por, common, small, excess)
            }
            _ => return None,
        })
    }

    /// An instruction that reads only as many narrow lanes as it writes wide ones.
    fn widening(&mut self, op: Op, from: Size, to: Shape, rm: Source) -> Source {
        let reads = Size::within(to.lanes() as u64 * u64::from(from.bytes()));
        self.push(Step { rm, reads, ..Step::new(op, to.size) })
    }

    pub fn extend(&mut self, is_signed: bool, from: Size, to: Shape, x: Source) -> Source {
        if !self.has_integers(to.size) {
            let half = Shape { size: B16, ..to };
            let rest = self.shifted(Psrldq, B16, x, half.lanes() as u32 * from.bytes());
            let [low, high] = [x, rest].map(|source| self.extend(is_signed, from, half, source));
            return self.with_half(low, 1, high);
        }
        if self.has(Features::SSE41) {
            let ops = match (from, to.lane) {
                (B1, B2) => [Pmovzxbw, Pmovsxbw],
                (B1, B4) => [Pmovzxbd, Pmovsxbd],
                (B1, _) => [Pmovzxbq, Pmovsxbq],
                (B2, B4) => [Pmovzxwd, Pmovsxwd],
                (B2, _) => [Pmovzxwq, Pmovsxwq],
                _ => [Pmovzxdq, Pmovsxdq],
            };
            return self.widening(ops[usize::from(is_signed)], from, to, x);
        }
        self.extend_by_unpacking(is_signed, from, to, x, LOW_UNPACKS)
    }

    /// The vector whose upper half has the lanes of `value` that are extended to `to`, where unpacking does that.
    fn upper_half_of(&self, value: Value, to: Shape) -> Option<Value> {
        let [whole, _] = self.operands_of(value, Opcode::ShuffleVector).filter(|_| !self.has(Features::SSE41))?;
        let mask = self.module.indices(self.function.detail(self.function.defining_inst(value)?));
        mask.iter().zip(mask.len() as u32 / 2..).take(to.lanes()).all(|(&lane, upper)| lane == upper).then_some(whole)
    }

    /// The first step takes one of `unpacks`, and so chooses the half of `x`.
    fn extend_by_unpacking(
        &mut self,
        is_signed: bool,
        from: Size,
        to: Shape,
        mut x: Source,
        mut unpacks: [Op; 4],
    ) -> Source {
        let mut shape = to.with_lane(from);
        // Signed lanes are repeated until they fill a lane that can be shifted arithmetically.
        let repeated = if is_signed { to.lane.min(B4) } else { from };
        while shape.lane < to.lane {
            let above = match is_signed {
                true if shape.lane < repeated => x,
                true => self.negative_lanes(shape, x),
                false => self.zero(B16),
            };
            x = self.binary(shape.by_lane(core::mem::replace(&mut unpacks, LOW_UNPACKS)), B16, x, above);
            shape.lane = Size::within(2 * u64::from(shape.lane.bytes()));
            if shape.lane == repeated {
                x = self.shift_by_constant(Opcode::AShr, shape, x, repeated.bits() - from.bits());
            }
        }
        x
    }
}
