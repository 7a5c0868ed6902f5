//! Attributes of functions, results, parameters and calls.

use crate::{Align, Constant, Interner, Module, Str, Type, entity, keywords};
use alloc::boxed::Box;
use alloc::vec::Vec;

keywords! {
    /// An attribute that LLVM 22 knows by a keyword. Readers upgrade those that it has dropped.
    pub AttributeKind {
        Align "align" 1;
        AlwaysInline "alwaysinline" 2;
        ByVal "byval" 3;
        InlineHint "inlinehint" 4;
        InReg "inreg" 5;
        MinSize "minsize" 6;
        Naked "naked" 7;
        Nest "nest" 8;
        NoAlias "noalias" 9;
        NoBuiltin "nobuiltin" 10;
        NoDuplicate "noduplicate" 12;
        NoImplicitFloat "noimplicitfloat" 13;
        NoInline "noinline" 14;
        NonLazyBind "nonlazybind" 15;
        NoRedZone "noredzone" 16;
        NoReturn "noreturn" 17;
        NoUnwind "nounwind" 18;
        OptSize "optsize" 19;
        ReadNone "readnone" 20;
        ReadOnly "readonly" 21;
        Returned "returned" 22;
        ReturnsTwice "returns_twice" 23;
        SignExt "signext" 24;
        AlignStack "alignstack" 25;
        Ssp "ssp" 26;
        SspReq "sspreq" 27;
        SspStrong "sspstrong" 28;
        SRet "sret" 29;
        SanitizeAddress "sanitize_address" 30;
        SanitizeThread "sanitize_thread" 31;
        SanitizeMemory "sanitize_memory" 32;
        UwTable "uwtable" 33;
        ZeroExt "zeroext" 34;
        Builtin "builtin" 35;
        Cold "cold" 36;
        OptNone "optnone" 37;
        InAlloca "inalloca" 38;
        NonNull "nonnull" 39;
        JumpTable "jumptable" 40;
        Dereferenceable "dereferenceable" 41;
        DereferenceableOrNull "dereferenceable_or_null" 42;
        Convergent "convergent" 43;
        SafeStack "safestack" 44;
        SwiftSelf "swiftself" 46;
        SwiftError "swifterror" 47;
        NoRecurse "norecurse" 48;
        AllocSize "allocsize" 51;
        WriteOnly "writeonly" 52;
        Speculatable "speculatable" 53;
        StrictFp "strictfp" 54;
        SanitizeHwAddress "sanitize_hwaddress" 55;
        NoCfCheck "nocf_check" 56;
        OptForFuzzing "optforfuzzing" 57;
        ShadowCallStack "shadowcallstack" 58;
        SpeculativeLoadHardening "speculative_load_hardening" 59;
        ImmArg "immarg" 60;
        WillReturn "willreturn" 61;
        NoFree "nofree" 62;
        NoSync "nosync" 63;
        SanitizeMemTag "sanitize_memtag" 64;
        Preallocated "preallocated" 65;
        NoMerge "nomerge" 66;
        NullPointerIsValid "null_pointer_is_valid" 67;
        NoUndef "noundef" 68;
        ByRef "byref" 69;
        MustProgress "mustprogress" 70;
        NoCallback "nocallback" 71;
        Hot "hot" 72;
        NoProfile "noprofile" 73;
        VScaleRange "vscale_range" 74;
        SwiftAsync "swiftasync" 75;
        NoSanitizeCoverage "nosanitize_coverage" 76;
        ElementType "elementtype" 77;
        DisableSanitizerInstrumentation "disable_sanitizer_instrumentation" 78;
        NoSanitizeBounds "nosanitize_bounds" 79;
        AllocAlign "allocalign" 80;
        AllocPtr "allocptr" 81;
        AllocKind "allockind" 82;
        PresplitCoroutine "presplitcoroutine" 83;
        FnRetThunkExtern "fn_ret_thunk_extern" 84;
        SkipProfile "skipprofile" 85;
        Memory "memory" 86;
        NoFpClass "nofpclass" 87;
        OptDebug "optdebug" 88;
        Writable "writable" 89;
        CoroOnlyDestroyWhenComplete "coro_only_destroy_when_complete" 90;
        DeadOnUnwind "dead_on_unwind" 91;
        Range "range" 92;
        SanitizeNumericalStability "sanitize_numerical_stability" 93;
        Initializes "initializes" 94;
        HybridPatchable "hybrid_patchable" 95;
        SanitizeRealtime "sanitize_realtime" 96;
        SanitizeRealtimeBlocking "sanitize_realtime_blocking" 97;
        CoroElideSafe "coro_elide_safe" 98;
        NoExt "noext" 99;
        NoDivergenceSource "nodivergencesource" 100;
        SanitizeType "sanitize_type" 101;
        Captures "captures" 102;
        DeadOnReturn "dead_on_return" 103;
        SanitizeAllocToken "sanitize_alloc_token" 104;
        NoCreateUndefOrPoison "nocreateundeforpoison" 105;
    }
}

