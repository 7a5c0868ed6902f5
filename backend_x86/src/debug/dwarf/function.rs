//! The entries of one function: itself, its blocks and inlined calls, and their variables.
//!
//! A function's own entries are complete in themselves, since its worker cannot know whether others inline it. Those of
//! inlined calls refer to an origin, which is made when the functions are joined.

use super::declarations::Describer;
use super::locations::Locations;
use super::scopes::{Scope, Scopes};
use super::tape::{Cut, Hole, Strip, Tape, Writer};
use super::types::flag;
use super::{Format, Outline, Style, Variable, lines, own_file};
use alloc::vec::Vec;
use gimli::constants::*;
use pilaster_ir::analysis::Groups;
use pilaster_ir::metadata::{Field, Kind, Metadata, Node};
use pilaster_ir::{Column, HashMap, Module};

/// A function's part of the debug information.
pub struct Description {
    pub(super) subprogram: Metadata,
    tape: Tape,
    /// Where the line table ends and the entries start.
    middle: Cut,
}

impl Description {
    pub(super) fn lines(&self) -> Strip<'_> {
        self.tape.strip(Cut::default()..self.middle)
    }

    /// Empty if the line table says it all.
    pub(super) fn entries(&self) -> Strip<'_> {
        self.tape.since(self.middle)
    }
}

impl core::fmt::Debug for Description {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(out, "{} bytes about {:?}", self.tape.bytes.len(), self.subprogram)
    }
}

/// Empties a map. Clearing takes as long as the map has ever been large, so a large one is dropped.
pub fn reset<K, V>(map: &mut HashMap<K, V>) {
    const MAX_KEPT: usize = 256;
    if map.capacity() > MAX_KEPT { *map = HashMap::default() } else { map.clear() }
}

/// One worker's scratch space.
pub struct FunctionWriter {
    out: Writer,
    scopes: Scopes,
    locations: Locations,
    spans: Groups<Variable, u32>,
    /// Each variable that is in a scope with code. Parameters come first, in order.
    placed: Vec<(u16, Scope, Variable)>,
    variables: Groups<Scope, Variable>,
    /// Whether a scope, or a block in it, has a variable.
    holds_variables: Column<Scope, bool>,
}

impl FunctionWriter {
    pub fn new(format: &Format) -> Self {
        let (scopes, locations, spans, placed, variables, holds_variables) = Default::default();
        Self { out: Writer::new(format), scopes, locations, spans, placed, variables, holds_variables }
    }

    /// Describes the function of `subprogram`, which came from [`super::subprogram`].
    pub fn write(&mut self, module: &Module, subprogram: Node<'_>, outline: &Outline) -> Description {
        let unit = subprogram.get(Field::Unit).unwrap_or(subprogram);
        let style = Style::of(unit);
        self.out.tape.clear();
        lines::write(&mut self.out.tape, &module.metadata, own_file(unit), outline);
        let middle = self.out.tape.here();
        if !style.is_brief || outline.steps.iter().any(|step| step.location.inlined_at.is_some()) {
            self.scopes.compute(&module.metadata, subprogram.handle, outline);
            self.place_variables(module, outline, style);
            let Self { out, scopes, locations, spans, variables, holds_variables, .. } = self;
            let describer = Describer { module, out, style };
            Entries { describer, unit: unit.handle, outline, scopes, locations, spans, variables, holds_variables }
                .function(subprogram);
        }
        Description { subprogram: subprogram.handle, tape: self.out.tape.clone(), middle }
    }

    fn place_variables(&mut self, module: &Module, outline: &Outline, style: Style) {
        let (table, scopes) = (&module.metadata, &self.scopes);
        self.placed.clear();
        self.holds_variables.reset(scopes.list.len(), false);
        for (variable, &(node, inlined_at)) in outline.variables.entries().filter(|_| !style.is_brief) {
            let node = table.node(node);
            let scope = node.cell(Field::Scope).reference().and_then(|scope| scopes.find(table, scope, inlined_at));
            if let Some(scope) = scope {
                self.placed.push(((node.number(Field::Arg) as u16).wrapping_sub(1), scope, variable));
                self.holds_variables[scope] = true;
            }
        }
        self.placed.sort_by_key(|placed| placed.0);
        self.variables.rebuild(scopes.list.len(), self.placed.iter().map(|&(_, scope, variable)| (scope, variable)));
        for (scope, data) in scopes.list.entries().rev().filter(|(_, data)| data.inlined_at.is_some()) {
            if self.holds_variables[scope] && table.node(data.node).kind == Kind::LexicalBlock {
                self.holds_variables[data.parent] = true;
            }
        }
        let spans = outline.spans.iter().zip(0..).map(|(span, index)| (outline.formulas[span.formula].variable, index));
        self.spans.rebuild(outline.variables.len(), spans);
    }
}

