//! Which place in the source each stretch of code is from, and where its labels are.

use super::Subject;
use super::dwarf::{Outline, Step, StepKind};
use crate::machine::{Block, Op};
use pilaster_ir::metadata::{Field, Location, Node};
use pilaster_ir::{Column, DebugRecordKind};

pub(super) fn find(subject: Subject<'_>, subprogram: Node<'_>, outline: &mut Outline) {
    let line = subprogram.number(if subprogram.is(Field::ScopeLine) { Field::ScopeLine } else { Field::Line }) as u32;
    let opening = Location { line, column: 0, implicit: false, scope: subprogram.handle, inlined_at: None };
    let steps = &mut outline.steps;
    steps.push(Step { offset: 0, location: opening, kind: StepKind::Plain });
    // Rows that do not say where they are from, such as reloads, prepare for the next row that does.
    let mut waiting = None;
    let mut kind = StepKind::PrologueEnd;
    let mut previous = opening;
    for (row, ends) in subject.machine.rows.iter().zip(subject.offsets.windows(2)) {
        if row.op == Op::Label {
            if subject.machine.blocks[row.block()].entered && kind != StepKind::PrologueEnd {
                if let Some(offset) = waiting.take().filter(|_| kind == StepKind::Entered) {
                    previous = Location { line: 0, ..opening };
                    steps.push(Step { offset, location: previous, kind: StepKind::Plain });
                }
                kind = StepKind::Entered;
            }
            continue;
        } else if ends[0] == ends[1] {
            continue;
        }
        let origin = subject.origin(row);
        let location = origin.and_then(|inst| subject.function.location(inst));
        let Some(location) = location.filter(|location| location.line != 0 || kind != StepKind::PrologueEnd) else {
            if kind == StepKind::Entered || (kind == StepKind::Plain && origin.is_none() && row.op != Op::Spill) {
                waiting.get_or_insert(ends[0]);
            }
            continue;
        };
        let offset = waiting.take().unwrap_or(ends[0]);
        if location != previous || kind != StepKind::Plain {
            steps.pop_if(|last| last.offset == offset);
            steps.push(Step { offset, location, kind });
        }
        if row.op == Op::Return
            && steps.last().is_some_and(|last| last.offset < ends[0] || last.kind == StepKind::Plain)
        {
            steps.pop_if(|last| last.offset == ends[0]);
            steps.push(Step { offset: ends[0], location, kind: StepKind::Epilogue });
        }
        (previous, kind) = (location, StepKind::Plain);
    }
    if let Some(offset) = waiting.filter(|_| kind == StepKind::Entered) {
        steps.push(Step { offset, location: Location { line: 0, ..opening }, kind: StepKind::Plain });
    }
    find_labels(subject, outline);
}

/// A label has an address if it starts a block that is still there.
fn find_labels(Subject { function, machine, offsets, .. }: Subject<'_>, outline: &mut Outline) {
    let mut starts = Column::<Block, Option<u32>>::new();
    for (inst, record) in function.debug_records().iter().filter(|(_, record)| record.kind == DebugRecordKind::Label) {
        if starts.is_empty() {
            starts.resize(machine.blocks.len(), None);
            let labels = machine.rows.iter().zip(&offsets[1..]).filter(|(row, _)| row.op == Op::Label);
            labels.for_each(|(row, &end)| starts[row.block()] = Some(end));
        }
        let block = function.block_of(*inst);
        let is_first = function.rows(block).nth(function.phis(block).count()) == Some(*inst);
        let start = starts[Block::at(block.number())].filter(|_| is_first && record.location.inlined_at.is_none());
        outline.labels.extend(start.map(|start| (record.subject, start)));
    }
}
