//! Sends each legal intrinsic to its code.

use super::bits::overflow_condition;
use super::survey::is_identity;
use super::{Select, own_register};
use crate::machine::*;
use pilaster_ir::{Def, Effects, Inst, IntPredicate, Intrinsic, Opcode, Type, Value, error};

#[inline]
pub(super) fn has_no_code(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        LifetimeStart
            | LifetimeEnd
            | InvariantEnd
            | Assume
            | NoAliasScopeDecl
            | SideEffect
            | DoNothing
            | PseudoProbe
            | VarAnnotation
            | VaEnd
            | ClearCache
    )
}

impl Select<'_> {
    pub(super) fn intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic) {
        use Intrinsic::*;
        let function = self.function;
        let first = function.operand(inst, 0);
        match intrinsic {
            _ if has_no_code(intrinsic) => {}
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => self.bulk(inst, intrinsic),
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter => self.vector_intrinsic(inst),
            FakeUse => {
                for &value in function.call(inst).operands.iter().filter(|&&value| !function.is_constant(value)) {
                    let a = self.reg(value);
                    self.emit(Row::of(Op::Keep).a(a));
                }
            }
            Prefetch => self.prefetch(inst),
            Trap | DebugTrap | UbsanTrap => self.trap(inst, intrinsic),
            VaStart => self.va_start(first),
            VaCopy => self.va_copy(first, function.operand(inst, 1)),
            StackRestore => self.set_stack_pointer(first),
            WriteRegister => match self.named_register(first) {
                Some(Reg::RSP) => self.set_stack_pointer(function.operand(inst, 1)),
                _ => self.refuse(error!("`llvm.write_register` is only supported for the stack pointer")),
            },
            SetRounding => self.set_rounding(first),
            EhUnwindInit => self.out.frame.always_saved |= RegSet::CALLEE_SAVED.without(RegSet::STACK),
            EhSjljSetjmp => self.set_jump(self.result_part(inst, 0), first),
            EhSjljLongjmp => self.long_jump(first),
            WideCmpXchg => self.wide_compare_exchange(inst),
            _ => match function.dest(inst) {
                Some(dest) if self.module.types.is_aggregate(function.ty(dest)) => {
                    self.tuple_intrinsic(inst, intrinsic, dest)
                }
                Some(dest) if self.is_needed(own_register(dest)) => {
                    self.value_intrinsic(inst, intrinsic, own_register(dest))
                }
                Some(_) if !intrinsic.effects().contains(Effects::DIVERGES) => {}
                _ => self.refuse_intrinsic(intrinsic),
            },
        }
    }

    pub(super) fn refuse_intrinsic(&mut self, intrinsic: Intrinsic) {
        self.refuse(error!("the intrinsic `llvm.{}` is not supported", intrinsic.name()));
    }

    fn tuple_intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic, dest: Value) {
        match (intrinsic, overflow_condition(intrinsic)) {
            _ if self.uses(dest) == 0 => {}
            (_, Some(condition)) => self.with_overflow(inst, intrinsic, condition),
            (Intrinsic::WideAdd | Intrinsic::WideSub | Intrinsic::WideUMul | Intrinsic::WideSMul, _)
                if (0..2).all(|part| !self.is_needed(self.result_part(inst, part))) => {}
            (Intrinsic::WideAdd, _) => self.wide_sum(inst, Opcode::Add),
            (Intrinsic::WideSub, _) => self.wide_sum(inst, Opcode::Sub),
            (Intrinsic::WideUMul, _) => self.wide_product(inst, false),
            (Intrinsic::WideSMul, _) => self.wide_product(inst, true),
            _ => self.refuse_intrinsic(intrinsic),
        }
    }

    fn value_intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic, dst: Reg) {
        use Intrinsic::*;
        let (function, first) = (self.function, self.function.operand(inst, 0));
        let is_vector = |ty| self.module.types.as_vector(ty).is_some();
        match intrinsic {
            _ if is_identity(intrinsic) => self.move_into(dst, first),
            _ if is_vector(function.result_type(inst)) || is_vector(function.ty(first)) => self.vector_intrinsic(inst),
            Bswap => self.byte_swap(dst, first),
            Ctlz | Cttz | Ctpop => self.count_bits(inst, intrinsic, dst),
            Fshl | Fshr => self.funnel_shift(inst, dst, intrinsic == Fshl),
            Abs => self.absolute(dst, first),
            SMax => self.extreme(inst, dst, IntPredicate::Sge),
            SMin => self.extreme(inst, dst, IntPredicate::Slt),
            UMax => self.extreme(inst, dst, IntPredicate::Uge),
            UMin => self.extreme(inst, dst, IntPredicate::Ult),
            Fabs | Sqrt | Fma | FMulAdd | Floor | Ceil | Trunc | Rint | NearbyInt | RoundEven => {
                self.floating_intrinsic(inst, intrinsic, dst);
            }
            PtrMask => {
                let forms = super::integer::forms_of(Opcode::And).expect("`and` has forms");
                let row = self.combined(forms, Size::B8, first, function.operand(inst, 1));
                self.emit(row.dst(dst));
            }
            LoadRelative => {
                let (base, offset) = (self.reg(first), self.extended(function.operand(inst, 1), Size::B8, true));
                let distance =
                    self.define(Class::Int, Row::new(Op::Movsx32, Size::B8).rm(Rm::at(base).indexed(offset, 0)));
                self.emit(Row::new(Op::Add, Size::B8).dst(dst).a(distance).rm(base));
            }
            ThreadLocalAddress => match function.def(first) {
                Def::Global(variable) if self.module.globals[variable].thread_local.is_some() => {
                    self.thread_address(dst, variable)
                }
                _ => self.move_into(dst, first),
            },
            FrameSlot => self.alloca(inst, dst),
            GetRounding => self.get_rounding(dst),
            EhTypeIdFor => match function.as_constant(self.module, first) {
                Some(descriptor) => {
                    let index = self.type_index(descriptor);
                    self.set_number(dst, i64::from(index) + 1);
                }
                None => self.refuse(error!("`llvm.eh.typeid.for` needs a constant")),
            },
            InvariantStart | ReadSteadyCounter => self.set_number(dst, 0),
            // LLVM answers these itself when it instruments a module.
            AllowAddressSanitizer | AllowHwAddressSanitizer | AllowMemorySanitizer | AllowThreadSanitizer => {
                self.set_number(dst, 0);
            }
            AllowRuntimeCheck | AllowUbsanCheck | PublicTypeTest => self.set_number(dst, 1),
            _ => match self.machine_state(inst, intrinsic) {
                Some(reg) => self.copy_word(dst, reg),
                None => self.refuse_intrinsic(intrinsic),
            },
        }
    }

    fn prefetch(&mut self, inst: Inst) {
        let [pointer, _, locality, is_data] = self.operands(inst);
        let op = [Op::PrefetchNta, Op::PrefetchT2, Op::PrefetchT1, Op::PrefetchT0]
            [self.number(locality).unwrap_or(0) as usize & 3];
        if self.number(is_data) == Some(1) {
            let address = self.memory(pointer);
            self.emit(Row::of(op).rm(address));
        }
    }

    fn trap(&mut self, inst: Inst, intrinsic: Intrinsic) {
        let (module, first) = (self.module, self.function.operand(inst, 0));
        let attributes = module.attributes.of_function(module.call_sites[self.function.call(inst).site].attributes);
        let kind = self.number(first).filter(|_| self.function.ty(first) == Type::I8).map(|kind| kind & 0xff);
        if let Some(name) = attributes.string(module, "trap-func-name") {
            kind.into_iter().for_each(|kind| self.set_number(Reg::RDI, kind));
            return self.call_library(name, Reg::RDI.bit().when(kind.is_some()));
        }
        match kind {
            // The kind is a displacement in an instruction that never runs, where a signal handler can read it.
            Some(kind) => self.bytes(&[0x67, 0x0f, 0xb9, 0x80, kind as u8, 0, 0, 0], RegSet::NONE, RegSet::NONE),
            None => self.emit(Row::of(if intrinsic == Intrinsic::Trap { Op::Ud2 } else { Op::Int3 })),
        }
    }

    pub(super) fn bytes(&mut self, bytes: &[u8], reads: RegSet, writes: RegSet) {
        self.emit(Row::of(Op::Bytes).imm(self.out.blobs.len() as i32).reads(reads).writes(writes));
        self.out.blobs.push(Blob { bytes: bytes.into(), ..Blob::default() });
    }
}
