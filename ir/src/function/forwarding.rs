//! Replacing many values at once, without use lists.

use super::{Function, Value};
use crate::Column;

/// Says which values have been replaced by which. A replacement may itself be replaced later.
#[derive(Clone, Default)]
pub struct Forwarding(Column<Value, Option<Value>>);

impl Forwarding {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Replaces `old` by `new`. It does nothing, and returns `false`, if `new` stands for `old` already.
    pub fn forward(&mut self, old: Value, new: Value) -> bool {
        let new = self.resolve(new);
        if new != old {
            *self.0.grown_to(old, None) = Some(new);
        }
        new != old
    }

    /// The value that stands for `value` in the end.
    #[inline]
    pub fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(&Some(next)) = self.0.get(value) {
            let further = self.0.get(next).copied().flatten().unwrap_or(next);
            self.0[value] = Some(further);
            value = further;
        }
        value
    }

    /// As [`Forwarding::resolve`], without shortening the way for the next time.
    pub fn peek(&self, value: Value) -> Value {
        core::iter::successors(Some(value), |&value| *self.0.get(value)?).last().unwrap_or(value)
    }

    #[inline]
    pub fn is_forwarded(&self, value: Value) -> bool {
        matches!(self.0.get(value), Some(Some(_)))
    }

    /// Makes the replacements in a function at rest, and forgets them.
    pub fn apply(&mut self, function: &mut Function) {
        if !self.0.is_empty() {
            function.map_operands(|value| self.resolve(value));
            self.clear();
        }
    }
}
