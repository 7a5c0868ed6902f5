//! The tables that all functions share.
//!
//! Globals and names change only under `&mut Module`, between parallel phases. The interned tables
//! grow through `&Module`, so a worker can make a type or a constant without a table of its own.

use crate::metadata::MetadataTable;
use crate::*;
use alloc::boxed::Box;
use alloc::vec::Vec;

entity! {
    /// An interned byte string.
    unordered pub Str
}

impl Str {
    pub const EMPTY: Str = Str::at(0);
}

/// A module without its function bodies.
pub struct Module {
    pub source_filename: Vec<u8>,
    /// Empty if the input has none.
    pub triple: Vec<u8>,
    /// Empty if the input has none. Sizes and offsets are always those of x86-64.
    pub data_layout: Vec<u8>,
    /// Module-level assembly; each line ends with a newline.
    pub assembly: Vec<u8>,
    pub globals: Column<Global, GlobalData>,
    pub comdats: Column<Comdat, ComdatData>,
    pub types: Types,
    pub constants: Constants,
    pub attributes: AttributeTable,
    pub call_sites: Interner<CallSite, CallSiteData>,
    pub metadata: MetadataTable,
    /// Whether globals are about to be renumbered. Metadata cannot follow that, so it then holds no addresses.
    pub(crate) is_merging: bool,
    names: Vec<u8>,
    strings: Interner<Str, Box<[u8]>>,
    indices: Interner<Indices, Box<[u32]>>,
    sync_scopes: Interner<SyncScope, Str>,
}

impl Default for Module {
    fn default() -> Self {
        let module = Self {
            source_filename: Vec::new(),
            triple: Vec::new(),
            data_layout: Vec::new(),
            assembly: Vec::new(),
            globals: Column::new(),
            comdats: Column::new(),
            types: Types::default(),
            constants: Interner::default(),
            attributes: AttributeTable::default(),
            call_sites: Interner::default(),
            metadata: MetadataTable::default(),
            is_merging: false,
            names: Vec::new(),
            strings: Interner::default(),
            indices: Interner::default(),
            sync_scopes: Interner::default(),
        };
        // These give the handles that are named by constants.
        module.sync_scopes.intern(module.string(b""));
        module.sync_scopes.intern(module.string(b"singlethread"));
        module.call_sites.intern(CallSiteData::default());
        for index in 0..Indices::SINGLES {
            module.indices.intern(Box::new([index]));
        }
        module
    }
}

impl Module {
    /// Appends bytes to the name table. A reader may add a whole string table and use parts of it.
    pub fn add_name(&mut self, bytes: &[u8]) -> Name {
        let name = Name { start: self.names.len() as u32, len: bytes.len() as u32 };
        self.names.extend_from_slice(bytes);
        name
    }

    #[inline]
    pub fn name(&self, name: Name) -> &[u8] {
        &self.names[name.start as usize..][..name.len as usize]
    }

    #[inline]
    pub fn global_name(&self, global: Global) -> &[u8] {
        self.name(self.globals[global].name)
    }

    /// Searches all globals: for the few well-known names, such as `llvm.used`.
    pub fn find_global(&self, name: &[u8]) -> Option<Global> {
        self.globals.keys().find(|&global| self.global_name(global) == name)
    }

    pub fn string(&self, bytes: &[u8]) -> Str {
        self.strings.intern_with(bytes, || bytes.into())
    }

    #[inline]
    pub fn text(&self, string: Str) -> &[u8] {
        &self.strings[string]
    }

    #[inline]
    pub fn index_list(&self, list: &[u32]) -> Indices {
        match *list {
            [index] if index < Indices::SINGLES => Indices::at(index),
            _ => self.indices.intern_with(list, || list.into()),
        }
    }

    #[inline]
    pub fn indices(&self, indices: Indices) -> &[u32] {
        &self.indices[indices]
    }

    pub fn sync_scope(&self, name: &[u8]) -> Result<SyncScope> {
        let scope = self.sync_scopes.intern(self.string(name));
        ensure!(scope.number() < SyncScope::LIMIT, "the module has more than {} sync scopes", SyncScope::LIMIT);
        Ok(scope)
    }

    pub fn sync_scope_name(&self, scope: SyncScope) -> &[u8] {
        self.text(self.sync_scopes[scope])
    }

    /// The function attributes of `global`.
    #[inline]
    pub fn function_attributes(&self, global: Global) -> &Attributes {
        self.attributes.of_function(self.globals[global].attributes())
    }

    /// Whether `global` is a function whose garbage collector works with statepoints, on pointers in address space 1.
    #[inline]
    pub fn uses_statepoints(&self, global: Global) -> bool {
        let strategy = self.globals[global].rare.as_ref().and_then(|rare| rare.gc);
        strategy.is_some_and(|name| matches!(self.text(name), b"statepoint-example" | b"coreclr"))
    }

    /// Whether the definition of `global` is needed even if nothing refers to it.
    pub fn is_root(&self, global: Global) -> bool {
        let data = &self.globals[global];
        match data.section.map(|section| self.text(section)) {
            _ if data.is_declaration() => false,
            Some(b"llvm.metadata") => matches!(self.name(data.name), b"llvm.used" | b"llvm.compiler.used"),
            // A program can find it by its section's bounds.
            Some(_) if data.linkage.is_local() && data.comdat.is_none() && !data.is_function() => true,
            _ => !data.linkage.is_discardable(),
        }
    }

    /// Removes all globals and comdats. What is interned stays, for the next module to be made of these tables.
    pub fn clear_globals(&mut self) {
        self.globals.clear();
        self.comdats.clear();
        self.names.clear();
    }

    /// Makes what has been interned so far compact and quicker to read. Call it between phases.
    pub fn settle(&mut self) {
        self.types.settle();
        self.constants.settle();
        self.attributes.settle();
        self.call_sites.settle();
        self.strings.settle();
        self.indices.settle();
        self.globals.shrink_to_fit();
        self.names.shrink_to_fit();
    }
}

/// The body of each function definition.
pub type Bodies = Column<Global, Option<Box<Function>>>;

/// A module with all its bodies in memory.
#[derive(Default)]
pub struct Program {
    pub module: Module,
    /// As long as `module.globals`.
    pub bodies: Bodies,
}
