//! Replaces a load of what the previous trip stored by a phi, which takes memory out of a recurrence's chain.
//! So too a load through a pointer that each trip keeps or moves to what it has just loaded, as in a search for the best.

use super::evolution::Reading;
use super::{Nest, Shape};
use crate::alias::{ANYWHERE, Place, is_plain};
use pilaster_ir::*;

/// Rows of a loop that write. Each load is compared with all of them.
const MAX_WRITERS: usize = 8;
/// Loads of a header that are tried. Each may be compared with all the others.
const MAX_LOADS: usize = 32;

pub fn run(nest: &mut Nest<'_, '_>) {
    let (shapes, module) = (nest.shapes(), nest.module());
    for shape in shapes.iter().filter(|shape| shape.is_innermost && shape.stays() && !shape.has_calls) {
        let writes = |&inst: &Inst| nest.may_write(module, inst) && !nest.is_hint(inst);
        let writers: SmallVec<[Inst; MAX_WRITERS]> = nest.body(shape).filter(writes).take(MAX_WRITERS).collect();
        if writers.len() < MAX_WRITERS {
            // The first trip is sure to run the loads of the header, so they may move in front of it.
            let is_load = |&inst: &Inst| nest.opcode(inst) == Opcode::Load && is_plain(nest, inst);
            let loads = SmallVec::<[Inst; 8]>::from_iter(nest.rows(shape.header).filter(is_load).take(MAX_LOADS));
            for &load in &loads {
                let done = if writers.is_empty() {
                    follow_choice(nest, shape, load, &loads)
                } else {
                    forward(nest, shape, load, &writers)
                };
                nest.changed |= done.is_some();
            }
        }
    }
}

fn forward(nest: &mut Nest<'_, '_>, shape: &Shape, load: Inst, writers: &[Inst]) -> Option<()> {
    let ty = shape.latch.map(|_| nest.result_type(load))?;
    let address = nest.evolution(shape, nest.operand(load, 0), Reading::Wrapping)?;
    let (base, accessed) = (address.start.base(nest)?, nest.aliases().accessed(load));
    let place = Place { tag: accessed.tag, ..nest.aliases().place(base, ANYWHERE) };
    let step = address
        .step
        .as_constant()
        .filter(|step| step.unsigned_abs() >= accessed.size && !nest.module().types.is_aggregate(ty))?;
    let mut sources = writers.iter().copied().filter(|&writer| nest.aliases().may_write(writer, &place));
    let (store, None) = (sources.next()?, sources.next()) else { return None };
    let View::Store { value, address: target, .. } = nest.view(store) else { return None };
    let target = nest.evolution(shape, target, Reading::Wrapping)?;
    let is_previous = target.step == address.step && target.start.distance_from(&address.start) == Some(step);
    if !is_previous
        || nest.ty(value) != ty
        || !is_plain(nest, store)
        || !nest.is_on_every_trip(shape, nest.block_of(store))
    {
        return None;
    }
    nest.enter_preheader(shape);
    let first = nest.expand(&address.start, Type::PTR);
    carry(nest, shape, load, first, value)
}

fn follow_choice(nest: &mut Nest<'_, '_>, shape: &Shape, load: Inst, loads: &[Inst]) -> Option<()> {
    let (ty, latch) = (nest.result_type(load), shape.latch?);
    let pointer = nest.row_in(shape, nest.operand(load, 0)).filter(|&inst| nest.opcode(inst) == Opcode::Phi)?;
    let choice = nest.row_in(shape, nest.incoming(pointer, latch))?;
    let View::Select { condition, then, otherwise } = nest.view(choice) else { return None };
    let loaded = |address| {
        let is_own =
            |&&own: &&Inst| !nest.is_erased(own) && (nest.operand(own, 0), nest.result_type(own)) == (address, ty);
        loads.iter().find(is_own).map(|&own| nest.result(own))
    };
    let (then, otherwise, end) = (loaded(then)?, loaded(otherwise)?, nest.terminator(latch));
    let next = nest.before(end).select(condition, then, otherwise);
    nest.enter_preheader(shape);
    carry(nest, shape, load, nest.incoming(pointer, shape.preheader), next)
}

/// Replaces `load` by a phi of what is at `first` in front of the loop, and of `next`.
fn carry(nest: &mut Nest<'_, '_>, shape: &Shape, load: Inst, first: Value, next: Value) -> Option<()> {
    let (ty, align) = (nest.result_type(load), nest.detail::<Access>(load).align());
    let first = nest.load(ty, first, align);
    let phi = nest.at(Position::Start(shape.header)).phi(ty, &[first, next], &[shape.preheader, shape.latch?]);
    nest.editor.replace(load, phi);
    Some(())
}
