//! How many trips a loop completes before one of its exits is taken.

use super::evolution::Reading;
use super::linear::Linear;
use super::{Nest, Shape};
use crate::facts::{implied_parts, low_bits, tracked_width};
use alloc::vec::Vec;
use pilaster_ir::*;

pub type Comparison = (IntPredicate, Value, Value);

/// An exit that stays shut while `low predicate high`, where each trip brings the two closer by `stride`.
pub struct Count {
    pub exiting: Block,
    /// The number of the edge that leaves.
    pub edge: usize,
    /// Whether the exit is taken in the trip that the count names. Otherwise it is only known not to be taken before.
    pub is_exact: bool,
    /// The count, if it is known now.
    pub constant: Option<u64>,
    low: Linear,
    high: Linear,
    /// `Ne`, or one of the four kinds of less.
    predicate: IntPredicate,
    stride: u64,
    ty: Type,
    /// Whether `low` moves down and away instead, so that the exit stays shut until it wraps.
    recedes: bool,
}

impl Count {
    /// What the count is computed from.
    pub fn bounds(&self) -> [&Linear; 2] {
        [&self.low, &self.high]
    }
}

impl Nest<'_, '_> {
    /// The comparison that holds along edge number `edge` of `block`.
    pub fn condition_of(&self, block: Block, edge: usize) -> Option<Comparison> {
        let View::CondBr { condition, then, otherwise } = self.view(self.terminator(block)) else { return None };
        self.comparison(condition, edge == 0).filter(|_| then != otherwise)
    }

    /// The comparison that holds if `condition` is `truth`.
    pub fn comparison(&self, condition: Value, truth: bool) -> Option<Comparison> {
        let View::ICmp { predicate, left, right } = self.view(self.defining_inst(condition)?) else { return None };
        Some((if truth { predicate } else { predicate.inverse() }, left, right))
    }

    /// The count of a loop that runs each of its trips to the end.
    pub fn exact_count(&self, shape: &Shape) -> Option<Count> {
        self.count(shape, shape.latch.filter(|_| shape.exits_at_latch())?).filter(|count| count.is_exact)
    }

    pub fn count(&self, shape: &Shape, exiting: Block) -> Option<Count> {
        let edge = self.regular_exit(shape, exiting)?;
        self.count_while(shape, exiting, edge, self.condition_of(exiting, usize::from(edge == 0))?)
    }

    /// Adds the count of an exit, or those of the two conditions that keep it shut.
    pub fn add_counts(&self, shape: &Shape, exiting: Block, counts: &mut Vec<Count>) -> Option<()> {
        let edge = self.regular_exit(shape, exiting)?;
        let View::CondBr { condition, .. } = self.view(self.terminator(exiting)) else { return None };
        let Some(parts) = implied_parts(self, self.defining_inst(condition)?, edge == 1) else {
            return self.count(shape, exiting).map(|count| counts.push(count));
        };
        parts.into_iter().try_for_each(|part| {
            let count = self.count_while(shape, exiting, edge, self.comparison(part, edge == 1)?)?;
            counts.push(Count { is_exact: false, ..count });
            Some(())
        })
    }

    /// The number of the edge by which `exiting` leaves, if every trip passes it once.
    fn regular_exit(&self, shape: &Shape, exiting: Block) -> Option<usize> {
        (self.loops.innermost(exiting) == Some(shape.id) && self.is_on_every_trip(shape, exiting)).then_some(())?;
        self.successors(exiting).iter().position(|&target| !self.contains(shape, target))
    }

