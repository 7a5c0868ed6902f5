//! Questions about the attributes of a function and its parameters, and changes to them.

use pilaster_ir::*;

/// Whether some parameter of the function `global` has one of `kinds`.
pub fn has_parameter_with(module: &Module, global: Global, kinds: &[AttributeKind]) -> bool {
    let parameters = &module.attributes[module.globals[global].attributes()].parameters;
    parameters.iter().any(|&set| kinds.iter().any(|&kind| module.attributes[set].has(kind)))
}

/// The type and alignment of the copy that a `byval` parameter gets.
pub fn by_value(module: &Module, callee: Global, index: usize) -> Option<(Type, Align)> {
    let attributes = module.attributes.of_parameter(module.globals[callee].attributes(), index);
    let ty = attributes.ty(AttributeKind::ByVal)?;
    Some((ty, attributes.align().unwrap_or(Align::ONE).max(module.types.align(ty))))
}

pub fn without(table: &AttributeTable, set: AttributeSet, kinds: &[AttributeKind]) -> AttributeSet {
    let mut attributes = table[set].clone();
    kinds.iter().for_each(|&kind| attributes.remove(kind));
    table.set(attributes)
}

/// Changes the attributes of the function `global` itself.
pub fn edit_attributes(module: &mut Module, global: Global, edit: impl FnOnce(&mut Attributes)) {
    let mut own = module.function_attributes(global).clone();
    edit(&mut own);
    if let GlobalKind::Function { attributes, .. } = &mut module.globals[global].kind {
        let (table, old) = (&module.attributes, &module.attributes[*attributes]);
        *attributes = table.list(table.set(own), old.result, &old.parameters);
    }
}
