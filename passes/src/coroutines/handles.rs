//! The intrinsics that act on any coroutine through its frame.

use super::{DESTROY_OFFSET, HEADER_SIZE, POINTER_ALIGN, RESUME_OFFSET, declare, intrinsic_calls};
use alloc::boxed::Box;
use pilaster_ir::*;

pub fn promise_offset(align: Align) -> u64 {
    HEADER_SIZE.next_multiple_of(align.bytes())
}

/// Adds the frame of the coroutine that does nothing.
pub fn add_idle_frame(program: &mut Program) -> Global {
    let nothing = declare(program, b"__NoopCoro_ResumeDestroy", AttributeSet::EMPTY, None);
    let (module, mut body) = (&mut program.module, Function::default());
    body.add_argument(Type::PTR);
    let entry = body.add_block();
    Builder::new(module, &mut body, entry).ret(&[]);
    program.bodies[nothing] = Some(Box::new(body));

    let ty = module.types.tuple(&[Type::PTR; 2]);
    let initializer = Some(module.aggregate(ty, &[module.global_address(nothing); 2]));
    let kind = GlobalKind::Variable { initializer, constant: true, externally_initialized: false };
    let data = GlobalData::new(module.add_name(b"NoopCoro.Frame.Const"), ty, kind);
    program.bodies.push(None);
    module.globals.push(GlobalData { linkage: Linkage::Private, ..data })
}

/// Lowers what is left of the intrinsics once a function is split, or if it is no coroutine.
pub fn lower(module: &Module, function: &mut Function, idle: Option<Global>, storage: &mut EditStorage) -> Result<()> {
    let calls = intrinsic_calls(function);
    let mut editor = Editor::new(module, function, storage);
    let outcome =
        calls.into_iter().try_for_each(|(inst, intrinsic)| lower_call(editor.before(inst), inst, intrinsic, idle));
    editor.commit();
    outcome
}

fn lower_call(editor: &mut Editor<'_, '_>, inst: Inst, intrinsic: Intrinsic, idle: Option<Global>) -> Result<()> {
    let frame = editor.operand(inst, 0);
    let number = |editor: &Editor<'_, '_>, index| {
        editor
            .as_int(editor.operand(inst, index))
            .ok_or_else(|| error!("`llvm.{}` needs constant arguments", intrinsic.name()))
    };
    let field = |editor: &mut Editor<'_, '_>, offset| {
        let address = editor.offset(frame, offset);
        editor.load(Type::PTR, address, POINTER_ALIGN)
    };
    let value = match (intrinsic, idle) {
        (Intrinsic::CoroResume | Intrinsic::CoroDestroy, _) => {
            let callee = field(editor, if intrinsic == Intrinsic::CoroResume { RESUME_OFFSET } else { DESTROY_OFFSET });
            editor.set_operand(inst, editor.operands(inst).len() - 1, callee);
            return Ok(());
        }
        (Intrinsic::CoroSubfnAddr, _) => {
            field(editor, if number(editor, 1)? == 0 { RESUME_OFFSET } else { DESTROY_OFFSET })
        }
        (Intrinsic::CoroDone, _) => {
            let (resume, null) = (field(editor, RESUME_OFFSET), editor.zero(Type::PTR));
            editor.icmp(IntPredicate::Eq, resume, null)
        }
        (Intrinsic::CoroPromise, _) => {
            let offset = promise_offset(Align::at_least(number(editor, 1)? as u64)) as i64;
            editor.offset(frame, if number(editor, 2)? == 0 { offset } else { -offset })
        }
        (Intrinsic::CoroNoop, Some(idle)) => editor.global(idle),
        _ => bail!("`llvm.{}` is outside a coroutine", intrinsic.name()),
    };
    editor.replace(inst, value);
    Ok(())
}
