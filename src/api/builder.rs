//! Writing a function's body, one block after another.
//!
//! Each row's types are checked as it comes. The verifier runs at the end only if some row has further rules, or has an
//! operand that was made neither in its own block nor in the entry. A debug build runs it anyway.

use super::handles::{Scope, Stamp};
use super::sink::Sink;
use super::variables::Variables;
use super::{Block, Build, Error, Flags, Global, Module, Opcode, Result, Type, Value, Variable};
use pilaster_ir::{self as ir, Build as _, Entity};
use std::ops::Range;

const ENTRY: ir::Block = ir::Block::at(0);

/// Writes the body of one function, with the constructors of [`Build`], and ends with [`finish`](Self::finish).
///
/// It starts in the entry block. A block is filled up to its terminator before the next is begun, and the code is laid
/// out in that order. A block can be jumped to before it is filled.
#[must_use = "the function has no body until `finish`"]
pub struct Builder<'m> {
    module: &'m mut Module,
    module_stamp: Stamp,
    global: ir::Global,
    stamp: Stamp,
    function: Box<ir::Function>,
    variables: Box<Variables>,
    /// The block that is being filled, or was last.
    block: ir::Block,
    is_terminated: bool,
    flags: Flags,
    /// The numbers of the values that were made after the entry and before the current block.
    distant: Range<usize>,
    needs_verifier: bool,
}

impl Module {
    /// Starts the body of a function that has been [declared](Self::declare).
    pub fn define(&mut self, function: Global) -> Result<Builder<'_>> {
        let (tables, global) = (self.tables(), self.tables().function(function)?);
        ensure!(!tables.module.globals[global].has_body(), "@{} is defined already", tables.name(global));
        let state = self.state_mut();
        let mut function = state.new_body();
        let module = &state.program.module;
        for &ty in module.types.as_function(module.globals[global].value_type).map_or(&[][..], |ty| ty.1) {
            function.add_argument(ty);
        }
        let mut variables = state.scratch.variables.take().unwrap_or_default();
        variables.clear();
        state.unfinished.push(global);
        let (block, module_stamp, stamp) = (function.add_block(), state.stamp, Stamp::fresh());
        let (flags, needs_verifier) = (Flags::NONE, state.is_parsed);
        Ok(Builder {
            module: self,
            module_stamp,
            global,
            stamp,
            function,
            variables,
            block,
            is_terminated: false,
            distant: 0..0,
            needs_verifier,
            flags,
        })
    }
}

