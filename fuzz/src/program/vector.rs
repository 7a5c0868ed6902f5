//! Statements that take vectors and records apart and put them together.

use super::Statement;
use super::body::Body;
use super::types::{I8, I32, I64, MAX_BITS, Type, joined};

pub const STATEMENTS: &[Statement] = &[lane, shuffle, reduce, reinterpret, field];

fn vector_type(body: &mut Body<'_, '_>) -> Option<Type> {
    body.ty(|ty| ty.lanes > 0)
}

fn lane(body: &mut Body<'_, '_>) {
    let Some(ty) = vector_type(body) else { return };
    let (vector, index_type) = (body.variable(ty), body.one_of(&[I8, I32, I64]));
    let fixed = body.constant_with(index_type, |rng| rng.u32(..ty.lanes).into());
    let index = if body.one_in(3) { body.below(index_type, ty.lanes) } else { fixed };
    let result = if body.one_in(2) {
        emit!(body, ty.element(), "extractelement {vector}, {index}")
    } else {
        let element = body.operand(ty.element());
        emit!(body, ty, "insertelement {vector}, {element}, {index}")
    };
    body.offer(result);
}

fn shuffle(body: &mut Body<'_, '_>) {
    let Some(ty) = vector_type(body) else { return };
    let ((left, right), count) = (body.pair(ty), ty.lanes);
    let other = body.one_of(&[count / 2, 2 * count, count + 1]).clamp(1, (MAX_BITS / ty.width()).min(64));
    let lanes = if body.one_in(4) { other } else { count };
    let (kind, start) = (body.rng().u32(..9), body.rng().u32(..count));
    let mask = joined((0..lanes).map(|lane| {
        let source = match kind {
            0 => start * (start % 2),
            1 => 2 * count - 1 - lane % count,
            2 => lane + start,
            3 => lane / 2 + lane % 2 * count + start % 2 * (count / 2),
            4 => 2 * lane + start % 2,
            5 => lane + body.one_of(&[0, count]),
            6 => body.rng().u32(..count),
            _ => body.rng().u32(..2 * count),
        };
        format!("i32 {}", source % (2 * count))
    }));
    let result = emit!(body, ty.times(lanes), "shufflevector {left}, {right}, {} <{mask}>", I32.times(lanes));
    body.offer(result);
}

fn reduce(body: &mut Body<'_, '_>) {
    let Some(ty) = vector_type(body) else { return };
    let vector = body.variable(ty);
    let result = if ty.is_float() {
        let (start, name) = (body.operand(ty.element()), body.one_of(&["fadd", "fmul"]));
        body.intrinsic(ty.element(), &format!("vector.reduce.{name}"), &[ty], &[&start, &vector])
    } else {
        let name = body.one_of(&["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"]);
        body.intrinsic(ty.element(), &format!("vector.reduce.{name}"), &[ty], &[&vector])
    };
    body.offer(result);
}

fn reinterpret(body: &mut Body<'_, '_>) {
    let Some(from) = body.ty(|ty| ty.lanes > 0 || ty.is_plain_bytes()) else { return };
    let element = body.ty(|ty| ty.element().is_plain_bytes()).unwrap_or(I8).element();
    let fitting = element.times(from.bits() / element.width());
    let to = if fitting.bits() == from.bits() && fitting.is_plain_bytes() && (from.lanes > 0 || body.one_in(8)) {
        fitting
    } else {
        body.ty(|ty| ty != from && ty.bits() == from.bits() && ty.is_plain_bytes()).unwrap_or(Type::int(from.bits()))
    };
    let value = body.variable(from);
    let value = body.without_nan(&value);
    let result = body.cast("bitcast", &value, to);
    body.offer(result);
}

fn field(body: &mut Body<'_, '_>) {
    let Some(ty) = body.ty(|ty| !ty.fields().is_empty()) else { return };
    let (record, mut field, mut path) = (body.variable(ty), ty, Vec::new());
    while !field.fields().is_empty() && (path.is_empty() || body.one_in(2)) {
        let index = body.rng().usize(..field.fields().len());
        path.push(index);
        field = field.fields()[index];
    }
    let result = if body.one_in(2) {
        emit!(body, field, "extractvalue {record}, {}", joined(path))
    } else {
        let value = body.operand(field);
        emit!(body, ty, "insertvalue {record}, {value}, {}", joined(path))
    };
    body.offer(result);
}
