//! Replaces a loop of a few trips by a copy of its body for each. Counters become constants there, so subscripts fold
//! and arrays can become registers.

use super::evolution::Reading;
use super::{Nest, Shape, vectorize};
use crate::facts::tracked_width;
use crate::pass::Goal;
use crate::unreachable::keep_edge;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows that the copies of a loop may come to, once constants are folded.
const MAX_COST: u64 = 150;
const MAX_COST_AT_PEAK: u64 = 400;
/// The same for a loop that asks to be unrolled.
const MAX_REQUESTED_COST: u64 = 4000;
/// What a call counts as, besides its arguments. Unrolling saves little next to one.
const CALL_COST: u64 = 8;
/// Trips from which a loop fills enough vectors to be left to the vectorizer.
const MIN_VECTOR_TRIPS: u64 = 8;
/// Levels of a nest that are unrolled in one run.
const MAX_ROUNDS: usize = 3;

/// The loops that are left for a later step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spare {
    Nothing,
    Vectorizable,
}

pub fn run(nest: &mut Nest<'_, '_>, spare: Spare) {
    for _ in 0..MAX_ROUNDS {
        let shapes = nest.shapes();
        let chosen = Vec::from_iter(shapes.iter().filter_map(|shape| Some((shape, choose(nest, shape, spare)?))));
        chosen.iter().for_each(|(shape, _)| nest.close(shape, &shape.blocks));
        let is_nested = chosen.iter().any(|(shape, _)| nest.loops.parent(shape.id).is_some());
        chosen.iter().for_each(|&(shape, end)| unroll(nest, shape, end));
        if !is_nested {
            return;
        }
    }
}

/// An exit that is sure to be taken.
#[derive(Clone, Copy)]
struct End {
    exiting: Block,
    edge: usize,
    last_trip: u64,
}

/// The exit that ends the loop after few enough trips.
fn choose(nest: &mut Nest<'_, '_>, shape: &Shape, spare: Spare) -> Option<End> {
    if !shape.is_innermost || !shape.is_copyable || shape.latch.is_none() {
        return None;
    }
    let counts = shape.exits.iter().filter_map(|edge| nest.count(shape, edge.0).filter(|count| count.is_exact));
    let ends =
        counts.filter_map(|count| Some(End { exiting: count.exiting, edge: count.edge, last_trip: count.constant? }));
    let end @ End { last_trip, .. } = ends.min_by_key(|end| end.last_trip).or_else(|| run_test(nest, shape))?;
    let (trips, has) = (last_trip.checked_add(1)?, |name| nest.property(shape, name).is_some());
    let is_requested = has("llvm.loop.unroll.full")
        || has("llvm.loop.unroll.enable")
        || nest.property(shape, "llvm.loop.unroll.count").is_some_and(|asked| asked as u64 >= trips);
    let limit = match nest.goal {
        _ if has("llvm.loop.unroll.disable") => 0,
        _ if is_requested => MAX_REQUESTED_COST,
        Goal::Size => shape.size as u64,
        Goal::Peak => MAX_COST_AT_PEAK,
        _ => MAX_COST,
    };
    let is_affordable = trips <= limit
        && shape.size as u64 <= MAX_REQUESTED_COST
        && last_trip * shape.size as u64 <= nest.growth as u64
        && trips * cost_of_trip(nest, shape, limit / trips) <= limit;
    let may_wait = spare == Spare::Vectorizable && trips >= MIN_VECTOR_TRIPS && !is_requested;
    if trips > 1 && (!is_affordable || (may_wait && vectorize::would_pay(nest, shape))) {
        return None;
    }
    nest.growth -= last_trip as usize * shape.size;
    Some(end)
}

