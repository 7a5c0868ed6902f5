//! Folds the comparisons that come out the same on every trip, such as the bounds check of a counter.
//!
//! The proof is by induction. A claim holds on the first trip by the conditions that lead to the loop, and on each
//! later one because it only gets stronger or follows from the test that let the loop go on.

use super::evolution::{Evolution, Reading};
use super::linear::Linear;
use super::{Nest, Shape};
use alloc::vec::Vec;
use core::cell::OnceCell;
use pilaster_ir::*;

/// Dominators of a loop whose conditions are looked at.
const MAX_DOMINATORS: usize = 12;

/// What is known in one reading of the loop's numbers. Each fact is a sum that is not negative.
struct Prover<'p, 'a, 'm> {
    nest: &'p Nest<'a, 'm>,
    shape: &'p Shape,
    reading: Reading,
    on_entry: OnceCell<Vec<Linear>>,
}

pub fn run(nest: &mut Nest<'_, '_>) {
    let mut branches = Vec::new();
    for shape in nest.shapes().iter().filter(|shape| shape.latch.is_some()) {
        let [signed, unsigned] = [Reading::Signed, Reading::Unsigned].map(|reading| Prover {
            nest,
            shape,
            reading,
            on_entry: OnceCell::new(),
        });
        let holds = |predicate: IntPredicate, x, y| {
            use IntPredicate::*;
            // Two numbers that are not negative are in the same order either way.
            let as_signed = |predicate, least| signed.is_natural(least) && signed.always(predicate, x, y);
            match predicate {
                Eq => false,
                Ne => [Ult, Ugt].into_iter().any(|order| unsigned.always(order, x, y)),
                Slt | Sle | Sgt | Sge => signed.always(predicate, x, y),
                _ if unsigned.always(predicate, x, y) => true,
                Ult => as_signed(Slt, x),
                Ule => as_signed(Sle, x),
                Ugt => as_signed(Sgt, y),
                Uge => as_signed(Sge, y),
            }
        };
        let (mut decided, mut wrapping) = (SmallVec::<[(Inst, bool); 4]>::new(), SmallVec::<[Inst; 2]>::new());
        for inst in nest.loops.own_blocks(shape.id).iter().flat_map(|&block| nest.rows(block)) {
            if nest.opcode(inst) == Opcode::ICmp
                && let View::ICmp { predicate, left, right } = nest.view(inst)
                && shape.latch.is_some_and(|latch| nest.operands(nest.terminator(latch)) != [nest.result(inst)])
                && [left, right].iter().all(|&side| nest.evolution(shape, side, Reading::Wrapping).is_some())
            {
                let mut outcomes = [(predicate, true), (predicate.inverse(), false)].into_iter();
                decided.extend(outcomes.find(|outcome| holds(outcome.0, left, right)).map(|outcome| (inst, outcome.1)));
            } else if nest.opcode(inst) == Opcode::URem
                && holds(IntPredicate::Ule, nest.operand(inst, 0), nest.operand(inst, 1))
            {
                wrapping.push(inst);
            }
        }
        // (i + 1) % n  ==>  i + 1 == n ? 0 : i + 1
        for inst in wrapping {
            let [number, size] = [0, 1].map(|index| nest.operand(inst, index));
            let (is_end, zero) = (nest.before(inst).icmp(IntPredicate::Eq, number, size), nest.zero(nest.ty(size)));
            let wrapped = nest.select(is_end, zero, number);
            nest.editor.replace(inst, wrapped);
            nest.changed = true;
        }
        for (inst, truth) in decided {
            let truth = nest.int(Type::I1, truth.into());
            branches.extend(
                nest.uses(nest.result(inst)).map(|user| user.inst).filter(|&user| nest.opcode(user) == Opcode::CondBr),
            );
            nest.editor.replace(inst, truth);
            nest.changed = true;
        }
    }
    for branch in branches {
        let taken = usize::from(nest.as_int(nest.operand(branch, 0)) == Some(0));
        crate::unreachable::keep_edge(nest, branch, taken);
        nest.reshaped();
    }
}

