//! Assembles the text of sampled instructions, and decodes the result again.

extern crate std;

use super::{Assembler, Definitions, Dialect};
use crate::Target;
use crate::machine::{Blob, Goal};
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use iced_x86::{Code, Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic, OpKind, Register};
use pilaster_ir::{Module, Result};
use std::io::Write;
use std::process::{Command, Stdio};

fn assemble(module: &Module, dialect: Dialect, text: &[u8]) -> Result<Vec<u8>> {
    let (definitions, mut blobs) = (Definitions::default(), [Blob::default()]);
    let mut assembler = Assembler::new(module, &definitions, None);
    assembler.inline(0, dialect, text)?;
    assembler.finish(&Target::new(module, Goal::CompileTime)?, &mut blobs)?;
    Ok(core::mem::take(&mut blobs[0].bytes))
}

fn decode(bytes: &[u8]) -> Instruction {
    Decoder::new(64, bytes, DecoderOptions::NONE).decode()
}

/// Random instructions that are not jumps: for each op code, at most one with a memory operand and one without.
fn samples(attempts: usize) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut found = BTreeMap::new();
    for _ in 0..attempts {
        let [kind, a, b, c, d, e, ..] = random.u64(..).to_le_bytes();
        let unused = if e & 1 == 0 { 0x78 } else { 0 };
        let mut bytes = match kind % 8 {
            0..2 => {
                let escape: &[u8] = [&[][..], &[0x0f], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(c % 5)];
                let prefix = [0x66, 0xf2, 0xf3].get(usize::from(a % 6)).copied();
                prefix.into_iter().chain((b < 0x80).then_some(0x40 | b & 15)).chain(escape.iter().copied()).collect()
            }
            2..4 => vec![0xc4, (a & 0xe0) | (1 + b % 3), c | unused],
            _ => vec![0x62, a & 0xf0 | [1, 2, 3, 5, 6][usize::from(b % 5)], c | 4 | unused, d | (unused & 8)],
        };
        bytes.extend(random.u128(..).to_le_bytes());
        let instruction = decode(&bytes);
        let is_prefix =
            |byte: &u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
        let has_spare_prefix = instruction.has_rep_prefix()
            || instruction.has_repne_prefix()
            || bytes.iter().take_while(|byte| is_prefix(byte)).count() > 2;
        let is_spelled =
            !matches!(instruction.mnemonic(), Mnemonic::INVALID | Mnemonic::Reservednop | Mnemonic::Getsecq)
                && !matches!(
                    instruction.code(),
                    Code::Fnsave_m94byte | Code::Frstor_m94byte | Code::Fnstenv_m14byte | Code::Fldenv_m14byte
                )
                && (instruction.memory_index() != Register::None || instruction.memory_index_scale() == 1);
        if is_spelled && !has_spare_prefix && instruction.op0_kind() != OpKind::NearBranch64 {
            let has_memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
            found.entry((instruction.code(), has_memory)).or_insert_with(|| bytes[..instruction.len()].to_vec());
        }
    }
    found.into_values().collect()
}

/// The same text for all encodings that do the same.
fn meaning(formatter: &mut GasFormatter, bytes: &[u8]) -> String {
    formatter.options_mut().set_rip_relative_addresses(true);
    let mut text = String::new();
    formatter.format(&decode(bytes), &mut text);
    let mut words: Vec<_> = text.split([' ', ',']).collect();
    if words[0] == "xchg" {
        words[1..].sort_unstable();
    }
    words.join(" ").replace("sal", "shl").replace("$1 ", "")
}

/// Checks that each line assembles to something that means the same as its bytes, and is no longer.
fn check(dialect: Dialect, lines: impl Iterator<Item = (String, Vec<u8>)>) {
    let (module, mut formatter) = (Module::default(), GasFormatter::new());
    let (mut failures, mut count) = (String::new(), 0);
    for (text, expected) in lines {
        count += 1;
        // Instructions on segment selectors keep an operand-size prefix that they do not need.
        let length = |bytes: &[u8]| bytes.len() - usize::from(matches!(bytes, [0x66, ..] | [0xf0, 0x66, ..]));
        match assemble(&module, dialect, text.as_bytes()) {
            Ok(bytes)
                if length(&bytes) <= length(&expected)
                    && meaning(&mut formatter, &bytes) == meaning(&mut formatter, &expected) => {}
            Ok(bytes) => failures += &format!("{text}: {bytes:02x?}, not {expected:02x?}\n"),
            Err(error) => failures += &format!("{error}\n"),
        }
    }
    assert!(count > 1000 && failures.is_empty(), "of {count} instructions:\n{failures}");
}

#[test]
fn instructions_survive_a_round_trip() {
    let mut formatter = GasFormatter::new();
    formatter.options_mut().set_rip_relative_addresses(true);
    let lines = samples(100_000).into_iter().map(|bytes| {
        let mut text = String::from(match bytes[0] {
            0xc4 => "{vex} ",
            0x62 => "{evex} ",
            _ => "",
        });
        formatter.format(&decode(&bytes), &mut text);
        (text, bytes)
    });
    check(Dialect::Att, lines);
}

