//! Functions as a front end writes them: structured statements over variables in stack slots, with lifetime markers.
//!
//! No value outlives its statement, so nothing is on offer between two of them, and the hash has a slot as well.

mod expression;

use super::body::{Body, Value};
use super::call::{self, Signature};
use super::types::{I8, I32, I64, POINTER, Type};
use super::{Program, control, unwind};
use expression::{assignment, condition, expression};

const MAX_DEPTH: u32 = 3;
/// Of a loop that holds any statement, and of one that only assigns.
const MAX_TRIPS: [u32; 2] = [4, 40];

/// What encloses the statement that is being written.
#[derive(Default)]
pub struct Scopes {
    /// Variables with lifetime markers.
    marked: Vec<Value>,
    loops: Vec<Loop>,
}

struct Loop {
    /// Only the loop itself writes it, and it stays within `0..=most`.
    counter: (Type, Value),
    most: u32,
    /// Where `break` and `continue` go, and how many marked variables are alive there.
    exits: [String; 2],
    marked: usize,
}

pub fn function(program: &mut Program<'_>, signature: &Signature) -> String {
    let mut body = Body::new(program, signature.name.clone());
    let header = signature.define(&mut body);
    body.prologue += "  %hash = alloca i64\n  store i64 1, ptr %hash\n";
    for parameter in std::mem::take(&mut body.offers) {
        let address = new_variable(&mut body, parameter.value.ty);
        line!(body, "store {}, {address}", parameter.value);
        body.places.slots.push((parameter.value.ty, address));
    }
    for _ in 0..body.one_of(&[1, 3, 6, 14]) {
        declare(&mut body, false);
    }
    for _ in 0..body.rng().u32(2..10) {
        statement(&mut body);
    }
    go_to(&mut body, "return");
    body.hash = emit!(body, I64, "load i64, ptr %hash");
    control::leave(&mut body, signature.result);
    format!("{header} {{\nentry:\n{}{}}}\n\n", body.prologue, body.text)
}

fn new_variable(body: &mut Body<'_, '_>, ty: Type) -> Value {
    body.in_prologue(|body| match ty.bits() / 8 {
        // As rustc has it.
        size @ (1 | 2 | 4 | 8) if ty.is_plain_bytes() && body.one_in(4) => {
            emit!(body, POINTER, "alloca [{size} x i8], align {size}")
        }
        _ => emit!(body, POINTER, "alloca {ty}"),
    })
}

fn mark(body: &mut Body<'_, '_>, marker: &str, variable: &Value) {
    line!(body, "{}", body.intrinsic_call("void", marker, &[POINTER], &[variable]));
}

fn declare(body: &mut Body<'_, '_>, is_marked: bool) -> Value {
    let ty = body.any_type();
    let (value, address) = (expression(body, ty, 1), new_variable(body, ty));
    if is_marked {
        mark(body, "lifetime.start", &address);
        body.scopes.marked.push(address.clone());
    }
    line!(body, "store {value}, {address}");
    body.places.slots.push((ty, address.clone()));
    address
}

fn go_to(body: &mut Body<'_, '_>, label: &str) {
    line!(body, "br label %{label}");
    body.start_block(label);
}

/// Runs code that offers values and folds them into the hash, as all code outside this module does.
fn with_hash<'p, 's>(body: &mut Body<'p, 's>, write: impl FnOnce(&mut Body<'p, 's>)) {
    let resting = body.hash.clone();
    body.hash = emit!(body, I64, "load i64, ptr %hash");
    write(body);
    body.digest_unused(0);
    line!(body, "store {}, ptr %hash", body.hash);
    body.offers.clear();
    body.hash = resting;
}

fn statement(body: &mut Body<'_, '_>) {
    let kinds = if body.depth < MAX_DEPTH { 20 } else { 11 };
    match body.rng().u32(..kinds) {
        0..5 => {
            let ty = body.any_type();
            assignment(body, ty, 3);
        }
        5 | 6 => {
            let ty = body.any_type();
            let value = expression(body, ty, 3);
            with_hash(body, |body| body.digest(&value));
        }
        7 | 8 => {
            if let Some(result) = call::any(body, |_| true, |body, ty| expression(body, ty, 2)) {
                with_hash(body, |body| body.digest(&result));
            }
        }
        9 => other_statements(body),
        10 if body.program.throws => with_hash(body, unwind::raise),
        10 => other_statements(body),
        11..14 => choice(body),
        14..17 => repetition(body),
        17 => switch(body),
        18 if body.program.throws => attempt(body),
        _ => block(body),
    }
}

/// `try` and `catch`.
fn attempt(body: &mut Body<'_, '_>) {
    let resting = body.hash.clone();
    unwind::attempt(body, I8, |body| {
        block(body);
        with_hash(body, unwind::raise);
        Value::int(I8, 0)
    });
    body.hash = resting;
}

/// A few of the program's other statements, on values that come from variables and go to one.
fn other_statements(body: &mut Body<'_, '_>) {
    let inputs = [(); 3].map(|()| {
        let ty = body.any_type();
        expression(body, ty, 1)
    });
    with_hash(body, |body| {
        inputs.into_iter().for_each(|input| body.offer(input));
        let count = body.rng().usize(1..3);
        body.statements(count);
        let ty = body.any_type();
        line!(body, "store {}, {}", body.variable(ty), body.slot(ty));
    });
}

