//! What became of the values that debug records name.

use super::Subject;
use super::dwarf::{Outline, Place};
use crate::encode::Encoder;
use crate::machine::{Op, Reg, Rm, Slot, Virtual};
use crate::object::{Address, Contents, Piece, Retention, Symbol, write_constant};
use crate::select::Selector;
use crate::select::homes::Residence;
use crate::{Target, abi};
use pilaster_ir::{
    Align, DebugRecord, DebugRecordKind, Def, GepStep, GepWalk, Global, HashMap, HashSet, Opcode, Type, Value,
};

/// How many additions of constants are undone in search of a value that still exists.
const MAX_OFFSETS_UNDONE: usize = 4;

/// A larger constant is left out. It would be written again for each range of code.
const MAX_CONSTANT_SIZE: u64 = 64;

#[derive(Clone, Copy)]
pub enum Source {
    /// It stays in one place, or needs none.
    Fixed(Value),
    Moving(Virtual),
}

pub struct Values<'a> {
    target: &'a Target<'a>,
    subject: Subject<'a>,
    selector: &'a Selector,
    encoder: &'a Encoder,
    piece: &'a Piece,
    /// Made on first use: the globals that the code refers to, and the objects that need more than the stack's alignment.
    referenced: Option<HashSet<Global>>,
    realigned: Option<HashMap<Reg, (Rm, Align)>>,
}

/// Whether a record's variable is known to need no tracking.
pub fn stays_in_place(selector: &Selector, record: &DebugRecord) -> bool {
    match (record.kind, &*record.values) {
        (DebugRecordKind::Declare, &[address]) => selector.residence(address).is_some(),
        (kind, _) => kind == DebugRecordKind::Label,
    }
}

impl<'a> Values<'a> {
    pub(super) fn new(
        target: &'a Target<'a>,
        subject: Subject<'a>,
        selector: &'a Selector,
        encoder: &'a Encoder,
        piece: &'a Piece,
    ) -> Self {
        Self { target, subject, selector, encoder, piece, referenced: None, realigned: None }
    }

    /// Where `value` can be found, as a source and a number to add to it.
    pub fn source(&mut self, mut value: Value, outline: &mut Outline) -> Option<(Source, i64)> {
        let (mut addend, mut moving) = (0i64, None);
        for _ in 0..=MAX_OFFSETS_UNDONE {
            let bytes = outline.bytes.len();
            if self.fixed(value, outline).is_some() {
                outline.bytes.truncate(bytes);
                return Some((Source::Fixed(value), addend));
            }
            let function = self.subject.function;
            let exists = |&register: &Virtual| {
                (self.selector.is_computed(register) || matches!(function.def(value), Def::Argument(_)))
                    && !self.target.module.types.is_aggregate(function.ty(value))
            };
            let register = self.selector.register_of(value).filter(exists);
            moving = moving.or(register.map(|register| (Source::Moving(register), addend)));
            let Some((base, offset)) = self.as_offset(value) else { break };
            (value, addend) = (base, addend.wrapping_add(offset));
        }
        moving
    }

    /// `value` as another one plus a constant.
    fn as_offset(&self, value: Value) -> Option<(Value, i64)> {
        let function = self.subject.function;
        let inst =
            function.defining_inst(value).filter(|_| function.ty(value) == Type::PTR || function.ty(value).is_int())?;
        let (&base, rest) = function.operands(inst).split_first()?;
        let offset = match function.opcode(inst) {
            Opcode::Add => function.as_int(rest[0])?,
            Opcode::Sub => function.as_int(rest[0])?.wrapping_neg(),
            Opcode::Gep => {
                let mut walk = GepWalk::new(function.detail(inst));
                rest.iter().try_fold(0i64, |sum, &index| {
                    let index = function.as_int(index)?;
                    Some(sum.wrapping_add(match walk.step(&self.target.module.types, Some(index))? {
                        GepStep::Field(offset) => offset as i64,
                        GepStep::Stride(size) => index.wrapping_mul(size as i64),
                    }))
                })?
            }
            _ => return None,
        };
        Some((base, offset))
    }

