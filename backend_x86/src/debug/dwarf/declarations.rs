//! The entries of functions, variables, namespaces and imports, and where each entry belongs.

use super::expression::assemble;
use super::locations::size_of_variable;
use super::tape::{Hole, Tape, Writer, has_entry, is_type};
use super::types::{flag, is_signed, tag_of};
use super::{Operand, Place, Style};
use gimli::constants::*;
use pilaster_ir::metadata::names::subprogram;
use pilaster_ir::metadata::{Field, Kind, MAX_SCOPE_DEPTH, Metadata, Node};
use pilaster_ir::{Global, HashMap, Module, SmallVec};

const MAIN_SUBPROGRAM: u64 = 1 << 8;
const DELETED: u64 = 1 << 9;

/// For each `DIGlobalVariable`, the `DIExpression` of each part of it and the global that this starts from.
pub type GlobalParts = HashMap<Metadata, SmallVec<[(Metadata, Option<Global>); 1]>>;

/// What an entry is a child of.
#[derive(Clone, Copy)]
pub enum Home {
    Unit,
    /// As [`Hole::Reference`] names it.
    In(Metadata),
    /// As [`Hole::Origin`] names it.
    InOrigin(Metadata),
}

/// Where the entry of `node` belongs.
pub fn home_of(node: Node<'_>, style: Style) -> Home {
    let scopes = core::iter::successors(node.get(Field::Scope), |scope| scope.get(Field::Scope));
    let mut scopes = scopes.take(MAX_SCOPE_DEPTH).filter(|scope| has_entry(scope.kind));
    match node.kind {
        _ if style.is_brief => None,
        Kind::Subprogram if node.get(Field::Declaration).is_some() => None,
        Kind::LocalVariable | Kind::LexicalBlock => scopes.next().map(|scope| Home::InOrigin(scope.handle)),
        // A block may have no entry, so what is declared in one goes to its function.
        _ => scopes.find(|scope| scope.kind != Kind::LexicalBlock).map(|scope| Home::In(scope.handle)),
    }
    .unwrap_or(Home::Unit)
}

pub fn variable_tag(variable: Node<'_>) -> DwTag {
    if variable.is(Field::Arg) { DW_TAG_formal_parameter } else { DW_TAG_variable }
}

/// The node with an entry that an element of a unit's or a function's lists asks for.
pub fn listed(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind {
        Kind::GlobalVariableExpression => node.get(Field::Variable).filter(|node| node.kind == Kind::GlobalVariable),
        Kind::ImportedEntity => node.get(Field::Entity).filter(|entity| has_entry(entity.kind)).map(|_| node),
        kind => is_type(kind).then_some(node),
    }
}

/// Writes the entries of nodes.
pub struct Describer<'a> {
    pub module: &'a Module,
    pub out: &'a mut Writer,
    pub style: Style,
}

