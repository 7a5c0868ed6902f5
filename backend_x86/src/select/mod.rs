//! Turns legal IR into machine rows over virtual registers.
//!
//! Rows are selected from last to first, in an order in which every use comes before its definition. Asking
//! for a value's register marks the value as needed. A user that folds a value into its own instruction does
//! not ask, so a pure row that is still unmarked when its turn comes gets no code.
//!
//! Each row's code is written forwards and then turned round, and each block is turned back when the blocks
//! are laid out.
//!
//! Most unoptimized functions take the shorter way in [`direct`], if the build has the `speed` feature.

mod address;
#[cfg_attr(not(feature = "assembler"), path = "asm/absent.rs")]
mod asm;
mod bits;
mod branch;
mod bulk;
mod call;
mod cast;
mod choice;
mod condition;
mod constant;
mod direct;
mod divide;
mod entry;
mod exception;
mod float;
#[cfg(feature = "dwarf")]
pub(crate) mod homes;
mod integer;
mod intrinsic;
mod layout;
mod long_jump;
mod memory;
mod operand;
mod profile;
mod rounding;
mod sharing;
mod stack;
mod state;
mod survey;
mod switch;
mod tail;
mod thread;
mod variadic;
pub(crate) mod vector;
mod x87;

use crate::legalize::Legal;
use crate::machine::*;
use crate::policy::{FramePointer, Policy};
use crate::{Features, Target};
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::{self as ir, Align, Column, Error, Function, Global, Inst, Module, Opcode, Result, Type, Value};

/// More than most functions need. Growing by steps would copy a large function's rows each time.
const ROWS_PER_INSTRUCTION: usize = 2;

/// Scratch space for selecting one function after another.
#[derive(Default)]
pub(crate) struct Selector {
    survey: survey::Survey,
    profile: profile::Profile,
    layout: layout::Layout,
    sharing: sharing::Sharing,
    constants: constant::Constants,
    switches: switch::Switches,
    signature: entry::Signature,
    type_ids: exception::TypeIds,
    statements: asm::Statements,
    direct: direct::Tables,
    /// The code of every block, backwards.
    rows: Vec<Row>,
    /// Small blocks that are only ever jumped to, forwards.
    asides: Vec<Row>,
    /// Each block's part of `rows` and of `asides`.
    code: Column<ir::Block, [Range<u32>; 2]>,
}

/// The selection of one function.
struct Select<'a> {
    target: &'a Target<'a>,
    module: &'a Module,
    global: Global,
    function: &'a Function,
    policy: Policy,
    tables: &'a mut Selector,
    out: &'a mut MachineFunction,
    stack: stack::Stack,
    /// The row that is being selected, its block, and the block that will follow that in the code.
    inst: Inst,
    block: ir::Block,
    next: Option<ir::Block>,
    /// Flags have been set for a row that is still to come, so operands must be made without changing them.
    flags_live: bool,
    /// Only this row is being selected, for the direct pass, which has seen to the moves on its edges.
    is_isolated: bool,
    /// The first refusal. Selection goes on regardless, so that few routines need return a `Result`.
    error: Option<Error>,
}

/// What the rows that have been selected name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Registers {
    Virtual,
    Physical,
}

impl Selector {
    /// Storage that is free until the next function. The later stages share it, so that a large function takes less.
    pub fn spare_rows(&mut self) -> &mut Vec<Row> {
        &mut self.rows
    }

    pub fn forget_globals(&mut self) {
        self.direct.calls.forget_callees();
    }

    pub fn run(
        &mut self,
        target: &Target<'_>,
        global: Global,
        legal: &Legal<'_>,
        policy: Policy,
        out: &mut MachineFunction,
    ) -> Result<Registers> {
        if cfg!(feature = "speed")
            && !policy.goal.optimizes()
            && self.start(target, global, legal, policy, out)?.directly()
        {
            return Ok(Registers::Physical);
        }
        self.direct.opening_rows = None;
        self.code.reset(legal.function.block_count(), [0..0, 0..0]);
        let mut select = self.start(target, global, legal, policy, out)?;
        select.survey();
        select.plan_stack();
        select.share_slots();
        select.lay_out();
        select.tables.rows.reserve(ROWS_PER_INSTRUCTION * legal.function.inst_count());
        for position in (0..select.tables.survey.order.len()).rev() {
            select.select_block(select.tables.survey.order[position]);
        }
        select.assemble_statements();
        select.join_blocks();
        select.finish_frame();
        select.error.map_or(Ok(Registers::Virtual), Err)
    }

