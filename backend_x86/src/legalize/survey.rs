//! Finds what is illegal in a function.
//!
//! Every function comes through here, so the usual row costs a few instructions: one sweep over the values marks
//! those of unusual types, one over the rows looks for unusual opcodes and marked values, and only what they find is
//! put to the full test. Plain rows are always legal, so if the verifier has listed the others, only those are swept.

use super::machine::{Machine, is_conditional};
use alloc::vec::Vec;
use pilaster_ir::*;

#[derive(Default)]
pub struct Survey {
    /// The rows to lower, in order.
    pub rows: Vec<Inst>,
    /// The constants that may take rows to compute.
    pub constants: Vec<Value>,
    /// Whether some value is of a type whose lowerings may go through memory.
    pub needs_scratch: bool,
    is_marked: Column<Value, bool>,
    /// Bitwise `atomicrmw` rows, which are legal if nothing uses their result.
    bitwise_updates: Vec<Inst>,
    /// `extractvalue` rows, which are legal if their operand stays a tuple.
    extractions: Vec<Inst>,
}

impl Survey {
    pub fn finds_legal(
        &mut self,
        machine: Machine,
        global: Global,
        function: &Function,
        unusual: Option<&[Inst]>,
    ) -> bool {
        self.rows.clear();
        self.constants.clear();
        self.is_marked.clear();
        self.needs_scratch = false;
        match unusual {
            Some(rows) => self.sweep_some(machine, function, rows),
            None => self.sweep_all(machine, function),
        }
        if !self.bitwise_updates.is_empty() {
            self.settle_updates(function);
        }
        if !self.rows.is_empty() || !self.extractions.is_empty() {
            self.settle_extractions(function);
        }
        let types = &machine.module.types;
        let result = types.as_function(machine.module.globals[global].value_type).map_or(Type::VOID, |ty| ty.0);
        let is_taken = |&argument: &Value| machine.takes_argument(function.ty(argument), machine.convention_of(global));
        self.rows.is_empty()
            && self.constants.is_empty()
            && machine.is_legal(result)
            && (self.is_marked.is_empty() || function.arguments().iter().all(is_taken))
    }

    fn sweep_all(&mut self, machine: Machine, function: &Function) {
        function.values().for_each(|value| self.look_at(machine, function, value));
        let rows = function.opcodes().iter().zip(function.raw_details()).zip(function.operand_starts());
        for (inst, ((&opcode, &detail), &start)) in function.insts().zip(rows) {
            if is_suspect(function, opcode, detail, start) || self.touches_mark(function, inst) {
                self.examine(machine, function, inst);
            }
        }
    }

