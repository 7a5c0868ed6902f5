//! The names of registers.

use crate::machine::Reg;
use alloc::format;
use alloc::string::String;
use iced_x86::Register;

/// The first eight general registers in encoding order, without the letter for their size.
const STEMS: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
/// In iced's order, from `AL`.
const BYTES: [&str; 12] = ["al", "cl", "dl", "bl", "ah", "ch", "dh", "bh", "spl", "bpl", "sil", "dil"];
const SEGMENTS: [&str; 6] = ["es", "cs", "ss", "ds", "fs", "gs"];
/// The suffix of `r8` to `r15` for each size, and `r8` in that size.
const EXTENDED: [(&str, Register); 4] =
    [("b", Register::R8L), ("w", Register::R8W), ("d", Register::R8D), ("", Register::R8)];
const NUMBERED: [(&str, Register, u32); 9] = [
    ("xmm", Register::XMM0, 32),
    ("ymm", Register::YMM0, 32),
    ("zmm", Register::ZMM0, 32),
    ("mm", Register::MM0, 8),
    ("k", Register::K0, 8),
    ("cr", Register::CR0, 16),
    ("dr", Register::DR0, 16),
    ("bnd", Register::BND0, 4),
    ("tmm", Register::TMM0, 8),
];

/// The register of this name, in any case. `st` is the top of the x87 stack.
pub fn named(name: &[u8]) -> Option<Register> {
    let mut buffer = [0; 5];
    let lower = buffer.get_mut(..name.len())?;
    lower.copy_from_slice(name);
    lower.make_ascii_lowercase();
    let name = str::from_utf8(lower).ok()?;
    let among = |names: &[&str], name: &str, first: Register| {
        names.iter().position(|&listed| listed == name).map(|index| first + index as u32)
    };
    let Some(digits) = name.find(|letter: char| letter.is_ascii_digit()) else {
        return match name.split_at_checked(1)? {
            ("r", "ip") => Some(Register::RIP),
            ("e", "ip") => Some(Register::EIP),
            ("s", "t") => Some(Register::ST0),
            ("r", stem) => among(&STEMS, stem, Register::RAX),
            ("e", stem) if stem != "s" => among(&STEMS, stem, Register::EAX),
            _ => among(&STEMS, name, Register::AX)
                .or_else(|| among(&BYTES, name, Register::AL))
                .or_else(|| among(&SEGMENTS, name, Register::ES)),
        };
    };
    let (class, rest) = name.split_at(digits);
    let digits = rest.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    let (number, suffix) = (digits.parse::<u32>().ok()?, &rest[digits.len()..]);
    if class == "r" {
        let first = EXTENDED.iter().find(|size| size.0 == suffix)?.1;
        return (8..16).contains(&number).then(|| first + (number - 8));
    }
    let &(_, first, count) = NUMBERED.iter().find(|numbered| numbered.0 == class)?;
    (suffix.is_empty() && number < count).then(|| first + number)
}

/// The name of the low `bytes` bytes of the general register with this number in the encoding.
pub fn general_name(number: usize, bytes: u32) -> String {
    match (number, bytes) {
        (8.., _) => format!("r{number}{}", EXTENDED[bytes.ilog2().min(3) as usize].0),
        (0..4, 1) => BYTES[number].into(),
        (_, 1) => BYTES[number + 4].into(),
        (_, 2) => STEMS[number].into(),
        (_, 4) => format!("e{}", STEMS[number]),
        _ => format!("r{}", STEMS[number]),
    }
}

/// The first register of the same kind and size.
pub fn class(register: Register) -> Register {
    use Register::*;
    let classes = [AL, AX, EAX, RAX, EIP, ES, ST0].into_iter().chain(NUMBERED.map(|numbered| numbered.1));
    classes.filter(|&first| first <= register).max().unwrap_or_default()
}

/// The bytes of a general register.
pub fn size(register: Register) -> Option<u8> {
    EXTENDED.iter().position(|size| class(size.1) == class(register)).map(|log| 1 << log)
}

/// The register's number in unwind tables.
pub fn dwarf_number(register: Register) -> Option<u8> {
    let number = register as u8 - class(register) as u8;
    Some(match class(register) {
        Register::RAX => Reg::physical(number.into()).dwarf_number(),
        Register::EIP => 16,
        Register::XMM0 | Register::YMM0 | Register::ZMM0 => number + if number < 16 { 17 } else { 51 },
        Register::ST0 => number + 33,
        Register::MM0 => number + 41,
        Register::ES => number + 50,
        Register::K0 => number + 118,
        _ => return None,
    })
}
