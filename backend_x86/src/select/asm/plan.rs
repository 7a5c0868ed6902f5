//! Decides where each operand of a statement is while it runs.

use super::constraint::{self, Bank, Choice, Constraint, Role};
use crate::machine::*;
use crate::object::Symbol;
use crate::select::Select;
use crate::select::survey::{class_of, parts_of};
use crate::{Features, RelocationModel};
use alloc::vec::Vec;
use pilaster_ir::{AttributeKind, Inst, Opcode, Result, Type, Value, bail, ensure, error, zero_extend};

/// Far more than C compilers allow. Planning is quadratic in the operands.
const MAX_OPERANDS: usize = 256;
/// The size of the vectors of AVX-512.
pub const WIDE_BYTES: u64 = 64;
const X87_REGISTERS: u8 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Immediate(Option<Symbol>, i64),
    /// One of these registers. After [`Plan::assign`] there is only one.
    Register(RegSet),
    /// The bank, its registers that are allowed, and the register that the value passes through, unless it is not used.
    Staged(Bank, u16, Reg),
    X87(Option<u8>),
    Flag(Condition),
    Tied(usize),
    /// Before the statement is selected its address is [`Rm::NONE`].
    Memory(Rm),
    Label(Symbol),
}

#[derive(Clone, Copy)]
pub struct Operand<'t> {
    pub constraint: Constraint<'t>,
    /// The type of the value, which for an indirect operand is not that of the argument.
    pub ty: Type,
    pub argument: Option<Value>,
    /// Where a direct output goes.
    pub result: Reg,
    pub place: Place,
    /// The argument points to the operand.
    pub is_pointer: bool,
    /// For a 512-bit vector, the index of a further operand that the text does not see.
    pub upper_half: Option<usize>,
    /// For 128 bits in general registers, the one that has the high word.
    pub high_word: Option<Reg>,
    /// An output that only says that its register is overwritten.
    pub is_unused: bool,
}

/// The types of a call before it was made legal.
pub struct Signature {
    pub results: Vec<Type>,
    pub parameters: Vec<Type>,
}

impl Operand<'_> {
    pub fn is_output(&self) -> bool {
        self.constraint.role == Role::Output
    }
}

#[derive(Default)]
pub struct Plan<'t> {
    /// In the order that the text numbers them.
    pub operands: Vec<Operand<'t>>,
    pub clobbers: RegSet,
    pub x87_clobbers: u8,
    /// For each bank, the registers that are taken.
    staged: [u16; 4],
    inputs: RegSet,
    pub outputs: RegSet,
}

impl<'a> Select<'a> {
    pub(super) fn original_signature(&self, inst: Inst) -> Signature {
        let (module, function, call) = (self.module, self.function, self.function.call(inst));
        let kept =
            module.attributes.of_function(module.call_sites[call.site].attributes).ty(AttributeKind::ElementType);
        let (result, parameters) = match kept.and_then(|ty| module.types.as_function(ty)) {
            Some((result, parameters, _)) => (result, parameters.to_vec()),
            None => {
                (function.result_type(inst), call.arguments(module).iter().map(|&value| function.ty(value)).collect())
            }
        };
        Signature { results: parts_of(module, &result).to_vec(), parameters }
    }

