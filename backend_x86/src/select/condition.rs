//! Turns an `i1` into flags, by redoing the comparison that it came from where that is possible.

use super::Select;
use super::bits::overflow_condition;
use super::survey::is_identity;
use crate::machine::*;
use pilaster_ir::{FloatPredicate, Inst, IntPredicate, Opcode, Run, Type, Value, sign_extend};

/// How many negations and hints are looked through to find a comparison.
const MAX_WRAPPERS: usize = 6;
/// How many rows without code may stand between a row that sets flags and the branch on them.
const MAX_ROWS_UNDER_FLAGS: usize = 6;

/// When a condition holds, in terms of the flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    When(Condition),
    /// Equal and ordered, after a floating-point comparison.
    FloatEqual,
    FloatUnequal,
}

impl Test {
    pub fn inverse(self) -> Test {
        match self {
            Test::When(condition) => Test::When(condition.inverse()),
            Test::FloatEqual => Test::FloatUnequal,
            Test::FloatUnequal => Test::FloatEqual,
        }
    }
}

pub(super) fn integer_condition(predicate: IntPredicate) -> Condition {
    use Condition::*;
    [Equal, NotEqual, Above, AboveOrEqual, Below, BelowOrEqual, Greater, GreaterOrEqual, Less, LessOrEqual]
        [predicate as usize - IntPredicate::Eq as usize]
}

