//! DWARF 4 and 5, for any machine with 64-bit little-endian addresses.
//!
//! A worker turns a function's [`Outline`] into a [`Description`]: bytes, with holes for all that depends on other
//! functions. [`join`] then finds the types and declarations that the holes lead to, has threads describe those in the
//! same way, and fills the holes in one pass in module order. Linear in the size of the output.

mod declarations;
mod expression;
mod function;
mod join;
mod lines;
mod locations;
mod outline;
mod scopes;
mod tables;
mod tape;
mod tree;
mod types;

pub use function::{Description, FunctionWriter, reset};
pub use join::{PlacedFunction, join};
pub use outline::*;
pub use tables::{Referent, Section};

use alloc::boxed::Box;
use alloc::sync::Arc;
use pilaster_ir::metadata::{Field, Kind, Metadata, Node, UNITS};
use pilaster_ir::{Function, Interner, Module};
use tape::Shape;

/// How one object's debug information is written. All its workers share one.
#[derive(Clone)]
pub struct Format {
    version: u16,
    /// The name of the file that holds all that the linker need not see.
    split: Option<Metadata>,
    /// Whether an inlined call may refer to another unit, and so not repeat that one's types.
    links_units: bool,
    shapes: Arc<Interner<Shape, Box<[u32]>>>,
}

impl Format {
    /// The format that `module` asks for, if it asks for debug information.
    pub fn of(module: &Module, split: Option<&[u8]>) -> Option<Format> {
        units(module).next()?;
        let version = if module.flag("Dwarf Version").is_some_and(|version| version >= 5) { 5 } else { 4 };
        let links_units = split.is_none() && units(module).nth(1).is_some();
        Some(Format {
            version,
            links_units,
            split: split.map(|name| module.metadata.intern_string(name)),
            shapes: Arc::default(),
        })
    }

    pub fn is_split(&self) -> bool {
        self.split.is_some()
    }

    /// Whether entries name strings and addresses by their index in a table, which saves relocations.
    fn is_indexed(&self) -> bool {
        self.version == 5 || self.is_split()
    }
}

const NO_DEBUG: u64 = 0;
const FULL_DEBUG: u64 = 1;

fn is_wanted(unit: &Node<'_>) -> bool {
    unit.kind == Kind::CompileUnit && unit.number(Field::EmissionKind) != NO_DEBUG
}

fn units(module: &Module) -> impl Iterator<Item = Node<'_>> {
    module.metadata.named(UNITS).filter(is_wanted)
}

/// The node that stands for a unit's primary source file.
fn own_file(unit: Node<'_>) -> Metadata {
    unit.cell(Field::File).reference().unwrap_or(unit.handle)
}

/// The `DISubprogram` of a function that is to be described.
pub fn subprogram<'m>(module: &'m Module, function: &Function) -> Option<Node<'m>> {
    let subprogram = module.attachment(function.own_attachments(), "dbg")?;
    subprogram.get(Field::Unit).filter(is_wanted).map(|_| subprogram)
}

/// The unit of the function that `node` is or lies in, if that unit has all its entries.
fn full_unit_of(node: Node<'_>) -> Option<Node<'_>> {
    node.subprogram()?.get(Field::Unit).filter(|unit| is_wanted(unit) && !Style::of(*unit).is_brief)
}

/// What a unit's language and level of detail change in its entries.
#[derive(Clone, Copy)]
struct Style {
    /// Only lines and inlined calls are wanted.
    is_brief: bool,
    /// A function may lack a prototype.
    is_c: bool,
    /// A debugger takes an array without a lower bound to start at zero.
    counts_from_zero: bool,
}

impl Style {
    fn of(unit: Node<'_>) -> Style {
        use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C17, DW_LANG_C89, DW_LANG_C99, DW_LANG_ObjC};
        let dialects = [DW_LANG_C89, DW_LANG_C, DW_LANG_C99, DW_LANG_C11, DW_LANG_C17, DW_LANG_ObjC];
        Style {
            is_brief: unit.number(Field::EmissionKind) != FULL_DEBUG,
            is_c: dialects.contains(&language(unit)),
            counts_from_zero: language(unit).default_lower_bound() == Some(0),
        }
    }
}

/// A unit's language, in the older of the two ways to name one.
fn language(unit: Node<'_>) -> gimli::DwLang {
    match gimli::DwLname(unit.number(Field::LanguageName) as u16) {
        gimli::DW_LNAME_C => gimli::DW_LANG_C11,
        gimli::DW_LNAME_C_plus_plus => gimli::DW_LANG_C_plus_plus_14,
        gimli::DW_LNAME_Rust => gimli::DW_LANG_Rust,
        _ => gimli::DwLang(unit.number(Field::Language) as u16),
    }
}
