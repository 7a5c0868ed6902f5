//! Flags, poison, and how alike two instructions are.

use super::super::sink::Sink;
use super::super::{Flags, Ignore, Inst, Result};
use super::Editor;
use pilaster_ir::{self as ir, Build as _};

/// Flags and poison.
impl Editor<'_> {
    /// Overwrites all flags, [`Flags::VOLATILE`] included. A flag that the instruction cannot have is an error.
    pub fn set_flags(&mut self, inst: Inst, flags: Flags) -> Result<()> {
        let row = self.row(inst)?;
        let flags = self.scope().flags(self.rows.operation(row), flags)?;
        self.rows.set_flags(row, flags);
        Ok(())
    }

    /// Sets these flags, and keeps the others. A flag that the instruction cannot have is an error.
    pub fn add_flags(&mut self, inst: Inst, flags: Flags) -> Result<()> {
        self.set_flags(inst, self.get(inst)?.flags() | flags)
    }

    /// Clears these flags, and keeps the others. Without `NUSW` there is no `INBOUNDS` either.
    pub fn remove_flags(&mut self, inst: Inst, flags: Flags) -> Result<()> {
        let implying = Flags::INBOUNDS.when(flags.contains(Flags::NUSW));
        self.set_flags(inst, self.get(inst)?.flags().without(flags | implying))
    }

    /// Overwrites those flags of `to` that mean the same on `from`, but for [`Flags::VOLATILE`]. Without `with_wrap`,
    /// arithmetic keeps its own `nuw` and `nsw`. A `getelementptr` gets the flags of both.
    pub fn copy_flags(&mut self, to: Inst, from: Inst, with_wrap: bool) -> Result<()> {
        let from = self.row(from)?;
        self.change(to, |function, module, to| function.copy_flags(module, to, from, with_wrap))
    }

    /// Takes from `kept` each flag that `other` could have and lacks. Do this whenever one instruction stands for two.
    pub fn intersect_flags(&mut self, kept: Inst, other: Inst) -> Result<()> {
        let other = self.row(other)?;
        self.change(kept, |function, module, kept| function.intersect_flags(module, kept, other))
    }

    /// Clears [`Flags::POISON_GENERATING`]. The other five fast-math flags stay.
    pub fn drop_poison_flags(&mut self, inst: Inst) -> Result<()> {
        self.change(inst, |function, _, row| function.drop_poison_flags(row))
    }

    /// Drops `!range`, `!nonnull` and `!align`, and the attributes of these names on a call's result.
    pub fn drop_poison_metadata(&mut self, inst: Inst) -> Result<()> {
        self.change(inst, |function, module, row| function.drop_poison_metadata(module, row))
    }

    /// Drops what could make the instruction undefined behaviour where it did not run before. What can at worst yield
    /// poison stays: `!range`, `!nonnull` and `!align`, and also `!annotation` and the source location.
    pub fn make_hoistable(&mut self, inst: Inst) -> Result<()> {
        self.make_hoistable_keeping(inst, &[&ir::POISON_ATTACHMENTS[..], &["annotation"]].concat())
    }

    /// Drops all attachments but the kinds in `kept`, and from a call's arguments and result `noundef`, `dereferenceable`
    /// and `dereferenceable_or_null`.
    pub fn make_hoistable_keeping(&mut self, inst: Inst, kept: &[&str]) -> Result<()> {
        self.change(inst, |function, module, row| function.make_hoistable(module, row, kept))
    }

    /// A change that moves no row.
    pub(super) fn change(
        &mut self,
        inst: Inst,
        change: impl FnOnce(&mut ir::Function, &ir::Module, ir::Inst),
    ) -> Result<()> {
        let row = self.row(inst)?;
        change(self.rows.function_mut(), self.tables.module, row);
        Ok(())
    }
}

/// Sameness, from the weakest grade to the strongest. Attachments and source locations never count.
impl Editor<'_> {
    /// One opcode, and the same in all that is no operand, type or optional flag: allocated and indexed type, alignment,
    /// volatility, orderings, scope, weakness, atomic operation, predicate, indices and mask, and a call's convention,
    /// tail marker, attributes and layout of bundles.
    pub fn has_same_state(&self, first: Inst, second: Inst, ignore: Ignore) -> Result<bool> {
        Ok(self.rows.has_same_state(self.row(first)?, self.row(second)?, ignore))
    }

    /// The same state, and the same types of result and operands.
    pub fn is_same_operation(&self, first: Inst, second: Inst, ignore: Ignore) -> Result<bool> {
        Ok(self.rows.is_same_operation(self.tables.module, self.row(first)?, self.row(second)?, ignore))
    }

    /// The same operation on the very same operands and blocks, so that they agree wherever neither is poison.
    pub fn is_identical_when_defined(&self, first: Inst, second: Inst) -> Result<bool> {
        Ok(self.rows.is_identical_when_defined(self.row(first)?, self.row(second)?))
    }

    /// The same flags too.
    pub fn is_identical(&self, first: Inst, second: Inst) -> Result<bool> {
        Ok(self.rows.is_identical(self.row(first)?, self.row(second)?))
    }
}
