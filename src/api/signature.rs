//! The types of compiled functions, as far as Rust's function pointers must agree with them.

use super::Result;
use pilaster_ir::{self as ir, AttributeKind, GlobalKind};
use std::ops::Range;

/// How one argument or result is passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passed {
    Nothing,
    /// A width, and whether the caller must extend it by its sign or by zeros.
    Int(u8, Option<bool>),
    F32,
    F64,
    Pointer,
    /// In a way that no Rust type is known to match.
    Other,
}

impl Passed {
    fn of(ty: ir::Type, attributes: &ir::Attributes, is_result: bool) -> Passed {
        use AttributeKind::*;
        let extension = (attributes.has(SignExt) || attributes.has(ZeroExt)).then(|| attributes.has(SignExt));
        match (ty, ty.int_bits()) {
            _ if [ByVal, InAlloca, Preallocated, InReg, Nest, SwiftSelf, SwiftError, SwiftAsync]
                .iter()
                .any(|&kind| attributes.has(kind)) =>
            {
                Passed::Other
            }
            // A `bool` must be a whole byte of 0 or 1.
            (_, Some(1)) if is_result && extension != Some(false) => Passed::Other,
            (_, Some(bits @ (1 | 8 | 16))) if !is_result => Passed::Int(bits as u8, extension),
            (_, Some(bits @ (1 | 8 | 16 | 32 | 64))) => Passed::Int(bits as u8, None),
            (ir::Type::VOID, _) => Passed::Nothing,
            (ir::Type::FLOAT, _) => Passed::F32,
            (ir::Type::DOUBLE, _) => Passed::F64,
            (ir::Type::PTR, _) => Passed::Pointer,
            _ => Passed::Other,
        }
    }

    fn accepts(self, given: Passed) -> bool {
        self == given || matches!((self, given), (Passed::Int(bits, None), Passed::Int(other, _)) if bits == other)
    }

    fn name(self) -> String {
        match self {
            Passed::Nothing => "()".into(),
            Passed::Int(1, None | Some(false)) => "bool".into(),
            Passed::Int(bits, Some(false)) => format!("u{bits}"),
            Passed::Int(bits, _) => format!("i{bits}"),
            Passed::F32 => "f32".into(),
            Passed::F64 => "f64".into(),
            Passed::Pointer => "*mut _".into(),
            Passed::Other => "<no Rust type>".into(),
        }
    }
}

/// The result, then the parameters.
fn describe(signature: &[Passed]) -> String {
    let parameters = Vec::from_iter(signature[1..].iter().map(|passed| passed.name()));
    format!("fn({}) -> {}", parameters.join(", "), signature[0].name())
}

pub trait Scalar {
    const PASSED: Passed;
}

macro_rules! scalars {
    ($($(<$pointee:ident>)? for $ty:ty = $passed:expr;)*) => {$(
        impl$(<$pointee>)? Scalar for $ty {
            const PASSED: Passed = $passed;
        }
    )*};
}

scalars! {
    for () = Passed::Nothing;
    for bool = Passed::Int(1, Some(false));
    for i8 = Passed::Int(8, Some(true));
    for u8 = Passed::Int(8, Some(false));
    for i16 = Passed::Int(16, Some(true));
    for u16 = Passed::Int(16, Some(false));
    for i32 = Passed::Int(32, Some(true));
    for u32 = Passed::Int(32, Some(false));
    for i64 = Passed::Int(64, Some(true));
    for u64 = Passed::Int(64, Some(false));
    for isize = Passed::Int(64, Some(true));
    for usize = Passed::Int(64, Some(false));
    for f32 = Passed::F32;
    for f64 = Passed::F64;
    <T> for *const T = Passed::Pointer;
    <T> for *mut T = Passed::Pointer;
}

pub trait Signature {
    /// The result, then the parameters.
    const PASSED: &[Passed];
}

/// The types that [`Code::function`](crate::Code::function) can check a function against.
///
/// These are `unsafe extern "C" fn` and `unsafe extern "C-unwind" fn` with up to twelve parameters, each of which, like
/// the result, is `bool`, an integer of up to 64 bits, `f32`, `f64` or a thin raw pointer. No other type can implement it.
pub trait FunctionPointer: Copy + Signature {}

macro_rules! function_pointers {
    ($abi:literal $($parameter:ident)*) => {
        impl<R: Scalar, $($parameter: Scalar),*> Signature for unsafe extern $abi fn($($parameter),*) -> R {
            const PASSED: &[Passed] = &[R::PASSED, $($parameter::PASSED),*];
        }

        #[doc(hidden)]
        impl<R: Scalar, $($parameter: Scalar),*> FunctionPointer for unsafe extern $abi fn($($parameter),*) -> R {}
    };
    ($($first:ident $($rest:ident)*)?) => {
        function_pointers!("C" $($first $($rest)*)?);
        function_pointers!("C-unwind" $($first $($rest)*)?);
        $(function_pointers!($($rest)*);)?
    };
}

function_pointers!(A B C D E F G H I J K L);

/// What a module lets others name, kept for after the module has gone.
pub struct Exports {
    names: Vec<u8>,
    signatures: Vec<Passed>,
    /// Sorted by name.
    entries: Vec<Export>,
}

struct Export {
    name: Range<usize>,
    /// Empty unless it is a function with C's convention and a fixed number of parameters.
    signature: Range<usize>,
    global: ir::Global,
}

impl Exports {
    pub fn of(module: &ir::Module) -> Exports {
        let (mut names, mut signatures, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for (global, data) in
            module.globals.entries().filter(|(_, data)| !data.is_declaration() && !data.linkage.is_local())
        {
            let (name, starts) = (module.name(data.name), (names.len(), signatures.len()));
            names.extend_from_slice(name.strip_prefix(b"\x01").unwrap_or(name));
            let is_c = |convention| [ir::Convention::C, ir::Convention::SYSTEM_V].contains(&convention);
            if let Some((result, parameters, false)) = module.types.as_function(data.value_type)
                && matches!(data.kind, GlobalKind::Function { convention, .. } if is_c(convention))
            {
                let (table, list) = (&module.attributes, data.attributes());
                let parameter = |(index, &ty)| Passed::of(ty, table.of_parameter(list, index), false);
                signatures.push(Passed::of(result, table.of_result(list), true));
                signatures.extend(parameters.iter().enumerate().map(parameter));
            }
            entries.push(Export { name: starts.0..names.len(), signature: starts.1..signatures.len(), global });
        }
        entries.sort_unstable_by_key(|export| &names[export.name.clone()]);
        Exports { names, signatures, entries }
    }

    fn find(&self, name: &str) -> Option<&Export> {
        let index = self.entries.binary_search_by_key(&name.as_bytes(), |export| &self.names[export.name.clone()]);
        self.entries.get(index.ok()?)
    }

    pub fn global(&self, name: &str) -> Option<ir::Global> {
        self.find(name).map(|export| export.global)
    }

    /// Refuses to let the symbol `name` be called as `given`.
    pub fn check(&self, name: &str, given: &[Passed]) -> Result<()> {
        let own = self.find(name).map_or(&[][..], |export| &self.signatures[export.signature.clone()]);
        ensure!(!own.is_empty(), "`{name}` is not a function with C's calling convention and fixed parameters");
        let agrees = own.len() == given.len() && own.iter().zip(given).all(|(own, &given)| own.accepts(given));
        ensure!(agrees, "`{name}` is `{}`, not `{}`", describe(own), describe(given));
        Ok(())
    }
}
