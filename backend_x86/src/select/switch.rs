//! `switch`: a binary search over ranges, bit tests and jump tables.

use super::Select;
use crate::machine::*;
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::{self as ir, Align, Arrange, Column, Inst, Opcode, SmallVec, Type, View, zero_extend};

/// Fewer ranges than this are quicker to compare with than to look up.
const MIN_TABLE_RANGES: usize = 4;
/// A table has at most this many entries for each case.
const MAX_TABLE_SPARSITY: u64 = 10;
/// This many clusters are tried one after the other.
const MAX_LINEAR_CLUSTERS: usize = 3;

/// The values from `low` to `high` all go to one block.
#[derive(Clone, Copy)]
struct Case {
    low: i64,
    high: i64,
    target: Block,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Bits,
    Table,
}

#[derive(Default)]
pub(super) struct Switches {
    cases: Vec<Case>,
    /// Runs of `cases`, each with the way to tell them apart.
    clusters: Vec<(Range<usize>, Method)>,
    /// The block that leads to each target of the current switch.
    edges: Column<ir::Block, Option<Block>>,
}

/// The value that is switched on.
#[derive(Clone, Copy)]
struct Subject {
    reg: Reg,
    size: Size,
    /// Whether the register's upper half is zero, or part of the value.
    is_index: bool,
    /// `None` if some case always matches.
    default: Option<Block>,
}

fn span(cases: &[Case]) -> u64 {
    cases[cases.len() - 1].high.abs_diff(cases[0].low)
}

fn distinct_targets(cases: &[Case]) -> SmallVec<[Block; 4]> {
    let mut targets = SmallVec::new();
    for case in cases {
        if targets.len() < targets.inline_size() && !targets.contains(&case.target) {
            targets.push(case.target);
        }
    }
    targets
}

