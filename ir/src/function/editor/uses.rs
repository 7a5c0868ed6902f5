//! Exact use counts, and chains of uses that are threaded when they are first asked for.

use super::Editor;
use crate::analysis::Use;
use crate::{Block, Column, Entity, Function, Inst, Value, entity};
use core::cell::{Cell, OnceCell};

entity! {
    /// A place in the operand pool.
    Slot
}

#[derive(Default)]
pub(super) struct Uses {
    /// Values made during the edit get an entry with their first use.
    counts: Column<Value, u32>,
    chains: OnceCell<Chains>,
    /// The storage of an earlier edit's chains.
    spare: Cell<Chains>,
}

#[derive(Default)]
struct Chains {
    first: Column<Value, Option<Slot>>,
    links: Column<Slot, UseLink>,
}

#[derive(Clone, Copy)]
struct UseLink {
    user: Inst,
    previous: Option<Slot>,
    next: Option<Slot>,
}

impl Uses {
    pub(super) fn count(&mut self, function: &Function) {
        self.counts.reset(function.value_count(), 0);
        let counts = &mut *self.counts;
        function.operand_pool().iter().for_each(|value| counts[value.index()] += 1);
        if let Some(chains) = self.chains.take() {
            self.spare.set(chains);
        }
    }

    #[inline]
    pub(super) fn add(&mut self, value: Value, slot: usize, user: Inst) {
        *self.counts.grown_to(value, 0) += 1;
        if let Some(chains) = self.chains.get_mut() {
            chains.add(value, Slot::new(slot), user);
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, value: Value, slot: usize) {
        self.counts[value] -= 1;
        let Some(chains) = self.chains.get_mut() else { return };
        let UseLink { previous, next, .. } = chains.links[Slot::new(slot)];
        *previous.map_or(&mut chains.first[value], |previous| &mut chains.links[previous].next) = next;
        if let Some(next) = next {
            chains.links[next].previous = previous;
        }
    }
}

impl Chains {
    #[inline]
    fn add(&mut self, value: Value, slot: Slot, user: Inst) {
        let link = UseLink { user, previous: None, next: self.first.grown_to(value, None).replace(slot) };
        *self.links.grown_to(slot, link) = link;
        if let Some(next) = link.next {
            self.links[next].previous = Some(slot);
        }
    }

    fn first(&self, value: Value) -> Option<Slot> {
        *self.first.get(value)?
    }
}

impl Editor<'_, '_> {
    #[inline]
    pub fn use_count(&self, value: Value) -> usize {
        self.storage.uses.counts.get(value).map_or(0, |&count| count as usize)
    }

    /// The uses of `value`, in an order that depends only on the function and the edits so far.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Use> + Clone {
        let chains = self.chains();
        core::iter::successors(chains.first(value), |&slot| chains.links[slot].next).map(|slot| {
            let inst = chains.links[slot].user;
            Use { inst, index: slot.number() - self.function.sources[inst] }
        })
    }

    /// Replaces `old` in every operand and debug record.
    pub fn replace_all_uses(&mut self, old: Value, new: Value) {
        self.storage.records.replace(old, new);
        self.storage.trackers.replace(old, new);
        self.replace_uses_where(old, new, |_, _| true);
    }

    /// Replaces `old` in the rows and debug records of all blocks but `block`.
    pub fn replace_uses_outside(&mut self, old: Value, new: Value, block: Block) {
        self.replace_uses_where(old, new, |editor, used| {
            editor.is_detached(used.inst) || editor.block_of(used.inst) != block
        });
        self.replace_in_records_outside(old, new, block);
    }

    /// Replaces `old` in the operands that `accept` chooses.
    pub fn replace_uses_where(&mut self, old: Value, new: Value, mut accept: impl FnMut(&Self, Use) -> bool) {
        debug_assert_eq!(self.ty(old), self.ty(new));
        let mut current = if old == new || self.use_count(old) == 0 { None } else { self.chains().first(old) };
        while let Some(slot) = current {
            let UseLink { user, next, .. } = self.chains().links[slot];
            if accept(self, Use { inst: user, index: slot.number() - self.function.sources[user] }) {
                self.set_slot(user, slot.index(), new);
            }
            current = next;
        }
    }

    /// Replaces `old` at the commit, which needs no chains. Until then its uses stay and count as its own.
    pub fn replace_at_commit(&mut self, old: Value, new: Value) {
        self.storage.deferred.forward(old, new);
    }

    fn chains(&self) -> &Chains {
        self.storage.uses.chains.get_or_init(|| {
            let mut chains = self.storage.uses.spare.take();
            chains.first.reset(self.value_count(), None);
            chains.links.reset(self.function.operands.len(), UseLink { user: Inst::at(0), previous: None, next: None });
            let (first, links) = (&mut *chains.first, &mut *chains.links);
            for user in self.function.insts().rev().filter(|&inst| !self.is_erased(inst)) {
                for slot in self.function.operand_range(user).rev() {
                    let next = first[self.function.operands[slot].index()].replace(Slot::new(slot));
                    links[slot] = UseLink { user, previous: None, next };
                    next.into_iter().for_each(|next| links[next.index()].previous = Some(Slot::new(slot)));
                }
            }
            chains
        })
    }
}
