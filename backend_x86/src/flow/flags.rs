//! What rows do with the condition flags.

use super::ends;
use crate::machine::{Condition, Form, Op, Row};

pub fn reads(row: &Row) -> bool {
    match row.op {
        Op::Jump => row.condition != Condition::Always,
        Op::Adc | Op::AdcImm | Op::Sbb | Op::SbbImm => true,
        op => op.form().intersects(Form::CONDITIONAL),
    }
}

/// Whether nothing is left of the old flags. A row that is not listed may still change some.
pub fn replaces(row: &Row) -> bool {
    use Op::*;
    match row.op {
        Add | AddTo | AddImm | Or | OrTo | OrImm | And | AndTo | AndImm | Sub | SubTo | SubImm | Xor | XorTo
        | XorImm | Cmp | CmpTo | CmpImm | Test | TestImm | Neg | Imul | ImulImm | MulWide | ImulWide | Div | Idiv
        | Bsf | Bsr | Tzcnt | Lzcnt | Popcnt | Ucomiss | Ucomisd | Call => true,
        ShlImm | ShrImm | SarImm => row.imm & 31 != 0,
        _ => false,
    }
}

/// Whether the flags may be read by `rows`, which run to the end of the function.
pub fn are_needed_by(rows: &[Row]) -> bool {
    /// Keeps the search short in long runs of moves.
    const MAX_ROWS_SEARCHED: usize = 32;
    let decides = |row: &&Row| reads(row) || replaces(row) || ends(row);
    rows.iter().take(MAX_ROWS_SEARCHED).find(decides).is_none_or(reads)
}
