//! Inline assembly.
//!
//! Every operand gets a physical register here, so that to the allocators a statement is one [`Op::Bytes`] row between
//! copies, like a call. The texts wait until the function is selected, and are then assembled in program order.

mod builtin;
mod constraint;
mod plan;
mod template;

use super::survey::class_of;
use super::{Select, start_of};
use crate::assemble::{Assembler, Dialect};
use crate::machine::*;
use crate::object::Symbol;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use constraint::Role;
use pilaster_ir::{self as ir, ConstantKind, Def, InlineAsm, Inst, Label, Opcode, Result, Type, ensure};
use plan::{Operand, Place, Plan};
use template::{Binding, Template, half_move, staging};

/// The statements of one function that have any text.
#[derive(Default)]
pub(super) struct Statements {
    texts: Vec<(Inst, u32, Dialect, Vec<u8>)>,
    bindings: Vec<(String, Binding)>,
}

/// What must be in each physical register when a statement starts.
type Inputs = Vec<(Reg, Reg)>;

impl<'a> Select<'a> {
    /// A `call`, `invoke` or `callbr` of assembly. For a `callbr` this also ends the block.
    pub(super) fn inline_assembly(&mut self, inst: Inst) {
        let (module, function) = (self.module, self.function);
        let Def::Constant(callee) = function.def(function.call(inst).callee) else { unreachable!("it calls assembly") };
        let ConstantKind::InlineAsm(assembly) = &module.constants[callee].kind else {
            unreachable!("it calls assembly")
        };
        let outcome = self.statement(inst, assembly);
        self.unless_refused(outcome);
        if function.opcode(inst) == Opcode::CallBr {
            self.leave_to(function.targets(inst)[0]);
        }
    }

    fn statement(&mut self, inst: Inst, assembly: &InlineAsm) -> Result<()> {
        let (module, function) = (self.module, self.function);
        let mut plan = self.plan(inst, module.text(assembly.constraints))?;
        plan.assign()?;
        let keeps_frame_pointer = plan.clobbers.has(Reg::RBP) && !self.policy.naked;
        let mut inputs = Inputs::new();
        let pointees = self.locate_operands(&mut plan, &mut inputs, !keeps_frame_pointer)?;
        self.supply_inputs(&plan, &pointees, &mut inputs);

        let jumps = if function.opcode(inst) == Opcode::CallBr { &function.targets(inst)[1..] } else { &[] };
        let arrivals = Vec::from_iter(jumps.iter().map(|&target| self.arrival(&plan, &pointees, target)));
        let labels = plan.operands.iter_mut().filter(|operand| operand.constraint.role == Role::Label);
        for (operand, &block) in labels.zip(&arrivals) {
            // The IR counts its own labels up from zero.
            let label = Label::at(i32::MAX as u32 - block.number());
            self.out.labels.push((label, block));
            operand.place = Place::Label(Symbol::Label(self.global, label));
        }
        let blob = self.out.blobs.len() as u32;
        self.out.blobs.push(Blob::default());
        self.write_text(inst, blob, assembly, &plan, keeps_frame_pointer)?;

        inputs.retain(|input| input.0 != Reg::RSP);
        let reads = inputs.iter().fold(RegSet::NONE, |reads, input| reads | input.0.bit());
        for (physical, source) in inputs {
            self.emit(Row::copy(
                self.out.classes[source.as_virtual().expect("it is virtual")].size(),
                physical,
                source,
            ));
        }
        let writes = (plan.clobbers | plan.outputs).without(RegSet::STACK);
        self.emit(Row::of(Op::Bytes).imm(blob as i32).reads(reads).writes(writes));
        self.unwind_edge(inst);
        if !arrivals.is_empty() {
            self.edges(arrivals);
        }
        self.collect_outputs(&plan, &pointees);
        Ok(())
    }

