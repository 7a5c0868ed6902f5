//! The records of functions, variables, aliases, ifuncs and comdats.

use super::Tables;
use super::codes::module as code;
use super::constants::Slot;
use super::fields::{Fields, alignment, invalid, look_up};
use super::stream::Record;
use super::types::pointer;
use crate::read::upgrade;
use crate::*;
use alloc::vec::Vec;

pub struct GlobalReader<'a> {
    strings: &'a [u8],
    /// Where the module's name table has its copy of `strings`.
    names: Name,
    sections: Vec<Str>,
    collectors: Vec<Str>,
    links: Vec<(Global, Link, u64)>,
}

/// A global's reference to a constant or an attribute list, neither of which has been read when its record is.
#[derive(Clone, Copy)]
enum Link {
    Attributes,
    /// An initializer, a personality, an alias's target or a resolver.
    Main,
    Prefix,
    Prologue,
}

impl<'a> GlobalReader<'a> {
    pub fn new(module: &mut Module, strings: &'a [u8]) -> Self {
        let names = module.add_name(strings);
        Self { strings, names, sections: Vec::new(), collectors: Vec::new(), links: Vec::new() }
    }

    /// Reads a record of the module block. Those that say nothing about a global are ignored.
    pub fn record(&mut self, module: &mut Module, tables: &mut Tables<'_>, code: u32, record: &Record) -> Result<()> {
        let mut fields = Fields(record);
        match code {
            code::SECTION => self.sections.push(module.string(&Vec::from_iter(record.bytes(0)))),
            code::COLLECTOR => self.collectors.push(module.string(&Vec::from_iter(record.bytes(0)))),
            code::COMDAT => {
                let name = self.name(&mut fields)?;
                let selection = Selection::from_code(fields.take()?).ok_or_else(|| invalid("comdat kind"))?;
                module.comdats.push(ComdatData { name, selection });
            }
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC => {
                let (name, ty) = (self.name(&mut fields)?, tables.types.get(fields.take()?)?);
                let is_declaration = code == code::FUNCTION && fields.0.get(1) != Some(&0);
                if is_declaration && let Some(callee) = upgrade::declaration(module, module.name(name), ty) {
                    tables.has_outdated_calls |= callee.outdated;
                    tables.constants.push(Slot::of(module, module.constant(Type::PTR, callee.kind)));
                    return Ok(());
                }
                let data = match code {
                    code::VARIABLE => self.variable(module, name, ty, fields)?,
                    code::FUNCTION => self.function(module, name, ty, fields)?,
                    _ => self.indirect(module, code, name, ty, fields)?,
                };
                tables.constants.push(Slot::new(data.pointer_type, Def::Global(module.globals.push(data))));
            }
            _ => {}
        }
        Ok(())
    }

