//! Constant expressions that typed pointers needed, and those that LLVM 22 has only as instructions.

use crate::*;
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Whether LLVM 22 has no constant expression with this opcode.
pub fn is_outdated(opcode: Opcode) -> bool {
    use Opcode::*;
    !matches!(
        opcode,
        Add | Sub
            | Xor
            | Trunc
            | PtrToInt
            | PtrToAddr
            | IntToPtr
            | BitCast
            | AddrSpaceCast
            | Gep
            | ExtractElement
            | InsertElement
            | ShuffleVector
    )
}

/// Interns an expression of type `ty`, or gives its first operand if it only changed a pointer's type.
pub fn expression(module: &Module, ty: Type, expression: Expression) -> Constant {
    let is_zero = |&index: &Constant| module.constants[index].kind == ConstantKind::Int(0);
    match *expression.operands {
        [first, ref indices @ ..]
            if matches!(expression.opcode, Opcode::BitCast | Opcode::Gep)
                && module.constants[first].ty == ty
                && expression.in_range.is_none()
                && indices.iter().all(is_zero) =>
        {
            first
        }
        _ => module.constant(ty, ConstantKind::Expression(Box::new(expression))),
    }
}

/// Refuses an outdated expression outside a body, where there is no place for instructions.
pub fn check_initializers(module: &Module) -> Result<()> {
    let mut search = Search::default();
    for (global, data) in module.globals.entries() {
        if let Some(opcode) = data.constants().find_map(|constant| search.outdated(module, constant)) {
            return Err(error!("an initializer cannot hold a constant `{}`", opcode.name()).in_global(global));
        }
    }
    Ok(())
}

/// Finds outdated expressions, and visits a constant that is shared only once.
#[derive(Default)]
struct Search(HashMap<Constant, Option<Opcode>>);

impl Search {
    fn outdated(&mut self, module: &Module, constant: Constant) -> Option<Opcode> {
        match &module.constants[constant].kind {
            ConstantKind::Expression(expression) if is_outdated(expression.opcode) => return Some(expression.opcode),
            _ if module.parts(constant).is_empty() => return None,
            _ => {}
        }
        if let Some(&known) = self.0.get(&constant) {
            return known;
        }
        let found = module.parts(constant).iter().find_map(|&part| self.outdated(module, part));
        self.0.insert(constant, found);
        found
    }
}

/// Computes a function's outdated constants at its entry, which dominates every use.
pub(super) struct Expander {
    search: Search,
    outdated: Vec<(Value, Constant)>,
    expanded: HashMap<Constant, Value>,
}

impl Expander {
    pub(super) fn new(module: &Module, function: &Function) -> Self {
        let mut search = Search::default();
        let outdated = function.values().filter_map(|value| match function.def(value) {
            Def::Constant(constant) => search.outdated(module, constant).map(|_| (value, constant)),
            _ => None,
        });
        Self { outdated: outdated.collect(), search, expanded: HashMap::default() }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.outdated.is_empty()
    }

    pub(super) fn expand(&mut self, builder: &mut Builder<'_, '_>) -> Result<()> {
        (0..self.outdated.len()).try_for_each(|index| self.value(builder, self.outdated[index].1).map(drop))
    }

    pub(super) fn replace_uses(&self, function: &mut Function) {
        if !self.is_idle() {
            let mut replacement = Column::<Value, Value>::from_iter(function.values());
            self.outdated.iter().for_each(|(value, constant)| replacement[*value] = self.expanded[constant]);
            function.map_operands(|value| replacement[value]);
        }
    }

    fn value(&mut self, builder: &mut Builder<'_, '_>, constant: Constant) -> Result<Value> {
        let module = builder.module();
        if self.search.outdated(module, constant).is_none() {
            return Ok(builder.constant(constant));
        } else if let Some(&value) = self.expanded.get(&constant) {
            return Ok(value);
        }
        let parts = module.parts(constant).iter().map(|&part| self.value(builder, part)).collect::<Result<Vec<_>>>()?;
        let ConstantData { ty, kind } = &module.constants[constant];
        let value = match kind {
            ConstantKind::Expression(expression) => {
                let Expression { opcode, flags, detail, .. } = **expression;
                if opcode.effects().intersects(Effects::TRAPS) {
                    let divisor = parts.get(1).and_then(|&divisor| builder.function().as_int(divisor));
                    let safe = divisor.is_some_and(|divisor| divisor != 0 && divisor != -1);
                    ensure!(safe, "a constant `{}` that may trap is not supported", opcode.name());
                }
                builder.compute(Operation { opcode, flags, detail, ty: *ty }, &parts)
            }
            ConstantKind::Aggregate(_) => {
                let (empty, is_vector) = (builder.poison(*ty), module.types.as_vector(*ty).is_some());
                (0..).zip(parts).fold(empty, |whole, (index, part)| match is_vector {
                    true => builder.insert_lane(whole, part, index),
                    false => builder.insert_value(whole, part, &[index]),
                })
            }
            _ => bail!("a scalable vector holds a constant expression that LLVM 22 lacks"),
        };
        self.expanded.insert(constant, value);
        Ok(value)
    }
}
