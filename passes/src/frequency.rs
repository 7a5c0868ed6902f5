//! How often each block runs per call of its function, guessed from branch weights, loops and cold ends. Linear.

use crate::hints::weights;
use pilaster_ir::analysis::{Cfg, Loop, Loops};
use pilaster_ir::*;

/// How often a loop is taken to go round.
const TRIPS: f32 = 16.0;
/// The weight of an edge into code that reports a failure, beside one for each other edge.
const COLD_WEIGHT: f32 = 1.0 / 2048.0;
/// Keeps a deep nest's frequency finite.
const MAX_FREQUENCY: f32 = 1e12;

#[derive(Default)]
pub struct Frequencies {
    of: Column<Block, f32>,
    cold: Column<Block, bool>,
    /// The sum of the weights of the edges that leave each loop.
    exits: Column<Loop, f32>,
}

impl Frequencies {
    pub fn of(&self, block: Block) -> f32 {
        self.of[block]
    }

    pub fn compute(&mut self, module: &Module, function: &Function, cfg: &Cfg, loops: &Loops) {
        let order = cfg.reverse_post_order();
        self.cold.reset(function.block_count(), false);
        for &block in order.iter().rev() {
            let successors = function.successors(block);
            let leads_to_cold = !successors.is_empty() && successors.iter().all(|&next| self.cold[next]);
            self.cold[block] = leads_to_cold || function.rows(block).any(|inst| is_cold(module, function, inst));
        }
        let left_by = |block, next| loops.innermost(block).filter(|&inner| !loops.contains(inner, next));
        self.exits.reset(loops.all().len(), 0.0);
        for &block in order {
            for &next in function.successors(block) {
                left_by(block, next).into_iter().for_each(|inner| self.exits[inner] += weight(self.cold[next]));
            }
        }
        self.of.reset(function.block_count(), 0.0);
        self.of[function.entry()] = 1.0;
        for &block in order {
            if loops.innermost(block).is_some_and(|inner| loops.header(inner) == block) {
                self.of[block] = (self.of[block] * TRIPS).min(MAX_FREQUENCY);
            }
            let successors = function.successors(block);
            let given = weights(module, function.attachments(function.terminator(block)));
            let mut shares =
                SmallVec::<[f32; 8]>::from_iter(given.into_iter().flatten().map(|given| given as f32 + 1.0));
            if shares.len() != successors.len() {
                shares = successors.iter().map(|&next| weight(self.cold[next])).collect();
            }
            let staying = successors.iter().zip(&shares).filter(|&(&next, _)| left_by(block, next).is_none());
            let total: f32 = staying.map(|(_, share)| share).sum();
            for (&next, share) in
                successors.iter().zip(shares).filter(|&(&next, _)| cfg.position(next) > cfg.position(block))
            {
                // Whatever enters a loop leaves it again, however deep in its branches the exits are.
                self.of[next] += match left_by(block, next) {
                    Some(inner) => self.of[loops.header(inner)] / TRIPS * weight(self.cold[next]) / self.exits[inner],
                    None => self.of[block] * share / total,
                };
            }
        }
    }
}

fn weight(is_cold: bool) -> f32 {
    if is_cold { COLD_WEIGHT } else { 1.0 }
}

fn is_cold(module: &Module, function: &Function, inst: Inst) -> bool {
    match function.opcode(inst) {
        Opcode::Unreachable | Opcode::LandingPad | Opcode::Resume => true,
        Opcode::Call | Opcode::Invoke => function.call(inst).has_attribute(module, function, AttributeKind::Cold),
        _ => false,
    }
}
