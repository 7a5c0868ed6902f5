//! Loads and stores: what memory is known to hold.
//!
//! Each row that writes gives memory a new state, and where paths meet their states are joined. An access
//! files what it saw under its base address. A later load that finds such a note checks the states in between.

use super::Simplifier;
use crate::address::{constant_contents, read_constant};
use crate::alias::{Base, Place};
use crate::bytes;
use crate::facts::{Facts, tracked_width};
use alloc::vec::Vec;
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// Selects that a load is moved through. `std::clamp` has two.
const MAX_SELECTED_DEPTH: u32 = 2;
/// Notes on one base address that a load looks at.
const MAX_CONTENTS: usize = 24;
/// Writes examined per load. Keeps forwarding linear in functions with thousands of stores.
const MAX_STATES: usize = 64;

entity!(pub State);
entity!(pub Content);

pub struct Memory {
    pub state: State,
    /// With the last search that came by.
    states: Column<State, (Change, u32)>,
    joined: Vec<State>,
    contents: Column<Content, ContentData>,
    searches: u32,
    pending: Vec<State>,
}

#[derive(Clone, Copy)]
enum Change {
    /// The function's entry, or the head of a loop.
    Unknown,
    Write(Inst, State),
    /// A range of `joined`.
    Join(u32, u32),
}

#[derive(Clone, Copy)]
struct ContentData {
    offset: i64,
    size: u64,
    source: Source,
    block: Block,
    state: State,
    next: Option<Content>,
}

#[derive(Clone, Copy)]
pub enum Source {
    Loaded(Value),
    Stored(Value),
    Filled(u8),
    /// The same as at this address.
    Copied(Value),
}

impl Default for Memory {
    fn default() -> Self {
        let (states, contents) = Default::default();
        Self { state: State::at(0), states, joined: Vec::new(), contents, searches: 0, pending: Vec::new() }
    }
}

impl Memory {
    pub fn clear(&mut self) {
        self.states.clear();
        self.joined.clear();
        self.contents.clear();
        self.searches = 0;
        self.state = self.states.push((Change::Unknown, 0));
    }

    #[inline]
    pub fn write(&mut self, inst: Inst) {
        self.state = self.states.push((Change::Write(inst, self.state), 0));
    }

    pub fn join(&mut self, states: impl Iterator<Item = State> + Clone, is_incomplete: bool) {
        let (first, start) = (states.clone().next(), self.joined.len() as u32);
        self.state = match first.filter(|_| !is_incomplete) {
            None => self.states.push((Change::Unknown, 0)),
            Some(first) if states.clone().all(|state| state == first) => first,
            Some(_) => {
                self.joined.extend(states);
                self.states.push((Change::Join(start, self.joined.len() as u32), 0))
            }
        };
    }
}

impl Simplifier<'_, '_> {
    pub(super) fn visit_load(&mut self, operation: Operation, address: Value, attachments: Attachments) -> Value {
        let (ty, access) = (operation.ty, Access::from(operation.detail));
        let place = (operation.flags == Flags::NONE && !access.is_atomic())
            .then(|| self.aliases().typed_place(address, ty, attachments));
        if let Some(place) = &place
            && let Some(value) = self.nested(|this| {
                this.known_content(place, ty).or_else(|| this.load_selected(operation, address, attachments))
            })
        {
            return value;
        }
        let inst = self.append(operation, &[address], &[], attachments);
        let (value, hint) =
            (self.new.dest(inst).expect("a load has a result"), *self.hints.of(self.module, attachments));
        if hint.noundef {
            let range = hint.range.filter(|range| Some(range.bits()) == tracked_width(ty));
            self.describe(value, range.map_or(self.facts(value), Facts::within), true);
        }
        match place {
            Some(place) if !hint.poisons => self.note(&place, Source::Loaded(value)),
            Some(_) => {}
            None => {
                self.tables.memory.write(inst);
                return value;
            }
        }
        self.learn_accessed(address);
        value
    }

