//! Finds the object that each managed pointer points into. Where pointers into several objects merge, so do their bases.

use super::managed;
use alloc::vec::Vec;
use pilaster_ir::analysis::UseLists;
use pilaster_ir::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Unreached,
    Is(Value),
    /// It depends on the way that was taken.
    Merged,
}

/// The base of each managed pointer that is not its own.
pub struct Bases(Column<Value, Option<Value>>);

impl Bases {
    pub fn of(&self, pointer: Value) -> Value {
        self.0.get(pointer).copied().flatten().unwrap_or(pointer)
    }
}

/// The operands that the row's result may point into.
fn inputs(function: &Function, inst: Inst) -> core::ops::Range<usize> {
    match function.opcode(inst) {
        Opcode::Gep | Opcode::BitCast | Opcode::Freeze => 0..1,
        Opcode::Select => 1..3,
        Opcode::Phi => 0..function.operands(inst).len(),
        _ if function.intrinsic(inst) == Some(Intrinsic::PtrMask) => 0..1,
        _ => 0..0,
    }
}

/// The results that may point into what `value` does.
fn derivations(function: &Function, uses: &UseLists, value: Value) -> impl Iterator<Item = Value> {
    let users = uses[value].iter().filter(|user| inputs(function, user.inst).contains(&(user.index as usize)));
    users.filter_map(|user| function.dest(user.inst))
}

pub fn find(module: &Module, function: &mut Function, storage: &mut EditStorage) -> Bases {
    let (ty, uses) = (managed(module), UseLists::of(function));
    let is_merge = |inst| matches!(function.opcode(inst), Opcode::Phi | Opcode::Select);

    // A merge of bases is a base itself.
    let steps = function
        .insts()
        .filter(|&inst| function.result_type(inst) == ty && !is_merge(inst) && !inputs(function, inst).is_empty());
    let mut pending = Vec::from_iter(steps.filter_map(|inst| function.dest(inst)));
    let mut is_derived = Column::filled(function.value_count(), false);
    while let Some(value) = pending.pop() {
        if !core::mem::replace(&mut is_derived[value], true) {
            pending.extend(derivations(function, &uses, value));
        }
    }

    let mut found = Column::<Value, Base>::from_iter(
        function.values().map(|value| if is_derived[value] { Base::Unreached } else { Base::Is(value) }),
    );
    pending.extend(function.values().filter(|&value| function.ty(value) == ty && !is_derived[value]));
    while let Some(value) = pending.pop() {
        for user in derivations(function, &uses, value).filter(|&user| is_derived[user]) {
            let met =
                if found[user] == Base::Unreached || found[user] == found[value] { found[value] } else { Base::Merged };
            if core::mem::replace(&mut found[user], met) != met {
                pending.push(user);
            }
        }
    }

    let merges = Vec::from_iter(
        function
            .insts()
            .filter(|&inst| is_merge(inst) && function.dest(inst).is_some_and(|dest| found[dest] == Base::Merged)),
    );
    let mut bases = Bases(Column::from_iter(found.iter().map(|&base| match base {
        Base::Is(base) => Some(base),
        Base::Unreached | Base::Merged => None,
    })));
    for &merge in &merges {
        let dest = function.dest(merge).expect("a merge has a result");
        bases.0[dest] = Some(function.add_value(ty));
        pending.push(dest);
    }
    while let Some(value) = pending.pop() {
        for user in derivations(function, &uses, value) {
            if bases.0[user].is_none() {
                bases.0[user] = bases.0[value];
                pending.push(user);
            }
        }
    }
    let mut editor = Editor::new(module, function, storage);
    for merge in merges {
        let (mut operands, targets, operation) =
            (editor.operands(merge).to_vec(), editor.targets(merge).to_vec(), editor.operation(merge));
        operands[inputs(&editor, merge)].iter_mut().for_each(|input| *input = bases.of(*input));
        let base = editor.dest(merge).map(|dest| bases.of(dest));
        editor.before(merge).insert(base, operation, &operands, &targets);
    }
    editor.commit();
    bases
}
