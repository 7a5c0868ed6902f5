//! Machine functions: what the selector writes, an allocator rewrites and the encoder reads.
//!
//! Rules that the selector keeps and the allocators rely on:
//! - a block starts at a [`Op::Label`] row and falls through to the next, unless it ends in a row that does
//!   not return. A conditional jump, or an edge to a landing pad, may stand anywhere in it;
//! - a virtual register may be written many times, and has one [`Class`];
//! - an allocatable physical register is only ever an operand of [`Op::Copy`]. A value copied *to* it waits
//!   there, within one block, for the next row that has it in `reads`. A value that a row leaves in one of
//!   its `writes`, or that arrives with a block, is copied *from* it by the rows that directly follow;
//! - a row reads all its operands before it writes anything;
//! - an [`Op::Unwind`] row directly follows its call, before the copies of the results;
//! - flags live only between adjacent rows, or across copies. So an allocator may add moves, loads and
//!   stores anywhere, but nothing that changes flags.

mod op;
mod print;
mod register;
mod row;

pub use crate::call_frame::FrameRule;
pub use op::*;
pub use register::*;
pub use row::*;

use crate::Features;
use crate::object::{Assembly, Relocation, Symbol};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::{Align, Column, Label, entity};

entity! {
    /// A machine block. The first ones have the numbers of the IR's blocks.
    pub Block
}

entity! {
    /// An object in the stack frame.
    pub Slot
}

entity! {
    /// A list of blocks that one row may jump to.
    pub Table
}

#[derive(Clone, Copy, Default, Debug)]
pub struct BlockData {
    /// Whether control can arrive other than by falling through.
    pub entered: bool,
    pub align: Align,
    /// How often it is expected to run for each call of the function. Only set when optimizing.
    pub frequency: f32,
    /// It runs before an [`Op::Enter`] row has made the frame.
    pub frameless: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub size: u32,
    /// At most 16 bytes.
    pub align: Align,
    pub role: SlotRole,
    /// How often it is named. The busiest slots get the short displacements.
    pub weight: u32,
}

/// With a stack protector, slots lie in this order from the return address down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum SlotRole {
    Guard,
    Buffer,
    /// An array below the size that counts as a buffer.
    SmallArray,
    /// A variable whose address is taken.
    Exposed,
    Variable,
}

#[derive(Clone, Debug)]
pub struct TableData {
    pub blocks: Range<u32>,
    /// Where in the function's data the blocks' offsets go, for a jump table.
    pub data_offset: Option<u32>,
}

/// What the selector knows about the frame.
#[derive(Clone, Copy, Default, Debug)]
pub struct FrameNeeds {
    pub frame_pointer: bool,
    pub calls: bool,
    /// The stack pointer moves within the body.
    pub dynamic: bool,
    /// A call may return twice, so no slot may be shared and no value may stay in a register across it.
    pub returns_twice: bool,
    /// The bytes of stack arguments of the largest call.
    pub outgoing: u32,
    /// What the stack pointer is aligned to at calls, if that is more than the caller guarantees.
    pub realign: Option<Align>,
    /// The registers that the caller expects to find unchanged.
    pub preserved: RegSet,
    /// Registers to save even if no row writes them.
    pub always_saved: RegSet,
    /// Whether a function that makes no calls may use the bytes below the stack pointer.
    pub red_zone: bool,
    /// A frame larger than this many bytes is touched at that interval as it is made. It is a multiple of 16.
    pub probe_interval: Option<i32>,
    /// There is neither prologue nor epilogue.
    pub naked: bool,
    /// The prologue stands at each [`Op::Enter`] row, and not at the start.
    pub deferred: bool,
    pub unwind_table: bool,
    /// The function starts with `endbr64`.
    pub branch_target: bool,
    /// The registers that get the upper halves of 512-bit parameters.
    pub upper_halves: RegSet,
    /// The registers that a return leaves nothing in, unless they hold results or belong to the caller.
    pub wiped: RegSet,
    /// A return overwrites the x87 registers as well.
    pub wipes_x87: bool,
    /// Returns jump here instead.
    pub return_thunk: Option<Symbol>,
}

impl FrameNeeds {
    /// Whether `rbp` must point to the frame. If not, an allocator may hand it out.
    pub fn reserves_frame_pointer(&self) -> bool {
        self.frame_pointer || self.dynamic || self.realign.is_some()
    }
}

/// What the code is optimized for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Goal {
    #[default]
    CompileTime,
    Speed,
    Size,
}

impl Goal {
    /// Never true in a build without the `optimize` feature, which thus has no code for the other goals.
    #[inline]
    pub fn optimizes(self) -> bool {
        cfg!(feature = "optimize") && self != Goal::CompileTime
    }
}

