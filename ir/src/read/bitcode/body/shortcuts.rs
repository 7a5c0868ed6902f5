//! The commonest instructions, decoded without a buffer or a loop over their fields, and checked on the way.
//!
//! An abbreviation tells a record's kind and length before any field is read. A shortcut takes only the usual form of its
//! instruction and reports no error: it leaves anything else, unread, to the general decoder.
//!
//! The types of the operands are at hand here, so it costs little to see that a row is *plain*, as [`crate::verify`]
//! defines that. The verifier then need not look at it.

use super::Body;
use super::memory::{allocation, volatile};
use super::values::Operand;
use crate::read::bitcode::codes::function as code;
use crate::read::bitcode::fields::Fields;
use crate::read::bitcode::operators;
use crate::read::bitcode::stream::{Abbreviation, Cursor, Field, Packed, Rest, Span, UNABBREVIATED, Window};
use crate::*;
use alloc::boxed::Box;
use alloc::vec::Vec;

/// A kind of record. Its operands come first, in chunks of six bits, and then the fields that are named here.
#[derive(Clone)]
#[repr(u8)]
enum Shortcut {
    None,
    /// Type, alignment, volatility.
    Load(Packed<3>),
    /// Alignment, volatility.
    Store(Packed<2>),
    /// Type, operator, flags.
    Cast(Packed<3>),
    /// Operator, flags.
    Binary(Packed<2>),
    /// Predicate, flags.
    Compare(Packed<2>),
    /// Flags and type, which come before the operands.
    Address(Packed<2>),
    Jump,
    Branch,
    Alloca,
    Return,
    ReturnValue,
    /// Unlike the others, it starts with the count of its fields.
    Call,
    Location(Box<[Field; 7]>),
}

impl Shortcut {
    fn new(code: u32, fields: &[Field], rest: Rest) -> Option<Shortcut> {
        let after = |operands| fields.split_at_checked(operands).filter(|(first, _)| first.iter().all(Field::is_vbr6));
        Some(match (code, rest, fields.len()) {
            (code::GEP, Rest::Array(operand), 2) if operand.is_vbr6() => Shortcut::Address(Packed::new(fields)?),
            (_, Rest::Array(_) | Rest::Blob, _) => return None,
            (code::LOAD, _, 4) => Shortcut::Load(Packed::new(after(1)?.1)?),
            (code::STORE, _, 4) => Shortcut::Store(Packed::new(after(2)?.1)?),
            (code::CAST, _, 3 | 4) => Shortcut::Cast(Packed::new(after(1)?.1)?),
            (code::BINARY, _, 3 | 4) => Shortcut::Binary(Packed::new(after(2)?.1)?),
            (code::COMPARE, _, 3 | 4) => Shortcut::Compare(Packed::new(after(2)?.1)?),
            (code::BR, _, 1) => after(1).map(|_| Shortcut::Jump)?,
            (code::BR, _, 3) => after(3).map(|_| Shortcut::Branch)?,
            (code::ALLOCA, _, 4) => after(4).map(|_| Shortcut::Alloca)?,
            (code::RET, _, 0) => Shortcut::Return,
            (code::RET, _, 1) => after(1).map(|_| Shortcut::ReturnValue)?,
            (code::LOCATION, _, 7) => Shortcut::Location(Box::new(fields.try_into().ok()?)),
            _ => return None,
        })
    }
}

/// The shortcuts for one file's bodies.
pub struct Shortcuts {
    /// By abbreviation id.
    abbreviated: Vec<Shortcut>,
    /// For an `alloca`, and for what older releases of LLVM do not abbreviate.
    unabbreviated: [Shortcut; UNABBREVIATED_RECORDS.len()],
}

/// A code and a count of fields.
const UNABBREVIATED_RECORDS: [(u32, usize); 5] =
    [(code::ALLOCA, 4), (code::STORE, 4), (code::BR, 1), (code::BR, 3), (code::COMPARE, 3)];

