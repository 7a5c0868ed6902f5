//! Handles that follow a value when all its uses are replaced.

use super::Editor;
use crate::{Column, Def, HashMap, Value, entity};
use alloc::vec::Vec;

entity! {
    /// Stands for a value until the commit.
    pub Tracker
}

#[derive(Default)]
pub(super) struct Trackers {
    values: Column<Tracker, Value>,
    by_value: HashMap<Value, Vec<Tracker>>,
}

impl Trackers {
    #[inline]
    pub(super) fn clear(&mut self) {
        if !self.values.is_empty() {
            *self = Self::default();
        }
    }

    #[inline]
    pub(super) fn replace(&mut self, old: Value, new: Value) {
        if !self.values.is_empty() {
            self.follow(old, new);
        }
    }

    #[cold]
    fn follow(&mut self, old: Value, new: Value) {
        let moved = self.by_value.remove(&old).unwrap_or_default();
        moved.iter().for_each(|&tracker| self.values[tracker] = new);
        self.by_value.entry(new).or_default().extend(moved);
    }
}

impl Editor<'_, '_> {
    pub fn track(&mut self, value: Value) -> Tracker {
        let Trackers { values, by_value } = &mut self.storage.trackers;
        *by_value.entry(value).or_default().push_mut(values.push(value))
    }

    /// The value that `tracker` has come to, unless that has been erased.
    pub fn tracked(&self, tracker: Tracker) -> Option<Value> {
        Some(self.storage.trackers.values[tracker]).filter(|&value| self.def(value) != Def::Unset)
    }
}