/// Text that LLVM prints for an encoding that no one would write so, or that drops an operand's size.
const MISPRINTED: [&str; 9] =
    ["riz", "iret", "call\t[", "ljmp\t[", "rstorssp", "push\tfs", "push\tgs", "pop\tfs", "pop\tgs"];

fn llvm_mc(arguments: &[&str], input: String) -> String {
    let mut command = Command::new("llvm-mc-22");
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs LLVM"]
fn instructions_assemble_as_llvm_assembles_them() {
    let listed =
        |bytes: &Vec<u8>| format!("[{}]\n", bytes.iter().map(|byte| format!("{byte:#x} ")).collect::<String>());
    let samples: String = samples(1_500_000).iter().map(listed).collect();
    for (dialect, variant, syntax) in [(Dialect::Att, "0", "att"), (Dialect::Intel, "1", "intel")] {
        let variant = format!("--output-asm-variant={variant}");
        let text = llvm_mc(&["--disassemble", &variant], samples.clone());
        let encoded = llvm_mc(&["--show-encoding", &variant, &format!("--x86-asm-syntax={syntax}")], text);
        let lines = encoded.lines().filter_map(|line| {
            let (text, bytes) = line.split_once("# encoding: [")?;
            let byte = |byte: &str| u8::from_str_radix(byte.trim_start_matches("0x"), 16).ok();
            let bytes: Vec<_> = bytes.trim_end_matches(']').split(',').map(byte).collect::<Option<_>>()?;
            (!text.trim().is_empty()
                && !MISPRINTED.iter().any(|part| text.contains(part))
                && !decode(&bytes).is_invalid())
            .then(|| (text.trim().into(), bytes))
        });
        check(dialect, lines);
    }
}

#[test]
fn damaged_text_never_panics() {
    let source = [
        &include_bytes!("../../../tests/sources/assembly/directives.s")[..],
        include_bytes!("../../../tests/sources/assembly/instructions.s"),
    ]
    .concat();
    let lines: Vec<_> = source.split_inclusive(|&byte| byte == b'\n').collect();
    let (module, mut random) = (Module::default(), fastrand::Rng::with_seed(1));
    let mut below = |limit: usize| random.usize(..limit);
    let mut refused = 0;
    for round in 0..10_000 {
        let mut text = lines[below(lines.len())..].iter().take(1 + below(4)).copied().collect::<Vec<_>>().concat();
        for _ in 0..below(3) {
            let at = below(text.len());
            text[at] = if below(8) == 0 { below(256) as u8 } else { source[below(source.len())] };
        }
        let dialect = if round % 4 == 0 { Dialect::Intel } else { Dialect::Att };
        refused += usize::from(assemble(&module, dialect, &text).is_err());
    }
    assert!((1000..9000).contains(&refused), "{refused}");
}

#[test]
fn errors_name_their_cause() {
    let deep = format!(".long {}1", "(".repeat(1000));
    for (text, message) in [
        ("frobnicate %rax", "cannot assemble `frobnicate %rax`: unknown instruction `frobnicate`"),
        ("movl %rax, %ebx", "no form of `mov` has these operands"),
        ("mov $1, (%rax)", "the size of the memory operand is not stated"),
        ("mov %foo, %eax", "unknown register `%foo`"),
        ("lea (%bx,%si), %eax", "an address needs general registers of one size, 32 or 64 bits"),
        ("lea (%rbx,%esi), %eax", "an address needs general registers of one size"),
        ("mov (%rax,%rbx,3), %eax", "the scale must be 1, 2, 4 or 8"),
        ("addq $0x100000000, %rax", "no form of `add` has these operands"),
        ("jmp 1f", "no label `1` follows a use of `1f`"),
        ("jmp 1b", "no label `1` comes before this"),
        ("jrcxz 1f; .skip 200; 1:", "the value or distance 200 does not fit in 8 bits"),
        ("a: a:", "the symbol `a` is already defined"),
        (".byte 256", "the value or distance 256 does not fit in 8 bits"),
        (".long 1/0", "division by zero"),
        (".set a, b; .set b, a; .long a", "a symbol is defined by itself"),
        (".long a*b", "neither a constant, nor an address"),
        (".long a@nothing", "unknown relocation specifier `@nothing`"),
        (".ascii \"open", "a string has no closing quote"),
        (".macro m; m; .endm; m", "nested more than 100 deep"),
        (".rept 2", "no `.endr` closes it"),
        (".if 1", "has no `.endif`"),
        (".skip 1<<40", "assembly makes more than 1073741824 bytes"),
        ("1: .skip 2f-1b+1; 2:", "do not settle"),
        (".bss; .byte 1", "can only hold zeros"),
        (".code16", "only 64-bit code is supported"),
        (".popsection", "no `.pushsection` comes before it"),
        (".cfi_startproc", "has no `.cfi_endproc`"),
        (&deep, "nested more than 100 deep"),
    ] {
        let error = assemble(&Module::default(), Dialect::Att, text.as_bytes()).expect_err(text);
        assert!(error.message().contains(message), "{text}: {error}");
    }
}