    /// Gives memory operands their final form. Returns the memory that each operand's value is in, if it is in any.
    fn locate_operands(
        &mut self,
        plan: &mut Plan<'_>,
        inputs: &mut Inputs,
        may_use_frame_pointer: bool,
    ) -> Result<Vec<Rm>> {
        let mut pointees = Vec::new();
        for index in 0..plan.operands.len() {
            let operand = plan.operands[index];
            let is_in_memory = matches!(operand.place, Place::Memory(_));
            let pointee = match operand.argument.filter(|_| operand.is_pointer) {
                // A statement may take the address of its operand, so a thread-local one must not be behind `fs`.
                Some(pointer) if self.function.ty(pointer) == Type::PTR => self.address(pointer),
                Some(pointer) => self.memory(pointer),
                None if is_in_memory => {
                    let size = self.size_of(operand.ty);
                    self.out.add_slot(self.module.types.size(operand.ty) as u32, size.slot_align()).into()
                }
                None => Rm::NONE,
            };
            pointees.push(pointee);
            if is_in_memory {
                plan.operands[index].place =
                    Place::Memory(self.spellable(plan, inputs, pointee, may_use_frame_pointer)?);
            }
        }
        Ok(pointees)
    }

    /// The same memory, as a slot, a symbol or a physical register, with an offset.
    fn spellable(
        &mut self,
        plan: &mut Plan<'_>,
        inputs: &mut Inputs,
        memory: Rm,
        may_use_frame_pointer: bool,
    ) -> Result<Rm> {
        let is_simple = !memory.index.is_some() && memory.via == Via::Direct;
        let (base, offset) = match memory.kind {
            RmKind::Slot if is_simple && may_use_frame_pointer => {
                self.out.frame.frame_pointer = true;
                return Ok(memory);
            }
            RmKind::Global if is_simple && !memory.base.is_some() => return Ok(memory),
            RmKind::Plain if is_simple && memory.base.as_virtual().is_some() => (memory.base, memory.offset),
            _ => {
                let mut address = memory;
                address.segment = Segment::None;
                (self.define(Class::Int, Row::new(Op::Lea, Size::B8).rm(address)), 0)
            }
        };
        let physical = match inputs.iter().find(|input| input.1 == base) {
            Some(input) => input.0,
            None => {
                let physical = plan.take(constraint::GENERAL, true, false)?;
                inputs.push((physical, base));
                physical
            }
        };
        let mut spelled = Rm::at(physical).plus(offset);
        spelled.segment = memory.segment;
        Ok(spelled)
    }

    /// Puts inputs in memory and on the x87 stack, and lists those for registers.
    fn supply_inputs(&mut self, plan: &Plan<'_>, pointees: &[Rm], inputs: &mut Inputs) {
        for (index, operand) in plan.operands.iter().enumerate() {
            let Some(argument) = operand.argument.filter(|_| !operand.is_output()) else { continue };
            match plan.register(operand) {
                Some(low) if let Some(high) = plan.high_word(operand) => {
                    let whole = self.reg(argument);
                    let exchanged = self.define(Class::Vector128, Row::new(Op::Pshufd, Size::B16).rm(whole).imm(0x4e));
                    for (physical, lanes) in [(low, whole), (high, exchanged)] {
                        inputs
                            .push((physical, self.define(Class::Int, Row::new(Op::MovFromVector, Size::B8).a(lanes))));
                    }
                }
                Some(physical) => {
                    let source = if operand.is_pointer {
                        let loaded = self.temporary(class_for(physical, self.size_of(operand.ty)));
                        self.load_from(loaded, self.carrier(physical, operand), pointees[index]);
                        loaded
                    } else {
                        let source = self.reg(argument);
                        self.in_class(source, class_for(physical, self.size_of(operand.ty)), operand)
                    };
                    inputs.push((physical, source));
                }
                None if !operand.is_pointer && matches!(plan.place(operand), Place::Memory(_)) => {
                    self.store_to(
                        argument,
                        pointees[if let Place::Tied(output) = operand.place { output } else { index }],
                    );
                }
                None => {}
            }
        }
        for (_, operand) in plan.x87(false).rev() {
            operand.argument.into_iter().for_each(|argument| self.push_x87(argument));
        }
    }

