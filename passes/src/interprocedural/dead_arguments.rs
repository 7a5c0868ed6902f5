//! Takes from local functions the parameters and results that nothing needs, even if they are passed along. Linear.

use super::cells::{Cell, Cells};
use super::references::References;
use super::{calls, is_transparent};
use crate::dce;
use crate::inline::direct_callee;
use crate::schedule::{self, Scheduler};
use crate::signatures::{has_parameter_with, without};
use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::AttributeKind::*;
use pilaster_ir::analysis::Groups;
use pilaster_ir::*;

struct Needs {
    cells: Cells,
    live: Column<Cell, bool>,
}

pub fn run(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let (references, module) = (References::of(scheduler, program)?, &program.module);
    let cells =
        Cells::new(program, |global| [references.is_only_called(module, global) && may_change(module, global); 2]);
    let uses = scheduler
        .map(program, &schedule::definitions(program), |_, global, body| Ok(find_uses(module, &cells, global, body)))?;
    let uses = uses.iter().flat_map(|(_, uses)| uses);
    let mut pending = Vec::from_iter(uses.clone().filter(|(user, _)| user.is_none()).map(|&(_, used)| used));
    let mut inputs = Groups::<Cell, Cell>::default();
    inputs.rebuild(cells.count(), uses.filter_map(|&(user, used)| Some((user?, used))));
    let mut live = Column::filled(cells.count(), false);
    while let Some(cell) = pending.pop() {
        if !core::mem::replace(&mut live[cell], true) {
            pending.extend(&inputs[cell]);
        }
    }

    let needs = Needs { cells, live };
    let shrinks = Column::<Global, bool>::from_iter(module.globals.keys().map(|global| needs.shrinks(global)));
    let is_affected = |&global: &Global| shrinks[global] || references.from[global].iter().any(|call| shrinks[call.to]);
    let affected = Vec::from_iter(schedule::definitions(program).into_iter().filter(is_affected));
    let bodies = scheduler.map(program, &affected, |worker, global, body| {
        worker.function.copy_from(body);
        needs.rewrite(module, global, &mut worker.function, &mut worker.scratch.edit);
        if is_transparent(module, global) {
            dce::sweep(module, &mut worker.scratch.dce, &mut worker.function);
        }
        Ok(Box::new(worker.function.compact_copy()))
    })?;
    bodies.into_iter().for_each(|(global, body)| program.bodies[global] = Some(body));
    shrinks.keys().filter(|&global| shrinks[global]).for_each(|global| needs.redeclare(&mut program.module, global));
    Ok(!affected.is_empty())
}

/// Whether nothing but calls depends on the function's type.
fn may_change(module: &Module, global: Global) -> bool {
    let (data, own) = (&module.globals[global], module.function_attributes(global));

    is_transparent(module, global)
        && module.types.as_function(data.value_type).is_some_and(|(_, _, variadic)| !variadic)
        && !own.has(AllocSize)
        && !own.has(AllocKind)
        && !has_parameter_with(module, global, &[InAlloca, Preallocated, SwiftError])
}

/// For each use of a cell, the cell that it is only passed on to, if there is one.
fn find_uses(module: &Module, cells: &Cells, global: Global, body: &Function) -> Vec<(Option<Cell>, Cell)> {
    let mut sources = Column::filled(body.value_count(), None);
    let mut uses = Vec::new();
    for value in body.arguments().iter().copied().chain(calls(body).filter_map(|call| body.dest(call))) {
        sources[value] = cells.of_value(module, global, body, value);
    }
    for inst in body.insts() {
        let is_call = matches!(body.opcode(inst), Opcode::Call | Opcode::Invoke);
        let callee = is_call.then(|| direct_callee(module, body, inst)).flatten();
        // Both ends of such a call must keep their types.
        if is_call && module.call_sites[body.call(inst).site].tail == Tail::Must {
            let all = callee.into_iter().chain([global]).flat_map(|end| cells.parameters(end).chain(cells.result(end)));
            uses.extend(all.map(|cell| (None, cell)));
        }
        for (index, &operand) in body.operands(inst).iter().enumerate() {
            let Some(used) = sources[operand] else { continue };
            let user = match callee {
                Some(callee) => cells.parameter(callee, index),
                None => cells.result(global).filter(|_| body.opcode(inst) == Opcode::Ret),
            };
            uses.push((user, used));
            sources[operand] = user.map(|_| used);
        }
    }
    uses
}

