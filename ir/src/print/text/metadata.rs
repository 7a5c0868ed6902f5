//! Metadata nodes, attachments and named lists.

use super::references::{NumberedNode, Reference};
use super::writer::Writer;
use crate::SmallVec;
use crate::metadata::names::{self, Names, operator};
use crate::metadata::schema::{Shape, Slot};
use crate::metadata::{Attachments, Cell, Field, Kind, Location, Metadata, Node};

impl Writer<'_> {
    /// A use of `handle`: a number, or the whole of what is always written in place.
    pub fn metadata(&mut self, handle: Metadata) {
        let node = self.module.metadata.node(handle);
        if let Some(text) = node.string() {
            self.text("!");
            self.quoted(text);
        } else if let Some(constant) = node.constant() {
            self.typed_constant(constant);
        } else if node.kind == Kind::Expression {
            self.debug_expression(node);
        } else {
            self.refer(Reference::Node(NumberedNode::Stored(handle)));
        }
    }

    /// Each `!kind !node`, after `separator`.
    pub fn attachments(&mut self, separator: &str, list: Attachments) {
        if list == Attachments::EMPTY {
            return;
        }
        for attachment in &self.module.metadata.attachments[list] {
            self.text(separator);
            self.metadata_name(self.module.text(attachment.kind));
            self.text(" ");
            self.metadata(attachment.node);
        }
    }

    pub fn named_lists(&mut self) {
        let lists = &self.module.metadata.lists;
        self.text_if(!lists.is_empty(), "\n");
        for list in lists {
            self.metadata_name(&list.name);
            self.text(" = !{");
            self.separated(", ", &list.nodes, |out, &node| out.metadata(node));
            self.text("}\n");
        }
    }

    fn metadata_name(&mut self, name: &[u8]) {
        self.text("!");
        for (index, &byte) in name.iter().enumerate() {
            if byte.is_ascii_alphabetic() || b"-$._".contains(&byte) || (byte.is_ascii_digit() && index > 0) {
                self.part.text.push(byte);
            } else {
                self.display(format_args!("\\{byte:02X}"));
            }
        }
    }

    pub fn node_definition(&mut self, node: NumberedNode) {
        let node = match node {
            NumberedNode::Stored(handle) => self.module.metadata.node(handle),
            NumberedNode::Location(location) => return self.location(location),
        };
        self.text_if(node.distinct, "distinct ");
        if !node.kind.has_fields() {
            self.text("!{");
            self.cells(node.cells().filter(|_| node.kind == Kind::Tuple));
            return self.text("}");
        }
        self.text("!");
        self.text(node.kind.name());
        self.text("(");
        let is_shown = |slot: &&Slot| match (slot.shape, slot.default) {
            (Shape::Ignored, _) => false,
            (Shape::Operands, _) => node.cells().len() >= node.kind.fields().len(),
            (_, 0) => slot.required || node.cell(slot.field) != Cell::NONE,
            (_, default) => node.number(slot.field) != default.into(),
        };
        self.separated(", ", node.kind.fields().iter().filter(is_shown), |out, slot| {
            out.text(slot.field.name());
            out.text(": ");
            out.field(node, slot);
        });
        self.text(")");
    }

    fn location(&mut self, location: Location) {
        self.text("!DILocation(line: ");
        self.number(location.line);
        if location.column != 0 {
            self.text(", column: ");
            self.number(location.column);
        }
        for (key, node) in [(", scope: ", Some(location.scope)), (", inlinedAt: ", location.inlined_at)] {
            if let Some(node) = node {
                self.text(key);
                self.metadata(node);
            }
        }
        self.text(if location.implicit { ", isImplicitCode: true)" } else { ")" });
    }

    fn cells(&mut self, cells: impl Iterator<Item = Cell>) {
        self.separated(", ", cells, |out, cell| match cell.reference() {
            Some(node) => out.metadata(node),
            None => out.text("null"),
        });
    }

    fn field(&mut self, node: Node<'_>, slot: &Slot) {
        let number = || node.number(slot.field);
        match slot.shape {
            Shape::Text => self.quoted(node.text(slot.field)),
            Shape::Size(_) if node.integer(slot.field).is_some() => self.number(number()),
            Shape::Bound if node.integer(slot.field).is_some() => self.signed(number() as i64),
            Shape::Reference | Shape::Direct | Shape::Size(_) | Shape::Bound => {
                self.cells([node.cell(slot.field)].into_iter())
            }
            Shape::Bool | Shape::Bits(_, 1) => self.text(if number() == 0 { "false" } else { "true" }),
            Shape::Optional(_) if slot.field == Field::EnumKind => self.named_number(&names::ENUM_KINDS, number()),
            Shape::Number | Shape::Bits(..) | Shape::Optional(_) | Shape::Ignored => self.number(number()),
            Shape::Signed | Shape::Wide => self.display(node.integer(slot.field).unwrap_or_default()),
            Shape::Named(names) => self.named_number(names, number()),
            Shape::Flags(names) => self.named_bits(names, number()),
            Shape::Operands => {
                self.text("{");
                self.cells(node.cells().skip(node.kind.slot(slot.field)));
                self.text("}");
            }
        }
    }

    fn named_number(&mut self, names: &Names, number: u64) {
        let Some(name) = names.name(number) else { return self.number(number) };
        self.text(names.prefix);
        self.text(name);
    }

    fn named_bits(&mut self, names: &Names, mut bits: u64) {
        if bits == 0 {
            return self.text("0");
        }
        // From the top, so that a name for several bits wins over those of its parts.
        let mut parts = SmallVec::<[u64; 64]>::from_iter(names.entries().map(|entry| entry.1));
        parts.reverse();
        parts.retain(|&mut part| {
            let found = part != 0 && bits & part == part;
            bits &= if found { !part } else { u64::MAX };
            found
        });
        let rest = (bits != 0).then_some(bits);
        self.separated(" | ", parts.into_iter().rev().chain(rest), |out, part| out.named_number(names, part));
    }

    fn debug_expression(&mut self, node: Node<'_>) {
        self.text("!DIExpression(");
        let (mut code, mut operands_left) = (0, 0);
        self.separated(", ", node.words(), |out, word| {
            match operands_left {
                0 => {
                    (code, operands_left) = (word, operator::operand_count(word) + 1);
                    out.named_number(&names::OPERATORS, word);
                }
                1 if code == operator::CONVERT => out.named_number(&names::ENCODINGS, word),
                _ => out.number(word),
            }
            operands_left -= 1;
        });
        self.text(")");
    }
}
