//! Registers, physical and virtual.

use pilaster_ir::{Align, bit_set, entity};

entity! {
    /// A virtual register, as an index. The first ones have the numbers of the IR's values.
    pub Virtual
}

/// A physical register, a virtual one, or none.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub struct Reg(u32);

const FIRST_VECTOR: u32 = 16;
const FIRST_VIRTUAL: u32 = 64;

impl Reg {
    pub const RAX: Reg = Reg(0);
    pub const RCX: Reg = Reg(1);
    pub const RDX: Reg = Reg(2);
    pub const RBX: Reg = Reg(3);
    pub const RSP: Reg = Reg(4);
    pub const RBP: Reg = Reg(5);
    pub const RSI: Reg = Reg(6);
    pub const RDI: Reg = Reg(7);
    pub const R8: Reg = Reg(8);
    pub const R9: Reg = Reg(9);
    pub const R10: Reg = Reg(10);
    pub const R11: Reg = Reg(11);
    pub const R12: Reg = Reg(12);
    pub const R13: Reg = Reg(13);
    pub const R14: Reg = Reg(14);
    pub const R15: Reg = Reg(15);
    pub const NONE: Reg = Reg(Reg::PHYSICAL_COUNT as u32);
    pub const PHYSICAL_COUNT: usize = 32;

    /// The general registers are 0 to 15 in encoding order, and the vector registers follow.
    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn physical(index: usize) -> Reg {
        Reg(index as u32)
    }

    pub const fn xmm(number: usize) -> Reg {
        Reg(FIRST_VECTOR + number as u32)
    }

    /// A physical register's index.
    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn index(self) -> usize {
        self.0 as usize % Reg::PHYSICAL_COUNT
    }

    /// A physical register's four bits in an instruction; zero for [`Reg::NONE`].
    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn code(self) -> u8 {
        (self.0 & 15) as u8
    }

    /// A physical register's number in unwind tables and debug information.
    pub fn dwarf_number(self) -> u8 {
        match self.index() {
            low @ 0..8 => [0, 2, 1, 3, 7, 6, 4, 5][low],
            high => high as u8 + u8::from(self.is_vector()),
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn is_some(self) -> bool {
        self.0 != Reg::NONE.0
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn is_physical(self) -> bool {
        self.0 < Reg::NONE.0
    }

    /// Whether this is a physical vector register.
    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn is_vector(self) -> bool {
        self.0 / 16 == 1
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn as_virtual(self) -> Option<Virtual> {
        self.0.checked_sub(FIRST_VIRTUAL).map(Virtual::at)
    }

    /// The virtual register made `count` after this one.
    pub fn after(self, count: u32) -> Reg {
        Reg(self.0 + count)
    }

    /// The set of this physical register alone.
    #[cfg_attr(feature = "speed", inline(always))]
    pub const fn bit(self) -> RegSet {
        RegSet(1 << self.index())
    }
}

impl From<Virtual> for Reg {
    #[cfg_attr(feature = "speed", inline(always))]
    fn from(register: Virtual) -> Reg {
        Reg(register.number() + FIRST_VIRTUAL)
    }
}

bit_set! {
    /// A set of physical registers.
    pub RegSet(u32) {
        GENERAL = 0xffff;
        VECTOR = 0xffff_0000;
        ALL = u32::MAX;
        /// The stack pointer and the frame pointer.
        STACK = 0x30;
        /// What the System V ABI makes a callee keep, the stack pointer included.
        CALLEE_SAVED = 0xf038;
    }
}

impl RegSet {
    pub const fn of(registers: &[Reg]) -> RegSet {
        match registers {
            [] => RegSet::NONE,
            [first, rest @ ..] => RegSet(first.bit().0 | RegSet::of(rest).0),
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn has(self, register: Reg) -> bool {
        self.intersects(register.bit())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros()))
    }

    pub fn last(self) -> Option<Reg> {
        self.0.checked_ilog2().map(Reg)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        core::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }
}

/// Which registers can hold a value, and how many bytes of them matter.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    /// Bits above the value's width are unspecified, but an `i1` is a byte that holds 0 or 1.
    Int,
    /// A scalar of up to eight bytes, in a vector register.
    Float,
    /// A 128-bit vector, an `fp128`, or the ten bytes of an `x86_fp80`.
    Vector128,
    Vector256,
}

impl Class {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn registers(self) -> RegSet {
        if self == Class::Int { RegSet::GENERAL } else { RegSet::VECTOR }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn size(self) -> Size {
        match self {
            Class::Int | Class::Float => Size::B8,
            Class::Vector128 => Size::B16,
            Class::Vector256 => Size::B32,
        }
    }
}

/// An operand's width in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug, PartialOrd, Ord)]
#[repr(u8)]
pub enum Size {
    B1 = 1,
    B2 = 2,
    B4 = 4,
    B8 = 8,
    B16 = 16,
    B32 = 32,
}

impl Size {
    /// The largest size that is at most `bytes`, or one byte.
    #[inline]
    pub fn within(bytes: u64) -> Size {
        match bytes {
            0..2 => Size::B1,
            2..4 => Size::B2,
            4..8 => Size::B4,
            8..16 => Size::B8,
            16..32 => Size::B16,
            32.. => Size::B32,
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn bytes(self) -> u32 {
        self as u32
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn bits(self) -> u32 {
        self as u32 * 8
    }

    /// The natural alignment, as far as a stack slot can have it.
    pub fn slot_align(self) -> Align {
        Align::at_least(self.bytes().min(16).into())
    }

    /// The size that arithmetic is done in: narrow operations are longer and wait on the old register.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn widened(self) -> Size {
        self.max(Size::B4)
    }
}
