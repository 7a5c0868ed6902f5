//! Lets a copy out of a stack slot read from where those bytes came from, and drops it if they came from nowhere.
//!
//! Rust moves a large value through a slot for each function and `?` that it passes. Afterwards nothing reads those.
//! Each copy searches backwards with a fixed budget, as far as there is only one way to it, so this is linear.

use super::is_copy;
use crate::alias::{Aliases, Object, Place, argument_align};
use crate::pass::{self, Context};
use alloc::vec::Vec;
use core::cmp::Reverse;
use pilaster_ir::analysis::Cfg;
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// Rows looked at for one copy.
const MAX_ROWS: usize = 256;
/// Earlier copies followed from one. Each checks the writes since then.
const MAX_STOPS: usize = 12;

enum Shortcut {
    /// The destination may keep what it has.
    Needless,
    /// The bytes are still `offset` past `source`, if the `end` of its lifetime is put off.
    From { source: Value, offset: u64, align: Align, end: Option<Inst> },
}

pub fn run(context: &Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, global) = (context.module, context.global);
    scratch.cfg.compute(function);
    scratch.usages.compute_if_useful(module, global, function);
    let mut aliases = Aliases { module, global, function, usages: &scratch.usages, hints: &mut scratch.hints };
    let copies = function.insts().filter(|&inst| is_copy(function, inst));
    let shortcuts = Vec::from_iter(copies.filter_map(|copy| Some((copy, trace(&mut aliases, &scratch.cfg, copy)?))));
    if shortcuts.is_empty() {
        return false;
    }
    let (mut editor, mut ends) = (Editor::new(module, function, &mut scratch.edit), Vec::new());
    for (copy, shortcut) in &shortcuts {
        if let Shortcut::From { source, offset, align, end } = *shortcut {
            let source = editor.before(*copy).offset(source, offset as i64);
            editor.set_operand(*copy, 1, source);
            editor.set_detail(*copy, with_source_align(module, editor.detail(*copy), align));
            editor.function_mut().set_attachments(*copy, Attachments::EMPTY);
            ends.extend(end.map(|end| (end, Reverse(*copy))));
        }
    }
    ends.arrange();
    ends.dedup_by_key(|(end, _)| *end);
    for (end, Reverse(copy)) in ends {
        let position = editor.after(copy).position;
        editor.move_to(end, position);
    }
    for (copy, _) in shortcuts.iter().filter(|plan| matches!(plan.1, Shortcut::Needless)) {
        editor.erase(*copy);
    }
    editor.commit();
    true
}

/// The rows above `inst` that run on every way to it, nearest first.
fn rows_above<'a>(function: &'a Function, cfg: &'a Cfg, inst: Inst) -> impl Iterator<Item = Inst> + 'a {
    let above = |&inst: &Inst| {
        let block = function.block_of(inst);
        match *cfg.predecessors(block) {
            _ if inst.index() > function.rows(block).indices().start => Some(Inst::new(inst.index() - 1)),
            [only] => Some(function.terminator(only)),
            _ => None,
        }
    };
    core::iter::successors(Some(inst), above).skip(1).take(MAX_ROWS)
}

fn trace(aliases: &mut Aliases<'_>, cfg: &Cfg, copy: Inst) -> Option<Shortcut> {
    let Aliases { module, function, .. } = *aliases;
    let slot_of = |place: &Place| match place.object {
        Object::Private(slot) => function.defining_inst(slot).map(|alloca| (slot, alloca)),
        _ => None,
    };
    let (destination, mut place) = (aliases.transferred(copy, 0), aliases.transferred(copy, 1));
    let (mut slot, mut alloca) = slot_of(&place).filter(|_| cfg.is_reachable(function.block_of(copy)))?;
    let (mut writes, mut stops, mut best) = (SmallVec::<[Inst; 32]>::new(), 0, None);
    for inst in rows_above(function, cfg, copy) {
        if inst == alloca || is_marker_of(function, inst, Intrinsic::LifetimeStart, slot) {
            return Some(Shortcut::Needless);
        } else if !function.behaviour(module, inst).contains(Behaviour::WRITES) {
            continue;
        }
        writes.push(inst);
        if !aliases.may_write(inst, &place) {
            continue;
        }
        let Some(offset) = is_copy(function, inst).then(|| aliases.transferred(inst, 0).holds(&place)).flatten() else {
            break;
        };
        let source = aliases.transferred(inst, 1);
        place = Place { offset: source.offset.wrapping_add(offset as i64), size: place.size, ..source };
        // A marker that ends the source's life changes no bytes, and can move down within its block.
        let is_movable_end = |write| {
            function.block_of(write) == function.block_of(copy)
                && place.object.local().is_some_and(|own| is_marker_of(function, write, Intrinsic::LifetimeEnd, own))
        };
        let mut changes = writes.iter().copied().filter(|&write| aliases.may_write(write, &place));
        let end = changes.next();
        if end.is_none_or(is_movable_end) && changes.next().is_none() {
            if destination.holds(&place).is_some() {
                return Some(Shortcut::Needless);
            } else if !aliases.may_overlap(&destination, &place) {
                let align = argument_align(module, function.detail(inst), 1).at_offset(offset);
                best = Some(Shortcut::From { source: function.operand(inst, 1), offset, align, end });
            }
        }
        stops += 1;
        let Some(next) = slot_of(&place).filter(|_| stops < MAX_STOPS) else { break };
        (slot, alloca) = next;
    }
    best
}

fn is_marker_of(function: &Function, inst: Inst, marker: Intrinsic, slot: Value) -> bool {
    function.intrinsic(inst) == Some(marker) && function.operand(inst, 0) == slot
}

/// `site`, with nothing said of its source but `align`.
fn with_source_align(module: &Module, site: CallSite, align: Align) -> CallSite {
    let (data, table, mut source) = (&module.call_sites[site], &module.attributes, Attributes::default());
    source.set(AttributeKind::Align, AttributeValue::Int(align.bytes()));
    let list = &table[data.attributes];
    let attributes = table.list(list.function, list.result, &[list.parameter(0), table.set(source)]);
    // A tail call could not be given the frame.
    module.call_sites.intern(CallSiteData { attributes, tail: Tail::None, ..data.clone() })
}
