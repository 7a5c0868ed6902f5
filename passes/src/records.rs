//! Keeps debug records true where a pass would leave a variable showing an old value: it then shows none.
//!
//! Nothing here makes a row or a value, so the code is the same without the records. Each step is a sweep over them.

use alloc::vec::Vec;
use pilaster_ir::metadata::names::operator;
use pilaster_ir::metadata::{Attachments, Batch, Cell, Kind, Node};
use pilaster_ir::*;

/// How many address computations are looked through for the object that a variable is declared in.
const MAX_OFFSETS: usize = 4;

/// A record that makes unknown what `record` is about.
fn unknown(module: &Module, record: &DebugRecord) -> DebugRecord {
    let part = record.expression.and_then(|expression| module.metadata.node(expression).fragment());
    let words = part.into_iter().flat_map(|bits| [operator::FRAGMENT, bits.start, bits.end - bits.start]);
    let expression = Some(module.metadata.expression(words));
    DebugRecord { kind: DebugRecordKind::Value, expression, values: SmallVec::new(), is_list: false, ..*record }
}

fn object_of(function: &Function, record: &DebugRecord) -> Option<Value> {
    let (DebugRecordKind::Declare, &[address]) = (record.kind, &*record.values) else { return None };
    let base = |&address: &Value| {
        let inst = function.defining_inst(address).filter(|&inst| function.opcode(inst) == Opcode::Gep)?;
        Some(function.operand(inst, 0))
    };
    core::iter::successors(Some(address), base).take(MAX_OFFSETS + 1).last()
}

/// What must be said on a way that no longer passes the records of `blocks`.
fn passed_over(editor: &mut Editor<'_, '_>, blocks: &[Block]) -> Vec<DebugRecord> {
    let (module, mut passed) = (editor.module(), Vec::new());
    for &block in blocks {
        let mut next = editor.first(block);
        while let Some(inst) = next {
            next = editor.next(inst);
            editor.retain_debug_records(inst, |record| {
                match record.kind {
                    DebugRecordKind::Value => passed.push(unknown(module, record)),
                    DebugRecordKind::Declare | DebugRecordKind::DeclareValue => passed.push(record.clone()),
                    DebugRecordKind::Label => {}
                }
                true
            });
        }
    }
    // Records are passed on again and again, so they must not multiply.
    let mut seen = HashSet::default();
    passed.retain(|record| {
        seen.insert((record.subject, record.location.inlined_at, record.expression, record.values.len()))
    });
    passed
}

fn add_all(editor: &mut Editor<'_, '_>, position: Position, records: &[DebugRecord]) {
    let before = core::mem::replace(&mut editor.position, position);
    records.iter().for_each(|record| editor.add_debug_record(record.clone()));
    editor.position = before;
}

/// Control is about to reach the successors of `block` without passing its records.
pub fn bypass(editor: &mut Editor<'_, '_>, block: Block) {
    let passed = passed_over(editor, &[block]);
    if !passed.is_empty() {
        let mut successors = SmallVec::<[Block; 8]>::from_slice(editor.successors(block));
        successors.arrange();
        successors.dedup();
        successors.into_iter().for_each(|successor| add_all(editor, editor.body_start(successor), &passed));
    }
}

/// The trips of the loop of `blocks` are about to be made without its records.
pub fn bypass_loop(editor: &mut Editor<'_, '_>, blocks: &[Block], preheader: Block) {
    let passed = passed_over(editor, blocks);
    add_all(editor, Position::Before(editor.terminator(preheader)), &passed);
}

/// The values that `is_copied` accepts have other definitions now. Their records hold only in their own blocks.
pub fn confine(function: &mut Function, is_copied: impl Fn(Value) -> bool) {
    for (inst, mut record) in function.take_debug_records() {
        let is_elsewhere = |maker| function.block_of(maker) != function.block_of(inst);
        if record
            .values
            .iter()
            .any(|&value| is_copied(value) && function.defining_inst(value).is_some_and(is_elsewhere))
        {
            (record.values, record.is_list) = (SmallVec::new(), false);
        }
        function.push_debug_record(inst, record);
    }
}

/// The objects that `is_lost` accepts will no longer hold the variables that are declared in them.
pub fn evict(function: &mut Function, is_lost: impl Fn(Value) -> bool) {
    for (inst, record) in function.take_debug_records() {
        if !object_of(function, &record).is_some_and(&is_lost) {
            function.push_debug_record(inst, record);
        }
    }
}

/// A write that is dropped, wholly or in part.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct DroppedWrite {
    pub object: Value,
    pub inst: Inst,
    /// A later row of its block, after which the object is as it would have been.
    pub mended_by: Option<Inst>,
}

/// Makes each variable in memory unknown for as long as it misses a write.
pub fn hide_stale(module: &Module, function: &mut Function, writes: &mut [DroppedWrite]) {
    writes.arrange();
    let (mut records, mut added) = (function.take_debug_records(), Vec::new());
    let mut seen = HashSet::default();
    records.retain(|(declared, record)| {
        let Some(object) = object_of(function, record) else { return true };
        let writes = &writes[writes.partition_point(|write| write.object < object)..];
        let writes = &writes[..writes.partition_point(|write| write.object == object)];
        let Some(first) = writes.first() else { return true };
        // A second declaration of a variable would only undo what is added for the first.
        if !seen.insert((record.subject, record.location.inlined_at, record.expression)) {
            return false;
        } else if writes.iter().any(|write| write.mended_by.is_none()) {
            added.extend(writes.iter().map(|write| (write.inst, unknown(module, record))));
            return *declared <= first.inst;
        }
        let (mut writes, mut is_kept) = (writes.iter().peekable(), true);
        while let Some(write) = writes.next() {
            let mut end = write.mended_by.unwrap_or(write.inst);
            while let Some(overlapping) = writes.next_if(|next| next.inst <= end) {
                end = end.max(overlapping.mended_by.unwrap_or(end));
            }
            is_kept &= !(write.inst < *declared && *declared <= end);
            added.extend([(write.inst, unknown(module, record)), (Inst::at(end.number() + 1), record.clone())]);
        }
        is_kept
    });
    records.append(&mut added);
    records.arrange_stably_by_key(|(inst, _)| *inst);
    records.into_iter().for_each(|(inst, record)| function.push_debug_record(inst, record));
}

/// A loop's properties name its lines in its own function. LLVM discards all debug information if it finds them in another.
pub fn without_loop_locations(module: &Module, attachments: Attachments) -> Attachments {
    let is_location = |node: &Node<'_>| matches!(node.kind, Kind::Location | Kind::Stripped);
    let Some(list) = module.attachment(attachments, "llvm.loop") else { return attachments };
    let elements = list.elements().skip(1).flatten();
    if !elements.clone().any(|node| is_location(&node)) {
        return attachments;
    }
    // The list starts with itself.
    let mut batch = Batch::default();
    batch.push(Cell::local(0));
    elements.filter(|node| !is_location(node)).for_each(|node| batch.push(node.handle.into()));
    batch.finish_row(Kind::Tuple, true);
    let copy = module.metadata.add_batch(batch).ok().and_then(|mut nodes| nodes.next());
    copy.map_or(attachments, |copy| module.with_attachment(attachments, "llvm.loop", copy))
}
