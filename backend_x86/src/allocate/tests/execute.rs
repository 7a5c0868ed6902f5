//! Runs a generated function, with virtual registers or without, and records what it can be seen to do.
//!
//! Memory that is not a slot holds a hash of its address. Instructions that nothing rewrites compute hashes too.

use crate::flow::ends;
use crate::machine::{Block, Condition, MachineFunction, Op, Reg, RegSet, Rm, RmKind, Row, Size};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

const MAX_EVENTS: usize = 40;

fn hash(values: &[u64]) -> u64 {
    values.iter().fold(17, |hash: u64, value| (hash ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23))
}

fn truncate(value: u64, size: Size) -> u64 {
    if size == Size::B4 { value & 0xffff_ffff } else { value }
}

struct Machine<'a> {
    function: &'a MachineFunction,
    registers: BTreeMap<Reg, u64>,
    slots: Vec<u64>,
    /// The carry, zero, sign and overflow flags.
    flags: [bool; 4],
    framed: bool,
    events: Vec<u64>,
    /// What decides where the last call or indirect jump went.
    choice: usize,
}

/// The stores, calls and return of one run, and whether it ended before running out of steps.
pub fn run(function: &MachineFunction, input: u64, steps: usize) -> (Vec<u64>, bool) {
    // Small numbers make equal operands likely.
    let registers = RegSet::ALL.iter().map(|register| (register, hash(&[input, register.index() as u64]) % 5));
    let mut machine = Machine {
        function,
        registers: registers.collect(),
        slots: alloc::vec![u64::MAX; function.slots.len()],
        flags: [false; 4],
        framed: !function.frame.deferred,
        events: Vec::new(),
        choice: 0,
    };
    let mut index = 0;
    for _ in 0..steps {
        let row = &function.rows[index];
        index = match machine.step(row) {
            _ if row.op == Op::Return || machine.events.len() == MAX_EVENTS => return (machine.events, true),
            Some(block) => function.rows.iter().position(|row| *row == Row::label(block)).expect("a label"),
            None => index + 1,
        };
        assert!(!ends(row) || matches!(row.op, Op::Jump | Op::JumpIndirect));
    }
    (machine.events, false)
}

