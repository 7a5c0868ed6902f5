//! What both arms of a branch do is done once, before or after them.

use super::Shaper;
use pilaster_ir::metadata::{Attachments, Location};
use pilaster_ir::*;

impl Shaper<'_, '_, '_> {
    /// The targets of the branch that ends `block`, if nothing else leads to either.
    fn private_arms(&self, block: Block) -> Option<[Block; 2]> {
        let arms: [Block; 2] = self.editor.successors(block).try_into().ok()?;
        arms.iter().all(|&arm| self.has_one_entry(arm) && !self.blocks[arm].is_header).then_some(arms)
    }

    /// Lets `kept` stand for `other` too.
    fn unite(&mut self, kept: Inst, other: Inst) {
        self.editor.function_mut().intersect_flags(self.module, kept, other);
        if let Some((own, others)) = self.editor.location(kept).zip(self.editor.location(other))
            && (own.line, own.inlined_at) != (others.line, others.inlined_at)
        {
            // It is now on neither line.
            self.editor.function_mut().set_location(kept, Some(Location { line: 0, column: 0, ..own }));
        }
        if self.editor.attachments(kept) != self.editor.attachments(other) {
            self.editor.function_mut().set_attachments(kept, Attachments::EMPTY);
        }
    }

    fn may_unite(&self, first: Inst, second: Inst) -> bool {
        let editor = &self.editor;
        let is_apart = |kind| editor.function().call(first).has_attribute(self.module, editor, kind);
        editor.has_same_state(first, second, Ignore::NONE)
            && editor.result_type(first) == editor.result_type(second)
            && !editor.opcode(first).effects().contains(Effects::PINNED)
            && (editor.opcode(first) != Opcode::Call
                || !([AttributeKind::NoMerge, AttributeKind::Convergent, AttributeKind::NoReturn]
                    .into_iter()
                    .any(is_apart)
                    || self.module.call_sites[editor.detail(first)].tail == Tail::Must))
    }

    pub(super) fn hoist_common(&mut self, block: Block) -> bool {
        let (Some(arms), mut changed) = (self.private_arms(block), false) else { return false };
        while let [Some(first), Some(second)] = arms.map(|arm| self.editor.first(arm))
            && self.editor.operands(first) == self.editor.operands(second)
            && self.may_unite(first, second)
        {
            self.unite(first, second);
            self.editor.move_to(first, Position::Before(self.editor.terminator(block)));
            match self.editor.dest(first) {
                Some(value) => self.editor.replace(second, value),
                None => self.editor.erase(second),
            }
            changed = true;
        }
        changed
    }

    /// Two stores to one address that end the arms become one store of a phi.
    pub(super) fn sink_common(&mut self, block: Block) -> Option<()> {
        let arms = self.private_arms(block)?;
        let join = self.jump_target(arms[0]).filter(|&join| self.jump_target(arms[1]) == Some(join))?;
        let last = |arm| self.editor.previous(self.editor.terminator(arm));
        let (first, second) = (last(arms[0])?, last(arms[1])?);
        let (View::Store { value, address, .. }, View::Store { value: other, address: same, .. }) =
            (self.editor.view(first), self.editor.view(second))
        else {
            return None;
        };
        let ty = self.editor.ty(value);
        if self.blocks[join].entries != 2
            || (address, ty) != (same, self.editor.ty(other))
            || !self.may_unite(first, second)
        {
            return None;
        }
        self.unite(first, second);
        self.editor.erase(second);
        self.editor.origin = Origin::NONE;
        let phi = self.editor.at(Position::Start(join)).phi(ty, &[value, other], &arms);
        self.editor.move_to(first, self.editor.body_start(join));
        self.editor.set_operand(first, 0, phi);
        Some(())
    }
}
