//! What a callee's rows would add to a caller, given what the call's arguments are known to be.
//!
//! The body is walked as far as constant arguments let it run. Rows that fold are free, and so are the accesses to a
//! caller's stack slot that can then be promoted. The walk ends as soon as the budget is spent.

use crate::address::{constant_contents, constant_offset, global_and_offset, read_constant};
use crate::unreachable::edge_for;
use alloc::collections::BinaryHeap;
use core::cmp::Reverse;
use pilaster_ir::*;

/// The cost of a row that becomes one machine instruction.
pub const ROW: i32 = 5;
/// What a call costs beyond its instructions: registers saved, and values that cannot stay in them.
const CALL_PENALTY: i32 = 5 * ROW;
/// The gain when an indirect call becomes direct, as it may then be inlined in turn.
const DEVIRTUALIZED: i32 = 20 * ROW;
/// Rows walked per call site. Only free ones can outlast the budget.
const MAX_WALKED_ROWS: usize = 2000;
/// Address steps followed from an argument to a stack slot.
const MAX_STEPS: usize = 4;

/// The cost of a body, or of the part of it that one call can reach.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub cost: i32,
    /// Whether it is free of branches, so that its rows join those of the caller's block.
    pub is_straight: bool,
}

impl Estimate {
    /// For a call of which nothing is known.
    pub fn of_whole(module: &Module, body: &Function) -> Self {
        let cost = body.insts().fold(0i32, |sum, inst| sum.saturating_add(of_row(module, body, inst)));
        Self { cost, is_straight: !body.opcodes().iter().any(|&opcode| branches(opcode)) }
    }
}

fn branches(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::CondBr | Opcode::Switch | Opcode::Invoke)
}

pub fn of_row(module: &Module, function: &Function, inst: Inst) -> i32 {
    use Opcode::*;
    let operands = function.operands(inst);
    let count = operands.len().min(1 << 20) as i32;
    match function.opcode(inst) {
        Ret | Br | Unreachable | Phi | Alloca | Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | Freeze
        | ExtractValue => 0,
        // An address of this kind is part of the access, and so is the extension of what is loaded.
        Gep if operands[1..].iter().filter(|&&index| !function.is_constant(index)).count() <= 1 => 0,
        ZExt | SExt if function.defining_inst(operands[0]).is_some_and(|source| function.opcode(source) == Load) => 0,
        ZExt if function.ty(operands[0]) == Type::I32 => 0,
        Switch => ROW * (2 * (count - 1)).min(count + 3),
        Call | Invoke | CallBr => match function.def(operands[operands.len() - 1]) {
            Def::Intrinsic(intrinsic) => of_intrinsic(intrinsic),
            Def::Constant(callee) if matches!(module.constants[callee].kind, ConstantKind::InlineAsm(_)) => ROW,
            _ => ROW * count + CALL_PENALTY,
        },
        _ => ROW,
    }
}

fn of_intrinsic(intrinsic: Intrinsic) -> i32 {
    use Intrinsic::*;
    match intrinsic {
        LifetimeStart
        | LifetimeEnd
        | InvariantStart
        | InvariantEnd
        | Assume
        | Expect
        | ExpectWithProbability
        | IsConstant
        | ObjectSize
        | NoAliasScopeDecl
        | LaunderInvariantGroup
        | StripInvariantGroup => 0,
        Memcpy | Memmove | Memset => 2 * ROW,
        _ => ROW,
    }
}

/// What one of the callee's values is, in this call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Nothing,
    /// A value of [`Walker::constants`].
    Constant(Value),
    Address(Global, i64),
    /// A fixed place in the caller's stack slot that this argument points into.
    Slot(usize),
}

#[derive(Default)]
pub struct Walker {
    /// A function without rows, which holds the constants that turn up.
    constants: Function,
    known: Column<Value, Known>,
    /// For each argument that points into a slot, the cost of the accesses; none once the slot has to stay in memory.
    savings: SmallVec<[Option<i32>; 8]>,
    /// For each block that is reached, the one successor that it has left, if it has only one.
    reached: Column<Block, Option<Option<Block>>>,
    pending: BinaryHeap<Reverse<(Inst, Block)>>,
    cost: i32,
}