impl Machine<'_> {
    fn get(&self, register: Reg) -> u64 {
        if register.is_some() { self.registers[&register] } else { 0 }
    }

    fn address(&self, rm: Rm) -> u64 {
        self.get(rm.base).wrapping_add(self.get(rm.index) << rm.shift).wrapping_add(rm.offset as u64)
    }

    fn read(&self, rm: Rm) -> u64 {
        match (rm.kind, rm.as_slot()) {
            (RmKind::Register, _) => self.get(rm.base),
            (_, Some(slot)) => self.slots[slot.number() as usize],
            _ => hash(&[self.address(rm)]),
        }
    }

    fn write(&mut self, row: &Row, value: u64) {
        let value = truncate(value, row.size);
        if row.dst.is_some() {
            self.registers.insert(row.dst, value);
        } else if let Some(slot) = row.rm.as_slot() {
            let cell = &mut self.slots[slot.number() as usize];
            *cell = *cell - truncate(*cell, row.size) + value;
        } else {
            self.events.push(hash(&[self.address(row.rm), value]));
        }
    }

    fn holds(&self, condition: Condition) -> bool {
        let [carry, zero, sign, overflow] = self.flags;
        let base = [overflow, carry, zero, carry || zero, sign, false, sign != overflow, zero || sign != overflow];
        condition == Condition::Always || base[condition as usize / 2] != (condition as usize % 2 == 1)
    }

    fn calculate(&mut self, op: Op, size: Size, left: u64, right: u64) -> u64 {
        let shift = 64 - size.bits();
        let (left, right) = (left << shift, right << shift);
        let ((result, carry), overflow) = match op {
            Op::Add => (left.overflowing_add(right), (left as i64).overflowing_add(right as i64).1),
            Op::Sub => (left.overflowing_sub(right), (left as i64).overflowing_sub(right as i64).1),
            Op::And => ((left & right, false), false),
            Op::Xor => ((left ^ right, false), false),
            _ => ((left.wrapping_mul(right >> shift), true), true),
        };
        self.flags = [carry, result == 0, (result as i64) < 0, overflow];
        result >> shift
    }

    /// Returns the block that the row goes to, if any.
    fn step(&mut self, row: &Row) -> Option<Block> {
        let saves = row.dst.is_physical() && RegSet::CALLEE_SAVED.has(row.dst);
        assert!(self.framed || !(saves || row.op == Op::Call || row.rm.kind == RmKind::Slot), "{row} needs the frame");
        let (a, imm, size) = (self.get(row.a), row.imm as u64, row.size);
        let rm = if matches!(row.op, Op::Constant | Op::Jump) { 0 } else { self.read(row.rm) };
        let first = if row.dst.is_some() { a } else { rm };
        let mut arithmetic = |op, left, right| self.calculate(op, size, left, right);
        let result = match row.op {
            Op::Copy | Op::Spill | Op::Store => a,
            Op::Reload | Op::Mov | Op::Movsd => rm,
            Op::Movzx8 => rm & 0xff,
            Op::StoreImm => imm,
            Op::Constant => row.constant_value() as u64,
            Op::Zero => arithmetic(Op::Xor, 0, 0),
            Op::Add | Op::Sub | Op::And | Op::Xor | Op::Imul => arithmetic(row.op, a, rm),
            Op::AddTo => arithmetic(Op::Add, rm, a),
            Op::SubTo => arithmetic(Op::Sub, rm, a),
            Op::AndTo => arithmetic(Op::And, rm, a),
            Op::XorTo => arithmetic(Op::Xor, rm, a),
            Op::AddImm => arithmetic(Op::Add, first, imm),
            Op::SubImm => arithmetic(Op::Sub, first, imm),
            Op::ShlImm => arithmetic(Op::Add, a << (imm - 1), a << (imm - 1)),
            Op::Lea => self.address(row.rm),
            Op::Cmov if self.holds(row.condition) => rm,
            Op::Cmov => a,
            Op::Addsd | Op::Xorps => a.wrapping_add(rm),
            Op::Divsd => hash(&[a, rm]),
            Op::ShldCl => hash(&[a, self.get(row.b), self.get(Reg::RCX)].map(|value| truncate(value, size))),
            _ => return self.act(row, a, rm),
        };
        self.write(row, result);
        None
    }

    /// Runs a row that has no result among its operands.
    fn act(&mut self, row: &Row, a: u64, rm: u64) -> Option<Block> {
        match row.op {
            Op::Label => assert_eq!(self.function.blocks[row.block()].frameless, !self.framed),
            Op::Enter => {
                assert!(!self.framed);
                (self.framed, self.flags) = (true, [true; 4]);
            }
            Op::Cmp => _ = self.calculate(Op::Sub, row.size, a, rm),
            Op::CmpTo => _ = self.calculate(Op::Sub, row.size, rm, a),
            Op::CmpImm => _ = self.calculate(Op::Sub, row.size, rm, row.imm as u64),
            Op::Test => _ = self.calculate(Op::And, row.size, a, rm),
            Op::Jump => return self.holds(row.condition).then(|| row.block()),
            Op::Unwind => return self.choice.is_multiple_of(3).then(|| row.block()),
            Op::Edges => {
                let blocks = self.function.table(row.table());
                return Some(blocks[self.choice % blocks.len()]);
            }
            _ => {
                let operand = (row.rm.kind != RmKind::None).then(|| truncate(rm, row.size));
                let seen =
                    hash(&row.reads.iter().map(|register| self.get(register)).chain(operand).collect::<Vec<_>>());
                self.registers
                    .extend(row.writes.iter().map(|register| (register, hash(&[seen, register.index() as u64]))));
                self.events.push(seen);
                self.choice = (seen >> 8) as usize;
            }
        }
        None
    }
}
