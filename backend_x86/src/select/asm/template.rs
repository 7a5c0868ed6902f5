//! Fills the operands into the text of a statement.

use super::constraint::Bank;
use super::plan::{Operand, Place, Plan, WIDE_BYTES};
use crate::assemble::{Dialect, is_in_word, register};
use crate::machine::{Reg, Rm, Segment, Slot};
use crate::object::Symbol;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use pilaster_ir::{Linkage, Module, Result, bail, error};

/// What a made-up name in the text stands for.
#[derive(Clone, Copy)]
pub enum Binding {
    Symbol(Symbol),
    Slot(Slot),
}

pub struct Template<'a> {
    pub module: &'a Module,
    pub plan: &'a Plan<'a>,
    pub dialect: Dialect,
    /// Differs between all statements of a module.
    pub unique: u64,
    pub bindings: &'a mut Vec<(String, Binding)>,
}

impl Template<'_> {
    pub fn expand(&mut self, mut text: &[u8]) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(text.len());
        // `$(a$|b$)` is `a` in AT&T syntax and `b` in Intel's.
        let (wanted, mut variant) = (u32::from(self.dialect == Dialect::Intel), None);
        while let [first, rest @ ..] = text {
            let is_shown = variant.is_none_or(|variant| variant == wanted);
            let start = out.len();
            let length = match (first, rest) {
                (b'$', [b'$', ..]) => {
                    out.extend((self.dialect == Dialect::Att).then_some(b'$'));
                    2
                }
                (b'$', [mark @ (b'(' | b'|' | b')'), ..]) => {
                    out.extend(
                        variant
                            .is_none()
                            .then_some(*mark)
                            .filter(|&mark| mark != b'(')
                            .map(|mark| if mark == b')' { b'}' } else { mark }),
                    );
                    variant = if *mark == b'(' {
                        Some(0)
                    } else {
                        variant.filter(|_| *mark == b'|').map(|variant| variant + 1)
                    };
                    2
                }
                (b'$', _) => {
                    let (reference, length) =
                        match rest.iter().position(|&byte| byte == b'}').filter(|_| rest[0] == b'{') {
                            Some(end) => (&rest[1..end], end + 1),
                            None => {
                                let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
                                (&rest[..digits], digits)
                            }
                        };
                    if is_shown {
                        out.extend(self.reference(&String::from_utf8_lossy(reference))?.bytes());
                    }
                    length + 1
                }
                _ => {
                    out.push(*first);
                    1
                }
            };
            if !is_shown {
                out.truncate(start);
            }
            text = &text[length..];
        }
        Ok(out)
    }

    /// The text for `${reference}`.
    fn reference(&mut self, reference: &str) -> Result<String> {
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        match (number, modifier) {
            ("", "uid") => return Ok(format!("{}", self.unique)),
            ("", "comment") => return Ok("#".into()),
            ("", "private") => return Ok(".L".into()),
            _ => {}
        }
        let operand = number.parse().ok().and_then(|number: usize| self.plan.operands.get(number));
        let Some(operand) = operand else { bail!("`${{{reference}}}` names no operand of the inline assembly") };
        self.operand(operand, modifier)
            .ok_or_else(|| error!("`${{{reference}}}` in inline assembly does not suit its operand"))
    }

    fn operand(&mut self, operand: &Operand<'_>, modifier: &str) -> Option<String> {
        let is_att = self.dialect == Dialect::Att;
        let types = &self.module.types;
        let size = if types.is_sized(operand.ty) { types.size(operand.ty) } else { 0 };
        let bytes = if operand.upper_half.is_some() { WIDE_BYTES } else { size } as u32;
        let name = match self.plan.place(operand) {
            Place::Label(label) => return Some(self.bind(Binding::Symbol(label))),
            Place::Immediate(symbol, number) => return self.immediate(symbol, number, modifier),
            Place::Memory(address) => return self.memory(address, modifier),
            Place::Register(set) => register_name(set.first()?, bytes, modifier)?,
            Place::Staged(Bank::FramePointer, ..) => register_name(Reg::RBP, bytes, modifier)?,
            Place::Staged(Bank::Vector, bit, _) => {
                format!(
                    "{}{}",
                    register_name(Reg::xmm(0), bytes, modifier)?.trim_end_matches('0'),
                    16 + bit.trailing_zeros()
                )
            }
            Place::Staged(Bank::Mask, bit, _) => format!("k{}", bit.trailing_zeros()),
            Place::Staged(Bank::Mmx, bit, _) => format!("mm{}", bit.trailing_zeros()),
            Place::X87(position) => format!("st({})", position?),
            Place::Flag(_) | Place::Tied(_) => return None,
        };
        Some(match modifier {
            "V" => name,
            "a" if is_att => format!("(%{name})"),
            "a" => format!("[{name}]"),
            "A" if is_att => format!("*%{name}"),
            _ if is_att => format!("%{name}"),
            _ => name,
        })
    }

    fn immediate(&mut self, symbol: Option<Symbol>, number: i64, modifier: &str) -> Option<String> {
        let number = if modifier == "n" { number.wrapping_neg() } else { number };
        let value = match symbol {
            None => format!("{number}"),
            Some(_) if modifier == "n" => return None,
            Some(symbol) => displaced(self.symbol(symbol), number),
        };
        Some(match (modifier, self.dialect, symbol) {
            ("a", Dialect::Att, Some(_)) => format!("{value}(%rip)"),
            ("a", Dialect::Intel, Some(_)) => format!("[rip + {value}]"),
            ("a" | "c" | "n" | "p" | "P" | "l", ..) => value,
            ("" | "b" | "h" | "w" | "k" | "q" | "V", dialect, _) => match (dialect, symbol) {
                (Dialect::Att, _) => format!("${value}"),
                (Dialect::Intel, Some(_)) => format!("offset {value}"),
                (Dialect::Intel, None) => value,
            },
            _ => return None,
        })
    }

    /// `address` is a slot, a symbol, or a physical register, with an offset.
    fn memory(&mut self, address: Rm, modifier: &str) -> Option<String> {
        let offset = match modifier {
            "H" => i64::from(address.offset) + 8,
            "" | "a" | "b" | "h" | "w" | "k" | "q" | "P" => address.offset.into(),
            _ => return None,
        };
        let (displacement, base) = match (address.as_slot(), address.as_symbol()) {
            (Some(slot), _) => (displaced(self.bind(Binding::Slot(slot)), offset), "rbp".into()),
            (_, Some(symbol)) if modifier == "P" => return Some(displaced(self.symbol(symbol), offset)),
            (_, Some(symbol)) => (displaced(self.symbol(symbol), offset), "rip".into()),
            _ => (
                if offset == 0 { String::new() } else { format!("{offset}") },
                register::general_name(address.base.index(), 8),
            ),
        };
        let segment = match address.segment {
            Segment::None => "",
            Segment::Fs => "%fs:",
            Segment::Gs => "%gs:",
        };
        Some(match self.dialect {
            Dialect::Att => format!("{segment}{displacement}(%{base})"),
            Dialect::Intel if displacement.is_empty() => format!("{segment}[{base}]"),
            Dialect::Intel => format!("{segment}[{base} + {displacement}]"),
        })
    }

    /// A symbol's own name where that is safe, since the text may paste it into another name or a string.
    fn symbol(&mut self, symbol: Symbol) -> String {
        let name = symbol.global().filter(|&global| {
            symbol == Symbol::Global(global) && self.module.globals[global].linkage != Linkage::Private
        });
        let name = name.map_or(&b""[..], |global| self.module.global_name(global));
        let is_plain = name.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_')
            && name.iter().all(|&byte| byte.is_ascii() && is_in_word(byte));
        match String::from_utf8_lossy(name) {
            // Intel syntax has many reserved words.
            name if is_plain && self.dialect == Dialect::Intel => format!("\"{name}\""),
            name if is_plain => name.into(),
            _ => self.bind(Binding::Symbol(symbol)),
        }
    }

    fn bind(&mut self, binding: Binding) -> String {
        let name = format!(".Loperand.{}", self.bindings.len());
        self.bindings.push((name.clone(), binding));
        name
    }
}

