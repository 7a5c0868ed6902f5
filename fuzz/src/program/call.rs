//! Signatures, and both ends of a call.

use super::Program;
use super::body::{Body, Value};
use super::types::{DOUBLE, FLOAT, I8, I16, I32, I64, POINTER, Type, joined, one_of};

#[derive(Clone, Copy)]
enum Parameter {
    /// With an attribute, or none.
    Direct(Type, &'static str),
    /// The address of a slot, which the callee may change.
    Reference(Type),
    /// The address of a copy of a slot.
    Copied(Type),
}

impl Parameter {
    fn spelling(self) -> String {
        match self {
            Parameter::Direct(ty, attribute) => format!("{ty}{attribute}"),
            Parameter::Reference(_) => "ptr".into(),
            Parameter::Copied(ty) => format!("ptr byval({ty})"),
        }
    }
}

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    convention: &'static str,
    /// An `i64` is the hash.
    pub result: Type,
    result_attribute: &'static str,
    parameters: Vec<Parameter>,
    /// What every call passes after the parameters.
    variadic: Vec<Type>,
    throws: bool,
    /// It takes so little time that calls of it are not rationed.
    is_leaf: bool,
}

impl Signature {
    pub fn random(program: &mut Program<'_>, is_leaf: bool) -> Self {
        let Program { rng, palette, .. } = program;
        let extension = |rng: &mut _, ty: Type| match ty.is_int() && ty.lanes == 0 && ty.width() < 32 {
            true => one_of(rng, &["", " signext", " zeroext"]),
            false => "",
        };
        let most = one_of(rng, &[3, 3, 8, 20]);
        let parameters = Vec::from_iter((0..rng.usize(..=most)).map(|_| match (one_of(rng, palette), rng.u32(..12)) {
            (ty, 0) if ty != POINTER => Parameter::Reference(ty),
            (ty, 1) => Parameter::Copied(ty),
            (ty, _) => Parameter::Direct(ty, extension(rng, ty)),
        }));
        let result = Some(one_of(rng, palette)).filter(|&ty| ty != POINTER && rng.u32(..3) > 0).unwrap_or(I64);
        // Only C's types have a place in an argument list.
        let is_of_c = |ty: &Type| [I8, I16, I32, I64, FLOAT, DOUBLE, POINTER].contains(ty);
        let count = if palette.iter().all(is_of_c) && rng.u32(..5) == 0 { rng.usize(1..14) } else { 0 };
        let variadic = Vec::from_iter((0..count).map(|_| one_of(rng, &[I32, I64, DOUBLE])));
        let conventions = ["fastcc ", "fastcc ", "fastcc ", "coldcc ", "preserve_mostcc ", "preserve_nonecc "];
        let convention = if variadic.is_empty() && rng.u32(..4) == 0 { one_of(rng, &conventions) } else { "" };
        let throws = program.throws && rng.bool();
        let (result_attribute, name) =
            (extension(rng, result), format!("{}.f{}", program.prefix, program.functions.len()));
        Self { name, convention, result, result_attribute, parameters, variadic, throws, is_leaf }
    }

    fn start(&self) -> String {
        format!("{}{} {}", self.convention, self.result_attribute, self.result).trim_start().into()
    }

    /// Offers the arguments to `body`, and gives the text of the definition up to its brace.
    pub fn define(&self, body: &mut Body<'_, '_>) -> String {
        let mut parameters = Vec::from_iter((0..).zip(&self.parameters).map(|(index, &parameter)| {
            let name = format!("%a{index}");
            match parameter {
                Parameter::Direct(ty, _) => body.offer(Value { ty, name }),
                Parameter::Reference(ty) | Parameter::Copied(ty) => body.places.slots.push((ty, Value::pointer(name))),
            }
            format!("{} %a{index}", parameter.spelling())
        }));
        if !self.variadic.is_empty() {
            parameters.push("...".into());
            let list = emit!(body, POINTER, "alloca [3 x i64], align 16");
            line!(body, "{}", body.intrinsic_call("void", "va_start", &[POINTER], &[&list]));
            for &ty in &self.variadic {
                let argument = emit!(body, ty, "va_arg {list}, {ty}");
                body.offer(argument);
            }
            line!(body, "{}", body.intrinsic_call("void", "va_end", &[POINTER], &[&list]));
        }
        let (linkage, inlining) = (body.one_of(&["", "internal "]), body.one_of(&["", " noinline"]));
        let unwinding = if !self.throws && body.one_in(3) { " nounwind" } else { "" };
        let frame =
            body.one_of(&["", "", "", " sspstrong", " \"frame-pointer\"=\"all\"", " \"frame-pointer\"=\"all\""]);
        let (start, end) = (self.start(), body.program.header_end());
        body.throws = self.throws;
        format!("define {linkage}{start} {}({}){inlining}{unwinding}{frame}{end}", self.name, joined(parameters))
    }
}

pub fn statement(body: &mut Body<'_, '_>) {
    if let Some(result) = any(body, |_| true, |body, ty| body.operand(ty)) {
        body.offer(result);
    }
}

/// Calls a function whose result is `wanted`. It was defined earlier, so that there is no recursion.
pub fn any(
    body: &mut Body<'_, '_>,
    wanted: impl Fn(Type) -> bool,
    argument: impl Fn(&mut Body<'_, '_>, Type) -> Value,
) -> Option<Value> {
    let functions = &body.program.functions;
    let fits = |&index: &usize| wanted(functions[index].result) && (functions[index].is_leaf || body.calls_left > 0);
    let callees = Vec::from_iter((0..functions.len()).filter(fits));
    let callee = body.rng().choice(callees)?;
    body.calls_left -= u32::from(!body.program.functions[callee].is_leaf);
    Some(call(body, callee, argument))
}

pub fn call(body: &mut Body<'_, '_>, callee: usize, argument: impl Fn(&mut Body<'_, '_>, Type) -> Value) -> Value {
    let signature = body.program.functions[callee].clone();
    let mut arguments = Vec::from_iter(signature.parameters.iter().map(|&parameter| {
        let value = match parameter {
            Parameter::Direct(ty, _) => argument(body, ty),
            Parameter::Reference(ty) | Parameter::Copied(ty) => body.slot(ty),
        };
        format!("{} {value:#}", parameter.spelling())
    }));
    arguments.extend(signature.variadic.iter().map(|&ty| argument(body, ty).to_string()));
    let types = signature.parameters.iter().map(|parameter| match parameter {
        Parameter::Direct(ty, _) => *ty,
        _ => POINTER,
    });
    let types = Vec::from_iter(types);
    let mut callee = Value::pointer(signature.name.clone());
    if body.one_in(6) {
        let holder = format!("{}.callee{}", body.program.prefix, body.program.globals.len());
        body.program.globals.push(format!("{holder} = global {callee}\n"));
        callee = emit!(body, POINTER, "load ptr, ptr {holder}");
    }
    // `tail` promises that the callee does not see this function's stack.
    let tail = if !types.contains(&POINTER) && body.one_in(2) { "tail " } else { "" };
    let fixed = String::from_iter(types.iter().map(|ty| format!("{ty}, ")));
    let variadic = if signature.variadic.is_empty() { String::new() } else { format!("({fixed}...) ") };
    let call = format!("{} {variadic}{callee:#}({})", signature.start(), joined(arguments));
    if signature.throws || body.pad.is_some() && body.one_in(2) {
        body.throwing_call(signature.result, &call)
    } else {
        emit!(body, signature.result, "{tail}call {call}")
    }
}
