//! One function's sequence in the line table.

use super::tape::{Hole, Tape};
use super::{Outline, StepKind};
use gimli::constants::*;
use pilaster_ir::metadata::{Field, Kind, Metadata, MetadataTable};

pub const LINE_BASE: i8 = -5;
pub const LINE_RANGE: u8 = 14;
pub const OPCODE_BASE: u8 = 13;

/// How far `DW_LNS_const_add_pc` goes.
const LONG_ADVANCE: u32 = ((u8::MAX - OPCODE_BASE) / LINE_RANGE) as u32;

/// A scope that names no file is in `own_file`.
pub fn write(tape: &mut Tape, table: &MetadataTable, own_file: Metadata, outline: &Outline) {
    tape.bytes.extend([0, 9, DW_LNE_set_address.0]);
    tape.hole(Hole::Code(0));
    let (mut offset, mut line, mut column, mut is_statement) = (0, 1, 0, true);
    let (mut scope, mut file, mut call, mut discriminator) = (None, None, None, 0);
    // The last line that was not zero, while the file and the inlined call stay the same.
    let mut statement = None;
    for step in &outline.steps {
        let location = step.location;
        if scope.replace(location.scope) != Some(location.scope) {
            let scope = table.node(location.scope);
            discriminator = if scope.kind == Kind::LexicalBlockFile { scope.number(Field::Discriminator) } else { 0 };
            let new = scope.cell(Field::File).reference().unwrap_or(own_file);
            if file != Some(new) {
                tape.byte(DW_LNS_set_file.0);
                tape.hole(Hole::File(new));
                (file, statement) = (Some(new), None);
            }
        }
        let starts_anew = matches!(step.kind, StepKind::Entered | StepKind::PrologueEnd) || call != location.inlined_at;
        let starts_statement =
            location.line != 0 && (statement.replace(location.line) != Some(location.line) || starts_anew);
        call = location.inlined_at;
        if location.column != column && location.line != 0 {
            column = location.column;
            tape.byte(DW_LNS_set_column.0);
            tape.unsigned(column);
        }
        if starts_statement != is_statement {
            is_statement = starts_statement;
            tape.byte(DW_LNS_negate_stmt.0);
        }
        if discriminator != 0 && location.line != 0 {
            let size = (discriminator.ilog2() / 7 + 1) as u8;
            tape.bytes.extend([0, 1 + size, DW_LNE_set_discriminator.0]);
            tape.unsigned(discriminator);
        }
        match step.kind {
            StepKind::PrologueEnd => tape.byte(DW_LNS_set_prologue_end.0),
            StepKind::Epilogue => tape.byte(DW_LNS_set_epilogue_begin.0),
            StepKind::Plain | StepKind::Entered => {}
        }
        add_row(tape, step.offset - offset, i64::from(location.line) - i64::from(line));
        (offset, line) = (step.offset, location.line);
    }
    tape.byte(DW_LNS_advance_pc.0);
    tape.unsigned(outline.size - offset);
    tape.bytes.extend([0, 1, DW_LNE_end_sequence.0]);
}

#[inline]
fn add_row(tape: &mut Tape, bytes: u32, mut lines: i64) {
    if !(0..LINE_RANGE.into()).contains(&(lines - i64::from(LINE_BASE))) {
        tape.byte(DW_LNS_advance_line.0);
        tape.signed(core::mem::take(&mut lines));
    }
    let base = (lines - i64::from(LINE_BASE)) as u8 + OPCODE_BASE;
    let special = |bytes: u32| u8::try_from(u64::from(bytes) * u64::from(LINE_RANGE) + u64::from(base)).ok();
    if let Some(opcode) = special(bytes) {
        tape.byte(opcode);
    } else if let Some(opcode) = bytes.checked_sub(LONG_ADVANCE).and_then(special) {
        tape.bytes.extend([DW_LNS_const_add_pc.0, opcode]);
    } else {
        tape.byte(DW_LNS_advance_pc.0);
        tape.unsigned(bytes);
        tape.byte(base);
    }
}
