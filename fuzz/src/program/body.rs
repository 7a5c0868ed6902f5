//! The function that is being written: its text so far, and the values that the next statement may use.

use super::types::{self, I1, I32, I64, POINTER, Scalar, Type, joined, one_of};
use super::{Program, memory, source, unwind};
use fastrand::Rng;
use std::fmt;

/// Appends an instruction that has no result.
macro_rules! line {
    ($body:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $body.text += &format!("  {text}\n");
    }};
}

/// Appends an instruction and gives its result, which has the type `$ty`.
macro_rules! emit {
    ($body:expr, $ty:expr, $($format:tt)*) => {{
        let (text, ty) = (format!($($format)*), $ty);
        let value = $body.reserve(ty);
        line!($body, "{value:#} = {text}");
        value
    }};
}

/// `{value}` writes its type and its name, and `{value:#}` just the name.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub name: String,
}

impl Value {
    /// An integer constant, in each lane.
    pub fn int(ty: Type, value: impl Into<i128>) -> Value {
        Value { ty, name: ty.splat(types::wrapped(value.into(), ty.width())) }
    }

    pub fn pointer(name: String) -> Value {
        Value { ty: POINTER, name }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if out.alternate() { out.write_str(&self.name) } else { write!(out, "{} {}", self.ty, self.name) }
    }
}

#[derive(Clone)]
pub struct Offer {
    pub value: Value,
    /// Whether anything depends on it yet. The others go into the hash.
    pub used: bool,
}

pub struct Body<'p, 's> {
    pub program: &'p mut Program<'s>,
    pub function: String,
    /// The top of the entry block, where stack slots go.
    pub prologue: String,
    pub text: String,
    /// The label of the block that the text ends in.
    pub block: String,
    /// Values that dominate this point and are not poison.
    pub offers: Vec<Offer>,
    pub hash: Value,
    pub places: memory::Places,
    pub scopes: source::Scopes,
    /// Where an exception goes, and whether it may leave the function if there is no such place.
    pub pad: Option<unwind::Pad>,
    pub throws: bool,
    /// Calls and nested statements are rationed, which bounds the time that a program takes.
    pub calls_left: u32,
    pub depth: u32,
    names: u32,
}

impl<'p, 's> Body<'p, 's> {
    pub fn new(program: &'p mut Program<'s>, function: String) -> Self {
        Self {
            program,
            function,
            prologue: String::new(),
            text: String::new(),
            block: "entry".into(),
            offers: Vec::new(),
            hash: Value::int(I64, 1),
            places: memory::Places::default(),
            scopes: source::Scopes::default(),
            pad: None,
            throws: false,
            calls_left: 3,
            depth: 0,
            names: 0,
        }
    }

    pub fn rng(&mut self) -> &mut Rng {
        &mut self.program.rng
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng().u32(..count) == 0
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        one_of(self.rng(), choices)
    }

