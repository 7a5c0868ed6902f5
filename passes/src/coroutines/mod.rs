//! Splits C++20 coroutines, as LLVM's switch lowering does, and lowers every `llvm.coro` intrinsic.
//!
//! A coroutine becomes three functions: the *ramp*, which keeps its name and runs to the first suspension, and one
//! each to resume and to destroy it. Their frame starts with the addresses of those two, and then has the promise;
//! code from other compilers relies on that much. The pass must come before any inlining, and is linear but for one
//! liveness walk per value.

mod frame;
mod handles;
mod shape;
mod split;
mod storage;

use crate::schedule::{self, Scheduler};
use crate::signatures::{edit_attributes, without};
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Where a frame has the function that resumes it, which is null once the coroutine is done.
const RESUME_OFFSET: i64 = 0;
const DESTROY_OFFSET: i64 = 8;
const HEADER_SIZE: u64 = 16;
const POINTER_ALIGN: Align = Align::at_least(8);

fn is_coroutine_intrinsic(intrinsic: Intrinsic) -> bool {
    (Intrinsic::CoroId..=Intrinsic::CoroSubfnAddr).contains(&intrinsic)
}

/// Whether the module has a coroutine or declares an intrinsic for one.
/// Such a module cannot be compiled one function at a time.
pub fn has_coroutines(module: &Module) -> bool {
    let is_declared = |&intrinsic| {
        module.constants.contains(&ConstantData { ty: Type::PTR, kind: ConstantKind::Intrinsic(intrinsic) })
    };
    // Text may call an intrinsic without declaring it.
    let is_coroutine = |global| module.function_attributes(global).has(AttributeKind::PresplitCoroutine);
    Intrinsic::ALL.iter().filter(|&&intrinsic| is_coroutine_intrinsic(intrinsic)).any(is_declared)
        || module.globals.keys().any(is_coroutine)
}

/// The calls of coroutine intrinsics.
fn intrinsic_calls(function: &Function) -> Vec<(Inst, Intrinsic)> {
    let calls = function.insts().filter_map(|inst| Some((inst, function.intrinsic(inst)?)));
    calls.filter(|call| is_coroutine_intrinsic(call.1)).collect()
}

pub(crate) fn run(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    if !has_coroutines(&program.module) {
        return Ok(false);
    }
    ensure_feature!("coroutines", "a coroutine");
    refuse_other_kinds(&program.module)?;
    let calls = scheduler.map(program, &schedule::definitions(program), |_, _, body| Ok(intrinsic_calls(body)))?;
    let calls = Vec::from_iter(calls.into_iter().filter(|(_, calls)| !calls.is_empty()));
    let has = |calls: &[(Inst, Intrinsic)], wanted| calls.iter().any(|call| call.1 == wanted);
    let idle = calls.iter().any(|(_, calls)| has(calls, Intrinsic::CoroNoop)).then(|| handles::add_idle_frame(program));
    let mut parts = HashMap::default();
    for &(global, _) in calls.iter().filter(|(_, calls)| has(calls, Intrinsic::CoroId)) {
        parts.insert(global, [".resume", ".destroy"].map(|suffix| declare_part(program, global, suffix)));
    }
    let (module, users) = (&program.module, Vec::from_iter(calls.iter().map(|user| user.0)));
    let lowered = scheduler.map(program, &users, |worker, global, body| {
        let (mut function, storage) = (body.clone(), &mut worker.scratch.edit);
        let mut bodies = Vec::new();
        if let Some(&parts) = parts.get(&global) {
            let split =
                split::run(module, global, &mut function, parts, storage).map_err(|error| error.in_global(global))?;
            bodies.extend(parts.into_iter().zip(split));
        }
        bodies.push((global, function));
        for (_, body) in &mut bodies {
            handles::lower(module, body, idle, storage).map_err(|error| error.in_global(global))?;
        }
        Ok(bodies)
    })?;
    for (global, body) in lowered.into_iter().flat_map(|lowered| lowered.1) {
        program.bodies[global] = Some(Box::new(body.compact_copy()));
        edit_attributes(&mut program.module, global, |own| own.remove(AttributeKind::PresplitCoroutine));
    }
    Ok(!users.is_empty())
}

/// The intrinsics of the other lowerings are not in the table of intrinsics, so they stay declarations.
fn refuse_other_kinds(module: &Module) -> Result<()> {
    match module.globals.keys().map(|global| module.global_name(global)).find(|name| name.starts_with(b"llvm.coro.")) {
        Some(name) => bail!("`{}` is not supported; only the coroutines of C++ are", String::from_utf8_lossy(name)),
        None => Ok(()),
    }
}

/// Adds a function that takes a frame, with no body yet.
fn declare(program: &mut Program, name: &[u8], attributes: AttributeSet, personality: Option<Constant>) -> Global {
    let module = &mut program.module;
    let attributes = module.attributes.list(attributes, AttributeSet::EMPTY, &[]);
    let kind = GlobalKind::Function { defined: true, convention: Convention::C, attributes, personality };
    let data = GlobalData::new(module.add_name(name), module.types.function(Type::VOID, &[Type::PTR], false), kind);
    program.bodies.push(None);
    module.globals.push(GlobalData { linkage: Linkage::Internal, ..data })
}

fn declare_part(program: &mut Program, ramp: Global, suffix: &str) -> Global {
    use AttributeKind::*;
    let module = &program.module;
    let name = match module.global_name(ramp) {
        [] => Vec::new(),
        name => [name, suffix.as_bytes()].concat(),
    };
    // What is known of the ramp need not hold for the rest of the body.
    let promises =
        [PresplitCoroutine, AlwaysInline, NoReturn, NoUnwind, WillReturn, NoRecurse, Memory, AllocSize, AllocKind];
    let attributes =
        without(&module.attributes, module.attributes[module.globals[ramp].attributes()].function, &promises);
    let personality = program.bodies[ramp].as_ref().and_then(|body| body.personality(module, ramp));
    let part = declare(program, &name, attributes, personality);
    program.module.globals[part].section = program.module.globals[ramp].section;
    part
}
