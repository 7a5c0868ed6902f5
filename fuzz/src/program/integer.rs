//! Statements on integers and vectors of them.

use super::Statement;
use super::body::{Body, Value};
use super::types::{I1, I32, MAX_BITS, POINTER, Type, interesting};

pub const STATEMENTS: &[Statement] =
    &[arithmetic, flagged, shift, divide, convert, compare, select, intrinsic, with_overflow, idiom, widened];

pub const OPCODES: [&str; 6] = ["add", "sub", "mul", "and", "or", "xor"];
pub const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

impl Body<'_, '_> {
    /// Two operands, of which at most one is a constant.
    pub fn pair(&mut self, ty: Type) -> (Value, Value) {
        let (left, right) = (self.variable(ty), self.operand(ty));
        if self.one_in(5) { (right, left) } else { (left, right) }
    }

    /// A new condition of this many lanes.
    pub fn comparison(&mut self, lanes: u32) -> Value {
        let comparable = |ty: Type| ty.lanes == lanes && (ty.width() > 1 || ty == POINTER);
        let ty = self.ty(comparable).unwrap_or(Type::int(8).times(lanes));
        let (mut left, mut right) = self.pair(ty);
        if ty.is_float() {
            return self.float_comparison(&left, &right);
        } else if ty == POINTER {
            let predicate = self.one_of(&PREDICATES[..2]);
            return self.compare(&format!("icmp {predicate}"), &left, &right);
        }
        // Random numbers are never equal, so the operands are often brought close together.
        match self.rng().u32(..6) {
            0 => (left, right) = (self.below(ty, 4), self.constant_with(ty, |rng| rng.i128(0..4))),
            1 => {
                let bit = self.constant_with(ty, |rng| 1 << rng.u32(..ty.width().min(127)));
                (left, right) = (self.binary("and", &left, &bit), if self.one_in(3) { bit } else { Value::int(ty, 0) });
            }
            2 => {
                let step = self.below(ty, 2);
                let step = if self.one_in(2) { step } else { self.random_shift("shl", &step) };
                let opcode = self.one_of(&["add", "sub", "xor"]);
                left = self.binary(opcode, &right, &step);
            }
            // The flags of the operation answer some of these questions, and not others.
            3 => {
                let opcode = self.one_of(&["add", "sub", "sub", "and"]);
                (left, right) = (self.binary(opcode, &left, &right), Value::int(ty, 0));
            }
            _ => {}
        }
        let predicate = self.one_of(&PREDICATES);
        self.compare(&format!("icmp {predicate}"), &left, &right)
    }

    pub fn condition(&mut self) -> Value {
        if self.one_in(3) { self.variable(I1) } else { self.comparison(0) }
    }

    fn shift_constant(&mut self, ty: Type) -> Value {
        let width = ty.width();
        self.constant_with(ty, |rng| (if rng.bool() { rng.u32(..4).min(width - 1) } else { rng.u32(..width) }).into())
    }

    fn random_shift(&mut self, opcode: &str, value: &Value) -> Value {
        let amount = self.shift_constant(value.ty);
        self.binary(opcode, value, &amount)
    }

    /// The result, and whether it overflowed.
    fn checked(&mut self, name: &str, left: &Value, right: &Value) -> (Value, Value) {
        let (ty, flag) = (left.ty, left.ty.with_width(1));
        let result = format!("{{ {ty}, {flag} }}");
        let call = self.intrinsic_call(&result, &format!("{name}.with.overflow"), &[ty], &[left, right]);
        let pair = emit!(self, ty, "{call}");
        (emit!(self, ty, "extractvalue {result} {pair:#}, 0"), emit!(self, flag, "extractvalue {result} {pair:#}, 1"))
    }
}

pub fn arithmetic(body: &mut Body<'_, '_>) {
    let ty = body.int_type();
    let ((left, right), opcode) = (body.pair(ty), body.one_of(&OPCODES));
    let result = body.binary(opcode, &left, &right);
    body.offer(result);
}

