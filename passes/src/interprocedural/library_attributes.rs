//! Gives the declarations of C library functions the attributes that the standard vouches for. Linear in the globals.

use super::attributes::{declare, of_pointer};
use crate::alias::Usage;
use crate::library::{Conduct, Routine, forgoes_builtins};
use crate::schedule::Scheduler;
use alloc::vec::Vec;
use pilaster_ir::*;

const WRITES_ERRNO: u64 = 0x20;

pub fn run(_: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let module = &mut program.module;
    let routines = module.globals.keys().filter_map(|global| Some((global, Routine::of(module, global)?)));
    // Without `errno` a front end says more of a mathematical function than is known here.
    let is_open = |global| module.function_attributes(global).memory().writes();
    let routines =
        Vec::from_iter(routines.filter(|&(global, routine)| routine.conduct() != Conduct::Computes || is_open(global)));
    // A declaration speaks to all its callers, so one that has its own idea of the library rules it out.
    let mut seen = HashSet::default();
    let mut kinds = module
        .globals
        .keys()
        .filter(|&global| seen.insert(module.attributes[module.globals[global].attributes()].function));
    if routines.is_empty() || kinds.any(|global| forgoes_builtins(module, global)) {
        return Ok(false);
    }
    let mut changed = false;
    for (global, routine) in routines {
        let added = attributes_of(module, global, routine.conduct());
        changed |= declare(module, global, added);
    }
    Ok(changed)
}

fn attributes_of(module: &Module, global: Global, conduct: Conduct) -> AttributeList {
    let (table, arguments) = (&module.attributes, MemoryEffects::ARGUMENTS);
    let reads = arguments.intersect(MemoryEffects::READ).0;
    let (memory, first) = match conduct {
        Conduct::Reads => (reads, of_pointer(Usage::READ)),
        Conduct::Searches => (reads, Attributes::default().with(AttributeKind::ReadOnly)),
        Conduct::Writes => (arguments.0, Attributes::default()),
        // The rounding mode is memory of the library, which `fesetround` writes.
        Conduct::Computes => {
            (MemoryEffects::INACCESSIBLE.intersect(MemoryEffects::READ).0 | WRITES_ERRNO, Attributes::default())
        }
        Conduct::Allocates => (MemoryEffects::INACCESSIBLE.0 | WRITES_ERRNO, Attributes::default()),
        Conduct::Frees => (MemoryEffects::INACCESSIBLE.0 | arguments.0, of_pointer(Usage::READ | Usage::WRITTEN)),
    };
    let mut own = Attributes::default().with(AttributeKind::NoUnwind).with(AttributeKind::WillReturn);
    own.set(AttributeKind::Memory, AttributeValue::Int(memory));
    let result = match conduct {
        Conduct::Allocates => table.set(Attributes::default().with(AttributeKind::NoAlias)),
        _ => AttributeSet::EMPTY,
    };
    let (_, types, _) = module.types.as_function(module.globals[global].value_type).expect("a routine is a function");
    let parameters = types.iter().enumerate().map(|(index, &ty)| match (index, ty) {
        (0, Type::PTR) => table.set(first.clone()),
        (_, Type::PTR) => table.set(of_pointer(Usage::READ)),
        _ => AttributeSet::EMPTY,
    });
    table.list(table.set(own), result, &Vec::from_iter(parameters))
}
