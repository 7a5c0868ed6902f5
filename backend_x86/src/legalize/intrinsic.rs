//! Sends each intrinsic that the selector does not take to its expansion.

use super::rebuild::{Rebuild, Values};
use pilaster_ir::Intrinsic::*;
use pilaster_ir::*;

impl Rebuild<'_, '_> {
    /// The number in an argument that must be a constant.
    pub fn immediate(&self, value: Value) -> u64 {
        zero_extend(self.function().as_int(value).unwrap_or(0), self.width(self.ty(value)))
    }

    pub fn lower_intrinsic(&mut self, intrinsic: Intrinsic, operation: Operation, operands: &[Value]) -> Option<Value> {
        let (ty, arguments) = (operation.ty, &operands[..operands.len() - 1]);
        Some(match intrinsic {
            Assume | FakeUse => return None,
            Expect | ExpectWithProbability | SsaCopy | ArithmeticFence | Annotation => arguments[0],
            IsConstant => self.zero(ty),
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline
                if !self.machine.is_legal(self.ty(arguments[2])) =>
            {
                let mut operands = Values::from_slice(operands);
                operands[2] = self.resize(Opcode::ZExt, operands[2], Type::I64);
                return self.emit(operation, &operands, &[]);
            }
            _ if (MaskedLoad..=MaskedCompressStore).contains(&intrinsic) => {
                return self.lower_masked(intrinsic, operation, operands);
            }
            _ if (ReduceAdd..=ReduceFMinimum).contains(&intrinsic) => {
                self.lower_reduction(intrinsic, operation, arguments)
            }
            _ if (VectorReverse..=StepVector).contains(&intrinsic) => {
                self.lower_rearrangement(intrinsic, ty, arguments)
            }
            CountZeroLanes => self.count_zero_lanes(arguments[0], ty),
            LastActiveLane => self.last_active_lane(arguments[0], arguments[1], arguments[2]),
            ActiveLaneMask if self.types.scalar(ty) == Type::I1 => self.lanes_below(ty, arguments[0], arguments[1]),
            ActiveLaneMask => self.refuse_intrinsic(intrinsic, ty),
            _ if (MatrixTranspose..=MatrixStore).contains(&intrinsic) => {
                return self.lower_matrix(intrinsic, ty, arguments);
            }
            _ if !super::machine::is_conditional(intrinsic) => return Some(self.refuse_intrinsic(intrinsic, ty)),
            _ if arguments.first().is_some_and(|&first| self.machine.is_vector(self.ty(first))) => {
                self.lower_lanewise(operation, operands)
            }
            _ if (StrictFAdd..=StrictMaximum).contains(&intrinsic) => self.lower_strict(intrinsic, ty, arguments),
            _ => match self.expand_intrinsic(intrinsic, operation, arguments) {
                Some(result) => result,
                None => self.expand_scalar_intrinsic(intrinsic, ty, arguments),
            },
        })
    }

    pub fn refuse_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type) -> Value {
        self.refuse(ty, error!("llvm.{} is not supported with these types", intrinsic.name()))
    }

    /// The expansions that serve scalars and vectors alike, since they neither branch nor call.
    pub fn expand_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        operation: Operation,
        arguments: &[Value],
    ) -> Option<Value> {
        let (ty, first, second) = (operation.ty, arguments[0], arguments[1 % arguments.len()]);
        let with_overflow = |this: &mut Self, opcode, signed| {
            let pair = this.expand_overflow(opcode, signed, first, second);
            this.join_fields(ty, &pair)
        };
        Some(match intrinsic {
            Abs => {
                let sign = self.ashr_by(first, self.width(ty) - 1);
                self.apply_sign(first, sign)
            }
            SMax => self.expand_extremum(IntPredicate::Sgt, first, second),
            SMin => self.expand_extremum(IntPredicate::Slt, first, second),
            UMax => self.expand_extremum(IntPredicate::Ugt, first, second),
            UMin => self.expand_extremum(IntPredicate::Ult, first, second),
            SCmp => self.expand_three_way(IntPredicate::Sgt, ty, first, second),
            UCmp => self.expand_three_way(IntPredicate::Ugt, ty, first, second),
            Bswap | BitReverse => self.expand_reversal(intrinsic, first),
            Ctpop | Ctlz | Cttz => self.expand_bit_count(intrinsic, first),
            Fshl | Fshr => self.expand_funnel_shift(intrinsic == Fshl, first, second, arguments[2]),
            SAddOverflow | UAddOverflow => with_overflow(self, Opcode::Add, intrinsic == SAddOverflow),
            SSubOverflow | USubOverflow => with_overflow(self, Opcode::Sub, intrinsic == SSubOverflow),
            SMulOverflow | UMulOverflow => with_overflow(self, Opcode::Mul, intrinsic == SMulOverflow),
            SAddSat => self.expand_saturating(SAddOverflow, first, second),
            UAddSat => self.expand_saturating(UAddOverflow, first, second),
            SSubSat => self.expand_saturating(SSubOverflow, first, second),
            USubSat => self.expand_saturating(USubOverflow, first, second),
            SShlSat | UShlSat => self.expand_saturating_shift(intrinsic == SShlSat, first, second),
            Fabs => self.expand_copy_sign(first, None),
            CopySign => self.expand_copy_sign(first, Some(second)),
            IsFpClass => self.expand_class_test(first, self.immediate(second)),
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => {
                self.expand_float_extremum(intrinsic, operation.flags, first, second)
            }
            FpToSiSat | FpToUiSat => self.expand_saturating_conversion(intrinsic == FpToSiSat, first, ty),
            FMulAdd => {
                let product = self.binary(Opcode::FMul, first, second);
                self.binary(Opcode::FAdd, product, arguments[2])
            }
            Canonicalize => {
                let one = self.float_power(ty, 0);
                self.binary(Opcode::FMul, first, one)
            }
            Round => return self.expand_round(first),
            _ => return None,
        })
    }

    fn expand_scalar_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Value {
        let saturates = matches!(intrinsic, SMulFixSat | UMulFixSat | SDivFixSat | UDivFixSat);
        match intrinsic {
            Clmul => self.expand_carryless_multiply(arguments[0], arguments[1]),
            SMulFix | SMulFixSat => self.expand_fixed_point(Opcode::Mul, true, saturates, arguments),
            UMulFix | UMulFixSat => self.expand_fixed_point(Opcode::Mul, false, saturates, arguments),
            SDivFix | SDivFixSat => self.expand_fixed_point(Opcode::SDiv, true, saturates, arguments),
            UDivFix | UDivFixSat => self.expand_fixed_point(Opcode::UDiv, false, saturates, arguments),
            ConvertFromFp16 => {
                let half = self.cast(Opcode::BitCast, arguments[0], Type::HALF);
                self.convert_float(half, ty)
            }
            ConvertToFp16 => {
                let half = self.convert_float(arguments[0], Type::HALF);
                self.cast(Opcode::BitCast, half, ty)
            }
            _ if (Sqrt..=Modf).contains(&intrinsic) => self.call_math(intrinsic, ty, arguments),
            _ => self.refuse_intrinsic(intrinsic, ty),
        }
    }
}