impl Select<'_> {
    /// The `i1` that `value` passes on, and whether it negates it.
    pub(super) fn unwrap_condition(&self, mut value: Value) -> (Value, bool) {
        let (function, mut negated) = (self.function, false);
        for _ in 0..MAX_WRAPPERS {
            let Some(inst) = function.defining_inst(value).filter(|&inst| self.may_redo(inst)) else { break };
            let is = |index, number| self.number(function.operand(inst, index)) == Some(number);
            (value, negated) = match function.opcode(inst) {
                Opcode::Xor if is(1, 1) => (function.operand(inst, 0), !negated),
                // Whatever flags a comparison of poison leaves are a fixed value.
                Opcode::Freeze
                    if self.uses(value) == 1 && self.defined_by(function.operand(inst, 0), Opcode::ICmp).is_some() =>
                {
                    (function.operand(inst, 0), negated)
                }
                Opcode::Call if function.intrinsic(inst).is_some_and(is_identity) => {
                    (function.operand(inst, 0), negated)
                }
                Opcode::ICmp if is(1, 0) && function.detail::<IntPredicate>(inst).is_equality() => {
                    let Some(bit) = self.widened_bit(function.operand(inst, 0)) else { break };
                    (bit, negated != (function.detail::<IntPredicate>(inst) == IntPredicate::Eq))
                }
                _ => break,
            };
        }
        (value, negated)
    }

    /// The `i1` that `value` is an extension of, perhaps under a hint.
    fn widened_bit(&self, mut value: Value) -> Option<Value> {
        for _ in 0..MAX_WRAPPERS {
            if self.function.ty(value) == Type::I1 {
                return Some(value);
            }
            let inst = self.absorbable(value)?;
            let extends = matches!(self.function.opcode(inst), Opcode::ZExt | Opcode::SExt);
            value = (extends || self.function.intrinsic(inst).is_some_and(is_identity))
                .then(|| self.function.operand(inst, 0))?;
        }
        None
    }

    pub(super) fn may_redo(&self, inst: Inst) -> bool {
        let may_raise = self.policy.strict_floats && self.function.opcode(inst) == Opcode::FCmp;
        !may_raise && (self.optimizing() || (self.function.block_of(inst) == self.block && !self.is_isolated))
    }

    /// Sets the flags for `value`. They are live from here on.
    pub(super) fn test(&mut self, value: Value) -> Test {
        let (value, negated) = self.unwrap_condition(value);
        let inst = self.function.defining_inst(value).filter(|&inst| self.may_redo(inst));
        let test = match inst.map(|inst| (inst, self.function.opcode(inst))) {
            Some((inst, Opcode::ICmp | Opcode::FCmp)) => self.compare(inst),
            Some((inst, Opcode::Trunc)) if self.function.block_of(inst) == self.block => {
                self.test_mask(self.function.operand(inst, 0), 1);
                Test::When(Condition::NotEqual)
            }
            Some((inst, Opcode::ExtractValue)) if let Some(condition) = self.surviving_flags(inst) => {
                Test::When(condition)
            }
            _ => {
                self.compare_with_zero(value);
                Test::When(Condition::NotEqual)
            }
        };
        self.flags_live = true;
        if negated { test.inverse() } else { test }
    }

    /// The condition for the flag part of a tuple, if the current row is a branch that finds its flags intact.
    fn surviving_flags(&self, extract: Inst) -> Option<Condition> {
        let function = self.function;
        let producer = function.defining_inst(function.operand(extract, 0))?;
        let condition = match function.opcode(producer) {
            Opcode::CmpXchg => Condition::Equal,
            _ => overflow_condition(function.intrinsic(producer)?)?,
        };
        let mut between = Run::<Inst>::new(producer.number() as usize + 1, self.inst.number() as usize);
        let has_no_code = |inst| match function.opcode(inst) {
            Opcode::ExtractValue => true,
            Opcode::Xor => {
                function.dest(inst) == Some(function.operand(self.inst, 0))
                    && self.uses(function.operand(self.inst, 0)) == 1
            }
            _ => function.intrinsic(inst).is_some_and(is_identity) && !function.is_constant(function.operand(inst, 0)),
        };
        let is_close = function.block_of(producer) == self.block && between.len() <= MAX_ROWS_UNDER_FLAGS;
        let is_flag = self.module.indices(function.detail(extract)) == [1];
        (function.opcode(self.inst) == Opcode::CondBr && is_flag && is_close && between.all(has_no_code))
            .then_some(condition)
    }

    /// An `icmp` or `fcmp` whose result is wanted in a register.
    pub(super) fn comparison(&mut self, inst: Inst, dst: Reg) {
        let set = |condition| Row::new(Op::Set, Size::B1).condition(condition);
        let (equal, ordered, op) = match self.compare(inst) {
            Test::When(condition) => return self.emit(set(condition).dst(dst)),
            Test::FloatEqual => (Condition::Equal, Condition::NoParity, Op::And),
            Test::FloatUnequal => (Condition::NotEqual, Condition::Parity, Op::Or),
        };
        let (equal, ordered) = (self.define(Class::Int, set(equal)), self.define(Class::Int, set(ordered)));
        self.emit(Row::new(op, Size::B1).dst(dst).a(equal).rm(ordered));
    }

    fn compare(&mut self, inst: Inst) -> Test {
        let [left, right] = self.operands(inst);
        if self.function.opcode(inst) == Opcode::FCmp {
            return self.compare_floats(self.function.detail(inst), left, right);
        }
        let predicate: IntPredicate = self.function.detail(inst);
        Test::When(if self.function.is_constant(left) {
            self.compare_integers(predicate.swapped(), right, left)
        } else {
            self.compare_integers(predicate, left, right)
        })
    }

    pub(super) fn compare_integers(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Condition {
        let (size, condition) = (self.size(left), integer_condition(predicate));
        let Some(imm) = self.imm(right) else {
            let row = match self.foldable_load(left) {
                Some(_) => Row::new(Op::CmpTo, size).a(self.reg(right)).rm(self.rm(left)),
                None => Row::new(Op::Cmp, size).a(self.reg(left)).rm(self.rm(right)),
            };
            self.emit(row);
            return condition;
        };
        if imm == 0
            && predicate.is_equality()
            && let Some(operands) = self.absorb(left, Opcode::And)
        {
            return self.test_conjunction(operands, condition);
        }
        let (left, imm) = self.narrowed(left, imm).filter(|_| predicate.is_equality()).unwrap_or((left, imm));
        match (predicate, imm) {
            (_, 0) => self.compare_with_zero(left),
            (IntPredicate::Sgt, -1) | (IntPredicate::Slt, 1) => {
                self.compare_with_zero(left);
                return if imm == 1 { Condition::LessOrEqual } else { Condition::GreaterOrEqual };
            }
            _ => {
                let row = Row::new(Op::CmpImm, self.size(left)).rm(self.rm(left)).imm(imm);
                self.emit(row);
            }
        }
        condition
    }

    /// For `value == imm`, the same comparison before `value` was extended.
    fn narrowed(&self, value: Value, imm: i32) -> Option<(Value, i32)> {
        let extension = self.absorbable(value)?;
        let signed = match self.function.opcode(extension) {
            Opcode::SExt => true,
            Opcode::ZExt => false,
            _ => return None,
        };
        let narrow = self.function.operand(extension, 0);
        let bits = self.function.ty(narrow).int_bits().filter(|bits| matches!(bits, 8 | 16))?;
        let truncated = sign_extend(imm.into(), bits) as i32;
        let fits = if signed { truncated == imm } else { imm >> bits == 0 };
        // A 16-bit immediate stalls the decoder.
        (fits && i8::try_from(truncated).is_ok()).then_some((narrow, truncated))
    }

    fn compare_with_zero(&mut self, value: Value) {
        let (size, operand) = (self.size(value), self.rm(value));
        self.emit(match operand.as_register() {
            Some(reg) => Row::new(Op::Test, size).a(reg).rm(reg),
            None => Row::new(Op::CmpImm, size).rm(operand),
        });
    }

    /// Compares `left & right` with zero, and returns what `condition`, an equality, has become.
    fn test_conjunction(&mut self, operands: [Value; 2], condition: Condition) -> Condition {
        let [left, right] = self.commuted(operands);
        if let Some(mask) = self.imm(right) {
            self.test_mask(left, mask);
            return condition;
        }
        let single_bit = |[bit, other]: [Value; 2]| {
            let [one, position] = self.absorb(bit, Opcode::Shl)?;
            (self.number(one) == Some(1) && self.size(bit) >= Size::B4).then_some((other, position))
        };
        let size = self.size(left);
        if let Some((word, position)) = single_bit([left, right]).or(single_bit([right, left])) {
            let row = Row::new(Op::BitTest, size).rm(self.reg(word)).a(self.reg(position));
            self.emit(row);
            return if condition == Condition::Equal { Condition::AboveOrEqual } else { Condition::Below };
        }
        let row = Row::new(Op::Test, size).a(self.reg(left)).rm(self.rm(right));
        self.emit(row);
        condition
    }

    /// Sets the zero flag for `value & mask`, reading no more than it has to.
    fn test_mask(&mut self, value: Value, mask: i32) {
        let (size, operand) = (self.size(value), self.rm(value));
        let mask = if size < Size::B4 { mask & ((1 << size.bits()) - 1) } else { mask };
        let byte = (mask.trailing_zeros() / 8).min(3) as i32;
        self.emit(if mask >= 0 && mask >> (8 * byte) < 256 && (byte == 0 || (mask != 0 && operand.is_memory())) {
            let operand = if byte == 0 { operand } else { operand.plus(byte) };
            Row::new(Op::TestImm, Size::B1).rm(operand).imm((mask >> (8 * byte)) as i8)
        } else if mask >= 0 && (size >= Size::B4 || !operand.is_memory()) {
            Row::of(Op::TestImm).rm(operand).imm(mask)
        } else {
            Row::new(Op::TestImm, size).rm(operand).imm(mask)
        });
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Test {
        use FloatPredicate::*;
        // An unordered result sets the carry, so only "above" is ordered and only "below" is unordered.
        if matches!(predicate, Olt | Ole | Ugt | Uge) {
            return self.compare_floats(predicate.swapped(), right, left);
        }
        match self.function.ty(left) {
            _ if matches!(predicate, True | False) => {
                self.emit(Row::of(Op::Cmp).a(Reg::RSP).rm(Reg::RSP));
            }
            Type::X86_FP80 => self.compare_extended(left, right),
            ty => {
                let op = if ty == Type::FLOAT { Op::Ucomiss } else { Op::Ucomisd };
                let row = Row::new(op, self.size_of(ty)).a(self.reg(left)).rm(self.rm(right));
                self.emit(row);
            }
        }
        Test::When(match predicate {
            Oeq => return Test::FloatEqual,
            Une => return Test::FloatUnequal,
            Ogt => Condition::Above,
            Oge => Condition::AboveOrEqual,
            Ult => Condition::Below,
            Ule => Condition::BelowOrEqual,
            One | False => Condition::NotEqual,
            Ueq | True => Condition::Equal,
            Ord => Condition::NoParity,
            Uno => Condition::Parity,
            Olt | Ole | Ugt | Uge => unreachable!("the operands were exchanged"),
        })
    }
}
