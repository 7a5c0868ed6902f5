//! Infers what a function does with memory and with its pointer arguments, and whether it unwinds and returns.
//!
//! The module's globals are frozen while functions are analysed, so what was inferred for a callee reaches a caller as
//! attributes of its calls. A function's calls of itself are taken to add nothing. Linear.

use super::{calls, is_exact, is_transparent};
use crate::alias::{self, ANYWHERE, Aliases, CAPTURES_ADDRESS, Object, Usage};
use crate::edges::{first_after_phis, may_loop};
use crate::inline::direct_callee;
use crate::pass;
use pilaster_ir::AttributeKind::*;
use pilaster_ir::*;

/// All memory but that which only other modules can reach.
const ACCESSIBLE: MemoryEffects = MemoryEffects(0xf3);
/// What an access to a global counts as. It might be `errno`.
const GLOBALS: MemoryEffects = MemoryEffects(0xf0);
const ACCESS_KINDS: [(AttributeKind, Usage); 3] =
    [(ReadNone, Usage::NONE), (ReadOnly, Usage::READ), (WriteOnly, Usage::WRITTEN)];

/// The call sites that a worker has made, by the one that it started from and what it added.
#[derive(Default)]
pub struct Scratch(HashMap<(CallSite, AttributeList), CallSite>);

/// The attributes that `function` can be shown to have.
pub fn infer(module: &Module, global: Global, scratch: &mut pass::Scratch, function: &Function) -> AttributeList {
    if !is_exact(module, global) || !is_transparent(module, global) {
        return AttributeList::EMPTY;
    }
    let has_pointers = function.arguments().iter().any(|&argument| function.ty(argument) == Type::PTR);
    if has_pointers {
        scratch.usages.compute(module, function);
    } else {
        scratch.usages.clear();
    }
    let aliases = Aliases { module, global, function, usages: &scratch.usages, hints: &mut scratch.hints };
    let own = module.attributes.set(of_function(&aliases));
    let of_parameter = |&argument: &Value| match scratch.usages.of(argument) {
        usage if function.ty(argument) != Type::PTR || usage.contains(Usage::ESCAPES) => AttributeSet::EMPTY,
        usage => module.attributes.set(of_pointer(usage)),
    };
    let parameters = SmallVec::<[AttributeSet; 8]>::from_iter(function.arguments().iter().map(of_parameter));
    module.attributes.list(own, AttributeSet::EMPTY, &parameters)
}

/// The attributes of a pointer parameter that does not escape.
pub fn of_pointer(usage: Usage) -> Attributes {
    let mut attributes = Attributes::default();
    attributes.set(Captures, AttributeValue::Int(if usage.contains(Usage::COMPARED) { CAPTURES_ADDRESS } else { 0 }));
    with_access(attributes, usage)
}

fn with_access(mut attributes: Attributes, usage: Usage) -> Attributes {
    for (kind, allowed) in ACCESS_KINDS {
        match usage & (Usage::READ | Usage::WRITTEN) == allowed {
            true => attributes.set(kind, AttributeValue::None),
            false => attributes.remove(kind),
        }
    }
    attributes
}

