//! The passes that look across functions.

pub mod attributes;
pub mod bottom_up;
mod call_graph;
mod cells;
pub mod dead_arguments;
pub mod globaldce;
pub mod globalopt;
pub mod ipsccp;
pub mod library_attributes;
pub mod references;

use crate::pass::Context;
use crate::schedule::Scheduler;
use crate::simplify;
use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Whether other definitions of `global` than the one at hand do or hold the same, so that this one may stand for them.
pub fn is_final(module: &Module, global: Global) -> bool {
    let data = &module.globals[global];
    let may_be_preempted = || module.flag("SemanticInterposition").is_some_and(|flag| flag != 0);
    !data.linkage.is_interposable() && (data.is_dso_local() || !may_be_preempted())
}

/// Whether the body at hand is the very one that runs. Another copy of an inline function may have been optimized
/// less, and may still do what this one no longer does.
pub fn is_exact(module: &Module, global: Global) -> bool {
    let linkage = module.globals[global].linkage;
    (linkage.is_local() || linkage == Linkage::External) && is_final(module, global)
}

/// Whether the rows of a function tell all that it does, and passes may change them.
pub fn is_transparent(module: &Module, global: Global) -> bool {
    use AttributeKind::*;
    let attributes = module.function_attributes(global);
    ![OptNone, Naked, PresplitCoroutine].into_iter().any(|kind| attributes.has(kind))
        && module.globals[global].rare.as_ref().is_none_or(|rare| rare.prologue.is_none())
}

/// The `call` and `invoke` rows of a function at rest.
pub fn calls(function: &Function) -> impl Iterator<Item = Inst> + Clone {
    function.insts().filter(|&inst| matches!(function.opcode(inst), Opcode::Call | Opcode::Invoke))
}

/// Applies `change` to the body of each of `globals`, and simplifies those for which it returns `true`. Lists these.
fn simplify_each(
    scheduler: &mut Scheduler<'_>,
    program: &mut Program,
    globals: &[Global],
    change: impl Fn(&Module, Global, &mut Function) -> bool + Sync,
) -> Result<Vec<Global>> {
    let (module, settings) = (&program.module, scheduler.settings);
    let globals = Vec::from_iter(globals.iter().copied().filter(|&global| is_transparent(module, global)));
    let results = scheduler.map(program, &globals, |worker, global, body| {
        worker.function.copy_from(body);
        Ok(change(module, global, &mut worker.function).then(|| {
            simplify::run(
                &mut Context { module, global, settings, observer: &() },
                &mut worker.scratch,
                &mut worker.function,
            );
            Box::new(worker.function.compact_copy())
        }))
    })?;
    let changed = results.into_iter().filter_map(|(global, body)| {
        program.bodies[global] = Some(body?);
        Some(global)
    });
    Ok(changed.collect())
}
