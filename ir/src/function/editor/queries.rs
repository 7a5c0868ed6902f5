//! Questions that need the order of rows or their uses.

use super::{Editor, Position};
use crate::{Block, Column, Def, Inst, Opcode, TypeKind, Value};

/// Each row's place in its block, for the blocks that have been asked about since they last got a row.
#[derive(Default)]
pub(super) struct Ranks {
    rank: Column<Inst, u32>,
    is_known: Column<Block, bool>,
}

impl Ranks {
    pub(super) fn clear(&mut self) {
        self.is_known.clear();
    }

    #[inline]
    pub(super) fn forget(&mut self, block: Block) {
        if self.is_known.get(block).is_some() {
            self.is_known[block] = false;
        }
    }
}

impl Editor<'_, '_> {
    /// Whether `first` is ahead of `second`, a row of the same block. Linear in the block if that has got a row since
    /// the last such question, and constant otherwise.
    pub fn comes_before(&self, first: Inst, second: Inst) -> bool {
        let block = self.block_of(first);
        debug_assert_eq!(block, self.block_of(second));
        let Ranks { rank, is_known } = &mut *self.storage.ranks.borrow_mut();
        if !core::mem::replace(is_known.grown_to(block, false), true) {
            self.rows(block).zip(0..).for_each(|(inst, place)| *rank.grown_to(inst, 0) = place);
        }
        rank[first] < rank[second]
    }

    /// The position in front of `inst` and of its debug records.
    pub fn ahead_of_records(&self, inst: Inst) -> Position {
        self.previous(inst).map_or(Position::Start(self.block_of(inst)), Position::After)
    }

    /// The first position where the result of `inst` can be used, if one dominates all such.
    pub fn first_use_position(&self, inst: Inst) -> Option<Position> {
        self.dest(inst)?;
        let position = match self.opcode(inst) {
            Opcode::Phi => self.body_start(self.block_of(inst)),
            Opcode::Invoke => self.body_start(self.targets(inst)[0]),
            _ => Position::After(inst),
        };
        // A `callbr` defines its result on several edges, and a `catchswitch` is both pad and terminator.
        (!matches!(position, Position::After(last) if self.opcode(last).is_terminator())).then_some(position)
    }

    /// Whether some operand of `inst` has no other user in this function.
    pub fn is_only_user_of_an_operand(&self, inst: Inst) -> bool {
        self.operands(inst).iter().any(|&operand| self.uses(operand).all(|used| used.inst == inst))
    }

    /// A phi's use belongs to the block that the value comes from.
    pub fn is_used_outside(&self, value: Value, block: Block) -> bool {
        self.uses(value).any(|used| match self.opcode(used.inst) {
            Opcode::Phi => self.targets(used.inst)[used.index as usize] != block,
            _ => self.is_detached(used.inst) || self.block_of(used.inst) != block,
        })
    }

    /// Whether an exception may leave the function from `inst`. With `searching`, it is enough that the unwinder may
    /// look beyond the function for a handler, as it does when it meets a cleanup.
    pub fn may_throw_out(&self, inst: Inst, searching: bool) -> bool {
        match self.opcode(inst) {
            Opcode::Invoke => {
                let pad = self.rows(self.targets(inst)[1]).find(|&row| self.opcode(row) != Opcode::Phi);
                pad.is_some_and(|pad| self.opcode(pad) == Opcode::LandingPad && self.lets_through(pad, searching))
            }
            Opcode::CleanupPad => searching,
            Opcode::CallBr => false,
            _ => self.may_throw(self.module, inst),
        }
    }

    fn lets_through(&self, pad: Inst, searching: bool) -> bool {
        let catches_all = |&clause: &Value| match *self.module.types.kind(self.ty(clause)) {
            TypeKind::Array { len, .. } => len == 0,
            _ => self.def(clause) == Def::Zero,
        };
        if self.detail(pad) { searching } else { !self.operands(pad).iter().any(catches_all) }
    }
}
