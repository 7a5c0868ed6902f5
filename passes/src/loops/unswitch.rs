//! Tests an invariant condition once, in front of two copies of its loop that each know the answer.
//!
//! Neither copy still has the branch, or the case of the switch, so repeating this comes to an end.

use super::licm::{is_ready, make_ready};
use super::{Nest, Shape};
use crate::unreachable::keep_edge;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows of a loop that is worth having twice.
const MAX_SIZE: usize = 80;
/// The same for a counted loop without calls, in which the branch may be all that hinders the vectorizer.
const MAX_KERNEL_SIZE: usize = 40;
/// Conditions taken out of a loop, each of which may double it.
const MAX_ROUNDS: usize = 3;

/// The branches that are taken out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Those that every trip passes and that may leave. One copy is then no loop, and ends at the branch.
    /// Also any in a small loop that only counts and computes.
    Cheap,
    Any,
}

pub fn run(nest: &mut Nest<'_, '_>, reach: Reach) {
    for _ in 0..MAX_ROUNDS {
        let shapes = nest.shapes();
        let chosen = Vec::from_iter(shapes.iter().filter_map(|shape| Some((shape, choose(nest, shape, reach)?))));
        if chosen.is_empty() {
            return;
        }
        chosen.iter().for_each(|&(shape, branch)| make_ready(nest, shape, nest.operand(branch, 0)));
        chosen.iter().for_each(|(shape, _)| nest.close(shape, &shape.blocks));
        chosen.iter().for_each(|&(shape, branch)| unswitch(nest, shape, branch));
    }
}

fn choose(nest: &mut Nest<'_, '_>, shape: &Shape, reach: Reach) -> Option<Inst> {
    if !shape.is_innermost || !shape.is_copyable || shape.size > MAX_SIZE.min(nest.growth) {
        return None;
    }
    let is_within_reach = |block| {
        reach == Reach::Any
            || (nest.is_on_every_trip(shape, block)
                && nest.opcode(nest.terminator(block)) == Opcode::CondBr
                && shape.exits.iter().any(|edge| edge.0 == block))
            || (shape.size <= MAX_KERNEL_SIZE && !shape.has_calls && nest.exact_count(shape).is_some())
    };
    let branch = shape.blocks.iter().map(|&block| nest.terminator(block)).find(|&branch| {
        matches!(nest.opcode(branch), Opcode::CondBr | Opcode::Switch)
            && nest.targets(branch).len() > 1
            && !nest.is_constant(nest.operand(branch, 0))
            && is_ready(nest, shape, nest.operand(branch, 0), 2)
            && is_within_reach(nest.block_of(branch))
    })?;
    nest.growth -= shape.size;
    Some(branch)
}

/// The copy takes the first edge of a branch, or the last case of a switch.
fn unswitch(nest: &mut Nest<'_, '_>, shape: &Shape, branch: Inst) {
    let (block, last) = (nest.block_of(branch), nest.targets(branch).len() - 1);
    let is_switch = nest.opcode(branch) == Opcode::Switch;
    nest.copies.clear();
    let header = nest.copy_loop(shape, shape.blocks[shape.blocks.len() - 1], false);
    nest.enter_preheader(shape);
    nest.editor.origin.location = nest.location(branch);
    // The loop might never have reached the branch, so its condition may be poison.
    let mut condition = nest.unary(Opcode::Freeze, nest.operand(branch, 0));
    if is_switch {
        condition = nest.icmp(IntPredicate::Eq, condition, nest.operand(branch, last));
    }
    let (jump, copy) = (nest.terminator(shape.preheader), nest.terminator(nest.copies.block(block)));
    nest.editor.rewrite(jump, Operation::new(Opcode::CondBr, Type::VOID), &[condition], &[header, shape.header]);
    keep_edge(nest, copy, if is_switch { last } else { 0 });
    if is_switch && last > 1 {
        let target = nest.targets(branch)[last];
        nest.editor.remove_incoming(target, block);
        nest.editor.swap_remove_entry(branch, last);
        nest.function_mut().set_attachments(branch, metadata::Attachments::EMPTY);
    } else {
        keep_edge(nest, branch, usize::from(!is_switch));
    }
    nest.reshaped();
}
