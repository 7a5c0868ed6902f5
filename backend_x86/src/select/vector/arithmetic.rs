//! Binary arithmetic and logic.

use super::recipe::{Recipe, Shape, Source};
use crate::Features;
use crate::machine::Op::{self, *};
use crate::machine::Size;
use pilaster_ir::{Opcode, Value};

pub const ADDS: [Op; 4] = [Paddb, Paddw, Paddd, Paddq];
pub const SUBTRACTS: [Op; 4] = [Psubb, Psubw, Psubd, Psubq];

impl Recipe<'_> {
    pub fn arithmetic(&mut self, opcode: Opcode, shape: Shape, x: Value, y: Value) -> Option<Source> {
        let op = match opcode {
            Opcode::FAdd => shape.by_precision(Addps, Addpd),
            Opcode::FSub => shape.by_precision(Subps, Subpd),
            Opcode::FMul => shape.by_precision(Mulps, Mulpd),
            Opcode::FDiv => shape.by_precision(Divps, Divpd),
            Opcode::And => return Some(self.and(shape, x, y)),
            Opcode::Or if let Some(products) = self.high_products(shape, x, y) => return Some(products),
            Opcode::Or => self.logic(Por, shape),
            Opcode::Xor => self.logic(Pxor, shape),
            _ if !self.has_integers(shape.size) => return None,
            Opcode::Add if let Some(sum) = self.add_neighbours(shape, x, y) => return Some(sum),
            Opcode::Add => shape.by_lane(ADDS),
            Opcode::Sub if let Some(average) = self.average(shape, x, y) => return Some(average),
            Opcode::Sub => shape.by_lane(SUBTRACTS),
            Opcode::Mul => return Some(self.multiply_values(shape, x, y)),
            _ => return None,
        };
        let is_ordered = matches!(opcode, Opcode::Sub | Opcode::FSub | Opcode::FDiv);
        let [a, rm] = if is_ordered { [x.into(), y.into()] } else { self.commuted(x, y) };
        Some(self.binary(op, shape.size, a, rm))
    }

    /// A logical instruction for integers, or its twin for floats where that is faster or the only one.
    pub fn logic(&self, op: Op, shape: Shape) -> Op {
        match op {
            _ if !shape.is_float && self.has_integers(shape.size) => op,
            Pand => Andps,
            Pandn => Andnps,
            Por => Orps,
            _ => Xorps,
        }
    }

    pub fn logical(&mut self, op: Op, shape: Shape, a: Source, rm: Source) -> Source {
        self.binary(self.logic(op, shape), shape.size, a, rm)
    }

    /// What `value` is the complement of.
    pub fn complemented(&self, value: Value) -> Option<Value> {
        let [x, y] = self.operands_of(self.uncast(value), Opcode::Xor)?;
        self.is_all_ones(y).then_some(x)
    }

    fn and(&mut self, shape: Shape, x: Value, y: Value) -> Source {
        for (x, y) in [(x, y), (y, x)] {
            if let Some(inverted) = self.complemented(x) {
                return self.logical(Pandn, shape, inverted.into(), y.into());
            }
        }
        let [a, rm] = self.commuted(x, y);
        self.logical(Pand, shape, a, rm)
    }

    fn multiply_values(&mut self, shape: Shape, x: Value, y: Value) -> Source {
        let is_slow = shape.lane != Size::B2 && !(shape.lane == Size::B4 && self.has(Features::SSE41));
        if is_slow && let Some(product) = self.multiply_by_shifting(shape, x, y) {
            return product;
        } else if is_slow
            && shape.lane == Size::B4
            && let Some(product) = self.multiply_short(shape, x, y)
        {
            return product;
        } else if shape.lane != Size::B8 {
            let [a, rm] = self.commuted(x, y);
            return self.multiply(shape, a, rm);
        }
        if let (Some(x), Some(y), true) = (self.signed_half(x), self.signed_half(y), self.has(Features::SSE41)) {
            return self.binary(Pmuldq, shape.size, x.into(), y.into());
        }
        let halves = [x, y].map(|value| self.unsigned_half(value));
        let [x, y] = [halves[0].unwrap_or(x), halves[1].unwrap_or(y)].map(Source::from);
        self.multiply_words(shape.size, [x, y], halves.map(|half| half.is_none()))
    }

    /// The product with a constant that is a power of two, or next to one.
    fn multiply_by_shifting(&mut self, shape: Shape, x: Value, y: Value) -> Option<Source> {
        let factor = self.splat(y).filter(|&factor| factor > 1 && factor < shape.sign_bit())?;
        let mut ways = [(factor, None), (factor - 1, Some(ADDS)), (factor + 1, Some(SUBTRACTS))].into_iter();
        let (power, correction) = ways.find(|way| way.0.is_power_of_two())?;
        let shifted = match power {
            2 => self.binary(shape.by_lane(ADDS), shape.size, x.into(), x.into()),
            _ => self.shift_by_constant(Opcode::Shl, shape, x.into(), power.ilog2()),
        };
        Some(correction.map_or(shifted, |ops| self.binary(shape.by_lane(ops), shape.size, shifted, x.into())))
    }

    /// If the 64-bit lanes of `value` are unsigned 32-bit numbers, a value with those in its lanes' low halves.
    fn unsigned_half(&self, value: Value) -> Option<Value> {
        let fits = |value| self.lanes(value).is_some_and(|lanes| lanes.iter().flatten().all(|&lane| lane >> 32 == 0));
        if let Some([whole, mask]) = self.operands_of(value, Opcode::And) {
            return if self.splat(mask) == Some(u32::MAX.into()) { Some(whole) } else { fits(mask).then_some(value) };
        }
        let is_shifted = self.operands_of(value, Opcode::LShr).is_some_and(|[_, count]| self.splat(count) >= Some(32));
        (is_shifted || fits(value) || self.operands_of::<1>(value, Opcode::ZExt).is_some()).then_some(value)
    }

    /// As [`Self::unsigned_half`], for signed numbers.
    fn signed_half(&self, value: Value) -> Option<Value> {
        let by_half =
            |value, opcode| self.operands_of(value, opcode).filter(|&[_, count]| self.splat(count) == Some(32));
        if let Some([high, _]) = by_half(value, Opcode::AShr) {
            return Some(by_half(high, Opcode::Shl).map_or(value, |[whole, _]| whole));
        }
        let fits = self
            .lanes(value)
            .is_some_and(|lanes| lanes.iter().flatten().all(|&lane| i32::try_from(lane as i64).is_ok()));
        (fits || self.operands_of::<1>(value, Opcode::SExt).is_some()).then_some(value)
    }

    pub fn multiply(&mut self, shape: Shape, x: Source, y: Source) -> Source {
        let size = shape.size;
        match shape.lane {
            Size::B1 => {
                let words = shape.with_lane(Size::B2);
                let even = self.binary(Pmullw, size, x, y);
                let even = self.with_splat(Pand, words, even, 0x00ff);
                let (high_x, high_y) = (self.shifted(PsrlwImm, size, x, 8), self.with_splat(Pand, words, y, 0xff00));
                let odd = self.binary(Pmullw, size, high_x, high_y);
                self.binary(Por, size, even, odd)
            }
            Size::B2 => self.binary(Pmullw, size, x, y),
            Size::B4 if self.has(Features::SSE41) => self.binary(Pmulld, size, x, y),
            Size::B4 => {
                let [odd_x, odd_y] = [x, y].map(|source| self.unary_imm(Pshufd, size, source, 0xf5));
                let (even, odd) = (self.binary(Pmuludq, size, x, y), self.binary(Pmuludq, size, odd_x, odd_y));
                let products = self.binary_imm(Shufps, size, even, odd, 0x88);
                self.unary_imm(Pshufd, size, products, 0xd8)
            }
            _ => self.multiply_words(size, [x, y], [true; 2]),
        }
    }

    /// Long multiplication of 64-bit lanes, which passes over the high halves that are not wanted.
    fn multiply_words(&mut self, size: Size, [x, y]: [Source; 2], has_high_half: [bool; 2]) -> Source {
        let mut cross = None;
        for ((whole, other), _) in [(x, y), (y, x)].into_iter().zip(has_high_half).filter(|pair| pair.1) {
            let high = self.unary_imm(Pshufd, size, whole, 0xf5);
            let product = self.binary(Pmuludq, size, high, other);
            cross = Some(cross.map_or(product, |sum| self.binary(Paddq, size, sum, product)));
        }
        let low = self.binary(Pmuludq, size, x, y);
        let Some(cross) = cross else { return low };
        let cross = self.shifted(PsllqImm, size, cross, 32);
        self.binary(Paddq, size, low, cross)
    }
}
