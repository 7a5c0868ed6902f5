//! Types and their x86-64 layout.
//!
//! An integer type's handle is its width and the primitive types have fixed handles, so the common
//! questions need no table.

use crate::{Align, Interner, Result, Str, ensure, entity};
use alloc::boxed::Box;
use core::borrow::Borrow;
use core::hash::{Hash, Hasher};
use core::num::NonZeroU32;

/// The widest integer that LLVM has.
pub const MAX_INT_BITS: u32 = 1 << 23;
/// How deep types may nest. Every recursive walk over a type or a constant's elements relies on it.
pub const MAX_TYPE_DEPTH: u32 = 256;
/// How many distinct compound types input may hold: half of what fits a 24-bit handle.
pub const MAX_TYPES: usize = 1 << 22;

/// A type. Equal handles are equal types.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Type(NonZeroU32);

entity!(unordered Row);

const FIRST_ROW: u32 = MAX_INT_BITS + 1;

macro_rules! primitives {
    ($($row:literal $name:ident $text:literal $bits:literal $size:literal;)*) => {
        impl Type {
            $(pub const $name: Type = Type::of_row($row);)*

            /// Every type without parameters, with its name in text.
            pub const PRIMITIVES: &[(Type, &str)] = &[$((Type::$name, $text)),*];
        }

        /// Value bits and allocation size of each primitive.
        const PRIMITIVE_SIZES: &[(u32, u64)] = &[$(($bits, $size)),*];
    };
}

primitives! {
    0 PTR "ptr" 64 8;
    1 HALF "half" 16 2;
    2 BFLOAT "bfloat" 16 2;
    3 FLOAT "float" 32 4;
    4 DOUBLE "double" 64 8;
    5 X86_FP80 "x86_fp80" 80 16;
    6 FP128 "fp128" 128 16;
    7 PPC_FP128 "ppc_fp128" 128 16;
    8 X86_AMX "x86_amx" 8192 1024;
    9 VOID "void" 0 0;
    10 LABEL "label" 0 0;
    11 METADATA "metadata" 0 0;
    12 TOKEN "token" 0 0;
}

impl Type {
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);

    /// The integer type of 1 to [`MAX_INT_BITS`] bits.
    #[inline]
    pub const fn int(bits: u32) -> Type {
        assert!(bits <= MAX_INT_BITS, "integer type too wide");
        Type::from_bits(bits)
    }

    const fn of_row(row: u32) -> Type {
        Type::from_bits(FIRST_ROW + row)
    }

    #[inline]
    pub(crate) const fn from_bits(bits: u32) -> Type {
        Type(NonZeroU32::new(bits).expect("no type has the handle 0"))
    }

    #[inline]
    pub(crate) const fn to_bits(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        self.0.get() <= MAX_INT_BITS
    }

    /// The width, if this is a scalar integer.
    #[inline]
    pub const fn int_bits(self) -> Option<u32> {
        if self.is_int() { Some(self.0.get()) } else { None }
    }

    /// Whether this is a scalar floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0.get() >= Type::HALF.0.get() && self.0.get() <= Type::PPC_FP128.0.get()
    }

    /// Whether this is an integer or one of [`Type::PRIMITIVES`].
    #[inline]
    pub const fn is_simple(self) -> bool {
        self.0.get() <= Type::TOKEN.0.get()
    }

    /// Whether this is `ptr`, `float`, `double` or an integer of 1, 8, 16, 32 or 64 bits, as nearly every value is.
    #[inline]
    pub fn is_common(self) -> bool {
        const COMMON: [bool; Type::COMMON_RANKS] = {
            let types = [Type::PTR, Type::FLOAT, Type::DOUBLE, Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];
            let (mut table, mut index) = ([false; Type::COMMON_RANKS], 0);
            while index < types.len() {
                table[types[index].common_rank()] = true;
                index += 1;
            }
            table
        };
        COMMON[self.common_rank()]
    }

    /// The size of a table indexed by [`Type::common_rank`].
    pub const COMMON_RANKS: usize = 72;

    /// A small number that a common type shares with no other type, found without a branch.
    #[inline]
    pub const fn common_rank(self) -> usize {
        const PRIMITIVES: u32 = 6;
        let shifted = self.0.get().wrapping_add(PRIMITIVES);
        let row = self.0.get().wrapping_sub(FIRST_ROW);
        let rank = if row < PRIMITIVES { row } else { shifted };
        (if rank < Type::COMMON_RANKS as u32 { rank } else { Type::COMMON_RANKS as u32 - 1 }) as usize
    }

    #[inline]
    fn row(self) -> Row {
        Row::at(self.0.get() - FIRST_ROW)
    }
}