    pub(super) fn plan(&mut self, inst: Inst, constraints: &'a [u8]) -> Result<Plan<'a>> {
        let (module, function, mut plan) = (self.module, self.function, Plan::default());
        let (call, result_type) = (function.call(inst), function.result_type(inst));
        let mut arguments = call.arguments(module).iter().copied().enumerate();
        let mut results = parts_of(module, &result_type).iter().copied().zip(0..);
        let split = || error!("an operand of inline assembly has a type that no register holds");
        for constraint in constraint::parse(constraints) {
            let is_pointer = constraint.is_indirect;
            let mut operand = Operand {
                constraint,
                ty: Type::PTR,
                argument: None,
                result: Reg::NONE,
                place: Place::Memory(Rm::NONE),
                is_pointer,
                upper_half: None,
                high_word: None,
                is_unused: false,
            };
            match constraint.role {
                Role::Clobber => {
                    plan.clobber(constraint.clobbered());
                    continue;
                }
                Role::Label => {}
                Role::Output if !is_pointer => {
                    let (ty, index) = results.next().ok_or_else(split)?;
                    (operand.ty, operand.result) = (ty, self.result_part(inst, index));
                    operand.is_unused = function.opcode(inst) == Opcode::Call && !self.is_needed(operand.result);
                }
                Role::Output | Role::Input => {
                    let (index, argument) = arguments.next().ok_or_else(split)?;
                    let pointee = || {
                        module
                            .attributes
                            .of_parameter(module.call_sites[call.site].attributes, index)
                            .ty(AttributeKind::ElementType)
                    };
                    operand.ty = if is_pointer { pointee().unwrap_or(Type::VOID) } else { function.ty(argument) };
                    operand.argument = Some(argument);
                }
            }
            plan.operands.push(operand);
        }
        let Signature { results: result_types, parameters } = self.original_signature(inst);
        let (mut result_types, mut parameters) = (result_types.into_iter(), parameters.into_iter());
        for index in 0..plan.operands.len() {
            let lower = plan.operands[index];
            let ty = match lower.argument {
                Some(_) => parameters.next(),
                None if lower.is_output() => result_types.next(),
                None => None,
            };
            if ty.is_none_or(|ty| !module.types.is_sized(ty) || module.types.size(ty) != WIDE_BYTES) {
                continue;
            }
            let mut upper = Operand { constraint: Constraint { text: b"x", ..lower.constraint }, ..lower };
            match lower.argument {
                Some(_) => upper.argument = Some(arguments.next().ok_or_else(split)?.1),
                None => upper.result = self.result_part(inst, results.next().ok_or_else(split)?.1),
            }
            upper.is_unused = lower.is_unused && !self.is_needed(upper.result);
            plan.operands[index].is_unused = upper.is_unused;
            plan.operands[index].upper_half = Some(plan.operands.len());
            plan.operands.push(upper);
        }
        if arguments.next().is_some() || results.next().is_some() {
            return Err(split());
        }
        ensure!(plan.operands.len() <= MAX_OPERANDS, "inline assembly has more than {MAX_OPERANDS} operands");
        let alternatives = plan.operands.iter().map(|operand| operand.constraint.alternatives()).max().unwrap_or(1);
        let mut outcome = Ok(());
        for alternative in 0..alternatives.min(MAX_OPERANDS) {
            outcome = self.choose_places(&mut plan, alternative, false);
            if outcome.is_ok() && plan.is_crowded() {
                outcome = self.choose_places(&mut plan, alternative, true);
            }
            if outcome.is_ok() {
                break;
            }
        }
        outcome.map(|()| plan)
    }

    fn choose_places(&mut self, plan: &mut Plan<'_>, alternative: usize, prefers_memory: bool) -> Result<()> {
        for index in 0..plan.operands.len() {
            let operand = Operand { is_pointer: plan.operands[index].constraint.is_indirect, ..plan.operands[index] };
            if operand.constraint.role == Role::Label {
                continue;
            }
            let choices = operand.constraint.choices(alternative)?;
            let is_in_memory = operand.constraint.is_indirect;
            let rank = |place: &Place| match place {
                Place::Immediate(None, _) | Place::Tied(_) => 0,
                // Only code at a fixed address can hold an address in an instruction.
                Place::Immediate(..)
                    if self.target.relocation == RelocationModel::Static || operand.constraint.text == b"X" =>
                {
                    0
                }
                Place::Immediate(..) => 4,
                Place::Memory(_) if (prefers_memory || is_in_memory) && !is_tied_to(plan, index, alternative) => 1,
                Place::Memory(_) => 3,
                Place::Register(set) if self.is_pair(&operand, *set) => 5,
                _ => 2,
            };
            let constant =
                operand.argument.filter(|_| !operand.is_pointer).and_then(|value| self.link_time_constant(value));
            let places = choices.iter().filter_map(|&choice| self.place(plan, &operand, constant, choice));
            let Some(place) = places.min_by_key(rank) else { return operand.constraint.unsatisfied() };
            plan.operands[index].place = place;
            let is_pair = matches!(place, Place::Register(set) if self.is_pair(&operand, set));
            plan.operands[index].high_word = is_pair.then_some(Reg::NONE);
            plan.operands[index].is_pointer = operand.constraint.is_indirect
                || (choices.contains(&Choice::Address) && place == Place::Memory(Rm::NONE));
        }
        Ok(())
    }

    /// Whether the operand needs two registers of `set`.
    fn is_pair(&self, operand: &Operand<'_>, set: RegSet) -> bool {
        let is_long = self.module.types.as_vector(operand.ty) == Some((Type::I64, 2));
        is_long && !operand.is_pointer && set.intersects(RegSet::GENERAL)
    }

    fn link_time_constant(&self, value: Value) -> Option<(Option<Symbol>, i64)> {
        let ty = self.function.ty(value);
        match self.function.def(value) {
            pilaster_ir::Def::Global(global) => Some((Some(Symbol::Global(global)), 0)),
            pilaster_ir::Def::Constant(constant) if class_of(self.module, ty) == Class::Int => {
                let address =
                    crate::object::Address::of(self.target, constant).ok().filter(|address| address.minus.is_none())?;
                Some((address.plus, address.addend))
            }
            _ if class_of(self.module, ty) == Class::Int => {
                self.number(value).map(|number| (None, if ty == Type::I1 { number & 1 } else { number }))
            }
            _ => None,
        }
    }

    /// The place that `choice` gives the operand, if it can go there.
    fn place(
        &self,
        plan: &Plan<'_>,
        operand: &Operand<'_>,
        constant: Option<(Option<Symbol>, i64)>,
        choice: Choice,
    ) -> Option<Place> {
        let types = &self.module.types;
        let size = if types.is_sized(operand.ty) { types.size(operand.ty) } else { 0 };
        let number = constant.filter(|constant| constant.0.is_none()).map(|constant| constant.1);
        let unsigned = number.map(|number| zero_extend(number, size as u32 * 8));
        let immediate = |number: Option<i64>| number.map(|number| Place::Immediate(None, number));
        let is_word = matches!(size, 1 | 2 | 4 | 8);
        let fits_vector =
            operand.ty != Type::X86_FP80 && (matches!(size, 2 | 4 | 8 | 16) || (size == 32 && self.has(Features::AVX)));
        match choice {
            Choice::Registers(set) if set.intersects(RegSet::GENERAL) => {
                (is_word || self.is_pair(operand, set)).then_some(Place::Register(set))
            }
            Choice::Registers(set) => fits_vector.then_some(Place::Register(set)),
            Choice::Staged(bank, allowed) => (if bank == Bank::Vector { fits_vector } else { is_word })
                .then_some(Place::Staged(bank, allowed, Reg::NONE)),
            Choice::X87(position) => (matches!(operand.ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80)
                && !operand.is_pointer)
                .then_some(Place::X87(position)),
            Choice::Flag(condition) => {
                (operand.is_output() && operand.ty.is_int() && is_word).then_some(Place::Flag(condition))
            }
            Choice::Tied(index) => {
                let output = plan.operands.get(index).filter(|output| output.is_output() && !operand.is_output())?;
                let shared = match output.place {
                    Place::Register(set) => Choice::Registers(set),
                    Place::Staged(bank, allowed, _) => Choice::Staged(bank, allowed),
                    Place::X87(position) => Choice::X87(position),
                    Place::Memory(_) if !operand.is_pointer || operand.argument == output.argument => Choice::Memory,
                    _ => return None,
                };
                self.place(plan, operand, constant, shared).map(|_| Place::Tied(index))
            }
            Choice::Memory => Some(Place::Memory(Rm::NONE)),
            Choice::Address => (size == 8 && !operand.is_output()).then_some(Place::Memory(Rm::NONE)),
            Choice::Signed(least, most) => immediate(number.filter(|number| (least..=most).contains(number))),
            Choice::Unsigned(most) => immediate(unsigned.filter(|&number| number <= most).map(|number| number as i64)),
            Choice::LowMask => {
                immediate(unsigned.filter(|mask| matches!(mask, 0xff | 0xffff | 0xffff_ffff)).map(|mask| mask as i64))
            }
            Choice::Symbol => constant
                .filter(|constant| constant.0.is_some())
                .map(|(symbol, offset)| Place::Immediate(symbol, offset)),
        }
    }
}

fn is_tied_to(plan: &Plan<'_>, output: usize, alternative: usize) -> bool {
    let ties = |operand: &Operand<'_>| {
        operand.constraint.choices(alternative).is_ok_and(|choices| choices.contains(&Choice::Tied(output)))
    };
    plan.operands.iter().any(ties)
}

