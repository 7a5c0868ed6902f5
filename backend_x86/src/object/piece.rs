//! What a worker makes of one global: bytes, and what must be patched in them.

use super::{Assembly, StackMaps};
use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::{Align, Global, Label, Str};

/// Something that has an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Symbol {
    Global(Global),
    /// A symbol that no global of the module has the name of.
    Named(Str),
    /// A block whose address is taken.
    Label(Global, Label),
    /// The start of the referring function's read-only data.
    OwnData,
    /// The start of the referring function's code, whichever definition the linker gives its name to.
    OwnCode,
}

/// A field that depends on where a symbol ends up.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Relocation {
    pub offset: u32,
    /// One of ELF's `R_X86_64_*`.
    pub kind: u32,
    pub symbol: Symbol,
    pub addend: i64,
}

/// A field of `size` bytes that holds `plus - minus + addend`.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub offset: u32,
    pub size: u8,
    pub plus: Symbol,
    pub minus: Symbol,
    pub addend: i64,
}

#[derive(Clone, Default, Debug)]
pub struct Contents {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub align: Align,
}

/// A compiled function or a variable's initial value.
#[derive(Default, Debug)]
pub struct Piece {
    /// The bytes may end before `size`; the rest is zero.
    pub contents: Contents,
    pub size: u64,
    pub differences: Vec<Difference>,
    pub function: Option<Box<FunctionParts>>,
}

/// What a function has besides its code.
#[derive(Default, Debug)]
pub struct FunctionParts {
    /// Constants and jump tables.
    pub data: Contents,
    /// The offset of each block whose address is taken.
    pub labels: Vec<(Label, u32)>,
    /// The call-frame instructions, unless it has no unwind table.
    pub unwind: Option<Vec<u8>>,
    /// The personality routine and its table of call sites.
    pub handler: Option<(Symbol, Contents)>,
    /// Where each of the machine function's blobs starts.
    pub blob_offsets: Vec<u32>,
    /// The sections and symbols that its inline assembly defines.
    pub assembly: Option<Box<Assembly>>,
    #[cfg(feature = "dwarf")]
    pub description: Option<Box<crate::debug::dwarf::Description>>,
    pub stack_maps: Option<Box<StackMaps>>,
}

impl Symbol {
    /// The global whose definition this needs.
    pub fn global(self) -> Option<Global> {
        match self {
            Symbol::Global(global) | Symbol::Label(global, _) => Some(global),
            Symbol::Named(_) | Symbol::OwnData | Symbol::OwnCode => None,
        }
    }
}

impl Piece {
    fn handler(&self) -> Option<&(Symbol, Contents)> {
        self.function.as_ref()?.handler.as_ref()
    }

    fn all_contents(&self) -> impl Iterator<Item = &Contents> {
        let data = self.function.as_ref().map(|function| &function.data);
        [Some(&self.contents), data, self.handler().map(|handler| &handler.1)].into_iter().flatten()
    }

    pub(super) fn relocation_count(&self) -> usize {
        self.all_contents().map(|contents| contents.relocations.len()).sum()
    }

    /// Every global that the piece refers to, with repeats.
    pub fn references(&self) -> impl Iterator<Item = Global> {
        let handler = self.handler();
        let relocations = self.all_contents().flat_map(|contents| &contents.relocations);
        let symbols = relocations.map(|relocation| relocation.symbol);
        let differences = self.differences.iter().flat_map(|difference| [difference.plus, difference.minus]);
        let assembly = self.function.as_ref().and_then(|function| function.assembly.as_ref());
        let named = symbols.chain(differences).chain(handler.map(|handler| handler.0)).filter_map(Symbol::global);
        named.chain(
            assembly.filter(|_| cfg!(feature = "assembler")).into_iter().flat_map(|assembly| assembly.references()),
        )
    }
}