    pub(super) fn visit_store(&mut self, operation: Operation, value: Value, address: Value, attachments: Attachments) {
        let (ty, is_plain) =
            (self.ty(value), operation.flags == Flags::NONE && !Access::from(operation.detail).is_atomic());
        if is_plain && self.store_lanes(operation, value, address).is_some() {
            return;
        }
        let place = is_plain.then(|| self.aliases().typed_place(address, ty, attachments));
        // The type of a store says nothing of what was there before it.
        if place
            .is_some_and(|place| self.is_undefined(value) || self.holds_already(&Place { tag: None, ..place }, value))
        {
            self.changed = true;
            return;
        }
        let inst = self.append(operation, &[value, address], &[], attachments);
        self.tables.memory.write(inst);
        if let Some(place) = place {
            self.note(&place, Source::Stored(value));
            self.learn_accessed(address);
        }
    }

    /// Two floats that are in a vector only because a call passed them so are stored apart, like the other fields.
    #[inline]
    fn store_lanes(&mut self, operation: Operation, pair: Value, address: Value) -> Option<()> {
        let lane = |vector, number| {
            let [rest, lane, index] = *self.new.operands(self.row_of(vector, Opcode::InsertElement)?) else {
                return None;
            };
            (self.new.as_int(index) == Some(number) && self.is_single_use(vector)).then_some((rest, lane))
        };
        let (rest, second) =
            lane(pair, 1).filter(|_| self.module.types.as_vector(self.ty(pair)) == Some((Type::FLOAT, 2)))?;
        let ((_, first), align) = (lane(rest, 0)?, Access::from(operation.detail).align());
        self.store(first, address, align);
        let next = self.offset(address, 4);
        self.store(second, next, align.at_offset(4));
        self.changed = true;
        Some(())
    }

    #[inline]
    fn key(&mut self, base: Base) -> Value {
        match base {
            Base::Value(value) => value,
            Base::Global(global) => self.global(global),
        }
    }

    /// Files what `place` holds now.
    #[inline]
    pub(super) fn note(&mut self, place: &Place, source: Source) {
        let key = self.key(place.base);
        let (info, memory) = (self.tables.info.grown_to(key, super::Info::BLANK), &mut self.tables.memory);
        let Place { offset, size, .. } = *place;
        let content = ContentData { offset, size, source, block: self.block, state: memory.state, next: info.contents };
        info.contents = Some(memory.contents.push(content));
    }

    /// The latest note in reach that covers `place`, and how far into it that starts.
    #[inline]
    fn find_note(&mut self, place: &Place) -> Option<(ContentData, u64)> {
        let key = self.key(place.base);
        let super::Tables { info, memory: Memory { contents, .. }, scope, .. } = &mut *self.tables;
        let first = &mut info.get_mut(key.index())?.contents;
        while let Some(stale) = first.filter(|&first| !scope.reaches(contents[first].block)) {
            *first = contents[stale].next;
        }
        let chain = core::iter::successors(*first, |&content| contents[content].next).take(MAX_CONTENTS);
        chain.map(|content| contents[content]).find_map(|content| {
            let start = Place { offset: content.offset, size: content.size, ..*place }.holds(place)?;
            scope.reaches(content.block).then_some((content, start))
        })
    }

    /// Whether nothing on any path from `since` to here may have written to `place`.
    fn is_unchanged(&mut self, place: &Place, since: State) -> bool {
        let memory = &mut self.tables.memory;
        if memory.state == since || place.constant {
            return true;
        }
        memory.searches += 1;
        memory.pending.clear();
        memory.pending.push(memory.state);
        for _ in 0..MAX_STATES {
            let memory = &mut self.tables.memory;
            let Some(state) = memory.pending.pop() else { return true };
            let (change, search) = &mut memory.states[state];
            match *change {
                _ if state == since || core::mem::replace(search, memory.searches) == memory.searches => {}
                Change::Join(start, end) if (end - start) as usize <= MAX_STATES => {
                    memory.pending.extend(&memory.joined[start as usize..end as usize]);
                }
                Change::Write(inst, previous) => {
                    memory.pending.push(previous);
                    if self.aliases().may_write(inst, place) {
                        return false;
                    }
                }
                Change::Unknown | Change::Join(..) => return false,
            }
        }
        false
    }

