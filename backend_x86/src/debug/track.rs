//! Runs a script to a fixed point, to find what each place holds on *every* path to each instruction.
//!
//! Dropping a fact is always safe, and each limit here does only that. Linear, given the limits.

use super::dwarf::{self, Operand, Outline, Span};
use super::script::{Action, Holder, Place, Script, Segment};
use super::values::Values;
use super::variables::{Input, Variables, overlap};
use crate::machine::{RegSet, Size};
use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::Range;
use pilaster_ir::Column;

/// The most that is known at one point.
const MAX_FACTS: usize = 256;
/// A segment that has to be run more often than this starts with no facts.
const MAX_VISITS: u32 = 16;

#[derive(Clone, Copy)]
struct Fact {
    holder: Holder,
    place: Place,
    size: Size,
}

#[derive(Clone, Default)]
struct Facts {
    list: Vec<Fact>,
    /// Has at least the registers that hold anything.
    registers: RegSet,
    /// Whether a fact about an input may have come or gone.
    changed: bool,
}

#[derive(Clone, Default)]
struct SegmentState {
    /// Its sorted facts in [`Tracker::entry_facts`], once it has been reached.
    facts: Option<Range<usize>>,
    is_due: bool,
    visits: u32,
}

#[derive(Clone, Copy, Default)]
struct InputState {
    /// Its place in the outline, and since when.
    open: Option<(Place, u32)>,
    best: Option<Place>,
}

#[derive(Default)]
pub struct Tracker {
    facts: Facts,
    branch_facts: Facts,
    entry_facts: Vec<Fact>,
    segments: Column<Segment, SegmentState>,
    /// The segments to run, by the number of the sweep through the code in which they are.
    due: BinaryHeap<Reverse<(u32, Segment)>>,
    inputs: Column<Input, InputState>,
    /// The inputs that have a place, or may have.
    visible: Vec<Input>,
}

impl Facts {
    fn load(&mut self, facts: &[Fact]) {
        self.list.clear();
        self.list.extend_from_slice(facts);
        (self.registers, self.changed) = (RegSet::ALL, true);
    }

    fn add(&mut self, fact: Fact) {
        if self.list.len() < MAX_FACTS {
            self.list.push(fact);
            self.changed |= matches!(fact.holder, Holder::Input(_));
            if let Place::Register(register) = fact.place {
                self.registers |= register.bit();
            }
        }
    }

    #[inline]
    fn remove(&mut self, is_gone: impl Fn(&Fact) -> bool) {
        let mut index = 0;
        while let Some(fact) = self.list.get(index) {
            if is_gone(fact) {
                self.changed |= matches!(self.list.swap_remove(index).holder, Holder::Input(_));
            } else {
                index += 1;
            }
        }
    }

    #[inline]
    fn derive(&mut self, derived: impl Fn(Fact) -> Option<Fact>) {
        for index in 0..self.list.len() {
            derived(self.list[index]).into_iter().for_each(|fact| self.add(fact));
        }
    }

    fn apply(&mut self, action: Action, variables: &Variables) {
        let input = |fact: &Fact| match fact.holder {
            Holder::Input(input) => Some(&variables.inputs[input]),
            Holder::Virtual(_) => None,
        };
        match action {
            Action::Observe(_) | Action::Branch(..) => {}
            Action::Clobber(registers) if !self.registers.intersects(registers) => {}
            Action::Clobber(registers) => {
                self.registers = self.registers.without(registers);
                self.remove(|fact| matches!(fact.place, Place::Register(register) if registers.has(register)));
            }
            Action::Overwrite(slot) => self.remove(|fact| fact.place == Place::Slot(slot)),
            Action::OverwriteArguments => self.remove(|fact| matches!(fact.place, Place::Argument(_))),
            Action::Move(place, from, size) => {
                self.derive(|fact| (fact.place == from).then(|| Fact { place, size: size.min(fact.size), ..fact }));
            }
            Action::Put(holder, place, size) => self.add(Fact { holder, place, size }),
            Action::Alias(holder, from, size) => self.derive(|fact| {
                (fact.holder == Holder::Virtual(from)).then(|| Fact { holder, size: size.min(fact.size), ..fact })
            }),
            Action::Forget(register) => self.remove(|fact| fact.holder == Holder::Virtual(register)),
            Action::Assign(index) => {
                let new = &variables.assignments[index as usize];
                self.remove(|fact| {
                    input(fact).is_some_and(|old| old.variable == new.variable && overlap(&old.part, &new.part))
                });
            }
            Action::Prune(inst) => self.remove(|fact| input(fact).is_some_and(|input| input.last < inst)),
            Action::ForgetAll => self.load(&[]),
        }
    }
}

fn actions_of(script: &Script, segment: Segment) -> core::slice::Iter<'_, Action> {
    let end = script.starts.get(Segment::at(segment.number() + 1)).map_or(script.actions.len(), |&end| end as usize);
    script.actions[script.starts[segment] as usize..end].iter()
}

