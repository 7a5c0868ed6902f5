//! The ways into and out of a block: parameters, phis, landing pads, branches and `ret`.
//!
//! Each phi has an *inbox*, a slot that a predecessor writes and only the phi's own block reads. So the moves of one edge
//! never disturb each other, and they do no harm if another edge is taken after all.

use super::Direct;
use super::place::{Kind, Sort};
use super::registers::bank;
use crate::abi;
use crate::machine::*;
use crate::select::start_of;
use crate::select::survey::class_of;
use alloc::vec::Vec;
use pilaster_ir::{self as ir, Align, Arrange, Entity, Inst, Opcode, Value};

/// Each edge searches its target's phis for its own entry, so larger ones would make that quadratic.
pub(super) const MAX_SEARCHED_ENTRIES: usize = 16;

impl Direct<'_, '_> {
    pub(super) fn receive_parameters(&mut self) {
        for from_registers in [true, false] {
            for (index, &parameter) in self.function.arguments().iter().enumerate() {
                let (source, is_raw_bit) = self.select.tables.signature.places[index];
                if from_registers == matches!(source, abi::Place::Register(_)) {
                    self.receive_parameter(parameter, source, is_raw_bit);
                }
            }
        }
        if self.select.stack.guard.is_some() {
            self.island(&[], None, |select| select.set_guard());
        }
    }

    fn receive_parameter(&mut self, parameter: Value, source: abi::Place, is_raw_bit: bool) {
        let place = self.tables.places[parameter];
        let register = match source {
            _ if place.last_use == 0 => return,
            abi::Place::Register(register) if place.sort == Sort::Other => {
                self.give_slots(parameter);
                let size = class_of(self.select.module, self.function.ty(parameter)).size();
                return self.emit(Row::new(Op::Spill, size).a(register).rm(self.tables.places[parameter].slot()));
            }
            _ if place.sort == Sort::Other => return self.given_up = true,
            abi::Place::Register(register) => register,
            abi::Place::Stack(offset) | abi::Place::Copied { offset, .. } => {
                let (register, address) = (self.for_result(bank(place)), Rm::INCOMING.plus(offset as i32));
                self.emit(match source {
                    abi::Place::Stack(_) => place.load(register, address),
                    _ => Row::new(Op::Lea, Size::B8).dst(register).rm(address),
                });
                register
            }
        };
        if is_raw_bit {
            self.keep_low_bit(register);
        }
        self.define(parameter, register);
    }

    pub(super) fn keep_low_bit(&mut self, register: Reg) {
        self.emit(Row::of(Op::AndImm).dst(register).a(register).imm(1));
    }

    /// Takes what arrives with a block, and returns its first row after the phis and any landing pad.
    #[inline(never)]
    pub(super) fn receive_edges(&mut self, block: ir::Block) -> Inst {
        let function = self.function;
        let mut first = Inst::new(self.select.inst.index() + function.phis(block).count());
        if function.opcode(first) == Opcode::LandingPad {
            let pad = first;
            self.select.inst = pad;
            self.island(&[], function.dest(pad), |select| select.landing_pad(pad));
            first = Inst::new(pad.index() + 1);
        }
        // An edge back to this block writes the inboxes before the terminator has read its operands.
        let is_own_successor = function.successors(block).contains(&block);
        for phi in function.phis(block) {
            let dest = self.dest(phi);
            let (place, inbox) = (self.tables.places[dest], self.inbox(dest));
            if self.is_local(place) && !is_own_successor {
                self.set(dest, Kind::Spilled, inbox.number(), 0);
            } else {
                let register = self.for_result(bank(place));
                self.emit(place.load(register, inbox.into()));
                self.define(dest, register);
            }
        }
        first
    }

    fn inbox(&mut self, phi: Value) -> Slot {
        *self.tables.inboxes[phi].get_or_insert_with(|| self.select.out.add_slot(8, Align::at_least(8)))
    }

    /// Fills the inboxes of `to`. Flags stay as they are.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn edge_moves(&mut self, to: ir::Block) {
        if !self.tables.inboxes.is_empty() && self.function.phis(to).next().is_some() {
            self.fill_inboxes(to);
        }
    }

    /// The same for each of `targets`, among which a block may be many times.
    pub(super) fn all_edge_moves(&mut self, targets: &[ir::Block]) {
        let has_phis = |&to: &ir::Block| self.function.phis(to).next().is_some();
        let mut targets = Vec::from_iter(targets.iter().copied().filter(has_phis));
        targets.arrange();
        targets.dedup();
        targets.into_iter().for_each(|to| self.fill_inboxes(to));
    }

    #[inline(never)]
    fn fill_inboxes(&mut self, to: ir::Block) {
        let (function, locked) = (self.function, self.locked);
        for phi in function.phis(to) {
            let inbox = self.inbox(self.dest(phi));
            self.store_to(self.own_entry(phi).expect("a phi has an entry for each edge"), inbox.into());
            self.locked = locked;
        }
    }

    /// What `phi` takes from the current block.
    fn own_entry(&self, phi: Inst) -> Option<Value> {
        let (sources, block, sorted) = (self.function.targets(phi), self.select.block, &self.tables.phi_entries);
        if sources.len() > MAX_SEARCHED_ENTRIES {
            return Some(sorted[sorted.binary_search_by_key(&(phi, block), |entry| entry.0).ok()?].1);
        }
        Some(self.function.operand(phi, sources.iter().position(|&from| from == block)?))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn leave_to(&mut self, to: ir::Block) {
        self.edge_moves(to);
        if self.select.next != Some(to) {
            self.select.jump(Condition::Always, start_of(to));
        }
    }

    #[inline]
    pub(super) fn branch(&mut self, inst: Inst, condition: Value) {
        let &[then, otherwise] = self.function.targets(inst) else { unreachable!("it has two targets") };
        let (place, is_inverted) = (self.place(condition), self.select.next == Some(then));
        let (taken, rest) = if is_inverted { (otherwise, then) } else { (then, otherwise) };
        if place.kind == Kind::Immediate {
            return self.leave_to(if place.offset == 0 { otherwise } else { then });
        }
        self.edge_moves(taken);
        let holds = if place.kind == Kind::Flags {
            Condition::ALL[place.home as usize]
        } else {
            let row = Row::new(Op::TestImm, Size::B1).rm(self.rm(condition)).imm(1);
            self.emit(row);
            Condition::NotEqual
        };
        self.select.jump(if is_inverted { holds.inverse() } else { holds }, start_of(taken));
        self.leave_to(rest);
    }

    pub(super) fn ret(&mut self, values: &[Value]) -> Option<()> {
        let signature = &self.select.tables.signature;
        match (values, signature.result_buffer) {
            _ if self.select.stack.guard.is_some() => return None,
            ([], None) => {}
            ([], Some(buffer)) if self.tables.places[buffer].sort != Sort::Other => self.move_to(Reg::RAX, buffer),
            (&[value], _) => match (self.tables.places[value].sort, signature.result_extension) {
                (Sort::Other, _) | (Sort::Bit, Some(true)) => return None,
                (Sort::Float, _) => self.move_to(Reg::xmm(0), value),
                (Sort::Integer, Some(signed)) if self.tables.places[value].size < Size::B4 => {
                    self.extend_to(Reg::RAX, value, signed);
                }
                _ => self.move_to(Reg::RAX, value),
            },
            _ => return None,
        }
        self.emit(Row::of(Op::Return));
        Some(())
    }
}
