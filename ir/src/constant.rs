//! Constants. Each value has one form, so equal handles are equal constants.

use crate::metadata::Metadata;
use crate::{Flags, Global, Interner, Intrinsic, Module, Opcode, Str, Type, TypeKind, entity};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// How deep constants may nest. Readers enforce it, and every recursive walk relies on it.
pub const MAX_CONSTANT_DEPTH: u32 = 256;
/// The most lanes of a `splat` or a shuffle mask, which take few bytes of input but are stored lane by lane.
pub const MAX_IMPLIED_LANES: u32 = 1 << 16;

entity! {
    /// An interned [`ConstantData`].
    unordered pub Constant
}

entity! {
    /// Names a block whose address is taken, within its function. The reader chooses the number, and
    /// [`crate::Function::labels`] maps it to the block.
    unordered pub Label
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct ConstantData {
    pub ty: Type,
    pub kind: ConstantKind,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum ConstantKind {
    /// An integer of any width whose signed value fits; so `i1 true` is -1.
    Int(i64),
    /// Any other integer: its little-endian words, with zeros above the width.
    WideInt(Box<[u64]>),
    /// The bits of a scalar float, low word first.
    Float([u64; 2]),
    /// `null`, `none` or `zeroinitializer`. Never a scalar integer or float.
    Zero,
    Undef,
    Poison,
    Global(Global),
    Intrinsic(Intrinsic),
    /// An external function that needs no declaration, such as a library routine that a pass calls.
    Symbol(Str),
    /// An array of `i8` to `i64`, `half`, `bfloat`, `float` or `double`, as it lies in memory.
    Data(Box<[u8]>),
    /// The elements of a struct, a fixed vector or any other array.
    Aggregate(Box<[Constant]>),
    /// A scalable vector with one value in every lane.
    Splat(Constant),
    Expression(Box<Expression>),
    BlockAddress(Global, Label),
    DsoLocalEquivalent(Global),
    NoCfi(Global),
    /// Only ever a callee.
    InlineAsm(Box<InlineAsm>),
    /// An intrinsic's argument of type `metadata`.
    Metadata(Metadata),
}

/// An instruction over constants, with the operands and detail that [`Opcode`] describes.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Expression {
    pub opcode: Opcode,
    pub flags: Flags,
    pub detail: crate::Detail,
    pub operands: Box<[Constant]>,
    /// The `inrange` of a `getelementptr`.
    pub in_range: Option<(i64, i64)>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct InlineAsm {
    pub text: Str,
    pub constraints: Str,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub unwinds: bool,
}

pub type Constants = Interner<Constant, ConstantData>;

/// The value of the low `bits` bits of `value`, as a signed number.
#[inline]
pub fn sign_extend(value: i64, bits: u32) -> i64 {
    let spare = 64u32.saturating_sub(bits);
    value << spare >> spare
}

/// The low `bits` bits of `value`.
#[inline]
pub fn zero_extend(value: i64, bits: u32) -> u64 {
    let spare = 64u32.saturating_sub(bits);
    (value as u64) << spare >> spare
}

/// Whether arrays of `element` are stored as [`ConstantKind::Data`].
pub fn is_data_element(element: Type) -> bool {
    matches!(
        element,
        Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::HALF | Type::BFLOAT | Type::FLOAT | Type::DOUBLE
    )
}

impl Module {
    /// Interns a constant as it is. Integers, zeros and aggregates have constructors that pick their form.
    pub fn constant(&self, ty: Type, kind: ConstantKind) -> Constant {
        self.constants.intern(ConstantData { ty, kind })
    }

    /// `value`, sign-extended or truncated to the integer type `ty`.
    pub fn int(&self, ty: Type, value: i64) -> Constant {
        self.constant(ty, ConstantKind::Int(sign_extend(value, ty.int_bits().unwrap_or(64))))
    }

    /// The little-endian `words`, zero-extended or truncated to the integer type `ty`.
    pub fn wide_int(&self, ty: Type, words: &[u64]) -> Constant {
        let bits = ty.int_bits().unwrap_or(64);
        let low = words.first().map_or(0, |&word| word as i64);
        let word =
            |index: u32| words.get(index as usize).map_or(0, |&word| zero_extend(word as i64, bits - 64 * index));
        let count = bits.div_ceil(64);
        if (1..count).all(|index| word(index) == zero_extend(low >> 63, bits - 64 * index)) {
            return self.int(ty, low);
        }
        self.constant(ty, ConstantKind::WideInt((0..count).map(word).collect()))
    }

    /// The scalar float of type `ty` with these bits.
    pub fn float(&self, ty: Type, bits: u128) -> Constant {
        self.constant(ty, ConstantKind::Float([bits as u64, (bits >> 64) as u64]))
    }

    /// The all-zero value of any type.
    pub fn zero(&self, ty: Type) -> Constant {
        let kind = match ty {
            _ if ty.is_int() => ConstantKind::Int(0),
            _ if ty.is_float() => ConstantKind::Float([0; 2]),
            _ => ConstantKind::Zero,
        };
        self.constant(ty, kind)
    }

    pub fn global_address(&self, global: Global) -> Constant {
        self.constant(self.globals[global].pointer_type, ConstantKind::Global(global))
    }

    /// An array whose elements satisfy [`is_data_element`], from exactly its bytes.
    pub fn data(&self, ty: Type, bytes: Box<[u8]>) -> Constant {
        self.constant(
            ty,
            if bytes.iter().all(|&byte| byte == 0) { ConstantKind::Zero } else { ConstantKind::Data(bytes) },
        )
    }

    /// A struct, array or fixed vector, from elements of the right number and types.
    pub fn aggregate(&self, ty: Type, elements: &[Constant]) -> Constant {
        let all = |test: fn(&ConstantKind) -> bool| elements.iter().all(|&element| test(&self.constants[element].kind));
        if all(|kind| matches!(kind, ConstantKind::Zero | ConstantKind::Int(0) | ConstantKind::Float([0, 0]))) {
            return self.constant(ty, ConstantKind::Zero);
        } else if all(|kind| *kind == ConstantKind::Poison) {
            return self.constant(ty, ConstantKind::Poison);
        } else if all(|kind| *kind == ConstantKind::Undef) {
            return self.constant(ty, ConstantKind::Undef);
        }
        if let TypeKind::Array { element, .. } = *self.types.kind(ty)
            && is_data_element(element)
            && all(|kind| matches!(kind, ConstantKind::Int(_) | ConstantKind::Float(_)))
        {
            let size = self.types.size(element) as usize;
            let bytes = |&element| self.word(element, 0).unwrap_or(0).to_le_bytes().into_iter().take(size);
            return self.data(ty, elements.iter().flat_map(bytes).collect());
        }
        self.constant(ty, ConstantKind::Aggregate(elements.into()))
    }

    /// `element` in every lane of `ty`; `element` itself if `ty` is no vector.
    pub fn splat(&self, ty: Type, element: Constant) -> Constant {
        match *self.types.kind(ty) {
            TypeKind::Vector { scalable: true, .. } => self.constant(ty, ConstantKind::Splat(element)),
            TypeKind::Vector { lanes, .. } => self.aggregate(ty, &Vec::from_iter((0..lanes).map(|_| element))),
            _ => element,
        }
    }

    /// Bits `64 * index` and up of a scalar integer or float. Bits above an integer's width are unspecified.
    pub fn word(&self, constant: Constant, index: usize) -> Option<u64> {
        match &self.constants[constant].kind {
            ConstantKind::Int(value) => Some((if index == 0 { *value } else { value >> 63 }) as u64),
            ConstantKind::WideInt(words) => words.get(index).copied(),
            ConstantKind::Float(words) => words.get(index).copied(),
            _ => None,
        }
    }

    /// Element `index` of a constant struct, array or vector, unless that is an expression.
    pub fn element(&self, constant: Constant, index: u64) -> Option<Constant> {
        let ConstantData { ty, kind } = &self.constants[constant];
        let (element, offset) = self.types.element(*ty, index)?;
        match kind {
            ConstantKind::Zero => Some(self.zero(element)),
            ConstantKind::Undef | ConstantKind::Poison => Some(self.constant(element, kind.clone())),
            ConstantKind::Aggregate(elements) => elements.get(index as usize).copied(),
            ConstantKind::Splat(element) => Some(*element),
            ConstantKind::Data(bytes) => {
                let bytes = bytes.get(offset as usize..)?.get(..self.types.size(element) as usize)?;
                let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                Some(if element.is_int() { self.int(element, bits as i64) } else { self.float(element, bits.into()) })
            }
            _ => None,
        }
    }

    /// The constants that `constant` is made of.
    pub fn parts(&self, constant: Constant) -> &[Constant] {
        match &self.constants[constant].kind {
            ConstantKind::Aggregate(elements) => elements,
            ConstantKind::Splat(element) => core::slice::from_ref(element),
            ConstantKind::Expression(expression) => &expression.operands,
            _ => &[],
        }
    }
}
