//! Linear inequalities over integers without bounds, and whether a few of them contradict each other.

use pilaster_ir::{SmallVec, Value};

/// The variables of one question.
pub const MAX_VARIABLES: usize = 8;
/// Inequalities at any time during an elimination.
const MAX_ROWS: usize = 32;

/// A sum of multiples of values, and a constant. As an inequality it says that the sum is at most zero.
#[derive(Clone, Default)]
pub struct Linear {
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub constant: i64,
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn variable(value: Value) -> Self {
        Self { terms: SmallVec::from_slice(&[(value, 1)]), constant: 0 }
    }

    /// `self + factor * other`, unless a number overflows.
    pub fn plus(mut self, factor: i64, other: &Self) -> Option<Self> {
        for &(value, coefficient) in &other.terms {
            let scaled = coefficient.checked_mul(factor)?;
            match self.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = term.1.checked_add(scaled)?,
                None => self.terms.push((value, scaled)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        Some(self)
    }
}

/// A coefficient for each variable, then the constant.
type Row = [i64; MAX_VARIABLES + 1];

#[derive(Default)]
pub struct System {
    pub variables: SmallVec<[Value; MAX_VARIABLES]>,
    rows: SmallVec<[Row; MAX_ROWS]>,
}

impl System {
    /// Adds the inequality if there is room. To leave one out only makes a contradiction less likely.
    pub fn add(&mut self, inequality: &Linear) {
        let new = inequality.terms.iter().filter(|term| !self.variables.contains(&term.0)).count();
        if self.variables.len() + new > MAX_VARIABLES || self.rows.len() == MAX_ROWS {
            return;
        }
        let mut row = [0; MAX_VARIABLES + 1];
        row[MAX_VARIABLES] = inequality.constant;
        for &(value, coefficient) in &inequality.terms {
            row[self.variables.iter().position(|&known| known == value).unwrap_or_else(|| {
                self.variables.push(value);
                self.variables.len() - 1
            })] = coefficient;
        }
        self.rows.push(row);
    }

    /// Fourier-Motzkin elimination: each lower bound of a variable must be below each upper bound.
    pub fn finds_contradiction(self) -> bool {
        let mut rows = self.rows;
        for variable in (0..self.variables.len()).rev() {
            let mut rest =
                SmallVec::<[Row; MAX_ROWS]>::from_iter(rows.iter().filter(|row| row[variable] == 0).copied());
            for upper in rows.iter().filter(|row| row[variable] > 0) {
                let lower = rows.iter().filter(|row| row[variable] < 0);
                let room = MAX_ROWS - rest.len();
                rest.extend(lower.filter_map(|lower| eliminate(upper, lower, variable)).take(room));
            }
            rows = rest;
        }
        rows.iter().any(|row| row[MAX_VARIABLES] > 0)
    }
}

fn eliminate(upper: &Row, lower: &Row, variable: usize) -> Option<Row> {
    let (mut sum, factor) = (*upper, lower[variable].checked_neg()?);
    for (own, other) in sum.iter_mut().zip(lower) {
        *own = own.checked_mul(factor)?.checked_add(other.checked_mul(upper[variable])?)?;
    }
    Some(sum)
}
