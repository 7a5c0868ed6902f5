//! Keeps a place in a register while a loop runs: it is loaded in front, and stored at each exit.
//!
//! Where another row may read the place, or a store at an exit could be one that the program never made, the stores
//! stay in the loop and only the loads go.

use super::licm::{Touch, is_readable_before, is_ready, make_ready};
use super::{Nest, Shape};
use crate::alias::{ANYWHERE, Object, Place, is_plain};
use crate::ssa::Graph;
use pilaster_ir::*;

/// Rows of a loop that touch memory. Each candidate is checked against all of them.
const MAX_TOUCHES: usize = 160;
/// Places tried in one loop. More would not find registers.
const MAX_CANDIDATES: usize = 12;
/// Exits that each get a store.
const MAX_EXITS: usize = 6;
/// Uses of a stack slot that are searched for its lifetime markers.
const MAX_SLOT_USES: usize = 256;

pub fn run(nest: &mut Nest<'_, '_>, shape: &Shape, touches: &[Touch]) {
    if touches.len() > MAX_TOUCHES {
        return;
    }
    let mut tried = SmallVec::<[Value; MAX_CANDIDATES]>::new();
    for &Touch { inst: store, .. } in touches {
        if nest.is_erased(store) || nest.opcode(store) != Opcode::Store || tried.len() == MAX_CANDIDATES {
            continue;
        }
        let address = nest.operand(store, 1);
        if is_plain(nest, store) && is_ready(nest, shape, address, 1) && !tried.contains(&address) {
            tried.push(address);
            if let Some(variable) = examine(nest, shape, store, touches) {
                promote(nest, shape, &variable);
            }
        }
    }
}

struct Variable {
    address: Value,
    ty: Type,
    align: Align,
    /// Its loads and stores, in the order of the loop's blocks.
    accesses: SmallVec<[Touch; 8]>,
    /// What the new loads and stores may say of the memory.
    attachments: metadata::Attachments,
    sinks_stores: bool,
}

fn examine(nest: &mut Nest<'_, '_>, shape: &Shape, store: Inst, touches: &[Touch]) -> Option<Variable> {
    let (module, mut place) = (nest.module(), nest.aliases().accessed(store));
    let ty =
        nest.accessed_type(module, store).filter(|&ty| !module.types.is_aggregate(ty) && place.size != ANYWHERE)?;
    let (mut accesses, mut others) = (SmallVec::<[Touch; 8]>::new(), SmallVec::<[Inst; 16]>::new());
    for &touch in touches {
        if nest.is_erased(touch.inst) {
            continue;
        }
        let is_alike = matches!(nest.opcode(touch.inst), Opcode::Load | Opcode::Store)
            && nest.accessed_type(module, touch.inst) == Some(ty)
            && is_plain(nest, touch.inst);
        match is_alike.then(|| nest.aliases().accessed(touch.inst)) {
            Some(other) if (other.base, other.offset) == (place.base, place.offset) => {
                place.tag = place.tag.filter(|_| other.tag == place.tag);
                accesses.push(touch);
            }
            _ => others.push(touch.inst),
        }
    }
    let place = Place { constant: false, ..place };
    if others.iter().any(|&other| nest.aliases().may_write(other, &place)) {
        return None;
    }
    let align = accesses.iter().map(|touch| nest.detail::<Access>(touch.inst).align()).min()?;
    if !accesses.iter().any(|touch| touch.is_certain) && !is_readable_before(nest, shape, &place, align) {
        return None;
    }
    let is_live_slot = || matches!(place.object, Object::Private(slot) if nest.defining_inst(slot).is_some() && is_alive(nest, shape, slot));
    let is_always_stored = accesses.iter().filter(|touch| nest.opcode(touch.inst) == Opcode::Store).any(|touch| {
        let block = nest.block_of(touch.inst);
        touch.is_certain || shape.exits.iter().all(|&(_, exit)| nest.dominators.dominates(block, exit))
    });
    let sinks_stores = shape.has_own_exits
        && shape.is_copyable
        && shape.exits.len() <= MAX_EXITS
        && ((is_always_stored && shape.stays()) || is_live_slot())
        && !others.iter().any(|&other| nest.aliases().may_read(other, &place));
    let has_loads = accesses.iter().any(|touch| nest.opcode(touch.inst) == Opcode::Load);
    let own = nest.attachments(store);
    let attachments = place.tag.map_or(metadata::Attachments::EMPTY, |_| nest.hints.of(module, own).speculated);
    let address = nest.operand(store, 1);
    nest.stale_objects.extend(place.object.local().filter(|_| sinks_stores));
    (sinks_stores || (has_loads && !shape.has_calls)).then_some(Variable {
        address,
        ty,
        align,
        accesses,
        attachments,
        sinks_stores,
    })
}