impl Builder<'_> {
    /// The module, to declare or define what the body turns out to need. Once it has been exchanged for another, the builder gives errors.
    pub fn module(&mut self) -> &mut Module {
        self.module
    }

    /// The block that is being filled, or that the last terminator ended.
    pub fn current_block(&self) -> Block {
        self.scope().wrap_block(self.block)
    }

    /// Whether the current block has its terminator, as after a `return` in the source.
    pub fn is_terminated(&self) -> bool {
        self.is_terminated
    }

    /// Goes on with `block`, which is still empty. The current block must have its terminator.
    pub fn switch_to(&mut self, block: Block) -> Result<()> {
        let block = self.scope().block(block)?;
        self.check_terminated()?;
        if self.function.has_rows(block) {
            return Err(self.scope().error(format_args!("block {} has been filled already", block.number())));
        }
        let count = self.function.value_count();
        self.distant = if self.block == ENTRY { count } else { self.distant.start }..count;
        (self.block, self.is_terminated) = (block, false);
        Ok(())
    }

    /// A local variable that any block may [`set`](Self::set) and [`get`](Self::get). It takes no memory: the builder
    /// places the phis. The name is for error messages.
    pub fn variable(&mut self, name: &str, ty: Type) -> Result<Variable> {
        let ty = self.module.tables().sized(ty).map_err(|error| self.scope().place(error))?;
        Ok(Variable { raw: self.variables.declare(name, ty), stamp: self.stamp })
    }

    /// Assigns `value`, which must have the variable's type.
    pub fn set(&mut self, variable: Variable, value: Value) -> Result<()> {
        let variable = self.check_variable(variable)?;
        let what = format_args!("the variable `{}`", self.variables.name(variable));
        let value = self.scope().operand_of(value, self.variables.ty(variable), what)?;
        self.note_uses(&[value]);
        self.variables.set(variable, self.block, value);
        Ok(())
    }

    /// What the variable holds here. If some way to this point never sets it, [`finish`](Self::finish) fails.
    pub fn get(&mut self, variable: Variable) -> Result<Value> {
        let variable = self.check_variable(variable)?;
        Ok(Value { raw: self.variables.get(variable, self.block, &mut self.function), stamp: self.stamp })
    }

    /// Places the phis, verifies the body and gives it to the function.
    ///
    /// If this fails or is never called, the module cannot be compiled until the function has been defined anew.
    pub fn finish(mut self) -> Result<()> {
        self.scope().check_module()?;
        self.check_terminated()?;
        let function = &self.function;
        let successors = |block| function.successors(block);
        let empty = function.blocks().flat_map(successors).find(|&&target| !function.has_rows(target));
        if let Some(empty) = empty {
            return Err(self
                .scope()
                .error(format_args!("block {} is jumped to, but was never filled", empty.number())));
        }
        let (global, state) = (self.global, self.module.state_mut());
        let module = &state.program.module;
        let placed = self.variables.place(module, &mut self.function, &mut state.scratch.edit);
        placed.map_err(|error| error.within(module, global))?;
        let tables = super::handles::Tables { module, stamp: state.stamp };
        let scope =
            Scope { tables, global, function: &self.function, stamp: self.stamp, original: None, is_exchanged: false };
        ensure!(state.program.bodies[global].is_none(), "@{} is defined already", tables.name(global));
        if self.needs_verifier {
            scope.verify(&mut state.scratch.verifier)?;
        }
        debug_assert!(scope.verify(&mut state.scratch.verifier).is_ok());

        if let ir::GlobalKind::Function { defined, .. } = &mut state.program.module.globals[global].kind {
            *defined = true;
        }
        state.unfinished.retain(|&other| other != global);
        *state.body_stamps.grown_to(global, Stamp::NONE) = self.stamp;
        state.wear += self.function.inst_count() + self.function.value_count();
        state.program.bodies[global] = Some(self.function);
        state.scratch.variables = Some(self.variables);
        Ok(())
    }

    #[inline]
    fn note_uses(&mut self, values: &[ir::Value]) {
        let is_doubtful =
            |&value: &ir::Value| self.distant.contains(&value.index()) && !self.function.is_constant(value);
        self.needs_verifier |= values.iter().any(is_doubtful);
    }

    fn check_terminated(&self) -> Result<()> {
        match self.is_terminated {
            true => Ok(()),
            false => Err(self.scope().error(format_args!("block {} has no terminator", self.block.number()))),
        }
    }

    #[inline]
    fn check_open(&self) -> Result<()> {
        if self.is_terminated { Err(self.closed()) } else { Ok(()) }
    }

    #[cold]
    fn closed(&self) -> Error {
        self.scope().error(format_args!("block {} has its terminator; switch to another", self.block.number()))
    }

    fn check_variable(&self, variable: Variable) -> Result<usize> {
        if variable.stamp != self.stamp {
            return Err(self.scope().error("the variable belongs to another function"));
        }
        self.check_open().map(|()| variable.raw)
    }
}

impl Build for Builder<'_> {}

impl Sink for Builder<'_> {
    #[inline]
    fn scope(&self) -> Scope<'_> {
        let (tables, global, stamp) = (self.module.tables(), self.global, self.stamp);
        let is_exchanged = tables.stamp != self.module_stamp;
        Scope { tables, global, function: &self.function, stamp, original: None, is_exchanged }
    }

    #[inline]
    fn parts(&mut self) -> (&ir::Module, &mut ir::Function) {
        (self.module.tables().module, &mut self.function)
    }

    #[inline]
    fn next_flags(&mut self) -> &mut Flags {
        &mut self.flags
    }

    fn new_block(&mut self) -> ir::Block {
        self.function.add_block()
    }

    fn new_slot(&mut self, allocation: ir::Allocation) -> ir::Value {
        self.variables.slot(allocation, &mut self.function)
    }

    fn place(
        &mut self,
        operation: ir::Operation,
        operands: &[ir::Value],
        targets: &[ir::Block],
    ) -> Result<Option<ir::Value>> {
        self.check_open()?;
        if targets.contains(&ENTRY) && operation.opcode.is_terminator() {
            return Err(self.scope().error("nothing may branch to the entry block"));
        }
        self.is_terminated = operation.opcode.is_terminator();
        self.note_uses(operands);
        self.needs_verifier |= match operation.opcode {
            Opcode::Br | Opcode::CondBr | Opcode::Ret | Opcode::Unreachable => false,
            Opcode::Call => operation.detail != ir::CallSite::PLAIN.into(),
            opcode => opcode.has_targets() || opcode == Opcode::LandingPad,
        };
        let mut rows = ir::Builder::new(self.module.tables().module, &mut self.function, self.block);
        Ok(rows.emit(operation, operands, targets))
    }

    fn note_intrinsic(&mut self, name: &str) {
        let state = self.module.state_mut();
        (state.needs_essentials, self.needs_verifier) = (true, true);
        if name.starts_with("coro.") {
            // The constant would make the next module look as if it had coroutines.
            state.wear_out();
        }
    }
}
