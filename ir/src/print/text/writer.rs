//! The buffer that every part of the printer writes to.

use super::locals::Locals;
use super::references::Reference;
use crate::print::names;
use crate::print::types::TypeWriter;
use crate::*;
use alloc::vec::Vec;

/// The names that one global needs of another.
#[derive(Default)]
pub struct ModuleNames {
    unnamed: HashMap<Global, u32>,
    /// With their sigils.
    pub blocks: HashMap<(Global, Label), Vec<u8>>,
}

impl ModuleNames {
    /// `order` is that in which the globals are printed, since their numbers must rise.
    pub fn new(module: &Module, bodies: &Bodies, order: &[Global]) -> Self {
        let unnamed = order.iter().copied().filter(|&global| module.global_name(global).is_empty()).zip(0..).collect();
        let (mut blocks, mut locals) = (HashMap::default(), Locals::default());
        for (global, body) in bodies.entries() {
            let Some(function) = body.as_deref().filter(|function| !function.labels().is_empty()) else { continue };
            locals.assign(module, function);
            for &(label, block) in function.labels() {
                let mut name = alloc::vec![b'%'];
                locals.block(block).write(module, &mut name);
                blocks.insert((global, label), name);
            }
        }
        Self { unnamed, blocks }
    }
}

/// Text with gaps.
#[derive(Default)]
pub struct Part {
    pub text: Vec<u8>,
    /// Offsets in `text`, in order, and what belongs there.
    pub gaps: Vec<(usize, Reference)>,
}

pub struct Writer<'m> {
    pub module: &'m Module,
    pub names: &'m ModuleNames,
    pub part: Part,
}

impl<'m> Writer<'m> {
    pub fn new(module: &'m Module, names: &'m ModuleNames) -> Self {
        Self { module, names, part: Part::default() }
    }

    pub fn finish(self) -> Part {
        self.part
    }

    pub fn text(&mut self, text: &str) {
        self.part.text.extend_from_slice(text.as_bytes());
    }

    pub fn text_if(&mut self, condition: bool, text: &str) {
        if condition {
            self.text(text);
        }
    }

    /// A space and `word`, unless that is empty.
    pub fn word(&mut self, word: &str) {
        self.text_if(!word.is_empty(), " ");
        self.text(word);
    }

    pub fn number(&mut self, value: impl Into<u64>) {
        names::number(&mut self.part.text, value.into());
    }

    pub fn signed(&mut self, value: i64) {
        self.text_if(value < 0, "-");
        self.number(value.unsigned_abs());
    }

    pub fn display(&mut self, value: impl core::fmt::Display) {
        self.text(&alloc::format!("{value}"));
    }

    pub fn quoted(&mut self, text: &[u8]) {
        names::quoted(&mut self.part.text, text);
    }

    /// `before` and then an interned string in quotes.
    pub fn string(&mut self, before: &str, string: Str) {
        self.text(before);
        self.quoted(self.module.text(string));
    }

    pub fn name(&mut self, sigil: &str, name: &[u8]) {
        self.text(sigil);
        names::name(&mut self.part.text, name);
    }

    pub fn global_name(&mut self, global: Global) {
        match self.module.global_name(global) {
            [] => {
                self.text("@");
                self.number(self.names.unnamed.get(&global).copied().unwrap_or(global.number()));
            }
            name => self.name("@", name),
        }
    }

    pub fn refer(&mut self, reference: Reference) {
        self.part.gaps.push((self.part.text.len(), reference));
    }

    /// Each of `items`, with `separator` between them.
    pub fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.text_if(index > 0, separator);
            write(self, item);
        }
    }

    pub fn ty(&mut self, ty: Type) {
        self.with_types(|writer| writer.ty(ty));
    }

    pub fn with_types(&mut self, write: impl FnOnce(&mut TypeWriter<'_>)) {
        let Part { text, gaps } = &mut self.part;
        let mut named = |out: &mut Vec<u8>, ty, name| gaps.push((out.len(), Reference::Type(ty, name)));
        write(&mut TypeWriter { module: self.module, out: text, limit: usize::MAX, named: &mut named });
    }

    /// `before` and `addrspace(N)`, unless `pointer` is in the default space.
    pub fn address_space(&mut self, before: &str, pointer: Type) {
        if let Some(space @ 1..) = self.module.types.address_space(pointer) {
            self.text(before);
            self.text("addrspace(");
            self.number(space);
            self.text(")");
        }
    }

    pub fn flags(&mut self, mut flags: Flags) {
        for &(bits, keyword) in Flags::KEYWORDS {
            if flags.contains(bits) {
                self.word(keyword);
                flags = flags.without(bits);
            }
        }
    }

    pub fn convention(&mut self, convention: Convention) {
        match spelling::CONVENTIONS.iter().find(|entry| entry.0 == convention.0.into()) {
            _ if convention == Convention::C => {}
            Some((_, keyword)) => self.word(keyword),
            None => {
                self.text(" cc");
                self.number(convention.0);
            }
        }
    }
}
