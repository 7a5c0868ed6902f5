//! Terminators, jumps, and the moves that carry values into phis.
//!
//! Each phi has a second register, which a predecessor writes and the phi's block reads at its start. So the
//! moves of one edge never disturb each other, and they do no harm if another edge is taken after all.

use super::condition::Test;
use super::{Select, start_of};
use crate::machine::*;
use pilaster_ir::{self as ir, Def, Inst, Opcode, Type, Value};

/// How many levels of `and` and `or` become jumps of their own.
const MAX_SPLIT_DEPTH: u32 = 3;
/// An edge that is taken less often than this gets a block of its own for its moves.
const RARE_EDGE: f32 = 0.45;

impl Select<'_> {
    pub(super) fn terminator(&mut self, inst: Inst) {
        let targets = self.function.targets(inst);
        match self.function.opcode(inst) {
            Opcode::Br => self.leave_to(targets[0]),
            Opcode::CondBr => self.branch(self.function.operand(inst, 0), [targets[0], targets[1]]),
            Opcode::Ret => self.ret(inst),
            Opcode::Switch => self.switch(inst),
            Opcode::Invoke => {
                self.edge_moves(targets[1]);
                self.out.blocks[start_of(targets[1])].entered = true;
                self.need_result(inst);
                self.any_call(inst);
                self.leave_to(targets[0]);
            }
            Opcode::CallBr => {
                self.need_result(inst);
                self.inline_assembly(inst);
            }
            Opcode::IndirectBr => {
                targets.iter().for_each(|&target| self.edge_moves(target));
                let address = self.reg(self.function.operand(inst, 0));
                self.emit(Row::of(Op::JumpIndirect).rm(address));
                self.edges(targets.iter().map(|&target| start_of(target)));
            }
            Opcode::Unreachable => self.emit(Row::of(Op::Unreachable)),
            _ => self.refuse_opcode(inst),
        }
    }

    /// Asks for a terminator's result on behalf of the moves on its edges, which are selected after it.
    fn need_result(&mut self, inst: Inst) {
        let Some(dest) = self.function.dest(inst) else { return };
        if self.tables.survey.homes[dest].uses > 0 && !self.module.types.is_aggregate(self.function.ty(dest)) {
            self.reg(dest);
        }
    }

    /// Says where the last row may have gone.
    pub(super) fn edges(&mut self, blocks: impl IntoIterator<Item = Block>) -> Table {
        let table = self.out.add_table(blocks);
        self.emit(Row::of(Op::Edges).imm(table.number() as i32));
        table
    }

    #[inline]
    pub(super) fn label(&mut self, block: Block) {
        self.emit(Row::of(Op::Label).rm(block));
    }

    #[inline]
    pub(super) fn jump(&mut self, condition: Condition, to: Block) {
        self.out.blocks[to].entered = true;
        self.emit(Row::of(Op::Jump).condition(condition).rm(to));
    }

    pub(super) fn jump_on(&mut self, test: Test, to: Block) {
        match test {
            Test::When(condition) => self.jump(condition, to),
            Test::FloatUnequal => {
                self.jump(Condition::NotEqual, to);
                self.jump(Condition::Parity, to);
            }
            Test::FloatEqual => {
                let unequal = self.inner_block(0.5);
                self.jump(Condition::NotEqual, unequal);
                self.jump(Condition::NoParity, to);
                self.label(unequal);
            }
        }
    }

    /// A new block that runs `share` times as often as the current one.
    pub(super) fn inner_block(&mut self, share: f32) -> Block {
        let frequency = self.out.blocks[start_of(self.block)].frequency * share;
        self.out.blocks.push(BlockData { frequency, ..BlockData::default() })
    }

    /// Writes `block` out of the way. Its code must not fall through.
    pub(super) fn aside(&mut self, block: Block, write: impl FnOnce(&mut Self)) {
        let start = self.tables.rows.len();
        self.label(block);
        write(self);
        self.tables.asides.extend(self.tables.rows.drain(start..));
    }

    /// Ends the current block by going to `to`.
    #[inline]
    pub(super) fn leave_to(&mut self, to: ir::Block) {
        self.edge_moves(to);
        if self.next != Some(to) {
            self.jump(Condition::Always, start_of(to));
        }
    }

    /// A block that does the moves of the edge to `to`, and goes there.
    pub(super) fn edge(&mut self, to: ir::Block) -> Block {
        if !self.has_phis(to) {
            return start_of(to);
        }
        let [from, target] = [self.block, to].map(|block| self.out.blocks[start_of(block)].frequency);
        let block = self.out.blocks.push(BlockData { frequency: target.min(from * RARE_EDGE), ..BlockData::default() });
        let flags_live = core::mem::take(&mut self.flags_live);
        self.aside(block, |this| {
            this.edge_moves(to);
            this.jump(Condition::Always, start_of(to));
        });
        self.flags_live = flags_live;
        block
    }

    #[inline]
    fn has_phis(&self, block: ir::Block) -> bool {
        !self.is_isolated && self.function.phis(block).next().is_some()
    }

    #[inline]
    pub(super) fn edge_moves(&mut self, to: ir::Block) {
        if self.has_phis(to) {
            self.some_edge_moves(to, |_| true);
        }
    }

    /// The moves on the edge to `to`, for constants or for other values as `wanted` says.
    fn some_edge_moves(&mut self, to: ir::Block, wanted: impl Fn(bool) -> bool) {
        for index in self.tables.survey.moves_on(self.block, to) {
            let entry = self.tables.survey.moves[index];
            let phi = self.tables.survey.homes[entry.phi];
            if phi.uses == 0 || !wanted(self.function.is_constant(entry.value)) {
                continue;
            }
            match self.function.def(entry.value) {
                Def::Undef | Def::Poison if self.function.ty(entry.phi) != Type::I1 => {
                    self.emit(Row::of(Op::Undefined).dst(phi.reg.after(1)));
                }
                _ => self.move_into(phi.reg.after(1), entry.value),
            }
        }
    }

    #[inline]
    pub(super) fn receive_phis(&mut self) {
        for inst in self.function.phis(self.block) {
            let reg = self.result_part(inst, 0);
            if self.is_needed(reg) {
                self.emit(Row::copy(self.copy_size(self.function.result_type(inst)), reg, reg.after(1)));
            }
        }
    }

    fn branch(&mut self, condition: Value, [then, otherwise]: [ir::Block; 2]) {
        if let Some(known) = self.number(condition).or((then == otherwise).then_some(1)) {
            return self.leave_to(if known == 0 { otherwise } else { then });
        }
        let chance = if self.optimizing() { self.tables.profile.chances(self.block)[0] } else { 0.5 };
        let sense = self.next == Some(otherwise) || (self.next != Some(then) && chance >= 0.5);
        let (taken, rest, chance) = if sense { (then, otherwise, chance) } else { (otherwise, then, 1.0 - chance) };
        if !self.has_phis(taken) || chance < RARE_EDGE {
            let edge = self.edge(taken);
            self.jump_if(condition, sense, edge, 0);
        } else if self.as_connective(condition).is_some() {
            self.edge_moves(taken);
            self.jump_if(condition, sense, start_of(taken), 0);
        } else {
            // A copy comes after the comparison, where it is likely to end its source's life and so to vanish.
            self.flags_live = self.defined_by(self.unwrap_condition(condition).0, Opcode::ExtractValue).is_some();
            self.some_edge_moves(taken, |is_constant| is_constant);
            let test = self.test(condition);
            self.some_edge_moves(taken, |is_constant| !is_constant);
            self.jump_on(if sense { test } else { test.inverse() }, start_of(taken));
        }
        self.flags_live = false;
        self.leave_to(rest);
    }

    /// Jumps to `to` if `condition` is `sense`.
    fn jump_if(&mut self, condition: Value, sense: bool, to: Block, depth: u32) {
        self.flags_live = false;
        let Some((decider, negated, [first, second])) =
            self.as_connective(condition).filter(|_| depth < MAX_SPLIT_DEPTH)
        else {
            let test = self.test(condition);
            return self.jump_on(if sense { test } else { test.inverse() }, to);
        };
        let sense = sense != negated;
        let skip = (sense != decider).then(|| self.inner_block(0.5));
        self.jump_if(first, decider, skip.unwrap_or(to), depth + 1);
        self.jump_if(second, sense, to, depth + 1);
        if let Some(skip) = skip {
            self.label(skip);
        }
    }

    /// For an `and` or an `or` that is better taken apart: the value of its first operand that decides it,
    /// whether `condition` is its negation, and its operands.
    fn as_connective(&self, condition: Value) -> Option<(bool, bool, [Value; 2])> {
        if !self.optimizing() || self.is_unpredictable(self.inst) {
            return None;
        }
        let (value, negated) = self.unwrap_condition(condition);
        let inst = self.absorbable(value)?;
        let (decider, operands) = match self.function.opcode(inst) {
            Opcode::And => (false, self.operands(inst)),
            Opcode::Or => (true, self.operands(inst)),
            Opcode::Select => match self.operands(inst) {
                [first, second, rest] if self.number(rest) == Some(0) => (false, [first, second]),
                [first, rest, second] if self.number(rest) == Some(1) => (true, [first, second]),
                _ => return None,
            },
            _ => return None,
        };
        Some((decider, negated, operands))
    }
}
