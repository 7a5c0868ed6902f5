//! Register allocation: replaces virtual registers by physical ones and stack slots.

mod check;
mod fast;
mod moves;
mod optimizing;
#[cfg(test)]
mod tests;

pub(crate) use fast::Fast;
pub(crate) use moves::{clobbers, is_recipe};

use crate::machine::{MachineFunction, Reg, RegSet, Row};
use alloc::vec::Vec;
use pilaster_ir::{Result, ensure_feature, error};

const EXHAUSTED: &str = "an instruction needs more registers than the machine has";

/// Debug builds check every function up to this size. The check is quadratic at worst.
const MAX_ROWS_CHECKED_IN_DEBUG: usize = 2000;

/// One worker's allocator. It keeps its scratch memory from one function to the next.
#[derive(Default)]
pub struct Allocator {
    /// Whether to prove of each result that it computes what the input does.
    pub checked: bool,
    fast: fast::Fast,
    optimizing: optimizing::Optimizing,
}

impl Allocator {
    /// Leaves rows that name only physical registers, with every tied row's `dst` equal to its `a`.
    /// Only the storage of `spare_rows` matters.
    pub fn run(&mut self, function: &mut MachineFunction, spare_rows: &mut Vec<Row>) -> Result<()> {
        if self.checked {
            ensure_feature!("checker", "checking the register allocation");
        }
        let checked = self.checked || (cfg!(debug_assertions) && function.rows.len() <= MAX_ROWS_CHECKED_IN_DEBUG);
        let before = (cfg!(feature = "checker") && checked).then(|| function.clone());
        // A second return is an edge that liveness cannot see. The fast allocator needs none.
        if !function.goal.optimizes() || function.frame.returns_twice {
            self.fast.run(function, RegSet::NONE)?;
        } else {
            self.optimizing.run(function, spare_rows)?;
        }
        let Some(before) = before else { return Ok(()) };
        check::run(&before, function)
            .map_err(|fault| error!("wrong register allocation: {fault}\n\nbefore:\n{before}\nafter:\n{function}"))
    }
}

/// The registers that optimized code may use.
pub(crate) fn allocatable(function: &MachineFunction) -> RegSet {
    RegSet::ALL.without(if function.frame.reserves_frame_pointer() { RegSet::STACK } else { Reg::RSP.bit() })
}
