//! What rows do with the condition flags.

use super::ends;
use crate::machine::{Condition, Form, Op, Row, Via};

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
        // A linker that knows the offset turns this into `lea`.
        Add if row.rm.via == Via::GotThreadOffset => false,
        Add | AddTo | AddImm | Or | OrTo | OrImm | And | AndTo | AndImm | Sub | SubTo | SubImm | Xor | XorTo
        | XorImm | Cmp | CmpTo | CmpImm | Test | TestImm | Neg | Imul | ImulImm | MulWide | ImulWide | Div | Idiv
        | Bsf | Bsr | Tzcnt | Lzcnt | Popcnt | Ucomiss | Ucomisd | Call | Enter => true,
        ShlImm | ShrImm | SarImm => row.imm & 31 != 0,
        _ => false,
    }
}

/// Whether the flags are as they were. A row that is not listed may still keep them.
pub fn keeps(row: &Row) -> bool {
    use Op::*;
    matches!(
        row.op,
        Label
            | Copy
            | Spill
            | Reload
            | Constant
            | Undefined
            | Jump
            | Mov
            | Store
            | StoreImm
            | Lea
            | Movzx8
            | Movzx16
            | Movsx8
            | Movsx16
            | Movsx32
            | Cmov
            | Set
    )
}

/// Whether each row that may read the present flags passes `test`. `rows` run to the end of the function.
pub fn all_readers(rows: &[Row], test: impl Fn(&Row) -> bool) -> bool {
    /// Keeps the search short in long runs of moves.
    const MAX_ROWS_SEARCHED: usize = 32;
    let decides = |row: &&Row| if reads(row) { !test(row) } else { replaces(row) || ends(row) };
    rows.iter().take(MAX_ROWS_SEARCHED).find(decides).is_some_and(|row| !reads(row))
}

pub fn are_needed_by(rows: &[Row]) -> bool {
    !all_readers(rows, |_| false)
}