impl Describer<'_> {
    /// The entry, without code, of a node that [`has_entry`].
    pub fn node(&mut self, node: Node<'_>, globals: &GlobalParts) {
        match node.kind {
            Kind::Subprogram => return self.subprogram(node),
            Kind::GlobalVariable => return self.global_variable(node, globals),
            Kind::LocalVariable => self.open_local_variable(node),
            Kind::LexicalBlock => self.out.open(DW_TAG_lexical_block),
            Kind::Namespace => {
                self.out.open(DW_TAG_namespace);
                self.out.name(node);
                self.out.flag(DW_AT_export_symbols, node.is(Field::ExportSymbols));
            }
            Kind::Module | Kind::CommonBlock => {
                self.out.open(if node.kind == Kind::Module { DW_TAG_module } else { DW_TAG_common_block });
                self.out.name(node);
                self.out.place(node);
                self.out.flag(DW_AT_declaration, node.is(Field::IsDeclaration));
            }
            Kind::ImportedEntity => {
                self.out.open(tag_of(node));
                self.out.place(node);
                self.out.refer(DW_AT_import, node.get(Field::Entity));
                self.out.name(node);
            }
            _ => return self.ty(node),
        }
        self.out.leaf();
    }

    pub fn open_local_variable(&mut self, node: Node<'_>) {
        self.out.open(variable_tag(node));
        self.out.name(node);
        self.out.place(node);
        self.out.refer(DW_AT_type, node.get(Field::Type));
        self.out.nonzero(DW_AT_alignment, node.number(Field::Align) / 8);
        self.out.flag(DW_AT_artificial, node.number(Field::Flags) & flag::ARTIFICIAL != 0);
    }

    /// A declaration, or the origin of inlined calls.
    fn subprogram(&mut self, node: Node<'_>) {
        let is_definition = node.number(Field::SubprogramFlags) & subprogram::DEFINITION != 0;
        self.out.open(DW_TAG_subprogram);
        self.subprogram_attributes(node);
        self.out.flag(DW_AT_declaration, !is_definition);
        self.out.code(DW_AT_inline, if is_definition { DW_INL_inlined.0 } else { 0 });
        let parent = self.out.children();
        if self.style.is_brief {
        } else if is_definition {
            let variables = node.list(Field::RetainedNodes).filter(|node| node.kind == Kind::LocalVariable);
            variables.for_each(|variable| self.child(node, variable));
            self.definition_children(node);
        } else {
            self.template_parameters(node, Field::TemplateParameters);
            self.parameter_types(node.get(Field::Type));
        }
        self.out.close(parent);
    }

    /// What follows the variables of a function's definition.
    pub fn definition_children(&mut self, node: Node<'_>) {
        let types = node.get(Field::Type).and_then(|ty| ty.get(Field::Types));
        if types.is_some_and(|types| types.elements().skip(1).next_back().is_some_and(|last| last.is_none())) {
            self.out.open(DW_TAG_unspecified_parameters);
            self.out.leaf();
        }
        self.template_parameters(node, Field::TemplateParameters);
        node.list(Field::RetainedNodes)
            .filter_map(listed)
            .for_each(|node| self.out.tape.hole(Hole::Wanted(node.handle)));
    }

    pub fn subprogram_attributes(&mut self, node: Node<'_>) {
        if self.style.is_brief {
            return self.out.name(node);
        }
        let (flags, own_flags) = (node.number(Field::Flags), node.number(Field::SubprogramFlags));
        if let Some(declaration) = node.get(Field::Declaration).filter(|node| node.kind == Kind::Subprogram) {
            return self.specification(node, declaration);
        }
        self.out.text(DW_AT_linkage_name, node, Field::LinkageName);
        self.out.name(node);
        self.out.place(node);
        self.out.flag(DW_AT_prototyped, self.style.is_c && flags & flag::PROTOTYPED != 0);
        self.convention(node.get(Field::Type));
        self.out.refer(DW_AT_type, result_type(node));
        if own_flags & subprogram::VIRTUALITY != 0 {
            self.out.code(DW_AT_virtuality, (own_flags & subprogram::VIRTUALITY) as u8);
            let mut index = Tape::default();
            index.byte(DW_OP_constu.0);
            index.unsigned(node.number(Field::VirtualIndex));
            self.out.expression(DW_AT_vtable_elem_location, index.whole());
            self.out.refer(DW_AT_containing_type, node.get(Field::ContainingType));
        }
        self.out.flag(DW_AT_artificial, flags & flag::ARTIFICIAL != 0);
        self.out.flag(DW_AT_external, own_flags & subprogram::LOCAL_TO_UNIT == 0);
        self.qualifiers(flags);
        self.out.flag(DW_AT_noreturn, flags & flag::NO_RETURN != 0);
        self.access(flags);
        self.out.flag(DW_AT_explicit, flags & flag::EXPLICIT != 0);
        self.out.flag(DW_AT_main_subprogram, own_flags & MAIN_SUBPROGRAM != 0);
        self.out.flag(DW_AT_deleted, own_flags & DELETED != 0);
    }

    /// What a definition adds to its declaration.
    fn specification(&mut self, node: Node<'_>, declaration: Node<'_>) {
        let differs = |field| node.cell(field) != declaration.cell(field);
        if result_type(node).map(|ty| ty.handle) != result_type(declaration).map(|ty| ty.handle) {
            self.out.refer(DW_AT_type, result_type(node));
        }
        if differs(Field::File) {
            self.out.file(DW_AT_decl_file, node);
        }
        if differs(Field::Line) {
            self.out.number(DW_AT_decl_line, node.number(Field::Line));
        }
        if differs(Field::LinkageName) {
            self.out.text(DW_AT_linkage_name, node, Field::LinkageName);
        }
        self.out.refer(DW_AT_specification, Some(declaration));
    }

    fn global_variable(&mut self, node: Node<'_>, globals: &GlobalParts) {
        self.out.open(DW_TAG_variable);
        let declaration = node.get(Field::Declaration).filter(|node| node.kind == Kind::DerivedType);
        self.out.refer(DW_AT_specification, declaration);
        if declaration.is_none_or(|declaration| declaration.cell(Field::BaseType) != node.cell(Field::Type)) {
            self.out.refer(DW_AT_type, node.get(Field::Type));
        }
        if declaration.is_none() {
            self.out.name(node);
            self.out.flag(DW_AT_external, !node.is(Field::IsLocal));
            self.out.place(node);
        }
        self.out.flag(DW_AT_declaration, !node.is(Field::IsDefinition));
        self.out.nonzero(DW_AT_alignment, node.number(Field::Align) / 8);
        if let Some(parts) = globals.get(&node.handle) {
            self.global_location(node, parts);
        }
        self.out.text(DW_AT_linkage_name, node, Field::LinkageName);
        let parent = self.out.children();
        self.template_parameters(node, Field::TemplateParameters);
        self.out.close(parent);
    }

    fn global_location(&mut self, node: Node<'_>, parts: &[(Metadata, Option<Global>)]) {
        let (module, mut location) = (self.module, Tape::default());
        let parts = parts.iter().map(|&(expression, global)| (module.metadata.node(expression), global));
        let mut parts = SmallVec::<[_; 1]>::from_iter(parts.map(|part| (part.0.fragment(), part)));
        parts.sort_by_key(|(bits, (_, global))| (bits.as_ref().map(|bits| bits.start), global.is_none()));
        if let [(None, (expression, None))] = parts[..]
            && let Some(value) = constant_of(expression)
        {
            // Front ends write `DW_OP_constu` whatever the sign.
            let is_signed = is_signed(node.get(Field::Type));
            let value = if is_signed { i128::from(value) } else { i128::from(value as u64) };
            return self.integer(DW_AT_const_value, value.into(), is_signed);
        }
        let translator = &mut self.out.format.translator(&mut location, &[]);
        let is_known = assemble(
            translator,
            size_of_variable(node),
            parts.into_iter(),
            |translator, (expression, global), size| {
                let operand = |place| [Operand { place, bits: 64, addend: 0 }];
                match global {
                    None => {
                        translator.location(expression, &operand(Place::Number(constant_of(expression)?)), false, size)
                    }
                    Some(global) if module.globals[global].thread_local.is_some() => {
                        translator.thread_local(global);
                        translator.property(expression)
                    }
                    Some(global) => translator.location(expression, &operand(Place::GlobalAddress(global)), true, size),
                }
            },
        );
        if is_known {
            self.out.expression(DW_AT_location, location.whole());
        }
    }
}

fn result_type(subprogram: Node<'_>) -> Option<Node<'_>> {
    subprogram.get(Field::Type)?.get(Field::Types)?.element(0)
}

/// The value of an expression that is only a number.
fn constant_of(expression: Node<'_>) -> Option<i64> {
    let mut operations = expression.operations();
    let ((push, [value, _]), (end, _)) = (operations.next()?, operations.next()?);
    let is_number = [DW_OP_constu, DW_OP_consts].iter().any(|op| push == op.0.into());
    (is_number && end == DW_OP_stack_value.0.into()).then_some(value as i64)
}
