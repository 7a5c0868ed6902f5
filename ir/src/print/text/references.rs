//! Fills the gaps in printed parts, and prints the definitions of what they refer to.
//!
//! Everything is numbered in the order in which the text first needs it.

use super::writer::{ModuleNames, Part, Writer};
use crate::metadata::{Location, Metadata};
use crate::print::names;
use crate::print::types::{is_numbered, parameters_end};
use crate::*;
use alloc::format;
use alloc::vec::Vec;
use core::hash::Hash;

#[derive(Clone, Copy)]
pub enum Reference {
    /// A struct and its name, which another may also have.
    Type(Type, Str),
    Attributes(AttributeSet),
    Node(NumberedNode),
    /// A function that the module does not declare, and the type that it is called with.
    Callee(Callee, Type),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum NumberedNode {
    Stored(Metadata),
    Location(Location),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    Intrinsic(Intrinsic),
    Symbol(Str),
}

/// Things in the order in which they were first seen.
struct Numbered<T> {
    items: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T: Copy + Eq + Hash> Numbered<T> {
    fn new() -> Self {
        Self { items: Vec::new(), numbers: HashMap::default() }
    }

    fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

pub struct References<'m> {
    module: &'m Module,
    names: &'m ModuleNames,
    types: Numbered<Type>,
    /// What each of `types` is printed as.
    type_names: Vec<Vec<u8>>,
    taken_type_names: HashSet<Vec<u8>>,
    unnamed_types: u64,
    groups: Numbered<AttributeSet>,
    nodes: Numbered<NumberedNode>,
    callees: Numbered<(Callee, Type)>,
    /// The symbol of each of `callees`.
    callee_names: Vec<Vec<u8>>,
    scratch: Part,
}

impl<'m> References<'m> {
    pub fn new(module: &'m Module, names: &'m ModuleNames) -> Self {
        Self {
            module,
            names,
            types: Numbered::new(),
            type_names: Vec::new(),
            taken_type_names: HashSet::default(),
            unnamed_types: 0,
            groups: Numbered::new(),
            nodes: Numbered::new(),
            callees: Numbered::new(),
            callee_names: Vec::new(),
            scratch: Part::default(),
        }
    }

