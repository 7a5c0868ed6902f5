//! Which globals an object must define, besides those that its pieces refer to.

use crate::Target;
use crate::object::Symbol;
use alloc::vec::Vec;
use pilaster_ir::*;

/// A name that starts with this byte is spelled without it.
const VERBATIM: u8 = 1;

/// A global's name as the linker sees it.
pub(crate) fn symbol_name(name: &[u8]) -> &[u8] {
    name.strip_prefix(&[VERBATIM]).unwrap_or(name)
}

/// How the globals of a module keep each other alive.
pub struct Retention {
    /// The members of a comdat form a ring. The linker keeps one object's group whole, so each must have them all.
    next_member: Column<Global, Option<Global>>,
    /// Declarations whose symbol is also that of another global, as with `@"\01name"` and `@name`.
    namesakes: HashMap<Global, Global>,
}

impl Retention {
    pub fn new(target: &Target<'_>) -> Result<Self> {
        let globals = &target.module.globals;
        let mut retention = Self { next_member: Column::filled(globals.len(), None), namesakes: HashMap::default() };
        let mut first_member = Column::<Comdat, Option<Global>>::filled(target.module.comdats.len(), None);
        for (global, data) in globals.entries() {
            if let Some(comdat) = data.comdat {
                let first = *first_member[comdat].get_or_insert(global);
                retention.next_member[global] = retention.next_member[first].or(Some(first));
                retention.next_member[first] = Some(global);
            }
        }
        if globals.iter().any(|data| target.module.name(data.name).starts_with(&[VERBATIM])) {
            for (global, data) in globals.entries() {
                let name = symbol_name(target.module.name(data.name));
                let Symbol::Global(other) = target.symbol(name) else { continue };
                match (Self::is_defined(data), Self::is_defined(&globals[other])) {
                    _ if other == global || name.is_empty() => None,
                    (true, true) => return Err(error!("another global defines the same symbol").in_global(global)),
                    (true, false) => retention.namesakes.insert(other, global),
                    (false, _) => retention.namesakes.insert(global, other),
                };
            }
        }
        Ok(retention)
    }

    /// Whether the global has a piece, once something needs it.
    pub fn is_defined(data: &GlobalData) -> bool {
        !data.is_declaration() && data.linkage != Linkage::AvailableExternally
    }

    /// The globals that are needed even if nothing refers to them.
    pub fn roots(target: &Target<'_>) -> Vec<Global> {
        let module = target.module;
        module.globals.keys().filter(|&global| module.is_root(global)).chain(target.assembly.references()).collect()
    }

    /// A global that is needed whenever `global` is. Following this leads to all such, and may lead back.
    #[inline]
    pub fn companion(&self, global: Global) -> Option<Global> {
        self.next_member[global].or_else(|| self.namesakes.get(&global).copied())
    }

    /// The global that owns the symbol of `global`.
    #[inline]
    pub(super) fn owner(&self, global: Global) -> Global {
        self.namesakes.get(&global).copied().unwrap_or(global)
    }
}
