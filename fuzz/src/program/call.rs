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
}

impl Signature {
    pub fn random(program: &mut Program<'_>) -> Self {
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
        let convention = if variadic.is_empty() && rng.u32(..4) == 0 { "fastcc " } else { "" };
        let (result_attribute, name) =
            (extension(rng, result), format!("{}.f{}", program.prefix, program.functions.len()));
        Self { name, convention, result, result_attribute, parameters, variadic }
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
        let frame = body.one_of(&["", "", " nounwind", " \"frame-pointer\"=\"all\""]);
        let (start, features) = (self.start(), body.program.features);
        format!("define {linkage}{start} {}({}){inlining}{frame}{features}", self.name, joined(parameters))
    }
}

/// Calls a function that was defined earlier, so that there is no recursion.
pub fn statement(body: &mut Body<'_, '_>) {
    let count = body.program.functions.len();
    if count > 0 && body.calls_left > 0 {
        body.calls_left -= 1;
        let callee = body.rng().usize(..count);
        call(body, callee);
    }
}

pub fn call(body: &mut Body<'_, '_>, callee: usize) {
    let signature = body.program.functions[callee].clone();
    let mut arguments = Vec::from_iter(signature.parameters.iter().map(|&parameter| {
        let value = match parameter {
            Parameter::Direct(ty, _) => body.operand(ty),
            Parameter::Reference(ty) | Parameter::Copied(ty) => body.slot(ty),
        };
        format!("{} {value:#}", parameter.spelling())
    }));
    arguments.extend(signature.variadic.iter().map(|&ty| body.operand(ty).to_string()));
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
    let result =
        emit!(body, signature.result, "{tail}call {} {variadic}{callee:#}({})", signature.start(), joined(arguments));
    body.offer(result);
}
