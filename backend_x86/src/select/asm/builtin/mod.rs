//! Intrinsics of AVX-512, MMX and the rarer extensions, each as a statement of inline assembly.
//!
//! That keeps their registers and encodings out of the allocators and the encoder, at the price of some moves.

mod table;

use super::plan::Signature;
use crate::Features;
use crate::select::Select;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use pilaster_ir::{InlineAsm, Inst, Result, Type, error};

/// The value of a rounding argument that asks for nothing.
const CURRENT_ROUNDING: i64 = 4;
/// Added to a rounding mode, or alone.
const NO_EXCEPTIONS: i64 = 8;

/// A row of the table of families.
struct Family {
    roles: &'static str,
    mnemonic: String,
    zeroes: bool,
}

/// The pieces of an instruction's text, as the arguments supply them.
#[derive(Default)]
struct Operands {
    sources: [Option<String>; 2],
    address: String,
    mask: String,
    last: Vec<String>,
}

fn without_width(name: &str) -> &str {
    let stem = ["128", "256", "512"].iter().find_map(|width| name.strip_suffix(width));
    stem.map_or(name, |stem| stem.trim_end_matches('.'))
}

fn family(name: &str) -> Option<Family> {
    let (is_mmx, name) = match name.split_once('.') {
        Some(("mmx" | "sse" | "ssse3", rest)) => (true, rest),
        Some(("avx2" | "avx512" | "avx512bf16" | "aesni", rest)) => (false, without_width(rest)),
        _ => (false, without_width(name)),
    };
    let stem = name.trim_start_matches("maskz.").trim_start_matches("mask.").trim_end_matches(".round");
    let (stem, stores) = stem.strip_suffix(".mem").map_or((stem, false), |stem| (stem, true));
    let rows = if is_mmx { table::MMX_FAMILIES } else { table::FAMILIES };
    let mut entries = rows.iter().flat_map(|&(roles, names)| names.split(' ').map(move |entry| (roles, entry)));
    let (roles, instruction) = entries.find_map(|(roles, entry)| {
        let (listed, instruction) = entry.split_once('=').unwrap_or((entry, ""));
        let matches = listed.strip_suffix('*').map_or(listed == stem, |start| stem.starts_with(start));
        matches.then_some((roles, instruction))
    })?;
    let mnemonic = match instruction {
        "" => {
            let prefix = if is_mmx || stem.starts_with('v') { "" } else { "v" };
            format!("{prefix}{}", stem.replace(|letter| letter == '.' || (letter == 'i' && roles.contains('c')), ""))
        }
        _ => instruction.into(),
    };
    Some(Family { roles: if stores { "m1k" } else { roles }, mnemonic, zeroes: name.starts_with("maskz.") })
}

