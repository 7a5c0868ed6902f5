//! Terminators: drops the edges that are never taken.

use super::Simplifier;
use crate::facts::{Range, tracked_width};
use crate::hints;
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// The cases of a `switch` whose default still learns that it is none of them.
const MAX_EXCLUDED_CASES: usize = 4;

type Cases = SmallVec<[(Value, Block, u32); 8]>;

impl Simplifier<'_, '_> {
    pub(super) fn visit_terminator(
        &mut self,
        inst: Inst,
        operation: Operation,
        operands: &[Value],
        attachments: Attachments,
    ) {
        let (source, targets) = (self.old.block_of(inst), self.old.targets(inst));
        match operation.opcode {
            Opcode::Br => self.jump(source, targets[0], attachments),
            Opcode::CondBr => self.branch(source, operands[0], [targets[0], targets[1]], attachments),
            Opcode::Switch if tracked_width(self.ty(operands[0])).is_some() => {
                self.switch(source, operands, targets, attachments)
            }
            Opcode::Invoke if !self.may_unwind(operation, operands) => {
                let attachments = self.module.filter_attachments(attachments, |kind, _| kind != b"prof");
                let result = self.visit_call(Operation { opcode: Opcode::Call, ..operation }, operands, attachments);
                self.old.dest(inst).zip(result).into_iter().for_each(|(dest, result)| self.bind(dest, result));
                self.changed = true;
                match self.never_returns(operation, operands) {
                    true => self.write_unreachable(),
                    false => self.jump(source, targets[0], Attachments::EMPTY),
                }
            }
            _ => {
                let new = self.terminate(source, operation, operands, targets, attachments);
                if let Some((dest, result)) = self.old.dest(inst).zip(self.new.dest(new)) {
                    self.bind(dest, result);
                    if operation.opcode == Opcode::Invoke {
                        self.describe_result(result, operation, operands);
                    }
                }
            }
        }
    }

    /// Writes a terminator whose `targets` are old blocks.
    fn terminate(
        &mut self,
        source: Block,
        operation: Operation,
        operands: &[Value],
        targets: &[Block],
        attachments: Attachments,
    ) -> Inst {
        let new_targets = SmallVec::<[Block; 8]>::from_iter(targets.iter().map(|&target| self.new_block(target)));
        let inst = self.append(operation, operands, &new_targets, attachments);
        if operation.opcode.effects().contains(Effects::WRITES) {
            self.tables.memory.write(inst);
        }
        let condition = (operation.opcode == Opcode::CondBr).then(|| operands[0]);
        targets.iter().enumerate().for_each(|(index, &target)| self.add_edge(source, index, condition, target));
        inst
    }

    fn jump(&mut self, source: Block, target: Block, attachments: Attachments) {
        self.add_edge(source, 0, None, target);
        self.tables.walk.jump = Some((target, Origin { location: self.location, attachments }));
    }

    /// A jump that stands for a branch with these attachments.
    fn settle(&mut self, source: Block, target: Block, attachments: Attachments) {
        self.changed = true;
        self.jump(source, target, self.module.filter_attachments(attachments, |kind, _| kind == b"llvm.loop"));
    }

    /// Whether to reach the old `block` is undefined behaviour.
    #[inline]
    fn is_dead_end(&self, block: Block) -> bool {
        self.old.rows(block).len() == 1 && self.old.opcode(self.old.terminator(block)) == Opcode::Unreachable
    }

    fn branch(&mut self, source: Block, condition: Value, [then, otherwise]: [Block; 2], attachments: Attachments) {
        if self.new.is_constant(condition) && !matches!(self.new.def(condition), Def::Constant(_)) || then == otherwise
        {
            self.settle(source, if self.new.as_int(condition) == Some(-1) { then } else { otherwise }, attachments);
        } else if self.is_dead_end(then) || self.is_dead_end(otherwise) {
            let truth = self.is_dead_end(otherwise);
            self.learn_condition(condition, truth);
            self.settle(source, if truth { then } else { otherwise }, attachments);
        } else if let Some(inverse) = self.negated(condition) {
            let attachments = self.hints.swapped(self.module, attachments);
            self.changed = true;
            self.terminate(
                source,
                Operation::new(Opcode::CondBr, Type::VOID),
                &[inverse],
                &[otherwise, then],
                attachments,
            );
        } else {
            self.terminate(
                source,
                Operation::new(Opcode::CondBr, Type::VOID),
                &[condition],
                &[then, otherwise],
                attachments,
            );
        }
    }

