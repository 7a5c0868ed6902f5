//! Computes the C library's `sqrt` in place. The call stays for negative arguments alone, to set `errno`. Linear.

use crate::library::{Library, Routine};
use crate::pass::{self, Context, Goal};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Rows looked through to see that an argument is not negative.
const MAX_DEPTH: u32 = 6;
const RARELY: [u32; 2] = [1, 2000];

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, mut library) = (context.module, Library::default());
    let calls = Vec::from_iter(function.insts().rev().filter(|&inst| {
        function.opcode(inst) == Opcode::Call
            && function.result_type(inst).is_float()
            && matches!(
                library.called(module, context.global, function, function.operation(inst), function.operands(inst)),
                Some(Routine::Sqrt | Routine::Sqrtf)
            )
    }));
    let is_strict = || module.function_attributes(context.global).has(AttributeKind::StrictFp);
    if calls.is_empty() || context.settings.goal == Goal::Size || is_strict() {
        return false;
    }
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    for call in calls {
        let argument = editor.operand(call, 0);
        let root = editor.before(call).apply(Intrinsic::Sqrt, &[argument]);
        editor.replace_all_uses(editor.dest(call).expect("it has a result"), root);
        if !editor.may_write(module, call) || is_never_negative(module, &editor, argument, MAX_DEPTH) {
            editor.erase(call);
            continue;
        }
        let (head, zero) = (editor.block_of(call), editor.zero(editor.ty(argument)));
        let is_negative = editor.fcmp(FloatPredicate::Olt, argument, zero);
        let rest = editor.split_before(editor.next(call).expect("a call is no terminator"));
        let failure = editor.split_before(call);
        let branch = Operation::new(Opcode::CondBr, Type::VOID);
        let branch = editor.rewrite(editor.terminator(head), branch, &[is_negative], &[failure, rest]);
        let weights = scratch.hints.with_weights(module, metadata::Attachments::EMPTY, RARELY);
        editor.function_mut().set_attachments(branch, weights);
    }
    editor.commit();
    true
}

/// A NaN is not negative here: its root sets no `errno`.
fn is_never_negative(module: &Module, function: &Function, value: Value, depth: u32) -> bool {
    let inst = match function.def(value) {
        Def::Constant(constant) if let ConstantKind::Float([bits, _]) = module.constants[constant].kind => {
            return bits >> (module.types.bits(function.ty(value)) - 1) == 0;
        }
        Def::Inst(inst) if depth > 0 => inst,
        _ => return false,
    };
    let holds = |index| is_never_negative(module, function, function.operand(inst, index), depth - 1);
    let is_square = || function.operand(inst, 0) == function.operand(inst, 1);
    match (function.opcode(inst), function.intrinsic(inst)) {
        (Opcode::UIToFP, _) | (_, Some(Intrinsic::Fabs | Intrinsic::Sqrt)) => true,
        (Opcode::FAdd, _) => holds(0) && holds(1),
        (Opcode::FMul, _) => is_square() || (holds(0) && holds(1)),
        (_, Some(Intrinsic::FMulAdd | Intrinsic::Fma)) => is_square() && holds(2),
        (Opcode::FPExt, _) if function.ty(function.operand(inst, 0)) == Type::FLOAT => holds(0),
        _ => false,
    }
}
