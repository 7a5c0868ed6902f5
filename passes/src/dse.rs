//! Removes stores that nothing can read: those that are overwritten first, and those to memory that dies.
//!
//! One backward sweep carries a short list of places whose contents do not matter. It starts empty at each edge that
//! closes a cycle, so an address means the same wherever the list goes. Linear.

use crate::alias::{ANYWHERE, Aliases, Base, Object, Place, Usage, is_plain, plain_transfer};
use crate::edges::retreats;
use crate::library::{Library, Routine};
use crate::pass::{self, Context};
use crate::records::{self, DroppedWrite};
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::*;

/// Places kept in the list.
const MAX_PLACES: usize = 16;

#[derive(Default)]
pub struct Scratch {
    /// For the start of each block, its range of `saved` and whether the whole frame is dead.
    starts: Column<Block, (Range<usize>, bool)>,
    saved: Vec<Dead>,
    current: Vec<Dead>,
    removed: Column<Inst, bool>,
    /// Each `memset` or `memcpy` whose end is overwritten, and the size that is left.
    shortened: Vec<(Inst, u64)>,
    dropped: Vec<DroppedWrite>,
    library: Library,
}

/// Memory whose contents do not matter. With the size [`ANYWHERE`], all of the object at its base.
#[derive(Clone, Copy)]
struct Dead {
    place: Place,
    /// Whether a read has been passed that only its type keeps away. It may well read what had another type.
    rests_on_type: bool,
    /// The last of the rows that overwrite it, if they are in one block.
    writer: Option<Inst>,
}

impl Dead {
    #[inline]
    fn covers(&self, place: &Place) -> bool {
        let holds = match self.place.size {
            ANYWHERE => {
                self.place.base == place.base || (place.object.local().is_some() && place.object == self.place.object)
            }
            _ => self.place.holds(place).is_some(),
        };
        holds && (!self.rests_on_type || self.place.tag == place.tag)
    }
}

struct Sweep<'a> {
    aliases: Aliases<'a>,
    tables: &'a mut Scratch,
    /// Whether the function returns before any `alloca` is read.
    is_frame_dead: bool,
    changed: bool,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, global, cfg, tables) = (context.module, context.global, &mut scratch.cfg, &mut scratch.dse);
    let writes = |inst| function.opcode(inst) == Opcode::Store || plain_transfer(function, inst).is_some();
    if !function.insts().any(writes) {
        return false;
    }
    cfg.compute(function);
    scratch.usages.compute_if_useful(module, global, function);
    tables.starts.reset(function.block_count(), (0..0, false));
    tables.saved.clear();
    tables.removed.reset(function.inst_count(), false);
    let aliases = Aliases { module, global, function, usages: &scratch.usages, hints: &mut scratch.hints };
    let mut sweep = Sweep { aliases, tables, is_frame_dead: false, changed: false };
    for &block in cfg.reverse_post_order().iter().rev() {
        let successors = function.successors(block);
        sweep.meet(if successors.iter().any(|&to| retreats(cfg, block, to)) { &[] } else { successors });
        function.rows(block).rev().for_each(|inst| sweep.pass(inst));
        let Scratch { starts, saved, current, .. } = &mut *sweep.tables;
        starts[block] = (saved.len()..saved.len() + current.len(), sweep.is_frame_dead);
        saved.append(current);
    }
    let changed = sweep.changed;
    for (inst, size) in tables.shortened.drain(..) {
        function.operands_mut(inst)[2] = function.int(function.ty(function.operand(inst, 2)), size as i64);
    }
    if !tables.dropped.is_empty() {
        records::hide_stale(module, function, &mut tables.dropped);
        tables.dropped.clear();
    }
    if changed {
        function.retain(|inst| !tables.removed[inst]);
    }
    changed
}

