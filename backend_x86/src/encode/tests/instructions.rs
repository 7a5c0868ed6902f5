//! Every row of the table, in every operand form.

use super::encode;
use crate::Features;
use crate::machine::{Condition, Form, MachineFunction, Op, Reg, Rm, RmKind, Row, Segment, Size, Via};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use fastrand::Rng;
use iced_x86::{Instruction, OpKind, Register};
use object::elf;
use pilaster_ir::Global;

const TRIALS: usize = 120;

/// The ops whose names are not their mnemonics, once `Imm`, `To`, `Cl` and `Lock` are removed.
const ALIASES: &str = "unreachable=ud2 store=mov movzx8=movzx movzx16=movzx movsx8=movsx movsx16=movsx movsx32=movsxd \
    bittest=bt mulwide=mul imulwide=imul signintordx=cwd,cdq,cqo \
    cmpxchg16=cmpxchg8b,cmpxchg16b jumpindirect=jmp jumpuntracked=jmp callindirect=call repmovsb=movsb repstosb=stosb \
    fld32=fld fld64=fld fld80=fld fstp32=fstp fstp64=fstp fstp80=fstp fild64=fild fistp64=fistp fisttp64=fisttp \
    fpop=fstp storess=movss storesd=movsd storeups=movups fmaddscalar=vfmadd213ss,vfmadd213sd movtovector=movd,movq \
    movfromvector=movd,movq mergess=movss mergesd=movsd pinsrd=pinsrd,pinsrq pextrd=pextrd,pextrq \
    fmaddonto=vfmadd231ss,vfmadd231sd";

/// The ops that are never given a register.
const MEMORY_ONLY: &str = "Lea Cmpxchg16 Lddqu Cldemote Clflush Clflushopt Clwb Stmxcsr Ldmxcsr Movss Movsd \
    Storess Storesd";

fn takes_only_memory(op: Op) -> bool {
    let name = format!("{op:?}");
    op.form().intersects(Form::LOCKED)
        || MEMORY_ONLY.split(' ').any(|listed| listed == name)
        || ["Prefetch", "Vmaskmov", "Vpgather", "Fx", "X"].iter().any(|prefix| name.starts_with(prefix))
        || (0xd8..0xe0).contains(&op.encoding().opcode) && op.encoding().map == 0
}

fn has_right_mnemonic(row: &Row, decoded: &Instruction) -> bool {
    let name = format!("{:?}", row.op).replace("FmaddScalarTo", "FmaddOnto");
    let name = name.trim_start_matches("Lock").trim_end_matches("Imm").trim_end_matches("To").trim_end_matches("Cl");
    let mut name = name.to_lowercase();
    if row.op.form().intersects(Form::CONDITIONAL) {
        let suffixes = "o no b ae e ne be a s ns p np l ge le g";
        name += suffixes.split(' ').nth(row.condition as usize).unwrap();
    }
    let alias = ALIASES.split(' ').find_map(|alias| alias.strip_prefix(&name)?.strip_prefix('='));
    let mnemonic = format!("{:?}", decoded.mnemonic()).to_lowercase();
    let plain = mnemonic.trim_end_matches("64");
    alias.unwrap_or(&name).split(',').any(|name| [&mnemonic, plain, plain.trim_start_matches('v')].contains(&name))
}

fn address(rng: &mut Rng, op: Op) -> Rm {
    let mut rm = Rm::ZERO.plus([0, 1, -128, 127, 128, -129, i32::MAX][rng.usize(..7)]);
    if rng.u8(..8) != 0 {
        rm.base = Reg::physical(rng.usize(..16));
    }
    let index = Reg::physical(rng.usize(..16));
    if format!("{op:?}").starts_with("Vpgather") {
        rm = rm.indexed(Reg::xmm(12), rng.u8(..4));
    } else if rng.bool() && index != Reg::RSP {
        rm = rm.indexed(index, rng.u8(..4));
    }
    if op != Op::JumpUntracked {
        rm.segment = [Segment::None, Segment::None, Segment::Fs, Segment::Gs][rng.usize(..4)];
    }
    rm
}

