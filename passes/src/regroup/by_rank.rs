//! Sorts each tree of one associative operation by how early its leaves are known, and cancels or counts equal leaves.
//!
//! Equal parts of two trees then look alike, what is invariant in a loop is combined first, and constants meet.
//! Linear but for the sorting.

use crate::pass::{Context, Scratch};
use alloc::vec::Vec;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// A leaf, and how often it counts. Only a sum has negative counts.
type Leaf = (Value, i64);

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    scratch.cfg.compute(function);
    let rows = Vec::from_iter(scratch.cfg.reverse_post_order().iter().flat_map(|&block| function.rows(block)));
    let mut ranks: Column<Value, usize> = Column::filled(function.value_count(), 0);
    for (place, &inst) in rows.iter().enumerate() {
        // What could move up is as early as its latest operand.
        let earliest = function.operands(inst).iter().map(|&operand| ranks[operand]).max().unwrap_or(0);
        if let Some(dest) = function.dest(inst) {
            ranks[dest] = if function.is_speculatable(context.module, inst) { earliest } else { place + 1 };
        }
    }
    let (mut editor, mut changed) = (Editor::new(context.module, function, &mut scratch.edit), false);
    let mut is_inner: Column<Inst, bool> = Column::filled(editor.inst_count(), false);
    for &root in rows.iter().rev() {
        let Some(opcode) = family(&editor, root).filter(|_| !is_inner[root] && !editor.is_erased(root)) else {
            continue;
        };
        let (leaves, flags) = leaves_of(&editor, root, opcode, &mut is_inner);
        let mut sorted = leaves.clone();
        sorted.arrange_stably_by_key(|&(leaf, _)| (editor.is_constant(leaf), ranks.get(leaf).copied(), leaf));
        let sorted = combine(opcode, &sorted);
        if leaves.len() > 2 && sorted != leaves {
            let (old, ty) = (editor.dest(root).expect("arithmetic has a result"), editor.result_type(root));
            let new = rebuild(editor.before(root), Operation::new(opcode, ty).with_flags(flags), &sorted);
            editor.replace_all_uses(old, new);
            editor.erase_if_dead(old);
            changed = true;
        }
    }
    editor.commit();
    changed
}

/// The operation of the trees that `inst` can be part of.
fn family(function: &Function, inst: Inst) -> Option<Opcode> {
    match function.opcode(inst) {
        Sub => Some(Add),
        Call => None,
        opcode => function.is_associative(inst).then_some(opcode),
    }
}

/// The leaves from left to right, and the fast-math flags that all rows have.
fn leaves_of(
    editor: &Editor<'_, '_>,
    root: Inst,
    opcode: Opcode,
    is_inner: &mut Column<Inst, bool>,
) -> (Vec<Leaf>, Flags) {
    let (mut leaves, mut flags) = (Vec::new(), Flags::FAST.without(Flags::NNAN | Flags::NINF));
    let mut pending = Vec::from_iter(editor.dest(root).map(|dest| (dest, 1)));
    while let Some((value, sign)) = pending.pop() {
        let belongs = |&inst: &Inst| {
            inst == root
                || (family(editor, inst) == Some(opcode)
                    && editor.use_count(value) == 1
                    && editor.block_of(inst) == editor.block_of(root))
        };
        let Some(inst) = editor.defining_inst(value).filter(belongs) else {
            leaves.push((value, sign));
            continue;
        };
        (*is_inner.grown_to(inst, false), flags) = (true, flags & editor.flags(inst));
        pending.extend([
            (editor.operand(inst, 1), if editor.opcode(inst) == Sub { -sign } else { sign }),
            (editor.operand(inst, 0), sign),
        ]);
    }
    (leaves, flags)
}

fn combine(opcode: Opcode, sorted: &[Leaf]) -> Vec<Leaf> {
    let runs = sorted.chunk_by(|first, second| first.0 == second.0 && matches!(opcode, Add | And | Or | Xor));
    let counted = runs.map(|run| match opcode {
        Add => (run[0].0, run.iter().map(|leaf| leaf.1).sum()),
        Xor => (run[0].0, run.len() as i64 % 2),
        _ => run[0],
    });
    counted.filter(|leaf| leaf.1 != 0).collect()
}

fn rebuild(editor: &mut Editor<'_, '_>, operation: Operation, leaves: &[Leaf]) -> Value {
    let mut whole = None;
    for &(leaf, count) in leaves {
        let term = if count.abs() == 1 { leaf } else { editor.binary_int(Mul, leaf, count.abs()) };
        let so_far = whole.or_else(|| (count < 0).then(|| editor.zero(operation.ty)));
        let operation = if count < 0 { Operation { opcode: Sub, ..operation } } else { operation };
        whole = Some(so_far.map_or(term, |so_far| editor.compute(operation, &[so_far, term])));
    }
    whole.unwrap_or_else(|| editor.zero(operation.ty))
}
