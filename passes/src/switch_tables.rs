//! Replaces a `switch` that only chooses constants by arithmetic, bits of a word, or a load from a table.
//!
//! It works on the module, since tables are new globals. Linear: larger switches are left alone.

use crate::address::global_and_offset;
use crate::edges::incoming;
use crate::pass::Scratch;
use crate::schedule::{Scheduler, definitions};
use crate::unreachable;
use alloc::vec::Vec;
use pilaster_ir::*;

const MIN_CASES: usize = 4;
const MAX_CASES: usize = 1024;
/// Entries of the phis that the cases meet at, and the number of those phis.
const MAX_JOIN: (usize, usize) = (2 * MAX_CASES, 8);
/// Entries of a table for each case, at most.
const MAX_SPARSENESS: u64 = 3;
/// Empty blocks between the `switch` and the join.
const MAX_HOPS: usize = 4;

struct Plan {
    block: Block,
    join: Block,
    least: i64,
    len: u64,
    /// Whether other values can occur.
    has_default: bool,
    /// For each phi of the join, its value for each index.
    columns: Vec<(Inst, Vec<Constant>)>,
}

/// How to get from an index to a column's value.
enum Lookup {
    Linear { start: i64, step: i64 },
    Packed(u64),
    Table(Global),
}

pub fn run(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let (Scratch { edit, cfg, .. }, mut changed) = (&mut scheduler.workers[0].scratch, false);
    for global in definitions(program) {
        let (module, Some(function)) = (&program.module, &program.bodies[global]) else { continue };
        let attributes = module.function_attributes(global);
        if !function.opcodes().contains(&Opcode::Switch)
            || attributes.has(AttributeKind::OptNone)
            || attributes.string(module, "no-jump-tables") == Some(b"true")
        {
            continue;
        }
        let plans = Vec::from_iter(function.blocks().filter_map(|block| plan(module, function, block)));
        let columns = plans.iter().flat_map(|plan| &plan.columns);
        let mut lookups = Vec::from_iter(columns.map(|(_, values)| lookup(program, values))).into_iter();
        let Some(function) = program.bodies[global].as_deref_mut().filter(|_| !plans.is_empty()) else { continue };
        let mut editor = Editor::new(&program.module, function, edit);
        plans.iter().for_each(|plan| apply(&mut editor, plan, &mut lookups));
        unreachable::prune(&mut editor, cfg);
        editor.commit();
        changed = true;
    }
    Ok(changed)
}

/// The first block with rows of its own that the edge `from -> to` comes to, and the block before it.
fn skip_empty(function: &Function, mut from: Block, mut to: Block) -> (Block, Block) {
    for _ in 0..MAX_HOPS {
        match function.view(function.terminator(to)) {
            View::Br(next) if function.rows(to).len() == 1 => (from, to) = (to, next),
            _ => break,
        }
    }
    (from, to)
}

fn plan(module: &Module, function: &Function, block: Block) -> Option<Plan> {
    let View::Switch { value, default, cases, targets } = function.view(function.terminator(block)) else {
        return None;
    };
    function.ty(value).int_bits().filter(|&bits| bits <= 64 && (MIN_CASES..=MAX_CASES).contains(&cases.len()))?;
    let numbers = cases.iter().filter_map(|&case| function.as_int(case));
    let least = numbers.clone().min()?;
    let len = numbers
        .clone()
        .max()?
        .abs_diff(least)
        .checked_add(1)
        .filter(|&len| len <= MAX_SPARSENESS * cases.len() as u64)?;
    let (_, join) = skip_empty(function, block, targets[0]);
    let first = function.phis(join).next()?;
    if join == block || function.targets(first).len() > MAX_JOIN.0 || function.phis(join).nth(MAX_JOIN.1).is_some() {
        return None;
    }
    let has_default =
        function.rows(default).len() > 1 || function.opcode(function.terminator(default)) != Opcode::Unreachable;
    let column = |phi| {
        let chosen = |target| {
            let (source, reached) = skip_empty(function, block, target);
            let value = incoming(function, phi, source).filter(|_| reached == join)?;
            function.as_constant(module, value).filter(|_| fits_table(module, function, value))
        };
        let gap = if has_default && len > cases.len() as u64 { chosen(default)? } else { chosen(targets[0])? };
        let mut values = alloc::vec![gap; len as usize];
        for (number, &target) in numbers.clone().zip(targets) {
            values[number.abs_diff(least) as usize] = chosen(target)?;
        }
        Some((phi, values))
    };
    Some(Plan {
        block,
        join,
        least,
        len,
        has_default,
        columns: function.phis(join).map(column).collect::<Option<_>>()?,
    })
}

