//! Rebuilds a function through a builder that simplifies each row as it arrives.
//!
//! One walk down the dominator tree folds constants, applies the rewrites of [`rules`], numbers values,
//! forwards stores and loads, learns from branch conditions, drops edges that are never taken and joins
//! blocks. A row is looked at once, when all its operands are final; only the phis of loop headers are not.
//! Rows that fall out of use are swept at the end. Near-linear: every search has a limit.
//!
//! Invariants:
//! - what is known of a new value follows from its own operation and operands. So a row stands for an equal
//!   one only if it has no flag that the other lacks and that a fact could rest on;
//! - `undef` and `poison` operands of arithmetic are taken as zero, so poison never spreads here.

mod branches;
mod calls;
mod expectations;
mod memory;
mod numbering;
mod phis;
mod rules;
mod scope;
mod walk;

use crate::alias::{Aliases, Usages};
use crate::facts::{Facts, tracked_width};
use crate::hints::Hints;
use crate::library::Library;
use crate::pass::{self, Context};
use pilaster_ir::analysis::UseCounts;
use pilaster_ir::metadata::{Attachments, Location};
use pilaster_ir::*;

/// How deep rewrites may call on further rewrites. It also ends any cycle of them.
const MAX_REWRITE_DEPTH: u32 = 6;

#[derive(Default)]
pub struct Scratch {
    output: Function,
    tables: Tables,
}

impl Scratch {
    pub fn forget_globals(&mut self) {
        self.tables.library = Library::default();
    }
}

#[derive(Default)]
struct Tables {
    /// What each old value has become.
    values: Column<Value, Option<Value>>,
    old_uses: UseCounts,
    info: Column<Value, Info>,
    usages: Usages,
    walk: walk::Tables,
    scope: scope::Scope,
    numbering: numbering::Numbering,
    memory: memory::Memory,
    library: Library,
}

/// What is known of a new value that is no constant.
#[derive(Clone, Copy)]
struct Info {
    /// What holds at the builder's position.
    facts: Facts,
    /// An estimate, from the old function. It decides only whether a rewrite pays.
    uses: u32,
    /// Whether it is never `undef` or `poison`.
    defined: bool,
    relations: Option<scope::Relation>,
    contents: Option<memory::Content>,
}

impl Info {
    const BLANK: Info = Info { facts: Facts::unknown(64), uses: 0, defined: false, relations: None, contents: None };
}

struct Simplifier<'a, 'm> {
    module: &'m Module,
    global: Global,
    old: &'a Function,
    old_usages: &'a Usages,
    new: &'a mut Function,
    tables: &'a mut Tables,
    hints: &'a mut Hints,
    block: Block,
    location: Option<Location>,
    depth: u32,
    null_is_valid: bool,
    /// Whether a call of `llvm.expect` has been seen.
    has_expectations: bool,
    /// Whether the new function has a `select`.
    has_selects: bool,
    changed: bool,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, global) = (context.module, context.global);
    let Scratch { output, tables } = &mut scratch.simplify;
    scratch.cfg.compute(function);
    scratch.dominators.compute(&scratch.cfg);
    scratch.usages.compute_if_useful(module, global, function);
    output.start_afresh(function);
    tables.values.reset(function.value_count(), None);
    tables.old_uses.compute(function);
    tables.info.clear();
    tables.usages.clear();
    tables.numbering.reset(function.inst_count());
    let mut simplifier = Simplifier {
        module,
        global,
        old: function,
        old_usages: &scratch.usages,
        new: output,
        tables,
        hints: &mut scratch.hints,
        block: Block::at(0),
        location: None,
        depth: 0,
        null_is_valid: module.function_attributes(global).has(AttributeKind::NullPointerIsValid),
        has_expectations: false,
        has_selects: false,
        changed: false,
    };
    simplifier.walk(&scratch.cfg, &scratch.dominators);
    let changed = simplifier.changed;
    crate::dce::sweep(module, &mut scratch.dce, output);
    core::mem::swap(function, output);
    changed || function.inst_count() != output.inst_count()
}

impl<'m> Build<'m> for Simplifier<'_, 'm> {
    #[inline]
    fn module(&self) -> &'m Module {
        self.module
    }

    #[inline]
    fn function(&self) -> &Function {
        self.new
    }

    #[inline]
    fn function_mut(&mut self) -> &mut Function {
        self.new
    }

    fn emit(&mut self, operation: Operation, operands: &[Value], _: &[Block]) -> Option<Value> {
        self.visit(operation, operands, Attachments::EMPTY)
    }
}

