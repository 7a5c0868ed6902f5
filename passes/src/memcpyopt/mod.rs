//! Removes copies of memory, and the stack slots that are only a stop on their way.

mod forward;
mod slots;

use crate::alias::plain_transfer;
use crate::pass::{self, Context};
use pilaster_ir::*;

pub use slots::Scratch;

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    function.insts().any(|inst| is_copy(function, inst))
        && (cfg!(feature = "extra-passes") && forward::run(context, scratch, function))
            | slots::run(context, scratch, function)
}

/// Whether `inst` is a `memcpy` or `memmove` of a fixed size, within the ordinary address space.
#[inline]
fn is_copy(function: &Function, inst: Inst) -> bool {
    function.opcode(inst) == Opcode::Call
        && plain_transfer(function, inst).is_some_and(|intrinsic| intrinsic != Intrinsic::Memset)
        && function.as_int(function.operand(inst, 2)) > Some(0)
        && function.operands(inst)[..2].iter().all(|&address| function.ty(address) == Type::PTR)
}