impl Select<'_> {
    /// A call of `llvm.x86.` and `name`. `None` if the table lacks it.
    pub(in crate::select) fn assembled_intrinsic(&mut self, inst: Inst, name: &[u8]) -> Option<Result<()>> {
        let name = str::from_utf8(name).ok()?;
        let is_named = |names: &str| names.split(' ').any(|listed| listed == without_width(name));
        let written = match table::STATEMENTS.iter().find(|row| is_named(row.0)) {
            Some(&(_, text, constraints)) => Some((text.into(), constraints.into())),
            None => self.family_statement(inst, &family(name)?),
        };
        let Some((text, constraints)) = written else {
            return Some(Err(error!("`llvm.x86.{name}` is called with the wrong types, or lacks a constant")));
        };
        let assembly = InlineAsm {
            text: self.module.string(text.as_bytes()),
            constraints: self.module.string(constraints.as_bytes()),
            side_effects: true,
            align_stack: false,
            intel_dialect: true,
            unwinds: false,
        };
        Some(self.statement(inst, &assembly))
    }

    /// The text and the constraints for a call, unless its arguments do not suit their roles.
    fn family_statement(&self, inst: Inst, family: &Family) -> Option<(String, String)> {
        let Signature { results, parameters } = self.original_signature(inst);
        let (roles, omitted) = family.roles.split_at_checked(parameters.len())?;
        if results.len() > 1 || !omitted.chars().all(|role| "dkre".contains(role)) {
            return None;
        }
        let typed = |wanted| roles.find(wanted).map(|index| parameters[index]);
        let data = results.first().copied().or(typed('1'))?;
        let mut mnemonic = family.mnemonic.clone();
        for (mark, ty) in [('%', Some(data)), ('^', typed('x'))] {
            if mnemonic.contains(mark) {
                mnemonic = mnemonic.replace(mark, self.lane_letter(ty?)?);
            }
        }
        let compares = mnemonic.starts_with("vcmp") || mnemonic.starts_with("vfpclass");
        let output = |&ty: &Type| format!("={}", if compares { "k" } else { self.constraint_for(ty) });
        let mut constraints = Vec::from_iter(results.iter().map(output));
        let mut operands = Operands::default();
        let arguments = self.function.call(inst).arguments(self.module);
        for ((role, &ty), &argument) in roles.chars().zip(&parameters).zip(arguments) {
            let (own, number) = (format!("${}", constraints.len()), self.function.as_int(argument));
            let constraint = match (role, number) {
                ('d', _) => "0",
                ('c', Some(count)) => {
                    operands.last.push((count as u32).min(255).to_string());
                    "n"
                }
                ('c', None) => {
                    operands.last.push(own);
                    self.constraint_for(data)
                }
                ('1' | '2', _) => {
                    operands.sources[usize::from(role == '2')] = Some(own);
                    self.constraint_for(ty)
                }
                // A gather or scatter clears its mask as it goes, so it always has one.
                ('k', Some(-1)) if !roles.contains('x') => "n",
                ('k', _) => {
                    operands.mask = format!("{{{own}}}{}", if family.zeroes { "{z}" } else { "" });
                    "k"
                }
                ('m' | 'x', _) => {
                    operands.address += &format!("+{own}");
                    self.constraint_for(ty)
                }
                _ => operands.add_constant(role, number?).map(|()| "n")?,
            };
            constraints.push(constraint.into());
        }
        // The dot products and 52-bit multiplications also exist without AVX-512.
        let prefix = if mnemonic.starts_with('v') && !self.has(Features::AVX512F) { "{vex} " } else { "" };
        Some((format!("{prefix}{mnemonic} {}", operands.into_text(!results.is_empty())?), constraints.join(",")))
    }

    fn constraint_for(&self, ty: Type) -> &'static str {
        match self.module.types.as_vector(ty) {
            Some((Type::I1, _)) => "k",
            Some((_, 1)) => "y",
            None if !ty.is_float() => "r",
            _ => "x",
        }
    }

    fn lane_letter(&self, ty: Type) -> Option<&'static str> {
        let bits = self.module.types.bits(self.module.types.as_vector(ty)?.0);
        [(8, "b"), (16, "w"), (32, "d"), (64, "q")].iter().find(|lane| lane.0 == bits).map(|lane| lane.1)
    }
}

impl Operands {
    fn add_constant(&mut self, role: char, number: i64) -> Option<()> {
        match (role, number) {
            ('i', _) => self.last.push((number as u8).to_string()),
            ('s', _) => self.address += &format!("*{number}"),
            (_, CURRENT_ROUNDING) => {}
            ('e', _) if number & !CURRENT_ROUNDING == NO_EXCEPTIONS => self.last.push("{sae}".into()),
            ('r', _) => {
                let mode = usize::try_from(number ^ NO_EXCEPTIONS).ok()?;
                self.last.push(format!("{{{}-sae}}", ["rn", "rd", "ru", "rz"].get(mode)?));
            }
            _ => return None,
        }
        Some(())
    }

    fn into_text(self, has_result: bool) -> Option<String> {
        let memory = self.address.strip_prefix('+').map(|sum| format!("[{sum}]"));
        let registers = self.sources.into_iter().flatten();
        let mut all = Vec::from_iter(has_result.then(|| "$0".into()).into_iter().chain(memory).chain(registers));
        *all.first_mut()? += &self.mask;
        all.extend(self.last);
        Some(all.join(", "))
    }
}
