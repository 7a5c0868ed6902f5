//! The questions that one instruction answers.

use super::super::sink::Sink;
use super::super::{Access, Block, Flags, FloatPredicate, Global, Inst, IntPredicate, Metadata, Opcode, Result};
use super::super::{Slot, Type, Value, globals};
use super::{DebugRecord, Editor, Location, Position};
use pilaster_ir::{self as ir, Def};

/// A view of one instruction, from [`Editor::get`]. The handle has been checked, so no question about it fails.
#[derive(Clone, Copy)]
pub struct Instruction<'e> {
    pub(super) editor: &'e Editor<'e>,
    pub(super) row: ir::Inst,
}

/// Declares the questions that the editor answers as they are. Some answers need the module.
macro_rules! questions {
    ($($(#[$doc:meta])* $name:ident = $core:ident($($module:ident)?);)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> bool {
            self.editor.rows.$core($(self.editor.tables.$module,)? self.row)
        }
    )*};
}

/// What it is.
impl<'e> Instruction<'e> {
    /// The operation that it performs.
    pub fn opcode(self) -> Opcode {
        self.editor.rows.opcode(self.row)
    }

    /// The value that it defines, unless its type is `void`.
    pub fn result(self) -> Option<Value> {
        self.editor.rows.dest(self.row).map(|value| self.value(value))
    }

    /// The type of its result, or [`Type::VOID`].
    pub fn ty(self) -> Type {
        self.editor.tables.wrap_type(self.editor.rows.result_type(self.row))
    }

    /// Its operands, in the order that [`Opcode`] gives. Blocks are not among them.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Value> + Clone + 'e {
        self.editor.rows.operands(self.row).iter().map(move |&value| self.value(value))
    }

    /// One operand, if it has that many.
    pub fn operand(self, index: usize) -> Option<Value> {
        self.editor.rows.operands(self.row).get(index).map(|&value| self.value(value))
    }

    /// The block that each edge of a terminator leads to. Any other instruction has none.
    pub fn successors(self) -> impl ExactSizeIterator<Item = Block> + Clone + 'e {
        self.targets(self.opcode().is_terminator())
    }

    /// The entries of a phi. Any other instruction has none.
    pub fn incoming(self) -> impl ExactSizeIterator<Item = (Value, Block)> + Clone + 'e {
        self.operands().zip(self.targets(self.opcode() == Opcode::Phi))
    }

    /// The integer and fast-math flags that it has, and whether it is a volatile access.
    pub fn flags(self) -> Flags {
        self.editor.rows.flags(self.row)
    }

    /// The flags that it can have. A `phi`, `select` or `call` has fast-math flags only if it yields floats.
    pub fn allowed_flags(self) -> Flags {
        self.editor.rows.operation(self.row).allowed_flags(&self.editor.tables.module.types)
    }

    /// What an `icmp` tests.
    pub fn int_predicate(self) -> Option<IntPredicate> {
        (self.opcode() == Opcode::ICmp).then(|| self.editor.rows.detail(self.row))
    }

    /// What an `fcmp` tests.
    pub fn float_predicate(self) -> Option<FloatPredicate> {
        (self.opcode() == Opcode::FCmp).then(|| self.editor.rows.detail(self.row))
    }

    /// The alignment and ordering of a `load`, `store`, `cmpxchg` or `atomicrmw`.
    pub fn access(self) -> Option<Access> {
        let is_access = matches!(self.opcode(), Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw);
        let access: ir::Access = is_access.then(|| self.editor.rows.detail(self.row))?;
        Some(Access { align: Some(access.align().bytes()), ordering: access.ordering() })
    }

    /// The type that an `alloca` reserves, or that a `getelementptr` steps over.
    pub fn element_type(self) -> Option<Type> {
        match self.editor.rows.view(self.row) {
            ir::View::Alloca { allocation: ir::Allocation { ty, .. }, .. } | ir::View::Gep { element: ty, .. } => {
                Some(self.editor.tables.wrap_type(ty))
            }
            _ => None,
        }
    }

    /// The function that a call names, unless the call is indirect or of an intrinsic.
    pub fn callee(self) -> Option<Global> {
        let Def::Global(callee) = self.editor.rows.def(self.call()?.callee) else { return None };
        Some(self.editor.tables.wrap_global(callee))
    }

    /// The intrinsic that it calls, as [`Build::intrinsic`](crate::Build::intrinsic) names it.
    pub fn intrinsic(self) -> Option<&'static str> {
        self.editor.rows.intrinsic(self.row).map(ir::Intrinsic::name)
    }

    /// The arguments of a call. Any other instruction has none.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = Value> + Clone + 'e {
        self.operands().take(self.call().map_or(0, |call| call.arguments(self.editor.tables.module).len()))
    }

    /// The tag and the operands of each bundle of a call.
    pub fn bundles(self) -> Vec<(String, Vec<Value>)> {
        let (module, mut operands) = (self.editor.tables.module, self.operands().skip(self.arguments().len()));
        let bundles = self.call().into_iter().flat_map(|call| &module.call_sites[call.site].bundles);
        let tag = |bundle: &ir::Bundle| String::from_utf8_lossy(module.text(bundle.tag)).into_owned();
        bundles.map(|bundle| (tag(bundle), operands.by_ref().take(bundle.len as usize).collect())).collect()
    }

    /// Whether it is a call that has this attribute itself, whatever its callee has. It fails for an unknown name.
    pub fn has_attribute(self, slot: Slot, name: &str) -> Result<bool> {
        let (module, kind) = (self.editor.tables.module, globals::attribute_kind(name)?);
        Ok(self.call().is_some_and(|call| {
            let list = &module.attributes[module.call_sites[call.site].attributes];
            let set = match slot {
                Slot::Function => list.function,
                Slot::Result => list.result,
                Slot::Parameter(index) => list.parameter(index),
            };
            module.attributes[set].has(kind)
        }))
    }

    fn call(self) -> Option<ir::Call<'e>> {
        self.opcode().is_call().then(|| self.editor.rows.call(self.row))
    }

    fn value(self, raw: ir::Value) -> Value {
        self.editor.scope().wrap_value(raw)
    }

    fn targets(self, are_wanted: bool) -> impl ExactSizeIterator<Item = Block> + Clone + 'e {
        let targets = if are_wanted { self.editor.rows.targets(self.row) } else { &[] };
        targets.iter().map(move |&block| self.editor.scope().wrap_block(block))
    }
}

