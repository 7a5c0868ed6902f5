//! Sums of multiples of values: the form in which loop analyses compare addresses and bounds.

use super::Nest;
use pilaster_ir::*;

/// Terms of a sum. Real subscripts have a few, and each operation is linear in them.
const MAX_TERMS: usize = 8;

/// An integer or an address that is not looked into.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Atom {
    pub value: Value,
    /// How its bits are read as a number.
    pub is_signed: bool,
}

/// An atom, or the product of two.
pub type Product = (Atom, Option<Atom>);

/// `constant + Σ scale * product`. An operation whose coefficients would overflow yields `None`.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Linear {
    pub constant: i64,
    /// Sorted, and without scales of zero.
    pub terms: SmallVec<[(Product, i64); 2]>,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { constant, terms: SmallVec::new() }
    }
}

impl From<Atom> for Linear {
    fn from(atom: Atom) -> Self {
        Self { constant: 0, terms: SmallVec::from_slice(&[((atom, None), 1)]) }
    }
}

impl Linear {
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    /// `self - other`, if that is a constant.
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        self.constant.checked_sub(other.constant).filter(|_| self.terms == other.terms)
    }

    /// `self + scale * other`.
    pub fn plus_scaled(mut self, other: &Self, scale: i64) -> Option<Self> {
        self.constant = self.constant.checked_add(other.constant.checked_mul(scale)?)?;
        for &(product, own) in &other.terms {
            self.add_term(product, own.checked_mul(scale)?)?;
        }
        Some(self)
    }

    pub fn plus(self, other: &Self) -> Option<Self> {
        self.plus_scaled(other, 1)
    }

    pub fn minus(self, other: &Self) -> Option<Self> {
        self.plus_scaled(other, -1)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let variable = Self { constant: 0, terms: other.terms.clone() };
        let mut sum = Self::default().plus_scaled(self, other.constant)?.plus_scaled(&variable, self.constant)?;
        for &(left, left_scale) in &self.terms {
            for &(right, right_scale) in &other.terms {
                let ((left, None), (right, None)) = (left, right) else { return None };
                sum.add_term((left.min(right), Some(left.max(right))), left_scale.checked_mul(right_scale)?)?;
            }
        }
        Some(sum)
    }

    fn add_term(&mut self, product: Product, scale: i64) -> Option<()> {
        match self.terms.binary_search_by_key(&product, |term| term.0) {
            Ok(index) => self.terms[index].1 = self.terms[index].1.checked_add(scale)?,
            Err(index) => self.terms.insert(index, (product, scale)),
        }
        self.terms.retain(|term| term.1 != 0);
        (self.terms.len() <= MAX_TERMS).then_some(())
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.terms.iter().flat_map(|&((first, second), _)| [first].into_iter().chain(second))
    }

    /// The address that this is an offset from.
    pub fn base(&self, function: &Function) -> Option<Value> {
        let is_base = |&&((atom, factor), scale): &&(Product, i64)| {
            function.ty(atom.value) == Type::PTR && factor.is_none() && scale == 1
        };
        self.terms.iter().find(is_base).map(|term| term.0.0.value)
    }
}

impl Nest<'_, '_> {
    /// Computes `sum` at the position, as an integer or an address. It wraps, so it is poison only if an atom is.
    pub fn expand(&mut self, sum: &Linear, ty: Type) -> Value {
        let base = sum.base(self).filter(|_| ty == Type::PTR);
        let word = if ty == Type::PTR { Type::I64 } else { ty };
        let mut total = self.int(word, 0);
        let terms = sum.terms.iter().filter(|term| Some(term.0.0.value) != base);
        for &((first, second), scale) in terms.clone().filter(|term| term.1 > 0).chain(terms.filter(|term| term.1 < 0))
        {
            let mut product = self.expand_atom(first, word);
            if let Some(second) = second {
                let factor = self.expand_atom(second, word);
                product = self.binary(Opcode::Mul, product, factor);
            }
            let product = self.binary_int(Opcode::Mul, product, scale.wrapping_abs());
            total = self.binary(if scale > 0 { Opcode::Add } else { Opcode::Sub }, total, product);
        }
        if ty != Type::PTR {
            return self.binary_int(Opcode::Add, total, sum.constant);
        }
        let address = self.advance(base.expect("an address has a base"), total);
        self.offset(address, sum.constant)
    }

    fn expand_atom(&mut self, Atom { value, is_signed }: Atom, ty: Type) -> Value {
        let value = if self.ty(value) == Type::PTR { self.cast(Opcode::PtrToInt, value, Type::I64) } else { value };
        self.resize(if is_signed { Opcode::SExt } else { Opcode::ZExt }, value, ty)
    }

    /// An integer plus `amount`, or an address plus that many bytes.
    pub fn advance(&mut self, value: Value, amount: Value) -> Value {
        match self.ty(value) {
            _ if self.as_int(amount) == Some(0) => value,
            Type::PTR => self.element_address(Type::I8, value, amount),
            _ => self.binary(Opcode::Add, value, amount),
        }
    }
}
