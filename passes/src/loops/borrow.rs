//! Lets a new test or address depend on a counter that the loop has anyway.
//!
//! An evolution says nothing of a value that is undefined or poison, and a counter may be either for as long as nothing
//! depends on it.

use super::{Nest, Shape};
use pilaster_ir::*;

impl Nest<'_, '_> {
    /// Whether the header's phi `counter` starts as a proper number.
    pub fn may_borrow(&self, shape: &Shape, counter: Value) -> bool {
        self.row_in(shape, counter).zip(shape.latch).is_some_and(|(phi, latch)| {
            self.as_int(self.incoming(phi, shape.preheader)).is_some()
                || self.is_tested(latch, counter)
                || self.is_tested(latch, self.incoming(phi, latch))
        })
    }

    /// If `counter` is a phi with an evolution, makes its steps wrap where they could have made it poison.
    pub fn borrow(&mut self, shape: &Shape, counter: Value) {
        let phi = self.row_in(shape, counter).filter(|&inst| self.opcode(inst) == Opcode::Phi);
        let Some((phi, latch)) = phi.zip(shape.latch) else { return };
        let next = self.incoming(phi, latch);
        let mut pending = SmallVec::<[Value; 4]>::from_iter((!self.is_tested(latch, next)).then_some(next));
        while let Some(value) = pending.pop() {
            if let Some(step) = self.row_in(shape, value).filter(|&inst| self.opcode(inst) != Opcode::Phi) {
                self.function_mut().drop_poison_flags(step);
                pending.extend(self.operands(step).iter().copied());
            }
        }
    }

    /// Whether the branch that ends `latch` compares `value`, which therefore is not poison there.
    fn is_tested(&self, latch: Block, value: Value) -> bool {
        self.condition_of(latch, 0).is_some_and(|(_, left, right)| left == value || right == value)
    }
}
