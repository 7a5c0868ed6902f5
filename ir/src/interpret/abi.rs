//! The System V convention, for calls that cross to or from C and for variable arguments.
//!
//! Arguments are laid out in an image: the psABI's register save area, followed by the stack.

use super::call::{Argument, by_value};
use super::memory::{Bytes, word_at};
use super::{Flow, Host, Machine, Returns, Words, unsupported};
use crate::eval::{Concrete, Fault, MAX_SCALARS, Operand};
use crate::{Align, Global, Module, Type};
use alloc::vec::Vec;

const FLOATS_START: u64 = 6 * 8;
const STACK_START: u64 = FLOATS_START + 8 * 16;
/// All that a host promises of the stack in a call into C.
const STACK_ALIGN: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Integer,
    Float,
    /// On the stack, with this alignment.
    Memory(u64),
}

/// How a scalar or a vector is passed.
fn classify(module: &Module, ty: Type) -> Flow<Class> {
    match module.types.size(ty) {
        _ if ty == Type::X86_FP80 => Ok(Class::Memory(16)),
        ..=16 if ty.is_int() || module.types.is_pointer(ty) => Ok(Class::Integer),
        ..=16 if ty.is_float() => Ok(Class::Float),
        size @ ..=16 if module.types.bits(module.types.scalar(ty)) >= 8 && module.types.store_size(ty) == size => {
            Ok(Class::Float)
        }
        _ => Err(unsupported("this type in a variadic call or a call to or from C")),
    }
}

/// The next free offset in each part of an image.
#[derive(Clone, Copy)]
struct Cursor {
    integer: u64,
    float: u64,
    stack: u64,
    /// Whether a value has needed the upper half of a vector register, which [`Words`] lacks.
    wide: bool,
}

impl Cursor {
    const START: Cursor = Cursor { integer: 0, float: FLOATS_START, stack: STACK_START, wide: false };

    /// Takes a place for `size` bytes, and says whether it is in a register.
    fn take(&mut self, class: Class, size: u64) -> (u64, bool) {
        let size = size.next_multiple_of(8);
        let (next, step, in_register) = match class {
            Class::Integer if self.integer + size <= FLOATS_START => (&mut self.integer, size, true),
            Class::Float if self.float < STACK_START => {
                self.wide |= size > 8;
                (&mut self.float, 16, true)
            }
            _ => {
                let align = if let Class::Memory(align) = class { align.max(8) } else { size };
                self.stack = self.stack.wrapping_add(STACK_START.wrapping_sub(self.stack) % align);
                (&mut self.stack, size, false)
            }
        };
        (core::mem::replace(next, next.wrapping_add(step)), in_register)
    }
}

struct Image {
    bytes: Bytes,
    cursor: Cursor,
}

impl Image {
    fn new() -> Image {
        Image { bytes: Bytes { data: alloc::vec![0; STACK_START as usize], poison: Vec::new() }, cursor: Cursor::START }
    }

    fn put(&mut self, module: &Module, argument: &Argument) -> Flow<()> {
        match &argument.contents {
            Some((bytes, align)) => self.put_bytes(Class::Memory(align.bytes()), bytes),
            None => self.put_value(module, Operand { ty: argument.ty, value: &argument.value }, argument.signed),
        }
    }

    fn put_value(&mut self, module: &Module, operand: Operand<'_>, signed: bool) -> Flow<()> {
        if module.types.is_aggregate(operand.ty) {
            let put = |index, ty| {
                self.put_value(module, Operand { ty, value: operand.value.element(index) }, false)
                    .map(|()| false.into())
            };
            return Concrete::from_elements(module, operand.ty, put).map(drop);
        }
        let bytes = match operand.value {
            Concrete::Word(_) => {
                Bytes::encode(module, Operand { ty: Type::I64, value: &operand.int(module).resize(64, signed).into() })
            }
            _ => Bytes::encode(module, operand),
        };
        self.put_bytes(classify(module, operand.ty)?, &bytes?)
    }

    fn put_bytes(&mut self, class: Class, bytes: &Bytes) -> Flow<()> {
        let offset = self.cursor.take(class, bytes.data.len() as u64).0 as usize;
        self.grow()?;
        self.bytes.data[offset..][..bytes.data.len()].copy_from_slice(&bytes.data);
        self.bytes.poison.extend(bytes.poison.iter().map(|byte| offset + byte));
        Ok(())
    }

