//! Encodes a statement in every form that takes its operands, and keeps the best.

use super::Statement;
use super::form::{self, Form};
use super::operand::{Memory, Operand};
use super::record::*;
use super::register::class;
use crate::assemble::expression::Expression;
use crate::assemble::sections::{Field, Rewriting};
use alloc::vec::Vec;
use iced_x86::{Encoder, Instruction, Mnemonic, OpKind, Register};
use pilaster_ir::{Result, SmallVec, ensure, error, sign_extend};

pub struct Encoded {
    pub bytes: Vec<u8>,
    /// The offset, size, use and value of each field that is not yet known.
    pub fields: SmallVec<[(usize, u8, Field, Expression); 2]>,
    immediate_size: usize,
}

/// An instruction for iced, and the values that it has placeholders for.
#[derive(Default)]
struct Filled {
    instruction: Instruction,
    displacement: Option<Expression>,
    /// Each immediate or branch target in order, if it is not yet known.
    immediates: SmallVec<[Option<(Field, Expression)>; 2]>,
    has_unsized_memory: bool,
}

/// `None` if no form of `name` takes the operands.
pub fn best(name: &str, statement: &Statement) -> Result<Option<Encoded>> {
    let mut failure = None;
    let mut found = SmallVec::<[_; 4]>::new();
    for form in form::named(name) {
        let Some(filled) = fill(form, statement) else { continue };
        match encode(&filled, statement) {
            Ok(encoded) => found.push((form, filled.has_unsized_memory, encoded)),
            Err(error) => failure = Some(error),
        }
    }
    let rank = |form: Form, is_unsized: bool| (form.has(RELUCTANT), is_unsized && !form.has(DEFAULT_SIZE));
    let Some(best_rank) = found.iter().map(|found| rank(found.0, found.1)).min() else {
        return failure.map_or(Ok(None), Err);
    };
    found.retain(|found| rank(found.0, found.1) == best_rank);
    let size = found[0].0.memory_size();
    let is_clear = found.iter().all(|found| !found.1 || found.0.memory_size() == size);
    ensure!(is_clear, "the size of the memory operand is not stated");
    Ok(found.into_iter().map(|found| found.2).min_by_key(|encoded| (encoded.bytes.len(), encoded.immediate_size)))
}

fn fill(form: Form, statement: &Statement) -> Option<Filled> {
    let roles = form.operands();
    let is_complete = statement.operands.len() == roles.len();
    let is_given = |role: u8| is_complete || role & OPTIONAL == 0;
    if !form.has(statement.wishes.flags)
        || statement.suffix.is_some_and(|size| size != form.suffix_size())
        || roles.iter().filter(|role| is_given(role[0])).count() != statement.operands.len()
        || (statement.is_wide
            && !roles.iter().any(|&role| role[0] == ABSOLUTE || role == [IMMEDIATE, OpKind::Immediate64 as u8]))
    {
        return None;
    }
    let mut filled = Filled::default();
    filled.instruction.set_code(form.code());
    let mut operands = statement.operands.iter().copied();
    for (index, &[role, parameter]) in roles.iter().enumerate() {
        let operand = if is_given(role) { operands.next() } else { None };
        let kind = filled.operand(form, statement, index as u32, [role & !OPTIONAL, parameter], operand)?;
        filled.instruction.try_set_op_kind(index as u32, kind).ok()?;
    }
    let instruction = &mut filled.instruction;
    instruction.set_op_mask(statement.mask);
    instruction.set_zeroing_masking(statement.zeroing);
    instruction.set_rounding_control(statement.rounding);
    instruction.set_suppress_all_exceptions(statement.suppresses_exceptions);
    let is_decorated = statement.mask != Register::None
        || statement.zeroing
        || statement.suppresses_exceptions
        || statement.rounding != Default::default();
    // In 64-bit code the short form of this exchange is `nop`, which does not clear the upper half.
    let is_false_exchange = roles.contains(&[FIXED, Register::EAX as u8])
        && instruction.mnemonic() == Mnemonic::Xchg
        && instruction.op0_register() == Register::EAX;
    ((form.has(EVEX) || !is_decorated) && !is_false_exchange).then_some(filled)
}

