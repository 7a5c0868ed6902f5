//! How an integer or an address changes from trip to trip, where each trip adds the same amount.
//!
//! An evolution speaks only of values that are not poison, so it may rely on flags. Nothing is cached: a query looks
//! at a bounded number of rows, and so stays right while the loop is edited.

use super::linear::{Atom, Linear};
use super::{Nest, Shape};
use crate::facts::tracked_width;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows that one query looks at.
const MAX_ROWS: u32 = 64;
/// Rows outside the loop that are looked through, one below the other.
const MAX_INVARIANT_DEPTH: u32 = 5;

/// In what sense a value equals its evolution.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Modulo the range of its type.
    Wrapping,
    /// As a signed number, so it never wraps.
    Signed,
    Unsigned,
}

impl Reading {
    /// The flag that makes an operation exact in this reading.
    pub fn flag(self) -> Flags {
        match self {
            Reading::Wrapping => Flags::NONE,
            Reading::Signed => Flags::NSW,
            Reading::Unsigned => Flags::NUW,
        }
    }

    pub fn of(predicate: IntPredicate) -> Self {
        if predicate.is_signed() { Reading::Signed } else { Reading::Unsigned }
    }
}

/// `start + trip * step`, where the first trip is number 0.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Evolution {
    pub start: Linear,
    pub step: Linear,
}

impl From<Linear> for Evolution {
    fn from(start: Linear) -> Self {
        Self { start, step: Linear::default() }
    }
}

impl Evolution {
    pub fn plus_scaled(self, other: &Self, scale: i64) -> Option<Self> {
        Some(Self {
            start: self.start.plus_scaled(&other.start, scale)?,
            step: self.step.plus_scaled(&other.step, scale)?,
        })
    }

    pub fn times(self, other: Self) -> Option<Self> {
        let (varying, fixed) = if other.step.is_zero() { (self, other) } else { (other, self) };
        let start = varying.start.times(&fixed.start).filter(|_| fixed.step.is_zero())?;
        Some(Self { start, step: varying.step.times(&fixed.start)? })
    }
}

/// A claim to be checked at run time: on every trip, `number` is from `least` to `most`. Its step is a constant.
#[derive(PartialEq)]
pub struct Assumption {
    pub number: Evolution,
    pub least: i64,
    pub most: i64,
}

struct Query<'q, 'a, 'm> {
    nest: &'q Nest<'a, 'm>,
    shape: &'q Shape,
    rows_left: u32,
    invariant_depth: u32,
    /// The phi whose step is being found. It stands for itself meanwhile.
    open: Option<Value>,
    /// Whether a phi is being tried as the previous trip's value of something else.
    is_lagging: bool,
    /// Whether a number may be in terms of addresses. In an address, those would be mistaken for its base.
    mixes_addresses: bool,
    /// Where to note that a 32-bit number is taken not to wrap, if that is allowed.
    assumptions: Option<&'q mut Vec<Assumption>>,
}

impl Nest<'_, '_> {
    pub fn evolution(&self, shape: &Shape, value: Value, reading: Reading) -> Option<Evolution> {
        self.evolution_assuming(shape, value, reading, None)
    }

    pub fn evolution_assuming(
        &self,
        shape: &Shape,
        value: Value,
        reading: Reading,
        assumptions: Option<&mut Vec<Assumption>>,
    ) -> Option<Evolution> {
        Query { assumptions, ..Query::new(self, shape) }.whole(value, reading)
    }

    /// The evolution of a number that is only compared, such as the distance between two pointers.
    pub fn evolution_of_operand(&self, shape: &Shape, value: Value) -> Option<Evolution> {
        Query { mixes_addresses: true, ..Query::new(self, shape) }.whole(value, Reading::Wrapping)
    }

    /// Computes at the position what a value of type `ty` is in trip number `trip`, an `i64`.
    pub fn expand_at(&mut self, evolution: &Evolution, ty: Type, trip: Value) -> Value {
        let word = if ty == Type::PTR { Type::I64 } else { ty };
        let (start, step) = (self.expand(&evolution.start, ty), self.expand(&evolution.step, word));
        let trip = self.cast(Opcode::Trunc, trip, word);
        let distance = self.binary(Opcode::Mul, trip, step);
        self.advance(start, distance)
    }
}

impl<'q, 'a, 'm> Query<'q, 'a, 'm> {
    fn new(nest: &'q Nest<'a, 'm>, shape: &'q Shape) -> Self {
        let (rows_left, invariant_depth, open, assumptions) = (MAX_ROWS, 0, None, None);
        Query { nest, shape, rows_left, invariant_depth, open, is_lagging: false, mixes_addresses: false, assumptions }
    }

    fn whole(mut self, value: Value, reading: Reading) -> Option<Evolution> {
        tracked_width(self.nest.ty(value)).filter(|&bits| bits > 1)?;
        self.value(value, reading)
    }

    fn value(&mut self, value: Value, reading: Reading) -> Option<Evolution> {
        let (nest, bits) = (self.nest, tracked_width(self.nest.ty(value))?);
        let atom = || Some(Linear::from(Atom { value, is_signed: reading != Reading::Unsigned }).into());
        let inst = match nest.def(value) {
            Def::Int(number) if reading != Reading::Unsigned => return Some(Linear::from(number).into()),
            Def::Int(number) => return Some(Linear::from(i64::try_from(zero_extend(number, bits)).ok()?).into()),
            Def::Inst(inst) if self.open != Some(value) => inst,
            _ => return atom(),
        };
        if nest.contains(self.shape, nest.block_of(inst)) {
            self.rows_left = self.rows_left.checked_sub(1)?;
            return self.row(inst, reading);
        } else if self.invariant_depth == MAX_INVARIANT_DEPTH || nest.opcode(inst) == Opcode::Phi {
            return atom();
        }
        self.invariant_depth += 1;
        let sum = self.row(inst, reading);
        self.invariant_depth -= 1;
        sum.or_else(atom)
    }

