//! What holds for all code of one module: how symbols are reached, and what the module's flags ask for.

use crate::machine::{Goal, Rm, Segment};
use crate::object::{Assembly, Symbol, is_large_section, symbol_name};
use alloc::string::String;
use core::hash::BuildHasher;
use hashbrown::HashTable;
use pilaster_ir::{
    CodeModel, Global, GlobalData, GlobalKind, Hasher, Linkage, Module, Result, TlsModel, bail, ensure, ensure_feature,
};
use spin::Once;

/// Where the code may be loaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[deny(missing_docs)]
#[non_exhaustive]
pub enum RelocationModel {
    /// In an executable at a fixed address.
    Static,
    /// In an executable at any address.
    Pie,
    /// In a shared library too.
    Pic,
}

/// Where the stack protector's secret is.
#[derive(Clone, Copy)]
pub(crate) enum StackGuard<'m> {
    Memory(Rm),
    Symbol(&'m [u8]),
}

/// A module, seen by the back end. All workers share one.
pub struct Target<'m> {
    pub module: &'m Module,
    pub goal: Goal,
    pub relocation: RelocationModel,
    /// Whether each register allocation is proved right, which is slow.
    pub checks_allocation: bool,
    /// How debug information is written, if it is.
    #[cfg(feature = "dwarf")]
    pub debug: Option<crate::debug::Format>,
    /// Calls that the compiler adds go through the global offset table.
    pub(crate) library_calls_use_got: bool,
    /// Indirect branches must land on `endbr64`.
    pub(crate) tracks_branches: bool,
    /// The processor may keep a copy of each return address.
    pub(crate) has_shadow_stack: bool,
    pub(crate) stack_guard: StackGuard<'m>,
    /// The size above which a variable may be far from the code. The small code model has none.
    largest_near_size: Option<u64>,
    /// What the module-level assembly defines.
    pub(crate) assembly: Assembly,
    #[cfg(feature = "assembler")]
    pub(crate) definitions: crate::assemble::Definitions,
    names: Once<HashTable<Global>>,
}

/// Gives the contents of the file that `.incbin` or `.include` names.
pub type FileReader<'f> = &'f dyn Fn(&[u8]) -> Result<alloc::vec::Vec<u8>>;

impl<'m> Target<'m> {
    /// Refuses a module that is meant for another machine.
    pub fn new(module: &'m Module, goal: Goal) -> Result<Self> {
        Self::with_files(module, goal, None)
    }

    /// As [`Target::new`], for a module whose assembly may read `files`.
    pub fn with_files(module: &'m Module, goal: Goal, files: Option<FileReader<'_>>) -> Result<Self> {
        if goal != Goal::CompileTime {
            ensure_feature!("optimize", "optimized code");
        }
        check_triple(&module.triple)?;
        check_layout(&module.data_layout)?;
        for (global, data) in module.globals.entries() {
            check_attachments(module, data).map_err(|error| error.in_global(global))?;
        }
        let is_set = |flag| module.flag(flag).is_some_and(|value| value != 0);
        ensure!(!is_set("kcfi"), "kernel control-flow integrity (the `kcfi` module flag) is not supported");
        let relocation = match module.flag("PIC Level") {
            _ if is_set("PIE Level") => RelocationModel::Pie,
            Some(0) => RelocationModel::Static,
            _ => RelocationModel::Pic,
        };
        let target = Self {
            module,
            goal,
            relocation,
            checks_allocation: false,
            #[cfg(feature = "dwarf")]
            debug: None,
            library_calls_use_got: is_set("RtLibUseGOT"),
            has_shadow_stack: is_set("cf-protection-return"),
            tracks_branches: is_set("cf-protection-branch"),
            stack_guard: stack_guard(module)?,
            largest_near_size: largest_near_size(module)?,
            assembly: Assembly::default(),
            #[cfg(feature = "assembler")]
            definitions: Default::default(),
            names: Once::new(),
        };
        if module.assembly.is_empty() { Ok(target) } else { target.with_module_assembly(files) }
    }

    /// Makes the object describe the source, if the module does.
    #[cfg(feature = "dwarf")]
    pub fn with_debug_information(self) -> Self {
        Self { debug: crate::debug::Format::of(self.module, None), ..self }
    }

    #[cfg(feature = "assembler")]
    fn with_module_assembly(mut self, files: Option<FileReader<'_>>) -> Result<Self> {
        (self.assembly, self.definitions) = crate::assemble::module(&self, files)?;
        Ok(self)
    }

    #[cfg(not(feature = "assembler"))]
    fn with_module_assembly(self, _: Option<FileReader<'_>>) -> Result<Self> {
        bail!("module-level assembly needs a build with the `assembler` feature")
    }

    /// The symbol that the linker knows as `name`.
    pub fn symbol(&self, name: &[u8]) -> Symbol {
        let module = self.module;
        let linker_name = |&global: &Global| symbol_name(module.global_name(global));
        let hash = |name: &[u8]| Hasher::default().hash_one(name);
        let names = self.names.call_once(|| {
            let mut names = HashTable::with_capacity(module.globals.len());
            for global in module.globals.keys() {
                names.insert_unique(hash(linker_name(&global)), global, |global| hash(linker_name(global)));
            }
            names
        });
        let found = names.find(hash(name), |global| linker_name(global) == name);
        found.map_or_else(|| Symbol::Named(module.string(name)), |&global| Symbol::Global(global))
    }

