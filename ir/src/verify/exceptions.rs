//! The rules of landing pads and funclets, and of the edges that lead to them.

use super::{Body, Rule, invalid, operations, require};
use crate::*;
use alloc::vec::Vec;

/// What the sweep has seen of exception handling.
#[derive(Default)]
pub(super) struct Pads {
    /// The first row that takes part in it.
    first: Option<Inst>,
    /// The one type of all landing pads and resumed values.
    exception: Option<Type>,
    rows: Vec<Inst>,
    of_block: Column<Block, Option<Inst>>,
}

impl Pads {
    pub(super) fn clear(&mut self) {
        (self.first, self.exception) = (None, None);
        self.rows.clear();
    }

    /// Checks a pad, or a terminator that unwinds or leaves a funclet.
    pub(super) fn add(&mut self, body: Body, inst: Inst) -> Rule {
        use Opcode::*;
        let Body { module, function, .. } = body;
        let (opcode, ty, targets) = (function.opcode(inst), function.result_type(inst), function.targets(inst));
        let made_by = |value| function.defining_inst(value).map(|def| function.opcode(def));
        self.first.get_or_insert(inst);
        if opcode.effects().contains(Effects::PAD) {
            require(function.block_of(inst) != function.entry(), "the entry block cannot be a pad")?;
            require(opcode == LandingPad || ty == Type::TOKEN, "the result must be a token")?;
            self.rows.push(inst);
        }
        let mut exception = |ty| {
            require(operations::is_value(&module.types, ty), "an exception cannot have this type")?;
            require(*self.exception.get_or_insert(ty) == ty, "all exceptions of a function must have the same type")
        };
        match (opcode, function.operands(inst)) {
            (Invoke, _) => require(targets.len() == 2, "it needs a normal and an unwind block"),
            (Resume, &[value]) => exception(function.ty(value)),
            (LandingPad, clauses) => {
                let is_clause = |&clause: &Value| {
                    let element = match *module.types.kind(function.ty(clause)) {
                        TypeKind::Array { element, .. } => element,
                        _ => function.ty(clause),
                    };
                    function.is_constant(clause) && (module.types.is_pointer(element) || element != function.ty(clause))
                };
                require(function.detail(inst) || !clauses.is_empty(), "it needs a clause or `cleanup`")?;
                require(clauses.iter().all(is_clause), "each clause must be a constant pointer or array")?;
                exception(ty)
            }
            (CatchSwitch, &[parent]) | (CleanupPad, &[parent, ..]) => {
                let handlers = opcode == CleanupPad || targets.len() > usize::from(function.detail::<bool>(inst));
                require(handlers, "it needs a handler")?;
                let is_none = function.def(parent) == Def::Zero && function.ty(parent) == Type::TOKEN;
                require(is_none || matches!(made_by(parent), Some(CatchPad | CleanupPad)), "the parent must be a pad")
            }
            (CatchPad, &[parent, ..]) => {
                require(made_by(parent) == Some(CatchSwitch), "the parent must be a `catchswitch`")
            }
            (CatchRet, &[pad]) => {
                require(made_by(pad) == Some(CatchPad) && targets.len() == 1, "it must leave a `catchpad`")
            }
            (CleanupRet, &[pad]) => {
                require(made_by(pad) == Some(CleanupPad) && targets.len() <= 1, "it must leave a `cleanuppad`")
            }
            _ => Err("it has the wrong number of operands"),
        }
    }

    /// Checks that the edges to pads are exactly those that unwind.
    pub(super) fn check(&mut self, function: &Function, has_personality: bool) -> Result<()> {
        let Some(first) = self.first else { return Ok(()) };
        if !has_personality {
            return Err(invalid(function.opcode(first), "the function has no personality").at_inst(first));
        }
        self.of_block.reset(function.block_count(), None);
        self.rows.iter().for_each(|&pad| self.of_block[function.block_of(pad)] = Some(pad));
        for inst in function.blocks().map(|block| function.terminator(block)) {
            for (index, &target) in function.targets(inst).iter().enumerate() {
                check_edge(function, inst, index, self.of_block[target])
                    .map_err(|cause| invalid(function.opcode(inst), cause).at_inst(inst))?;
            }
        }
        Ok(())
    }
}

/// Checks edge number `index` of the terminator `inst`, given the pad that it leads to.
#[inline]
fn check_edge(function: &Function, inst: Inst, index: usize, pad: Option<Inst>) -> Rule {
    use Opcode::*;
    let kind = pad.map(|pad| function.opcode(pad));
    match function.opcode(inst) {
        Invoke if index == 1 => {
            require(matches!(kind, Some(LandingPad | CatchSwitch | CleanupPad)), "it must unwind to a pad")
        }
        CatchSwitch if !function.detail::<bool>(inst) || index + 1 < function.targets(inst).len() => {
            let is_own = |pad| kind == Some(CatchPad) && Some(function.operand(pad, 0)) == function.dest(inst);
            require(pad.is_some_and(is_own), "each handler must be a `catchpad` within it")
        }
        CatchSwitch | CleanupRet => {
            require(matches!(kind, Some(CatchSwitch | CleanupPad)), "it must unwind to a `catchswitch` or `cleanuppad`")
        }
        _ => require(pad.is_none(), "only unwinding may enter a pad"),
    }
}
