//! Erases the definitions that no root leads to, so that no later pass spends time on them. Linear.

use super::references::References;
use crate::schedule::Scheduler;
use alloc::vec::Vec;
use pilaster_ir::analysis::Groups;
use pilaster_ir::*;

pub fn run(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let (references, module) = (References::mentions(scheduler, program)?, &program.module);
    let mut members = Groups::<Comdat, Global>::default();
    let memberships = module.globals.keys().filter_map(|global| Some((module.globals[global].comdat?, global)));
    members.rebuild(module.comdats.len(), memberships);

    let is_root = |&global: &Global| {
        module.is_root(global) || references.to[global].is_named || !module.globals[global].linkage.is_discardable()
    };
    let mut pending = Vec::from_iter(module.globals.keys().filter(is_root));
    let mut live = Column::filled(module.globals.len(), false);
    let mut live_comdats = Column::filled(module.comdats.len(), false);
    while let Some(global) = pending.pop() {
        if core::mem::replace(&mut live[global], true) {
            continue;
        }
        pending.extend(references.from[global].iter().map(|reference| reference.to).filter(|&to| !live[to]));
        // The linker keeps one object's group whole, so each must have all its members.
        if let Some(comdat) = module.globals[global].comdat
            && !core::mem::replace(&mut live_comdats[comdat], true)
        {
            pending.extend(&members[comdat]);
        }
    }

    for global in live.keys().filter(|&global| !live[global]) {
        program.module.globals[global].erase();
        program.bodies[global] = None;
    }
    Ok(live.contains(&false))
}

/// Turns the functions that are defined here only for inlining into declarations.
pub fn drop_available_externally(_: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let globals = &mut program.module.globals;
    // An alias that is itself available externally needs its target to stay a definition.
    let is_borrowed = |data: &GlobalData| data.linkage == Linkage::AvailableExternally;
    if globals.iter().any(|data| is_borrowed(data) && matches!(data.kind, GlobalKind::Alias { .. })) {
        return Ok(false);
    }
    let mut changed = false;
    for (data, body) in globals.iter_mut().zip(program.bodies.iter_mut()) {
        if is_borrowed(data)
            && body.as_ref().is_some_and(|body| body.labels().is_empty())
            && let GlobalKind::Function { defined, personality, .. } = &mut data.kind
        {
            (*defined, *personality, *body) = (false, None, None);
            (data.linkage, data.comdat, data.rare) = (Linkage::External, None, None);
            changed = true;
        }
    }
    Ok(changed)
}
