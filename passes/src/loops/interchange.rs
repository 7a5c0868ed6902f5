//! Exchanges two tightly nested loops when more accesses are consecutive along the outer one.
//!
//! The blocks stay where they are. Each loop gets a new counter that runs for the other's number of trips, and the old
//! counters are computed from those at the top of the inner loop, together with what the outer one derived from them.

use super::evolution::{Evolution, Reading};
use super::linear::Linear;
use super::{Nest, Shape};
use crate::alias::{ANYWHERE, Place, is_plain};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows of a nest. Every two of its accesses are compared.
const MAX_SIZE: usize = 150;

/// An address `start + outer * i + inner * j`.
struct Walk {
    start: Linear,
    outer: Linear,
    inner: Linear,
    size: i64,
    place: Place,
    is_store: bool,
}

pub fn run(nest: &mut Nest<'_, '_>) {
    let shapes = nest.shapes();
    for pair in shapes.windows(2) {
        let (inner, outer) = (&pair[0], &pair[1]);
        let is_pair = inner.is_innermost
            && nest.loops.parent(inner.id) == Some(outer.id)
            && nest.loops.inner(outer.id).len() == 1;
        if is_pair && outer.is_copyable && outer.size <= MAX_SIZE && exchange(nest, outer, inner).is_some() {
            nest.reshaped();
        }
    }
}

fn exchange(nest: &mut Nest<'_, '_>, outer: &Shape, inner: &Shape) -> Option<()> {
    let (outer_count, inner_count) = (nest.exact_count(outer)?, nest.exact_count(inner)?);
    let is_fixed = |sum: &Linear| sum.atoms().all(|atom| nest.is_invariant(outer, atom.value));
    let counters = |shape: &Shape| -> Option<SmallVec<[(Inst, Evolution); 2]>> {
        let evolution = |phi| nest.evolution(shape, nest.result(phi), Reading::Wrapping);
        let fixed = |phi| Some((phi, evolution(phi).filter(|own| is_fixed(&own.start) && is_fixed(&own.step))?));
        nest.phis(shape.header).map(fixed).collect()
    };
    let (outer_counters, inner_counters) = (counters(outer)?, counters(inner)?);
    let (derived, guard) = outer_rows(nest, outer, inner)?;
    let stays_within =
        |shape: &Shape, value| nest.uses(value).all(|user| nest.contains(shape, nest.block_of(user.inst)));
    let is_tight = inner_count.bounds().into_iter().all(is_fixed)
        && nest.body(outer).filter_map(|inst| nest.dest(inst)).all(|value| stays_within(outer, value))
        && nest.body(inner).filter_map(|inst| nest.dest(inst)).all(|value| stays_within(inner, value));
    let walks = walks(nest, outer, inner).filter(|_| is_tight)?;
    let consecutive = |step: fn(&Walk) -> &Linear| {
        walks
            .iter()
            .filter(|walk| step(walk).as_constant().is_some_and(|step| step.unsigned_abs() <= walk.size as u64))
            .count()
    };
    if consecutive(|walk| &walk.outer) <= consecutive(|walk| &walk.inner) {
        return None;
    }
    // Each pair of steps must be such that the outer loop's whole range fits in one step of the inner.
    let mut spans = SmallVec::<[(i64, Linear); 4]>::new();
    for (index, first) in walks.iter().enumerate() {
        for second in walks[index..].iter().filter(|second| first.is_store || second.is_store) {
            if nest.aliases().may_overlap(&first.place, &second.place) {
                let key = |walk: &Walk| (walk.start.clone(), walk.outer.clone(), walk.inner.clone(), walk.size);
                let step = first.outer.as_constant().filter(|_| key(first) == key(second))?;
                let is_one_way = step == 0 && first.inner.as_constant() >= Some(first.size);
                (is_one_way || step >= first.size).then_some(())?;
                spans.extend((!is_one_way).then(|| (step, first.inner.clone())));
            }
        }
    }
    nest.enter_preheader(outer);
    let (outer_last, mut inner_last) = (nest.expand_count(&outer_count), nest.expand_count(&inner_count));
    let mut is_legal = nest.int(Type::I1, 1);
    for (step, stride) in spans.iter().filter(|span| !span.1.is_zero()) {
        let stride = nest.expand(stride, Type::I64);
        let fitting = nest.binary_int(Opcode::SDiv, stride, *step);
        let (fits, is_forward) =
            (nest.icmp(IntPredicate::Ult, outer_last, fitting), nest.icmp_int(IntPredicate::Sgt, fitting, 0));
        let both = nest.binary(Opcode::And, fits, is_forward);
        is_legal = nest.binary(Opcode::And, is_legal, both);
    }
    if nest.as_int(is_legal) == Some(0) {
        return None;
    }
    if let Some((condition, edge)) = guard {
        // A count means nothing for a loop that is not entered.
        let mut arms = [nest.int(Type::I64, 0); 2];
        arms[edge] = inner_last;
        inner_last = nest.select(condition, arms[0], arms[1]);
    }
    if !nest.is_constant(is_legal) {
        keep_original(nest, outer, is_legal);
    }
    let (inner_trip, outer_trip) = (recount(nest, outer, inner_last), recount(nest, inner, outer_last));
    let top = nest.body_start(inner.header);
    nest.at(top);
    let mut replacements = SmallVec::<[(Inst, Value); 4]>::new();
    for (counters, trip) in [(outer_counters, outer_trip), (inner_counters, inner_trip)] {
        for (phi, evolution) in counters {
            replacements.push((phi, nest.expand_at(&evolution, nest.result_type(phi), trip)));
        }
    }
    let mut position = nest.editor.position;
    for inst in derived {
        nest.editor.move_to(inst, position);
        position = Position::After(inst);
    }
    replacements.into_iter().for_each(|(phi, value)| nest.editor.replace(phi, value));
    Some(())
}

