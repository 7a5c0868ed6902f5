//! The order of blocks in the code.
//!
//! Unoptimized code keeps the input's order. Otherwise edges become fall-throughs from the most frequent down,
//! which links blocks into chains, and the chains follow each other in reverse post-order with the cold ones last.

use super::profile::Heat;
use super::{Select, start_of};
use crate::flow::ends;
use crate::machine::{Goal, Op, Row};
use alloc::vec::Vec;
use pilaster_ir::{Align, Arrange, Block, Column, Opcode};

/// A block that does not fall through on its only edge costs a whole jump, not just a taken one.
const JUMP_COST: f32 = 1.9;
/// A loop is aligned if it goes round this often in each call.
const MIN_ALIGNED_FREQUENCY: f32 = 4.0;
/// The rows of a loop whose code may fit one cache line.
const MAX_SHORT_ROWS: usize = 32;
/// A block that runs less often than this in each call is cold.
const COLD_FREQUENCY: f32 = 1.0 / 1000.0;

#[derive(Clone, Copy)]
struct Link {
    previous: Option<Block>,
    next: Option<Block>,
    /// For a block at either end of a chain, the other end.
    other_end: Block,
    position: Option<u32>,
}

#[derive(Default)]
pub(super) struct Layout {
    order: Vec<Block>,
    links: Column<Block, Link>,
    edges: Vec<(f32, Block, Block)>,
}

impl Layout {
    /// The block that follows `block` in the code.
    #[inline]
    pub fn next(&self, block: Block) -> Option<Block> {
        self.order.get(self.links[block].position? as usize + 1).copied()
    }

    fn place(&mut self, block: Block) {
        self.links[block].position = Some(self.order.len() as u32);
        self.order.push(block);
    }

    fn link(&mut self, from: Block, to: Block) {
        let (head, tail) = (self.links[from].other_end, self.links[to].other_end);
        if self.links[from].next.is_none() && self.links[to].previous.is_none() && head != to {
            (self.links[from].next, self.links[to].previous) = (Some(to), Some(from));
            (self.links[head].other_end, self.links[tail].other_end) = (tail, head);
        }
    }

    fn place_chain_of(&mut self, member: Block) {
        let head = core::iter::successors(Some(member), |&block| self.links[block].previous).last();
        let mut next = head;
        while let Some(block) = next {
            self.place(block);
            next = self.links[block].next;
        }
    }
}

/// Whether control can run off the end of these rows, which are backwards.
fn falls_through(rows: &[Row]) -> bool {
    let last = rows.iter().find(|row| row.op != Op::Edges).expect("a block has a label");
    !ends(last)
}

