//! Attributes that newer ones have replaced.

use crate::{AttributeKind, AttributeValue, Attributes, GlobalKind, MemoryEffects, Module, Str, keywords};

keywords! {
    /// An attribute that LLVM 22 no longer has.
    pub OldAttribute {
        NoCapture "nocapture" 11;
        ArgMemOnly "argmemonly" 45;
        InaccessibleMemOnly "inaccessiblememonly" 49;
        InaccessibleMemOrArgMemOnly "inaccessiblemem_or_argmemonly" 50;
    }
}

impl OldAttribute {
    /// Adds what this attribute means to `attributes`.
    pub fn apply(self, attributes: &mut Attributes) {
        match self {
            Self::NoCapture => attributes.set(AttributeKind::Captures, AttributeValue::Int(0)),
            Self::ArgMemOnly => restrict(attributes, MemoryEffects::ARGUMENTS),
            Self::InaccessibleMemOnly => restrict(attributes, MemoryEffects::INACCESSIBLE),
            Self::InaccessibleMemOrArgMemOnly => {
                restrict(attributes, MemoryEffects(MemoryEffects::ARGUMENTS.0 | MemoryEffects::INACCESSIBLE.0))
            }
        }
    }
}

fn restrict(attributes: &mut Attributes, effects: MemoryEffects) {
    attributes.set(AttributeKind::Memory, AttributeValue::Int(attributes.memory().intersect(effects).0));
}

/// Upgrades the attributes of a function or a call as a whole, as opposed to those of a parameter.
pub fn function_attributes(module: &Module, attributes: &mut Attributes) {
    for (kind, effects) in [
        (AttributeKind::ReadNone, MemoryEffects::NONE),
        (AttributeKind::ReadOnly, MemoryEffects::READ),
        (AttributeKind::WriteOnly, MemoryEffects::WRITE),
    ] {
        if attributes.has(kind) {
            attributes.remove(kind);
            restrict(attributes, effects);
        }
    }
    if let Some(&(key, _)) = attributes.strings().iter().find(|pair| module.text(pair.0) == b"coroutine.presplit") {
        attributes.remove_string(key);
        attributes.set(AttributeKind::PresplitCoroutine, AttributeValue::None);
    }
}

/// Gives each function the section that `#pragma clang section` asked for, which up to LLVM 18 was an attribute.
pub fn implicit_sections(module: &mut Module) {
    const KEY: &str = "implicit-section-name";
    for global in module.globals.keys() {
        let Some(name) = module.function_attributes(global).string(module, KEY) else { continue };
        let (section, table) = (module.string(name), &module.attributes);
        let list = &table[module.globals[global].attributes()];
        let mut rest = table[list.function].clone();
        rest.remove_string(module.string(KEY.as_bytes()));
        let (list, data) = (table.list(table.set(rest), list.result, &list.parameters), &mut module.globals[global]);
        if let GlobalKind::Function { attributes, .. } = &mut data.kind {
            (*attributes, data.section) = (list, Some(section).filter(|&name| name != Str::EMPTY));
        }
    }
}