fn of_function(aliases: &Aliases<'_>) -> Attributes {
    let Aliases { module, global, function, .. } = *aliases;
    // `through_recursion` is what the arguments of its own calls point to.
    let (mut memory, mut through_recursion) = (0, 0);
    let (mut unwinds, mut stalls, mut returns, mut recurses) = (false, false, false, false);
    let mut must_progress = module.function_attributes(global).has(MustProgress);
    for inst in function.insts() {
        let opcode = function.opcode(inst);
        returns |= opcode == Opcode::Ret;
        if opcode.is_call() {
            let call = function.call(inst);
            recurses |= function.intrinsic(inst).is_none_or(|_| function.may_throw(module, inst))
                && !call.has_attribute(module, function, NoRecurse)
                || function.def(call.callee) == Def::Global(global);
            if direct_callee(module, function, inst) == Some(global) && module.call_sites[call.site].bundles.is_empty()
            {
                through_recursion |= of_arguments(aliases, inst, MemoryEffects::ANY.0);
                stalls = true;
                continue;
            }
        }
        let behaviour = function.behaviour(module, inst);
        unwinds |= behaviour.contains(Behaviour::THROWS) && !is_caught(function, inst);
        if behaviour.contains(Behaviour::STALLS) {
            stalls = true;
            // The promise does not bind a callee that has not made it too.
            must_progress &= opcode.is_call() && function.call(inst).has_attribute(module, function, MustProgress);
        }
        if memory != MemoryEffects::ANY.0 && behaviour.intersects(Behaviour::READS | Behaviour::WRITES) {
            memory |= of_row(aliases, inst);
        }
    }
    let memory = MemoryEffects(memory | through_recursion & everywhere(memory));
    let ends = (must_progress && !memory.writes()) || !(stalls || may_loop(function));
    let holding = [(NoUnwind, !unwinds), (NoReturn, !returns), (WillReturn, ends && returns), (NoRecurse, !recurses)];
    let mut attributes = holding.iter().filter(|kind| kind.1).fold(Attributes::default(), |all, kind| all.with(kind.0));
    if memory != MemoryEffects::ANY {
        attributes.set(Memory, AttributeValue::Int(memory.0));
    }
    attributes
}

/// What `effects` allows for the arguments' memory, for every kind of location.
fn everywhere(effects: u64) -> u64 {
    (effects & MemoryEffects::ARGUMENTS.0) * MemoryEffects::READ.0
}

/// Whether every exception from `inst` stops in this function. The unwinder passes over a pad that it does not match.
fn is_caught(function: &Function, inst: Inst) -> bool {
    let pad = function.targets(inst).get(1).filter(|_| function.opcode(inst) == Opcode::Invoke);
    let landing = pad.map(|&pad| first_after_phis(function, pad));
    let catches_all = |&clause: &Value| function.ty(clause) == Type::PTR && function.def(clause) == Def::Zero;
    landing
        .is_some_and(|row| function.opcode(row) == Opcode::LandingPad && function.operands(row).iter().any(catches_all))
}

/// What a caller can notice of a row's work on memory.
fn of_row(aliases: &Aliases<'_>, inst: Inst) -> u64 {
    let Aliases { module, function, .. } = *aliases;
    match function.view(inst) {
        View::Load { address, .. } if alias::is_plain(function, inst) => {
            locations(aliases, address) & MemoryEffects::READ.0
        }
        View::Store { address, .. } if alias::is_plain(function, inst) => {
            locations(aliases, address) & MemoryEffects::WRITE.0
        }
        View::Call(_) if function.intrinsic(inst) == Some(Intrinsic::Assume) => 0,
        View::Call(_) => {
            let effects = function.call_memory(module, inst).0;
            // The callee may have found one of this function's arguments in a global.
            let captured = effects >> 6 & MemoryEffects::ARGUMENTS.0;
            effects & !MemoryEffects::ARGUMENTS.0 | captured | of_arguments(aliases, inst, everywhere(effects))
        }
        _ => MemoryEffects::ANY.0,
    }
}

/// The part of `effects` that a call can have through its pointer arguments.
fn of_arguments(aliases: &Aliases<'_>, inst: Inst, effects: u64) -> u64 {
    let Aliases { module, function, .. } = *aliases;
    let operands = function.call(inst).operands.iter().enumerate();
    let pointers = operands.filter(|&(_, &operand)| module.types.is_pointer(module.types.scalar(function.ty(operand))));
    pointers.fold(0, |all, (index, &pointer)| {
        let usage = alias::of_argument(module, function, inst, index);
        let kind = |used, kind: MemoryEffects| if usage.contains(used) { kind.0 } else { 0 };
        let kinds = kind(Usage::READ, MemoryEffects::READ) | kind(Usage::WRITTEN, MemoryEffects::WRITE);
        all | locations(aliases, pointer) & effects & kinds
    })
}