impl Prover<'_, '_, '_> {
    fn evolution(&self, value: Value) -> Option<Evolution> {
        self.nest.evolution(self.shape, value, self.reading)
    }

    /// The amount that is not negative exactly if `x predicate y`, for an order in this reading.
    fn slack(&self, predicate: IntPredicate, x: Value, y: Value) -> Option<Evolution> {
        use IntPredicate::*;
        let (less, more) = if matches!(predicate.unsigned(), Ult | Ule) { (x, y) } else { (y, x) };
        let strictness = Linear::from(i64::from(matches!(predicate.unsigned(), Ult | Ugt)));
        self.evolution(more)?.plus_scaled(&self.evolution(less)?, -1)?.plus_scaled(&strictness.into(), -1)
    }

    fn always(&self, predicate: IntPredicate, x: Value, y: Value) -> bool {
        self.slack(predicate, x, y).is_some_and(|slack| self.never_negative(&slack))
    }

    fn is_natural(&self, value: Value) -> bool {
        self.evolution(value).is_some_and(|own| self.never_negative(&own))
    }

    fn never_negative(&self, claim: &Evolution) -> bool {
        let follows_from_test = || {
            let test = self.latch_slack().filter(|test| test.step == claim.step)?;
            claim.start.clone().plus(&claim.step)?.minus(&test.start)
        };
        claim.step.as_constant().is_some_and(|step| {
            self.holds_on_entry(&claim.start)
                && (step >= 0 || follows_from_test().is_some_and(|margin| self.holds_on_entry(&margin)))
        })
    }

    /// An amount that is not negative on a trip that goes round again.
    fn latch_slack(&self) -> Option<Evolution> {
        let latch = self.shape.latch?;
        let back = self.nest.successors(latch).iter().position(|&target| target == self.shape.header)?;
        let (predicate, x, y) = self.nest.condition_of(latch, back)?;
        if predicate != IntPredicate::Ne {
            return self.slack(predicate, x, y).filter(|_| self.reads(predicate));
        }
        // A counter that starts on one side of its bound, and moves by one, stays on that side.
        let sides = [IntPredicate::Ult, IntPredicate::Ugt].into_iter().filter_map(|order| self.slack(order, x, y));
        sides
            .filter(|slack| slack.step.as_constant() == Some(-1))
            .find(|slack| slack.start.clone().plus(&1.into()).is_some_and(|distance| self.holds_on_entry(&distance)))
    }

    fn reads(&self, predicate: IntPredicate) -> bool {
        !predicate.is_equality() && Reading::of(predicate) == self.reading
    }

    /// Whether `claim` is evident, or is after taking up to two facts from it.
    fn holds_on_entry(&self, claim: &Linear) -> bool {
        let is_evident = |sum: &Linear| {
            sum.constant >= 0 && sum.terms.iter().all(|term| term.1 > 0) && sum.atoms().all(|atom| !atom.is_signed)
        };
        if claim.terms.is_empty() || is_evident(claim) {
            return is_evident(claim);
        }
        let facts = self.on_entry.get_or_init(|| self.entry_facts());
        let without = |sum: &Linear, fact: &Linear| {
            fact.terms.iter().any(|term| sum.terms.contains(term)).then(|| sum.clone().minus(fact))?
        };
        facts.iter().filter_map(|fact| without(claim, fact)).any(|rest| {
            is_evident(&rest) || facts.iter().filter_map(|fact| without(&rest, fact)).any(|rest| is_evident(&rest))
        })
    }

    fn entry_facts(&self) -> Vec<Linear> {
        let (nest, mut facts) = (self.nest, Vec::new());
        let above = core::iter::successors(Some(self.shape.preheader), |&block| nest.dominators.parent(block));
        for block in above.take(MAX_DOMINATORS) {
            let &[source] = nest.cfg.predecessors(block) else { continue };
            let Some((predicate, x, y)) = nest.condition_of(source, usize::from(nest.successors(source)[0] != block))
            else {
                continue;
            };
            let orders = match predicate {
                IntPredicate::Eq => &[IntPredicate::Ule, IntPredicate::Uge][..],
                IntPredicate::Ne if self.reading == Reading::Unsigned && nest.as_int(y) == Some(0) => {
                    &[IntPredicate::Ugt]
                }
                _ if self.reads(predicate) => &[predicate],
                _ => &[],
            };
            facts.extend(orders.iter().filter_map(|&order| Some(self.slack(order, x, y)?.start)));
            // The bound of a loop over two slices is the lesser of their lengths.
            let least = if self.reading == Reading::Signed { Intrinsic::SMin } else { Intrinsic::UMin };
            for inst in [x, y].into_iter().filter_map(|side| nest.defining_inst(side)) {
                for &operand in nest.operands(inst).iter().take(2).filter(|_| nest.intrinsic(inst) == Some(least)) {
                    facts.extend(self.slack(IntPredicate::Ule, nest.result(inst), operand).map(|slack| slack.start));
                }
            }
        }
        facts
    }
}
