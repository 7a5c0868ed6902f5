//! Where instructions are: making, placing, moving and erasing them, and changing blocks and edges.

use super::super::handles::Stamp;
use super::super::sink::Sink;
use super::super::{Block, Inst, Opcode, Result, Value};
use super::Editor;
use pilaster_ir as ir;

/// A place between instructions, and on one side of the [debug records](crate::DebugRecord) that are there.
///
/// An instruction that lands behind records takes them over. A phi never does: it lands ahead of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Position {
    /// Just in front of the instruction, behind its records.
    Before(Inst),
    /// In front of the instruction and of its records.
    BeforeRecords(Inst),
    /// Just behind the instruction, ahead of the next one's records.
    After(Inst),
    /// Ahead of everything in the block.
    Start(Block),
    /// Behind everything in the block, including records that wait for a terminator.
    End(Block),
}

/// Where an instruction was, among instructions and debug records, before [`Editor::detach`].
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    raw: ir::Spot,
    stamp: Stamp,
}

/// Placing instructions.
impl Editor<'_> {
    /// Makes the constructors of [`Build`](crate::Build) insert here, one instruction after another, with the source
    /// location of the instruction that the position names. An edit starts at the top of the entry block.
    pub fn set_position(&mut self, position: Position) -> Result<&mut Self> {
        let raw = self.position(position)?;
        let neighbour = match position {
            Position::Before(inst) | Position::BeforeRecords(inst) | Position::After(inst) => Some(inst.raw),
            Position::Start(block) => self.rows.first(block.raw),
            Position::End(block) => self.rows.last(block.raw),
        };
        self.rows.origin.location = neighbour.and_then(|inst| self.rows.location(inst));
        self.rows.position = raw;
        Ok(self)
    }

    /// The one instruction that `make` constructs, which is in no block and is not folded.
    ///
    /// Its operands count as uses. [`insert`](Self::insert) places it; otherwise it goes when the edit ends.
    pub fn create_detached<T>(&mut self, make: impl FnOnce(&mut Self) -> Result<T>) -> Result<Inst> {
        let outer = self.created.replace(Vec::new());
        let outcome = make(self);
        match (outcome, &*std::mem::replace(&mut self.created, outer).unwrap_or_default()) {
            (Ok(_), &[inst]) => Ok(self.wrap(inst)),
            (Ok(_), all) => {
                Err(self.scope().error(format_args!("{} instructions were made instead of one", all.len())))
            }
            (Err(error), _) => Err(error),
        }
    }

    /// A detached copy of any instruction, with its operands, state, flags, attachments and source location. It has no
    /// name, uses or debug records.
    pub fn duplicate(&mut self, inst: Inst) -> Result<Inst> {
        let row = self.row(inst)?;
        let copy = self.rows.duplicate(row);
        Ok(self.wrap(copy))
    }

    /// As [`duplicate`](Self::duplicate), for a call that is to have these operand bundles instead of its own.
    pub fn duplicate_with_bundles(&mut self, call: Inst, bundles: &[(&str, &[Value])]) -> Result<Inst> {
        let (row, scope) = (self.row(call)?, self.scope());
        self.require(self.rows.opcode(row).is_call(), "only a call has operand bundles")?;
        let operands = bundles.iter().map(|(_, values)| scope.operands(values.iter().copied()));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let tags = bundles.iter().map(|(tag, _)| self.tables.module.string(tag.as_bytes()));
        let copy =
            self.rows.duplicate_with_bundles(row, &Vec::from_iter(tags.zip(operands.iter().map(|list| &**list))));
        Ok(self.wrap(copy))
    }

    /// Places a detached instruction.
    pub fn insert(&mut self, inst: Inst, position: Position) -> Result<()> {
        let (row, position) = (self.detached(inst)?, self.position(position)?);
        self.rows.move_to(row, position);
        Ok(())
    }

    /// Moves an instruction, within its block or to another. Its debug records stay, and pass to the next instruction.
    pub fn move_to(&mut self, inst: Inst, position: Position) -> Result<()> {
        let (row, position) = (self.placed(inst)?, self.position(position)?);
        self.rows.move_to(row, position);
        Ok(())
    }

    /// As [`move_to`](Self::move_to), but its debug records go with it.
    pub fn move_with_records(&mut self, inst: Inst, position: Position) -> Result<()> {
        let (row, position) = (self.placed(inst)?, self.position(position)?);
        self.rows.move_with_records(row, position);
        Ok(())
    }

    /// Takes an instruction out of its block, to be placed again. It keeps its operands and its uses. Its debug records
    /// pass to the next instruction, or wait at the block's end for a terminator.
    pub fn detach(&mut self, inst: Inst) -> Result<Spot> {
        let row = self.placed(inst)?;
        Ok(Spot { raw: self.rows.detach(row), stamp: self.edit_stamp })
    }

    /// Puts a detached instruction where one was, and gives it the debug records that were that one's.
    pub fn reinsert(&mut self, inst: Inst, spot: Spot) -> Result<()> {
        let row = self.detached(inst)?;
        self.require(spot.stamp == self.edit_stamp, "the spot is from another edit")?;
        let is_gone = spot.raw.next.is_some_and(|next| self.rows.is_erased(next) || self.rows.is_detached(next));
        self.require(!is_gone, "the instruction that followed the spot has left its block")?;
        self.rows.reinsert(row, spot.raw);
        Ok(())
    }

    /// Removes an instruction whose result nothing else uses, and returns the position that follows it. Its debug
    /// records pass on as with [`detach`](Self::detach), and records that show its result show nothing from now on.
    pub fn erase(&mut self, inst: Inst) -> Result<Position> {
        let row = self.placed(inst)?;
        let end = Position::End(self.scope().wrap_block(self.rows.block_of(row)));
        let following = self.rows.next(row).map_or(end, |next| Position::Before(self.wrap(next)));
        self.remove(row).map(|()| following)
    }

    /// As [`erase`](Self::erase), for an instruction that is detached.
    pub fn destroy(&mut self, inst: Inst) -> Result<()> {
        self.remove(self.detached(inst)?)
    }

    /// Whether `first` is ahead of `second`, which must be in the same block. It takes constant time, except for the
    /// first question after the block has got an instruction.
    pub fn comes_before(&self, first: Inst, second: Inst) -> Result<bool> {
        let (first, second) = (self.placed(first)?, self.placed(second)?);
        self.require(
            self.rows.block_of(first) == self.rows.block_of(second),
            "the instructions are in different blocks",
        )?;
        Ok(self.rows.comes_before(first, second))
    }

    fn remove(&mut self, row: ir::Inst) -> Result<()> {
        let user = self.rows.dest(row).and_then(|value| self.rows.uses(value).find(|used| used.inst != row));
        if let Some(user) = user {
            let [own, user] = [row, user.inst].map(|inst| self.rows.opcode(inst).name());
            return Err(self.scope().error(format_args!("the result of the `{own}` is still used, by a `{user}`")));
        }
        self.rows.erase(row);
        Ok(())
    }

    fn position(&self, position: Position) -> Result<ir::Position> {
        Ok(match position {
            Position::Before(inst) => ir::Position::Before(self.placed(inst)?),
            Position::BeforeRecords(inst) => self.rows.ahead_of_records(self.placed(inst)?),
            Position::After(inst) => ir::Position::After(self.placed(inst)?),
            Position::Start(block) => ir::Position::Start(self.scope().block(block)?),
            Position::End(block) => ir::Position::End(self.scope().block(block)?),
        })
    }
}

