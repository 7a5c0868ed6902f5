//! Rewrites what the machine lacks into simpler IR. What is left is *legal*, and the selector takes all of it.
//!
//! **Types.** `i1`, `i8`, `i16`, `i32`, `i64`, 64-bit pointers, `float`, `double` and `x86_fp80`; vectors of 128
//! bits, or 256 with AVX, of `i8` to `i64`, `float` or `double`. `half`, `bfloat` and `fp128` are only moved:
//! loaded, stored, passed, merged, selected, and bit-cast to and from `i16` or `<2 x i64>`.
//!
//! **Tuples.** A call, `cmpxchg` or `landingpad` may yield a flat struct of legal types, which only
//! `extractvalue` uses. `ret` takes one operand per part. No other aggregate remains, nor does `resume` or `va_arg`.
//!
//! **Calls.** Every argument is one legal part. `alignstack(16)` on an `i64` says that it and the next
//! are one `i128`; `alignstack(64)` on a vector, or on a result, that two parts are the halves of a 512-bit register.
//! With the Windows convention no part is wider than a word. A result has at most three integer parts, four
//! vector-register parts and two `x86_fp80` parts; a larger one goes through an `sret` argument. `builtin` describes
//! the calls of assembly and of `llvm.x86.*`.
//!
//! **Integers.** `i1` has only `and`, `or`, `xor`, `icmp eq`, `icmp ne` and casts. There is no `fptoui` to
//! `i64` nor `uitofp` from it, no `frem`, and no bit-cast of `x86_fp80`. `atomicrmw` is `xchg`, `add` or `sub`, or
//! else `and`, `or` or `xor` with an unused result, always on an integer or pointer.
//!
//! **Constants.** An expression is legal if it is a symbol's address plus a number, or a number, under any
//! casts between pointers and `i64`. Floats and vectors of plain numbers are legal as they are.
//!
//! **Intrinsics.** Those without arithmetic (memory, markers, traps, the stack, exceptions, registers,
//! thread-local addresses, `pilaster.*`), and on scalars: `bswap`; `ctlz` and `cttz` of `i32` and `i64`, and
//! `ctpop` with POPCNT; `fshl` and `fshr` of `i32` and `i64`, and of any width as rotates; `abs`, the minima and
//! maxima, and the six with overflow; `sqrt`, `fabs` and `fmuladd`; on `float` and `double`, `fma` with FMA
//! and `floor`, `ceil`, `trunc`, `rint`, `nearbyint` and `roundeven` with SSE4.1. `pilaster.frame.slot(size, align)`
//! is a fixed stack object, wherever it stands.
//!
//! **Vectors.** Loads, stores, phis, selects on a scalar condition, bit-casts between vectors, constants, arguments
//! and results are always legal; any other operation only if the selector says that it has a native form. There is no
//! `<N x i1>`: a comparison yields integer lanes of its operands' width, all ones or all zeros, and a select or a masked
//! access takes such lanes. A cast between unequal lane counts converts the low lanes.
//!
//! **Leftovers.** Values of any type and pure rows may remain without a use. So may the rows after a `musttail` call.
//!
//! `survey` finds the illegal rows, and most functions have none. Otherwise `rebuild` copies the function and lowers
//! those rows. A lowering may emit operations of any type, which are lowered in turn, so each is written once for
//! all widths and shapes. Only `machine`, `convention`, `variadic` and `atomic` know the processor.

mod arithmetic;
mod atomic;
mod builtin;
mod calls;
mod constants;
mod control;
mod convention;
mod dispatch;
mod float;
mod form;
mod integer;
mod intrinsic;
mod machine;
mod memory;
mod rebuild;
mod records;
mod reinterpret;
mod survey;
mod variadic;
mod vector;

use crate::Features;
use machine::Machine;
use pilaster_ir::{AttributeList, Function, Global, Inst, Module, Result};
use rebuild::{Rebuild, Tables};
use survey::Survey;

/// A legal function, with the attributes of its legal parameters.
pub struct Legal<'f> {
    pub function: &'f Function,
    pub attributes: AttributeList,
}

/// Scratch space for legalizing one function after another.
#[derive(Default)]
pub struct Legalizer {
    survey: Survey,
    tables: Tables,
    rebuilt: Function,
}

impl Legalizer {
    /// The legal form of `global`'s verified body. That is `function` itself if it is legal already.
    pub fn run<'f>(
        &'f mut self,
        module: &Module,
        global: Global,
        function: &'f Function,
        unusual: Option<&[Inst]>,
        features: Features,
    ) -> Result<Legal<'f>> {
        let machine = Machine { module, features };
        if self.survey.finds_legal(machine, global, function, unusual) {
            return Ok(Legal { function, attributes: module.globals[global].attributes() });
        }
        let rebuild = Rebuild::new(machine, global, function, &mut self.rebuilt, &mut self.tables);
        let attributes = rebuild.run(&self.survey).map_err(|error| error.in_global(global))?;
        Ok(Legal { function: &self.rebuilt, attributes })
    }
}