    fn switch(&mut self, source: Block, operands: &[Value], targets: &[Block], mut attachments: Attachments) {
        let (value, facts, mut default) = (operands[0], self.facts(operands[0]), targets[0]);
        let all = operands.iter().zip(targets).zip(0..).skip(1).map(|((&case, &target), index)| (case, target, index));
        let mut cases: Cases =
            all.filter(|case| self.new.as_int(case.0).is_some_and(|case| facts.allows(case))).collect();
        let free_bits = facts.bits() - (facts.zeros | facts.ones).count_ones();
        let is_covered = cases.len() as u64 > facts.range.span || (cases.len() as u128) >> free_bits != 0;
        let falls_nowhere = is_covered || self.is_dead_end(default);
        cases.retain(|case| !self.is_dead_end(case.1));
        let mut default_index = 0;
        // A table needs no bounds check while its default is unreachable; two cases are one comparison.
        if let Some(&(_, target, index)) =
            cases.last().filter(|_| falls_nowhere && (cases.len() <= 2 || !self.is_dead_end(default)))
        {
            (default, default_index) = (target, index);
        }
        cases.retain(|case| case.1 != default);
        if cases.is_empty() {
            return self.settle(source, default, attachments);
        }
        let run = self.single_run(&cases);
        if cases.len() + 1 < targets.len() || run.is_some() {
            self.changed = true;
            let weights = hints::weights(self.module, attachments).map(SmallVec::<[u32; 8]>::from_iter);
            attachments = self.module.filter_attachments(attachments, |kind, _| kind != b"prof");
            if let Some(weights) = weights.filter(|weights| weights.len() == targets.len()) {
                let mut kept = SmallVec::<[u32; 8]>::from_slice(&[weights[default_index as usize]]);
                kept.extend(cases.iter().map(|case| weights[case.2 as usize]));
                if run.is_some() {
                    kept = SmallVec::from_slice(&[
                        kept[1..].iter().fold(0, |sum, &weight| weight.saturating_add(sum)),
                        kept[0],
                    ]);
                }
                attachments = hints::with_weights(self.module, attachments, &kept);
            }
        }
        if let Some(run) = run {
            let condition = self.is_within(value, run);
            return self.branch(source, condition, [cases[0].1, default], attachments);
        }
        let operands = SmallVec::<[Value; 8]>::from_iter([value].into_iter().chain(cases.iter().map(|case| case.0)));
        let targets = SmallVec::<[Block; 8]>::from_iter([default].into_iter().chain(cases.iter().map(|case| case.1)));
        self.terminate(source, Operation::new(Opcode::Switch, Type::VOID), &operands, &targets, attachments);
    }

    /// The values of `cases`, if they are consecutive and have one target.
    fn single_run(&self, cases: &Cases) -> Option<Range> {
        let values = cases.iter().filter_map(|case| self.new.as_int(case.0));
        let is_one_way = cases.iter().all(|case| case.1 == cases[0].1);
        let (least, greatest) = is_one_way.then(|| values.clone().min().zip(values.max()))??;
        let run = Range::between(tracked_width(self.ty(cases[0].0))?, least as u64, greatest as u64);
        (run.span == cases.len() as u64 - 1).then_some(run)
    }

    /// Learns what it means that control came along edge number `index` of the new block `source`.
    pub(super) fn learn_from_edge(&mut self, source: Block, index: usize) {
        let terminator = self.new.terminator(source);
        match self.new.opcode(terminator) {
            Opcode::CondBr => self.learn_condition(self.new.operand(terminator, 0), index == 0),
            Opcode::Switch if index > 0 => {
                let case = self.facts(self.new.operand(terminator, index));
                self.learn(self.new.operand(terminator, 0), case, 0);
            }
            Opcode::Switch if self.new.operands(terminator).len() <= 1 + MAX_EXCLUDED_CASES => {
                for case in 1..self.new.operands(terminator).len() {
                    let [value, case] = [0, case].map(|index| self.new.operand(terminator, index));
                    self.learn_comparison(IntPredicate::Ne, value, case, 0);
                }
            }
            _ => {}
        }
    }
}
