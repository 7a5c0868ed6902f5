//! Makes the calls of garbage-collected functions into statepoints, which list the managed pointers that are live
//! across them and yield those pointers' new values.
//!
//! Each such pointer is given a stack slot, which its definition and its relocations write and its uses read; `sroa`
//! then restores SSA form. Linear in the live ranges.

mod bases;
mod liveness;
mod rewrite;

use crate::edges::first_after_phis;
use crate::interprocedural::calls;
use crate::pass::{Context, Scratch};
use crate::schedule::{self, Scheduler};
use crate::signatures::without;
use crate::{sroa, unreachable};
use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::AttributeKind::*;
use pilaster_ir::*;
use rewrite::Declarations;

/// What no longer holds of a managed pointer once the collector may move and free its object.
const STALE_PROMISES: [AttributeKind; 8] =
    [NoAlias, Dereferenceable, DereferenceableOrNull, ReadNone, ReadOnly, WriteOnly, NoFree, Writable];

pub fn run(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let mut collected = schedule::definitions(program);
    collected.retain(|&global| program.module.uses_statepoints(global));
    if collected.is_empty() {
        return Ok(false);
    }
    let declarations = Declarations::new(program, &collected);
    collected.iter().for_each(|&global| forget_promises(&mut program.module, global));
    let (module, settings) = (&program.module, scheduler.settings);
    let bodies = scheduler.map(program, &collected, |worker, global, body| {
        worker.function.copy_from(body);
        transform(
            &mut Context { module, global, settings, observer: &() },
            &mut worker.scratch,
            &mut worker.function,
            &declarations,
        )
        .map_err(|error| error.in_global(global))?;
        Ok(Box::new(worker.function.compact_copy()))
    })?;
    bodies.into_iter().for_each(|(global, body)| program.bodies[global] = Some(body));
    Ok(true)
}

fn managed(module: &Module) -> Type {
    module.types.pointer(1)
}

fn holds_managed(module: &Module, ty: Type) -> bool {
    match module.types.kind(ty) {
        TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => holds_managed(module, *element),
        TypeKind::Struct { fields, .. } => fields.iter().any(|&field| holds_managed(module, field)),
        _ => ty == managed(module),
    }
}

/// The calls during which the collector may run.
fn safepoints(module: &Module, function: &Function) -> Vec<Inst> {
    let is_leaf = |list| module.attributes.of_function(list).string(module, "gc-leaf-function").is_some();
    let may_collect = |&inst: &Inst| match function.def(function.call(inst).callee) {
        _ if is_leaf(module.call_sites[function.call(inst).site].attributes) => false,
        Def::Intrinsic(_) => false,
        Def::Global(callee) => {
            !module.global_name(callee).starts_with(b"llvm.") && !is_leaf(module.globals[callee].attributes())
        }
        Def::Constant(callee) => !matches!(module.constants[callee].kind, ConstantKind::InlineAsm(_)),
        _ => true,
    };
    calls(function).filter(may_collect).collect()
}

fn forget_promises(module: &mut Module, global: Global) {
    let (table, data) = (&module.attributes, &module.globals[global]);
    let (list, (result, parameters, _)) =
        (&table[data.attributes()], module.types.as_function(data.value_type).expect("it is a function"));

    let weakened = |(&set, &ty): (&AttributeSet, &Type)| {
        if ty == managed(module) { without(table, set, &STALE_PROMISES) } else { set }
    };
    let parameters = Vec::from_iter(list.parameters.iter().zip(parameters).map(weakened));
    let list = table.list(
        without(table, list.function, &[Memory, NoFree, NoSync]),
        weakened((&list.result, &result)),
        &parameters,
    );
    if let GlobalKind::Function { attributes, .. } = &mut module.globals[global].kind {
        *attributes = list;
    }
}

