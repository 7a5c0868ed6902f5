//! The names that text gives to DWARF's constants and to LLVM's flags.

/// Names with a common prefix.
pub struct Names {
    pub prefix: &'static str,
    /// Runs of consecutive numbers: the first number, and the names separated by spaces. A `-` is a gap.
    runs: &'static [(u32, &'static str)],
}

impl Names {
    /// Every name, without the prefix, and its number.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let entries = self.runs.iter().flat_map(|&(first, names)| names.split(' ').zip(u64::from(first)..));
        entries.filter(|entry| entry.0 != "-")
    }

    pub fn number(&self, name: &[u8]) -> Option<u64> {
        let name = name.strip_prefix(self.prefix.as_bytes())?;
        self.entries().find(|entry| entry.0.as_bytes() == name).map(|entry| entry.1)
    }

    /// The name of `number`, without the prefix.
    pub fn name(&self, number: u64) -> Option<&'static str> {
        let &(first, names) = self.runs.iter().rfind(|run| u64::from(run.0) <= number)?;
        names.split(' ').nth((number - u64::from(first)).try_into().ok()?).filter(|&name| name != "-")
    }
}

macro_rules! names {
    ($($name:ident $prefix:literal { $($first:expr => $names:literal),* })*) => {
        $(pub const $name: Names = Names { prefix: $prefix, runs: &[$(($first, $names)),*] };)*
    };
}

