//! Moves a loop's test from its top to its bottom, with a copy in front as a guard.
//!
//! The body is then sure to run once the loop is entered, and each trip takes one branch. The header's rows are copied
//! to the preheader and to the latch, and its values become phis of the two copies, so their uses stay as they are.

use super::{Nest, Shape};
use crate::pass::Goal;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows of a header that are worth having twice.
const MAX_HEADER_ROWS: usize = 16;
const MAX_HEADER_ROWS_FOR_SIZE: usize = 3;

pub fn run(nest: &mut Nest<'_, '_>) {
    let shapes = nest.shapes();
    let chosen = Vec::from_iter(shapes.iter().filter_map(|shape| Some((shape, exit_edge(nest, shape)?))));
    chosen.iter().for_each(|(shape, _)| nest.close(shape, &[shape.header]));
    let idle = Vec::from_iter(shapes.iter().filter_map(|shape| Some((shape, test_before_latch(nest, shape)?))));
    chosen.iter().for_each(|&(shape, exit)| rotate(nest, shape, exit));
    idle.into_iter().for_each(|(shape, bottom)| drop_latch(nest, shape, bottom));
}

/// The block in front of a latch that only jumps, if it ends in the loop's test.
fn test_before_latch(nest: &Nest<'_, '_>, shape: &Shape) -> Option<Block> {
    let (latch, &[bottom]) = (shape.latch?, nest.cfg.predecessors(shape.latch?)) else { return None };
    let is_bare = nest.rows(latch).nth(1).is_none() && nest.opcode(nest.terminator(latch)) == Opcode::Br;
    (is_bare && shape.exits.iter().any(|edge| edge.0 == bottom)).then_some(bottom)
}

/// Makes the test in `bottom` the latch.
fn drop_latch(nest: &mut Nest<'_, '_>, shape: &Shape, bottom: Block) {
    let (latch, is_own) =
        (shape.latch.expect("it was chosen for its latch"), nest.loops.innermost(bottom) == Some(shape.id));
    if is_own && nest.opcode(nest.terminator(bottom)) == Opcode::CondBr {
        give_properties(nest, bottom, properties(nest, latch));
        crate::records::bypass(&mut nest.editor, latch);
        nest.redirect(bottom, latch, shape.header);
        crate::edges::rename_entry(&mut nest.editor, shape.header, latch, bottom);
        nest.editor.erase_block(latch);
        nest.reshaped();
    }
}

fn properties(nest: &Nest<'_, '_>, latch: Block) -> Option<metadata::Metadata> {
    nest.module().attachment(nest.attachments(nest.terminator(latch)), "llvm.loop").map(|node| node.handle)
}

fn give_properties(nest: &mut Nest<'_, '_>, latch: Block, properties: Option<metadata::Metadata>) {
    if let Some(properties) = properties {
        let bottom = nest.terminator(latch);
        let attachments = nest.module().with_attachment(nest.attachments(bottom), "llvm.loop", properties);
        nest.function_mut().set_attachments(bottom, attachments);
    }
}

/// Which edge of the header leaves the loop, if it is to be rotated.
fn exit_edge(nest: &Nest<'_, '_>, shape: &Shape) -> Option<usize> {
    let (latch, test) = (shape.latch?, nest.terminator(shape.header));
    let limit = if nest.goal == Goal::Size { MAX_HEADER_ROWS_FOR_SIZE } else { MAX_HEADER_ROWS };
    let mut rows = nest.rows(shape.header).filter(|&inst| nest.opcode(inst) != Opcode::Phi);
    let is_due = shape.is_copyable
        && nest.opcode(test) == Opcode::CondBr
        && shape.exits.iter().all(|edge| edge.0 != latch)
        && test_before_latch(nest, shape).is_none()
        && rows.nth(limit).is_none();
    nest.targets(test).iter().position(|&target| !nest.contains(shape, target)).filter(|_| is_due)
}

fn rotate(nest: &mut Nest<'_, '_>, shape: &Shape, exit_edge: usize) {
    let (header, test) = (shape.header, nest.terminator(shape.header));
    let (exit, mut latch) = (nest.targets(test)[exit_edge], shape.latch.expect("it was chosen for its latch"));
    let (properties, body) = (properties(nest, latch), nest.targets(test)[1 - exit_edge]);
    let is_only_entry = nest.cfg.predecessors(body).len() == 1;

    if nest.opcode(nest.terminator(latch)) != Opcode::Br {
        let back = nest.successors(latch).iter().position(|&target| target == header).expect("it is the latch");
        latch = nest.split_edge(latch, back);
    }
    let rows: SmallVec<[Inst; 16]> = nest.rows(header).filter(|&inst| nest.opcode(inst) != Opcode::Phi).collect();
    let rows = &rows[..rows.len() - 1];
    let mut targets = [header; 2];
    targets[exit_edge] = exit;
    let copies = [shape.preheader, latch].map(|block| {
        nest.copies.clear();
        let (jump, entries) = (nest.terminator(block), nest.entries_from(header, block));
        nest.start_copy(&entries);
        nest.editor.erase(jump);
        nest.editor.position = Position::End(block);
        let copies = SmallVec::<[Option<Value>; 16]>::from_iter(rows.iter().map(|&inst| nest.copy_row(inst, &[])));
        nest.copy_row(test, &targets);
        nest.extend_phis(exit, header, block);
        copies
    });
    give_properties(nest, latch, properties);
    crate::unreachable::keep_edge(nest, test, 1 - exit_edge);
    let jump = nest.terminator(header);
    nest.function_mut().set_attachments(jump, metadata::Attachments::EMPTY);
    for (index, &inst) in rows.iter().enumerate().rev() {
        let used = nest.dest(inst).filter(|&value| nest.use_count(value) > 0);
        // These cost no more than a phi, and say more.
        if used.is_some() && matches!(nest.opcode(inst), Opcode::SExt | Opcode::ZExt | Opcode::Trunc | Opcode::Gep) {
            continue;
        }
        nest.editor.erase(inst);
        if let (Some(value), Some(first), Some(next)) = (used, copies[0][index], copies[1][index]) {
            let phi = Operation::new(Opcode::Phi, nest.ty(value));
            nest.editor.at(Position::Start(header)).origin = Origin::NONE;
            nest.editor.insert(Some(value), phi, &[first, next], &[shape.preheader, latch]);
        }
    }
    if is_only_entry {
        nest.editor.merge_into(body, header);
    }
    nest.reshaped();
}
