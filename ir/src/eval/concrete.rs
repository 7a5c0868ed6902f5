//! Values as a running program has them, and their relation to constants.

use super::{Fault, Int, Outcome};
use crate::{Constant, ConstantKind, Module, Type, TypeKind};
use alloc::boxed::Box;

/// Bytes, and elements at one level, in one value. A few characters of text can name a far larger type.
pub const MAX_SCALARS: u64 = 1 << 20;

/// A value, without its type. An integer, a float or a pointer is its bits.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub enum Concrete {
    /// Of any type; every element of it is poison.
    #[default]
    Poison,
    /// A scalar of up to 64 bits, with zeros above its width.
    Word(u64),
    /// A wider scalar.
    Wide(Int),
    /// A vector, an array or a struct.
    Elements(Box<[Concrete]>),
}

/// A value with its type.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub ty: Type,
    pub value: &'a Concrete,
}

/// How many elements a value of this vector or aggregate type has.
pub(super) fn element_count(module: &Module, ty: Type) -> Result<usize, Fault> {
    let scalable = matches!(module.types.kind(ty), TypeKind::Vector { scalable: true, .. });
    let supported = |&count: &u64| !scalable && count.max(module.types.size(ty)) <= MAX_SCALARS;
    module.types.element_count(ty).filter(supported).map(|count| count as usize).ok_or(Fault::Unsupported)
}

impl Concrete {
    /// A vector or an aggregate, from the index and type of each element.
    pub fn from_elements<E: From<Fault>>(
        module: &Module,
        ty: Type,
        mut element: impl FnMut(usize, Type) -> Result<Concrete, E>,
    ) -> Result<Concrete, E> {
        let elements = (0..element_count(module, ty)?).zip(module.types.elements(ty));
        // Nested empty arrays can have any number of elements within the limit on bytes.
        let is_empty = |ty| module.types.size(ty) == 0;
        elements.map(|(index, (ty, _))| if is_empty(ty) { Ok(Concrete::Poison) } else { element(index, ty) }).collect()
    }

    /// The scalar of type `ty` with these bits.
    pub fn from_bits(module: &Module, ty: Type, bits: u128) -> Concrete {
        Int::new(module.types.bits(ty) as u32, bits).into()
    }

    /// The value of a constant that holds no address. `undef` is taken to be zero.
    pub fn of_constant(module: &Module, constant: Constant) -> Outcome {
        let ty = module.constants[constant].ty;
        match &module.constants[constant].kind {
            ConstantKind::Poison => Ok(Concrete::Poison),
            ConstantKind::Zero | ConstantKind::Undef => Concrete::Poison.frozen(module, ty),
            ConstantKind::Int(_) | ConstantKind::WideInt(_) | ConstantKind::Float(_) => {
                let word = |index| module.word(constant, index).unwrap_or(0);
                Ok(Int::from_fn(module.types.bits(ty) as u32, word).into())
            }
            ConstantKind::Data(_) | ConstantKind::Aggregate(_) => Concrete::from_elements(module, ty, |index, _| {
                Concrete::of_constant(module, module.element(constant, index as u64).ok_or(Fault::Unsupported)?)
            }),
            _ => Err(Fault::Unsupported),
        }
    }

    /// The constant with this value. There is none for a pointer other than null.
    pub fn to_constant(&self, module: &Module, ty: Type) -> Option<Constant> {
        let scalar = Operand { ty, value: self };
        match self {
            Concrete::Poison => Some(module.constant(ty, ConstantKind::Poison)),
            Concrete::Elements(elements) => {
                let typed = module.types.elements(ty).zip(elements);
                let constants = typed.map(|((ty, _), value)| value.to_constant(module, ty));
                Some(module.aggregate(ty, &constants.collect::<Option<Box<_>>>()?))
            }
            _ if ty.is_int() => Some(module.wide_int(ty, scalar.int(module).words())),
            _ if ty.is_float() => Some(module.float(ty, self.low())),
            _ => (self.low() == 0).then(|| module.zero(ty)),
        }
    }

    /// This value with zero in place of any poison.
    pub fn frozen(&self, module: &Module, ty: Type) -> Outcome {
        match self {
            Concrete::Word(_) | Concrete::Wide(_) => Ok(self.clone()),
            _ if module.types.element_count(ty).is_some() => {
                Concrete::from_elements(module, ty, |index, ty| self.element(index).frozen(module, ty))
            }
            _ => Ok(Concrete::from_bits(module, ty, 0)),
        }
    }

