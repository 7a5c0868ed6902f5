//! One machine instruction.
//!
//! A row is a struct and not a set of columns, because each stage touches all its fields exactly once.

use super::{Block, Op, Reg, RegSet, Size, Slot, Table};
use crate::object::Symbol;
use pilaster_ir::{Global, Str};

/// `dst = op(a, b, rm, imm)`. [`Op`] says which operands an instruction has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Row {
    pub op: Op,
    pub size: Size,
    pub condition: Condition,
    pub dst: Reg,
    /// The first source. If the row is tied, the allocator gives it the register of `dst`.
    pub a: Reg,
    /// A further register source, for the few instructions that have three.
    pub b: Reg,
    pub rm: Rm,
    pub imm: i32,
    /// The physical registers that it reads without naming them.
    pub reads: RegSet,
    /// The physical registers that it writes without naming them, with results or with rubbish.
    pub writes: RegSet,
    pub mark: Mark,
}

const _: () = assert!(size_of::<Row>() == 52);

/// The row of the stage before that this one came from, for debug information. A row that replaces others takes the
/// mark of the one whose result it computes; without a mark, that result is only lost to the debugger.
///
/// All marks are equal, so that none can change the code.
#[derive(Clone, Copy, Debug)]
pub struct Mark(u32);

impl Mark {
    pub const NONE: Mark = Mark(u32::MAX);

    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn at(index: u32) -> Mark {
        Mark(index)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn index(self) -> Option<usize> {
        (self.0 != Mark::NONE.0).then_some(self.0 as usize)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn or(self, other: Mark) -> Mark {
        if self.index().is_some() { self } else { other }
    }
}

impl PartialEq for Mark {
    #[cfg_attr(feature = "speed", inline(always))]
    fn eq(&self, _: &Mark) -> bool {
        true
    }
}

impl Eq for Mark {}

macro_rules! setters {
    ($($field:ident: $ty:ty),*) => {$(
        #[cfg_attr(feature = "speed", inline(always))]
        pub fn $field(self, $field: impl Into<$ty>) -> Row {
            Row { $field: $field.into(), ..self }
        }
    )*};
}

impl Row {
    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn new(op: Op, size: Size) -> Row {
        let (none, empty) = (Reg::NONE, RegSet::NONE);
        Row {
            op,
            size,
            condition: Condition::Always,
            dst: none,
            a: none,
            b: none,
            rm: Rm::NONE,
            imm: 0,
            reads: empty,
            writes: empty,
            mark: Mark::NONE,
        }
    }

    /// A row whose size does not matter.
    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn of(op: Op) -> Row {
        Row::new(op, Size::B4)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn copy(size: Size, dst: Reg, source: Reg) -> Row {
        Row::new(Op::Copy, size).dst(dst).a(source)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn label(block: Block) -> Row {
        Row::of(Op::Label).rm(block)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn jump(block: Block) -> Row {
        Row::of(Op::Jump).rm(block)
    }

    /// Sets a general register to a constant, without changing flags.
    #[inline]
    pub fn constant(dst: Reg, value: i64) -> Row {
        Row {
            imm: value as i32,
            rm: Rm { offset: (value >> 32) as i32, ..Rm::NONE },
            ..Row::new(Op::Constant, Size::B8)
        }
        .dst(dst)
    }

    /// The value of an [`Op::Constant`].
    #[inline]
    pub fn constant_value(&self) -> i64 {
        i64::from(self.rm.offset) << 32 | i64::from(self.imm as u32)
    }

    setters!(condition: Condition, dst: Reg, a: Reg, b: Reg, rm: Rm, imm: i32, reads: RegSet, writes: RegSet);
    setters!(mark: Mark);

    /// The registers that it names as sources, [`Reg::NONE`] where it has none.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn sources(&self) -> [Reg; 4] {
        [self.a, self.b, self.rm.base, self.rm.index]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn sources_mut(&mut self) -> [&mut Reg; 4] {
        [&mut self.a, &mut self.b, &mut self.rm.base, &mut self.rm.index]
    }

    /// Whether `dst` and `a` must be one register, in a function with or without AVX.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_tied(&self, avx: bool) -> bool {
        self.dst.is_some() && self.op.ties(avx)
    }

    /// The block of a label, a jump or an unwind edge.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn block(&self) -> Block {
        Block::at(self.rm.payload)
    }

    /// The blocks that an [`Op::Edges`] row lists.
    pub fn table(&self) -> Table {
        Table::at(self.imm as u32)
    }
}

/// A register operand or an address: `anchor + base + index * scale + offset`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Rm {
    /// For a register operand, that register.
    pub base: Reg,
    pub index: Reg,
    pub offset: i32,
    payload: u32,
    pub kind: RmKind,
    /// The logarithm of the index's factor.
    pub shift: u8,
    /// How a symbol is reached.
    pub via: Via,
    pub segment: Segment,
}

/// What an [`Rm`] is anchored at.
#[derive(Clone, Copy, PartialEq, Eq, Debug, PartialOrd, Ord)]
#[repr(u8)]
pub enum RmKind {
    None,
    Register,
    /// An address with no anchor.
    Plain,
    /// A slot of the frame. It has no base.
    Slot,
    /// The first stack argument, just above the return address. It has no base.
    Incoming,
    // The rest have neither base nor index, unless they are an offset from a thread pointer.
    Global,
    Named,
    /// The function's read-only data.
    Data,
    Block,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Via {
    Direct,
    /// The operand is the symbol's entry in the global offset table.
    Got,
    /// The operand is the table entry that holds the variable's offset from the thread pointer.
    GotThreadOffset,
    /// The anchor is the variable's offset from the thread pointer.
    ThreadOffset,
    /// The anchor is the variable's offset in its module's thread-local block.
    ModuleOffset,
}

/// A segment override, as its prefix.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Segment {
    None = 0,
    Fs = 0x64,
    Gs = 0x65,
}

impl Rm {
    pub const NONE: Rm = Rm::anchored(RmKind::None, 0);
    pub const INCOMING: Rm = Rm::anchored(RmKind::Incoming, 0);
    pub const ZERO: Rm = Rm::anchored(RmKind::Plain, 0);
    /// The function's first byte, which is before the prologue and so before any block.
    pub const FUNCTION_START: Rm = Rm { offset: i32::MIN, ..Rm::anchored(RmKind::Block, 0) };

    #[cfg_attr(feature = "speed", inline(always))]
    const fn anchored(kind: RmKind, payload: u32) -> Rm {
        Rm {
            base: Reg::NONE,
            index: Reg::NONE,
            offset: 0,
            payload,
            kind,
            shift: 0,
            via: Via::Direct,
            segment: Segment::None,
        }
    }

    /// The memory that `base` points to.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn at(base: Reg) -> Rm {
        Rm { base, ..Rm::ZERO }
    }

    pub fn data(offset: u32) -> Rm {
        Rm::anchored(RmKind::Data, 0).plus(offset as i32)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn global(global: Global) -> Rm {
        Rm::anchored(RmKind::Global, global.number())
    }

    pub fn named(name: Str) -> Rm {
        Rm::anchored(RmKind::Named, name.number())
    }

    /// The word at `offset` from the thread pointer.
    pub fn thread(offset: i32) -> Rm {
        Rm { segment: Segment::Fs, ..Rm::ZERO.plus(offset) }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn plus(self, offset: i32) -> Rm {
        Rm { offset: self.offset.wrapping_add(offset), ..self }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn indexed(self, index: Reg, shift: u8) -> Rm {
        Rm { index, shift, ..self }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn via(self, via: Via) -> Rm {
        Rm { via, ..self }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_memory(&self) -> bool {
        self.kind >= RmKind::Plain
    }

    /// Its base and its index, which must not be virtual.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn physical_registers(&self) -> RegSet {
        self.base.bit().when(self.base.is_some()) | self.index.bit().when(self.index.is_some())
    }

    /// Whether an index can still be added.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn takes_index(&self) -> bool {
        self.kind < RmKind::Global && !self.index.is_some()
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn as_register(&self) -> Option<Reg> {
        (self.kind == RmKind::Register).then_some(self.base)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn as_slot(&self) -> Option<Slot> {
        (self.kind == RmKind::Slot).then(|| Slot::at(self.payload))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn as_block(&self) -> Option<Block> {
        (self.kind == RmKind::Block).then(|| Block::at(self.payload))
    }

    #[inline]
    pub fn as_symbol(&self) -> Option<Symbol> {
        match self.kind {
            RmKind::Global => Some(Symbol::Global(Global::at(self.payload))),
            RmKind::Named => Some(Symbol::Named(Str::at(self.payload))),
            RmKind::Data => Some(Symbol::OwnData),
            _ => None,
        }
    }
}

impl From<Reg> for Rm {
    #[cfg_attr(feature = "speed", inline(always))]
    fn from(base: Reg) -> Rm {
        Rm { base, ..Rm::anchored(RmKind::Register, 0) }
    }
}

impl From<Slot> for Rm {
    #[cfg_attr(feature = "speed", inline(always))]
    fn from(slot: Slot) -> Rm {
        Rm::anchored(RmKind::Slot, slot.number())
    }
}

impl From<Block> for Rm {
    #[cfg_attr(feature = "speed", inline(always))]
    fn from(block: Block) -> Rm {
        Rm::anchored(RmKind::Block, block.number())
    }
}

/// A condition code, numbered as in the encoding.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Condition {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
    Always,
}

impl Condition {
    /// The conditions that depend on the flags, in encoding order.
    pub const ALL: [Condition; 16] = {
        use Condition::*;
        [
            Overflow,
            NoOverflow,
            Below,
            AboveOrEqual,
            Equal,
            NotEqual,
            BelowOrEqual,
            Above,
            Sign,
            NoSign,
            Parity,
            NoParity,
            Less,
            GreaterOrEqual,
            LessOrEqual,
            Greater,
        ]
    };

    #[inline]
    pub fn inverse(self) -> Condition {
        Condition::ALL[self as usize ^ 1]
    }
}
