//! The types that programs use, and constants of them.

use fastrand::Rng;
use std::fmt;

/// The widest vector, so that any value fits the room behind a pointer.
pub const MAX_BITS: u32 = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Int(u32),
    /// By its width: 16, 32, 64, 80 or 128.
    Float(u32),
    Pointer,
    /// A row of [`RECORDS`].
    Record(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    /// Zero for what is not a vector.
    pub lanes: u32,
}

pub const I1: Type = Type::int(1);
pub const I8: Type = Type::int(8);
pub const I16: Type = Type::int(16);
pub const I32: Type = Type::int(32);
pub const I64: Type = Type::int(64);
pub const FLOAT: Type = Type::of(Scalar::Float(32));
pub const DOUBLE: Type = Type::of(Scalar::Float(64));
pub const POINTER: Type = Type::of(Scalar::Pointer);

/// Structs, and arrays where all fields are alike.
const RECORDS: [&[Type]; 9] = [
    &[I32, I1],
    &[I64, I64],
    &[DOUBLE, I64],
    &[FLOAT, FLOAT, FLOAT],
    &[I8, I16, I32, I64],
    &[I64, I64, I64, I64, I64],
    &[Type::int(128), DOUBLE, Type::int(5)],
    &[Type::of(Scalar::Record(0)), I8, Type::of(Scalar::Record(3))],
    &[I32.times(4), DOUBLE.times(2)],
];

impl Type {
    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 0 }
    }

    pub const fn int(bits: u32) -> Type {
        Type::of(Scalar::Int(bits))
    }

    pub const fn times(self, lanes: u32) -> Type {
        Type { lanes, ..self }
    }

    /// Integers of this width, in as many lanes.
    pub fn with_width(self, bits: u32) -> Type {
        Type::int(bits).times(self.lanes)
    }

    pub fn element(self) -> Type {
        self.times(0)
    }

    /// Of one lane.
    pub fn width(self) -> u32 {
        match self.scalar {
            Scalar::Int(bits) | Scalar::Float(bits) => bits,
            Scalar::Pointer | Scalar::Record(_) => 0,
        }
    }

    pub fn bits(self) -> u32 {
        self.width() * self.lanes.max(1)
    }

    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float(_))
    }

    /// Whether every bit pattern of some whole bytes is a value, and each value is just one pattern.
    pub fn is_plain_bytes(self) -> bool {
        let packs = self.lanes == 0 || self.width().is_power_of_two() && !(2..8).contains(&self.width());
        packs
            && self.scalar != Scalar::Float(80)
            && (8..=MAX_BITS).contains(&self.bits())
            && self.bits().is_multiple_of(8)
    }

    pub fn fields(self) -> &'static [Type] {
        if let Scalar::Record(row) = self.scalar { RECORDS[row] } else { &[] }
    }

    /// As it appears in the name of an intrinsic.
    pub fn mangled(self) -> String {
        let vector = if self.lanes == 0 { String::new() } else { format!("v{}", self.lanes) };
        match self.scalar {
            Scalar::Int(bits) => format!("{vector}i{bits}"),
            Scalar::Float(bits) => format!("{vector}f{bits}"),
            Scalar::Pointer => format!("{vector}p0"),
            Scalar::Record(row) => format!("record{row}"),
        }
    }

    /// An exotic type is one that C programs seldom have.
    pub fn random(rng: &mut Rng, exotic: bool) -> Type {
        let common = |rng: &mut Rng| one_of(rng, &[I8, I16, I32, I32, I32, I64, I64, FLOAT, DOUBLE]);
        let vector = |element: Type, lanes: u32| element.times(lanes.min(MAX_BITS / element.width()));
        match rng.u32(..if exotic { 20 } else { 8 }) {
            0..7 => common(rng),
            7 => POINTER,
            8 | 9 => Type::int(rng.u32(1..64)),
            10 => Type::int(128),
            11 => Type::int(rng.u32(65..=260)),
            12 => Type::of(Scalar::Float(one_of(rng, &[16, 80, 80, 128]))),
            13 => Type::of(Scalar::Record(rng.usize(..RECORDS.len()))),
            14..18 => {
                let element = common(rng);
                element.times(one_of(rng, &[128, 128, 128, 256]) / element.width())
            }
            18 => vector(common(rng), one_of(rng, &[1, 2, 2, 3, 4, 5, 8, 16])),
            _ => vector(Type::int(one_of(rng, &[1, 1, 4, 13, 24, 128])), one_of(rng, &[2, 4, 8, 16])),
        }
    }

    /// The constant that has `lane` in each lane.
    pub fn splat(self, lane: impl fmt::Display) -> String {
        if self.lanes == 0 { lane.to_string() } else { format!("splat ({} {lane})", self.element()) }
    }

    /// The constant whose lanes come from `lane`. Half of all vectors are splats.
    pub fn constant_with(self, rng: &mut Rng, mut lane: impl FnMut(&mut Rng) -> String) -> String {
        if self.lanes == 0 || rng.bool() {
            return self.splat(lane(rng));
        }
        format!("<{}>", joined((0..self.lanes).map(|_| format!("{} {}", self.element(), lane(rng)))))
    }

    /// Of any type but a pointer.
    pub fn constant(self, rng: &mut Rng) -> String {
        match self.scalar {
            Scalar::Int(bits) => self.constant_with(rng, |rng| integer(rng, bits)),
            Scalar::Float(bits) => self.constant_with(rng, |rng| float(rng, bits)),
            _ => {
                let fields = joined(self.fields().iter().map(|field| format!("{field} {}", field.constant(rng))));
                if self.is_array() { format!("[{fields}]") } else { format!("{{ {fields} }}") }
            }
        }
    }

    fn is_array(self) -> bool {
        self.fields().len() > 2 && self.fields().iter().all(|&field| field == self.fields()[0])
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            _ if self.lanes > 0 => write!(out, "<{} x {}>", self.lanes, self.element()),
            Scalar::Int(bits) => write!(out, "i{bits}"),
            Scalar::Float(16) => out.write_str("half"),
            Scalar::Float(32) => out.write_str("float"),
            Scalar::Float(64) => out.write_str("double"),
            Scalar::Float(80) => out.write_str("x86_fp80"),
            Scalar::Float(_) => out.write_str("fp128"),
            Scalar::Pointer => out.write_str("ptr"),
            Scalar::Record(_) if self.is_array() => write!(out, "[{} x {}]", self.fields().len(), self.fields()[0]),
            Scalar::Record(_) => write!(out, "{{ {} }}", joined(self.fields())),
        }
    }
}

