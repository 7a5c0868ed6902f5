//! Loads, stores and addresses. An access touches exactly the bytes that the original does.

use super::form::{Form, piece_for};
use super::rebuild::{Rebuild, Values};
use pilaster_ir::*;

/// A place in memory, and whether it is volatile.
#[derive(Clone, Copy)]
struct Spot {
    base: Value,
    offset: u64,
    align: Align,
    flags: Flags,
}

impl Spot {
    fn of(operation: Operation, base: Value) -> Self {
        Self { base, offset: 0, align: Access::from(operation.detail).align(), flags: operation.flags }
    }

    fn at(self, offset: u64) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    fn operation(self, opcode: Opcode, ty: Type) -> Operation {
        Operation::new(opcode, ty).with_flags(self.flags).with_detail(Access::plain(self.align.at_offset(self.offset)))
    }
}

/// Cuts up to eight bytes into powers of two: each one's offset and type.
fn chunks(bytes: u64) -> impl Iterator<Item = (u64, Type)> {
    let sizes = [8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0);
    sizes.map(move |size| (bytes & !(2 * size - 1), Type::int(8 * size as u32)))
}

impl Rebuild<'_, '_> {
    pub fn lower_load(&mut self, operation: Operation, address: Value) -> Value {
        match Access::from(operation.detail).is_atomic() {
            true => self.lower_atomic_load(operation, address),
            false => self.read(operation.ty, Spot::of(operation, address)),
        }
    }

    pub fn lower_store(&mut self, operation: Operation, value: Value, address: Value) {
        match Access::from(operation.detail).is_atomic() {
            true => self.lower_atomic_store(operation, value, address),
            false => self.write(value, Spot::of(operation, address)),
        }
    }

    fn field(&self, ty: Type, index: u32) -> (Type, u64) {
        self.types.element(ty, index.into()).expect("the aggregate has this element")
    }

    fn read(&mut self, ty: Type, spot: Spot) -> Value {
        let size = self.types.store_size(ty);
        let parts: Values = match self.machine.form(ty) {
            Form::Legal => {
                let address = self.offset(spot.base, spot.offset as i64);
                return self.out.compute(spot.operation(Opcode::Load, ty), &[address]);
            }
            Form::Fields(count) => (0..count)
                .map(|index| {
                    let (field, offset) = self.field(ty, index);
                    let field = self.read(field, spot.at(offset));
                    self.canonical(field)
                })
                .collect(),
            Form::Integer { piece, .. } => {
                (0..size).step_by(8).map(|at| self.read_piece(piece, (size - at).min(8), spot.at(at))).collect()
            }
            Form::Recast(integers) => [self.read(integers, spot)][..].into(),
            Form::Registers { register, .. } => {
                let step = self.types.size(register);
                let read = |at| match size - at {
                    rest if rest < step => {
                        let bits = self.read(Type::int(8 * rest as u32), spot.at(at));
                        self.register_of_bits(bits, register)
                    }
                    _ => self.read(register, spot.at(at)),
                };
                (0..size).step_by(step as usize).map(read).collect()
            }
            Form::Mask(_) | Form::Lanes { .. } => {
                let bits = self.read(self.integer_like(ty), spot);
                return self.reinterpret(bits, ty);
            }
        };
        self.join(ty, &parts)
    }

    fn read_piece(&mut self, piece: Type, bytes: u64, spot: Spot) -> Value {
        let zero = self.zero(piece);
        chunks(bytes).fold(zero, |low, (offset, ty)| {
            let chunk = self.read(ty, spot.at(offset));
            let chunk = self.cast(Opcode::ZExt, chunk, piece);
            let chunk = self.shl_by(chunk, 8 * offset as u32);
            self.or(low, chunk)
        })
    }

    fn write(&mut self, value: Value, spot: Spot) {
        let ty = self.ty(value);
        let size = self.types.store_size(ty);
        match self.machine.form(ty) {
            Form::Legal => {
                let address = self.offset(spot.base, spot.offset as i64);
                self.out.emit(spot.operation(Opcode::Store, Type::VOID), &[value, address], &[]);
            }
            Form::Fields(_) => {
                for (index, field) in self.parts(value).into_iter().enumerate() {
                    self.write(field, spot.at(self.field(ty, index as u32).1));
                }
            }
            Form::Integer { .. } => {
                // LLVM's loads count on zeros in the rest of the last byte.
                let is_whole = self.width(ty).is_multiple_of(8);
                let pieces = if is_whole { self.parts(value) } else { self.extended_pieces(value, false) };
                for (at, piece) in (0..size).step_by(8).zip(pieces) {
                    for (offset, chunk) in chunks((size - at).min(8)) {
                        let shifted = self.lshr_by(piece, 8 * offset as u32);
                        let chunk = self.cast(Opcode::Trunc, shifted, chunk);
                        self.write(chunk, spot.at(at + offset));
                    }
                }
            }
            Form::Recast(_) => {
                let integers = self.part(value, 0);
                self.write(integers, spot);
            }
            Form::Registers { register, .. } => {
                let step = self.types.size(register);
                for (at, register) in (0..size).step_by(step as usize).zip(self.parts(value)) {
                    let rest = size - at;
                    let part = match rest {
                        _ if rest >= step => register,
                        // As a float it is stored straight from its register.
                        4 | 8 => {
                            let lane = if rest == 4 { Type::FLOAT } else { Type::DOUBLE };
                            let floats = self.cast(Opcode::BitCast, register, self.machine.register(lane, 8 * step));
                            self.extract_lane(floats, 0)
                        }
                        _ => self.bits_of_registers(&[register], 8 * rest as u32),
                    };
                    self.write(part, spot.at(at));
                }
            }
            Form::Mask(_) | Form::Lanes { .. } => {
                let bits = self.reinterpret(value, self.integer_like(ty));
                self.write(bits, spot);
            }
        }
    }

    /// A `getelementptr` with an illegal index, or one that yields a vector.
    pub fn lower_address(&mut self, operation: Operation, operands: &[Value]) -> Value {
        let Some((_, count)) = self.types.as_vector(operation.ty) else {
            let mut operands = Values::from_slice(operands);
            for index in &mut operands[1..] {
                *index = self.resize(Opcode::SExt, *index, piece_for(self.width(self.ty(*index))));
            }
            return self.compute(operation, &operands);
        };
        let words = self.types.vector(Type::I64, count);
        let as_words = |this: &mut Self, value: Value, opcode| {
            let ty = this.with_width(this.ty(value), 64);
            let value =
                if opcode == Opcode::SExt { this.resize(opcode, value, ty) } else { this.cast(opcode, value, ty) };
            if ty == words { value } else { this.splat(words, value) }
        };
        let mut address = as_words(self, operands[0], Opcode::PtrToInt);
        let mut walk = GepWalk::new(operation.detail.into());
        for &index in &operands[1..] {
            let offset = match walk.step(self.types, self.uniform(index)).expect("the address was verified") {
                GepStep::Field(offset) => self.int(words, offset as i64),
                GepStep::Stride(size) => match (as_words(self, index, Opcode::SExt), size.is_power_of_two()) {
                    (index, true) => self.shl_by(index, size.ilog2()),
                    (index, false) => self.binary_int(Opcode::Mul, index, size as i64),
                },
            };
            address = self.add(address, offset);
        }
        self.cast(Opcode::IntToPtr, address, operation.ty)
    }
}
