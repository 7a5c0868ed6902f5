//! Replaces a load of what the previous trip stored by a phi, which takes memory out of a recurrence's chain.

use super::evolution::Reading;
use super::{Nest, Shape};
use crate::alias::{ANYWHERE, Place, is_plain};
use pilaster_ir::*;

/// Rows of a loop that write. Each load is compared with all of them.
const MAX_WRITERS: usize = 8;

pub fn run(nest: &mut Nest<'_, '_>) {
    let (shapes, module) = (nest.shapes(), nest.module());
    for shape in shapes.iter().filter(|shape| shape.is_innermost && shape.stays() && !shape.has_calls) {
        let writes = |&inst: &Inst| nest.may_write(module, inst) && !nest.is_hint(inst);
        let writers: SmallVec<[Inst; MAX_WRITERS]> = nest.body(shape).filter(writes).take(MAX_WRITERS).collect();
        if (1..MAX_WRITERS).contains(&writers.len()) && !nest.finished.contains(&shape.header) {
            // The first trip is sure to run the loads of the header, so they may move in front of it.
            let is_load = |&inst: &Inst| nest.opcode(inst) == Opcode::Load && is_plain(nest, inst);
            for load in SmallVec::<[Inst; 8]>::from_iter(nest.rows(shape.header).filter(is_load)) {
                nest.changed |= forward(nest, shape, load, &writers).is_some();
            }
        }
    }
}

fn forward(nest: &mut Nest<'_, '_>, shape: &Shape, load: Inst, writers: &[Inst]) -> Option<()> {
    let (ty, latch) = (nest.result_type(load), shape.latch?);
    let address = nest.evolution(shape, nest.operand(load, 0), Reading::Wrapping)?;
    let (base, accessed) = (address.start.base(nest)?, nest.aliases().accessed(load));
    let place = Place { tag: accessed.tag, ..nest.aliases().place(base, ANYWHERE) };
    let step = address.step.as_constant().filter(|step| step.unsigned_abs() >= accessed.size && ty.is_simple())?;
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
    let (first, align) = (nest.expand(&address.start, Type::PTR), nest.detail::<Access>(load).align());
    let first = nest.load(ty, first, align);
    let phi = nest.at(Position::Start(shape.header)).phi(ty, &[first, value], &[shape.preheader, latch]);
    nest.editor.replace(load, phi);
    Some(())
}
