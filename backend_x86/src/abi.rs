//! Calling conventions: where each legal argument and result goes, and which registers survive a call.

use crate::machine::{Reg, RegSet};
use pilaster_ir::{Align, Convention, Module, Result, Type, bail, ensure};

/// One calling convention.
pub(crate) struct Abi {
    pub integers: &'static [Reg],
    pub vectors: usize,
    /// Where a `nest` argument goes, unless it is passed like any other.
    static_chain: Option<Reg>,
    /// Windows: an argument's position picks its register, and the caller leaves room to store those.
    pub positional: bool,
    /// What a callee keeps, its results aside.
    pub preserved: RegSet,
    /// What a caller relies on. It leaves out vector registers, of which only a part may be kept.
    pub trusted: RegSet,
}

const SYSTEM_V: Abi = Abi {
    integers: &[Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX, Reg::R8, Reg::R9],
    vectors: 8,
    static_chain: Some(Reg::R10),
    positional: false,
    preserved: RegSet::CALLEE_SAVED,
    trusted: RegSet::CALLEE_SAVED,
};

const WINDOWS: Abi = {
    let general = RegSet(RegSet::CALLEE_SAVED.0 | RegSet::of(&[Reg::RSI, Reg::RDI]).0);
    let xmm6_and_up = RegSet::VECTOR.0 << 6;
    Abi {
        integers: &[Reg::RCX, Reg::RDX, Reg::R8, Reg::R9],
        vectors: 4,
        static_chain: Some(Reg::R10),
        positional: true,
        preserved: RegSet(general.0 | xmm6_and_up),
        trusted: general,
    }
};

// A lazily bound call also changes rax and r10 on its way.
const PRESERVE_MOST: Abi = Abi {
    preserved: RegSet::GENERAL.without(Reg::R11.bit()),
    trusted: RegSet::GENERAL.without(RegSet::of(&[Reg::RAX, Reg::R10, Reg::R11])),
    ..SYSTEM_V
};

const PRESERVE_ALL: Abi = Abi { preserved: RegSet::ALL.without(Reg::R11.bit()), ..PRESERVE_MOST };

const COLD: Abi = Abi { preserved: RegSet::ALL.without(Reg::RAX.bit()), ..SYSTEM_V };

const PRESERVE_NONE: Abi = Abi {
    integers: &[
        Reg::R12,
        Reg::R13,
        Reg::R14,
        Reg::R15,
        Reg::RDI,
        Reg::RSI,
        Reg::RDX,
        Reg::RCX,
        Reg::R8,
        Reg::R9,
        Reg::R11,
        Reg::RAX,
    ],
    static_chain: None,
    preserved: RegSet::STACK,
    trusted: RegSet::STACK,
    ..SYSTEM_V
};

impl Abi {
    pub const C: &Abi = &SYSTEM_V;

    #[inline]
    pub fn of(convention: Convention) -> Result<&'static Abi> {
        Ok(match convention {
            Convention::C | Convention::FAST | Convention::SYSTEM_V => Abi::C,
            Convention::COLD => &COLD,
            Convention::PRESERVE_MOST => &PRESERVE_MOST,
            Convention::PRESERVE_ALL => &PRESERVE_ALL,
            Convention::PRESERVE_NONE => &PRESERVE_NONE,
            Convention::WIN64 => &WINDOWS,
            Convention(number) => {
                let name = match number {
                    10 => "ghccc",
                    13 => "anyregcc",
                    16 => "swiftcc",
                    17 => "cxx_fast_tlscc",
                    18 => "tailcc",
                    20 => "swifttailcc",
                    77 => "intel_ocl_bicc",
                    80 => "x86_vectorcallcc",
                    83 => "x86_intrcc",
                    92 => "x86_regcallcc",
                    _ => bail!("the calling convention `cc {number}` is not supported"),
                };
                bail!("the calling convention `{name}` is not supported")
            }
        })
    }
}

/// The psABI's `va_list`, and the area in which a variadic function saves its argument registers.
pub(crate) mod va_list {
    pub const INTEGER_OFFSET: i32 = 0;
    pub const VECTOR_OFFSET: i32 = 4;
    pub const STACK_AREA: i32 = 8;
    pub const REGISTER_AREA: i32 = 16;
    pub const SIZE: u8 = 24;

    /// The area holds the six general argument registers, then the eight vector ones.
    pub const INTEGERS_END: i32 = 6 * 8;
    pub const VECTORS_END: i32 = INTEGERS_END + 8 * 16;
}

/// Where an argument is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Place {
    Register(Reg),
    /// At this offset from the first stack argument.
    Stack(u32),
    /// The argument points to this many bytes, which lie on the stack.
    Copied {
        offset: u32,
        size: u32,
    },
}

/// What the attributes say about how one argument is passed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Passing {
    Plain,
    /// The low half of an `i128` or of a 512-bit vector. The high half follows.
    PairStart,
    ByValue {
        size: u64,
        align: Align,
    },
    /// The static chain.
    Nest,
}

/// Gives arguments their places, from left to right.
#[derive(Clone, Copy)]
pub(crate) struct Assigner {
    pub abi: &'static Abi,
    variadic: bool,
    pub integers_used: usize,
    pub vectors_used: usize,
    pub stack_size: u32,
    pub stack_align: Align,
    /// The last argument was the low half of a pair, and went on the stack.
    pair_on_stack: bool,
    /// The last argument was the low half of a vector, and the high half goes here.
    upper_half: Option<Reg>,
}

