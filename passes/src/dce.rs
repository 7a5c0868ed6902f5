//! Removes instructions whose results nothing observable needs.
//!
//! Marks from side effects and then sweeps, so dead phi cycles fall too. Marking is one backward sweep, which
//! threads share in a huge function; only uses that point forward or into another share go on a work list.
//! Linear; keeps the CFG.

use crate::pass::{self, Context};
use alloc::vec::Vec;
use pilaster_ir::{Entity, Function, Inst, Module, parallel};

#[derive(Default)]
pub struct Scratch {
    live: Vec<bool>,
    pending: Vec<Inst>,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    sweep(context.module, &mut scratch.dce, function)
}

pub fn sweep(module: &Module, scratch: &mut Scratch, function: &mut Function) -> bool {
    let Scratch { live, pending } = scratch;
    live.clear();
    live.resize(function.inst_count(), false);
    if live.len() < parallel::MIN_SPLIT_ROWS {
        mark(module, function, 0, live, pending);
    } else {
        let len = live.len().div_ceil(parallel::threads());
        let shares = parallel::map(
            live.chunks_mut(len).enumerate().collect(),
            || (),
            |(), (index, live)| {
                let mut pending = Vec::new();
                mark(module, function, index * len, live, &mut pending);
                pending
            },
        );
        pending.extend(shares.into_iter().flatten());
    }
    while let Some(inst) = pending.pop() {
        if !core::mem::replace(&mut live[inst.index()], true) {
            pending.extend(function.operands(inst).iter().filter_map(|&operand| function.defining_inst(operand)));
        }
    }
    function.retain(|inst| live[inst.index()])
}

/// Marks among the rows from `first` on, and leaves in `pending` the needed rows that it cannot reach.
fn mark(module: &Module, function: &Function, first: usize, live: &mut [bool], pending: &mut Vec<Inst>) {
    for row in (0..live.len()).rev() {
        let inst = Inst::new(first + row);
        if !live[row] && function.is_removable(module, inst) {
            continue;
        }
        live[row] = true;
        for definition in function.operands(inst).iter().filter_map(|&operand| function.defining_inst(operand)) {
            match definition.index().checked_sub(first).filter(|&earlier| earlier < row) {
                Some(earlier) => live[earlier] = true,
                None => pending.push(definition),
            }
        }
    }
}
