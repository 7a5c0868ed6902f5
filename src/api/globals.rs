//! Declaring a module's functions and variables, and giving them their properties.

use super::handles::Tables;
use super::{Error, Global, Module, Result, Type};
use pilaster_ir::{self as ir, AttributeKind, AttributeValue, GlobalKind, Payload, TypeKind};

/// Who can refer to a definition, and what happens if another object has one of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Linkage {
    /// Anyone can, and a second definition is an error. Every global with a name starts so.
    External,
    /// Only this module can, so it goes if nothing there uses it.
    Internal,
    /// An external definition takes its place, so it is never inlined.
    Weak,
    /// All definitions are the same, and the linker keeps one. It goes if nothing in this module uses it.
    LinkOnceOdr,
}

/// The part of a function, or of a call, that an attribute is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Slot {
    /// The whole, as with `nounwind`.
    Function,
    /// What it returns, as with `zeroext`.
    Result,
    /// The parameter with this index, from 0.
    Parameter(usize),
}

/// An attribute, by its name in LLVM's LangRef.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Attribute<'a> {
    /// One without a value, such as `noinline` or `signext`.
    Keyword(&'a str),
    /// One with a number, such as `align` or `dereferenceable`.
    Int(&'a str, u64),
    /// One with a type, such as `byval` or `sret`.
    Type(&'a str, Type),
    /// A `"key"="value"` pair, such as `"frame-pointer"="all"`.
    Text(&'a str, &'a str),
}

/// What a variable holds when the program starts. It is read as a value of the variable's type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Initializer<'a> {
    /// Zero bytes, for any type.
    Zero,
    /// An integer, which must fit as signed or as unsigned.
    Int(i64),
    /// The nearest float.
    Float(f64),
    /// An array of bytes, or of wider integers or floats as they lie in memory.
    Bytes(&'a [u8]),
    /// A pointer to a function or a variable.
    Address(Global),
    /// Each field of a struct, element of an array or lane of a vector.
    Elements(&'a [Initializer<'a>]),
}

/// Functions.
impl Module {
    /// Declares a function with C's calling convention, or finds the one of this name and type.
    ///
    /// It can be called at once. Unless [`define`](Self::define) gives it a body, the linker or the JIT must find it.
    /// An `i1` is passed as C's `bool`; for C's `char` and `short`, add `signext` or `zeroext`.
    pub fn declare(&mut self, name: &str, result: Type, parameters: &[Type]) -> Result<Global> {
        self.declare_function(name, result, parameters, false)
    }

    /// As [`declare`](Self::declare), for a function such as `printf` that takes more arguments after `parameters`.
    pub fn declare_variadic(&mut self, name: &str, result: Type, parameters: &[Type]) -> Result<Global> {
        self.declare_function(name, result, parameters, true)
    }

    fn declare_function(&mut self, name: &str, result: Type, parameters: &[Type], variadic: bool) -> Result<Global> {
        let tables = self.tables();
        let result = tables.result(result)?;
        let parameters = parameters.iter().map(|&ty| tables.sized(ty)).collect::<Result<Box<[_]>>>()?;
        let attributes = tables.attributes_of_c(result, &parameters);
        let ty =
            tables.module.types.checked(TypeKind::Function { result, parameters, variadic }).map_err(Error::new)?;
        let kind =
            GlobalKind::Function { defined: false, convention: ir::Convention::C, attributes, personality: None };
        self.find_or_add(name, ty, kind)
    }

    /// Adds an attribute to a function, or replaces its value. Calls that are built from now on repeat those of the
    /// parameters and the result.
    pub fn add_attribute(&mut self, function: Global, slot: Slot, attribute: Attribute<'_>) -> Result<()> {
        let (tables, global) = (self.tables(), self.tables().function(function)?);
        let (table, data) = (&tables.module.attributes, &tables.module.globals[global]);
        let count = tables.module.types.as_function(data.value_type).map_or(0, |(_, parameters, _)| parameters.len());
        let old = &table[data.attributes()];
        let mut sets =
            Vec::from_iter([old.function, old.result].into_iter().chain((0..count).map(|at| old.parameter(at))));
        let set = match slot {
            Slot::Function => &mut sets[0],
            Slot::Result => &mut sets[1],
            Slot::Parameter(index) if index < count => &mut sets[2 + index],
            Slot::Parameter(index) => bail!("@{} has no parameter {index}", tables.name(global)),
        };
        *set = table.set(tables.with_attribute(table[*set].clone(), attribute)?);
        let (list, inlines) =
            (table.list(sets[0], sets[1], &sets[2..]), table[sets[0]].has(AttributeKind::AlwaysInline));
        let state = self.state_mut();
        if let GlobalKind::Function { attributes, .. } = &mut state.program.module.globals[global].kind {
            *attributes = list;
        }
        state.needs_essentials |= inlines;
        state.needs_check = true;
        state.wear += sets.len();
        Ok(())
    }

    /// Names the routine, such as `__gxx_personality_v0`, that decides which landing pads of `function` an exception enters.
    pub fn set_personality(&mut self, function: Global, routine: Global) -> Result<()> {
        let (tables, global) = (self.tables(), self.tables().function(function)?);
        let address = tables.module.global_address(tables.function(routine)?);
        if let GlobalKind::Function { personality, .. } = &mut self.state_mut().program.module.globals[global].kind {
            *personality = Some(address);
        }
        Ok(())
    }

    /// Sets the linkage of a function or a variable, which must be defined by the time the module is compiled.
    pub fn set_linkage(&mut self, global: Global, linkage: Linkage) -> Result<()> {
        let global = self.tables().global(global)?;
        self.state_mut().needs_check = true;
        self.state_mut().program.module.globals[global].linkage = match linkage {
            Linkage::External => ir::Linkage::External,
            Linkage::Internal => ir::Linkage::Internal,
            Linkage::Weak => ir::Linkage::Weak,
            Linkage::LinkOnceOdr => ir::Linkage::LinkOnceOdr,
        };
        Ok(())
    }
}

/// Variables.
impl Module {
    /// Declares a global variable, or finds the one of this name and type. Unless it is defined, the linker or the JIT
    /// must find it.
    pub fn declare_variable(&mut self, name: &str, ty: Type) -> Result<Global> {
        self.find_or_add(name, self.tables().sized(ty)?, variable(None, false))
    }

    /// Gives a variable its memory in this module, and its first value.
    pub fn define_variable(&mut self, global: Global, initializer: Initializer<'_>) -> Result<()> {
        self.initialize(global, initializer, false)
    }

    /// As [`define_variable`](Self::define_variable), for one that is never written, so that loads of it can be folded.
    pub fn define_constant(&mut self, global: Global, initializer: Initializer<'_>) -> Result<()> {
        self.initialize(global, initializer, true)
    }

    /// A constant without a name that holds `text` and then a zero byte, as a string literal does in C.
    pub fn c_string(&mut self, text: impl AsRef<[u8]>) -> Global {
        let (module, bytes) = (self.tables().module, [text.as_ref(), &[0]].concat());
        let (len, ty) = (bytes.len(), module.types.array(ir::Type::I8, bytes.len() as u64));
        let data = ir::GlobalData::new(ir::Name::default(), ty, variable(Some(module.data(ty, bytes.into())), true));
        self.state_mut().wear += len;
        self.add(ir::GlobalData { linkage: ir::Linkage::Private, unnamed_addr: ir::UnnamedAddr::Global, ..data })
    }

    fn initialize(&mut self, global: Global, initializer: Initializer<'_>, is_constant: bool) -> Result<()> {
        let (tables, global) = (self.tables(), self.tables().global(global)?);
        let data = &tables.module.globals[global];
        let constant = match data.kind {
            GlobalKind::Variable { initializer: None, .. } => tables.constant(data.value_type, initializer),
            GlobalKind::Variable { .. } => Err(Error::new("the variable is defined already")),
            _ => Err(Error::new("only a variable has an initializer")),
        };
        let constant = constant.map_err(|error| error.within(tables.module, global))?;
        let (size, state) = (tables.module.types.size(data.value_type), self.state_mut());
        state.wear = state.wear.saturating_add(size.min(u32::MAX.into()) as usize);
        state.program.module.globals[global].kind = variable(Some(constant), is_constant);
        Ok(())
    }

    fn find_or_add(&mut self, name: &str, ty: ir::Type, kind: GlobalKind) -> Result<Global> {
        ensure!(!name.is_empty() && !name.contains(['\0', '\x01']), "{name:?} cannot be the name of a symbol");
        ensure!(!name.starts_with("llvm."), "the name @{name} is reserved; call an intrinsic with `Build::intrinsic`");
        let tables = self.tables();
        if let Some(&known) = self.state().by_name.get(name.as_bytes()) {
            let old = tables.module.globals[known].value_type;
            ensure!(old == ty, "@{name} is declared as `{}`, not as `{}`", tables.show(old), tables.show(ty));
            return Ok(tables.wrap_global(known));
        }
        let state = self.state_mut();
        state.by_name.insert(name.as_bytes().into(), state.program.module.globals.next_key());
        state.wear += name.len();
        let name = state.program.module.add_name(name.as_bytes());
        Ok(self.add(ir::GlobalData::new(name, ty, kind)))
    }

    fn add(&mut self, data: ir::GlobalData) -> Global {
        let program = &mut self.state_mut().program;
        program.bodies.push(None);
        let global = program.module.globals.push(data);
        self.tables().wrap_global(global)
    }
}

fn variable(initializer: Option<ir::Constant>, constant: bool) -> GlobalKind {
    GlobalKind::Variable { initializer, constant, externally_initialized: false }
}

pub(super) fn attribute_kind(name: &str) -> Result<AttributeKind> {
    AttributeKind::from_name(name.as_bytes()).ok_or_else(|| Error::new(format_args!("no attribute is named `{name}`")))
}

impl Tables<'_> {
    pub fn function(self, global: Global) -> Result<ir::Global> {
        let global = self.global(global)?;
        ensure!(self.module.globals[global].is_function(), "@{} is not a function", self.name(global));
        Ok(global)
    }

    /// A type that a call can yield.
    pub fn result(self, ty: Type) -> Result<ir::Type> {
        if ty == Type::VOID { Ok(ir::Type::VOID) } else { self.sized(ty) }
    }

    /// C widens a `bool` to a byte.
    pub fn attributes_of_c(self, result: ir::Type, parameters: &[ir::Type]) -> ir::AttributeList {
        if result != ir::Type::I1 && !parameters.contains(&ir::Type::I1) {
            return ir::AttributeList::EMPTY;
        }
        let (table, none) = (&self.module.attributes, ir::AttributeSet::EMPTY);
        let extended = table.set(ir::Attributes::default().with(AttributeKind::ZeroExt));
        let set = |&ty: &ir::Type| if ty == ir::Type::I1 { extended } else { none };
        table.list(none, set(&result), &Vec::from_iter(parameters.iter().map(set)))
    }

    fn with_attribute(self, mut set: ir::Attributes, attribute: Attribute<'_>) -> Result<ir::Attributes> {
        let (name, payload, value) = match attribute {
            Attribute::Keyword(name) => (name, Payload::None, AttributeValue::None),
            Attribute::Int(name, number) => (name, Payload::Int, AttributeValue::Int(number)),
            Attribute::Type(name, ty) => (name, Payload::Type, AttributeValue::Type(self.sized(ty)?)),
            Attribute::Text(key, value) => {
                set.set_string(self.module.string(key.as_bytes()), self.module.string(value.as_bytes()));
                return Ok(set);
            }
        };
        let kind = attribute_kind(name)?;
        let wanted = match kind.payload() {
            Payload::None => "no value",
            Payload::Int => "a number",
            Payload::Type => "a type",
            Payload::Range | Payload::RangeList => "a range, which only bitcode and text can give",
        };
        ensure!(kind.payload() == payload, "the attribute `{name}` takes {wanted}");
        set.set(kind, value);
        Ok(set)
    }

    /// Its recursion is bounded by the depth of `ty`.
    fn constant(self, ty: ir::Type, initializer: Initializer<'_>) -> Result<ir::Constant> {
        let (module, types, shown) = (self.module, &self.module.types, self.show(ty));
        Ok(match initializer {
            Initializer::Zero => module.zero(ty),
            Initializer::Int(number) => self.check_int(ty, number).map(|()| module.int(ty, number))?,
            Initializer::Float(number) => self.float(ty, number)?,
            Initializer::Bytes(bytes) => {
                let is_data =
                    matches!(*types.kind(ty), TypeKind::Array { element, .. } if ir::is_data_element(element));
                ensure!(
                    is_data && types.size(ty) == bytes.len() as u64,
                    "`{shown}` is no array of {} bytes",
                    bytes.len()
                );
                module.data(ty, bytes.into())
            }
            Initializer::Address(global) => {
                let address = module.global_address(self.global(global)?);
                ensure!(module.constants[address].ty == ty, "`{shown}` cannot hold an address");
                address
            }
            Initializer::Elements(elements) => {
                let count = elements.len();
                ensure!(types.element_count(ty) == Some(count as u64), "`{shown}` does not have {count} elements");
                let typed = (0..).map_while(|index| types.element(ty, index)).zip(elements);
                let constants = typed.map(|((ty, _), &element)| self.constant(ty, element));
                module.aggregate(ty, &constants.collect::<Result<Vec<_>>>()?)
            }
        })
    }
}