/// What a type is made of.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum TypeKind {
    /// Any integer; the handle has the width.
    Int,
    /// One of [`Type::PRIMITIVES`], `ptr` included.
    Primitive(Type),
    /// A pointer outside address space 0.
    Pointer {
        space: u32,
    },
    Vector {
        element: Type,
        lanes: u32,
        scalable: bool,
    },
    Array {
        element: Type,
        len: u64,
    },
    /// A literal struct, or an identified one if it has a name.
    Struct {
        name: Option<Str>,
        fields: Box<[Type]>,
        packed: bool,
    },
    Opaque {
        name: Str,
    },
    Function {
        result: Type,
        parameters: Box<[Type]>,
        variadic: bool,
    },
    Target(Box<TargetType>),
}

/// A `target("name", ...)` extension type.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct TargetType {
    pub name: Str,
    pub types: Box<[Type]>,
    pub integers: Box<[u32]>,
}

struct Entry {
    kind: TypeKind,
    /// Saturates, so an absurd type has an absurd size and not a small one.
    size: u64,
    offsets: Box<[u64]>,
    align: Align,
    sized: bool,
    depth: u32,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl Eq for Entry {}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

impl Borrow<TypeKind> for Entry {
    fn borrow(&self) -> &TypeKind {
        &self.kind
    }
}

/// A module's types.
pub struct Types {
    rows: Interner<Row, Entry>,
}

impl Default for Types {
    fn default() -> Self {
        let rows = Interner::default();
        for (&(ty, _), &(_, size)) in Type::PRIMITIVES.iter().zip(PRIMITIVE_SIZES) {
            let (kind, align) = (TypeKind::Primitive(ty), Align::at_least(size.min(64)));
            rows.intern(Entry { kind, size, offsets: Box::new([]), align, sized: size > 0, depth: 0 });
        }
        Self { rows }
    }
}

impl Types {
    /// Interns a compound type that comes from input, refusing one that is malformed or over a limit.
    pub fn checked(&self, kind: TypeKind) -> Result<Type> {
        let is_element =
            |&ty: &Type| self.is_first_class(ty) && !matches!(ty, Type::LABEL | Type::METADATA | Type::TOKEN);
        match &kind {
            TypeKind::Int => crate::bail!("an integer type needs a width"),
            TypeKind::Vector { element, lanes, .. } => {
                ensure!(*lanes > 0, "a vector needs at least one lane");
                let target = matches!(self.kind(*element), TypeKind::Target(_));
                let scalar = element.is_int() || element.is_float() || self.is_pointer(*element);
                ensure!(scalar || target, "invalid vector element type");
            }
            TypeKind::Array { element, .. } => ensure!(is_element(element), "invalid array element type"),
            TypeKind::Struct { fields, .. } => ensure!(fields.iter().all(is_element), "invalid struct field type"),
            TypeKind::Function { result, parameters, .. } => {
                let valid = *result == Type::VOID || *result == Type::TOKEN || is_element(result);
                ensure!(valid, "invalid function result type");
                ensure!(parameters.iter().all(|&ty| self.is_first_class(ty)), "invalid function parameter type");
            }
            _ => {}
        }
        let ty = self.intern(kind);
        ensure!(self.depth(ty) <= MAX_TYPE_DEPTH, "types nest more than {MAX_TYPE_DEPTH} deep");
        ensure!((ty.row().number() as usize) < MAX_TYPES, "the module has more than {MAX_TYPES} types");
        Ok(ty)
    }

    fn intern(&self, kind: TypeKind) -> Type {
        let kind = if kind == (TypeKind::Pointer { space: 0 }) { TypeKind::Primitive(Type::PTR) } else { kind };
        Type::of_row(self.rows.intern_with(&kind, || self.lay_out(kind.clone())).number())
    }