/// Where it is.
impl Instruction<'_> {
    /// Its block, unless it is detached.
    pub fn block(self) -> Option<Block> {
        let rows = &self.editor.rows;
        (!rows.is_detached(self.row)).then(|| self.editor.scope().wrap_block(rows.block_of(self.row)))
    }

    /// Its function, unless it is detached.
    pub fn function(self) -> Option<Global> {
        self.block().map(|_| self.editor.function())
    }

    /// The instruction behind it in its block.
    pub fn next(self) -> Option<Inst> {
        self.editor.rows.next(self.row).map(|inst| self.editor.wrap(inst))
    }

    /// The instruction ahead of it in its block.
    pub fn previous(self) -> Option<Inst> {
        self.editor.rows.previous(self.row).map(|inst| self.editor.wrap(inst))
    }

    /// As [`next`](Self::next), passing over [pseudo probes](Self::is_pseudo_probe).
    pub fn next_real(self) -> Option<Inst> {
        self.real(ir::Editor::next)
    }

    /// As [`previous`](Self::previous), passing over [pseudo probes](Self::is_pseudo_probe).
    pub fn previous_real(self) -> Option<Inst> {
        self.real(ir::Editor::previous)
    }

    /// The first position where its result can be used: right behind it; for a phi, behind the block's phis and pad; for
    /// an `invoke`, the like in the normal destination. There is none without a result, for a `callbr`, or where that
    /// block holds a `catchswitch`.
    pub fn first_use_position(self) -> Option<Position> {
        let editor = self.editor;
        Some(match editor.rows.first_use_position(self.row).filter(|_| self.block().is_some())? {
            ir::Position::Before(inst) => Position::Before(editor.wrap(inst)),
            ir::Position::After(inst) => Position::After(editor.wrap(inst)),
            ir::Position::Start(block) => Position::Start(editor.scope().wrap_block(block)),
            ir::Position::End(block) => Position::End(editor.scope().wrap_block(block)),
        })
    }

    questions! {
        /// Whether some operand has no other user in the function. Several uses by this instruction count as one.
        is_only_user_of_an_operand = is_only_user_of_an_operand();
    }
}

impl<'e> Instruction<'e> {
    fn real(self, step: fn(&ir::Editor<'e, 'e>, ir::Inst) -> Option<ir::Inst>) -> Option<Inst> {
        let rows = &self.editor.rows;
        let mut others = std::iter::successors(step(rows, self.row), |&inst| step(rows, inst));
        others.find(|&inst| !rows.is_pseudo_probe(inst)).map(|inst| self.editor.wrap(inst))
    }
}

