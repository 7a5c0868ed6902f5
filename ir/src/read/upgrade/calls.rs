//! Intrinsics whose name or signature has changed, and the old form of `asm goto`.

use crate::*;
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Former names, without `llvm.` and type suffixes.
const RENAMED: &[(&str, Intrinsic)] = &[
    ("flt.rounds", Intrinsic::GetRounding),
    ("experimental.stepvector", Intrinsic::StepVector),
    ("experimental.vector.reverse", Intrinsic::VectorReverse),
    ("experimental.vector.extract", Intrinsic::VectorExtract),
    ("experimental.vector.insert", Intrinsic::VectorInsert),
];

/// How many casts may lie between a lifetime marker and its `alloca`. Unverified input may have a cycle of them.
const MAX_CASTS: usize = 16;

/// What a declaration is read as, in place of a global.
pub struct Callee {
    /// An intrinsic, or a symbol for one of `llvm.dbg.*`, whose calls the readers turn into debug records.
    pub kind: ConstantKind,
    /// Whether bodies that call it need [`super::body`].
    pub outdated: bool,
}

/// What stands for the declared function `name` of type `ty`, unless it is an ordinary global.
pub fn declaration(module: &Module, name: &[u8], ty: Type) -> Option<Callee> {
    let short = name.strip_prefix(b"llvm.")?;
    if short.starts_with(b"dbg.") {
        return Some(Callee { kind: ConstantKind::Symbol(module.string(name)), outdated: false });
    }
    let intrinsic = intrinsic(name)?;
    let (result, parameters, _) = module.types.as_function(ty)?;
    let outdated = has_old_signature(intrinsic, result, parameters.len());
    Some(Callee { kind: ConstantKind::Intrinsic(intrinsic), outdated })
}

/// The intrinsic that `symbol` names, now or in an earlier version.
pub fn intrinsic(symbol: &[u8]) -> Option<Intrinsic> {
    let short = symbol.strip_prefix(b"llvm.")?;
    let is_named = |old: &str| matches!(short.strip_prefix(old.as_bytes()), Some([] | [b'.', ..]));
    let renamed = || RENAMED.iter().find(|(old, _)| is_named(old)).map(|&(_, intrinsic)| intrinsic);
    Intrinsic::from_symbol(symbol).or_else(renamed)
}

#[inline]
pub fn has_old_signature(intrinsic: Intrinsic, result: Type, arguments: usize) -> bool {
    use Intrinsic::*;
    match intrinsic {
        LifetimeStart | LifetimeEnd => arguments == 2 && result == Type::VOID,
        MaskedLoad | MaskedStore | MaskedGather | MaskedScatter => arguments == 4,
        CoroEnd => matches!(arguments, 2 | 3) && result == Type::I1,
        _ => false,
    }
}

/// Whether the row needs [`rewrite`].
#[inline]
pub(super) fn is_outdated(module: &Module, function: &Function, inst: Inst) -> bool {
    match function.opcode(inst) {
        Opcode::Call => function.intrinsic(inst).is_some_and(|intrinsic| {
            has_old_signature(intrinsic, function.result_type(inst), function.call(inst).arguments(module).len())
        }),
        Opcode::CallBr => assembly(module, function, inst)
            .is_some_and(|asm| function.targets(inst).len() > 1 && !module.text(asm.constraints).contains(&b'!')),
        _ => false,
    }
}

fn assembly<'m>(module: &'m Module, function: &Function, inst: Inst) -> Option<&'m InlineAsm> {
    let Def::Constant(callee) = function.def(function.call(inst).callee) else { return None };
    let ConstantKind::InlineAsm(asm) = &module.constants[callee].kind else { return None };
    Some(asm)
}

/// A call that is being changed.
struct Draft {
    operands: Vec<Value>,
    attributes: Vec<AttributeSet>,
}

impl Draft {
    fn remove(&mut self, index: usize) -> Value {
        self.attributes.remove(index);
        self.operands.remove(index)
    }
}

