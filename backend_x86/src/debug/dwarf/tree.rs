//! The entries of one unit: its functions, and all that their holes lead to.
//!
//! It goes in rounds. Threads describe the nodes that the last round asked for, and one thread then reads the new holes
//! in order, so the tree is the same at any thread count.

use super::declarations::{Describer, GlobalParts, Home, home_of, listed};
use super::tape::{Cut, Hole, Strip, Tape, Writer};
use super::{Description, Format, Style};
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::metadata::{Field, Kind, Metadata, Node, NodeMap};
use pilaster_ir::{Column, Module, entity, parallel};

/// Nodes per task: enough to hide the cost of scheduling it.
const NODES_PER_TASK: usize = 1024;

entity!(pub Entry);

#[derive(Clone, Default)]
pub enum Content {
    /// The unit, or a variable within a function.
    #[default]
    Elsewhere,
    /// The unit's function with this index.
    Function(u32),
    /// A part of the tape with this index.
    Node(u32, Range<Cut>),
}

#[derive(Clone, Default)]
pub struct EntryData {
    pub content: Content,
    pub first_child: Option<Entry>,
    last_child: Option<Entry>,
    pub next_sibling: Option<Entry>,
}

/// A node's entries.
#[derive(Clone, Copy, Default)]
struct Entries {
    with_code: Option<Entry>,
    without_code: Option<Entry>,
}

#[derive(Default)]
pub struct Tree {
    pub entries: Column<Entry, EntryData>,
    pub tapes: Vec<Tape>,
    of_node: NodeMap<Entries>,
    /// The nodes that have an entry with code, and those that have one without.
    defined: Vec<Metadata>,
    wanted: Vec<(Metadata, Entry)>,
    /// The static variables of functions, which a function and its origin both get.
    statics: Vec<(Metadata, Entry)>,
}

impl Tree {
    pub const UNIT: Entry = Entry::at(0);

    pub fn build(
        &mut self,
        (module, format, globals): (&Module, &Format, &GlobalParts),
        unit: Node<'_>,
        functions: &[&Description],
        exports: &[Metadata],
    ) {
        self.clear();
        let style = Style::of(unit);
        let functions = functions.iter().zip(0..).filter(|(function, _)| !function.entries().holes.is_empty());
        let functions =
            Vec::from_iter(functions.map(|(function, index)| (function, self.add_function(function, index))));
        let lists = [Field::Globals, Field::Enums, Field::RetainedTypes, Field::Imports];
        for node in lists.into_iter().filter(|_| !style.is_brief).flat_map(|list| unit.list(list)).filter_map(listed) {
            self.origin(node.handle);
        }
        exports.iter().for_each(|&node| _ = self.origin(node));
        for (function, entry) in functions {
            self.settle(entry, home_of(module.metadata.node(function.subprogram), style));
            self.follow(function.entries());
        }
        let mut described = 0;
        while described < self.wanted.len() {
            let tasks = Vec::from_iter(self.wanted[described..].chunks(NODES_PER_TASK));
            let describe = |out: &mut Writer, nodes: &[(Metadata, Entry)]| {
                let mut describer = Describer { module, out, style };
                let ends = Vec::from_iter(nodes.iter().map(|&(node, _)| {
                    let node = module.metadata.node(node);
                    describer.node(node, globals);
                    (describer.out.tape.here(), home_of(node, style), node.kind == Kind::GlobalVariable)
                }));
                (core::mem::take(&mut out.tape), ends)
            };
            for (tape, ends) in parallel::map(tasks, || Writer::new(format), describe) {
                let mut start = Cut::default();
                for (end, home, is_global) in ends {
                    let entry = self.wanted[described].1;
                    self.entries[entry].content = Content::Node(self.tapes.len() as u32, start..end);
                    self.settle(entry, home);
                    if let (Home::In(scope), true) = (home, is_global) {
                        self.statics.push((scope, entry));
                    }
                    (start, described) = (end, described + 1);
                }
                self.follow(tape.whole());
                self.tapes.push(tape);
            }
        }
        self.share_statics();
    }

    fn clear(&mut self) {
        for node in self.defined.drain(..).chain(self.wanted.drain(..).map(|wanted| wanted.0)) {
            *self.of_node.entry(node) = Entries::default();
        }
        self.tapes.clear();
        self.entries.reset(1, EntryData::default());
    }

    fn add_function(&mut self, function: &Description, index: u32) -> Entry {
        for &(_, hole) in function.entries().holes {
            if let Hole::Defines(variable) = hole {
                self.define(variable, Content::Elsewhere);
            }
        }
        self.define(function.subprogram, Content::Function(index))
    }

    fn define(&mut self, node: Metadata, content: Content) -> Entry {
        let entry = self.entries.push(EntryData { content, ..EntryData::default() });
        self.of_node.entry(node).with_code.get_or_insert(entry);
        self.defined.push(node);
        entry
    }

    /// Asks for the entries that `strip` refers to.
    fn follow(&mut self, strip: Strip<'_>) {
        for &(_, hole) in strip.holes {
            match hole {
                Hole::Reference(node) => _ = self.reference(node),
                Hole::Origin(node) | Hole::Child(node) | Hole::Wanted(node) => _ = self.origin(node),
                _ => {}
            }
        }
    }

    #[inline]
    fn reference(&mut self, node: Metadata) -> Entry {
        self.of_node.get(node).with_code.unwrap_or_else(|| self.origin(node))
    }

    #[inline]
    fn origin(&mut self, node: Metadata) -> Entry {
        *self.of_node.entry(node).without_code.get_or_insert_with(|| {
            let entry = self.entries.push(EntryData::default());
            self.wanted.push((node, entry));
            entry
        })
    }

    /// The entry that a hole of the tree names.
    #[inline]
    pub fn target(&self, hole: Hole) -> Option<Entry> {
        match hole {
            Hole::Reference(node) | Hole::Defines(node) => {
                let entries = self.of_node.get(node);
                entries.with_code.or(entries.without_code)
            }
            Hole::Origin(node) | Hole::Child(node) => self.of_node.get(node).without_code,
            _ => None,
        }
    }

    fn settle(&mut self, entry: Entry, home: Home) {
        let parent = match home {
            Home::Unit => Tree::UNIT,
            Home::In(scope) => self.reference(scope),
            Home::InOrigin(scope) => self.origin(scope),
        };
        match self.entries[parent].last_child.replace(entry) {
            Some(sibling) => self.entries[sibling].next_sibling = Some(entry),
            None => self.entries[parent].first_child = Some(entry),
        }
    }

    fn share_statics(&mut self) {
        for (scope, entry) in core::mem::take(&mut self.statics) {
            if let Entries { with_code: Some(_), without_code: Some(_) } = self.of_node.get(scope) {
                let copy = self
                    .entries
                    .push(EntryData { content: self.entries[entry].content.clone(), ..EntryData::default() });
                self.settle(copy, Home::InOrigin(scope));
            }
        }
    }
}
