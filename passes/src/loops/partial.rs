//! Repeats the body of a tiny loop, so that its counter and its test are paid for once in several trips.
//!
//! The copies form a new loop in front. The old one stays for the trips that are left over.

use super::evolution::Reading;
use super::{Nest, Shape};
use crate::unreachable::keep_edge;
use pilaster_ir::*;

/// Rows that the copies may come to. In a longer body the loop's own instructions do not count.
const MAX_ROWS: usize = 48;
/// Rows of a function in which a loop outside all others may be where the time goes.
const MAX_FUNCTION_ROWS: usize = 120;
/// What any processor can start in a cycle, with some to spare.
const ROWS_PER_CYCLE: usize = 2;
/// A shorter chain of results may still be quicker than a taken branch and its instructions.
const MIN_WAIT: usize = 5;
/// The phis whose chains are followed. Each takes a walk over the body.
const MAX_PHIS: usize = 8;

pub fn run(nest: &mut Nest<'_, '_>) {
    for shape in nest.shapes().iter().filter(|shape| shape.is_innermost && shape.is_copyable && !shape.has_calls) {
        let has = |name| nest.property(shape, name).is_some();
        let may_be_hot = nest.original_size <= MAX_FUNCTION_ROWS || nest.loops.parent(shape.id).is_some();
        if may_be_hot
            && !nest.finished.contains(&shape.header)
            && !has("llvm.loop.unroll.disable")
            && !has("llvm.loop.unroll.runtime.disable")
            && let Some(copies) = [4, 2].into_iter().find(|copies| copies * shape.size <= MAX_ROWS.min(nest.growth))
            && !waits_for_itself(nest, shape)
            && let Some(count) =
                nest.exact_count(shape).filter(|count| count.constant.is_none_or(|last| last >= copies as u64))
        {
            nest.growth -= copies * shape.size;
            nest.close(shape, &shape.blocks);
            nest.enter_preheader(shape);
            let last_trip = nest.expand_count(&count);
            let trips = nest.binary_int(Opcode::Add, last_trip, 1);
            repeat(nest, shape, trips, copies as i64);
            nest.reshaped();
        }
    }
}

/// Whether each trip waits so long for a result of the last that the counter and the test run meanwhile, for nothing.
fn waits_for_itself(nest: &Nest<'_, '_>, shape: &Shape) -> bool {
    let Some(latch) = shape.latch else { return false };
    let limit = MIN_WAIT.max(shape.size / ROWS_PER_CYCLE);
    nest.phis(shape.header).take(MAX_PHIS).any(|phi| {
        // The cycles after the phi at which each value that depends on it is ready.
        let mut ready = SmallVec::<[(Value, usize); 16]>::from_slice(&[(nest.result(phi), 0)]);
        let time =
            |ready: &[(Value, usize)], value: Value| ready.iter().find(|known| known.0 == value).map(|known| known.1);
        for inst in nest.body(shape).filter(|&inst| nest.opcode(inst) != Opcode::Phi) {
            let start = nest.operands(inst).iter().filter_map(|&operand| time(&ready, operand)).max();
            ready.extend(nest.dest(inst).zip(start.map(|start| start + least_latency(nest.opcode(inst)))));
        }
        time(&ready, nest.incoming(phi, latch)).is_some_and(|cycles| cycles >= limit)
    })
}

fn least_latency(opcode: Opcode) -> usize {
    use Opcode::*;
    match opcode {
        Trunc | ZExt | PtrToInt | IntToPtr | BitCast | Freeze | Gep => 0,
        Mul | FAdd | FSub => 2,
        FMul | UDiv | SDiv | URem | SRem => 3,
        Load | FDiv => 4,
        _ => 1,
    }
}

