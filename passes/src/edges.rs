//! Questions about edges and the phis at their ends, for passes that redirect them.

use pilaster_ir::analysis::Cfg;
use pilaster_ir::*;

/// To find one entry takes a search of the phi or the `switch`, so edges of wider ones are left alone.
pub const MAX_ENTRIES: usize = 384;

/// Whether the edge `from -> to` goes back to the head of a cycle.
#[inline]
pub fn retreats(cfg: &Cfg, from: Block, to: Block) -> bool {
    cfg.position(to) <= cfg.position(from)
}

#[inline]
pub fn heads_cycle(cfg: &Cfg, block: Block) -> bool {
    cfg.predecessors(block).iter().any(|&source| retreats(cfg, source, block))
}

/// Whether the function has an edge that goes backwards. Every cycle has one, whatever the layout.
pub fn may_loop(function: &Function) -> bool {
    function.blocks().any(|block| {
        let end = function.terminator(block);
        function.targets(end).iter().any(|&target| function.terminator(target) <= end)
    })
}

/// The first row of `block` that is no phi, in a function at rest. That is where a pad stands.
pub fn first_after_phis(function: &Function, block: Block) -> Inst {
    function.rows(block).find(|&inst| function.opcode(inst) != Opcode::Phi).expect("a block has a terminator")
}

/// Whether the terminator's edges may lead anywhere, and are few enough to search.
#[inline]
pub fn is_redirectable(function: &Function, terminator: Inst) -> bool {
    match function.opcode(terminator) {
        Opcode::Br | Opcode::CondBr => true,
        Opcode::Switch => function.targets(terminator).len() <= MAX_ENTRIES,
        _ => false,
    }
}

/// Whether the phis of `block` are too wide to search. It also works during an edit.
#[inline]
pub fn is_wide(function: &Function, block: Block) -> bool {
    let first = Inst::new(function.rows(block).indices().start);
    function.opcode(first) == Opcode::Phi && function.targets(first).len() > MAX_ENTRIES
}

/// What `phi` yields on an edge from `source`, if there is one.
#[inline]
pub fn incoming(function: &Function, phi: Inst, source: Block) -> Option<Value> {
    Some(function.operand(phi, function.targets(phi).iter().position(|&own| own == source)?))
}

/// Whether no phi of `block` tells the edges from `first` and from `second` apart.
pub fn phis_agree(editor: &Editor<'_, '_>, block: Block, first: Block, second: Block) -> bool {
    editor.phis(block).all(|phi| {
        incoming(editor, phi, first).zip(incoming(editor, phi, second)).is_none_or(|(first, second)| first == second)
    })
}

/// Gives the phis of `block` an entry for a new edge from `source`, like that for `model`.
pub fn copy_entry(editor: &mut Editor<'_, '_>, block: Block, model: Block, source: Block) {
    editor.for_each_phi(block, |editor, phi| {
        let value = incoming(editor, phi, model).expect("a phi has an entry for each edge");
        editor.push_entry(phi, value, source);
    });
}

/// Tells the phis of `block` that one edge from `old` now comes from `new`.
pub fn rename_entry(editor: &mut Editor<'_, '_>, block: Block, old: Block, new: Block) {
    editor.for_each_phi(block, |editor, phi| {
        let entry = editor.incoming_index(phi, old).expect("a phi has an entry for each edge");
        editor.set_target(phi, entry, new);
    });
}