    fn count_while(&self, shape: &Shape, exiting: Block, edge: usize, stays: Comparison) -> Option<Count> {
        use IntPredicate::*;
        let (mut predicate, mut counter, mut bound) = stays;
        let mut moving = self.evolution_of_operand(shape, counter)?;
        let mut fixed = self.evolution_of_operand(shape, bound)?;
        if moving.step.is_zero() {
            (predicate, counter, bound, moving, fixed) = (predicate.swapped(), bound, counter, fixed, moving);
        }
        let bits = tracked_width(self.ty(counter))?;
        let step = sign_extend(moving.step.as_constant().filter(|_| fixed.step.is_zero())?, bits);
        let (mut low, mut high) = (moving.start, fixed.start);
        let recedes = step < 0 && matches!(predicate, Ult | Ule);
        if step < 0 && !recedes {
            (predicate, low, high) = (predicate.swapped(), high, low);
        }
        if step == 0 || !matches!(predicate, Ne | Ult | Ule | Slt | Sle) {
            return None;
        }
        let (stride, ty) = (step.unsigned_abs(), Type::int(bits));
        let mut count =
            Count { exiting, edge, is_exact: false, constant: None, low, high, predicate, stride, ty, recedes };
        if recedes {
            return Some(count);
        }
        let unwrapped = |reading| self.evolution(shape, counter, reading).filter(|own| own.step == step.into());
        if predicate == Ne {
            let gap = count.high.clone().minus(&count.low)?;
            let divides = |number: i64| stride.is_power_of_two() && (number as u64).is_multiple_of(stride);
            count.constant = gap.as_constant().map(|gap| zero_extend(gap, bits) / stride);
            // A counter that stepped over its bound would go on until it wrapped.
            let must_meet = shape.exits.len() == 1 && shape.stays() && shape.is_innermost;
            count.is_exact = (divides(gap.constant) && gap.terms.iter().all(|term| divides(term.1)))
                || gap.as_constant().is_some_and(|gap| zero_extend(gap, bits).is_multiple_of(stride))
                || (must_meet && [Reading::Unsigned, Reading::Signed].into_iter().any(|own| unwrapped(own).is_some()));
            return Some(count);
        }
        let (reading, is_strict) = (Reading::of(predicate), matches!(predicate, Ult | Slt));
        let unwrapped = unwrapped(reading);
        count.is_exact = (stride == 1 && is_strict) || unwrapped.is_some();
        // In this order the least number is 0, whether it is signed or not.
        let rank = |sum: &Linear| {
            let bias = if predicate.is_signed() { 1 << (bits - 1) } else { 0 };
            sum.as_constant().map(|number| i128::from(zero_extend(number, bits) ^ bias))
        };
        let gap = rank(&count.high).zip(rank(&count.low)).map(|(high, low)| high - low).or_else(|| {
            let gap = self.evolution(shape, bound, reading)?.start.distance_from(&unwrapped?.start)?;
            Some(i128::from(gap) * i128::from(step.signum()))
        });
        let room =
            if step > 0 { rank(&count.high).map(|high| i128::from(low_bits(bits)) - high) } else { rank(&count.low) };
        count.is_exact |= room.is_some_and(|room| room + i128::from(is_strict) >= stride.into());
        let trips = gap.map(|gap| ((gap + i128::from(!is_strict)).max(0) as u128).div_ceil(stride.into()));
        count.constant = trips.and_then(|trips| trips.try_into().ok());
        Some(count)
    }

    /// Computes the count at the position, as an `i64`.
    pub fn expand_count(&mut self, count: &Count) -> Value {
        use IntPredicate::*;
        let (ty, stride) = (count.ty, count.stride as i64);
        if let Some(constant) = count.constant {
            return self.int(Type::I64, constant as i64);
        }
        let trips = if count.predicate == Ne {
            let gap = count.high.clone().minus(&count.low).expect("it was found before");
            let gap = self.expand(&gap, ty);
            self.binary_int(Opcode::UDiv, gap, stride)
        } else {
            let (low, high) = (self.expand(&count.low, ty), self.expand(&count.high, ty));
            let is_strict = matches!(count.predicate, Ult | Slt);
            if is_strict && stride == 1 && !count.recedes {
                let high =
                    self.apply(if count.predicate == Slt { Intrinsic::SMax } else { Intrinsic::UMax }, &[high, low]);
                self.binary(Opcode::Sub, high, low)
            } else {
                let gap = self.binary(Opcode::Sub, high, low);
                let gap = if count.recedes { low } else { self.binary_int(Opcode::Sub, gap, is_strict.into()) };
                let further = self.binary_int(Opcode::UDiv, gap, stride);
                let trips = self.binary_int(Opcode::Add, further, 1);
                let (stays, none) = (self.icmp(count.predicate, low, high), self.int(ty, 0));
                self.select(stays, trips, none)
            }
        };
        self.cast(Opcode::ZExt, trips, Type::I64)
    }
}
