//! Gives globals and constants their values: the work of a linker and a loader.

use super::library::Routine;
use super::memory::{Bytes, GAP, Region, Storage};
use super::{Flow, Host, Machine, abi, defined, unsupported};
use crate::eval::{self, Concrete, Operand};
use crate::*;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;

/// Addresses set aside for the code that has none of its own: labels, and functions that C cannot call.
const CODE_ADDRESSES: u64 = 1 << 28;
/// As a compiler aligns functions. C++ pointers to members need the low bit.
const CODE_ALIGNMENT: u64 = 16;
/// Constants and aliases within one another. Aliases can nest deeper than any one constant.
const MAX_NESTING: u32 = 2 * MAX_CONSTANT_DEPTH;

/// What is at an address that is called or jumped to.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    Defined(Global),
    /// A library function that the interpreter carries out itself.
    Routine(Routine, Str),
    Missing(Str),
    Label(Global, Label),
    Foreign,
}

#[derive(Default)]
pub(super) struct Symbols {
    addresses: Column<Global, Option<u64>>,
    external: HashMap<Str, u64>,
    code: HashMap<u64, Callee>,
    free_code: core::ops::Range<u64>,
    /// The constants that hold addresses. A shared expression is evaluated once.
    values: HashMap<Constant, Concrete>,
    /// The constants of each function that has been called.
    tables: Column<Global, Option<Rc<Column<Value, Concrete>>>>,
    nesting: u32,
}

impl Symbols {
    pub fn callee(&self, address: u64) -> Callee {
        self.code.get(&address).copied().unwrap_or(Callee::Foreign)
    }

    /// Puts `callee` at `address`, or at an address of its own.
    fn place(&mut self, callee: Callee, address: Option<u64>) -> Flow<u64> {
        let address = address.or_else(|| self.free_code.nth(CODE_ALIGNMENT as usize - 1).map(|last| last + 1));
        let address = address.ok_or_else(|| unsupported("this many functions and labels"))?;
        self.code.insert(address, callee);
        Ok(address)
    }
}

