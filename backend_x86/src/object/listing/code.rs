//! Bytes as instructions. Our assembler checks each line, since it chooses encodings as others do.

use super::names::{Names, spelling};
use super::{Image, data, write_line};
use crate::assemble::instruction_size;
use crate::object::builder::{Fixup, Section, Spot};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;
use iced_x86::{
    ConstantOffsets, Decoder, DecoderOptions, Formatter, FormatterOutput, FormatterTextKind, GasFormatter, Instruction,
    NumberKind, OpKind,
};
use pilaster_ir::{Column, HashMap, Module};

/// What a jump saves, at most, by being short.
const JUMP_SAVING: u64 = 4;

pub struct Disassembler<'m> {
    module: &'m Module,
    formatter: GasFormatter,
    /// The offsets of the jumps that have a 32-bit distance, in order.
    long_jumps: Column<Section, Vec<u64>>,
    /// The prefix that gives an instruction, with `x` for its symbols, a length. `None` if there is no such prefix.
    prefixes: HashMap<(String, usize), Option<&'static str>>,
}

/// Where a jump leads. An assembler may shorten one that stays in its section.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Resolved,
    SameSection,
    Elsewhere,
}

/// An instruction's text, with expressions in place of some operands' numbers.
#[derive(Default)]
struct Line {
    text: String,
    expressions: Vec<(u32, String)>,
}

impl FormatterOutput for Line {
    fn write(&mut self, text: &str, _: FormatterTextKind) {
        self.text.push_str(text);
    }

    fn write_number(
        &mut self,
        _: &Instruction,
        _: u32,
        operand: Option<u32>,
        text: &str,
        _: u64,
        _: NumberKind,
        _: FormatterTextKind,
    ) {
        match self.expressions.iter().position(|expression| Some(expression.0) == operand) {
            Some(index) => self.text += &self.expressions.swap_remove(index).1,
            None => self.text.push_str(text),
        }
    }
}

fn decode<'i>(image: &'i Image<'_>, range: Range<u64>) -> impl Iterator<Item = (Instruction, ConstantOffsets)> + 'i {
    let bytes = &image.bytes[range.start as usize..range.end as usize];
    let mut decoder = Decoder::with_ip(64, bytes, range.start, DecoderOptions::NONE);
    core::iter::from_fn(move || {
        let instruction = decoder.can_decode().then(|| decoder.decode())?;
        Some((instruction, decoder.get_constant_offsets(&instruction)))
    })
}

fn operand_where(instruction: &Instruction, wanted: impl Fn(OpKind) -> bool) -> Option<u32> {
    instruction.op_kinds().position(wanted).map(|operand| operand as u32)
}

/// The operand that is relative to the next instruction, the offset of its field, and what it leads to.
fn relative_operand(instruction: &Instruction, offsets: ConstantOffsets) -> Option<(u32, u64, u64)> {
    let at = |offset: usize| instruction.ip() + offset as u64;
    if instruction.op0_kind() == OpKind::NearBranch64 {
        return Some((0, at(offsets.immediate_offset()), instruction.near_branch64()));
    }
    let operand =
        operand_where(instruction, |kind| kind == OpKind::Memory).filter(|_| instruction.is_ip_rel_memory_operand())?;
    Some((operand, at(offsets.displacement_offset()), instruction.ip_rel_memory_address()))
}

/// What the processor adds to the value of a fixup's field, counted from the field.
fn bias(instruction: &Instruction, offsets: ConstantOffsets, fixup: &Fixup) -> i64 {
    let is_relative = relative_operand(instruction, offsets).is_some_and(|relative| relative.1 == fixup.spot.offset);
    if is_relative { (instruction.next_ip() - fixup.spot.offset) as i64 } else { 0 }
}

fn is_long_jump(bytes: &[u8]) -> bool {
    matches!(bytes, [0xe9, _, _, _, _] | [0x0f, 0x80..=0x8f, _, _, _, _])
}

fn bytes_of<'i>(image: &'i Image<'_>, instruction: &Instruction) -> &'i [u8] {
    &image.bytes[instruction.ip() as usize..instruction.next_ip() as usize]
}

