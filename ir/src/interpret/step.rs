//! Carries out one instruction.

use super::link::Callee;
use super::{Flow, Host, Machine, defined, undefined, unsupported};
use crate::eval::{self, Concrete, Int, Operand};
use crate::*;

/// `getelementptr`s followed back from an address in search of the variable that it came from.
const MAX_ADDRESS_STEPS: usize = 8;

impl<H: Host> Machine<'_, H> {
    /// Runs the current instruction. Returns the result if that made the frame above `floor` return.
    pub(super) fn step(&mut self, floor: usize) -> Flow<Option<Concrete>> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or_else(|| error!("the program ran for too many steps"))?;
        let (module, frame) = (self.module, self.frame());
        let (function, inst) = (frame.function, frame.inst);
        let ty = function.result_type(inst);
        let result = match function.view(inst) {
            View::Ret(values) => {
                let value = values.first().map_or(Concrete::Poison, |&value| frame.operand(value).value.clone());
                return self.leave(value, floor);
            }
            View::Call(call) => return self.call(call, floor).map(|()| None),
            View::Resume(exception) => {
                let exception = defined(frame.operand(exception).value.element(0), "the exception")?;
                return self.unwind(exception, floor).map(|()| None);
            }
            View::Br(_) | View::CondBr { .. } | View::Switch { .. } | View::IndirectBr { .. } => {
                self.jump(self.successor()?);
                return Ok(None);
            }
            View::Unreachable => return Err(undefined("`unreachable` is reached")),
            View::Funclet => return Err(unsupported(format_args!("`{}`", function.opcode(inst).name()))),
            View::Phi { .. } | View::LandingPad { .. } => unreachable!("the edge into the block gives its value"),
            View::Fence(_) => Concrete::Poison,
            View::Alloca { allocation, count } => {
                let count = defined(frame.operand(count).value, "the size of a stack slot")?;
                self.memory.push(module.types.size(allocation.ty).saturating_mul(count), allocation.align)?.into()
            }
            View::Load { address, access } => self.memory.load(module, ty, self.address(address, ty, access)?)?,
            View::Store { value, address, access } => {
                let address = self.address(address, function.ty(value), access)?;
                self.memory.store(module, self.frames[self.frames.len() - 1].operand(value), address)?;
                Concrete::Poison
            }
            View::CmpXchg { address, expected, new, access } => {
                let (ty, frame) = (function.ty(new), &self.frames[self.frames.len() - 1]);
                let address = self.address(address, ty, access)?;
                let (old, expected) = (self.memory.load(module, ty, address)?, frame.operand(expected).value);
                defined(&old, "the value that `cmpxchg` finds")?;
                defined(expected, "the value that `cmpxchg` expects")?;
                let equal = old == *expected;
                self.memory.store(
                    module,
                    if equal { frame.operand(new) } else { Operand { ty, value: &old } },
                    address,
                )?;
                [old, equal.into()].into_iter().collect()
            }
            View::AtomicRmw { address, value, access } => {
                let address = self.address(address, ty, access)?;
                let old = self.memory.load(module, ty, address)?;
                let new = modify(module, access.operation(), Operand { ty, value: &old }, frame.operand(value))?;
                self.memory.store(module, Operand { ty, value: &new }, address)?;
                old
            }
            View::VaArg(list) => self.next_argument(defined(frame.operand(list).value, "the argument list")?, ty)?,
            _ => {
                let operands: SmallVec<[_; 4]> = function.operands(inst).iter().map(|&at| frame.operand(at)).collect();
                let operation = function.operation(inst);
                let result = eval::evaluate(module, operation, &operands)?;
                if operation.flags.contains(Flags::INBOUNDS) { self.bounded(operands[0], result) } else { result }
            }
        };
        self.complete(result);
        Ok(None)
    }

    /// Gives the current instruction its result, and goes on to the next.
    pub(super) fn complete(&mut self, result: Concrete) {
        let frame = self.frame_mut();
        let (function, inst) = (frame.function, frame.inst);
        if let Some(dest) = function.dest(inst) {
            frame.registers[dest] = result;
        }
        match function.targets(inst).first() {
            Some(&normal) => self.jump(normal),
            None => frame.inst = Inst::new(inst.index() + 1),
        }
    }

    /// Takes the edge from the current block to `target`. All phis read before any of them writes.
    pub(super) fn jump(&mut self, target: Block) {
        let (module, frame) = (self.module, self.frame_mut());
        let (function, source) = (frame.function, frame.function.block_of(frame.inst));
        let incoming = |phi| {
            let edge = function.targets(phi).iter().position(|&block| block == source);
            let Operand { ty, value } = frame.operand(function.operand(phi, edge.expect("a phi covers each edge")));
            eval::restrict(module, function.flags(phi), ty, value.clone())
        };
        let values: SmallVec<[Concrete; 8]> = function.phis(target).map(incoming).collect();
        frame.inst = Inst::new(function.rows(target).indices().start + values.len());
        for (dest, value) in function.phis(target).filter_map(|phi| function.dest(phi)).zip(values) {
            frame.registers[dest] = value;
        }
    }

    fn successor(&self) -> Flow<Block> {
        let frame = self.frame();
        let targets = frame.function.targets(frame.inst);
        let Some((&chooser, cases)) = frame.function.operands(frame.inst).split_first() else { return Ok(targets[0]) };
        let chooser = frame.operand(chooser).value;
        let word = defined(chooser, "the value that a branch depends on")?;
        match frame.function.opcode(frame.inst) {
            Opcode::CondBr => Ok(targets[usize::from(word == 0)]),
            Opcode::Switch => {
                Ok(targets[cases.iter().position(|&case| frame.operand(case).value == chooser).map_or(0, |at| at + 1)])
            }
            _ => {
                let is_wanted = |label| matches!(self.symbols.callee(word), Callee::Label(of, at) if (of, at) == (frame.global, label));
                let found =
                    frame.function.labels().iter().find(|(label, block)| is_wanted(*label) && targets.contains(block));
                found.map(|&(_, block)| block).ok_or_else(|| undefined("`indirectbr` goes to none of its labels"))
            }
        }
    }

    /// The result of a `getelementptr inbounds`: poison where it has left the allocation of `base`.
    fn bounded(&self, base: Operand<'_>, result: Concrete) -> Concrete {
        match (base.value, result) {
            (_, Concrete::Elements(lanes)) => {
                (0..).zip(lanes).map(|(index, lane)| self.bounded(base.lane(self.module, index), lane)).collect()
            }
            (&Concrete::Word(base), Concrete::Word(address)) => {
                self.memory.region(base).is_none_or(|region| region.contains(address, 0)).then_some(address).into()
            }
            (_, result) => result,
        }
    }

    /// The address at which the current instruction accesses a value of type `ty`.
    fn address(&self, pointer: Value, ty: Type, access: Access) -> Flow<u64> {
        let frame = self.frame();
        let function = frame.function;
        let step = |&value: &Value| function.defining_inst(value).filter(|&inst| function.opcode(inst) == Opcode::Gep);
        let Concrete::Word(address) = *frame.operand(pointer).value else {
            return Err(undefined(match step(&pointer) {
                Some(_) => "the address is poison, as it is when `getelementptr inbounds` leaves its allocation",
                None => "the address is poison",
            }));
        };
        if let Some(space @ 1..) = self.module.types.address_space(function.ty(pointer)) {
            return Err(unsupported(format_args!("memory in address space {space}")));
        }
        // A long stride can land in another allocation, which the address alone does not give away.
        let bases = core::iter::successors(Some(pointer), |value| step(value).map(|gep| function.operand(gep, 0)));
        let is_variable = |&base: &Value| match function.def(base) {
            Def::Inst(inst) => function.opcode(inst) == Opcode::Alloca,
            Def::Global(global) => matches!(self.module.globals[global].kind, GlobalKind::Variable { .. }),
            _ => false,
        };
        let variable = bases.skip(1).take(MAX_ADDRESS_STEPS).find(is_variable);
        let size = self.module.types.store_size(ty);
        if let Some(region) = variable.and_then(|base| self.memory.region(frame.operand(base).value.low() as u64))
            && !region.contains(address, size)
        {
            let action = if function.opcode(frame.inst) == Opcode::Load { "read" } else { "write" };
            return Err(undefined(region.describe(action, address, size)));
        }
        match access.align().bytes() {
            align if address.is_multiple_of(align) => Ok(address),
            align => Err(undefined(format_args!("the address is not aligned to {align} bytes"))),
        }
    }
}

