//! What the C library's functions are known to do.

use pilaster_ir::*;

/// What a function does with memory besides its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conduct {
    /// It reads what its arguments point to, and keeps no pointer.
    Reads,
    /// The same, but its result may point into its first argument.
    Searches,
    /// It writes through its first argument and returns that, and reads through the others.
    Writes,
    Allocates,
    Frees,
    /// It touches nothing but `errno`.
    Computes,
}

macro_rules! routines {
    ($($routine:ident $name:literal $signature:literal $conduct:ident;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Routine {
            $($routine,)*
        }

        impl Routine {
            /// The routine, and its type in the letters of [`Intrinsic::signature`].
            fn named(name: &[u8]) -> Option<(Routine, &'static [u8])> {
                match name {
                    $($name => Some((Routine::$routine, $signature)),)*
                    _ => None,
                }
            }

            pub fn conduct(self) -> Conduct {
                match self {
                    $(Routine::$routine => Conduct::$conduct,)*
                }
            }
        }
    };
}

routines! {
    Bcmp b"bcmp" b"wppq" Reads;
    Calloc b"calloc" b"pqq" Allocates;
    Free b"free" b"vp" Frees;
    Malloc b"malloc" b"pq" Allocates;
    Memchr b"memchr" b"ppwq" Searches;
    Memcmp b"memcmp" b"wppq" Reads;
    Memcpy b"memcpy" b"pppq" Writes;
    Memmove b"memmove" b"pppq" Writes;
    Memset b"memset" b"ppwq" Writes;
    Strchr b"strchr" b"ppw" Searches;
    Strcmp b"strcmp" b"wpp" Reads;
    Strcpy b"strcpy" b"ppp" Writes;
    Strcspn b"strcspn" b"qpp" Reads;
    Strlen b"strlen" b"qp" Reads;
    Strncmp b"strncmp" b"wppq" Reads;
    Strncpy b"strncpy" b"pppq" Writes;
    Strnlen b"strnlen" b"qpq" Reads;
    Strpbrk b"strpbrk" b"ppp" Searches;
    Strrchr b"strrchr" b"ppw" Searches;
    Strspn b"strspn" b"qpp" Reads;
    Strstr b"strstr" b"ppp" Searches;
    Acos b"acos" b"dd" Computes;
    Acosf b"acosf" b"ff" Computes;
    Asin b"asin" b"dd" Computes;
    Asinf b"asinf" b"ff" Computes;
    Atan b"atan" b"dd" Computes;
    Atanf b"atanf" b"ff" Computes;
    Atan2 b"atan2" b"ddd" Computes;
    Atan2f b"atan2f" b"fff" Computes;
    Cos b"cos" b"dd" Computes;
    Cosf b"cosf" b"ff" Computes;
    Exp b"exp" b"dd" Computes;
    Expf b"expf" b"ff" Computes;
    Exp2 b"exp2" b"dd" Computes;
    Exp2f b"exp2f" b"ff" Computes;
    Fmod b"fmod" b"ddd" Computes;
    Fmodf b"fmodf" b"fff" Computes;
    Hypot b"hypot" b"ddd" Computes;
    Hypotf b"hypotf" b"fff" Computes;
    Log b"log" b"dd" Computes;
    Logf b"logf" b"ff" Computes;
    Log10 b"log10" b"dd" Computes;
    Log10f b"log10f" b"ff" Computes;
    Log2 b"log2" b"dd" Computes;
    Log2f b"log2f" b"ff" Computes;
    Pow b"pow" b"ddd" Computes;
    Powf b"powf" b"fff" Computes;
    Sin b"sin" b"dd" Computes;
    Sinf b"sinf" b"ff" Computes;
    Sqrt b"sqrt" b"dd" Computes;
    Sqrtf b"sqrtf" b"ff" Computes;
    Tan b"tan" b"dd" Computes;
    Tanf b"tanf" b"ff" Computes;
    Tanh b"tanh" b"dd" Computes;
    Tanhf b"tanhf" b"ff" Computes;
}

impl Routine {
    /// The routine that `global` declares, if it has the usual type.
    pub fn of(module: &Module, global: Global) -> Option<Routine> {
        let data = &module.globals[global];
        let (routine, signature) = Self::named(module.global_name(global)).filter(|_| data.is_declaration())?;
        let (result, parameters, variadic) = module.types.as_function(data.value_type)?;
        let letter = |&ty: &Type| match ty {
            Type::VOID => b'v',
            Type::I32 => b'w',
            Type::I64 => b'q',
            Type::PTR => b'p',
            Type::FLOAT => b'f',
            Type::DOUBLE => b'd',
            _ => b'?',
        };
        let fits = !variadic && [result].iter().chain(parameters).map(letter).eq(signature.iter().copied());
        (fits && !module.function_attributes(global).has(AttributeKind::NoBuiltin)).then_some(routine)
    }
}

/// Whether `function` has been compiled with some or all library functions to be taken as unknown.
pub fn forgoes_builtins(module: &Module, function: Global) -> bool {
    module.function_attributes(function).strings().iter().any(|&(key, _)| module.text(key).starts_with(b"no-builtin"))
}

/// Remembers which globals are routines.
#[derive(Default)]
pub struct Library(Column<Global, Option<Option<Routine>>>);

impl Library {
    /// The routine that a call in `caller` may be taken to run.
    #[inline]
    pub fn called(
        &mut self,
        module: &Module,
        caller: Global,
        function: &Function,
        operation: Operation,
        operands: &[Value],
    ) -> Option<Routine> {
        let (&callee, arguments) = operands.split_last()?;
        let Def::Global(callee) = function.def(callee) else { return None };
        let routine = (*self.0.grown_to(callee, None).get_or_insert_with(|| Routine::of(module, callee)))?;
        let (site, (result, parameters, _)) =
            (&module.call_sites[operation.detail.into()], module.types.as_function(module.globals[callee].value_type)?);
        let matches = result == operation.ty
            && arguments.iter().map(|&argument| function.ty(argument)).eq(parameters.iter().copied());
        let is_opaque =
            module.attributes.of_function(site.attributes).has(AttributeKind::NoBuiltin) || site.tail == Tail::Must;
        (matches && !is_opaque && !forgoes_builtins(module, caller)).then_some(routine)
    }
}
