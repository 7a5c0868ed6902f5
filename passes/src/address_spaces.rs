//! Finds the address space behind pointers into the flat one, and makes accesses use it.
//!
//! A flat pointer that comes only from casts out of one space, through any `getelementptr`, phi and `select`, gets a
//! twin in that space. So does one whose space the settings say may be assumed: its twin is a new cast, right behind
//! it. Linear; keeps the CFG.

use crate::alias::plain_transfer;
use crate::dce;
use crate::pass::{Context, Scratch};
use crate::signatures::by_value;
use alloc::vec::Vec;
use pilaster_ir::analysis::UseLists;
use pilaster_ir::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    /// Nothing has reached the pointer yet, or it is undefined.
    Any,
    /// It is the cast of a pointer of this type.
    Only(Type),
    Flat,
}

impl Space {
    fn meet(self, other: Space) -> Space {
        match (self, other) {
            (Space::Any, space) | (space, Space::Any) => space,
            _ if self == other => self,
            _ => Space::Flat,
        }
    }
}

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    let (module, flat) = (context.module, context.module.types.pointer(context.settings.flat_address_space));
    let spaces = infer(context, function, flat);
    // The twin of each pointer that has one.
    let mut twins = Column::<Value, Option<Value>>::filled(function.value_count(), None);
    for (value, &space) in spaces.entries() {
        if let Space::Only(ty) = space {
            twins[value] = Some(match cast_source(module, function, value) {
                Some(Source::Value(source)) => source,
                Some(Source::Constant(source)) => function.constant(module, source),
                None => function.add_value(ty),
            });
        }
    }
    if twins.iter().all(Option::is_none) {
        return false;
    }
    let rows = function.insts();
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    let twin = |value| twins.get(value).copied().flatten();
    let mut changed = false;
    let slots = rows.filter(|&inst| editor.opcode(inst) == Opcode::Alloca).filter_map(|inst| editor.dest(inst));
    let assumed = editor.arguments().iter().copied().chain(slots).filter_map(|pointer| Some((pointer, twin(pointer)?)));
    for (pointer, own) in Vec::from_iter(assumed) {
        let position = editor.defining_inst(pointer).map_or(Position::Start(editor.entry()), Position::After);
        let cast = Operation::new(Opcode::AddrSpaceCast, editor.ty(own));
        editor.at(position).insert(Some(own), cast, &[pointer], &[]);
    }
    for inst in rows {
        let mut operands = SmallVec::<[Value; 4]>::from_slice(editor.operands(inst));
        let inputs = inputs(&editor, inst);
        if let Some(own) = editor.dest(inst).and_then(twin).filter(|_| !inputs.is_empty()) {
            let (ty, targets) = (editor.ty(own), editor.targets(inst).to_vec());
            // An input without a twin is undefined.
            operands[inputs].iter_mut().for_each(|input| {
                *input = twin(*input).unwrap_or_else(|| editor.function_mut().intern(ty, Def::Undef))
            });
            let operation = Operation { ty, ..editor.operation(inst) };
            editor.before(inst).insert(Some(own), operation, &operands, &targets);
            continue;
        }
        let common = |values: &[Value]| {
            twin(values[0]).zip(twin(values[1])).filter(|&(left, right)| editor.ty(left) == editor.ty(right))
        };
        let addresses = match editor.opcode(inst) {
            _ if editor.flags(inst).contains(Flags::VOLATILE) => 0..0,
            Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg => 0..1,
            Opcode::Store => 1..2,
            Opcode::Call if plain_transfer(&editor, inst).is_some() => 0..2,
            Opcode::ICmp if editor.detail::<IntPredicate>(inst).is_equality() && common(&operands).is_some() => 0..2,
            Opcode::AddrSpaceCast => {
                if let (Some(dest), Some(source)) = (editor.dest(inst), twin(operands[0]))
                    && editor.ty(source) == editor.ty(dest)
                {
                    editor.replace_at_commit(dest, source);
                    changed = true;
                }
                0..0
            }
            _ => 0..0,
        };
        for (index, address) in addresses.filter_map(|index| Some((index, twin(operands[index])?))) {
            editor.set_operand(inst, index, address);
            changed = true;
        }
    }
    editor.commit();
    dce::sweep(module, &mut scratch.dce, function);
    changed || function.inst_count() != rows.len()
}