    fn start<'a>(
        &'a mut self,
        target: &'a Target<'a>,
        global: Global,
        legal: &Legal<'a>,
        policy: Policy,
        out: &'a mut MachineFunction,
    ) -> Result<Select<'a>> {
        let (module, function) = (target.module, legal.function);
        out.clear();
        out.goal = policy.goal;
        out.features = policy.features;
        let usual_align = Align::at_least(if policy.goal == Goal::Size { 2 } else { 16 });
        out.align = module.globals[global].align.unwrap_or(Align::ONE).max(usual_align);
        out.blocks.resize(function.block_count(), BlockData::default());
        self.rows.clear();
        self.asides.clear();
        self.statements = asm::Statements::default();
        self.constants.clear(function);
        self.type_ids.clear();
        let mut select = Select {
            target,
            module,
            global,
            function,
            policy,
            tables: self,
            out,
            stack: stack::Stack::default(),
            inst: Inst::at(0),
            block: function.entry(),
            next: None,
            flags_live: false,
            is_isolated: false,
            error: None,
        };
        select.assign_parameters(legal.attributes)?;
        Ok(select)
    }
}

/// The machine block that an IR block starts with.
#[inline]
fn start_of(block: ir::Block) -> Block {
    Block::at(block.number())
}

/// The register that the row which defines `value` writes.
#[cfg_attr(feature = "speed", inline(always))]
fn own_register(value: Value) -> Reg {
    Virtual::at(value.number()).into()
}

