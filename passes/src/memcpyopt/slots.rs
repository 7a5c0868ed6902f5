//! Removes a stack slot that is copied in or out as a whole.
//!
//! A slot that is filled by one copy and then only read is replaced by the copy's source. A slot that is built and
//! then copied out is replaced by the destination. Each round is linear, and does only one of the two, because one
//! moves the writes that the other has ruled out.

use super::is_copy;
use crate::alias::{Aliases, Object, Place, Usage, argument_align, of_argument};
use crate::pass::{self, Context};
use alloc::vec::Vec;
use pilaster_ir::analysis::{Cfg, Groups};
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// Rows looked at for one copy.
const MAX_STEPS: usize = 400;
/// The length of a chain of copies that one run removes.
const MAX_ROUNDS: usize = 3;

/// Which operand of the copy the slot is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Destination,
    Source,
}

#[derive(Default)]
pub struct Scratch {
    copies: Vec<Inst>,
    /// The slot that each address points into.
    slots: Column<Value, Option<Value>>,
    pairs: Vec<(Value, Inst)>,
    /// The rows that name an address in each slot, in program order within a block.
    mentions: Groups<Value, Inst>,
    /// The slots that this round has plans for.
    is_taken: Column<Value, bool>,
    /// The copy for which each block's end was last searched from.
    searched: Column<Block, Option<Inst>>,
    removed: Vec<Inst>,
    /// Rows that must come before another.
    raised: Vec<(Inst, Inst)>,
}

struct Planner<'a> {
    aliases: Aliases<'a>,
    cfg: &'a Cfg,
    tables: &'a mut Scratch,
}

pub fn run(context: &Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let mut both = |_: &usize| {
        round(context, scratch, function, Side::Destination) | round(context, scratch, function, Side::Source)
    };
    (0..MAX_ROUNDS).take_while(&mut both).count() > 0
}

/// The `alloca` that `copy` fills or copies out whole.
fn whole_slot(module: &Module, function: &Function, copy: Inst, side: Side) -> Option<Allocation> {
    let alloca = function.defining_inst(function.operand(copy, side as usize))?;
    let View::Alloca { allocation, .. } = function.view(alloca) else { return None };
    let is_whole = function.as_int(function.operand(copy, 2))? as u64 == module.types.size(allocation.ty);
    (is_whole && is_fixed(function, alloca) && !allocation.inalloca && !allocation.swifterror).then_some(allocation)
}

/// Whether `alloca` reserves one value for the whole call.
fn is_fixed(function: &Function, alloca: Inst) -> bool {
    function.as_int(function.operand(alloca, 0)) == Some(1) && function.block_of(alloca) == function.entry()
}

fn round(context: &Context<'_>, scratch: &mut pass::Scratch, function: &mut Function, side: Side) -> bool {
    let (module, global, tables) = (context.module, context.global, &mut scratch.memcpyopt);
    let is_candidate = |&inst: &Inst| is_copy(function, inst) && whole_slot(module, function, inst, side).is_some();
    tables.copies.clear();
    tables.copies.extend(function.insts().filter(is_candidate));
    if tables.copies.is_empty() {
        return false;
    }
    scratch.cfg.compute(function);
    if function.blocks().count() != scratch.cfg.reverse_post_order().len() {
        return false;
    }
    scratch.usages.compute(module, function);
    tables.list_mentions(function, &scratch.cfg);
    let aliases = Aliases { module, global, function, usages: &scratch.usages, hints: &mut scratch.hints };
    let mut planner = Planner { aliases, cfg: &scratch.cfg, tables };
    for index in 0..planner.tables.copies.len() {
        let copy = planner.tables.copies[index];
        if planner.plan(copy, side).is_some() {
            planner.tables.removed.push(copy);
        }
    }
    if tables.removed.is_empty() {
        return false;
    }
    if !function.debug_records().is_empty() {
        // The other object may change while a variable in the slot is still in scope.
        let copies = tables
            .removed
            .iter()
            .filter(|&&copy| side == Side::Source || !function.is_constant(function.operand(copy, 1)));
        let slots = HashSet::from_iter(copies.map(|&copy| function.operand(copy, side as usize)));
        crate::records::evict(function, |object| slots.contains(&object));
    }
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    tables.raised.drain(..).for_each(|(inst, above)| editor.move_to(inst, Position::Before(above)));
    for copy in tables.removed.drain(..) {
        let (slot, other) = (editor.operand(copy, side as usize), editor.operand(copy, 1 - side as usize));
        for &inst in tables.mentions[slot].iter().filter(|&&inst| inst != copy) {
            match editor.opcode(inst) {
                // A copy may have been what let the bytes be read as another type.
                Opcode::Load | Opcode::Store => editor.function_mut().set_attachments(inst, Attachments::EMPTY),
                _ if editor.is_lifetime_marker(inst) => editor.erase(inst),
                _ => {}
            }
        }
        // While the slot lived, nothing else had the address that was seen. So no third slot may share this one's place.
        if let Some(heir) = tables.slots[other].filter(|_| scratch.usages.of(slot).contains(Usage::COMPARED)) {
            for &inst in &tables.mentions[heir] {
                if editor.is_lifetime_marker(inst) {
                    editor.erase(inst);
                }
            }
        }
        editor.erase(copy);
        editor.erase(editor.defining_inst(slot).expect("a slot is an alloca"));
        editor.replace_at_commit(slot, other);
    }
    editor.commit();
    true
}

