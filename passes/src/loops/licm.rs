//! Moves what every trip computes alike in front of the loop, and then keeps memory in registers.
//!
//! A hoisted value takes a register for the whole loop. So in a loop that is large or calls, a row moves only if every
//! trip runs it, and one that an instruction's operand would absorb moves only for the sake of another.

use super::{Nest, Shape, promote};
use crate::alias::{ANYWHERE, Place, is_plain};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows that write, against which a load is checked. With more, only constant memory is invariant.
const MAX_WRITERS: usize = 48;
/// Rows of a loop that is taken to have registers to spare.
const MAX_ROOMY_SIZE: usize = 120;
/// Rows in front of a loop that are searched for an access that proves an address readable.
const MAX_ROWS_BEFORE: usize = 24;
/// Links in a chain of cheap rows that wait for a user to move.
const MAX_WAITING_DEPTH: u32 = 3;

/// A row that may touch memory.
#[derive(Clone, Copy)]
pub struct Touch {
    pub inst: Inst,
    /// Whether it runs whenever the loop is entered.
    pub is_certain: bool,
}

pub fn run(nest: &mut Nest<'_, '_>) {
    run_on(nest, |_| true);
}

/// For what later steps have put in front of inner loops, or made of them.
pub fn run_on_outer_loops(nest: &mut Nest<'_, '_>) {
    run_on(nest, |shape| !shape.is_innermost || shape.stores_vectors);
}

fn run_on(nest: &mut Nest<'_, '_>, is_chosen: fn(&Shape) -> bool) {
    let shapes = nest.shapes();
    let (mut writers, mut touches) = (Vec::new(), Vec::new());
    for shape in shapes.iter().filter(|shape| is_chosen(shape)) {
        writers.clear();
        touches.clear();
        if shape.behaviour.contains(Behaviour::WRITES) {
            let writes = |&inst: &Inst| nest.may_write(nest.module(), inst) && !nest.is_hint(inst);
            writers.extend(nest.body(shape).filter(writes).take(MAX_WRITERS + 1));
        }
        hoist_all(nest, shape, &writers, &mut touches);
        if (1..=MAX_WRITERS).contains(&writers.len()) {
            promote::run(nest, shape, &touches);
        }
    }
}

fn hoist_all(nest: &mut Nest<'_, '_>, shape: &Shape, writers: &[Inst], touches: &mut Vec<Touch>) {
    let (module, is_roomy) = (nest.module(), !shape.has_calls && shape.size <= MAX_ROOMY_SIZE);
    // Whether every path from the header comes this far, in the order of the blocks.
    let mut arrives = true;
    for &block in &shape.blocks {
        let is_own = nest.loops.innermost(block) == Some(shape.id);
        let is_regular = nest.is_on_every_trip(shape, block);
        let closes_cycle = |&source: &Block| nest.cfg.position(source) >= nest.cfg.position(block);
        arrives = arrives && (block == shape.header || !nest.cfg.predecessors(block).iter().any(closes_cycle));
        let is_open = is_own && (is_regular || is_roomy);
        let mut row = nest.first(block);
        while let Some(inst) = row {
            row = nest.next(inst);
            let (opcode, is_certain) = (nest.opcode(inst), arrives && is_regular);
            if is_open
                && !opcode.effects().contains(Effects::PINNED)
                && nest.operands(inst).iter().all(|&operand| is_ready(nest, shape, operand, MAX_WAITING_DEPTH))
                && (is_roomy || !is_cheap(nest, inst))
                && may_hoist(nest, shape, Touch { inst, is_certain }, writers)
            {
                hoist(nest, shape, inst, is_certain);
            } else if opcode == Opcode::FDiv && is_open && nest.flags(inst).contains(Flags::ARCP) {
                hoist_reciprocal(nest, shape, inst);
            } else if opcode.effects().intersects(Effects::READS | Effects::WRITES) && !nest.is_hint(inst) {
                touches.push(Touch { inst, is_certain });
                arrives = arrives && !nest.behaviour(module, inst).intersects(Behaviour::THROWS | Behaviour::STALLS);
            }
        }
        let goes_on = |&target: &Block| nest.contains(shape, target) && target != shape.header;
        arrives = arrives && nest.successors(block).iter().all(goes_on);
    }
}

/// x / y  ==>  x * (1 / y), for an invariant `y`.
fn hoist_reciprocal(nest: &mut Nest<'_, '_>, shape: &Shape, division: Inst) {
    let (operation, [x, y]) = (nest.operation(division), [0, 1].map(|index| nest.operand(division, index)));
    let one = match operation.ty {
        _ if !nest.is_invariant(shape, y) => return,
        Type::FLOAT => 1f32.to_bits().into(),
        Type::DOUBLE => 1f64.to_bits().into(),
        _ => return,
    };
    nest.enter_preheader(shape);
    let one = nest.float(operation.ty, one);

    let reciprocal = nest.compute(operation.with_flags(Flags::ARCP), &[one, y]);
    nest.editor.rewrite(division, Operation { opcode: Opcode::FMul, ..operation }, &[x, reciprocal], &[]);
    nest.changed = true;
}