    pub(super) fn holds_already(&mut self, place: &Place, value: Value) -> bool {
        self.find_note(place).is_some_and(|(content, _)| {
            let is_same = match content.source {
                Source::Loaded(known) | Source::Stored(known) => known == value,
                Source::Filled(0) => self.new.as_int(value) == Some(0) || self.new.def(value) == Def::Zero,
                Source::Filled(_) | Source::Copied(_) => false,
            };
            is_same && self.is_unchanged(place, content.state)
        })
    }

    /// What a load of type `ty` would find at `place`, if that is known or can be found elsewhere.
    #[inline]
    fn known_content(&mut self, place: &Place, ty: Type) -> Option<Value> {
        let module = self.module;
        if let (Base::Global(global), true) = (place.base, place.constant)
            && let Some(def) =
                constant_contents(module, global).and_then(|all| read_constant(module, all, place.offset, ty))
        {
            return Some(self.new.intern(ty, def));
        }
        let (content, start) = self.find_note(place)?;
        let is_whole_bytes = |ty| bytes::is_bits(&module.types, ty) && module.types.bits(ty).is_multiple_of(8);
        let fits = match content.source {
            Source::Loaded(value) => self.ty(value) == ty,
            Source::Stored(value) => {
                self.ty(value) == ty || (content.size <= 16 && is_whole_bytes(ty) && is_whole_bytes(self.ty(value)))
            }
            Source::Filled(_) | Source::Copied(_) => place.size <= 16 && is_whole_bytes(ty),
        };
        if !fits || !self.is_unchanged(place, content.state) {
            return None;
        }
        match content.source {
            Source::Loaded(value) | Source::Stored(value) => Some(bytes::extract(self, value, start, ty)),
            Source::Filled(byte) => Some(bytes::repeat(self, byte, ty)),
            Source::Copied(from) => {
                let mut original = self.aliases().place(from, place.size);
                original.offset = original.offset.wrapping_add(start as i64);
                self.is_unchanged(&original, content.state).then(|| {
                    let address = self.offset(from, start as i64);
                    self.load(ty, address, Align::ONE)
                })
            }
        }
    }

    /// load (c ? p : q)  ==>  c ? load p : load q, which may let the slots at `p` and `q` become values.
    #[inline]
    fn load_selected(&mut self, operation: Operation, address: Value, attachments: Attachments) -> Option<Value> {
        let [condition, then, otherwise] = self.as_select(address)?;
        for (null, other) in [(then, otherwise), (otherwise, then)] {
            if self.new.def(null) == Def::Zero && self.ty(null) == Type::PTR && !self.null_is_valid {
                return Some(self.visit_load(operation, other, attachments));
            }
        }
        let attachments = self.hints.of(self.module, attachments).speculated;
        self.has_harmless_load(operation, address, attachments, MAX_SELECTED_DEPTH).then(|| {
            let [then, otherwise] = [then, otherwise].map(|arm| self.visit_load(operation, arm, attachments));
            self.select(condition, then, otherwise)
        })
    }

    /// Whether each address that `address` may choose is readable, or has contents that are known.
    fn has_harmless_load(&mut self, load: Operation, address: Value, attachments: Attachments, depth: u32) -> bool {
        if let (Some([_, arms @ ..]), 1..) = (self.as_select(address), depth) {
            return arms.into_iter().all(|arm| self.has_harmless_load(load, arm, attachments, depth - 1));
        }
        let place = self.aliases().typed_place(address, load.ty, attachments);
        self.known_content(&place, load.ty).is_some()
            || self.aliases().is_readable(&place, Access::from(load.detail).align())
    }
}
