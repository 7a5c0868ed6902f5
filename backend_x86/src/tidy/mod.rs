//! Improves optimized code once its registers are known. Each step is one or two sweeps over the rows.

mod duplicate;
mod jumps;
mod liveness;
mod peephole;
mod reuse;
mod wrap;

use crate::flow::Flow;
use crate::machine::{Goal, MachineFunction, Row};
use alloc::vec::Vec;

/// One worker's scratch memory.
#[derive(Default)]
pub struct Tidier {
    flow: Flow,
    liveness: liveness::Liveness,
    jumps: jumps::Jumps,
    duplicator: duplicate::Duplicator,
    wrapper: wrap::Wrapper,
}

impl Tidier {
    /// Only the storage of `spare_rows` matters.
    pub fn run(&mut self, function: &mut MachineFunction, spare_rows: &mut Vec<Row>) {
        if !function.goal.optimizes() || function.frame.naked || function.frame.returns_twice {
            return;
        }
        self.jumps.simplify(function);
        reuse::run(function);
        self.flow.compute(function);
        self.liveness.compute(function, &self.flow);
        if function.goal == Goal::Speed && self.wrapper.run(function, spare_rows, &self.flow, &self.liveness) {
            self.jumps.simplify(function);
            self.flow.compute_edges(function);
            self.liveness.compute(function, &self.flow);
        }
        peephole::run(function, &self.flow, &self.liveness);
        self.duplicator.run(function, spare_rows);
        self.jumps.simplify(function);
    }
}
