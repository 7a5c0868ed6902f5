//! Blocks, branches, phis, and the instructions that handle exceptions.

use super::Body;
use crate::read::bitcode::fields::{Fields, invalid, signed};
use crate::read::bitcode::operators;
use crate::*;

impl Body<'_> {
    pub(super) fn declare_blocks(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let count = fields.take()?;
        ensure!(self.function.block_count() == 0 && count <= self.capacity as u64, "invalid number of blocks");
        for _ in 0..count {
            self.function.add_block();
        }
        Ok(())
    }

    pub(super) fn gather_targets(&mut self, ids: &[u64]) -> Result<()> {
        for &id in ids {
            self.scratch.targets.push(self.target(id)?);
        }
        Ok(())
    }

    /// Starts to gather a row with its first operand, whose type is `ty`.
    fn gather_first(&mut self, fields: &mut Fields<'_>, ty: Type) -> Result<()> {
        let operand = self.operand(fields, ty)?;
        self.start_gathering();
        self.scratch.operands.push(operand);
        Ok(())
    }

    pub(super) fn branch(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let then = self.target(fields.take()?)?;
        let Some(otherwise) = fields.optional() else {
            return self.append(Operation::new(Opcode::Br, Type::VOID), None, &[], &[then]);
        };
        let (otherwise, condition) = (self.target(otherwise)?, self.operand(&mut fields, Type::I1)?);
        self.append(Operation::new(Opcode::CondBr, Type::VOID), None, &[condition], &[then, otherwise])
    }

    /// `ret`, `resume` or `unreachable`.
    pub(super) fn leave(&mut self, opcode: Opcode, mut fields: Fields<'_>) -> Result<()> {
        let has_value = opcode == Opcode::Resume || (opcode == Opcode::Ret && !fields.is_empty());
        let value = if has_value { Some(self.typed_operand(&mut fields)?) } else { None };
        self.append(Operation::new(opcode, Type::VOID), None, value.as_slice(), &[])
    }

    pub(super) fn switch(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let ty = self.tables.types.of_value(fields.take()?)?;
        self.gather_first(&mut fields, ty)?;
        self.gather_targets(fields.slice(1)?)?;
        while !fields.is_empty() {
            let [case, target] = fields.array()?;
            let case = self.absolute(case, ty)?;
            self.scratch.operands.push(case);
            self.scratch.targets.push(self.target(target)?);
        }
        self.append_gathered(Operation::new(Opcode::Switch, Type::VOID))
    }

    pub(super) fn indirect_branch(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let ty = self.tables.types.of_value(fields.take()?)?;
        self.gather_first(&mut fields, ty)?;
        self.gather_targets(fields.0)?;
        self.append_gathered(Operation::new(Opcode::IndirectBr, Type::VOID))
    }

    pub(super) fn phi(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let ty = self.tables.types.of_value(fields.take()?)?;
        let (incoming, flags) = fields.0.as_chunks();
        self.start_gathering();
        for &[distance, predecessor] in incoming {
            let value = self.absolute(self.id_at(signed(distance) as u64), ty)?;
            self.scratch.operands.push(value);
            self.scratch.targets.push(self.target(predecessor)?);
        }
        self.append_gathered(operators::flagged(Opcode::Phi, Fields(flags).or_zero(), ty))
    }

    pub(super) fn landing_pad(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [ty, cleanup, clauses] = fields.array()?;
        self.start_gathering();
        for _ in 0..clauses {
            let (is_filter, clause) = (fields.take()? != 0, self.typed_operand(&mut fields)?);
            let is_array = matches!(self.module.types.kind(self.function.ty(clause)), TypeKind::Array { .. });
            ensure!(is_filter == is_array, "a `landingpad` clause has the wrong type for its kind");
            self.scratch.operands.push(clause);
        }
        let operation = Operation::new(Opcode::LandingPad, self.tables.types.of_value(ty)?);
        self.append_gathered(operation.with_detail(cleanup != 0))
    }

    /// `catchpad` or `cleanuppad`.
    pub(super) fn funclet_pad(&mut self, opcode: Opcode, mut fields: Fields<'_>) -> Result<()> {
        self.gather_first(&mut fields, Type::TOKEN)?;
        let arguments = fields.take()?;
        self.gather_rest(fields)?;
        ensure!(self.scratch.operands.len() as u64 - 1 == arguments, "a pad has the wrong number of arguments");
        self.append_gathered(Operation::new(opcode, Type::TOKEN))
    }

    /// `catchret` or `cleanupret`.
    pub(super) fn funclet_exit(&mut self, opcode: Opcode, mut fields: Fields<'_>) -> Result<()> {
        self.gather_first(&mut fields, Type::TOKEN)?;
        let count = if opcode == Opcode::CatchRet || !fields.is_empty() { 1 } else { 0 };
        self.gather_targets(fields.slice(count)?)?;
        self.append_gathered(Operation::new(opcode, Type::VOID))
    }

    pub(super) fn catch_switch(&mut self, mut fields: Fields<'_>) -> Result<()> {
        self.gather_first(&mut fields, Type::TOKEN)?;
        self.gather_targets(fields.counted()?)?;
        let unwind @ ([] | [_]) = fields.0 else { return Err(invalid("`catchswitch`")) };
        self.gather_targets(unwind)?;
        self.append_gathered(Operation::new(Opcode::CatchSwitch, Type::TOKEN).with_detail(!unwind.is_empty()))
    }
}
