//! Sends jumps straight to where they end up, and removes unreachable rows and jumps that only go on.

use crate::flow::{ends, is_marker};
use crate::machine::{Block, Condition, MachineFunction, Op, Row, Table};
use alloc::vec::Vec;
use pilaster_ir::Column;

#[derive(Clone, Copy, Default)]
struct State {
    /// The row of its label.
    label: u32,
    /// Where control goes from here with no code between.
    onward: Option<Block>,
    reached: bool,
    /// Whether something that is not a jump row names it.
    pinned: bool,
}

#[derive(Default)]
pub struct Jumps {
    blocks: Column<Block, State>,
    /// Whether each table has been followed. Copies of a dispatch share one.
    followed: Column<Table, bool>,
    stack: Vec<Block>,
}

pub fn is_plain_jump(row: &Row) -> bool {
    row.op == Op::Jump && row.condition == Condition::Always
}

impl Jumps {
    pub fn simplify(&mut self, function: &mut MachineFunction) {
        self.find_onward(function);
        self.reach(function);
        for (data, state) in function.blocks.iter_mut().zip(self.blocks.iter()) {
            data.entered = state.pinned;
        }
        self.compact(function);
        for row in function.rows.iter().filter(|row| row.op == Op::Jump) {
            function.blocks[row.block()].entered = true;
        }
    }

    fn find_onward(&mut self, function: &mut MachineFunction) {
        self.blocks.reset(function.blocks.len(), State::default());
        let mut onward = None;
        for (index, row) in function.rows.iter().enumerate().rev() {
            onward = match row.op {
                Op::Label => {
                    self.blocks[row.block()] = State { label: index as u32, onward, ..State::default() };
                    Some(row.block())
                }
                Op::Undefined => onward,
                _ => is_plain_jump(row).then(|| row.block()),
            };
        }
    }

    /// Where a jump to `block` ends up. In an empty loop, that is some block of the loop.
    fn destination(&mut self, block: Block) -> Block {
        let (base, mut last) = (self.stack.len(), block);
        while let Some(next) = self.blocks[last].onward.take() {
            self.stack.push(last);
            last = next;
        }
        for passed in self.stack.drain(base..).filter(|&passed| passed != last) {
            self.blocks[passed].onward = Some(last);
        }
        last
    }

    fn visit(&mut self, block: Block, pinned: bool) {
        let state = &mut self.blocks[block];
        state.pinned |= pinned;
        if !core::mem::replace(&mut state.reached, true) {
            self.stack.push(block);
        }
    }

    /// Marks the blocks that can run, and redirects their jumps.
    fn reach(&mut self, function: &mut MachineFunction) {
        let addressed = function.labels.iter().map(|label| label.1);
        addressed.chain(function.exceptions.pads.iter().map(|pad| pad.0)).for_each(|block| self.visit(block, true));
        self.followed.reset(function.tables.len(), false);
        let mut next = Some(0);
        while let Some(start) =
            next.take().or_else(|| self.stack.pop().map(|block| self.blocks[block].label as usize + 1))
        {
            for index in start..function.rows.len() {
                let row = &function.rows[index];
                if row.rm.as_block().is_none() && row.op != Op::Edges && !ends(row) {
                    continue;
                }
                let row = *row;
                match (row.op, row.rm.as_block()) {
                    (Op::Label, _) => {
                        self.visit(row.block(), false);
                        break;
                    }
                    (Op::Jump, _) => {
                        let target = self.destination(row.block());
                        function.rows[index].rm = target.into();
                        function.blocks[target].align =
                            function.blocks[target].align.max(function.blocks[row.block()].align);
                        self.visit(target, false);
                    }
                    (Op::Edges, _) if !self.followed[row.table()] => {
                        self.followed[row.table()] = true;
                        let table = function.tables[row.table()].clone();
                        for block in &mut function.table_blocks[table.blocks.start as usize..table.blocks.end as usize]
                        {
                            if table.data_offset.is_some() {
                                *block = self.destination(*block);
                            }
                            self.visit(*block, true);
                        }
                    }
                    (_, Some(block)) => self.visit(block, true),
                    _ => {}
                }
                if stops(&function.rows, index) {
                    break;
                }
            }
        }
    }

    /// Drops unreachable rows, jumps to the next row, and jumps that a branch the other way can replace.
    fn compact(&self, function: &mut MachineFunction) {
        let rows = &mut function.rows;
        let (mut kept, mut reached) = (0, true);
        for index in 0..rows.len() {
            let (op, block) = (rows[index].op, rows[index].block());
            if op == Op::Label {
                let state = &self.blocks[block];
                reached = state.reached;
                if state.onward.is_some() && !state.pinned {
                    continue;
                }
            }
            if !reached {
                continue;
            }
            reached = !stops(rows, index);
            if op == Op::Label {
                kept = shorten_way_to(block, &mut rows[..kept]);
            }
            rows[kept] = rows[index];
            kept += 1;
        }
        rows.truncate(kept);
    }
}

/// Whether the row after `index` is neither reached from it nor its marker.
#[cfg_attr(feature = "speed", inline(always))]
fn stops(rows: &[Row], index: usize) -> bool {
    match rows[index].op {
        Op::Edges => ends(&rows[index - 1]),
        _ => ends(&rows[index]) && !rows.get(index + 1).is_some_and(is_marker),
    }
}

/// Simplifies the jumps that end `rows`, given that `next` follows. Returns how many rows are left.
fn shorten_way_to(next: Block, rows: &mut [Row]) -> usize {
    let mut length = rows.len();
    let goes_on = |row: &Row| row.op == Op::Jump && row.block() == next;
    loop {
        match &mut rows[..length] {
            [.., last] if goes_on(last) => {}
            [.., branch, jump] if goes_on(branch) && branch.condition != Condition::Always && is_plain_jump(jump) => {
                *branch = jump.condition(branch.condition.inverse()).mark(branch.mark);
            }
            _ => return length,
        }
        length -= 1;
    }
}