impl Filled {
    /// Sets one operand, which is `None` if it was left out, and returns its kind.
    fn operand(
        &mut self,
        form: Form,
        statement: &Statement,
        index: u32,
        [role, parameter]: [u8; 2],
        operand: Option<Operand>,
    ) -> Option<OpKind> {
        let register = || Register::try_from(usize::from(parameter)).ok();
        let kind = || OpKind::try_from(usize::from(parameter)).ok();
        let mut set_register =
            |register| self.instruction.try_set_op_register(index, register).ok().map(|()| OpKind::Register);
        let jumps = matches!(form.code().mnemonic(), Mnemonic::Call | Mnemonic::Jmp);
        match (role, operand) {
            (CLASS | CLASS_OR_MEMORY, Some(Operand::Register(given))) if class(given) == register()? => {
                set_register(given)
            }
            (FIXED, _) if operand.is_none_or(|given| given.as_register() == register()) => set_register(register()?),
            (ONE, None | Some(Operand::Immediate(Expression::Constant(1)))) => {
                self.instruction.set_immediate8(1);
                Some(OpKind::Immediate8)
            }
            (IMMEDIATE, Some(Operand::Immediate(value))) => self.immediate(kind()?, value),
            (BRANCH, Some(Operand::Address(target) | Operand::Immediate(target)))
                if statement.wishes.displacement.is_none_or(|size| size == parameter) =>
            {
                self.immediates.push(Some((Field::Branch, target)));
                Some(OpKind::NearBranch64)
            }
            (STRING, None) => {
                self.has_unsized_memory = true;
                kind()
            }
            (STRING, Some(Operand::Memory(memory))) => self.string(form, kind()?, memory),
            (TRANSLATION, None | Some(Operand::Memory(Memory { base: Register::RBX, .. }))) => {
                self.instruction.set_memory_base(Register::RBX);
                self.instruction.set_memory_index(Register::AL);
                self.instruction.set_segment_prefix(
                    operand.and_then(Operand::as_memory).map_or(Register::None, |memory| memory.segment),
                );
                Some(OpKind::Memory)
            }
            (_, Some(Operand::Address(_))) if jumps => None,
            (CLASS_OR_MEMORY | MEMORY | GATHERED | ABSOLUTE, Some(operand)) => {
                let memory = operand.as_memory()?;
                let fits = match role {
                    GATHERED => class(memory.index) == register()?,
                    ABSOLUTE => memory.base == Register::None && memory.index == Register::None,
                    _ => !memory.index.is_vector_register(),
                };
                fits.then(|| self.memory(form, statement, memory, role))?
            }
            _ => None,
        }
    }

    fn immediate(&mut self, kind: OpKind, value: Expression) -> Option<OpKind> {
        // The bits of the field, and of the operand that it is extended to.
        let (stored, extended) = match kind {
            OpKind::Immediate8 => (8, 8),
            OpKind::Immediate8to16 => (8, 16),
            OpKind::Immediate8to32 => (8, 32),
            OpKind::Immediate8to64 => (8, 64),
            OpKind::Immediate16 => (16, 16),
            OpKind::Immediate32 => (32, 32),
            OpKind::Immediate32to64 => (32, 64),
            _ => (64, 64),
        };
        let kind = if self.immediates.is_empty() { kind } else { OpKind::Immediate8_2nd };
        let Expression::Constant(value) = value else {
            self.immediates.push(Some((if stored < extended { Field::SignExtended } else { Field::Plain }, value)));
            return (stored > 8 || extended == 8).then_some(kind);
        };
        self.immediates.push(None);
        match kind {
            OpKind::Immediate8_2nd => self.instruction.set_immediate8_2nd(value as u8),
            OpKind::Immediate64 => self.instruction.set_immediate64(value as u64),
            _ => self.instruction.set_immediate32(value as u32 & (u32::MAX >> (32 - stored))),
        }
        // `~0x80` is a customary byte, so one bit more than a signed operand has is allowed.
        let fits_operand = sign_extend(value, extended + 1) == value;
        (fits_operand && sign_extend(value, stored) == sign_extend(value, extended)).then_some(kind)
    }

    fn string(&mut self, form: Form, kind: OpKind, memory: Memory) -> Option<OpKind> {
        let kind = match (kind, memory.base) {
            (OpKind::MemorySegRSI, Register::RSI) | (OpKind::MemoryESRDI | OpKind::MemorySegRDI, Register::RDI) => kind,
            (OpKind::MemorySegRSI, Register::ESI) => OpKind::MemorySegESI,
            (OpKind::MemoryESRDI, Register::EDI) => OpKind::MemoryESEDI,
            _ => return None,
        };
        let is_fixed = matches!(kind, OpKind::MemoryESRDI | OpKind::MemoryESEDI);
        match memory.segment {
            Register::None => {}
            segment if is_fixed && segment != Register::ES => return None,
            segment if !is_fixed && segment != Register::DS => self.instruction.set_segment_prefix(segment),
            _ => {}
        }
        self.has_unsized_memory |= memory.size.is_none();
        let is_plain = memory.index == Register::None && memory.displacement == Expression::Constant(0);
        (is_plain && memory.size.is_none_or(|size| size == form.memory_size())).then_some(kind)
    }

