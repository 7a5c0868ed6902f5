//! Terminators, and the branches and loops that other lowerings need.

use super::form::piece_for;
use super::rebuild::{Rebuild, Values};
use alloc::vec::Vec;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    pub fn lower_resume(&mut self, exception: Value) {
        let mut object = exception;
        while self.types.element_count(self.ty(object)).is_some_and(|count| count > 0) {
            object = self.part(object, 0);
        }
        self.call_library(Type::VOID, "_Unwind_Resume", &[object]);
        self.unreachable();
    }

    pub fn lower_switch(&mut self, operands: &[Value], targets: &[Block]) {
        let bits = self.width(self.ty(operands[0]));
        let operands = match bits <= 64 {
            true => operands.iter().map(|&value| self.cast(Opcode::ZExt, value, piece_for(bits))).collect(),
            false => self.narrow_switch(operands[0], &operands[1..]),
        };
        self.emit(Operation::new(Opcode::Switch, Type::VOID), &operands, targets);
    }

    /// The operands of a switch on one word that goes where this wide one does.
    fn narrow_switch(&mut self, value: Value, cases: &[Value]) -> Values {
        let small: Vec<Option<i64>> = cases.iter().map(|&case| self.function().as_int(case)).collect();
        let taken: HashSet<i64> = small.iter().flatten().copied().collect();
        // The default and each case that does not fit a word are given a number that no other case has.
        let mut free = (0..).filter(|number| !taken.contains(number));
        let mut next_free = || free.next().expect("there are fewer cases than numbers");
        let low = self.cast(Opcode::Trunc, value, Type::I64);
        let extended = self.cast(Opcode::SExt, low, self.ty(value));
        let fits = self.icmp(IntPredicate::Eq, value, extended);
        let mut operands = Values::from_elem(self.select_or(fits, low, next_free()), 1);
        for (&case, &small) in cases.iter().zip(&small) {
            let number = self.int(Type::I64, small.unwrap_or_else(&mut next_free));
            if small.is_none() {
                let matches = self.icmp(IntPredicate::Eq, value, case);
                operands[0] = self.select(matches, number, operands[0]);
            }
            operands.push(number);
        }
        operands
    }

    /// Runs `then` only if `condition` holds. Yields its results if it ran, and else `otherwise`.
    pub fn when<const N: usize>(
        &mut self,
        condition: Value,
        otherwise: [Value; N],
        then: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        if let Some(known) = self.function().as_int(condition) {
            return if known == 0 { otherwise } else { then(self) };
        }
        let (before, taken, after) = (self.out.block(), self.out.add_block(), self.out.add_block());
        self.cond_br(condition, taken, after);
        self.out.switch_to(taken);
        let results = then(self);
        let taken = self.out.block();
        self.br(after);
        self.out.switch_to(after);
        core::array::from_fn(|at| self.phi(self.ty(results[at]), &[otherwise[at], results[at]], &[before, taken]))
    }

    /// Runs `body` once and then for as long as it says so. It maps one state to the next; the last is returned.
    pub fn repeat<const N: usize>(
        &mut self,
        initial: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let before = self.out.block();
        let [head, latch, after] = [(); 3].map(|()| self.out.add_block());
        self.br(head);
        self.out.switch_to(head);
        let carried = initial.map(|value| {
            let ty = self.ty(value);
            self.function_mut().add_value(ty)
        });
        let state =
            core::array::from_fn(|at| self.phi(self.ty(initial[at]), &[initial[at], carried[at]], &[before, latch]));
        let (next, again) = body(self, state);
        carried.into_iter().zip(next).for_each(|(carried, next)| self.define(carried, next));
        self.br(latch);
        self.out.switch_to(latch);
        self.cond_br(again, head, after);
        self.out.switch_to(after);
        next
    }
}
