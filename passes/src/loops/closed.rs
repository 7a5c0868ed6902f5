//! Closes a loop: its values then leave only through phis in its exits. A copy of a closed loop needs no more repair
//! than an entry in each of those phis.

use super::{Nest, Shape};
use crate::ssa::Graph;
use pilaster_ir::analysis::{Cfg, Dominators, Use};
use pilaster_ir::*;

impl Nest<'_, '_> {
    /// Closes a copyable loop over the values of `blocks`. Unless it has a sole exit, no edge may have changed since
    /// its shape was found.
    pub fn close(&mut self, shape: &Shape, blocks: &[Block]) {
        for &block in blocks {
            let mut row = self.first(block);
            while let Some(inst) = row {
                row = self.next(inst);
                let Some(value) = self.dest(inst) else { continue };
                let outside: SmallVec<[Use; 4]> =
                    self.uses(value).filter(|&user| !self.contains(shape, self.block_of_use(user))).collect();
                if outside.is_empty() {
                    continue;
                }
                self.note_merged(value);
                match shape.sole_exit() {
                    Some(exit) => self.close_at(shape, exit, value, &outside),
                    None => self.close_at_each_exit(shape, block, value, &outside),
                }
            }
        }
    }

    /// The block in which, or for a phi at whose end, the value must be ready.
    pub fn block_of_use(&self, Use { inst, index }: Use) -> Block {
        if self.opcode(inst) == Opcode::Phi { self.targets(inst)[index as usize] } else { self.block_of(inst) }
    }

    fn close_at(&mut self, shape: &Shape, exit: Block, value: Value, outside: &[Use]) {
        let sources = SmallVec::<[Block; 4]>::from_iter(shape.exits.iter().map(|edge| edge.0));
        self.editor.at(Position::Start(exit)).origin = Origin::NONE;
        let phi = self.phi(self.ty(value), &SmallVec::<[Value; 4]>::from_elem(value, sources.len()), &sources);
        self.closing_phis.push(phi);
        outside.iter().for_each(|user| self.editor.set_operand(user.inst, user.index as usize, phi));
    }

    fn close_at_each_exit(&mut self, shape: &Shape, home: Block, value: Value, outside: &[Use]) {
        debug_assert!(!self.is_reshaped());
        let ty = self.ty(value);
        let mut phis = SmallVec::<[(Block, Value); 4]>::new();
        self.ssa.begin(ty);
        for &(_, exit) in shape.exits.iter().filter(|edge| self.dominators.dominates(home, edge.1)) {
            if phis.iter().all(|phi| phi.0 != exit) {
                phis.push((exit, self.editor.function_mut().add_value(ty)));
                self.ssa.assign(exit, phis[phis.len() - 1].1);
            }
        }
        let graph = Graph { cfg: self.cfg, dominators: self.dominators };
        // No block assigns but at its start, so the value at its end holds throughout.
        for &user in outside {
            let block = self.block_of_use(user);
            let reaching = self.ssa.at_end(self.editor.function_mut(), graph, block);
            self.editor.set_operand(user.inst, user.index as usize, reaching);
        }
        // An exit gets its phi only once that has a use, since the result of an `invoke` does not reach its pad.
        loop {
            let joins = self.ssa.finish(&mut self.editor, graph).iter().map(|phi| phi.1);
            let Some(used) = phis.iter().position(|phi| self.editor.use_count(phi.1) > 0) else {
                return self.closing_phis.extend(joins);
            };
            let (exit, phi) = phis.swap_remove(used);
            let entry = |&source: &Block| match self.loops.contains(shape.id, source) {
                true => value,
                false => self.ssa.at_end(self.editor.function_mut(), graph, source),
            };
            let entries = SmallVec::<[Value; 4]>::from_iter(graph.cfg.predecessors(exit).iter().map(entry));
            self.editor.at(Position::Start(exit)).origin = Origin::NONE;
            self.editor.insert(Some(phi), Operation::new(Opcode::Phi, ty), &entries, graph.cfg.predecessors(exit));
            self.closing_phis.push(phi);
        }
    }

    /// Removes the closing phis that have only one value to choose from.
    pub(super) fn reopen(&mut self) {
        for value in core::mem::take(&mut self.closing_phis) {
            if let Some(phi) = self.defining_inst(value).filter(|&phi| self.opcode(phi) == Opcode::Phi)
                && let [first, ref rest @ ..] = *self.operands(phi)
                && first != value
                && rest.iter().all(|&other| other == first)
            {
                self.editor.replace(phi, first);
            }
        }
    }
}

/// A debug record behind a loop may name a value that now only some copies of the loop compute.
pub fn forget_unavailable_values(function: &mut Function, cfg: &mut Cfg, dominators: &mut Dominators) {
    cfg.compute(function);
    dominators.compute(cfg);
    for (inst, mut record) in function.take_debug_records() {
        let mut rows = record.values.iter().filter_map(|&value| function.defining_inst(value));
        if rows.any(|row| !dominators.row_dominates(function, row, inst)) {
            (record.values, record.is_list) = (SmallVec::new(), false);
        }
        function.push_debug_record(inst, record);
    }
}