    /// A constant or a value with a residence, as a place and a number to add to it.
    pub fn fixed(&mut self, value: Value, outline: &mut Outline) -> Option<(Place, i64)> {
        let (function, module) = (self.subject.function, self.target.module);
        let (ty, def) = (function.ty(value), function.def(value));
        match self.selector.residence(value) {
            Some(Residence::AddressOf(slot, addend)) => {
                return Some((Place::FrameAddress(self.slot_offset(slot)?, Align::ONE), addend.into()));
            }
            Some(Residence::SavedIn(slot, addend)) if !module.types.is_aggregate(ty) && def != Def::Unset => {
                return Some((Place::Frame(self.slot_offset(slot)?), addend.into()));
            }
            Some(Residence::Promoted(register)) => return Some((Place::Promoted(register.dwarf_number()), 0)),
            _ => {}
        }
        let is_word = ty == Type::PTR || ty.int_bits().is_some_and(|bits| bits <= 64);
        match def {
            Def::Unset | Def::Undef | Def::Poison => None,
            Def::Argument(index) => match self.selector.parameter_place(index as usize)? {
                abi::Place::Copied { offset, .. } => Some((Place::FrameAddress(offset as i32, Align::ONE), 0)),
                _ => None,
            },
            Def::Inst(inst) if matches!(function.opcode(inst), Opcode::Alloca | Opcode::Call) => {
                let (address, align) = self.realigned(self.selector.register_of(value)?.into())?;
                Some((Place::FrameAddress(self.slot_offset(address.as_slot()?)? + address.offset, align), 0))
            }
            Def::Inst(_) => None,
            Def::Int(number) if is_word => Some((Place::Number(if ty == Type::I1 { number & 1 } else { number }), 0)),
            _ if is_word => match Address::of(self.target, def.as_constant(module, ty)?).ok()? {
                Address { plus: None, minus: None, addend, .. } => Some((Place::Number(addend), 0)),
                Address { plus: Some(Symbol::Global(global)), minus: None, addend, .. } => {
                    self.is_in_object(global).then_some((Place::GlobalAddress(global), addend))
                }
                _ => None,
            },
            _ if module.types.is_sized(ty) && module.types.size(ty) <= MAX_CONSTANT_SIZE => {
                let (mut contents, start) = (Contents::default(), outline.bytes.len() as u32);
                write_constant(self.target, def.as_constant(module, ty)?, &mut contents).ok()?;
                contents.relocations.is_empty().then_some(())?;
                contents.bytes.resize(module.types.size(ty) as usize, 0);
                outline.bytes.extend(contents.bytes);
                Some((Place::Bytes(start, outline.bytes.len() as u32), 0))
            }
            _ => None,
        }
    }

    /// A slot's distance from the canonical frame address.
    pub fn slot_offset(&self, slot: Slot) -> Option<i32> {
        self.encoder.slot_offset(self.subject.machine, slot)
    }

    /// Whether the object is sure to define `global`. Debug information keeps nothing alive.
    fn is_in_object(&mut self, global: Global) -> bool {
        let data = &self.target.module.globals[global];
        Retention::is_defined(data)
            && data.thread_local.is_none()
            && (!data.linkage.is_discardable()
                || self.referenced.get_or_insert_with(|| self.piece.references().collect()).contains(&global))
    }

    /// The address in a slot that `register` is rounded down from, and the alignment.
    fn realigned(&mut self, register: Reg) -> Option<(Rm, Align)> {
        let realigned = self.realigned.get_or_insert_with(|| {
            let objects = self.subject.selected.rows.array_windows().filter(|[address, mask]| {
                (address.op, mask.op, mask.a) == (Op::Lea, Op::AndImm, address.dst) && !address.rm.index.is_some()
            });
            objects
                .map(|[address, mask]| (mask.dst, (address.rm, Align::at_least(mask.imm.unsigned_abs().into()))))
                .collect()
        });
        realigned.get(&register).copied()
    }
}
