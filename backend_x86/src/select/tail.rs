//! Calls that leave the frame first.

use super::Select;
use super::call::{RegisterArguments, Source, returns_pairs};
use super::survey::parts_of;
use crate::abi::{Abi, Assigner};
use crate::machine::*;
use pilaster_ir::{self as ir, Align, AttributeKind, Inst, Intrinsic, Opcode, Result, Tail, Type, Value, ensure};

/// How many rows without code may stand between a call and the return.
const MAX_ROWS_AFTER_CALL: usize = 16;

impl Select<'_> {
    /// The call that ends `block`, if it must or may be a jump.
    #[inline]
    pub(super) fn find_tail_call(&mut self, block: ir::Block) -> Option<Inst> {
        let (function, terminator) = (self.function, self.function.terminator(block));
        let marked = |inst, tail| {
            function.opcode(inst) == Opcode::Call && self.module.call_sites[function.call(inst).site].tail == tail
        };
        let exit = match function.opcode(terminator) {
            Opcode::Ret => match function.rows(block).find(|&inst| marked(inst, Tail::Must)) {
                Some(call) => return self.calls_function(call).then_some(call),
                None => block,
            },
            Opcode::Br => function.targets(terminator)[0],
            _ => return None,
        };
        if !self.optimizing() || !self.policy.tail_calls || self.stack.guard.is_some() {
            return None;
        }
        let call = self.last_with_code(block).filter(|&call| marked(call, Tail::Tail) && self.calls_function(call))?;
        let ret = function.terminator(exit);
        let only_returns = function.opcode(ret) == Opcode::Ret
            && (exit == block
                || self.last_with_code(exit).is_some_and(|inst| function.opcode(inst) == Opcode::Phi)
                || function.rows(exit).len() == 1);
        (only_returns && self.returns_result(call, ret) && self.can_jump(call)).then_some(call)
    }

    /// The last row before the terminator that is not a mere marker, if it is close.
    fn last_with_code(&self, block: ir::Block) -> Option<Inst> {
        let has_code = |&inst: &Inst| {
            self.function.opcode(inst) != Opcode::ExtractValue
                && !matches!(self.function.intrinsic(inst), Some(Intrinsic::LifetimeEnd | Intrinsic::Assume))
        };
        self.function.rows(block).rev().skip(1).take(MAX_ROWS_AFTER_CALL).find(has_code)
    }

    /// Whether `ret`, reached from the current block, leaves in the result registers what `call` does.
    fn returns_result(&self, call: Inst, ret: Inst) -> bool {
        let (function, survey, ty) = (self.function, &self.tables.survey, self.function.result_type(call));
        let (parts, exit) = (parts_of(self.module, &ty), function.block_of(ret));
        let moves = &survey.moves[survey.moves_on(self.block, exit)];
        let arriving = |value| moves.iter().find(|entry| entry.phi == value).map_or(value, |entry| entry.value);
        let is_part = |(index, &value): (usize, &Value)| {
            let value = if exit == self.block { value } else { arriving(value) };
            parts.get(index) == Some(&function.ty(value))
                && survey.homes[value].reg == self.result_part(call, index as u32)
        };
        let extension = self.tables.signature.result_extension;
        let attributes = self.module.call_sites[function.call(call).site].attributes;
        let returns_buffer = self.tables.signature.result_buffer.is_none_or(|buffer| {
            let is_buffer = self.module.attributes.of_parameter(attributes, 0).has(AttributeKind::SRet);
            is_buffer && function.operand(call, 0) == buffer
        });
        function.operands(ret).iter().enumerate().all(is_part)
            && (parts.len() == function.operands(ret).len() || !parts.contains(&Type::X86_FP80))
            && (extension.is_none() || extension == self.result_extension(call))
            && returns_buffer
            && self.tables.signature.returns_pairs == returns_pairs(self.module, attributes)
    }

    fn can_jump(&mut self, call: Inst) -> bool {
        let site = &self.module.call_sites[self.function.call(call).site];
        let (Ok(abi), mut registers) = (Abi::of(site.convention), RegisterArguments::new()) else { return false };
        let is_plain = |assigner: Assigner| assigner.stack_size == 0;
        self.policy.realign.is_none()
            && !self.returns_twice(call)
            && self.place_arguments(call, abi, None, &mut registers).is_ok_and(is_plain)
            && self.keeps_promises(abi, &registers)
    }

    /// Whether a callee with these arguments keeps all that this function has promised to keep.
    fn keeps_promises(&self, callee: &Abi, registers: &[(Reg, Source)]) -> bool {
        let promised = self.tables.signature.assigner().abi.preserved;
        callee.preserved.contains(promised) && registers.iter().all(|&(physical, _)| !promised.has(physical))
    }

    pub(super) fn tail_call(&mut self, inst: Inst, abi: &'static Abi) -> Result<()> {
        let (call, mut registers) = (self.function.call(inst), RegisterArguments::new());
        let site = &self.module.call_sites[call.site];
        self.call_hook(self.policy.exit_hook);
        self.check_guard();
        // Stack arguments replace the function's own, which they may be made from, so they are staged first.
        let start = Assigner::new(abi, false).stack_size;
        let end = self.place_arguments(inst, abi, None, &mut RegisterArguments::new())?.stack_size;
        let stage = if end > start { self.out.add_slot(end, Align::at_least(16)).into() } else { Rm::INCOMING };
        let assigner = self.place_arguments(inst, abi, Some(stage), &mut registers)?;
        let mut callee = self.callee(call.callee);
        if callee.is_memory() && callee.kind < RmKind::Global {
            callee = self.define(Class::Int, Row::new(Op::Mov, Size::B8).rm(callee)).into();
        }
        self.copy_bytes(Rm::INCOMING.plus(start as i32), stage.plus(start as i32), (end - start).into(), false);
        match site.fixed {
            Some(_) if site.tail == Tail::Must => self.forward_unnamed(&mut registers),
            Some(_) if !abi.positional => {
                let count = self.define(Class::Int, Row::constant(Reg::NONE, assigner.vectors_used as i64));
                registers.push((Reg::RAX, Source::Register(count, Class::Int)));
            }
            _ => {}
        }
        if let Some(address) = callee.as_register() {
            let is_free = |&physical: &Reg| registers.iter().all(|argument| argument.0 != physical);
            let spare = [Reg::R11, Reg::R10].into_iter().find(is_free);
            ensure!(spare.is_some(), "this `musttail` call leaves no register for its callee");
            callee = spare.unwrap_or(Reg::R11).into();
            registers.push((callee.base, Source::Register(address, Class::Int)));
        }
        ensure!(self.keeps_promises(abi, &registers), "`musttail` is not supported with this calling convention");
        let row = self.fill_registers(Op::TailCall, &registers);
        self.emit(row.rm(callee));
        Ok(())
    }
}