/// The kinds of location that `pointer` may point to.
fn locations(aliases: &Aliases<'_>, pointer: Value) -> u64 {
    let (function, place) = (aliases.function, aliases.place(pointer, ANYWHERE));
    match place.object {
        Object::Private(object) | Object::Local(object) => match function.def(object) {
            Def::Inst(inst) if function.opcode(inst) == Opcode::Alloca => 0,
            Def::Argument(_) => MemoryEffects::ARGUMENTS.0,
            _ => ACCESSIBLE.0,
        },
        Object::Passed => MemoryEffects::ARGUMENTS.0,
        Object::Global(_) if place.constant => 0,
        Object::Global(_) => GLOBALS.0,
        Object::Shared | Object::Unknown => ACCESSIBLE.0,
    }
}

/// Gives each direct call what has been `inferred` for its callee, and returns whether that changed any.
pub fn annotate_calls(
    module: &Module,
    scratch: &mut Scratch,
    function: &mut Function,
    inferred: impl Fn(Global) -> AttributeList,
) -> bool {
    let annotated = calls(function).filter_map(|call| {
        let (added, site) = (inferred(direct_callee(module, function, call)?), function.call(call).site);
        let data =
            Some(&module.call_sites[site]).filter(|data| added != AttributeList::EMPTY && data.bundles.is_empty())?;
        let new = *scratch.0.entry((site, added)).or_insert_with(|| {
            let attributes = strengthened(module, data.attributes, added);
            module.call_sites.intern(CallSiteData { attributes, ..data.clone() })
        });
        (new != site).then_some((call, new))
    });
    let annotated = SmallVec::<[(Inst, CallSite); 16]>::from_iter(annotated);
    annotated.iter().for_each(|&(call, site)| function.set_detail(call, site));
    !annotated.is_empty()
}

/// Adds `added` to the attributes of the function `global`, and returns whether that changed them.
pub fn declare(module: &mut Module, global: Global, added: AttributeList) -> bool {
    let old = module.globals[global].attributes();
    let new = if added == AttributeList::EMPTY { old } else { strengthened(module, old, added) };
    if let GlobalKind::Function { attributes, .. } = &mut module.globals[global].kind {
        *attributes = new;
    }
    new != old
}

/// The list that promises all that `list` and `added` do.
fn strengthened(module: &Module, list: AttributeList, added: AttributeList) -> AttributeList {
    let table = &module.attributes;
    let (list, added) = (&table[list], &table[added]);
    let function = both(&table[list.function], &table[added.function]);
    let writes_arguments = function.memory().intersect(MemoryEffects::ARGUMENTS).writes();
    let parameters = (0..list.parameters.len().max(added.parameters.len())).map(|index| {
        let (old, added) = (list.parameter(index), added.parameter(index));
        let is_callers = [InAlloca, Preallocated].into_iter().any(|kind| table[old].has(kind));
        if is_callers || (added == AttributeSet::EMPTY && !table[old].has(Writable)) {
            return old;
        }
        let mut parameter = both(&table[old], &table[added]);
        if !writes_arguments || parameter.has(ReadNone) || parameter.has(ReadOnly) {
            parameter.remove(Writable);
        }
        table.set(parameter)
    });
    let parameters = SmallVec::<[AttributeSet; 8]>::from_iter(parameters);
    let result = match added.result {
        AttributeSet::EMPTY => list.result,
        result => table.set(both(&table[list.result], &table[result])),
    };
    table.list(table.set(function), result, &parameters)
}

fn both(first: &Attributes, second: &Attributes) -> Attributes {
    let mut all = first.clone();
    all.merge(second);
    for kind in [Memory, Captures] {
        if let Some((first, second)) = first.int(kind).zip(second.int(kind)) {
            all.set(kind, AttributeValue::Int(first & second));
        }
    }
    let promised = ACCESS_KINDS.iter().filter(|access| all.has(access.0));
    let usage = promised.fold(Usage::ANY, |usage, access| usage & access.1);
    with_access(all, usage)
}
