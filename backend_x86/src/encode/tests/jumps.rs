//! Random control flow, walked once through its rows and once through its bytes.

use super::encode;
use crate::machine::{Block, Condition, MachineFunction, Op, Reg, Rm, Row};
use alloc::vec::Vec;
use fastrand::Rng;
use iced_x86::{Instruction, Mnemonic, OpKind};
use pilaster_ir::Align;

const STEPS: usize = 300;

/// Each constant is a mark that says where control has been.
fn random_function(rng: &mut Rng, aligns: bool) -> MachineFunction {
    let mut function = MachineFunction::default();
    let blocks: Vec<Block> = (0..rng.usize(2..40)).map(|_| function.add_block()).collect();
    for (index, &block) in blocks.iter().enumerate() {
        function.rows.push(Row::of(Op::Label).rm(block));
        function.blocks[block].align = Align::at_least(if aligns && rng.u8(..4) == 0 { 16 } else { 1 });
        for _ in 0..[0, 0, 1, 3, 12][rng.usize(..5)] {
            function.rows.push(Row::constant(Reg::RAX, function.rows.len() as i64));
        }
        for condition in [Condition::Equal, Condition::NotEqual, Condition::Always] {
            if rng.bool() {
                let target =
                    *blocks.get(index + 1).filter(|_| rng.bool()).unwrap_or(&blocks[rng.usize(..blocks.len())]);
                function.blocks[target].entered = true;
                function.rows.push(Row::of(Op::Jump).condition(condition).rm(target));
            }
        }
    }
    function.rows.push(Row::of(Op::Return));
    function
}

/// Whether the zero flag is set after so many marks.
fn is_equal(seed: u64, marks: usize) -> bool {
    seed >> (marks % 64) & 1 == 1
}

fn walk_rows(rows: &[Row], seed: u64) -> Vec<u64> {
    let (mut at, mut marks) = (0, Vec::new());
    for _ in 0..STEPS {
        let row = &rows[at];
        at += 1;
        match row.op {
            Op::Return => break,
            Op::Constant => marks.push(row.imm as u64),
            Op::Jump
                if row.condition == Condition::Always
                    || (row.condition == Condition::Equal) == is_equal(seed, marks.len()) =>
            {
                at = rows.iter().position(|label| label.op == Op::Label && label.block() == row.block()).unwrap();
            }
            _ => {}
        }
    }
    marks
}

fn walk_code(code: &[Instruction], seed: u64, wanted: usize) -> Vec<u64> {
    let (mut at, mut marks) = (0, Vec::new());
    for _ in 0..3 * STEPS {
        let instruction = &code[at];
        at += 1;
        match instruction.mnemonic() {
            _ if marks.len() == wanted => break,
            Mnemonic::Ret => break,
            Mnemonic::Mov => marks.push(instruction.immediate(1)),
            Mnemonic::Nop | Mnemonic::Xchg => {}
            jump if jump == Mnemonic::Jmp || (jump == Mnemonic::Je) == is_equal(seed, marks.len()) => {
                at = code.iter().position(|target| target.ip() == instruction.near_branch_target()).unwrap();
            }
            _ => {}
        }
    }
    marks
}

#[test]
fn control_goes_where_the_rows_say() {
    let mut rng = Rng::with_seed(2);
    for trial in 0..600 {
        let function = random_function(&mut rng, trial % 2 == 0);
        let (_, code) = encode(&function);
        for seed in [rng.u64(..), rng.u64(..), rng.u64(..)] {
            let expected = walk_rows(&function.rows, seed);
            assert_eq!(walk_code(&code, seed, expected.len()), expected, "trial {trial}");
        }
    }
}

#[test]
fn no_long_jump_could_be_short() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..300 {
        for jump in encode(&random_function(&mut rng, false))
            .1
            .iter()
            .filter(|jump| jump.op0_kind() == OpKind::NearBranch64 && jump.len() > 2)
        {
            let target = jump.near_branch_target() as i64;
            let end = if target > jump.ip() as i64 { jump.next_ip() } else { jump.ip() + 2 };
            assert!(i8::try_from(target - end as i64).is_err());
        }
    }
}

#[test]
fn addresses_of_blocks_follow_the_jumps_and_padding() {
    let mut function = MachineFunction::default();
    let [entry, next, far] = [(); 3].map(|()| function.add_block());
    function.blocks[far].align = Align::at_least(32);
    let table = function.add_table([far, next]);
    function.tables[table].data_offset = Some(function.add_data(&[0; 8], Align::ONE));
    let label = |block: Block| Row::of(Op::Label).rm(block);
    let address = |rm: Rm| Row::of(Op::Lea).dst(Reg::RAX).rm(rm);
    function.rows.extend([
        label(entry),
        Row::of(Op::Jump).condition(Condition::Less).rm(next),
        Row::of(Op::Jump).rm(far),
        label(next),
        address(far.into()),
        Row::of(Op::Jump).rm(far),
        label(far),
        address(Rm::FUNCTION_START),
    ]);
    let (piece, code) = encode(&function);
    assert_eq!((code[0].mnemonic(), code[0].near_branch_target()), (Mnemonic::Jge, 32));
    assert_eq!((code[1].memory_displacement64(), code[2].mnemonic()), (32, Mnemonic::Nop));
    assert_eq!(code.last().map(|last| (last.ip(), last.memory_displacement64())), Some((32, 0)));
    assert_eq!(piece.contents.align.bytes(), 32);
    assert_eq!(piece.function.unwrap().data.bytes, [32, 0, 0, 0, 2, 0, 0, 0]);
}
