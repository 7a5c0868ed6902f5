//! Answers `llvm.is.constant` and `llvm.objectsize` with what is known now, and drops the code that the
//! answers rule out: it may call functions that do not exist. Linear; one look at the values if there is nothing to do.

use crate::address::{constant_offset, global_and_offset};
use crate::interprocedural::is_final;
use crate::pass::{Context, Scratch};
use crate::unreachable;
use alloc::vec::Vec;
use pilaster_ir::analysis::Cfg;
use pilaster_ir::*;

/// Address steps followed on the way to an object.
const MAX_STEPS: usize = 16;

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    lower(context.module, &mut scratch.edit, &mut scratch.cfg, function)
}

pub fn is_question(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::IsConstant | Intrinsic::ObjectSize)
}

pub fn lower(module: &Module, storage: &mut EditStorage, cfg: &mut Cfg, function: &mut Function) -> bool {
    let asks =
        |&inst: &Inst| function.opcode(inst) == Opcode::Call && function.intrinsic(inst).is_some_and(is_question);
    let mut pending = Vec::from_iter(function.insts().filter(asks).rev());
    if pending.is_empty() {
        return false;
    }
    let mut editor = Editor::new(module, function, storage);
    while let Some(inst) = pending.pop() {
        if editor.is_erased(inst) {
            continue;
        }
        if let Opcode::CondBr | Opcode::Switch = editor.opcode(inst) {
            if let Some(edge) = unreachable::taken_edge(&editor, inst, editor.operand(inst, 0)) {
                unreachable::keep_edge(&mut editor, inst, edge);
            }
        } else if let (Some(dest), Some(answer)) = (editor.dest(inst), answer(&mut editor, inst)) {
            pending.extend(editor.uses(dest).map(|user| user.inst));
            editor.replace(inst, answer);
        }
    }
    unreachable::prune(&mut editor, cfg);
    editor.commit();
    true
}

/// The constant that a question, or a row that uses an answer, yields.
fn answer(editor: &mut Editor<'_, '_>, inst: Inst) -> Option<Value> {
    let (module, operation) = (editor.module(), editor.operation(inst));
    let operands = SmallVec::<[Value; 4]>::from_slice(editor.operands(inst));
    match editor.intrinsic(inst).filter(|_| operation.opcode == Opcode::Call) {
        Some(Intrinsic::IsConstant) => {
            let is_constant = is_plain_constant(module, editor, operands[0]);
            Some(editor.int(Type::I1, is_constant.into()))
        }
        Some(Intrinsic::ObjectSize) => {
            let unknown = if editor.as_int(operands[1]) == Some(0) { -1 } else { 0 };
            let size = object_size(module, editor, operands[0]).filter(|&size| fits(size, operation.ty));
            Some(editor.int(operation.ty, size.unwrap_or(unknown)))
        }
        Some(Intrinsic::Expect | Intrinsic::ExpectWithProbability) => Some(operands[0]),
        _ if operation.opcode.has_targets() || operation.ty == Type::VOID => None,
        _ => eval::fold(module, editor.function_mut(), operation, &operands),
    }
}

pub fn fits(size: i64, ty: Type) -> bool {
    ty.int_bits().is_some_and(|bits| zero_extend(size, bits) == size as u64)
}

/// Whether `value` is known in full before linking.
pub fn is_plain_constant(module: &Module, function: &Function, value: Value) -> bool {
    fn is_plain(module: &Module, constant: Constant) -> bool {
        use ConstantKind::*;
        match module.constants[constant].kind {
            Int(_) | WideInt(_) | Float(_) | Zero | Undef | Poison | Data(_) => true,
            Aggregate(_) | Splat(_) | Expression(_) => {
                module.parts(constant).iter().all(|&part| is_plain(module, part))
            }
            _ => false,
        }
    }
    match function.def(value) {
        Def::Int(_) | Def::Zero | Def::Undef | Def::Poison => true,
        Def::Constant(constant) => is_plain(module, constant),
        _ => false,
    }
}

/// The bytes from `pointer` to the end of its object, if they are known.
pub fn object_size(module: &Module, function: &Function, mut pointer: Value) -> Option<i64> {
    let mut offset = 0i64;
    for _ in 0..MAX_STEPS {
        let size = match function.def(pointer) {
            Def::Inst(inst) => match function.view(inst) {
                View::Gep { element, base, indices } => {
                    let indices = indices.iter().map(|&index| function.as_int(index));
                    (pointer, offset) = (base, offset.checked_add(constant_offset(module, element, indices)?)?);
                    continue;
                }
                View::Alloca { allocation, count } => {
                    module.types.size(allocation.ty).checked_mul(function.as_int(count)?.try_into().ok()?)?
                }
                View::Call(call) => allocated_size(module, function, call)?,
                _ => return None,
            },
            def => {
                let (global, start) = global_and_offset(module, def)?;
                let data = &module.globals[global];
                let is_defined = matches!(data.kind, GlobalKind::Variable { initializer: Some(_), .. });
                offset = offset.checked_add(start)?;
                (is_defined && is_final(module, global)).then(|| module.types.size(data.value_type))?
            }
        };
        return Some(if offset < 0 { 0 } else { (i64::try_from(size).ok()? - offset).max(0) });
    }
    None
}

/// What a call with `allocsize` allocates.
fn allocated_size(module: &Module, function: &Function, call: Call<'_>) -> Option<u64> {
    let Def::Global(callee) = function.def(call.callee) else { return None };
    let packed = module.function_attributes(callee).int(AttributeKind::AllocSize)?;
    let argument = |index: u32| u64::try_from(function.as_int(*call.operands.get(index as usize)?)?).ok();
    let count = if packed as u32 == u32::MAX { 1 } else { argument(packed as u32)? };
    argument((packed >> 32) as u32)?.checked_mul(count)
}
