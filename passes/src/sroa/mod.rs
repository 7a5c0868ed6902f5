//! Turns stack slots into SSA values.
//!
//! A slot qualifies if every use of its address is an access at a known offset. It is cut wherever an access
//! begins or ends, and each piece becomes a variable. A long stretch that is only ever copied becomes a slot of its
//! own, or goes if nothing reads it. Linear but for a sort of each slot's accesses.

mod aggregates;
mod pieces;
mod rewrite;
mod survey;

use crate::pass::{self, Context};
use crate::ssa::Graph;
use crate::unreachable;
use alloc::vec::Vec;
use pilaster_ir::*;

entity! {
    /// A fixed `alloca`.
    Slot
}

#[derive(Default)]
pub struct Scratch {
    survey: survey::Survey,
    pieces: pieces::Pieces,
    rewrite: rewrite::Tables,
    rows: Vec<Inst>,
}

/// A place within a slot.
#[derive(Clone, Copy)]
struct Pointer {
    slot: Slot,
    offset: i64,
}

/// A row that touches the bytes `start..end` of a slot. A copy between two slots is two of these.
#[derive(Clone, Copy)]
struct Touch {
    inst: Inst,
    slot: Slot,
    start: u32,
    end: u32,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Load(Type),
    Store(Type),
    Fill(u8),
    CopyTo,
    CopyFrom,
    LifetimeStart,
    /// A row that goes when the slot does: an address, or the end of its lifetime.
    Mention,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, own) = (context.module, &mut scratch.sroa);
    let changed = aggregates::split(module, &mut scratch.edit, &mut own.rows, function);
    if !own.survey.find_slots(module, function) {
        return changed;
    }
    scratch.cfg.compute(function);
    own.survey.follow_uses(module, function, &scratch.cfg);
    if !own.pieces.cut(module, &mut own.survey) {
        return changed;
    }
    scratch.dominators.compute(&scratch.cfg);
    scratch.ssa.prepare(&scratch.cfg);
    let has_unreachable = function.blocks().count() != scratch.cfg.reverse_post_order().len();
    own.rewrite.find_declarations(module, function, &own.survey);
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    let graph = Graph { cfg: &scratch.cfg, dominators: &scratch.dominators };
    rewrite::promote(&mut editor, &own.survey, &own.pieces, &mut own.rewrite, &mut scratch.ssa, graph);
    if has_unreachable {
        unreachable::prune(&mut editor, &mut scratch.cfg);
    }
    editor.commit();
    true
}
