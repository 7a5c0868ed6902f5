//! Exceptions, thrown and caught through the C++ library.
//!
//! One that nothing in a function catches leaves it only if its signature says that it throws.

use super::body::{Body, Value};
use super::types::{I32, I64, POINTER, Type, joined};
use super::{Statement, call};

pub const STATEMENTS: &[Statement] = &[raise, attempt_statements];

pub const PERSONALITY: &str = " personality ptr @__gxx_personality_v0";

/// `@raise` throws its argument if the condition holds: as an `int` if it is odd, and else as an `unsigned`.
pub const SUPPORT: &str = "
@_ZTIi = external constant ptr
@_ZTIj = external constant ptr
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64) nounwind
declare void @__cxa_throw(ptr, ptr, ptr) noreturn
declare ptr @__cxa_begin_catch(ptr) nounwind
declare void @__cxa_end_catch()

define internal i32 @raise(i1 %condition, i32 %value) {
entry:
  br i1 %condition, label %throw, label %done
throw:
  %object = call ptr @__cxa_allocate_exception(i64 4)
  store i32 %value, ptr %object
  %is_odd = trunc i32 %value to i1
  %type = select i1 %is_odd, ptr @_ZTIi, ptr @_ZTIj
  call void @__cxa_throw(ptr %object, ptr %type, ptr null)
  unreachable
done:
  ret i32 %value
}
";

/// A landing pad that is yet to be written.
pub struct Pad {
    label: String,
    /// Of the value that each edge brings along.
    ty: Type,
    edges: Vec<Edge>,
}

struct Edge {
    from: String,
    hash: Value,
    value: Value,
}

impl Body<'_, '_> {
    /// Writes a call that may throw. `call` is its text after the opcode.
    pub fn throwing_call(&mut self, ty: Type, call: &str) -> Value {
        if let Some(mut pad) = self.pad.take() {
            let latest = self.offers.iter().rfind(|offer| offer.value.ty == pad.ty).map(|offer| offer.value.clone());
            let (value, next) = (latest.unwrap_or_else(|| self.constant(pad.ty)), self.unique("returned"));
            pad.edges.push(Edge { from: self.block.clone(), hash: self.hash.clone(), value });
            let result = emit!(self, ty, "invoke {call} to label %{next} unwind label %{}", pad.label);
            self.start_block(&next);
            self.pad = Some(pad);
            result
        } else if self.throws {
            emit!(self, ty, "call {call}")
        } else {
            attempt(self, ty, |body| body.throwing_call(ty, call))
        }
    }

    fn merge(&mut self, edges: &[Edge]) -> Value {
        let mut phi = |part: fn(&Edge) -> &Value| {
            let (first, entries) =
                (part(&edges[0]), edges.iter().map(|it| format!("[ {:#}, %{} ]", part(it), it.from)));
            // Front-end code keeps everything in memory, and has no phi.
            if first.name.starts_with('%') && edges.len() == 1 || edges.iter().any(|it| part(it).name != first.name) {
                emit!(self, first.ty, "phi {} {}", first.ty, joined(entries))
            } else {
                first.clone()
            }
        };
        let (hash, value) = (phi(|edge| &edge.hash), phi(|edge| &edge.value));
        self.hash = hash;
        value
    }
}

/// A `try` around `inside`. Gives the value of that, or else one that was at hand when the exception came.
pub fn attempt<'p, 's>(body: &mut Body<'p, 's>, ty: Type, inside: impl FnOnce(&mut Body<'p, 's>) -> Value) -> Value {
    let (label, outer_offers) = (body.unique("pad"), body.offers.len());
    let outer_pad = body.pad.replace(Pad { label, ty, edges: Vec::new() });
    let value = inside(body);
    let pad = std::mem::replace(&mut body.pad, outer_pad).expect("it was put there above");
    let Some(last) = pad.edges.last() else { return value };
    body.digest_unused(outer_offers);
    body.offers.truncate(outer_offers);
    let mut normal = Edge { from: body.block.clone(), hash: body.hash.clone(), value };
    let join = match body.text.strip_suffix(&format!("{}:\n", body.block)) {
        // The last `invoke` goes straight to the join, so a phi may be the only user of its result.
        Some(before) if before.ends_with(&format!("%{}\n", pad.label)) => {
            body.text.truncate(before.len());
            std::mem::replace(&mut normal.from, last.from.clone())
        }
        _ => {
            let join = body.unique("join");
            line!(body, "br label %{join}");
            join
        }
    };
    body.start_block(&pad.label);
    let value = body.merge(&pad.edges);
    handle(body);
    line!(body, "br label %{join}");
    let caught = Edge { from: body.block.clone(), hash: body.hash.clone(), value };
    body.start_block(&join);
    body.merge(&[normal, caught])
}

/// The landing pad, and a handler that leaves what it has caught in the stored hash.
fn handle(body: &mut Body<'_, '_>) {
    let passes_on = body.throws && body.pad.is_none() && body.one_in(2);
    let other = if passes_on { "cleanup catch ptr @_ZTIi" } else { "catch ptr @_ZTIi catch ptr null" };
    let pair = format!("{{ ptr, i32 }} {:#}", emit!(body, I64, "landingpad {{ ptr, i32 }} {other}"));
    let (exception, selector) =
        (emit!(body, POINTER, "extractvalue {pair}, 0"), emit!(body, I32, "extractvalue {pair}, 1"));
    let wanted = body.intrinsic(I32, "eh.typeid.for", &[POINTER], &[&Value::pointer("@_ZTIi".into())]);
    let is_int = body.compare("icmp eq", &selector, &wanted);
    body.record(&is_int);
    if passes_on {
        let [handler, resume] = ["handler", "resume"].map(|stem| body.unique(stem));
        line!(body, "br {is_int}, label %{handler}, label %{resume}");
        body.start_block(&resume);
        line!(body, "resume {pair}");
        body.start_block(&handler);
    }
    let object = emit!(body, POINTER, "call ptr @__cxa_begin_catch({exception})");
    let thrown = emit!(body, I32, "load i32, {object}");
    line!(body, "call void @__cxa_end_catch()");
    body.record(&thrown);
}

pub fn raise(body: &mut Body<'_, '_>) {
    let (condition, value) = (body.condition(), body.operand(I32));
    let result = body.throwing_call(I32, &format!("i32 @raise({condition}, {value})"));
    body.offer(result);
}

fn attempt_statements(body: &mut Body<'_, '_>) {
    if body.depth > 1 {
        return;
    }
    let ty = body.any_type();
    let value = attempt(body, ty, |body| {
        for _ in 0..body.one_of(&[1, 2, 3]) {
            body.nested(2);
            if body.one_in(2) { raise(body) } else { call::statement(body) }
        }
        body.operand(ty)
    });
    body.offer(value);
}
