//! Folds address arithmetic into memory operands.

use super::constant::MAX_SYMBOL_OFFSET;
use super::{Select, own_register};
use crate::machine::*;
use pilaster_ir::{GepStep, GepWalk, Inst, Opcode, Type, Value};

/// How many `getelementptr` rows one operand absorbs. Keeps long chains linear.
const MAX_FOLDED_STEPS: u32 = 6;
/// Leaves room in a displacement for the offset of a slot.
const MAX_OFFSET: u64 = 1 << 29;
/// An address with an index that has more uses than this is kept in one register rather than two.
const MAX_USES_ACROSS_BLOCKS: u32 = 3;

/// What an address may still absorb.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Room {
    Offset,
    /// An index that the addressing mode can scale by itself.
    Index,
    /// Any index: this is the only use, so no multiplication is repeated.
    Anything,
}

impl Select<'_> {
    /// The memory that `pointer` points to.
    #[inline]
    pub(super) fn memory(&mut self, pointer: Value) -> Rm {
        let ty = self.function.ty(pointer);
        if ty != Type::PTR {
            let mut address = self.address(pointer);
            address.segment = match self.module.types.address_space(ty) {
                Some(256) => Segment::Gs,
                Some(257) => Segment::Fs,
                _ => Segment::None,
            };
            return address;
        }
        if self.optimizing()
            && let Some(variable) = self.thread_operand(pointer)
        {
            return variable;
        }
        self.address(pointer)
    }

    /// An operand whose effective address is `pointer`.
    #[inline]
    pub(super) fn address(&mut self, pointer: Value) -> Rm {
        match self.tables.survey.homes[pointer].slot {
            Some(slot) => slot.into(),
            None => self.address_within(pointer, if self.flags_live { Room::Offset } else { Room::Anything }, 0),
        }
    }

    fn address_within(&mut self, pointer: Value, room: Room, depth: u32) -> Rm {
        let home = self.tables.survey.homes[pointer];
        if let Some(slot) = home.slot {
            return slot.into();
        }
        let Some(number) = home.reg.as_virtual() else {
            if room != Room::Offset
                && let Some((Some(symbol), offset)) = self.symbolic(pointer)
                && let Some(address) = self.near(symbol, offset)
            {
                return address;
            }
            return Rm::at(self.constant_register(pointer));
        };
        if let Some(inst) = self.defined_by(pointer, Opcode::Gep)
            && depth < MAX_FOLDED_STEPS
            && self.is_worth_folding(inst, pointer, room)
        {
            return self.sum(inst, if home.uses == 1 { room } else { room.min(Room::Index) }, depth + 1);
        }
        self.tables.survey.needed[number] = true;
        Rm::at(home.reg)
    }

    fn is_worth_folding(&self, inst: Inst, pointer: Value, room: Room) -> bool {
        let function = self.function;
        let (is_made_anyway, base) = (self.is_needed(own_register(pointer)), function.operand(inst, 0));
        if self.has_constant_indices(inst) {
            return !is_made_anyway || self.tables.survey.homes[base].slot.is_some();
        }
        if is_made_anyway || room == Room::Offset {
            return false;
        }
        let (block, uses) = (function.block_of(inst), self.uses(pointer));
        if block == self.block && uses == 1 && room == Room::Anything {
            return true;
        }
        let is_close = block == self.block
            || (self.optimizing() && uses <= MAX_USES_ACROSS_BLOCKS && self.is_no_hotter_than(block));
        is_close && self.has_natural_index(inst)
    }

    fn is_no_hotter_than(&self, block: pilaster_ir::Block) -> bool {
        self.tables.profile.frequency(self.block) <= self.tables.profile.frequency(block)
    }

    #[inline]
    fn has_constant_indices(&self, gep: Inst) -> bool {
        self.function.operands(gep)[1..].iter().all(|&index| self.function.as_int(index).is_some())
    }

    /// Whether the one index that is not constant fits an addressing mode as it is.
    fn has_natural_index(&self, gep: Inst) -> bool {
        let (function, mut walk) = (self.function, GepWalk::new(self.function.detail(gep)));
        let mut variables = function.operands(gep)[1..].iter().filter_map(|&index| {
            let step = walk.step(&self.module.types, function.as_int(index));
            function.as_int(index).is_none().then_some((function.ty(index), step))
        });
        matches!(variables.next(), Some((Type::I64, Some(GepStep::Stride(1 | 2 | 4 | 8)))))
            && variables.next().is_none()
    }

    /// Whether `value` is a fixed distance from a pointer, and a `lea` here beats a register kept since then.
    pub(super) fn is_better_recomputed(&self, value: Value) -> bool {
        self.defined_by(value, Opcode::Gep).is_some_and(|gep| {
            let (block, base) = (self.function.block_of(gep), self.function.operand(gep, 0));
            let base_outlives = self.uses(base) > 1 || self.tables.survey.homes[base].slot.is_some();
            block != self.block && base_outlives && self.has_constant_indices(gep) && self.is_no_hotter_than(block)
        })
    }

    /// The address that a `getelementptr` computes.
    fn sum(&mut self, gep: Inst, room: Room, depth: u32) -> Rm {
        let (function, mut walk) = (self.function, GepWalk::new(self.function.detail(gep)));
        let (&base, indices) = function.operands(gep).split_first().expect("it has a base");
        let room = if self.has_constant_indices(gep) { room } else { Room::Offset };
        let (mut address, mut offset) = (self.address_within(base, room, depth), 0i64);
        for &index in indices {
            let constant = function.as_int(index);
            match (walk.step(&self.module.types, constant).expect("it is verified"), constant) {
                (GepStep::Field(field), _) => offset = offset.wrapping_add(field as i64),
                (GepStep::Stride(stride), Some(count)) => {
                    offset = offset.wrapping_add(count.wrapping_mul(stride as i64))
                }
                (GepStep::Stride(0), None) => {}
                (GepStep::Stride(stride), None) => {
                    let (index, stride) = self.peel_index(index, stride, &mut offset);
                    let (index, shift) = self.scaled(index, stride);
                    address = self.with_index(address, index, shift);
                }
            }
        }
        self.displaced(address, offset)
    }

    /// Moves a constant term of `index` into `offset`, and a constant factor into the stride.
    fn peel_index(&self, mut index: Value, stride: u64, offset: &mut i64) -> (Value, u64) {
        let function = self.function;
        if function.ty(index) != Type::I64 {
            return (index, stride);
        }
        let with_constant = |value: Value| {
            let inst = function.defining_inst(value).filter(|&inst| function.operands(inst).len() == 2)?;
            let is_spare = function.block_of(inst) == self.block && !self.is_needed(own_register(value));
            Some((inst, self.imm(function.operand(inst, 1)).filter(|_| is_spare)?))
        };
        if let Some((inst, term)) = with_constant(index).filter(|&(inst, _)| self.is_addition(inst)) {
            *offset = offset.wrapping_add(i64::from(term).wrapping_mul(stride as i64));
            index = function.operand(inst, 0);
        }
        match with_constant(index) {
            Some((inst, count @ 0..=3)) if function.opcode(inst) == Opcode::Shl && stride <= 8 >> count => {
                (function.operand(inst, 0), stride << count)
            }
            _ => (index, stride),
        }
    }

    /// A register and a shift that make `index * stride`.
    fn scaled(&mut self, index: Value, stride: u64) -> (Reg, u8) {
        let index = self.extended(index, Size::B8, true);
        let shift = stride.trailing_zeros().min(3);
        if stride >> shift == 1 {
            return (index, shift as u8);
        }
        let shift = if matches!(stride >> shift, 3 | 5 | 9) { shift } else { 0 };
        let product = self.temporary(Class::Int);
        self.multiply_by(product, Size::B8, index, (stride >> shift) as i64);
        (product, shift as u8)
    }

    fn with_index(&mut self, address: Rm, index: Reg, shift: u8) -> Rm {
        let address = if address.takes_index() { address } else { Rm::at(self.lea(address)) };
        address.indexed(index, shift)
    }

    /// `address + offset`. Flags stay as they are.
    #[inline]
    pub(super) fn displaced(&mut self, address: Rm, offset: i64) -> Rm {
        let limit = if address.kind >= RmKind::Global { MAX_SYMBOL_OFFSET } else { MAX_OFFSET };
        if offset.wrapping_add(address.offset.into()).unsigned_abs() < limit {
            return address.plus(offset as i32);
        }
        let distance = self.define(Class::Int, Row::constant(Reg::NONE, offset));
        self.with_index(address, distance, 0)
    }

    /// A register that holds an effective address.
    pub(super) fn lea(&mut self, address: Rm) -> Reg {
        if address == Rm::at(address.base) {
            return address.base;
        }
        self.define(Class::Int, Row::new(Op::Lea, Size::B8).rm(address))
    }

    pub(super) fn element_address(&mut self, gep: Inst, dst: Reg) {
        let address = self.sum(gep, Room::Anything, 0);
        if address == Rm::at(address.base) {
            return self.copy_word(dst, address.base);
        }
        self.emit(Row::new(Op::Lea, Size::B8).dst(dst).rm(address));
    }
}
