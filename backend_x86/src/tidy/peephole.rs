//! Rewrites a few adjacent rows at a time, going backwards so that it knows which registers are dead.

use super::liveness::{Liveness, read_by, written_by};
use crate::allocate::{allocatable, is_recipe};
use crate::flow::{Flow, flags};
use crate::machine::{Goal, MachineFunction, Op, Reg, RegSet, Rm, RmKind, Row, Segment, Size};

/// What is known of the code after a row.
#[derive(Clone, Copy)]
struct Sequel<'a> {
    rows: &'a [Row],
    live: RegSet,
    avx: bool,
    goal: Goal,
}

impl Sequel<'_> {
    fn needs_flags(self) -> bool {
        flags::are_needed_by(self.rows)
    }
}

pub fn run(function: &mut MachineFunction, flow: &Flow, liveness: &Liveness) {
    let (avx, reserved) =
        (function.features.contains(crate::Features::AVX), RegSet::ALL.without(allocatable(function)));
    let rows = &mut function.rows;
    // The finished rows gather at the end.
    let mut done = rows.len();
    for (node, data) in flow.nodes.entries().rev() {
        let (first, mut end, mut live) = (data.first as usize, data.end as usize, liveness.after(node));
        while end > first {
            let (before, after) = rows.split_at_mut(done);
            let sequel = Sequel { rows: after, live, avx, goal: function.goal };
            let row = before[end - 1];
            if (matches!(row.op, Op::Copy | Op::Reload) || is_recipe(&row)) && !live.has(row.dst) {
                end -= 1;
            } else if let Some((count, combined)) = combine(&before[first..end], sequel) {
                let mark = before[end - count..end].iter().rfold(combined.mark, |mark, row| mark.or(row.mark));
                end -= count - 1;
                before[end - 1] = combined.mark(mark);
            } else {
                live = live.without(written_by(&row)) | read_by(&row) | reserved;
                (end, done) = (end - 1, done - 1);
                rows[done] = row;
            }
        }
    }
    rows.drain(..done);
}

/// One row that does the work of the last few, and how many those are.
#[inline]
fn combine(rows: &[Row], sequel: Sequel<'_>) -> Option<(usize, Row)> {
    let (last, earlier) = rows.split_last()?;
    if let Some(row) = shorten(last, sequel) {
        return Some((1, row));
    }
    if let [.., load, operation] = earlier
        && let Some(row) = update_in_place(load, operation, last, sequel)
    {
        return Some((3, row));
    }
    let previous = earlier.last()?;
    let passed = previous.dst;
    let dies = passed.is_some() && (!sequel.live.has(passed) || last.dst == passed) && !last.reads.has(passed);
    dies.then(|| join(previous, last, sequel))?.map(|row| (2, row))
}

#[inline]
fn shorten(row: &Row, sequel: Sequel<'_>) -> Option<Row> {
    let shorter = match row.op {
        Op::Constant if row.constant_value() == 0 => Row::of(Op::Zero).dst(row.dst),
        Op::Lea if row.rm.kind == RmKind::Plain && row.rm.shift == 0 && row.rm.base.is_some() => {
            let (Rm { base, index, offset, .. }, add) = (row.rm, |op| Row::new(op, row.size).dst(row.dst).a(row.dst));
            match offset {
                _ if base == row.dst && !index.is_some() => add(Op::AddImm).imm(offset),
                0 if base == row.dst => add(Op::Add).rm(index),
                0 if index == row.dst => add(Op::Add).rm(base),
                _ => return None,
            }
        }
        _ => return None,
    };
    (row.rm.segment == Segment::None && !sequel.needs_flags()).then_some(shorter)
}

/// One row for two, where the first passes its result to the second alone.
fn join(first: &Row, second: &Row, sequel: Sequel<'_>) -> Option<Row> {
    let passed = first.dst;
    let tied = second.is_tied(sequel.avx);
    match (first.op, second.op) {
        (Op::Copy, Op::ShlImm) if second.dst == passed && second.size >= Size::B4 && first.a != Reg::RSP => {
            let address = match second.imm {
                1 => Rm::at(first.a).indexed(first.a, 0),
                2 | 3 if sequel.goal == Goal::Speed => Rm::ZERO.indexed(first.a, second.imm as u8),
                _ => return None,
            };
            (!sequel.needs_flags()).then(|| Row::new(Op::Lea, second.size).dst(passed).rm(address))
        }
        (Op::Copy, op) if !(tied && second.a == passed) && op != Op::TailCall && first.a != Reg::RSP => {
            let mut row = *second;
            row.sources_mut().into_iter().filter(|source| **source == passed).for_each(|source| *source = first.a);
            (row != *second).then_some(row)
        }
        (_, Op::Copy) if second.a == passed && !first.is_tied(sequel.avx) && first.writes == RegSet::NONE => {
            Some(first.dst(second.dst))
        }
        (Op::Constant | Op::Zero, Op::Spill) if second.a == passed && !passed.is_vector() => {
            let value = if first.op == Op::Zero { 0 } else { first.constant_value() };
            let value = if second.size == Size::B4 { value as i32 } else { value.try_into().ok()? };
            Some(Row::new(Op::StoreImm, second.size).rm(second.rm).imm(value))
        }
        (Op::Reload, Op::Cmp | Op::Test) if second.a == passed && second.size <= first.size => {
            let other = second.rm.as_register()?;
            match (second.op, other == passed) {
                (Op::Cmp, false) => Some(Row::new(Op::CmpTo, second.size).a(other).rm(first.rm)),
                (Op::Test, false) => Some(second.a(other).rm(first.rm)),
                (Op::Test, true) => Some(Row::new(Op::CmpImm, second.size).rm(first.rm)),
                _ => None,
            }
        }
        _ => None,
    }
}

/// `r = [slot]; r op= x; [slot] = r  ==>  [slot] op= x`
fn update_in_place(load: &Row, operation: &Row, store: &Row, sequel: Sequel<'_>) -> Option<Row> {
    let register = store.a;
    if store.op != Op::Spill || load.op != Op::Reload || load.rm != store.rm || sequel.live.has(register) {
        return None;
    }
    let operation = shorten(operation, sequel).unwrap_or(*operation);
    if load.dst != register || operation.dst != register || operation.size != store.size {
        return None;
    }
    let in_place = |op| Row::new(op, store.size).rm(store.rm).imm(operation.imm);
    let op = match operation.op {
        Op::AddImm | Op::SubImm | Op::AndImm | Op::OrImm | Op::XorImm => return Some(in_place(operation.op)),
        Op::Add => Op::AddTo,
        Op::Sub => Op::SubTo,
        Op::And => Op::AndTo,
        Op::Or => Op::OrTo,
        Op::Xor => Op::XorTo,
        _ => return None,
    };
    operation.rm.as_register().filter(|&other| other != register).map(|other| in_place(op).a(other))
}