fn fits_table(module: &Module, function: &Function, value: Value) -> bool {
    match (function.ty(value), function.def(value)) {
        (Type::PTR, def) => {
            def == Def::Zero
                || global_and_offset(module, def)
                    .is_some_and(|(global, _)| module.globals[global].thread_local.is_none())
        }
        (Type::FLOAT | Type::DOUBLE, Def::Constant(constant)) => {
            matches!(module.constants[constant].kind, ConstantKind::Float(_))
        }
        (ty, def) => matches!(def, Def::Int(_)) && ty.int_bits().is_some_and(|bits| bits <= 64),
    }
}

fn lookup(program: &mut Program, values: &[Constant]) -> Lookup {
    let module = &mut program.module;
    let ty = module.constants[values[0]].ty;
    if let Some(bits) = ty.int_bits() {
        let words = Vec::from_iter(values.iter().map(|&value| module.word(value, 0).unwrap_or(0) as i64));
        let step = |pair: &[i64]| zero_extend(pair[1].wrapping_sub(pair[0]), bits);
        if words.windows(2).all(|pair| step(pair) == step(&words)) {
            return Lookup::Linear { start: words[0], step: step(&words) as i64 };
        } else if words.len() * bits as usize <= 64 {
            return Lookup::Packed(words.iter().rfold(0, |packed, &word| packed << bits | zero_extend(word, bits)));
        }
    }
    let array = module.types.array(ty, values.len() as u64);
    let initializer = Some(module.aggregate(array, values));
    let kind = GlobalKind::Variable { initializer, constant: true, externally_initialized: false };
    let (data, align) = (GlobalData::new(module.add_name(b""), array, kind), Some(module.types.align(ty)));
    program.bodies.push(None);
    Lookup::Table(module.globals.push(GlobalData {
        linkage: Linkage::Private,
        unnamed_addr: UnnamedAddr::Global,
        align,
        ..data
    }))
}

fn apply(editor: &mut Editor<'_, '_>, plan: &Plan, lookups: &mut impl Iterator<Item = Lookup>) {
    let &Plan { block, join, least, len, has_default, .. } = plan;
    let (module, switch, found) = (editor.module(), editor.terminator(block), editor.add_block_after(block));
    let (value, default) = (editor.operand(switch, 0), editor.targets(switch)[0]);
    let index = editor.before(switch).binary_int(Opcode::Add, value, least.wrapping_neg());
    if has_default {
        let is_listed = editor.icmp_int(IntPredicate::Ule, index, len as i64 - 1);
        editor.cond_br(is_listed, found, default);
    } else {
        editor.br(found);
    }
    editor.erase(switch);
    let index = editor.at(Position::End(found)).cast(Opcode::ZExt, index, Type::I64);
    for (&(phi, _), lookup) in plan.columns.iter().zip(lookups) {
        let ty = editor.result_type(phi);
        let chosen = match lookup {
            Lookup::Linear { start, step } => {
                let index = editor.cast(Opcode::Trunc, index, ty);
                let scaled = editor.binary_int(Opcode::Mul, index, step);
                editor.binary_int(Opcode::Add, scaled, start)
            }
            Lookup::Packed(word) => {
                let (word, count) = (
                    editor.int(Type::I64, word as i64),
                    editor.binary_int(Opcode::Mul, index, module.types.bits(ty) as i64),
                );
                let shifted = editor.binary(Opcode::LShr, word, count);
                editor.cast(Opcode::Trunc, shifted, ty)
            }
            Lookup::Table(table) => {
                let table = editor.global(table);
                let address = editor.element_address(ty, table, index);
                editor.load(ty, address, module.types.align(ty))
            }
        };
        let mut keeps_default = default == join;
        editor.retain_entries(phi, |_, source| source != block || core::mem::take(&mut keeps_default));
        editor.push_entry(phi, chosen, found);
    }
    editor.br(join);
}
