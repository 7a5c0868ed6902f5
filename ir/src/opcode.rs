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
        /// What an instruction does, as LLVM's LangRef defines it. A note in brackets lists the operands in order.
        #[deny(missing_docs)]
        #[non_exhaustive]
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Opcode {
            $(#[doc = concat!("LLVM's `", $name, "`.")] $(#[$doc])* $opcode,)*
        }

        impl Opcode {
            #[doc(hidden)]
            pub const ALL: &[Opcode] = &[$(Opcode::$opcode),*];

            #[doc(hidden)]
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
    /// `[]` or `[value]`.
    // After legalization, one operand per returned part.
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
    /// `[parent]`; targets `[handlers..., unwind]`, where the last may be absent.
    // The detail says whether it is there.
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

    /// `[count]`.
    // Detail: `Allocation`.
    Alloca "alloca" Other NONE PINNED;
    /// `[address]`.
    // Detail: `Access`.
    Load "load" Other VOLATILE READS | TRAPS | ARGUMENT_MEMORY;
    /// `[value, address]`.
    // Detail: `Access`.
    Store "store" Other VOLATILE WRITES | TRAPS | ARGUMENT_MEMORY;
    /// `[base, indices...]`.
    // The detail is the source element `Type`.
    Gep "getelementptr" Other GEP;
    // The detail is an `Access`.
    Fence "fence" Other NONE READS | WRITES | PINNED;
    /// `[address, expected, new]`.
    // Detail: `Access`.
    CmpXchg "cmpxchg" Other VOLATILE READS | WRITES | TRAPS | PINNED;
    /// `[address, value]`.
    // Detail: `Access`.
    AtomicRmw "atomicrmw" Other VOLATILE READS | WRITES | TRAPS | PINNED;

    /// `[left, right]`.
    // Detail: `IntPredicate`.
    ICmp "icmp" Other SAMESIGN;
    /// `[left, right]`.
    // Detail: `FloatPredicate`.
    FCmp "fcmp" Other FAST;
    /// `[condition, then, else]`.
    Select "select" Other FAST;
    Freeze "freeze" Other NONE;
    /// `[arguments..., bundle operands..., callee]`.
    // Detail: `CallSite`.
    Call "call" Other FAST READS | WRITES | DIVERGES | TRAPS;
    /// `[list]`.
    VaArg "va_arg" Other NONE READS | WRITES | TRAPS | PINNED;
    /// `[vector, index]`.
    ExtractElement "extractelement" Other NONE;
    /// `[vector, element, index]`.
    InsertElement "insertelement" Other NONE;
    /// `[left, right]`.
    // The detail is the mask, as `Indices`.
    ShuffleVector "shufflevector" Other NONE;
    /// `[aggregate]`.
    // The detail is the path, as `Indices`.
    ExtractValue "extractvalue" Other NONE;
    /// `[aggregate, element]`.
    // The detail is the path, as `Indices`.
    InsertValue "insertvalue" Other NONE;
    /// `[clauses...]`, where an array is a filter.
    // The detail is `true` for a cleanup.
    LandingPad "landingpad" Other NONE PAD | PINNED;
    /// `[catchswitch, arguments...]`.
    CatchPad "catchpad" Other NONE READS | WRITES | PAD | PINNED;
    /// `[parent, arguments...]`.
    CleanupPad "cleanuppad" Other NONE PAD | PINNED;
}

#[deny(missing_docs)]
impl Opcode {
    /// Its mnemonic in LLVM's text.
    pub fn name(self) -> &'static str {
        DESCRIPTIONS[self as usize].name
    }

    #[doc(hidden)]
    #[inline]
    pub fn shape(self) -> Shape {
        DESCRIPTIONS[self as usize].shape
    }

    #[doc(hidden)]
    #[inline]
    pub fn effects(self) -> Effects {
        DESCRIPTIONS[self as usize].effects
    }

    #[doc(hidden)]
    #[inline]
    pub fn allowed_flags(self) -> Flags {
        DESCRIPTIONS[self as usize].flags
    }

    /// Whether it ends a block.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_terminator(self) -> bool {
        self < Opcode::Phi
    }

    /// Whether the row names blocks: a terminator's successors or a phi's predecessors.
    #[doc(hidden)]
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn has_targets(self) -> bool {
        self <= Opcode::Phi
    }

    /// Whether it is `call`, `invoke` or `callbr`.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_call(self) -> bool {
        matches!(self, Opcode::Call | Opcode::Invoke | Opcode::CallBr)
    }
}
