//! Puts the moves among the rows, in an order in which none overwrites what another reads.
//!
//! The moves of a critical edge get a block at the end of the function. An indirect jump cannot be sent there, so its
//! moves follow the label itself, and all other edges go to a new label behind them.

use super::occupancy::Occupancy;
use super::resolve::{Move, Phase, Site};
use super::slots::add_slot;
use super::{Facts, Point};
use crate::allocate::moves::{reload, spill};
use crate::flow::{Edge, EdgeKind, ends, is_marker};
use crate::machine::{Block, BlockData, MachineFunction, Op, RegSet, Row, Size, Slot, Table};
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::{Arrange, Column};

#[derive(Default)]
pub struct Rewriter {
    /// For a label with moves of its own, the label behind them and their range.
    detours: Column<Block, Option<(Block, Range<usize>)>>,
    /// The new blocks at the end: each with its moves and the block that it goes on to.
    bridges: Vec<(Block, Range<usize>, Block)>,
    /// The blocks that take the place of others in one jump table.
    replacements: Vec<(Table, Block, Block)>,
    /// The index of each landing pad among the function's.
    pads: Column<Block, usize>,
    sequencer: Sequencer,
}

impl Rewriter {
    pub(super) fn run(
        &mut self,
        function: &mut MachineFunction,
        input: &mut Vec<Row>,
        facts: Facts<'_>,
        moves: &[Move],
        occupancy: &Occupancy,
        spare: RegSet,
    ) {
        function.start_rewriting(input);
        self.sequencer.slot = None;
        let in_rows = moves.partition_point(|found| matches!(found.site, Site::Row(..)));
        self.plan_critical_edges(function, input, facts, moves, in_rows);
        let flow = facts.flow;
        let mut emit = |function: &mut MachineFunction, group: &[Move]| {
            let ends =
                |edge: Edge| (flow.nodes[flow.edges[edge].from].end * 2 - 1, flow.nodes[flow.edges[edge].to].first * 2);
            let node = |row: u32| flow.node_of_row[row as usize];
            let free = || {
                let (before, after): (Point, Point) = match group[0].site {
                    Site::Critical(edge) => ends(edge),
                    Site::Row(row, Phase::Entry) => ends(flow.entries[node(row - 1)][0]),
                    Site::Row(row, Phase::Jump) => ends(Edge::at(flow.exits(node(row)).indices().start as u32)),
                    Site::Row(row, _) => (row * 2 - 1, row * 2),
                };
                spare.without(occupancy.at(before) | occupancy.at(after))
            };
            self.sequencer.emit(function, group, free);
        };
        let behind = |block: Block| self.detours.get(block).and_then(Option::as_ref).map_or(block, |detour| detour.0);
        let mut groups = moves[..in_rows].chunk_by(|one, next| one.site == next.site).peekable();
        for (index, row) in (0..).zip(input.iter()) {
            // A marker stays next to the instruction that it describes.
            if is_marker(row) {
                function.rows.push(*row);
            }
            while let Some(group) = groups.next_if(|group| group[0].site <= Site::Row(index, Phase::Jump)) {
                emit(function, group);
            }
            match row.op {
                Op::Edges | Op::Unwind => {}
                Op::Copy if row.dst == row.a => {}
                Op::Jump => function.rows.push(row.rm(behind(row.block()))),
                Op::Label if let Some((inner, range)) = &self.detours[row.block()] => {
                    function.rows.extend([Row::jump(*inner), *row]);
                    emit(function, &moves[range.clone()]);
                    function.rows.push(Row::label(*inner));
                }
                _ => function.rows.push(*row),
            }
        }
        if !self.bridges.is_empty() && !function.rows.iter().rfind(|row| !is_marker(row)).is_some_and(ends) {
            function.rows.push(Row::of(Op::Ud2));
        }
        for (bridge, range, target) in &self.bridges {
            function.rows.push(Row::label(*bridge));
            emit(function, &moves[range.clone()]);
            function.rows.push(Row::jump(behind(*target)));
        }
        self.replacements.arrange();
        for (table, data) in function.tables.entries().filter(|(_, data)| data.data_offset.is_some()) {
            for block in &mut function.table_blocks[data.blocks.start as usize..data.blocks.end as usize] {
                let found = self.replacements.binary_search_by_key(&(table, *block), |entry| (entry.0, entry.1));
                *block = found.map_or_else(|_| behind(*block), |index| self.replacements[index].2);
            }
        }
    }

