//! Folds the comparisons that follow from several earlier ones together, such as a bounds check of `i + 1` after
//! `i < n` and `n < len`.
//!
//! Going down the dominator tree, each branch and assumption adds linear inequalities, signed and unsigned apart.
//! A comparison holds if its opposite contradicts the latest of them that share a variable with it. Linear.
//!
//! A row counts as arithmetic on whole numbers only through its flags. That is sound because it is only ever looked
//! at as part of a condition that was not poison, or of the comparison in question, which then may be anything.

mod system;

use crate::edges::retreats;
use crate::facts::implied_parts;
use crate::pass::{self, Context};
use alloc::vec::Vec;
use pilaster_ir::IntPredicate::*;
use pilaster_ir::analysis::Cfg;
use pilaster_ir::*;
use system::{Linear, MAX_VARIABLES, System};

/// Rows looked through for an operand or a condition.
const MAX_DEPTH: u32 = 3;
/// The latest inequalities that a question looks at, and how many of those it takes.
const MAX_FACTS: (usize, usize) = (24, 10);

#[derive(Default)]
pub struct Scratch {
    /// Unsigned, then signed.
    facts: [Vec<Linear>; 2],
    /// For each dominator of the block at hand, how many facts hold in it.
    marks: Vec<[usize; 2]>,
    answers: Vec<(Value, bool)>,
}

struct Prover<'a> {
    module: &'a Module,
    function: &'a Function,
    cfg: &'a Cfg,
    facts: &'a mut [Vec<Linear>; 2],
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let is_order =
        |&inst: &Inst| function.opcode(inst) == Opcode::ICmp && !function.detail::<IntPredicate>(inst).is_equality();
    if !function.insts().any(|inst| is_order(&inst)) {
        return false;
    }
    let (cfg, Scratch { facts, marks, answers }) = (&mut scratch.cfg, &mut scratch.constraints);
    cfg.compute(function);
    scratch.dominators.compute(cfg);
    let mut prover = Prover { module: context.module, function, cfg, facts };
    for &block in scratch.dominators.pre_order() {
        marks.truncate(scratch.dominators.depth(block) as usize);
        prover.facts.iter_mut().zip(marks.last().unwrap_or(&[0; 2])).for_each(|(facts, &len)| facts.truncate(len));
        if let [source] = *cfg.predecessors(block)
            && let View::CondBr { condition, then, .. } = function.view(function.terminator(source))
        {
            prover.learn(condition, then == block, MAX_DEPTH);
        }
        for inst in function.rows(block) {
            match function.opcode(inst) {
                Opcode::ICmp => answers.extend(function.dest(inst).zip(prover.decide(inst))),
                Opcode::Call if function.intrinsic(inst) == Some(Intrinsic::Assume) => {
                    prover.learn(function.operand(inst, 0), true, MAX_DEPTH)
                }
                _ => {}
            }
        }
        marks.push([0, 1].map(|kind| prover.facts[kind].len()));
    }
    let (changed, mut forwarding) = (!answers.is_empty(), Forwarding::default());
    for (comparison, truth) in answers.drain(..) {
        forwarding.forward(comparison, function.int(Type::I1, truth.into()));
    }
    forwarding.apply(function);
    changed
}

