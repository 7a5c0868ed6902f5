//! Carries constants into the parameters of local functions, and out of results.
//!
//! Each body is reduced to flows between parameters, results and constants, which one worklist solves. The functions
//! that gain a constant are simplified, and the flows that are left may then agree on more. Linear in each round.

use super::cells::{Cell, Cells};
use super::references::References;
use super::{calls, is_exact, is_transparent, simplify_each};
use crate::inline::direct_callee;
use crate::schedule::{self, Scheduler};
use alloc::vec::Vec;
use pilaster_ir::analysis::Groups;
use pilaster_ir::*;

/// How often simplification gets to rule out flows.
const MAX_ROUNDS: usize = 3;
/// The values that a flow may pass or start from, with phis and selects looked through.
const MAX_SOURCES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unreached,
    Constant(Def),
    Varying,
}

#[derive(Clone, Copy)]
enum Source {
    Fixed(State),
    Cell(Cell),
}

pub fn run(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let references = References::of(scheduler, program)?;
    let cells = Cells::new(program, |global| {
        let is_open = is_transparent(&program.module, global) && references.to[global].calls > 0;
        [is_open && references.is_only_called(&program.module, global), is_open && is_exact(&program.module, global)]
    });
    let mut flows = Column::<Global, Vec<(Source, Cell)>>::filled(program.bodies.len(), Vec::new());
    let mut known = Column::filled(cells.count(), State::Unreached);
    let (mut stale, mut changed) = (schedule::definitions(program), false);
    for _ in 0..MAX_ROUNDS {
        let module = &program.module;
        for (global, found) in
            scheduler.map(program, &stale, |_, global, body| Ok(find_flows(module, &cells, global, body)))?
        {
            flows[global] = found;
        }
        let before = core::mem::replace(&mut known, solve(cells.count(), &flows));
        let is_new = |cell: Cell| matches!(known[cell], State::Constant(_)) && known[cell] != before[cell];
        let gains = |&global: &Global| {
            let mut callees = references.from[global].iter().filter(|reference| reference.calls > 0);
            cells.parameters(global).any(is_new) || callees.any(|call| cells.result(call.to).is_some_and(is_new))
        };
        let gainers = Vec::from_iter(schedule::definitions(program).into_iter().filter(gains));
        stale = simplify_each(scheduler, program, &gainers, |module, global, function| {
            substitute(module, &cells, &known, global, function)
        })?;
        if stale.is_empty() {
            break;
        }
        changed = true;
    }
    Ok(changed)
}

fn find_flows(module: &Module, cells: &Cells, global: Global, body: &Function) -> Vec<(Source, Cell)> {
    let mut flows = Vec::new();
    let mut add = |value, to: Cell, is_followed: bool| {
        let sources = is_followed.then(|| sources(module, cells, global, body, value)).flatten();
        let sources = sources.unwrap_or_else(|| SmallVec::from_slice(&[Source::Fixed(State::Varying)]));
        flows.extend(sources.into_iter().map(|source| (source, to)));
    };
    for call in calls(body) {
        let Some(callee) = direct_callee(module, body, call) else { continue };
        for (index, (cell, &argument)) in cells.parameters(callee).zip(body.operands(call)).enumerate() {
            // A global's address in the place of an argument would belie `memory(argmem: ...)`.
            let is_followed = !module.types.is_pointer(module.types.scalar(body.ty(argument)))
                || (body.call_memory(module, call) == MemoryEffects::ANY && !is_special(module, callee, index));
            add(argument, cell, is_followed);
        }
    }
    if let Some(result) = cells.result(global) {
        let returns =
            body.blocks().map(|block| body.terminator(block)).filter(|&inst| body.opcode(inst) == Opcode::Ret);
        returns.for_each(|inst| add(body.operand(inst, 0), result, true));
    }
    flows
}

/// Whether the parameter is not simply the pointer that was passed.
fn is_special(module: &Module, callee: Global, index: usize) -> bool {
    use AttributeKind::*;
    let attributes = module.attributes.of_parameter(module.globals[callee].attributes(), index);
    [ByVal, InAlloca, Preallocated, SwiftError].into_iter().any(|kind| attributes.has(kind))
}

/// All that `value` can be, unless it may be anything.
fn sources(
    module: &Module,
    cells: &Cells,
    global: Global,
    body: &Function,
    value: Value,
) -> Option<SmallVec<[Source; 2]>> {
    let (mut values, mut sources) = (SmallVec::<[Value; MAX_SOURCES]>::from_slice(&[value]), SmallVec::new());
    let mut next = 0;
    while let Some(&value) = values.get(next) {
        next += 1;
        match body.def(value) {
            Def::Inst(inst) if let opcode @ (Opcode::Phi | Opcode::Select) = body.opcode(inst) => {
                for &input in &body.operands(inst)[usize::from(opcode == Opcode::Select)..] {
                    if !values.contains(&input) {
                        (values.len() < MAX_SOURCES).then(|| values.push(input))?;
                    }
                }
            }
            Def::Inst(_) | Def::Argument(_) | Def::Unset => {
                sources.push(Source::Cell(cells.of_value(module, global, body, value)?))
            }
            Def::Undef | Def::Poison => {}
            def => sources.push(Source::Fixed(State::Constant(def))),
        }
    }
    Some(sources)
}

fn solve(count: usize, flows: &[Vec<(Source, Cell)>]) -> Column<Cell, State> {
    let (mut known, mut pending, mut edges) = (Column::filled(count, State::Unreached), Vec::new(), Vec::new());
    for &(source, to) in flows.iter().flatten() {
        match source {
            Source::Fixed(state) => pending.push((state, to)),
            Source::Cell(from) => edges.push((from, to)),
        }
    }
    let mut successors = Groups::<Cell, Cell>::default();
    successors.rebuild(count, edges.iter().copied());
    while let Some((state, cell)) = pending.pop() {
        if known[cell] != state && known[cell] != State::Varying {
            known[cell] = if known[cell] == State::Unreached { state } else { State::Varying };
            pending.extend(successors[cell].iter().map(|&next| (known[cell], next)));
        }
    }
    known
}

/// Returns whether any operand changed.
fn substitute(
    module: &Module,
    cells: &Cells,
    known: &Column<Cell, State>,
    global: Global,
    function: &mut Function,
) -> bool {
    let is_pinned = |call| module.call_sites[function.call(call).site].tail == Tail::Must;
    let results = calls(function).filter(|&call| !is_pinned(call)).filter_map(|call| function.dest(call));
    let constants = function.arguments().iter().copied().chain(results).filter_map(|value| {
        match known[cells.of_value(module, global, function, value)?] {
            State::Constant(def) => Some((value, def)),
            _ => None,
        }
    });
    let mut forwarding = Forwarding::default();
    for (value, def) in Vec::from_iter(constants) {
        forwarding.forward(value, function.intern(function.ty(value), def));
    }
    let changed = function.operand_pool().iter().any(|&operand| forwarding.resolve(operand) != operand);
    forwarding.apply(function);
    changed
}
