//! Rewrites of single rows, one file for each family.
//!
//! A rule gets a row that is not placed yet, with any constant on the right, and returns an equal value or
//! `None`. What it builds is simplified in turn. Integer rules see only scalars of up to 64 bits, whose
//! constants are sign-extended.

mod address;
mod aggregate;
mod arithmetic;
mod assembly;
mod bitwise;
mod cast;
mod compare;
mod demand;
mod float;
mod intrinsic;
mod select;
mod shift;

use super::Simplifier;
use crate::denormals;
use crate::facts::{Facts, tracked_width};
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// An integer row with two operands.
#[derive(Clone, Copy)]
struct Binary {
    opcode: Opcode,
    flags: Flags,
    ty: Type,
    bits: u32,
    x: Value,
    y: Value,
    /// `y`, if it is a constant.
    constant: Option<i64>,
}

impl Binary {
    /// The constant, read as unsigned.
    #[inline]
    fn unsigned(self) -> Option<u64> {
        self.constant.map(|constant| zero_extend(constant, self.bits))
    }

    #[inline]
    fn log2(self) -> Option<i64> {
        self.unsigned().filter(|constant| constant.is_power_of_two()).map(|constant| constant.ilog2().into())
    }
}

/// The width of a scalar integer that the rules handle.
#[inline]
fn word_bits(ty: Type) -> Option<u32> {
    ty.int_bits().filter(|&bits| bits <= 64)
}

/// Whether registers have this width.
#[inline]
fn is_native(bits: u32) -> bool {
    matches!(bits, 8 | 16 | 32 | 64)
}

/// `left opcode right` with those of the wrap flags `flags` that it keeps to.
fn fold_wrapping(opcode: Opcode, flags: Flags, bits: u32, left: i64, right: i64) -> (i64, Flags) {
    let fold = |flags| {
        eval::word::binary(opcode, flags, bits, zero_extend(left, bits), zero_extend(right, bits)).ok().flatten()
    };
    let kept = |flag| (flags & flag).when(fold(flag).is_some());
    (fold(Flags::NONE).unwrap_or(0) as i64, kept(Flags::NUW) | kept(Flags::NSW))
}

impl Simplifier<'_, '_> {
    /// Settles undefined operands, moves a constant to the right, and folds the row if all operands are constants.
    #[inline]
    pub(super) fn normalize(&mut self, operation: &mut Operation, operands: &mut [Value]) -> Option<Value> {
        use Opcode::*;
        let (opcode, constants) =
            (operation.opcode, operands.iter().filter(|&&operand| self.new.is_constant(operand)).count());
        operation.flags = operation.flags.without(Flags::SAMESIGN);
        if constants == 0 {
            return None;
        }
        match opcode {
            Select | InsertValue | InsertElement | ShuffleVector | Gep => {}
            Trunc | BitCast | PtrToInt | IntToPtr | ExtractValue | ExtractElement if self.is_undefined(operands[0]) => {
                return Some(self.new.intern(operation.ty, Def::Undef));
            }
            _ => {
                for operand in operands.iter_mut() {
                    if self.is_undefined(*operand)
                        && !matches!(self.module.types.kind(self.ty(*operand)), TypeKind::Target(_))
                    {
                        *operand = self.zero(self.ty(*operand));
                    }
                }
            }
        }
        if constants == operands.len() && !matches!(opcode, Gep | Select) {
            let has_address = opcode != InsertValue
                && operands.iter().any(|&operand| matches!(self.new.def(operand), Def::Global(_)));
            let depends_on_mode = denormals::are_among(self.module, self.new, operands)
                && denormals::may_be_flushed(self.module, self.global);
            return if has_address || depends_on_mode {
                None
            } else {
                eval::fold(self.module, self.new, *operation, operands)
            };
        }
        let effects = if opcode == Call { self.called(operands)?.effects() } else { opcode.effects() };
        if operands.len() >= 2 && self.new.is_constant(operands[0]) && !self.new.is_constant(operands[1]) {
            operation.detail = match opcode {
                ICmp => IntPredicate::from(operation.detail).swapped().into(),
                FCmp => FloatPredicate::from(operation.detail).swapped().into(),
                _ if effects.contains(Effects::COMMUTES) => operation.detail,
                _ => return None,
            };
            operands.swap(0, 1);
        }
        None
    }

