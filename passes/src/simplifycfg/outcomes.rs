//! phi(a, b) < C  ==>  phi(a < C, b < C), where each of those comparisons folds into what made its operand.
//!
//! Rust passes an `Ordering`, a `bool` or an `Option` of one through joins as a small number, only to test it there.

use super::Shaper;
use crate::facts::{Facts, tracked_width};
use pilaster_ir::*;

/// Entries of one phi.
const MAX_ENTRIES: usize = 6;
/// Phis and selects looked through.
const MAX_DEPTH: u32 = 3;

impl Shaper<'_, '_, '_> {
    pub(super) fn compare_before_join(&mut self, block: Block) -> bool {
        let editor = &self.editor;
        let is_open = |phi| editor.operands(phi).iter().any(|&value| !editor.is_constant(value));
        let phis = editor.phis(block).filter(|&phi| is_open(phi)).filter_map(|phi| editor.dest(phi));
        let phis = SmallVec::<[Value; 2]>::from_iter(phis.filter(|&phi| self.comparison_folds(phi, 0)));
        let mut changed = false;
        for phi in phis {
            let Some(user) = self.editor.uses(phi).next().map(|user| user.inst) else { continue };
            if let View::ICmp { predicate, right, .. } = self.editor.view(user)
                && self.editor.as_int(right).is_some()
            {
                let outcome = self.compare_early(phi, predicate, right);
                self.editor.replace(user, outcome);
                self.editor.erase_if_dead(phi);
                changed = true;
            }
        }
        changed
    }

    /// Whether a comparison of `value` with a constant would take the place of the rows that make it.
    fn comparison_folds(&self, value: Value, depth: u32) -> bool {
        let editor = &self.editor;
        let Some(inst) = editor.defining_inst(value) else { return editor.as_int(value).is_some() };
        let operands = editor.operands(inst);
        let all_fold =
            |values: &[Value]| depth < MAX_DEPTH && values.iter().all(|&value| self.comparison_folds(value, depth + 1));
        if !editor.ty(value).is_int() || tracked_width(editor.ty(value)) < Some(2) {
            return false;
        }
        let folds = match editor.opcode(inst) {
            Opcode::ZExt | Opcode::SExt => return editor.ty(operands[0]) == Type::I1,
            Opcode::Call => matches!(editor.intrinsic(inst), Some(Intrinsic::SCmp | Intrinsic::UCmp)),
            Opcode::Select => operands[1..].iter().any(|&arm| editor.is_constant(arm)) && all_fold(&operands[1..]),
            Opcode::Phi => {
                let sources = editor.targets(inst);
                sources.len() <= MAX_ENTRIES
                    && (1..sources.len()).all(|index| !sources[..index].contains(&sources[index]))
                    && all_fold(operands)
            }
            _ => false,
        };
        folds && editor.use_count(value) == 1
    }

    /// The comparison of `value` with `constant`, made where `value` is.
    fn compare_early(&mut self, value: Value, predicate: IntPredicate, constant: Value) -> Value {
        let Some(inst) = self.editor.defining_inst(value) else {
            let bits = tracked_width(self.editor.ty(value)).expect("the type is that of a tracked phi");
            let [left, right] =
                [value, constant].map(|side| Facts::of_constant(self.module, bits, self.editor.def(side)));
            return self.editor.int(Type::I1, (left.compare(predicate, right) == Some(true)).into());
        };
        if self.editor.opcode(inst) != Opcode::Phi {
            return self.editor.after(inst).icmp(predicate, value, constant);
        }
        let mut values = SmallVec::<[Value; MAX_ENTRIES]>::from_slice(self.editor.operands(inst));
        let sources = SmallVec::<[Block; MAX_ENTRIES]>::from_slice(self.editor.targets(inst));
        values.iter_mut().for_each(|value| *value = self.compare_early(*value, predicate, constant));
        self.editor.before(inst).phi(Type::I1, &values, &sources)
    }
}