    /// Makes blocks for the moves from `first` on, and points the rows that take those edges at them.
    fn plan_critical_edges(
        &mut self,
        function: &mut MachineFunction,
        rows: &mut [Row],
        facts: Facts<'_>,
        moves: &[Move],
        first: usize,
    ) {
        self.detours.reset(function.blocks.len(), None);
        self.bridges.clear();
        self.replacements.clear();
        self.pads.resize(function.blocks.len(), 0);
        for (index, pad) in function.exceptions.pads.iter().enumerate() {
            self.pads[pad.0] = index;
        }
        let mut range = first..first;
        for group in moves[first..].chunk_by(|one, next| one.site == next.site) {
            range = range.end..range.end + group.len();
            let Site::Critical(edge) = group[0].site else { continue };
            let edge = &facts.flow.edges[edge];
            let end = facts.flow.nodes[edge.from].end as usize;
            let target = rows[facts.flow.nodes[edge.to].first as usize].block();
            let block =
                function.blocks.push(BlockData { entered: true, frequency: edge.frequency, ..BlockData::default() });
            match edge.kind {
                EdgeKind::Indirect => {
                    function.blocks[block] = function.blocks[target];
                    self.detours[target] = Some((block, range.clone()));
                    continue;
                }
                EdgeKind::Table(table) => self.replacements.push((table, target, block)),
                EdgeKind::Unwind => {
                    let clauses = function.exceptions.pads[self.pads[target]].1.clone();
                    function.exceptions.pads.push((block, clauses));
                    rows[end].rm = block.into();
                }
                _ => rows[end - 1].rm = block.into(),
            }
            self.bridges.push((block, range.clone(), target));
        }
    }
}

/// Orders moves that are meant to happen at once.
#[derive(Default)]
struct Sequencer {
    copies: Vec<Row>,
    /// Where a cycle is broken when no register is free.
    slot: Option<Slot>,
}

impl Sequencer {
    fn emit(&mut self, function: &mut MachineFunction, group: &[Move], free: impl Fn() -> RegSet) {
        let rows = group.iter().map(|found| found.row);
        function.rows.extend(rows.clone().filter(|row| row.op == Op::Spill));
        self.copies.extend(rows.clone().filter(|row| row.op == Op::Copy));
        let mut closing = None;
        while !self.copies.is_empty() {
            let read = self.copies.iter().fold(RegSet::NONE, |read, copy| read | copy.a.bit());
            if let Some(ready) = self.copies.iter().position(|copy| !read.has(copy.dst)) {
                function.rows.push(self.copies.remove(ready));
                continue;
            }
            // Only cycles are left, so the last one is done.
            function.rows.extend(closing.take());
            let copy = self.copies.remove(0);
            let kind = if copy.a.is_vector() { RegSet::VECTOR } else { RegSet::GENERAL };
            let (open, close) = match (free() & kind).first() {
                Some(spare) => (copy.dst(spare), copy.a(spare)),
                None => {
                    let slot = *self.slot.get_or_insert_with(|| add_slot(function, copy.size.max(Size::B8)));
                    let data = &mut function.slots[slot];
                    (data.size, data.align) =
                        (data.size.max(copy.size.bytes()), data.align.max(copy.size.slot_align()));
                    (spill(copy.size, slot, copy.a), reload(copy.size, copy.dst, slot))
                }
            };
            function.rows.push(open);
            closing = Some(close);
        }
        function.rows.extend(closing);
        function.rows.extend(rows.filter(|row| !matches!(row.op, Op::Spill | Op::Copy)));
    }
}