struct Entries<'a> {
    describer: Describer<'a>,
    unit: Metadata,
    outline: &'a Outline,
    scopes: &'a Scopes,
    locations: &'a mut Locations,
    spans: &'a Groups<Variable, u32>,
    variables: &'a Groups<Scope, Variable>,
    holds_variables: &'a Column<Scope, bool>,
}

impl Entries<'_> {
    fn function(&mut self, subprogram: Node<'_>) {
        let (is_brief, out) = (self.describer.style.is_brief, &mut *self.describer.out);
        out.open(DW_TAG_subprogram);
        out.ranges(&self.scopes.ranges[Scopes::ROOT]);
        if !is_brief {
            out.attribute(DW_AT_frame_base, DW_FORM_exprloc).bytes.extend([1, DW_OP_call_frame_cfa.0]);
        }
        self.describer.subprogram_attributes(subprogram);
        let parent = self.describer.out.children();
        self.variables_of(Scopes::ROOT);
        if !is_brief {
            self.describer.definition_children(subprogram);
            self.labels();
        }
        self.scopes.children[Scopes::ROOT].iter().for_each(|&child| self.scope(child));
        self.describer.out.close(parent);
    }

    fn labels(&mut self) {
        let out = &mut *self.describer.out;
        for &(label, offset) in &self.outline.labels {
            let label = self.describer.module.metadata.node(label);
            out.open(DW_TAG_label);
            out.name(label);
            out.place(label);
            out.start_address(offset);
            out.leaf();
        }
    }

    fn scope(&mut self, scope: Scope) {
        let (table, out) = (&self.describer.module.metadata, &mut *self.describer.out);
        let data = self.scopes.list[scope];
        let node = table.node(data.node);
        let is_call = node.kind == Kind::Subprogram;
        let parent = (is_call || self.holds_variables[scope]).then(|| {
            out.open(if is_call { DW_TAG_inlined_subroutine } else { DW_TAG_lexical_block });
            if data.inlined_at.is_some() {
                out.origin(node, self.unit);
            }
            out.ranges(&self.scopes.ranges[scope]);
            if let Some(call) = data.inlined_at.filter(|_| is_call).and_then(|call| table.node(call).location()) {
                out.file(DW_AT_call_file, table.node(call.scope));
                out.number(DW_AT_call_line, call.line.into());
                out.nonzero(DW_AT_call_column, call.column.into());
            }
            out.children()
        });
        self.variables_of(scope);
        self.scopes.children[scope].iter().for_each(|&child| self.scope(child));
        if let Some(parent) = parent {
            self.describer.out.close(parent);
        }
    }

    fn variables_of(&mut self, scope: Scope) {
        let (table, ranges) = (&self.describer.module.metadata, &self.scopes.ranges[scope]);
        for &variable in &self.variables[scope] {
            let (node, inlined_at) = self.outline.variables[variable];
            let (node, out) = (table.node(node), &mut *self.describer.out);
            self.locations.compute((&out.format, table), self.outline, node, &self.spans[variable], ranges);
            if inlined_at.is_some() {
                out.open(super::declarations::variable_tag(node));
                out.origin(node, self.unit);
            } else {
                // The length of an array may be such a variable.
                if node.number(Field::Flags) & (flag::ARTIFICIAL | flag::OBJECT_POINTER) == flag::ARTIFICIAL {
                    out.tape.hole(Hole::Defines(node.handle));
                }
                self.describer.open_local_variable(node);
            }
            self.locations.write(self.describer.out, ranges);
            self.describer.out.leaf();
        }
    }
}
