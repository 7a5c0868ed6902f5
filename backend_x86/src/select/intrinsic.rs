//! Sends each legal intrinsic to its code, and has the code for those that ask about the frame or the machine.

use super::bits::overflow_condition;
use super::survey::is_identity;
use super::{Select, own_register};
use crate::machine::*;
use alloc::string::String;
use pilaster_ir::{ConstantKind, Def, Effects, Inst, IntPredicate, Intrinsic, Opcode, Type, Value, error};

/// How many callers up `llvm.frameaddress` and `llvm.returnaddress` look.
const MAX_FRAME_DEPTH: i64 = 1 << 16;
pub(super) const RETURN_ADDRESS: i32 = -8;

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

    /// The answer of an intrinsic that asks about the frame or the processor.
    fn machine_state(&mut self, inst: Inst, intrinsic: Intrinsic) -> Option<Reg> {
        use Intrinsic::*;
        let (first, load) = (self.function.operand(inst, 0), |address| Row::new(Op::Mov, Size::B8).rm(address));
        Some(match intrinsic {
            ThreadPointer => self.thread_pointer(),
            StackGuard => self.load_guard(),
            StackSave | StackAddress => Reg::RSP,
            ReadRegister | ReadVolatileRegister => self.named_register(first)?,
            DynamicAreaOffset => {
                let zero = self.define(Class::Int, Row::constant(Reg::NONE, 0));
                self.apply_imm(Op::AboveArguments, Size::B8, zero, 1)
            }
            AddressOfReturnAddress => self.lea(Rm::INCOMING.plus(RETURN_ADDRESS)),
            ReturnAddress if self.number(first) == Some(0) => {
                self.define(Class::Int, load(Rm::INCOMING.plus(RETURN_ADDRESS)))
            }
            ReturnAddress | FrameAddress => {
                self.out.frame.frame_pointer = true;
                let depth = self.number(first).filter(|depth| (0..=MAX_FRAME_DEPTH).contains(depth))?;
                let frame = (0..depth).fold(Reg::RBP, |frame, _| self.define(Class::Int, load(Rm::at(frame))));
                if intrinsic == FrameAddress { frame } else { self.define(Class::Int, load(Rm::at(frame).plus(8))) }
            }
            EhDwarfCfa => {
                let offset = self.extended(first, Size::B8, true);
                self.lea(Rm::INCOMING.indexed(offset, 0))
            }
            ReadCycleCounter => {
                self.emit(Row::of(Op::Rdtsc).writes(Reg::RAX.bit() | Reg::RDX.bit()));
                let (low, high) = (self.take(Class::Int, Reg::RAX), self.take(Class::Int, Reg::RDX));
                let high = self.apply_imm(Op::ShlImm, Size::B8, high, 32);
                self.apply(Op::Or, Size::B8, high, low)
            }
            _ => return None,
        })
    }

    fn named_register(&mut self, operand: Value) -> Option<Reg> {
        let Def::Constant(constant) = self.function.def(operand) else { return None };
        let ConstantKind::Metadata(node) = self.module.constants[constant].kind else { return None };
        match self.module.metadata.node(node).element(0)?.string()? {
            b"rsp" | b"esp" => Some(Reg::RSP),
            b"rbp" | b"ebp" => {
                self.out.frame.frame_pointer = true;
                Some(Reg::RBP)
            }
            name => {
                self.refuse(error!(
                    "a global register variable in `{}` is not supported",
                    String::from_utf8_lossy(name)
                ));
                None
            }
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

    fn bytes(&mut self, bytes: &[u8], reads: RegSet, writes: RegSet) {
        self.emit(Row::of(Op::Bytes).imm(self.out.blobs.len() as i32).reads(reads).writes(writes));
        self.out.blobs.push(Blob { bytes: bytes.into(), ..Blob::default() });
    }

    /// `__builtin_setjmp`. The front end has stored the frame and stack pointers in the buffer's first and third words.
    fn set_jump(&mut self, dst: Reg, buffer: Value) {
        let (resume, done, frame) = (self.inner_block(0.0), self.inner_block(1.0), &mut self.out.frame);
        (frame.returns_twice, frame.dynamic) = (true, true);
        let (memory, address) = (self.memory(buffer), self.lea(resume.into()));
        self.store_register(address, Type::PTR, memory.plus(8));
        if self.target.has_shadow_stack {
            // xor %ecx, %ecx; rdsspq %rcx; mov %rcx, 24(%rax)
            const SAVE_SHADOW: &[u8] = &[0x31, 0xc9, 0xf3, 0x48, 0x0f, 0x1e, 0xc9, 0x48, 0x89, 0x48, 0x18];
            self.move_into(Reg::RAX, buffer);
            self.bytes(SAVE_SHADOW, Reg::RAX.bit(), Reg::RCX.bit());
        }
        self.emit(Row::of(Op::Nop).writes(RegSet::ALL.without(RegSet::STACK)));
        self.edges([resume]);
        self.set_number(dst, 0);
        self.label(done);
        self.aside(resume, |this| {
            if this.target.tracks_branches {
                this.emit(Row::of(Op::Endbr64));
            }
            this.set_number(dst, 1);
            this.jump(Condition::Always, done);
        });
    }

    fn long_jump(&mut self, buffer: Value) {
        // mov (%rax), %rbp; mov 16(%rax), %rsp; jmp *8(%rax). No allocated code may run after the first.
        const RESUME: &[u8] = &[0x48, 0x8b, 0x28, 0x48, 0x8b, 0x60, 0x10, 0xff, 0x60, 0x08];
        // Pops the shadow stack, if there is one, back to where it was:
        // xor %ecx, %ecx; rdsspq %rcx; test %rcx, %rcx; jz 2f; mov $1, %edx
        // 1: cmp 24(%rax), %rcx; jae 2f; incsspq %rdx; add $8, %rcx; jmp 1b; 2:
        const POP_SHADOW: &[u8] = &[
            0x31, 0xc9, 0xf3, 0x48, 0x0f, 0x1e, 0xc9, 0x48, 0x85, 0xc9, 0x74, 0x16, 0xba, 1, 0, 0, 0, 0x48, 0x3b, 0x48,
            0x18, 0x73, 0x0b, 0xf3, 0x48, 0x0f, 0xae, 0xea, 0x48, 0x83, 0xc1, 0x08, 0xeb, 0xef,
        ];
        self.move_into(Reg::RAX, buffer);
        let code = [if self.target.has_shadow_stack { POP_SHADOW } else { &[] }, RESUME].concat();
        self.bytes(&code, Reg::RAX.bit(), RegSet::NONE);
    }
}
