//! Turns a `DIExpression` and its operands into a DWARF expression. What cannot be said exactly is not said.
//!
//! A debugger computes in 64 bits, while a narrow value has rubbish above it. So the width of each value on the stack
//! is followed, and values are extended before the operators that look at the upper bits.

use super::tape::{Hole, Tape};
use super::{Operand, Place};
use gimli::constants::{self as dw, DwOp};
use pilaster_ir::metadata::Node;
use pilaster_ir::metadata::names::operator;
use pilaster_ir::{Align, Global, SmallVec};

const WORD: u32 = 64;

type Operation = (u64, [u64; 2]);

pub struct Translator<'a> {
    pub tape: &'a mut Tape,
    /// Whether addresses are named by their index, and with which operator.
    pub address_index: Option<DwOp>,
    /// What [`Place::Bytes`] refers to.
    pub constants: &'a [u8],
}

/// The width of each value on the debugger's stack, and whether it is known to be signed.
type Stack = SmallVec<[(u32, Option<bool>); 8]>;

fn is(operation: Option<&Operation>, op: DwOp) -> bool {
    operation.is_some_and(|operation| operation.0 == op.0.into())
}

fn operations(expression: Node<'_>) -> SmallVec<[Operation; 8]> {
    expression
        .operations()
        .filter(|operation| !matches!(operation.0, operator::FRAGMENT | operator::TAG_OFFSET))
        .collect()
}

