//! Writes the statepoints and the relocations, and sends each relocated pointer through a stack slot.

use super::bases::Bases;
use super::{managed, safepoints};
use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;
use pilaster_ir::AttributeKind::*;
use pilaster_ir::analysis::Use;
use pilaster_ir::*;

/// The identifier of a statepoint whose call names none, as in LLVM.
const DEFAULT_ID: i64 = 0xabcd_ef00;
/// The arguments of a statepoint that come before those of its call.
const LEADING: usize = 5;
/// The attributes that say how a value is passed.
const PASSING: [AttributeKind; 6] = [ZeroExt, SignExt, ByVal, Align, InReg, Nest];

pub struct Declarations {
    statepoint: Global,
    relocate: Global,
    results: HashMap<Type, Global>,
}

impl Declarations {
    /// Declares the intrinsics that the bodies of `functions` will call.
    pub fn new(program: &mut Program, functions: &[Global]) -> Self {
        let bodies = functions.iter().filter_map(|&global| program.bodies[global].as_deref());
        let types =
            bodies.flat_map(|body| safepoints(&program.module, body).into_iter().map(|call| body.result_type(call)));
        let (types, mut results) = (Vec::from_iter(types.filter(|&ty| ty != Type::VOID)), HashMap::default());
        let statepoint = declare(
            program,
            "statepoint.p0",
            Type::TOKEN,
            &[Type::I64, Type::I32, Type::PTR, Type::I32, Type::I32],
            true,
        );
        let relocate =
            declare(program, "relocate.p1", managed(&program.module), &[Type::TOKEN, Type::I32, Type::I32], false);
        for ty in types {
            results.entry(ty).or_insert_with(|| {
                let suffix = match (ty, program.module.types.address_space(ty)) {
                    (_, Some(space)) => format!("p{space}"),
                    (Type::FLOAT | Type::DOUBLE, _) => format!("f{}", program.module.types.bits(ty)),
                    _ => print::ty(&program.module, ty).to_string(),
                };
                declare(program, &format!("result.{suffix}"), ty, &[Type::TOKEN], false)
            });
        }
        Self { statepoint, relocate, results }
    }
}

fn declare(program: &mut Program, name: &str, result: Type, parameters: &[Type], variadic: bool) -> Global {
    let (module, name) = (&mut program.module, format!("llvm.experimental.gc.{name}"));
    module.find_global(name.as_bytes()).unwrap_or_else(|| {
        let kind = GlobalKind::Function {
            defined: false,
            convention: Convention::C,
            attributes: AttributeList::EMPTY,
            personality: None,
        };
        let data = GlobalData::new(
            module.add_name(name.as_bytes()),
            module.types.function(result, parameters, variadic),
            kind,
        );
        module.globals.push(data);
        program.bodies.push(None)
    })
}

pub fn run(
    editor: &mut Editor<'_, '_>,
    declarations: &Declarations,
    bases: &Bases,
    sites: &[Inst],
    live: &[Vec<Value>],
) -> Result<()> {
    // Each pointer, and a row that gives its new value.
    let mut relocations = Vec::new();
    for (&call, live) in sites.iter().zip(live) {
        let (mut listed, mut places) = (Vec::new(), HashMap::default());
        for pointer in live.iter().flat_map(|&pointer| [bases.of(pointer), pointer]) {
            places.entry(pointer).or_insert_with(|| {
                listed.push(pointer);
                listed.len() as i64 - 1
            });
        }
        let (dest, targets) = (editor.dest(call), editor.targets(call).to_vec());
        let statepoint = replace_call(editor, declarations.statepoint, call, &listed);
        let token = editor.dest(statepoint).expect("a statepoint yields a token");
        let mut ways = Vec::from([(
            token,
            targets.first().map_or(Position::After(statepoint), |&normal| Position::Start(normal)),
        )]);
        if let Some(landing) = targets.get(1).and_then(|&pad| editor.first(pad)) {
            ways.extend(editor.dest(landing).map(|token| (token, Position::After(landing))));
        }
        for (index, (token, position)) in ways.into_iter().enumerate() {
            editor.at(position);
            if let Some(dest) = dest.filter(|_| index == 0) {
                let (ty, callee) = (editor.ty(dest), editor.global(declarations.results[&editor.ty(dest)]));
                let site = result_site(editor, call);
                editor.insert(Some(dest), Operation::new(Opcode::Call, ty).with_detail(site), &[token, callee], &[]);
            }
            for &pointer in &listed {
                if editor.is_constant(pointer) {
                    continue;
                }
                ensure!(
                    editor.ty(token) == Type::TOKEN,
                    "a landing pad needs the type `token` if managed pointers are live at its call"
                );
                let [base, own] = [bases.of(pointer), pointer].map(|pointer| editor.int(Type::I32, places[&pointer]));
                let (ty, callee) = (editor.ty(pointer), editor.global(declarations.relocate));
                relocations.extend(
                    editor.call(ty, CallSite::PLAIN, callee, &[token, base, own]).map(|moved| (pointer, moved)),
                );
            }
        }
    }
    relocations.arrange_stably_by_key(|relocation| relocation.0);
    relocations.chunk_by(|first, second| first.0 == second.0).for_each(|relocations| reroute(editor, relocations));
    Ok(())
}

