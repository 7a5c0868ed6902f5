//! Register allocation: replaces virtual registers by physical ones and stack slots.

mod fast;
mod moves;

use crate::machine::MachineFunction;
use pilaster_ir::Result;

/// One worker's allocator. It keeps its scratch memory from one function to the next.
#[derive(Default)]
pub struct Allocator {
    fast: fast::Fast,
}

impl Allocator {
    /// Leaves rows that name only physical registers, with every tied row's `dst` equal to its `a`.
    pub fn run(&mut self, function: &mut MachineFunction) -> Result<()> {
        self.fast.run(function)
    }
}
