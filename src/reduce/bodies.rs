//! Stages that change function bodies.

use super::{Sites, change};
use pilaster_ir::analysis::Cfg;
use pilaster_ir::*;
use pilaster_passes::unreachable;

fn edit_each(input: &[u8], mut edit: impl FnMut(&mut Editor<'_, '_>)) -> Result<Vec<u8>> {
    let (mut storage, mut cfg) = (EditStorage::default(), Cfg::default());
    change(input, |Program { module, bodies }| {
        for function in bodies.iter_mut().flatten() {
            let mut editor = Editor::new(module, function, &mut storage);
            edit(&mut editor);
            unreachable::prune(&mut editor, &mut cfg);
            editor.commit();
        }
    })
}

/// Visits rows from last to first, so that users go before what they use.
fn edit_rows(input: &[u8], mut edit: impl FnMut(&mut Editor<'_, '_>, Inst)) -> Result<Vec<u8>> {
    edit_each(input, |editor| Vec::from_iter(editor.insts()).into_iter().rev().for_each(|inst| edit(editor, inst)))
}

/// Makes functions return at once.
pub fn stub_functions(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    edit_each(input, |editor| {
        let Some(ret) = editor.insts().find(|&inst| editor.opcode(inst) == Opcode::Ret) else { return };
        if editor.inst_count() > 1 && sites.take() {
            let (entry, result) = (editor.entry(), editor.operands(ret).first().map(|&value| editor.ty(value)));
            let result = result.map(|ty| editor.zero(ty));
            Vec::from_iter(editor.blocks()).into_iter().for_each(|block| editor.erase_block(block));
            editor.at(Position::End(entry)).ret(result.as_slice());
        }
    })
}

/// Makes branches always take their first edge, or their last. An `invoke` loses its call.
pub fn keep_edge<const LAST: bool>(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    edit_rows(input, |editor, mut inst| {
        let (opcode, edges) = (editor.opcode(inst), editor.targets(inst).len());
        if opcode.is_terminator() && opcode != Opcode::Br && edges > 0 && !(LAST && opcode.is_call()) && sites.take() {
            if let Some(result) = editor.dest(inst) {
                let zero = editor.zero(editor.ty(result));
                editor.replace_all_uses(result, zero);
                // Only a row without a result can become a jump.
                let targets = editor.targets(inst).to_vec();
                let jump =
                    editor.before(inst).insert(None, Operation::new(Opcode::IndirectBr, Type::VOID), &[zero], &targets);
                editor.erase(std::mem::replace(&mut inst, jump));
            }
            unreachable::keep_edge(editor, inst, if LAST { edges - 1 } else { 0 });
        }
    })
}

pub fn drop_cases(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    edit_rows(input, |editor, inst| {
        let edges = if editor.opcode(inst) == Opcode::Switch { editor.targets(inst).len() } else { 0 };
        for case in (1..edges).rev().filter(|_| sites.take()) {
            editor.remove_incoming(editor.targets(inst)[case], editor.block_of(inst));
            editor.swap_remove_entry(inst, case);
        }
    })
}

/// Removes instructions, and gives their users this number.
pub fn replace_by_constant<const NUMBER: i64>(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    edit_rows(input, |editor, inst| {
        let (opcode, ty) = (editor.opcode(inst), editor.result_type(inst));
        let is_int = editor.module().types.scalar(ty).is_int();
        let is_fixed = opcode.is_terminator() || opcode == Opcode::LandingPad || ty == Type::TOKEN;
        if is_fixed || NUMBER != 0 && !is_int || !sites.take() {
            return;
        } else if ty == Type::VOID {
            return editor.erase(inst);
        }
        let constant = if is_int { editor.int(ty, NUMBER) } else { editor.zero(ty) };
        editor.replace(inst, constant);
    })
}

/// Removes instructions, and gives their users one of the operands that have the result's type.
pub fn replace_by_operand<const INDEX: usize>(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    edit_rows(input, |editor, inst| {
        let Some(result) = editor.dest(inst).filter(|_| !editor.opcode(inst).is_terminator()) else { return };
        let fits = |&operand: &Value| operand != result && editor.ty(operand) == editor.ty(result);
        let callee = usize::from(editor.opcode(inst).is_call());
        let operands = editor.operands(inst);
        let operand = operands[..operands.len() - callee].iter().copied().filter(fits).nth(INDEX);
        if let Some(operand) = operand.filter(|_| sites.take()) {
            editor.replace(inst, operand);
        }
    })
}

/// Joins blocks to their only predecessor.
pub fn merge_blocks(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    let mut cfg = Cfg::default();
    edit_each(input, |editor| {
        cfg.compute_from(editor, editor.entry());
        for &block in cfg.reverse_post_order().iter().rev() {
            if let &[into] = cfg.predecessors(block)
                && editor.opcode(editor.terminator(into)) == Opcode::Br
                && editor.labels().iter().all(|&(_, labelled)| labelled != block)
                && sites.take()
            {
                editor.merge_into(block, into);
            }
        }
    })
}

pub fn drop_flags(input: &[u8], sites: &mut Sites) -> Result<Vec<u8>> {
    edit_rows(input, |editor, inst| {
        if editor.flags(inst) != Flags::NONE && sites.take() {
            editor.set_flags(inst, Flags::NONE);
        }
    })
}