impl Shortcuts {
    pub fn new<'a>(abbreviations: impl Iterator<Item = Option<&'a Abbreviation>>) -> Self {
        let of = |Abbreviation { code, fields, rest }: &Abbreviation| {
            Shortcut::new(code.constant()?.try_into().ok()?, fields, *rest)
        };
        let spelled_out = |(code, count)| Shortcut::new(code, &[Field::VBR6; 4][..count], Rest::Nothing);
        Self {
            abbreviated: abbreviations
                .map(|abbreviation| abbreviation.and_then(of).unwrap_or(Shortcut::None))
                .collect(),
            unabbreviated: UNABBREVIATED_RECORDS.map(|record| spelled_out(record).unwrap_or(Shortcut::None)),
        }
    }

    /// The kind of the record at `position`, and its fields.
    #[cfg_attr(feature = "speed", inline(always))]
    fn find(&self, bytes: &[u8], position: usize, id_width: u32) -> Option<(&Shortcut, Window)> {
        let mut window = Window::at(bytes, position)?;
        let id = window.fixed(id_width);
        if id != UNABBREVIATED {
            return Some((self.abbreviated.get(id as usize)?, window));
        }
        let code = window.vbr6() as u32;
        if code == code::CALL {
            return Some((&Shortcut::Call, window));
        }
        let record = (code, window.vbr6() as usize);
        let index = UNABBREVIATED_RECORDS.iter().position(|&known| known == record)?;
        Some((&self.unabbreviated[index], Window::at(bytes, window.end()?)?))
    }
}

