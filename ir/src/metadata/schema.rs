//! The fields of every kind of node: their names, types, defaults and places in a bitcode record.

use super::names::{self, Names};
use Shape::*;

/// What a field holds, and how it is written.
#[derive(Clone, Copy)]
pub enum Shape {
    /// A reference or `null`. Bitcode adds one to the number, and writes zero for `null`.
    Reference,
    /// A reference that is never `null`, to which bitcode adds nothing.
    Direct,
    /// A reference to a string, which text writes without the `!`.
    Text,
    Number,
    Signed,
    Bool,
    /// Some bits of a number in bitcode: how far up, and how many. A single bit is a boolean.
    Bits(u8, u8),
    /// A number or a reference. In bitcode it is a reference if the record's first word has this bit.
    Size(u8),
    /// A reference, which text writes as a signed number if it is to an integer.
    Bound,
    /// A number whose zero differs from its absence. Bitcode adds this, so that absence is zero.
    Optional(u8),
    /// An integer of up to 128 bits, whose place in bitcode depends on its width.
    Wide,
    /// A number with names.
    Named(&'static Names),
    /// A union of named bits.
    Flags(&'static Names),
    /// Any number of references, which take this cell and all after it.
    Operands,
    /// Accepted and dropped: the fields of key instructions, which a [`super::Location`] has no room for.
    Ignored,
}

/// One field of one kind.
#[derive(Clone, Copy)]
pub struct Slot {
    pub field: Field,
    pub shape: Shape,
    /// Its index in a bitcode record. Records from older versions may end before it.
    pub position: u8,
    /// Whether text must have it.
    pub required: bool,
    /// The value of a number that text leaves out.
    pub default: u8,
}

macro_rules! fields {
    ($($field:ident $text:literal)*) => {
        /// A field's name. Many kinds of node share one.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Field { $($field),* }

        const FIELD_NAMES: &[&str] = &[$($text),*];
    };
}

fields! {
    Align "align" Allocated "allocated" Annotations "annotations" ApiNotes "apinotes" Arg "arg"
    Associated "associated" AtomGroup "atomGroup" AtomRank "atomRank" Attributes "attributes" BaseType "baseType"
    Bias "bias" BitStride "bitStride" Checksum "checksum" ChecksumKind "checksumkind" Column "column"
    ConfigMacros "configMacros" ContainingType "containingType" Convention "cc" CoroSuspendIndex "coroSuspendIdx"
    Count "count" DataLocation "dataLocation" DataSize "dataSize" DebugInfoForProfiling "debugInfoForProfiling"
    Declaration "declaration" Defaulted "defaulted" Denominator "denominator" Directory "directory"
    Discriminator "discriminator" DwarfAddressSpace "dwarfAddressSpace" DwoId "dwoId" Elements "elements"
    EmissionKind "emissionKind" Encoding "encoding" Entity "entity" EnumKind "enumKind" Enums "enums"
    ExportSymbols "exportSymbols" Expression "expr" ExtraData "extraData" ExtraInhabitants "num_extra_inhabitants"
    Factor "factor" File "file" Filename "filename" FixedPointKind "kind" Flags "flags" Getter "getter"
    Globals "globals" Header "header" Identifier "identifier" Imports "imports" IncludePath "includePath"
    InlinedAt "inlinedAt" IsArtificial "isArtificial" IsDeclaration "isDecl" IsDefinition "isDefinition"
    IsImplicitCode "isImplicitCode" IsLocal "isLocal" IsOptimized "isOptimized" IsUnsigned "isUnsigned"
    KeyInstructions "keyInstructions" Language "language" LanguageName "sourceLanguageName"
    LanguageVersion "sourceLanguageVersion" Line "line" LinkageName "linkageName" LowerBound "lowerBound"
    Macros "macros" Name "name" NameTableKind "nameTableKind" Nodes "nodes" Numerator "numerator" Offset "offset"
    Operands "operands" Producer "producer" PtrAuthAuthenticatesNull "ptrAuthAuthenticatesNullValues"
    PtrAuthDiscriminator "ptrAuthExtraDiscriminator" PtrAuthIsAddressDiscriminated "ptrAuthIsAddressDiscriminated"
    PtrAuthIsaPointer "ptrAuthIsaPointer" PtrAuthKey "ptrAuthKey" RangesBaseAddress "rangesBaseAddress" Rank "rank"
    RetainedNodes "retainedNodes" RetainedTypes "retainedTypes" RuntimeLanguage "runtimeLang"
    RuntimeVersion "runtimeVersion" Scope "scope" ScopeLine "scopeLine" Sdk "sdk" Setter "setter" Size "size"
    Source "source" Specification "specification" SplitDebugFilename "splitDebugFilename"
    SplitDebugInlining "splitDebugInlining" Stride "stride" StringLength "stringLength"
    StringLengthExpression "stringLengthExpression" StringLocationExpression "stringLocationExpression"
    SubprogramFlags "spFlags" Sysroot "sysroot" Tag "tag" TargetFunctionName "targetFuncName"
    TemplateParameters "templateParams" ThisAdjustment "thisAdjustment" ThrownTypes "thrownTypes" Type "type"
    Types "types" Unit "unit" UpperBound "upperBound" Value "value" Variable "var" VirtualIndex "virtualIndex"
    VtableHolder "vtableHolder"
}

impl Field {
    pub fn name(self) -> &'static str {
        FIELD_NAMES[self as usize]
    }
}

/// Each kind is its name in text, its record code and its fields. A field is its name, its shape and its
/// position in the record, then `required` or `= default`.
macro_rules! kinds {
    (@required required) => { true };
    ($($kind:ident $text:literal $code:literal {
        $($field:ident $shape:ident $(($($argument:expr),*))? $position:literal $($required:ident)? $(= $default:literal)?),*
    })*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[repr(u8)]
        pub enum Kind {
            $($kind,)*
            Tuple,
            Expression,
            String,
            Constant,
            /// A number too large for a cell.
            Integer,
            /// A value of one function, as its reader numbers it. Only the reader sees these.
            Local,
            /// A `DIArgList`. Only the reader sees these.
            Arguments,
            /// Debug information that the reader was told to leave out.
            Stripped,
        }

        const SCHEMAS: &[(&str, &[Slot])] = &[$(($text, &[$(Slot {
            field: Field::$field,
            shape: $shape $(($($argument),*))?,
            position: $position,
            required: false $(|| kinds!(@required $required))?,
            default: 0 $(+ $default)?,
        }),*])),*];

        impl Kind {
            /// The kind with fields that text calls `name`.
            pub fn from_name(name: &[u8]) -> Option<Kind> {
                [$(Kind::$kind),*].into_iter().find(|kind| kind.name().as_bytes() == name)
            }

            /// The kind with fields that a bitcode record of `code` holds.
            #[inline]
            pub fn from_code(code: u32) -> Option<Kind> {
                match code {
                    $($code => Some(Kind::$kind),)*
                    _ => None,
                }
            }
        }
    };
}

const TAG: &Names = &names::TAGS;
const ENCODING: &Names = &names::ENCODINGS;
const FLAG: &Names = &names::FLAGS;

kinds! {
    Location "DILocation" 7 {
        Line Number 1, Column Number 2, Scope Direct 3 required, InlinedAt Reference 4, IsImplicitCode Bool 5,
        AtomGroup Ignored 6, AtomRank Ignored 7
    }
    LocalVariable "DILocalVariable" 28 {
        Name Text 2, Arg Number 6, Scope Reference 1 required, File Reference 3, Line Number 4, Type Reference 5,
        Flags Flags(FLAG) 7, Align Number 8, Annotations Reference 9
    }
    DerivedType "DIDerivedType" 17 {
        Tag Named(TAG) 1 required, Name Text 2, Scope Reference 5, File Reference 3, Line Number 4,
        BaseType Reference 6 required, Size Size(2) 7, Align Number 8, Offset Size(2) 9, Flags Flags(FLAG) 10,
        ExtraData Reference 11, DwarfAddressSpace Optional(0) 12, Annotations Reference 13, PtrAuthKey Bits(0, 4) 14,
        PtrAuthIsAddressDiscriminated Bits(4, 1) 14, PtrAuthDiscriminator Bits(5, 16) 14,
        PtrAuthIsaPointer Bits(21, 1) 14, PtrAuthAuthenticatesNull Bits(22, 1) 14
    }
    Subprogram "DISubprogram" 21 {
        Name Text 2, LinkageName Text 3, Scope Reference 1, File Reference 4, Line Number 5, Type Reference 6,
        ScopeLine Number 7, ContainingType Reference 8, VirtualIndex Number 10, ThisAdjustment Signed 16,
        Flags Flags(FLAG) 11, SubprogramFlags Flags(&names::SUBPROGRAM_FLAGS) 9 required, Unit Reference 12,
        TemplateParameters Reference 13, Declaration Reference 14, RetainedNodes Reference 15,
        ThrownTypes Reference 17, Annotations Reference 18, TargetFunctionName Text 19, KeyInstructions Ignored 20
    }
    LexicalBlock "DILexicalBlock" 22 { Scope Reference 1 required, File Reference 2, Line Number 3, Column Number 4 }
    LexicalBlockFile "DILexicalBlockFile" 23 {
        Scope Reference 1 required, File Reference 2, Discriminator Number 3 required
    }
    CompositeType "DICompositeType" 18 {
        Tag Named(TAG) 1 required, Name Text 2, Scope Reference 5, File Reference 3, Line Number 4,
        BaseType Reference 6, Size Size(4) 7, Align Number 8, Offset Size(4) 9, Flags Flags(FLAG) 10,
        Elements Reference 11, RuntimeLanguage Named(&names::LANGUAGES) 12, VtableHolder Reference 13,
        TemplateParameters Reference 14, Identifier Text 15, Discriminator Reference 16, DataLocation Reference 17,
        Associated Reference 18, Allocated Reference 19, Rank Bound 20, Annotations Reference 21,
        ExtraInhabitants Number 22, Specification Reference 23, EnumKind Optional(1) 24, BitStride Reference 25
    }
    SubroutineType "DISubroutineType" 19 {
        Flags Flags(FLAG) 1, Convention Named(&names::CONVENTIONS) 3, Types Reference 2 required
    }
    BasicType "DIBasicType" 15 {
        Tag Named(TAG) 1 = 0x24, Name Text 2, Size Size(2) 3, Align Number 4, Encoding Named(ENCODING) 5,
        Flags Flags(FLAG) 6, ExtraInhabitants Number 7, DataSize Number 8
    }
    Enumerator "DIEnumerator" 14 { Name Text 2 required, Value Wide 3 required, IsUnsigned Bits(1, 1) 0 }
    Subrange "DISubrange" 13 { Count Bound 1, LowerBound Bound 2, UpperBound Bound 3, Stride Bound 4 }
    Namespace "DINamespace" 24 { Name Text 2, Scope Reference 1 required, ExportSymbols Bits(1, 1) 0 }
    TemplateTypeParameter "DITemplateTypeParameter" 25 { Name Text 1, Type Reference 2 required, Defaulted Bool 3 }
    TemplateValueParameter "DITemplateValueParameter" 26 {
        Tag Named(TAG) 1 = 0x30, Name Text 2, Type Reference 3, Defaulted Bool 4, Value Reference 5 required
    }
    GlobalVariable "DIGlobalVariable" 27 {
        Name Text 2, LinkageName Text 3, Scope Reference 1, File Reference 4, Line Number 5, Type Reference 6,
        IsLocal Bool 7, IsDefinition Bool 8 = 1, Declaration Reference 9, TemplateParameters Reference 10,
        Align Number 11, Annotations Reference 12
    }
    GlobalVariableExpression "DIGlobalVariableExpression" 37 {
        Variable Reference 1 required, Expression Reference 2 required
    }
    ImportedEntity "DIImportedEntity" 31 {
        Tag Named(TAG) 1 required, Name Text 5, Scope Reference 2 required, Entity Reference 3, File Reference 6,
        Line Number 4, Elements Reference 7
    }
    File "DIFile" 16 {
        Filename Text 1 required, Directory Text 2 required, ChecksumKind Named(&names::CHECKSUMS) 3, Checksum Text 4,
        Source Text 5
    }
    Label "DILabel" 40 {
        Scope Reference 1 required, Name Text 2 required, File Reference 3 required, Line Number 4 required,
        Column Number 5, IsArtificial Bits(1, 1) 0, CoroSuspendIndex Optional(1) 6
    }
    CompileUnit "DICompileUnit" 20 {
        Language Named(&names::LANGUAGES) 1, LanguageName Named(&names::LANGUAGE_NAMES) 1, LanguageVersion Number 22,
        File Reference 2 required, Producer Text 3, IsOptimized Bool 4, Flags Text 5, RuntimeVersion Number 6,
        SplitDebugFilename Text 7, EmissionKind Named(&names::EMISSION_KINDS) 8, Enums Reference 9,
        RetainedTypes Reference 10, Globals Reference 12, Imports Reference 13, Macros Reference 15, DwoId Number 14,
        SplitDebugInlining Bool 16 = 1, DebugInfoForProfiling Bool 17, NameTableKind Named(&names::NAME_TABLES) 18,
        RangesBaseAddress Bool 19, Sysroot Text 20, Sdk Text 21
    }
    AssignId "DIAssignID" 47 {}
    Macro "DIMacro" 33 { Type Named(&names::MACRO_KINDS) 1 required, Line Number 2, Name Text 3 required, Value Text 4 }
    MacroFile "DIMacroFile" 34 {
        Type Named(&names::MACRO_KINDS) 1 = 3, Line Number 2, File Reference 3 required, Nodes Reference 4
    }
    Module "DIModule" 32 {
        Scope Reference 2 required, Name Text 3 required, ConfigMacros Text 4, IncludePath Text 5, ApiNotes Text 6,
        File Reference 1, Line Number 7, IsDeclaration Bool 8
    }
    ObjCProperty "DIObjCProperty" 30 {
        Name Text 1, File Reference 2, Line Number 3, Setter Text 4, Getter Text 5, Attributes Number 6, Type Reference 7
    }
    CommonBlock "DICommonBlock" 44 {
        Scope Reference 1 required, Declaration Reference 2, Name Text 3, File Reference 4, Line Number 5
    }
    StringType "DIStringType" 41 {
        Tag Named(TAG) 1 = 0x12, Name Text 2, StringLength Reference 3, StringLengthExpression Reference 4,
        StringLocationExpression Reference 5, Size Size(2) 6, Align Number 7, Encoding Named(ENCODING) 8
    }
    GenericSubrange "DIGenericSubrange" 45 { Count Bound 1, LowerBound Bound 2, UpperBound Bound 3, Stride Bound 4 }
    SubrangeType "DISubrangeType" 48 {
        Name Text 1, File Reference 2, Line Number 3, Scope Reference 4, Size Size(2) 5, Align Number 6,
        Flags Flags(FLAG) 7, BaseType Reference 8, LowerBound Bound 9, UpperBound Bound 10, Stride Bound 11,
        Bias Bound 12
    }
    FixedPointType "DIFixedPointType" 49 {
        Tag Named(TAG) 1 = 0x24, Name Text 2, Size Size(2) 3, Align Number 4, Encoding Named(ENCODING) 5,
        Flags Flags(FLAG) 6, FixedPointKind Named(&names::FIXED_POINT_KINDS) 7, Factor Signed 8, Numerator Wide 9,
        Denominator Wide 9
    }
    Generic "GenericDINode" 12 { Tag Named(TAG) 1 required, Header Text 3, Operands Operands 4 }
}

/// For each kind, the index of each field's cell; past any row's end if the kind lacks the field.
static SLOTS: [[u8; FIELD_NAMES.len()]; SCHEMAS.len()] = {
    let mut slots = [[u8::MAX; FIELD_NAMES.len()]; SCHEMAS.len()];
    let mut kind = 0;
    while kind < SCHEMAS.len() {
        let mut slot = 0;
        while slot < SCHEMAS[kind].1.len() {
            slots[kind][SCHEMAS[kind].1[slot].field as usize] = slot as u8;
            slot += 1;
        }
        kind += 1;
    }
    slots
};

impl Kind {
    /// Whether text writes the node as `!Name(field: value, ...)`.
    #[inline]
    pub fn has_fields(self) -> bool {
        (self as usize) < SCHEMAS.len()
    }

    /// The name in text of a kind with fields.
    pub fn name(self) -> &'static str {
        SCHEMAS.get(self as usize).map_or("", |schema| schema.0)
    }

    /// The fields in the order of their cells, which is also the order in which they are printed.
    #[inline]
    pub fn fields(self) -> &'static [Slot] {
        SCHEMAS.get(self as usize).map_or(&[], |schema| schema.1)
    }

    /// The index of `field` in [`Kind::fields`], for a kind with fields.
    #[inline]
    pub fn slot(self, field: Field) -> usize {
        SLOTS[self as usize][field as usize].into()
    }
}
