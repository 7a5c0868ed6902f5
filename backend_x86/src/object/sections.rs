//! Which section a global belongs in. Linker scripts and other objects expect the names and flags that LLVM uses.

use super::builder::Shape;
use super::{Contents, Piece, Symbol};
use crate::{RelocationModel, Target};
use object::elf::{self, RelocationType, SectionFlags};
use pilaster_ir::*;

const WRITABLE: SectionFlags = SectionFlags(elf::SHF_ALLOC.0 | elf::SHF_WRITE.0);
const THREAD_LOCAL: SectionFlags = SectionFlags(WRITABLE.0 | elf::SHF_TLS.0);

pub const TEXT: Shape = Shape::new(b".text", elf::SHT_PROGBITS, SectionFlags(elf::SHF_ALLOC.0 | elf::SHF_EXECINSTR.0));
pub const DATA: Shape = Shape::new(b".data", elf::SHT_PROGBITS, WRITABLE);
pub const EXCEPTION_TABLE: Shape = Shape::new(b".gcc_except_table", elf::SHT_PROGBITS, elf::SHF_ALLOC);
pub const INIT_ARRAY: Shape = Shape::new(b".init_array", elf::SHT_INIT_ARRAY, WRITABLE);
pub const FINI_ARRAY: Shape = Shape::new(b".fini_array", elf::SHT_FINI_ARRAY, WRITABLE);
const PREINIT_ARRAY: Shape = Shape::new(b".preinit_array", elf::SHT_PREINIT_ARRAY, WRITABLE);
const READ_ONLY: Shape = Shape::new(b".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC);
const RELOCATED: Shape = Shape::new(b".data.rel.ro", elf::SHT_PROGBITS, WRITABLE);
const ZEROED: Shape = Shape::new(b".bss", elf::SHT_NOBITS, WRITABLE);
const THREAD_DATA: Shape = Shape::new(b".tdata", elf::SHT_PROGBITS, THREAD_LOCAL);
const THREAD_ZEROED: Shape = Shape::new(b".tbss", elf::SHT_NOBITS, THREAD_LOCAL);

/// Marks a section that linkers put beyond the others, where it need not be within 2 GiB of the code.
pub const SHF_LARGE: SectionFlags = SectionFlags(0x1000_0000);
const LARGE_ZEROED: Shape = large(b".lbss", ZEROED);
const LARGE_DATA: Shape = large(b".ldata", DATA);
const LARGE_READ_ONLY: Shape = large(b".lrodata", READ_ONLY);

const fn large<'a>(name: &'a [u8], like: Shape<'a>) -> Shape<'a> {
    Shape { name, flags: SectionFlags(like.flags.0 | SHF_LARGE.0), ..like }
}

/// Whether linkers put the section `name` beyond the others.
pub fn is_large_section(name: &[u8]) -> bool {
    [LARGE_ZEROED, LARGE_DATA, LARGE_READ_ONLY].iter().any(|shape| is_named(name, shape))
}

/// Whether `name` is that of `shape`, or starts with it and a dot.
fn is_named(name: &[u8], shape: &Shape<'_>) -> bool {
    matches!(name.strip_prefix(shape.name), Some([] | [b'.', ..]))
}

/// Sections that the linker reads and leaves out of its output.
const EXCLUDED: [Shape; 2] = [
    Shape::new(b".llvm.offloading", elf::SectionType(0x6fff_4c0b), elf::SHF_EXCLUDE),
    Shape::new(b".llvm.lto", elf::SectionType(0x6fff_4c0c), elf::SHF_EXCLUDE),
];

/// Sections that only tools read.
const UNLOADED: [&[u8]; 6] =
    [b".llvmbc", b".llvmcmd", b"__llvm_covmap", b"__llvm_covfun", b"__llvm_covdata", b"__llvm_covnames"];

/// A section for strings that only tools read.
pub const fn tool_strings(name: &[u8], kind: elf::SectionType) -> Shape<'_> {
    Shape { entry_size: 1, ..Shape::new(name, kind, SectionFlags(elf::SHF_MERGE.0 | elf::SHF_STRINGS.0)) }
}

