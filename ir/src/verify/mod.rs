//! Checks structure, types and dominance. Everything after this may rely on them without a check.
//!
//! A body takes one sweep over its rows. The sweep notes the phis, the pads and the uses that it cannot
//! settle at once, and the control-flow graph is built only if there are any.
//!
//! Most rows are *plain*: a load, store, address, `alloca`, branch, `ret`, comparison, extension or arithmetic that is not
//! atomic and has only [common](Type::is_common) types, whose operands are simple constants, arguments, or results from
//! the entry or from further up in the block. So is a `call` with such operands, unless it has flags or bundles, is
//! variadic, `musttail` or `alwaysinline`, or names an intrinsic. The bitcode reader recognizes those as it decodes, so
//! the sweep can skip them, and later stages can too.
//!
//! As in LLVM, two oddities are valid: in an unreachable block a use may come before its definition,
//! and a call need not have the type of the function that it names.

mod attributes;
mod calls;
mod constants;
mod dominance;
mod exceptions;
mod globals;
mod intrinsics;
mod operations;
mod plain;
mod rows;

pub use globals::module;
#[cfg(feature = "bitcode")]
pub(crate) use plain::{CallShapes, is_plain_arithmetic, is_plain_cast, is_plain_comparison, is_special_callee};

use crate::{
    Def, Error, Function, Global, Inst, Module, Opcode, Operation, Program, Result, Type, Value, ensure, error,
    parallel,
};
use alloc::vec::Vec;

/// Verifies function bodies. It remembers what it has checked, so each module needs its own.
#[derive(Default)]
pub struct Verifier {
    constants: constants::Checked,
    attributes: attributes::Checked,
    dominance: dominance::Pending,
    pads: exceptions::Pads,
    switch_cases: Vec<(bool, i64)>,
    unusual: Vec<Inst>,
}

/// The function being verified.
#[derive(Clone, Copy)]
struct Body<'a> {
    module: &'a Module,
    global: Global,
    function: &'a Function,
    result: Type,
}

/// Either all is well, or this is why not.
type Rule = core::result::Result<(), &'static str>;

#[cfg_attr(feature = "speed", inline(always))]
fn require(holds: bool, cause: &'static str) -> Rule {
    if holds { Ok(()) } else { Err(cause) }
}

#[cold]
fn invalid(opcode: Opcode, cause: &str) -> Error {
    error!("invalid `{}`: {cause}", opcode.name())
}

/// Checks the types of an operation that is no call, phi, pad or terminator, before it becomes a row.
#[inline]
pub fn operation(module: &Module, function: &Function, operation: Operation, operands: &[Value]) -> Rule {
    operations::check(module, function, operation.opcode, operation.detail, operation.ty, operands)
}

/// Verifies a module and all its bodies, in parallel. The first error in module order wins.
pub fn program(program: &Program) -> Result<()> {
    module(&program.module)?;
    let bodies = program.bodies.entries().filter_map(|(global, body)| Some((global, body.as_deref()?)));
    let verify = |verifier: &mut Verifier, (global, body)| verifier.function(&program.module, global, body);
    parallel::map(bodies.collect(), Verifier::default, verify).into_iter().collect()
}

impl Verifier {
    /// Verifies the body of `global`, in a module that [`module`] has accepted.
    pub fn function(&mut self, module: &Module, global: Global, function: &Function) -> Result<()> {
        self.decoded(module, global, function, None)
    }

    /// The same for a body that has just been decoded, with the decoder's doubtful rows.
    pub fn decoded(
        &mut self,
        module: &Module,
        global: Global,
        function: &Function,
        doubtful: Option<&[Inst]>,
    ) -> Result<()> {
        self.body(module, global, function, doubtful).map_err(|error| error.in_global(global))
    }

    /// The rows of the last body that may not be plain, in order.
    pub fn unusual_rows(&self) -> &[Inst] {
        &self.unusual
    }

    fn body(&mut self, module: &Module, global: Global, function: &Function, doubtful: Option<&[Inst]>) -> Result<()> {
        let Some((result, parameters, _)) = module.types.as_function(module.globals[global].value_type) else {
            return Err(error!("only a function can have a body"));
        };
        let arguments = function.arguments().iter().map(|&argument| function.ty(argument));
        ensure!(arguments.eq(parameters.iter().copied()), "the body's arguments do not match the function's type");
        ensure!(function.inst_count() > 0, "a function definition needs at least one block");
        for &(_, block) in function.labels() {
            ensure!(function.has_rows(block), "`blockaddress` names a block that does not exist");
            ensure!(block != function.entry(), "`blockaddress` cannot name the entry block");
        }
        for (inst, record) in function.debug_records() {
            ensure!(function.insts().contains(*inst), "a debug record follows the last instruction");
            for &value in &record.values {
                if let Def::Constant(constant) = function.def(value) {
                    self.constants.check(module, constant).map_err(|error| error.at_inst(*inst))?;
                }
            }
        }
        let body = Body { module, global, function, result };
        self.dominance.clear();
        self.pads.clear();
        self.unusual.clear();
        match doubtful.filter(|_| cfg!(feature = "speed")) {
            Some(rows) => self.doubtful_rows(body, rows)?,
            None => self.rows(body)?,
        }
        self.pads.check(function, function.personality(module, global).is_some())?;
        self.dominance.check(function)
    }
}