    /// The facts of the row's result. It gains the flags that they prove.
    #[inline]
    pub(super) fn derive(&self, operation: &mut Operation, operands: &[Value]) -> Facts {
        use Opcode::*;
        let Some(bits) = tracked_width(operation.ty) else { return Facts::unknown(64) };
        let is_tracked = |value| tracked_width(self.ty(value)).is_some();
        match (operation.opcode, operands) {
            (opcode, &[left, right]) if opcode.shape() == Shape::IntBinary => {
                let (left, right) = (self.facts(left), self.facts(right));
                let facts = Facts::binary(opcode, operation.flags, left, right);
                if matches!(opcode, Add | Sub | Mul | Shl) && operation.flags != Flags::WRAP {
                    operation.flags |= Facts::proven_flags(opcode, left, right);
                }
                facts
            }
            (ICmp, &[left, right]) => self
                .decide(operation.detail.into(), left, right)
                .map_or(Facts::unknown(1), |truth| Facts::constant(1, truth.into())),
            (Trunc | ZExt | SExt, &[value]) if is_tracked(value) => {
                let facts = self.facts(value);
                operation.flags |= Flags::NNEG.when(operation.opcode == ZExt && facts.is_nonnegative());
                facts.cast(operation.opcode, operation.flags, bits)
            }
            (PtrToInt | IntToPtr, &[value]) if tracked_width(self.ty(value)) == Some(bits) => self.facts(value),
            (Select, &[_, then, otherwise]) => self.facts(then).or(self.facts(otherwise)),
            (Gep, &[base, ..])
                if operation.flags.intersects(Flags::INBOUNDS | Flags::NUW) && !self.facts(base).allows(0) =>
            {
                self.known_address(operation.ty)
            }
            (Call, &[first, second, ..])
                if is_tracked(first)
                    && let Some(intrinsic) = self.called(operands) =>
            {
                Facts::intrinsic(intrinsic, bits, self.facts(first), self.facts(second))
            }
            _ => Facts::unknown(bits),
        }
    }

    #[inline]
    pub(super) fn rewrite(
        &mut self,
        operation: Operation,
        operands: &[Value],
        attachments: Attachments,
    ) -> Option<Value> {
        use Opcode::*;
        let Operation { opcode, flags, detail, ty } = operation;
        match (opcode, operands) {
            (Gep, _) => self.rewrite_address(operation, operands),
            (ICmp, &[x, y]) => self.rewrite_comparison(detail.into(), x, y),
            (Select, &[condition, then, otherwise]) => {
                self.rewrite_select(operation, [condition, then, otherwise], attachments)
            }
            (Call, _) => self.rewrite_intrinsic(self.called(operands)?, operation, operands),
            (Freeze, &[value]) => self.is_defined(value).then_some(value),
            (_, &[x, y]) if opcode.shape() == Shape::IntBinary => {
                let Some(bits) = word_bits(ty) else { return self.rewrite_wide(opcode, x, y) };
                let row = Binary { opcode, flags, ty, bits, x, y, constant: self.new.as_int(y) };
                let better = match opcode {
                    Add | Sub | Mul | UDiv | SDiv | URem | SRem => self.rewrite_arithmetic(row),
                    Shl | LShr | AShr => self.rewrite_shift(row),
                    _ => self.rewrite_bitwise(row),
                };
                better.or_else(|| self.move_into_select(operation, x, row.constant.map(|_| y)))
            }
            (FAdd | FSub | FMul | FDiv | FNeg | FCmp | FPTrunc | FPExt, _) => self.rewrite_float(operation, operands),
            (_, &[value]) if opcode.shape() == Shape::Cast => self.rewrite_cast(operation, value),
            _ => self.rewrite_aggregate(operation, operands),
        }
    }

    /// The few rules for vectors and for integers wider than a word.
    fn rewrite_wide(&mut self, opcode: Opcode, x: Value, y: Value) -> Option<Value> {
        use Opcode::*;
        match (opcode, if self.new.def(y) == Def::Zero { Some(0) } else { self.new.as_int(y) }) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(0)) | (Mul | UDiv, Some(1)) | (And, Some(-1)) => Some(x),
            (And | Mul, Some(0)) => Some(y),
            (And | Or, _) if x == y => Some(x),
            (Sub | Xor, _) if x == y => Some(self.zero(self.ty(x))),
            (LShr, Some(count)) => self.high_part(x, count),
            _ => None,
        }
    }
}

