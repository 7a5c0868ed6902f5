//! Debug information. It only watches: nothing here can change the code.
//!
//! A [`Recorder`] sees a function after selection and again after encoding, and makes an outline of it: which source
//! line each row is from ([`steps`]), and where each variable is ([`variables`], and [`script`] and [`track`] for those
//! that move). [`dwarf`] knows nothing of the machine, and writes what the outline says.

pub(crate) mod dwarf;
mod script;
mod steps;
mod track;
mod values;
mod variables;

pub use dwarf::Format;

use crate::Target;
use crate::encode::Encoder;
use crate::machine::{Block, MachineFunction, Mark, Row};
use crate::object::Piece;
use crate::select::Selector;
use alloc::vec::Vec;
use dwarf::{FunctionWriter, Outline};
use pilaster_ir::metadata::Node;
use pilaster_ir::{Function, Inst};
use values::Values;

/// One worker's scratch space.
pub(crate) struct Recorder {
    selected: Selected,
    offsets: Vec<u32>,
    variables: variables::Variables,
    script: script::Script,
    tracker: track::Tracker,
    outline: Outline,
    writer: FunctionWriter,
}

/// A function as the selector left it. It is empty unless some variable moves.
///
/// The marks of these rows are rows of the IR. Otherwise those of the machine function are; now they are indices here.
#[derive(Default)]
struct Selected {
    rows: Vec<Row>,
    table_blocks: Vec<Block>,
    /// The slots from here on are the allocator's.
    slot_count: usize,
}

/// A function whose code is finished.
#[derive(Clone, Copy)]
struct Subject<'a> {
    function: &'a Function,
    selected: &'a Selected,
    machine: &'a MachineFunction,
    /// Where each row starts, and then where the last one ends.
    offsets: &'a [u32],
}

impl Subject<'_> {
    /// The row of the IR that a machine row is for.
    #[inline]
    fn origin(&self, row: &Row) -> Option<Inst> {
        let index = row.mark.index()?;
        let index = if self.selected.rows.is_empty() { index } else { self.selected.rows[index].mark.index()? };
        Some(Inst::at(index as u32))
    }
}

impl Recorder {
    pub fn new(format: &Format) -> Self {
        let (selected, offsets, variables, script, tracker, outline) = Default::default();
        Self { selected, offsets, variables, script, tracker, outline, writer: FunctionWriter::new(format) }
    }

    /// Prepares a function that has just been selected.
    pub fn watch(&mut self, function: &Function, selector: &Selector, machine: &mut MachineFunction) {
        machine.is_described = true;
        // Variables are found from the address of the frame, which is the unwind table's to tell.
        machine.frame.unwind_table = true;
        machine.rows[..selector.opening_rows()].iter_mut().for_each(|row| row.mark = Mark::NONE);
        self.selected.rows.clear();
        if function.debug_records().iter().all(|(_, record)| values::stays_in_place(selector, record)) {
            return;
        }
        self.selected.rows.extend_from_slice(&machine.rows);
        self.selected.table_blocks.clone_from(&machine.table_blocks);
        self.selected.slot_count = machine.slots.len();
        machine.rows.iter_mut().zip(0..).for_each(|(row, index)| row.mark = Mark::at(index));
    }

    /// Adds the description of a function to its `piece`. The selector and the encoder have seen no other since.
    pub fn describe(
        &mut self,
        target: &Target<'_>,
        (subprogram, function): (Node<'_>, &Function),
        (selector, machine, encoder): (&Selector, &MachineFunction, &Encoder),
        mut piece: Piece,
    ) -> Piece {
        let Self { selected, offsets, variables, script, tracker, outline, writer } = self;
        outline.clear();
        outline.size = piece.size as u32;
        offsets.clear();
        offsets.extend(encoder.row_offsets().chain([outline.size]));
        let subject = Subject { function, selected, machine, offsets };
        steps::find(subject, subprogram, outline);
        let mut values = Values::new(target, subject, selector, encoder, &piece);
        if variables.gather(target.module, subject, &mut values, outline) {
            script.write(subject, selector, variables);
            tracker.run(script, variables, &mut values, outline);
        }
        variables.add_lost(subprogram, outline);
        let description = writer.write(target.module, subprogram, outline);
        piece.function.get_or_insert_default().description = Some(description.into());
        piece
    }
}