impl Plan<'_> {
    fn clobber(&mut self, register: Option<Choice>) {
        match register {
            Some(Choice::Registers(set)) => self.clobbers |= set.without(Reg::RSP.bit()),
            Some(Choice::Staged(Bank::FramePointer, _)) => self.clobbers |= Reg::RBP.bit(),
            Some(Choice::Staged(bank, bit)) => self.staged[bank as usize] |= bit,
            Some(Choice::X87(Some(position))) => self.x87_clobbers |= 1 << position,
            _ => {}
        }
    }

    /// Whether the general registers may not go round.
    fn is_crowded(&self) -> bool {
        let needs_one = |operand: &&Operand<'_>| match operand.place {
            Place::Register(set) => set.intersects(RegSet::GENERAL),
            Place::Memory(_) => operand.is_pointer,
            _ => false,
        };
        self.operands.iter().filter(needs_one).count() as u32 > constraint::GENERAL.without(self.clobbers).count()
    }

    /// Where an operand is, with ties followed.
    pub fn place(&self, operand: &Operand<'_>) -> Place {
        if let Place::Tied(output) = operand.place { self.operands[output].place } else { operand.place }
    }

    /// The second register of an operand that has two.
    pub fn high_word(&self, operand: &Operand<'_>) -> Option<Reg> {
        if let Place::Tied(output) = operand.place { self.operands[output].high_word } else { operand.high_word }
    }

    /// The physical register that the operand's value is copied to or from.
    pub fn register(&self, operand: &Operand<'_>) -> Option<Reg> {
        match self.place(operand) {
            Place::Register(set) => set.first(),
            Place::Staged(_, _, through) => through.is_some().then_some(through),
            _ => None,
        }
    }

    /// Gives each operand its register, those with the fewest choices first.
    pub fn assign(&mut self) -> Result<()> {
        let mut order: Vec<_> = (0..self.operands.len()).collect();
        let is_tied =
            |operands: &[Operand<'_>], index| operands.iter().any(|operand| operand.place == Place::Tied(index));
        order.sort_by_key(|&index| {
            let Operand { place, constraint, .. } = self.operands[index];
            let choices = match place {
                Place::Register(set) => set.count(),
                Place::Staged(_, allowed, _) => RegSet::VECTOR.count() + allowed.count_ones(),
                _ => 0,
            };
            (choices, !constraint.is_early && !is_tied(&self.operands, index), constraint.role == Role::Output)
        });
        for index in order {
            let operand = self.operands[index];
            let is_read = !operand.is_output() || operand.constraint.is_early || is_tied(&self.operands, index);
            self.operands[index].place = match operand.place {
                Place::Register(set) => {
                    let register = self.take(set, is_read, operand.is_output())?;
                    if operand.high_word.is_some() {
                        let others = if set == Reg::RAX.bit() {
                            Reg::RDX.bit()
                        } else {
                            constraint::GENERAL.without(register.bit())
                        };
                        self.operands[index].high_word = Some(self.take(others, is_read, operand.is_output())?);
                    }
                    Place::Register(register.bit())
                }
                Place::Staged(bank, allowed, _) => {
                    let free = if allowed.is_power_of_two() { allowed } else { allowed & !self.staged[bank as usize] };
                    ensure!(free != 0, "inline assembly needs more registers than there are");
                    self.staged[bank as usize] |= free & free.wrapping_neg();
                    self.clobbers |= Reg::RBP.bit().when(bank == Bank::FramePointer);
                    let is_moved = !operand.is_unused || is_tied(&self.operands, index);
                    let through = if is_moved { self.take(bank.carriers(), true, true)? } else { Reg::NONE };
                    Place::Staged(bank, free & free.wrapping_neg(), through)
                }
                place => place,
            };
        }
        self.assign_x87()
    }

    /// Takes a register of `set` for the time before the statement, the time after it, or both.
    pub fn take(&mut self, set: RegSet, is_read: bool, is_written: bool) -> Result<Reg> {
        let allowed = if set.count() == 1 {
            set
        } else {
            set.without(self.clobbers).without(self.inputs.when(is_read) | self.outputs.when(is_written))
        };
        // Statements often write an output too early, so it shares a register with an input only if it must.
        let unused = allowed.without(self.inputs | self.outputs);
        let Some(register) = unused.without(RegSet::CALLEE_SAVED).first().or(unused.first()).or(allowed.first()) else {
            bail!("inline assembly needs more registers than there are");
        };
        self.inputs |= register.bit().when(is_read);
        self.outputs |= register.bit().when(is_written);
        Ok(register)
    }

    /// Inputs fill the top of the x87 stack without a gap, and so do outputs.
    fn assign_x87(&mut self) -> Result<()> {
        for wants_outputs in [true, false] {
            let side = |operand: &&Operand<'_>| operand.is_output() == wants_outputs;
            let positions = self.operands.iter().filter(side).filter_map(|operand| match self.place(operand) {
                Place::X87(position) => position,
                _ => None,
            });
            let mut taken = positions.fold(0u32, |taken, position| taken | 1 << position);
            for operand in &mut self.operands {
                if operand.is_output() == wants_outputs && operand.place == Place::X87(None) {
                    ensure!(
                        taken.trailing_ones() < X87_REGISTERS.into(),
                        "inline assembly needs more x87 registers than there are"
                    );
                    operand.place = Place::X87(Some(taken.trailing_ones() as u8));
                    taken |= taken + 1;
                }
            }
            ensure!(
                (taken + 1).is_power_of_two(),
                "the x87 operands of inline assembly must be at the top of the stack"
            );
        }
        Ok(())
    }

    /// The inputs or the outputs that are on the x87 stack, from its top, with their positions.
    pub fn x87(&self, wants_outputs: bool) -> impl DoubleEndedIterator<Item = (u8, &Operand<'_>)> {
        (0..X87_REGISTERS).filter_map(move |position| {
            let is_there = |operand: &&Operand<'_>| {
                operand.is_output() == wants_outputs && self.place(operand) == Place::X87(Some(position))
            };
            Some((position, self.operands.iter().find(is_there)?))
        })
    }
}
