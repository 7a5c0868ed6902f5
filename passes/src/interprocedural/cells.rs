//! Numbers the parameters and results that a pass follows across calls.

use crate::inline::direct_callee;
use pilaster_ir::*;

entity! {
    /// A parameter or the result of a function.
    pub Cell
}

pub struct Cells {
    of: Column<Global, (Run<Cell>, Option<Cell>)>,
    count: usize,
}

impl Cells {
    /// `follows` says of each function with a body whether its parameters get cells, and whether its result does.
    pub fn new(program: &Program, follows: impl Fn(Global) -> [bool; 2]) -> Self {
        let (module, mut count) = (&program.module, 0);
        let of = program.bodies.entries().map(|(global, body)| {
            let signature = body.as_ref().and_then(|_| module.types.as_function(module.globals[global].value_type));
            let Some((result, parameters, _)) = signature else { return (Run::EMPTY, None) };
            let ([has_parameters, has_result], first) = (follows(global), count);
            let end = first + if has_parameters { parameters.len() } else { 0 };
            let result = (has_result && result != Type::VOID).then(|| Cell::new(end));
            count = end + usize::from(result.is_some());
            (Run::new(first, end), result)
        });
        Self { of: of.collect(), count }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn parameters(&self, global: Global) -> Run<Cell> {
        self.of[global].0
    }

    pub fn parameter(&self, global: Global, index: usize) -> Option<Cell> {
        let all = self.parameters(global).indices();
        (index < all.len()).then(|| Cell::new(all.start + index))
    }

    pub fn result(&self, global: Global) -> Option<Cell> {
        self.of[global].1
    }

    /// The cell that `value` comes from, in `body`, which is that of `global`.
    pub fn of_value(&self, module: &Module, global: Global, body: &Function, value: Value) -> Option<Cell> {
        match body.def(value) {
            Def::Argument(index) => self.parameter(global, index as usize),
            Def::Inst(inst) if matches!(body.opcode(inst), Opcode::Call | Opcode::Invoke) => {
                self.result(direct_callee(module, body, inst)?)
            }
            _ => None,
        }
    }
}