/// A 64-bit phi that moves by one, with what it is after `trips`. The new loop then needs no counter of its own.
fn own_counter(nest: &mut Nest<'_, '_>, shape: &Shape, trips: Value) -> Option<(Value, Value)> {
    let words = nest
        .phis(shape.header)
        .map(|phi| nest.result(phi))
        .filter(|&phi| nest.ty(phi) == Type::I64 && nest.may_borrow(shape, phi));
    let (phi, evolution) = words
        .filter_map(|phi| Some((phi, nest.evolution(shape, phi, Reading::Wrapping)?)))
        .find(|(_, evolution)| matches!(evolution.step.as_constant(), Some(1 | -1)))?;
    nest.borrow(shape, phi);
    Some((phi, nest.expand_at(&evolution, Type::I64, trips)))
}

fn repeat(nest: &mut Nest<'_, '_>, shape: &Shape, trips: Value, copies: i64) {
    let (&Shape { header, preheader, .. }, (latch, exit), origin) = (shape, shape.exits[0], nest.editor.origin);
    let covered = nest.binary_int(Opcode::And, trips, -copies);
    let (is_short, counter) = (nest.icmp_int(IntPredicate::Eq, covered, 0), own_counter(nest, shape, covered));
    let jump = nest.terminator(preheader);
    let rest = nest.editor.split_before(jump);
    let (after, body, jump) =
        (nest.add_block_after(preheader), nest.add_block_after(preheader), nest.terminator(preheader));
    nest.editor.rewrite(jump, Operation::new(Opcode::CondBr, Type::VOID), &[is_short], &[rest, body]);

    nest.copies.clear();
    let firsts = nest.entries_from(header, rest);
    nest.editor.position = Position::End(body);
    let phi_of = |&(old, first): &(Value, Value)| (old, nest.phi(nest.ty(old), &[first], &[preheader]));
    let phis: SmallVec<[(Value, Value); 8]> = firsts.iter().map(phi_of).collect();
    let left = counter.is_none().then(|| nest.phi(Type::I64, &[covered], &[preheader]));
    nest.br(header);
    let (mut entries, mut last, mut seams) = (phis.clone(), body, SmallVec::<[(Block, Block); 4]>::new());
    let back_edge = usize::from(nest.successors(latch)[0] != header);
    for _ in 0..copies {
        nest.start_copy(&entries);
        let first = nest.copy_loop(shape, last, true);
        nest.redirect(last, header, first);
        seams.push((first, last));
        (entries, last) = (nest.entries_from(header, latch), nest.copies.block(latch));
        let test = nest.terminator(last);
        keep_edge(nest, test, back_edge);
    }
    let jump = nest.terminator(last);
    nest.editor.erase(jump);
    nest.editor.at(Position::End(last)).origin = origin;
    let mut back =
        SmallVec::<[(Value, Value); 8]>::from_iter(phis.iter().zip(&entries).map(|(phi, entry)| (phi.1, entry.1)));
    back.extend(left.map(|left| (left, nest.binary_int(Opcode::Add, left, -copies))));
    let (tested, end) = match counter {
        Some((phi, end)) => (entries.iter().find(|entry| entry.0 == phi).expect("it is a phi of the header").1, end),
        None => (back[back.len() - 1].1, nest.int(Type::I64, 0)),
    };
    let is_last = nest.icmp(IntPredicate::Eq, tested, end);
    nest.cond_br(is_last, after, body);
    for (phi, value) in back {
        let phi = nest.defining_inst(phi).expect("it was just made");
        nest.editor.push_entry(phi, value, last);
    }
    seams.into_iter().rev().for_each(|(first, before)| nest.editor.merge_into(first, before));

    nest.editor.position = Position::End(after);
    let is_done = nest.icmp(IntPredicate::Eq, covered, trips);
    nest.cond_br(is_done, exit, rest);
    nest.extend_phis(exit, latch, after);
    nest.editor.position = Position::Start(rest);
    for (&(old, first), &(_, resumed)) in firsts.iter().zip(&entries) {
        let (start, phi) = (nest.phi(nest.ty(old), &[first, resumed], &[preheader, after]), nest.defining_inst(old));
        let phi = phi.expect("it is a phi of the header");
        let index = nest.incoming_index(phi, rest).expect("it is the preheader");
        nest.editor.set_operand(phi, index, start);
    }
}
