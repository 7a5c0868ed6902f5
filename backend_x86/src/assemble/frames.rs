//! The `.cfi_` directives. Between `.cfi_startproc` and `.cfi_endproc` they make an entry of `.eh_frame`; elsewhere
//! in inline assembly they join the entry of the function around them.

use super::Assembler;
use super::expression::{Expression, Operator, Specifier};
use super::instruction::register::dwarf_number;
use super::sections::{Owner, Position};
use super::source::Cursor;
use super::symbols::Meaning;
use crate::call_frame::{self, Description, FrameRule, OMITTED};
use crate::leb128;
use crate::machine::Blob;
use alloc::vec;
use alloc::vec::Vec;
use pilaster_ir::{Align, HashMap, Result, bail, ensure, error};

const RESTORE_EXTENDED: u8 = 0x06;
const UNDEFINED: u8 = 0x07;
const SAME_VALUE: u8 = 0x08;
const REGISTER: u8 = 0x09;
const VAL_OFFSET_SF: u8 = 0x15;

/// An address, and how the table encodes it.
type Pointer = (u8, Expression);

/// What the entries that share a common entry agree on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Common {
    personality: Option<Pointer>,
    table_encoding: Option<u8>,
    return_column: u8,
    is_signal_frame: bool,
    has_initial_rules: bool,
}

struct Frame {
    common: Common,
    table: Option<Pointer>,
    start: Position,
    rules: Vec<(Position, FrameRule)>,
}

#[derive(Default)]
pub struct Frames {
    open: Option<Frame>,
    closed: Vec<(Frame, Position)>,
    /// The rules for the function that the assembly is in.
    enclosing: Vec<(u32, Position, FrameRule)>,
}