impl Select<'_> {
    pub(super) fn switch(&mut self, inst: Inst) {
        let View::Switch { value, default, cases, targets } = self.function.view(inst) else { unreachable!() };
        let mut tables = core::mem::take(&mut self.tables.switches);
        let first_of_default = self.function.rows(default).next().expect("a block has rows");
        let is_total = self.function.opcode(first_of_default) == Opcode::Unreachable && !cases.is_empty();
        let (ty, size) = (self.function.ty(value), self.size(value));
        let mut edge = |this: &mut Self, to| *tables.edges.grown_to(to, None).get_or_insert_with(|| this.edge(to));
        let otherwise = edge(self, default);
        tables.cases.clear();
        for (&case, &target) in cases.iter().zip(targets).filter(|&(_, &target)| target != default) {
            let number = self.number(case).expect("a case is a number");
            let number = if size < Size::B4 { zero_extend(number, size.bits()) as i64 } else { number };
            tables.cases.push(Case { low: number, high: number, target: edge(self, target) });
        }
        let likeliest = self.likeliest_successor().map(|target| edge(self, target));
        self.function.targets(inst).iter().for_each(|&target| *tables.edges.grown_to(target, None) = None);
        tables.cases.arrange_by_key(|case| case.low);
        tables.cases.dedup_by(|next, case| {
            let continues = case.target == next.target && case.high + 1 == next.low;
            case.high = if continues { next.high } else { case.high };
            continues
        });
        self.cluster(&mut tables);
        let is_chain = tables.clusters.len() <= MAX_LINEAR_CLUSTERS
            && tables.clusters.iter().all(|cluster| cluster.1 == Method::Compare);
        if is_chain && let Some(position) = tables.cases.iter().position(|case| Some(case.target) == likeliest) {
            tables.clusters[..=position].rotate_right(1);
        }
        // Bytes can be compared for equality as they are.
        let is_narrow = is_chain && ty == Type::I8 && tables.cases.iter().all(|case| case.low == case.high);
        let size = if is_narrow { size } else { size.widened() };
        let subject = Subject {
            reg: self.extended(value, size, false),
            size,
            is_index: ty != Type::I32 || self.has_zeros_above(value),
            default: (!is_total || tables.cases.is_empty()).then_some(otherwise),
        };
        self.search(subject, &tables.cases, &tables.clusters);
        self.tables.switches = tables;
    }

    fn likeliest_successor(&self) -> Option<ir::Block> {
        let chances = self.optimizing().then(|| self.tables.profile.chances(self.block))?;
        let edges = self.function.successors(self.block).iter().zip(chances);
        edges.rev().max_by(|first, second| first.1.total_cmp(second.1)).map(|edge| *edge.0)
    }

    fn cluster(&self, Switches { cases, clusters, .. }: &mut Switches) {
        let sparsity = if self.policy.goal == Goal::Size { 3 } else { MAX_TABLE_SPARSITY };
        let count = |case: &Case| case.high.abs_diff(case.low) + 1;
        let all_dense = !cases.is_empty() && span(cases) / sparsity < cases.iter().map(count).sum();
        clusters.clear();
        let mut start = 0;
        while start < cases.len() {
            let (mut end, mut values) = (start + 1, count(&cases[start]));
            // The slack lets a run start with a gap, if it makes up for that later.
            let is_dense = |end: usize, values: u64| all_dense || span(&cases[start..=end]) / sparsity < values + 3;
            while end < cases.len() && is_dense(end, values) {
                values += count(&cases[end]);
                end += 1;
            }
            let run = &cases[start..end];
            let fewest_for_bits = [0, 3, 5, 6, usize::MAX][distinct_targets(run).len()];
            if self.optimizing() && span(run) < 64 && run.len() >= fewest_for_bits {
                clusters.push((start..end, Method::Bits));
            } else if self.policy.jump_tables && run.len() >= MIN_TABLE_RANGES {
                clusters.push((start..end, Method::Table));
            } else {
                clusters.extend((start..end).map(|index| (index..index + 1, Method::Compare)));
            }
            start = end;
        }
    }

    fn search(&mut self, subject: Subject, cases: &[Case], clusters: &[(Range<usize>, Method)]) {
        if clusters.len() > MAX_LINEAR_CLUSTERS {
            let ((below, above), upper_half) = (clusters.split_at(clusters.len() / 2), self.inner_block(0.5));
            self.compare_number(subject.reg, subject.size, cases[above[0].0.start].low);
            self.jump(Condition::GreaterOrEqual, upper_half);
            self.search(subject, cases, below);
            self.label(upper_half);
            return self.search(subject, cases, above);
        }
        for (position, (run, method)) in clusters.iter().enumerate() {
            let (run, is_last) = (&cases[run.clone()], position + 1 == clusters.len());
            if *method == Method::Compare {
                if is_last && subject.default.is_none() {
                    return self.jump(Condition::Always, run[0].target);
                }
                self.try_range(subject, run[0]);
                continue;
            }
            let (index, following) = (self.distance(subject, run[0].low), (!is_last).then(|| self.inner_block(0.5)));
            if let Some(outside) = following.or(subject.default) {
                self.compare_number(index, subject.size, span(run) as i64);
                self.jump(Condition::Above, outside);
            }
            let hole = subject.default.unwrap_or(run[0].target);
            if *method == Method::Bits {
                self.test_bits(index, run, hole)
            } else {
                self.jump_by_table(index, run, hole)
            }
            match following {
                Some(following) => self.label(following),
                None => return,
            }
        }
        self.jump(Condition::Always, subject.default.expect("the last cluster of a total switch has returned"));
    }

    fn try_range(&mut self, subject: Subject, case: Case) {
        if case.low == case.high {
            self.compare_number(subject.reg, subject.size, case.low);
            return self.jump(Condition::Equal, case.target);
        }
        let distance = self.distance(subject, case.low);
        self.compare_number(distance, subject.size, span(&[case]) as i64);
        self.jump(Condition::BelowOrEqual, case.target);
    }

    /// `subject - low`, fit to be an index.
    fn distance(&mut self, Subject { reg, size, is_index, .. }: Subject, low: i64) -> Reg {
        let offset = if size == Size::B4 { Ok((low as i32).wrapping_neg()) } else { low.wrapping_neg().try_into() };
        match offset {
            Ok(0) if is_index => reg,
            Ok(0) => self.define(Class::Int, Row::of(Op::Mov).rm(reg)),
            Ok(offset) => self.define(Class::Int, Row::new(Op::Lea, size).rm(Rm::at(reg).plus(offset))),
            Err(_) => {
                let low = self.number_register(low);
                self.apply(Op::Sub, size, reg, low)
            }
        }
    }

    fn compare_number(&mut self, reg: Reg, size: Size, number: i64) {
        let row = match i32::try_from(number) {
            Ok(0) => Row::new(Op::Test, size).a(reg).rm(reg),
            Ok(imm) if size == Size::B1 => Row::new(Op::CmpImm, size).rm(reg).imm(imm as i8),
            Ok(imm) => Row::new(Op::CmpImm, size).rm(reg).imm(imm),
            Err(_) => Row::new(Op::Cmp, size).a(reg).rm(self.number_register(number)),
        };
        self.emit(row);
    }

    fn test_bits(&mut self, index: Reg, run: &[Case], hole: Block) {
        for target in distinct_targets(run) {
            let values = run.iter().filter(|case| case.target == target).flat_map(|case| case.low..=case.high);
            let mask = self.number_register(values.fold(0, |mask, value| mask | 1 << value.abs_diff(run[0].low)));
            self.emit(Row::new(Op::BitTest, if span(run) < 32 { Size::B4 } else { Size::B8 }).rm(mask).a(index));
            self.jump(Condition::Below, target);
        }
        self.jump(Condition::Always, hole);
    }

    fn jump_by_table(&mut self, index: Reg, run: &[Case], hole: Block) {
        let offset = self.out.add_data(&[], Align::at_least(4));
        self.out.data.resize(offset as usize + 4 * (span(run) as usize + 1), 0);
        let entries = self.lea(Rm::data(offset));
        let distance = self.define(Class::Int, Row::new(Op::Movsx32, Size::B8).rm(Rm::at(entries).indexed(index, 2)));
        let start = self.lea(Rm::FUNCTION_START);
        let address = self.apply(Op::Add, Size::B8, distance, start);
        self.emit(Row::of(if self.target.tracks_branches { Op::JumpUntracked } else { Op::JumpIndirect }).rm(address));
        let table = self.edges(run.iter().enumerate().flat_map(|(position, case)| {
            let gap = position.checked_sub(1).map_or(0, |before| case.low.abs_diff(run[before].high) - 1);
            core::iter::repeat_n(hole, gap as usize)
                .chain(core::iter::repeat_n(case.target, span(&[*case]) as usize + 1))
        }));
        self.out.tables[table].data_offset = Some(offset);
    }
}
