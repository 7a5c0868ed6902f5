//! The intrinsics that touch memory or the machine. The others are evaluated.

use super::abi::ArgumentList;
use super::call::Argument;
use super::{Flow, Host, Machine, defined, undefined, unsupported};
use crate::eval::{self, Concrete, Fault, Int, Operand};
use crate::*;
use alloc::vec::Vec;

/// What `llvm.get.rounding` gives for the only mode that there is here.
const ROUND_TO_NEAREST: u64 = 1;

impl<'p, H: Host> Machine<'p, H> {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, call: Call<'p>) -> Flow<Concrete> {
        use Intrinsic::*;
        let (module, frame) = (self.module, self.frame());
        let (function, argument_list) = (frame.function, frame.argument_list);
        let (ty, flags) = (function.result_type(frame.inst), function.flags(frame.inst));
        let sources = call.arguments(module);
        let values = Vec::from_iter(sources.iter().map(|&source| frame.operand(source).value.clone()));
        let operands =
            Vec::from_iter(sources.iter().zip(&values).map(|(&at, value)| Operand { ty: function.ty(at), value }));
        let pointer = |index: usize| defined(&values[index], "the address");
        let nothing = |()| Concrete::Poison;
        match intrinsic {
            Memcpy | MemcpyInline | Memmove => self.copy(&values, intrinsic == Memmove).map(nothing),
            Memset | MemsetInline => self.fill(&values).map(nothing),
            MaskedLoad | MaskedGather | MaskedExpandLoad => {
                let addresses = self.lane_addresses(intrinsic, ty, operands[0], operands[1])?;
                Concrete::from_elements(module, ty, |lane, ty| match addresses[lane] {
                    Some(address) => self.memory.load(module, ty, address),
                    None => Ok(values[2].element(lane).clone()),
                })
            }
            MaskedStore | MaskedScatter | MaskedCompressStore => {
                let addresses = self.lane_addresses(intrinsic, operands[0].ty, operands[1], operands[2])?;
                let mut active = addresses.into_iter().enumerate().filter_map(|(lane, at)| Some((lane, at?)));
                active
                    .try_for_each(|(lane, at)| self.memory.store(module, operands[0].lane(module, lane), at))
                    .map(nothing)
            }
            LoadRelative => {
                let (base, offset) = (pointer(0)?, operands[1].int(module).resize(64, true).word(0));
                let distance = self.memory.load(module, Type::I32, base.wrapping_add(offset))?;
                Ok(base.wrapping_add_signed((defined(&distance, "the relative pointer")? as i32).into()).into())
            }
            VaStart => {
                let list = argument_list.ok_or_else(|| undefined("`va_start` in a function that is not variadic"))?;
                self.store_argument_list(pointer(0)?, list).map(nothing)
            }
            VaCopy => self.memory.copy(pointer(0)?, pointer(1)?, ArgumentList::BYTES).map(nothing),
            StackSave | StackAddress => Ok(self.memory.stack_mark().into()),
            StackRestore => self.memory.pop_to(pointer(0)?.max(frame.stack_mark)).map(nothing),
            FrameAddress if values[0].low() == 0 => Ok(frame.stack_mark.into()),
            Assume if values[0] != Concrete::Word(1) => Err(undefined("an assumption does not hold")),
            Trap | DebugTrap | UbsanTrap => Err(error!("the program called `llvm.{}`", intrinsic.name()).into()),
            Assume | VaEnd | Prefetch | ClearCache | LifetimeStart | LifetimeEnd | InvariantEnd | NoAliasScopeDecl
            | SideEffect | DoNothing | FakeUse | PseudoProbe | VarAnnotation | EhUnwindInit => Ok(Concrete::Poison),
            SetRounding if values[0] == Concrete::Word(ROUND_TO_NEAREST) => Ok(Concrete::Poison),
            GetRounding => Ok(ROUND_TO_NEAREST.into()),
            ThreadLocalAddress | LaunderInvariantGroup | Annotation | PtrAnnotation => Ok(values[0].clone()),
            AllowRuntimeCheck | AllowUbsanCheck | TypeTest | PublicTypeTest => Ok(true.into()),
            // Each of these may answer that it does not know.
            IsConstant | InvariantStart | ReturnAddress | FrameAddress | DynamicAreaOffset | ReadCycleCounter
            | ReadSteadyCounter => Ok(Concrete::from_bits(module, ty, 0)),
            ObjectSize => Ok(Int::signed(module.types.bits(ty) as u32, values[1].low() as i64 - 1).into()),
            EhTypeIdFor => Ok(self.exceptions.type_id(pointer(0)?).into()),
            _ => match intrinsic.name().strip_prefix("experimental.constrained.") {
                Some(name) => {
                    self.constrained(name, Operation::new(Opcode::Call, ty).with_flags(flags), call, &operands)
                }
                None => self.pure(intrinsic, flags, ty, &operands),
            },
        }
    }

    /// `memcpy` or `memmove`.
    pub(super) fn copy(&mut self, arguments: &[Concrete], may_overlap: bool) -> Flow<()> {
        let size @ 1.. = defined(&arguments[2], "the length")? else { return Ok(()) };
        let (to, from) = (defined(&arguments[0], "the destination")?, defined(&arguments[1], "the source")?);
        if !may_overlap && (1..size).contains(&to.abs_diff(from)) {
            return Err(undefined("the source and the destination of `memcpy` overlap"));
        }
        self.memory.copy(to, from, size)
    }

    /// `memset`.
    pub(super) fn fill(&mut self, arguments: &[Concrete]) -> Flow<()> {
        let size @ 1.. = defined(&arguments[2], "the length")? else { return Ok(()) };
        let byte = (arguments[1] != Concrete::Poison).then(|| arguments[1].low() as u8);
        self.memory.fill(defined(&arguments[0], "the destination")?, size, byte)
    }

    /// Where a masked access of a vector of type `ty` finds each active lane.
    fn lane_addresses(
        &self,
        intrinsic: Intrinsic,
        ty: Type,
        base: Operand<'_>,
        mask: Operand<'_>,
    ) -> Flow<Vec<Option<u64>>> {
        let module = self.module;
        let lanes = mask.pack(module)?.0.bits() as usize;
        let bits = module.types.bits(module.types.scalar(ty));
        let scattered = matches!(intrinsic, Intrinsic::MaskedGather | Intrinsic::MaskedScatter);
        if !scattered && !bits.is_multiple_of(8) {
            return Err(unsupported("masked access to lanes that are not whole bytes"));
        }
        let mut packed = 0..;
        let address = |lane| {
            if defined(mask.value.element(lane), "the mask")? == 0 {
                return Ok(None);
            }
            let index = match intrinsic {
                Intrinsic::MaskedLoad | Intrinsic::MaskedStore => lane as u64,
                _ => packed.next().filter(|_| !scattered).unwrap_or(0),
            };
            Ok(Some(defined(base.lane(module, lane).value, "the address")?.wrapping_add(index * bits / 8)))
        };
        (0..lanes).map(address).collect()
    }

    /// A constrained operation gives what the plain one of that name does in the default environment.
    fn constrained(&mut self, name: &str, row: Operation, call: Call<'p>, operands: &[Operand<'_>]) -> Flow<Concrete> {
        let module = self.module;
        let operands = &operands[..operands.iter().take_while(|operand| operand.ty != Type::METADATA).count()];
        if let Some(intrinsic) = Intrinsic::ALL.iter().find(|intrinsic| intrinsic.name() == name) {
            return self.pure(*intrinsic, row.flags, row.ty, operands);
        }
        let opcode = Opcode::from_name(name.trim_end_matches('s').as_bytes()).ok_or(Fault::Unsupported)?;
        let mut operation = Operation { opcode, ..row };
        if opcode == Opcode::FCmp {
            let predicate = self.frame().function.as_constant(module, call.operands[2]).and_then(|argument| {
                let ConstantKind::Metadata(name) = module.constants[argument].kind else { return None };
                FloatPredicate::from_name(module.metadata.node(name).string()?)
            });
            operation = operation.with_detail(predicate.ok_or(Fault::Unsupported)?);
        }
        Ok(eval::evaluate(module, operation, operands)?)
    }

    fn pure(&mut self, intrinsic: Intrinsic, flags: Flags, ty: Type, operands: &[Operand<'_>]) -> Flow<Concrete> {
        let module = self.module;
        if let Some(function) = self.math_function(intrinsic, module.types.scalar(ty)) {
            let mut lane = |index, ty| {
                let lanes = operands.iter().map(|operand| operand.lane(module, index));
                if lanes.clone().any(Operand::is_poison) {
                    return Ok(Concrete::Poison);
                }
                let arguments = Vec::from_iter(lanes.map(|lane| Argument::plain(ty, lane.value.clone())));
                Ok(eval::restrict(module, flags, ty, self.call_foreign(function, ty, &arguments)?))
            };
            return if ty.is_float() { lane(0, ty) } else { Concrete::from_elements(module, ty, lane) };
        }
        eval::call(module, intrinsic, flags, ty, operands).map_err(|fault| match fault {
            Fault::Unsupported => unsupported(format_args!("this call of `llvm.{}`", intrinsic.name())),
            fault => fault.into(),
        })
    }

    /// The host's own function for an approximate intrinsic, since that is what compiled code would call.
    fn math_function(&self, intrinsic: Intrinsic, ty: Type) -> Option<u64> {
        let suffix = match ty {
            _ if !eval::is_approximate(intrinsic) => return None,
            Type::FLOAT => "f",
            Type::DOUBLE => "",
            Type::X86_FP80 => "l",
            _ => return None,
        };
        self.memory.host.symbol([intrinsic.name(), suffix].concat().as_bytes())
    }
}
