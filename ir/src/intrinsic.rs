//! The one table of target-independent intrinsics.
//!
//! Readers turn a declaration of one of these into [`crate::ConstantKind::Intrinsic`], so it is not a
//! global and needs no declaration. Any other `llvm.*` function stays an ordinary declaration.

use crate::Effects;

const PURE: Effects = Effects::NONE;
const SYMMETRIC: Effects = Effects::COMMUTES;
const DIVIDES: Effects = Effects::TRAPS;
/// Its answer depends on the function that it is in.
const OF_FRAME: Effects = Effects::PINNED;
const GATHERS: Effects = Effects(Effects::READS.0 | Effects::TRAPS.0);
const SCATTERS: Effects = Effects(Effects::WRITES.0 | Effects::TRAPS.0);
const LOADS: Effects = Effects(GATHERS.0 | Effects::ARGUMENT_MEMORY.0);
const STORES: Effects = Effects(SCATTERS.0 | Effects::ARGUMENT_MEMORY.0);
const MODIFIES: Effects = Effects(LOADS.0 | STORES.0);
/// It has an effect that the IR does not model, but it returns.
const OPAQUE: Effects = Effects(GATHERS.0 | SCATTERS.0 | Effects::PINNED.0);
const ANY: Effects = Effects(OPAQUE.0 | Effects::DIVERGES.0);

