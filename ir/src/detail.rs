//! The detail column: whatever an instruction holds besides operands and flags, in 32 bits.
//!
//! A detail refers only to module tables, so it means the same in every function.

use crate::{AttributeList, Str, Type, entity};
use alloc::boxed::Box;

/// A packed detail. [`crate::Opcode`] says which type each opcode keeps here.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Detail(pub(crate) u32);

impl Detail {
    pub const NONE: Detail = Detail(0);
}

/// Declares a field-less enum whose variants each have a keyword in text and a code in bitcode.
#[macro_export]
macro_rules! keywords {
    ($(#[$doc:meta])* $visibility:vis $name:ident { $($(#[$variant_doc:meta])* $variant:ident $text:literal $code:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
        #[repr(u8)]
        $visibility enum $name {
            $(#[doc = concat!("LLVM's `", $text, "`.")] $(#[$variant_doc])* $variant = $code,)*
        }

        impl $name {
            #[doc(hidden)]
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// Its keyword in LLVM's text.
            pub fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }

            #[doc(hidden)]
            pub fn from_name(name: &[u8]) -> Option<Self> {
                $(if name == $text.as_bytes() {
                    return Some($name::$variant);
                })*
                None
            }

            #[doc(hidden)]
            #[inline]
            pub fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some($name::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

macro_rules! packs_as {
    ($($ty:ty: |$value:ident| $pack:expr, |$bits:ident| $unpack:expr;)*) => {$(
        #[doc(hidden)]
        impl From<$ty> for Detail {
            #[cfg_attr(feature = "speed", inline(always))]
            fn from($value: $ty) -> Detail {
                Detail($pack)
            }
        }

        #[doc(hidden)]
        impl From<Detail> for $ty {
            #[cfg_attr(feature = "speed", inline(always))]
            fn from(Detail($bits): Detail) -> $ty {
                $unpack
            }
        }
    )*};
}

packs_as! {
    bool: |value| value.into(), |bits| bits != 0;
    Type: |ty| ty.to_bits(), |bits| Type::from_bits(bits);
    CallSite: |site| site.number(), |bits| CallSite::at(bits);
    Indices: |indices| indices.number(), |bits| Indices::at(bits);
    Access: |access| access.0, |bits| Access(bits);
    IntPredicate: |predicate| predicate as u32, |bits| IntPredicate::from_code(bits.into()).expect("not an icmp");
    FloatPredicate: |predicate| predicate as u32, |bits| FloatPredicate::ALL[bits as usize & 15];
    Allocation: |slot| slot.ty.to_bits() << 8 | u32::from(slot.inalloca) << 7 | u32::from(slot.swifterror) << 6 | slot.align.log2(),
        |bits| Allocation { ty: Type::from_bits(bits >> 8), align: Align(bits as u8 & 63), inalloca: bits & 128 != 0, swifterror: bits & 64 != 0 };
}

/// A power of two, up to 2^32 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord, Default)]
pub struct Align(u8);

impl Align {
    pub const ONE: Align = Align(0);
    pub const MAX: Align = Align(32);

    /// Exactly `bytes`, if that is a valid alignment.
    pub fn new(bytes: u64) -> Option<Align> {
        Align::from_log2(bytes.trailing_zeros().into()).filter(|_| bytes.is_power_of_two())
    }

    #[inline]
    pub fn from_log2(log: u64) -> Option<Align> {
        (log <= 32).then_some(Align(log as u8))
    }

    /// The least alignment that is `bytes` or more, up to [`Align::MAX`].
    #[inline]
    pub const fn at_least(bytes: u64) -> Align {
        if bytes > 1 << 32 { Align::MAX } else { Align(bytes.next_power_of_two().trailing_zeros() as u8) }
    }

    /// What is left of this alignment `offset` bytes further on.
    #[inline]
    pub fn at_offset(self, offset: u64) -> Align {
        Align(self.0.min(offset.trailing_zeros() as u8))
    }

    #[inline]
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    #[inline]
    pub const fn log2(self) -> u32 {
        self.0 as u32
    }
}

/// What an `alloca` reserves, per element.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Allocation {
    pub ty: Type,
    pub align: Align,
    pub inalloca: bool,
    pub swifterror: bool,
}

impl Allocation {
    pub fn new(ty: Type, align: Align) -> Self {
        Self { ty, align, inalloca: false, swifterror: false }
    }
}

keywords! {
    /// What `icmp` tests: `U` compares as unsigned numbers and `S` as signed ones.
    #[deny(missing_docs)]
    pub IntPredicate {
        Eq "eq" 32; Ne "ne" 33;
        Ugt "ugt" 34; Uge "uge" 35; Ult "ult" 36; Ule "ule" 37;
        Sgt "sgt" 38; Sge "sge" 39; Slt "slt" 40; Sle "sle" 41;
    }
}

#[deny(missing_docs)]
impl IntPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize - Eq as usize]
    }

    /// The predicate that gives the same answer for exchanged operands.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize - Eq as usize]
    }

    /// The same order over unsigned numbers.
    pub fn unsigned(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Ugt, Uge, Ult, Ule][self as usize - Eq as usize]
    }

    /// Whether it orders its operands as signed numbers.
    pub fn is_signed(self) -> bool {
        self >= IntPredicate::Sgt
    }

    /// Whether it is `eq` or `ne`, to which signs and order mean nothing.
    pub fn is_equality(self) -> bool {
        self <= IntPredicate::Ne
    }
}

