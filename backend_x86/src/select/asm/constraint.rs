//! Reads constraint strings, such as `=&r,{ax},0,~{memory}`.

use crate::assemble::{condition, register};
use crate::machine::{Condition, Reg, RegSet};
use alloc::string::String;
use iced_x86::Register;
use pilaster_ir::{Result, bail, error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Output,
    Input,
    Label,
    Clobber,
}

#[derive(Clone, Copy)]
pub struct Constraint<'t> {
    pub role: Role,
    /// The argument is the address of the operand.
    pub is_indirect: bool,
    /// The output is written before all inputs are read.
    pub is_early: bool,
    pub text: &'t [u8],
}

/// A kind of register that the allocators do not know, and that a value reaches through one that they do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bank {
    Mask,
    Mmx,
    /// The sixteen vector registers that AVX-512 adds.
    Vector,
    FramePointer,
}

impl Bank {
    /// The registers that a value can pass through.
    pub fn carriers(self) -> RegSet {
        if self == Bank::Vector { RegSet::VECTOR } else { GENERAL }
    }
}

/// One place that a constraint allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Registers(RegSet),
    /// One bit for each register of the bank.
    Staged(Bank, u16),
    /// A position on the x87 stack, or any.
    X87(Option<u8>),
    Flag(Condition),
    /// The place of the output with this index.
    Tied(usize),
    Memory,
    /// The operand is an address, and stands for the memory there.
    Address,
    Signed(i64, i64),
    /// A constant without a sign, up to a limit.
    Unsigned(u64),
    /// A mask that a zero-extending move can apply.
    LowMask,
    Symbol,
}

pub const GENERAL: RegSet = RegSet(RegSet::GENERAL.0 & !RegSet::STACK.0);
/// The registers that have a second byte.
const LETTERED: RegSet = RegSet::of(&[Reg::RAX, Reg::RBX, Reg::RCX, Reg::RDX]);
const LEGACY: RegSet = RegSet(GENERAL.0 & 0xff);
const ANY_NUMBER: Choice = Choice::Signed(i64::MIN, i64::MAX);

pub fn parse(text: &[u8]) -> impl Iterator<Item = Constraint<'_>> {
    text.split(|&byte| byte == b',').filter(|text| !text.is_empty()).map(|text| {
        let (marks, text) = text.split_at(text.iter().take_while(|byte| b"=~!*&%".contains(byte)).count());
        let role = match marks.first() {
            Some(b'=') => Role::Output,
            Some(b'~') => Role::Clobber,
            Some(b'!') => Role::Label,
            _ => Role::Input,
        };
        Constraint { role, is_indirect: marks.contains(&b'*'), is_early: marks.contains(&b'&'), text }
    })
}

impl Constraint<'_> {
    pub fn alternatives(&self) -> usize {
        self.text.split(|&byte| byte == b'|').count()
    }

    /// What one alternative allows. A constraint that has fewer alternatives offers its first.
    pub fn choices(&self, alternative: usize) -> Result<pilaster_ir::SmallVec<[Choice; 4]>> {
        let mut alternatives = self.text.split(|&byte| byte == b'|');
        let mut text = alternatives.clone().nth(alternative).or(alternatives.next()).unwrap_or_default();
        let mut choices = pilaster_ir::SmallVec::new();
        while !text.is_empty() {
            let length = match text {
                [b'{', ..] => text.iter().position(|&byte| byte == b'}').map_or(text.len(), |end| end + 1),
                [b'^', ..] => text.len().min(3),
                [b'0'..=b'9', ..] => text.iter().take_while(|byte| byte.is_ascii_digit()).count(),
                _ => 1,
            };
            let (code, rest) = text.split_at(length);
            let unknown =
                || error!("the inline assembly constraint `{}` is not supported", String::from_utf8_lossy(code));
            match code {
                b"g" | b"X" => choices.extend([ANY_NUMBER, Choice::Symbol, Choice::Registers(GENERAL), Choice::Memory]),
                b"i" => choices.extend([ANY_NUMBER, Choice::Symbol]),
                b"*" | b"&" | b"%" | b"?" | b"!" => {}
                // Values travel in the low bytes of registers.
                _ if matches!(code, [b'{', _, b'h' | b'H', b'}']) => return Err(unknown()),
                _ => choices.push(choice(code).ok_or_else(unknown)?),
            }
            if code == b"X" {
                choices.push(Choice::Registers(RegSet::VECTOR));
            }
            text = rest;
        }
        Ok(choices)
    }

    /// The register that a clobber names, if it is one that operands can be in.
    pub fn clobbered(&self) -> Option<Choice> {
        choice(self.text)
    }

    pub fn unsatisfied<T>(&self) -> Result<T> {
        bail!("an operand of inline assembly does not fit its constraint `{}`", String::from_utf8_lossy(self.text))
    }
}

