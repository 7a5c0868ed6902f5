//! Edits within a row.

use super::Editor;
use crate::{Block, Bundle, CallSiteData, Detail, Flags, Inst, Opcode, Str, Value};
use alloc::vec::Vec;

impl Editor<'_, '_> {
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: Value) {
        let slot = self.function.operand_range(inst).nth(index).expect("the row has this operand");
        self.set_slot(inst, slot, value);
    }

    pub fn swap_operands(&mut self, inst: Inst, first: usize, second: usize) {
        let values = [first, second].map(|index| self.operand(inst, index));
        self.set_operand(inst, first, values[1]);
        self.set_operand(inst, second, values[0]);
    }

    /// A detached copy of the call `inst`, with `bundles` in the place of its own.
    pub fn duplicate_with_bundles(&mut self, inst: Inst, bundles: &[(Str, &[Value])]) -> Inst {
        let (module, call) = (self.module, self.call(inst));
        let bundled = bundles.iter().flat_map(|(_, values)| *values);
        let operands = Vec::from_iter(call.arguments(module).iter().chain(bundled).copied().chain([call.callee]));
        let bundles = bundles.iter().map(|&(tag, values)| Bundle { tag, len: values.len() as u32 }).collect();
        let site = module.call_sites.intern(CallSiteData { bundles, ..module.call_sites[call.site].clone() });
        let targets = Vec::from(self.targets(inst));
        let copy = self.create(self.operation(inst).with_detail(site), &operands, &targets);
        self.function.set_origin(copy, self.function.origin(inst));
        copy
    }

    pub(super) fn set_slot(&mut self, inst: Inst, slot: usize, value: Value) {
        let old = core::mem::replace(&mut self.function.operands[slot], value);
        self.storage.uses.remove(old, slot);
        self.storage.uses.add(value, slot, inst);
    }

    /// Changes a successor or a phi's predecessor, and nothing else.
    pub fn set_target(&mut self, inst: Inst, index: usize, block: Block) {
        self.function.targets_mut(inst)[index] = block;
    }

    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        self.function.set_flags(inst, flags);
    }

    pub fn set_detail(&mut self, inst: Inst, detail: impl Into<Detail>) {
        self.function.set_detail(inst, detail);
    }

    /// Adds an incoming value to a phi, or a case to a switch, in amortized constant time.
    pub fn push_entry(&mut self, inst: Inst, value: Value, block: Block) {
        debug_assert!(matches!(self.opcode(inst), Opcode::Phi | Opcode::Switch));
        if self.storage.limits.get(inst).is_none_or(|&limit| limit <= self.function.ends[inst]) {
            self.move_to_tail(inst, value, block);
        }
        let (slot, target) = (self.function.operand_range(inst).end, self.function.target_range(inst).end);
        self.function.operands[slot] = value;
        self.function.targets[target] = block;
        self.function.ends[inst] += 1;
        self.storage.uses.add(value, slot, inst);
        self.rearranged = true;
    }

    /// Moves a row's entries to the tails of the pools, with room for as many again.
    fn move_to_tail(&mut self, inst: Inst, padding: Value, padding_target: Block) {
        let (function, storage) = (&mut *self.function, &mut *self.storage);
        let (slots, targets) = (function.operand_range(inst), function.target_range(inst));
        let (start, targets_start, room) = (function.operands.len(), function.targets.len(), 2 * slots.len() + 1);
        function.operands.extend_from_within(slots.clone());
        function.sources[inst] = start as u32;
        function.ends[inst] = function.operands.len() as u32;
        function.operands.resize(start + room, padding);
        function.targets.extend_from_within(targets);
        function.detail[inst] = Detail(targets_start as u32);
        function.targets.resize(targets_start + room, padding_target);
        *storage.limits.grown_to(inst, 0) = function.operands.len() as u32;
        for (old, new) in slots.zip(start..) {
            storage.uses.remove(function.operands[old], old);
            storage.uses.add(function.operands[new], new, inst);
        }
    }

    /// Removes operand and target number `index` of a phi or a switch. The last entry takes their place.
    pub fn swap_remove_entry(&mut self, inst: Inst, index: usize) {
        debug_assert!(self.opcode(inst) == Opcode::Phi || (self.opcode(inst) == Opcode::Switch && index > 0));
        let last = self.operands(inst).len() - 1;
        let value = self.operand(inst, last);
        self.set_operand(inst, index, value);
        self.set_target(inst, index, self.targets(inst)[last]);
        self.function.ends[inst] -= 1;
        self.storage.uses.remove(value, self.function.ends[inst] as usize);
        self.rearranged = true;
    }

    /// Keeps the entries of a phi that `keep` accepts, in one pass.
    pub fn retain_entries(&mut self, phi: Inst, mut keep: impl FnMut(Value, Block) -> bool) {
        for index in (0..self.operands(phi).len()).rev() {
            if !keep(self.operand(phi, index), self.targets(phi)[index]) {
                self.swap_remove_entry(phi, index);
            }
        }
    }
}