/// Finished machine code that an [`Op::Bytes`] row stands for.
#[derive(Clone, Default, Debug)]
pub struct Blob {
    pub bytes: Vec<u8>,
    pub align: Align,
    pub relocations: Vec<Relocation>,
    /// The offsets of 32-bit fields that get a slot's distance from the frame pointer added to them.
    pub slot_references: Vec<(u32, Slot)>,
    /// In order of offset.
    pub frame_rules: Vec<(u32, FrameRule)>,
    /// What a runtime may look up during the next call.
    pub stack_map: Option<Box<StackMap>>,
}

#[derive(Clone, Debug)]
pub struct StackMap {
    pub id: u64,
    pub locations: Vec<Whereabouts>,
}

/// Where a stack map says that a value is.
#[derive(Clone, Copy, Debug)]
pub enum Whereabouts {
    Number(i32),
    AddressOf(Slot),
    /// It fills this many bytes of the slot.
    In(Slot, u16),
}

/// What a landing pad catches: its clauses, as indices into [`Exceptions::types`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Clause {
    Catch(u32),
    Filter(Vec<u32>),
    Cleanup,
}

#[derive(Clone, Default, Debug)]
pub struct Exceptions {
    pub personality: Option<Symbol>,
    /// Type descriptors, where `None` catches everything. A selector value is one more than an index here.
    pub types: Vec<Option<Symbol>>,
    /// Each landing pad, with its range of `clauses`.
    pub pads: Vec<(Block, Range<u32>)>,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Default, Debug)]
pub struct MachineFunction {
    pub goal: Goal,
    pub features: Features,
    pub align: Align,
    pub rows: Vec<Row>,
    pub classes: Column<Virtual, Class>,
    pub blocks: Column<Block, BlockData>,
    pub slots: Column<Slot, SlotData>,
    pub tables: Column<Table, TableData>,
    pub table_blocks: Vec<Block>,
    /// The blocks whose address is taken.
    pub labels: Vec<(Label, Block)>,
    /// Read-only data: constants and jump tables.
    pub data: Vec<u8>,
    pub data_align: Align,
    pub blobs: Vec<Blob>,
    /// The sections and symbols that its inline assembly defines.
    pub assembly: Option<Box<Assembly>>,
    pub exceptions: Exceptions,
    pub frame: FrameNeeds,
    /// How `__tls_get_addr` is called, if a row needs it.
    pub thread_lookup: Option<Rm>,
    /// Whether debug information needs to know where each row ends up.
    pub is_described: bool,
}

impl MachineFunction {
    /// Empties the function and keeps its allocations.
    pub fn clear(&mut self) {
        self.rows.clear();
        self.classes.clear();
        self.blocks.clear();
        self.slots.clear();
        self.tables.clear();
        self.table_blocks.clear();
        self.labels.clear();
        self.data.clear();
        self.data_align = Align::ONE;
        self.blobs.clear();
        self.assembly = None;
        self.exceptions.personality = None;
        self.exceptions.types.clear();
        self.exceptions.pads.clear();
        self.exceptions.clauses.clear();
        self.frame = FrameNeeds::default();
        self.is_described = false;
    }

    /// Moves the rows to `old`, whose storage becomes the room for the rows that are to replace them.
    pub fn start_rewriting(&mut self, old: &mut Vec<Row>) {
        core::mem::swap(&mut self.rows, old);
        self.make_room(old.len());
    }

    /// Drops the rows, and makes room for somewhat more than `count`. Growing by steps would copy them each time.
    pub fn make_room(&mut self, count: usize) {
        self.rows.clear();
        if self.rows.capacity() < count + count / 2 {
            self.rows = Vec::new();
            self.rows.reserve(2 * count);
        }
    }

    #[inline]
    pub fn add_register(&mut self, class: Class) -> Reg {
        self.classes.push(class).into()
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_slot(&mut self, size: u32, align: Align) -> Slot {
        self.slots.push(SlotData { size, align, role: SlotRole::Variable, weight: 2 })
    }

    /// Appends aligned bytes to the read-only data, and returns their offset.
    pub fn add_data(&mut self, bytes: &[u8], align: Align) -> u32 {
        let offset = self.data.len().next_multiple_of(align.bytes() as usize);
        self.data.resize(offset, 0);
        self.data.extend_from_slice(bytes);
        self.data_align = self.data_align.max(align);
        offset as u32
    }

    pub fn add_table(&mut self, blocks: impl IntoIterator<Item = Block>) -> Table {
        let start = self.table_blocks.len() as u32;
        for block in blocks {
            self.blocks[block].entered = true;
            self.table_blocks.push(block);
        }
        self.tables.push(TableData { blocks: start..self.table_blocks.len() as u32, data_offset: None })
    }

    pub fn table(&self, table: Table) -> &[Block] {
        let blocks = &self.tables[table].blocks;
        &self.table_blocks[blocks.start as usize..blocks.end as usize]
    }
}
