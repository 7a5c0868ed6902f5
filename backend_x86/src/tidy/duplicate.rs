//! Replaces a jump to a few rows by a copy of them.
//!
//! That saves a taken jump. For an interpreter's dispatch it also gives each handler an indirect jump of its own,
//! which predicts better.

use super::jumps::is_plain_jump;
use crate::flow::{ends, is_marker};
use crate::machine::{Block, Goal, MachineFunction, Op, Row};
use alloc::vec::Vec;
use pilaster_ir::Column;

/// The most rows to copy for a jump to an address that the program holds, and for any other.
const MAX_DISPATCH_ROWS: usize = 12;
const MAX_ROWS: usize = 3;
/// A jump that runs less often than this in each call is left alone.
const MIN_FREQUENCY: f32 = 0.2;

#[derive(Default)]
pub struct Duplicator {
    labels: Column<Block, u32>,
}

impl Duplicator {
    pub fn run(&mut self, function: &mut MachineFunction, input: &mut Vec<Row>) {
        if function.goal == Goal::Size || !function.rows.iter().any(is_plain_jump) {
            return;
        }
        function.start_rewriting(input);
        self.labels.resize(function.blocks.len(), 0);
        for (index, row) in (0..).zip(input.iter()).filter(|(_, row)| row.op == Op::Label) {
            self.labels[row.block()] = index;
        }
        let mut frequency = 1.0;
        for row in input.iter() {
            if row.op == Op::Label {
                frequency = function.blocks[row.block()].frequency;
            }
            if !is_plain_jump(row) || !copy_tail(function, &input[self.labels[row.block()] as usize..], frequency) {
                function.rows.push(*row);
            }
        }
    }
}

/// Appends the start of `tail`, if that is short and leaves by a jump.
fn copy_tail(function: &mut MachineFunction, tail: &[Row], frequency: f32) -> bool {
    let mut count = 0;
    for (index, row) in tail.iter().enumerate().take(MAX_DISPATCH_ROWS * 2) {
        let next = tail.get(index + 1);
        match row.op {
            Op::Label | Op::Undefined => continue,
            Op::Enter | Op::Call | Op::Bytes | Op::ThreadAddress | Op::ThreadBlock => return false,
            _ => count += 1,
        }
        let is_dispatch =
            next.is_some_and(|next| next.op == Op::Edges && function.tables[next.table()].data_offset.is_none());
        let is_worth = count <= MAX_ROWS && frequency >= MIN_FREQUENCY;
        let code = tail[..=index].iter().filter(|row| row.op != Op::Label);
        if is_dispatch && ends(row) && count <= MAX_DISPATCH_ROWS {
            function.rows.extend(code.chain(next));
            return true;
        }
        if ends(row) {
            let is_worth = is_worth && !next.is_some_and(is_marker) && (row.op == Op::Jump || !function.frame.calls);
            function.rows.extend(code.filter(|_| is_worth));
            return is_worth;
        }
    }
    false
}
