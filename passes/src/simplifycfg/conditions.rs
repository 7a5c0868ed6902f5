//! Branches that become a `select`, part of another branch, or cases of a `switch`.

use super::Shaper;
use crate::alias::{Aliases, is_plain};
use crate::edges::{self, incoming, is_wide, phis_agree};
use crate::records;
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// The cost of the rows that may run needlessly, and the selects that may be made, so that a join disappears.
const MAX_FLATTENED: (u32, usize) = (4, 3);
/// The same where other edges keep the join.
const MAX_SPECULATED: (u32, usize) = (1, 2);
/// The cost of a second condition that is computed along with the first.
const MAX_CONDITION_COST: u32 = 2;
/// Cases gathered into one `switch`. Each new one copies the others.
const MAX_CASES: usize = 96;

/// A terminator as a `switch`.
struct Cases {
    value: Value,
    default: Block,
    cases: SmallVec<[(Value, Block); 8]>,
}

impl Shaper<'_, '_, '_> {
    /// What it costs to run `inst` where it is not needed, if that is harmless.
    fn row_cost(&mut self, inst: Inst) -> Option<u32> {
        use Intrinsic::*;
        let function = self.editor.function();
        match function.opcode(inst) {
            Opcode::Load if is_plain(function, inst) => {
                let (module, global, usages) = (self.module, self.global, self.usages);
                let mut aliases = Aliases { module, global, function, usages, hints: self.hints };
                let place = aliases.accessed(inst);
                aliases.is_readable(&place, function.detail::<Access>(inst).align()).then_some(1)
            }
            _ if !function.is_speculatable(self.module, inst) => None,
            Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem | Opcode::FDiv | Opcode::FRem => None,
            Opcode::Call => {
                let intrinsic = function.intrinsic(inst)?;
                matches!(
                    intrinsic,
                    SMax | SMin | UMax | UMin | Abs | Bswap | Fshl | Fshr | Ctlz | Cttz | Fabs | FMulAdd
                )
                .then_some(1)
            }
            _ => Some(1),
        }
    }

    /// The cost of all of `arm` but its terminator, if it has one entry and that is at most `limit`.
    fn arm_cost(&mut self, arm: Block, limit: u32) -> Option<u32> {
        let (mut inst, mut cost) =
            (self.editor.first(arm).filter(|_| self.has_one_entry(arm) && !self.blocks[arm].is_header)?, 0);
        while let Some(next) = self.editor.next(inst) {
            cost += self.row_cost(inst).filter(|&own| cost + own <= limit)?;
            inst = next;
        }
        Some(cost)
    }

    /// Moves all of `arm` but its terminator in front of `branch`.
    fn speculate(&mut self, arm: Block, branch: Inst) {
        records::bypass(&mut self.editor, arm);
        while let Some(inst) = self.editor.first(arm).filter(|&inst| self.editor.next(inst).is_some()) {
            self.editor.move_to(inst, Position::Before(branch));
            let attachments = self.hints.of(self.module, self.editor.attachments(inst)).speculated;
            let origin = Origin { location: self.editor.location(branch), attachments };
            self.editor.function_mut().set_origin(inst, origin);
            if self.editor.opcode(inst) == Opcode::Call {
                self.editor.set_detail(inst, CallSite::PLAIN);
            }
        }
    }

    /// if (c) x = a; else x = b;  ==>  x = c ? a : b
    pub(super) fn flatten(&mut self, block: Block) -> Option<()> {
        let branch = self.editor.terminator(block);
        let [then, otherwise] = self.editor.targets(branch).try_into().ok()?;
        let beyond = |arm| self.jump_target(arm).filter(|_| self.has_one_entry(arm));
        // The sources of the two edges to the join.
        let (join, sources) = match (beyond(then), beyond(otherwise)) {
            _ if then == otherwise => (then, [block, block]),
            (Some(join), _) if join == otherwise => (join, [then, block]),
            (_, Some(join)) if join == then => (join, [block, otherwise]),
            (join, other) => (join.filter(|_| join == other)?, [then, otherwise]),
        };
        let (max_cost, max_selects) = if self.blocks[join].entries == 2 { MAX_FLATTENED } else { MAX_SPECULATED };
        let (arms, mut cost) = (sources.into_iter().filter(|&source| source != block), 0);
        for arm in arms.clone() {
            cost += self.arm_cost(arm, max_cost - cost)?;
        }
        if is_wide(&self.editor, join) {
            return None;
        }
        let selects = self
            .editor
            .phis(join)
            .filter(|&phi| incoming(&self.editor, phi, sources[0]) != incoming(&self.editor, phi, sources[1]));
        let (selects, hint) = (selects.count(), *self.hints.of(self.module, self.editor.attachments(branch)));
        if selects > max_selects || (selects > 0 && hint.unlikely_edge().is_some()) {
            return None;
        }
        arms.clone().for_each(|arm| self.speculate(arm, branch));
        let condition = self.editor.operand(branch, 0);
        self.editor.before(branch).origin.attachments = hint.speculated;
        self.editor.for_each_phi(join, |editor, phi| {
            let [first, second] =
                sources.map(|source| editor.incoming_index(phi, source).expect("a phi has an entry for each edge"));
            let (then, otherwise) = (editor.operand(phi, first), editor.operand(phi, second));
            if then != otherwise {
                let operation = Operation::new(Opcode::Select, editor.ty(then)).with_flags(editor.flags(phi));
                let chosen = editor.compute(operation, &[condition, then, otherwise]);
                editor.set_operand(phi, first, chosen);
            }
            editor.set_target(phi, first, block);
            editor.swap_remove_entry(phi, second);
        });
        arms.for_each(|arm| self.editor.erase_block(arm));
        self.blocks[join].entries -= 1;
        self.editor.rewrite(branch, Operation::new(Opcode::Br, Type::VOID), &[], &[join]);
        Some(())
    }

    /// if (a) if (b) x;  ==>  if (a && b) x; and the same with any edges that share a target
    pub(super) fn merge_branches(&mut self, block: Block) -> bool {
        (0..2).any(|edge| self.merge_branch(block, edge).is_some())
    }

    fn merge_branch(&mut self, block: Block, edge: usize) -> Option<()> {
        let branch = self.editor.terminator(block);
        let (inner, shared) = (self.editor.targets(branch)[edge], self.editor.targets(branch)[1 - edge]);
        let second = self.editor.terminator(inner);
        let is_plain = |inst| self.editor.attachments(inst) == Attachments::EMPTY;
        if self.editor.opcode(second) != Opcode::CondBr || !is_plain(branch) || !is_plain(second) {
            return None;
        }
        let targets: [Block; 2] = self.editor.targets(second).try_into().ok()?;
        let shared_edge = targets.iter().position(|&target| target == shared)?;
        let other = Some(targets[1 - shared_edge]).filter(|&other| other != shared && other != inner)?;
        self.arm_cost(inner, MAX_CONDITION_COST)?;
        if is_wide(&self.editor, shared)
            || is_wide(&self.editor, other)
            || !phis_agree(&self.editor, shared, block, inner)
        {
            return None;
        }
        self.speculate(inner, branch);
        let (mut first, later) = (self.editor.operand(branch, 0), self.editor.operand(second, 0));
        let editor = self.editor.before(branch);
        if edge == shared_edge {
            first = editor.binary_int(Opcode::Xor, first, -1);
        }
        let decided = editor.int(Type::I1, (shared_edge == 0).into());
        let condition =
            if shared_edge == 0 { editor.select(first, decided, later) } else { editor.select(first, later, decided) };
        editor.rewrite(branch, Operation::new(Opcode::CondBr, Type::VOID), &[condition], &targets);
        editor.remove_incoming(shared, inner);
        edges::rename_entry(editor, other, inner, block);
        editor.erase_block(inner);
        self.blocks[shared].entries -= 1;
        Some(())
    }

    fn as_cases(&self, block: Block) -> Option<Cases> {
        let (editor, terminator) = (&self.editor, self.editor.terminator(block));
        match editor.view(terminator) {
            _ if editor.attachments(terminator) != Attachments::EMPTY => None,
            View::Switch { value, default, cases, targets } if cases.len() < MAX_CASES => {
                Some(Cases { value, default, cases: cases.iter().copied().zip(targets.iter().copied()).collect() })
            }
            View::CondBr { condition, then, otherwise } => {
                let View::ICmp { predicate, left, right } = editor.view(editor.defining_inst(condition)?) else {
                    return None;
                };
                let (equal, default) =
                    if predicate == IntPredicate::Eq { (then, otherwise) } else { (otherwise, then) };
                (predicate.is_equality() && editor.as_int(right).is_some() && editor.use_count(condition) == 1)
                    .then(|| Cases { value: left, default, cases: SmallVec::from_slice(&[(right, equal)]) })
            }
            _ => None,
        }
    }

    /// if (x == 1) a; else if (x == 5) b;  ==>  switch (x)
    pub(super) fn gather_cases(&mut self, block: Block) -> Option<()> {
        let mut outer = self.as_cases(block)?;
        let (editor, rest) = (&self.editor, outer.default);
        let (first, last) = (editor.first(rest)?, editor.terminator(rest));
        let only_tests = first == last
            || (editor.next(first) == Some(last)
                && editor.opcode(last) == Opcode::CondBr
                && editor.dest(first) == Some(editor.operand(last, 0)));
        if !only_tests || !self.has_one_entry(rest) || self.blocks[rest].is_header {
            return None;
        }
        let inner = self.as_cases(rest).filter(|inner| inner.value == outer.value)?;
        let moved = SmallVec::<[Block; 8]>::from_slice(editor.successors(rest));
        let is_new =
            |&(case, _): &(Value, Block)| outer.cases.iter().all(|known| editor.def(known.0) != editor.def(case));
        let fits = |&target: &Block| !is_wide(editor, target) && phis_agree(editor, target, block, rest);
        if !inner.cases.iter().all(is_new) || !moved.iter().all(fits) {
            return None;
        }
        outer.cases.extend(inner.cases);
        records::bypass(&mut self.editor, rest);
        let operands =
            SmallVec::<[Value; 8]>::from_iter([outer.value].into_iter().chain(outer.cases.iter().map(|case| case.0)));
        let targets =
            SmallVec::<[Block; 8]>::from_iter([inner.default].into_iter().chain(outer.cases.iter().map(|case| case.1)));
        let (terminator, editor) = (self.editor.terminator(block), &mut self.editor);
        let condition = editor.operand(terminator, 0);
        moved.iter().for_each(|&target| edges::rename_entry(editor, target, rest, block));
        editor.rewrite(terminator, Operation::new(Opcode::Switch, Type::VOID), &operands, &targets);
        editor.erase_block(rest);
        editor.erase_if_dead(condition);
        Some(())
    }
}
