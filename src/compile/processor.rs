//! Writes the processor and the features that the options ask for into each function's attributes.

use crate::CompileOptions;
use pilaster_ir::{AttributeList, GlobalKind, HashMap, Module};

pub fn apply(module: &mut Module, options: &CompileOptions) {
    if options.cpu.is_none() && options.features.is_none() {
        return;
    }
    let mut changed = HashMap::default();
    for global in module.globals.keys() {
        let old = module.globals[global].attributes();
        let new = *changed.entry(old).or_insert_with(|| change(module, old, options));
        if let GlobalKind::Function { defined: true, attributes, .. } = &mut module.globals[global].kind {
            *attributes = new;
        }
    }
}

fn change(module: &Module, list: AttributeList, options: &CompileOptions) -> AttributeList {
    let mut attributes = module.attributes.of_function(list).clone();
    if let Some(cpu) = options.cpu.as_ref().filter(|_| attributes.string(module, "target-cpu").is_none()) {
        attributes.set_string(module.string(b"target-cpu"), module.string(cpu.as_bytes()));
    }
    if let Some(features) = &options.features {
        let own = attributes.string(module, "target-features").filter(|own| !own.is_empty());
        let all = Vec::from_iter(own.into_iter().chain([features.as_bytes()])).join(&b',');
        attributes.set_string(module.string(b"target-features"), module.string(&all));
    }
    let rest = &module.attributes[list];
    module.attributes.list(module.attributes.set(attributes), rest.result, &rest.parameters)
}
