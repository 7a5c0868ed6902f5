//! What a row may do besides yielding its result, from its opcode, access, attributes and intrinsic.

use super::{Def, Function, Inst};
use crate::*;

bit_set! {
    /// What one row may do. An atomic or volatile access both reads and writes, which keeps it in order.
    pub Behaviour(u8) {
        READS = 1 << 0;
        WRITES = 1 << 1;
        THROWS = 1 << 2;
        /// It may neither return nor throw.
        STALLS = 1 << 3;
        SIDE_EFFECTS = 0b1110;
    }
}

impl Function {
    #[inline]
    pub fn behaviour(&self, module: &Module, inst: Inst) -> Behaviour {
        let opcode = self.opcode(inst);
        match opcode {
            Opcode::Load | Opcode::Store => {
                let volatile = self.flags(inst).contains(Flags::VOLATILE);
                let ordered = volatile || self.detail::<Access>(inst).ordering() > Ordering::Unordered;
                Behaviour::READS.when(ordered || opcode == Opcode::Load)
                    | Behaviour::WRITES.when(ordered || opcode == Opcode::Store)
                    | Behaviour::STALLS.when(volatile && opcode == Opcode::Store)
            }
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call_behaviour(module, inst),
            Opcode::Resume => Behaviour::THROWS,
            Opcode::CleanupRet => Behaviour::THROWS.when(self.targets(inst).is_empty()),
            Opcode::CatchSwitch => Behaviour::THROWS.when(!self.detail::<bool>(inst)),
            _ => {
                Behaviour::READS.when(opcode.effects().contains(Effects::READS))
                    | Behaviour::WRITES.when(opcode.effects().contains(Effects::WRITES))
            }
        }
    }

    fn call_behaviour(&self, module: &Module, inst: Inst) -> Behaviour {
        let (call, memory) = (self.call(inst), self.call_memory(module, inst));
        let sets = call.function_attributes(module, self);
        let has = |kind| sets.iter().any(|set| set.has(kind));
        let (throws, stalls) = match self.def(call.callee) {
            Def::Intrinsic(intrinsic) => {
                use Intrinsic::*;
                let runs_code = matches!(
                    intrinsic,
                    CoroResume | CoroDestroy | CoroAwaitSuspendVoid | CoroAwaitSuspendBool | CoroAwaitSuspendHandle
                );
                (runs_code, intrinsic.effects().contains(Effects::DIVERGES))
            }
            Def::Constant(constant) if let ConstantKind::InlineAsm(assembly) = &module.constants[constant].kind => {
                (assembly.unwinds, assembly.side_effects || !has(AttributeKind::WillReturn))
            }
            _ => (true, !has(AttributeKind::WillReturn)),
        };
        Behaviour::READS.when(memory.reads())
            | Behaviour::WRITES.when(memory.writes())
            | Behaviour::THROWS.when(throws && !has(AttributeKind::NoUnwind))
            | Behaviour::STALLS.when(stalls)
    }

    /// The kinds of memory that the call `inst` may read and write.
    pub fn call_memory(&self, module: &Module, inst: Inst) -> MemoryEffects {
        let call = self.call(inst);
        let site = &module.call_sites[call.site];
        let of_callee = match self.def(call.callee) {
            Def::Intrinsic(intrinsic) => return self.intrinsic_memory(intrinsic, call.operands),
            Def::Global(callee) if site.bundles.is_empty() => module.function_attributes(callee).memory(),
            _ => MemoryEffects::ANY,
        };
        let memory = of_callee.intersect(module.attributes.of_function(site.attributes).memory());
        let copies = || {
            let sets = &module.attributes[site.attributes].parameters;
            sets.iter().any(|&set| module.attributes[set].has(AttributeKind::ByVal))
        };
        let argument_reads = MemoryEffects::ARGUMENTS.intersect(MemoryEffects::READ).0;
        MemoryEffects(if memory.0 & argument_reads == 0 && copies() { memory.0 | argument_reads } else { memory.0 })
    }

    fn intrinsic_memory(&self, intrinsic: Intrinsic, arguments: &[Value]) -> MemoryEffects {
        use Intrinsic::*;
        let effects = intrinsic.effects();
        if matches!(intrinsic, Memcpy | MemcpyInline | Memmove | Memset | MemsetInline)
            && self.as_int(arguments[3]) != Some(0)
        {
            return MemoryEffects::ANY;
        }
        let locations = match intrinsic {
            Assume | NoAliasScopeDecl | SideEffect | PseudoProbe => MemoryEffects::INACCESSIBLE,
            _ if effects.contains(Effects::ARGUMENT_MEMORY) => MemoryEffects::ARGUMENTS,
            _ => MemoryEffects::ANY,
        };
        let kind = |effect, memory: MemoryEffects| if effects.contains(effect) { memory.0 } else { 0 };
        locations.intersect(MemoryEffects(
            kind(Effects::READS, MemoryEffects::READ) | kind(Effects::WRITES, MemoryEffects::WRITE),
        ))
    }

    pub fn may_read(&self, module: &Module, inst: Inst) -> bool {
        self.behaviour(module, inst).contains(Behaviour::READS)
    }

    pub fn may_write(&self, module: &Module, inst: Inst) -> bool {
        self.behaviour(module, inst).contains(Behaviour::WRITES)
    }

    /// Whether an exception may come out of the row. That of an `invoke` goes to its pad.
    pub fn may_throw(&self, module: &Module, inst: Inst) -> bool {
        self.behaviour(module, inst).contains(Behaviour::THROWS)
    }

    /// Whether the row is sure to finish, by returning or by throwing.
    pub fn will_return(&self, module: &Module, inst: Inst) -> bool {
        !self.behaviour(module, inst).contains(Behaviour::STALLS)
    }

    #[inline]
    pub fn has_side_effects(&self, module: &Module, inst: Inst) -> bool {
        self.behaviour(module, inst).intersects(Behaviour::SIDE_EFFECTS)
    }

    /// Whether the row can go once nothing uses its result.
    #[inline]
    pub fn is_removable(&self, module: &Module, inst: Inst) -> bool {
        let opcode = self.opcode(inst);
        let effects = opcode.effects();
        !(opcode.is_terminator()
            || opcode == Opcode::Store
            || effects.contains(Effects::PAD)
            || (effects.intersects(Effects::READS | Effects::WRITES) && self.has_side_effects(module, inst)))
    }

    /// Whether the row may run where it did not before. Loads never may: that takes knowledge of their address.
    pub fn is_speculatable(&self, module: &Module, inst: Inst) -> bool {
        let is_free = |effects: Effects| effects.without(Effects::COMMUTES) == Effects::NONE;
        match self.opcode(inst) {
            Opcode::UDiv | Opcode::URem => self.as_int(self.operand(inst, 1)).is_some_and(|divisor| divisor != 0),
            Opcode::SDiv | Opcode::SRem => self.as_int(self.operand(inst, 1)).is_some_and(|by| by != 0 && by != -1),
            Opcode::Call => match self.intrinsic(inst) {
                Some(intrinsic) => is_free(intrinsic.effects()),
                None => {
                    self.call(inst).has_attribute(module, self, AttributeKind::Speculatable)
                        && self.behaviour(module, inst) == Behaviour::NONE
                }
            },
            opcode => is_free(opcode.effects()),
        }
    }
}