    fn string(&self, start: u64, len: u64) -> Result<&'a [u8]> {
        let string = self.strings.get(start as usize..).and_then(|rest| rest.get(..len as usize));
        string.ok_or_else(|| error!("a name lies outside the string table"))
    }

    fn name(&self, fields: &mut Fields<'_>) -> Result<Name> {
        let [start, len] = fields.array()?;
        self.string(start, len)?;
        Ok(Name { start: self.names.start + start as u32, len: len as u32 })
    }

    /// Notes a reference of the global that is being read. The field counts from 1, and 0 is none.
    fn link(&mut self, module: &Module, link: Link, field: u64) {
        if field != 0 {
            self.links.push((module.globals.next_key(), link, field));
        }
    }

    fn variable(&mut self, module: &Module, name: Name, ty: Type, mut fields: Fields<'_>) -> Result<GlobalData> {
        let [flags, initializer, linkage, align, section] = fields.array()?;
        let [visibility, thread_local, unnamed_addr, external, dll_storage, comdat, attributes, dso_local] =
            fields.padded();
        ensure!(flags & 2 != 0, "a variable's record has no value type");
        let (constant, externally_initialized) = (flags & 1 != 0, external != 0);
        let mut data =
            GlobalData::new(name, ty, GlobalKind::Variable { initializer: None, constant, externally_initialized });
        data.pointer_type = pointer(module, flags >> 2)?;
        Symbol { linkage, visibility, dll_storage, thread_local, unnamed_addr, dso_local }.apply(&mut data)?;
        self.place(module, &mut data, align, section, comdat)?;
        self.partition(module, &mut data, &mut fields)?;
        if let sanitizer @ 1.. = fields.or_zero() {
            data.rare.get_or_insert_default().sanitizer = sanitizer as u8 & 15;
        }
        if let model @ 1.. = fields.or_zero() {
            let model = CodeModel::from_code(model).ok_or_else(|| invalid("code model"))?;
            data.rare.get_or_insert_default().code_model = Some(model);
        }
        self.link(module, Link::Main, initializer);
        self.link(module, Link::Attributes, attributes);
        Ok(data)
    }

    fn function(&mut self, module: &Module, name: Name, ty: Type, mut fields: Fields<'_>) -> Result<GlobalData> {
        let [convention, is_declaration, linkage, attributes, align, section, visibility] = fields.array()?;
        let [collector, unnamed_addr, prologue, dll_storage, comdat, prefix, personality, dso_local, space] =
            fields.padded();
        ensure!(module.types.as_function(ty).is_some(), "a function does not have a function type");
        ensure!(convention <= Convention::MAX.into(), "invalid calling convention");
        let kind = GlobalKind::Function {
            defined: is_declaration == 0,
            convention: Convention(convention as u16),
            attributes: AttributeList::EMPTY,
            personality: None,
        };
        let mut data = GlobalData::new(name, ty, kind);
        data.pointer_type = pointer(module, space)?;
        Symbol { linkage, visibility, dll_storage, thread_local: 0, unnamed_addr, dso_local }.apply(&mut data)?;
        self.place(module, &mut data, align, section, comdat)?;
        self.partition(module, &mut data, &mut fields)?;
        if collector != 0 {
            data.rare.get_or_insert_default().gc = Some(look_up(&self.collectors, collector - 1, "collector number")?);
        }
        self.link(module, Link::Attributes, attributes);
        self.link(module, Link::Main, personality);
        self.link(module, Link::Prefix, prefix);
        self.link(module, Link::Prologue, prologue);
        Ok(data)
    }

    /// An alias or an ifunc.
    fn indirect(&mut self, module: &Module, code: u32, name: Name, ty: Type, mut fields: Fields) -> Result<GlobalData> {
        let [space, target, linkage] = fields.array()?;
        let (visibility, unset) = (fields.or_zero(), module.constant(Type::PTR, ConstantKind::Poison));
        let (kind, [dll_storage, thread_local, unnamed_addr]) = match code {
            code::ALIAS => (GlobalKind::Alias { target: unset }, fields.padded()),
            _ => (GlobalKind::IFunc { resolver: unset }, [0; 3]),
        };
        let (mut data, dso_local) = (GlobalData::new(name, ty, kind), fields.or_zero());
        data.pointer_type = pointer(module, space)?;
        Symbol { linkage, visibility, dll_storage, thread_local, unnamed_addr, dso_local }.apply(&mut data)?;
        self.partition(module, &mut data, &mut fields)?;
        self.link(module, Link::Main, target.saturating_add(1));
        Ok(data)
    }

    fn place(&self, module: &Module, data: &mut GlobalData, align: u64, section: u64, comdat: u64) -> Result<()> {
        ensure!(comdat <= module.comdats.len() as u64, "invalid comdat number");
        data.align = alignment(align)?;
        data.section = section.checked_sub(1).map(|id| look_up(&self.sections, id, "section number")).transpose()?;
        data.comdat = comdat.checked_sub(1).map(|id| Comdat::at(id as u32));
        Ok(())
    }

    fn partition(&self, module: &Module, data: &mut GlobalData, fields: &mut Fields<'_>) -> Result<()> {
        if let (start, len @ 1..) = (fields.or_zero(), fields.or_zero()) {
            data.rare.get_or_insert_default().partition = Some(module.string(self.string(start, len)?));
        }
        Ok(())
    }

    /// Fills in the references, now that constants and attributes have been read.
    pub fn finish(self, module: &mut Module, tables: &Tables<'_>) -> Result<()> {
        for (global, link, field) in self.links {
            resolve(module, tables, global, link, field)?;
        }
        let mut seen = HashSet::with_capacity_and_hasher(module.comdats.len(), Hasher::default());
        for name in module.comdats.iter().map(|comdat| module.name(comdat.name)) {
            ensure!(seen.insert(name), "the comdat `{}` is defined twice", name.escape_ascii());
        }
        Ok(())
    }
}

fn resolve(module: &mut Module, tables: &Tables<'_>, global: Global, link: Link, field: u64) -> Result<()> {
    if let Link::Attributes = link {
        let list = look_up(&tables.attributes, field, "attribute list")?;
        let data = &mut module.globals[global];
        match &mut data.kind {
            GlobalKind::Function { attributes, .. } => *attributes = list,
            _ => data.rare.get_or_insert_default().variable_attributes = Some(module.attributes[list].function),
        }
        return Ok(());
    }
    let constant = tables.constants.constant(module, field - 1)?;
    let data = &mut module.globals[global];
    match (link, &mut data.kind) {
        (Link::Prefix, _) => data.rare.get_or_insert_default().prefix = Some(constant),
        (Link::Prologue, _) => data.rare.get_or_insert_default().prologue = Some(constant),
        (_, GlobalKind::Function { personality: main, .. } | GlobalKind::Variable { initializer: main, .. }) => {
            *main = Some(constant)
        }
        (_, GlobalKind::Alias { target: main } | GlobalKind::IFunc { resolver: main }) => *main = constant,
    }
    Ok(())
}

/// The fields that say how a symbol is linked. Each kind of record has them in another order.
struct Symbol {
    linkage: u64,
    visibility: u64,
    dll_storage: u64,
    thread_local: u64,
    unnamed_addr: u64,
    dso_local: u64,
}

impl Symbol {
    fn apply(self, data: &mut GlobalData) -> Result<()> {
        data.linkage = match self.linkage {
            // LLVM has renumbered these, but Zig writes the old numbers.
            1 => Linkage::Weak,
            4 => Linkage::LinkOnce,
            10 => Linkage::WeakOdr,
            11 => Linkage::LinkOnceOdr,
            code => Linkage::from_code(code).ok_or_else(|| invalid("linkage"))?,
        };
        if !data.linkage.is_local() {
            data.visibility = look_up(Visibility::ALL, self.visibility, "visibility")?;
            data.dll_storage = look_up(DllStorage::ALL, self.dll_storage, "DLL storage class")?;
        }
        data.thread_local =
            self.thread_local.checked_sub(1).map(|model| look_up(TlsModel::ALL, model, "TLS model")).transpose()?;
        data.unnamed_addr = look_up(UnnamedAddr::ALL, self.unnamed_addr, "`unnamed_addr`")?;
        // Where linkage or visibility implies it, text does not say so, and both readers should agree.
        data.dso_local = self.dso_local != 0 && !data.is_dso_local();
        Ok(())
    }
}
