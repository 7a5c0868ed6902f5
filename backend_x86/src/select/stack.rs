//! Stack objects, the stack pointer and the stack protector.

use super::{Select, own_register};
use crate::machine::*;
use crate::policy::Protector;
use crate::target::StackGuard;
use alloc::vec::Vec;
use pilaster_ir::{Align, Allocation, Inst, Intrinsic, Opcode, Type, TypeKind, Types, Value, zero_extend};

/// A larger object is allocated as if its size were not known, so that the frame stays within a displacement.
const MAX_SLOT_SIZE: u64 = 1 << 26;
const STACK_ALIGN: Align = Align::at_least(16);

/// The parts of the frame that are made when they are first asked for.
#[derive(Default)]
pub(super) struct Stack {
    pub transit: Option<Slot>,
    /// Where the registers with unnamed arguments are stored.
    pub save_area: Option<Rm>,
    /// The copy of the stack protector's secret.
    pub guard: Option<Slot>,
    guard_failure: Option<Block>,
    /// The registers that get an aligned stack pointer, in the order in which they were made.
    aligned_pointers: Vec<Reg>,
}

/// Whether a `ty` holds an array that `matters`, given its element type and length.
fn holds_array(types: &Types, ty: Type, matters: &impl Fn(Type, u64) -> bool) -> bool {
    match types.kind(ty) {
        _ if types.size(ty) == 0 => false,
        TypeKind::Array { element, len } => matters(*element, *len) || holds_array(types, *element, matters),
        TypeKind::Struct { fields, .. } => fields.iter().any(|&field| holds_array(types, field, matters)),
        _ => false,
    }
}