    /// Appends whatever `write` writes to `out`, with its gaps filled.
    pub fn write(&mut self, out: &mut Vec<u8>, write: impl FnOnce(&mut Writer<'m>)) {
        let mut writer = Writer { module: self.module, names: self.names, part: core::mem::take(&mut self.scratch) };
        writer.part.text.clear();
        writer.part.gaps.clear();
        write(&mut writer);
        self.fill(&writer.part, out);
        self.scratch = writer.part;
    }

    pub fn fill(&mut self, part: &Part, out: &mut Vec<u8>) {
        let mut start = 0;
        for &(offset, reference) in &part.gaps {
            out.extend_from_slice(&part.text[start..offset]);
            start = offset;
            match reference {
                Reference::Type(ty, name) => out.extend_from_slice(self.type_name(ty, name)),
                Reference::Attributes(set) => numbered(out, b'#', self.groups.number(set)),
                Reference::Node(node) => numbered(out, b'!', self.nodes.number(node)),
                Reference::Callee(callee, ty) => {
                    out.push(b'@');
                    names::name(out, self.callee_name(callee, ty));
                }
            }
        }
        out.extend_from_slice(&part.text[start..]);
    }

    fn type_name(&mut self, ty: Type, name: Str) -> &[u8] {
        let number = self.types.number(ty);
        if number == self.type_names.len() {
            let (mut text, mut name) = (alloc::vec![b'%'], self.module.text(name).to_vec());
            if is_numbered(&name) {
                names::number(&mut text, self.unnamed_types);
                self.unnamed_types += 1;
            } else {
                while !self.taken_type_names.insert(name.clone()) {
                    name.extend(format!(".{number}").bytes());
                }
                names::name(&mut text, &name);
            }
            self.type_names.push(text);
        }
        &self.type_names[number]
    }

    fn callee_name(&mut self, callee: Callee, ty: Type) -> &[u8] {
        let number = self.callees.number((callee, ty));
        if number == self.callee_names.len() {
            self.callee_names.push(match callee {
                Callee::Intrinsic(intrinsic) => intrinsic_name(self.module, intrinsic, ty),
                Callee::Symbol(name) => self.module.text(name).to_vec(),
            });
        }
        &self.callee_names[number]
    }

    pub fn declare_callees(&mut self, out: &mut Vec<u8>) {
        let module = self.module;
        let names = self.callee_names.clone();
        let mut declared = HashSet::from_iter(module.globals.keys().map(|global| module.global_name(global)));
        for (name, (_, ty)) in names.iter().zip(self.callees.items.clone()) {
            let Some((result, parameters, variadic)) = module.types.as_function(ty) else { continue };
            if declared.insert(name) {
                self.write(out, |writer| {
                    writer.text("\ndeclare ");
                    writer.ty(result);
                    writer.name(" @", name);
                    writer.text("(");
                    writer.separated(", ", parameters, |writer, &parameter| writer.ty(parameter));
                    writer.text(parameters_end(parameters.len(), variadic));
                    writer.text("\n");
                });
            }
        }
    }

    pub fn define_attribute_groups(&mut self, out: &mut Vec<u8>) {
        self.define(
            out,
            |all, number| all.groups.items.get(number).copied(),
            |writer, number, set| {
                writer.display(format_args!("attributes #{number} = {{"));
                writer.attribute_group(set);
                writer.text(" }");
            },
        );
    }

    pub fn define_nodes(&mut self, out: &mut Vec<u8>) {
        self.define(
            out,
            |all, number| all.nodes.items.get(number).copied(),
            |writer, number, node| {
                numbered(&mut writer.part.text, b'!', number);
                writer.text(" = ");
                writer.node_definition(node);
            },
        );
    }

    pub fn define_types(&mut self, out: &mut Vec<u8>) {
        self.define(
            out,
            |all, number| all.types.items.get(number).copied(),
            |writer, _, ty| {
                writer.ty(ty);
                writer.text(" = type ");
                match writer.module.types.kind(ty) {
                    TypeKind::Struct { fields, packed, .. } => {
                        writer.with_types(|writer| writer.fields(fields, *packed))
                    }
                    _ => writer.text("opaque"),
                }
            },
        );
    }

    /// Writes a paragraph with a line for each item of a list, which those lines may lengthen.
    fn define<T>(
        &mut self,
        out: &mut Vec<u8>,
        item: impl Fn(&Self, usize) -> Option<T>,
        line: impl Fn(&mut Writer<'m>, usize, T),
    ) {
        let mut number = 0;
        while let Some(item) = item(self, number) {
            out.extend((number == 0).then_some(b'\n'));
            self.write(out, |writer| line(writer, number, item));
            out.push(b'\n');
            number += 1;
        }
    }
}

fn numbered(out: &mut Vec<u8>, sigil: u8, number: usize) {
    out.push(sigil);
    names::number(out, number as u64);
}

/// The symbol of `intrinsic` when it has the function type `ty`.
fn intrinsic_name(module: &Module, intrinsic: Intrinsic, ty: Type) -> Vec<u8> {
    let mut name = format!("llvm.{}", intrinsic.name()).into_bytes();
    let overloads = |(result, parameters, _): (Type, &[Type], bool)| {
        intrinsic.overloads(&module.types, result, parameters.iter().copied())
    };
    for overload in module.types.as_function(ty).and_then(overloads).unwrap_or_default() {
        name.push(b'.');
        mangle(module, overload, &mut name);
    }
    name
}

fn mangle(module: &Module, ty: Type, out: &mut Vec<u8>) {
    let bits = module.types.bits(ty);
    let (text, element) = match *module.types.kind(ty) {
        TypeKind::Int => (format!("i{bits}"), None),
        TypeKind::Vector { element, lanes, scalable } => {
            (format!("{}v{lanes}", if scalable { "nx" } else { "" }), Some(element))
        }
        TypeKind::Array { element, len } => (format!("a{len}"), Some(element)),
        TypeKind::Struct { name: Some(name), .. } | TypeKind::Opaque { name } => {
            return out.extend([b"s_", module.text(name), b"s"].concat());
        }
        TypeKind::Struct { ref fields, .. } => {
            out.extend(b"sl_");
            fields.iter().for_each(|&field| mangle(module, field, out));
            return out.push(b's');
        }
        _ if ty == Type::BFLOAT => ("bf16".into(), None),
        _ if ty == Type::PPC_FP128 => ("ppcf128".into(), None),
        _ if ty.is_float() => (format!("f{bits}"), None),
        _ => (format!("p{}", module.types.address_space(ty).unwrap_or(0)), None),
    };
    out.extend(text.bytes());
    element.into_iter().for_each(|element| mangle(module, element, out));
}