    fn lay_out(&self, kind: TypeKind) -> Entry {
        let deepest = |types: &[Type]| types.iter().map(|&ty| self.depth(ty)).max().unwrap_or(0);
        let round_up = |size: u64, align: Align| size.checked_next_multiple_of(align.bytes()).unwrap_or(u64::MAX);
        let mut offsets: Box<[u64]> = Box::new([]);
        let (size, align, sized, depth) = match &kind {
            TypeKind::Pointer { space: 270 | 271 } => (4, Align::at_least(4), true, 0),
            TypeKind::Pointer { .. } => (8, Align::at_least(8), true, 0),
            TypeKind::Vector { element, lanes, .. } => {
                let size = (self.bits(*element) * u64::from(*lanes)).div_ceil(8).next_power_of_two();
                (size, Align::at_least(size), true, self.depth(*element))
            }
            TypeKind::Array { element, len } => (
                self.size(*element).saturating_mul(*len),
                self.align(*element),
                self.is_sized(*element),
                self.depth(*element),
            ),
            TypeKind::Struct { fields, packed, .. } => {
                let (mut size, mut align) = (0, Align::ONE);
                let place = |&field: &Type| {
                    let field_align = if *packed { Align::ONE } else { self.align(field) };
                    let offset = round_up(size, field_align);
                    (size, align) = (offset.saturating_add(self.size(field)), align.max(field_align));
                    offset
                };
                offsets = fields.iter().map(place).collect();
                (round_up(size, align), align, fields.iter().all(|&field| self.is_sized(field)), deepest(fields))
            }
            TypeKind::Function { result, parameters, .. } => {
                (0, Align::ONE, false, deepest(parameters).max(self.depth(*result)))
            }
            TypeKind::Target(target) => (8, Align::at_least(8), true, deepest(&target.types)),
            TypeKind::Int | TypeKind::Primitive(_) | TypeKind::Opaque { .. } => (0, Align::ONE, false, 0),
        };
        Entry { kind, size, offsets, align, sized, depth: depth + 1 }
    }

    pub fn pointer(&self, space: u32) -> Type {
        if space == 0 { Type::PTR } else { self.intern(TypeKind::Pointer { space }) }
    }

    pub fn vector(&self, element: Type, lanes: u32) -> Type {
        self.intern(TypeKind::Vector { element, lanes, scalable: false })
    }

    pub fn array(&self, element: Type, len: u64) -> Type {
        self.intern(TypeKind::Array { element, len })
    }

    /// The literal, unpacked struct of `fields`.
    pub fn tuple(&self, fields: &[Type]) -> Type {
        self.intern(TypeKind::Struct { name: None, fields: fields.into(), packed: false })
    }

    pub fn function(&self, result: Type, parameters: &[Type], variadic: bool) -> Type {
        self.intern(TypeKind::Function { result, parameters: parameters.into(), variadic })
    }

    /// The scalar `element` if `shape` is no vector, else a vector of it with `shape`'s lanes.
    #[inline]
    pub fn shaped_like(&self, shape: Type, element: Type) -> Type {
        match *self.kind(shape) {
            TypeKind::Vector { lanes, scalable, .. } => self.intern(TypeKind::Vector { element, lanes, scalable }),
            _ => element,
        }
    }

    #[inline]
    pub fn kind(&self, ty: Type) -> &TypeKind {
        if ty.is_int() { &TypeKind::Int } else { &self.rows[ty.row()].kind }
    }

    fn depth(&self, ty: Type) -> u32 {
        if ty.is_int() { 0 } else { self.rows[ty.row()].depth }
    }

    /// Whether a value can have this type.
    pub fn is_first_class(&self, ty: Type) -> bool {
        ty != Type::VOID && !matches!(self.kind(ty), TypeKind::Function { .. })
    }

    /// Whether this type can be in memory.
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        ty.is_int() || ty == Type::PTR || self.rows[ty.row()].sized
    }

    #[inline]
    pub fn is_pointer(&self, ty: Type) -> bool {
        self.address_space(ty).is_some()
    }