    fn get(&mut self, module: &Module, ty: Type) -> Flow<Concrete> {
        if module.types.is_aggregate(ty) {
            return Concrete::from_elements(module, ty, |_, ty| self.get(module, ty));
        }
        self.get_bytes(classify(module, ty)?, module.types.store_size(ty))?.decode(module, ty)
    }

    fn get_bytes(&mut self, class: Class, size: u64) -> Flow<Bytes> {
        let offset = self.cursor.take(class, size.min(MAX_SCALARS)).0 as usize;
        self.grow()?;
        Ok(Bytes { data: self.bytes.data[offset..][..size as usize].into(), poison: Vec::new() })
    }

    fn grow(&mut self) -> Flow<()> {
        if self.cursor.stack > MAX_SCALARS {
            return Err(Fault::Unsupported.into());
        }
        self.bytes.data.resize(self.bytes.data.len().max(self.cursor.stack as usize), 0);
        Ok(())
    }

    fn get_parameters(&mut self, module: &Module, function: Global) -> Flow<Vec<Argument>> {
        let function = &module.globals[function];
        let (_, parameters, _) = module.types.as_function(function.value_type).ok_or(Fault::Unsupported)?;
        let parameter = |(index, &ty)| {
            let Some((size, align)) = by_value(module, module.attributes.of_parameter(function.attributes(), index))
            else {
                return Ok(Argument::plain(ty, self.get(module, ty)?));
            };
            let contents = Some((self.get_bytes(Class::Memory(align.bytes()), size)?, align));
            Ok(Argument { contents, ..Argument::plain(ty, Concrete::Poison) })
        };
        parameters.iter().enumerate().map(parameter).collect()
    }
}

/// The arguments of a call into C.
pub(super) fn pass(module: &Module, arguments: &[Argument]) -> Flow<Words> {
    let mut image = Image::new();
    arguments.iter().try_for_each(|argument| image.put(module, argument))?;
    if image.cursor.wide {
        return Err(unsupported("`fp128` and 16-byte vectors as arguments of a call into C"));
    } else if arguments.iter().filter_map(|it| it.contents.as_ref()).any(|(_, align)| align.bytes() > STACK_ALIGN) {
        return Err(unsupported(format_args!(
            "`byval` arguments of a call into C aligned to over {STACK_ALIGN} bytes"
        )));
    }
    let word = |offset: u64| word_at(&image.bytes.data, offset as usize / 8);
    Ok(Words {
        integers: core::array::from_fn(|index| word(8 * index as u64)),
        floats: core::array::from_fn(|index| word(FLOATS_START + 16 * index as u64)),
        stack: (STACK_START..image.cursor.stack).step_by(8).map(word).collect(),
    })
}

/// The arguments of a call from C.
pub(super) fn receive(module: &Module, function: Global, words: &Words) -> Flow<Vec<Argument>> {
    let floats = words.floats.iter().flat_map(|&low| [low, 0]);
    let all = words.integers.iter().copied().chain(floats).chain(words.stack.iter().copied());
    let bytes = Bytes { data: all.flat_map(u64::to_le_bytes).collect(), poison: Vec::new() };
    Image { bytes, cursor: Cursor::START }.get_parameters(module, function)
}

/// How many words of stack a function's arguments take up and how it returns, if C can call it.
pub(super) fn entry_shape(module: &Module, function: Global) -> Option<(usize, Returns)> {
    let mut image = Image::new();
    image.get_parameters(module, function).ok().filter(|_| !image.cursor.wide)?;
    let (result, ..) = module.types.as_function(module.globals[function].value_type)?;
    Some(((image.cursor.stack - STACK_START) as usize / 8, returns(module, result)?))
}

/// How a result of this type comes back, if it is in two words.
pub(super) fn returns(module: &Module, ty: Type) -> Option<Returns> {
    let mut image = Image::new();
    match ty {
        Type::VOID => return Some(Returns::Integers),
        Type::X86_FP80 => return Some(Returns::LongDouble),
        _ => image.get(module, ty).ok()?,
    };
    let Cursor { integer, float, stack: STACK_START, wide: false } = image.cursor else { return None };
    match (integer / 8, (float - FLOATS_START) / 16) {
        (0..=2, 0) => Some(Returns::Integers),
        (0, 1..=2) => Some(Returns::Floats),
        (1, 1) => Some(Returns::Mixed),
        _ => None,
    }
}

