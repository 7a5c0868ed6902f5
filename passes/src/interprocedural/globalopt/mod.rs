//! Runs constructors at compile time, and makes the most of local variables whose every use is in sight.
//!
//! One that is never written becomes a constant, and its loads fold. One that is never read loses its stores. Linear,
//! as evaluation has a budget.

mod evaluator;
mod memory;

use super::references::References;
use super::simplify_each;
use crate::alias::{self, ANYWHERE, Aliases, Object, Usage, Usages};
use crate::hints::Hints;
use crate::schedule::{self, Scheduler};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Zeros take no room in a file while they are variable, but do as a constant.
const MAX_CONSTANT_ZEROS: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Finding {
    Nothing,
    NeverWritten,
    NeverRead,
}

pub fn run(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let mut changed = run_constructors(program);
    let references = References::with_usages(scheduler, program)?;
    let module = &mut program.module;
    let mut findings = Column::filled(module.globals.len(), Finding::Nothing);
    for (global, incoming) in references.to.entries() {
        let data = &module.globals[global];
        let GlobalKind::Variable { initializer: Some(value), constant, externally_initialized: false } = data.kind
        else {
            continue;
        };
        if !data.linkage.is_local()
            || data.section.is_some()
            || incoming.is_named
            || incoming.usage.contains(Usage::ESCAPES)
        {
            continue;
        }
        let is_bulky = module.constants[value].kind == ConstantKind::Zero
            && module.types.size(data.value_type) > MAX_CONSTANT_ZEROS;
        let data = &mut module.globals[global];
        if !incoming.usage.contains(Usage::COMPARED) {
            changed |= core::mem::replace(&mut data.unnamed_addr, UnnamedAddr::Global) != UnnamedAddr::Global;
        }
        if !constant && !is_bulky && !incoming.usage.contains(Usage::WRITTEN) {
            data.kind =
                GlobalKind::Variable { initializer: Some(value), constant: true, externally_initialized: false };
            (findings[global], changed) = (Finding::NeverWritten, true);
        } else if incoming.usage & (Usage::READ | Usage::WRITTEN) == Usage::WRITTEN {
            findings[global] = Finding::NeverRead;
        }
    }
    let mentions = |global, finding| references.from[global].iter().any(|reference| findings[reference.to] == finding);
    let is_affected =
        |&global: &Global| mentions(global, Finding::NeverWritten) || mentions(global, Finding::NeverRead);
    let affected = Vec::from_iter(schedule::definitions(program).into_iter().filter(is_affected));
    let simplified = simplify_each(scheduler, program, &affected, |module, global, function| {
        drop_stores(module, global, function, &findings) || mentions(global, Finding::NeverWritten)
    })?;
    Ok(changed || !simplified.is_empty())
}

fn drop_stores(module: &Module, global: Global, function: &mut Function, findings: &Column<Global, Finding>) -> bool {
    let aliases = Aliases { module, global, function, usages: &Usages::default(), hints: &mut Hints::default() };
    let stays = Column::<Inst, bool>::from_iter(function.insts().map(|inst| {
        let address = match function.opcode(inst) {
            Opcode::Store if alias::is_plain(function, inst) => function.operand(inst, 1),
            Opcode::Call if alias::plain_transfer(function, inst).is_some() => function.operand(inst, 0),
            _ => return true,
        };
        !matches!(aliases.place(address, ANYWHERE).object, Object::Global(written) if findings[written] == Finding::NeverRead)
    }));
    function.retain(|inst| stays[inst])
}

/// Takes constructors off the front of the list for as long as they can be evaluated.
fn run_constructors(program: &mut Program) -> bool {
    let module = &program.module;
    let Some(list) = module.find_global(b"llvm.global_ctors") else { return false };
    let GlobalKind::Variable { initializer: Some(entries), .. } = module.globals[list].kind else { return false };
    let field =
        |module: &Module, entry, index| module.element(entry, index).map(|field| Def::of_constant(module, field));
    let mut entries = module.parts(entries).to_vec();
    entries.arrange_stably_by_key(|&entry| {
        module.element(entry, 0).and_then(|priority| module.word(priority, 0)).map(|word| word as u32)
    });
    let mut budget = evaluator::BUDGET;
    let evaluated = entries.iter().take_while(|&&entry| {
        // One that is tied to a global runs only if the linker keeps this module's copy of that.
        let [Some(Def::Global(function)), Some(Def::Zero)] = [1, 2].map(|index| field(&program.module, entry, index))
        else {
            return false;
        };
        let Some(written) = evaluator::run(program, function, &mut budget) else { return false };
        for (global, value) in written {
            if let GlobalKind::Variable { initializer, .. } = &mut program.module.globals[global].kind {
                *initializer = Some(value);
            }
        }
        true
    });
    let (count, module) = (evaluated.count(), &mut program.module);
    match entries[count..] {
        _ if count == 0 => return false,
        [] => module.globals[list].erase(),
        ref rest => {
            let ty = module.types.array(module.constants[rest[0]].ty, rest.len() as u64);
            let initializer = Some(module.aggregate(ty, rest));
            module.globals[list].value_type = ty;
            module.globals[list].kind =
                GlobalKind::Variable { initializer, constant: false, externally_initialized: false };
        }
    }
    true
}
