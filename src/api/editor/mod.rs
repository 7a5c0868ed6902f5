//! Changing a body in place, through the editor that the built-in passes use.
//!
//! This layer adds only checks: whatever would make that editor panic or corrupt its tables is refused here, and the
//! verifier has the last word when the edit ends.

mod instruction;
mod metadata;
mod placement;
mod promises;
mod values;

pub use instruction::Instruction;
pub use metadata::{DebugRecord, Element, Location};
pub use placement::{Position, Spot};

use super::column::Cells;
use super::handles::{Scope, Stamp, Tables};
use super::sink::Sink;
use super::{Block, Build, Flags, Global, Inst, Module, Result};
use pilaster_ir::{self as ir, Build as _};

/// An edit of one function's body, from [`Module::edit`] or in a [custom pass](crate::Pipeline::custom).
///
/// Each change is visible at once, and inserting, moving and erasing take constant time. In between the body may be
/// invalid; it is verified at the end. The constructors of [`Build`] insert at the [position](Self::set_position), and
/// [`get`](Self::get) answers questions about one instruction.
pub struct Editor<'a> {
    rows: ir::Editor<'a, 'a>,
    original: &'a ir::Function,
    pub(super) tables: Tables<'a>,
    pub(super) global: ir::Global,
    pub(super) columns: &'a mut [Box<dyn Cells>],
    body_stamp: Stamp,
    edit_stamp: Stamp,
    flags: Flags,
    /// While [`Editor::create_detached`] runs, the rows that it has made.
    created: Option<Vec<ir::Inst>>,
}

impl Module {
    /// Lets `work` change the body of `function`, and verifies the result.
    ///
    /// If `work` or the verifier fails, the body stays as it was, and its values and blocks need new handles.
    pub fn edit<T>(&mut self, function: Global, work: impl FnOnce(&mut Editor<'_>) -> Result<T>) -> Result<T> {
        let (global, state) = (self.tables().function(function)?, self.state_mut());
        // What an edit interns has no bound.
        state.wear_out();
        state.needs_essentials = true;
        let mut body = state.new_body();
        let tables = Tables { module: &state.program.module, stamp: state.stamp };
        let Some(original) = &state.program.bodies[global] else { bail!("@{} has no body", tables.name(global)) };
        body.copy_from(original);
        let known = std::mem::take(state.body_stamps.grown_to(global, Stamp::NONE));
        let body_stamp = if known == Stamp::NONE { Stamp::fresh() } else { known };

        let rows = ir::Editor::new(tables.module, &mut body, &mut state.scratch.edit);
        let (columns, edit_stamp, flags) = (&mut *state.columns, Stamp::fresh(), Flags::NONE);
        let mut editor =
            Editor { rows, original, tables, global, columns, body_stamp, edit_stamp, flags, created: None };
        let outcome = work(&mut editor).and_then(|result| editor.check_end().map(|()| result));
        let outcome = outcome.map(|result| (result, editor.rows.commit().to_vec()));
        let scope = Scope { tables, global, function: &body, stamp: body_stamp, original: None, is_exchanged: false };
        match outcome.and_then(|done| scope.verify(&mut state.scratch.verifier).map(|()| done)) {
            Ok((result, new_rows)) => {
                state.columns.iter_mut().for_each(|column| column.realign(global, &new_rows));
                state.body_stamps[global] = body_stamp;
                state.program.bodies[global] = Some(Box::new(body.compact_copy()));
                state.scratch.bodies.push(body);
                Ok(result)
            }
            Err(error) => {
                state.columns.iter_mut().for_each(|column| column.truncate(global, original.inst_count()));
                Err(scope.place(error))
            }
        }
    }
}

/// Finding one's way. The lists are snapshots, so the body may change while they are walked.
impl Editor<'_> {
    /// The function whose body this is.
    pub fn function(&self) -> Global {
        self.tables.wrap_global(self.global)
    }

    /// The name of a function or a variable of the module, which is empty if it has none.
    pub fn global_name(&self, global: Global) -> Result<String> {
        Ok(self.tables.name(self.tables.global(global)?).to_string())
    }

    /// The block that the function starts in.
    pub fn entry(&self) -> Block {
        self.scope().wrap_block(self.rows.entry())
    }