    /// The address space, if this is a scalar pointer.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        if ty.is_simple() {
            return (ty == Type::PTR).then_some(0);
        }
        match *self.kind(ty) {
            TypeKind::Pointer { space } => Some(space),
            _ => None,
        }
    }

    #[inline]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        !ty.is_simple() && matches!(self.kind(ty), TypeKind::Array { .. } | TypeKind::Struct { .. })
    }

    /// The element type and lane count, if this is a vector.
    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<(Type, u32)> {
        if ty.is_simple() {
            return None;
        }
        match *self.kind(ty) {
            TypeKind::Vector { element, lanes, .. } => Some((element, lanes)),
            _ => None,
        }
    }

    /// The result, the parameters and whether more may follow, if this is a function type.
    #[inline]
    pub fn as_function(&self, ty: Type) -> Option<(Type, &[Type], bool)> {
        match self.kind(ty) {
            TypeKind::Function { result, parameters, variadic } => Some((*result, parameters, *variadic)),
            _ => None,
        }
    }

    /// A vector's element type; any other type itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        self.as_vector(ty).map_or(ty, |(element, _)| element)
    }

    /// How many elements a vector, array or struct has.
    pub fn element_count(&self, ty: Type) -> Option<u64> {
        match self.kind(ty) {
            TypeKind::Vector { lanes, .. } => Some(u64::from(*lanes)),
            TypeKind::Array { len, .. } => Some(*len),
            TypeKind::Struct { fields, .. } => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The type and byte offset of element `index` of a vector, array or struct, if it has that element.
    /// Lanes have no padding, and the offset of one that is not whole bytes means nothing.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn element(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        if ty.is_simple() {
            return None;
        }
        let entry = &self.rows[ty.row()];
        let (element, len, stride) = match entry.kind {
            TypeKind::Struct { ref fields, .. } => {
                return Some((*fields.get(index as usize)?, entry.offsets[index as usize]));
            }
            TypeKind::Vector { element, lanes, .. } => (element, u64::from(lanes), self.store_size(element)),
            TypeKind::Array { element, len } => (element, len, self.size(element)),
            _ => return None,
        };
        (index < len).then(|| (element, stride.saturating_mul(index)))
    }

    /// What [`Types::element`] gives for each index in turn.
    pub fn elements(&self, ty: Type) -> impl Iterator<Item = (Type, u64)> {
        (0..).map_while(move |index| self.element(ty, index))
    }

    /// The type that `extractvalue` yields for `path`, if the path is valid.
    pub fn at_path(&self, aggregate: Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(aggregate, |ty, &index| {
            self.element(ty, index.into()).filter(|_| self.is_aggregate(ty)).map(|(element, _)| element)
        })
    }

    /// The bits of a scalar or vector value; for an aggregate, those of its allocation.
    #[inline]
    pub fn bits(&self, ty: Type) -> u64 {
        if let Some(bits) = ty.int_bits() {
            return bits.into();
        }
        if let Some(&(bits, _)) = PRIMITIVE_SIZES.get(ty.row().number() as usize) {
            return bits.into();
        }
        match self.as_vector(ty) {
            Some((element, lanes)) => self.bits(element) * u64::from(lanes),
            None => self.size(ty).saturating_mul(8),
        }
    }

    /// The bytes that a load or store touches.
    #[inline]
    pub fn store_size(&self, ty: Type) -> u64 {
        self.bits(ty).div_ceil(8)
    }

    /// The distance between two array elements of this type.
    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        match ty.int_bits() {
            Some(bits @ ..=128) => bits.div_ceil(8).next_power_of_two().into(),
            Some(bits) => u64::from(bits.div_ceil(128)) * 16,
            None => self.rows[ty.row()].size,
        }
    }

    /// The ABI alignment.
    #[inline]
    pub fn align(&self, ty: Type) -> Align {
        if ty.is_int() { Align::at_least(self.size(ty).min(16)) } else { self.rows[ty.row()].align }
    }

    /// How many types there are, integers aside.
    pub fn count(&self) -> usize {
        self.rows.count()
    }

    pub(crate) fn settle(&mut self) {
        self.rows.settle();
    }
}
