//! Metadata nodes, and what attaches them to instructions and globals.
//!
//! Every node is a kind and a short row of [`Cell`]s. [`schema`] says which field each cell is, and how text
//! and bitcode spell it. Nothing checks that a field refers to the right kind of node, or that a chain of
//! references ends: [`Node`]'s accessors are total, and whoever follows references bounds the walk.
//!
//! Equal handles are the same node. Equal nodes may have different handles, so compare strings by content.

mod attachment;
mod cell;
mod location;
mod map;
pub mod names;
mod node;
pub mod schema;
mod table;

pub use attachment::*;
pub use cell::*;
pub use location::*;
pub use map::*;
pub use node::*;
pub use schema::{Field, Kind};
pub use table::*;

use crate::{Constant, ConstantKind, Module, entity};

entity! {
    /// A metadata node, string or wrapped constant. It is valid in every function of its module.
    unordered pub Metadata
}

/// The name of the list of compile units.
pub const UNITS: &[u8] = b"llvm.dbg.cu";

impl Module {
    /// The module flag `name`, if it is an integer. An `i1 true` is 1.
    pub fn flag(&self, name: &str) -> Option<i64> {
        self.flag_node(name)?.int()
    }

    /// The module flag `name`, if it is a string.
    pub fn flag_text(&self, name: &str) -> Option<&[u8]> {
        self.flag_node(name)?.string()
    }

    fn flag_node(&self, name: &str) -> Option<Node<'_>> {
        let is_wanted = |flag: &Node<'_>| flag.element(1).and_then(Node::string) == Some(name.as_bytes());
        self.metadata.named(b"llvm.module.flags").find(is_wanted)?.element(2)
    }

    /// `constant` as metadata.
    pub fn wrap_constant(&self, constant: Constant) -> Metadata {
        self.metadata.intern(Kind::Constant, &self.constant_cells(constant))
    }

    /// The cells of a [`Kind::Constant`]: the handle, and a copy of the value if it is a small enough integer.
    pub(crate) fn constant_cells(&self, constant: Constant) -> [Cell; 2] {
        let data = &self.constants[constant];
        let is_plain = matches!(
            data.kind,
            ConstantKind::Int(_)
                | ConstantKind::WideInt(_)
                | ConstantKind::Float(_)
                | ConstantKind::Zero
                | ConstantKind::Data(_)
        );
        let constant =
            if self.is_merging && !is_plain { self.constant(data.ty, ConstantKind::Poison) } else { constant };
        let value = match data.kind {
            ConstantKind::Int(value) if data.ty == crate::Type::I1 => self.metadata.signed(value & 1),
            ConstantKind::Int(value) => self.metadata.signed(value),
            _ => Cell::NONE,
        };
        [self.metadata.unsigned(constant.number().into()), value]
    }
}
