//! The sweep: the layout of blocks, where each operand comes from, and each row's own rules.

use super::plain::Plain;
use super::{Body, Rule, Verifier, invalid, operations, require};
use crate::*;

impl Verifier {
    pub(super) fn rows(&mut self, body: Body) -> Result<()> {
        let function = body.function;
        // The rows of the entry block that dominate all other blocks; none while that block is checked.
        let mut entry_end = Inst::at(0);
        let mut start = 0;
        while start < function.inst_count() {
            let (first, block) = (Inst::new(start), function.block_of(Inst::new(start)));
            let rows = function.rows(block);
            ensure!(rows.indices().start == start && !rows.is_empty(), "a block's instructions must be consecutive");
            let last = function.terminator(block);
            if !function.opcode(last).is_terminator() {
                return Err(error!("a block must end in a terminator").at_inst(last));
            }
            for inst in rows {
                self.any_row(Plain { body, inst, first, last, entry_end })?;
            }
            entry_end = if start == 0 { last } else { entry_end };
            start = rows.indices().end;
        }
        Ok(())
    }

    /// Checks some rows of a body whose blocks are well formed and whose other rows are plain.
    pub(super) fn doubtful_rows(&mut self, body: Body, rows: &[Inst]) -> Result<()> {
        let (function, entry) = (body.function, body.function.entry());
        let place = |inst| {
            let block = function.block_of(inst);
            let entry_end = if block == entry { Inst::at(0) } else { function.terminator(entry) };
            let first = Inst::new(function.rows(block).indices().start);
            Plain { body, inst, first, last: function.terminator(block), entry_end }
        };
        debug_assert!(function.insts().filter(|inst| rows.binary_search(inst).is_err()).map(place).all(|row| {
            let is_call = function.opcode(row.inst) == Opcode::Call && row.ordinary_call().is_some();
            if is_call { self.call(body, row.inst).is_ok() } else { self.is_plain(row) }
        }));
        rows.iter().try_for_each(|&inst| self.any_row(place(inst)))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn is_plain(&mut self, row: Plain) -> bool {
        let holds = row.holds();
        debug_assert!(!holds || self.row(row.body, row.inst, row.first, row.entry_end).is_ok());
        holds
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn any_row(&mut self, row: Plain) -> Result<()> {
        let Plain { body, inst, first, entry_end, .. } = row;
        let result = match body.function.opcode(inst) {
            Opcode::Call if let Some((attributes, arguments)) = row.ordinary_call() => {
                let types = arguments.iter().map(|&value| body.function.ty(value));
                let result = self.attributes.check(body.module, attributes, body.function.result_type(inst), types);
                debug_assert_eq!(result.is_ok(), self.row(body, inst, first, entry_end).is_ok());
                result
            }
            _ if self.is_plain(row) => return Ok(()),
            _ => self.row(body, inst, first, entry_end),
        };
        self.unusual.push(inst);
        result.map_err(|error| error.at_inst(inst))
    }

    #[inline(never)]
    fn row(&mut self, body: Body, inst: Inst, first: Inst, entry_end: Inst) -> Result<()> {
        let Body { module, function, .. } = body;
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        for (index, &value) in operands.iter().enumerate() {
            match function.defining_inst(value) {
                Some(def) if def < entry_end || (first <= def && def < inst && opcode != Opcode::Phi) => {}
                Some(def) => self.dominance.add_use(function, def, inst, index),
                None if function.as_int(value).is_some() && function.ty(value).is_int() => {}
                None => self.other_operand(body, value, opcode.is_call() && index + 1 == operands.len())?,
            }
        }
        let (flags, ty) = (function.flags(inst), function.result_type(inst));
        if flags != Flags::NONE && !opcode.allowed_flags().contains(flags) {
            return Err(invalid(opcode, "it has a flag that belongs to another instruction"));
        }
        let rule = if opcode.has_targets() || opcode >= Opcode::LandingPad {
            self.control(body, inst, first, ty)
        } else if opcode == Opcode::Call {
            Ok(())
        } else {
            operations::check(module, function, opcode, function.detail(inst), ty, operands)
        };
        rule.map_err(|cause| invalid(opcode, cause))?;
        if opcode.is_call() { self.call(body, inst) } else { Ok(()) }
    }

    /// Checks an operand that no row defines.
    #[inline]
    fn other_operand(&mut self, body: Body, value: Value, is_callee: bool) -> Result<()> {
        let Body { module, function, .. } = body;
        let ty = function.ty(value);
        let fits = match function.def(value) {
            Def::Inst(_) | Def::Argument(_) => true,
            Def::Unset => bail!("an operand is never defined"),
            Def::Int(_) => ty.is_int(),
            Def::Global(global) => module.globals[global].pointer_type == ty,
            Def::Intrinsic(intrinsic) => {
                ensure!(is_callee, "the intrinsic `llvm.{}` can only be called", intrinsic.name());
                true
            }
            Def::Zero => operations::has_zero(&module.types, ty),
            Def::Undef | Def::Poison => operations::is_value(&module.types, ty),
            Def::Constant(constant) => {
                match module.constants[constant].kind {
                    ConstantKind::InlineAsm(_) => ensure!(is_callee, "inline assembly can only be called"),
                    _ => self.constants.check(module, constant)?,
                }
                module.constants[constant].ty == ty
            }
        };
        ensure!(fits, "a constant operand cannot have its type");
        Ok(())
    }

    /// The rules of terminators, phis and pads.
    fn control(&mut self, body: Body, inst: Inst, first: Inst, ty: Type) -> Rule {
        let Body { module, function, .. } = body;
        let (opcode, operands, targets) = (function.opcode(inst), function.operands(inst), function.targets(inst));
        let follows_phis = || inst == first || function.opcode(Inst::new(inst.index() - 1)) == Opcode::Phi;
        if opcode.is_terminator() {
            require(inst == function.terminator(function.block_of(first)), "it must be the last of its block")?;
            let has_result = opcode.is_call() || opcode == Opcode::CatchSwitch;
            require(has_result || ty == Type::VOID, "it has no result")?;
            for &target in targets {
                require(function.has_rows(target), "it names a block that does not exist")?;
                require(target != function.entry(), "nothing may branch to the entry block")?;
            }
        }
        match (opcode, operands) {
            (Opcode::Br | Opcode::Unreachable, []) => Ok(()),
            (Opcode::CondBr, &[condition]) => require(function.ty(condition) == Type::I1, "the condition must be `i1`"),
            (Opcode::Ret, [] | [_]) => {
                let returned = operands.first().map_or(Type::VOID, |&value| function.ty(value));
                require(returned == body.result, "the value does not have the function's result type")
            }
            (Opcode::Switch, &[value, ref cases @ ..]) => self.switch(body, value, cases),
            (Opcode::IndirectBr, &[address]) => {
                require(module.types.is_pointer(function.ty(address)), "the address must be a pointer")
            }
            (Opcode::Phi, _) => {
                self.dominance.add_phi(inst);
                require(follows_phis(), "phis must come first in their block")?;
                require(operations::is_value(&module.types, ty) && ty != Type::TOKEN, "it cannot have this type")?;
                require(operands.iter().all(|&value| function.ty(value) == ty), "each value must have the phi's type")
            }
            (Opcode::CallBr, _) => require(!targets.is_empty(), "it needs a fallthrough block"),
            _ => {
                require(!opcode.effects().contains(Effects::PAD) || follows_phis(), "only phis may come before it")?;
                self.pads.add(body, inst)
            }
        }
    }

    fn switch(&mut self, body: Body, value: Value, cases: &[Value]) -> Rule {
        let Body { module, function, .. } = body;
        require(function.ty(value).is_int(), "the value must be an integer")?;
        self.switch_cases.clear();
        for &case in cases {
            require(function.ty(case) == function.ty(value), "each case must have the value's type")?;
            self.switch_cases.push(match function.def(case) {
                Def::Int(value) => (false, value),
                Def::Constant(wide) if matches!(module.constants[wide].kind, ConstantKind::WideInt(_)) => {
                    (true, wide.number().into())
                }
                _ => return Err("each case must be an integer constant"),
            });
        }
        self.switch_cases.arrange();
        require(self.switch_cases.windows(2).all(|pair| pair[0] != pair[1]), "it has a duplicate case")
    }
}
