//! Expression trees. As in C, an operand that has been read keeps its value while later ones assign and call.

use super::go_to;
use crate::program::body::{Body, Value};
use crate::program::call;
use crate::program::integer::{OPCODES, PREDICATES};
use crate::program::memory::{BUFFER_BYTES, POINTER_RANGE};
use crate::program::types::{I1, I8, I16, I32, I64, POINTER, Type};

/// The bytes behind any pointer.
const ROOM: u32 = BUFFER_BYTES - POINTER_RANGE;

/// Something that can be assigned to.
struct Place {
    ty: Type,
    /// With its alignment.
    address: String,
    /// Whether other types read its bytes.
    is_in_buffer: bool,
}

impl Place {
    fn load(&self, body: &mut Body<'_, '_>) -> Value {
        emit!(body, self.ty, "load {}, {}", self.ty, self.address)
    }

    fn store(&self, body: &mut Body<'_, '_>, value: &Value) {
        let value = if self.is_in_buffer { body.without_nan(value) } else { value.clone() };
        line!(body, "store {value}, {}", self.address);
    }
}

fn is_number(ty: Type) -> bool {
    ty.lanes == 0 && [8, 16, 32, 64].contains(&ty.width())
}

fn is_whole(ty: Type) -> bool {
    is_number(ty) && ty.is_int()
}

fn whole_type(body: &mut Body<'_, '_>) -> Type {
    body.ty(is_whole).unwrap_or(I32)
}

fn convert(body: &mut Body<'_, '_>, value: &Value, ty: Type) -> Value {
    let extension = body.one_of(&["sext", "zext"]);
    if ty.is_float() { body.cast("sitofp", value, ty) } else { body.resize(extension, value, ty.width()) }
}

fn variable(body: &mut Body<'_, '_>, ty: Type) -> Place {
    // Now and then only the start of a wider one, as in a union.
    let wider = if is_whole(ty) && body.one_in(8) { whole_type(body) } else { ty };
    let address = body.slot(if wider.width() > ty.width() { wider } else { ty });
    Place { ty, address: address.to_string(), is_in_buffer: false }
}

fn place(body: &mut Body<'_, '_>, ty: Type, depth: u32) -> Place {
    if is_number(ty) && body.one_in(3) { element(body, ty, depth) } else { variable(body, ty) }
}

/// An element of an array, by a constant, a loop's counter or, if `depth` allows, any expression.
fn element(body: &mut Body<'_, '_>, ty: Type, depth: u32) -> Place {
    let (size, is_aligned) = (ty.bits() / 8, !body.one_in(3));
    let mut base = if is_aligned { body.buffer() } else { variable(body, POINTER).load(body) };
    let fitting = body.scopes.loops.iter().rfind(|it| (it.most + 4) * size <= ROOM).map(|it| it.counter.clone());
    let index = match fitting {
        Some((index_type, counter)) if !body.one_in(5) => {
            let (index, ahead) = (emit!(body, index_type, "load {index_type}, {counter}"), body.one_of(&[0, 0, 1, 3]));
            if ahead == 0 { index } else { body.binary_int("add nsw", &index, ahead) }
        }
        _ if depth == 0 => Value::int(I64, body.rng().u32(..8)),
        _ => {
            let index_type = body.one_of(&[I32, I64]);
            let any = expression(body, index_type, depth - 1);
            let index = body.binary_int("and", &any, 7);
            if body.one_in(3) {
                base = body.element_address(ty, &base, &Value::int(I64, 7));
                body.binary("sub nsw", &Value::int(index_type, 0), &index)
            } else {
                index
            }
        }
    };
    let index = if index.name.starts_with('%') { body.resize("sext", &index, 64) } else { index };
    let address = emit!(body, POINTER, "getelementptr inbounds {ty}, {base}, {index}");
    Place { ty, address: format!("{address}, align {}", if is_aligned { size } else { 1 }), is_in_buffer: true }
}

/// `=`, `op=` or `++`. Gives the new value, or after `++` perhaps the old one.
pub fn assignment(body: &mut Body<'_, '_>, ty: Type, depth: u32) -> Value {
    let depth = depth.saturating_sub(1);
    if is_whole(ty) && body.one_in(4) {
        let (place, step) = (place(body, ty, depth), body.one_of(&[1, 1, -1, 8]));
        let old = place.load(body);
        let new = body.binary_int("add", &old, step);
        place.store(body, &new);
        return if body.one_in(2) { old } else { new };
    }
    let (mut value, place) = (expression(body, ty, depth), place(body, ty, depth));
    if is_number(ty) && !body.one_in(3) {
        let old = place.load(body);
        value = if body.one_in(5) { operation(body, &value, &old) } else { operation(body, &old, &value) };
    }
    place.store(body, &value);
    value
}