impl Tracker {
    /// Adds the spans of the variables that move to `outline`.
    pub fn run(&mut self, script: &Script, variables: &Variables, values: &mut Values<'_>, outline: &mut Outline) {
        self.solve(script, variables);
        self.inputs.reset(variables.inputs.len(), InputState::default());
        for segment in script.starts.keys() {
            self.facts.load(&self.entry_facts[self.segments[segment].facts.clone().unwrap_or_default()]);
            let mut actions = actions_of(script, segment);
            while let Some(&action) = actions.next() {
                match action {
                    Action::Observe(offset) if self.facts.changed => self.observe(offset, variables, values, outline),
                    Action::Branch(_, count @ 1..) => _ = actions.nth(count as usize - 1),
                    _ => self.facts.apply(action, variables),
                }
            }
        }
        self.facts.load(&[]);
        self.observe(outline.size, variables, values, outline);
    }

    fn solve(&mut self, script: &Script, variables: &Variables) {
        self.entry_facts.clear();
        self.segments.reset(script.starts.len(), SegmentState::default());
        self.due.push(Reverse((0, Segment::at(0))));
        while let Some(Reverse((sweep, segment))) = self.due.pop() {
            let state = &mut self.segments[segment];
            (state.is_due, state.visits) = (false, state.visits + 1);
            self.facts.load(&self.entry_facts[state.facts.clone().unwrap_or_default()]);
            let mut actions = actions_of(script, segment);
            while let Some(&action) = actions.next() {
                let Action::Branch(block, count) = action else {
                    self.facts.apply(action, variables);
                    continue;
                };
                // Sorting here leaves the next branch little to do.
                self.facts.list.sort_by_key(|fact| (fact.holder, fact.place));
                self.branch_facts.load(&self.facts.list);
                actions.by_ref().take(count as usize).for_each(|&action| self.branch_facts.apply(action, variables));
                if let Some(target) = script.segment_of[block]
                    && self.merge(target)
                    && !core::mem::replace(&mut self.segments[target].is_due, true)
                {
                    self.due.push(Reverse((sweep + u32::from(target <= segment), target)));
                }
            }
        }
    }

    /// Keeps of a segment's facts those that the branch has too. Returns whether that changed them.
    fn merge(&mut self, segment: Segment) -> bool {
        let (arriving, state) = (&mut self.branch_facts.list, &mut self.segments[segment]);
        let key = |fact: &Fact| (fact.holder, fact.place);
        arriving.sort_by_key(key);
        let Some(known) = &mut state.facts else {
            state.facts = Some(self.entry_facts.len()..self.entry_facts.len() + arriving.len());
            self.entry_facts.extend_from_slice(arriving);
            return true;
        };
        let (mut arriving, mut kept, mut changed) = (arriving.iter().peekable(), known.start, false);
        for index in known.clone() {
            let fact = self.entry_facts[index];
            while arriving.next_if(|other| key(other) < key(&fact)).is_some() {}
            let size = arriving.peek().filter(|other| key(other) == key(&fact)).map(|other| other.size.min(fact.size));
            changed |= size != Some(fact.size);
            if let Some(size) = size {
                self.entry_facts[kept] = Fact { size, ..fact };
                kept += 1;
            }
        }
        known.end = if changed && state.visits >= MAX_VISITS { known.start } else { kept };
        changed
    }

    /// Moves each input to a place that has it at `offset`. It stays where it is for as long as it can.
    fn observe(&mut self, offset: u32, variables: &Variables, values: &mut Values<'_>, outline: &mut Outline) {
        self.facts.changed = false;
        for fact in &self.facts.list {
            let Holder::Input(input) = fact.holder else { continue };
            if fact.size.bits() < variables.inputs[input].bits && !matches!(fact.place, Place::Fixed(_)) {
                continue;
            }
            let state = &mut self.inputs[input];
            if state.open.is_none() && state.best.is_none() {
                self.visible.push(input);
            }
            let is_fleeting = |place| matches!(place, Place::Register(register) if !RegSet::CALLEE_SAVED.has(register));
            let rank = |&place: &Place| (state.open.is_none_or(|open| open.0 != place), is_fleeting(place), place);
            state.best = state.best.into_iter().chain([fact.place]).min_by_key(rank);
        }
        self.visible.retain(|&input| {
            let (state, data) = (&mut self.inputs[input], &variables.inputs[input]);
            let best = state.best.take();
            if let Some((place, start)) = state.open.take_if(|open| Some(open.0) != best)
                && let Some((place, addend)) = resolve(place, values, outline).filter(|_| start < offset)
            {
                let operand = Operand { place, bits: data.bits, addend: addend.wrapping_add(data.addend) };
                outline.spans.push(Span { code: start..offset, formula: data.formula, index: data.index, operand });
            }
            state.open = state.open.or(best.map(|place| (place, offset)));
            state.open.is_some()
        });
    }
}

fn resolve(place: Place, values: &mut Values<'_>, outline: &mut Outline) -> Option<(dwarf::Place, i64)> {
    let place = match place {
        Place::Fixed(value) => return values.fixed(value, outline),
        Place::Slot(slot) => dwarf::Place::Frame(values.slot_offset(slot)?),
        Place::Argument(offset) => dwarf::Place::Frame(offset as i32),
        Place::Register(register) if register.is_vector() => dwarf::Place::VectorRegister(register.dwarf_number()),
        Place::Register(register) => dwarf::Place::Register(register.dwarf_number()),
    };
    Some((place, 0))
}