impl Select<'_> {
    pub(super) fn lay_out(&mut self) {
        let (function, layout) = (self.function, &mut self.tables.layout);
        let unlinked = |other_end| Link { previous: None, next: None, other_end, position: None };
        layout.order.clear();
        layout.links.clear();
        layout.links.extend(pilaster_ir::Run::new(0, function.block_count()).map(unlinked));
        if !self.policy.goal.optimizes() {
            let has_code =
                |&block: &Block| self.tables.survey.as_written || self.tables.profile.cfg.is_reachable(block);
            return function.blocks().filter(has_code).for_each(|block| layout.place(block));
        }
        self.estimate_profile();
        self.chain_blocks();
        let (profile, layout) = (&self.tables.profile, &mut self.tables.layout);
        for with_cold in [false, true] {
            for &block in &self.tables.survey.order {
                if layout.links[block].position.is_none() && (with_cold || profile.frequency(block) >= COLD_FREQUENCY) {
                    layout.place_chain_of(block);
                }
                self.out.blocks[start_of(block)].frequency = profile.frequency(block);
            }
        }
        if self.policy.goal == Goal::Speed {
            self.align_loops();
        }
    }

    fn chain_blocks(&mut self) {
        let (function, profile, layout) = (self.function, &self.tables.profile, &mut self.tables.layout);
        let mut edges = core::mem::take(&mut layout.edges);
        let is_cold = |block| profile.frequency(block) < COLD_FREQUENCY || profile.heat[block] != Heat::Normal;
        for &from in &self.tables.survey.order {
            let (count, factor) = match function.opcode(function.terminator(from)) {
                Opcode::Br | Opcode::Invoke | Opcode::CallBr => (1, JUMP_COST),
                Opcode::CondBr => (2, 1.0),
                _ => continue,
            };
            for (&to, chance) in function.successors(from)[..count].iter().zip(profile.chances(from)) {
                // A conditional back edge is where a loop should have its one taken jump.
                let closes_loop = count == 2 && profile.is_back_edge(from, to);
                if !closes_loop && (is_cold(from) == is_cold(to) || (count == 1 && is_cold(to))) {
                    edges.push((profile.frequency(from) * chance * factor, from, to));
                }
            }
        }
        edges.arrange_stably_by(|first, second| second.0.total_cmp(&first.0));
        edges.drain(..).for_each(|(_, from, to)| layout.link(from, to));
        layout.edges = edges;
    }

    fn align_loops(&mut self) {
        let (profile, layout) = (&self.tables.profile, &self.tables.layout);
        for &from in &layout.order {
            for (&to, chance) in self.function.successors(from).iter().zip(profile.chances(from)) {
                let flow = profile.frequency(from) * chance;
                let goes_back = layout.links[to].position <= layout.links[from].position;
                if goes_back && flow >= MIN_ALIGNED_FREQUENCY && flow * 2.0 >= profile.frequency(to) {
                    self.out.blocks[start_of(to)].align = self.loop_alignment(to, from);
                }
            }
        }
    }

    /// A trip that takes a cycle or two takes one more if its code lies in two cache lines.
    fn loop_alignment(&self, top: Block, bottom: Block) -> Align {
        let (function, layout) = (self.function, &self.tables.layout);
        let [top, bottom] = [top, bottom].map(|block| layout.links[block].position.unwrap_or(0) as usize);
        let loop_of = |position: usize| self.tables.profile.loops.innermost(layout.order[position]);
        let is_entered_by_each_trip = top > 0 && loop_of(top - 1) == loop_of(top);
        let mut rows = layout.order[top..=bottom].iter().flat_map(|&block| function.rows(block));
        let is_call = |inst| function.opcode(inst).is_call() && function.intrinsic(inst).is_none();
        let has_vector = |inst| {
            function
                .operands(inst)
                .first()
                .is_some_and(|&value| self.module.types.as_vector(function.ty(value)).is_some())
        };
        Align::at_least(match () {
            () if is_entered_by_each_trip
                || rows.clone().nth(MAX_SHORT_ROWS).is_some()
                || rows.clone().any(is_call) =>
            {
                16
            }
            () if rows.any(has_vector) => 64,
            () => 32,
        })
    }

    /// Puts the selected blocks in order. A block's asides go into the first gap after it that nothing falls into.
    pub(super) fn join_blocks(&mut self) {
        self.out.make_room(self.tables.rows.len());
        let (tables, rows) = (&*self.tables, &mut self.out.rows);
        let mut waiting = 0;
        for (position, &block) in tables.layout.order.iter().enumerate() {
            let code = &tables.rows[tables.code[block][0].start as usize..tables.code[block][0].end as usize];
            rows.extend(code.iter().rev());
            if !tables.asides.is_empty() && !falls_through(code) {
                for &owner in &tables.layout.order[waiting..=position] {
                    rows.extend(
                        &tables.asides[tables.code[owner][1].start as usize..tables.code[owner][1].end as usize],
                    );
                }
                waiting = position + 1;
            }
        }
        // An address may be taken of a block that nothing reaches.
        for &(_, block) in self.function.labels().iter().filter(|label| tables.layout.links[label.1].position.is_none())
        {
            rows.extend([Row::of(Op::Label).rm(start_of(block)), Row::of(Op::Unreachable)]);
        }
    }
}