/// Each method that returns an `Option` may leave rubbish on the tape when it fails.
impl Translator<'_> {
    /// Says where `size` bits of a variable are. A size of zero is unknown.
    pub fn location(&mut self, expression: Node<'_>, operands: &[Operand], is_address: bool, size: u64) -> Option<()> {
        let operations = operations(expression);
        let mut rest = &operations[..];
        let is_argument = |operation: &Operation| operation.0 == operator::ARGUMENT;
        let mut first = (!rest.iter().any(is_argument)).then_some(0);
        if let [(operator::ARGUMENT, [index, _]), others @ ..] = rest {
            (first, rest) = (Some(*index as usize), others);
        }
        let is_computed = is(rest.last(), dw::DW_OP_stack_value);
        let is_plain = !is_address && rest.len() == usize::from(is_computed);
        if is_computed || (!is_address && is(rest.last(), dw::DW_OP_deref)) {
            rest = &rest[..rest.len() - 1];
        }
        let mut stack = Stack::new();
        if let Some(operand) = first.map(|index| operands.get(index)) {
            let operand = operand?;
            if is_plain && size > operand.bits.next_multiple_of(8).into() {
                return None;
            } else if is_plain && operand.addend == 0 && self.whole(operand.place) {
                return Some(());
            }
            let mut operand = *operand;
            if let (Place::Promoted(number), 0) = (operand.place, operand.addend) {
                match rest {
                    [] if !is_computed && !is_plain => return self.whole(Place::Register(number)).then_some(()),
                    [first, others @ ..] if is(Some(first), dw::DW_OP_deref) => {
                        (operand.place, rest) = (Place::Register(number), others);
                    }
                    _ => return None,
                }
            }
            if let [(code, [offset, _]), others @ ..] = rest
                && *code == dw::DW_OP_plus_uconst.0.into()
            {
                (operand.addend, rest) = (operand.addend.wrapping_add(*offset as i64), others);
            }
            self.push(operand, &mut stack)?;
        }
        rest.iter().try_for_each(|&operation| self.apply(operation, operands, &mut stack))?;
        let (bits, _) = *stack.last()?;
        if !is_computed && !is_plain {
            return (bits == WORD).then_some(());
        } else if bits % 8 != 0 {
            self.extend(bits, false);
        }
        self.op(dw::DW_OP_stack_value);
        (size <= bits.next_multiple_of(8).into()).then_some(())
    }

    /// An expression in a type, such as a bound. The debugger may have put the object's address on the stack.
    pub fn property(&mut self, expression: Node<'_>) -> Option<()> {
        let mut stack = Stack::from_elem((WORD, None), 1);
        operations(expression).into_iter().try_for_each(|operation| self.apply(operation, &[], &mut stack))
    }

    /// The address of a thread-local variable.
    pub fn thread_local(&mut self, global: Global) {
        // gdb 13 does not know `DW_OP_constx`.
        self.op(if self.address_index.is_some() { dw::DW_OP_GNU_const_index } else { dw::DW_OP_const8u });
        self.global(global);
        self.op(dw::DW_OP_GNU_push_tls_address);
    }

    /// Ends the description of `bits` bits of a variable.
    pub fn piece(&mut self, bits: u64) {
        if bits.is_multiple_of(8) {
            self.op_with(dw::DW_OP_piece, bits / 8);
        } else {
            self.op_with(dw::DW_OP_bit_piece, bits);
            self.tape.byte(0);
        }
    }

    /// Names a place that holds the variable as it is, if DWARF can without computing its value.
    fn whole(&mut self, place: Place) -> bool {
        match place {
            Place::Register(number) | Place::VectorRegister(number) => {
                self.register(dw::DW_OP_reg0, dw::DW_OP_regx, number);
            }
            Place::Frame(offset) => self.in_frame(offset.into()),
            Place::Bytes(start, end) => {
                self.op_with(dw::DW_OP_implicit_value, (end - start).into());
                self.tape.bytes.extend_from_slice(&self.constants[start as usize..end as usize]);
            }
            Place::FrameAddress(..) | Place::Promoted(_) | Place::Number(_) | Place::GlobalAddress(_) => return false,
        }
        true
    }

    fn push(&mut self, Operand { place, bits, mut addend }: Operand, stack: &mut Stack) -> Option<()> {
        match place {
            _ if bits > WORD => return None,
            Place::Register(number) => {
                self.register(dw::DW_OP_breg0, dw::DW_OP_bregx, number);
                self.tape.signed(core::mem::take(&mut addend));
            }
            Place::Frame(offset) => {
                self.in_frame(offset.into());
                self.op(dw::DW_OP_deref);
            }
            Place::FrameAddress(offset, Align::ONE) => {
                self.in_frame(core::mem::take(&mut addend).wrapping_add(offset.into()))
            }
            Place::FrameAddress(offset, align) => {
                self.in_frame(offset.into());
                self.number(-(align.bytes() as i64));
                self.op(dw::DW_OP_and);
            }
            Place::Number(number) => self.number(number.wrapping_add(core::mem::take(&mut addend))),
            Place::GlobalAddress(global) => {
                self.op(self.address_index.unwrap_or(dw::DW_OP_addr));
                self.global(global);
            }
            Place::VectorRegister(_) | Place::Promoted(_) | Place::Bytes(..) => return None,
        }
        if addend > 0 {
            self.op_with(dw::DW_OP_plus_uconst, addend as u64);
        } else if addend < 0 {
            self.number(addend);
            self.op(dw::DW_OP_plus);
        }
        stack.push((bits, None));
        Some(())
    }

    fn apply(&mut self, (code, [first, second]): Operation, operands: &[Operand], stack: &mut Stack) -> Option<()> {
        let result = match code {
            operator::ARGUMENT => return self.push(*operands.get(first as usize)?, stack),
            operator::CONVERT => {
                let ((bits, was_signed), new_bits) = (stack.pop()?, width(first)?);
                let is_signed = [dw::DW_ATE_signed, dw::DW_ATE_signed_char].iter().any(|it| second == it.0.into());
                if new_bits > bits {
                    self.extend(bits, was_signed.unwrap_or(is_signed));
                }
                (new_bits, Some(is_signed))
            }
            operator::EXTRACT_SIGNED_BITS | operator::EXTRACT_UNSIGNED_BITS => {
                (width(first.checked_add(second)?)? <= stack.pop()?.0).then_some(())?;
                self.number(first as i64);
                self.op(dw::DW_OP_shr);
                self.extend(width(second)?, code == operator::EXTRACT_SIGNED_BITS);
                (WORD, None)
            }
            _ => (self.standard(DwOp(code.try_into().ok()?), first, stack)?, None),
        };
        stack.push(result);
        Some(())
    }

    /// Applies one of DWARF's own operators, takes its operands off `stack`, and returns the width of its result.
    fn standard(&mut self, op: DwOp, argument: u64, stack: &mut Stack) -> Option<u32> {
        let mut pop = || stack.pop().map(|entry| entry.0);
        let bits = match op {
            dw::DW_OP_constu | dw::DW_OP_consts => {
                self.number(argument as i64);
                return Some(WORD);
            }
            _ if (dw::DW_OP_lit0..=dw::DW_OP_lit31).contains(&op) || op == dw::DW_OP_push_object_address => WORD,
            dw::DW_OP_dup => stack.last()?.0,
            dw::DW_OP_over => stack.iter().nth_back(1)?.0,
            dw::DW_OP_swap => stack.remove(stack.len().checked_sub(2)?).0,
            dw::DW_OP_plus_uconst | dw::DW_OP_neg | dw::DW_OP_not => pop()?,
            dw::DW_OP_deref => pop().filter(|&bits| bits == WORD)?,
            dw::DW_OP_deref_size => pop().filter(|&bits| bits == WORD && (1..=8).contains(&argument))?,
            dw::DW_OP_plus | dw::DW_OP_minus | dw::DW_OP_mul | dw::DW_OP_and | dw::DW_OP_or | dw::DW_OP_xor => {
                pop()?.min(pop()?)
            }
            dw::DW_OP_shl | dw::DW_OP_shr | dw::DW_OP_shra | dw::DW_OP_div | dw::DW_OP_eq | dw::DW_OP_ne => {
                let bits = pop()?.min(pop()?);
                if bits < WORD {
                    let is_signed = matches!(op, dw::DW_OP_shra | dw::DW_OP_div);
                    for _ in 0..2 {
                        self.extend(bits, is_signed);
                        self.op(dw::DW_OP_swap);
                    }
                }
                if matches!(op, dw::DW_OP_eq | dw::DW_OP_ne) { WORD } else { bits }
            }
            // LLVM writes signed and unsigned comparisons and remainders alike, so those are left out.
            _ => return None,
        };
        match op {
            dw::DW_OP_plus_uconst | dw::DW_OP_deref_size => self.op_with(op, argument),
            _ => self.op(op),
        }
        Some(bits)
    }

    /// Makes a word of the low `bits` bits on top of the stack.
    fn extend(&mut self, bits: u32, is_signed: bool) {
        if bits < WORD && is_signed {
            for shift in [dw::DW_OP_shl, dw::DW_OP_shra] {
                self.number((WORD - bits).into());
                self.op(shift);
            }
        } else if bits < WORD {
            self.number(!(-1 << bits));
            self.op(dw::DW_OP_and);
        }
    }

    fn number(&mut self, number: i64) {
        match number {
            0..32 => self.tape.byte(dw::DW_OP_lit0.0 + number as u8),
            32.. => self.op_with(dw::DW_OP_constu, number as u64),
            _ => {
                self.op(dw::DW_OP_consts);
                self.tape.signed(number);
            }
        }
    }

    fn register(&mut self, first: DwOp, extended: DwOp, number: u8) {
        if number < 32 { self.tape.byte(first.0 + number) } else { self.op_with(extended, number.into()) }
    }

    fn in_frame(&mut self, offset: i64) {
        self.op(dw::DW_OP_fbreg);
        self.tape.signed(offset);
    }

    fn global(&mut self, global: Global) {
        self.tape.hole(if self.address_index.is_some() { Hole::GlobalIndex(global) } else { Hole::Global(global) });
    }

    fn op(&mut self, op: DwOp) {
        self.tape.byte(op.0);
    }

    fn op_with(&mut self, op: DwOp, argument: u64) {
        self.op(op);
        self.tape.unsigned(argument);
    }
}