fn transform(
    context: &mut Context<'_>,
    scratch: &mut Scratch,
    function: &mut Function,
    declarations: &Declarations,
) -> Result<()> {
    let module = context.module;
    // The collector cannot see into a stack slot.
    sroa::run(context, scratch, function);
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    unreachable::prune(&mut editor, &mut scratch.cfg);
    editor.commit();
    check(module, function)?;
    for inst in function.insts() {
        if function.opcode(inst) == Opcode::Load {
            function.set_attachments(inst, scratch.hints.of(module, function.attachments(inst)).speculated);
        }
    }
    isolate_invokes(module, function, &mut scratch.edit)?;
    let bases = bases::find(module, function, &mut scratch.edit);
    scratch.cfg.compute(function);
    let sites = safepoints(module, function);
    let live = liveness::across(module, function, &scratch.cfg, &sites);
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    let outcome = rewrite::run(&mut editor, declarations, &bases, &sites, &live);
    editor.commit();
    sroa::run(context, scratch, function);
    outcome
}

fn check(module: &Module, function: &Function) -> Result<()> {
    for inst in function.insts() {
        let held =
            if function.opcode(inst) == Opcode::Alloca { function.detail::<Allocation>(inst).ty } else { Type::VOID };
        ensure!(
            !holds_managed(module, held),
            "a managed pointer in a stack slot whose address is taken cannot be relocated"
        );
        ensure!(function.opcode(inst) != Opcode::CallBr, "`callbr` in a garbage-collected function is not supported");
    }
    let is_inside = |&value: &Value| {
        matches!(function.def(value), Def::Inst(_) | Def::Argument(_))
            && function.ty(value) != managed(module)
            && holds_managed(module, function.ty(value))
    };
    ensure!(
        !function.values().any(|value| is_inside(&value)),
        "a managed pointer in a vector or an aggregate cannot be relocated"
    );
    for call in safepoints(module, function) {
        let site = &module.call_sites[function.call(call).site];
        ensure!(site.tail != Tail::Must, "a `musttail` call cannot be a statepoint");
        let is_expressible = site.fixed.is_none() || function.dest(call).is_none();
        ensure!(
            is_expressible,
            "a variadic call with a result cannot be a statepoint; mark it \"gc-leaf-function\" if it never collects"
        );
    }
    Ok(())
}

/// Gives each `invoke` two successors that nothing else leads to, as the places for its relocations.
fn isolate_invokes(module: &Module, function: &mut Function, storage: &mut EditStorage) -> Result<()> {
    let invokes = Vec::from_iter(function.insts().filter(|&inst| function.opcode(inst) == Opcode::Invoke));

    let mut landings =
        Vec::from_iter(invokes.iter().map(|&invoke| first_after_phis(function, function.targets(invoke)[1])));
    ensure!(
        landings.iter().all(|&inst| function.opcode(inst) == Opcode::LandingPad),
        "funclets in a garbage-collected function are not supported"
    );
    let mut editor = Editor::new(module, function, storage);
    let mut copies = HashMap::<Inst, (Vec<Value>, Vec<Block>)>::default();
    for (&invoke, &landing) in invokes.iter().zip(&landings) {
        let (from, pad, clauses) =
            (editor.block_of(invoke), editor.block_of(landing), editor.operands(landing).to_vec());
        let normal = editor.split_edge(from, 0);
        let (own, operation) = (editor.add_block_after(normal), editor.operation(landing));
        editor.set_target(invoke, 1, own);
        editor.for_each_phi(pad, |editor, phi| {
            editor.incoming_index(phi, from).into_iter().for_each(|index| editor.set_target(phi, index, own));
        });
        editor.origin = editor.function().origin(landing);
        let (values, blocks) = copies.entry(landing).or_default();
        values.push(editor.at(Position::End(own)).compute(operation, &clauses));
        blocks.push(own);
        editor.br(pad);
    }
    landings.arrange();
    landings.dedup();
    let mut is_mergeable = true;
    for landing in landings {
        let (exception, (values, blocks)) = (editor.dest(landing).expect("a pad has a result"), &copies[&landing]);
        match editor.ty(exception) {
            _ if editor.use_count(exception) == 0 => editor.erase(landing),
            _ if values.len() == 1 => editor.replace(landing, values[0]),
            ty => {
                is_mergeable &= ty != Type::TOKEN;
                editor.rewrite(landing, Operation::new(Opcode::Phi, ty), values, blocks);
            }
        }
    }
    editor.commit();
    ensure!(is_mergeable, "the token of a landing pad that several calls unwind to cannot be used");
    Ok(())
}
