//! Stages that change the module's tables.

use super::{Sites, change, parse, text};
use pilaster_ir::read::{self, ReadOptions};
use pilaster_ir::*;
use std::collections::HashSet;

/// Drops debug information, and then the other metadata.
pub fn strip_annotations(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    let options = ReadOptions { debug_info: !sites.take(), attachments: !sites.take(), ..ReadOptions::EVERYTHING };
    Ok(text(&parse(input, options)?))
}

/// Removes globals that nothing else refers to. Rows of a module never go, so this cuts them out of its text.
pub fn remove_unused(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    let lazy = read::open(input, ReadOptions::EVERYTHING)?;
    let (module, bodies) = (&lazy.module, lazy.decode_all()?);
    let mut used = Column::filled(module.globals.len(), false);
    for (user, data) in module.globals.entries() {
        let values = bodies[user].iter().flat_map(|body| body.values().filter_map(|at| body.as_constant(module, at)));
        let (mut pending, mut seen) = (Vec::from_iter(data.constants().chain(values)), HashSet::new());
        while let Some(constant) = pending.pop() {
            pending.extend(module.parts(constant).iter().filter(|&&part| seen.insert(part)));
            if let ConstantKind::Global(global)
            | ConstantKind::BlockAddress(global, _)
            | ConstantKind::DsoLocalEquivalent(global)
            | ConstantKind::NoCfi(global) = module.constants[constant].kind
            {
                used[global] |= global != user;
            }
        }
    }
    let unused = module.globals.keys().filter(|&global| !used[global] && sites.take());
    let mut cuts = Vec::from_iter(unused.filter_map(|global| {
        let offset = lazy.source.offset(module, global, None)?;
        let start = input[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        // The printer puts a global on one line, and ends a body with a line of its own.
        let last = if module.globals[global].has_body() { &b"\n}\n"[..] } else { b"\n" };
        Some((start, offset + input[offset..].windows(last.len()).position(|bytes| bytes == last)? + last.len()))
    }));
    cuts.sort_unstable();
    let (mut rest, mut kept_from) = (Vec::new(), 0);
    for (start, end) in cuts.into_iter().chain([(input.len(), 0)]) {
        rest.extend(&input[std::mem::replace(&mut kept_from, end)..start]);
    }
    // Printing again drops the types and attributes that only they used. Metadata may still name one of them.
    Ok(parse(&rest, ReadOptions::EVERYTHING).map_or(rest, |program| text(&program)))
}

/// Drops the attributes of whole functions. Those of parameters stay, since callers must match them.
pub fn drop_attributes(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    change(input, |Program { module, .. }| {
        for global in module.globals.iter_mut() {
            let table = &module.attributes;
            if let GlobalKind::Function { attributes, .. } = &mut global.kind
                && !table.of_function(*attributes).is_empty()
                && sites.take()
            {
                let list = &table[*attributes];
                *attributes = table.list(AttributeSet::EMPTY, list.result, &list.parameters);
            }
        }
    })
}

pub fn zero_initializers(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    change(input, |Program { module, .. }| {
        for global in module.globals.keys() {
            let ty = module.globals[global].value_type;
            let zero = module.types.is_sized(ty).then(|| module.zero(ty));
            if let GlobalKind::Variable { initializer: initializer @ Some(_), .. } = &mut module.globals[global].kind
                && *initializer != zero
                && sites.take()
            {
                *initializer = zero;
            }
        }
    })
}
