//! Splits loads, stores, phis and selects of small aggregates into one for each field.

use crate::alias::is_plain;
use alloc::vec::Vec;
use pilaster_ir::*;

/// The most elements that an aggregate may have at one level, and the most bytes in all.
const MAX_ELEMENTS: u64 = 8;
const MAX_BYTES: u64 = 128;
/// Rows made per row of the function. Empty types can nest to any number of elements.
const MAX_GROWTH: usize = 64;

pub fn split(module: &Module, storage: &mut EditStorage, pending: &mut Vec<Inst>, function: &mut Function) -> bool {
    if !function.value_types().iter().any(|&ty| module.types.is_aggregate(ty)) {
        return false;
    }
    pending.clear();
    pending.extend(function.insts().filter(|&inst| split_type(module, function, inst).is_some()));
    if pending.is_empty() {
        return false;
    }
    let limit = function.inst_count() * MAX_GROWTH;
    let mut editor = Editor::new(module, function, storage);
    while let Some(inst) = pending.pop().filter(|_| editor.inst_count() < limit) {
        if let Some(ty) = split_type(module, &editor, inst) {
            split_row(&mut editor, inst, ty, pending);
        }
    }
    editor.commit();
    true
}

/// The aggregate that `inst` moves, if it is to be split.
#[inline]
fn split_type(module: &Module, function: &Function, inst: Inst) -> Option<Type> {
    let ty = match function.opcode(inst) {
        Opcode::Load if is_plain(function, inst) => function.result_type(inst),
        Opcode::Store if is_plain(function, inst) => function.ty(function.operand(inst, 0)),
        Opcode::Phi | Opcode::Select => function.result_type(inst),
        _ => return None,
    };
    let types = &module.types;
    if !types.is_aggregate(ty) || types.element_count(ty)? > MAX_ELEMENTS || types.size(ty) > MAX_BYTES {
        return None;
    }
    // There is no room for a row between an `invoke` and a phi that takes its result.
    let mut entries = function.operands(inst).iter().zip(function.targets(inst));
    let is_cramped = |(&value, &source): (&Value, &Block)| {
        let terminator = function.terminator(source);
        function.dest(terminator) == Some(value) || function.opcode(terminator) == Opcode::CatchSwitch
    };
    let has_room = function.opcode(function.terminator(function.block_of(inst))) != Opcode::CatchSwitch;
    (has_room && !entries.any(is_cramped)).then_some(ty)
}

fn split_row(editor: &mut Editor<'_, '_>, inst: Inst, ty: Type, pending: &mut Vec<Inst>) {
    let (types, operation) = (&editor.module().types, editor.operation(inst));
    let operands = SmallVec::<[Value; 4]>::from_slice(editor.operands(inst));
    let sources = SmallVec::<[Block; 4]>::from_slice(editor.targets(inst));
    let mut fields = SmallVec::<[Value; 8]>::new();
    for (index, (field, offset)) in (0..).map_while(|index| Some((index, types.element(ty, index.into())?))) {
        let mut parts = SmallVec::<[Value; 4]>::new();
        let mut operation = Operation { ty: field, flags: Flags::NONE, ..operation };
        editor.before(inst);
        match operation.opcode {
            Opcode::Phi => {
                // Entries for the same predecessor must stay equal.
                let mut made = HashMap::<Block, Value>::default();
                for (&value, &source) in operands.iter().zip(&sources) {
                    let end = editor.terminator(source);
                    parts
                        .push(*made.entry(source).or_insert_with(|| editor.before(end).extract_value(value, &[index])));
                }
                editor.before(inst);
            }
            Opcode::Select => {
                parts.extend([
                    operands[0],
                    editor.extract_value(operands[1], &[index]),
                    editor.extract_value(operands[2], &[index]),
                ]);
            }
            _ => {
                if operation.opcode == Opcode::Store {
                    parts.push(editor.extract_value(operands[0], &[index]));
                    operation.ty = Type::VOID;
                }
                parts.push(editor.offset(operands[operands.len() - 1], offset as i64));
                operation =
                    operation.with_detail(Access::plain(Access::from(operation.detail).align().at_offset(offset)));
            }
        }
        fields.extend(editor.emit(operation, &parts, &sources));
        pending.extend(editor.previous(inst).filter(|_| types.is_aggregate(field)));
    }
    if let Some(dest) = editor.dest(inst) {
        let mut whole = editor.after(inst).poison(ty);
        for (index, &field) in (0..).zip(&fields) {
            whole = editor.insert_value(whole, field, &[index]);
        }
        editor.replace_at_commit(dest, whole);
    }
    editor.erase(inst);
}
