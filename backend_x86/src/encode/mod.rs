//! Turns a machine function whose registers are all physical into bytes.
//!
//! One sweep finds the registers to save, and a second writes every row but the jumps, whose lengths are not yet
//! known. The jumps are then sized and the code is copied around them once. Linear, but for sorting the slots.

mod calls;
mod code;
mod frame;
mod gaps;
mod handler;
mod instruction;
mod ordinary;
mod prologue;
mod stack_maps;
#[cfg(test)]
mod tests;
mod unwind;

use crate::machine::{Blob, MachineFunction, Op, Reg, Rm, Row, Size, Slot};
use crate::object::{Contents, FunctionParts, Piece, Relocation};
use alloc::boxed::Box;
use alloc::vec::Vec;
use code::Code;
use frame::Frame;
use handler::CallSites;
use pilaster_ir::{Arrange, Result, ensure};
use unwind::Unwind;

/// Scratch space for encoding one function after another.
#[derive(Default)]
pub struct Encoder {
    code: Code,
    frame: Frame,
    unwind: Unwind,
    call_sites: CallSites,
    /// Whether the frame exists at the current row.
    framed: bool,
    blob_starts: Vec<gaps::Position>,
    row_starts: Vec<gaps::Position>,
    /// The blob that has the stack map of the next call.
    awaited_statepoint: Option<usize>,
    /// Each such blob, and where its call returns to.
    statepoints: Vec<(usize, gaps::Position)>,
}

impl Encoder {
    #[inline(never)]
    pub fn run(&mut self, function: &MachineFunction) -> Result<Piece> {
        self.code.start(function);
        self.unwind.start(function.frame.unwind_table || !function.exceptions.pads.is_empty());
        self.call_sites.start(!function.exceptions.pads.is_empty());
        self.frame.lay_out(function, &mut self.code.anchors)?;
        self.statepoints.clear();
        self.blob_starts.clear();
        self.blob_starts.resize(function.blobs.len(), gaps::Position::START);
        self.start(function);
        if function.is_described {
            return self.run_described(function);
        }
        for row in &function.rows {
            self.row(function, row)?;
        }
        self.finish(function)
    }

    #[inline(never)]
    fn run_described(&mut self, function: &MachineFunction) -> Result<Piece> {
        self.row_starts.clear();
        for row in &function.rows {
            self.row_starts.push(self.code.here());
            self.row(function, row)?;
        }
        self.finish(function)
    }

    /// Where each row of the last function starts, if that [is described](MachineFunction::is_described).
    pub fn row_offsets(&self) -> impl Iterator<Item = u32> {
        self.row_starts.iter().map(|&start| self.code.gaps.offset(start))
    }

    /// The distance of one of the last function's slots from its first stack argument, if the slot has a place.
    pub fn slot_offset(&self, function: &MachineFunction, slot: Slot) -> Option<i32> {
        (function.slots[slot].weight != 0).then(|| self.code.anchors.slots[slot] - self.code.anchors.incoming)
    }

    /// The depth of the last function's frame, with the slots that lie in the red zone.
    pub fn frame_bytes(&self) -> u64 {
        let depths = self.code.anchors.slots.iter().map(|offset| self.code.anchors.incoming - offset);
        depths.fold(self.frame.pushed_depth + self.frame.reserved, i32::max) as u64
    }

    /// The commonest rows get their own copy of the instruction writer, in which the table's entry is constant.
    #[cfg_attr(feature = "speed", inline(always))]
    fn row(&mut self, function: &MachineFunction, row: &Row) -> Result<()> {
        let code = &mut self.code;
        match row.op {
            Op::Lea => code.put_often(Op::Lea, row),
            Op::Copy => code.copy(row.size, row.dst, row.a),
            Op::Spill if row.a.is_vector() => code.put(&Row { op: Op::vector_store(row.size), ..*row }),
            Op::Store | Op::Spill => code.put_often(Op::Store, row),
            Op::Reload if row.dst.is_vector() => code.put(&Row { op: Op::vector_load(row.size), ..*row }),
            Op::Mov | Op::Reload => code.put_often(Op::Mov, row),
            Op::Constant => code.constant(row.dst, row.constant_value()),
            Op::Zero => code.zero(row.dst),
            Op::Label => self.label(function, row.block()),
            Op::Enter => self.enter(function),
            Op::Jump => code.jump(row.condition, row.block()),
            Op::Undefined | Op::Keep | Op::Edges => {}
            Op::Unwind => self.call_sites.unwinds_to(row.block()),
            Op::Call => self.call(row),
            Op::TailCall | Op::Return => self.leave(function, row),
            Op::ThreadAddress | Op::ThreadBlock => self.thread_lookup(function, row)?,
            Op::ProbeTo => self.probe_to(function, row.a),
            Op::AboveArguments => self.above_arguments(row),
            Op::Bytes => self.blob(&function.blobs, row.imm as usize),
            _ => code.put(row),
        }
        Ok(())
    }