impl<'m> Disassembler<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut formatter = GasFormatter::new();
        let options = formatter.options_mut();
        options.set_rip_relative_addresses(true);
        options.set_space_after_operand_separator(true);
        options.set_uppercase_hex(false);
        options.set_signed_immediate_operands(true);
        options.set_first_operand_char_index(8);
        Disassembler { module, formatter, long_jumps: Column::new(), prefixes: HashMap::default() }
    }

    /// Adds a label for everything that the section refers to. Sections must come in order.
    pub fn find_labels(&mut self, section: Section, image: &Image<'_>, names: &mut Names<'_>) {
        let mut long_jumps = Vec::new();
        let mut reached = 0;
        for range in &image.code {
            image.fixups_in(reached..range.start).iter().for_each(|fixup| names.add_target(fixup, 0));
            reached = range.end;
            for (instruction, offsets) in decode(image, range.clone()) {
                let fixups = image.fixups_in(instruction.ip()..instruction.next_ip());
                fixups.iter().for_each(|fixup| names.add_target(fixup, bias(&instruction, offsets, fixup)));
                if let Some((_, field, offset)) = relative_operand(&instruction, offsets)
                    && !fixups.iter().any(|fixup| fixup.spot.offset == field)
                {
                    names.add(Spot { section, offset });
                }
                long_jumps.extend(is_long_jump(bytes_of(image, &instruction)).then_some(instruction.ip()));
            }
        }
        image.fixups_in(reached..u64::MAX).iter().for_each(|fixup| names.add_target(fixup, 0));
        self.long_jumps.push(long_jumps);
    }

    /// Writes the range, which has no label inside, and returns its end.
    pub fn write(
        &mut self,
        out: &mut String,
        section: Section,
        image: &Image<'_>,
        range: Range<u64>,
        names: &Names<'_>,
    ) -> u64 {
        for (instruction, offsets) in decode(image, range.clone()) {
            let (bytes, fixups) =
                (bytes_of(image, &instruction), image.fixups_in(instruction.ip()..instruction.next_ip()));
            let reach = match fixups.first() {
                None => Reach::Resolved,
                Some(fixup) if names.is_in(fixup.entry, section) => Reach::SameSection,
                Some(_) => Reach::Elsewhere,
            };
            let spelled = expressions(section, &instruction, offsets, fixups, names).and_then(|expressions| {
                let prefix = self.prefix(section, &instruction, bytes, &expressions, reach)?;
                Some(format!("{prefix}{}", self.format(instruction, expressions)))
            });
            if let Some(text) = spelled {
                write_line!(out, "\t{text}");
                continue;
            }
            fixups.iter().for_each(|fixup| data::write_relocation(out, fixup, instruction.ip(), names));
            write_line!(out, "\t.byte\t{}\t# {}", data::byte_list(bytes), self.format(instruction, Vec::new()));
        }
        range.end
    }

    fn format(&mut self, mut instruction: Instruction, expressions: Vec<(u32, String)>) -> String {
        // A displacement of zero is not shown, so there would be no number to replace.
        if expressions.iter().any(|expression| instruction.op_kind(expression.0) == OpKind::Memory) {
            let origin = if instruction.is_ip_rel_memory_operand() { instruction.next_ip() } else { 0 };
            instruction.set_memory_displacement64(origin + 1);
        }
        let mut line = Line { text: String::new(), expressions };
        self.formatter.format(&instruction, &mut line);
        line.text
    }

    /// What must come before the instruction's text for it to keep its length.
    fn prefix(
        &mut self,
        section: Section,
        instruction: &Instruction,
        bytes: &[u8],
        expressions: &[(u32, String)],
        reach: Reach,
    ) -> Option<&'static str> {
        match *bytes {
            [0x70..=0x7f | 0xeb, _] => return (reach == Reach::Resolved).then_some(""),
            _ if is_long_jump(bytes) && reach != Reach::Resolved => {
                return Some(if reach == Reach::SameSection { "{disp32} " } else { "" });
            }
            _ if is_long_jump(bytes) => {
                let (from, to) = (instruction.next_ip(), instruction.near_branch64());
                let before = |offset| self.long_jumps[section].partition_point(|&jump| jump < offset) as u64;
                let could_be_short = from.abs_diff(to) <= 128 + JUMP_SAVING * before(from).abs_diff(before(to));
                return Some(if could_be_short { "{disp32} " } else { "" });
            }
            _ => {}
        }
        let candidates: &[&str] = match *bytes {
            // clang would exchange the operands to save a byte.
            [0xc4, map, width, _, 0xc0..=0xff, ..] if map & 0x1f == 1 && width & 0x80 == 0 => &["{vex3} "],
            _ => &["", "{disp8} ", "{disp32} ", "{vex3} ", "{vex} ", "{evex} "],
        };
        let text = self.format(*instruction, expressions.iter().map(|expression| (expression.0, "x".into())).collect());
        *self.prefixes.entry((text, bytes.len())).or_insert_with_key(|(text, length)| {
            candidates
                .iter()
                .copied()
                .find(|prefix| instruction_size(self.module, &format!("{prefix}{text}")) == Some(*length))
        })
    }
}

/// The text of each operand that refers to something, or `None` if the instruction cannot say it.
fn expressions(
    section: Section,
    instruction: &Instruction,
    offsets: ConstantOffsets,
    fixups: &[&Fixup],
    names: &Names<'_>,
) -> Option<Vec<(u32, String)>> {
    let mut relative = relative_operand(instruction, offsets);
    let mut expressions = Vec::new();
    for fixup in fixups {
        // GNU `as` cannot read a specifier after a name that has a version.
        let is_readable = |spelled: &(String, u8, bool)| spelled.0.is_empty() || !names.of(fixup.entry).contains('@');
        let (specifier, size, is_relative) = spelling(fixup.kind).filter(is_readable)?;
        let field = ((fixup.spot.offset - instruction.ip()) as usize, usize::from(size));
        let operand = match relative.take_if(|relative| relative.1 == fixup.spot.offset) {
            Some((operand, ..)) => Some(operand).filter(|_| is_relative && size == 4),
            None if is_relative => None,
            None if field == (offsets.displacement_offset(), offsets.displacement_size()) => {
                operand_where(instruction, |kind| kind == OpKind::Memory)
            }
            None if field == (offsets.immediate_offset(), offsets.immediate_size()) => {
                operand_where(instruction, |kind| !matches!(kind, OpKind::Register | OpKind::Memory))
            }
            None => None,
        };
        expressions
            .push((operand.filter(|_| size != 0)?, names.target(fixup, &specifier, bias(instruction, offsets, fixup))));
    }
    if let Some((operand, _, offset)) = relative {
        expressions.push((operand, names.place(Spot { section, offset })?));
    }
    Some(expressions).filter(|_| !instruction.is_invalid())
}