names! {
    TAGS "DW_TAG_" {
        0x00 => "null array_type class_type entry_point enumeration_type formal_parameter - - imported_declaration",
        0x0a => "label lexical_block - member - pointer_type reference_type compile_unit string_type structure_type",
        0x15 => "subroutine_type typedef union_type unspecified_parameters variant common_block common_inclusion",
        0x1c => "inheritance inlined_subroutine module ptr_to_member_type set_type subrange_type with_stmt",
        0x23 => "access_declaration base_type catch_block const_type constant enumerator file_type friend namelist",
        0x2c => "namelist_item packed_type subprogram template_type_parameter template_value_parameter thrown_type",
        0x32 => "try_block variant_part variable volatile_type dwarf_procedure restrict_type interface_type namespace",
        0x3a => "imported_module unspecified_type partial_unit imported_unit - condition shared_type type_unit",
        0x42 => "rvalue_reference_type template_alias coarray_type generic_subrange dynamic_type atomic_type call_site",
        0x49 => "call_site_parameter skeleton_unit immutable_type",
        0x4106 => "GNU_template_template_param GNU_template_parameter_pack GNU_formal_parameter_pack",
        0x4200 => "APPLE_property",
        0x4300 => "LLVM_ptrauth_type",
        0x6000 => "LLVM_annotation"
    }
    ENCODINGS "DW_ATE_" {
        0x01 => "address boolean complex_float float signed signed_char unsigned unsigned_char imaginary_float",
        0x0a => "packed_decimal numeric_string edited signed_fixed unsigned_fixed decimal_float UTF UCS ASCII"
    }
    LANGUAGES "DW_LANG_" {
        0x01 => "C89 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java C99 Ada95 Fortran95",
        0x0f => "PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell C_plus_plus_03 C_plus_plus_11 OCaml",
        0x1c => "Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 Fortran08 RenderScript BLISS Kotlin Zig Crystal",
        0x2a => "C_plus_plus_17 C_plus_plus_20 C17 Fortran18 Ada2005 Ada2012 HIP Assembly C_sharp Mojo GLSL GLSL_ES",
        0x36 => "HLSL OpenCL_CPP CPP_for_OpenCL SYCL - - - Metal - - Ruby Move Hylo",
        0x8001 => "Mips_Assembler",
        0x8e57 => "GOOGLE_RenderScript",
        0xb000 => "BORLAND_Delphi"
    }
    LANGUAGE_NAMES "DW_LNAME_" {
        0x01 => "Ada BLISS C C_plus_plus Cobol Crystal D Dylan Fortran Go Haskell Java Julia Kotlin Modula2 Modula3",
        0x11 => "ObjC ObjC_plus_plus OCaml OpenCL_C Pascal PLI Python RenderScript Rust Swift UPC Zig Assembly C_sharp",
        0x1f => "Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Ruby Move Hylo - - - Metal"
    }
    CONVENTIONS "DW_CC_" {
        0x01 => "normal program nocall pass_by_reference pass_by_value",
        0xb0 => "BORLAND_safecall BORLAND_stdcall BORLAND_pascal BORLAND_msfastcall BORLAND_msreturn BORLAND_thiscall",
        0xb6 => "BORLAND_fastcall",
        0xc0 => "LLVM_vectorcall LLVM_Win64 LLVM_X86_64SysV LLVM_AAPCS LLVM_AAPCS_VFP LLVM_IntelOclBicc",
        0xc6 => "LLVM_SpirFunction LLVM_DeviceKernel LLVM_Swift LLVM_PreserveMost LLVM_PreserveAll LLVM_X86RegCall",
        0xcc => "LLVM_M68kRTD LLVM_PreserveNone LLVM_RISCVVectorCall LLVM_SwiftTail"
    }
    OPERATORS "DW_OP_" {
        0x03 => "addr - - deref - const1u const1s const2u const2s const4u const4s const8u const8s constu consts dup",
        0x13 => "drop over pick swap rot xderef abs and div minus mod mul neg not or plus plus_uconst shl shr shra xor",
        0x28 => "bra eq ge gt le lt ne skip lit0 lit1 lit2 lit3 lit4 lit5 lit6 lit7 lit8 lit9 lit10 lit11 lit12 lit13",
        0x3e => "lit14 lit15 lit16 lit17 lit18 lit19 lit20 lit21 lit22 lit23 lit24 lit25 lit26 lit27 lit28 lit29 lit30",
        0x4f => "lit31 reg0 reg1 reg2 reg3 reg4 reg5 reg6 reg7 reg8 reg9 reg10 reg11 reg12 reg13 reg14 reg15 reg16",
        0x61 => "reg17 reg18 reg19 reg20 reg21 reg22 reg23 reg24 reg25 reg26 reg27 reg28 reg29 reg30 reg31 breg0 breg1",
        0x72 => "breg2 breg3 breg4 breg5 breg6 breg7 breg8 breg9 breg10 breg11 breg12 breg13 breg14 breg15 breg16",
        0x81 => "breg17 breg18 breg19 breg20 breg21 breg22 breg23 breg24 breg25 breg26 breg27 breg28 breg29 breg30",
        0x8f => "breg31 regx fbreg bregx piece deref_size xderef_size nop push_object_address call2 call4 call_ref",
        0x9b => "form_tls_address call_frame_cfa bit_piece implicit_value stack_value implicit_pointer addrx constx",
        0xa3 => "entry_value const_type regval_type deref_type xderef_type convert reinterpret",
        0x1000 => "LLVM_fragment LLVM_convert LLVM_tag_offset LLVM_entry_value LLVM_implicit_pointer LLVM_arg",
        0x1006 => "LLVM_extract_bits_sext LLVM_extract_bits_zext"
    }
    FLAGS "DIFlag" {
        0 => "Zero Private Protected Public FwdDecl", 1 << 3 => "AppleBlock", 1 << 4 => "ReservedBit4",
        1 << 5 => "Virtual - - - IndirectVirtualBase", 1 << 6 => "Artificial", 1 << 7 => "Explicit",
        1 << 8 => "Prototyped", 1 << 9 => "ObjcClassComplete", 1 << 10 => "ObjectPointer", 1 << 11 => "Vector",
        1 << 12 => "StaticMember", 1 << 13 => "LValueReference", 1 << 14 => "RValueReference",
        1 << 15 => "ExportSymbols", 1 << 16 => "SingleInheritance", 2 << 16 => "MultipleInheritance",
        3 << 16 => "VirtualInheritance", 1 << 18 => "IntroducedVirtual", 1 << 19 => "BitField", 1 << 20 => "NoReturn",
        1 << 22 => "TypePassByValue", 1 << 23 => "TypePassByReference", 1 << 24 => "EnumClass", 1 << 25 => "Thunk",
        1 << 26 => "NonTrivial", 1 << 27 => "BigEndian", 1 << 28 => "LittleEndian", 1 << 29 => "AllCallsDescribed",
        1 << 30 => "NameIsSimplified"
    }
    SUBPROGRAM_FLAGS "DISPFlag" {
        0 => "Zero Virtual PureVirtual - LocalToUnit", 1 << 3 => "Definition", 1 << 4 => "Optimized", 1 << 5 => "Pure",
        1 << 6 => "Elemental", 1 << 7 => "Recursive", 1 << 8 => "MainSubprogram", 1 << 9 => "Deleted",
        1 << 11 => "ObjCDirect"
    }
    VIRTUALITIES "DW_VIRTUALITY_" { 0 => "none virtual pure_virtual" }
    ENUM_KINDS "DW_APPLE_ENUM_KIND_" { 0 => "Closed Open" }
    MACRO_KINDS "DW_MACINFO_" { 1 => "define undef start_file end_file", 0xff => "vendor_ext" }
    CHECKSUMS "CSK_" { 1 => "MD5 SHA1 SHA256" }
    EMISSION_KINDS "" { 0 => "NoDebug FullDebug LineTablesOnly DebugDirectivesOnly" }
    NAME_TABLES "" { 0 => "Default GNU None Apple" }
    FIXED_POINT_KINDS "" { 0 => "Binary Decimal Rational" }
}

/// The operators of a `DIExpression` that DWARF does not have.
pub mod operator {
    pub const FRAGMENT: u64 = 0x1000;
    pub const CONVERT: u64 = 0x1001;
    pub const TAG_OFFSET: u64 = 0x1002;
    pub const ARGUMENT: u64 = 0x1005;
    pub const EXTRACT_SIGNED_BITS: u64 = 0x1006;
    pub const EXTRACT_UNSIGNED_BITS: u64 = 0x1007;

    /// How many operands follow `operator` in a `DIExpression`.
    pub fn operand_count(operator: u64) -> usize {
        match operator {
            FRAGMENT | CONVERT | EXTRACT_SIGNED_BITS | EXTRACT_UNSIGNED_BITS | 0x92 => 2,
            0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 | 0x1003 | TAG_OFFSET | ARGUMENT => 1,
            _ => 0,
        }
    }
}

/// The bits of [`SUBPROGRAM_FLAGS`] that code looks at.
pub mod subprogram {
    pub const VIRTUALITY: u64 = 3;
    pub const LOCAL_TO_UNIT: u64 = 1 << 2;
    pub const DEFINITION: u64 = 1 << 3;
    pub const OPTIMIZED: u64 = 1 << 4;
}