/// Blocks and edges. A block that is empty when the edit ends is gone.
impl Editor<'_> {
    /// Moves `inst` and all that follows it to a new block, to which the old one jumps. The phis of the successors are
    /// told of it.
    pub fn split_block(&mut self, inst: Inst) -> Result<Block> {
        let row = self.placed(inst)?;
        self.require(self.rows.opcode(row) != Opcode::Phi, "a block cannot be split in front of a phi")?;
        let tail = self.rows.split_before(row);
        Ok(self.scope().wrap_block(tail))
    }

    /// Makes one edge of a terminator lead to `block`. Phis are left to you.
    pub fn set_successor(&mut self, terminator: Inst, index: usize, block: Block) -> Result<()> {
        let (row, block) = (self.terminator(terminator)?, self.scope().block(block)?);
        self.require(index < self.rows.targets(row).len(), format_args!("the terminator has no successor {index}"))?;
        self.rows.set_target(row, index, block);
        Ok(())
    }

    /// Makes each edge of a terminator that leads to `old` lead to `new`. Phis are left to you.
    pub fn replace_successor(&mut self, terminator: Inst, old: Block, new: Block) -> Result<()> {
        let (row, old, new) = (self.terminator(terminator)?, self.scope().block(old)?, self.scope().block(new)?);
        self.rows.replace_successor(row, old, new);
        Ok(())
    }

    /// Gives a phi its value for one more edge, from `block`.
    pub fn add_incoming(&mut self, phi: Inst, value: Value, block: Block) -> Result<()> {
        let (row, block) = (self.phi_row(phi)?, self.scope().block(block)?);
        let value = self.scope().operand_of(value, self.rows.result_type(row), "the phi")?;
        self.rows.push_entry(row, value, block);
        Ok(())
    }

    /// Takes from a phi its entry for one edge from `block`, and returns that value. The last entry takes its place.
    pub fn remove_incoming(&mut self, phi: Inst, block: Block) -> Result<Value> {
        let row = self.phi_row(phi)?;
        let index = self.rows.incoming_index(row, self.scope().block(block)?);
        let index = index.ok_or_else(|| self.scope().error("the phi has no entry for the block"))?;
        let value = self.rows.operand(row, index);
        self.rows.swap_remove_entry(row, index);
        Ok(self.scope().wrap_value(value))
    }

    fn terminator(&self, inst: Inst) -> Result<ir::Inst> {
        let (row, opcode) = self.row(inst).map(|row| (row, self.rows.opcode(row)))?;
        self.require(opcode.is_terminator(), format_args!("`{}` is not a terminator", opcode.name())).map(|()| row)
    }

    fn phi_row(&self, inst: Inst) -> Result<ir::Inst> {
        let (row, opcode) = self.row(inst).map(|row| (row, self.rows.opcode(row)))?;
        self.require(opcode == Opcode::Phi, format_args!("`{}` is not a phi", opcode.name())).map(|()| row)
    }
}
