//! Lowers `gc.statepoint` to an ordinary call, with the values that a runtime must find stored in stack slots around it.
//!
//! The call gets a bundle that describes its stack map: an identifier, and then a size and a value for each location.
//! The value is a number, or a slot: one that holds that many bytes, or, if the size is zero, one whose address is meant.

use alloc::vec::Vec;
use pilaster_ir::*;

pub const BUNDLE: &[u8] = b"pilaster.stack-map";
const PREFIX: &[u8] = b"llvm.experimental.gc.";
/// The arguments of a statepoint that come before those of its call.
const LEADING: usize = 5;
const MALFORMED: &str = "a statepoint is malformed";

struct Statepoint {
    inst: Inst,
    results: Vec<Inst>,
    relocations: Vec<Inst>,
}

/// Stack slots by their size. All statepoints of a function share them.
#[derive(Default)]
struct Slots(HashMap<u64, (Vec<Value>, usize)>);

pub fn lower(module: &Module, function: &Function) -> Result<Function> {
    ensure_feature!("statepoints", "a function with a `gc` strategy");
    let (statepoints, mut function) = (find(module, function)?, function.clone());
    let (mut storage, mut slots, rows) = (EditStorage::default(), Slots::default(), function.insts());
    let mut editor = Editor::new(module, &mut function, &mut storage);
    for statepoint in &statepoints {
        slots.0.values_mut().for_each(|(_, taken)| *taken = 0);
        lower_one(&mut editor, &mut slots, statepoint)?;
    }
    for inst in rows {
        if editor.opcode(inst) == Opcode::LandingPad && editor.result_type(inst) == Type::TOKEN {
            ensure!(
                editor.dest(inst).is_some_and(|token| editor.use_count(token) == 0),
                "only `gc.relocate` can use a landing pad's token"
            );
            let operation = Operation { ty: module.types.tuple(&[Type::PTR, Type::I32]), ..editor.operation(inst) };
            let clauses = editor.operands(inst).to_vec();
            editor.before(inst).compute(operation, &clauses);
            editor.erase(inst);
        }
    }
    editor.commit();
    Ok(function)
}

fn find(module: &Module, function: &Function) -> Result<Vec<Statepoint>> {
    let is = |inst: Inst, name: &[u8]| match function
        .opcode(inst)
        .is_call()
        .then(|| function.def(function.call(inst).callee))
    {
        Some(Def::Global(callee)) => {
            module.global_name(callee).strip_prefix(PREFIX).is_some_and(|rest| rest.starts_with(name))
        }
        _ => false,
    };
    let (mut statepoints, mut by_token) = (Vec::new(), HashMap::default());
    for inst in function.insts().filter(|&inst| is(inst, b"statepoint")) {
        let pad = function
            .targets(inst)
            .get(1)
            .and_then(|&pad| function.rows(pad).find(|&row| function.opcode(row) != Opcode::Phi));
        for token in pad.into_iter().chain([inst]).filter_map(|row| function.dest(row)) {
            // A pad that several statepoints share belongs to none.
            by_token.entry(token).and_modify(|owner| *owner = None).or_insert(Some(statepoints.len()));
        }
        statepoints.push(Statepoint { inst, results: Vec::new(), relocations: Vec::new() });
    }
    for inst in function.insts().filter(|&inst| is(inst, b"result") || is(inst, b"relocate")) {
        let Some(&Some(owner)) = by_token.get(&function.operand(inst, 0)) else {
            bail!("`gc.result` and `gc.relocate` need the token of one statepoint");
        };
        let Statepoint { results, relocations, .. } = &mut statepoints[owner];
        if is(inst, b"result") { results } else { relocations }.push(inst);
    }
    Ok(statepoints)
}

impl Slots {
    /// Stores `value` in a slot that the statepoint at hand has not used.
    fn spill(&mut self, editor: &mut Editor<'_, '_>, statepoint: Inst, value: Value) -> [Value; 2] {
        let (size, entry) = (editor.module().types.store_size(editor.ty(value)), editor.entry());
        let (slots, taken) = self.0.entry(size).or_default();
        if *taken == slots.len() {
            let ty = editor.module().types.array(Type::I8, size);
            slots.push(editor.at(Position::Start(entry)).alloca(ty, Align::at_least(8)));
        }
        *taken += 1;
        editor.before(statepoint).store(value, slots[*taken - 1], Align::at_least(8));
        [editor.int(Type::I64, size as i64), slots[*taken - 1]]
    }
}

fn number(editor: &mut Editor<'_, '_>, value: i64) -> [Value; 2] {
    [editor.int(Type::I64, 8), editor.int(Type::I64, value)]
}

fn is_slot(function: &Function, value: Value) -> bool {
    function.defining_inst(value).is_some_and(|inst| function.opcode(inst) == Opcode::Alloca)
}