    /// The blocks that have instructions, in the order of the code.
    pub fn blocks(&self) -> Vec<Block> {
        self.rows.blocks().map(|block| self.scope().wrap_block(block)).collect()
    }

    /// The instructions of all blocks, in the order of the code.
    pub fn instructions(&self) -> Vec<Inst> {
        self.rows.insts().map(|inst| self.wrap(inst)).collect()
    }

    /// The instructions of one block, in order.
    pub fn instructions_in(&self, block: Block) -> Result<Vec<Inst>> {
        Ok(self.rows.rows(self.scope().block(block)?).map(|inst| self.wrap(inst)).collect())
    }

    /// A view of `inst`, which tells what it is and does.
    pub fn get(&self, inst: Inst) -> Result<Instruction<'_>> {
        Ok(Instruction { editor: self, row: self.row(inst)? })
    }
}

impl Editor<'_> {
    fn wrap(&self, raw: ir::Inst) -> Inst {
        Inst { raw, stamp: self.edit_stamp }
    }

    pub(super) fn require(&self, holds: bool, cause: impl std::fmt::Display) -> Result<()> {
        if holds { Ok(()) } else { Err(self.scope().error(cause)) }
    }

    /// An instruction that exists.
    pub(super) fn row(&self, inst: Inst) -> Result<ir::Inst> {
        self.require(inst.stamp == self.edit_stamp, "the instruction is from another edit, or another function")?;
        self.require(!self.rows.is_erased(inst.raw), "the instruction has been erased")?;
        Ok(inst.raw)
    }

    /// An instruction that is in a block.
    fn placed(&self, inst: Inst) -> Result<ir::Inst> {
        let row = self.row(inst)?;
        self.require(!self.rows.is_detached(row), "the instruction is detached")?;
        Ok(row)
    }

    fn detached(&self, inst: Inst) -> Result<ir::Inst> {
        let row = self.row(inst)?;
        self.require(self.rows.is_detached(row), "the instruction is in a block already")?;
        Ok(row)
    }

    /// What a commit would hide from the verifier.
    fn check_end(&self) -> Result<()> {
        let rows = &self.rows;
        self.require(rows.has_rows(rows.entry()), "the entry block is empty")?;
        let is_needed = |value| rows.uses(value).any(|used| !rows.is_detached(used.inst));
        let lost = rows.detached().find(|&inst| rows.dest(inst).is_some_and(is_needed));
        lost.map_or(Ok(()), |inst| {
            Err(self.scope().error(format_args!("a detached `{}` is still used", rows.opcode(inst).name())))
        })
    }
}

impl Build for Editor<'_> {}

impl Sink for Editor<'_> {
    fn scope(&self) -> Scope<'_> {
        let (tables, global, stamp) = (self.tables, self.global, self.body_stamp);
        Scope { tables, global, function: &self.rows, stamp, original: Some(self.original), is_exchanged: false }
    }

    fn parts(&mut self) -> (&ir::Module, &mut ir::Function) {
        (self.tables.module, self.rows.function_mut())
    }

    fn next_flags(&mut self) -> &mut Flags {
        &mut self.flags
    }

    fn new_block(&mut self) -> ir::Block {
        let current = match self.rows.position {
            ir::Position::Before(inst) | ir::Position::After(inst) => self.rows.block_of(inst),
            ir::Position::Start(block) | ir::Position::End(block) => block,
        };
        self.rows.add_block_after(current)
    }

    fn new_slot(&mut self, allocation: ir::Allocation) -> ir::Value {
        let (position, start) = (self.rows.position, ir::Position::Start(self.rows.entry()));
        let origin = std::mem::replace(&mut self.rows.origin, ir::Origin::NONE);
        let slot = self.rows.at(start).alloca(allocation.ty, allocation.align);
        // What comes next must be behind the slot.
        self.rows.position = if position == start { self.rows.position } else { position };
        self.rows.origin = origin;
        slot
    }

    fn place(
        &mut self,
        operation: ir::Operation,
        operands: &[ir::Value],
        targets: &[ir::Block],
    ) -> Result<Option<ir::Value>> {
        let Some(created) = &mut self.created else { return Ok(self.rows.emit(operation, operands, targets)) };
        let inst = *created.push_mut(self.rows.create(operation, operands, targets));
        Ok(self.rows.dest(inst))
    }

    fn may_fold(&self) -> bool {
        self.created.is_none()
    }
}
