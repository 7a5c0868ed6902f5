//! What stands between the constructors of [`Build`](super::Build) and a function's rows: checks and folding.

use super::handles::Scope;
use super::{Access, Block, Flags, Global, Opcode, Ordering, Result, Value};
use pilaster_ir::{self as ir, Operation, SmallVec};

pub type Operands = SmallVec<[ir::Value; 8]>;

/// Somewhere to put rows. It is private, which seals `Build` and keeps these methods from those who use that.
pub(super) trait Sink {
    fn scope(&self) -> Scope<'_>;
    /// For adding values.
    fn parts(&mut self) -> (&ir::Module, &mut ir::Function);
    fn next_flags(&mut self) -> &mut Flags;
    fn new_block(&mut self) -> ir::Block;
    /// Reserves memory once, wherever the next row would go.
    fn new_slot(&mut self, allocation: ir::Allocation) -> ir::Value;
    /// Places a row that has been checked.
    fn place(
        &mut self,
        operation: Operation,
        operands: &[ir::Value],
        targets: &[ir::Block],
    ) -> Result<Option<ir::Value>>;

    /// Whether a constant may stand for the next row.
    fn may_fold(&self) -> bool {
        true
    }

    /// Hears of each intrinsic that the module is about to get.
    fn note_intrinsic(&mut self, _name: &str) {}
}

/// A row that a constructor has put together.
pub struct Draft {
    pub operation: Operation,
    pub operands: Operands,
    pub targets: SmallVec<[ir::Block; 2]>,
}

impl Draft {
    #[inline]
    pub fn new(opcode: Opcode, ty: ir::Type, operands: &[ir::Value]) -> Draft {
        Draft {
            operation: Operation::new(opcode, ty),
            operands: SmallVec::from_slice(operands),
            targets: SmallVec::new(),
        }
    }

    #[inline]
    pub fn with(mut self, detail: impl Into<ir::Detail>) -> Draft {
        self.operation.detail = detail.into();
        self
    }

    #[inline]
    pub fn to(mut self, scope: &Scope<'_>, targets: impl IntoIterator<Item = Block>) -> Result<Draft> {
        for target in targets {
            self.targets.push(scope.block(target)?);
        }
        Ok(self)
    }
}