/// An operation with a flag that can make poison, where it does not or the poison is not chosen.
fn flagged(body: &mut Body<'_, '_>) {
    let Some(ty) = body.ty(|ty| ty.is_int() && ty.width() >= 4) else { return };
    let ((left, right), width) = (body.pair(ty), ty.width());
    let (opcode, signed) = (body.one_of(&OPCODES[..3]), body.one_in(2));
    let (sign, flag, narrowing) = if signed { ("s", "nsw", "ashr") } else { ("u", "nuw", "lshr") };
    let amount = body.shift_constant(ty);
    let result = match body.rng().u32(..7) {
        0 | 1 => {
            let result = body.binary(&format!("{opcode} {flag}"), &left, &right);
            let ((_, overflows), other) = (body.checked(&format!("{sign}{opcode}"), &left, &right), body.operand(ty));
            body.select(&overflows, &other, &result)
        }
        2 | 3 => {
            let opcode = if opcode == "sub" && !signed { "add" } else { opcode };
            let spare = if opcode == "mul" { width / 2 + 1 } else { 1 };
            let left = body.binary_int(narrowing, &left, spare);
            let small = body.constant_with(ty, |rng| rng.i128(0..(1 << (width - spare - 1).min(6))));
            let right = if body.one_in(2) { small } else { body.binary_int(narrowing, &right, spare) };
            body.binary(&format!("{opcode} {flag}"), &left, &right)
        }
        4 => {
            let narrow = body.binary(narrowing, &left, &amount);
            body.binary(&format!("shl {flag}"), &narrow, &amount)
        }
        5 => {
            let multiple = body.binary("shl", &left, &amount);
            body.binary(&format!("{narrowing} exact"), &multiple, &amount)
        }
        _ => {
            let mask = body.operand(ty);
            let others = body.binary_int("xor", &mask, -1);
            let (left, right) = (body.binary("and", &left, &mask), body.binary("and", &right, &others));
            body.binary("or disjoint", &left, &right)
        }
    };
    body.offer(result);
}

fn shift(body: &mut Body<'_, '_>) {
    let ty = body.int_type();
    let (value, opcode, width) = (body.variable(ty), body.one_of(&["shl", "lshr", "ashr"]), ty.width());
    let result = match body.rng().u32(..6) {
        0..3 => body.random_shift(opcode, &value),
        3 if width >= 8 => {
            let amount = body.below(ty, width + width / 4);
            let (result, other) = (body.binary(opcode, &value, &amount), body.operand(ty));
            let fits = body.compare("icmp ult", &amount, &Value::int(ty, width));
            body.select(&fits, &result, &other)
        }
        _ => {
            let (value, amount) = (body.operand(ty), body.below(ty, width));
            body.binary(opcode, &value, &amount)
        }
    };
    body.offer(result);
}

fn divide(body: &mut Body<'_, '_>) {
    let Some(ty) = body.ty(|ty| ty.is_int() && ty.width() >= 3) else { return };
    let (dividend, opcode) = (body.variable(ty), body.one_of(&["udiv", "urem", "sdiv", "srem"]));
    let divisor = if body.one_in(2) {
        body.constant_with(ty, |rng| {
            Some(interesting(rng, ty.width())).filter(|value| !(-1..=0).contains(value)).unwrap_or(3)
        })
    } else {
        let divisor = body.variable(ty);
        let divisor = if body.one_in(2) { divisor } else { body.random_shift("ashr", &divisor) };
        let next = body.binary_int("add", &divisor, 1);
        let may_trap = body.compare("icmp ult", &next, &Value::int(ty, 2));
        body.select(&may_trap, &Value::int(ty, 1), &divisor)
    };
    let result = body.binary(opcode, &dividend, &divisor);
    body.offer(result);
}

fn convert(body: &mut Body<'_, '_>) {
    let from = body.int_type();
    let usual = body.one_of(&[1, 8, 16, 32, 64]);
    let width = if body.one_in(2) { usual } else { body.int_type().width() };
    if width == from.width() || from.with_width(width).bits() > MAX_BITS {
        return;
    }
    let (value, to) = (body.variable(from), from.with_width(width));
    let (extension, flag, narrowing) = body.one_of(&[("zext", "nuw", "lshr"), ("sext", "nsw", "ashr")]);
    let result = if from.width() == 1 || !body.one_in(5) {
        body.resize(extension, &value, width)
    } else if width < from.width() {
        let narrow = body.binary_int(narrowing, &value, from.width() - width);
        body.cast(&format!("trunc {flag}"), &narrow, to)
    } else {
        let positive = body.binary_int("lshr", &value, 1);
        body.cast("zext nneg", &positive, to)
    };
    body.offer(result);
}