impl Scratch {
    fn list_mentions(&mut self, function: &Function, cfg: &Cfg) {
        self.slots.reset(function.value_count(), None);
        self.is_taken.reset(function.value_count(), false);
        self.searched.reset(function.block_count(), None);
        self.pairs.clear();
        for inst in cfg.reverse_post_order().iter().flat_map(|&block| function.rows(block)) {
            self.pairs.extend(function.operands(inst).iter().filter_map(|&operand| Some((self.slots[operand]?, inst))));
            match (function.opcode(inst), function.dest(inst)) {
                (Opcode::Alloca, Some(slot)) => self.slots[slot] = Some(slot),
                (Opcode::Gep, Some(address)) => self.slots[address] = self.slots[function.operand(inst, 0)],
                _ => {}
            }
        }
        self.mentions.rebuild(function.value_count(), self.pairs.iter().copied());
    }
}

impl Planner<'_> {
    fn plan(&mut self, copy: Inst, side: Side) -> Option<()> {
        let Aliases { module, function, usages, .. } = self.aliases;
        let (slot, other) = (function.operand(copy, side as usize), 1 - side as usize);
        let (place, align) = (self.aliases.transferred(copy, other), whole_slot(module, function, copy, side)?.align);
        let involved = [Some(slot), self.tables.slots[function.operand(copy, other)]];
        let is_idle = |&inst: &Inst| inst == copy || function.is_lifetime_marker(inst);
        if side == Side::Destination
            && usages.of(slot) == Usage::WRITTEN
            && self.tables.mentions[slot].iter().all(is_idle)
        {
            return (involved[0] != involved[1]).then_some(());
        }
        let is_aligned =
            argument_align(module, function.detail(copy), other) >= align || self.aliases.is_readable(&place, align);
        let is_unseen = |object| !usages.of(object).contains(Usage::COMPARED);
        // That two objects share an address shows only if both addresses are seen.
        let lasts = |object| function.defining_inst(object).is_some_and(|alloca| is_fixed(function, alloca));
        let may_share = is_unseen(slot) || involved[1].is_some_and(|other| is_unseen(other) && lasts(other));
        if !usages.of(slot).is_private()
            || !may_share
            || !is_aligned
            || involved[0] == involved[1]
            || involved.iter().flatten().any(|&slot| self.tables.is_taken[slot])
            || self.tables.mentions[slot].len() > MAX_STEPS
        {
            return None;
        }
        let others =
            self.tables.mentions[slot].iter().filter(|&&inst| inst != copy && !function.is_lifetime_marker(inst));
        let others = SmallVec::<[Inst; 16]>::from_iter(others.copied());
        match side {
            Side::Destination => self.can_read_source(copy, slot, &others, &place)?,
            Side::Source => self.can_build_in_place(copy, slot, &others, &place)?,
        }
        involved.into_iter().flatten().for_each(|slot| self.tables.is_taken[slot] = true);
        Some(())
    }

    /// Whether `readers` only read the slot, and `source` still holds the same when they do.
    fn can_read_source(&mut self, copy: Inst, slot: Value, readers: &[Inst], source: &Place) -> Option<()> {
        let Aliases { module, function, .. } = self.aliases;
        let only_reads = |inst| match function.opcode(inst) {
            Opcode::Load | Opcode::Gep => true,
            Opcode::Call | Opcode::Invoke => function.operands(inst).iter().enumerate().all(|(index, &operand)| {
                self.tables.slots[operand] != Some(slot)
                    || !of_argument(module, function, inst, index).contains(Usage::WRITTEN)
            }),
            _ => false,
        };
        readers.iter().all(|&inst| only_reads(inst)).then_some(())?;
        // A reader may run where the copy has not, so the source must exist regardless.
        let align = whole_slot(module, function, copy, Side::Destination)?.align;
        if source.constant && function.is_constant(function.operand(copy, 1)) && self.aliases.is_readable(source, align)
        {
            return Some(());
        }
        let (mut pending, mut steps) = (SmallVec::<[Inst; 16]>::from_slice(readers), 0);
        while let Some(last) = pending.pop() {
            let block = function.block_of(last);
            let start = if function.block_of(copy) == block && copy <= last {
                copy.index() + 1
            } else {
                function.rows(block).indices().start
            };
            for inst in Run::new(start, last.index() + 1) {
                steps += 1;
                (steps <= MAX_STEPS && !self.aliases.may_write(inst, source)).then_some(())?;
            }
            if start != copy.index() + 1 {
                let predecessors = self.cfg.predecessors(block);
                (1..MAX_STEPS).contains(&predecessors.len()).then_some(())?;
                for &above in predecessors {
                    if self.tables.searched[above].replace(copy) != Some(copy) {
                        pending.push(function.terminator(above));
                    }
                }
            }
        }
        Some(())
    }

    /// Whether `builders` all stand shortly before the copy, where nothing can tell that they use `destination`.
    fn can_build_in_place(&mut self, copy: Inst, slot: Value, builders: &[Inst], destination: &Place) -> Option<()> {
        let Aliases { module, global, function, .. } = self.aliases;
        let (block, first) = (function.block_of(copy), *builders.first()?);
        let are_near = builders.iter().all(|&inst| function.block_of(inst) == block && inst < copy);
        if !are_near || copy.index() - first.index() > MAX_STEPS {
            return None;
        }
        // On a later trip round a loop, the slot must not still hold what an earlier one left.
        let starts_life = |inst, object| {
            function.intrinsic(inst) == Some(Intrinsic::LifetimeStart) && Some(function.operand(inst, 0)) == object
        };
        let is_returned_in = function.opcode(first) == Opcode::Call
            && function.operand(first, 0) == slot
            && module
                .attributes
                .of_parameter(module.call_sites[function.detail(first)].attributes, 0)
                .has(AttributeKind::SRet);
        let is_fresh = |&inst: &Inst| starts_life(inst, Some(slot)) && function.block_of(inst) == block && inst < first;
        if block != function.entry() && !is_returned_in && !self.tables.mentions[slot].iter().any(is_fresh) {
            return None;
        }
        let may_be_abandoned = match (destination.object, destination.object.local().map(|object| function.def(object)))
        {
            (_, Some(Def::Inst(maker))) => function.opcode(maker) == Opcode::Alloca,
            (Object::Private(_), Some(Def::Argument(index))) => {
                let parameter = module.attributes.of_parameter(module.globals[global].attributes(), index as usize);
                parameter.has(AttributeKind::DeadOnUnwind) && parameter.has(AttributeKind::Writable)
            }
            _ => false,
        };
        let is_late =
            |value| function.defining_inst(value).filter(|&inst| function.block_of(inst) == block && inst >= first);
        let mut raised = SmallVec::<[Inst; 2]>::new();
        if let Some(address) = is_late(function.operand(copy, 0)) {
            let is_movable = function.opcode(address) == Opcode::Gep
                && function.operands(address).iter().all(|&operand| is_late(operand).is_none());
            raised.push(is_movable.then_some(address)?);
        }
        let mut is_first_access = true;
        for inst in Run::new(first.index(), copy.index()) {
            if starts_life(inst, destination.object.local()) && core::mem::take(&mut is_first_access) {
                is_late(function.operand(inst, 0)).is_none().then_some(())?;
                raised.push(inst);
            } else if self.aliases.may_read(inst, destination)
                || self.aliases.may_write(inst, destination)
                || (!may_be_abandoned
                    && function.behaviour(module, inst).intersects(Behaviour::THROWS | Behaviour::STALLS))
            {
                return None;
            }
        }
        // Two plans might raise one row to different places.
        if !raised.is_empty() && self.tables.raised.last().is_some_and(|earlier| earlier.0 >= first) {
            return None;
        }
        raised.arrange();
        self.tables.raised.extend(raised.into_iter().map(|inst| (inst, first)));
        Some(())
    }
}
