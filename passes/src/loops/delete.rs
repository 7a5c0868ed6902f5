//! Removes a loop that has no effect and is sure to end, if what it leaves behind can be computed without it.

use super::evolution::Reading;
use super::{Nest, Shape};
use pilaster_ir::*;

/// Levels of a nest that go in one run.
const MAX_ROUNDS: usize = 3;

pub fn run(nest: &mut Nest<'_, '_>) {
    for _ in 0..MAX_ROUNDS {
        let shapes = nest.shapes();
        let deleted =
            shapes.iter().filter(|shape| delete(nest, shape).is_some() && nest.loops.parent(shape.id).is_some());
        if deleted.count() == 0 {
            return;
        }
    }
}

fn delete(nest: &mut Nest<'_, '_>, shape: &Shape) -> Option<()> {
    let exit = shape.sole_exit().filter(|_| shape.is_innermost && shape.is_copyable && shape.stays())?;
    if nest
        .body(shape)
        .any(|inst| nest.opcode(inst) == Opcode::Invoke || (nest.may_write(nest.module(), inst) && !nest.is_hint(inst)))
    {
        return None;
    }
    let count = shape.exits.iter().find_map(|edge| nest.count(shape, edge.0).filter(|count| count.is_exact));
    let must_end =
        nest.attributes().has(AttributeKind::MustProgress) || nest.property(shape, "llvm.loop.mustprogress").is_some();
    if count.is_none() && !must_end {
        return None;
    }
    let count = count.filter(|_| shape.exits.len() == 1);
    let is_known = |value| count.is_some() && nest.evolution(shape, value, Reading::Wrapping).is_some();
    let leaves = |value| nest.uses(value).any(|user| !nest.contains(shape, nest.block_of(user.inst)));
    let has_choice = |phi| nest.operands(phi).iter().any(|&value| value != nest.operand(phi, 0));
    if nest.phis(exit).any(has_choice)
        || nest.body(shape).filter_map(|inst| nest.dest(inst)).any(|value| leaves(value) && !is_known(value))
    {
        return None;
    }
    crate::records::bypass_loop(&mut nest.editor, &shape.blocks, shape.preheader);
    nest.close(shape, &shape.blocks);
    nest.enter_preheader(shape);
    let last_trip = count.map(|count| nest.expand_count(&count));
    for phi in SmallVec::<[Inst; 8]>::from_iter(nest.phis(exit)) {
        let mut value = nest.operand(phi, 0);
        if let Some(last_trip) = last_trip.filter(|_| !nest.is_invariant(shape, value)) {
            let evolution = nest.evolution(shape, value, Reading::Wrapping).expect("it was found before");
            value = nest.expand_at(&evolution, nest.ty(value), last_trip);
        }
        nest.editor.push_entry(phi, value, shape.preheader);
    }
    nest.redirect(shape.preheader, shape.header, exit);
    nest.reshaped();
    Some(())
}
