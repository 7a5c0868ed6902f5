//! The checks that need the control-flow graph: phis against edges, and definitions before uses.

use super::{Rule, invalid, require};
use crate::analysis::{Cfg, Dominators, Groups};
use crate::*;
use alloc::vec::Vec;

/// What the sweep has left open.
#[derive(Default)]
pub(super) struct Pending {
    phis: Vec<Inst>,
    /// A definition, its user, and the block that it must dominate.
    uses: Vec<(Inst, Inst, Block)>,
    /// The edges to the blocks that have phis, as target and source, and then by target.
    phi_edges: Vec<(Block, Block)>,
    predecessors: Groups<Block, Block>,
    cfg: Cfg,
    dominators: Dominators,
    /// For the phi at hand, each predecessor's edges that still lack an entry, and the value that it has.
    edges: Column<Block, (u32, Option<Value>)>,
    /// The blocks that end in an `invoke` whose normal edge is known to dominate its target.
    dominating_edges: Column<Block, bool>,
}

impl Pending {
    pub(super) fn clear(&mut self) {
        self.phis.clear();
        self.uses.clear();
    }

    pub(super) fn add_phi(&mut self, phi: Inst) {
        self.phis.push(phi);
    }

    /// Notes that operand `index` of `user` is defined by `def`, which is not above it in its block.
    pub(super) fn add_use(&mut self, function: &Function, def: Inst, user: Inst, index: usize) {
        let mut block = function.block_of(user);
        if function.opcode(user) == Opcode::Phi {
            let (own, source) = (block, function.targets(user)[index]);
            let is_on_edge = || function.opcode(def) != Opcode::Invoke || function.targets(def).first() == Some(&own);
            if function.block_of(def) == source && is_on_edge() {
                return;
            }
            block = source;
        }
        self.uses.push((def, user, block));
    }

    pub(super) fn check(&mut self, function: &Function) -> Result<()> {
        if !self.phis.is_empty() {
            self.check_phis(function)?;
        }
        if self.uses.is_empty() { Ok(()) } else { self.check_uses(function) }
    }

    fn check_phis(&mut self, function: &Function) -> Result<()> {
        let has_phis = |&&block: &&Block| function.phis(block).next().is_some();
        self.phi_edges.clear();
        for source in Run::new(0, function.block_count()).filter(|&block| function.has_rows(block)) {
            self.phi_edges.extend(function.successors(source).iter().filter(has_phis).map(|&target| (target, source)));
        }
        self.predecessors.rebuild(function.block_count(), self.phi_edges.iter().copied());
        self.edges.reset(function.block_count(), (0, None));
        self.phis.iter().try_for_each(|&phi| {
            check_phi(function, phi, &self.predecessors[function.block_of(phi)], &mut self.edges)
                .map_err(|cause| invalid(Opcode::Phi, cause).at_inst(phi))
        })
    }

    fn check_uses(&mut self, function: &Function) -> Result<()> {
        self.cfg.compute(function);
        self.dominators.compute(&self.cfg);
        self.dominating_edges.reset(function.block_count(), false);
        for &(def, user, block) in self.uses.iter().filter(|(.., block)| self.cfg.is_reachable(*block)) {
            let mut above = function.block_of(def);
            let mut dominates = above != block;
            if function.opcode(def) == Opcode::Invoke {
                let (normal, known) = (function.targets(def)[0], &mut self.dominating_edges[above]);
                *known = *known || self.dominators.edge_dominates(&self.cfg, above, normal, normal);
                (above, dominates) = (normal, dominates && *known);
            }
            if !dominates || !self.dominators.dominates(above, block) {
                return Err(error!("the definition of an operand does not dominate this use").at_inst(user));
            }
        }
        Ok(())
    }
}

/// If the phi is valid, this leaves every count in `edges` at zero again.
fn check_phi(
    function: &Function,
    phi: Inst,
    predecessors: &[Block],
    edges: &mut Column<Block, (u32, Option<Value>)>,
) -> Rule {
    let sources = function.targets(phi);
    require(sources.len() == predecessors.len(), "it needs one entry for each edge to its block")?;
    predecessors.iter().for_each(|&source| edges[source] = (edges[source].0 + 1, None));
    for (&source, &value) in sources.iter().zip(function.operands(phi)) {
        let (remaining, known) = &mut edges[source];
        *remaining = remaining.checked_sub(1).ok_or("its entries do not match the predecessors of its block")?;
        let known = *known.get_or_insert(value);
        let is_same = known == value || (function.is_constant(value) && function.def(known) == function.def(value));
        require(is_same, "it has different values for the same predecessor")?;
    }
    Ok(())
}
