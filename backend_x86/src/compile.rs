//! One function, from verified IR to bytes.

use crate::Target;
use crate::allocate::Allocator;
#[cfg(feature = "dwarf")]
use crate::debug::{Recorder, dwarf};
use crate::encode::Encoder;
use crate::legalize::Legalizer;
use crate::machine::{MachineFunction, Op};
use crate::object::Piece;
use crate::policy::Policy;
use crate::select::{Registers, Selector};
use crate::statepoints;
use crate::tidy::Tidier;
use pilaster_ir::{AttributeSet, Column, Function, Global, Inst, Result, ensure};

/// One worker's scratch space. It serves one [`Target`], unless [`FunctionCompiler::forget_globals`] is called between.
#[derive(Default)]
pub struct FunctionCompiler {
    policies: Column<AttributeSet, Option<Policy>>,
    legalizer: Legalizer,
    selector: Selector,
    machine: MachineFunction,
    allocator: Allocator,
    tidier: Tidier,
    encoder: Encoder,
    #[cfg(feature = "dwarf")]
    recorder: Option<Recorder>,
}

/// What a function's code does with the stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackUse {
    /// From the return address down, without what is allocated at run time.
    pub frame_bytes: u64,
    pub spills: u64,
    pub reloads: u64,
}

impl FunctionCompiler {
    /// Compiles `global`, whose body is `function`. `unusual` are its rows that are not plain, if they are known.
    /// `finished` hears the name of each stage as it ends, and the number of rows that it leaves.
    pub fn compile(
        &mut self,
        target: &Target<'_>,
        global: Global,
        function: &Function,
        unusual: Option<&[Inst]>,
        finished: &mut dyn FnMut(&'static str, usize),
    ) -> Result<Piece> {
        let policy = self.policy(target, global)?;
        let lowered =
            target.module.uses_statepoints(global).then(|| statepoints::lower(target.module, function)).transpose()?;
        let (source, unusual) = lowered.as_ref().map_or((function, unusual), |lowered| (lowered, None));
        let legal = self.legalizer.run(target.module, global, source, unusual, policy.features)?;
        finished("legalize", legal.function.inst_count());
        let registers = self.selector.run(target, global, &legal, policy, &mut self.machine).map_err(|error| {
            // A row of the legal form says nothing about the input.
            if core::ptr::eq(legal.function, function) { error } else { pilaster_ir::error!("{error}") }
        })?;
        #[cfg(feature = "dwarf")]
        let described = target.debug.as_ref().and_then(|format| {
            let subprogram = dwarf::subprogram(target.module, function)?;
            let recorder = self.recorder.get_or_insert_with(|| Recorder::new(format));
            recorder.watch(legal.function, &self.selector, &mut self.machine);
            Some((recorder, subprogram))
        });
        finished("select", self.machine.rows.len());
        if registers == Registers::Virtual {
            self.allocator.checked = target.checks_allocation;
            self.allocator.run(&mut self.machine, self.selector.spare_rows())?;
            finished("allocate", self.machine.rows.len());
            self.tidier.run(&mut self.machine, self.selector.spare_rows());
            finished("tidy", self.machine.rows.len());
        }
        let piece = self.encoder.run(&self.machine)?;
        finished("encode", self.machine.rows.len());
        #[cfg(feature = "dwarf")]
        if let Some((recorder, subprogram)) = described {
            let stages = (&self.selector, &self.machine, &self.encoder);
            let piece = recorder.describe(target, (subprogram, legal.function), stages, piece);
            finished("describe", self.machine.rows.len());
            return Ok(piece);
        }
        Ok(piece)
    }

    /// Readies it for another target whose module has the same interned tables. Whatever is remembered by [`Global`], or
    /// depends on the target, must be dropped here.
    pub fn forget_globals(&mut self) {
        self.policies.clear();
        self.selector.forget_globals();
    }

    /// The rows of the function that was compiled last.
    pub fn machine_function(&self) -> &MachineFunction {
        &self.machine
    }

    /// Of the function that was compiled last.
    pub fn stack_use(&self) -> StackUse {
        let count = |op| self.machine.rows.iter().filter(|row| row.op == op).count() as u64;
        StackUse { frame_bytes: self.encoder.frame_bytes(), spills: count(Op::Spill), reloads: count(Op::Reload) }
    }

    fn policy(&mut self, target: &Target<'_>, global: Global) -> Result<Policy> {
        let (module, data) = (target.module, &target.module.globals[global]);
        if let Some(rare) = &data.rare {
            ensure!(
                rare.gc.is_none() || module.uses_statepoints(global),
                "the only `gc` strategies that are supported are statepoint-example and coreclr"
            );
            ensure!(rare.prefix.is_none() && rare.prologue.is_none(), "`prefix` and `prologue` data are not supported");
        }
        let set = module.attributes[data.attributes()].function;
        Ok(match self.policies.grown_to(set, None) {
            Some(policy) => *policy,
            unknown => *unknown.insert(Policy::new(module, &module.attributes[set], target.goal)?),
        })
    }
}