/// No code of ours works on 512-bit registers. Until a call or a return joins them, and from when a function starts or
/// a call returns, the upper half of each of the first eight is in one of these.
pub(crate) const UPPER_HALVES: RegSet = RegSet(RegSet::VECTOR.0 & RegSet::VECTOR.0 << 8);

/// Where the upper half of the 512-bit register `number` is.
pub(crate) fn upper_half(number: usize) -> Reg {
    Reg::xmm(number + 8)
}

/// Keeps every offset into the arguments within a displacement.
const MAX_STACK_ARGUMENT_BYTES: u64 = 1 << 30;
const WORD: Align = Align::at_least(8);

impl Assigner {
    pub fn new(abi: &'static Abi, variadic: bool) -> Self {
        let stack_size = if abi.positional { 8 * abi.integers.len() as u32 } else { 0 };
        Self {
            abi,
            variadic,
            integers_used: 0,
            vectors_used: 0,
            stack_size,
            stack_align: WORD,
            pair_on_stack: false,
            upper_half: None,
        }
    }

    pub fn is_variadic(&self) -> bool {
        self.variadic
    }

    /// The place of a plain integer or pointer, if that is simply the next register.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn integer_register(&mut self) -> Option<Reg> {
        let &register =
            self.abi.integers.get(self.integers_used).filter(|_| !self.abi.positional && !self.pair_on_stack)?;
        self.integers_used += 1;
        Some(register)
    }

    #[inline]
    pub fn assign(&mut self, module: &Module, ty: Type, passing: Passing) -> Result<Place> {
        let is_integer = is_integer(module, ty);
        match passing {
            Passing::Plain if is_integer && let Some(register) = self.integer_register() => {
                Ok(Place::Register(register))
            }
            Passing::Nest => match self.abi.static_chain {
                Some(register) => Ok(Place::Register(register)),
                None => self.assign(module, ty, Passing::Plain),
            },
            _ if self.abi.positional => self.assign_by_position(is_integer, passing),
            _ => self.assign_by_class(module, ty, is_integer, passing),
        }
    }

    fn assign_by_class(&mut self, module: &Module, ty: Type, is_integer: bool, passing: Passing) -> Result<Place> {
        if let Passing::ByValue { size, align } = passing {
            return Ok(Place::Copied { offset: self.reserve(size, align)?, size: size as u32 });
        }
        let size = module.types.size(ty);
        if passing == Passing::PairStart {
            if is_integer && self.integers_used + 2 <= self.abi.integers.len() {
                return self.assign(module, ty, Passing::Plain);
            } else if !is_integer && !self.variadic && self.vectors_used < self.abi.vectors {
                let low = self.assign(module, ty, Passing::Plain);
                self.upper_half = Some(upper_half(self.vectors_used - 1));
                return low;
            }
            self.pair_on_stack = true;
            return self.reserve(size, Align::at_least(2 * size)).map(Place::Stack);
        } else if let Some(register) = self.upper_half.take() {
            return Ok(Place::Register(register));
        }
        self.pair_on_stack = false;
        let has_register = !is_integer && ty != Type::X86_FP80 && (size <= 16 || !self.variadic);
        if has_register && self.vectors_used < self.abi.vectors {
            self.vectors_used += 1;
            return Ok(Place::Register(Reg::xmm(self.vectors_used - 1)));
        }
        self.reserve(size, Align::at_least(size)).map(Place::Stack)
    }

    fn assign_by_position(&mut self, is_integer: bool, passing: Passing) -> Result<Place> {
        ensure!(passing == Passing::Plain, "`win64cc` with a `byval` argument is not supported");
        let position = self.integers_used;
        let Some(&register) = self.abi.integers.get(position) else { return self.reserve(8, WORD).map(Place::Stack) };
        self.integers_used += 1;
        Ok(Place::Register(if is_integer { register } else { Reg::xmm(position) }))
    }

    fn reserve(&mut self, size: u64, align: Align) -> Result<u32> {
        let offset = u64::from(self.stack_size).next_multiple_of(align.max(WORD).bytes());
        let end = offset.saturating_add(size);
        ensure!(end <= MAX_STACK_ARGUMENT_BYTES, "a call has more than {MAX_STACK_ARGUMENT_BYTES} bytes of arguments");
        self.stack_size = end.next_multiple_of(8) as u32;
        self.stack_align = self.stack_align.max(align);
        Ok(offset as u32)
    }
}

#[inline]
fn is_integer(module: &Module, ty: Type) -> bool {
    ty.is_int() || module.types.is_pointer(ty)
}

/// Gives the parts of a result their registers, from first to last.
pub(crate) struct ResultAssigner {
    integers: usize,
    vectors: usize,
    in_pairs: bool,
}

impl ResultAssigner {
    /// With `in_pairs`, each two vectors are the halves of a 512-bit register.
    #[inline]
    pub fn new(in_pairs: bool) -> Self {
        Self { integers: 0, vectors: 0, in_pairs }
    }

    /// `None` stands for the x87 stack, on which the first such part is on top.
    #[inline]
    pub fn assign(&mut self, module: &Module, ty: Type) -> Option<Reg> {
        if is_integer(module, ty) {
            self.integers += 1;
            Some([Reg::RAX, Reg::RDX, Reg::RCX][self.integers - 1])
        } else if ty == Type::X86_FP80 {
            None
        } else {
            let index = self.vectors;
            self.vectors += 1;
            Some(match self.in_pairs {
                true if index % 2 == 1 => upper_half(index / 2),
                true => Reg::xmm(index / 2),
                false => Reg::xmm(index),
            })
        }
    }
}