    fn row(&mut self, inst: Inst, reading: Reading) -> Option<Evolution> {
        use Opcode::*;
        let nest = self.nest;
        let (flags, at) = (nest.flags(inst), |index| nest.operand(inst, index));
        let is_exact = flags.contains(reading.flag());
        match nest.opcode(inst) {
            Phi if nest.block_of(inst) == self.shape.header && self.open.is_none() => self.phi(inst, reading),
            Add if is_exact => self.value(at(0), reading)?.plus_scaled(&self.value(at(1), reading)?, 1),
            Or if flags.contains(Flags::DISJOINT) => {
                self.value(at(0), reading)?.plus_scaled(&self.value(at(1), reading)?, 1)
            }
            Sub if is_exact => self.value(at(0), reading)?.plus_scaled(&self.value(at(1), reading)?, -1),
            Mul if is_exact => self.value(at(0), reading)?.times(self.value(at(1), reading)?),
            Shl if is_exact => {
                let count = nest.as_int(at(1)).filter(|count| (0..63).contains(count))?;
                self.value(at(0), reading)?.times(Linear::from(1 << count).into())
            }
            Xor if nest.as_int(at(1)) == Some(-1) && reading != Reading::Unsigned => {
                Evolution::from(Linear::from(-1)).plus_scaled(&self.value(at(0), reading)?, -1)
            }
            PtrToInt if self.mixes_addresses && reading == Reading::Wrapping && self.invariant_depth == 0 => {
                self.value(at(0), reading)
            }
            Trunc if is_exact => self.value(at(0), reading),
            SExt if reading != Reading::Unsigned => self.extended(at(0), Reading::Signed),
            ZExt if flags.contains(Flags::NNEG) && reading != Reading::Unsigned => {
                self.value(at(0), Reading::Signed).or_else(|| self.extended(at(0), Reading::Unsigned))
            }
            ZExt => self.extended(at(0), Reading::Unsigned),
            Gep if reading == Reading::Wrapping => self.address(inst, reading, reading),
            Gep if reading == Reading::Unsigned && flags.contains(Flags::NUSW) => {
                self.address(inst, reading, Reading::Signed)
            }
            _ => None,
        }
    }

    /// A number that equals `value` modulo its range, and lies in that range, is `value`.
    fn extended(&mut self, value: Value, reading: Reading) -> Option<Evolution> {
        self.value(value, reading).or_else(|| {
            let may_assume = self.assumptions.is_some() && self.open.is_none() && self.nest.ty(value) == Type::I32;
            let number = may_assume.then(|| self.value(value, Reading::Wrapping))??;
            i32::try_from(number.step.as_constant()?).ok()?;
            let least = if reading == Reading::Signed { i32::MIN.into() } else { 0 };
            let assumption = Assumption { number: number.clone(), least, most: least + i64::from(u32::MAX) };
            let known = self.assumptions.as_mut()?;
            known.extend((!known.contains(&assumption)).then_some(assumption));
            Some(number)
        })
    }

    fn address(&mut self, gep: Inst, reading: Reading, of_words: Reading) -> Option<Evolution> {
        let nest = self.nest;
        let mut walk = GepWalk::new(nest.detail(gep));
        let mut sum = self.value(nest.operand(gep, 0), reading)?;
        for &index in &nest.operands(gep)[1..] {
            sum = match walk.step(&nest.module().types, nest.as_int(index))? {
                GepStep::Field(offset) => sum.plus_scaled(&Linear::from(offset as i64).into(), 1)?,
                GepStep::Stride(size) => {
                    let reading = if nest.ty(index) == Type::I64 { of_words } else { Reading::Signed };
                    sum.plus_scaled(&self.value(index, reading)?, size.try_into().ok()?)?
                }
            };
        }
        Some(sum)
    }

    /// The evolution of a phi that is one trip behind `next`, which does not depend on it.
    fn lagging(&mut self, first: Value, next: Value, reading: Reading) -> Option<Evolution> {
        if core::mem::replace(&mut self.is_lagging, true) {
            return None;
        }
        let ahead = self.value(next, reading);
        self.is_lagging = false;
        let (ahead, start) = (ahead?, self.value(first, reading)?.start);
        (start.clone().plus(&ahead.step)? == ahead.start).then_some(Evolution { start, step: ahead.step })
    }

    fn phi(&mut self, phi: Inst, reading: Reading) -> Option<Evolution> {
        let (nest, value) = (self.nest, self.nest.result(phi));
        let (first, next) = (nest.incoming(phi, self.shape.preheader), nest.incoming(phi, self.shape.latch?));
        self.open = Some(value);
        let in_own_terms = self.value(next, reading);
        self.open = None;
        let Some(Evolution { start: mut step, .. }) = in_own_terms else { return self.lagging(first, next, reading) };
        let is_own = |atom: Atom| {
            atom.value == value && (reading == Reading::Wrapping || atom.is_signed == (reading == Reading::Signed))
        };
        let own =
            step.terms.iter().position(|&((atom, factor), scale)| is_own(atom) && factor.is_none() && scale == 1)?;
        step.terms.remove(own);
        if step.atoms().any(|atom| atom.value == value) {
            return None;
        }
        Some(Evolution { start: self.value(first, reading)?.start, step })
    }
}
