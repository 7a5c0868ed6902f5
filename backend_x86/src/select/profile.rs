//! Estimates how likely each edge is and how often each block runs, from branch weights or else by rule of thumb.

use super::Select;
use alloc::vec::Vec;
use pilaster_ir::analysis::{Cfg, Dominators, Loop, Loops};
use pilaster_ir::{AttributeKind, Block, Column, Def, FloatPredicate, Inst, IntPredicate, Opcode, Type, View};

/// What a block's contents say about how rarely it runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Heat {
    /// It handles an exception, or all its paths end in `unreachable`.
    Fatal,
    /// All its paths call a cold function.
    Cold,
    Normal,
}

const LOOP_EXIT_WEIGHT: f32 = 1.0 / 24.0;
const MAX_ITERATIONS: f32 = 64.0;
/// Each round settles the iteration counts of one more level of loops.
const MAX_ROUNDS: u32 = 4;
/// The range of frequencies, within which sums and products stay finite and comparable.
const FREQUENCIES: (f32, f32) = (1e-9, 1e18);

#[derive(Default)]
pub(super) struct Profile {
    pub cfg: Cfg,
    dominators: Dominators,
    pub loops: Loops,
    pub heat: Column<Block, Heat>,
    /// The chance of each successor of each block, and each block's range of them.
    chances: Vec<f32>,
    ranges: Column<Block, (u32, u32)>,
    frequencies: Column<Block, f32>,
    /// For each loop, how often it iterates, and the frequency of its back edges.
    iterations: Column<Loop, (f32, f32)>,
}

impl Profile {
    pub fn chances(&self, block: Block) -> &[f32] {
        &self.chances[self.ranges[block].0 as usize..self.ranges[block].1 as usize]
    }

    pub fn frequency(&self, block: Block) -> f32 {
        self.frequencies[block]
    }

    fn loop_at(&self, header: Block) -> Option<Loop> {
        self.loops.innermost(header).filter(|&this| self.loops.header(this) == header)
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.cfg.position(to) <= self.cfg.position(from)
    }

    /// The block that dominates the loop around `block`, if it runs much less often than `block`.
    pub fn colder_block_before_loop(&self, block: Block) -> Option<Block> {
        let before = self.dominators.parent(self.loops.header(self.loops.innermost(block)?))?;
        (self.frequency(before) * 2.0 < self.frequency(block)).then_some(before)
    }
}