/// A row with distinct registers. Only their numbers matter to the encoder.
fn random_row(rng: &mut Rng, op: Op, avx: bool) -> Row {
    let (form, has_digit) = (op.form(), op.encoding().extension.is_some());
    let is_vector = form.intersects(Form::VECTOR | Form::VEX_ONLY);
    let size = match form {
        _ if form.contains(Form::SIZED) => [Size::B1, Size::B2, Size::B4, Size::B8][rng.usize(..4)],
        _ if form.contains(Form::WIDE) && matches!(op, Op::Imul | Op::ImulImm | Op::Cmov | Op::Popcnt) => Size::B2,
        _ if form.contains(Form::WIDE) => [Size::B4, Size::B8][rng.usize(..2)],
        _ if matches!(op, Op::Vbroadcastsd | Op::Vpermd | Op::Vpermps | Op::Vpermq | Op::Vperm2f128) => Size::B32,
        _ if matches!(op, Op::Vinsertf128 | Op::Vextractf128) => Size::B32,
        _ if avx && matches!(op, Op::Paddb | Op::Movups | Op::PslldImm | Op::Vblendvps | Op::Vfmadd231pd) => Size::B32,
        _ => Size::B16,
    };
    let mut row = Row::new(op, size);
    if form.intersects(Form::BARE) {
        return row;
    }
    let mut numbers: Vec<Reg> = (0..16).filter(|&number| number != 12 || !is_vector).map(Reg::physical).collect();
    rng.shuffle(&mut numbers);
    if form.intersects(Form::REGISTER_IN_OPCODE) {
        return row.dst(numbers[0]).a(numbers[0]);
    }
    let in_memory = takes_only_memory(op) || (rng.bool() && !form.intersects(Form::REGISTER_RM));
    row.rm = if in_memory { address(rng, op) } else { numbers[0].into() };
    row.condition = Condition::ALL[rng.usize(..16)];
    row.imm = match size {
        _ if form.intersects(Form::IMM_BYTE) => [1, 7, 0xf0][rng.usize(..3)],
        Size::B1 => rng.i8(..).into(),
        Size::B2 => [-1, 0xffff, 128, -300][rng.usize(..4)],
        _ => [1, -128, 128, i32::MIN][rng.usize(..4)],
    };
    let name = format!("{op:?}");
    let three_operands = "Shlx Shrx Sarx Bextr Bzhi Pdep Pext Vpermd Vpermps Vpermilps Vpermilpd Vpblendd Vperm2f128 \
        Vinsertf128 Vmaskmovps Vmaskmovpd Vpsllvd Vpsrlvd Vpsravd Vpsllvq Vpsrlvq";
    if form.intersects(Form::FROM_A) {
        row.a = numbers[1];
    } else if form.intersects(Form::TIED | Form::ACCUMULATES)
        && !((has_digit || form.contains(Form::FROM_B)) && in_memory)
    {
        row.dst = numbers[1];
        row.a = if op.ties(avx) { row.dst } else { numbers[2] };
        if has_digit || form.intersects(Form::FROM_B) {
            row.rm = Rm::NONE;
        }
    } else if !has_digit && !form.intersects(Form::FROM_B) {
        row.dst = numbers[1];
        if form.intersects(Form::B_IN_IMM) || three_operands.split(' ').any(|listed| listed == name) {
            row.a = numbers[2];
        }
    }
    if form.intersects(Form::FROM_B | Form::ACCUMULATES | Form::B_IN_IMM)
        || name.starts_with("Vmaskmov") && name.ends_with("To")
    {
        row.b = numbers[3];
    }
    row
}