fn choice(code: &[u8]) -> Option<Choice> {
    let one = |register: Reg| Choice::Registers(register.bit());
    Some(match code {
        b"r" | b"q" | b"l" | b"^jr" | b"^jR" => Choice::Registers(GENERAL),
        b"R" => Choice::Registers(LEGACY),
        b"Q" => Choice::Registers(LETTERED),
        b"a" | b"A" => one(Reg::RAX),
        b"b" => one(Reg::RBX),
        b"c" => one(Reg::RCX),
        b"d" => one(Reg::RDX),
        b"S" => one(Reg::RSI),
        b"D" => one(Reg::RDI),
        b"x" | b"v" | b"^Yi" | b"^Yt" | b"^Y2" => Choice::Registers(RegSet::VECTOR),
        b"^Yz" => one(Reg::xmm(0)),
        b"y" | b"^Ym" => Choice::Staged(Bank::Mmx, 0xff),
        b"k" | b"^Yk" => Choice::Staged(Bank::Mask, 0xfe),
        b"f" => Choice::X87(None),
        b"t" => Choice::X87(Some(0)),
        b"u" => Choice::X87(Some(1)),
        b"m" | b"o" | b"V" | b"<" | b">" => Choice::Memory,
        b"p" => Choice::Address,
        b"n" => ANY_NUMBER,
        b"s" | b"^Ws" => Choice::Symbol,
        b"I" => Choice::Unsigned(31),
        b"J" => Choice::Unsigned(63),
        b"K" => Choice::Signed(i8::MIN.into(), i8::MAX.into()),
        b"L" => Choice::LowMask,
        b"M" => Choice::Unsigned(3),
        b"N" => Choice::Unsigned(255),
        b"O" => Choice::Unsigned(127),
        b"e" => Choice::Signed(i32::MIN.into(), i32::MAX.into()),
        b"Z" => Choice::Unsigned(u32::MAX.into()),
        [b'0'..=b'9', ..] => Choice::Tied(str::from_utf8(code).ok()?.parse().ok()?),
        [b'{', b'@', b'c', b'c', name @ .., b'}'] => {
            Choice::Flag(Condition::ALL[condition(str::from_utf8(name).ok()?)?])
        }
        [b'{', b's', b't', b'(', digit @ b'0'..=b'7', b')', b'}'] => Choice::X87(Some(digit - b'0')),
        [b'{', name @ .., b'}'] => {
            let named = register::named(name)?;
            let number = named as usize - register::class(named) as usize;
            match register::class(named) {
                _ if matches!(named, Register::BPL | Register::BP | Register::EBP | Register::RBP) => {
                    Choice::Staged(Bank::FramePointer, 1)
                }
                Register::AL => one(Reg::physical(if number < 4 { number } else { number - 4 })),
                Register::AX | Register::EAX | Register::RAX => one(Reg::physical(number)),
                Register::XMM0 | Register::YMM0 | Register::ZMM0 if number < 16 => one(Reg::xmm(number)),
                Register::XMM0 | Register::YMM0 | Register::ZMM0 => Choice::Staged(Bank::Vector, 1 << (number - 16)),
                Register::ST0 => Choice::X87(Some(0)),
                Register::MM0 => Choice::Staged(Bank::Mmx, 1 << number),
                Register::K0 => Choice::Staged(Bank::Mask, 1 << number),
                _ => return None,
            }
        }
        _ => return None,
    })
}
