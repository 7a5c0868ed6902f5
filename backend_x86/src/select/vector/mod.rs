//! Operations on vectors.
//!
//! A [`Recipe`] lists the instructions for one operation, and an operation is legal exactly if it has one. What
//! defines an operand may make a recipe shorter, but never decides whether there is one, because the legalizer asks
//! before the operands have their final form.

mod arithmetic;
mod builtin;
mod cast;
mod compare;
mod intrinsic;
mod lanes;
mod pairs;
mod recipe;
mod shift;
mod shuffle;

use super::Select;
use crate::Features;
use crate::machine::*;
use pilaster_ir::{Function, Inst, Module, Opcode, Operation, SmallVec, Value};
use recipe::{Recipe, Source, Step};

/// Whether the selector takes an operation whose types are legal and include a vector.
pub fn has_native_form(
    module: &Module,
    function: &Function,
    features: Features,
    operation: Operation,
    operands: &[Value],
) -> bool {
    operation.opcode == Opcode::ShuffleVector
        || Recipe::new(module, function, features).plan(operation, operands).is_some()
}

impl Select<'_> {
    pub(super) fn vector(&mut self, inst: Inst, dst: Reg) {
        if !cfg!(feature = "simd") {
            return self.refuse_opcode(inst);
        }
        let mut recipe = Recipe::new(self.module, self.function, self.policy.features);
        match recipe.plan(self.function.operation(inst), self.function.operands(inst)) {
            Some(result) => self.follow(&recipe, result, dst),
            None => self.refuse_opcode(inst),
        }
    }

    /// An intrinsic on vectors whose result is needed, or that touches memory.
    pub(super) fn vector_intrinsic(&mut self, inst: Inst) {
        self.vector(inst, self.result_or_none(inst));
    }

    fn result_or_none(&self, inst: Inst) -> Reg {
        if self.function.dest(inst).is_some() { self.result_part(inst, 0) } else { Reg::NONE }
    }

    fn follow(&mut self, recipe: &Recipe<'_>, result: Source, dst: Reg) {
        let mut results = SmallVec::<[Reg; 8]>::new();
        let last = recipe.steps.len().checked_sub(1).map(|last| Source::Step(last as u8));
        let needed = recipe.needed_steps(result);
        for (step, &is_needed) in recipe.steps.iter().zip(&needed) {
            if !is_needed {
                results.push(Reg::NONE);
                continue;
            }
            let mut row = self.step_row(recipe, step, &results);
            row.dst = match last == Some(result) && results.len() + 1 == recipe.steps.len() {
                true => dst,
                false => self.temporary(step.class),
            };
            self.emit(row);
            results.push(row.dst);
        }
        if last == Some(result) {
            return;
        }
        let class = self.out.classes[dst.as_virtual().expect("a result is virtual")];
        let row = match result {
            Source::None => Row::of(Op::Zero),
            Source::Value(value) if self.class(value) == class => return self.move_into(dst, value),
            Source::Value(value) => {
                let size = if class == Class::Float {
                    self.size_of(self.function.result_type(self.inst))
                } else {
                    self.size(value)
                };
                let size = size.min(class.size());
                match self.load_within(value, size) {
                    Some(address) => Row::new(Op::vector_load(size), size).rm(address),
                    None => Row::new(Op::Movaps, Size::B16).rm(self.reg(value)),
                }
            }
            _ => Row::new(Op::Movaps, class.size().max(Size::B16)).rm(self.source_register(recipe, result, &results)),
        };
        self.emit(row.dst(dst));
    }

    fn step_row(&mut self, recipe: &Recipe<'_>, step: &Step, results: &[Reg]) -> Row {
        let may_read_memory = !step.op.form().intersects(Form::REGISTER_RM);
        let rm = match step.rm {
            Source::None => Rm::NONE,
            Source::Memory(pointer) => self.memory(pointer),
            Source::Constant(index) if may_read_memory => {
                let bytes = recipe.constant_bytes(index);
                let data = self.pooled_vector(bytes);
                self.constant_rm(data, Size::within(bytes.len() as u64))
            }
            Source::Value(value) if may_read_memory && recipe.mentions(value) == 1 => self.vector_rm(value, step.reads),
            source => self.source_register(recipe, source, results).into(),
        };
        let [a, b] = [step.a, step.b].map(|source| self.source_register(recipe, source, results));
        self.with_third(Row::new(step.op, step.size).a(a).rm(rm).imm(step.imm), b)
    }

    /// Gives `row` a third source, which before AVX is always in `xmm0`.
    fn with_third(&mut self, row: Row, b: Reg) -> Row {
        if !b.is_some() || row.op.form().intersects(Form::VEX_ONLY) {
            return row.b(b);
        }
        self.emit(Row::copy(Size::B16, Reg::xmm(0), b));
        row.reads(Reg::xmm(0).bit())
    }

    fn source_register(&mut self, recipe: &Recipe<'_>, source: Source, results: &[Reg]) -> Reg {
        match source {
            Source::None | Source::Memory(_) => Reg::NONE,
            Source::Value(value) => self.reg(value),
            Source::Step(index) => results[usize::from(index)],
            Source::Constant(index) => {
                let bytes = recipe.constant_bytes(index);
                let size = Size::within(bytes.len() as u64);
                let data = self.pooled_vector(bytes);
                let class = recipe::class_of_size(size);
                self.vector_before_loop(data, size, class)
                    .unwrap_or_else(|| self.define(class, Row::new(Op::Movups, size).rm(data)))
            }
        }
    }

    fn constant_rm(&mut self, data: Rm, size: Size) -> Rm {
        let register = (size >= Size::B16).then(|| self.vector_before_loop(data, size, recipe::class_of_size(size)));
        register.flatten().map_or(data, Rm::from)
    }

    /// `value` as the r/m operand of an instruction that reads `size` bytes of memory.
    fn vector_rm(&mut self, value: Value, size: Size) -> Rm {
        if self.function.is_constant(value) && self.class(value) != Class::Int && self.size(value) >= size {
            let data = self.pooled(value);
            return self.constant_rm(data, self.size(value));
        }
        self.load_within(value, size).unwrap_or_else(|| self.reg(value).into())
    }

    /// Where the first `size` bytes of `value` are loaded from, if the current row may load them itself.
    fn load_within(&mut self, mut value: Value, size: Size) -> Option<Rm> {
        if let Some([source]) = self.absorb(value, Opcode::BitCast) {
            value = source;
        }
        if let Some([_, element, index]) = self.absorb(value, Opcode::InsertElement)
            && self.function.as_int(index) == Some(0)
        {
            value = element;
        }
        let load = self.foldable_load(value).filter(|_| self.size(value) >= size)?;
        Some(self.memory(self.function.operand(load, 0)))
    }
}
