//! Runs several trips of an innermost loop at once, in the lanes of vectors.
//!
//! The body becomes a [`graph`] without branches. [`carried`] explains its phis, [`memory`] its accesses, [`narrow`]
//! finds how wide each lane must be, and [`cost`] picks the number of lanes. [`frame`] then puts vector loops in front
//! of the loop, which stays as it is for the trips that are left over. They run only trips that are known to take no
//! exit, so a loop may have several exits, such as bounds checks, provided that each can be counted.

mod body;
mod carried;
mod cost;
mod frame;
mod graph;
mod idioms;
mod memory;
mod narrow;
mod records;
mod shuffles;

pub use cost::call_cost;
pub use graph::lane_bits;

use super::count::Count;
use super::{Nest, Shape};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows of a loop that is tried.
const MAX_SIZE: usize = 400;

/// Everything that is known of a loop that can be vectorized.
struct Plan {
    graph: graph::Graph,
    carried: Vec<carried::Carried>,
    counts: Vec<Count>,
    dependences: memory::Dependences,
    /// Whether the vector loops may run the last trip too.
    may_finish: bool,
    /// The vector loops, from the longest step down.
    stages: Vec<Stage>,
}

/// A vector loop, whose body is `parts` copies with `lanes` lanes each.
#[derive(Clone, Copy)]
struct Stage {
    lanes: u32,
    parts: u32,
}

pub fn run(nest: &mut Nest<'_, '_>) {
    for shape in nest.shapes().iter() {
        if let Some(plan) = plan(nest, shape) {
            crate::records::bypass_loop(&mut nest.editor, &shape.blocks, shape.preheader);
            frame::build(nest, shape, &plan);
            nest.finished.insert(shape.header);
            nest.reshaped();
        }
    }
}

/// Whether the loop is better vectorized than unrolled, after which the one around it may be vectorized.
pub fn would_pay(nest: &mut Nest<'_, '_>, shape: &Shape) -> bool {
    let is_gathered = |access: &memory::Access| access.layout == memory::Layout::Scattered;
    cfg!(feature = "vectorize") && plan(nest, shape).is_some_and(|plan| !plan.graph.accesses.iter().any(is_gathered))
}

fn plan(nest: &mut Nest<'_, '_>, shape: &Shape) -> Option<Plan> {
    let is_simple = shape.is_innermost && shape.is_copyable && !shape.has_calls && shape.stays();
    if !is_simple
        || shape.latch.is_none()
        || shape.exits.is_empty()
        || shape.size > MAX_SIZE
        || is_forbidden(nest, shape)
    {
        return None;
    }
    let mut counts = Vec::new();
    shape.exits.iter().try_for_each(|edge| nest.add_counts(shape, edge.0, &mut counts))?;
    let most_trips = counts.iter().filter_map(|count| count.constant).min().map(|count| count.saturating_add(1));
    let mut graph = graph::Graph::of(nest, shape)?;
    let carried = carried::explain(nest, shape, &mut graph)?;
    let (dependences, overreads) = memory::examine(nest, shape, &mut graph, most_trips)?;
    let is_reduced = |value: Value| carried.iter().any(|own| own.next == value && own.operator.is_some());
    let mut final_values =
        graph.accesses.iter().filter(|access| access.is_final_store()).map(|store| nest.operand(store.inst, 0));
    if !final_values.all(|value| is_reduced(value) || nest.is_invariant(shape, value)) {
        return None;
    }
    narrow::run(&mut graph);
    let is_known_after = |value: Value| {
        nest.uses(value).all(|user| nest.contains(shape, nest.block_of(user.inst)))
            || is_reduced(value)
            || nest.evolution(shape, value, super::evolution::Reading::Wrapping).is_some()
    };
    let may_finish = shape.exits_at_latch()
        && counts[0].is_exact
        && !overreads
        && nest.body(shape).filter_map(|inst| nest.dest(inst)).all(is_known_after);
    let trips = most_trips.map(|trips| trips - u64::from(!may_finish));
    let stages = cost::choose(nest, shape, &graph, &dependences, trips)?;
    Some(Plan { graph, carried, counts, dependences, may_finish, stages })
}

fn is_forbidden(nest: &Nest<'_, '_>, shape: &Shape) -> bool {
    nest.vectors.register_bits == 0
        || nest.attributes().has(AttributeKind::NoImplicitFloat)
        || nest.property(shape, "llvm.loop.vectorize.enable") == Some(0)
        || nest.property(shape, "llvm.loop.vectorize.width") == Some(1)
        || nest.property(shape, "llvm.loop.isvectorized") == Some(1)
}
