//! Regroups `(a + b) + c` as `(a + c) + b` where `a + c` has been computed already; likewise products, minima, maxima
//! and `p[i + j]` after `p[i]`.
//!
//! Each round is one walk down the dominator tree, and rounds are limited.

use crate::pass::{Context, Scratch};
use alloc::vec::Vec;
use pilaster_ir::analysis::Dominators;
use pilaster_ir::*;

/// One regrouping may make room for another.
const MAX_ROUNDS: usize = 4;

/// An operation without its flags, and the intrinsic if it is a call.
type Kind = (Operation, Option<Intrinsic>);

/// An operand, and whether it is sign-extended first.
type Operand = (Value, bool);

struct Regrouper<'a, 'm, 'f> {
    editor: Editor<'m, 'f>,
    dominators: &'a Dominators,
    /// The rows seen so far. Those that do not dominate the position never will again.
    seen: HashMap<(Kind, [Operand; 2]), Vec<Inst>>,
}

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    let round = |_: &usize| {
        scratch.cfg.compute(function);
        scratch.dominators.compute(&scratch.cfg);
        let rows = Vec::from_iter(scratch.dominators.pre_order().iter().flat_map(|&block| function.rows(block)));
        let editor = Editor::new(context.module, function, &mut scratch.edit);
        let mut regrouper = Regrouper { editor, dominators: &scratch.dominators, seen: HashMap::default() };
        let changed = rows.into_iter().filter(|&inst| regrouper.visit(inst) == Some(true)).count() > 0;
        regrouper.editor.commit();
        changed
    };
    (0..MAX_ROUNDS).take_while(round).count() > 0
}

impl Regrouper<'_, '_, '_> {
    fn parts(&self, inst: Inst) -> Option<(Kind, [Value; 2])> {
        use Intrinsic::*;
        let (operation, intrinsic) = (self.editor.operation(inst).with_flags(Flags::NONE), self.editor.intrinsic(inst));
        match (operation.opcode, intrinsic, self.editor.operands(inst)) {
            (Opcode::Add | Opcode::Mul, _, &[left, right]) => Some(((operation, None), [left, right])),
            (Opcode::Gep, _, &[base, index]) if self.editor.ty(index) == Type::I64 => {
                Some(((operation, None), [base, index]))
            }
            (Opcode::Call, Some(SMax | SMin | UMax | UMin), &[left, right, _]) => {
                Some(((operation.with_detail(CallSite::PLAIN), intrinsic), [left, right]))
            }
            _ => None,
        }
    }

    /// An index is known by what it extends, so that two extensions of one value look alike.
    fn index(&self, index: Value) -> Operand {
        let extension = self.editor.defining_inst(index).filter(|&inst| self.editor.opcode(inst) == Opcode::SExt);
        extension.map_or((index, false), |inst| (self.editor.operand(inst, 0), true))
    }

    fn key(&self, kind: Kind, [left, right]: [Value; 2]) -> (Kind, [Operand; 2]) {
        match kind.0.opcode {
            Opcode::Gep => (kind, [(left, false), self.index(right)]),
            _ => (kind, [(left.min(right), false), (left.max(right), false)]),
        }
    }

    /// The result of a row with this key that has run before `inst`. It loses the flags that could make it poison.
    fn find(&mut self, key: (Kind, [Operand; 2]), inst: Inst) -> Option<Value> {
        let (editor, rows) = (&mut self.editor, self.seen.get_mut(&key)?);
        let is_gone = |row: &mut Inst| {
            editor.is_erased(*row) || !self.dominators.dominates(editor.block_of(*row), editor.block_of(inst))
        };
        while rows.pop_if(is_gone).is_some() {}
        editor.set_flags(*rows.last()?, Flags::NONE);
        editor.dest(*rows.last()?)
    }

    /// Returns whether it changed the row.
    fn visit(&mut self, inst: Inst) -> Option<bool> {
        let (kind, operands) = self.parts(inst).filter(|_| !self.editor.is_erased(inst))?;
        let regrouped = if kind.0.opcode == Opcode::Gep {
            self.regroup_address(inst, kind, operands)
        } else {
            self.regroup(inst, kind, operands)
        };
        let mut row = inst;
        if let Some(new) = regrouped {
            let all =
                SmallVec::<[Value; 3]>::from_iter(new.into_iter().chain(self.editor.operands(inst).get(2).copied()));
            row = self.editor.rewrite(inst, kind.0, &all, &[]);
        }
        for operands in [operands].into_iter().chain(regrouped) {
            let key = self.key(kind, operands);
            self.seen.entry(key).or_default().push(row);
        }
        if regrouped.is_some() {
            operands.into_iter().for_each(|operand| self.editor.erase_if_dead(operand));
        }
        Some(regrouped.is_some())
    }

    fn regroup(&mut self, inst: Inst, kind: Kind, [left, right]: [Value; 2]) -> Option<[Value; 2]> {
        [(left, right), (right, left)].into_iter().find_map(|(inner, c)| {
            let made = self.editor.defining_inst(inner).filter(|_| self.editor.use_count(inner) == 1)?;
            let (_, [a, b]) = self.parts(made).filter(|parts| parts.0 == kind)?;
            [(a, b), (b, a)]
                .into_iter()
                .filter(|&(_, rest)| rest != c)
                .find_map(|(first, rest)| Some([self.find(self.key(kind, [first, c]), inst)?, rest]))
        })
    }

    fn regroup_address(&mut self, inst: Inst, kind: Kind, [base, index]: [Value; 2]) -> Option<[Value; 2]> {
        let (sum, is_extended) = self.index(index);
        let sum = self.editor.defining_inst(sum).filter(|&sum| self.editor.opcode(sum) == Opcode::Add)?;
        (!is_extended || self.editor.flags(sum).contains(Flags::NSW)).then_some(())?;
        let [a, b] = [0, 1].map(|operand| self.editor.operand(sum, operand));
        [(a, b), (b, a)].into_iter().find_map(|(first, rest)| {
            let first = if is_extended { (first, true) } else { self.index(first) };
            let known = self.find((kind, [(base, false), first]), inst)?;
            Some([known, self.editor.before(inst).cast(Opcode::SExt, rest, Type::I64)])
        })
    }
}