/// Emits the current form of the outdated row `inst` of `old`.
pub(super) fn rewrite(builder: &mut Builder<'_, '_>, old: &Function, inst: Inst) -> Result<()> {
    let (module, call) = (builder.module(), old.call(inst));
    let site = &module.call_sites[call.site];
    let list = &module.attributes[site.attributes];
    let attributes = (0..call.arguments(module).len()).map(|index| list.parameter(index)).collect();
    let mut draft = Draft { operands: old.operands(inst).to_vec(), attributes };
    match old.intrinsic(inst) {
        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
            // A marker on anything but a whole stack slot never had an effect.
            let Some(slot) = stack_slot(old, draft.operands[1]) else { return Ok(()) };
            draft.remove(0);
            draft.operands[0] = slot;
        }
        Some(Intrinsic::MaskedLoad | Intrinsic::MaskedGather) => {
            move_alignment(module, old, &mut draft, 0, old.result_type(inst))?
        }
        Some(Intrinsic::MaskedStore | Intrinsic::MaskedScatter) => {
            move_alignment(module, old, &mut draft, 1, old.ty(call.operands[0]))?
        }
        Some(_) => {
            end_coroutine(builder, old, inst);
            return Ok(());
        }
        None => drop_label_arguments(builder, old, inst, &mut draft)?,
    }
    let attributes = module.attributes.list(list.function, list.result, &draft.attributes);
    let site = module.call_sites.intern(CallSiteData { attributes, ..site.clone() });
    builder.origin = old.origin(inst);
    builder.emit_as(old.dest(inst), old.operation(inst).with_detail(site), &draft.operands, old.targets(inst));
    Ok(())
}

/// The `alloca` that `pointer` is another spelling of.
fn stack_slot(function: &Function, mut pointer: Value) -> Option<Value> {
    for _ in 0..MAX_CASTS {
        let inst = function.defining_inst(pointer)?;
        let is_zero = |&index: &Value| function.as_int(index) == Some(0);
        match (function.opcode(inst), function.operands(inst)) {
            (Opcode::Alloca, _) => return Some(pointer),
            (Opcode::BitCast | Opcode::Gep, [base, indices @ ..]) if indices.iter().all(is_zero) => pointer = *base,
            _ => return None,
        }
    }
    None
}

/// Turns the alignment that followed argument `pointer` into an attribute of it.
fn move_alignment(module: &Module, old: &Function, draft: &mut Draft, pointer: usize, vector: Type) -> Result<()> {
    let align = match old.as_int(draft.remove(pointer + 1)) {
        Some(0) => Some(module.types.align(module.types.scalar(vector))),
        bytes => bytes.and_then(|bytes| Align::new(bytes as u64)),
    };
    let Some(align) = align else { bail!("a masked access has an invalid alignment") };
    let mut attributes = module.attributes[draft.attributes[pointer]].clone();
    attributes.set(AttributeKind::Align, AttributeValue::Int(align.bytes()));
    draft.attributes[pointer] = module.attributes.set(attributes);
    Ok(())
}

/// `llvm.coro.end` used to say whether it ran outside the ramp function.
fn end_coroutine(builder: &mut Builder<'_, '_>, old: &Function, inst: Inst) {
    let arguments = old.call(inst).arguments(builder.module());
    let results = arguments.get(2).copied().unwrap_or_else(|| builder.zero(Type::TOKEN));
    builder.call_intrinsic(Type::VOID, Intrinsic::CoroEnd, &[arguments[0], arguments[1], results]);
    let in_ramp = builder.call_intrinsic(Type::I1, Intrinsic::CoroIsInRamp, &[]).expect("the result is not void");
    let operands = [in_ramp, builder.int(Type::I1, 1)];
    builder.emit_as(old.dest(inst), Operation::new(Opcode::Xor, Type::I1), &operands, &[]);
}

/// In LLVM 14 the last arguments of `asm goto` were the addresses of its labels, which now have constraints only.
fn drop_label_arguments(builder: &mut Builder<'_, '_>, old: &Function, inst: Inst, draft: &mut Draft) -> Result<()> {
    let module = builder.module();
    let (count, labels) = (draft.attributes.len(), old.targets(inst).len() - 1);
    let (Some(asm), Some(first_label)) = (assembly(module, old, inst), count.checked_sub(labels)) else {
        bail!("a `callbr` has neither constraints nor arguments for its labels")
    };
    let is_address = |&argument: &Value| match old.def(argument) {
        Def::Constant(constant) => matches!(module.constants[constant].kind, ConstantKind::BlockAddress(..)),
        _ => false,
    };
    let mut dropped = draft.operands.drain(first_label..count);
    ensure!(dropped.all(|argument| is_address(&argument)), "the last arguments of a `callbr` are not its labels");
    drop(dropped);
    draft.attributes.truncate(first_label);

    let (mut constraints, mut arguments) = (Vec::new(), 0);
    for constraint in module.text(asm.constraints).split_inclusive(|&byte| byte == b',') {
        if !matches!(constraint, [b'~', ..] | [b'=', ..]) || constraint.starts_with(b"=*") {
            constraints.extend((arguments >= first_label).then_some(b'!'));
            arguments += 1;
        }
        constraints.extend_from_slice(constraint);
    }
    let asm = InlineAsm { constraints: module.string(&constraints), ..asm.clone() };
    draft.operands.pop();
    draft.operands.push(builder.constant(module.constant(Type::PTR, ConstantKind::InlineAsm(Box::new(asm)))));
    Ok(())
}