/// Checks the row that `draft` gives, and folds or places it. The pending flags are used up even if that fails.
#[inline(always)]
pub fn emit(sink: &mut (impl Sink + ?Sized), draft: impl FnOnce(&Scope<'_>) -> Result<Draft>) -> Result<Value> {
    let (flags, scope) = (std::mem::take(sink.next_flags()), sink.scope());
    match scope.check_module().and_then(|()| draft(&scope)) {
        Ok(ref draft) => complete(sink, draft, flags),
        Err(error) => Err(scope.place(error)),
    }
}

fn complete(sink: &mut (impl Sink + ?Sized), draft: &Draft, flags: Flags) -> Result<Value> {
    let (scope, operands, targets) = (sink.scope(), &*draft.operands, &*draft.targets);
    let (operation, stamp) = (draft.operation.with_flags(scope.flags(draft.operation, flags)?), scope.stamp);
    scope.check(operation, operands)?;
    let may_fold = sink.may_fold() && operation.ty != ir::Type::VOID && !operation.opcode.has_targets();
    let (module, function) = sink.parts();
    let result = match may_fold.then(|| ir::eval::fold(module, function, operation, operands)).flatten() {
        None => sink.place(operation, operands, targets)?,
        constant => constant,
    };
    Ok(result.map_or(Value::NOTHING, |raw| Value { raw, stamp }))
}

/// Adds the constant that `make` gives to the function's values.
#[inline]
pub fn constant(
    sink: &mut (impl Sink + ?Sized),
    make: impl FnOnce(&Scope<'_>) -> Result<(ir::Type, ir::Def)>,
) -> Result<Value> {
    let scope = sink.scope();
    scope.check_module()?;
    let (stamp, (ty, def)) = (scope.stamp, make(&scope).map_err(|error| scope.place(error))?);
    Ok(Value { raw: sink.parts().1.intern(ty, def), stamp })
}

impl Scope<'_> {
    /// `flags` with those that they imply, if `operation` can have them.
    #[inline]
    pub fn flags(&self, operation: Operation, flags: Flags) -> Result<Flags> {
        if flags == Flags::NONE {
            return Ok(flags);
        }
        let flags = flags | Flags::NUSW.when(flags.contains(Flags::INBOUNDS));
        let wrong = flags.without(operation.allowed_flags(&self.tables.module.types));
        let Some((_, flag)) = Flags::KEYWORDS.iter().find(|(flag, _)| wrong.contains(*flag)) else { return Ok(flags) };
        let (opcode, ty) = (operation.opcode.name(), self.tables.show(operation.ty));
        Err(self.error(format_args!("`{opcode}` of the type `{ty}` cannot have the flag `{flag}`")))
    }

    /// The rules that need only the row. Constructors see to those of calls, phis and terminators.
    #[inline(always)]
    fn check(&self, operation: Operation, operands: &[ir::Value]) -> Result<()> {
        let opcode = operation.opcode;
        if opcode.has_targets() || matches!(opcode, Opcode::Call | Opcode::LandingPad) {
            return Ok(());
        }
        ir::verify::operation(self.tables.module, self.function, operation, operands).map_err(|cause| {
            let types = operands.iter().map(|&operand| self.tables.show(self.function.ty(operand)).to_string());
            let (types, result) = (Vec::from_iter(types).join(", "), self.tables.show(operation.ty));
            self.error(format_args!("invalid `{}` of ({types}) to {result}: {cause}", opcode.name()))
        })
    }

    #[inline]
    pub fn operands(&self, values: impl IntoIterator<Item = Value>) -> Result<Operands> {
        let mut operands = Operands::new();
        for value in values {
            operands.push(self.operand(value)?);
        }
        Ok(operands)
    }

    /// A constant as a function's value.
    pub fn def(&self, constant: ir::Constant) -> (ir::Type, ir::Def) {
        (self.tables.module.constants[constant].ty, ir::Def::of_constant(self.tables.module, constant))
    }

    /// The detail of an access to a value of the type `ty`.
    pub fn access(&self, ty: ir::Type, access: Access) -> Result<ir::Access> {
        let types = &self.tables.module.types;
        let align = match access.align {
            Some(bytes) => ir::Align::new(bytes),
            None if access.ordering == Ordering::NotAtomic => Some(types.align(ty)),
            None => Some(ir::Align::at_least(types.size(ty))),
        };
        let Some(align) = align else { bail!("an alignment must be a power of two, up to 2^32") };
        Ok(ir::Access::plain(align).with_ordering(access.ordering))
    }

    /// A `call` or an `invoke` of the function `callee`, whose value is `address`.
    pub fn call(&self, opcode: Opcode, callee: Global, address: Value, arguments: &[Value]) -> Result<Draft> {
        let (module, callee) = (self.tables.module, self.tables.function(callee)?);
        let data = &module.globals[callee];
        let (ir::GlobalKind::Function { convention, attributes, .. }, Some((result, parameters, variadic))) =
            (data.kind, module.types.as_function(data.value_type))
        else {
            unreachable!("a function has a function's type")
        };
        let (name, given, named) = (self.tables.name(callee), arguments.len(), parameters.len());
        let least = if variadic { "at least " } else { "" };
        ensure!(
            given == named || (variadic && given > named),
            "@{name} takes {least}{named} arguments, but got {given}"
        );
        for (index, (&argument, &ty)) in arguments.iter().zip(parameters).enumerate() {
            self.operand_of(argument, ty, format_args!("parameter {index} of @{name}"))?;
        }
        let passing = &module.attributes[attributes];
        let attributes = module.attributes.list(ir::AttributeSet::EMPTY, passing.result, &passing.parameters);
        let site =
            ir::CallSiteData { attributes, convention, fixed: variadic.then_some(named as u32), ..Default::default() };
        let operands = self.operands(arguments.iter().copied().chain([address]))?;
        Ok(Draft::new(opcode, result, &operands).with(module.call_sites.intern(site)))
    }
}