impl Walker {
    /// The estimate for the row `call` of `caller`, unless it is above `budget` or the arguments tell nothing.
    pub fn estimate(
        &mut self,
        module: &Module,
        caller: &Function,
        call: Inst,
        body: &Function,
        budget: i32,
    ) -> Option<Estimate> {
        self.constants.clear();
        let arguments = caller.operands(call).iter().take(body.arguments().len()).enumerate();
        let arguments = arguments.map(|(index, &argument)| match points_into_slot(caller, argument) {
            true => Known::Slot(index),
            false => self.of_constant(module, caller.ty(argument), caller.def(argument)),
        });
        let arguments = SmallVec::<[Known; 8]>::from_iter(arguments);
        if arguments.iter().all(|&argument| argument == Known::Nothing) {
            return None;
        }
        self.known.reset(body.value_count(), Known::Nothing);
        body.arguments().iter().zip(&arguments).for_each(|(&parameter, &argument)| self.known[parameter] = argument);
        self.savings = arguments.iter().map(|_| Some(0)).collect();
        self.reached.reset(body.block_count(), None);
        self.pending.clear();
        self.cost = 0;
        self.reach(body, body.entry());
        let (mut walked, mut is_straight) = (0, true);
        while let Some(Reverse((terminator, block))) = self.pending.pop() {
            for inst in body.rows(block) {
                self.visit(module, body, inst);
                walked += 1;
                if self.cost > budget || walked > MAX_WALKED_ROWS {
                    return None;
                }
            }
            match self.reached[block].flatten() {
                Some(only) => self.reach(body, only),
                None => {
                    is_straight &= !branches(body.opcode(terminator));
                    body.targets(terminator).iter().for_each(|&next| self.reach(body, next));
                }
            }
        }
        Some(Estimate { cost: self.cost, is_straight })
    }

    fn reach(&mut self, body: &Function, block: Block) {
        if self.reached[block].is_none() {
            self.reached[block] = Some(None);
            self.pending.push(Reverse((body.terminator(block), block)));
        }
    }

    fn of_constant(&mut self, module: &Module, ty: Type, def: Def) -> Known {
        match (def, global_and_offset(module, def)) {
            (Def::Inst(_) | Def::Argument(_) | Def::Unset, _) => Known::Nothing,
            (_, Some((global, offset))) => Known::Address(global, offset),
            _ => Known::Constant(self.constants.intern(ty, def)),
        }
    }

    fn get(&mut self, module: &Module, body: &Function, value: Value) -> Known {
        if body.is_constant(value) {
            self.of_constant(module, body.ty(value), body.def(value))
        } else {
            self.known[value]
        }
    }

    fn visit(&mut self, module: &Module, body: &Function, inst: Inst) {
        let operands = body.operands(inst);
        let has_news = operands.iter().any(|&operand| self.known[operand] != Known::Nothing);
        let folded = match body.opcode(inst) {
            Opcode::Phi => self.merge(module, body, inst),
            _ if has_news => self.fold(module, body, inst),
            _ => None,
        };
        if let Some(known) = folded {
            body.dest(inst).into_iter().for_each(|dest| self.known[dest] = known);
            return;
        }
        let cost = of_row(module, body, inst);
        let address = match body.opcode(inst) {
            Opcode::Load => Some(0),
            Opcode::Store => Some(1),
            Opcode::Call if crate::alias::plain_transfer(body, inst).is_some() && body.is_constant(operands[2]) => {
                return self.cost += cost;
            }
            _ => None,
        };
        self.cost += cost;
        for (index, &operand) in operands.iter().enumerate().filter(|_| has_news) {
            match self.known[operand] {
                Known::Slot(slot) if address != Some(index) => self.cost += self.savings[slot].take().unwrap_or(0),
                Known::Slot(slot) if let Some(saved) = &mut self.savings[slot] => {
                    *saved += cost;
                    self.cost -= cost;
                }
                Known::Address(_, 0) if body.opcode(inst).is_call() && index + 1 == operands.len() => {
                    self.cost -= DEVIRTUALIZED
                }
                _ => {}
            }
        }
    }