/// Statements in braces, with variables of their own.
fn block(body: &mut Body<'_, '_>) {
    let (outer, is_marked) = (body.scopes.marked.len(), body.program.marks_lifetimes);
    let variables = Vec::from_iter((0..body.one_of(&[0, 0, 1, 2])).map(|_| declare(body, is_marked)));
    body.depth += 1;
    (0..body.rng().u32(1..4)).for_each(|_| statement(body));
    body.depth -= 1;
    for variable in variables {
        let index = body.places.slots.iter().position(|slot| slot.1.name == variable.name);
        let (ty, _) = body.places.slots.remove(index.expect("it was declared above"));
        let value = emit!(body, ty, "load {ty}, {variable}");
        with_hash(body, |body| body.digest(&value));
    }
    end_lifetimes(body, outer);
    body.scopes.marked.truncate(outer);
}

fn end_lifetimes(body: &mut Body<'_, '_>, first: usize) {
    for index in (first..body.scopes.marked.len()).rev() {
        mark(body, "lifetime.end", &body.scopes.marked[index].clone());
    }
}

/// An `if`, whose first arm may end in `break`, `continue` or `return`.
fn choice(body: &mut Body<'_, '_>) {
    let [then, otherwise, end] = ["then", "else", "end"].map(|stem| body.unique(stem));
    let has_else = body.one_in(2);
    branch_on(body, &then, if has_else { &otherwise } else { &end }, 2);
    body.start_block(&then);
    block(body);
    let exit = body.rng().usize(..12);
    let (target, alive) = match body.scopes.loops.last() {
        Some(innermost) if exit < 4 => (innermost.exits[exit % 2].clone(), innermost.marked),
        _ if exit == 4 => ("return".into(), 0),
        _ => (end.clone(), body.scopes.marked.len()),
    };
    end_lifetimes(body, alive);
    line!(body, "br label %{target}");
    if has_else {
        body.start_block(&otherwise);
        block(body);
        line!(body, "br label %{end}");
    }
    body.start_block(&end);
}

/// Ends the block with a condition, which may have `&&` and `||` in it.
fn branch_on(body: &mut Body<'_, '_>, then: &str, otherwise: &str, depth: u32) {
    if depth > 0 && body.one_in(3) {
        let rest = body.unique("rest");
        let (first, second) = if body.one_in(2) { (&*rest, otherwise) } else { (then, &*rest) };
        branch_on(body, first, second, depth - 1);
        body.start_block(&rest);
        branch_on(body, then, otherwise, depth - 1);
    } else {
        line!(body, "br {}, label %{then}, label %{otherwise}", condition(body, 2));
    }
}

/// A `switch`, in which some cases fall through.
fn switch(body: &mut Body<'_, '_>) {
    let labels = Vec::from_iter((0..body.rng().u32(3..7)).map(|_| body.unique("case")));
    let (end, value) = (&labels[labels.len() - 1], expression(body, I32, 2));
    let value = body.binary_int("and", &value, 7);
    let cases = String::from_iter((0..7).map(|key| format!(" i32 {key}, label %{}", labels[key * 5 % labels.len()])));
    line!(body, "switch {value}, label %{} [{cases} ]", labels[0]);
    for pair in labels.windows(2) {
        body.start_block(&pair[0]);
        let ty = body.any_type();
        if body.one_in(4) {
            block(body)
        } else {
            drop(assignment(body, ty, 1))
        }
        line!(body, "br label %{}", if body.one_in(3) { &pair[1] } else { end });
    }
    body.start_block(end);
}

/// A `for` loop that counts up or down. A long one only assigns, which is what the vectorizer takes.
fn repetition(body: &mut Body<'_, '_>) {
    if body.scopes.loops.len() == 2 {
        return;
    }
    let [test, inside, next, end] = ["test", "inside", "next", "end"].map(|stem| body.unique(stem));
    let (ty, is_long, is_upward) = (body.one_of(&[I32, I32, I64]), body.one_in(3), !body.one_in(4));
    let most = body.rng().u32(2..=MAX_TRIPS[usize::from(is_long)]);
    let (counter, limit) = (new_variable(body, ty), new_variable(body, ty));
    let count = if body.one_in(2) {
        Value::int(ty, most)
    } else {
        let any = expression(body, ty, 1);
        body.binary_int("urem", &any, most + 1)
    };
    let (start, bound) = if is_upward { (Value::int(ty, 0), count) } else { (count, Value::int(ty, 0)) };
    line!(body, "store {start}, {counter}\n  store {bound}, {limit}");
    go_to(body, &test);
    let (index, bound) = (emit!(body, ty, "load {ty}, {counter}"), emit!(body, ty, "load {ty}, {limit}"));
    let predicate = body.one_of(if is_upward { &["slt", "slt", "ult", "ne"] } else { &["sgt", "sgt", "ugt", "ne"] });
    line!(body, "br {}, label %{inside}, label %{end}", body.compare(&format!("icmp {predicate}"), &index, &bound));
    body.start_block(&inside);

    let (exits, marked, calls) = ([end.clone(), next.clone()], body.scopes.marked.len(), body.calls_left);
    body.scopes.loops.push(Loop { counter: (ty, counter.clone()), most, exits, marked });
    body.calls_left = 0;
    if is_long {
        (0..body.rng().u32(1..3)).for_each(|_| expression::sweep(body));
    } else {
        block(body);
    }
    body.calls_left = calls;
    body.scopes.loops.pop();

    go_to(body, &next);
    let index = emit!(body, ty, "load {ty}, {counter}");
    line!(body, "store {}, {counter}", body.binary_int("add nsw", &index, if is_upward { 1 } else { -1 }));
    line!(body, "br label %{test}");
    body.start_block(&end);
}