fn number(register: Register) -> Option<u8> {
    let legacy_high = [Register::AH, Register::BH, Register::CH, Register::DH].contains(&register);
    let first = match register {
        Register::None => return None,
        _ if legacy_high => return Some(u8::MAX),
        _ if register >= Register::YMM0 => Register::YMM0,
        _ if register >= Register::XMM0 => Register::XMM0,
        _ if register >= Register::AX => Register::AX,
        _ if register >= Register::SPL => Register::AH,
        _ => Register::AL,
    };
    Some((register as u8 - first as u8) % 16)
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Operand {
    Register(Option<u8>),
    Memory { base: Option<u8>, index: Option<u8>, scale: u32, offset: i32, segment: u8 },
}

fn decoded_operands(decoded: &Instruction) -> Vec<Operand> {
    let operand = |index| match decoded.op_kind(index) {
        OpKind::Register => Some(Operand::Register(number(decoded.op_register(index)))),
        OpKind::Memory => Some(Operand::Memory {
            base: number(decoded.memory_base()),
            index: number(decoded.memory_index()),
            scale: decoded.memory_index_scale(),
            offset: decoded.memory_displacement32() as i32,
            segment: match decoded.segment_prefix() {
                Register::FS => Segment::Fs,
                Register::GS => Segment::Gs,
                _ => Segment::None,
            } as u8,
        }),
        _ => None,
    };
    (0..decoded.op_count()).filter_map(operand).collect()
}

/// The operands in Intel's order.
fn expected_operands(row: &Row, avx: bool) -> Vec<Operand> {
    let code = |register: Reg| register.is_some().then(|| register.code());
    let register = |register: Reg| code(register).map(|code| Operand::Register(Some(code)));
    let Rm { base, index, offset, shift, segment, .. } = row.rm;
    let rm = match row.rm.kind {
        RmKind::None => None,
        RmKind::Register => register(base),
        _ => Some(Operand::Memory {
            base: code(base),
            index: code(index),
            scale: 1 << shift,
            offset,
            segment: segment as u8,
        }),
    };
    let (dst, b) = (register(row.dst), register(row.b));
    let a = register(row.a).filter(|_| !row.is_tied(avx) && !row.op.form().intersects(Form::REGISTER_IN_OPCODE));
    let name = format!("{:?}", row.op);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let order = match row.op {
        Op::Shlx | Op::Shrx | Op::Sarx | Op::Bextr | Op::Bzhi => [dst, rm, a, None],
        Op::Xchg | Op::Xadd => [rm, dst, None, None],
        _ if starts(&["Ucomi", "Comi", "Ptest", "Vtest", "Pcmpestr", "Pcmpistr", "Maskmov"]) || name == "Cmp" => {
            [a, rm, None, None]
        }
        _ if row.op.form().intersects(Form::FROM_A) => [rm, b, a, None],
        _ if row.op.form().intersects(Form::ACCUMULATES) && !starts(&["Vpgather"]) => [dst, b, rm, None],
        _ => [dst, a, rm, b],
    };
    let count = name.ends_with("Cl").then_some(Operand::Register(Some(1)));
    order.into_iter().flatten().chain(count).collect()
}

/// What is wrong with the encoding of `row`, if anything.
fn fault(row: &Row, features: Features) -> Option<String> {
    let (piece, decoded) = encode(&MachineFunction { features, rows: [*row].into(), ..MachineFunction::default() });
    let (form, avx) = (row.op.form(), features.contains(Features::AVX));
    let complain = |what: &str| Some(format!("{what} of {row:?}: {:x?}", piece.contents.bytes));
    let [decoded] = decoded[..] else { return complain("length") };
    let is_vex = form.intersects(Form::VEX_ONLY) || (avx && form.intersects(Form::VECTOR));
    if !has_right_mnemonic(row, &decoded)
        || format!("{:?}", decoded.code()).starts_with("VEX") != is_vex
        || decoded.has_lock_prefix() != form.intersects(Form::LOCKED)
    {
        return complain(&format!("mnemonic {:?}", decoded.code()));
    }
    if !form.intersects(Form::BARE) && decoded_operands(&decoded) != expected_operands(row, avx) {
        return complain(&format!("operands {:?}", decoded_operands(&decoded)));
    }
    if form.intersects(Form::IMM_BYTE | Form::IMM_SIZED) {
        let bits = if form.intersects(Form::IMM_BYTE) { 8 } else { row.size.bits() };
        if (decoded.immediate(decoded.op_count() - 1) ^ row.imm as u64) << (64 - bits) != 0 {
            return complain("immediate");
        }
    }
    let registers = (0..decoded.op_count()).map(|index| decoded.op_register(index));
    let sizes = [
        (Register::AL..=Register::R15L, Size::B1),
        (Register::AX..=Register::R15W, Size::B2),
        (Register::EAX..=Register::R15D, Size::B4),
        (Register::RAX..=Register::R15, Size::B8),
        (Register::YMM0..=Register::YMM15, Size::B32),
    ];
    let has_size = |size| {
        sizes
            .iter()
            .any(|(range, listed)| *listed == size && registers.clone().any(|register| range.contains(&register)))
    };
    let names_sized_register = form.intersects(Form::WIDE)
        && !form.intersects(Form::BARE)
        && !row.rm.is_memory()
        && !matches!(row.op, Op::FmaddScalar | Op::FmaddScalarTo);
    if has_size(Size::B32) != (row.size == Size::B32) || (names_sized_register && !has_size(row.size)) {
        return complain("size");
    }
    None
}

#[test]
fn every_op_decodes_to_its_name_and_operands() {
    let mut rng = Rng::with_seed(1);
    let first_fault = |&op: &Op| {
        (0..TRIALS).find_map(|trial| {
            let avx = trial % 2 == 1 || op.form().intersects(Form::VEX_ONLY);
            fault(&random_row(&mut rng, op, avx), Features::AVX.when(avx))
        })
    };
    let faults: Vec<String> =
        Op::ALL.iter().filter(|op| !op.form().contains(Form::PSEUDO)).filter_map(first_fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn takes_the_shortest_form() {
    let on = |op, size, register| Row::new(op, size).dst(register).a(register);
    let cases: [(Row, &[u8]); 11] = [
        (Row::constant(Reg::RCX, 0xffff_ffff), &[0xb9, 0xff, 0xff, 0xff, 0xff]),
        (Row::constant(Reg::R8, -2), &[0x49, 0xc7, 0xc0, 0xfe, 0xff, 0xff, 0xff]),
        (Row::constant(Reg::R9, 1 << 32), &[0x49, 0xb9, 0, 0, 0, 0, 1, 0, 0, 0]),
        (on(Op::AddImm, Size::B4, Reg::RAX).imm(-128), &[0x83, 0xc0, 0x80]),
        (on(Op::AddImm, Size::B4, Reg::RAX).imm(128), &[0x05, 0x80, 0, 0, 0]),
        (Row::new(Op::TestImm, Size::B1).rm(Reg::RAX).imm(1), &[0xa8, 1]),
        (on(Op::ShlImm, Size::B4, Reg::RDX).imm(1), &[0xd1, 0xe2]),
        (Row::of(Op::Mov).dst(Reg::RAX).rm(Rm::at(Reg::RBX)), &[0x8b, 0x03]),
        (Row::of(Op::Mov).dst(Reg::RAX).rm(Rm::at(Reg::RBX).plus(127)), &[0x8b, 0x43, 0x7f]),
        (Row::copy(Size::B1, Reg::RSI, Reg::RDI), &[0x8b, 0xf7]),
        (Row::of(Op::Zero).dst(Reg::xmm(1)), &[0x0f, 0x57, 0xc9]),
    ];
    for (row, bytes) in cases {
        let rows = [Row::copy(Size::B8, Reg::RAX, Reg::RAX), row].into();
        assert_eq!(encode(&MachineFunction { rows, ..MachineFunction::default() }).0.contents.bytes, bytes, "{row:?}");
    }
}

#[test]
fn relocations_count_from_the_end_of_the_instruction() {
    let global = Rm::global(Global::at(0));
    let (mut in_thread, mut in_module) = (global.plus(4).via(Via::ThreadOffset), global.via(Via::ModuleOffset));
    (in_thread.segment, in_module.base) = (Segment::Fs, Reg::RAX);
    let load = |rm: Rm| Row::new(Op::Mov, Size::B8).dst(Reg::RAX).rm(rm);
    let cases = [
        (Row::of(Op::StoreImm).rm(global.plus(16)).imm(1), (2, elf::R_X86_64_PC32, 8)),
        (load(global.via(Via::Got)), (3, elf::R_X86_64_REX_GOTPCRELX, -4)),
        (load(global.via(Via::GotThreadOffset)), (3, elf::R_X86_64_GOTTPOFF, -4)),
        (load(in_thread), (5, elf::R_X86_64_TPOFF32, 4)),
        (load(in_module), (3, elf::R_X86_64_DTPOFF32, 0)),
        (Row::of(Op::Call).rm(global), (1, elf::R_X86_64_PLT32, -4)),
        (Row::of(Op::TailCall).rm(global.via(Via::Got)), (2, elf::R_X86_64_GOTPCRELX, -4)),
    ];
    for (row, (offset, kind, addend)) in cases {
        let (piece, _) = encode(&MachineFunction { rows: [row].into(), ..MachineFunction::default() });
        let found = piece.contents.relocations[0];
        assert_eq!((found.offset, found.kind, found.addend), (offset, kind.0, addend), "{row:?}");
    }
}