keywords! {
    /// What `fcmp` tests. If an operand is a NaN, those that start with `O` are false and those with `U` are true.
    // The code's four bits say whether it holds for equal, greater, less and unordered operands.
    #[deny(missing_docs)]
    pub FloatPredicate {
        False "false" 0; Oeq "oeq" 1; Ogt "ogt" 2; Oge "oge" 3; Olt "olt" 4; Ole "ole" 5; One "one" 6; Ord "ord" 7;
        Uno "uno" 8; Ueq "ueq" 9; Ugt "ugt" 10; Uge "uge" 11; Ult "ult" 12; Ule "ule" 13; Une "une" 14; True "true" 15;
    }
}

#[deny(missing_docs)]
impl FloatPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    /// The predicate that gives the same answer for exchanged operands.
    pub fn swapped(self) -> Self {
        let code = self as usize;
        Self::ALL[code & 9 | (code & 2) << 1 | (code & 4) >> 1]
    }
}

keywords! {
    /// How an access to memory synchronizes with other threads. `Monotonic` is what C and Rust call relaxed.
    #[deny(missing_docs)]
    pub Ordering {
        NotAtomic "notatomic" 0; Unordered "unordered" 1; Monotonic "monotonic" 2;
        Acquire "acquire" 3; Release "release" 4; AcqRel "acq_rel" 5; SeqCst "seq_cst" 6;
    }
}

keywords! {
    /// How `atomicrmw` combines what memory holds with its operand.
    #[deny(missing_docs)]
    #[non_exhaustive]
    pub RmwOperation {
        Xchg "xchg" 0; Add "add" 1; Sub "sub" 2; And "and" 3; Nand "nand" 4; Or "or" 5; Xor "xor" 6;
        Max "max" 7; Min "min" 8; UMax "umax" 9; UMin "umin" 10;
        FAdd "fadd" 11; FSub "fsub" 12; FMax "fmax" 13; FMin "fmin" 14;
        UIncWrap "uinc_wrap" 15; UDecWrap "udec_wrap" 16; USubCond "usub_cond" 17; USubSat "usub_sat" 18;
        FMaximum "fmaximum" 19; FMinimum "fminimum" 20;
    }
}

entity! {
    /// A named set of threads that an atomic operation synchronizes with.
    unordered pub SyncScope
}