impl Body<'_> {
    /// Decodes records up to the first entry that has no shortcut.
    #[inline(never)]
    pub(super) fn common_records(&mut self, cursor: &mut Cursor<'_>, span: Span, shortcuts: &Shortcuts) -> Result<()> {
        let bytes = self.tables.stream.up_to_end(span);
        while let Some((shortcut, window)) = shortcuts.find(bytes, cursor.position, span.width) {
            let end = match shortcut {
                Shortcut::None => None,
                Shortcut::Load(layout) => self.short_load(window, layout),
                Shortcut::Store(layout) => self.short_store(window, layout),
                Shortcut::Cast(layout) => self.short_cast(window, layout),
                Shortcut::Binary(layout) => self.short_binary(window, layout),
                Shortcut::Compare(layout) => self.short_compare(window, layout),
                Shortcut::Address(layout) => self.short_address(window, layout, bytes),
                Shortcut::Jump => self.short_jump(window),
                Shortcut::Branch => self.short_branch(window),
                Shortcut::Alloca => self.short_alloca(window),
                Shortcut::Return => self.short_return(window),
                Shortcut::ReturnValue => self.short_return_value(window),
                Shortcut::Call => self.short_call(window, bytes),
                Shortcut::Location(layout) => Some(self.short_location(cursor, layout)?),
            };
            let Some(end) = end else { break };
            cursor.position = end;
        }
        Ok(())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_load(&mut self, mut window: Window, layout: &Packed<3>) -> Option<usize> {
        let (address, [ty, align, is_volatile], end) = (window.vbr6(), window.packed(layout)?, window.end()?);
        let (address, row) = (self.known(address)?, self.tables.types.row(ty).filter(|row| row.has_values)?);
        let load = access(Operation::new(Opcode::Load, row.ty), align, is_volatile)?;
        self.short_row(load, row.is_common, [address], address.plain == Type::PTR && row.is_common).then_some(end)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_store(&mut self, mut window: Window, layout: &Packed<2>) -> Option<usize> {
        let (address, value) = (window.vbr6(), window.vbr6());
        let ([align, is_volatile], end) = (window.packed(layout)?, window.end()?);
        let (address, value) = (self.known(address)?, self.known(value)?);
        let store = access(Operation::new(Opcode::Store, Type::VOID), align, is_volatile)?;
        self.doubt_unless(address.plain == Type::PTR && value.plain != Type::VOID);
        self.function.push_open_row(store, None, &[value.value, address.value], &[]);
        Some(end)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_cast(&mut self, mut window: Window, layout: &Packed<3>) -> Option<usize> {
        let (source, [ty, operator, flags], end) = (window.vbr6(), window.packed(layout)?, window.end()?);
        let (source, row) = (self.known(source)?, self.tables.types.row(ty).filter(|row| row.has_values)?);
        let cast = operators::cast(operator, flags, row.ty).ok()?;
        let is_plain = row.is_common && verify::is_plain_cast(cast.opcode, source.plain, row.ty);
        self.short_row(cast, row.is_common, [source], is_plain).then_some(end)
    }

    /// Two operands, the type of the first, and whether both are plain and of that type.
    #[cfg_attr(feature = "speed", inline(always))]
    fn short_pair(&mut self, left: u64, right: u64) -> Option<([Operand; 2], Type, bool)> {
        let (left, right) = (self.known(left)?, self.known(right)?);
        let ty = self.function.ty(left.value);
        Some(([left, right], ty, left.plain == ty && right.plain == ty))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_binary(&mut self, mut window: Window, layout: &Packed<2>) -> Option<usize> {
        let (left, right, [operator, flags], end) =
            (window.vbr6(), window.vbr6(), window.packed(layout)?, window.end()?);
        let (operands, ty, are_plain) = self.short_pair(left, right)?;
        let binary = operators::binary(&self.module.types, operator, flags, ty).ok()?;
        let is_plain = are_plain && verify::is_plain_arithmetic(binary.opcode, ty);
        self.short_row(binary, are_plain || ty.is_common(), operands, is_plain).then_some(end)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_compare(&mut self, mut window: Window, layout: &Packed<2>) -> Option<usize> {
        let (left, right, [code, flags], end) = (window.vbr6(), window.vbr6(), window.packed(layout)?, window.end()?);
        let (operands, ty, are_plain) = self.short_pair(left, right)?;
        let compare = operators::compare(&self.module.types, code, flags, ty).ok()?;
        let is_plain = are_plain && verify::is_plain_comparison(compare.opcode, ty);
        self.short_row(compare, compare.ty == Type::I1, operands, is_plain).then_some(end)
    }

    /// A `getelementptr` with one or two scalar indices.
    #[cfg_attr(feature = "speed", inline(always))]
    fn short_address(&mut self, mut window: Window, layout: &Packed<2>, bytes: &[u8]) -> Option<usize> {
        let ([flags, element], count @ (2 | 3)) = (window.packed(layout)?, window.vbr6()) else { return None };
        let mut window = Window::at(bytes, window.end()?)?;
        let (base, first, second) = (window.vbr6(), window.vbr6(), (count == 3).then(|| window.vbr6()));
        let (end, element, base, first) =
            (window.end()?, self.tables.types.row(element)?, self.known(base)?, self.known(first)?);
        let is_plain = base.plain == Type::PTR && first.plain.is_int();
        let is_scalar = || self.function.ty(base.value) == Type::PTR && self.function.ty(first.value).is_int();
        (is_plain || is_scalar()).then_some(())?;
        let gep =
            Operation::new(Opcode::Gep, Type::PTR).with_flags(operators::gep_flags(flags)).with_detail(element.ty);
        let Some(second) = second else {
            return self.short_row(gep, true, [base, first], is_plain && element.is_sized).then_some(end);
        };
        let second =
            self.known(second).filter(|second| second.plain.is_int() || self.function.ty(second.value).is_int())?;
        let is_field =
            || self.function.as_int(second.value).is_some_and(|field| (field as u64) < element.fields.into());
        let steps = if element.is_array { second.plain.is_int() } else { second.plain == Type::I32 && is_field() };
        self.short_row(gep, true, [base, first, second], is_plain && element.is_sized && steps).then_some(end)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_alloca(&mut self, mut window: Window) -> Option<usize> {
        let ([ty, count_type, count, bits], end) =
            ([window.vbr6(), window.vbr6(), window.vbr6(), window.vbr6()], window.end()?);
        let (row, _) = (self.tables.types.row(ty)?, self.tables.types.row(count_type).filter(|row| row.has_values)?);
        let count = self.known((self.next_id() as u64).wrapping_sub(count))?;
        let slot = allocation(row.ty, bits, |field| Align::from_log2(field.wrapping_sub(1)))?;
        let alloca = Operation::new(Opcode::Alloca, Type::PTR).with_detail(slot);
        self.short_row(alloca, true, [count], row.is_sized && count.plain.is_int()).then_some(end)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_jump(&mut self, mut window: Window) -> Option<usize> {
        let (target, end) = (window.vbr6(), window.end()?);
        let target = self.plain_target(target)?;
        self.function.push_open_row(Operation::new(Opcode::Br, Type::VOID), None, &[], &[target]);
        self.close_block(false);
        Some(end)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_branch(&mut self, mut window: Window) -> Option<usize> {
        let (then, otherwise, condition, end) = (window.vbr6(), window.vbr6(), window.vbr6(), window.end()?);
        let (targets, condition) = ([self.plain_target(then)?, self.plain_target(otherwise)?], self.known(condition)?);
        self.doubt_unless(condition.plain == Type::I1);
        self.function.push_open_row(Operation::new(Opcode::CondBr, Type::VOID), None, &[condition.value], &targets);
        self.close_block(false);
        Some(end)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_return(&mut self, window: Window) -> Option<usize> {
        let end = window.end()?;
        self.plain_return(Type::VOID, &[]).then_some(end)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn short_return_value(&mut self, mut window: Window) -> Option<usize> {
        let (value, end) = (window.vbr6(), window.end()?);
        let Operand { value, plain } = self.known(value)?;
        (plain != Type::VOID && self.plain_return(plain, &[value])).then_some(end)
    }

    #[inline(never)]
    fn plain_return(&mut self, ty: Type, values: &[Value]) -> bool {
        let is_plain = ty == self.result && self.block.index() < self.function.block_count();
        if is_plain {
            self.function.push_open_row(Operation::new(Opcode::Ret, Type::VOID), None, values, &[]);
            self.close_block(false);
        }
        is_plain
    }

    /// Any block but the entry, provided that there is a block for the branch itself.
    #[cfg_attr(feature = "speed", inline(always))]
    fn plain_target(&self, id: u64) -> Option<Block> {
        let count = self.function.block_count();
        ((1..count as u64).contains(&id) && self.block.index() < count).then(|| Block::at(id as u32))
    }

    #[inline(never)]
    fn short_location(&mut self, cursor: &mut Cursor<'_>, layout: &[Field; 7]) -> Result<usize> {
        let ((_, mut bits), mut fields) = (cursor.peek(), [0; 7]);
        fields.iter_mut().zip(layout).for_each(|(value, field)| *value = field.read(&mut bits));
        cursor.end_record(bits)?;
        self.debug_record(code::LOCATION, Fields(&fields)).map(|()| cursor.position)
    }

    /// Appends a row that has a result, unless something has named that ahead of time.
    #[cfg_attr(feature = "speed", inline(always))]
    fn short_row<const N: usize>(
        &mut self,
        operation: Operation,
        is_common: bool,
        operands: [Operand; N],
        is_plain: bool,
    ) -> bool {
        let Some(dest) = self.define_unnamed(operation.ty, is_common) else { return false };
        self.doubt_unless(is_plain);
        self.function.push_open_row(operation, Some(dest), &operands.map(|operand| operand.value), &[]);
        true
    }
}

#[cfg_attr(feature = "speed", inline(always))]
fn access(operation: Operation, align: u64, is_volatile: u64) -> Option<Operation> {
    Some(
        operation
            .with_flags(volatile(is_volatile))
            .with_detail(Access::plain(Align::from_log2(align.wrapping_sub(1))?)),
    )
}
