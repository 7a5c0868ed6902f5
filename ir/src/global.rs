//! Functions, variables, aliases and ifuncs: everything that has a symbol.

use crate::metadata::Attachments;
use crate::{Align, AttributeList, AttributeSet, Constant, Convention, Str, Type, entity, keywords};
use alloc::boxed::Box;

entity! {
    /// A row of [`crate::Module::globals`].
    pub Global
}

entity! {
    /// A row of [`crate::Module::comdats`].
    pub Comdat
}

/// A symbol's name: a range of the module's name table. It is empty for an unnamed global.
#[derive(Clone, Copy, Debug, Default)]
pub struct Name {
    pub start: u32,
    pub len: u32,
}

keywords! {
    pub Linkage {
        External "external" 0; Appending "appending" 2; Internal "internal" 3; ExternWeak "extern_weak" 7;
        Common "common" 8; Private "private" 9; AvailableExternally "available_externally" 12;
        Weak "weak" 16; WeakOdr "weak_odr" 17; LinkOnce "linkonce" 18; LinkOnceOdr "linkonce_odr" 19;
    }
}

impl Linkage {
    /// Whether other modules cannot name the symbol.
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Internal | Linkage::Private)
    }

    /// Whether the definition may be dropped when nothing here refers to it.
    pub fn is_discardable(self) -> bool {
        self.is_local() || matches!(self, Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::AvailableExternally)
    }

    /// Whether the linker may choose a definition that behaves differently.
    pub fn is_interposable(self) -> bool {
        matches!(self, Linkage::Weak | Linkage::LinkOnce | Linkage::Common | Linkage::ExternWeak)
    }
}

keywords! {
    pub Visibility { Default "default" 0; Hidden "hidden" 1; Protected "protected" 2; }
}

keywords! {
    pub DllStorage { Default "" 0; Import "dllimport" 1; Export "dllexport" 2; }
}

keywords! {
    pub UnnamedAddr { No "" 0; Global "unnamed_addr" 1; Local "local_unnamed_addr" 2; }
}

keywords! {
    /// Later models are faster and assume more.
    pub TlsModel { GeneralDynamic "" 1; LocalDynamic "localdynamic" 2; InitialExec "initialexec" 3; LocalExec "localexec" 4; }
}

keywords! {
    pub Selection { Any "any" 1; ExactMatch "exactmatch" 2; Largest "largest" 3; NoDeduplicate "nodeduplicate" 4; SameSize "samesize" 5; }
}

keywords! {
    pub CodeModel { Tiny "tiny" 1; Small "small" 2; Kernel "kernel" 3; Medium "medium" 4; Large "large" 5; }
}

#[derive(Clone, Debug)]
pub struct ComdatData {
    pub name: Name,
    pub selection: Selection,
}

#[derive(Clone, Debug)]
pub struct GlobalData {
    pub name: Name,
    pub kind: GlobalKind,
    /// A function's type, or the type of what the symbol points to.
    pub value_type: Type,
    /// The type of its address.
    pub pointer_type: Type,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: DllStorage,
    pub unnamed_addr: UnnamedAddr,
    /// As written; see also [`GlobalData::is_dso_local`].
    pub dso_local: bool,
    pub thread_local: Option<TlsModel>,
    pub align: Option<Align>,
    pub section: Option<Str>,
    pub comdat: Option<Comdat>,
    /// For a function definition, see [`crate::Function::own_attachments`] instead.
    pub attachments: Attachments,
    pub rare: Option<Box<RareProperties>>,
    /// Whether only the row is left; see [`GlobalData::erase`].
    pub is_erased: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum GlobalKind {
    Function { defined: bool, convention: Convention, attributes: AttributeList, personality: Option<Constant> },
    Variable { initializer: Option<Constant>, constant: bool, externally_initialized: bool },
    Alias { target: Constant },
    IFunc { resolver: Constant },
}

/// What few globals have.
#[derive(Clone, Debug, Default)]
pub struct RareProperties {
    pub partition: Option<Str>,
    pub gc: Option<Str>,
    pub prefix: Option<Constant>,
    pub prologue: Option<Constant>,
    pub code_model: Option<CodeModel>,
    pub variable_attributes: Option<AttributeSet>,
    /// One bit for each of [`RareProperties::SANITIZER_KEYWORDS`].
    pub sanitizer: u8,
}

impl RareProperties {
    pub const SANITIZER_KEYWORDS: [&str; 4] =
        ["no_sanitize_address", "no_sanitize_hwaddress", "sanitize_memtag", "sanitize_address_dyninit"];
}

impl GlobalData {
    /// An external global with no optional property.
    pub fn new(name: Name, value_type: Type, kind: GlobalKind) -> Self {
        Self {
            name,
            kind,
            value_type,
            pointer_type: Type::PTR,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: DllStorage::Default,
            unnamed_addr: UnnamedAddr::No,
            dso_local: false,
            thread_local: None,
            align: None,
            section: None,
            comdat: None,
            attachments: Attachments::EMPTY,
            rare: None,
            is_erased: false,
        }
    }

    /// Takes the global out of its module. Constants hold its number, so the row stays, as a nameless weak
    /// declaration that is not printed. Only metadata and debug records may still refer to it.
    pub fn erase(&mut self) {
        let kind = GlobalKind::Variable { initializer: None, constant: false, externally_initialized: false };
        let (linkage, pointer_type) = (Linkage::ExternWeak, self.pointer_type);
        *self = Self { linkage, pointer_type, is_erased: true, ..Self::new(Name::default(), Type::I8, kind) };
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, GlobalKind::Function { .. })
    }

    pub fn has_body(&self) -> bool {
        matches!(self.kind, GlobalKind::Function { defined: true, .. })
    }

    pub fn is_declaration(&self) -> bool {
        matches!(
            self.kind,
            GlobalKind::Function { defined: false, .. } | GlobalKind::Variable { initializer: None, .. }
        )
    }

    /// Whether the symbol resolves within the executable or library that this module is linked into.
    pub fn is_dso_local(&self) -> bool {
        self.dso_local
            || self.linkage.is_local()
            || (self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak)
    }

    /// A function's attributes; none for anything else.
    #[inline]
    pub fn attributes(&self) -> AttributeList {
        match self.kind {
            GlobalKind::Function { attributes, .. } => attributes,
            _ => AttributeList::EMPTY,
        }
    }

    /// The constants that the global itself refers to, its body aside.
    pub fn constants(&self) -> impl Iterator<Item = Constant> + use<> {
        let main = match self.kind {
            GlobalKind::Function { personality: constant, .. } | GlobalKind::Variable { initializer: constant, .. } => {
                constant
            }
            GlobalKind::Alias { target: constant } | GlobalKind::IFunc { resolver: constant } => Some(constant),
        };
        let (prefix, prologue) = self.rare.as_ref().map_or((None, None), |rare| (rare.prefix, rare.prologue));
        [main, prefix, prologue].into_iter().flatten()
    }
}
