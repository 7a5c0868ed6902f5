//! Textbook liveness of the original's registers. It only keeps the checker's knowledge small.

use crate::flow::{ends, is_marker};
use crate::machine::{Block, MachineFunction, Op, Reg, RegSet, Row};
use alloc::vec;
use alloc::vec::Vec;
use fixedbitset::FixedBitSet;
use pilaster_ir::{Column, Entity};

pub struct Liveness {
    into_blocks: Column<Block, FixedBitSet>,
    /// For each row, whether each of its [`operands`] is live after it.
    after_rows: Vec<[bool; 5]>,
    /// The registers that hold the frame, which are always live.
    reserved: RegSet,
}

fn bit(name: Reg) -> usize {
    name.as_virtual().map_or(name.index(), |value| Reg::PHYSICAL_COUNT + value.index())
}

fn operands(row: &Row) -> [Reg; 5] {
    [row.a, row.b, row.rm.base, row.rm.index, row.dst]
}

impl Liveness {
    pub fn of(function: &MachineFunction) -> Liveness {
        let empty = FixedBitSet::with_capacity(Reg::PHYSICAL_COUNT + function.classes.len());
        let mut liveness = Liveness {
            into_blocks: Column::filled(function.blocks.len(), empty.clone()),
            after_rows: vec![[false; 5]; function.rows.len()],
            reserved: RegSet::ALL.without(crate::allocate::allocatable(function)),
        };
        while liveness.sweep(function, empty.clone()) {}
        liveness
    }

    /// Returns whether it found more.
    fn sweep(&mut self, function: &MachineFunction, mut live: FixedBitSet) -> bool {
        let mut changed = false;
        for (index, row) in function.rows.iter().enumerate().rev() {
            if ends(row) {
                live.clear();
            }
            let marker = function.rows.get(index + 1).filter(|next| is_marker(next));
            let jump = marker.or(Some(row).filter(|row| row.op == Op::Jump));
            match jump {
                Some(jump) if jump.op == Op::Edges => {
                    function.table(jump.table()).iter().for_each(|&block| live.union_with(&self.into_blocks[block]));
                }
                Some(jump) => live.union_with(&self.into_blocks[jump.block()]),
                None => {}
            }
            self.reserved.iter().for_each(|register| live.insert(bit(register)));
            self.after_rows[index] = operands(row).map(|name| !name.is_some() || live[bit(name)]);
            row.writes.iter().chain([row.dst]).filter(|name| name.is_some()).for_each(|name| live.remove(bit(name)));
            row.reads.iter().chain(row.sources()).filter(|name| name.is_some()).for_each(|name| live.insert(bit(name)));
            if row.op == Op::Label && self.into_blocks[row.block()] != live {
                self.into_blocks[row.block()].clone_from(&live);
                changed = true;
            }
        }
        changed
    }

    pub fn is_live_into(&self, block: Block, name: Reg) -> bool {
        self.into_blocks[block][bit(name)]
    }

    /// The operands of the row at `index` that are dead after it.
    pub fn dying(&self, index: usize, row: &Row) -> impl Iterator<Item = Reg> + use<> {
        operands(row).into_iter().zip(self.after_rows[index]).filter(|operand| !operand.1).map(|operand| operand.0)
    }
}
