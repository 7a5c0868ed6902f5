//! The loop passes.
//!
//! Each is a step over a [`Nest`], which holds one edit of the function with its graph, dominators and loops. A
//! pipeline runs several steps in one nest, so the analyses are found again only after a step has moved edges.
//! A function without a backward edge is left after one look at its terminators.

mod borrow;
mod checks;
mod closed;
mod copy;
mod count;
mod delete;
mod evolution;
mod form;
mod forward;
mod idiom;
mod interchange;
mod licm;
mod linear;
mod nest;
mod partial;
mod promote;
mod reduce;
mod rotate;
mod unroll;
mod unswitch;
mod vectorize;
mod widen;

pub use nest::Scratch;
pub use vectorize::{call_cost, lane_bits};

use crate::pass::{self, Context, Goal};
use crate::pipeline::*;
use form::Shape;
use nest::Nest;
use pilaster_ir::Function;

macro_rules! loop_passes {
    ($($(#[$doc:meta])* $name:ident $steps:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
            nest::edit(context, scratch, function, $steps)
        }
    )*};
}

loop_passes! {
    rotate rotate::run;
    licm licm::run;
    indvars simplify_counters;
    idiom idiom::run;
    delete delete::run;
    forward forward::run;
    unroll |nest| {
        unroll::run(nest, unroll::Spare::Nothing);
        partial::run(nest);
    };
    unswitch |nest| unswitch::run(nest, unswitch::Reach::Any);
    interchange interchange::run;
    vectorize vectorize::run;
    reduce reduce::run;
    /// The steps that leave loops simpler, and so work for the passes that follow.
    canonicalize |nest| {
        nest.part(&LOOP_ROTATE, rotate::run);
        nest.part(&LICM, licm::run);
        if nest.goal != Goal::Cheap {
            nest.part(&INDVARS, simplify_counters);
            nest.part(&LOOP_IDIOM, idiom::run);
            nest.part(&LOOP_DELETION, delete::run);
            nest.part(&LOOP_UNROLL, |nest| unroll::run(nest, unroll::Spare::Vectorizable));
        }
    };
}

/// The steps that trade size for speed, after which a loop is hard to see through.
pub fn expand(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let is_due = match nest::goal_of(context) {
        Goal::Peak => true,
        goal => goal == Goal::Speed && nest::may_have_tight_loop(function, &mut scratch.cfg),
    };
    is_due
        && nest::edit(context, scratch, function, |nest| {
            nest.part(&LICM, licm::run);
            nest.part(&INDVARS, simplify_counters);
            nest.part(&LOOP_UNSWITCH, |nest| {
                unswitch::run(nest, if nest.goal == Goal::Peak { unswitch::Reach::Any } else { unswitch::Reach::Cheap })
            });
            if cfg!(feature = "extra-passes") && nest.goal == Goal::Peak {
                nest.part(&LOOP_INTERCHANGE, interchange::run);
            }
            nest.part(&LOOP_IDIOM, idiom::run);
            nest.part(&LOOP_DELETION, delete::run);
            if cfg!(feature = "vectorize") {
                nest.part(&LOOP_VECTORIZE, vectorize::run);
            }
            nest.part(&LOOP_UNROLL, |nest| unroll::run(nest, unroll::Spare::Nothing));
            nest.part(&LOOP_LOAD_ELIM, forward::run);
            nest.part(&LOOP_UNROLL, partial::run);
        })
}

/// The steps that suit loops to the machine, which simplification would undo.
pub fn finish(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    nest::may_have_tight_loop(function, &mut scratch.cfg)
        && nest::edit(context, scratch, function, |nest| {
            nest.part(&LOOP_REDUCE, reduce::run);
            nest.part(&LICM, licm::run_on_outer_loops);
        })
}

fn simplify_counters(nest: &mut Nest<'_, '_>) {
    checks::run(nest);
    widen::run(nest);
}