    /// The low 128 bits of a scalar; zero for anything else.
    #[inline]
    pub fn low(&self) -> u128 {
        match self {
            Concrete::Word(word) => (*word).into(),
            Concrete::Wide(int) => int.low(),
            _ => 0,
        }
    }

    /// An element of a vector or an aggregate; poison if there is no such element.
    pub fn element(&self, index: usize) -> &Concrete {
        match self {
            Concrete::Elements(elements) => elements.get(index).unwrap_or(&Concrete::Poison),
            _ => &Concrete::Poison,
        }
    }

    /// The element that `insertvalue` replaces.
    pub(super) fn at_path_mut(&mut self, module: &Module, ty: Type, path: &[u32]) -> Result<&mut Concrete, Fault> {
        let Some((&index, rest)) = path.split_first() else { return Ok(self) };
        if *self == Concrete::Poison {
            *self = (0..element_count(module, ty)?).map(|_| Concrete::Poison).collect();
        }
        match (self, module.types.element(ty, index.into())) {
            (Concrete::Elements(elements), Some((ty, _))) => elements[index as usize].at_path_mut(module, ty, rest),
            _ => Err(Fault::Unsupported),
        }
    }
}

impl<'a> Operand<'a> {
    #[inline]
    pub fn is_poison(self) -> bool {
        matches!(self.value, Concrete::Poison)
    }

    /// The bits of a scalar; zeros for poison.
    pub fn int(self, module: &Module) -> Int {
        match self.value {
            Concrete::Wide(int) => int.clone(),
            value => Int::new(module.types.bits(self.ty) as u32, value.low()),
        }
    }

    /// One lane of a vector; a scalar itself.
    pub fn lane(self, module: &Module, lane: usize) -> Operand<'a> {
        module.types.as_vector(self.ty).map_or(self, |(ty, _)| Operand { ty, value: self.value.element(lane) })
    }

    /// The bits of a scalar or a vector, as they lie in memory, and a mask of those that are poison.
    pub fn pack(self, module: &Module) -> Result<(Int, Int), Fault> {
        let lanes = if module.types.as_vector(self.ty).is_some() { element_count(module, self.ty)? } else { 1 };
        let width = module.types.bits(module.types.scalar(self.ty)) as u32;
        let (mut bits, mut poison) = (Int::zero(width * lanes as u32), Int::zero(width * lanes as u32));
        for index in 0..lanes {
            match self.lane(module, index) {
                lane if lane.is_poison() => poison.deposit(index as u32 * width, &Int::signed(width, -1)),
                lane => bits.deposit(index as u32 * width, &lane.int(module)),
            }
        }
        Ok((bits, poison))
    }
}

impl Concrete {
    /// The inverse of [`Operand::pack`]. A lane with any poison bit is poison.
    pub fn unpack(module: &Module, ty: Type, bits: &Int, poison: &Int) -> Outcome {
        let width = module.types.bits(module.types.scalar(ty)) as u32;
        let lane = |index: usize, _| {
            let offset = index as u32 * width;
            Ok(poison.field(offset, width).is_zero().then(|| bits.field(offset, width)).into())
        };
        if module.types.as_vector(ty).is_some() { Concrete::from_elements(module, ty, lane) } else { lane(0, ty) }
    }
}

impl From<Int> for Concrete {
    fn from(int: Int) -> Concrete {
        if int.bits() <= 64 { Concrete::Word(int.word(0)) } else { Concrete::Wide(int) }
    }
}

impl From<u64> for Concrete {
    #[inline]
    fn from(word: u64) -> Concrete {
        Concrete::Word(word)
    }
}

impl From<bool> for Concrete {
    #[inline]
    fn from(bit: bool) -> Concrete {
        Concrete::Word(bit.into())
    }
}

/// `None` is poison.
impl<T: Into<Concrete>> From<Option<T>> for Concrete {
    #[inline]
    fn from(value: Option<T>) -> Concrete {
        value.map_or(Concrete::Poison, T::into)
    }
}

impl FromIterator<Concrete> for Concrete {
    fn from_iter<I: IntoIterator<Item = Concrete>>(elements: I) -> Concrete {
        Concrete::Elements(elements.into_iter().collect())
    }
}