/// Runs the latch's test, if that is on a constant which each trip shifts or multiplies by another.
fn run_test(nest: &Nest<'_, '_>, shape: &Shape) -> Option<End> {
    let exiting = shape.latch?;
    let edge = nest.successors(exiting).iter().position(|&target| !nest.contains(shape, target))?;
    let (predicate, tested, bound) = nest.condition_of(exiting, edge)?;
    let (bound, bits) = (nest.as_int(bound)?, tracked_width(nest.ty(tested))?);
    let phi = nest.phis(shape.header).find(|&phi| [nest.result(phi), nest.incoming(phi, exiting)].contains(&tested))?;
    let View::Binary { opcode, left, right } = nest.view(nest.row_in(shape, nest.incoming(phi, exiting))?) else {
        return None;
    };
    let (first, amount) =
        (nest.as_int(nest.incoming(phi, shape.preheader))?, nest.as_int(right).filter(|_| left == nest.result(phi))?);
    let [first, amount, bound] = [first, amount, bound].map(|number| zero_extend(number, bits));
    let numbers = core::iter::successors(Some(first), |&number| {
        eval::word::binary(opcode, Flags::NONE, bits, number, amount).ok()?
    });
    let leaves = |number| eval::word::compare(predicate, Flags::NONE, bits, number, bound) == Some(true);
    let last_trip = numbers.skip(usize::from(tested != left)).take(bits as usize).position(leaves)? as u64;
    Some(End { exiting, edge, last_trip })
}

/// The rows of a trip that are left when the counters are constants. It stops counting above `limit`.
fn cost_of_trip(nest: &Nest<'_, '_>, shape: &Shape, limit: u64) -> u64 {
    let (mut folded, mut cost) = (SmallVec::<[Value; 16]>::new(), 0);
    for inst in nest.body(shape) {
        let (opcode, operands) = (nest.opcode(inst), nest.operands(inst));
        let is_folded =
            |value: &Value| nest.is_constant(*value) || folded.iter().rev().take(16).any(|own| own == value);
        let folds = match opcode {
            Opcode::Phi => {
                nest.evolution(shape, nest.result(inst), Reading::Wrapping).is_some_and(|own| own.step.terms.is_empty())
            }
            Opcode::Load => is_folded(&operands[0]) && is_table(nest, operands[0]),
            Opcode::Store | Opcode::Call | Opcode::Invoke => false,
            Opcode::Gep => operands[1..].iter().all(is_folded),
            _ => operands.iter().all(is_folded),
        };
        match opcode {
            _ if folds => folded.extend(nest.dest(inst)),
            _ if nest.dest(inst).is_some_and(|value| nest.use_count(value) == 0)
                && nest.is_removable(nest.module(), inst) => {}
            Opcode::Phi => cost += u64::from(nest.block_of(inst) != shape.header),
            Opcode::Call | Opcode::Invoke if nest.intrinsic(inst).is_none() => {
                cost += CALL_COST + operands.len() as u64
            }
            _ => cost += 1,
        }
        if cost > limit {
            break;
        }
    }
    cost
}

fn is_table(nest: &Nest<'_, '_>, address: Value) -> bool {
    let step = nest.defining_inst(address).filter(|&inst| nest.opcode(inst) == Opcode::Gep);
    let base = step.and_then(|step| crate::address::global_and_offset(nest.module(), nest.def(nest.operand(step, 0))));
    base.is_some_and(|(global, _)| crate::address::constant_contents(nest.module(), global).is_some())
}

/// The loop itself stays, with no way into it.
fn unroll(nest: &mut Nest<'_, '_>, shape: &Shape, End { exiting, edge, last_trip }: End) {
    let (header, latch) = (shape.header, shape.latch.expect("it was chosen with a latch"));
    nest.copies.clear();
    let (mut entries, mut previous) = (nest.entries_from(header, shape.preheader), shape.preheader);
    for trip in 0..=last_trip {
        nest.start_copy(&entries);
        let first = nest.copy_loop(shape, previous, true);
        nest.redirect(previous, header, first);
        (entries, previous) = (nest.entries_from(header, latch), nest.copies.block(latch));
        let test = nest.terminator(nest.copies.block(exiting));
        keep_edge(nest, test, if trip == last_trip { edge } else { 1 - edge });
        let (module, end) = (nest.module(), nest.terminator(previous));
        let attachments = module.filter_attachments(nest.attachments(end), |kind, _| kind != b"llvm.loop");
        nest.function_mut().set_attachments(end, attachments);
    }
    nest.reshaped();
}
