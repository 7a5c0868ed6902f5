//! The sweeps before the pass: where each value is last used, and where each variable lives.

use super::control::MAX_SEARCHED_ENTRIES;
use super::place::{Kind, Place, Sort};
use super::{Direct, Position};
use crate::abi;
use crate::machine::*;
use crate::policy::Protector;
use core::cmp::Reverse;
use pilaster_ir::{Allocation, Arrange, Entity, Flags, Inst, Opcode, SmallVec, Type, Value};

/// How many of the first stores are searched for those of the parameters.
const MAX_OPENING_STORES: usize = 16;
/// What an access counts for, by the number of loops around it.
const WEIGHTS: [i32; 4] = [1, 6, 24, 64];
/// What a variable's accesses must add up to, to pay for saving and restoring a register.
const MIN_PROMOTED_WEIGHT: i32 = 5;
/// The busiest variable gets the one that needs no prefix, and the least busy that which is longest as a base.
const VARIABLE_REGISTERS: [Reg; 5] = [Reg::RBX, Reg::R14, Reg::R15, Reg::R13, Reg::R12];

/// A variable that would do well in a register: its weight, and its address.
pub(super) type Candidate = (Reverse<i32>, Value);

impl Direct<'_, '_> {
    /// Until a value is defined, its `home` counts the uses that are no plain access, and its `offset` weighs the rest.
    #[inline(never)]
    pub(super) fn plan(&mut self) {
        let (function, places) = (self.function, &mut self.tables.places);
        self.tables.spares.clear();
        places.clear();
        places.extend(function.value_types().iter().map(|&ty| Place::unset(ty)));
        let places = &mut **places;
        for (after, operand) in (1..).zip(function.operand_pool()) {
            let place = &mut places[operand.index()];
            (place.last_use, place.home) = (after, place.home + 1);
        }
        if let Some(buffer) = self.select.tables.signature.result_buffer {
            places[buffer.index()].last_use = Position::MAX;
        }
        self.tables.inboxes.clear();
        self.tables.phi_entries.clear();
        self.sweep_blocks();
        self.tables.phi_entries.arrange();
        self.place_variables();
        self.keep_pointer_parameters();
        if self.select.policy.protector != Protector::None {
            self.plan_protector();
        }
    }

    /// Goes backwards, so that a loop is known from its last block on.
    fn sweep_blocks(&mut self) {
        let (function, pool) = (self.function, self.function.operand_pool());
        let (opcodes, flags, starts) = (&**function.opcodes(), &**function.all_flags(), function.operand_starts());
        // Where the loops around the block start. Rows are in no loop that starts after them.
        let (mut headers, mut end) = ([usize::MAX; WEIGHTS.len() - 1], opcodes.len());
        while let Some(last) = end.checked_sub(1) {
            let first = function.rows(function.block_of(Inst::new(last))).indices().start;
            if let targets @ &[one, ..] = function.targets(Inst::new(last)) {
                let start = |block| function.rows(block).indices().start;
                let header = start(one).min(start(targets[targets.len() - 1]));
                if header <= first
                    && !headers.contains(&header)
                    && let Some(free) = headers.iter_mut().find(|start| **start > first)
                {
                    *free = header;
                }
            }
            let (weight, places) =
                (WEIGHTS[headers.iter().filter(|&&start| start <= first).count()], &mut *self.tables.places);
            // The address is the last operand of both a load and a store. A terminator is neither.
            let rows = opcodes[first..last].iter().zip(&flags[first..last]).zip(&starts[first + 1..=last]);
            for ((&opcode, &flags), &next) in rows {
                let Some(operand) = pool.get((next as usize).wrapping_sub(1)) else { continue };
                let is_plain = (opcode == Opcode::Load) | (opcode == Opcode::Store);
                let is_plain = is_plain & (flags == Flags::NONE);
                let place = &mut places[operand.index()];
                place.home -= u32::from(is_plain);
                place.offset = place.offset.wrapping_add(weight * i32::from(is_plain));
            }
            if opcodes[first] == Opcode::Phi {
                self.plan_phis(Inst::new(first));
            }
            end = first;
        }
    }

