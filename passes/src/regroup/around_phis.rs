//! Moves the users of a phi of constants up into its predecessors, where each constant is an immediate operand and
//! needs no register. Every path still runs each user once. Linear.

use crate::edges::{incoming, is_redirectable};
use crate::pass::{Context, Scratch};
use alloc::vec::Vec;
use pilaster_ir::*;

/// The entries of a phi, and its users.
const MAX_COPIES: (usize, usize) = (8, 4);

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    let is_immediate =
        |&value: &Value| function.as_int(value).is_some_and(|int| int != 0 && i32::try_from(int).is_ok());
    let is_candidate = |&inst: &Inst| {
        let entries = function.operands(inst);
        function.opcode(inst) == Opcode::Phi
            && (2..=MAX_COPIES.0).contains(&entries.len())
            && entries.iter().any(is_immediate)
    };
    let phis = Vec::from_iter(function.insts().filter(is_candidate));
    if phis.is_empty() {
        return false;
    }
    let mut editor = Editor::new(context.module, function, &mut scratch.edit);
    let changed = phis.into_iter().filter_map(|phi| speculate(&mut editor, phi)).count() > 0;
    editor.commit();
    changed
}

fn speculate(editor: &mut Editor<'_, '_>, phi: Inst) -> Option<()> {
    let (block, value) = (
        editor.block_of(phi),
        editor.dest(phi).filter(|&value| (1..=MAX_COPIES.1).contains(&editor.use_count(value)))?,
    );
    let mut users = SmallVec::<[Inst; 4]>::from_iter(editor.uses(value).map(|user| user.inst));
    users.arrange();
    users.dedup();
    let local =
        |editor: &Editor<'_, '_>, value| editor.defining_inst(value).filter(|&inst| editor.block_of(inst) == block);
    let can_move = |&user: &Inst| {
        let is_ready = |&operand: &Value| local(editor, operand).is_none_or(|inst| editor.opcode(inst) == Opcode::Phi);
        editor.block_of(user) == block
            && editor.opcode(user).shape() == Shape::IntBinary
            && editor.is_speculatable(editor.module(), user)
            && editor.operands(user).iter().all(is_ready)
    };
    let sources = SmallVec::<[Block; 8]>::from_slice(editor.targets(phi));
    let is_plain = |source: &Block| {
        is_redirectable(editor, editor.terminator(*source))
            && sources.iter().filter(|&other| other == source).count() == 1
    };
    (users.iter().all(can_move) && sources.iter().all(is_plain)).then_some(())?;
    let own_block = |source| match editor.successors(source) {
        [_] => source,
        all => {
            let edge = all.iter().position(|&to| to == block).expect("a phi's source leads to it");
            editor.split_edge(source, edge)
        }
    };
    let sources = SmallVec::<[Block; 8]>::from_iter(sources.iter().copied().map(own_block));
    for user in users {
        let (operation, mut results) = (editor.operation(user), SmallVec::<[Value; 8]>::new());
        for &source in &sources {
            let mut operands = [0, 1].map(|index| {
                let operand = editor.operand(user, index);
                local(editor, operand).and_then(|phi| incoming(editor, phi, source)).unwrap_or(operand)
            });
            if editor.is_constant(operands[0]) && operation.opcode.effects().contains(Effects::COMMUTES) {
                operands.reverse();
            }
            editor.before(user).position = Position::Before(editor.terminator(source));
            results.push(editor.compute(operation, &operands));
        }
        let joined = editor.at(Position::Start(block)).phi(operation.ty, &results, &sources);
        editor.replace(user, joined);
    }
    editor.erase(phi);
    Some(())
}