impl Select<'_> {
    fn select_block(&mut self, block: ir::Block) {
        self.block = block;
        self.next = self.tables.layout.next(block);
        let (rows_start, asides_start) = (self.tables.rows.len() as u32, self.tables.asides.len() as u32);
        let mut rows = self.function.rows(block);
        match self.find_tail_call(block) {
            Some(call) => {
                rows = ir::Run::new(rows.indices().start, call.number() as usize);
                self.backwards(call, |this| this.call(call, true));
            }
            None => {
                let terminator = rows.next_back().expect("a block has a terminator");
                self.backwards(terminator, |this| this.terminator(terminator));
            }
        }
        self.backwards(self.inst, Self::hoisted_constants);
        let first = self.function.phis(block).count();
        for inst in ir::Run::<Inst>::new(rows.indices().start + first, rows.indices().end).rev() {
            self.backwards(inst, |this| this.select(inst));
        }
        self.backwards(Inst::at(rows.indices().start as u32), |this| {
            this.open_block();
            if this.owes_thread_variables() {
                this.find_thread_variables(|_| ());
            }
        });
        self.tables.code[block] =
            [rows_start..self.tables.rows.len() as u32, asides_start..self.tables.asides.len() as u32];
    }

    /// Puts what `write` emits for `inst` in front of all that has been emitted so far.
    #[cfg_attr(feature = "speed", inline(always))]
    fn backwards(&mut self, inst: Inst, write: impl FnOnce(&mut Self)) {
        self.inst = inst;
        self.flags_live = false;
        let start = self.tables.rows.len();
        write(self);
        if self.tables.rows.len() > start + 1 {
            self.tables.rows[start..].reverse();
        }
    }

    fn open_block(&mut self) {
        let (function, block) = (self.function, self.block);
        self.label(start_of(block));
        if block == function.entry() {
            return self.receive_parameters();
        }
        let first = Inst::at(self.inst.number() + function.phis(block).count() as u32);
        let is_pad = function.opcode(first) == Opcode::LandingPad;
        if self.target.tracks_branches && (is_pad || self.tables.survey.is_labelled(block)) {
            self.emit(Row::of(Op::Endbr64));
        }
        if is_pad {
            self.landing_pad(first);
        }
        self.receive_phis();
    }

    /// Selects a row that is neither a phi nor a terminator.
    #[cfg_attr(feature = "speed", inline(always))]
    fn select(&mut self, inst: Inst) {
        use Opcode::*;
        let opcode = self.function.opcode(inst);
        match opcode {
            Store => self.store(inst),
            Load => self.load(inst),
            Call if self.owes_thread_variables() && self.function.intrinsic(inst).is_none() => {
                self.find_thread_variables(|this| this.any_call(inst));
            }
            Call => self.any_call(inst),
            Fence => self.fence(self.function.detail(inst)),
            CmpXchg => self.compare_exchange(inst),
            AtomicRmw => self.atomic_update(inst),
            _ => {
                if let Some(dest) = self.function.dest(inst)
                    && self.is_needed(own_register(dest))
                {
                    self.pure(inst, opcode, dest);
                }
            }
        }
    }

    fn pure(&mut self, inst: Inst, opcode: Opcode, dest: Value) {
        use Opcode::*;
        let (dst, ty) = (own_register(dest), self.function.ty(dest));
        let on_vectors = !ty.is_simple() && self.module.types.as_vector(ty).is_some();
        match opcode {
            Freeze => self.freeze(inst, dst),
            BitCast => self.bit_cast(inst, dst),
            Select if self.function.ty(self.function.operand(inst, 0)) == Type::I1 => self.choose(inst, dst),
            _ if on_vectors || opcode == ExtractElement => self.vector(inst, dst),
            Gep => self.element_address(inst, dst),
            Add | Sub | Mul | And | Or | Xor => self.arithmetic(inst, dst),
            Shl | LShr | AShr => self.shift(inst, dst),
            UDiv | SDiv | URem | SRem => self.divide(inst, dst),
            ICmp | FCmp => self.comparison(inst, dst),
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr | AddrSpaceCast => self.integer_cast(inst, dst),
            FAdd | FSub | FMul | FDiv | FNeg | FPToUI | FPToSI | UIToFP | SIToFP | FPTrunc | FPExt => {
                self.floating(inst, dst);
            }
            Alloca => self.alloca(inst, dst),
            _ => self.refuse_opcode(inst),
        }
    }

    fn finish_frame(&mut self) {
        self.finish_stack();
        self.name_personality();
        let (policy, frame) = (self.policy, &mut self.out.frame);
        frame.frame_pointer |= policy.frame_pointer == FramePointer::Always
            || (policy.frame_pointer == FramePointer::UnlessLeaf && frame.calls);
        frame.red_zone = policy.red_zone;
        frame.probe_interval = policy.probe_interval;
        frame.naked = policy.naked;
        (frame.wiped, frame.wipes_x87) = (policy.wiped, policy.wipes_x87);
        frame.unwind_table = policy.unwind_table || self.out.exceptions.personality.is_some();
        frame.branch_target = policy.branch_target && self.target.tracks_branches;
        frame.return_thunk = policy.return_thunk.then(|| self.target.symbol(b"__x86_return_thunk"));
        if let Some(cause) = policy.without_vectors {
            self.refuse_vectors(cause);
        }
    }

    #[cold]
    fn refuse_vectors(&mut self, cause: &str) {
        let is_vector = |reg: &Reg| match reg.as_virtual() {
            Some(number) => self.out.classes[number] != Class::Int,
            None => reg.is_some() && reg.is_vector(),
        };
        if self.out.rows.iter().any(|row| is_vector(&row.dst) || row.sources().iter().any(is_vector)) {
            self.error.get_or_insert(ir::error!("floating point and vectors are not supported with `{cause}`"));
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn emit(&mut self, row: Row) {
        self.tables.rows.push(row.mark(Mark::at(self.inst.number())));
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn optimizing(&self) -> bool {
        self.policy.goal.optimizes()
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn has(&self, features: Features) -> bool {
        self.policy.features.contains(features)
    }

    #[cold]
    fn refuse(&mut self, error: Error) {
        self.error.get_or_insert(error.at_inst(self.inst));
    }

    #[cold]
    fn refuse_opcode(&mut self, inst: Inst) {
        self.refuse(ir::error!("cannot generate code for `{}`", self.function.opcode(inst).name()));
    }

    /// The value of `result`, or nothing after noting its error.
    #[inline]
    fn unless_refused<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.refuse(error)).ok()
    }
}