    fn sweep_some(&mut self, machine: Machine, function: &Function, rows: &[Inst]) {
        function.arguments().iter().for_each(|&value| self.look_at(machine, function, value));
        for &inst in rows {
            function.operands(inst).iter().for_each(|&value| self.look_at(machine, function, value));
            function.dest(inst).into_iter().for_each(|value| self.look_at(machine, function, value));
            let (detail, start) = (function.raw_details()[inst.index()], function.operand_starts()[inst.index()]);
            if is_suspect(function, function.opcode(inst), detail, start) || self.touches_mark(function, inst) {
                self.examine(machine, function, inst);
            }
        }
        self.constants.arrange();
        self.constants.dedup();
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn look_at(&mut self, machine: Machine, function: &Function, value: Value) {
        let is_common = function.ty(value).is_common();
        if !is_common || function.is_compound_constant(value) {
            self.mark_value(machine, function, value, is_common);
        }
    }

    #[inline(never)]
    fn mark_value(&mut self, machine: Machine, function: &Function, value: Value, has_usual_type: bool) {
        let (module, ty) = (machine.module, function.ty(value));
        let mut is_marked = !has_usual_type && ty != Type::METADATA;
        match function.def(value) {
            Def::Intrinsic(intrinsic) => is_marked = is_conditional(intrinsic),
            Def::Constant(constant) => match module.constants[constant].kind {
                ConstantKind::Expression(_) if machine.is_address(constant) => {}
                ConstantKind::Aggregate(_) if machine.is_literal(constant) => {}
                ConstantKind::Expression(_) | ConstantKind::Aggregate(_) => {
                    self.constants.push(value);
                    self.needs_scratch = true;
                }
                _ => {}
            },
            _ => {}
        }
        if is_marked {
            self.is_marked.resize(function.value_count(), false);
            self.is_marked[value] = true;
            self.needs_scratch |= match module.types.kind(ty) {
                TypeKind::Struct { fields, .. } => fields.iter().any(|&field| !field.is_simple()),
                _ => true,
            };
        }
    }

    #[inline]
    fn touches_mark(&self, function: &Function, inst: Inst) -> bool {
        let is_marked = |&value: &Value| self.is_marked[value];
        !self.is_marked.is_empty()
            && (function.dest(inst).iter().any(is_marked) || function.operands(inst).iter().any(is_marked))
    }

    #[inline(never)]
    fn examine(&mut self, machine: Machine, function: &Function, inst: Inst) {
        let (operation, operands) = (function.operation(inst), function.operands(inst));
        if operation.opcode == Opcode::ExtractValue {
            return self.extractions.push(inst);
        } else if machine.takes(function, operation, operands) {
            return;
        }
        if let View::CmpXchg { access, .. }
        | View::AtomicRmw { access, .. }
        | View::Load { access, .. }
        | View::Store { access, .. } = function.view(inst)
        {
            self.needs_scratch |= access.is_atomic();
            if matches!(access.operation(), RmwOperation::And | RmwOperation::Or | RmwOperation::Xor)
                && machine.is_legal(operation.ty)
                && machine.takes_access(operation.ty, access)
            {
                return self.bitwise_updates.push(inst);
            }
        }
        self.rows.push(inst);
        // A tuple that is used whole has to be taken apart where it is made.
        let tuples = operands.iter().filter(|&&operand| machine.module.types.is_aggregate(function.ty(operand)));
        self.rows.extend(tuples.filter_map(|&tuple| function.defining_inst(tuple)));
    }

    fn settle_updates(&mut self, function: &Function) {
        let mut is_used = Column::<Value, bool>::filled(function.value_count(), false);
        function.operand_pool().iter().for_each(|&operand| is_used[operand] = true);
        let updates = self.bitwise_updates.drain(..);
        self.rows.extend(updates.filter(|&inst| function.dest(inst).is_some_and(|dest| is_used[dest])));
    }

    fn settle_extractions(&mut self, function: &Function) {
        self.rows.arrange();
        self.rows.dedup();
        let rows = &self.rows;
        self.extractions.retain(|&inst| {
            function.defining_inst(function.operand(inst, 0)).is_none_or(|producer| {
                function.opcode(producer) == Opcode::ExtractValue || rows.binary_search(&producer).is_ok()
            })
        });
        if !self.extractions.is_empty() {
            self.rows.append(&mut self.extractions);
            self.rows.arrange();
            self.rows.dedup();
        }
    }
}

/// What may make a row illegal even if it has only the usual types, as a set of these.
const ALWAYS: u8 = 1;
const IF_ATOMIC: u8 = 2;
const IF_ON_BITS: u8 = 4;

const SUSPICIONS: [u8; 256] = {
    use Opcode::*;
    let (mut table, mut index) = ([0; 256], 0);
    while index < Opcode::ALL.len() {
        table[Opcode::ALL[index] as usize] = match Opcode::ALL[index] {
            Load | Store => IF_ATOMIC,
            ICmp | Switch | Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr => IF_ON_BITS,
            Resume | VaArg | FRem | FPToUI | UIToFP | PtrToAddr | AtomicRmw => ALWAYS,
            _ => 0,
        };
        index += 1;
    }
    table
};

/// For a row whose operands start at `start`. It is asked every question, since a branch on the opcode is hard to predict.
#[cfg_attr(feature = "speed", inline(always))]
fn is_suspect(function: &Function, opcode: Opcode, detail: Detail, start: u32) -> bool {
    let is_on_bits = function.operand_pool().get(start as usize).is_some_and(|&first| function.ty(first) == Type::I1);
    let facts = ALWAYS | (IF_ATOMIC * u8::from(Access::from(detail).is_atomic())) | (IF_ON_BITS * u8::from(is_on_bits));
    SUSPICIONS[opcode as usize] & facts != 0
}