/// An assignment in a long loop: to an element, or to an accumulator.
pub fn sweep(body: &mut Body<'_, '_>) {
    let ty = body.ty(is_number).unwrap_or(I32);
    let mut value = element(body, ty, 0).load(body);
    for _ in 0..body.rng().u32(..3) {
        let other = if body.one_in(2) { element(body, ty, 0).load(body) } else { expression(body, ty, 0) };
        value = operation(body, &value, &other);
    }
    let place = if body.one_in(3) { variable(body, ty) } else { element(body, ty, 0) };
    if !place.is_in_buffer {
        let total = place.load(body);
        value = operation(body, &total, &value);
    }
    place.store(body, &value);
}

fn operation(body: &mut Body<'_, '_>, left: &Value, right: &Value) -> Value {
    let ty = left.ty;
    if ty.is_float() {
        let opcode = body.one_of(&["fadd", "fadd", "fsub", "fmul", "fdiv"]);
        return body.binary(opcode, left, right);
    }
    match body.rng().u32(..12) {
        0 => {
            let (opcode, amount) = (body.one_of(&["shl", "lshr", "ashr"]), body.rng().u32(..ty.width()));
            let amount =
                if body.one_in(2) { Value::int(ty, amount) } else { body.binary_int("and", right, ty.width() - 1) };
            let shifted = body.binary(opcode, left, &amount);
            body.binary("xor", &shifted, right)
        }
        1 => {
            let (opcode, small) = (body.one_of(&["udiv", "urem", "sdiv", "srem"]), body.binary_int("and", right, 63));
            let divisor = body.binary_int("add nsw", &small, 1);
            body.binary(opcode, left, &divisor)
        }
        2..8 if [I8, I16].contains(&ty) => {
            let [left, right] = [left, right].map(|value| convert(body, value, I32));
            let opcode = body.one_of(&["add nsw", "sub nsw", "mul", "and", "or", "xor"]);
            let promoted = body.binary(opcode, &left, &right);
            body.cast("trunc", &promoted, ty)
        }
        2..5 => {
            let opcode = body.one_of(&["add", "sub"]);
            body.binary(opcode, left, right)
        }
        _ => {
            let opcode = body.one_of(&OPCODES);
            body.binary(opcode, left, right)
        }
    }
}

pub fn condition(body: &mut Body<'_, '_>, depth: u32) -> Value {
    let ty = body.ty(is_number).unwrap_or(I32);
    let left = expression(body, ty, depth.saturating_sub(1));
    if ty.is_int() && body.one_in(6) {
        return body.cast("trunc", &left, I1);
    }
    let right = if ty.is_int() && body.one_in(3) { Value::int(ty, 0) } else { expression(body, ty, 0) };
    if ty.is_float() {
        return body.float_comparison(&left, &right);
    }
    let predicate = body.one_of(&PREDICATES);
    body.compare(&format!("icmp {predicate}"), &left, &right)
}

pub fn expression(body: &mut Body<'_, '_>, ty: Type, depth: u32) -> Value {
    let inner = depth.saturating_sub(1);
    match body.rng().u32(..if depth == 0 { 5 } else { 20 }) {
        0 => body.constant(ty),
        1 if is_number(ty) => body.load_input(ty),
        1 => {
            let outer = body.offers.len();
            let value = body.variable(ty);
            body.offers.truncate(outer);
            value
        }
        5 | 6 => assignment(body, ty, depth),
        7 => conditional(body, ty, inner),
        8 | 9 => call::any(body, |result| result == ty, |body, ty| expression(body, ty, inner))
            .unwrap_or_else(|| expression(body, ty, inner)),
        10 | 11 if is_number(ty) => {
            let from = whole_type(body);
            let value = if body.one_in(4) { condition(body, inner) } else { expression(body, from, inner) };
            convert(body, &value, ty)
        }
        12 | 13 if is_whole(ty) => {
            let (value, offset) = (expression(body, ty, inner), body.rng().i32(-9..9));
            body.binary_int("add", &value, offset)
        }
        14.. if is_number(ty) => {
            let (left, right) = (expression(body, ty, inner), expression(body, ty, inner));
            operation(body, &left, &right)
        }
        _ => place(body, ty, depth).load(body),
    }
}

/// `?:`
fn conditional(body: &mut Body<'_, '_>, ty: Type, depth: u32) -> Value {
    let [then, otherwise, end] = ["then", "else", "end"].map(|stem| body.unique(stem));
    line!(body, "br {}, label %{then}, label %{otherwise}", condition(body, depth));
    body.start_block(&then);
    let first = format!("[ {:#}, %{} ]", expression(body, ty, depth), body.block);
    line!(body, "br label %{end}");
    body.start_block(&otherwise);
    let second = format!("[ {:#}, %{} ]", expression(body, ty, depth), body.block);
    go_to(body, &end);
    emit!(body, ty, "phi {ty} {first}, {second}")
}