/// String attributes that input may have at one position. Adding one searches the others; compilers write a few dozen.
pub const MAX_STRING_ATTRIBUTES: usize = 1024;

/// The value of `uwtable(sync)`.
pub const SYNCHRONOUS_TABLES: u64 = 1;
/// The value of plain `uwtable`.
pub const ASYNCHRONOUS_TABLES: u64 = 2;
/// The low half of an `allocsize` that names no element count.
pub const NO_ELEMENT_COUNT: u32 = u32::MAX;

/// Which variant of [`AttributeValue`] an attribute has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Payload {
    None,
    Int,
    Type,
    Range,
    RangeList,
}

impl AttributeKind {
    pub fn payload(self) -> Payload {
        use AttributeKind as Kind;
        match self {
            Kind::Align
            | Kind::AlignStack
            | Kind::UwTable
            | Kind::Dereferenceable
            | Kind::DereferenceableOrNull
            | Kind::AllocSize
            | Kind::VScaleRange
            | Kind::AllocKind
            | Kind::Memory
            | Kind::NoFpClass
            | Kind::Captures => Payload::Int,
            Kind::ByVal | Kind::SRet | Kind::InAlloca | Kind::Preallocated | Kind::ByRef | Kind::ElementType => {
                Payload::Type
            }
            Kind::Range => Payload::Range,
            Kind::Initializes => Payload::RangeList,
            _ => Payload::None,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum AttributeValue {
    None,
    /// In the encoding of LLVM 22's bitcode. Alignments are in bytes.
    Int(u64),
    Type(Type),
    /// The integers from the first constant up to the second, wrapping around.
    Range(Constant, Constant),
    RangeList(Box<[(i64, i64)]>),
}

/// The value of `memory(...)`: two bits, read then write, for each kind of location.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct MemoryEffects(pub u64);

impl MemoryEffects {
    /// The locations' keywords, in the order of their bits. The empty one is all other memory.
    pub const LOCATIONS: &[&str] = &["argmem", "inaccessiblemem", "errnomem", "", "target_mem0", "target_mem1"];
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self(0x555);
    pub const WRITE: Self = Self(0xaaa);
    pub const ANY: Self = Self(0xfff);
    pub const ARGUMENTS: Self = Self(0x3);
    pub const INACCESSIBLE: Self = Self(0xc);

    pub fn intersect(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn reads(self) -> bool {
        self.0 & Self::READ.0 != 0
    }

    pub fn writes(self) -> bool {
        self.0 & Self::WRITE.0 != 0
    }
}

/// The attributes at one position.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Attributes {
    present: [u64; 2],
    /// The present kinds that have a payload, sorted.
    values: Vec<(AttributeKind, AttributeValue)>,
    /// `"key"="value"` pairs, in the order in which they were added.
    strings: Vec<(Str, Str)>,
}

impl Attributes {
    #[inline]
    pub fn has(&self, kind: AttributeKind) -> bool {
        self.present[kind as usize / 64] >> (kind as usize % 64) & 1 != 0
    }

    pub fn is_empty(&self) -> bool {
        self.present == [0; 2] && self.strings.is_empty()
    }

    #[inline]
    pub fn value(&self, kind: AttributeKind) -> Option<&AttributeValue> {
        if !self.has(kind) {
            return None;
        }
        Some(self.values.iter().find(|entry| entry.0 == kind).map_or(&AttributeValue::None, |entry| &entry.1))
    }

    #[inline]
    pub fn int(&self, kind: AttributeKind) -> Option<u64> {
        match self.value(kind)? {
            AttributeValue::Int(value) => Some(*value),
            _ => None,
        }
    }

    #[inline]
    pub fn ty(&self, kind: AttributeKind) -> Option<Type> {
        match self.value(kind)? {
            AttributeValue::Type(ty) => Some(*ty),
            _ => None,
        }
    }

    pub fn align(&self) -> Option<Align> {
        self.int(AttributeKind::Align).and_then(Align::new)
    }

    pub fn memory(&self) -> MemoryEffects {
        self.int(AttributeKind::Memory).map_or(MemoryEffects::ANY, MemoryEffects)
    }

    /// The value of the string attribute `key`. This compares strings: do it once per set, not per use.
    pub fn string<'m>(&self, module: &'m Module, key: &str) -> Option<&'m [u8]> {
        self.strings.iter().find(|pair| module.text(pair.0) == key.as_bytes()).map(|pair| module.text(pair.1))
    }

    pub fn keywords(&self) -> impl Iterator<Item = (AttributeKind, &AttributeValue)> {
        AttributeKind::ALL.iter().filter_map(|&kind| Some((kind, self.value(kind)?)))
    }

    pub fn strings(&self) -> &[(Str, Str)] {
        &self.strings
    }

    /// Adds an attribute, or replaces its value.
    pub fn set(&mut self, kind: AttributeKind, value: AttributeValue) {
        self.remove(kind);
        self.present[kind as usize / 64] |= 1 << (kind as usize % 64);
        if value != AttributeValue::None {
            self.values.insert(self.values.partition_point(|entry| entry.0 < kind), (kind, value));
        }
    }

    /// These attributes, and one more that has no payload.
    pub fn with(mut self, kind: AttributeKind) -> Self {
        self.set(kind, AttributeValue::None);
        self
    }

    pub fn remove(&mut self, kind: AttributeKind) {
        self.present[kind as usize / 64] &= !(1 << (kind as usize % 64));
        self.values.retain(|entry| entry.0 != kind);
    }

    pub fn set_string(&mut self, key: Str, value: Str) {
        self.remove_string(key);
        self.strings.push((key, value));
    }

    pub fn remove_string(&mut self, key: Str) {
        self.strings.retain(|pair| pair.0 != key);
    }

    /// Adds everything in `other`, whose values win.
    pub fn merge(&mut self, other: &Attributes) {
        other.keywords().for_each(|(kind, value)| self.set(kind, value.clone()));
        other.strings.iter().for_each(|&(key, value)| self.set_string(key, value));
    }
}

entity! {
    /// Interned [`Attributes`].
    unordered pub AttributeSet
}

entity! {
    /// An interned [`AttributeListData`].
    unordered pub AttributeList
}

impl AttributeSet {
    pub const EMPTY: AttributeSet = AttributeSet::at(0);
}

impl AttributeList {
    pub const EMPTY: AttributeList = AttributeList::at(0);
}

/// The attributes of a function or a call, at every position.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct AttributeListData {
    pub function: AttributeSet,
    pub result: AttributeSet,
    /// Ends at the last parameter that has any.
    pub parameters: Box<[AttributeSet]>,
}