/// An operation on values that have just been extended, whose upper parts the legalizer and the optimizer know.
fn widened(body: &mut Body<'_, '_>) {
    let from = body.one_of(&[8, 32, 64, 64]);
    let (ty, extension) = (Type::int(from * body.one_of(&[2, 2, 4])), body.one_of(&["zext", "zext", "sext"]));
    let [left, right] = [(); 2].map(|()| {
        let narrow = body.variable(Type::int(from));
        body.cast(extension, &narrow, ty)
    });
    let result = match body.one_of(&["shl", "shl", "lshr", "ashr", "add", "sub", "mul"]) {
        opcode @ ("add" | "sub" | "mul") => body.binary(opcode, &left, &right),
        opcode => body.random_shift(opcode, &left),
    };
    body.offer(result);
}

fn compare(body: &mut Body<'_, '_>) {
    let lanes = body.any_type().lanes;
    let result = body.comparison(lanes);
    body.offer(result);
}

fn select(body: &mut Body<'_, '_>) {
    let ty = body.any_type();
    let condition = if ty.lanes > 0 && !body.one_in(4) { body.variable(ty.with_width(1)) } else { body.condition() };
    let (then, otherwise) = (body.operand(ty), body.operand(ty));
    let result = body.select(&condition, &then, &otherwise);
    let result = if body.one_in(8) { emit!(body, ty, "freeze {result}") } else { result };
    body.offer(result);
}

