//! Integers of illegal widths: narrow ones in the next wider integer, and wide ones in words.

mod bits;
mod bounded;
mod divide;
mod shift;
mod words;

use super::arithmetic::extension;
use super::rebuild::{Rebuild, Values};
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    /// The parts of an integer, with the bits above its width filled by an extension.
    pub fn extended_pieces(&mut self, value: Value, signed: bool) -> Values {
        let mut pieces = self.parts(value);
        let (bits, last) = (self.width(self.ty(value)), pieces.len() - 1);
        let piece = self.ty(pieces[last]);
        let (used, room) = (bits - 64 * last as u32, self.width(piece));
        if used < room {
            pieces[last] = if signed {
                let raised = self.shl_by(pieces[last], room - used);
                self.ashr_by(raised, room - used)
            } else {
                let mask = self.ones(piece, 0..used);
                self.and(pieces[last], mask)
            };
        }
        pieces
    }

    /// `trunc`, `zext` or `sext`.
    pub fn lower_resize(&mut self, value: Value, opcode: Opcode, ty: Type) -> Value {
        let (form, signed) = (self.machine.form(ty), opcode == Opcode::SExt);
        let count = form.part_count();
        let mut pieces = match opcode {
            Opcode::Trunc => (0..count).map(|index| self.part(value, index)).collect(),
            _ => self.extended_pieces(value, signed),
        };
        pieces[0] = self.resize(extension(signed), pieces[0], form.part_type(self.types, ty, 0));
        if pieces.len() < count as usize {
            let fill = if signed { self.ashr_by(pieces[pieces.len() - 1], 63) } else { self.zero(Type::I64) };
            pieces.resize(count as usize, fill);
        }
        self.join(ty, &pieces)
    }

    pub fn lower_integer_binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        use Opcode::*;
        let ty = self.ty(left);
        if ty == Type::I1 {
            // The only divisor is one, and the only shift count is zero.
            return match opcode {
                Add | Sub => self.xor(left, right),
                Mul => self.and(left, right),
                URem | SRem => self.zero(ty),
                _ => left,
            };
        }
        let (lefts, rights) = match opcode {
            Add | Sub | Mul | And | Or | Xor => (self.parts(left), self.parts(right)),
            Shl => (self.parts(left), self.extended_pieces(right, false)),
            LShr | AShr => (self.extended_pieces(left, opcode == AShr), self.extended_pieces(right, false)),
            _ => {
                let signed = matches!(opcode, SDiv | SRem);
                (self.extended_pieces(left, signed), self.extended_pieces(right, signed))
            }
        };
        let results = match opcode {
            _ if lefts.len() == 1 || matches!(opcode, And | Or | Xor) => {
                lefts.iter().zip(rights).map(|(&left, right)| self.binary(opcode, left, right)).collect()
            }
            Add | Sub => self.add_words(opcode, &lefts, &rights),
            Mul => self.multiply_words(&lefts, &rights),
            Shl | LShr | AShr => self.shift_words(opcode, &lefts, rights[0]),
            _ => self.divide_words(opcode, &lefts, &rights),
        };
        self.join(ty, &results)
    }

    pub fn lower_integer_compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let signed = predicate.is_signed();
        if self.ty(left) == Type::I1 {
            let [left, right] = [left, right].map(|bit| self.cast(extension(signed), bit, Type::I8));
            return self.icmp(predicate, left, right);
        }
        let (lefts, rights) = (self.extended_pieces(left, signed), self.extended_pieces(right, signed));
        match (&lefts[..], &rights[..]) {
            (&[left], &[right]) => self.icmp(predicate, left, right),
            _ => self.compare_words(predicate, &lefts, &rights),
        }
    }
}