/// Looking at the rows that made an operand.
impl Simplifier<'_, '_> {
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn row_of(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        self.new.defining_inst(value).filter(|&inst| self.new.opcode(inst) == opcode)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn as_binary(&self, value: Value, opcode: Opcode) -> Option<(Value, Value)> {
        self.row_of(value, opcode).map(|inst| (self.new.operand(inst, 0), self.new.operand(inst, 1)))
    }

    /// `value` as `x opcode C`.
    #[cfg_attr(feature = "speed", inline(always))]
    fn with_constant(&self, value: Value, opcode: Opcode) -> Option<(Value, i64)> {
        self.as_binary(value, opcode).and_then(|(left, right)| Some((left, self.new.as_int(right)?)))
    }

    /// `value` as `C - x`.
    #[inline]
    fn as_difference(&self, value: Value) -> Option<(i64, Value)> {
        self.as_binary(value, Opcode::Sub).and_then(|(left, right)| Some((self.new.as_int(left)?, right)))
    }

    /// `value` as `known opcode x`, in either order.
    #[inline]
    fn other_operand(&self, value: Value, opcode: Opcode, known: Value) -> Option<Value> {
        let (left, right) = self.as_binary(value, opcode)?;
        if left == known { Some(right) } else { (right == known).then_some(left) }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn as_cast(&self, value: Value, opcode: Opcode) -> Option<Value> {
        self.row_of(value, opcode).map(|inst| self.new.operand(inst, 0))
    }

    /// `value` as a `zext` or `sext`.
    #[inline]
    fn as_extension(&self, value: Value) -> Option<(Opcode, Value)> {
        let inst = self.new.defining_inst(value)?;
        matches!(self.new.opcode(inst), Opcode::ZExt | Opcode::SExt)
            .then(|| (self.new.opcode(inst), self.new.operand(inst, 0)))
    }

    #[inline]
    pub(super) fn as_comparison(&self, value: Value) -> Option<(IntPredicate, Value, Value)> {
        self.row_of(value, Opcode::ICmp)
            .map(|inst| (self.new.detail(inst), self.new.operand(inst, 0), self.new.operand(inst, 1)))
    }

    #[inline]
    pub(super) fn as_select(&self, value: Value) -> Option<[Value; 3]> {
        self.row_of(value, Opcode::Select).map(|inst| [0, 1, 2].map(|index| self.new.operand(inst, index)))
    }

    /// `value` as `~x`.
    #[inline]
    pub(super) fn negated(&self, value: Value) -> Option<Value> {
        self.with_constant(value, Opcode::Xor).filter(|&(_, mask)| mask == -1).map(|(x, _)| x)
    }

    #[inline]
    fn called(&self, operands: &[Value]) -> Option<Intrinsic> {
        match self.new.def(*operands.last()?) {
            Def::Intrinsic(intrinsic) => Some(intrinsic),
            _ => None,
        }
    }

    /// `value` as a call of an intrinsic.
    #[inline]
    fn as_intrinsic(&self, value: Value) -> Option<(Intrinsic, &[Value])> {
        let operands = self.new.operands(self.row_of(value, Opcode::Call)?);
        Some((self.called(operands)?, operands))
    }

    #[inline]
    fn flags_of(&self, value: Value) -> Flags {
        self.new.defining_inst(value).map_or(Flags::NONE, |inst| self.new.flags(inst))
    }

    #[inline]
    fn has(&self, value: Value, flags: Flags) -> bool {
        self.flags_of(value).contains(flags)
    }

    /// Whether the row at hand is likely the only one that needs `value`.
    #[inline]
    pub(super) fn is_single_use(&self, value: Value) -> bool {
        self.tables.info.get(value).is_none_or(|info| info.uses <= 1)
    }
}

/// Building.
impl Simplifier<'_, '_> {
    fn flagged(&mut self, opcode: Opcode, flags: Flags, left: Value, right: Value) -> Value {
        self.compute(Operation::new(opcode, self.ty(left)).with_flags(flags & opcode.allowed_flags()), &[left, right])
    }

    fn flagged_int(&mut self, opcode: Opcode, flags: Flags, left: Value, right: i64) -> Value {
        let right = self.int(self.ty(left), right);
        self.flagged(opcode, flags, left, right)
    }

    fn subtract_from(&mut self, left: i64, right: Value) -> Value {
        let left = self.int(self.ty(right), left);
        self.binary(Opcode::Sub, left, right)
    }

    fn not(&mut self, value: Value) -> Value {
        self.binary_int(Opcode::Xor, value, -1)
    }

    fn truth(&mut self, truth: bool) -> Value {
        self.int(Type::I1, truth.into())
    }
}