impl Sweep<'_> {
    /// Starts from what is dead in all of `successors`.
    fn meet(&mut self, successors: &[Block]) {
        let (function, Scratch { starts, saved, current, .. }) = (self.aliases.function, &mut *self.tables);
        self.is_frame_dead = !successors.is_empty() && successors.iter().all(|&to| starts[to].1);
        let dead_in = |block: Block| &saved[starts[block].0.clone()];
        if let [only] = *successors {
            return current.extend(dead_in(only));
        }
        for dead in successors.iter().take(2).flat_map(|&to| dead_in(to)) {
            // The other ways must not read it even as its own type, unless that is just what this one says.
            let covers = |other: &Dead| other.covers(&dead.place) && (dead.rests_on_type || !other.rests_on_type);
            let is_dead =
                |&to: &Block| (starts[to].1 && is_in_frame(function, &dead.place)) || dead_in(to).iter().any(covers);
            if current.len() < MAX_PLACES && successors.iter().all(is_dead) && !current.iter().any(covers) {
                current.push(*dead);
            }
        }
    }

    fn pass(&mut self, inst: Inst) {
        let (module, function) = (self.aliases.module, self.aliases.function);
        let opcode = function.opcode(inst);
        match opcode {
            Opcode::Ret | Opcode::Resume => return self.is_frame_dead = true,
            Opcode::Store if is_plain(function, inst) => {
                let place = self.aliases.accessed(inst);
                return self.write(inst, place);
            }
            Opcode::Load if is_plain(function, inst) => {
                if self.is_frame_dead || !self.tables.current.is_empty() {
                    let place = self.aliases.accessed(inst);
                    self.read(&place);
                }
                return;
            }
            Opcode::Call if let Some(intrinsic) = plain_transfer(function, inst) => {
                self.write(inst, self.aliases.transferred(inst, 0));
                if intrinsic != Intrinsic::Memset && !self.tables.removed[inst] {
                    self.read(&self.aliases.transferred(inst, 1));
                }
                return;
            }
            Opcode::Call if function.intrinsic(inst) == Some(Intrinsic::LifetimeStart) => return,
            Opcode::Call if self.ends_object(inst) => {
                let place = self.aliases.place(function.operand(inst, 0), ANYWHERE);
                // A pointer into the middle of something says nothing of what is in front of it.
                if place.offset == 0 {
                    self.add(place, None);
                }
                return;
            }
            _ => {}
        }
        let behaviour = function.behaviour(module, inst);
        let leaves = behaviour.intersects(Behaviour::THROWS | Behaviour::STALLS);
        if leaves || behaviour.contains(Behaviour::READS) {
            self.is_frame_dead &= !behaviour.contains(Behaviour::READS);
            let aliases = &mut self.aliases;
            self.tables.current.retain(|dead| {
                (!leaves || is_in_frame(function, &dead.place))
                    && !aliases.may_read(inst, &Place { tag: None, ..dead.place })
            });
        }
    }

    fn ends_object(&mut self, call: Inst) -> bool {
        let Aliases { module, global, function, .. } = self.aliases;
        function.intrinsic(call) == Some(Intrinsic::LifetimeEnd)
            || self.tables.library.called(module, global, function, function.operation(call), function.operands(call))
                == Some(Routine::Free)
    }

    fn read(&mut self, read: &Place) {
        let aliases = &self.aliases;
        self.is_frame_dead &= matches!(read.object, Object::Passed | Object::Global(_));
        self.tables.current.retain_mut(|dead| {
            let is_near = aliases.may_overlap(&Place { tag: None, ..dead.place }, read);
            dead.rests_on_type |= is_near;
            !is_near || !aliases.may_overlap(&dead.place, read)
        });
    }

    fn write(&mut self, inst: Inst, place: Place) {
        let (function, current) = (self.aliases.function, &self.tables.current);
        let is_unread =
            matches!(place.object, Object::Private(slot) if !self.aliases.usages.of(slot).contains(Usage::READ));
        if ((self.is_frame_dead || is_unread) && is_in_frame(function, &place))
            || current.iter().any(|dead| dead.covers(&place))
        {
            (self.tables.removed[inst], self.changed) = (true, true);
            return self.note_dropped(inst, &place, |dead| dead.covers(&place));
        } else if place.size == ANYWHERE {
            return;
        }
        if function.opcode(inst) == Opcode::Call {
            // What is left should still be whole vectors.
            let left = |dead: &Dead| {
                let size = (dead.place.offset.wrapping_sub(place.offset) as u64).checked_next_multiple_of(16)?;
                let rest = Place {
                    offset: place.offset.wrapping_add(size as i64),
                    size: place.size.checked_sub(size)?,
                    ..place
                };
                (rest.size > 0 && dead.covers(&rest)).then_some(size)
            };
            if let Some(size) =
                current.iter().find_map(left).filter(|_| has_no_extent(self.aliases.module, function, inst))
            {
                self.tables.shortened.push((inst, size));
                self.changed = true;
                self.note_dropped(inst, &place, |dead| left(dead).is_some());
            }
        }
        self.add(place, Some(inst));
    }

    /// Tells the debugger of a write that is dropped, maybe for the first of the places that `is_reason` accepts.
    fn note_dropped(&mut self, inst: Inst, place: &Place, is_reason: impl Fn(&Dead) -> bool) {
        let function = self.aliases.function;
        if let Base::Value(base) = place.base
            && !function.debug_records().is_empty()
        {
            let writer = self.tables.current.iter().find(|dead| is_reason(dead)).and_then(|dead| dead.writer);
            let mended_by = writer.filter(|&writer| function.block_of(writer) == function.block_of(inst));
            self.tables.dropped.push(DroppedWrite { object: place.object.local().unwrap_or(base), inst, mended_by });
        }
    }

    fn add(&mut self, mut place: Place, mut writer: Option<Inst>) {
        let (function, current) = (self.aliases.function, &mut self.tables.current);
        // Neighbours together may cover a block that is written as one.
        current.retain(|dead| {
            let other = &dead.place;
            let follows =
                |first: &Place, second: &Place| first.offset.checked_add_unsigned(first.size) == Some(second.offset);
            let is_neighbour = other.base == place.base
                && !dead.rests_on_type
                && other.size != ANYWHERE
                && place.size != ANYWHERE
                && (follows(other, &place) || follows(&place, other));
            if is_neighbour {
                let both =
                    writer.zip(dead.writer).filter(|&(own, other)| function.block_of(own) == function.block_of(other));
                writer = both.map(|(own, other)| own.max(other));
                place =
                    Place { offset: place.offset.min(other.offset), size: place.size + other.size, tag: None, ..place };
            }
            !is_neighbour
        });
        if current.len() == MAX_PLACES {
            current.remove(0);
        }
        current.push(Dead { place, rests_on_type: false, writer });
    }
}

#[inline]
fn is_in_frame(function: &Function, place: &Place) -> bool {
    let maker = place.object.local().and_then(|object| function.defining_inst(object));
    maker.is_some_and(|maker| function.opcode(maker) == Opcode::Alloca)
}

/// Whether the call says nothing about its size but in its operands.
fn has_no_extent(module: &Module, function: &Function, call: Inst) -> bool {
    let attributes = module.call_sites[function.detail(call)].attributes;
    !module.attributes.of_parameter(attributes, 0).has(AttributeKind::Initializes)
}