fn width(bits: u64) -> Option<u32> {
    (1..=WORD.into()).contains(&bits).then_some(bits as u32)
}

impl super::Format {
    pub(super) fn translator<'a>(&self, tape: &'a mut Tape, constants: &'a [u8]) -> Translator<'a> {
        let op = if self.version == 5 { dw::DW_OP_addrx } else { dw::DW_OP_GNU_addr_index };
        Translator { tape, address_index: self.is_split().then_some(op), constants }
    }
}

/// Describes a variable of `size` bits from `parts`, which are sorted by the bits that each is for. `None` stands for
/// all of them. `write` describes one part of the given size. Returns whether any part is known.
pub fn assemble<P>(
    translator: &mut Translator<'_>,
    size: u64,
    parts: impl Iterator<Item = (Option<core::ops::Range<u64>>, P)>,
    mut write: impl FnMut(&mut Translator<'_>, P, u64) -> Option<()>,
) -> bool {
    let mut described = 0;
    for (bits, part) in parts {
        let start = translator.tape.here();
        let Some(bits) = bits.filter(|bits| *bits != (0..size)) else {
            if described == 0 && write(translator, part, size).is_some() {
                return true;
            }
            translator.tape.rewind(start);
            continue;
        };
        if bits.start < described || bits.is_empty() || (size != 0 && bits.end > size) {
            continue;
        } else if bits.start > described {
            translator.piece(bits.start - described);
        }
        if write(translator, part, bits.end - bits.start).is_some() {
            translator.piece(bits.end - bits.start);
            described = bits.end;
        } else {
            translator.tape.rewind(start);
        }
    }
    // Otherwise gdb shows the rest as zeros.
    if described != 0 && described < size {
        translator.piece(size - described);
    }
    described != 0
}
