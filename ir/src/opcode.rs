//! The one table of opcodes.

use crate::{Flags, bit_set};

bit_set! {
    /// What an opcode or an intrinsic may do. A call's attributes and an access's ordering refine it.
    pub Effects(u8) {
        READS = 1 << 0;
        WRITES = 1 << 1;
        /// Some operand values are undefined behaviour, so it cannot run speculatively.
        TRAPS = 1 << 2;
        /// It belongs to its position: it is not merged with an equal one, nor moved.
        PINNED = 1 << 3;
        /// Its first two operands can be exchanged.
        COMMUTES = 1 << 4;
        /// It must be the first of its block, after the phis.
        PAD = 1 << 5;
        /// It may unwind or fail to return.
        DIVERGES = 1 << 6;
        /// It touches only memory that its pointer operands point to.
        ARGUMENT_MEMORY = 1 << 7;
    }
}

/// The families of opcodes that share a syntax and a type rule.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shape {
    IntBinary,
    FloatBinary,
    Cast,
    Terminator,
    Other,
}

struct Description {
    name: &'static str,
    shape: Shape,
    flags: Flags,
    effects: Effects,
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $opcode:ident $name:literal $shape:ident $flags:ident $($effect:ident)|*;)*) => {
        /// What an instruction does. Each variant's note lists its operands, then its targets and detail.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Opcode {
            $($(#[$doc])* $opcode,)*
        }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$(Opcode::$opcode),*];

            pub fn from_name(name: &[u8]) -> Option<Opcode> {
                $(if name == $name.as_bytes() {
                    return Some(Opcode::$opcode);
                })*
                None
            }
        }

        static DESCRIPTIONS: [Description; Opcode::ALL.len()] = [$(Description {
            name: $name,
            shape: Shape::$shape,
            flags: Flags::$flags,
            effects: Effects(0 $(| Effects::$effect.0)*),
        }),*];
    };
}

