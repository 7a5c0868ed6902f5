//! The rules of `call`, `invoke` and `callbr`.

use super::globals::is_llvm_name;
use super::{Body, Rule, Verifier, intrinsics, invalid, operations, require};
use crate::*;

impl Verifier {
    pub(super) fn call(&mut self, body: Body, inst: Inst) -> Result<()> {
        let Body { module, function, .. } = body;
        let (opcode, result) = (function.opcode(inst), function.result_type(inst));
        let failed = |cause| invalid(opcode, cause);
        let (&callee, operands) = function.operands(inst).split_last().ok_or_else(|| failed("it has no callee"))?;
        let site = &module.call_sites[function.detail(inst)];
        let bundled: usize = site.bundles.iter().map(|bundle| bundle.len as usize).sum();
        let count = operands.len().checked_sub(bundled).ok_or_else(|| failed("its bundles lack operands"))?;
        let arguments = &operands[..count];
        match function.def(callee) {
            Def::Intrinsic(intrinsic) => intrinsics::check(body, inst, intrinsic, arguments)
                .map_err(|cause| error!("invalid call to `llvm.{}`: {cause}", intrinsic.name()))?,
            _ => check_callee(body, inst, callee, site, arguments).map_err(failed)?,
        }
        if site.tail == Tail::Must {
            check_must_tail(body, inst, site, arguments).map_err(|cause| error!("invalid `musttail` call: {cause}"))?;
        }
        self.attributes.check(module, site.attributes, result, arguments.iter().map(|&value| function.ty(value)))
    }
}

#[inline]
fn check_callee(body: Body, inst: Inst, callee: Value, site: &CallSiteData, arguments: &[Value]) -> Rule {
    let Body { module, function, .. } = body;
    let (types, result) = (&module.types, function.result_type(inst));
    require(types.is_pointer(function.ty(callee)), "the callee must be a pointer")?;
    require(site.fixed.is_none_or(|fixed| fixed as usize <= arguments.len()), "it has too few arguments")?;
    require(result == Type::VOID || operations::is_value(types, result), "the result cannot have this type")?;
    match function.def(callee) {
        Def::Constant(constant) if let ConstantKind::InlineAsm(assembly) = &module.constants[constant].kind => {
            return check_constraints(body, inst, module.text(assembly.constraints), arguments);
        }
        _ if function.opcode(inst) == Opcode::CallBr => return Err("the callee must be inline assembly"),
        Def::Global(global) if is_llvm_name(module, global) => {
            let matches = function.call_matches(module, inst, module.globals[global].value_type);
            return require(matches, "a call to an intrinsic must have the type of its declaration");
        }
        _ => {}
    }
    let mut is_passable = result != Type::TOKEN;
    for &value in arguments {
        is_passable &= function.ty(value) != Type::TOKEN && operations::is_value(types, function.ty(value));
    }
    require(is_passable, "only an intrinsic takes metadata or tokens")
}

/// Checks that inline assembly has one constraint for each result, argument and label.
fn check_constraints(body: Body, inst: Inst, constraints: &[u8], arguments: &[Value]) -> Rule {
    let Body { module, function, .. } = body;
    let (mut results, mut labels, mut arguments) = (0, 0, arguments.iter().map(|&value| function.ty(value)));
    let mut may_output = true;
    for constraint in constraints.split(|&byte| byte == b',').filter(|_| !constraints.is_empty()) {
        require(may_output || !constraint.starts_with(b"="), "the output constraints must come first")?;
        may_output &= constraint.starts_with(b"=");
        match constraint {
            [] => return Err("a constraint is empty"),
            [b'~', ..] => {}
            [b'!', ..] => labels += 1,
            [b'=', b'*', ..] | [b'*', ..] => {
                let is_pointer = arguments.next().is_some_and(|ty| module.types.is_pointer(ty));
                require(is_pointer, "an indirect constraint needs a pointer argument")?;
            }
            [b'=', ..] => results += 1,
            _ => {
                let ty = arguments.next().ok_or("there are more input constraints than arguments")?;
                require(module.types.is_sized(ty), "an argument of inline assembly must be sized")?;
            }
        }
    }
    require(arguments.next().is_none(), "there are more arguments than input constraints")?;
    let result = function.result_type(inst);
    let outputs = match module.types.kind(result) {
        TypeKind::Struct { fields, .. } if fields.len() > 1 => fields.len(),
        TypeKind::Struct { .. } => return Err("inline assembly returns a struct only for several outputs"),
        _ => usize::from(result != Type::VOID),
    };
    require(results == outputs, "the output constraints do not match the result type")?;
    let indirect = if function.opcode(inst) == Opcode::CallBr { function.targets(inst).len() - 1 } else { 0 };
    require(labels == indirect, "the label constraints do not match the indirect targets")
}

#[cold]
fn check_must_tail(body: Body, inst: Inst, site: &CallSiteData, arguments: &[Value]) -> Rule {
    let Body { module, function, global, .. } = body;
    require(function.opcode(inst) == Opcode::Call, "only `call` can be a tail call")?;
    let (mut next, mut value) = (Inst::new(inst.index() + 1), function.dest(inst));
    if function.opcode(next) == Opcode::BitCast && function.operands(next) == value.as_slice() {
        (next, value) = (Inst::new(next.index() + 1), function.dest(next));
    }
    let returns_it = |&returned| Some(returned) == value || matches!(function.def(returned), Def::Undef | Def::Poison);
    let returns = function.opcode(next) == Opcode::Ret && function.operands(next).iter().all(returns_it);
    require(returns, "a `ret` of its result must follow it")?;
    require(function.result_type(inst) == body.result, "the result type differs from the caller's")?;
    let caller = &module.globals[global];
    let same_convention =
        matches!(caller.kind, GlobalKind::Function { convention, .. } if convention == site.convention);
    require(same_convention, "the calling convention differs from the caller's")?;
    let is_intrinsic = function.intrinsic(inst).is_some();
    // These conventions guarantee tail calls between different prototypes.
    if is_intrinsic || matches!(site.convention, Convention::TAIL | Convention::SWIFT_TAIL) {
        return Ok(());
    }
    require(function.call_matches(module, inst, caller.value_type), "the parameter types differ from the caller's")?;
    let passing = |list, index| {
        let attributes = module.attributes.of_parameter(list, index);
        [AttributeKind::SRet, AttributeKind::ByVal, AttributeKind::InAlloca, AttributeKind::InReg]
            .map(|kind| attributes.value(kind))
    };
    let named = arguments.len().min(function.arguments().len());
    let same = (0..named).all(|index| passing(site.attributes, index) == passing(caller.attributes(), index));
    require(same, "an argument is not passed as the caller's parameter is")
}
