mod execute;
mod generate;

use super::{Allocator, check};
use crate::machine::{Goal, MachineFunction, Op, Reg};
use crate::tidy::Tidier;
use alloc::vec::Vec;

const SEEDS: u64 = 300;

fn allocate(allocator: &mut Allocator, seed: u64, goal: Goal) -> MachineFunction {
    let mut function = generate::function(seed, goal, false);
    allocator.run(&mut function, &mut Vec::new()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    function
}

fn allocate_many(goal: Goal, seeds: core::ops::Range<u64>) {
    let mut allocator = Allocator { checked: true, ..Allocator::default() };
    seeds.for_each(|seed| _ = allocate(&mut allocator, seed, goal));
}

#[test]
fn fast_allocations_pass_the_checker() {
    allocate_many(Goal::CompileTime, 0..100);
}

#[test]
fn optimizing_allocations_pass_the_checker() {
    allocate_many(Goal::Speed, 0..150);
    allocate_many(Goal::Size, 150..180);
}

#[test]
fn an_allocation_does_not_depend_on_earlier_ones() {
    let mut used = Allocator::default();
    for seed in 0..15 {
        let goal = if seed % 3 == 0 { Goal::CompileTime } else { Goal::Speed };
        assert_eq!(allocate(&mut used, seed, goal).rows, allocate(&mut Allocator::default(), seed, goal).rows);
    }
}

/// Some faults are harmless, in unreachable code or on an undefined value, so only a share of them must be noticed.
#[test]
fn the_checker_notices_planted_faults() {
    type Fault = (Op, fn(&mut crate::machine::Row));
    let faults: [Fault; 4] = [
        (Op::Spill, |row| row.a = Reg::physical(row.a.index() ^ 1)),
        (Op::Reload, |row| row.dst = Reg::physical(row.dst.index() ^ 2)),
        (Op::Copy, |row| row.a = row.dst),
        (Op::Idiv, |row| row.rm = Reg::RDX.into()),
    ];
    for (op, plant) in faults {
        let (mut planted, mut noticed) = (0, 0);
        for seed in 0..30 {
            let mut after = allocate(&mut Allocator::default(), seed, Goal::Speed);
            let Some(row) = after.rows.iter_mut().find(|row| row.op == op) else { continue };
            plant(row);
            planted += 1;
            noticed += usize::from(check::run(&generate::function(seed, Goal::Speed, false), &after).is_err());
        }
        assert!(noticed * 2 > planted, "{op:?}: {noticed} of {planted}");
    }
}

#[test]
fn allocated_and_tidied_functions_do_what_the_originals_do() {
    let (mut allocator, mut tidier) = (Allocator::default(), Tidier::default());
    let (mut finished, mut wrapped) = (0, 0);
    for seed in 0..SEEDS {
        let before = generate::function(seed, if seed % 8 == 0 { Goal::Size } else { Goal::Speed }, true);
        let mut after = before.clone();
        allocator.run(&mut after, &mut Vec::new()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        tidier.run(&mut after, &mut Vec::new());
        wrapped += u32::from(after.frame.deferred);
        for input in 0..4 {
            let expected = execute::run(&before, input, 500);
            if expected.1 {
                finished += 1;
                assert_eq!(execute::run(&after, input, 5000), expected, "seed {seed}\n{before}\n{after}");
            }
        }
    }
    assert!(finished > SEEDS && wrapped > 0, "{finished} runs finished, {wrapped} functions wrapped");
}