    fn memory(&mut self, form: Form, statement: &Statement, memory: Memory, role: u8) -> Option<OpKind> {
        let size = if memory.broadcast.is_some() { form.broadcast_size() } else { form.memory_size() };
        let has_lanes = |lanes: u8| size != 0 && (lanes == 0 || lanes == form.memory_size() / size);
        let size_matters = size != 0 && role != GATHERED;
        if memory.size.is_some_and(|given| size_matters && given != size) || !memory.broadcast.is_none_or(has_lanes) {
            return None;
        }
        self.has_unsized_memory = memory.size.is_none() && memory.broadcast.is_none_or(|lanes| lanes == 0);
        let instruction = &mut self.instruction;
        instruction.set_segment_prefix(memory.segment);
        instruction.set_memory_base(memory.base);
        instruction.set_memory_index(memory.index);
        instruction.set_memory_index_scale(memory.scale.into());
        instruction.set_is_broadcast(memory.broadcast.is_some());
        let full =
            if memory.base.is_gpr32() || memory.index.is_gpr32() || memory.base == Register::EIP { 4 } else { 8 };
        let is_absolute = memory.base == Register::None && !memory.index.is_gpr();
        instruction.set_memory_displ_size(full);
        match memory.displacement {
            Expression::Constant(offset) if !memory.base.is_ip() => {
                instruction.set_memory_displacement64(offset as u64);
                if !is_absolute && statement.wishes.displacement != Some(4) {
                    instruction.set_memory_displ_size((offset != 0 || statement.wishes.displacement.is_some()).into());
                }
            }
            later => self.displacement = Some(later),
        }
        Some(OpKind::Memory)
    }
}

fn encode(filled: &Filled, statement: &Statement) -> Result<Encoded> {
    let instruction = &filled.instruction;
    let mut encoder = Encoder::new(64);
    encoder.set_prevent_vex2(statement.wishes.long_vex);
    encoder.encode(instruction, 0).map_err(|error| error!("{}", alloc::format!("{error}").to_lowercase()))?;
    let offsets = encoder.get_constant_offsets();
    let mut encoded =
        Encoded { bytes: encoder.take_buffer(), fields: SmallVec::new(), immediate_size: offsets.immediate_size() };
    if let Some(value) = filled.displacement {
        let (offset, size) = (offsets.displacement_offset(), offsets.displacement_size());
        let field = match instruction.memory_base() {
            Register::RIP | Register::EIP => {
                let tail = (encoded.bytes.len() - offset - size) as u8;
                Field::Relative { tail, rewriting: rewriting(&encoded.bytes[..offset]) }
            }
            _ if instruction.memory_displ_size() == 8 => Field::SignExtended,
            _ => Field::Plain,
        };
        encoded.fields.push((offset, size as u8, field, value));
    }
    let places = [
        (offsets.immediate_offset(), offsets.immediate_size()),
        (offsets.immediate_offset2(), offsets.immediate_size2()),
    ];
    for (&immediate, (offset, size)) in filled.immediates.iter().zip(places) {
        encoded.fields.extend(immediate.map(|(field, value)| (offset, size as u8, field, value)));
    }
    for &(offset, size, ..) in &encoded.fields {
        encoded.bytes[offset..][..size.into()].fill(0);
    }
    Ok(encoded)
}

/// What a linker may do to the instruction that has these bytes before its displacement.
fn rewriting(start: &[u8]) -> Rewriting {
    // `mov`, `test` and the eight arithmetic instructions, into a register.
    let loads = |opcode: u8| matches!(opcode, 0x8b | 0x85) || opcode & 0xc7 == 0x03;
    match *start {
        [0xff, 0x15 | 0x25] => Rewriting::Plain,
        [opcode, _] if loads(opcode) => Rewriting::Plain,
        [0x40..=0x4f, opcode, _] if loads(opcode) => Rewriting::WithRex,
        _ => Rewriting::Never,
    }
}