/// Where the two words of a result are, in an image that holds it as if it were the only argument.
fn result_offsets(module: &Module, ty: Type) -> Flow<[usize; 2]> {
    let offsets = match returns(module, ty).ok_or(Fault::Unsupported)? {
        Returns::Integers => [0, 8],
        Returns::Floats => [FLOATS_START, FLOATS_START + 16],
        Returns::Mixed => [0, FLOATS_START],
        Returns::LongDouble => [STACK_START, STACK_START + 8],
    };
    Ok(offsets.map(|offset| offset as usize))
}

pub(super) fn pass_result(module: &Module, result: &Argument) -> Flow<[u64; 2]> {
    let mut image = Image::new();
    if result.ty != Type::VOID {
        image.put(module, result)?;
    }
    Ok(result_offsets(module, result.ty)?.map(|offset| word_at(&image.bytes.data, offset / 8)))
}

pub(super) fn receive_result(module: &Module, ty: Type, words: [u64; 2]) -> Flow<Concrete> {
    let mut image = Image::new();
    image.bytes.data.extend([0; 16]);
    for (offset, word) in result_offsets(module, ty)?.into_iter().zip(words) {
        image.bytes.data[offset..][..8].copy_from_slice(&word.to_le_bytes());
    }
    if ty == Type::VOID { Ok(Concrete::Poison) } else { image.get(module, ty) }
}

/// The three words of a `va_list`: both register offsets, the next stack argument, and the save area.
#[derive(Clone, Copy)]
pub(super) struct ArgumentList([u64; 3]);

impl ArgumentList {
    pub const BYTES: u64 = 24;

    fn new(cursor: Cursor, next_on_stack: u64, save_area: u64) -> Self {
        Self([cursor.integer | cursor.float << 32, next_on_stack, save_area])
    }
}

impl<H: Host> Machine<'_, H> {
    /// Puts a variadic call's arguments in memory, where `va_arg`, code that a front end made of it, and
    /// functions such as `vprintf` all expect them.
    pub(super) fn spill(&mut self, arguments: &[Argument], fixed: usize) -> Flow<ArgumentList> {
        /// The widest vector's alignment, which the stack part keeps.
        const ALIGNMENT: u64 = 64;
        let mut image = Image::new();
        arguments[..fixed].iter().try_for_each(|argument| image.put(self.module, argument))?;
        let first = image.cursor;
        arguments[fixed..].iter().try_for_each(|argument| image.put(self.module, argument))?;
        let padding = STACK_START.next_multiple_of(ALIGNMENT) - STACK_START;
        let save_area = self.memory.push(padding + image.cursor.stack, Align::at_least(ALIGNMENT))? + padding;
        self.memory.write(save_area, &image.bytes)?;
        Ok(ArgumentList::new(first, save_area + first.stack, save_area))
    }

    pub(super) fn store_argument_list(&mut self, address: u64, list: ArgumentList) -> Flow<()> {
        self.memory.write(address, &Bytes { data: list.0.map(u64::to_le_bytes).concat(), poison: Vec::new() })
    }

    /// `va_arg`.
    pub(super) fn next_argument(&mut self, address: u64, ty: Type) -> Flow<Concrete> {
        let list = self.memory.read(address, ArgumentList::BYTES)?;
        let [offsets, next_on_stack, save_area] = [0, 1, 2].map(|index| word_at(&list.data, index));
        // Counting the stack part from address zero makes an aligned offset an aligned address.
        let stack = next_on_stack.wrapping_add(STACK_START);
        let mut cursor = Cursor { integer: offsets & 0xffff_ffff, float: offsets >> 32, stack, wide: false };
        if self.module.types.is_aggregate(ty) {
            return Err(unsupported("`va_arg` of an aggregate"));
        }
        let (offset, in_register) = cursor.take(classify(self.module, ty)?, self.module.types.store_size(ty));
        let source = if in_register { save_area.wrapping_add(offset) } else { offset.wrapping_sub(STACK_START) };
        self.store_argument_list(
            address,
            ArgumentList::new(cursor, cursor.stack.wrapping_sub(STACK_START), save_area),
        )?;
        self.memory.load(self.module, ty, source)
    }
}