    /// What a phi is, if all edges that can be taken bring the same. Blocks further down have not been seen yet.
    fn merge(&mut self, module: &Module, body: &Function, phi: Inst) -> Option<Known> {
        let mut common = None;
        for (&value, &source) in body.operands(phi).iter().zip(body.targets(phi)) {
            let is_taken = self.reached[source].is_some_and(|only| only.is_none_or(|only| only == body.block_of(phi)));
            if is_taken || body.terminator(source) > phi {
                let known = self.get(module, body, value);
                if *common.get_or_insert(known) != known {
                    return None;
                }
            }
        }
        common
    }

    /// What the row's result is, if the row goes away.
    fn fold(&mut self, module: &Module, body: &Function, inst: Inst) -> Option<Known> {
        let (operation, operands) = (body.operation(inst), body.operands(inst));
        if let Opcode::CondBr | Opcode::Switch = operation.opcode {
            let Known::Constant(condition) = self.known[operands[0]] else { return None };
            let edge = edge_for(body, inst, self.constants.as_int(condition)?);
            self.reached[body.block_of(inst)] = Some(Some(body.targets(inst)[edge]));
            return Some(Known::Nothing);
        }
        let known = SmallVec::<[Known; 4]>::from_iter(operands.iter().map(|&operand| self.get(module, body, operand)));
        let int = |known: &Known| match *known {
            Known::Constant(value) => self.constants.as_int(value),
            _ => None,
        };
        let offset = || constant_offset(module, operation.detail.into(), known[1..].iter().map(int));
        match (operation.opcode, &known[..]) {
            (Opcode::Gep, &[Known::Slot(slot), ..]) => offset().map(|_| Known::Slot(slot)),
            (Opcode::Gep, &[Known::Address(global, start), ..]) => {
                Some(Known::Address(global, start.wrapping_add(offset()?)))
            }
            (Opcode::Load, &[Known::Address(global, offset)]) => {
                let def = read_constant(module, constant_contents(module, global)?, offset, operation.ty)?;
                Some(self.of_constant(module, operation.ty, def))
            }
            (Opcode::ICmp, &[Known::Slot(_) | Known::Address(..), Known::Constant(null)])
                if self.constants.def(null) == Def::Zero =>
            {
                let differs = IntPredicate::from(operation.detail) != IntPredicate::Eq;
                Some(Known::Constant(self.constants.int(Type::I1, differs.into())))
            }
            (Opcode::Select, [condition, then, otherwise]) => {
                Some(*if int(condition)? == 0 { otherwise } else { then })
            }
            (Opcode::And | Opcode::Mul, [zero, _] | [_, zero]) if int(zero) == Some(0) => Some(*zero),
            (Opcode::Or, [ones, _] | [_, ones]) if int(ones) == Some(-1) => Some(*ones),
            (Opcode::Call, &[Known::Constant(_), _]) if body.intrinsic(inst) == Some(Intrinsic::IsConstant) => {
                Some(Known::Constant(self.constants.int(Type::I1, 1)))
            }
            _ if operation.ty == Type::VOID || operation.opcode.has_targets() => None,
            _ => {
                let values = known.iter().map(|known| match *known {
                    Known::Constant(value) => Some(value),
                    _ => None,
                });
                let values = values.collect::<Option<SmallVec<[Value; 4]>>>()?;
                eval::fold(module, &mut self.constants, operation, &values).map(Known::Constant)
            }
        }
    }
}

fn points_into_slot(function: &Function, mut pointer: Value) -> bool {
    for _ in 0..MAX_STEPS {
        match function.defining_inst(pointer).map(|inst| function.view(inst)) {
            Some(View::Alloca { .. }) => return true,
            Some(View::Gep { base, indices, .. }) if indices.iter().all(|&index| function.is_constant(index)) => {
                pointer = base
            }
            _ => break,
        }
    }
    false
}
