//! What a back end knows about a compiled function. Offsets count from its first byte.

use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::metadata::{Location, Metadata};
use pilaster_ir::{Align, Column, Global, entity};

entity! {
    /// A source variable, in one inlined call of its function.
    pub Variable
}

entity! {
    /// One way to compute a variable, or a part of it, from some operands.
    pub Formula
}

#[derive(Default)]
pub struct Outline {
    pub size: u32,
    /// In order. The first is at offset zero.
    pub steps: Vec<Step>,
    /// Each `DILocalVariable`, with the call that it was inlined at.
    pub variables: Column<Variable, (Metadata, Option<Metadata>)>,
    pub formulas: Column<Formula, FormulaData>,
    /// A formula holds wherever all its operands have a span.
    pub spans: Vec<Span>,
    /// Each `DILabel` that has code, and its offset.
    pub labels: Vec<(Metadata, u32)>,
    /// The contents of [`Place::Bytes`].
    pub bytes: Vec<u8>,
}

/// The code from here to the next step comes from one place in the source.
#[derive(Clone, Copy)]
pub struct Step {
    pub offset: u32,
    pub location: Location,
    pub kind: StepKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    Plain,
    /// Jumps arrive here, maybe from other lines.
    Entered,
    PrologueEnd,
    Epilogue,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FormulaData {
    pub variable: Variable,
    /// A `DIExpression`.
    pub expression: Metadata,
    pub operand_count: u8,
    /// Whether the expression yields the variable's address and not its value.
    pub is_address: bool,
}

#[derive(Clone)]
pub struct Span {
    pub code: Range<u32>,
    pub formula: Formula,
    pub index: u8,
    pub operand: Operand,
}

/// The low `bits` bits of what `place` holds plus `addend`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    pub bits: u32,
    pub addend: i64,
}

/// Offsets in the frame count from the canonical frame address, and registers have DWARF's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Register(u8),
    /// A register that a debugger cannot compute with.
    VectorRegister(u8),
    /// The memory at this offset.
    Frame(i32),
    /// This offset's address, rounded down to the alignment.
    FrameAddress(i32, Align),
    /// The address that an object would have, were it not in this register.
    Promoted(u8),
    Number(i64),
    GlobalAddress(Global),
    /// The start and the end of a constant in [`Outline::bytes`].
    Bytes(u32, u32),
}

impl Outline {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.variables.clear();
        self.formulas.clear();
        self.spans.clear();
        self.labels.clear();
        self.bytes.clear();
    }
}
