//! Loads, stores and atomic operations.

use super::integer::forms_of;
use super::survey::class_of;
use super::{Select, own_register};
use crate::machine::*;
use pilaster_ir::{Access, Def, Inst, Opcode, Ordering, RmwOperation, SyncScope, Type, Value, sign_extend};

impl Select<'_> {
    #[inline]
    pub(super) fn load(&mut self, inst: Inst) {
        let dest = self.function.dest(inst).expect("a load has a result");
        if self.is_needed(own_register(dest)) || !self.is_plain_access(inst) {
            let address = self.memory(self.function.operand(inst, 0));
            self.load_from(own_register(dest), self.function.ty(dest), address);
        }
    }

    /// Reads exactly the bytes of a `ty`. An integer is zero-extended.
    #[inline]
    pub(super) fn load_from(&mut self, dst: Reg, ty: Type, address: Rm) {
        let size = self.size_of(ty);
        let row = match (class_of(self.module, ty), size) {
            (Class::Int, Size::B1) => Row::of(Op::Movzx8),
            (Class::Int, Size::B2) => Row::of(Op::Movzx16),
            (Class::Int, _) => Row::new(Op::Mov, size),
            (_, Size::B2) => {
                let bits = self.define(Class::Int, Row::of(Op::Movzx16).rm(address));
                return self.emit(Row::of(Op::MovToVector).dst(dst).rm(bits));
            }
            (_, Size::B4) => Row::new(Op::Movss, size),
            (_, Size::B8) => Row::new(Op::Movsd, size),
            _ if ty == Type::X86_FP80 => {
                let significand = self.define(Class::Vector128, Row::new(Op::Movsd, Size::B8).rm(address));
                return self.emit(Row::of(Op::Pinsrw).dst(dst).a(significand).rm(address.plus(8)).imm(4));
            }
            _ => Row::new(Op::Movups, size),
        };
        self.emit(row.dst(dst).rm(address));
    }

    #[inline]
    pub(super) fn store(&mut self, inst: Inst) {
        let ([value, pointer], access) = (self.operands(inst), self.function.detail::<Access>(inst));
        if self.is_plain_access(inst) && self.update_in_place(value, pointer) {
            return;
        }
        let address = self.memory(pointer);
        if access.ordering() != Ordering::SeqCst {
            return self.store_to(value, address);
        }
        if self.class(value) == Class::Int {
            let row = Row::new(Op::Xchg, self.size(value)).a(self.reg(value)).rm(address);
            self.define(Class::Int, row);
        } else {
            self.store_to(value, address);
            self.fence(access);
        }
    }

    /// Writes exactly the bytes of `value`.
    #[inline]
    pub(super) fn store_to(&mut self, value: Value, address: Rm) {
        let ty = self.function.ty(value);
        if ty == Type::X86_FP80 {
            self.push_x87(value);
            return self.emit(Row::of(Op::Fstp80).rm(address));
        }
        if self.function.is_constant(value)
            && let Some(imm) = self.imm(value).or_else(|| self.float_bits(value))
        {
            return self.emit(Row::new(Op::StoreImm, self.size_of(ty)).rm(address).imm(imm));
        }
        let source = self.reg(value);
        self.store_register(source, ty, address);
    }

    /// The bits of a scalar float constant, if an immediate can hold them.
    fn float_bits(&self, value: Value) -> Option<i32> {
        let Def::Constant(constant) = self.function.def(value) else { return None };
        let bits = self.module.word(constant, 0).filter(|_| self.class(value) == Class::Float)?;
        sign_extend(bits as i64, self.size(value).bits()).try_into().ok()
    }

    /// Writes a `ty` other than `x86_fp80`.
    #[inline]
    pub(super) fn store_register(&mut self, source: Reg, ty: Type, address: Rm) {
        let size = self.size_of(ty);
        let (op, source) = match (class_of(self.module, ty), size) {
            (Class::Int, _) => (Op::Store, source),
            (_, Size::B2) => (Op::Store, self.define(Class::Int, Row::of(Op::MovFromVector).a(source))),
            (_, Size::B4) => (Op::Storess, source),
            (_, Size::B8) => (Op::Storesd, source),
            _ => (Op::Storeups, source),
        };
        self.emit(Row::new(op, size).a(source).rm(address));
    }

    /// Selects a load, an operation and the store back as one instruction, if that is what `value` comes from.
    #[inline]
    fn update_in_place(&mut self, value: Value, pointer: Value) -> bool {
        let function = self.function;
        let Some((opcode, forms, [left, right])) = self
            .absorbable(value)
            .and_then(|inst| Some((function.opcode(inst), forms_of(function.opcode(inst))?, self.operands(inst))))
        else {
            return false;
        };
        let is_old = |operand| self.foldable_load(operand).is_some_and(|load| function.operand(load, 0) == pointer);
        let change = match () {
            () if self.class(value) != Class::Int => return false,
            () if is_old(left) => right,
            () if is_old(right) && opcode != Opcode::Sub => left,
            () => return false,
        };
        let (size, address) = (self.size(value), self.memory(pointer));
        let row = match self.imm(change) {
            Some(imm) => Row::new(forms.imm, size).imm(imm),
            None => Row::new(forms.to, size).a(self.reg(change)),
        };
        self.emit(row.rm(address));
        true
    }

    /// The hardware keeps every order but that of a store before a load.
    pub(super) fn fence(&mut self, access: Access) {
        if access.ordering() == Ordering::SeqCst && access.scope() != SyncScope::SINGLE_THREAD {
            self.emit(Row::of(Op::LockOrImm).rm(Rm::at(Reg::RSP)));
        }
    }

    pub(super) fn compare_exchange(&mut self, inst: Inst) {
        let [pointer, expected, new] = self.operands(inst);
        let row = Row::new(Op::Cmpxchg, self.size(new)).rm(self.memory(pointer)).a(self.reg(new));
        self.move_into(Reg::RAX, expected);
        self.emit(row.reads(Reg::RAX.bit()).writes(Reg::RAX.bit()));
        self.copy_word(self.result_part(inst, 0), Reg::RAX);
        self.set_if_needed(self.result_part(inst, 1), Condition::Equal);
    }

    pub(super) fn wide_compare_exchange(&mut self, inst: Inst) {
        const OPERANDS: [Reg; 4] = [Reg::RAX, Reg::RDX, Reg::RBX, Reg::RCX];
        let address = self.memory(self.function.operand(inst, 0));
        for (index, physical) in OPERANDS.into_iter().enumerate() {
            self.move_into(physical, self.function.operand(inst, index + 1));
        }
        let row = Row::new(Op::Cmpxchg16, Size::B8).rm(address);
        self.emit(row.reads(RegSet::of(&OPERANDS)).writes(RegSet::of(&OPERANDS[..2])));
        self.copy_word(self.result_part(inst, 0), Reg::RAX);
        self.copy_word(self.result_part(inst, 1), Reg::RDX);
        self.set_if_needed(self.result_part(inst, 2), Condition::Equal);
    }

    pub(super) fn atomic_update(&mut self, inst: Inst) {
        let ([pointer, value], dst) = (self.operands(inst), self.result_part(inst, 0));
        let (size, address, a) = (self.size(value), self.memory(pointer), self.reg(value));
        let row = |op| Row::new(op, size).rm(address).a(a);
        let row = match (self.function.detail::<Access>(inst).operation(), self.is_needed(dst)) {
            (RmwOperation::Xchg, _) => row(Op::Xchg).dst(dst),
            (RmwOperation::Add, true) => row(Op::Xadd).dst(dst),
            (RmwOperation::Sub, true) => {
                row(Op::Xadd).dst(dst).a(self.define(Class::Int, Row::new(Op::Neg, size.widened()).a(a)))
            }
            (RmwOperation::Add, false) => row(Op::LockAdd),
            (RmwOperation::Sub, false) => row(Op::LockSub),
            (RmwOperation::And, false) => row(Op::LockAnd),
            (RmwOperation::Or, false) => row(Op::LockOr),
            (RmwOperation::Xor, false) => row(Op::LockXor),
            _ => return self.refuse_opcode(inst),
        };
        self.emit(row);
    }
}
