//! Landing pads, and the edges that lead to them.

use super::{Select, start_of};
use crate::machine::*;
use crate::object::{Address, Symbol};
use pilaster_ir::{Constant, HashMap, Inst, Opcode, View, error};

/// Each type descriptor's index in [`Exceptions::types`].
pub(super) type TypeIds = HashMap<Option<Symbol>, u32>;

/// The ends of the names of personality routines that do nothing in a frame without landing pads.
const IDLE_PERSONALITIES: [&[u8]; 5] = [
    b"__gxx_personality_v0",
    b"rust_eh_personality",
    b"__gcc_personality_v0",
    b"__objc_personality_v0",
    b"__gnat_eh_personality",
];

impl Select<'_> {
    /// Gives the unwinder the function's personality routine, unless that would have nothing to do.
    pub(super) fn name_personality(&mut self) {
        let module = self.module;
        let Some(routine) = self.function.personality(module, self.global) else { return };
        let routine = self.plain_symbol(routine);
        let is_idle = |global| IDLE_PERSONALITIES.iter().any(|name| module.global_name(global).ends_with(name));
        if !self.out.exceptions.pads.is_empty() || !routine.and_then(Symbol::global).is_some_and(is_idle) {
            self.out.exceptions.personality = routine;
        }
    }

    /// Ties the call that has just been emitted to its landing pad, if it has one.
    #[inline]
    pub(super) fn unwind_edge(&mut self, call: Inst) {
        if self.function.opcode(call) == Opcode::Invoke {
            self.emit(Row::of(Op::Unwind).rm(start_of(self.function.targets(call)[1])));
        }
    }

    pub(super) fn landing_pad(&mut self, inst: Inst) {
        let (module, function) = (self.module, self.function);
        let View::LandingPad { cleanup, clauses } = function.view(inst) else { unreachable!() };
        let ty = function.result_type(inst);
        let parts = super::survey::parts_of(module, &ty).len() as u32;
        for (index, physical) in (0..parts).zip([Reg::RAX, Reg::RDX]) {
            let part = self.result_part(inst, index);
            if self.is_needed(part) {
                self.copy_word(part, physical);
            }
        }
        let start = self.out.exceptions.clauses.len() as u32;
        for &clause in clauses {
            let constant = function.as_constant(module, clause).expect("a clause is a constant");
            let clause = match module.types.element_count(function.ty(clause)) {
                Some(count) => {
                    let elements = (0..count).filter_map(|index| module.element(constant, index));
                    Clause::Filter(elements.map(|element| self.type_index(element)).collect())
                }
                None => Clause::Catch(self.type_index(constant)),
            };
            self.out.exceptions.clauses.push(clause);
        }
        self.out.exceptions.clauses.extend(cleanup.then_some(Clause::Cleanup));
        self.out.exceptions.pads.push((start_of(self.block), start..self.out.exceptions.clauses.len() as u32));
        self.out.blocks[start_of(self.block)].entered = true;
    }

    pub(super) fn type_index(&mut self, descriptor: Constant) -> u32 {
        let (symbol, types) = (self.plain_symbol(descriptor), &mut self.out.exceptions.types);
        *self.tables.type_ids.entry(symbol).or_insert_with(|| {
            types.push(symbol);
            types.len() as u32 - 1
        })
    }

    fn plain_symbol(&mut self, constant: Constant) -> Option<Symbol> {
        let address = self.unless_refused(Address::of(self.target, constant))?;
        if address.addend != 0 || address.minus.is_some() {
            self.refuse(error!("a personality or a type descriptor that is not a symbol is not supported"));
        }
        address.plus
    }
}