    /// Whether code can reach `global` at a fixed distance. An undefined weak symbol is at address zero.
    #[inline]
    pub fn is_near(&self, global: Global) -> bool {
        let data = &self.module.globals[global];
        let defined_here = !data.is_declaration() && data.linkage != Linkage::AvailableExternally;
        data.linkage != Linkage::ExternWeak
            && (data.is_dso_local() || (defined_here && self.relocation != RelocationModel::Pic))
            && !self.is_large(data)
    }

    /// Whether a variable goes where the linker may put it more than 2 GiB from the code.
    #[inline]
    pub(crate) fn is_large(&self, data: &GlobalData) -> bool {
        (self.largest_near_size.is_some() || data.rare.is_some() || data.section.is_some())
            && self.is_large_by_model(data)
    }

    fn is_large_by_model(&self, data: &GlobalData) -> bool {
        let types = &self.module.types;
        if data.thread_local.is_some() || types.as_function(data.value_type).is_some() {
            return false;
        }
        match (data.rare.as_ref().and_then(|rare| rare.code_model), self.largest_near_size) {
            (Some(model), _) => model == CodeModel::Large,
            (None, _) if data.section.is_some_and(|name| is_large_section(self.module.text(name))) => true,
            (None, None) => false,
            // Only a definition tells the real size.
            (None, Some(largest)) => {
                !matches!(data.kind, GlobalKind::Variable { initializer: Some(_), .. })
                    || types.size(data.value_type) > largest
            }
        }
    }

    /// The fastest model that is right for the thread-local `global`, or a faster one that it asks for.
    pub fn tls_model(&self, global: Global) -> TlsModel {
        let data = &self.module.globals[global];
        let model = match (self.relocation == RelocationModel::Pic, self.is_near(global)) {
            (true, false) => TlsModel::GeneralDynamic,
            (true, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalExec,
        };
        model.max(data.thread_local.unwrap_or(model))
    }
}

/// Under the medium and the large code model the code itself still has to lie within 2 GiB.
fn largest_near_size(module: &Module) -> Result<Option<u64>> {
    let threshold = |usual| Some(module.flag("Large Data Threshold").map_or(usual, |bytes| bytes as u64));
    match module.flag("Code Model") {
        None | Some(1) => Ok(None),
        Some(3) => Ok(threshold(1 << 16)),
        Some(4) => Ok(threshold(0)),
        Some(2) => bail!("the kernel code model is not supported"),
        Some(_) => bail!("this code model is not supported; the small, medium and large ones are"),
    }
}

fn check_triple(triple: &[u8]) -> Result<()> {
    let triple = String::from_utf8_lossy(triple);
    let mut parts = triple.split('-');
    let is_x86_64 = matches!(parts.next(), Some("x86_64" | "amd64"));
    let is_native_part = |part: &str| !part.ends_with("x32") && !part.starts_with("android");
    let is_linux = parts.clone().all(is_native_part)
        && (parts.clone().any(|part| part.starts_with("linux"))
            || parts.all(|part| matches!(part, "" | "unknown" | "pc" | "none" | "elf")));
    ensure!(
        triple.is_empty() || (is_x86_64 && is_linux),
        "cannot generate code for the target `{triple}`; only x86_64 Linux is supported"
    );
    Ok(())
}

/// Types are always laid out as on x86-64, so a layout that says otherwise would be miscompiled.
fn check_layout(layout: &[u8]) -> Result<()> {
    let layout = String::from_utf8_lossy(layout);
    for part in layout.split('-').filter(|part| !part.is_empty()) {
        let mut fields = part.split(':');
        let (name, first) = (fields.next().unwrap_or_default(), fields.next());
        let agrees = match name {
            "E" => false,
            "p" | "p0" => first == Some("64") && fields.all(|field| field == "64"),
            "i8" | "i16" | "i32" | "i64" | "f16" | "f32" | "f64" | "f128" | "v64" | "v128" => first == Some(&name[1..]),
            "f80" => first == Some("128"),
            _ => true,
        };
        ensure!(agrees, "the data layout's `{part}` is not that of x86-64");
    }
    Ok(())
}

/// Refuses what a global's metadata asks of the linker, if the program could tell that it is not done.
#[inline]
fn check_attachments(module: &Module, data: &GlobalData) -> Result<()> {
    let has = |kind| module.attachment(data.attachments, kind).is_some();
    ensure!(!has("absolute_symbol"), "`!absolute_symbol` is not supported");
    // A linker may collect a section that nothing refers to, but it keeps a group whole.
    let may_be_lost = data.section.is_some() && data.comdat.is_none();
    ensure!(!(may_be_lost && has("associated")), "`!associated` is supported only within a comdat");
    Ok(())
}

fn stack_guard(module: &Module) -> Result<StackGuard<'_>> {
    /// Where glibc and musl keep the secret, from the thread pointer.
    const USUAL_OFFSET: i64 = 0x28;
    let symbol = module.flag_text("stack-protector-guard-symbol");
    match module.flag_text("stack-protector-guard") {
        Some(b"global") => Ok(StackGuard::Symbol(symbol.unwrap_or(b"__stack_chk_guard"))),
        None | Some(b"tls") if symbol.is_none() => {
            let mut memory = Rm::thread(module.flag("stack-protector-guard-offset").unwrap_or(USUAL_OFFSET) as i32);
            if module.flag_text("stack-protector-guard-reg") == Some(b"gs") {
                memory.segment = Segment::Gs;
            }
            Ok(StackGuard::Memory(memory))
        }
        _ => bail!("this `stack-protector-guard` is not supported; `tls` with an offset and `global` are"),
    }
}
