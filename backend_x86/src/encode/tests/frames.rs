//! Random frames, run on a model of the stack and compared with their unwind tables at every instruction.

use super::encode;
use crate::encode::Encoder;
use crate::machine::{FrameNeeds, Goal, MachineFunction, Op, Reg, RegSet, Rm, Row, Size};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use fastrand::Rng;
use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use pilaster_ir::Align;

/// The canonical frame address.
const TOP: i64 = 1 << 40;
const PAGE: i64 = 4096;

fn random_function(rng: &mut Rng) -> MachineFunction {
    let calls = rng.bool();
    let frame = FrameNeeds {
        frame_pointer: rng.bool(),
        calls,
        outgoing: if calls { 8 * rng.u32(..5) } else { 0 },
        realign: (calls && rng.u8(..4) == 0).then(|| Align::at_least(32)),
        preserved: RegSet::CALLEE_SAVED,
        red_zone: rng.bool(),
        probe_interval: rng.bool().then_some(PAGE as i32),
        unwind_table: true,
        ..FrameNeeds::default()
    };
    let goal = [Goal::CompileTime, Goal::Speed][rng.usize(..2)];
    let mut function = MachineFunction { frame, goal, ..MachineFunction::default() };
    let reserved = Reg::RSP.bit() | Reg::RBP.bit().when(frame.reserves_frame_pointer());
    function
        .rows
        .extend((RegSet(rng.u32(..)) & RegSet::GENERAL).without(reserved).iter().map(|dst| Row::constant(dst, 0)));
    for _ in 0..rng.usize(..7) {
        let slot = function.add_slot([1, 4, 8, 24, 100, 9000][rng.usize(..6)], Align::at_least(1 << rng.u32(..5)));
        function.rows.push(Row::new(Op::Lea, Size::B8).dst(Reg::RAX).rm(slot));
    }
    function.rows.push(Row::new(Op::Lea, Size::B8).dst(Reg::RCX).rm(Rm::INCOMING));
    function.rows.extend([Row::of(Op::Nop), Row::of(Op::Return), Row::of(Op::Return)]);
    function
}

#[derive(Clone)]
struct Rules {
    base: usize,
    depth: i64,
    saved: BTreeMap<usize, i64>,
}

/// The rules that hold at `offset`, with registers numbered as instructions number them.
fn rules_at(mut program: &[u8], offset: u64) -> Rules {
    fn number(program: &mut &[u8]) -> i64 {
        let byte = *program.split_off_first().unwrap();
        i64::from(byte & 0x7f) | if byte < 0x80 { 0 } else { number(program) << 7 }
    }
    let register = |number: i64| *[0, 2, 1, 3, 6, 7, 5, 4].get(number as usize).unwrap_or(&(number as usize));
    let (mut rules, mut stack, mut at) = (Rules { base: 4, depth: 8, saved: BTreeMap::new() }, Vec::new(), 0);
    while let Some(&code) = program.split_off_first().filter(|_| at <= offset) {
        match code {
            0x40..0x80 => at += u64::from(code - 0x40),
            0x02 => at += u64::from(*program.split_off_first().unwrap()),
            0x80..0xc0 => drop(rules.saved.insert(register((code - 0x80).into()), 8 * number(&mut program))),
            0x0a => stack.push(rules.clone()),
            0x0b => rules = stack.pop().unwrap(),
            0x0c => (rules.base, rules.depth) = (register(number(&mut program)), number(&mut program)),
            0x0d => rules.base = register(number(&mut program)),
            0x0e => rules.depth = number(&mut program),
            _ => panic!("unexpected call-frame instruction {code:#x}"),
        }
    }
    rules
}

#[derive(Clone)]
struct Machine {
    registers: [i64; 16],
    memory: BTreeMap<i64, i64>,
    lowest_touched: i64,
    is_above: bool,
}

fn index(register: Register) -> usize {
    (register as usize - Register::EAX as usize) % 16
}

fn initial(register: usize) -> i64 {
    if register == 4 { TOP - 8 } else { 100 + register as i64 }
}