    /// A phi's operand is read at the end of some other block, so it is saved.
    #[inline(never)]
    fn plan_phis(&mut self, first: Inst) {
        let function = self.function;
        self.tables.inboxes.resize(function.value_count(), None);
        for phi in function.phis(function.block_of(first)) {
            let operands = function.operands(phi);
            self.given_up |= self.tables.places[self.dest(phi)].sort == Sort::Other;
            if operands.len() > MAX_SEARCHED_ENTRIES {
                let entries = function.targets(phi).iter().zip(operands);
                self.tables.phi_entries.extend(entries.map(|(&from, &value)| ((phi, from), value)));
            }
            operands.iter().for_each(|&operand| self.tables.places[operand].last_use = Position::MAX);
        }
    }

    fn place_variables(&mut self) {
        let function = self.function;
        self.tables.candidates.clear();
        for inst in function.rows(function.entry()).filter(|&inst| function.opcode(inst) == Opcode::Alloca) {
            let dest = self.dest(inst);
            let Place { home: other_uses, offset: weight, sort, .. } = self.tables.places[dest];
            let Some(slot) = self.fixed_slot(inst).filter(|_| sort != Sort::Other) else { continue };
            // A debugger may look at a variable that no code names.
            self.select.out.slots[slot].weight = (other_uses + weight.clamp(0, 1 << 20) as u32).max(1);
            self.set(dest, if other_uses == 0 { Kind::Variable } else { Kind::Frame }, slot.number(), 0);
            if other_uses == 0 && weight >= MIN_PROMOTED_WEIGHT && self.fits_register(inst, slot) {
                self.tables.candidates.push((Reverse(weight), dest));
            }
        }
        self.tables.candidates.arrange();
        for (index, register) in VARIABLE_REGISTERS.into_iter().enumerate() {
            let Some(&(_, variable)) = self.tables.candidates.get(index) else { break };
            let slot = &mut self.select.out.slots[Slot::at(self.tables.places[variable].home)];
            slot.weight = 0;
            // Its size takes the place of its offset.
            let size = slot.size as i32;
            self.set(variable, Kind::Promoted, register.index() as u32, size);
            self.promoted |= register.bit();
        }
    }

    /// A pointer parameter that the function does not store may be where a variable lives, as rustc passes large ones.
    /// It is saved for a debugger, which must not change the code by being there.
    fn keep_pointer_parameters(&mut self) {
        let function = self.function;
        let stores = function.rows(function.entry()).filter(|&inst| function.opcode(inst) == Opcode::Store);
        let mut stored = stores.map(|inst| function.operand(inst, 0)).take(MAX_OPENING_STORES);
        let mut seen = SmallVec::<[Value; MAX_OPENING_STORES]>::new();
        for (&parameter, source) in function.arguments().iter().zip(&self.select.tables.signature.places) {
            let is_pointer = function.ty(parameter) == Type::PTR && !matches!(source.0, abi::Place::Copied { .. });
            if is_pointer
                && !seen.contains(&parameter)
                && !stored.any(|value| {
                    seen.push(value);
                    value == parameter
                })
            {
                self.tables.places[parameter].last_use = Position::MAX;
            }
        }
    }

    /// A new slot for an `alloca` or a frame-slot intrinsic, if its address needs no code.
    #[inline]
    pub(super) fn fixed_slot(&mut self, inst: Inst) -> Option<Slot> {
        let (size, align) = self.select.slot_object(inst)?;
        Some(self.select.out.add_slot(size, align))
    }

    /// rustc declares every variable as an array of bytes.
    fn fits_register(&self, alloca: Inst, slot: Slot) -> bool {
        let ty = self.function.detail::<Allocation>(alloca).ty;
        let is_bytes = || self.select.module.types.element(ty, 0).is_some_and(|element| element.0 == Type::I8);
        matches!(self.select.out.slots[slot].size, 1 | 2 | 4 | 8) && (ty.is_int() || ty == Type::PTR || is_bytes())
    }

    #[inline(never)]
    fn plan_protector(&mut self) {
        self.prepare_islands();
        let (function, survey) = (self.function, &mut self.select.tables.survey);
        survey.allocas.clear();
        survey.allocas.extend(function.insts().filter(|&inst| function.opcode(inst) == Opcode::Alloca));
        for dest in survey.allocas.iter().filter_map(|&inst| function.dest(inst)) {
            let place = self.tables.places[dest];
            survey.homes[dest].slot = matches!(place.kind, Kind::Variable | Kind::Frame).then(|| Slot::at(place.home));
        }
        self.select.plan_stack();
    }
}
