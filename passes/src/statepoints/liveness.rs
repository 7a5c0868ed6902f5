//! Which managed pointers are live across each safepoint. Each is followed back from its uses to its definition.

use super::managed;
use alloc::vec::Vec;
use pilaster_ir::analysis::{Cfg, UseLists};
use pilaster_ir::*;

/// For each of `sites`, which are in program order, the pointers that are used after it or are in its bundles.
pub fn across(module: &Module, function: &Function, cfg: &Cfg, sites: &[Inst]) -> Vec<Vec<Value>> {
    let (ty, uses) = (managed(module), UseLists::of(function));
    let mut live = alloc::vec![Vec::new(); sites.len()];
    // For the pointer that a block was last seen with: the row before which it is live there.
    let mut reach = Column::<Block, Option<(Value, usize)>>::filled(function.block_count(), None);
    let end_of = |block| (block, function.rows(block).indices().end);
    for pointer in function.values().filter(|&value| function.ty(value) == ty && !function.is_constant(value)) {
        let definition = function.defining_inst(pointer);
        let mut pending = Vec::from_iter(uses[pointer].iter().map(|user| {
            let (inst, index) = (user.inst, user.index as usize);
            let is_bundled = function.opcode(inst).is_call() && index >= function.call(inst).arguments(module).len();
            match function.opcode(inst) {
                Opcode::Phi => end_of(function.targets(inst)[index]),
                _ => (function.block_of(inst), inst.index() + usize::from(is_bundled)),
            }
        }));
        while let Some((block, end)) = pending.pop() {
            let own = definition.filter(|&inst| function.block_of(inst) == block);
            let start = match reach[block] {
                Some((seen, start)) if seen == pointer => start,
                _ => {
                    pending
                        .extend(cfg.predecessors(block).iter().filter(|_| own.is_none()).map(|&source| end_of(source)));
                    own.map_or(function.rows(block).indices().start, |inst| inst.index() + 1)
                }
            };
            reach[block] = Some((pointer, end.max(start)));
            let [first, last] = [start, end.max(start)].map(|row| sites.partition_point(|site| site.index() < row));
            live[first..last].iter_mut().for_each(|pointers| pointers.push(pointer));
        }
    }
    live
}
