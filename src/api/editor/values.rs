//! Values: where they come from, who uses them, and replacing them.

use super::super::sink::Sink;
use super::super::{Block, Global, Inst, Result, Tracker, Value};
use super::Editor;
use pilaster_ir::{self as ir, Build as _};

/// Values and their uses. Debug records are never uses.
impl Editor<'_> {
    /// The instruction whose result `value` is, unless it is an argument or a constant.
    pub fn definition(&self, value: Value) -> Result<Option<Inst>> {
        Ok(self.rows.defining_inst(self.scope().value(value)?).map(|inst| self.wrap(inst)))
    }

    /// The function or the variable whose address `value` is.
    pub fn as_global(&self, value: Value) -> Result<Option<Global>> {
        let ir::Def::Global(global) = self.rows.def(self.scope().value(value)?) else { return Ok(None) };
        Ok(Some(self.tables.wrap_global(global)))
    }

    /// How many operands are `value`, in constant time.
    pub fn use_count(&self, value: Value) -> Result<usize> {
        Ok(self.rows.use_count(self.scope().value(value)?))
    }

    /// Each instruction that uses `value`, with the index of the operand. The order is no more than repeatable.
    pub fn uses(&self, value: Value) -> Result<Vec<(Inst, usize)>> {
        Ok(self.rows.uses(self.scope().value(value)?).map(|used| (self.wrap(used.inst), used.index as usize)).collect())
    }

    /// Whether `value` has a use that is not in `block`. A phi's use belongs to the block that the value comes from.
    pub fn is_used_outside(&self, value: Value, block: Block) -> Result<bool> {
        Ok(self.rows.is_used_outside(self.scope().value(value)?, self.scope().block(block)?))
    }

    /// Changes one operand to another value of its type.
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: Value) -> Result<()> {
        let (row, old) = self.operand_at(inst, index)?;
        let value = self.scope().operand_of(value, self.rows.ty(old.raw), format_args!("operand {index}"))?;
        self.rows.set_operand(row, index, value);
        Ok(())
    }

    /// Exchanges two operands of one type, and nothing else: not a predicate, and not branch weights.
    pub fn swap_operands(&mut self, inst: Inst, first: usize, second: usize) -> Result<()> {
        let ((row, one), (_, other)) = (self.operand_at(inst, first)?, self.operand_at(inst, second)?);
        self.replacement(one, other)?;
        self.rows.swap_operands(row, first, second);
        Ok(())
    }

    /// Changes each operand to what `map` gives for it, if it gives anything.
    pub fn remap_operands(&mut self, inst: Inst, mut map: impl FnMut(Value) -> Option<Value>) -> Result<()> {
        let operands = Vec::from_iter(self.get(inst)?.operands().enumerate());
        operands
            .into_iter()
            .try_for_each(|(index, old)| map(old).map_or(Ok(()), |new| self.set_operand(inst, index, new)))
    }

    /// Puts `new` in the place of `old` in every operand, debug record and [`Tracker`].
    pub fn replace_all_uses(&mut self, old: Value, new: Value) -> Result<()> {
        let (old, new) = self.replacement(old, new)?;
        self.rows.replace_all_uses(old, new);
        Ok(())
    }

    /// Puts `new` in the place of `old` in the instructions and debug records of all blocks but `block`. In a function
    /// with debug records, it takes time linear in the function.
    pub fn replace_uses_outside(&mut self, old: Value, new: Value, block: Block) -> Result<()> {
        let ((old, new), block) = (self.replacement(old, new)?, self.scope().block(block)?);
        self.rows.replace_uses_outside(old, new, block);
        Ok(())
    }

    /// Makes each use of `value` take the nearest definition among it and `others`, and places the phis that this needs.
    /// Call it after copying code. All must be results of instructions, and each block must have its terminator. A use
    /// that none of them reaches becomes `undef`. It takes time linear in the function.
    pub fn repair_ssa(&mut self, value: Value, others: &[Value]) -> Result<()> {
        let mut raw = Vec::new();
        for &other in others.iter().chain([&value]) {
            let definition =
                self.definition(other)?.ok_or_else(|| self.scope().error("a value is no instruction's result"));
            self.placed(definition?)?;
            raw.push(self.replacement(value, other)?.1);
        }
        let is_whole = |block| self.rows.opcode(self.rows.terminator(block)).is_terminator();
        self.require(self.rows.blocks().all(is_whole), "a block has no terminator")?;
        self.rows.repair_ssa(value.raw, &raw[..others.len()]);
        Ok(())
    }

    /// A handle that moves on when all uses of `value` are replaced.
    pub fn track(&mut self, value: Value) -> Result<Tracker> {
        let value = self.scope().value(value)?;
        Ok(Tracker { raw: self.rows.track(value), stamp: self.edit_stamp })
    }

    /// The value that `tracker` has come to, or `None` if that has been erased.
    pub fn tracked(&self, tracker: Tracker) -> Result<Option<Value>> {
        self.require(tracker.stamp == self.edit_stamp, "the tracker is from another edit")?;
        Ok(self.rows.tracked(tracker.raw).map(|value| self.scope().wrap_value(value)))
    }

    /// What LLVM's text calls `value`, without the `%`.
    pub fn name(&self, value: Value) -> Result<Option<String>> {
        let name = self.rows.value_name(self.scope().value(value)?);
        Ok(name.map(|name| String::from_utf8_lossy(self.tables.module.text(name)).into_owned()))
    }

    /// Names an argument or a result, or with an empty name leaves it numbered. The printer makes names unique.
    pub fn set_name(&mut self, value: Value, name: &str) -> Result<()> {
        let (value, name) =
            (self.nameable(value)?, (!name.is_empty()).then(|| self.tables.module.string(name.as_bytes())));
        self.rows.function_mut().set_value_name(value, name);
        Ok(())
    }

    /// Gives `to` the name of `from`, which then has none.
    pub fn take_name(&mut self, to: Value, from: Value) -> Result<()> {
        let (to, from) = (self.nameable(to)?, self.scope().value(from)?);
        let name = self.rows.value_name(from);
        self.rows.function_mut().set_value_name(from, None);
        self.rows.function_mut().set_value_name(to, name);
        Ok(())
    }

    fn nameable(&self, value: Value) -> Result<ir::Value> {
        let value = self.scope().value(value)?;
        self.require(!self.rows.is_constant(value), "a constant has no name").map(|()| value)
    }

    fn operand_at(&self, inst: Inst, index: usize) -> Result<(ir::Inst, Value)> {
        let view = self.get(inst)?;
        let missing = || self.scope().error(format_args!("the `{}` has no operand {index}", view.opcode().name()));
        Ok((view.row, view.operand(index).ok_or_else(missing)?))
    }

    fn replacement(&self, old: Value, new: Value) -> Result<(ir::Value, ir::Value)> {
        let old = self.scope().operand(old)?;
        Ok((old, self.scope().operand_of(new, self.rows.ty(old), "what is replaced")?))
    }
}