    /// A type for moving an indirect operand between memory and `physical`.
    fn carrier(&self, physical: Reg, operand: &Operand<'_>) -> Type {
        match (physical.is_vector(), self.size_of(operand.ty)) {
            (false, size) => Type::int(size.bits()),
            (true, Size::B2) => Type::HALF,
            (true, Size::B4) => Type::FLOAT,
            (true, Size::B8) => Type::DOUBLE,
            (true, size) => self.module.types.vector(Type::I64, size.bytes() / 8),
        }
    }

    /// `source`, moved between the two kinds of register if `class` is of the other kind.
    fn in_class(&mut self, source: Reg, class: Class, operand: &Operand<'_>) -> Reg {
        let size = self.size_of(operand.ty).clamp(Size::B4, Size::B8);
        match (self.out.classes[source.as_virtual().expect("it is virtual")] == Class::Int, class == Class::Int) {
            (true, false) => self.define(class, Row::new(Op::MovToVector, size).rm(source)),
            (false, true) => self.define(class, Row::new(Op::MovFromVector, size).a(source)),
            _ => source,
        }
    }

    /// The block that an `asm goto` jumps to on its way to `target`.
    fn arrival(&mut self, plan: &Plan<'_>, pointees: &[Rm], target: ir::Block) -> Block {
        if !plan.operands.iter().any(|operand| operand.is_output() || matches!(operand.place, Place::X87(_))) {
            return self.edge(target);
        }
        let block = self.inner_block(0.25);
        self.aside(block, |this| {
            this.collect_outputs(plan, pointees);
            this.edge_moves(target);
            this.jump(Condition::Always, start_of(target));
        });
        block
    }

    fn collect_outputs(&mut self, plan: &Plan<'_>, pointees: &[Rm]) {
        let outputs = || plan.operands.iter().zip(pointees).filter(|(operand, _)| operand.is_output());
        // All physical registers must be read first, and then the flags.
        let mut taken = Vec::from_iter(outputs().map(|(operand, _)| {
            plan.register(operand)
                .map_or(Reg::NONE, |physical| self.take(class_for(physical, self.size_of(operand.ty)), physical))
        }));
        let high_words = Vec::from_iter(outputs().map(|(operand, _)| Some(self.take(Class::Int, operand.high_word?))));
        for ((operand, _), taken) in outputs().zip(&mut taken) {
            if let Place::Flag(condition) = operand.place {
                let byte = self.define(Class::Int, Row::new(Op::Set, Size::B1).condition(condition));
                *taken = self.define(Class::Int, Row::of(Op::Movzx8).rm(byte));
            }
        }
        for (((operand, &pointee), taken), high_word) in outputs().zip(taken).zip(high_words) {
            match (taken.is_some(), operand.is_pointer, operand.place) {
                _ if let Some(high) = high_word => {
                    let [low, high] = [taken, high]
                        .map(|word| self.define(Class::Vector128, Row::new(Op::MovToVector, Size::B8).rm(word)));
                    self.emit(Row::new(Op::Punpcklqdq, Size::B16).dst(operand.result).a(low).rm(high));
                }
                (true, true, _) => self.store_register(
                    taken,
                    self.carrier(plan.register(operand).unwrap_or(Reg::RAX), operand),
                    pointee,
                ),
                (true, false, _) if operand.ty == Type::I1 => {
                    self.emit(Row::of(Op::AndImm).dst(operand.result).a(taken).imm(1))
                }
                (true, false, _) => {
                    let class = class_of(self.module, operand.ty);
                    let value = self.in_class(taken, class, operand);
                    self.emit(Row::copy(class.size(), operand.result, value));
                }
                (false, false, Place::Memory(_)) => self.load_from(operand.result, operand.ty, pointee),
                _ => {}
            }
        }
        for (_, operand) in plan.x87(true) {
            self.pop_x87(operand.result, operand.ty);
        }
        // The statement pops the inputs that are tied or clobbered.
        for (position, operand) in plan.x87(false) {
            if !matches!(operand.place, Place::Tied(_)) && plan.x87_clobbers & 1 << position == 0 {
                self.emit(Row::of(Op::Fpop));
            }
        }
    }