fn displaced(name: String, offset: i64) -> String {
    if offset == 0 { name } else { format!("{name}{offset:+}") }
}

fn register_name(register: Reg, bytes: u32, modifier: &str) -> Option<String> {
    let number = usize::from(register.code());
    let bytes = match (modifier, register.is_vector()) {
        ("" | "c" | "P" | "p", _) => bytes,
        ("b", false) => 1,
        ("h", false) => return ["ah", "ch", "dh", "bh"].get(number).map(|&name| name.into()),
        ("w", false) => 2,
        ("k", false) => 4,
        ("q" | "V" | "a" | "A", false) => 8,
        ("x", true) => 16,
        ("t", true) => 32,
        ("g", true) => 64,
        _ => return None,
    };
    Some(match bytes {
        _ if !register.is_vector() => register::general_name(number, bytes),
        ..32 => format!("xmm{number}"),
        32 => format!("ymm{number}"),
        _ => format!("zmm{number}"),
    })
}

/// The instruction that moves an operand between its bank and the register that it passes through.
pub fn staging(bank: Bank, bit: u16, through: Reg, bytes: u64, is_inward: bool, dialect: Dialect) -> String {
    let (number, general) = (bit.trailing_zeros(), |width| register::general_name(through.index(), width));
    let (mnemonic, mut names) = match (bank, bytes) {
        (Bank::Mmx, 8) => ("movq", [format!("mm{number}"), general(8)]),
        (Bank::Mmx, _) => ("movd", [format!("mm{number}"), general(4)]),
        (Bank::Mask, 8) => ("kmovq", [format!("k{number}"), general(8)]),
        (Bank::Mask, 4) => ("kmovd", [format!("k{number}"), general(4)]),
        (Bank::Mask, _) => ("kmovw", [format!("k{number}"), general(4)]),
        (Bank::Vector, _) => ("vmovaps", [format!("zmm{}", 16 + number), format!("zmm{}", through.code())]),
        (Bank::FramePointer, _) => ("mov", ["rbp".into(), general(8)]),
    };
    if is_inward == (dialect == Dialect::Att) {
        names.reverse();
    }
    format!("\n{mnemonic} %{}, %{}\n", names[0], names[1])
}

/// The instruction that moves the upper half of a 512-bit operand between its own register and the whole one.
pub fn half_move(whole: Reg, upper: Reg, is_inward: bool, dialect: Dialect) -> String {
    let (whole, upper) = (format!("%zmm{}", whole.code()), format!("%ymm{}", upper.code()));
    let (mnemonic, mut operands) = match is_inward {
        true => ("vinserti64x4", alloc::vec![&*whole, &whole, &upper, "1"]),
        false => ("vextracti64x4", alloc::vec![&*upper, &whole, "1"]),
    };
    if dialect == Dialect::Att {
        operands.reverse();
        operands[0] = "$1";
    }
    format!("\n{mnemonic} {}\n", operands.join(", "))
}