impl Select<'_> {
    /// The size and alignment of what an `alloca` or a frame-slot intrinsic reserves, if it has a fixed place.
    #[cfg_attr(feature = "speed", inline(always))]
    fn fixed_object(&self, inst: Inst) -> Option<(u64, Align)> {
        let (function, first) = (self.function, self.function.operand(inst, 0));
        let count = zero_extend(function.as_int(first)?, function.ty(first).int_bits()?);
        let (size, align) = if function.opcode(inst) == Opcode::Alloca {
            let allocation: Allocation = function.detail(inst);
            let size = self.module.types.size(allocation.ty).saturating_mul(count);
            (function.block_of(inst) == function.entry()).then_some((size, allocation.align))?
        } else {
            (count, Align::at_least(function.as_int(function.operand(inst, 1))? as u64))
        };
        (size.max(align.bytes()) <= MAX_SLOT_SIZE).then_some((size, align))
    }

    /// The alignment that a slot is sure to have.
    fn trusted_align(&self) -> Align {
        if self.policy.realign.is_some() { Align::ONE } else { STACK_ALIGN }
    }

    /// Gives a stack object its slot if its address needs no code. Returns its home register otherwise.
    #[inline]
    pub(super) fn reserve_slot(&mut self, inst: Inst, dest: Value) -> Reg {
        self.tables.survey.allocas.push(inst);
        let Some((size, align)) = self.slot_object(inst) else { return own_register(dest) };
        self.tables.survey.homes[dest].slot = Some(self.out.add_slot(size, align));
        Reg::NONE
    }

    /// The size and alignment of a stack object's slot, if its address needs no code.
    #[inline]
    pub(super) fn slot_object(&self, inst: Inst) -> Option<(u32, Align)> {
        let (size, align) = self.fixed_object(inst).filter(|object| object.1 <= self.trusted_align())?;
        // Distinct objects have distinct addresses, even empty ones.
        Some((size.max(1) as u32, align))
    }

    pub(super) fn plan_stack(&mut self) {
        let mut is_protected = self.policy.protector == Protector::All;
        for index in 0..self.tables.survey.allocas.len() {
            let inst = self.tables.survey.allocas[index];
            let home = self.tables.survey.homes[self.function.dest(inst).expect("an object has an address")];
            let role = self.role(inst);
            is_protected |= role != SlotRole::Variable;
            if let Some(slot) = home.slot {
                self.out.slots[slot].role = role;
                // A debugger may look at a variable that no code names.
                self.out.slots[slot].weight = home.uses.max(u32::from(!self.optimizing()));
            }
        }
        is_protected |= matches!(self.policy.protector, Protector::Strong | Protector::All) && self.mark_exposed();
        if is_protected && !self.policy.naked {
            let guard = self.out.add_slot(8, Align::at_least(8));
            self.out.slots[guard].role = SlotRole::Guard;
            self.stack.guard = Some(guard);
        }
    }

    #[inline]
    fn role(&self, inst: Inst) -> SlotRole {
        if self.policy.protector == Protector::None || self.function.opcode(inst) != Opcode::Alloca {
            return SlotRole::Variable;
        }
        let (ty, count) = (self.function.detail::<Allocation>(inst).ty, self.function.operand(inst, 0));
        let (types, is_strong) = (&self.module.types, self.policy.protector != Protector::Buffers);
        let is_buffer = |element, length: u64| {
            (is_strong || element == Type::I8)
                && types.size(element).saturating_mul(length) >= self.policy.buffer_size.into()
        };
        match () {
            () if self.number(count) != Some(1) || holds_array(types, ty, &is_buffer) => SlotRole::Buffer,
            () if is_strong && holds_array(types, ty, &|_, _| true) => SlotRole::SmallArray,
            () => SlotRole::Variable,
        }
    }

    /// Marks each `alloca` whose address is used for more than loading and storing. Returns whether there is one.
    fn mark_exposed(&mut self) -> bool {
        let (function, mut found) = (self.function, false);
        for inst in function.insts() {
            let operands = function.operands(inst);
            let escaping = match (function.opcode(inst), function.intrinsic(inst)) {
                (Opcode::Load, _) | (_, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) => &[],
                (Opcode::Store, _) => &operands[..1],
                _ => operands,
            };
            for &operand in escaping {
                if self.defined_by(operand, Opcode::Alloca).is_some() {
                    found = true;
                    if let Some(slot) = self.tables.survey.homes[operand].slot {
                        self.out.slots[slot].role = self.out.slots[slot].role.min(SlotRole::Exposed);
                    }
                }
            }
        }
        found
    }

    /// A stack object whose address takes code.
    pub(super) fn alloca(&mut self, inst: Inst, dst: Reg) {
        let Some((size, align)) = self.fixed_object(inst) else { return self.allocate_dynamically(inst, dst) };
        let slack = align.bytes() - self.trusted_align().bytes();
        let slot = self.out.add_slot((size.max(1) + slack) as u32, self.trusted_align());
        self.out.slots[slot].role = self.role(inst);
        let last_choice = self.lea(Rm::from(slot).plus(slack as i32));
        self.emit(Row::new(Op::AndImm, Size::B8).dst(dst).a(last_choice).imm(-(align.bytes() as i32)));
    }

    /// The object goes between the frame and the outgoing arguments, which move down with the stack pointer.
    fn allocate_dynamically(&mut self, inst: Inst, dst: Reg) {
        let [count] = self.operands(inst);
        let (stride, align) = match self.function.opcode(inst) {
            Opcode::Alloca => {
                let allocation: Allocation = self.function.detail(inst);
                (self.module.types.size(allocation.ty), allocation.align)
            }
            _ => (1, Align::at_least(64)),
        };
        let (count, size) = (self.extended(count, Size::B8, false), self.temporary(Class::Int));
        self.multiply_by(size, Size::B8, count, stride as i64);
        let bottom = self.take(Class::Int, Reg::RSP);
        let top = self.apply_imm(Op::AboveArguments, Size::B8, bottom, 1);
        let mut start = self.apply(Op::Sub, Size::B8, top, size);
        if align > STACK_ALIGN {
            let mask = self.number_register(-(align.bytes() as i64));
            start = self.apply(Op::And, Size::B8, start, mask);
        }
        let start = self.apply_imm(Op::AndImm, Size::B8, start, -(STACK_ALIGN.bytes() as i32));
        self.stack.aligned_pointers.push(start);
        let bottom = self.apply_imm(Op::AboveArguments, Size::B8, start, -1);
        self.out.frame.dynamic = true;
        if self.policy.probe_interval.is_some() {
            self.emit(Row::new(Op::ProbeTo, Size::B8).a(bottom));
        } else {
            self.copy_word(Reg::RSP, bottom);
        }
        self.copy_word(dst, start);
    }

    pub(super) fn set_stack_pointer(&mut self, value: Value) {
        self.out.frame.dynamic = true;
        let source = self.reg(value);
        self.copy_word(Reg::RSP, source);
    }

    /// Settles what only the whole function tells: how the stack is aligned at calls.
    pub(super) fn finish_stack(&mut self) {
        let frame = &mut self.out.frame;
        frame.realign = frame.realign.max(self.policy.realign);
        let align = frame.realign.unwrap_or(STACK_ALIGN);
        frame.outgoing = u64::from(frame.outgoing).next_multiple_of(align.bytes()) as u32;
        if align > STACK_ALIGN && frame.dynamic {
            let is_mask = |row: &&mut Row| self.stack.aligned_pointers.binary_search(&row.dst).is_ok();
            self.out.rows.iter_mut().filter(is_mask).for_each(|row| row.imm = -(align.bytes() as i32));
        }
    }

    /// The stack protector's secret.
    pub(super) fn load_guard(&mut self) -> Reg {
        let source = match self.target.stack_guard {
            StackGuard::Memory(memory) => memory,
            StackGuard::Symbol(name) => {
                let address = self.temporary(Class::Int);
                self.materialize_symbol(address, self.target.symbol(name), 0);
                Rm::at(address)
            }
        };
        self.define(Class::Int, Row::new(Op::Mov, Size::B8).rm(source))
    }

    #[inline]
    pub(super) fn set_guard(&mut self) {
        if let Some(slot) = self.stack.guard {
            let secret = self.load_guard();
            self.store_register(secret, Type::I64, slot.into());
        }
    }

    #[inline]
    pub(super) fn check_guard(&mut self) {
        let Some(slot) = self.stack.guard else { return };
        let failure = self.stack.guard_failure.unwrap_or_else(|| {
            let failure = self.inner_block(0.0);
            self.aside(failure, |this| {
                this.call_library(b"__stack_chk_fail", RegSet::NONE);
                this.emit(Row::of(Op::Unreachable));
            });
            failure
        });
        self.stack.guard_failure = Some(failure);
        let secret = self.load_guard();
        self.emit(Row::new(Op::Cmp, Size::B8).a(secret).rm(slot));
        self.jump(Condition::NotEqual, failure);
    }
}
