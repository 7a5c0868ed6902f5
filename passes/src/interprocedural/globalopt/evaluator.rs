//! Runs a function on constants and modelled memory. It gives up, and nothing changes, at the first thing that is not
//! known before the program starts, or is undefined.

use super::memory::{Byte, Datum, Memory, Object, gather, spread};
use crate::address::{address_in, constant_offset};
use crate::alias::{is_plain, plain_transfer};
use crate::denormals;
use crate::interprocedural::{is_final, is_transparent};
use crate::signatures::has_parameter_with;
use crate::unreachable::edge_for;
use alloc::vec::Vec;
use pilaster_ir::*;

/// The rows that all constructors of a module may run.
pub const BUDGET: u64 = 100_000;
/// How many bytes of memory, or values of a frame, count as one row.
const BYTES_PER_ROW: u64 = 16;
const MAX_CALL_DEPTH: usize = 64;

struct Evaluator<'a> {
    module: &'a Module,
    bodies: &'a Bodies,
    memory: Memory<'a>,
    budget: &'a mut u64,
    depth: usize,
}

/// The new value of each global that `constructor` writes.
pub fn run(program: &Program, constructor: Global, budget: &mut u64) -> Option<Vec<(Global, Constant)>> {
    let Program { module, bodies } = program;
    let mut evaluator = Evaluator { module, bodies, memory: Memory::new(module), budget, depth: 0 };
    evaluator.call(constructor, &[])?;
    evaluator.spend(evaluator.memory.size / BYTES_PER_ROW)?;
    evaluator.memory.finish()
}

