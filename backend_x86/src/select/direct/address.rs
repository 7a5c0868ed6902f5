//! Pointers as memory operands, and `getelementptr`.

use super::Direct;
use super::place::{Kind, Place, Sort, small_sum};
use super::registers::GENERAL;
use crate::machine::*;
use pilaster_ir::{GepStep, GepWalk, Global, Inst, Type, Value};

impl Direct<'_, '_> {
    /// The memory that `pointer` points to.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn address(&mut self, pointer: Value) -> Rm {
        let place = self.place(pointer);
        match place.kind {
            Kind::Register | Kind::Borrowed => Rm::at(self.read(place)).plus(place.offset),
            Kind::Loaded | Kind::Spilled | Kind::Saved => {
                let base = self.take(GENERAL);
                self.emit(Row::new(Op::Mov, Size::B8).dst(base).rm(place.slot()));
                Rm::at(base).plus(place.offset)
            }
            Kind::Frame | Kind::Variable => place.slot().plus(place.offset),
            Kind::Symbol => Rm::global(Global::at(place.home)).plus(place.offset),
            Kind::DeferredAddress => self.deferred,
            _ => Rm::at(self.owned(pointer)),
        }
    }

    /// Leaves `address` to the next row, which has all the uses of `dest`.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn defer(&mut self, dest: Value, kind: Kind, address: Rm) {
        (self.deferred, self.deferred_registers) = (address, address.physical_registers());
        self.set(dest, kind, 0, 0);
    }

    #[inline]
    pub(super) fn element_address(&mut self, inst: Inst, base: Value, indices: &[Value]) -> Option<()> {
        let (function, (dest, _)) = (self.function, self.usual_dest(inst)?);
        let (offset, index) = match *indices {
            [zero, field]
                if function.as_int(zero) == Some(0)
                    && let Some(field) = function.as_int(field)
                    && let Some((_, offset)) =
                        self.select.module.types.element(function.detail(inst), field as u64) =>
            {
                (offset as i64, None)
            }
            _ => self.steps(function.detail(inst), indices)?,
        };
        let (offset, from) = (small_sum(0, offset)?, self.place(base));
        let needs_operand =
            from.kind == Kind::DeferredAddress || (from.kind == Kind::Register && from.last_use > self.end);
        if index.is_none() && !needs_operand {
            self.derive(dest, base, offset);
            return Some(());
        }
        let mut address = self.address(base);
        if small_sum(address.offset, offset.into()).is_none() || (index.is_some() && !address.takes_index()) {
            let register = self.take(GENERAL);
            self.emit(Row::new(Op::Lea, Size::B8).dst(register).rm(address));
            address = Rm::at(register);
        }
        if let Some((index, stride)) = index {
            let (index, shift) = self.scaled(index, stride);
            address = address.indexed(index, shift);
        }
        if self.is_for_next_row(self.tables.places[dest]) {
            self.defer(dest, Kind::DeferredAddress, address.plus(offset));
            return Some(());
        }
        let register = self.for_result(GENERAL);
        self.emit(Row::new(Op::Lea, Size::B8).dst(register).rm(address.plus(offset)));
        self.define(dest, register);
        Some(())
    }

    /// The constant offset, and the one index that is not constant with its stride. `None` if that is not all.
    fn steps(&self, element: Type, indices: &[Value]) -> Option<(i64, Option<(Value, i32)>)> {
        let (mut walk, mut offset, mut variable) = (GepWalk::new(element), 0i64, None);
        for &index in indices {
            let constant = self.function.as_int(index);
            match (walk.step(&self.select.module.types, constant)?, constant) {
                (GepStep::Field(field), _) => offset = offset.wrapping_add(field as i64),
                (GepStep::Stride(stride), Some(count)) => {
                    offset = offset.wrapping_add(count.wrapping_mul(stride as i64))
                }
                (GepStep::Stride(stride), None) => {
                    let Place { sort, .. } = self.tables.places[index];
                    (variable.is_none() && sort == Sort::Integer).then_some(())?;
                    variable = Some((index, stride.try_into().ok()?));
                }
            }
        }
        Some((offset, variable))
    }

    /// A register and a shift that make `index * stride`.
    fn scaled(&mut self, index: Value, stride: i32) -> (Reg, u8) {
        let fits_mode = matches!(stride, 1 | 2 | 4 | 8);
        let source = if self.tables.places[index].size == Size::B8 {
            self.reg(index)
        } else {
            let narrow = self.owned(index);
            self.emit(self.tables.places[index].extension(Size::B8, true).dst(narrow).rm(narrow));
            narrow
        };
        if fits_mode {
            return (source, stride.trailing_zeros() as u8);
        }
        let (product, shift) = (self.take(GENERAL), stride.trailing_zeros().min(3));
        self.emit(match stride >> shift {
            odd @ (2 | 3 | 5 | 9) => Row::new(Op::Lea, Size::B8)
                .dst(product)
                .rm(Rm::at(source).indexed(source, (odd - 1).trailing_zeros() as u8)),
            factor => Row::new(Op::ImulImm, Size::B8).dst(product).rm(source).imm(factor),
        });
        (product, shift as u8)
    }
}