impl Simplifier<'_, '_> {
    /// Places a row without targets, or finds something better.
    #[inline]
    fn visit(&mut self, operation: Operation, operands: &[Value], attachments: Attachments) -> Option<Value> {
        let effects = operation.opcode.effects();
        match operation.opcode {
            Opcode::Load => Some(self.visit_load(operation, operands[0], attachments)),
            Opcode::Store => {
                self.visit_store(operation, operands[0], operands[1], attachments);
                None
            }
            Opcode::Gep if self.is_plain_displacement(operation, operands) => {
                Some(self.visit_displacement(operation, operands))
            }
            Opcode::Call => self.visit_call(operation, operands, attachments),
            _ if !effects.contains(Effects::PINNED) => Some(self.visit_pure(operation, operands, attachments)),
            _ => {
                let inst = self.append(operation, operands, &[], attachments);
                if effects.contains(Effects::WRITES) {
                    self.tables.memory.write(inst);
                } else if let (Opcode::Alloca, Some(slot)) = (operation.opcode, self.new.dest(inst)) {
                    self.describe(slot, self.known_address(operation.ty), true);
                }
                self.new.dest(inst)
            }
        }
    }

    /// Places a row whose result depends only on its operands.
    fn visit_pure(&mut self, mut operation: Operation, operands: &[Value], attachments: Attachments) -> Value {
        let mut operands = SmallVec::<[Value; 4]>::from_slice(operands);
        if let Some(constant) = self.normalize(&mut operation, &mut operands) {
            self.changed = true;
            return constant;
        }
        let facts = self.derive(&mut operation, &operands);
        if let Some(constant) = facts.as_constant().filter(|_| operation.ty.is_int()) {
            self.changed = true;
            return self.int(operation.ty, constant);
        }
        if let Some(better) = self.nested(|this| this.rewrite(operation, &operands, attachments)) {
            return better;
        }
        let (value, is_new) = self.number(operation, &operands, attachments, None);
        if is_new {
            let defined = keeps_definedness(operation) && operands.iter().all(|&operand| self.is_defined(operand));
            self.describe(value, facts, defined || operation.opcode == Opcode::Freeze);
        }
        value
    }

    /// Tries a rewrite, unless too many are under way.
    #[inline]
    fn nested<T>(&mut self, rewrite: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MAX_REWRITE_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = rewrite(self);
        self.depth -= 1;
        self.changed |= result.is_some();
        result
    }

    /// Appends a row as it is.
    #[inline]
    fn append(
        &mut self,
        operation: Operation,
        operands: &[Value],
        targets: &[Block],
        attachments: Attachments,
    ) -> Inst {
        self.has_selects |= operation.opcode == Opcode::Select;
        let dest = (operation.ty != Type::VOID).then(|| self.add_value(operation.ty));
        let inst = self.new.push_row(self.block, operation, dest, operands, targets);
        if self.location.is_some() || attachments != Attachments::EMPTY {
            self.new.set_origin(inst, Origin { location: self.location, attachments });
        }
        inst
    }

    #[inline]
    fn add_value(&mut self, ty: Type) -> Value {
        let value = self.new.add_value(ty);
        while self.tables.info.len() < value.index() {
            self.tables.info.push(Info::BLANK);
        }
        self.tables.info.push(Info { facts: Facts::unknown(tracked_width(ty).unwrap_or(64)), ..Info::BLANK })
    }

    #[inline]
    fn describe(&mut self, value: Value, facts: Facts, defined: bool) {
        let info = &mut self.tables.info[value];
        (info.facts, info.defined) = (facts, defined);
    }

    /// What is known of `value` here. Nothing is, if its type has no [`tracked_width`].
    #[inline]
    fn facts(&self, value: Value) -> Facts {
        if !self.new.is_constant(value) {
            return self.tables.info[value].facts;
        }
        match tracked_width(self.ty(value)) {
            Some(bits) => Facts::of_constant(self.module, bits, self.new.def(value)),
            None => Facts::unknown(64),
        }
    }

    /// What is known of the address of an object.
    fn known_address(&self, ty: Type) -> Facts {
        if ty == Type::PTR && !self.null_is_valid { Facts::nonzero(64) } else { Facts::unknown(64) }
    }

    #[inline]
    fn is_defined(&self, value: Value) -> bool {
        match self.new.def(value) {
            Def::Inst(_) | Def::Argument(_) | Def::Unset => self.tables.info[value].defined,
            Def::Undef | Def::Poison => false,
            Def::Constant(constant) => {
                matches!(self.module.constants[constant].kind, ConstantKind::Float(_) | ConstantKind::WideInt(_))
            }
            Def::Int(_) | Def::Global(_) | Def::Intrinsic(_) | Def::Zero => true,
        }
    }

    #[inline]
    fn is_undefined(&self, value: Value) -> bool {
        self.new.is_constant(value) && matches!(self.new.def(value), Def::Undef | Def::Poison)
    }

    #[inline]
    fn aliases(&mut self) -> Aliases<'_> {
        Aliases {
            module: self.module,
            global: self.global,
            function: self.new,
            usages: &self.tables.usages,
            hints: self.hints,
        }
    }
}

/// Whether the result is well defined whenever the operands are.
#[inline]
fn keeps_definedness(operation: Operation) -> bool {
    use Opcode::*;
    !operation.flags.intersects(Flags::POISON_GENERATING)
        && matches!(
            operation.opcode,
            Add | Sub
                | Mul
                | And
                | Or
                | Xor
                | Trunc
                | ZExt
                | SExt
                | PtrToInt
                | Gep
                | ICmp
                | FCmp
                | Select
                | ExtractValue
        )
}
