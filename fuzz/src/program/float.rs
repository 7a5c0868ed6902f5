//! Statements on floats and vectors of them. Only operations with one correctly rounded result are used.

use super::Statement;
use super::body::{Body, Value};
use super::types::{I32, MAX_BITS, Scalar, Type, float_literal};

pub const STATEMENTS: &[Statement] = &[arithmetic, arithmetic, intrinsic, convert];

const PREDICATES: [&str; 14] =
    ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno"];

fn number(ty: Type, value: f32) -> Value {
    Value { ty, name: ty.splat(float_literal(value, ty.width())) }
}

impl Body<'_, '_> {
    pub fn float_comparison(&mut self, left: &Value, right: &Value) -> Value {
        let predicate = self.one_of(&PREDICATES);
        self.compare(&format!("fcmp {predicate}"), left, right)
    }

    /// The value with a number in place of any NaN, whose bits would be the compiler's choice.
    pub fn without_nan(&mut self, value: &Value) -> Value {
        if !value.ty.is_float() {
            return value.clone();
        }
        let is_nan = self.compare("fcmp uno", value, value);
        self.select(&is_nan, &number(value.ty, 77.0), value)
    }
}

fn arithmetic(body: &mut Body<'_, '_>) {
    let Some(ty) = body.ty(Type::is_float) else { return };
    let (left, right) = body.pair(ty);
    let result = match body.one_of(&["fadd", "fadd", "fsub", "fsub", "fmul", "fmul", "fdiv", "frem", "fneg", "select"])
    {
        "fneg" => emit!(body, ty, "fneg {left}"),
        "select" => {
            let condition = body.float_comparison(&left, &right);
            body.select(&condition, &left, &right)
        }
        opcode => body.binary(opcode, &left, &right),
    };
    body.offer(result);
}

fn intrinsic(body: &mut Body<'_, '_>) {
    let Some(ty) = body.ty(Type::is_float) else { return };
    let (left, right) = body.pair(ty);
    let result = match body.rng().u32(..10) {
        0..4 => {
            let names = ["fabs", "fabs", "sqrt", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"];
            let name = body.one_of(&names);
            body.apply(name, &[&left])
        }
        4 => {
            let sign = body.without_nan(&right);
            body.apply("copysign", &[&left, &sign])
        }
        5 => {
            // These may give anything for a signalling NaN, and either zero, which adding a zero settles.
            let (left, name) = (body.without_nan(&left), body.one_of(&["minnum", "maxnum"]));
            let is_nan = body.compare("fcmp uno", &right, &right);
            let right = body.select(&is_nan, &number(ty, f32::NAN), &right);
            let result = body.apply(name, &[&left, &right]);
            body.binary("fadd", &result, &number(ty, 0.0))
        }
        // LLVM crashes on these for `x86_fp80`.
        6 if ty.width() != 80 => {
            let name = body.one_of(&["minimum", "maximum", "minimumnum", "maximumnum"]);
            body.apply(name, &[&left, &right])
        }
        7 if ty.width() > 16 => {
            let addend = body.operand(ty);
            body.apply("fma", &[&left, &right, &addend])
        }
        _ => {
            // The two kinds of NaN are asked for together.
            let classes = body.rng().u32(..256) << 2 | body.one_of(&[0, 3]);
            body.intrinsic(ty.with_width(1), "is.fpclass", &[ty], &[&left, &Value::int(I32, classes)])
        }
    };
    body.offer(result);
}

fn convert(body: &mut Body<'_, '_>) {
    let Some(ty) = body.ty(Type::is_float) else { return };
    let usual = body.one_of(&[8, 16, 32, 32, 64, 64]);
    let whole = ty.with_width(if body.one_in(3) { body.int_type().width().clamp(2, 128) } else { usual });
    let usual = body.one_of(&[32, 64]);
    let other = Type {
        scalar: Scalar::Float(body.ty(|other| other.is_float() && other != ty).map_or(usual, Type::width)),
        ..ty
    };
    if whole.bits().max(other.bits()) > MAX_BITS {
        return;
    }
    let sign = body.one_of(&["s", "u"]);
    let result = match body.rng().u32(..6) {
        0 | 1 => {
            let value = body.variable(whole);
            body.cast(&format!("{sign}itofp"), &value, ty)
        }
        2 => {
            let value = body.variable(ty);
            body.intrinsic(whole, &format!("fpto{sign}i.sat"), &[whole, ty], &[&value])
        }
        3 => {
            // Scaled, so that the top of the range is tried too.
            let limit = 2f32.powi(whole.width().min(127) as i32 - i32::from(sign == "s"));
            let (value, scale) = (body.variable(ty), body.one_of(&[1.0, limit / 128.0]));
            let value = body.binary("fmul", &value, &number(ty, scale));
            let above = body.compare("fcmp ogt", &value, &number(ty, if sign == "s" { -limit } else { -1.0 }));
            let below = body.compare("fcmp olt", &value, &number(ty, limit));
            let (fits, result) =
                (body.binary("and", &above, &below), body.cast(&format!("fpto{sign}i"), &value, whole));
            body.select(&fits, &result, &Value::int(whole, 1))
        }
        _ if other == ty => return,
        _ => {
            let value = body.variable(ty);
            body.cast(if other.width() > ty.width() { "fpext" } else { "fptrunc" }, &value, other)
        }
    };
    body.offer(result);
}