impl Evaluator<'_> {
    fn spend(&mut self, rows: u64) -> Option<()> {
        *self.budget = self.budget.checked_sub(rows)?;
        Some(())
    }

    /// The inner option is the result, if the function has one.
    fn call(&mut self, global: Global, arguments: &[Datum]) -> Option<Option<Datum>> {
        let (module, body) = (self.module, self.bodies[global].as_deref()?);
        let copies = has_parameter_with(module, global, &[AttributeKind::ByVal]);
        let is_known = is_final(module, global) && is_transparent(module, global) && !copies;
        if !is_known || arguments.len() != body.arguments().len() || self.depth == MAX_CALL_DEPTH {
            return None;
        }
        self.spend(body.value_count() as u64 / BYTES_PER_ROW)?;
        self.depth += 1;
        let mut values = Column::<Value, Option<Datum>>::filled(body.value_count(), None);
        body.arguments().iter().zip(arguments).for_each(|(&parameter, &argument)| values[parameter] = Some(argument));
        let get = |values: &Column<_, Option<_>>, value| {
            values[value].or_else(|| body.as_constant(module, value).map(Datum::Constant))
        };
        let (mut block, mut slots) = (body.entry(), Vec::new());
        loop {
            let mut edge = 0;
            for inst in body.rows(block).filter(|&inst| body.opcode(inst) != Opcode::Phi) {
                let operands = body.operands(inst).iter().map(|&operand| get(&values, operand));
                let operands = operands.collect::<Option<SmallVec<[Datum; 4]>>>()?;
                self.spend(1 + operands.len() as u64 / 4)?;
                let result = match body.opcode(inst) {
                    Opcode::Ret => {
                        slots.into_iter().for_each(|slot| self.memory.release(slot));
                        self.depth -= 1;
                        return Some(operands.first().copied());
                    }
                    Opcode::Br => None,
                    Opcode::CondBr | Opcode::Switch => {
                        edge = edge_for(body, inst, self.int(operands[0])?);
                        None
                    }
                    _ => self.row(body, inst, &operands)?,
                };
                slots.extend(result.filter(|_| body.opcode(inst) == Opcode::Alloca));
                body.dest(inst).into_iter().for_each(|dest| values[dest] = result);
            }
            let from = block;
            block = body.successors(from)[edge];
            let mut arriving = SmallVec::<[_; 4]>::new();
            for phi in body.phis(block) {
                let index = body.targets(phi).iter().position(|&source| source == from)?;
                self.spend(1 + index as u64 / BYTES_PER_ROW)?;
                arriving.push((body.dest(phi)?, get(&values, body.operand(phi, index))));
            }
            arriving.into_iter().for_each(|(phi, datum)| values[phi] = datum);
        }
    }

    fn int(&self, datum: Datum) -> Option<i64> {
        match datum {
            Datum::Constant(constant) if let ConstantKind::Int(value) = self.module.constants[constant].kind => {
                Some(value)
            }
            _ => None,
        }
    }

    fn bytes(&mut self, address: Datum, size: u64, writes: bool) -> Option<&mut [Byte]> {
        self.spend(size / BYTES_PER_ROW)?;
        self.memory.bytes(address, size, writes)
    }

    fn row(&mut self, body: &Function, inst: Inst, operands: &[Datum]) -> Option<Option<Datum>> {
        let (module, operation) = (self.module, body.operation(inst));
        let result = match (operation.opcode, operands) {
            (Opcode::Alloca, &[count]) if operation.ty == Type::PTR => {
                let size = module
                    .types
                    .size(Allocation::from(operation.detail).ty)
                    .checked_mul(self.int(count)?.try_into().ok()?)?;
                self.spend(size / BYTES_PER_ROW)?;
                self.memory.allocate(size)?
            }
            (Opcode::Load, &[address]) if is_plain(body, inst) => {
                gather(module, operation.ty, self.bytes(address, module.types.store_size(operation.ty), false)?)?
            }
            (Opcode::Store, &[value, address]) if is_plain(body, inst) => {
                let size = module.types.store_size(body.ty(body.operand(inst, 0)));
                return spread(module, value, self.bytes(address, size, true)?).map(|()| None);
            }
            (Opcode::Gep, &[base, ref indices @ ..]) if operation.ty == Type::PTR => {
                let (object, start) = self.memory.place(base)?;
                let offset =
                    constant_offset(module, operation.detail.into(), indices.iter().map(|&index| self.int(index)))?;
                self.address(object, start.checked_add(offset)?)?
            }
            (Opcode::Select, &[condition, then, otherwise]) if let Some(condition) = self.int(condition) => {
                if condition == 0 { otherwise } else { then }
            }
            (Opcode::ICmp, &[left, right]) if body.ty(body.operand(inst, 0)) == Type::PTR => self.fold(
                operation,
                &self.comparable(left, right)?.map(|number| Datum::Constant(module.int(Type::I64, number))),
            )?,
            (Opcode::Call | Opcode::Invoke, _) => return self.call_row(body, inst, operands),
            (opcode, _) if opcode.has_targets() => return None,
            _ => self.fold(operation, operands)?,
        };
        Some(Some(result))
    }

    fn fold(&self, operation: Operation, operands: &[Datum]) -> Option<Datum> {
        let constants = operands.iter().map(|&operand| match operand {
            Datum::Constant(constant) if !denormals::is_in(self.module, constant) => Some(constant),
            _ => None,
        });
        eval::fold_constants(self.module, operation, &constants.collect::<Option<SmallVec<[Constant; 4]>>>()?)
            .map(Datum::Constant)
    }

    fn address(&self, object: Object, offset: i64) -> Option<Datum> {
        Some(match object {
            Object::Slot(slot) => Datum::Slot(slot, offset.try_into().ok()?),
            Object::Global(global) => Datum::Constant(address_in(self.module, global, offset)),
        })
    }

    /// Numbers that compare as the two addresses will.
    fn comparable(&self, left: Datum, right: Datum) -> Option<[i64; 2]> {
        let null = Datum::Constant(self.module.zero(Type::PTR));
        let exists = |object| !matches!(object, Object::Global(global) if self.module.globals[global].linkage == Linkage::ExternWeak);
        match [left, right]
            .map(|address| self.memory.place(address).filter(|&(object, offset)| exists(object) && offset >= 0))
        {
            [Some((first, left)), Some((second, right))] if first == second => Some([left, right]),
            [Some(_), None] if right == null => Some([1, 0]),
            [None, Some(_)] if left == null => Some([0, 1]),
            _ => (left == null && right == null).then_some([0, 0]),
        }
    }

    fn call_row(&mut self, body: &Function, inst: Inst, operands: &[Datum]) -> Option<Option<Datum>> {
        use Intrinsic::*;
        let (module, (&callee, arguments)) = (self.module, operands.split_last()?);
        if let Some(transfer) = plain_transfer(body, inst) {
            let size = self.int(arguments[2])?.try_into().ok()?;
            if transfer == Memset {
                let byte = Byte::Known(self.int(arguments[1])? as u8);
                self.bytes(arguments[0], size, true)?.fill(byte);
            } else {
                let copy = self.bytes(arguments[1], size, false)?.to_vec();
                self.bytes(arguments[0], size, true)?.copy_from_slice(&copy);
            }
            return Some(None);
        }
        match body.intrinsic(inst) {
            Some(LifetimeStart | LifetimeEnd | Assume | NoAliasScopeDecl | DoNothing | InvariantEnd) => Some(None),
            Some(InvariantStart) => Some(Some(Datum::Constant(module.zero(Type::PTR)))),
            Some(_) => self.fold(body.operation(inst), operands).map(Some),
            None => match self.memory.place(callee)? {
                (Object::Global(callee), 0) if body.call_matches(module, inst, module.globals[callee].value_type) => {
                    self.call(callee, arguments)
                }
                _ => None,
            },
        }
    }
}
