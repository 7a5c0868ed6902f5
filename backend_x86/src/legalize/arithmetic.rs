//! Shorthand for writing lowerings, and the few folds that keep their output small.
//!
//! The folds are what makes `zext`, `mul`, `lshr 64` on `i128` one multiplication: its high words are known zeros.

use super::rebuild::Rebuild;
use alloc::vec::Vec;
use pilaster_ir::eval::word;
use pilaster_ir::*;

macro_rules! shorthand {
    ($($name:ident $opcode:ident),*; $($shift:ident $shift_opcode:ident),*) => {
        $(pub fn $name(&mut self, left: Value, right: Value) -> Value {
            self.binary(Opcode::$opcode, left, right)
        })*

        $(pub fn $shift(&mut self, value: Value, count: u32) -> Value {
            if count == 0 { value } else { self.binary_int(Opcode::$shift_opcode, value, count.into()) }
        })*
    };
}

/// The extension that keeps a signed or an unsigned value.
pub fn extension(signed: bool) -> Opcode {
    if signed { Opcode::SExt } else { Opcode::ZExt }
}

impl Rebuild<'_, '_> {
    shorthand!(add Add, sub Sub, mul Mul, and And, or Or, xor Xor; shl_by Shl, lshr_by LShr, ashr_by AShr);

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_int(Opcode::Xor, value, -1)
    }

    pub fn is_negative(&mut self, value: Value) -> Value {
        self.icmp_int(IntPredicate::Slt, value, 0)
    }

    /// `then` where `condition` holds, else the integer `otherwise`.
    pub fn select_or(&mut self, condition: Value, then: Value, otherwise: i64) -> Value {
        let otherwise = self.int(self.ty(then), otherwise);
        self.select(condition, then, otherwise)
    }

    /// Negates `value` where `sign` is all ones, and keeps it where that is zero.
    pub fn apply_sign(&mut self, value: Value, sign: Value) -> Value {
        let flipped = self.xor(value, sign);
        self.sub(flipped, sign)
    }

    /// Calls an intrinsic that has a result.
    pub fn intrinsic(&mut self, ty: Type, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
        self.call_intrinsic(ty, intrinsic, arguments).expect("the intrinsic has a result")
    }

    /// Calls an intrinsic whose results have these two types.
    pub fn pair(&mut self, types: [Type; 2], intrinsic: Intrinsic, arguments: &[Value]) -> [Value; 2] {
        let pair = self.intrinsic(self.types.tuple(&types), intrinsic, arguments);
        [0, 1].map(|index| self.part(pair, index))
    }

    /// Calls `ctlz`, `cttz` or `abs` in the form that is defined for every operand.
    pub fn total(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        let no = self.int(Type::I1, 0);
        self.apply(intrinsic, &[value, no])
    }

    /// Calls a library function that has a result.
    pub fn library(&mut self, ty: Type, name: &str, arguments: &[Value]) -> Value {
        self.call_library(ty, name, arguments).expect("the function has a result")
    }

    /// The bits of a scalar, or of one lane.
    pub fn width(&self, ty: Type) -> u32 {
        self.types.bits(self.types.scalar(ty)) as u32
    }

    /// The integer type of `bits` bits in the shape of `ty`.
    pub fn with_width(&self, ty: Type, bits: u32) -> Type {
        self.types.shaped_like(ty, Type::int(bits))
    }

    /// The integer, in every lane, that has just the bits of `range` set.
    pub fn ones(&mut self, ty: Type, range: core::ops::Range<u32>) -> Value {
        let below = |bit: u32, word: u32| u64::MAX.unbounded_shr((64 * word + 64).saturating_sub(bit));
        let word = |word| below(range.end, word) & !below(range.start, word);
        if self.width(ty) <= 64 {
            return self.int(ty, word(0) as i64);
        }
        let (module, words) = (self.module(), Vec::from_iter((0..range.end.div_ceil(64)).map(word)));
        self.constant(module.splat(ty, module.wide_int(self.types.scalar(ty), &words)))
    }

    /// The least signed integer.
    pub fn sign_bit(&mut self, ty: Type) -> Value {
        let bits = self.width(ty);
        self.ones(ty, bits - 1..bits)
    }

    /// The greatest signed integer.
    pub fn magnitude_bits(&mut self, ty: Type) -> Value {
        self.ones(ty, 0..self.width(ty) - 1)
    }

    /// An existing value that equals this operation on scalar integers, if it is plain to see.
    pub fn fold(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        let Operation { opcode, ty, .. } = operation;
        let known = |index: usize| self.function().as_int(operands[index]);
        match opcode {
            Opcode::Select if operands[1] == operands[2] => Some(operands[1]),
            Opcode::Select => known(0).map(|condition| operands[if condition == 0 { 2 } else { 1 }]),
            Opcode::Trunc | Opcode::SExt => known(0).map(|value| self.int(ty, value)),
            Opcode::ZExt => {
                let value = i64::try_from(zero_extend(known(0)?, self.width(self.ty(operands[0])))).ok()?;
                Some(self.int(ty, value))
            }
            Opcode::ICmp => {
                let holds = self.fold_compare(operation.detail.into(), operands[0], known(1)?)?;
                Some(self.int(ty, holds.into()))
            }
            _ if opcode.shape() == Shape::IntBinary => self.fold_binary(opcode, ty, operands[0], operands[1]),
            _ => None,
        }
    }

    fn fold_compare(&self, predicate: IntPredicate, left: Value, right: i64) -> Option<bool> {
        use IntPredicate::*;
        match (self.function().as_int(left), predicate, right) {
            (Some(left), ..) if predicate.is_signed() => Some(word::holds(predicate, left.cmp(&right))),
            (Some(left), ..) => Some(word::holds(predicate, (left as u64).cmp(&(right as u64)))),
            (None, Ult, 0) | (None, Ugt, -1) => Some(false),
            (None, Uge, 0) | (None, Ule, -1) => Some(true),
            _ => None,
        }
    }

    fn fold_binary(&mut self, opcode: Opcode, ty: Type, left: Value, right: Value) -> Option<Value> {
        use Opcode::*;
        let bits = ty.int_bits()?;
        match (opcode, self.function().as_int(left), self.function().as_int(right)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) | (And, _, Some(-1)) | (Mul, _, Some(1)) => {
                Some(left)
            }
            (Add | Or | Xor, Some(0), _) | (And, Some(-1), _) | (Mul, Some(1), _) => Some(right),
            (And | Mul | Shl | LShr | AShr, Some(0), _) | (Or, Some(-1), _) => Some(left),
            (And | Mul, _, Some(0)) | (Or, _, Some(-1)) => Some(right),
            (_, Some(left), Some(right)) if bits <= 64 => {
                let result = word::binary(opcode, Flags::NONE, bits, zero_extend(left, bits), zero_extend(right, bits));
                Some(self.int(ty, result.ok()?? as i64))
            }
            _ => None,
        }
    }
}