// Terminators come first and `Phi` right after them, so that one comparison finds the rows with targets.
opcodes! {
    /// `[]` or `[value]`. After legalization, one operand per returned part.
    Ret "ret" Terminator NONE PINNED;
    /// Targets `[to]`.
    Br "br" Terminator NONE PINNED;
    /// `[condition]`; targets `[then, else]`.
    CondBr "br" Terminator NONE PINNED;
    /// `[value, cases...]`; targets `[default, case targets...]`.
    Switch "switch" Terminator NONE PINNED;
    /// `[address]`; any targets.
    IndirectBr "indirectbr" Terminator NONE PINNED;
    /// As `Call`; targets `[normal, unwind]`.
    Invoke "invoke" Terminator NONE READS | WRITES | DIVERGES | PINNED;
    /// As `Call`; targets `[fallthrough, indirect...]`.
    CallBr "callbr" Terminator NONE READS | WRITES | DIVERGES | PINNED;
    /// `[exception]`.
    Resume "resume" Terminator NONE DIVERGES | PINNED;
    /// `[parent]`; targets `[handlers..., unwind]`, where the last is there if the detail is `true`.
    CatchSwitch "catchswitch" Terminator NONE PAD | PINNED;
    /// `[pad]`; targets `[to]`.
    CatchRet "catchret" Terminator NONE READS | WRITES | PINNED;
    /// `[pad]`; targets `[]` or `[unwind]`.
    CleanupRet "cleanupret" Terminator NONE PINNED;
    Unreachable "unreachable" Terminator NONE PINNED;
    /// `[values...]`; the targets are the matching predecessors, one per edge.
    Phi "phi" Other FAST PINNED;

    Add "add" IntBinary WRAP COMMUTES;
    Sub "sub" IntBinary WRAP;
    Mul "mul" IntBinary WRAP COMMUTES;
    UDiv "udiv" IntBinary EXACT TRAPS;
    SDiv "sdiv" IntBinary EXACT TRAPS;
    URem "urem" IntBinary NONE TRAPS;
    SRem "srem" IntBinary NONE TRAPS;
    Shl "shl" IntBinary WRAP;
    LShr "lshr" IntBinary EXACT;
    AShr "ashr" IntBinary EXACT;
    And "and" IntBinary NONE COMMUTES;
    Or "or" IntBinary DISJOINT COMMUTES;
    Xor "xor" IntBinary NONE COMMUTES;
    FAdd "fadd" FloatBinary FAST COMMUTES;
    FSub "fsub" FloatBinary FAST;
    FMul "fmul" FloatBinary FAST COMMUTES;
    FDiv "fdiv" FloatBinary FAST;
    FRem "frem" FloatBinary FAST;
    FNeg "fneg" Other FAST;

    Trunc "trunc" Cast WRAP;
    ZExt "zext" Cast NNEG;
    SExt "sext" Cast NONE;
    FPToUI "fptoui" Cast NONE;
    FPToSI "fptosi" Cast NONE;
    UIToFP "uitofp" Cast NNEG;
    SIToFP "sitofp" Cast NONE;
    FPTrunc "fptrunc" Cast FAST;
    FPExt "fpext" Cast FAST;
    PtrToInt "ptrtoint" Cast NONE;
    PtrToAddr "ptrtoaddr" Cast NONE;
    IntToPtr "inttoptr" Cast NONE;
    BitCast "bitcast" Cast NONE;
    AddrSpaceCast "addrspacecast" Cast NONE;

    /// `[count]`; detail [`crate::Allocation`].
    Alloca "alloca" Other NONE PINNED;
    /// `[address]`; detail [`crate::Access`].
    Load "load" Other VOLATILE READS | TRAPS | ARGUMENT_MEMORY;
    /// `[value, address]`; detail [`crate::Access`].
    Store "store" Other VOLATILE WRITES | TRAPS | ARGUMENT_MEMORY;
    /// `[base, indices...]`; the detail is the source element [`crate::Type`].
    Gep "getelementptr" Other GEP;
    /// Detail [`crate::Access`].
    Fence "fence" Other NONE READS | WRITES | PINNED;
    /// `[address, expected, new]`; detail [`crate::Access`].
    CmpXchg "cmpxchg" Other VOLATILE READS | WRITES | TRAPS | PINNED;
    /// `[address, value]`; detail [`crate::Access`].
    AtomicRmw "atomicrmw" Other VOLATILE READS | WRITES | TRAPS | PINNED;

    /// `[left, right]`; detail [`crate::IntPredicate`].
    ICmp "icmp" Other SAMESIGN;
    /// `[left, right]`; detail [`crate::FloatPredicate`].
    FCmp "fcmp" Other FAST;
    /// `[condition, then, else]`.
    Select "select" Other FAST;
    Freeze "freeze" Other NONE;
    /// `[arguments..., bundle operands..., callee]`; detail [`crate::CallSite`].
    Call "call" Other FAST READS | WRITES | DIVERGES | TRAPS;
    /// `[list]`.
    VaArg "va_arg" Other NONE READS | WRITES | TRAPS | PINNED;
    /// `[vector, index]`.
    ExtractElement "extractelement" Other NONE;
    /// `[vector, element, index]`.
    InsertElement "insertelement" Other NONE;
    /// `[left, right]`; the detail is the mask, as [`crate::Indices`].
    ShuffleVector "shufflevector" Other NONE;
    /// `[aggregate]`; the detail is the path, as [`crate::Indices`].
    ExtractValue "extractvalue" Other NONE;
    /// `[aggregate, element]`; the detail is the path, as [`crate::Indices`].
    InsertValue "insertvalue" Other NONE;
    /// `[clauses...]`, where an array is a filter; the detail is `true` for a cleanup.
    LandingPad "landingpad" Other NONE PAD | PINNED;
    /// `[catchswitch, arguments...]`.
    CatchPad "catchpad" Other NONE READS | WRITES | PAD | PINNED;
    /// `[parent, arguments...]`.
    CleanupPad "cleanuppad" Other NONE PAD | PINNED;
}

impl Opcode {
    pub fn name(self) -> &'static str {
        DESCRIPTIONS[self as usize].name
    }

    #[inline]
    pub fn shape(self) -> Shape {
        DESCRIPTIONS[self as usize].shape
    }

    #[inline]
    pub fn effects(self) -> Effects {
        DESCRIPTIONS[self as usize].effects
    }

    #[inline]
    pub fn allowed_flags(self) -> Flags {
        DESCRIPTIONS[self as usize].flags
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_terminator(self) -> bool {
        self < Opcode::Phi
    }

    /// Whether the row names blocks: a terminator's successors or a phi's predecessors.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn has_targets(self) -> bool {
        self <= Opcode::Phi
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_call(self) -> bool {
        matches!(self, Opcode::Call | Opcode::Invoke | Opcode::CallBr)
    }
}
