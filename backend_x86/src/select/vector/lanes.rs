//! Single lanes, to and from scalars.

use super::recipe::{Recipe, Shape, Source, Step};
use super::shuffle::{Byte, Mask};
use crate::Features;
use crate::machine::Op::{self, *};
use crate::machine::{Class, Size};
use pilaster_ir::{Opcode, Value, zero_extend};

impl Recipe<'_> {
    /// An index out of range gives poison, so any lane will do.
    fn lane_index(&self, shape: Shape, index: Value) -> Option<usize> {
        Some(zero_extend(self.function.as_int(index)?, self.function.ty(index).int_bits()?) as usize % shape.lanes())
    }

    /// A constant index as a half and a lane within it.
    fn position(&self, shape: Shape, index: Value) -> Option<(usize, u32)> {
        let (index, per_half) = (self.lane_index(shape, index)?, 16 / shape.lane as usize);
        Some((index / per_half, (index % per_half) as u32))
    }

    pub fn extract(&mut self, vector: Value, index: Value) -> Option<Source> {
        let shape = self.shape_of(vector)?;
        let (half, lane) = self.position(shape, index)?;
        let (x, size) = (self.half(vector.into(), half), shape.lane.widened());
        let to_integer =
            |op: Op, a, rm, imm: u32| Step { a, rm, imm: imm as i32, class: Class::Int, ..Step::new(op, size) };
        let step = match shape.lane {
            Size::B2 if lane != 0 => to_integer(Pextrw, Source::None, x, lane),
            _ if lane != 0 && !shape.is_float && self.has(Features::SSE41) => {
                to_integer(if shape.lane == Size::B1 { Pextrb } else { Pextrd }, x, Source::None, lane)
            }
            Size::B1 if lane != 0 => {
                let word = self.push(to_integer(Pextrw, Source::None, x, lane / 2));
                if lane % 2 == 0 {
                    return Some(word);
                }
                to_integer(ShrImm, word, Source::None, 8)
            }
            _ => {
                let order = if shape.lane == Size::B8 { 0xee } else { 0x55 * lane };
                let first = if lane == 0 { x } else { self.unary_imm(Pshufd, Size::B16, x, order) };
                if shape.is_float {
                    return Some(first);
                }
                to_integer(MovFromVector, first, Source::None, 0)
            }
        };
        Some(self.push(step))
    }

    pub fn insert(&mut self, shape: Shape, vector: Value, element: Value, index: Value) -> Option<Source> {
        let (half, lane) = self.position(shape, index)?;
        let clears_the_rest = !shape.is_float && shape.lane >= Size::B4;
        if (half, lane) == (0, 0) && (self.is_undefined(vector) || (clears_the_rest && self.is_zero(vector))) {
            return Some(self.in_first_lane(shape, element));
        }
        let (part, per_half) = (self.half(vector.into(), half), 16 / shape.lane as usize);
        let insertion = |op: Op, size: Size, imm: u32| Step {
            a: part,
            rm: element.into(),
            imm: imm as i32,
            reads: shape.lane,
            ..Step::new(op, size)
        };
        let part = match shape.lane {
            Size::B2 => self.push(insertion(Pinsrw, Size::B16, lane)),
            Size::B1 if self.has(Features::SSE41) => self.push(insertion(Pinsrb, Size::B16, lane)),
            size if !shape.is_float && self.has(Features::SSE41) => self.push(insertion(Pinsrd, size, lane)),
            Size::B4 if self.has(Features::SSE41) => self.push(insertion(Insertps, Size::B16, lane << 4)),
            _ => {
                let (scalar, defined) =
                    (self.in_first_lane(shape, element), self.defined_lanes(vector, shape) >> (half * per_half));
                let mask = Mask::from_fn(Size::B16, |byte| match (byte / shape.lane as usize) as u32 {
                    at if at == lane => Byte::Of(1, (byte % shape.lane as usize) as u8),
                    at if defined >> at & 1 == 1 => Byte::Of(0, byte as u8),
                    _ => Byte::Any,
                });
                self.shuffle(mask, [part, scalar], shape.is_float)
            }
        };
        Some(if shape.size == Size::B32 { self.with_half(vector.into(), half, part) } else { part })
    }

    fn in_first_lane(&mut self, shape: Shape, element: Value) -> Source {
        match shape.is_float {
            true => element.into(),
            false => self.push(Step { rm: element.into(), ..Step::new(MovToVector, shape.lane.widened()) }),
        }
    }

    /// A bit for each lane, unless the vector is being built from nothing and that lane has not been set.
    fn defined_lanes(&self, mut vector: Value, shape: Shape) -> u32 {
        let mut set = 0;
        for _ in 0..shape.lanes() {
            if self.is_undefined(vector) {
                return set;
            }
            let Some([earlier, _, index]) = self.operands_of(vector, Opcode::InsertElement) else { break };
            let Some(lane) = self.lane_index(shape, index) else { break };
            (vector, set) = (earlier, set | 1 << lane);
        }
        u32::MAX
    }

    /// The sign bits of all lanes, as an integer.
    pub fn signs(&mut self, shape: Shape, x: Source) -> Option<Source> {
        let (op, size, rm) = match shape.lane {
            Size::B1 if !self.has_integers(shape.size) => return None,
            Size::B1 => (Pmovmskb, shape.size, x),
            Size::B2 => {
                let high = if shape.size == Size::B32 { self.half(x, 1) } else { self.zero(Size::B16) };
                (Pmovmskb, Size::B16, self.binary(Packsswb, Size::B16, x, high))
            }
            _ => (shape.by_precision(Movmskps, Movmskpd), shape.size, x),
        };
        Some(self.push(Step { rm, class: Class::Int, ..Step::new(op, size) }))
    }
}