fn passing(module: &Module, lists: [&Attributes; 2]) -> AttributeSet {
    let mut kept = Attributes::default();
    for (attributes, kind) in lists.into_iter().flat_map(|attributes| PASSING.map(|kind| (attributes, kind))) {
        attributes.value(kind).into_iter().for_each(|value| kept.set(kind, value.clone()));
    }
    module.attributes.set(kept)
}

/// The attributes of the function that `call` names, and its own.
fn attribute_lists(editor: &Editor<'_, '_>, call: Inst) -> [AttributeList; 2] {
    let (module, call) = (editor.module(), editor.function().call(call));
    let declared = match editor.def(call.callee) {
        Def::Global(callee) => module.globals[callee].attributes(),
        _ => AttributeList::EMPTY,
    };
    [declared, module.call_sites[call.site].attributes]
}

fn result_site(editor: &Editor<'_, '_>, call: Inst) -> CallSite {
    let module = editor.module();
    let result = passing(module, attribute_lists(editor, call).map(|list| module.attributes.of_result(list)));
    let attributes = module.attributes.list(AttributeSet::EMPTY, result, &[]);
    module.call_sites.intern(CallSiteData { attributes, ..CallSiteData::default() })
}

fn replace_call(editor: &mut Editor<'_, '_>, statepoint: Global, call: Inst, listed: &[Value]) -> Inst {
    let (module, old, lists) = (editor.module(), editor.function().call(call), attribute_lists(editor, call));
    let (table, site, callee) = (&module.attributes, &module.call_sites[old.site], old.callee);
    let (arguments, bundled) = old.operands.split_at(old.arguments(module).len());
    let (arguments, bundled, targets) = (arguments.to_vec(), bundled.to_vec(), editor.targets(call).to_vec());

    let named = arguments.iter().take(site.fixed.map_or(usize::MAX, |fixed| fixed as usize));
    let types = Vec::from_iter(named.map(|&argument| editor.ty(argument)));
    let mut of_callee = Attributes::default();
    of_callee.set(
        ElementType,
        AttributeValue::Type(module.types.function(editor.result_type(call), &types, site.fixed.is_some())),
    );
    let mut parameters = Vec::from([AttributeSet::EMPTY; LEADING]);
    parameters[2] = table.set(of_callee);
    parameters
        .extend((0..arguments.len()).map(|index| passing(module, lists.map(|list| table.of_parameter(list, index)))));
    let live = Bundle { tag: module.string(b"gc-live"), len: listed.len() as u32 };
    let new_site = module.call_sites.intern(CallSiteData {
        attributes: table.list(AttributeSet::EMPTY, AttributeSet::EMPTY, &parameters),
        convention: site.convention,
        tail: Tail::None,
        fixed: Some(LEADING as u32),
        bundles: site.bundles.iter().copied().chain(Some(live).filter(|live| live.len > 0)).collect(),
    });

    let number =
        |key| core::str::from_utf8(table.of_function(site.attributes).string(module, key)?).ok()?.parse::<u64>().ok();
    let has_transition = site.bundles.iter().any(|bundle| module.text(bundle.tag) == b"gc-transition");
    let id = editor.int(Type::I64, number("statepoint-id").map_or(DEFAULT_ID, |id| id as i64));
    let numbers =
        [number("statepoint-num-patch-bytes").unwrap_or(0) as i64, arguments.len() as i64, has_transition.into(), 0];
    let [patch_bytes, count, flags, zero] = numbers.map(|number| editor.int(Type::I32, number));
    let operands = [
        &[id, patch_bytes, callee, count, flags],
        &arguments[..],
        &[zero; 2],
        &bundled,
        listed,
        &[editor.global(statepoint)],
    ]
    .concat();
    let (token, operation) = (
        editor.function_mut().add_value(Type::TOKEN),
        Operation::new(editor.opcode(call), Type::TOKEN).with_detail(new_site),
    );
    let new = editor.before(call).insert(Some(token), operation, &operands, &targets);
    editor.erase(call);
    new
}

/// `relocations` are all those of one pointer.
fn reroute(editor: &mut Editor<'_, '_>, relocations: &[(Value, Value)]) {
    let (pointer, entry) = (relocations[0].0, editor.entry());
    let (ty, align) = (editor.ty(pointer), editor.module().types.align(editor.ty(pointer)));
    editor.at(Position::Start(entry)).origin = Origin::NONE;
    let slot = editor.alloca(ty, align);
    for Use { inst, index } in Vec::from_iter(editor.uses(pointer)) {
        let user = if editor.opcode(inst) == Opcode::Phi {
            editor.terminator(editor.targets(inst)[index as usize])
        } else {
            inst
        };
        let current = editor.before(user).load(ty, slot, align);
        editor.set_operand(inst, index as usize, current);
    }
    for value in relocations.iter().map(|relocation| relocation.1).chain([pointer]) {
        let source = editor.defining_inst(value).or(editor.defining_inst(slot)).expect("the slot has a row");
        match editor.targets(source).first().copied().filter(|_| editor.opcode(source) == Opcode::Invoke) {
            Some(normal) => editor.at(Position::Start(normal)),
            None => editor.after(source),
        }
        .store(value, slot, align);
    }
}
