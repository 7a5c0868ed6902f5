//! What a function does with each of its pointers, and with those derived from it. One sweep.

use alloc::vec::Vec;
use pilaster_ir::*;

/// The bits of `captures` that let others access the memory, and those that only show the address.
const CAPTURES_PROVENANCE: u64 = 0xcc;
pub const CAPTURES_ADDRESS: u64 = 0x33;

bit_set! {
    pub Usage(u8) {
        READ = 1 << 0;
        WRITTEN = 1 << 1;
        /// Its address can be observed.
        COMPARED = 1 << 2;
        /// A copy of it goes where it cannot be followed.
        ESCAPES = 1 << 3;
        /// It flows into a phi or a `select`.
        MERGED = 1 << 4;
        ANY = 0x1f;
    }
}

impl Usage {
    /// Whether every access to the memory goes through addresses that visibly derive from the pointer.
    pub fn is_private(self) -> bool {
        !self.intersects(Usage::ESCAPES | Usage::MERGED)
    }
}

#[derive(Default)]
pub struct Usages {
    of: Column<Value, Usage>,
    pending: Vec<Value>,
}

impl Usages {
    /// Forgets everything, so that any usage must be assumed.
    pub fn clear(&mut self) {
        self.of.clear();
    }

    #[inline]
    pub fn of(&self, value: Value) -> Usage {
        self.of.get(value).copied().unwrap_or(Usage::ANY)
    }

    pub fn set(&mut self, value: Value, usage: Usage) {
        *self.of.grown_to(value, Usage::ANY) = usage;
    }

    /// Like [`Usages::compute`], but only for memory that could be private.
    pub fn compute_if_useful(&mut self, module: &Module, global: Global, function: &Function) {
        let parameters = &module.attributes[module.globals[global].attributes()].parameters;
        let has_own = parameters.iter().any(|&set| is_exclusive(&module.attributes[set]));
        if !has_own && !function.rows(function.entry()).any(|inst| function.opcode(inst) == Opcode::Alloca) {
            return self.clear();
        }
        self.start(function);
        let list = module.globals[global].attributes();
        for (index, &argument) in function.arguments().iter().enumerate() {
            self.of[argument] |=
                Usage::ANY.when(!has_own || !is_exclusive(module.attributes.of_parameter(list, index)));
        }
        self.sweep(module, function);
    }

    pub fn compute(&mut self, module: &Module, function: &Function) {
        self.start(function);
        self.sweep(module, function);
    }

    fn start(&mut self, function: &Function) {
        self.of.clear();
        self.of.extend(function.value_types().iter().map(|&ty| Usage::ANY.when(ty != Type::PTR)));
    }

    fn sweep(&mut self, module: &Module, function: &Function) {
        for (inst, opcode, operands) in function.sweep() {
            // A second return comes along an edge that the graph lacks, after which any memory may have changed.
            if opcode.is_call() && function.call(inst).has_attribute(module, function, AttributeKind::ReturnsTwice) {
                return self.clear();
            }
            // There is nothing to add to a pointer that is used in every way, nor to one that comes from memory.
            let is_settled = operands.iter().all(|&operand| self.of[operand] == Usage::ANY);
            if (opcode == Opcode::Load || (is_settled && matches!(opcode, Opcode::Gep | Opcode::Phi | Opcode::Select)))
                && let Some(dest) = function.dest(inst)
            {
                self.of[dest] = Usage::ANY;
            }
            if !is_settled {
                self.add_operands(module, function, inst);
            }
        }
    }

    #[inline(never)]
    fn add_operands(&mut self, module: &Module, function: &Function, inst: Inst) {
        let (opcode, pinned) = (function.opcode(inst), Usage::ANY.when(function.flags(inst).contains(Flags::VOLATILE)));
        for (index, &operand) in function.operands(inst).iter().enumerate() {
            if self.of[operand] == Usage::ANY {
                continue;
            }
            let usage = match (opcode, index) {
                (Opcode::Gep, _) if function.result_type(inst) == Type::PTR => continue,
                (Opcode::Load, _) => Usage::READ | pinned,
                (Opcode::Store, 1) => Usage::WRITTEN | pinned,
                (Opcode::AtomicRmw | Opcode::CmpXchg, 0) => Usage::READ | Usage::WRITTEN | pinned,
                (Opcode::Phi | Opcode::Select, _) => Usage::MERGED,
                (Opcode::ICmp, _) => Usage::COMPARED,
                (Opcode::Call | Opcode::Invoke, _) => of_argument(module, function, inst, index),
                _ => Usage::ANY,
            };
            self.add(function, operand, usage);
        }
    }

    #[inline]
    fn add(&mut self, function: &Function, value: Value, usage: Usage) {
        let mut next = Some(value);
        while let Some(value) = next.take().or_else(|| self.pending.pop()) {
            if self.of[value].contains(usage) {
                continue;
            }
            self.of[value] |= usage;
            let Some(inst) = function.defining_inst(value) else { continue };
            match function.opcode(inst) {
                Opcode::Gep => next = Some(function.operand(inst, 0)),
                Opcode::Phi => self.pending.extend(function.operands(inst)),
                Opcode::Select => self.pending.extend(&function.operands(inst)[1..]),
                _ => {}
            }
        }
    }
}

/// Whether a parameter points to memory that the function reaches in no other way.
pub fn is_exclusive(parameter: &Attributes) -> bool {
    parameter.has(AttributeKind::NoAlias) || parameter.has(AttributeKind::ByVal)
}

/// What a call may do with the pointer that is its operand `index`.
pub fn of_argument(module: &Module, function: &Function, inst: Inst, index: usize) -> Usage {
    use Intrinsic::*;
    let call = function.call(inst);
    let declared = match function.def(call.callee) {
        Def::Intrinsic(LifetimeStart | LifetimeEnd | Prefetch | ObjectSize | IsConstant | Assume) => {
            return Usage::NONE;
        }
        Def::Intrinsic(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline)
            if function.as_int(call.operands[3]) == Some(0) =>
        {
            return if index == 0 { Usage::WRITTEN } else { Usage::READ };
        }
        Def::Intrinsic(_) => return Usage::ANY,
        Def::Global(callee) => module.globals[callee].attributes(),
        _ => AttributeList::EMPTY,
    };
    if index >= call.arguments(module).len() {
        return Usage::ANY;
    }
    let mut usage = Usage::ANY;
    for list in [module.call_sites[call.site].attributes, declared] {
        let parameter = module.attributes.of_parameter(list, index);
        if parameter.has(AttributeKind::ByVal) {
            return Usage::READ;
        }
        let captures = parameter.int(AttributeKind::Captures).unwrap_or(u64::MAX);
        let untouched = parameter.has(AttributeKind::ReadNone);
        usage = usage.without(
            (Usage::ESCAPES | Usage::MERGED).when(captures & CAPTURES_PROVENANCE == 0)
                | Usage::COMPARED.when(captures == 0)
                | Usage::WRITTEN.when(untouched || parameter.has(AttributeKind::ReadOnly))
                | Usage::READ.when(untouched || parameter.has(AttributeKind::WriteOnly)),
        );
    }
    // What the call does not do, whoever gets a copy may.
    if usage.contains(Usage::ESCAPES) { Usage::ANY } else { usage }
}