impl Needs {
    fn shrinks(&self, global: Global) -> bool {
        self.cells.parameters(global).chain(self.cells.result(global)).any(|cell| !self.live[cell])
    }

    fn loses_result(&self, global: Global) -> bool {
        self.cells.result(global).is_some_and(|cell| !self.live[cell])
    }

    /// `items`, of which the first stand for the parameters of `global`, without those that go.
    fn kept<T: Copy>(&self, global: Global, items: &[T]) -> SmallVec<[T; 8]> {
        let stays = |index| self.cells.parameter(global, index).is_none_or(|cell| self.live[cell]);
        items.iter().enumerate().filter(|&(index, _)| stays(index)).map(|(_, &item)| item).collect()
    }

    /// The attributes of `global` or of a call of it, for its new type.
    fn attributes(&self, module: &Module, global: Global, list: AttributeList) -> AttributeList {
        let (table, list) = (&module.attributes, &module.attributes[list]);

        let parameters = self.kept(global, &list.parameters).into_iter().map(|set| without(table, set, &[Returned]));
        let result = if self.loses_result(global) { AttributeSet::EMPTY } else { list.result };
        table.list(without(table, list.function, &[AllocSize]), result, &Vec::from_iter(parameters))
    }

    fn rewrite(&self, module: &Module, global: Global, function: &mut Function, storage: &mut EditStorage) {
        let rows = function.insts();
        let mut editor = Editor::new(module, function, storage);
        for inst in rows {
            match editor.opcode(inst) {
                Opcode::Ret if self.loses_result(global) => {
                    editor.rewrite(inst, editor.operation(inst), &[], &[]);
                }
                Opcode::Call | Opcode::Invoke => {
                    if let Some(callee) = direct_callee(module, &editor, inst).filter(|&callee| self.shrinks(callee)) {
                        self.rewrite_call(&mut editor, inst, callee);
                    }
                }
                _ => {}
            }
        }
        editor.commit();
        function.set_arguments(&self.kept(global, function.arguments()));
    }

    fn rewrite_call(&self, editor: &mut Editor<'_, '_>, call: Inst, callee: Global) {
        let (module, opcode) = (editor.module(), editor.opcode(call));
        let mut site = module.call_sites[editor.function().call(call).site].clone();
        site.attributes = self.attributes(module, callee, site.attributes);
        let (operation, dest) = match self.loses_result(callee) {
            true => (Operation::new(opcode, Type::VOID), None),
            false => (editor.operation(call), editor.dest(call)),
        };
        let (operands, targets) =
            (self.kept(callee, editor.operands(call)), SmallVec::<[Block; 2]>::from_slice(editor.targets(call)));
        editor.before(call).insert(dest, operation.with_detail(module.call_sites.intern(site)), &operands, &targets);
        editor.erase(call);
    }

    fn redeclare(&self, module: &mut Module, global: Global) {
        let data = &module.globals[global];
        let (result, parameters, _) = module.types.as_function(data.value_type).expect("it is a function");
        let result = if self.loses_result(global) { Type::VOID } else { result };
        let ty = module.types.function(result, &self.kept(global, parameters), false);
        let list = self.attributes(module, global, data.attributes());
        module.globals[global].value_type = ty;
        if let GlobalKind::Function { attributes, .. } = &mut module.globals[global].kind {
            *attributes = list;
        }
    }
}