    fn above_arguments(&mut self, row: &Row) {
        match self.frame.outgoing * row.imm {
            0 => self.code.copy(Size::B8, row.dst, row.a),
            distance => self.code.put(&Row::new(Op::Lea, Size::B8).dst(row.dst).rm(Rm::at(row.a).plus(distance))),
        }
    }

    fn blob(&mut self, blobs: &[Blob], index: usize) {
        let (code, blob) = (&mut self.code, &blobs[index]);
        code.align(blob.align);
        let start = code.here();
        let first = code.relocations.len();
        let moved = |relocation: &Relocation| Relocation { offset: relocation.offset + start.offset, ..*relocation };
        code.relocations.extend(blob.relocations.iter().map(moved));
        code.relocations[first..].arrange_stably_by_key(|relocation| relocation.offset);
        code.extend(&blob.bytes);
        for &(field, slot) in &blob.slot_references {
            code.add_to_field(start.offset + field, code.anchors.slots[slot]);
        }
        for &(offset, rule) in &blob.frame_rules {
            self.unwind.add(start.plus(offset), rule);
        }
        self.blob_starts[index] = start;
        self.awaited_statepoint = blob.stack_map.as_ref().map(|_| index);
        self.call_sites.add(start, code.here());
    }

    fn finish(&mut self, function: &MachineFunction) -> Result<Piece> {
        if self.code.here() == gaps::Position::START {
            // Otherwise the function would share its address with the next.
            self.code.put(&Row::of(Op::Ud2));
        }
        ensure!(self.code.size_bound() <= i32::MAX as u64, "the function's code is larger than 2 GiB");
        let mut contents = self.code.finish();
        contents.align = contents.align.max(function.align);

        let gaps = &self.code.gaps;
        let mut data = Contents { bytes: function.data.clone(), align: function.data_align, ..Contents::default() };
        for (table, description) in function.tables.entries() {
            let Some(start) = description.data_offset else { continue };
            for (entry, &block) in data.bytes[start as usize..].chunks_exact_mut(4).zip(function.table(table)) {
                entry.copy_from_slice(&gaps.block_offset(block).to_le_bytes());
            }
        }
        let parts = FunctionParts {
            data,
            labels: function.labels.iter().map(|&(label, block)| (label, gaps.block_offset(block))).collect(),
            unwind: self.unwind.finish(gaps),
            handler: self.call_sites.finish(function, gaps)?,
            blob_offsets: self.blob_starts.iter().map(|&start| gaps.offset(start)).collect(),
            assembly: function.assembly.clone(),
            #[cfg(feature = "dwarf")]
            description: None,
            stack_maps: self.stack_maps(function),
        };
        Ok(Piece { size: contents.bytes.len() as u64, contents, function: Some(Box::new(parts)), ..Piece::default() })
    }
}

impl Code {
    #[cfg_attr(feature = "speed", inline(always))]
    fn copy(&mut self, size: Size, dst: Reg, source: Reg) {
        debug_assert_eq!(dst.is_vector(), source.is_vector());
        if dst == source {
        } else if dst.is_vector() {
            self.put(&Row::new(Op::Movaps, size).dst(dst).rm(source));
        } else {
            self.put_often(Op::Mov, &Row::new(Op::Mov, size.clamp(Size::B4, Size::B8)).dst(dst).rm(source));
        }
    }

    fn zero(&mut self, dst: Reg) {
        let op = if dst.is_vector() { Op::Xorps } else { Op::Xor };
        self.put(&Row::of(op).dst(dst).a(dst).rm(dst));
    }
}
