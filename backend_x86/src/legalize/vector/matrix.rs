//! Matrices, which are vectors that hold one column after another. Each element is computed by itself.

use crate::legalize::rebuild::{Rebuild, Values};
use alloc::vec::Vec;
use pilaster_ir::Intrinsic::*;
use pilaster_ir::*;

/// The most multiplications in one product, all of which become code.
const MAX_MULTIPLICATIONS: u64 = 1 << 20;

impl Rebuild<'_, '_> {
    pub fn lower_matrix(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let size = |back: usize| self.immediate(arguments[arguments.len() - back]);
        let (rows, columns, first) = (size(2), size(1), self.ty(arguments[0]));
        let has_shape = |ty, rows, columns| u64::from(self.lane_count(ty)) == rows * columns;
        match intrinsic {
            MatrixTranspose if has_shape(ty, rows, columns) => {
                let order = Vec::from_iter((0..rows * columns).map(|at| (at % columns * rows + at / columns) as u32));
                Some(self.shuffle(arguments[0], arguments[0], &order))
            }
            MatrixMultiply
                if let (second, inner, rows) = (self.ty(arguments[1]), rows, size(3))
                    && has_shape(first, rows, inner)
                    && has_shape(second, inner, columns)
                    && has_shape(ty, rows, columns)
                    && [first, second].iter().all(|&factor| self.types.scalar(factor) == self.types.scalar(ty))
                    && !self.types.is_pointer(self.types.scalar(ty))
                    && rows * inner * columns <= MAX_MULTIPLICATIONS =>
            {
                Some(self.multiply_matrices(ty, arguments[0], arguments[1], rows as usize))
            }
            MatrixLoad if has_shape(ty, rows, columns) => {
                let loads = self.access_elements(ty, None, arguments, rows);
                Some(self.join_lanes(ty, &loads))
            }
            MatrixStore if has_shape(first, rows, columns) => {
                let lanes = self.lanes(arguments[0]);
                self.access_elements(first, Some(&lanes), &arguments[1..], rows);
                None
            }
            _ => Some(self.refuse_intrinsic(intrinsic, if ty == Type::VOID { first } else { ty })),
        }
    }

    fn multiply_matrices(&mut self, ty: Type, left: Value, right: Value, rows: usize) -> Value {
        let is_float = self.types.scalar(ty).is_float();
        let (times, plus) = if is_float { (Opcode::FMul, Opcode::FAdd) } else { (Opcode::Mul, Opcode::Add) };
        let (left, right, mut lanes) = (self.lanes(left), self.lanes(right), Values::new());
        for column in right.chunks(left.len() / rows) {
            for row in 0..rows {
                let factors = left[row..].iter().step_by(rows).zip(column);
                let terms: Values = factors.map(|(&left, &right)| self.binary(times, left, right)).collect();
                lanes.extend(terms.into_iter().reduce(|sum, term| self.binary(plus, sum, term)));
            }
        }
        self.join_lanes(ty, &lanes)
    }

    /// Loads each element of a matrix of type `ty`, or stores each of `stored`. `place` starts with the address, the
    /// elements from one column to the next, and whether the accesses are volatile.
    fn access_elements(&mut self, ty: Type, stored: Option<&[Value]>, place: &[Value], rows: u64) -> Values {
        let (element, stride) = (self.types.scalar(ty), self.resize(Opcode::ZExt, place[1], Type::I64));
        let flags = if self.immediate(place[2]) == 0 { Flags::NONE } else { Flags::VOLATILE };
        let access = |opcode, ty| Operation::new(opcode, ty).with_flags(flags).with_detail(Access::plain(Align::ONE));
        let (mut column, mut loaded) = (place[0], Values::new());
        for at in 0..u64::from(self.lane_count(ty)) {
            if at > 0 && at % rows == 0 {
                column = self.element_address(element, column, stride);
            }
            let address = self.offset(column, (at % rows * self.types.size(element)) as i64);
            loaded.extend(match stored {
                Some(lanes) => self.emit(access(Opcode::Store, Type::VOID), &[lanes[at as usize], address], &[]),
                None => self.emit(access(Opcode::Load, element), &[address], &[]),
            });
        }
        loaded
    }
}