/// What it may do.
impl Instruction<'_> {
    questions! {
        /// Whether it may read memory. A store that is volatile or ordered counts, and so does a fence.
        may_read = may_read(module);
        /// Whether it may write memory. A load that is volatile or ordered counts, and so does a fence.
        may_write = may_write(module);
        /// Whether it is sure to finish, by returning or by unwinding. A volatile store is not, nor is a call without
        /// `willreturn`.
        will_return = will_return(module);
        /// Whether it can be erased once nothing uses its result.
        is_dead_if_unused = is_removable(module);
        /// Whether it may run where it did not before, after [`Editor::make_hoistable`]. No load may.
        is_speculatable = is_speculatable(module);
        /// Whether it is a `cmpxchg`, an `atomicrmw`, a `fence`, or a load or store with any ordering.
        is_atomic = is_atomic();
        /// Whether it is atomic, and neither a store nor a fence.
        has_atomic_load = has_atomic_load();
        /// Whether it is atomic, and neither a load nor a fence.
        has_atomic_store = has_atomic_store();
        /// Whether it has [`Flags::VOLATILE`], or tells `memcpy`, `memmove`, `memset` or a matrix load or store to be so.
        is_volatile = is_volatile();
        /// Whether it has one of [`Flags::POISON_GENERATING`].
        has_poison_flags = has_poison_flags();
        /// Whether it has `!range`, `!nonnull` or `!align`, or is a call with such an attribute on its result.
        has_poison_metadata = has_poison_metadata(module);
        /// Whether it calls `lifetime.start` or `lifetime.end`.
        is_lifetime_marker = is_lifetime_marker();
        /// Whether it calls `launder.invariant.group` or `strip.invariant.group`.
        is_invariant_group_marker = is_invariant_group_marker();
        /// Whether it calls `pseudoprobe`, which is there for profilers. No other instruction is only for tools, since
        /// debug intrinsics are read as [records](Self::debug_records).
        is_pseudo_probe = is_pseudo_probe();
        /// Whether a chain of it can be regrouped: `add`, `mul`, `and`, `or`, `xor`, the integer minima and maxima, and
        /// `fadd` and `fmul` with both `reassoc` and `nsz`.
        is_associative = is_associative();
        /// Whether its first two operands can be exchanged, as those of `add`, `fmul`, `smax` and `fma` can. No comparison
        /// counts.
        is_commutative = is_commutative();
    }

    /// Whether an exception may leave the function from here. That of an `invoke` does only if its landing pad lets it
    /// through. With `searching`, a cleanup counts too, since the unwinder looks past it for a handler.
    pub fn may_throw(self, searching: bool) -> bool {
        self.editor.rows.may_throw_out(self.row, searching)
    }

    /// Whether it may write, may throw or may not return. An `alloca` has none.
    pub fn has_side_effects(self) -> bool {
        self.may_write() || self.may_throw(false) || !self.will_return()
    }

    /// Whether it is no terminator, no pad and no call with side effects. A store passes, so for dead code ask
    /// [`is_dead_if_unused`](Self::is_dead_if_unused).
    pub fn is_safe_to_remove(self) -> bool {
        let opcode = self.opcode();
        let is_structure = opcode.is_terminator() || opcode.effects().contains(ir::Effects::PAD);
        !(is_structure || opcode == Opcode::Call && self.has_side_effects())
    }

    /// The type of the data that it moves to or from memory, if it is a load, a store, an atomic update, or a masked or
    /// vector-predicated access.
    pub fn accessed_type(self) -> Option<Type> {
        let tables = self.editor.tables;
        self.editor.rows.accessed_type(tables.module, self.row).map(|ty| tables.wrap_type(ty))
    }
}

/// What it carries.
impl Instruction<'_> {
    /// The node that it has attached as `kind`, such as `range`.
    pub fn attachment(self, kind: &str) -> Option<Metadata> {
        let tables = self.editor.tables;
        let node = tables.module.attachment(self.editor.rows.attachments(self.row), kind)?;
        Some(Metadata { raw: node.handle, stamp: tables.stamp })
    }

    /// The kinds of its attachments. The source location is not among them.
    pub fn attachment_kinds(self) -> Vec<String> {
        let module = self.editor.tables.module;
        let attachments = module.metadata.attachments[self.editor.rows.attachments(self.row)].iter();
        attachments.map(|attachment| String::from_utf8_lossy(module.text(attachment.kind)).into_owned()).collect()
    }

    /// Where it came from in the source. Debug records have no bearing on this.
    pub fn location(self) -> Option<Location> {
        self.editor.rows.location(self.row).map(|raw| Location { raw, stamp: self.editor.body_stamp })
    }

    /// Whether any debug record stands in front of it.
    pub fn has_debug_records(self) -> bool {
        self.editor.rows.records(self.row).next().is_some()
    }

    /// The debug records in front of it, in order.
    pub fn debug_records(self) -> Vec<DebugRecord> {
        let (rows, metadata) = (&self.editor.rows, &self.editor.tables.module.metadata);
        let value = |raw| (!matches!(rows.def(raw), Def::Unset | Def::Undef | Def::Poison)).then(|| self.value(raw));
        let records = rows.records(self.row).map(|record| DebugRecord {
            name: String::from_utf8_lossy(metadata.node(record.subject).text(ir::metadata::Field::Name)).into_owned(),
            values: record.values.iter().copied().map(value).collect(),
            is_address: record.kind == ir::DebugRecordKind::Declare,
        });
        records.collect()
    }
}