pub fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn joined(items: impl IntoIterator<Item: fmt::Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// The value of the low `bits` bits, with its sign.
pub fn wrapped(value: i128, bits: u32) -> i128 {
    let spare = 128u32.saturating_sub(bits);
    value << spare >> spare
}

/// Mostly small, or at an edge of some width or of some encoding.
pub fn interesting(rng: &mut Rng, bits: u32) -> i128 {
    let power = |exponent: u32| 1i128 << exponent.min(127);
    let near = |rng: &mut Rng, centre: i128| centre.wrapping_add(rng.i128(-1..=1));
    let value = match rng.u32(..10) {
        0 => rng.i128(-1..=2),
        1..4 => rng.i128(-4..=20),
        4 => near(rng, power(bits - 1)),
        5 | 6 => {
            let exponent = if rng.bool() { one_of(rng, &[7, 8, 15, 16, 31, 32, 63, 64]) } else { rng.u32(..bits) };
            let magnitude = near(rng, power(exponent));
            if rng.u32(..3) == 0 { magnitude.wrapping_neg() } else { magnitude }
        }
        7 => rng.i128(..) >> rng.u32(..128),
        _ => rng.i128(..),
    };
    wrapped(value, bits)
}

fn integer(rng: &mut Rng, bits: u32) -> String {
    if bits > 128 && rng.bool() {
        return format!("u0x{}", String::from_iter((0..bits / 4).map(|_| rng.digit(16))));
    }
    interesting(rng, bits).to_string()
}

fn float(rng: &mut Rng, bits: u32) -> String {
    let special = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let value = match rng.u32(..8) {
        0 | 1 => one_of(rng, &special),
        2 => (interesting(rng, 66) as f64) as f32,
        3 => rng.f32(),
        _ => rng.i32(-400..400) as f32 / 8.0,
    };
    float_literal(value, bits)
}

/// Exact, but for `half`, which gets the nearest value towards zero among its normal numbers.
pub fn float_literal(value: f32, bits: u32) -> String {
    let pattern = u128::from(value.to_bits());
    let (sign, exponent, fraction) = (pattern >> 31, pattern >> 23 & 0xff, pattern & 0x7f_ffff);
    let rebiased = |largest: u128| match exponent {
        0 => 0,
        0xff => largest,
        _ => (exponent + largest / 2).saturating_sub(127).clamp(1, largest - 1),
    };
    match bits {
        16 => format!("0xH{:04X}", sign << 15 | rebiased(0x1f) << 10 | fraction >> 13),
        80 => format!(
            "0xK{:020X}",
            sign << 79 | rebiased(0x7fff) << 64 | u128::from(exponent != 0) << 63 | fraction << 40
        ),
        128 => format!("0xL{:032X}", (sign << 127 | rebiased(0x7fff) << 112 | fraction << 89).rotate_left(64)),
        _ => format!("0x{:016X}", f64::from(value).to_bits()),
    }
}