/// An invariant condition, and which of its edges leads to the inner loop.
type Guard = (Value, usize);

/// The rows of the outer loop alone, if all can move into the inner one, and the inner loop's guard, if it has one.
fn outer_rows(nest: &Nest<'_, '_>, outer: &Shape, inner: &Shape) -> Option<(Vec<Inst>, Option<Guard>)> {
    let (mut rows, mut guard) = (Vec::new(), None);
    for &block in nest.loops.own_blocks(outer.id) {
        for inst in nest.rows(block) {
            match nest.view(inst) {
                View::Phi { .. } if block == outer.header => {}
                View::Br(_) => {}
                View::CondBr { .. } if Some(block) == outer.latch => {}
                View::CondBr { condition, then, otherwise } if block == outer.header && then != otherwise => {
                    let edge = [then, otherwise].iter().position(|&target| target == inner.preheader)?;
                    (nest.is_invariant(outer, condition) && nest.cfg.predecessors(inner.preheader).len() == 1)
                        .then_some(())?;
                    guard = Some((condition, edge));
                }
                _ if nest.is_speculatable(nest.module(), inst) => rows.push(inst),
                _ => return None,
            }
        }
    }
    Some((rows, guard))
}

fn walks(nest: &mut Nest<'_, '_>, outer: &Shape, inner: &Shape) -> Option<Vec<Walk>> {
    let module = nest.module();
    let touches = Vec::from_iter(nest.body(inner).filter(|&inst| nest.behaviour(module, inst) != Behaviour::NONE));
    let walk = |inst| {
        let is_access = matches!(nest.opcode(inst), Opcode::Load | Opcode::Store) && is_plain(nest, inst);
        let along = nest.evolution(inner, *nest.operands(inst).last().filter(|_| is_access)?, Reading::Wrapping)?;
        let mut across = Evolution::from(Linear::from(along.start.constant));
        for &((atom, factor), scale) in &along.start.terms {
            let of = |atom: super::linear::Atom| match nest.ty(atom.value) {
                _ if nest.is_invariant(outer, atom.value) => Some(Linear::from(atom).into()),
                Type::I64 | Type::PTR => nest.evolution(outer, atom.value, Reading::Wrapping),
                _ => {
                    nest.evolution(outer, atom.value, if atom.is_signed { Reading::Signed } else { Reading::Unsigned })
                }
            };
            let product = factor.map_or_else(|| of(atom), |factor| of(atom)?.times(of(factor)?))?;
            across = across.plus_scaled(&product, scale)?;
        }
        along.step.atoms().all(|atom| nest.is_invariant(outer, atom.value)).then_some(())?;
        let (base, accessed) = (across.start.base(nest)?, nest.aliases().accessed(inst));
        Some(Walk {
            start: across.start,
            outer: across.step,
            inner: along.step,
            size: accessed.size.try_into().ok()?,
            place: Place { tag: accessed.tag, ..nest.aliases().place(base, ANYWHERE) },
            is_store: nest.opcode(inst) == Opcode::Store,
        })
    };
    touches.into_iter().map(walk).collect()
}

/// Makes a copy of the nest as it is, which runs unless `is_legal`.
fn keep_original(nest: &mut Nest<'_, '_>, outer: &Shape, is_legal: Value) {
    let is_legal = nest.unary(Opcode::Freeze, is_legal);
    nest.copies.clear();
    let copy = nest.copy_loop(outer, outer.blocks[outer.blocks.len() - 1], false);
    let jump = nest.terminator(outer.preheader);
    nest.editor.rewrite(jump, Operation::new(Opcode::CondBr, Type::VOID), &[is_legal], &[outer.header, copy]);
}

/// Makes the loop end after trip number `last`, and returns the number of the current trip.
fn recount(nest: &mut Nest<'_, '_>, shape: &Shape, last: Value) -> Value {
    let (latch, exit) = shape.exits[0];
    let (zero, end) = (nest.int(Type::I64, 0), nest.terminator(latch));
    let trip = nest.before(end).at(Position::Start(shape.header)).phi(Type::I64, &[zero], &[shape.preheader]);
    nest.before(end);
    let (next, phi) = (nest.binary_int(Opcode::Add, trip, 1), nest.defining_inst(trip).expect("it was just made"));
    let is_last = nest.icmp(IntPredicate::Eq, trip, last);
    nest.editor.push_entry(phi, next, latch);
    nest.editor.rewrite(end, Operation::new(Opcode::CondBr, Type::VOID), &[is_last], &[exit, shape.header]);
    trip
}