impl Machine {
    /// Whether it jumps.
    fn step(&mut self, instruction: &Instruction, probes: bool) -> bool {
        let registers = &mut self.registers;
        let address = || registers[index(instruction.memory_base())] + instruction.memory_displacement64() as i64;
        let source = || match instruction.op1_kind() {
            OpKind::Register => registers[index(instruction.op1_register())],
            OpKind::Memory => address(),
            _ => instruction.immediate(1) as i64,
        };
        let dst = || index(instruction.op0_register());
        match instruction.mnemonic() {
            Mnemonic::Mov if instruction.op1_kind() == OpKind::Memory => {
                registers[dst()] = self.memory.remove(&address()).unwrap()
            }
            Mnemonic::Mov | Mnemonic::Lea => registers[dst()] = source(),
            Mnemonic::Add => registers[dst()] += source(),
            Mnemonic::Sub => registers[dst()] -= source(),
            Mnemonic::And => registers[dst()] &= source(),
            Mnemonic::Cmp => self.is_above = registers[dst()] > source(),
            Mnemonic::Or => self.lowest_touched = address(),
            Mnemonic::Ja => return self.is_above,
            Mnemonic::Push => {
                registers[4] -= 8;
                self.memory.insert(registers[4], registers[dst()]);
                self.lowest_touched = registers[4];
            }
            Mnemonic::Pop => (registers[dst()], registers[4]) = (self.memory[&registers[4]], registers[4] + 8),
            Mnemonic::Leave => (registers[4], registers[5]) = (registers[5] + 8, self.memory[&registers[5]]),
            Mnemonic::Nop | Mnemonic::Ret => {}
            other => panic!("unexpected {other:?}"),
        }
        assert!(!probes || self.lowest_touched - registers[4] <= PAGE + 32, "a guard page could be skipped");
        false
    }
}

fn check(function: &MachineFunction) {
    let (piece, code) = encode(function);
    let program = piece.function.unwrap().unwind.unwrap();
    let registers = core::array::from_fn(initial);
    let mut machine = Machine { registers, memory: BTreeMap::new(), lowest_touched: TOP - 8, is_above: false };
    let (mut in_body, mut addresses, mut at) = (machine.clone(), Vec::new(), 0);
    while let Some(instruction) = code.get(at) {
        let rules = rules_at(&program, instruction.ip());
        assert_eq!(machine.registers[rules.base] + rules.depth, TOP);
        let preserved = RegSet::CALLEE_SAVED.without(Reg::RSP.bit()).iter().map(Reg::index);
        for register in preserved {
            let found =
                rules.saved.get(&register).map_or(machine.registers[register], |depth| machine.memory[&(TOP - depth)]);
            assert_eq!(found, initial(register));
        }
        at = match machine.step(instruction, function.frame.probe_interval.is_some()) {
            true => code.iter().position(|target| target.ip() == instruction.near_branch_target()).unwrap(),
            false => at + 1,
        };
        match (instruction.mnemonic(), instruction.op0_register()) {
            (Mnemonic::Lea, Register::RAX) => addresses.push(machine.registers[0]),
            (Mnemonic::Lea, Register::RCX) => assert_eq!(machine.registers[1], TOP),
            (Mnemonic::Nop, _) => in_body = machine.clone(),
            (Mnemonic::Ret, _) => {
                assert!(
                    RegSet::CALLEE_SAVED.iter().all(|kept| machine.registers[kept.index()] == initial(kept.index()))
                );
                machine = in_body.clone();
            }
            _ => {}
        }
    }

    let (frame, stack) = (&function.frame, in_body.registers[4]);
    assert!(!frame.calls || stack % frame.realign.map_or(16, Align::bytes) as i64 == 0);
    let mut objects: Vec<(i64, i64)> = in_body.memory.keys().chain(&[TOP - 8]).map(|&address| (address, 8)).collect();
    for (slot, &address) in function.slots.iter().zip(&addresses) {
        assert_eq!(address % slot.align.bytes() as i64, 0);
        objects.push((address, slot.size.into()));
    }
    objects.sort_unstable();
    assert!(objects.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0), "objects overlap");
    assert!(objects[0].0 >= stack + i64::from(frame.outgoing) - if frame.red_zone && !frame.calls { 128 } else { 0 });
}

#[test]
fn frames_hold_their_slots_and_unwind_at_every_instruction() {
    let mut rng = Rng::with_seed(4);
    (0..1000).for_each(|_| check(&random_function(&mut rng)));
}

#[test]
fn a_huge_frame_is_refused() {
    let mut function = MachineFunction::default();
    function.add_slot(u32::MAX, Align::ONE);
    assert!(Encoder::default().run(&function).unwrap_err().message().contains("too large"));
}