/// What an `atomicrmw` stores.
fn modify(module: &Module, operation: RmwOperation, old: Operand<'_>, given: Operand<'_>) -> eval::Outcome {
    let instruction = |opcode| eval::evaluate(module, Operation::new(opcode, old.ty), &[old, given]);
    let intrinsic = |intrinsic| eval::call(module, intrinsic, Flags::NONE, old.ty, &[old, given]);
    let formula = |formula: fn(Int, Int, Int) -> Int| {
        let (x, y) = (old.int(module), given.int(module));
        let one = Int::new(x.bits(), 1);
        Ok((!old.is_poison() && !given.is_poison()).then(|| formula(x, y, one)).into())
    };
    match operation {
        RmwOperation::Xchg => Ok(given.value.clone()),
        RmwOperation::Add => instruction(Opcode::Add),
        RmwOperation::Sub => instruction(Opcode::Sub),
        RmwOperation::And => instruction(Opcode::And),
        RmwOperation::Or => instruction(Opcode::Or),
        RmwOperation::Xor => instruction(Opcode::Xor),
        RmwOperation::FAdd => instruction(Opcode::FAdd),
        RmwOperation::FSub => instruction(Opcode::FSub),
        RmwOperation::Max => intrinsic(Intrinsic::SMax),
        RmwOperation::Min => intrinsic(Intrinsic::SMin),
        RmwOperation::UMax => intrinsic(Intrinsic::UMax),
        RmwOperation::UMin => intrinsic(Intrinsic::UMin),
        RmwOperation::FMax => intrinsic(Intrinsic::MaxNum),
        RmwOperation::FMin => intrinsic(Intrinsic::MinNum),
        RmwOperation::FMaximum => intrinsic(Intrinsic::Maximum),
        RmwOperation::FMinimum => intrinsic(Intrinsic::Minimum),
        RmwOperation::USubSat => intrinsic(Intrinsic::USubSat),
        RmwOperation::Nand => formula(|x, y, _| x.zip(&y, |a, b| !(a & b))),
        RmwOperation::UIncWrap => {
            formula(|x, y, one| if x.compare(&y, false).is_ge() { Int::zero(x.bits()) } else { x.plus(&one) })
        }
        RmwOperation::UDecWrap => {
            formula(|x, y, one| if x.is_zero() || x.compare(&y, false).is_gt() { y } else { x.minus(&one) })
        }
        RmwOperation::USubCond => formula(|x, y, _| if x.compare(&y, false).is_ge() { x.minus(&y) } else { x }),
    }
}
