//! The symbols that assembly defines or names.

use super::Definitions;
use super::expression::Expression;
use super::sections::Position;
use super::source::shown;
use crate::machine::Slot;
use crate::object::Symbol;
use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use core::ops::{Index, IndexMut};
use iced_x86::Register;
use object::elf::{STB_LOCAL, SymbolBind, SymbolType, SymbolVisibility};
use pilaster_ir::{Align, Column, Result, Run, bail, ensure, entity, error};

entity! {
    /// A symbol. A name that is set again gets a new one, so that earlier uses keep the earlier value.
    pub Name
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Meaning {
    #[default]
    Undefined,
    Label(Position),
    Assigned(Expression),
    Common(u64, Align),
    /// An operand of inline assembly, which has no name in the text or in the object.
    Operand(Symbol),
    /// The distance from the frame pointer to a slot.
    Slot(Slot),
}

#[derive(Default)]
pub struct Entry {
    /// `None` for numbered labels, for `.` and for a value that was replaced.
    pub spelling: Option<Box<[u8]>>,
    pub meaning: Meaning,
    pub binding: Option<SymbolBind>,
    pub visibility: Option<SymbolVisibility>,
    pub kind: Option<SymbolType>,
    pub size: Option<Expression>,
    /// Whether a relocation refers to it.
    pub is_needed: bool,
    /// Whether it was defined after a condition had found it undefined.
    pub is_guarded: bool,
}

impl Entry {
    pub fn is_exported(&self) -> bool {
        self.binding.is_some_and(|binding| binding != STB_LOCAL)
    }
}

/// The last definition of a numbered label, and the next one if it has been referred to.
#[derive(Default)]
struct Numbered {
    backward: Option<Name>,
    forward: Option<Name>,
}

pub struct Symbols<'m> {
    entries: Column<Name, Entry>,
    names: BTreeMap<Box<[u8]>, Name>,
    numbered: BTreeMap<u64, Numbered>,
    /// The names that a condition has found undefined.
    guarded: BTreeSet<Box<[u8]>>,
    inherited: &'m Definitions,
}

impl<'m> Symbols<'m> {
    pub fn new(inherited: &'m Definitions) -> Self {
        Symbols {
            entries: Column::new(),
            names: BTreeMap::new(),
            numbered: BTreeMap::new(),
            guarded: BTreeSet::new(),
            inherited,
        }
    }

    pub fn all(&self) -> Run<Name> {
        self.entries.keys()
    }

    pub fn anonymous(&mut self, meaning: Meaning) -> Name {
        self.entries.push(Entry { meaning, ..Entry::default() })
    }

    pub fn named(&mut self, spelling: &[u8]) -> Name {
        if let Some(&name) = self.names.get(spelling) {
            return name;
        }
        let name = self.entries.push(Entry {
            spelling: Some(spelling.into()),
            meaning: self.meaning(spelling),
            ..Entry::default()
        });
        self.names.insert(spelling.into(), name);
        name
    }

    pub fn meaning(&self, spelling: &[u8]) -> Meaning {
        match self.names.get(spelling) {
            Some(&name) => self[name].meaning,
            None => self.inherited.values.get(spelling).map_or(Meaning::Undefined, |&value| Meaning::Assigned(value)),
        }
    }

    /// Answers `.ifdef`.
    pub fn is_defined(&mut self, spelling: &[u8]) -> bool {
        let is_defined = self.meaning(spelling) != Meaning::Undefined;
        if !is_defined {
            self.guarded.insert(spelling.into());
        }
        is_defined
    }

    /// The register that a symbol was set to.
    pub fn register(&self, spelling: &[u8]) -> Option<Register> {
        match self.meaning(spelling) {
            Meaning::Assigned(Expression::Register(register)) => Some(register),
            _ => None,
        }
    }

    pub fn define(&mut self, spelling: &[u8], meaning: Meaning) -> Result<Name> {
        let name = self.named(spelling);
        let old = &mut self[name].meaning;
        ensure!(*old == Meaning::Undefined, "the symbol `{}` is already defined", shown(spelling));
        *old = meaning;
        self[name].is_guarded = self.guarded.contains(spelling);
        Ok(name)
    }

    /// Defines a symbol, or gives a new value to one that was set before.
    pub fn assign(&mut self, spelling: &[u8], value: Expression) -> Result<()> {
        let name = self.named(spelling);
        let old = self[name].meaning;
        if let Meaning::Assigned(_) = old {
            let entry = core::mem::replace(&mut self[name], Entry { meaning: old, ..Entry::default() });
            let renewed = self.entries.push(Entry { meaning: Meaning::Undefined, ..entry });
            self.names.insert(spelling.into(), renewed);
        }
        self.define(spelling, Meaning::Assigned(value)).map(drop)
    }

    /// The label that `1f` or `1b` means here.
    pub fn numbered(&mut self, digits: &[u8], forward: bool) -> Result<Name> {
        let label = self.numbered.entry(label_number(digits)?).or_default();
        if forward {
            return Ok(*label.forward.get_or_insert_with(|| self.entries.push(Entry::default())));
        }
        label.backward.ok_or_else(|| error!("no label `{}` comes before this", shown(digits)))
    }

    pub fn define_numbered(&mut self, digits: &[u8], position: Position) -> Result<()> {
        let name = self.numbered(digits, true)?;
        self[name].meaning = Meaning::Label(position);
        self.numbered.insert(label_number(digits)?, Numbered { backward: Some(name), forward: None });
        Ok(())
    }

    pub fn check_numbered(&self) -> Result<()> {
        match self.numbered.iter().find(|(_, label)| label.forward.is_some()) {
            Some((number, _)) => bail!("no label `{number}` follows a use of `{number}f`"),
            None => Ok(()),
        }
    }
}

fn label_number(digits: &[u8]) -> Result<u64> {
    let number = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| error!("`{}` is not a valid label", shown(digits)))
}

impl Index<Name> for Symbols<'_> {
    type Output = Entry;

    fn index(&self, name: Name) -> &Entry {
        &self.entries[name]
    }
}

impl IndexMut<Name> for Symbols<'_> {
    fn index_mut(&mut self, name: Name) -> &mut Entry {
        &mut self.entries[name]
    }
}