/// Whether `slot` is surely within its lifetime when the loop is entered. Outside that, another slot may have its place.
fn is_alive(nest: &Nest<'_, '_>, shape: &Shape, slot: Value) -> bool {
    let users = || nest.uses(slot).take(MAX_SLOT_USES).map(|user| user.inst);
    let marked =
        |marker| users().filter(move |&inst| nest.intrinsic(inst) == Some(marker)).map(|inst| nest.block_of(inst));
    if nest.use_count(slot) > MAX_SLOT_USES {
        return false;
    }
    let starts = marked(Intrinsic::LifetimeStart).filter(|&start| nest.dominators.dominates(start, shape.preheader));
    let Some(start) = starts.max_by_key(|&start| nest.cfg.position(start)) else {
        return !users().any(|inst| nest.is_lifetime_marker(inst));
    };
    // The loops around this one that can come back to it without a new start.
    let around = core::iter::successors(Some(shape.id), |&id| nest.loops.parent(id));
    let outermost = around.take_while(|&id| !nest.loops.contains(id, start)).last().unwrap_or(shape.id);
    let between = nest.cfg.position(start)..=nest.cfg.position(shape.preheader);
    marked(Intrinsic::LifetimeEnd)
        .all(|end| !nest.loops.contains(outermost, end) && !between.contains(&nest.cfg.position(end)))
}

fn promote(nest: &mut Nest<'_, '_>, shape: &Shape, variable: &Variable) {
    let &Variable { address, ty, align, ref accesses, attachments, sinks_stores } = variable;
    make_ready(nest, shape, address);
    nest.enter_preheader(shape);
    nest.editor.origin.attachments = attachments;
    let initial = nest.load(ty, address, align);
    let Nest { editor, ssa, cfg, dominators, .. } = nest;
    let graph = Graph { cfg, dominators };
    ssa.begin(ty);
    ssa.assign(shape.preheader, initial);
    let mut location = None;
    for store in accesses.iter().map(|touch| touch.inst).filter(|&inst| editor.opcode(inst) == Opcode::Store) {
        ssa.assign(editor.block_of(store), editor.operand(store, 0));
        location = editor.location(store);
    }
    let (mut loads, mut latest) = (SmallVec::<[(Inst, Value); 8]>::new(), None);
    for &Touch { inst, .. } in accesses {
        let block = editor.block_of(inst);
        match (editor.opcode(inst), latest) {
            (Opcode::Store, _) => latest = Some((block, editor.operand(inst, 0))),
            (_, Some((home, value))) if home == block => loads.push((inst, value)),
            _ => loads.push((inst, ssa.at_start(editor.function_mut(), graph, block))),
        }
    }
    for (index, &(_, exit)) in shape.exits.iter().enumerate().filter(|_| sinks_stores) {
        if shape.exits[..index].iter().all(|edge| edge.1 != exit) {
            let (value, start) = (ssa.at_start(editor.function_mut(), graph, exit), editor.body_start(exit));
            editor.at(start).origin = Origin { location, attachments };
            editor.store(value, address, align);
        }
    }
    ssa.finish(editor, graph);
    // What a load finds may be the result of an earlier one, which must still be there.
    loads.iter().rev().for_each(|&(load, value)| editor.replace(load, value));
    for &Touch { inst, .. } in accesses.iter().filter(|_| sinks_stores) {
        if !editor.is_erased(inst) {
            editor.erase(inst);
        }
    }
    nest.changed = true;
}