    pub fn unique(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// A value that the caller will define.
    pub fn reserve(&mut self, ty: Type) -> Value {
        Value { ty, name: self.unique("%v") }
    }

    pub fn start_block(&mut self, label: &str) {
        self.text += &format!("{label}:\n");
        self.block = label.into();
    }

    pub fn offer(&mut self, value: Value) {
        self.offers.push(Offer { value, used: false });
    }

    pub fn statements(&mut self, count: usize) {
        for _ in 0..count {
            one_of(&mut self.program.rng, &self.program.statements)(self);
        }
    }

    /// A type of the palette or of a value on offer, if there is one that `wanted` accepts.
    pub fn ty(&mut self, wanted: impl Fn(Type) -> bool) -> Option<Type> {
        let recent = self.offers.iter().rev().take(4).map(|offer| offer.value.ty);
        let types = Vec::from_iter(self.program.palette.iter().copied().chain(recent).filter(|&ty| wanted(ty)));
        self.rng().choice(types)
    }

    pub fn any_type(&mut self) -> Type {
        self.ty(|_| true).unwrap_or(I32)
    }

    /// An integer or a vector of them, wider than one bit if the palette allows.
    pub fn int_type(&mut self) -> Type {
        let least = if self.one_in(6) { 1 } else { 2 };
        self.ty(|ty| ty.is_int() && ty.width() >= least).unwrap_or(I32)
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        if ty == POINTER { self.data() } else { Value { ty, name: ty.constant(self.rng()) } }
    }

    pub fn constant_with(&mut self, ty: Type, mut lane: impl FnMut(&mut Rng) -> i128) -> Value {
        Value { ty, name: ty.constant_with(self.rng(), |rng| types::wrapped(lane(rng), ty.width()).to_string()) }
    }

    /// A variable, or now and then a constant.
    pub fn operand(&mut self, ty: Type) -> Value {
        if self.one_in(3) { self.constant(ty) } else { self.variable(ty) }
    }

    /// A value that is not known before the program runs.
    pub fn variable(&mut self, ty: Type) -> Value {
        let matching = Vec::from_iter((0..self.offers.len()).filter(|&index| self.offers[index].value.ty == ty));
        if matching.is_empty() || self.one_in(2 + 4 * matching.len() as u32) {
            let value = self.fresh(ty);
            self.offers.push(Offer { value: value.clone(), used: true });
            return value;
        }
        // Chains of recent values are what peepholes and selection patterns match.
        let first = if self.one_in(2) { matching.len().saturating_sub(2) } else { 0 };
        let index = self.one_of(&matching[first..]);
        // A use may hide a wrong value, so some go into the hash all the same.
        self.offers[index].used |= !self.one_in(4);
        self.offers[index].value.clone()
    }

    fn fresh(&mut self, ty: Type) -> Value {
        let whole = ty.with_width(ty.width().next_power_of_two().max(8));
        match ty.scalar {
            Scalar::Pointer => self.new_pointer(),
            Scalar::Record(_) => {
                (0..).zip(ty.fields()).fold(Value { ty, name: "poison".into() }, |record, (at, &field)| {
                    let field = self.operand(field);
                    emit!(self, ty, "insertvalue {record}, {field}, {at}")
                })
            }
            Scalar::Int(1) if !self.one_in(4) => self.comparison(ty.lanes),
            Scalar::Int(_) if ty.is_plain_bytes() => self.load_input(ty),
            Scalar::Int(_) if whole.is_plain_bytes() => {
                let whole = self.load_input(whole);
                self.cast("trunc", &whole, ty)
            }
            Scalar::Float(_) if ty.is_plain_bytes() && self.one_in(5) => self.load_input(ty),
            Scalar::Float(_) => {
                let width = self.one_of(&[8, 16]);
                let whole = self.variable(ty.with_width(width));
                let whole = self.cast("sitofp", &whole, ty);
                let scale = types::float_literal(self.one_of(&[1.0, 0.5, 0.125, 0.3]), ty.width());
                self.binary("fmul", &whole, &Value { ty, name: ty.splat(scale) })
            }
            Scalar::Int(_) => self.constant(ty),
        }
    }

    pub fn binary(&mut self, opcode: &str, left: &Value, right: &Value) -> Value {
        emit!(self, left.ty, "{opcode} {left}, {right:#}")
    }

    pub fn binary_int(&mut self, opcode: &str, left: &Value, right: impl Into<i128>) -> Value {
        self.binary(opcode, left, &Value::int(left.ty, right))
    }

    /// `comparison` is the opcode and the predicate.
    pub fn compare(&mut self, comparison: &str, left: &Value, right: &Value) -> Value {
        emit!(self, I1.times(left.ty.lanes), "{comparison} {left}, {right:#}")
    }

    pub fn select(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Value {
        emit!(self, then.ty, "select {condition}, {then}, {otherwise}")
    }

    pub fn cast(&mut self, opcode: &str, value: &Value, ty: Type) -> Value {
        emit!(self, ty, "{opcode} {value} to {ty}")
    }

    /// Truncates, or extends with `extension`.
    pub fn resize(&mut self, extension: &str, value: &Value, width: u32) -> Value {
        match value.ty.width().cmp(&width) {
            std::cmp::Ordering::Less => self.cast(extension, value, value.ty.with_width(width)),
            std::cmp::Ordering::Equal => value.clone(),
            std::cmp::Ordering::Greater => self.cast("trunc", value, value.ty.with_width(width)),
        }
    }

    /// A variable below `limit`.
    pub fn below(&mut self, ty: Type, limit: u32) -> Value {
        let value = self.variable(ty);
        if limit.is_power_of_two() {
            self.binary_int("and", &value, limit - 1)
        } else {
            self.binary_int("urem", &value, limit)
        }
    }

    /// Declares `llvm.NAME.OVERLOADS`, and gives the text of a call.
    pub fn intrinsic_call(
        &mut self,
        result: impl fmt::Display,
        name: &str,
        overloads: &[Type],
        arguments: &[&Value],
    ) -> String {
        let name =
            format!("@llvm.{name}{}", String::from_iter(overloads.iter().map(|ty| format!(".{}", ty.mangled()))));
        let parameters = joined(arguments.iter().map(|argument| argument.ty));
        self.program.shared.declarations.insert(format!("declare {result} {name}({parameters})\n"));
        format!("call {result} {name}({})", joined(arguments))
    }

    pub fn intrinsic(&mut self, ty: Type, name: &str, overloads: &[Type], arguments: &[&Value]) -> Value {
        emit!(self, ty, "{}", self.intrinsic_call(ty, name, overloads, arguments))
    }

    /// An intrinsic whose result and only overload are the type of its first argument.
    pub fn apply(&mut self, name: &str, arguments: &[&Value]) -> Value {
        self.intrinsic(arguments[0].ty, name, &[arguments[0].ty], arguments)
    }
}
