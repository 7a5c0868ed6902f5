//! The variables that LLVM gives a meaning to, and the sections that describe an object to the linker.

use super::builder::{Definition, EntryData, Shape};
use super::layout::Layout;
use super::{Address, Retention, Symbol, sections};
use crate::Target;
use alloc::format;
use alloc::vec::Vec;
use object::elf::{self, SectionFlags};
use pilaster_ir::*;

/// The priority of a constructor that asks for none.
const DEFAULT_PRIORITY: u64 = 65535;

const PRODUCER: &str = concat!("\0pilaster ", env!("CARGO_PKG_VERSION"), "\0");

fn elements(module: &Module, list: Global) -> &[Constant] {
    match module.globals[list].kind {
        GlobalKind::Variable { initializer: Some(initializer), .. } => module.parts(initializer),
        _ => &[],
    }
}

/// The globals that the linker must not collect.
pub(super) fn retained(target: &Target<'_>) -> Result<HashSet<Global>> {
    let Some(list) = target.module.find_global(b"llvm.used") else { return Ok(HashSet::default()) };
    let global = |&element| Address::of(target, element).map(|address| address.plus?.global()).transpose();
    elements(target.module, list).iter().filter_map(global).collect()
}

/// Acts on an `appending` variable.
pub(super) fn write_list(layout: &mut Layout<'_, '_>, list: Global) -> Result<()> {
    match layout.target.module.global_name(list) {
        b"llvm.global_ctors" => write_constructors(layout, list, sections::INIT_ARRAY),
        b"llvm.global_dtors" => write_constructors(layout, list, sections::FINI_ARRAY),
        b"llvm.used" | b"llvm.compiler.used" => Ok(()),
        _ => bail!("an object cannot hold a variable with `appending` linkage"),
    }
}

fn write_constructors(layout: &mut Layout<'_, '_>, list: Global, array: Shape<'static>) -> Result<()> {
    let (target, module) = (layout.target, layout.target.module);
    for &element in elements(module, list) {
        let &[priority, function, key] = module.parts(element) else { continue };
        let Address { plus: Some(function), addend, .. } = Address::of(target, function)? else { continue };
        let group = match Address::of(target, key)?.plus.and_then(Symbol::global) {
            // The module that defines the key runs the constructor.
            Some(key) if !Retention::is_defined(&module.globals[key]) => continue,
            Some(key) => layout.group_of(key)?,
            None => None,
        };
        let suffix = match module.word(priority, 0).unwrap_or(0) {
            DEFAULT_PRIORITY.. => b"",
            priority => module.text(module.string(format!("{priority}").as_bytes())),
        };
        let spot = layout.object.append(Shape { suffix, group, ..array }, Align::at_least(8), &[][..], 8);
        let (entry, offset) = layout.resolve(function, None)?;
        layout.object.refer(spot, elf::R_X86_64_64, entry, addend.wrapping_add(offset))?;
    }
    Ok(())
}

pub(super) fn write_notes(layout: &mut Layout<'_, '_>) {
    let (module, object) = (layout.target.module, &mut layout.object);
    if let Some(name) = module.source_filename.rsplit(|&byte| byte == b'/').next().filter(|name| !name.is_empty()) {
        let entry = EntryData::local(name, elf::STT_FILE, Definition::Absolute(0));
        object.entries.push(EntryData { listed: true, ..entry });
    }

    let strings = |name: &[u8]| -> Vec<u8> {
        let strings = module.metadata.named(name).filter_map(|node| node.element(0)?.string());
        strings.flat_map(|string| string.iter().copied().chain([0])).collect()
    };
    let mut append = |shape, align, bytes: Vec<u8>| {
        let size = bytes.len() as u64;
        object.append(shape, Align::at_least(align), bytes, size);
    };
    append(sections::tool_strings(b".comment", elf::SHT_PROGBITS), 1, PRODUCER.into());
    let libraries = strings(b"llvm.dependent-libraries");
    if !libraries.is_empty() {
        append(sections::tool_strings(b".deplibs", elf::SHT_LLVM_DEPENDENT_LIBRARIES), 1, libraries);
    }

    let commands = strings(b"llvm.commandline");
    if !commands.is_empty() {
        append(sections::tool_strings(b".GCC.command.line", elf::SHT_PROGBITS), 1, [&[0], &commands[..]].concat());
    }

    let is_set = |flag| module.flag(flag).is_some_and(|value| value != 0);
    let stack = if is_set("executable-stack") { elf::SHF_EXECINSTR } else { SectionFlags(0) };
    append(Shape::new(b".note.GNU-stack", elf::SHT_PROGBITS, stack), 1, Vec::new());

    let protections = [
        ("cf-protection-branch", elf::GNU_PROPERTY_X86_FEATURE_1_IBT),
        ("cf-protection-return", elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK),
    ];
    let features = protections.into_iter().filter(|&(flag, _)| is_set(flag)).fold(0, |all, (_, bit)| all | bit);
    if features != 0 {
        let header = [4, 16, elf::NT_GNU_PROPERTY_TYPE_0.0, u32::from_le_bytes(*b"GNU\0")];
        let property = [elf::GNU_PROPERTY_X86_FEATURE_1_AND.0, 4, features, 0];
        let note = header.into_iter().chain(property).flat_map(u32::to_le_bytes).collect();
        append(Shape::new(b".note.gnu.property", elf::SHT_NOTE, elf::SHF_ALLOC), 8, note);
    }
}
