//! What a callee may do that would be undefined behaviour under the attributes of a caller.
//!
//! An ordinary call then stays a call. One that must be inlined weakens the caller's attributes instead. Linear.

use crate::edges::may_loop;
use crate::signatures::edit_attributes;
use alloc::vec::Vec;
use pilaster_ir::AttributeKind::{MustProgress, NullPointerIsValid};
use pilaster_ir::analysis::Groups;
use pilaster_ir::*;

bit_set! {
    pub Freedoms(u8) {
        /// It has a loop that need not end.
        SPINS = 1 << 0;
        ACCESSES_NULL = 1 << 1;
    }
}

impl Freedoms {
    pub fn of(attributes: &Attributes, body: &Function) -> Self {
        Self::SPINS.when(!attributes.has(MustProgress) && may_loop(body))
            | Self::ACCESSES_NULL.when(attributes.has(NullPointerIsValid))
    }

    pub fn are_granted(self, caller: &Attributes) -> bool {
        (Self::SPINS.when(!caller.has(MustProgress)) | Self::ACCESSES_NULL.when(caller.has(NullPointerIsValid)))
            .contains(self)
    }

    fn grant(self, caller: &mut Attributes) {
        if self.contains(Self::SPINS) {
            caller.remove(MustProgress);
        }
        if self.contains(Self::ACCESSES_NULL) {
            caller.set(NullPointerIsValid, AttributeValue::None);
        }
    }
}

/// Readies each caller for all that will come into it. `calls` has the callee and the caller of each call to be inlined.
pub fn grant_freedoms(Program { module, bodies }: &mut Program, calls: &[(Global, Global)]) {
    let mut callers = Groups::<Global, Global>::default();
    callers.rebuild(module.globals.len(), calls.iter().copied());
    let callees = module.globals.keys().filter(|&callee| !callers[callee].is_empty());
    let mut pending = Vec::from_iter(callees.filter_map(|callee| {
        Some((callee, Freedoms::of(module.function_attributes(callee), bodies[callee].as_deref()?)))
    }));
    let mut granted = Column::<Global, Freedoms>::filled(module.globals.len(), Freedoms::NONE);
    while let Some((callee, freedoms)) = pending.pop() {
        for &caller in &callers[callee] {
            if !granted[caller].contains(freedoms) {
                granted[caller] |= freedoms;
                edit_attributes(module, caller, |own| freedoms.grant(own));
                pending.push((caller, freedoms));
            }
        }
    }
}