impl AttributeListData {
    #[inline]
    pub fn parameter(&self, index: usize) -> AttributeSet {
        self.parameters.get(index).copied().unwrap_or(AttributeSet::EMPTY)
    }
}

/// A module's attribute sets and lists.
pub struct AttributeTable {
    sets: Interner<AttributeSet, Attributes>,
    lists: Interner<AttributeList, AttributeListData>,
}

impl Default for AttributeTable {
    fn default() -> Self {
        let table = Self { sets: Interner::default(), lists: Interner::default() };
        let empty = table.set(Attributes::default());
        table.list(empty, empty, &[]);
        table
    }
}

impl AttributeTable {
    pub fn set(&self, attributes: Attributes) -> AttributeSet {
        self.sets.intern(attributes)
    }

    pub fn list(&self, function: AttributeSet, result: AttributeSet, parameters: &[AttributeSet]) -> AttributeList {
        let len = parameters.iter().rposition(|&set| set != AttributeSet::EMPTY).map_or(0, |last| last + 1);
        self.lists.intern(AttributeListData { function, result, parameters: parameters[..len].into() })
    }

    #[inline]
    pub fn of_function(&self, list: AttributeList) -> &Attributes {
        &self[self[list].function]
    }

    #[inline]
    pub fn of_result(&self, list: AttributeList) -> &Attributes {
        &self[self[list].result]
    }

    #[inline]
    pub fn of_parameter(&self, list: AttributeList, index: usize) -> &Attributes {
        &self[self[list].parameter(index)]
    }

    pub(crate) fn settle(&mut self) {
        self.sets.settle();
        self.lists.settle();
    }
}

impl core::ops::Index<AttributeSet> for AttributeTable {
    type Output = Attributes;

    #[inline]
    fn index(&self, set: AttributeSet) -> &Attributes {
        &self.sets[set]
    }
}

impl core::ops::Index<AttributeList> for AttributeTable {
    type Output = AttributeListData;

    #[inline]
    fn index(&self, list: AttributeList) -> &AttributeListData {
        &self.lists[list]
    }
}
