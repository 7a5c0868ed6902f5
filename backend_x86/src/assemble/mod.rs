//! The assembler, for module-level and inline assembly in AT&T and Intel syntax.
//!
//! One pass over the text fills sections with fixed bytes, gaps and fixups. Layout then sizes the gaps, and each
//! fixup becomes a value or a relocation. All statements of one function go through one [`Assembler`], so they
//! share labels and macros; each is a part of its own, because the code between them is not yet known.

mod data;
mod directive;
mod expansion;
mod expression;
mod frames;
mod instruction;
mod layout;
mod output;
mod sections;
mod source;
mod switching;
mod symbols;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use instruction::condition;
pub(crate) use instruction::register;
pub(crate) use output::RELOCATIONS;
pub(crate) use source::is_in_word;
pub(crate) use switching::{FLAG_LETTERS, TYPE_NAMES};

use crate::machine::{Blob, Slot};
use crate::object::{Assembly, Symbol};
use crate::{FileReader, Target};
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use expansion::{Macro, Macros};
use expression::{Expression, Node, Tree};
use frames::Frames;
use pilaster_ir::{Column, Global, Module, Result, Str};
use sections::{Owner, Part, Sections};
use source::Cursor;
use symbols::{Meaning, Name, Symbols};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Dialect {
    Att,
    Intel,
}

/// The macros and constants of module-level assembly, which inline assembly may use.
#[derive(Default)]
pub(crate) struct Definitions {
    macros: BTreeMap<Box<[u8]>, Arc<Macro>>,
    values: BTreeMap<Box<[u8]>, Expression>,
}

pub(crate) struct Assembler<'m> {
    module: &'m Module,
    /// The function whose inline assembly this is.
    function: Option<Global>,
    files: Option<FileReader<'m>>,
    dialect: Dialect,
    /// What `.text` returns to.
    text: Part,
    sections: Sections,
    symbols: Symbols<'m>,
    nodes: Column<Tree, Node>,
    macros: Macros<'m>,
    frames: Frames,
    /// Each `.symver`: the symbol, its versioned name, and whether the plain name goes.
    versions: Vec<(Name, Str, bool)>,
}

/// Assembles the module-level assembly.
pub(crate) fn module(target: &Target<'_>, files: Option<FileReader<'_>>) -> Result<(Assembly, Definitions)> {
    let none = Definitions::default();
    let mut assembler = Assembler::new(target.module, &none, None);
    assembler.files = files;
    assembler.text = assembler.section_named(b".text", 0);
    assembler.run(&target.module.assembly, 0)?;
    let assembly = assembler.finish(target, &mut [])?;
    let mut values = BTreeMap::new();
    for name in assembler.symbols.all() {
        let entry = &assembler.symbols[name];
        let (Some(spelling), Meaning::Assigned(value)) = (&entry.spelling, entry.meaning) else { continue };
        let value = match value {
            Expression::Register(_) => Some(value),
            _ => assembler.known(value)?.map(Expression::Constant),
        };
        values.extend(value.map(|value| (spelling.clone(), value)));
    }
    Ok((assembly, Definitions { macros: assembler.macros.into_defined(), values }))
}

/// The length of an instruction that is not a jump, or `None` if it does not assemble.
pub(crate) fn instruction_size(module: &Module, text: &str) -> Option<usize> {
    let none = Definitions::default();
    let mut assembler = Assembler::new(module, &none, None);
    assembler.inline(0, Dialect::Att, text.as_bytes()).ok()?;
    Some(assembler.sections.here().offset as usize)
}

impl<'m> Assembler<'m> {
    pub fn new(module: &'m Module, inherited: &'m Definitions, function: Option<Global>) -> Self {
        let sections = Sections::new();
        Assembler {
            module,
            function,
            files: None,
            dialect: Dialect::Att,
            text: sections.current,
            sections,
            symbols: Symbols::new(inherited),
            nodes: Column::new(),
            macros: Macros::new(inherited),
            frames: Frames::default(),
            versions: Vec::new(),
        }
    }

    /// Reads one statement of inline assembly, whose code [`Self::finish`] puts in the blob with this index.
    pub fn inline(&mut self, blob: u32, dialect: Dialect, text: &[u8]) -> Result<()> {
        self.dialect = dialect;
        self.text = self.sections.add(Owner::Blob(blob));
        (self.sections.current, self.sections.previous) = (self.text, self.text);
        self.run(text, 0)
    }

    /// Lets the text call `symbol` by a name that the object does not know.
    pub fn bind_symbol(&mut self, spelling: &[u8], symbol: Symbol) {
        let name = self.symbols.named(spelling);
        self.symbols[name].meaning = Meaning::Operand(symbol);
    }

    /// Lets the text name the distance from the frame pointer to `slot`.
    pub fn bind_slot(&mut self, spelling: &[u8], slot: Slot) {
        let name = self.symbols.named(spelling);
        self.symbols[name].meaning = Meaning::Slot(slot);
    }

    pub fn finish(&mut self, target: &Target<'_>, blobs: &mut [Blob]) -> Result<Assembly> {
        self.symbols.check_numbered()?;
        self.lay_out()?;
        self.write_frames(blobs)?;
        self.output(target, blobs)
    }

    /// Assembles a statement that is left after macros and conditions, and that has no label.
    fn statement(&mut self, mut text: Cursor) -> Result<()> {
        let mut ahead = text;
        if let Ok(name) = ahead.name()
            && ahead.eat("=")
        {
            return self.assign(&name, ahead);
        }
        if text.peek() == Some(b'.') {
            let name = text.word().to_ascii_lowercase();
            self.directive(str::from_utf8(&name).unwrap_or_default(), &mut text)?;
            return text.finish();
        }
        self.instruction(text)
    }

    fn label(&mut self, mut spelling: Cursor) -> Result<()> {
        let here = self.sections.here();
        if spelling.peek().is_some_and(|first| first.is_ascii_digit()) {
            return self.symbols.define_numbered(spelling.rest(), here);
        }
        self.symbols.define(&spelling.name()?, Meaning::Label(here)).map(drop)
    }
}
