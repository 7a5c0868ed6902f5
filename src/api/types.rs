//! Types, and their layout in memory.

use super::handles::{Stamp, Tables};
use super::{Error, Result};
use pilaster_ir::{self as ir, TypeKind};
use std::fmt;

/// A type. Equal handles are equal types.
///
/// Scalars are constants that serve every module. Arrays, structs and vectors come from a module's [`Types`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    raw: ir::Type,
    stamp: Stamp,
}

macro_rules! scalars {
    ($($name:ident $raw:ident $doc:literal;)*) => {
        $(#[doc = $doc] pub const $name: Type = Type { raw: ir::Type::$raw, stamp: Stamp::NONE };)*
    };
}

impl Type {
    scalars! {
        VOID VOID "The result of a function that returns nothing.";
        I1 I1 "A truth value, as comparisons yield and branches take.";
        I8 I8 "A byte. No integer type has a sign: the operations have.";
        I16 I16 "C's `short`.";
        I32 I32 "C's `int`.";
        I64 I64 "C's `long` and `size_t`.";
        I128 I128 "C's `__int128`.";
        F16 HALF "IEEE's 16-bit float, LLVM's `half`.";
        F32 FLOAT "C's `float`.";
        F64 DOUBLE "C's `double`.";
        F80 X86_FP80 "C's `long double`, of the x87 unit.";
        F128 FP128 "IEEE's 128-bit float, computed in software.";
        PTR PTR "An address of anything.";
    }

    /// The integer of any width from 1 to 2<sup>23</sup> bits.
    pub fn int(bits: u32) -> Result<Type> {
        ensure!((1..=ir::MAX_INT_BITS).contains(&bits), "an integer cannot have {bits} bits");
        Ok(Type { raw: ir::Type::int(bits), stamp: Stamp::NONE })
    }

    /// The width, if this is a scalar integer.
    pub fn int_bits(self) -> Option<u32> {
        self.raw.int_bits()
    }

    /// Whether this is a scalar float of any width.
    pub fn is_float(self) -> bool {
        self.raw.is_float()
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.int_bits(), ir::Type::PRIMITIVES.iter().find(|(ty, _)| *ty == self.raw)) {
            (Some(bits), _) => write!(out, "i{bits}"),
            (_, Some((_, name))) => out.write_str(name),
            _ => self.raw.fmt(out),
        }
    }
}

impl Tables<'_> {
    #[inline]
    pub fn ty(self, ty: Type) -> Result<ir::Type> {
        ensure!(ty.stamp == Stamp::NONE || ty.stamp == self.stamp, "the type belongs to another module");
        Ok(ty.raw)
    }

    /// A type that can be in a register or in memory.
    #[inline]
    pub fn sized(self, ty: Type) -> Result<ir::Type> {
        let raw = self.ty(ty)?;
        ensure!(self.module.types.is_sized(raw), "no value can have the type `{}`", self.show(raw));
        Ok(raw)
    }

    pub fn wrap_type(self, raw: ir::Type) -> Type {
        Type { raw, stamp: if raw.is_simple() { Stamp::NONE } else { self.stamp } }
    }

    pub fn show(self, ty: ir::Type) -> impl fmt::Display {
        ir::print::ty(self.module, ty)
    }

    /// Refuses a number that the scalar type `ty` holds neither as signed nor as unsigned.
    #[inline]
    pub fn check_int(self, ty: ir::Type, number: i64) -> Result<()> {
        let Some(bits) = ty.int_bits() else { bail!("`{}` is not an integer type", self.show(ty)) };
        let fits = ir::sign_extend(number, bits) == number || ir::zero_extend(number, bits) == number as u64;
        ensure!(fits, "{number} does not fit in `i{bits}`");
        Ok(())
    }

    /// The scalar of type `ty` that is nearest to `number`.
    pub fn float(self, ty: ir::Type, number: f64) -> Result<ir::Constant> {
        let (module, double) = (self.module, self.module.float(ir::Type::DOUBLE, number.to_bits().into()));
        let opcode = if module.types.bits(ty) < 64 { ir::Opcode::FPTrunc } else { ir::Opcode::FPExt };
        let converted = match ty {
            ir::Type::DOUBLE => Some(double),
            _ if ty.is_float() => ir::eval::fold_constants(module, ir::Operation::new(opcode, ty), &[double]),
            _ => None,
        };
        converted.ok_or_else(|| Error::new(format_args!("`{}` is not a floating-point type", self.show(ty))))
    }
}

/// The compound types of one module, laid out as in C on x86-64.
#[derive(Clone, Copy)]
pub struct Types<'a>(pub(super) Tables<'a>);

impl Types<'_> {
    /// `[len x element]`.
    pub fn array(self, element: Type, len: u64) -> Result<Type> {
        self.intern(TypeKind::Array { element: self.0.sized(element)?, len })
    }

    /// A struct with these fields, each at its natural alignment.
    pub fn structure(self, fields: &[Type]) -> Result<Type> {
        let fields = fields.iter().map(|&field| self.0.sized(field)).collect::<Result<_>>()?;
        self.intern(TypeKind::Struct { name: None, fields, packed: false })
    }

    /// `<lanes x element>`, on which arithmetic works lane by lane.
    pub fn vector(self, element: Type, lanes: u32) -> Result<Type> {
        self.intern(TypeKind::Vector { element: self.0.sized(element)?, lanes, scalable: false })
    }

    /// The bytes from one element of an array of `ty` to the next.
    pub fn size(self, ty: Type) -> Result<u64> {
        Ok(self.0.module.types.size(self.0.sized(ty)?))
    }

    /// The alignment in bytes that an access has unless it is given another.
    pub fn align(self, ty: Type) -> Result<u64> {
        Ok(self.0.module.types.align(self.0.sized(ty)?).bytes())
    }

    /// The type and the offset in bytes of one field, element or lane.
    pub fn element(self, ty: Type, index: u64) -> Result<(Type, u64)> {
        let ty = self.0.ty(ty)?;
        let Some((element, offset)) = self.0.module.types.element(ty, index) else {
            bail!("`{}` has no element {index}", self.0.show(ty))
        };
        Ok((self.0.wrap_type(element), offset))
    }

    /// `ty` as LLVM's text spells it.
    pub fn name(self, ty: Type) -> Result<String> {
        Ok(self.0.show(self.0.ty(ty)?).to_string())
    }

    fn intern(self, kind: TypeKind) -> Result<Type> {
        Ok(self.0.wrap_type(self.0.module.types.checked(kind).map_err(Error::new)?))
    }
}