fn intrinsic(body: &mut Body<'_, '_>) {
    let Some(ty) = body.ty(|ty| ty.is_int() && ty.width() >= 2) else { return };
    let ((left, right), width) = (body.pair(ty), ty.width());
    let result = match body.rng().u32(..12) {
        0 | 1 => {
            let name = body.one_of(&["ctpop", "bitreverse", if width.is_multiple_of(16) { "bswap" } else { "ctpop" }]);
            body.apply(name, &[&left])
        }
        2..5 => {
            let (name, narrowing) = body.one_of(&[("abs", "ashr"), ("ctlz", "lshr"), ("cttz", "shl")]);
            let amount = body.below(ty, width);
            let value = body.binary(narrowing, &left, &amount);
            let may_be_poison = name != "abs" && body.one_in(3);
            let result = body.apply(name, &[&value, &Value::int(I1, may_be_poison)]);
            let is_zero = may_be_poison.then(|| body.compare("icmp eq", &value, &Value::int(ty, 0)));
            is_zero.map_or(result.clone(), |is_zero| body.select(&is_zero, &right, &result))
        }
        5..9 => {
            let name = body.one_of(&["smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]);
            body.apply(name, &[&left, &right])
        }
        9 if body.one_in(2) => {
            let (name, amount) = (body.one_of(&["sshl.sat", "ushl.sat"]), body.below(ty, width));
            body.apply(name, &[&left, &amount])
        }
        9 => {
            let (name, result) = (body.one_of(&["scmp", "ucmp"]), ty.with_width(8));
            body.intrinsic(result, name, &[result, ty], &[&left, &right])
        }
        _ => {
            // LLVM cannot take a variable amount modulo a width this large.
            let amount = if width > 128 { body.constant(ty) } else { body.operand(ty) };
            let name = body.one_of(&["fshl", "fshr"]);
            let low = if body.one_in(2) { &left } else { &right };
            body.apply(name, &[&left, low, &amount])
        }
    };
    body.offer(result);
}

fn with_overflow(body: &mut Body<'_, '_>) {
    let ty = body.int_type();
    let ((left, right), name) = (body.pair(ty), body.one_of(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]));
    let [left, right] = [left, right].map(|value| match name {
        "smul" | "umul" if body.one_in(2) => body.random_shift(if name == "smul" { "ashr" } else { "lshr" }, &value),
        _ => value,
    });
    let (result, overflows) = body.checked(name, &left, &right);
    body.offer(result);
    body.offer(overflows);
}

/// Shapes that compilers look for, and near misses of them. Chance alone would seldom build one.
fn idiom(body: &mut Body<'_, '_>) {
    let ty = body.ty(|ty| ty.is_int() && ty.width() >= 4).unwrap_or(I32);
    let ((x, y), width) = (body.pair(ty), ty.width());
    let predicate = format!("icmp {}", body.one_of(&PREDICATES));
    let (first, second) = (body.one_of(&OPCODES), body.one_of(&OPCODES));
    let result = match body.rng().u32(..9) {
        0 => {
            let condition = body.compare(&predicate, &x, &y);
            let other = if body.one_in(2) { y } else { body.binary(first, &x, &y) };
            body.select(&condition, &x, &other)
        }
        1 => {
            let (bound, negated) =
                (body.constant_with(ty, |rng| rng.i128(-1..=1)), body.binary("sub", &Value::int(ty, 0), &x));
            let condition = body.compare(&predicate, &x, &bound);
            body.select(&condition, &negated, &x)
        }
        2 => {
            let (amount, miss) = (body.rng().u32(2..width), u32::from(body.one_in(4)));
            let low = if body.one_in(2) { &x } else { &y };
            let (high, low) = (body.binary_int("shl", &x, amount - miss), body.binary_int("lshr", low, width - amount));
            body.binary(first, &high, &low)
        }
        3 => {
            let (inner, outer) = (body.one_of(&["shl", "lshr", "ashr"]), body.one_of(&["shl", "lshr", "ashr"]));
            let (amount, other) = (body.shift_constant(ty), body.shift_constant(ty));
            let shifted = body.binary(inner, &x, &amount);
            let amount = if body.one_in(2) { amount } else { other };
            body.binary(outer, &shifted, &amount)
        }
        4 => {
            let (one, two) = (body.constant(ty), body.constant(ty));
            let inner = body.binary(first, &x, &one);
            if body.one_in(2) { body.compare(&predicate, &inner, &two) } else { body.binary(second, &inner, &two) }
        }
        5 => {
            let other = if body.one_in(2) { y } else { Value::int(ty, -1) };
            let (inner, again) = (body.binary(first, &x, &other), if body.one_in(2) { x } else { other });
            if body.one_in(3) { body.compare(&predicate, &inner, &again) } else { body.binary(second, &inner, &again) }
        }
        6 => {
            let x = if body.one_in(2) { x } else { body.below(ty, 8) };
            let [low, high] = [predicate, format!("icmp {}", body.one_of(&PREDICATES))].map(|predicate| {
                let bound = body.constant_with(ty, |rng| rng.i128(-1..8));
                body.compare(&predicate, &x, &bound)
            });
            match body.one_of(&["and", "or", "xor", "select"]) {
                "select" if body.one_in(2) => body.select(&low, &high, &Value::int(low.ty, 0)),
                "select" => body.select(&low, &Value::int(low.ty, 1), &high),
                opcode => body.binary(opcode, &low, &high),
            }
        }
        7 if 2 * ty.bits() <= MAX_BITS => {
            let [x, y] = [x, y].map(|value| {
                let extension = body.one_of(&["zext", "sext"]);
                body.resize(extension, &value, 2 * width)
            });
            let (wide, amount) = (body.binary(first, &x, &y), body.one_of(&[0, 1, width]));
            let part = body.binary_int("lshr", &wide, amount);
            if body.one_in(4) { body.compare(&predicate, &x, &y) } else { body.resize("zext", &part, width) }
        }
        _ => {
            let (opcode, scale) =
                body.one_of(&[("shl", 1), ("shl", 2), ("shl", 3), ("mul", 3), ("mul", 5), ("mul", 9)]);
            let (scaled, offset) = (body.binary_int(opcode, &x, scale), body.constant(ty));
            let sum = body.binary("add", &scaled, &y);
            body.binary("add", &sum, &offset)
        }
    };
    body.offer(result);
}