impl Assembler<'_> {
    pub(super) fn frame_directive(&mut self, name: &str, text: &mut Cursor) -> Result<()> {
        let here = self.sections.here();
        let rule = match name {
            "startproc" => {
                ensure!(self.frames.open.is_none(), "the last `.cfi_startproc` has no `.cfi_endproc`");
                let common = Common {
                    personality: None,
                    table_encoding: None,
                    return_column: call_frame::RETURN_COLUMN,
                    is_signal_frame: false,
                    has_initial_rules: !text.eat_word("simple"),
                };
                self.frames.open = Some(Frame { common, table: None, start: here, rules: Vec::new() });
                return Ok(());
            }
            "endproc" | "personality" | "lsda" | "signal_frame" | "return_column" => {
                return self.frame_property(name, text);
            }
            "def_cfa" => {
                let (register, offset) = self.register_and_offset(text)?;
                FrameRule::BaseAndDepth(register, offset)
            }
            "def_cfa_offset" => FrameRule::Depth(self.frame_offset(text)?),
            "adjust_cfa_offset" => FrameRule::Deeper(self.frame_offset(text)?),
            "def_cfa_register" => FrameRule::Base(self.column(text)?),
            "offset" | "rel_offset" => {
                let (register, offset) = self.register_and_offset(text)?;
                ensure!(offset % 8 == 0, "the offset is not a multiple of eight");
                if name == "offset" {
                    FrameRule::Saved(register, offset.wrapping_neg())
                } else {
                    FrameRule::SavedAboveBase(register, offset)
                }
            }
            "remember_state" => FrameRule::Remember,
            "restore_state" => FrameRule::Restore,
            _ => {
                return self
                    .frame_bytes(name, text)?
                    .into_iter()
                    .try_for_each(|byte| self.add_rule(FrameRule::Byte(byte)));
            }
        };
        self.add_rule(rule)
    }

    /// The instruction for a directive that does not depend on the state of the frame.
    fn frame_bytes(&mut self, name: &str, text: &mut Cursor) -> Result<Vec<u8>> {
        Ok(match name {
            "restore" => vec![RESTORE_EXTENDED, self.column(text)?],
            "undefined" => vec![UNDEFINED, self.column(text)?],
            "same_value" => vec![SAME_VALUE, self.column(text)?],
            "register" => vec![REGISTER, self.column(text)?, text.expect(",").and_then(|()| self.column(text))?],
            "val_offset" => {
                let (register, offset) = self.register_and_offset(text)?;
                let mut bytes = vec![VAL_OFFSET_SF, register];
                leb128::signed(&mut bytes, (offset / -8).into());
                bytes
            }
            "escape" => {
                let mut bytes = vec![self.constant(text)? as u8];
                while text.eat(",") {
                    bytes.push(self.constant(text)? as u8);
                }
                bytes
            }
            _ => bail!("unknown directive"),
        })
    }

    fn add_rule(&mut self, rule: FrameRule) -> Result<()> {
        let here = self.sections.here();
        match (&mut self.frames.open, self.sections.parts[here.part].owner) {
            (Some(frame), _) if frame.start.part == here.part => frame.rules.push((here, rule)),
            (None, Owner::Blob(blob)) => self.frames.enclosing.push((blob, here, rule)),
            _ => bail!("no `.cfi_startproc` comes before it in this section"),
        }
        Ok(())
    }

    fn frame_property(&mut self, name: &str, text: &mut Cursor) -> Result<()> {
        let here = self.sections.here();
        let frame = self.frames.open.take().filter(|frame| frame.start.part == here.part);
        let mut frame = frame.ok_or_else(|| error!("no `.cfi_startproc` comes before it in this section"))?;
        match name {
            "personality" => frame.common.personality = self.pointer(text)?,
            "lsda" => frame.table = self.pointer(text)?,
            "signal_frame" => frame.common.is_signal_frame = true,
            "return_column" => frame.common.return_column = self.column(text)?,
            _ => {
                frame.common.table_encoding = frame.table.map(|table| table.0);
                self.frames.closed.push((frame, here));
                return Ok(());
            }
        }
        self.frames.open = Some(frame);
        Ok(())
    }

    fn pointer(&mut self, text: &mut Cursor) -> Result<Option<Pointer>> {
        let encoding = self.constant(text)? as u8;
        if encoding == OMITTED {
            return Ok(None);
        }
        ensure!(pointer_size(encoding) != 0 && encoding & 0x60 == 0, "the pointer encoding is not supported");
        text.expect(",")?;
        Ok(Some((encoding, self.expression(text)?)))
    }

    fn column(&mut self, text: &mut Cursor) -> Result<u8> {
        let column = match self.register(text, true)? {
            Some(register) => dwarf_number(register),
            None => self.constant(text)?.try_into().ok(),
        };
        column.filter(|&column| column < 0x80).ok_or_else(|| error!("unwind tables have no such register"))
    }

    fn frame_offset(&mut self, text: &mut Cursor) -> Result<i32> {
        self.constant(text)?.try_into().map_err(|_| error!("the offset does not fit in 32 bits"))
    }

    fn register_and_offset(&mut self, text: &mut Cursor) -> Result<(u8, i32)> {
        let register = self.column(text)?;
        text.expect(",")?;
        Ok((register, self.frame_offset(text)?))
    }

    /// After layout, hands the rules to the blobs or writes them to `.eh_frame`.
    pub(super) fn write_frames(&mut self, blobs: &mut [Blob]) -> Result<()> {
        let Frames { open, closed, enclosing } = core::mem::take(&mut self.frames);
        ensure!(open.is_none(), "a `.cfi_startproc` in assembly has no `.cfi_endproc`");
        for (blob, position, rule) in enclosing {
            blobs[blob as usize].frame_rules.push((self.sections.address(position) as u32, rule));
        }
        let mut common_entries = HashMap::default();
        for (frame, end) in closed {
            self.sections.current = self.section_named(b".eh_frame", i64::MAX);
            self.sections.align(Align::at_least(4), Some(0), u64::MAX)?;
            let next = self.sections.here().offset;
            let common = *common_entries.entry(frame.common).or_insert(next);
            if common == next {
                self.record(|this| this.common_entry(frame.common))?;
            }
            self.record(|this| this.frame_entry(&frame, end, common))?;
        }
        Ok(())
    }

    /// Puts a length before what `fill` writes, and padding after it.
    fn record(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let end = self.symbols.anonymous(Meaning::Undefined);
        let contents = self.at(Position { offset: self.sections.here().offset + 4, ..self.sections.here() });
        let length = self.combine(Operator::Subtract, Expression::Symbol(end, Specifier::None), contents)?;
        self.field(length, 4)?;
        fill(self)?;
        self.sections.align(Align::at_least(4), Some(0), u64::MAX)?;
        self.symbols[end].meaning = Meaning::Label(self.sections.here());
        Ok(())
    }

    fn common_entry(&mut self, common: Common) -> Result<()> {
        let mut bytes = b"\0\0\0\0\x01z".to_vec();
        bytes.extend(common.personality.map(|_| b'P').into_iter().chain(common.table_encoding.map(|_| b'L')));
        bytes.extend([b'R'].into_iter().chain(common.is_signal_frame.then_some(b'S')).chain([0]));
        bytes.extend(call_frame::FACTORS.into_iter().chain([common.return_column]));
        let personality_size = common.personality.map_or(0, |pointer| 1 + pointer_size(pointer.0));
        bytes.push(personality_size + u8::from(common.table_encoding.is_some()) + 1);
        bytes.extend(common.personality.map(|pointer| pointer.0));
        self.sections.append(&bytes)?;
        common.personality.map_or(Ok(()), |pointer| self.write_pointer(pointer))?;
        self.sections.append(common.table_encoding.as_slice())?;
        self.sections.append(&[call_frame::RELATIVE])?;
        self.sections.repeat(&call_frame::INITIAL_RULES, common.has_initial_rules.into())
    }

    fn frame_entry(&mut self, frame: &Frame, end: Position, common: u64) -> Result<()> {
        let origin = self.sections.address(frame.start);
        self.field(Expression::Constant((self.sections.here().offset - common) as i64), 4)?;
        let start = self.at(frame.start);
        self.write_pointer((call_frame::RELATIVE, start))?;
        self.field(Expression::Constant((self.sections.address(end) - origin) as i64), 4)?;
        self.sections.append(&[frame.table.map_or(0, |table| pointer_size(table.0))])?;
        frame.table.map_or(Ok(()), |table| self.write_pointer(table))?;
        let mut description = Description::new(frame.rules.len());
        for &(position, rule) in &frame.rules {
            description.add((self.sections.address(position) - origin) as u32, rule);
        }
        self.sections.append(&description.into_bytes())
    }

    fn write_pointer(&mut self, (encoding, target): Pointer) -> Result<()> {
        let value = if encoding & 0x10 != 0 { self.relative(target)? } else { target };
        self.field(value, pointer_size(encoding))
    }
}

/// Zero for an encoding without a fixed size.
fn pointer_size(encoding: u8) -> u8 {
    match encoding & 7 {
        2 => 2,
        3 => 4,
        0 | 4 => 8,
        _ => 0,
    }
}