/// The section of a constant. It is writable at first if the dynamic linker must fill in addresses.
pub fn of_constant(target: &Target<'_>, contents: &Contents) -> Shape<'static> {
    let is_dynamic = |relocation: &super::Relocation| match (RelocationType(relocation.kind), relocation.symbol) {
        (elf::R_X86_64_PC32 | elf::R_X86_64_PC64, Symbol::Global(global)) => {
            !target.module.globals[global].is_dso_local()
        }
        (kind, _) => matches!(kind, elf::R_X86_64_64 | elf::R_X86_64_32),
    };
    if target.relocation != RelocationModel::Static && contents.relocations.iter().any(is_dynamic) {
        RELOCATED
    } else {
        READ_ONLY
    }
}

/// The section of a variable, were it not given one. `may_merge` allows a section whose equal entries are shared.
pub fn of_variable(target: &Target<'_>, data: &GlobalData, piece: &Piece, may_merge: bool) -> Shape<'static> {
    let is_constant = matches!(data.kind, GlobalKind::Variable { constant: true, externally_initialized: false, .. });
    let is_zeroed = piece.contents.bytes.is_empty() && !is_constant && data.section.is_none();
    match (data.thread_local.is_some(), is_zeroed, is_constant) {
        (true, true, _) => THREAD_ZEROED,
        (true, false, _) => THREAD_DATA,
        (false, ..) if data.section.is_none() && target.is_large(data) => match is_constant {
            _ if is_zeroed => LARGE_ZEROED,
            true if of_constant(target, &piece.contents) == READ_ONLY => LARGE_READ_ONLY,
            true => large(b".ldata.rel.ro", RELOCATED),
            false => LARGE_DATA,
        },
        (false, true, _) => ZEROED,
        (false, false, false) => DATA,
        (false, false, true) => {
            let is_plain = piece.contents.relocations.is_empty() && piece.differences.is_empty();
            let may_merge = may_merge && is_plain && data.unnamed_addr == UnnamedAddr::Global;
            let merged = may_merge.then(|| mergeable(target.module, data.value_type, piece)).flatten();
            merged.unwrap_or_else(|| of_constant(target, &piece.contents))
        }
    }
}

fn mergeable(module: &Module, ty: Type, piece: &Piece) -> Option<Shape<'static>> {
    let align = piece.contents.align.bytes();
    if let TypeKind::Array { element: element @ (Type::I8 | Type::I16 | Type::I32), len } = *module.types.kind(ty) {
        let width = module.types.size(element);
        let characters = piece.contents.bytes.chunks(width as usize);
        let length = characters.take_while(|character| character.iter().any(|&byte| byte != 0)).count();
        let name: Option<&[u8]> = match (width, align) {
            (1, 1) => Some(b".rodata.str1.1"),
            (1, 8) => Some(b".rodata.str1.8"),
            (1, 16) => Some(b".rodata.str1.16"),
            (2, 2) => Some(b".rodata.str2.2"),
            (4, 4) => Some(b".rodata.str4.4"),
            _ => None,
        };
        if let Some(name) = name.filter(|_| length as u64 + 1 == len) {
            let flags = elf::SHF_ALLOC | elf::SHF_MERGE | elf::SHF_STRINGS;
            return Some(Shape { name, flags, entry_size: width, ..READ_ONLY });
        }
    }
    let name: &[u8] = match piece.size {
        4 => b".rodata.cst4",
        8 => b".rodata.cst8",
        16 => b".rodata.cst16",
        32 => b".rodata.cst32",
        _ => return None,
    };
    let flags = elf::SHF_ALLOC | elf::SHF_MERGE;
    (align <= piece.size).then_some(Shape { name, flags, entry_size: piece.size, ..READ_ONLY })
}

/// The section that the IR names for a global whose contents would otherwise go to `usual`, if it names one.
pub fn explicit<'a>(module: &'a Module, data: &GlobalData, usual: Shape<'a>) -> Option<Shape<'a>> {
    let name = data.section.map(|name| module.text(name)).or_else(|| {
        let attributes = &module.attributes[data.rare.as_ref()?.variable_attributes?];
        let keys = [(ZEROED, "bss-section"), (DATA, "data-section"), (RELOCATED, "relro-section")];
        let key = keys.iter().find(|(shape, _)| shape.name == usual.name).map(|&(_, key)| key);
        attributes.string(module, key.or(usual.name.starts_with(READ_ONLY.name).then_some("rodata-section"))?)
    });
    let name = name.filter(|name| !name.is_empty())?;
    let known = [
        ZEROED,
        LARGE_ZEROED,
        LARGE_DATA,
        LARGE_READ_ONLY,
        THREAD_DATA,
        THREAD_ZEROED,
        INIT_ARRAY,
        FINI_ARRAY,
        PREINIT_ARRAY,
    ]
    .into_iter()
    .chain(EXCLUDED)
    .find(|shape| is_named(name, shape));
    let is_large = data.rare.as_ref().is_some_and(|rare| rare.code_model == Some(CodeModel::Large));
    Some(match known {
        Some(shape) => Shape { name, ..shape },
        None if name.starts_with(b".note") => Shape { name, kind: elf::SHT_NOTE, ..usual },
        None if UNLOADED.contains(&name) => Shape::new(name, elf::SHT_PROGBITS, SectionFlags(0)),
        None if is_large => large(name, usual),
        None => Shape { name, ..usual },
    })
}
