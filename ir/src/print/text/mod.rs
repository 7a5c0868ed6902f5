//! Whole modules, and the smaller things that dumps and messages show.

mod attributes;
mod constants;
mod globals;
mod instructions;
mod locals;
mod metadata;
mod references;
mod writer;

use crate::*;
use alloc::string::String;
use alloc::vec::Vec;
use locals::Locals;
use references::References;
use writer::{ModuleNames, Writer};

/// `module` as text that LLVM 22 reads. A function without an entry in `bodies` becomes a declaration.
pub fn module(module: &Module, bodies: &Bodies) -> Vec<u8> {
    let order = globals::printing_order(module);
    let names = ModuleNames::new(module, bodies, &order);
    let parts = parallel::map(order, Locals::default, |locals, global| {
        let mut writer = Writer::new(module, &names);
        writer.global(global, bodies.get(global).and_then(Option::as_deref), locals);
        writer.finish()
    });

    let (mut references, mut rest) = (References::new(module, &names), Vec::new());
    parts.into_iter().for_each(|part| references.fill(&part, &mut rest));
    references.declare_callees(&mut rest);
    let mut metadata = Vec::new();
    references.write(&mut metadata, Writer::named_lists);
    references.define_nodes(&mut metadata);
    references.define_attribute_groups(&mut rest);

    let mut out = Vec::with_capacity(rest.len() + metadata.len());
    references.write(&mut out, Writer::properties);
    references.define_types(&mut out);
    references.write(&mut out, Writer::comdats);
    out.extend_from_slice(&rest);
    out.extend_from_slice(&metadata);
    out.drain(..usize::from(out.starts_with(b"\n")));
    out
}

/// The definition of `global` with the body `function`, which need not be valid but must be at rest.
///
/// The types, attribute groups and metadata that it names are not printed.
pub fn function(module: &Module, global: Global, function: &Function) -> String {
    excerpt(module, |writer| writer.global(global, Some(function), &mut Locals::default()))
}

/// One row of `function`, whose values are named as in [`function`]. Naming them takes a sweep of the body.
pub fn instruction(module: &Module, function: &Function, inst: Inst) -> String {
    let mut locals = Locals::default();
    locals.assign(module, function);
    excerpt(module, |writer| instructions::Body { writer, function, locals: &locals, variadic: false }.row(inst))
}

/// A constant with its type.
pub fn constant(module: &Module, constant: Constant) -> String {
    excerpt(module, |writer| writer.typed_constant(constant))
}

fn excerpt(module: &Module, write: impl FnOnce(&mut Writer<'_>)) -> String {
    let (names, mut out) = (ModuleNames::default(), Vec::new());
    References::new(module, &names).write(&mut out, write);
    String::from_utf8_lossy(out.trim_ascii()).into_owned()
}