impl Prover<'_> {
    fn as_comparison(&self, inst: Inst) -> Option<(IntPredicate, Value, Value)> {
        let View::ICmp { predicate, left, right } = self.function.view(inst) else { return None };
        let ty = self.function.ty(left);
        (ty == Type::PTR || ty.int_bits().is_some_and(|bits| bits <= 64)).then_some((predicate, left, right))
    }

    fn learn(&mut self, condition: Value, truth: bool, depth: u32) {
        let function = self.function;
        let Some((inst, depth)) = function.defining_inst(condition).zip(depth.checked_sub(1)) else { return };
        if let Some((predicate, left, right)) = self.as_comparison(inst) {
            self.learn_comparison(if truth { predicate } else { predicate.inverse() }, left, right);
        }
        implied_parts(function, inst, truth).into_iter().flatten().for_each(|part| self.learn(part, truth, depth));
    }

    fn learn_comparison(&mut self, predicate: IntPredicate, left: Value, right: Value) {
        let is_address = self.function.ty(left) == Type::PTR;
        match predicate {
            Eq if is_address && self.function.is_constant(right) => {}
            Eq => [Ule, Uge, Sle, Sge].into_iter().for_each(|order| self.add(order, left, right)),
            Ne if self.function.as_int(right) == Some(0) => self.add(Ugt, left, right),
            Ne => {}
            Ugt | Uge | Sgt | Sge => self.learn_comparison(predicate.swapped(), right, left),
            Slt | Sle => {
                if self.is_at_least(true, left, 0, MAX_DEPTH) {
                    self.add(predicate.unsigned(), left, right);
                }
                self.add(predicate, left, right);
            }
            Ult | Ule => self.add(predicate, left, right),
        }
    }

    fn add(&mut self, order: IntPredicate, left: Value, right: Value) {
        let inequality = self.inequality(order, left, right);
        self.facts[usize::from(order.is_signed())].extend(inequality);
    }

    fn inequality(&self, order: IntPredicate, left: Value, right: Value) -> Option<Linear> {
        let (lesser, greater) = if matches!(order, Ult | Ule | Slt | Sle) { (left, right) } else { (right, left) };
        let [lesser, greater] = [lesser, greater].map(|value| self.linear(order.is_signed(), value, MAX_DEPTH));
        lesser.plus(-1, &greater)?.plus(matches!(order, Ult | Ugt | Slt | Sgt).into(), &Linear::constant(1))
    }

    fn decide(&self, inst: Inst) -> Option<bool> {
        let (predicate, left, right) = self.as_comparison(inst)?;
        let never = |order: IntPredicate| {
            self.inequality(order, left, right).is_some_and(|claim| self.refutes(order.is_signed(), &claim))
        };
        if !predicate.is_equality() {
            return if never(predicate) { Some(false) } else { never(predicate.inverse()).then_some(true) };
        }
        // Most of these test a pointer or a tag, of which an order says nothing.
        let is_number = self.function.ty(left) != Type::PTR && self.function.as_int(right).is_none_or(|int| int == 0);
        (is_number && (never(Ule) || never(Uge))).then_some(predicate == Ne)
    }

    fn is_at_least(&self, signed: bool, value: Value, bound: i64, depth: u32) -> bool {
        let claim = self.linear(signed, value, depth).plus(1, &Linear::constant(1 - bound));
        claim.is_some_and(|claim| self.refutes(signed, &claim))
    }

    /// `value` as a whole number.
    fn linear(&self, signed: bool, value: Value, depth: u32) -> Linear {
        let function = self.function;
        let linear = match (function.as_int(value), function.defining_inst(value)) {
            (Some(int), _) if signed => Some(Linear::constant(int)),
            (Some(int), _) => {
                zero_extend(int, function.ty(value).int_bits().unwrap_or(64)).try_into().ok().map(Linear::constant)
            }
            (_, Some(inst)) if depth > 0 => self.linear_row(signed, inst, depth - 1),
            _ => None,
        };
        linear.unwrap_or_else(|| Linear::variable(value))
    }

    fn linear_row(&self, signed: bool, inst: Inst, depth: u32) -> Option<Linear> {
        use Opcode::*;
        let (function, linear) = (self.function, |value| self.linear(signed, value, depth));
        let flags = function.flags(inst);
        let is_exact = flags.contains(if signed { Flags::NSW } else { Flags::NUW });
        let positive = |value| function.as_int(value).filter(|&int| int > 0);
        match (function.opcode(inst), function.operands(inst)) {
            (Add, &[x, y]) if is_exact => linear(x).plus(1, &linear(y)),
            (Add, &[x, y]) if !signed => {
                let amount = function.as_int(y)?.checked_neg().filter(|&amount| amount > 0)?;
                self.is_at_least(false, x, amount, 0).then(|| linear(x).plus(-1, &Linear::constant(amount)))?
            }
            (Sub, &[x, y]) if is_exact => linear(x).plus(-1, &linear(y)),
            (Mul, &[x, y]) if is_exact => Linear::default().plus(positive(y)?, &linear(x)),
            (Shl, &[x, y]) if is_exact => {
                Linear::default().plus(1 << positive(y).filter(|&count| count < 63)?, &linear(x))
            }
            (ZExt, &[x]) if !signed || flags.contains(Flags::NNEG) => Some(linear(x)),
            (SExt, &[x]) if signed => Some(linear(x)),
            (Gep, &[base, index]) if !signed && function.ty(index) == Type::I64 && function.ty(base) == Type::PTR => {
                let size = self.module.types.size(function.detail(inst)).try_into().ok()?;
                (is_exact || (flags.contains(Flags::NUSW) && positive(index).is_some()))
                    .then(|| linear(base).plus(size, &linear(index)))?
            }
            _ => None,
        }
    }

    /// The values that `value` is at most, or else at least, by the way that it is made.
    fn bounds(&self, signed: bool, value: Value) -> Option<(bool, &[Value])> {
        let (function, inst) = (self.function, self.function.defining_inst(value)?);
        let operands = function.operands(inst);
        Some(match (function.opcode(inst), function.intrinsic(inst), signed) {
            (Opcode::LShr | Opcode::UDiv, _, false) | (_, Some(Intrinsic::USubSat), false) => (true, &operands[..1]),
            (Opcode::And | Opcode::URem, _, false)
            | (_, Some(Intrinsic::UMin), false)
            | (_, Some(Intrinsic::SMin), true) => (true, &operands[..2]),
            (_, Some(Intrinsic::UMax), false) | (_, Some(Intrinsic::SMax), true) => (false, &operands[..2]),
            // A counter only moves away from its start.
            (Opcode::Phi, ..) if let &[first, second] = function.targets(inst) => {
                let is_late = [first, second].map(|source| retreats(self.cfg, source, function.block_of(inst)));
                let late = is_late.iter().position(|&is_late| is_late).filter(|_| is_late[0] != is_late[1])?;
                let step =
                    function.defining_inst(operands[late]).filter(|&step| function.opcode(step) == Opcode::Add)?;
                let is_exact = function.flags(step).contains(if signed { Flags::NSW } else { Flags::NUW });
                let amount = function
                    .as_int(function.operand(step, 1))
                    .filter(|_| is_exact && function.operand(step, 0) == value)?;
                (signed && amount < 0, &operands[1 - late..2 - late])
            }
            _ => return None,
        })
    }

    fn refutes(&self, signed: bool, claim: &Linear) -> bool {
        let (mut system, facts) = (System::default(), &self.facts[usize::from(signed)]);
        system.add(claim);
        let (mut taken, mut next) = (0u32, 0);
        while let Some(&variable) = system.variables.get(next).filter(|_| next < MAX_VARIABLES) {
            next += 1;
            for (index, fact) in facts.iter().rev().take(MAX_FACTS.0).enumerate() {
                if taken >> index & 1 == 0
                    && (taken.count_ones() as usize) < MAX_FACTS.1
                    && fact.terms.iter().any(|term| term.0 == variable)
                {
                    taken |= 1 << index;
                    system.add(fact);
                }
            }
            let own = Linear::variable(variable);
            if let Some((is_upper, bounds)) = self.bounds(signed, variable) {
                for bound in bounds.iter().map(|&bound| self.linear(signed, bound, 0)) {
                    let inequality = if is_upper { own.clone().plus(-1, &bound) } else { bound.plus(-1, &own) };
                    inequality.iter().for_each(|inequality| system.add(inequality));
                }
            }
            if let Some(negated) = Linear::default().plus(-1, &own).filter(|_| !signed) {
                system.add(&negated);
            }
        }
        system.finds_contradiction()
    }
}
