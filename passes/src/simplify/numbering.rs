//! Finds an equal row that has run already.

use super::Simplifier;
use alloc::vec::Vec;
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// Rows compared per look-up.
const MAX_PROBES: usize = 16;
/// The buckets that the rows with the same newest operand are spread over. Neighbouring rows have nearly the same ones,
/// which therefore stay in the cache however large the function is.
const SPREAD: usize = 2048;

entity!(Entry);

#[derive(Default)]
pub struct Numbering {
    buckets: Vec<Option<Entry>>,
    entries: Column<Entry, EntryData>,
    /// Rows that equal an earlier one but for the flags that its facts rest on, each with that one.
    near_twins: Vec<(Inst, Inst)>,
}

#[derive(Clone, Copy)]
struct EntryData {
    inst: Inst,
    hash: u32,
    context: Option<u32>,
    next: Option<Entry>,
}

impl Numbering {
    pub fn reset(&mut self, rows: usize) {
        self.buckets.clear();
        self.buckets.resize(rows.next_power_of_two(), None);
        self.entries.clear();
    }

    /// Once no fact is needed any more, lets rows stand for those that lack some of their flags.
    pub fn merge_near_twins(&mut self, function: &mut Function, forwarding: &mut Forwarding) -> bool {
        let changed = !self.near_twins.is_empty();
        for (inst, earlier) in self.near_twins.drain(..).rev() {
            function.set_flags(earlier, function.flags(earlier) & function.flags(inst));
            if let Some((old, new)) = function.dest(inst).zip(function.dest(earlier)) {
                forwarding.forward(old, new);
            }
        }
        changed
    }
}

impl Simplifier<'_, '_> {
    /// The result of an equal row that dominates the position, or else of a new one; and whether it is new.
    /// Rows are equal only in the same `context`, such as a state of memory.
    #[inline]
    pub(super) fn number(
        &mut self,
        operation: Operation,
        operands: &[Value],
        attachments: Attachments,
        context: Option<u32>,
    ) -> (Value, bool) {
        self.number_with_targets(operation, operands, &[], attachments, context)
    }

    pub(super) fn number_with_targets(
        &mut self,
        operation: Operation,
        operands: &[Value],
        targets: &[Block],
        attachments: Attachments,
        context: Option<u32>,
    ) -> (Value, bool) {
        let commutes = operation.opcode.effects().contains(Effects::COMMUTES);
        let hash = hash(operation.opcode, operands, commutes, context);
        let (Numbering { buckets, entries, .. }, mut near_twin) = (&mut self.tables.numbering, None);
        let newest = operands.iter().max().map_or(0, |operand| operand.index());
        let bucket = (newest + hash as usize % SPREAD) & (buckets.len() - 1);
        // The walk hardly ever returns to a block's subtree, so rows that are out of reach can be forgotten.
        while let Some(first) =
            buckets[bucket].filter(|&first| !self.tables.scope.reaches(self.new.block_of(entries[first].inst)))
        {
            buckets[bucket] = entries[first].next;
        }
        let chain = core::iter::successors(buckets[bucket], |&entry| entries[entry].next).take(MAX_PROBES);
        for EntryData { inst, .. } in
            chain.map(|entry| entries[entry]).filter(|entry| (entry.hash, entry.context) == (hash, context))
        {
            let (known, theirs) = (self.new.operation(inst), self.new.operands(inst));
            if known.with_flags(operation.flags) == operation
                && (theirs == operands || (commutes && theirs == [operands[1], operands[0]]))
                && self.tables.scope.reaches(self.new.block_of(inst))
                && (self.new.attachments(inst) == attachments || operation.opcode == Opcode::Select)
                && let Some(value) = self.new.dest(inst)
            {
                if !may_stand_for(known, operation.flags) {
                    near_twin = near_twin.or(Some(inst));
                    continue;
                }
                self.new.set_flags(inst, known.flags & operation.flags);
                self.changed = true;
                return (value, false);
            }
        }
        let inst = self.append(operation, operands, targets, attachments);
        let Numbering { buckets, entries, near_twins } = &mut self.tables.numbering;
        near_twins.extend(near_twin.map(|earlier| (inst, earlier)));
        buckets[bucket] = Some(entries.push(EntryData { inst, hash, context, next: buckets[bucket] }));
        (self.new.dest(inst).expect("a numbered row has a result"), true)
    }
}

/// Handles of shared tables stay out of it: their numbers vary from run to run, and the probes are limited.
#[inline]
fn hash(opcode: Opcode, operands: &[Value], commutes: bool, context: Option<u32>) -> u32 {
    let mix = |hash: u64, word: u32| (hash ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    let start = mix(opcode as u64, context.unwrap_or(0) << 8);
    let hash = match *operands {
        [left, right] if commutes => mix(mix(start, left.min(right).number()), left.max(right).number()),
        _ => operands.iter().fold(start, |hash, operand| mix(hash, operand.number())),
    };
    hash as u32
}

/// Whether `known` can lose the flags that are not in `flags` without any fact about it becoming false.
#[inline]
fn may_stand_for(known: Operation, flags: Flags) -> bool {
    let unwrapped = Flags::INBOUNDS | Flags::NUW;
    match known.opcode {
        Opcode::Gep => flags.intersects(unwrapped) || !known.flags.intersects(unwrapped),
        _ => !known.flags.without(flags).intersects(Flags::WRAP | Flags::NNEG),
    }
}