    fn write_text(
        &mut self,
        inst: Inst,
        blob: u32,
        assembly: &InlineAsm,
        plan: &Plan<'_>,
        keeps_frame_pointer: bool,
    ) -> Result<()> {
        let (module, statements) = (self.module, &mut self.tables.statements);
        let dialect = if assembly.intel_dialect { Dialect::Intel } else { Dialect::Att };
        let unique = u64::from(self.global.number()) << 32 | u64::from(blob);
        let body = Template { module, plan, dialect, unique, bindings: &mut statements.bindings }
            .expand(module.text(assembly.text))?;
        let (mut before, mut after) = (String::new(), String::new());
        for operand in &plan.operands {
            let is_inward = !operand.is_output();
            let mut moves = [String::new(), String::new()];
            if let Some(upper) = operand.upper_half.filter(|_| !operand.is_unused) {
                let [whole, upper] = [operand, &plan.operands[upper]].map(|half| plan.register(half));
                let Some((whole, upper)) = whole.zip(upper) else { return operand.constraint.unsatisfied() };
                moves[usize::from(!is_inward)] = half_move(whole, upper, is_inward, dialect);
            }
            if let Place::Staged(bank, bit, through) = plan.place(operand)
                && through.is_some()
            {
                moves[usize::from(is_inward)] =
                    staging(bank, bit, through, module.types.size(operand.ty), is_inward, dialect);
            }
            (if is_inward { &mut before } else { &mut after }).extend(moves);
        }
        if keeps_frame_pointer {
            // Twice, to keep the stack aligned.
            before.insert_str(0, "push %rbp; push %rbp\n");
            after += "\npop %rbp; pop %rbp";
            self.out.frame.frame_pointer = true;
        }
        let can_leave = self.function.opcode(inst) != Opcode::Call;
        ensure!(
            !can_leave || after.is_empty(),
            "assembly that jumps or unwinds cannot change `rbp`, or have outputs in the registers of MMX or AVX-512"
        );
        let text = [before.as_bytes(), &body, after.as_bytes()].concat();
        // C cannot say that a statement uses the stack, and would lose what is in the red zone.
        let mentions = |word: &[u8]| text.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
        self.out.frame.calls |=
            assembly.align_stack || mentions(b"push") || (mentions(b"call") && !mentions(b"syscall"));
        if !text.is_empty() {
            statements.texts.push((inst, blob, dialect, text));
        }
        Ok(())
    }

    /// Fills the blobs of all statements.
    pub(super) fn assemble_statements(&mut self) {
        if self.tables.statements.texts.is_empty() {
            return;
        }
        let Statements { mut texts, bindings } = core::mem::take(&mut self.tables.statements);
        let mut assembler = Assembler::new(self.module, &self.target.definitions, Some(self.global));
        for (name, binding) in bindings {
            match binding {
                Binding::Symbol(symbol) => assembler.bind_symbol(name.as_bytes(), symbol),
                Binding::Slot(slot) => assembler.bind_slot(name.as_bytes(), slot),
            }
        }
        texts.sort_by_key(|text| text.0);
        let read = |(inst, blob, dialect, text): (_, _, _, Vec<u8>)| {
            assembler.inline(blob, dialect, &text).map_err(|error| error.at_inst(inst))
        };
        match texts.into_iter().try_for_each(read).and_then(|()| assembler.finish(self.target, &mut self.out.blobs)) {
            Ok(assembly) => self.out.assembly = Some(Box::new(assembly)),
            Err(error) => drop(self.error.get_or_insert(error)),
        }
    }
}

/// The class of a virtual register that carries `size` bytes to or from `physical`.
fn class_for(physical: Reg, size: Size) -> Class {
    match size {
        _ if !physical.is_vector() => Class::Int,
        Size::B16 => Class::Vector128,
        Size::B32 => Class::Vector256,
        _ => Class::Float,
    }
}