impl SyncScope {
    pub const SYSTEM: SyncScope = SyncScope::at(0);
    pub const SINGLE_THREAD: SyncScope = SyncScope::at(1);
    /// How many scopes fit an [`Access`].
    pub const LIMIT: u32 = 1 << 14;
}

/// How a load, store, fence, `cmpxchg` or `atomicrmw` touches memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access(u32);

macro_rules! access_fields {
    ($($get:ident $set:ident $ty:ty, $shift:literal $bits:literal, $pack:expr, $unpack:expr;)*) => {
        impl Access {$(
            #[inline]
            pub fn $get(self) -> $ty {
                $unpack(self.0 >> $shift & ((1 << $bits) - 1))
            }

            #[inline]
            pub fn $set(self, value: $ty) -> Access {
                Access(self.0 & !(((1 << $bits) - 1) << $shift) | $pack(value) << $shift)
            }
        )*}
    };
}

access_fields! {
    align with_align Align, 0 6, Align::log2, |bits| Align(bits as u8);
    ordering with_ordering Ordering, 6 3, |ordering| ordering as u32, |bits| Ordering::ALL[bits as usize];
    failure_ordering with_failure_ordering Ordering, 9 3, |ordering| ordering as u32, |bits| Ordering::ALL[bits as usize];
    weak with_weak bool, 12 1, u32::from, |bits| bits != 0;
    operation with_operation RmwOperation, 13 5, |operation| operation as u32, |bits| RmwOperation::ALL[bits as usize];
    scope with_scope SyncScope, 18 14, SyncScope::number, SyncScope::at;
}

impl Access {
    /// An access that is not atomic.
    #[inline]
    pub fn plain(align: Align) -> Access {
        Access(align.log2())
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        self.0 >> 6 & 7 != 0
    }
}

entity! {
    /// An interned list of numbers: an aggregate path or a shuffle mask.
    unordered pub Indices
}

impl Indices {
    /// A shuffle mask's entry for a poison lane.
    pub const POISON_LANE: u32 = u32::MAX;
    /// The lists `[0]` up to `[SINGLES - 1]` are interned first, so their handles need no look-up.
    pub(crate) const SINGLES: u32 = 8;
}

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Convention(pub u16);

impl Convention {
    pub const C: Convention = Convention(0);
    pub const FAST: Convention = Convention(8);
    pub const COLD: Convention = Convention(9);
    pub const PRESERVE_MOST: Convention = Convention(14);
    pub const PRESERVE_ALL: Convention = Convention(15);
    pub const TAIL: Convention = Convention(18);
    pub const SWIFT_TAIL: Convention = Convention(20);
    pub const PRESERVE_NONE: Convention = Convention(21);
    pub const SYSTEM_V: Convention = Convention(78);
    pub const WIN64: Convention = Convention(79);
    pub const MAX: u16 = 1023;
}

keywords! {
    pub Tail { None "" 0; Tail "tail" 1; Must "musttail" 2; Never "notail" 3; }
}

entity! {
    /// An interned [`CallSiteData`].
    unordered pub CallSite
}

impl CallSite {
    /// A C call with fixed arguments, and with no attributes or bundles.
    pub const PLAIN: CallSite = CallSite::at(0);
}

/// What a call holds besides operands. Its function type follows from the operands, the result and `fixed`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct CallSiteData {
    pub attributes: AttributeList,
    pub convention: Convention,
    pub tail: Tail,
    /// For a variadic call, how many arguments the function type names.
    pub fixed: Option<u32>,
    pub bundles: Box<[Bundle]>,
}

/// An operand bundle: its tag and how many operands it takes up.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Bundle {
    pub tag: Str,
    pub len: u32,
}

impl Default for CallSiteData {
    fn default() -> Self {
        let bundles = Box::default();
        Self { attributes: AttributeList::EMPTY, convention: Convention::C, tail: Tail::None, fixed: None, bundles }
    }
}