/// Whether `value` is invariant, or would be if some cheap rows moved.
pub fn is_ready(nest: &Nest<'_, '_>, shape: &Shape, value: Value, depth: u32) -> bool {
    nest.row_in(shape, value).is_none_or(|inst| {
        depth > 0
            && is_cheap(nest, inst)
            && nest.operands(inst).iter().all(|&operand| is_ready(nest, shape, operand, depth - 1))
    })
}

/// Moves the cheap rows that [`is_ready`] has accepted.
pub fn make_ready(nest: &mut Nest<'_, '_>, shape: &Shape, value: Value) {
    if let Some(inst) = nest.row_in(shape, value) {
        hoist(nest, shape, inst, false);
    }
}

#[inline]
fn is_cheap(nest: &Nest<'_, '_>, inst: Inst) -> bool {
    match nest.opcode(inst) {
        Opcode::Gep => nest.operands(inst)[1..].iter().all(|&index| nest.is_constant(index)),
        Opcode::ICmp | Opcode::Trunc | Opcode::PtrToInt | Opcode::IntToPtr | Opcode::ExtractValue => true,
        _ => false,
    }
}

fn may_hoist(nest: &mut Nest<'_, '_>, shape: &Shape, Touch { inst, is_certain }: Touch, writers: &[Inst]) -> bool {
    let module = nest.module();
    let is_unwritten = |nest: &mut Nest<'_, '_>, place: &Place| {
        place.constant
            || (writers.len() <= MAX_WRITERS && !writers.iter().any(|&writer| nest.aliases().may_write(writer, place)))
    };
    match nest.opcode(inst) {
        Opcode::Store => false,
        Opcode::Load => {
            let place = nest.aliases().accessed(inst);
            is_plain(nest, inst)
                && (is_certain || is_readable_before(nest, shape, &place, nest.detail::<Access>(inst).align()))
                && is_unwritten(nest, &place)
        }
        Opcode::Call => {
            let (call, behaviour) = (nest.function().call(inst), nest.behaviour(module, inst));
            let is_movable = !behaviour.intersects(Behaviour::SIDE_EFFECTS)
                && (is_certain || nest.is_speculatable(module, inst))
                && nest.intrinsic(inst).is_none_or(|intrinsic| !intrinsic.effects().contains(Effects::PINNED))
                && module.call_sites[call.site].bundles.is_empty()
                && !call.has_attribute(module, nest, AttributeKind::Convergent);
            if !is_movable || !behaviour.contains(Behaviour::READS) || writers.is_empty() {
                return is_movable;
            }
            nest.call_memory(module, inst).0 & !MemoryEffects::ARGUMENTS.0 == 0
                && (0..call.operands.len()).all(|index| {
                    let operand = nest.operand(inst, index);
                    let (ty, place) = (nest.ty(operand), nest.aliases().place(operand, ANYWHERE));
                    ty.is_int() || ty.is_float() || is_unwritten(nest, &place)
                })
        }
        _ => is_certain || nest.is_speculatable(module, inst),
    }
}

/// Whether a load of `place` is safe in the preheader: by its object, or since it has just been accessed.
pub fn is_readable_before(nest: &mut Nest<'_, '_>, shape: &Shape, place: &Place, align: Align) -> bool {
    if nest.aliases().is_readable(place, align) {
        return true;
    }
    let mut inst = nest.terminator(shape.preheader);
    for _ in 0..MAX_ROWS_BEFORE {
        inst = match (nest.previous(inst), nest.cfg.predecessors(nest.block_of(inst))) {
            (Some(previous), _) => previous,
            (None, &[only]) => nest.terminator(only),
            (None, _) => return false,
        };
        if matches!(nest.opcode(inst), Opcode::Load | Opcode::Store) && is_plain(nest, inst) {
            let start = nest.aliases().accessed(inst).holds(place);
            if start.is_some_and(|start| nest.detail::<Access>(inst).align().at_offset(start) >= align) {
                return true;
            }
        } else if nest.may_write(nest.module(), inst) {
            // It may free the memory.
            return false;
        }
    }
    false
}

fn hoist(nest: &mut Nest<'_, '_>, shape: &Shape, inst: Inst, is_certain: bool) {
    for index in 0..nest.operands(inst).len() {
        make_ready(nest, shape, nest.operand(inst, index));
    }
    let (module, end) = (nest.module(), nest.terminator(shape.preheader));
    nest.editor.move_to(inst, Position::Before(end));
    let attachments = nest.attachments(inst);
    let hint = nest.hints.of(module, attachments);
    let attachments = if is_certain { hint.copied } else { hint.speculated };
    // With its own line, a debugger would seem to enter the body early. A call must keep a location.
    let is_call = nest.opcode(inst) == Opcode::Call;
    let location = nest.location(if is_call { inst } else { end });
    nest.function_mut().set_origin(inst, Origin { location, attachments });
    if nest.intrinsic(inst).is_some() && !is_certain {
        // Its attributes may make an operand that is poison undefined behaviour.
        nest.editor.set_detail(inst, CallSite::PLAIN);
    }
    nest.changed = true;
}