/// The operands that the row's result points into.
fn inputs(function: &Function, inst: Inst) -> core::ops::Range<usize> {
    match function.opcode(inst) {
        Opcode::Gep => 0..1,
        Opcode::Select => 1..3,
        Opcode::Phi => 0..function.operands(inst).len(),
        _ => 0..0,
    }
}

enum Source {
    Value(Value),
    Constant(Constant),
}

fn cast_source(module: &Module, function: &Function, value: Value) -> Option<Source> {
    match function.def(value) {
        Def::Inst(inst) if function.opcode(inst) == Opcode::AddrSpaceCast => {
            Some(Source::Value(function.operand(inst, 0)))
        }
        Def::Constant(constant) => constant_source(module, constant).map(Source::Constant),
        _ => None,
    }
}

/// `constant` without the cast that it starts from.
fn constant_source(module: &Module, constant: Constant) -> Option<Constant> {
    let ConstantKind::Expression(expression) = &module.constants[constant].kind else { return None };
    match expression.opcode {
        Opcode::AddrSpaceCast => Some(expression.operands[0]),
        Opcode::Gep => {
            let mut step = expression.clone();
            step.operands[0] = constant_source(module, step.operands[0])?;
            Some(module.constant(module.constants[step.operands[0]].ty, ConstantKind::Expression(step)))
        }
        _ => None,
    }
}

/// The space that the settings give to a flat pointer which is made from no other.
fn assumed_space(context: &Context<'_>, function: &Function, def: Def) -> Option<u32> {
    let Context { module, global, settings, .. } = *context;
    let space = match def {
        // What a local function is passed comes from the module's own code, and may point anywhere.
        Def::Argument(index) if !module.globals[global].linkage.is_local() => {
            settings.argument_address_space.filter(|_| by_value(module, global, index as usize).is_none())
        }
        Def::Inst(inst) if function.opcode(inst) == Opcode::Alloca => settings.alloca_address_space,
        _ => None,
    };
    space.filter(|&space| space != settings.flat_address_space)
}

fn infer(context: &Context<'_>, function: &Function, flat: Type) -> Column<Value, Space> {
    let module = context.module;
    let initial =
        |value| match (function.ty(value) == flat).then(|| (cast_source(module, function, value), function.def(value)))
        {
            Some((Some(Source::Value(source)), _)) => Space::Only(function.ty(source)),
            Some((Some(Source::Constant(source)), _)) => Space::Only(module.constants[source].ty),
            Some((None, Def::Undef | Def::Poison)) => Space::Any,
            Some((None, Def::Inst(inst))) if !inputs(function, inst).is_empty() => Space::Any,
            Some((None, def)) => assumed_space(context, function, def)
                .map_or(Space::Flat, |space| Space::Only(module.types.pointer(space))),
            None => Space::Flat,
        };
    let mut spaces = Column::<Value, Space>::from_iter(function.values().map(initial));
    if !spaces.iter().any(|space| matches!(space, Space::Only(_))) {
        return spaces;
    }
    let uses = UseLists::of(function);
    let mut pending = Vec::from_iter(function.values().filter(|&value| function.ty(value) == flat));
    while let Some(value) = pending.pop() {
        for user in uses[value].iter().filter(|user| inputs(function, user.inst).contains(&(user.index as usize))) {
            let dest = function.dest(user.inst).expect("the row yields a pointer");
            let met = spaces[dest].meet(spaces[value]);
            if core::mem::replace(&mut spaces[dest], met) != met {
                pending.push(dest);
            }
        }
    }
    spaces
}
