//! Types. Error messages show them, so every build has this part of the printer.

use super::names;
use crate::{Module, Str, Type, TypeKind};
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

/// Where a message cuts a type short. A type that repeats its parts can be exponentially long in text.
const MAX_SHOWN: usize = 200;

/// A type as a message shows it.
pub fn ty(module: &Module, ty: Type) -> impl fmt::Display {
    fmt::from_fn(move |formatter| {
        let mut out = Vec::new();
        let mut named = |out: &mut Vec<u8>, _, name| own_name(out, module.text(name));
        TypeWriter { module, out: &mut out, limit: MAX_SHOWN, named: &mut named }.ty(ty);
        if out.len() > MAX_SHOWN {
            out.splice(MAX_SHOWN.., *b"...");
        }
        formatter.pad(&String::from_utf8_lossy(&out))
    })
}

/// Whether a type with this name is one that the input only numbered.
pub fn is_numbered(name: &[u8]) -> bool {
    name.iter().all(u8::is_ascii_digit)
}

/// A named type by the name that it has in the module, which may not be unique.
pub fn own_name(out: &mut Vec<u8>, name: &[u8]) {
    out.push(b'%');
    if is_numbered(name) { out.extend_from_slice(name) } else { names::name(out, name) }
}

pub struct TypeWriter<'w> {
    pub module: &'w Module,
    pub out: &'w mut Vec<u8>,
    /// The length of `out` past which types are left out.
    pub limit: usize,
    /// Writes the use of a type that has a name.
    pub named: &'w mut dyn FnMut(&mut Vec<u8>, Type, Str),
}

impl TypeWriter<'_> {
    pub fn ty(&mut self, ty: Type) {
        match *self.module.types.kind(ty) {
            _ if self.out.len() > self.limit => {}
            TypeKind::Int => self.numbered("i", self.module.types.bits(ty), ""),
            TypeKind::Primitive(_) => {
                let name = Type::PRIMITIVES.iter().find(|primitive| primitive.0 == ty);
                self.text(name.map_or("", |primitive| primitive.1));
            }
            TypeKind::Pointer { space } => self.numbered("ptr addrspace(", space.into(), ")"),
            TypeKind::Vector { element, lanes, scalable } => {
                self.numbered(if scalable { "<vscale x " } else { "<" }, lanes.into(), " x ");
                self.ty(element);
                self.text(">");
            }
            TypeKind::Array { element, len } => {
                self.numbered("[", len, " x ");
                self.ty(element);
                self.text("]");
            }
            TypeKind::Struct { name: Some(name), .. } | TypeKind::Opaque { name } => (self.named)(self.out, ty, name),
            TypeKind::Struct { ref fields, packed, .. } => self.fields(fields, packed),
            TypeKind::Function { result, ref parameters, variadic } => {
                self.ty(result);
                self.text(" (");
                self.list(parameters);
                self.text(parameters_end(parameters.len(), variadic));
            }
            TypeKind::Target(ref target) => {
                self.text("target(");
                names::quoted(self.out, self.module.text(target.name));
                for &parameter in &target.types {
                    self.text(", ");
                    self.ty(parameter);
                }
                target.integers.iter().for_each(|&integer| self.numbered(", ", integer.into(), ""));
                self.text(")");
            }
        }
    }

    pub fn fields(&mut self, fields: &[Type], packed: bool) {
        let (open, close) = struct_brackets(fields.is_empty(), packed);
        self.text(open);
        self.list(fields);
        self.text(close);
    }

    fn list(&mut self, types: &[Type]) {
        for (index, &ty) in types.iter().enumerate() {
            self.text(if index == 0 { "" } else { ", " });
            self.ty(ty);
        }
    }

    fn numbered(&mut self, before: &str, number: u64, after: &str) {
        self.text(before);
        names::number(self.out, number);
        self.text(after);
    }

    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}

/// What stands around the fields of a struct type or constant.
pub fn struct_brackets(is_empty: bool, packed: bool) -> (&'static str, &'static str) {
    match (is_empty, packed) {
        (true, true) => ("<{", "}>"),
        (true, false) => ("{", "}"),
        (false, true) => ("<{ ", " }>"),
        (false, false) => ("{ ", " }"),
    }
}

/// What follows `count` parameters.
pub fn parameters_end(count: usize, variadic: bool) -> &'static str {
    match (count, variadic) {
        (_, false) => ")",
        (0, true) => "...)",
        (_, true) => ", ...)",
    }
}
