//! Evaluates expressions as far as an object file can state them.

use super::Assembler;
use super::expression::{Expression, Operator, Specifier};
use super::symbols::{Meaning, Name};
use pilaster_ir::{Result, bail, ensure};

/// The terms that one evaluation may visit. It bounds recursion, and ends a symbol's definition by itself.
pub const MAX_TERMS: u32 = 500;

/// `plus@specifier - minus + constant`
#[derive(Clone, Copy, Default)]
pub struct Value {
    pub plus: Option<(Name, Specifier)>,
    pub minus: Option<Name>,
    pub constant: i64,
}

impl Value {
    pub fn as_constant(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.constant)
    }
}

struct Evaluation<'a, 'm> {
    assembler: &'a Assembler<'m>,
    terms: u32,
    /// The linker may replace an exported alias, so a reference to it must not become one to its target.
    keeps_exported: bool,
}

impl Assembler<'_> {
    /// The value, if it is a constant with what is known so far.
    pub(super) fn known(&self, expression: Expression) -> Result<Option<i64>> {
        Ok(self.evaluate(expression, false)?.and_then(Value::as_constant))
    }

    /// The value once all symbols are known.
    pub(super) fn value(&self, expression: Expression) -> Result<Value> {
        match self.evaluate(expression, false)? {
            Some(value) => Ok(value),
            None => bail!("an expression is neither a constant, nor an address, nor the distance between two"),
        }
    }

    /// The value as a relocation must state it.
    pub(super) fn reference(&self, expression: Expression) -> Result<Value> {
        let value = self.value(expression)?;
        Ok(if value.plus.is_some() { self.evaluate(expression, true)?.unwrap_or(value) } else { value })
    }

    fn evaluate(&self, expression: Expression, keeps_exported: bool) -> Result<Option<Value>> {
        Evaluation { assembler: self, terms: 0, keeps_exported }.value(expression)
    }
}

impl Evaluation<'_, '_> {
    fn value(&mut self, expression: Expression) -> Result<Option<Value>> {
        self.terms += 1;
        ensure!(self.terms <= MAX_TERMS, "a symbol is defined by itself, or a value has more than {MAX_TERMS} terms");
        let (operator, left, right) = match expression {
            Expression::Constant(constant) => return Ok(Some(Value { constant, ..Value::default() })),
            Expression::Register(_) => bail!("a register cannot be part of this expression"),
            Expression::Symbol(name, specifier) => return self.symbol(name, specifier),
            Expression::Tree(tree) => self.assembler.nodes[tree],
        };
        let (Some(left), Some(right)) = (self.value(left)?, self.value(right)?) else { return Ok(None) };
        Ok(match (operator, left.as_constant(), right.as_constant()) {
            (_, Some(left), Some(right)) => Some(Value { constant: operator.apply(left, right)?, ..Value::default() }),
            (Operator::Add, ..) => self.sum(left, right),
            (Operator::Subtract, ..) if right.plus.is_none_or(|plus| plus.1 == Specifier::None) => {
                let plus = right.minus.map(|name| (name, Specifier::None));
                self.sum(
                    left,
                    Value { plus, minus: right.plus.map(|plus| plus.0), constant: right.constant.wrapping_neg() },
                )
            }
            _ => None,
        })
    }

    fn symbol(&mut self, name: Name, specifier: Specifier) -> Result<Option<Value>> {
        let entry = &self.assembler.symbols[name];
        let itself = Value { plus: Some((name, specifier)), ..Value::default() };
        let Meaning::Assigned(assigned) = entry.meaning else { return Ok(Some(itself)) };
        Ok(self.value(assigned)?.map(|value| match value.plus {
            Some(_) if self.keeps_exported && entry.is_exported() => itself,
            _ if specifier == Specifier::None => value,
            Some((target, Specifier::None)) if value.constant == 0 => {
                Value { plus: Some((target, specifier)), ..value }
            }
            _ => itself,
        }))
    }

    fn sum(&self, left: Value, right: Value) -> Option<Value> {
        let (mut added, mut subtracted) = ([left.plus, right.plus], [left.minus, right.minus]);
        let mut constant = left.constant.wrapping_add(right.constant);
        for (plus, minus) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            if let (Some((end, Specifier::None)), Some(start)) = (added[plus], subtracted[minus])
                && let Some(distance) = self.distance(start, end)
            {
                constant = constant.wrapping_add(distance);
                (added[plus], subtracted[minus]) = (None, None);
            }
        }
        let is_simple = added.contains(&None) && subtracted.contains(&None);
        is_simple.then(|| Value { plus: added[0].or(added[1]), minus: subtracted[0].or(subtracted[1]), constant })
    }

    fn distance(&self, start: Name, end: Name) -> Option<i64> {
        match (self.assembler.symbols[start].meaning, self.assembler.symbols[end].meaning) {
            _ if start == end => Some(0),
            (Meaning::Label(start), Meaning::Label(end)) => self.assembler.sections.distance(start, end),
            _ => None,
        }
    }
}
