//! Thread-local variables, in the four models of the psABI.

use super::Select;
use crate::abi::Abi;
use crate::machine::*;
use alloc::vec::Vec;
use pilaster_ir::{Arrange, Def, Global, Intrinsic, TlsModel, Value};

impl Select<'_> {
    pub(super) fn thread_pointer(&mut self) -> Reg {
        self.define(Class::Int, Row::new(Op::Mov, Size::B8).rm(Rm::thread(0)))
    }

    pub(super) fn thread_address(&mut self, dst: Reg, variable: Global) {
        let name = Rm::global(variable);
        let offset_from = |base, via| {
            let mut address = name.via(via);
            address.base = base;
            Row::new(Op::Lea, Size::B8).rm(address)
        };
        let row = match self.target.tls_model(variable) {
            TlsModel::LocalExec => offset_from(self.thread_pointer(), Via::ThreadOffset),
            TlsModel::InitialExec => {
                Row::new(Op::Add, Size::B8).a(self.thread_pointer()).rm(name.via(Via::GotThreadOffset))
            }
            TlsModel::LocalDynamic => offset_from(self.look_up(Op::ThreadBlock, name), Via::ModuleOffset),
            TlsModel::GeneralDynamic => Row::new(Op::Copy, Size::B8).a(self.look_up(Op::ThreadAddress, name)),
        };
        self.emit(row.dst(dst));
    }

    /// A register for the address of a variable that is used as a constant. Finding the address may take a call, for
    /// which most places that want a constant have no room, so [`Self::find_thread_variables`] sets the register.
    pub(super) fn thread_variable(&mut self, variable: Global) -> Reg {
        *self.tables.constants.thread_variables.entry(variable).or_insert_with(|| self.out.add_register(Class::Int))
    }

    /// Emits what `first` does, and then finds the variables that the rows after it have asked for. That is done at the
    /// start of a block and after each call, which may set up the thread pointer or move a fiber to another thread.
    #[cold]
    pub(super) fn find_thread_variables(&mut self, first: impl FnOnce(&mut Self)) {
        let mut variables = Vec::from_iter(self.tables.constants.thread_variables.drain());
        variables.arrange_by_key(|&(variable, _)| variable);
        first(self);
        variables.into_iter().for_each(|(variable, dst)| self.thread_address(dst, variable));
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn owes_thread_variables(&self) -> bool {
        !self.tables.constants.thread_variables.is_empty()
    }

    fn look_up(&mut self, op: Op, name: Rm) -> Reg {
        self.out.frame.calls = true;
        self.out.thread_lookup = Some(self.direct_callee(self.target.symbol(b"__tls_get_addr"), true));
        self.emit(Row::of(op).rm(name).writes(RegSet::ALL.without(Abi::C.trusted)));
        self.take(Class::Int, Reg::RAX)
    }

    /// The memory at `pointer`, if that is a variable at a fixed offset from the thread pointer.
    #[inline]
    pub(super) fn thread_operand(&self, pointer: Value) -> Option<Rm> {
        let inst = self.function.defining_inst(pointer)?;
        let is_address = self.function.intrinsic(inst)? == Intrinsic::ThreadLocalAddress;
        let Def::Global(variable) = self.function.def(self.function.operand(inst, 0)) else { return None };
        let mut memory = Rm::global(variable).via(Via::ThreadOffset);
        memory.segment = Segment::Fs;
        (is_address && self.target.tls_model(variable) == TlsModel::LocalExec).then_some(memory)
    }
}
