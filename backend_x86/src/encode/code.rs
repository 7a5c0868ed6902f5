//! The bytes of a function so far, without its jumps and padding.

use super::frame::Anchors;
use super::gaps::{Gaps, Position};
use crate::Features;
use crate::machine::{Block, BlockData, Condition, MachineFunction};
use crate::object::{Contents, Relocation, Symbol};
use alloc::vec::Vec;
use object::elf::RelocationType;
use pilaster_ir::Align;

/// Room for the longest instruction, and for storing its last field as a whole word.
const WINDOW: usize = 32;

#[derive(Default)]
pub(super) struct Code {
    /// Longer than `len`, so that an instruction is written with one check for room.
    bytes: Vec<u8>,
    len: usize,
    /// In order of offset.
    pub relocations: Vec<Relocation>,
    /// The 32-bit fields that get the distance to a block, or else to the function's start, added to them.
    pub block_references: Vec<(u32, Option<Block>)>,
    pub gaps: Gaps,
    pub anchors: Anchors,
    pub avx: bool,
}

/// One instruction being written.
pub(super) struct Writer<'c> {
    window: &'c mut [u8; WINDOW],
    len: usize,
}

impl Writer<'_> {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn byte(&mut self, byte: u8) {
        self.byte_if(true, byte);
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn byte_if(&mut self, condition: bool, byte: u8) {
        self.window[self.len % WINDOW] = byte;
        self.len += usize::from(condition);
    }

    /// The low `count` bytes of `value`.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn field(&mut self, value: i32, count: usize) {
        let start = self.len % (WINDOW / 2);
        self.window[start..start + 4].copy_from_slice(&value.to_le_bytes());
        self.len += count;
    }
}

impl Code {
    pub fn start(&mut self, function: &MachineFunction) {
        self.len = 0;
        self.relocations.clear();
        self.block_references.clear();
        self.gaps.start(function.blocks.len());
        self.avx = function.features.contains(Features::AVX);
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn here(&self) -> Position {
        self.gaps.position(self.len as u32)
    }

    /// Appends one instruction.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn write(&mut self, write: impl FnOnce(&mut Writer)) {
        loop {
            if let Some(window) = self.bytes.get_mut(self.len..).and_then(<[u8]>::first_chunk_mut) {
                let mut writer = Writer { window, len: 0 };
                write(&mut writer);
                self.len += writer.len;
                return;
            }
            self.grow(WINDOW);
        }
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        self.bytes.resize((self.len + room).next_power_of_two(), 0);
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        if self.len + bytes.len() > self.bytes.len() {
            self.grow(bytes.len());
        }
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    pub fn add_to_field(&mut self, offset: u32, value: i32) {
        if let Some(field) = self.bytes[offset as usize..].first_chunk_mut() {
            *field = i32::from_le_bytes(*field).wrapping_add(value).to_le_bytes();
        }
    }

    /// Relocates the field that starts `back` bytes before the end.
    #[inline]
    pub fn relocate(&mut self, back: usize, kind: RelocationType, symbol: Symbol, addend: i64) {
        self.relocations.push(Relocation { offset: (self.len - back) as u32, kind: kind.0, symbol, addend });
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn label(&mut self, block: Block, data: &BlockData) {
        self.gaps.label(self.len as u32, block, data);
    }

    #[inline]
    pub fn jump(&mut self, condition: Condition, target: Block) {
        self.gaps.jump(self.len as u32, condition, target);
    }

    pub fn align(&mut self, align: Align) {
        self.gaps.align(self.len as u32, align);
    }

    /// The size of the code if no gap shrinks.
    pub fn size_bound(&self) -> u64 {
        self.len as u64 + self.gaps.size_bound()
    }

    /// Sizes and fills the gaps. After this they translate positions to offsets.
    pub fn finish(&mut self) -> Contents {
        self.gaps.shrink();
        let mut bytes = self.gaps.fill(&self.bytes, self.len);
        for &(field, block) in &self.block_references {
            let field = self.gaps.byte_offset(field);
            let distance = block.map_or(0, |block| self.gaps.block_offset(block)).wrapping_sub(field + 4);
            if let Some(field) = bytes[field as usize..].first_chunk_mut() {
                *field = u32::from_le_bytes(*field).wrapping_add(distance).to_le_bytes();
            }
        }
        let mut relocations = self.relocations.clone();
        self.gaps.move_offsets(relocations.iter_mut().map(|relocation| &mut relocation.offset));
        Contents { bytes, relocations, align: self.gaps.largest_align }
    }
}