macro_rules! intrinsics {
    ($($intrinsic:ident $name:literal $signature:literal $effects:ident;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
        #[repr(u16)]
        pub enum Intrinsic {
            $($intrinsic,)*
        }

        impl Intrinsic {
            pub const ALL: &[Intrinsic] = &[$(Intrinsic::$intrinsic),*];
        }

        static EFFECTS: [Effects; Intrinsic::ALL.len()] = [$($effects),*];

        /// Each name and then its signature. A table of `&str` would be larger than the text itself.
        const TEXTS: &str = concat!($($name, $signature),*);
        static TEXT_STARTS: [u16; 2 * Intrinsic::ALL.len() + 1] = {
            let mut starts = [0, $($name.len() as u16, $signature.len() as u16),*];
            let mut index = 1;
            while index < starts.len() {
                starts[index] += starts[index - 1];
                index += 1;
            }
            starts
        };
    };
}

intrinsics! {
    // Memory
    Memcpy "memcpy" "v:PPJb!" MODIFIES;
    MemcpyInline "memcpy.inline" "v:PPJb!" MODIFIES;
    Memmove "memmove" "v:PPJb!" MODIFIES;
    Memset "memset" "v:PcJb!" STORES;
    MemsetInline "memset.inline" "v:PcJb!" STORES;
    Prefetch "prefetch" "v:Pw!w!w!" OPAQUE;
    ClearCache "clear_cache" "v:pp" OPAQUE;
    LoadRelative "load.relative" "p:pJ" LOADS;
    PtrMask "ptrmask" "A:0I" PURE;
    ThreadLocalAddress "threadlocal.address" "P:0" PURE;
    ThreadPointer "thread.pointer" "P:" PURE;
    // Hints and markers
    LifetimeStart "lifetime.start" "v:P" MODIFIES;
    LifetimeEnd "lifetime.end" "v:P" MODIFIES;
    InvariantStart "invariant.start" "p:q!P" MODIFIES;
    InvariantEnd "invariant.end" "v:pq!P" MODIFIES;
    LaunderInvariantGroup "launder.invariant.group" "P:0" OPAQUE;
    StripInvariantGroup "strip.invariant.group" "P:0" PURE;
    Assume "assume" "v:b" OPAQUE;
    Expect "expect" "I:00" PURE;
    ExpectWithProbability "expect.with.probability" "I:00d!" PURE;
    IsConstant "is.constant" "b:A" PURE;
    ObjectSize "objectsize" "J:Pb!b!b!" PURE;
    NoAliasScopeDecl "experimental.noalias.scope.decl" "v:m" OPAQUE;
    SideEffect "sideeffect" "v:" OPAQUE;
    DoNothing "donothing" "v:" PURE;
    FakeUse "fake.use" "v:*" OPAQUE;
    PseudoProbe "pseudoprobe" "v:qqwq" OPAQUE;
    SsaCopy "ssa.copy" "A:0" PURE;
    ArithmeticFence "arithmetic.fence" "F:0" PURE;
    Annotation "annotation" "J:0P1w" OPAQUE;
    PtrAnnotation "ptr.annotation" "P:0P1w1" OPAQUE;
    VarAnnotation "var.annotation" "v:PP1w1" OPAQUE;
    AllowRuntimeCheck "allow.runtime.check" "b:m" OPAQUE;
    AllowUbsanCheck "allow.ubsan.check" "b:c!" OPAQUE;
    AllowAddressSanitizer "allow.sanitize.address" "b:" OPAQUE;
    AllowHwAddressSanitizer "allow.sanitize.hwaddress" "b:" OPAQUE;
    AllowMemorySanitizer "allow.sanitize.memory" "b:" OPAQUE;
    AllowThreadSanitizer "allow.sanitize.thread" "b:" OPAQUE;
    TypeTest "type.test" "b:pm" PURE;
    PublicTypeTest "public.type.test" "b:pm" PURE;
    // Traps, the stack and the machine
    Trap "trap" "v:" ANY;
    DebugTrap "debugtrap" "v:" ANY;
    UbsanTrap "ubsantrap" "v:c!" ANY;
    VaStart "va_start" "v:P" OPAQUE;
    VaEnd "va_end" "v:P" OPAQUE;
    VaCopy "va_copy" "v:P0" OPAQUE;
    StackSave "stacksave" "P:" OPAQUE;
    StackRestore "stackrestore" "v:P" OPAQUE;
    StackAddress "stackaddress" "P:" OPAQUE;
    StackGuard "stackguard" "p:" OPAQUE;
    StackProtector "stackprotector" "v:pp" OPAQUE;
    DynamicAreaOffset "get.dynamic.area.offset" "J:" OPAQUE;
    ReturnAddress "returnaddress" "p:w!" OF_FRAME;
    AddressOfReturnAddress "addressofreturnaddress" "P:" OF_FRAME;
    FrameAddress "frameaddress" "P:w!" OF_FRAME;
    ReadRegister "read_register" "J:m" OPAQUE;
    ReadVolatileRegister "read_volatile_register" "J:m" OPAQUE;
    WriteRegister "write_register" "v:mJ" OPAQUE;
    ReadCycleCounter "readcyclecounter" "q:" OPAQUE;
    ReadSteadyCounter "readsteadycounter" "q:" OPAQUE;
    GetRounding "get.rounding" "w:" OPAQUE;
    SetRounding "set.rounding" "v:w" OPAQUE;
    EhTypeIdFor "eh.typeid.for" "w:P" OF_FRAME;
    EhUnwindInit "eh.unwind.init" "v:" OPAQUE;
    EhDwarfCfa "eh.dwarf.cfa" "p:w" OPAQUE;
    EhSjljSetjmp "eh.sjlj.setjmp" "w:p" ANY;
    EhSjljLongjmp "eh.sjlj.longjmp" "v:p" ANY;
    // Integers
    Abs "abs" "I:0b!" PURE;
    SMax "smax" "I:00" SYMMETRIC;
    SMin "smin" "I:00" SYMMETRIC;
    UMax "umax" "I:00" SYMMETRIC;
    UMin "umin" "I:00" SYMMETRIC;
    SCmp "scmp" "I:I1" PURE;
    UCmp "ucmp" "I:I1" PURE;
    Bswap "bswap" "I:0" PURE;
    BitReverse "bitreverse" "I:0" PURE;
    Ctpop "ctpop" "I:0" PURE;
    Ctlz "ctlz" "I:0b!" PURE;
    Cttz "cttz" "I:0b!" PURE;
    Fshl "fshl" "I:000" PURE;
    Fshr "fshr" "I:000" PURE;
    Clmul "clmul" "I:00" SYMMETRIC;
    SAddOverflow "sadd.with.overflow" "{Ik0}:00" SYMMETRIC;
    UAddOverflow "uadd.with.overflow" "{Ik0}:00" SYMMETRIC;
    SSubOverflow "ssub.with.overflow" "{Ik0}:00" PURE;
    USubOverflow "usub.with.overflow" "{Ik0}:00" PURE;
    SMulOverflow "smul.with.overflow" "{Ik0}:00" SYMMETRIC;
    UMulOverflow "umul.with.overflow" "{Ik0}:00" SYMMETRIC;
    SAddSat "sadd.sat" "I:00" SYMMETRIC;
    UAddSat "uadd.sat" "I:00" SYMMETRIC;
    SSubSat "ssub.sat" "I:00" PURE;
    USubSat "usub.sat" "I:00" PURE;
    SShlSat "sshl.sat" "I:00" PURE;
    UShlSat "ushl.sat" "I:00" PURE;
    SMulFix "smul.fix" "I:00w!" SYMMETRIC;
    UMulFix "umul.fix" "I:00w!" SYMMETRIC;
    SMulFixSat "smul.fix.sat" "I:00w!" SYMMETRIC;
    UMulFixSat "umul.fix.sat" "I:00w!" SYMMETRIC;
    SDivFix "sdiv.fix" "I:00w!" DIVIDES;
    UDivFix "udiv.fix" "I:00w!" DIVIDES;
    SDivFixSat "sdiv.fix.sat" "I:00w!" DIVIDES;
    UDivFixSat "udiv.fix.sat" "I:00w!" DIVIDES;
    // Floating point
    Fabs "fabs" "F:0" PURE;
    CopySign "copysign" "F:00" PURE;
    Canonicalize "canonicalize" "F:0" PURE;
    IsFpClass "is.fpclass" "k0:Fw!" PURE;
    Sqrt "sqrt" "F:0" PURE;
    Fma "fma" "F:000" SYMMETRIC;
    FMulAdd "fmuladd" "F:000" SYMMETRIC;
    MinNum "minnum" "F:00" SYMMETRIC;
    MaxNum "maxnum" "F:00" SYMMETRIC;
    Minimum "minimum" "F:00" SYMMETRIC;
    Maximum "maximum" "F:00" SYMMETRIC;
    MinimumNum "minimumnum" "F:00" SYMMETRIC;
    MaximumNum "maximumnum" "F:00" SYMMETRIC;
    Floor "floor" "F:0" PURE;
    Ceil "ceil" "F:0" PURE;
    Trunc "trunc" "F:0" PURE;
    Rint "rint" "F:0" PURE;
    NearbyInt "nearbyint" "F:0" PURE;
    Round "round" "F:0" PURE;
    RoundEven "roundeven" "F:0" PURE;
    LRound "lround" "I:F" PURE;
    LLRound "llround" "I:F" PURE;
    LRint "lrint" "I:F" PURE;
    LLRint "llrint" "I:F" PURE;
    FpToSiSat "fptosi.sat" "I:F" PURE;
    FpToUiSat "fptoui.sat" "I:F" PURE;
    ConvertFromFp16 "convert.from.fp16" "F:h" PURE;
    ConvertToFp16 "convert.to.fp16" "h:F" PURE;
    Sin "sin" "F:0" PURE;
    Cos "cos" "F:0" PURE;
    Tan "tan" "F:0" PURE;
    Asin "asin" "F:0" PURE;
    Acos "acos" "F:0" PURE;
    Atan "atan" "F:0" PURE;
    Atan2 "atan2" "F:00" PURE;
    Sinh "sinh" "F:0" PURE;
    Cosh "cosh" "F:0" PURE;
    Tanh "tanh" "F:0" PURE;
    SinCos "sincos" "{F0}:0" PURE;
    Pow "pow" "F:00" PURE;
    Powi "powi" "F:0J" PURE;
    Exp "exp" "F:0" PURE;
    Exp2 "exp2" "F:0" PURE;
    Exp10 "exp10" "F:0" PURE;
    Log "log" "F:0" PURE;
    Log2 "log2" "F:0" PURE;
    Log10 "log10" "F:0" PURE;
    Ldexp "ldexp" "F:0I" PURE;
    Frexp "frexp" "{FI}:0" PURE;
    Modf "modf" "{F0}:0" PURE;
    // Vectors
    ReduceAdd "vector.reduce.add" "e0:V" PURE;
    ReduceMul "vector.reduce.mul" "e0:V" PURE;
    ReduceAnd "vector.reduce.and" "e0:V" PURE;
    ReduceOr "vector.reduce.or" "e0:V" PURE;
    ReduceXor "vector.reduce.xor" "e0:V" PURE;
    ReduceSMax "vector.reduce.smax" "e0:V" PURE;
    ReduceSMin "vector.reduce.smin" "e0:V" PURE;
    ReduceUMax "vector.reduce.umax" "e0:V" PURE;
    ReduceUMin "vector.reduce.umin" "e0:V" PURE;
    ReduceFAdd "vector.reduce.fadd" "e0:e0V" PURE;
    ReduceFMul "vector.reduce.fmul" "e0:e0V" PURE;
    ReduceFMax "vector.reduce.fmax" "e0:V" PURE;
    ReduceFMin "vector.reduce.fmin" "e0:V" PURE;
    ReduceFMaximum "vector.reduce.fmaximum" "e0:V" PURE;
    ReduceFMinimum "vector.reduce.fminimum" "e0:V" PURE;
    VectorReverse "vector.reverse" "V:0" PURE;
    VectorExtract "vector.extract" "V:Vq!" PURE;
    VectorInsert "vector.insert" "V:0Vq!" PURE;
    VectorCompress "experimental.vector.compress" "V:0k00" PURE;
    StepVector "stepvector" "V:" PURE;
    CountZeroLanes "experimental.cttz.elts" "J:Vb!" PURE;
    LastActiveLane "experimental.vector.extract.last.active" "e0:Vk0e0" PURE;
    ActiveLaneMask "get.active.lane.mask" "V:J1" PURE;
    MatrixTranspose "matrix.transpose" "V:0w!w!" PURE;
    MatrixMultiply "matrix.multiply" "V:VVw!w!w!" PURE;
    MatrixLoad "matrix.column.major.load" "V:pJb!w!w!" OPAQUE;
    MatrixStore "matrix.column.major.store" "v:VpJb!w!w!" OPAQUE;
    MaskedLoad "masked.load" "V:Pk00" LOADS;
    MaskedStore "masked.store" "v:VPk0" STORES;
    MaskedGather "masked.gather" "V:Vk00" GATHERS;
    MaskedScatter "masked.scatter" "v:VVk0" SCATTERS;
    MaskedExpandLoad "masked.expandload" "V:pk00" LOADS;
    MaskedCompressStore "masked.compressstore" "v:Vpk0" STORES;
    // Made by legalization, for a selector. A 128-bit integer is its low word, then its high word.
    WideAdd "pilaster.wide.add" "{qq}:qqqq" PURE;
    WideSub "pilaster.wide.sub" "{qq}:qqqq" PURE;
    WideUMul "pilaster.wide.umul" "{qq}:qq" SYMMETRIC;
    WideSMul "pilaster.wide.smul" "{qq}:qq" SYMMETRIC;
    WideCmpXchg "pilaster.wide.cmpxchg" "{qqb}:pqqqq" OPAQUE;
    FrameSlot "pilaster.frame.slot" "p:q!q!" OF_FRAME;
    VectorSigns "pilaster.vector.signs" "w:V" PURE;
    // Coroutines
    CoroId "coro.id" "t:wppp" OPAQUE;
    CoroAlloc "coro.alloc" "b:t" OPAQUE;
    CoroBegin "coro.begin" "p:tp" OPAQUE;
    CoroSize "coro.size" "J:" OF_FRAME;
    CoroAlign "coro.align" "J:" OF_FRAME;
    CoroFrame "coro.frame" "p:" OF_FRAME;
    CoroFree "coro.free" "p:tp" OPAQUE;
    CoroSave "coro.save" "t:p" OPAQUE;
    CoroSuspend "coro.suspend" "c:tb" ANY;
    CoroEnd "coro.end" "v:pbt" OPAQUE;
    CoroIsInRamp "coro.is_in_ramp" "b:" OF_FRAME;
    CoroAwaitSuspendVoid "coro.await.suspend.void" "v:ppp" ANY;
    CoroAwaitSuspendBool "coro.await.suspend.bool" "b:ppp" ANY;
    CoroAwaitSuspendHandle "coro.await.suspend.handle" "v:ppp" ANY;
    CoroResume "coro.resume" "v:p" ANY;
    CoroDestroy "coro.destroy" "v:p" ANY;
    CoroDone "coro.done" "b:p" LOADS;
    CoroPromise "coro.promise" "p:pwb" PURE;
    CoroNoop "coro.noop" "p:" PURE;
    CoroSubfnAddr "coro.subfn.addr" "p:pc" LOADS;
    // Floating point under a dynamic environment
    StrictFAdd "experimental.constrained.fadd" "F:00mm" OPAQUE;
    StrictFSub "experimental.constrained.fsub" "F:00mm" OPAQUE;
    StrictFMul "experimental.constrained.fmul" "F:00mm" OPAQUE;
    StrictFDiv "experimental.constrained.fdiv" "F:00mm" OPAQUE;
    StrictFRem "experimental.constrained.frem" "F:00mm" OPAQUE;
    StrictPow "experimental.constrained.pow" "F:00mm" OPAQUE;
    StrictAtan2 "experimental.constrained.atan2" "F:00mm" OPAQUE;
    StrictFma "experimental.constrained.fma" "F:000mm" OPAQUE;
    StrictFMulAdd "experimental.constrained.fmuladd" "F:000mm" OPAQUE;
    StrictFCmp "experimental.constrained.fcmp" "k0:F0mm" OPAQUE;
    StrictFCmpSignaling "experimental.constrained.fcmps" "k0:F0mm" OPAQUE;
    StrictFpExt "experimental.constrained.fpext" "F:Fm" OPAQUE;
    StrictFpTrunc "experimental.constrained.fptrunc" "F:Fmm" OPAQUE;
    StrictFpToSi "experimental.constrained.fptosi" "I:Fm" OPAQUE;
    StrictFpToUi "experimental.constrained.fptoui" "I:Fm" OPAQUE;
    StrictLRound "experimental.constrained.lround" "I:Fm" OPAQUE;
    StrictLLRound "experimental.constrained.llround" "I:Fm" OPAQUE;
    StrictSiToFp "experimental.constrained.sitofp" "F:Imm" OPAQUE;
    StrictUiToFp "experimental.constrained.uitofp" "F:Imm" OPAQUE;
    StrictLRint "experimental.constrained.lrint" "I:Fmm" OPAQUE;
    StrictLLRint "experimental.constrained.llrint" "I:Fmm" OPAQUE;
    StrictPowi "experimental.constrained.powi" "F:0wmm" OPAQUE;
    StrictLdexp "experimental.constrained.ldexp" "F:0Imm" OPAQUE;
    StrictSqrt "experimental.constrained.sqrt" "F:0mm" OPAQUE;
    StrictSin "experimental.constrained.sin" "F:0mm" OPAQUE;
    StrictCos "experimental.constrained.cos" "F:0mm" OPAQUE;
    StrictTan "experimental.constrained.tan" "F:0mm" OPAQUE;
    StrictAsin "experimental.constrained.asin" "F:0mm" OPAQUE;
    StrictAcos "experimental.constrained.acos" "F:0mm" OPAQUE;
    StrictAtan "experimental.constrained.atan" "F:0mm" OPAQUE;
    StrictSinh "experimental.constrained.sinh" "F:0mm" OPAQUE;
    StrictCosh "experimental.constrained.cosh" "F:0mm" OPAQUE;
    StrictTanh "experimental.constrained.tanh" "F:0mm" OPAQUE;
    StrictExp "experimental.constrained.exp" "F:0mm" OPAQUE;
    StrictExp2 "experimental.constrained.exp2" "F:0mm" OPAQUE;
    StrictLog "experimental.constrained.log" "F:0mm" OPAQUE;
    StrictLog2 "experimental.constrained.log2" "F:0mm" OPAQUE;
    StrictLog10 "experimental.constrained.log10" "F:0mm" OPAQUE;
    StrictRint "experimental.constrained.rint" "F:0mm" OPAQUE;
    StrictNearbyInt "experimental.constrained.nearbyint" "F:0mm" OPAQUE;
    StrictCeil "experimental.constrained.ceil" "F:0m" OPAQUE;
    StrictFloor "experimental.constrained.floor" "F:0m" OPAQUE;
    StrictTrunc "experimental.constrained.trunc" "F:0m" OPAQUE;
    StrictRound "experimental.constrained.round" "F:0m" OPAQUE;
    StrictRoundEven "experimental.constrained.roundeven" "F:0m" OPAQUE;
    StrictMinNum "experimental.constrained.minnum" "F:00m" OPAQUE;
    StrictMaxNum "experimental.constrained.maxnum" "F:00m" OPAQUE;
    StrictMinimum "experimental.constrained.minimum" "F:00m" OPAQUE;
    StrictMaximum "experimental.constrained.maximum" "F:00m" OPAQUE;
}

fn text_range(index: usize) -> core::ops::Range<usize> {
    TEXT_STARTS[index].into()..TEXT_STARTS[index + 1].into()
}

impl Intrinsic {
    /// The name, without `llvm.` and without type suffixes.
    pub fn name(self) -> &'static str {
        &TEXTS[text_range(2 * self as usize)]
    }

    /// The result, a colon, then the parameters, each as a letter.
    ///
    /// | letter | type |
    /// |---|---|
    /// | `v` `b` `c` `h` `w` `q` `d` `p` `m` `t` | `void` `i1` `i8` `i16` `i32` `i64` `double` `ptr` `metadata` `token` |
    /// | `I` `F` | an overload: an integer or a float, or a vector of them |
    /// | `J` `P` `V` `A` | an overload: a scalar integer, a pointer, a vector, anything |
    /// | `0` `1` | the same as that overload; they count from the left, as in the mangled name |
    /// | `e0` `k0` | the element of overload 0; `i1` in the shape of overload 0 |
    /// | `{..}` `!` `*` | a struct; after a parameter that must be a constant; any more arguments |
    pub fn signature(self) -> &'static str {
        &TEXTS[text_range(2 * self as usize + 1)]
    }

    #[inline]
    pub fn effects(self) -> Effects {
        EFFECTS[self as usize]
    }

    /// The intrinsic that a symbol names, with or without type suffixes. Input cannot name those of legalization,
    /// whose operands nothing checks.
    pub fn from_symbol(symbol: &[u8]) -> Option<Intrinsic> {
        let mut name = symbol.strip_prefix(b"llvm.").filter(|name| !name.starts_with(b"pilaster."))?;
        // The suffixes begin at the first part that is a mangled type. No part of a name looks like one.
        let is_type = |part: &[u8]| {
            let numbered = |prefix: &&str| {
                part.strip_prefix(prefix.as_bytes()).and_then(<[u8]>::first).is_some_and(u8::is_ascii_digit)
            };
            ["i", "f", "p", "v", "a", "bf", "nxv", "ppcf"].iter().any(numbered)
                || part.starts_with(b"s_")
                || part.starts_with(b"sl_")
        };
        if let Some(dot) = (0..name.len()).find(|&dot| name[dot] == b'.' && is_type(&name[dot + 1..])) {
            name = &name[..dot];
        }
        Self::ALL.iter().copied().find(|&intrinsic| TEXTS.as_bytes()[text_range(2 * intrinsic as usize)] == *name)
    }
}