fn lower_one(
    editor: &mut Editor<'_, '_>,
    slots: &mut Slots,
    Statepoint { inst, results, relocations }: &Statepoint,
) -> Result<()> {
    let (module, inst, call) = (editor.module(), *inst, editor.function().call(*inst));
    let (site, operands, count) = (&module.call_sites[call.site], call.operands.to_vec(), call.arguments(module).len());
    let (arguments, mut bundled) = operands.split_at(count);
    let (mut state, mut live) = (&[][..], &[][..]);
    for bundle in &site.bundles {
        let own;
        (own, bundled) = bundled.split_at(bundle.len as usize);
        match module.text(bundle.tag) {
            b"deopt" => state = own,
            b"gc-live" => live = own,
            tag => ensure!(tag == b"gc-transition", "a statepoint has an operand bundle that is not supported"),
        }
    }
    let &[id, patch_bytes, callee, count, flags, ref rest @ ..] = arguments else { bail!("{MALFORMED}") };
    let [Some(id), Some(patch_bytes), Some(count), Some(flags)] =
        [id, patch_bytes, count, flags].map(|value| editor.as_int(value))
    else {
        bail!("{MALFORMED}")
    };
    ensure!(patch_bytes == 0, "a statepoint with bytes to patch is not supported");
    let signature = module
        .attributes
        .of_parameter(site.attributes, 2)
        .ty(AttributeKind::ElementType)
        .and_then(|ty| module.types.as_function(ty));
    let (Some(arguments), Some((result, named, variadic))) = (rest.get(..count as usize), signature) else {
        bail!("{MALFORMED}")
    };
    let fits = editor.ty(callee) == Type::PTR
        && named.len() <= arguments.len()
        && results.iter().all(|&row| editor.result_type(row) == result);
    ensure!(fits && arguments.iter().all(|&argument| module.types.is_sized(editor.ty(argument))), "{MALFORMED}");

    let mut known = HashMap::default();
    let mut locate = |editor: &mut Editor<'_, '_>, value: Value| {
        *known.entry(value).or_insert_with(|| match editor.def(value) {
            Def::Int(small) if i32::try_from(small).is_ok() => number(editor, small),
            Def::Zero | Def::Undef | Def::Poison => number(editor, 0),
            _ if is_slot(editor, value) => [editor.int(Type::I64, 0), value],
            _ => slots.spill(editor, inst, value),
        })
    };
    ensure!(state.iter().chain(live).all(|&value| module.types.is_sized(editor.ty(value))), "{MALFORMED}");
    let mut map = Vec::from([editor.int(Type::I64, id)]);
    map.extend(
        [site.convention.0.into(), flags, state.len() as i64].into_iter().flat_map(|value| number(editor, value)),
    );
    map.extend(state.iter().flat_map(|&value| locate(editor, value)));
    let (mut reported, mut reloads) = (HashSet::default(), Vec::new());
    for &relocation in relocations {
        let pointer = |index: usize| {
            live.get(usize::try_from(editor.as_int(*editor.operands(relocation).get(index)?)?).ok()?).copied()
        };
        let (Some(base), Some(derived)) = (pointer(1), pointer(2)) else { bail!("{MALFORMED}") };
        ensure!(editor.ty(derived) == editor.result_type(relocation), "{MALFORMED}");
        let places = [base, derived].map(|pointer| locate(editor, pointer));
        map.extend(places.as_flattened().iter().filter(|_| !reported.contains(&derived)));
        reported.insert(derived);
        reloads.push((relocation, derived, places[1][1]));
    }
    for &slot in live {
        if is_slot(editor, slot) {
            map.extend(locate(editor, slot));
        }
    }

    let (table, list) = (&module.attributes, &module.attributes[site.attributes]);
    let of_result = results.first().map_or(AttributeSet::EMPTY, |&row| {
        table[module.call_sites[editor.function().call(row).site].attributes].result
    });
    let parameters = Vec::from_iter((0..arguments.len()).map(|index| list.parameter(LEADING + index)));
    let site = module.call_sites.intern(CallSiteData {
        attributes: table.list(list.function, of_result, &parameters),
        convention: site.convention,
        tail: Tail::Never,
        fixed: variadic.then_some(named.len() as u32),
        bundles: [Bundle { tag: module.string(BUNDLE), len: map.len() as u32 }].into(),
    });
    let (token, block, operation) =
        (editor.dest(inst), editor.block_of(inst), Operation::new(editor.opcode(inst), result).with_detail(site));
    let normal = (operation.opcode == Opcode::Invoke).then(|| editor.split_edge(block, 0));
    let (dest, targets) =
        ((result != Type::VOID).then(|| editor.function_mut().add_value(result)), editor.targets(inst).to_vec());
    let call = editor.before(inst).insert(dest, operation, &[arguments, &map, &[callee]].concat(), &targets);
    if let Some(dest) = dest {
        results.iter().for_each(|&row| editor.replace(row, dest));
    }
    for (relocation, derived, place) in reloads {
        // The next statepoint reuses the slot, so it is read at once.
        editor.at(match normal {
            _ if Some(editor.operand(relocation, 0)) != token => editor.body_start(targets[1]),
            Some(normal) => Position::Start(normal),
            None => Position::After(call),
        });
        let is_spilled = place != derived && !editor.is_constant(place);
        let moved = if is_spilled { editor.load(editor.ty(derived), place, Align::at_least(8)) } else { derived };
        editor.replace(relocation, moved);
    }
    ensure!(token.is_none_or(|token| editor.use_count(token) == 0), "{MALFORMED}");
    editor.erase(inst);
    Ok(())
}