impl Select<'_> {
    pub(super) fn estimate_profile(&mut self) {
        let (count, profile) = (self.function.block_count(), &mut self.tables.profile);
        profile.dominators.compute(&profile.cfg);
        profile.loops.compute(&profile.cfg, &profile.dominators);
        profile.heat.reset(count, Heat::Normal);
        profile.ranges.reset(count, (0, 0));
        let mut chances = core::mem::take(&mut profile.chances);
        chances.clear();
        for position in (0..self.tables.survey.order.len()).rev() {
            let block = self.tables.survey.order[position];
            self.tables.profile.heat[block] = self.heat(block);
        }
        for position in 0..self.tables.survey.order.len() {
            let (block, start) = (self.tables.survey.order[position], chances.len());
            self.weigh_successors(block, &mut chances);
            let total: f32 = chances[start..].iter().sum();
            chances[start..].iter_mut().for_each(|chance| *chance /= total);
            self.tables.profile.ranges[block] = (start as u32, chances.len() as u32);
        }
        let profile = &mut self.tables.profile;
        profile.chances = chances;
        profile.iterations.reset(profile.loops.all().len(), (MAX_ITERATIONS / 4.0, 0.0));
        let deepest = profile.loops.all().map(|this| profile.loops.depth(profile.loops.header(this))).max();
        for _ in 0..=deepest.unwrap_or(0).min(MAX_ROUNDS) {
            self.propagate();
        }
    }

    fn heat(&self, block: Block) -> Heat {
        let (function, heat) = (self.function, &self.tables.profile.heat);
        let own = function.rows(block).map(|inst| match function.opcode(inst) {
            Opcode::LandingPad | Opcode::Unreachable => Heat::Fatal,
            Opcode::Call | Opcode::Invoke
                if function.call(inst).has_attribute(self.module, function, AttributeKind::Cold) =>
            {
                Heat::Cold
            }
            _ => Heat::Normal,
        });
        let onward = function.successors(block).iter().map(|&successor| heat[successor]).max();
        own.chain(onward).min().unwrap_or(Heat::Normal)
    }

    /// The weights in a row's `branch_weights`.
    fn written_weights(&self, inst: Inst) -> Option<impl Iterator<Item = f32> + Clone> {
        let node = self.module.attachment(self.function.attachments(inst), "prof")?;
        let weights = node.elements().filter_map(|element| element?.int()).map(|weight| (weight as u32).max(1) as f32);
        (node.element(0)?.string()? == b"branch_weights").then_some(weights)
    }

    /// The chance of a `select`'s first arm, if the input gives one.
    pub(super) fn weighted_chance(&self, inst: Inst) -> Option<f32> {
        let mut weights = self.written_weights(inst)?;
        let (first, second) = (weights.next()?, weights.next()?);
        Some(first / (first + second))
    }

    pub(super) fn is_unpredictable(&self, inst: Inst) -> bool {
        self.module.attachment(self.function.attachments(inst), "unpredictable").is_some()
    }

    fn weigh_successors(&self, block: Block, weights: &mut Vec<f32>) {
        let (profile, terminator) = (&self.tables.profile, self.function.terminator(block));
        let successors = self.function.targets(terminator);
        if let Some(written) = self.written_weights(terminator).filter(|it| it.clone().count() == successors.len()) {
            return weights.extend(written);
        }
        let this = profile.loops.innermost(block);
        weights.extend(successors.iter().map(|&successor| {
            let leaves = this.is_some_and(|this| !profile.loops.contains(this, successor));
            let by_heat = [1.0 / 4096.0, 1.0 / 32.0, 1.0][profile.heat[successor] as usize];
            if leaves { by_heat * LOOP_EXIT_WEIGHT } else { by_heat }
        }));
        if let View::CondBr { condition, .. } = self.function.view(terminator)
            && let [.., then, otherwise] = &mut weights[..]
            && then == otherwise
        {
            *then *= self.function.defining_inst(condition).map_or(1.0, |inst| self.odds(inst));
        }
    }

    /// How much more often a comparison is true than false. Equality and negative numbers are the exception.
    fn odds(&self, inst: Inst) -> f32 {
        const LIKELY: f32 = 1.6;
        let is_likely = match self.function.view(inst) {
            View::ICmp { predicate, left, right } => match (predicate, self.function.def(right)) {
                (_, Def::Int(0)) if self.defined_by(left, Opcode::And).is_some() => None,
                (IntPredicate::Eq | IntPredicate::Ne, def)
                    if matches!(def, Def::Int(0 | -1)) || self.function.ty(left) == Type::PTR =>
                {
                    Some(predicate == IntPredicate::Ne)
                }
                (IntPredicate::Slt, Def::Int(0 | 1)) => Some(false),
                (IntPredicate::Sgt, Def::Int(0 | -1)) => Some(true),
                _ => None,
            },
            View::FCmp { predicate: FloatPredicate::Oeq | FloatPredicate::Ueq | FloatPredicate::Uno, .. } => {
                Some(false)
            }
            View::FCmp { predicate: FloatPredicate::One | FloatPredicate::Une | FloatPredicate::Ord, .. } => Some(true),
            _ => None,
        };
        is_likely.map_or(1.0, |is_likely| if is_likely { LIKELY } else { 1.0 / LIKELY })
    }

    /// Spreads frequencies forwards with the loops' present iteration counts, then corrects those.
    fn propagate(&mut self) {
        let (function, profile) = (self.function, &mut self.tables.profile);
        profile.frequencies.reset(function.block_count(), 0.0);
        profile.frequencies[function.entry()] = 1.0;
        for &block in &self.tables.survey.order {
            let iterations = profile.loop_at(block).map_or(1.0, |this| profile.iterations[this].0);
            let frequency = (profile.frequencies[block] * iterations).clamp(FREQUENCIES.0, FREQUENCIES.1);
            profile.frequencies[block] = frequency;
            for (index, &successor) in function.successors(block).iter().enumerate() {
                let flow = frequency * profile.chances(block)[index];
                if !profile.is_back_edge(block, successor) {
                    profile.frequencies[successor] += flow;
                } else if let Some(this) = profile.loop_at(successor) {
                    profile.iterations[this].1 += flow;
                }
            }
        }
        for this in profile.loops.all() {
            let repeats = profile.iterations[this].1 / profile.frequencies[profile.loops.header(this)];
            profile.iterations[this] = (1.0 / (1.0 - repeats).max(1.0 / MAX_ITERATIONS), 0.0);
        }
    }
}