impl<H: Host> Machine<'_, H> {
    /// Allocates and initializes every variable.
    pub(super) fn link(&mut self) -> Flow<()> {
        let module = self.module;
        self.symbols.addresses.reset(module.globals.len(), None);
        self.symbols.tables.reset(module.globals.len(), None);
        let code = self.memory.reserve(CODE_ADDRESSES + CODE_ALIGNMENT)?.next_multiple_of(CODE_ALIGNMENT);
        self.symbols.free_code = code..code + CODE_ADDRESSES - 1;

        let variables = Vec::from_iter(module.globals.entries().filter_map(|(global, data)| {
            let GlobalKind::Variable { initializer: Some(initializer), constant, .. } = data.kind else { return None };
            let name = module.global_name(global);
            let elsewhere = data.linkage == Linkage::AvailableExternally && self.memory.host.symbol(name).is_some();
            let align = data.align.unwrap_or(module.types.align(data.value_type).max(Align::at_least(16)));
            (!elsewhere && !name.starts_with(b"llvm.")).then_some((global, initializer, constant, align.bytes()))
        }));
        let size = |global| module.types.size(module.globals[global].value_type);
        let room = |total: u64, &(global, _, _, align)| total.saturating_add(size(global)).saturating_add(align + GAP);
        let mut next = self.memory.reserve(variables.iter().fold(GAP, room))? + GAP;
        let mut regions = Vec::new();
        for &(global, _, _, align) in &variables {
            let region = Region { start: next.next_multiple_of(align), size: size(global), storage: Storage::Variable };
            next = region.start + region.size + GAP;
            self.memory.register(region);
            self.symbols.addresses[global] = Some(region.start);
            regions.push(region);
        }
        for (&(global, initializer, constant, _), region) in variables.iter().zip(regions) {
            self.initialize(initializer, region.start).map_err(|stop| match stop {
                super::Stop::Error(error) => error.in_global(global).into(),
                stop => stop,
            })?;
            if constant {
                self.memory.register(Region { storage: Storage::Constant, ..region });
            }
        }
        Ok(())
    }

    /// Writes a constant of any size into zeroed memory.
    fn initialize(&mut self, constant: Constant, address: u64) -> Flow<()> {
        let module = self.module;
        let &ConstantData { ty, ref kind } = &module.constants[constant];
        match kind {
            _ if module.types.size(ty) == 0 => Ok(()),
            ConstantKind::Zero | ConstantKind::Undef => Ok(()),
            ConstantKind::Poison if module.types.size(ty) > eval::MAX_SCALARS => Ok(()),
            ConstantKind::Data(data) => self.memory.write(address, &Bytes { data: data.to_vec(), poison: Vec::new() }),
            ConstantKind::Aggregate(elements) if module.types.is_aggregate(ty) => {
                let fields = module.types.elements(ty);
                fields.zip(elements).try_for_each(|((_, offset), &element)| self.initialize(element, address + offset))
            }
            _ => {
                let value = self.constant(constant)?;
                self.memory.store(module, Operand { ty, value: &value }, address)
            }
        }
    }

    /// The value of each constant that `global`'s body uses.
    pub(super) fn constants_of(&mut self, global: Global, function: &Function) -> Flow<Rc<Column<Value, Concrete>>> {
        if let Some(table) = &self.symbols.tables[global] {
            return Ok(table.clone());
        }
        let mut table = Column::filled(function.value_count(), Concrete::Poison);
        for &value in function.operand_pool() {
            if table[value] == Concrete::Poison
                && let Some(constant) = function.as_constant(self.module, value)
            {
                table[value] = self.constant(constant)?;
            }
        }
        Ok(self.symbols.tables[global].insert(Rc::new(table)).clone())
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Flow<Concrete> {
        if let Some(value) = self.symbols.values.get(&constant) {
            return Ok(value.clone());
        } else if self.symbols.nesting == MAX_NESTING {
            return Err(unsupported(format_args!("aliases and constants that nest more than {MAX_NESTING} deep")));
        }
        self.symbols.nesting += 1;
        let value = self.evaluate_constant(constant);
        self.symbols.nesting -= 1;
        value
    }

    fn evaluate_constant(&mut self, constant: Constant) -> Flow<Concrete> {
        let module = self.module;
        let &ConstantData { ty, ref kind } = &module.constants[constant];
        let value = match *kind {
            ConstantKind::Global(global) | ConstantKind::DsoLocalEquivalent(global) | ConstantKind::NoCfi(global) => {
                self.address_of(global)?.into()
            }
            ConstantKind::Symbol(name) => self.external_function(name)?.into(),
            ConstantKind::BlockAddress(global, label) => self.symbols.place(Callee::Label(global, label), None)?.into(),
            ConstantKind::Aggregate(ref elements) => {
                Concrete::from_elements(module, ty, |index, _| self.constant(elements[index]))?
            }
            ConstantKind::Expression(ref expression) => {
                let Expression { opcode, flags, detail, ref operands, .. } = **expression;
                let values = operands.iter().map(|&operand| self.constant(operand)).collect::<Flow<Vec<_>>>()?;
                let typed = |(&operand, value)| Operand { ty: module.constants[operand].ty, value };
                let operands = Vec::from_iter(operands.iter().zip(&values).map(typed));
                eval::evaluate(module, Operation { opcode, flags, detail, ty }, &operands)?
            }
            ConstantKind::Intrinsic(_) | ConstantKind::InlineAsm(_) | ConstantKind::Metadata(_) => Concrete::Word(0),
            _ if !module.types.is_sized(ty) => Concrete::Word(0),
            _ => return Ok(Concrete::of_constant(module, constant)?),
        };
        self.symbols.values.insert(constant, value.clone());
        Ok(value)
    }

    pub(super) fn address_of(&mut self, global: Global) -> Flow<u64> {
        if let Some(address) = self.symbols.addresses[global] {
            return Ok(address);
        }
        let (host, data, name) = (self.memory.host, &self.module.globals[global], self.module.global_name(global));
        let address = match data.kind {
            GlobalKind::Function { defined: true, .. } => {
                let shape = abi::entry_shape(self.module, global);
                let entry = shape.and_then(|(stack_words, returns)| host.entry_point(global, stack_words, returns));
                self.symbols.place(Callee::Defined(global), entry)?
            }
            GlobalKind::Alias { target } => defined(&self.constant(target)?, "an alias")?,
            GlobalKind::IFunc { resolver } => {
                let resolver = defined(&self.constant(resolver)?, "a resolver")?;
                defined(&self.call_with_words(resolver, &[])?, "a resolver's result")?
            }
            _ if data.linkage == Linkage::ExternWeak && host.symbol(name).is_none() => 0,
            GlobalKind::Function { .. } => self.external_function(self.module.string(name))?,
            // Only its address matters, and the program's start files would define it.
            _ if name == b"__dso_handle" => self.symbols.place(Callee::Foreign, None)?,
            _ => host.symbol(name).ok_or_else(|| error!("undefined symbol `{}`", String::from_utf8_lossy(name)))?,
        };
        self.symbols.addresses[global] = Some(address);
        Ok(address)
    }

    /// A missing function is an error only if it is called.
    pub(super) fn external_function(&mut self, name: Str) -> Flow<u64> {
        if let Some(&address) = self.symbols.external.get(&name) {
            return Ok(address);
        }
        let found = self.memory.host.symbol(self.module.text(name));
        let address = match (Routine::named(self.module.text(name)), found) {
            (Some(routine), found) => {
                // A library may give two names one address, as glibc does `memcpy` and `memmove`.
                let unshared = found.filter(|address| !self.symbols.code.contains_key(address));
                self.symbols.place(Callee::Routine(routine, name), unshared)?
            }
            (None, Some(address)) => address,
            (None, None) => self.symbols.place(Callee::Missing(name), None)?,
        };
        self.symbols.external.insert(name, address);
        Ok(address)
    }
}
